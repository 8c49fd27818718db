"""Takes knapsack instances from real compiles, and runs our solver beside PyTorch's four.

    python benches/torch_plans.py

It needs haversack, torch and scipy, and prints a Markdown table.
"""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch._functorch import config
from torch._functorch._activation_checkpointing import knapsack

import haversack
import haversack.torch
from haversack.torch._private.nodes import estimate_runtimes

BUDGETS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
Solve = Callable[[list[float], list[float], float], tuple[float, list[int], list[int]]]
SOLVERS: dict[str, Solve] = {
    "haversack": haversack.torch.dp_knapsack,
    "`dp`": knapsack.dp_knapsack,
    "`hirschberg`": knapsack.dp_knapsack_sliding_hirschberg,
    "`greedy`": knapsack.greedy_knapsack,
    "`ilp`": knapsack.ilp_knapsack,
}


@dataclass
class Instance:
    memory: list[float]
    runtimes: list[float]
    hook_seconds: float


def transformer(layers: int, width: int) -> tuple[Any, Any]:
    blocks = [
        nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, batch_first=True)
        for _ in range(layers)
    ]
    return nn.Sequential(*blocks), torch.randn(2, 48, width)


def convolutional() -> tuple[Any, Any]:
    blocks, channels = [], 3
    for width in [24, 40, 80, 112]:
        for stride in [2, 1, 1, 1]:
            blocks += [nn.Conv2d(channels, width, 3, stride, 1), nn.BatchNorm2d(width), nn.ReLU()]
            channels = width
    return nn.Sequential(*blocks), torch.randn(2, 3, 72, 72)


def capture(model: Any, batch: Any) -> Instance:
    """The knapsack of one compile. Its items are the same at every budget."""
    seen = []

    class Recorder(haversack.torch.Solver):
        def __call__(self, *arguments: Any, **keywords: Any) -> tuple[list[int], list[int]]:
            started = time.perf_counter()
            plan = super().__call__(*arguments, **keywords)
            seconds = time.perf_counter() - started
            runtimes = estimate_runtimes(arguments[4])
            seen.append(Instance(list(arguments[0]), runtimes, seconds))
            return plan

    torch._dynamo.reset()
    with config.patch(activation_memory_budget_solver=Recorder(), activation_memory_budget=0.2):
        torch.compile(model, backend="aot_eager", fullgraph=True)(batch)
    return seen[0]


def seconds(solve: Solve, instance: Instance, budget: float) -> float:
    times = []
    for _ in range(7):
        started = time.perf_counter()
        solve(instance.memory, instance.runtimes, budget)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def peak_bytes(name: str, instance: Instance) -> int:
    """At a budget of 0.5: Python's objects, plus tensors or our native memory. Not HiGHS's own."""
    question = (instance.memory, instance.runtimes, 0.5)
    tracemalloc.start()
    SOLVERS[name](*question)
    objects = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if name == "haversack":
        return objects + haversack.solve(instance.runtimes, instance.memory, 0.5).peak_bytes
    with torch.profiler.profile(profile_memory=True) as profile:
        SOLVERS[name](*question)
    changes = [
        event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"
    ]
    held = peak = 0
    for event in sorted(changes, key=lambda event: event.start_ns()):
        held += event.nbytes()
        peak = max(peak, held)
    return objects + peak


def report(title: str, instance: Instance) -> None:
    def plans(solve: Solve) -> list[list[int]]:
        return [sorted(solve(instance.memory, instance.runtimes, b)[1]) for b in BUDGETS]

    def total(numbers: list[float], saved: list[int]) -> float:
        return sum(numbers[index] for index in saved)

    # Budget by budget, so that a slow spell of the machine falls on every solver.
    times = [
        {name: seconds(solve, instance, b) for name, solve in SOLVERS.items()} for b in BUDGETS
    ]
    best = [total(instance.runtimes, saved) for saved in plans(SOLVERS["haversack"])]
    label = (
        f"{title}, {len(instance.memory)} items; whole hook {instance.hook_seconds * 1e3:.0f} ms"
    )
    for name, solve in SOLVERS.items():
        values = [total(instance.runtimes, saved) for saved in plans(solve)]
        over = [
            total(instance.memory, s) > b * (1 + 1e-12)
            for s, b in zip(plans(solve), BUDGETS, strict=True)
        ]
        better = sum(v > ours and not o for v, ours, o in zip(values, best, over, strict=True))
        mean = statistics.mean(row[name] for row in times)
        ratio = mean / statistics.mean(row["haversack"] for row in times)
        print(
            f"| {label} | {name} | {mean * 1e3:.3f} | {ratio:.1f} "
            f"| {peak_bytes(name, instance) / 1e3:.0f} "
            f"| {100 * sum(values) / sum(best):.2f}% | {sum(over)} | {better} |",
            flush=True,
        )
        label = ""


def main() -> None:
    print(f"PyTorch {torch.__version__}, {len(BUDGETS)} budgets for each model\n")
    print("| model | solver | ms | times ours | kB | runtime saved | over budget | beats ours |")
    print("|---|---|---|---|---|---|---|---|")
    report("transformer, 4 layers", capture(*transformer(4, 96)))
    report("convolutional, 16 layers", capture(*convolutional()))
    report("transformer, 24 layers", capture(*transformer(24, 80)))


if __name__ == "__main__":
    main()
