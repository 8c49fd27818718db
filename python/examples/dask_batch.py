"""Spreads a batch over a Dask cluster. Problems, solvers and solutions all pickle.

Give a scheduler's address to use several machines; without one, this starts a local cluster.
"""

import random
import sys

from dask.distributed import Client

import haversack


def make_problem(seed: int) -> haversack.Problem:
    draw = random.Random(seed)
    weights = [draw.randint(1, 10**6) for _ in range(500)]
    values = [weight + draw.randint(0, 10**5) for weight in weights]
    return haversack.Problem(values, weights, sum(weights) // 2)


def main() -> None:
    problems = [make_problem(seed) for seed in range(16)]
    solver = haversack.Solver(threads=1, time_limit=60)
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(sys.argv[1]) if len(sys.argv) > 1 else Client(**local) as client:
        for solution in client.gather(client.map(solver.solve, problems)):
            print(solution.value, solution.optimal)


if __name__ == "__main__":
    main()
