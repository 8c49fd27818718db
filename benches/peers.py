"""Runs another solver on a file in the common layout, as `haversack bench --peer` expects.

    haversack bench --suite paper --peer 'highs=python benches/peers.py highs {common}'
    haversack bench --peer 'torch=python benches/peers.py torch-rows --device cuda {common}'

Only the solve is timed: not the imports, not opening a device, and not reading the file.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

Solve = Callable[[list[int], list[int], int], list[int]]


def branch_and_bound() -> Solve:
    from ortools.algorithms.python import knapsack_solver

    def solve(values: list[int], weights: list[int], capacity: int) -> list[int]:
        kind = knapsack_solver.SolverType.KNAPSACK_MULTIDIMENSION_BRANCH_AND_BOUND_SOLVER
        solver = knapsack_solver.KnapsackSolver(kind, "peer")
        solver.init(values, [weights], [capacity])
        solver.solve()
        return [i for i in range(len(values)) if solver.best_solution_contains(i)]

    return solve


def cp_sat() -> Solve:
    from ortools.sat.python import cp_model

    def solve(values: list[int], weights: list[int], capacity: int) -> list[int]:
        model = cp_model.CpModel()
        taken = [model.new_bool_var("") for _ in values]
        model.add(cp_model.LinearExpr.weighted_sum(taken, weights) <= capacity)
        model.maximize(cp_model.LinearExpr.weighted_sum(taken, values))
        solver = cp_model.CpSolver()
        solver.solve(model)
        return [i for i, variable in enumerate(taken) if solver.value(variable)]

    return solve


def highs() -> Solve:
    import numpy as np
    from scipy.optimize import Bounds, LinearConstraint, milp

    def solve(values: list[int], weights: list[int], capacity: int) -> list[int]:
        result = milp(
            -np.array(values, dtype=float),
            constraints=LinearConstraint(np.array(weights, dtype=float), ub=capacity),
            integrality=np.ones(len(values)),
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 0},
        )
        return [i for i, share in enumerate(result.x) if share > 0.5]

    return solve


def pytorch(name: str) -> Solve:
    import scipy.optimize  # noqa: F401 (ilp_knapsack would import it while being timed)
    from torch._functorch._activation_checkpointing import knapsack

    def solve(values: list[int], weights: list[int], capacity: int) -> list[int]:
        # Its DPs multiply by 10,000 to get their cells.
        memory = [weight / 10_000 for weight in weights]
        saved: list[int] = getattr(knapsack, name)(memory, values, capacity / 10_000)[1]
        return saved

    return solve


def torch_rows(device: str) -> Callable[[list[int], list[int], int], int]:
    """The dense row update as PyTorch writes it. One pass gives the optimum, but no selection."""
    import torch

    def optimum(values: list[int], weights: list[int], capacity: int) -> int:
        if sum(values) >= 2**63:
            sys.exit("the values add up to more than PyTorch's widest integer holds")
        cell = torch.int32 if sum(values) < 2**31 else torch.int64
        row = torch.zeros(capacity + 1, dtype=cell, device=device)
        for value, weight in zip(values, weights, strict=True):
            if weight <= capacity:
                torch.maximum(row[weight:], row[: capacity + 1 - weight] + value, out=row[weight:])
        return int(row[-1])

    # The device starts, and loads its kernels for both widths, before the clock does.
    for value in (1, 2**31):
        optimum([value], [1], 1 << 16)
    return optimum


PEERS: dict[str, Callable[[], Solve]] = {
    "ortools": branch_and_bound,
    "cp-sat": cp_sat,
    "highs": highs,
    "torch-dp": partial(pytorch, "dp_knapsack"),
    "torch-hirschberg": partial(pytorch, "dp_knapsack_sliding_hirschberg"),
    "torch-greedy": partial(pytorch, "greedy_knapsack"),
    "torch-ilp": partial(pytorch, "ilp_knapsack"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs another solver for `haversack bench`.")
    parser.add_argument("peer", choices=[*PEERS, "torch-rows"])
    parser.add_argument("file", type=Path, help="an instance in the common layout")
    parser.add_argument("--device", help="where torch-rows runs, such as cuda (default: cpu)")
    arguments = parser.parse_args()
    if arguments.device and arguments.peer != "torch-rows":
        parser.error("only torch-rows takes --device")
    count, capacity, *numbers = map(int, arguments.file.read_text().split())
    values, weights = numbers[0 : 2 * count : 2], numbers[1 : 2 * count : 2]

    if arguments.peer == "torch-rows":
        optimum = torch_rows(arguments.device or "cpu")
        started = time.perf_counter()
        value = optimum(values, weights, capacity)
        seconds = time.perf_counter() - started
        cells = sum(max(capacity + 1 - weight, 0) for weight in weights)
        print(json.dumps({"value": value, "seconds": seconds, "cells": cells}))
        return

    solve = PEERS[arguments.peer]()
    started = time.perf_counter()
    selected = solve(values, weights, capacity)
    seconds = time.perf_counter() - started
    if (excess := sum(weights[i] for i in selected) - capacity) > 0:
        sys.exit(f"over the capacity by {excess}, after {seconds:.3f} s")
    print(json.dumps({"value": sum(values[i] for i in selected), "seconds": seconds}))


if __name__ == "__main__":
    main()
