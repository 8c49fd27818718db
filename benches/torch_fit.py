"""Times `fit` beside a checkpoint on each layer and PyTorch's budgets, at their peaks, on the CPU.

    python benches/torch_fit.py [NETWORK ...] [--budgets 0.7 0.3] [--static]

Set-up is the time to the end of the first step, in a new process: first with empty caches, and then
with those that it left. Steps are timed in one process, in turns.
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from networks import NETWORKS
from torch._functorch import config

import haversack.torch
from haversack.torch._compiled import with_own_code

ROUNDS = 15
MIB = 1 << 20

Train = Callable[[], None]


def peak_of(train: Train) -> int:
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        train()
    events = [it for it in profile.kineto_results.events() if it.name() == "[memory]"]
    held = peak = 0
    for event in sorted(events, key=lambda it: it.start_ns()):
        held += event.nbytes()
        peak = max(peak, held)
    return peak


def prepare(name: str, method: str, setting: Any, dynamic: bool) -> tuple[Train, float, Any]:
    """A step that has run once, the seconds that this took, and `fit`'s report."""
    torch.manual_seed(0)
    model, batch = NETWORKS[name]()
    started = time.perf_counter()
    if method == "fit":
        step: Any = haversack.torch.fit(model, batch, peak=setting, dynamic=dynamic, progress=False)
    else:
        model.use_checkpoints(method == "checkpoints")
        step = torch.compile(with_own_code(model), dynamic=False)

    def train() -> None:
        step(*batch).backward()
        model.zero_grad()

    with config.patch(activation_memory_budget=setting if method == "budget" else 1.0):
        train()
    return train, time.perf_counter() - started, step.report if method == "fit" else None


def set_up(*arguments: Any) -> tuple[float, int, Any]:
    train, seconds, report = prepare(*arguments)
    return seconds, peak_of(train), report


def probe_the_compiler() -> None:
    """Inductor's first compile tests the C++ compiler and builds headers, for any model."""
    torch.compile(torch.sin)(torch.ones(64))


def in_new_process(cache: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def step_ratios(name: str, budgets: list[float], dynamic: bool) -> list[float]:
    """`fit`'s step time over the checkpoints', and over each budget's."""
    ratios = []
    for method, setting in [("checkpoints", None), *(("budget", it) for it in budgets)]:
        theirs = prepare(name, method, setting, dynamic)[0]
        limit = peak_of(theirs)
        ours, _, report = prepare(name, "fit", limit, dynamic)
        times = list[float]()
        # In turns, so that a slow spell of the machine falls on both alike.
        for train in [theirs, ours] * ROUNDS:
            started = time.perf_counter()
            train()
            times.append(time.perf_counter() - started)
        ratios.append(
            statistics.median(b / a for a, b in zip(times[::2], times[1::2], strict=True))
        )
        print(
            f"  {method} {setting or ''}: {limit / MIB:.1f} MiB and "
            f"{1000 * statistics.median(times[::2]):.0f} ms; fit: {peak_of(ours) / MIB:.1f} MiB, "
            f"{ratios[-1]:.2f} times as long, {report.recomputed:.0%} of FLOPs recomputed",
            flush=True,
        )
    return ratios


def compare(name: str, budgets: list[float], dynamic: bool, empty: Path) -> list[float]:
    limit, seconds = None, []
    for method in ("checkpoints", "fit"):
        cache = shutil.copytree(empty, empty.with_name(f"{name}-{method}"))
        cold, warm = (in_new_process(cache, set_up, name, method, limit, dynamic) for _ in "12")
        limit = cold[1]
        seconds += [cold[0], warm[0]]
    print(
        f"{name}: set-up {seconds[2]:.0f} s with {cold[2].compiles} plans against {seconds[0]:.0f} "
        f"({seconds[2] / seconds[0]:.2f}); again, {seconds[3]:.1f} s with {warm[2].compiles} "
        f"against {seconds[1]:.1f} ({seconds[3] / seconds[1]:.2f})",
        flush=True,
    )
    shutil.copytree(empty.with_name(f"{name}-checkpoints"), cache, dirs_exist_ok=True)
    return list(in_new_process(cache, step_ratios, name, budgets, dynamic))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS))
    parser.add_argument("--budgets", nargs="*", type=float, default=[0.7])
    parser.add_argument("--static", action="store_true", help="give fit dynamic=False")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        empty = Path(folder, "empty")
        in_new_process(empty, probe_the_compiler)
        ratios = [compare(name, given.budgets, not given.static, empty) for name in given.networks]
    means = [f"{statistics.geometric_mean(each):.2f}" for each in zip(*ratios, strict=True)]
    print("step times over theirs, by geometric mean:", ", ".join(means))


if __name__ == "__main__":
    main()
