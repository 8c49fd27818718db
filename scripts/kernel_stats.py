"""Reads each kernel's figures from what Mesa's AMD driver printed. `kernel-stats.sh` runs it."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

MOST_INSTRUCTIONS = {32: 11, 64: 28}
MOST_EDGE_INSTRUCTIONS = {32: 50, 64: 75}
LEAST_LOADS_IN_FLIGHT = 16

# Rows are in device memory, except for the light kernel, which works on a tile in workgroup memory.
DEVICE_MEMORY = ("buffer_load", "buffer_store", "vmcnt")
WORKGROUP_MEMORY = ("ds_read", "ds_write", "lgkmcnt")


def innermost_loops(assembly: str) -> Iterator[list[str]]:
    """Each backward branch with the code from its target on, if no loop lies within."""
    code: list[str] = []
    labels: dict[str, int] = {}
    last_end = 0
    for line in assembly.splitlines():
        if label := re.match(r"(BB\d+):", line):
            labels[label[1]] = len(code)
        elif line.startswith("\t"):
            code.append(line.split(";")[0].strip())
            branch = re.fullmatch(r"s_c?branch\w* (BB\d+)", code[-1])
            if branch and labels.get(branch[1], -1) >= last_end:
                yield code[labels[branch[1]] :]
                last_end = len(code)


def cells_written(loop: list[str], store: str, cell_bits: int) -> int:
    def bits(operation: str) -> int:
        if vector := re.search(r"dword(?:x(\d))?$", operation):
            return 32 * int(vector[1] or 1)
        return int(operation.rsplit("_b", 1)[1]) * (2 if "write2" in operation else 1)

    return sum(bits(line.split()[0]) for line in loop if line.startswith(store)) // cell_bits


def loads_in_flight(loop: list[str], load: str, counter: str) -> int:
    """The most loads that are issued and not yet waited for."""
    pending = most = 0
    for line in loop:
        pending += line.startswith(load)
        most = max(most, pending)
        if wait := re.search(rf"s_waitcnt .*{counter}\((\d+)\)", line):
            pending = min(pending, int(wait[1]))
    return most


def figures(section: str) -> dict[str, Any]:
    heading, printed = section.split("\n", 1)
    kernel: dict[str, Any] = json.loads(heading)
    assembly, statistics = printed.split("disasm:", 1)[1].split("*** SHADER STATS ***", 1)
    stated = {name: int(count) for name, count in re.findall(r"^(.+): (\d+)$", statistics, re.M)}
    is_tiled = kernel["kernel"].startswith("light")
    load, store, counter = WORKGROUP_MEMORY if is_tiled else DEVICE_MEMORY

    def rank(loop: list[str]) -> tuple[int, int]:
        # Of the loops that write as many cells, the interior's is the shortest.
        return cells_written(loop, store, kernel["cell_bits"]), -len(loop)

    # A kernel that has no loop over cells is measured whole, for its one cell.
    whole = [line.split(";")[0].strip() for line in assembly.splitlines() if line.startswith("\t")]
    loops = [loop for loop in innermost_loops(assembly) if any(load in line for line in loop)]
    main = max(loops, key=rank, default=whole)
    # The group kernel's loop only compares candidates, which its heading counts as items.
    cells = max(rank(main)[0], 1) if loops and kernel["items"] else 1
    # A walk's loops are its interior's. The rest is one line of its edge, a start and an end.
    edge = (len(whole) - sum(map(len, loops))) / max(kernel["columns"] * kernel["items"], 1)
    return {
        "kernel": kernel["kernel"],
        "default": kernel["default"],
        "cell_bits": kernel["cell_bits"],
        "items": kernel["items"],
        "instructions_per_update": round(len(main) / (cells * max(kernel["items"], 1)), 2),
        "edge_instructions_per_update": round(edge, 2) if kernel["columns"] else None,
        "loads_in_flight": loads_in_flight(main, load, counter),
        "registers": stated["VGPRs"],
        "spills": stated["Spilled SGPRs"] + stated["Spilled VGPRs"] + stated["Scratch size"],
    }


def faults(kernels: list[dict[str, Any]]) -> Iterator[str]:
    defaults = [kernel["kernel"] for kernel in kernels if kernel["default"]]
    if len(defaults) != 1:
        yield f"the default kernels are {defaults}"
    # The default walk, its 64-bit twin, and the light and group kernels do nearly all the work.
    walks = {name.replace("32", bits, 1) for name in defaults for bits in ("32", "64")}
    for kernel in kernels:
        is_group = kernel["kernel"].startswith("group")
        name, most = kernel["kernel"], MOST_INSTRUCTIONS[kernel["cell_bits"]]
        if kernel["spills"]:
            yield f"{name} spills"
        if (name in walks or is_group or name.startswith("light")) and kernel[
            "instructions_per_update"
        ] > most:
            yield f"{name} takes more than {most} instructions for each update"
        most = MOST_EDGE_INSTRUCTIONS[kernel["cell_bits"]]
        if name in walks and kernel["edge_instructions_per_update"] > most:
            yield f"{name} takes more than {most} instructions for each update at an edge"
        if (name in walks or is_group) and kernel["loads_in_flight"] < LEAST_LOADS_IN_FLIGHT:
            yield f"{name} has fewer than {LEAST_LOADS_IN_FLIGHT} loads in flight"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="hold the kernels to their bounds")
    check = parser.parse_args().check
    kernels = [figures(section) for section in sys.stdin.read().split("\nKERNEL ")[1:]]
    for kernel in kernels:
        print(json.dumps(kernel))
    if not kernels:
        sys.exit("the driver printed no kernel")
    if check and (found := list(faults(kernels))):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
