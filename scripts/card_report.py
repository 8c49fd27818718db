"""Checks and times one card. `card-report.sh` runs it, with nothing but the standard library.

Every step is a process of its own with a time limit, so a failure loses only that step. The report
is written again after each.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from card_page import page

BENCHES = Path(__file__).resolve().parent.parent / "benches"
TOTAL_SECONDS, STEP_SECONDS, FIT_SECONDS = 460, 90, 200
ON_CARD = ("--algorithm=hirschberg", "--backend=gpu", "--warm")
# Values this large need 64-bit cells, and keep a row from being packed.
WIDE_SCALE = 1 << 32

Result = dict[str, Any]
Step = Callable[[], Iterator[Result]]


class Skipped(Exception):
    """This machine lacks what a step needs, which is no fault of the card's."""


class Runner:
    def __init__(self, binary: str, folder: Path, is_small: bool) -> None:
        self.binary, self.folder, self.is_small = binary, folder, is_small
        self.items = 64 if is_small else 2000
        self.deadline = time.monotonic() + TOTAL_SECONDS

    def run(self, *command: object, seconds: float = STEP_SECONDS) -> str:
        seconds = min(seconds, self.deadline - time.monotonic())
        if seconds < 1:
            raise Skipped("the report's time ran out")
        words = [str(word) for word in command]
        done = subprocess.run(words, capture_output=True, text=True, timeout=seconds)
        if done.returncode != 0:
            raise RuntimeError(done.stderr.strip()[-600:] or f"exit code {done.returncode}")
        return done.stdout

    def instance(self, rows: str, capacity: int, bits: int = 32) -> Path:
        """Items that weigh twice the capacity. A dense row rises at nearly every cell."""
        path = self.folder / f"{rows}-{capacity}-{bits}.txt"
        if not path.exists():
            dense = ("strongly", "--range", 4 * capacity // self.items)
            kind = dense if rows == "dense" else ("activations",)
            sizes = ("--items", self.items, "--capacity", capacity, "--seed", 1)
            first, *lines = self.run(self.binary, "generate", *kind, *sizes).splitlines()
            scale = WIDE_SCALE if bits == 64 else 1
            items = (f"{int(value) * scale} {weight}" for value, weight in map(str.split, lines))
            path.write_text("\n".join([first, *items, ""]))
        return path

    def optimum(self, path: Path) -> str:
        """By the CPU's pruned search, which computes no dense row for these."""
        answer = json.loads(self.run(self.binary, "solve", path, "--backend=cpu", "--json"))
        if not answer["optimal"]:
            raise RuntimeError("the CPU proved no optimum to check against")
        return str(answer["value"])

    def solves(
        self, label: str, rows: str, capacity: int, *flags: str, bits: int = 32, runs: int = 2
    ) -> Iterator[Result]:
        """A result for each variant: its first solve, and the fastest of those that follow."""
        path = self.instance(rows, capacity, bits)
        output = self.run(self.binary, "bench-run", path, f"--runs={runs}", *flags)
        solves, optimum = [json.loads(line) for line in output.splitlines()], self.optimum(path)
        for start in range(0, len(solves), runs):
            first, *later = group = solves[start : start + runs]
            best = min(later or group, key=lambda solve: solve["seconds"])
            yield best | {
                "label": best["kernels"] or f"{label}, {rows}, {bits}-bit, W={capacity:.0e}",
                "first_seconds": first["seconds"],
                "first_time_split": first["time_split"],
                "is_right": all(
                    (it["value"], it["status"]) == (optimum, "optimal") for it in group
                ),
            }

    def sweep(self, rows: str, capacity: int, points: object) -> Iterator[Result]:
        """On the card and as the CPU would choose to do it. Every point must agree."""
        sizes = (self.instance(rows, capacity), "--capacity", capacity, "--points", points)
        sweeps = {
            "card": json.loads(self.run(self.binary, "sweep", *sizes, "--json", *ON_CARD[:2])),
            "CPU": json.loads(self.run(self.binary, "sweep", *sizes, "--json", "--backend=cpu")),
        }
        lists = [sweep.pop("points") for sweep in sweeps.values()]
        for (where, sweep), found in zip(sweeps.items(), lists, strict=True):
            yield {key: sweep[key] for key in ("seconds", "cells", "device_cells")} | {
                "label": f"{where}, {rows}, {len(found)} points, W={capacity:.0e}",
                "digest": hashlib.sha256(json.dumps(found).encode()).hexdigest(),
                "is_right": lists[0] == lists[1],
            }

    def groups(self, capacity: int) -> Iterator[Result]:
        """One of every four items, by dense rows on the card and on the CPU, and by the search."""
        _, *lines = self.instance("dense", 2 * capacity).read_text().splitlines()
        path = self.folder / "groups.csv"
        rows = (f"g{at // 4},{line.replace(' ', ',')}" for at, line in enumerate(lines))
        path.write_text("\n".join(["group,value,weight", *rows, ""]))
        solve = (self.binary, "solve", path, "--per=group=1", "--capacity", capacity, "--json")
        optimum = json.loads(self.run(*solve, "--backend=cpu"))["value"]
        for where, backend in (("card", "gpu"), ("CPU", "cpu")):
            answer = json.loads(self.run(*solve, ON_CARD[0], f"--backend={backend}"))
            yield {key: answer[key] for key in ("seconds", "cells", "device_cells")} | {
                "label": f"{where}, groups of 4, W={capacity:.0e}",
                "is_right": optimum is not None and answer["value"] == optimum,
            }

    def require_cuda(self, *modules: str) -> None:
        try:
            test = f"import {', '.join(modules)}; assert torch.cuda.is_available(), 'no CUDA'"
            self.run(sys.executable, "-c", test)
        except RuntimeError as error:
            raise Skipped(str(error).splitlines()[-1]) from None

    def torch_rows(self, capacity: int) -> Iterator[Result]:
        self.require_cuda("torch")
        path, peer = self.instance("dense", capacity), BENCHES / "peers.py"
        found = json.loads(self.run(sys.executable, peer, "torch-rows", "--device=cuda", path))
        label = f"PyTorch's row update, dense, 32-bit, W={capacity:.0e}"
        yield found | {"label": label, "is_right": str(found["value"]) == self.optimum(path)}

    def fit(self) -> Iterator[Result]:
        self.require_cuda("torch", "haversack.torch")
        output = self.run(sys.executable, BENCHES / "torch_card.py", seconds=FIT_SECONDS)
        yield from map(json.loads, output.splitlines())

    def steps(self) -> Iterator[tuple[str, Step]]:
        """Each with its section. Those that matter most go first."""
        sizes = (2_000, 20_000, 40_000, 60_000, 100_000)
        tiny, small, middle, large, vast = (
            sizes if self.is_small else (200_000, 2_000_000, 20_000_000, 200_000_000, 3 * 10**9)
        )
        card = partial(self.solves, "card")
        for capacity in (small, large, vast, tiny, middle):
            for rows in ("dense", "flat") if capacity in (small, large, vast) else ("dense",):
                runs = 2 if capacity == vast or self.is_small else 5
                yield "solves", partial(card, rows, capacity, *ON_CARD, runs=runs)
        for rows in ("dense", "flat"):
            yield "solves", partial(card, rows, large, *ON_CARD, bits=64)
        yield "beside the card", partial(self.torch_rows, large)
        on_cpu = ("--algorithm=hirschberg", "--backend=cpu")
        for capacity in (tiny, small, middle, large):
            runs = 3 if capacity <= small else 1
            yield (
                "beside the card",
                partial(self.solves, "CPU", "dense", capacity, *on_cpu, runs=runs),
            )
        for rows, capacity in (("dense", large), ("dense", vast), ("flat", vast)):
            yield "beside the card", partial(self.solves, "auto", rows, capacity, runs=1)
        chosen = partial(self.solves, "dense rows, back end left to auto", "dense", large)
        yield "beside the card", partial(chosen, "--algorithm=hirschberg", runs=1)
        yield "kernel variants", partial(card, "dense", large, *ON_CARD, "--every-variant")
        # Bytes for each cell: room for a row and a packed one, one wide row, and half a row.
        for label, rows, capacity, bits, room in (
            ("packed", "flat", vast, 32, 5.36),
            ("parked", "dense", large, 64, 12),
            ("streamed", "dense", large, 32, 2),
        ):
            flags = (*ON_CARD, f"--device-memory-limit={int(room * capacity)}")
            limited = partial(self.solves, label, rows, capacity, *flags, bits=bits, runs=1)
            yield "under a limit on device memory", limited
        for capacity in (middle, large):
            yield "rows with groups", partial(self.groups, capacity)
        yield "sweeps", partial(self.sweep, "dense", large, 100_000)
        yield "sweeps", partial(self.sweep, "flat", vast, "all")
        yield "fit on CUDA", self.fit


def results(section: str, step: Step) -> Iterator[Result]:
    try:
        for result in step():
            yield result | {"section": section, "verdict": "ok" if result["is_right"] else "WRONG"}
    except (Skipped, RuntimeError, OSError, ValueError, subprocess.TimeoutExpired) as error:
        verdict = "skipped" if isinstance(error, Skipped) else "FAILED"
        name = getattr(step, "func", step).__name__.replace("_", " ")
        label = ", ".join(map(str, [name, *getattr(step, "args", ())]))
        yield {"section": section, "label": label, "verdict": verdict, "cause": str(error)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="card-report.sh", description="Checks and times a card.")
    parser.add_argument("binary", nargs="?", default="haversack", help="default: on the PATH")
    parser.add_argument("--small", action="store_true", help="sizes for a software driver")
    parser.add_argument("--only", default="", help="only the sections with this in their name")
    parser.add_argument("--output", type=Path, default=Path("haversack-card"), help="a folder")
    arguments = parser.parse_args()
    binary = shutil.which(arguments.binary) or shutil.which(f"./{arguments.binary}")
    if binary is None:
        parser.error(f"cannot run {arguments.binary}; name a haversack binary")
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(binary, Path(folder), arguments.small)
        steps = [step for step in runner.steps() if arguments.only in step[0]]
        if not steps:
            parser.error(f"the sections are {', '.join(dict(runner.steps()))}")
        try:
            devices = runner.run(binary, "devices").strip()
            probe = (runner.instance("flat", 1000), *ON_CARD[:2], "--json")
            plan = json.loads(runner.run(binary, "plan", *probe))
        except (RuntimeError, OSError, subprocess.TimeoutExpired) as error:
            sys.exit(f"no card to report on: {error}")
        if plan["software"] and not arguments.small:
            sys.exit(f"{devices}\nThere is only a software adapter. Use --small to try that.")
        report: dict[str, Any] = {key: plan[key] for key in ("device", "software")} | {
            "devices": devices,
            "version": runner.run(binary, "--version").strip(),
            "cores": os.cpu_count(),
            "items": runner.items,
            "results": [],
        }
        arguments.output.mkdir(parents=True, exist_ok=True)
        for section, step in steps:
            for result in results(section, step):
                report["results"].append(result)
                figure = result.get("cause") or f"{result['seconds']:.4g} s"
                print(f"{result['verdict']:8}{section}: {result['label']}: {figure}", flush=True)
                for name, text in (("json", json.dumps(report, indent=1)), ("html", page(report))):
                    (arguments.output / "partial").write_text(text, encoding="utf-8")
                    (arguments.output / "partial").replace(arguments.output / f"report.{name}")
    print(f"report.json and report.html are in {arguments.output}")
    sys.exit(any(result["verdict"] not in ("ok", "skipped") for result in report["results"]))


if __name__ == "__main__":
    main()
