"""Exact 0/1 knapsack solving.

>>> import haversack
>>> solution = haversack.solve([60, 100, 120], [10, 20, 30], 50)
>>> solution.value, solution.selected, solution.optimal
(220, [1, 2], True)

`haversack.torch` plugs the solver into `torch.compile`.
"""

from ._native import DeviceError, __version__
from ._problem import Problem
from ._results import Plan, Progress, Solution
from ._solver import Solver, Sweep, plan, solve, solve_many, sweep

__all__ = [
    "DeviceError",
    "Plan",
    "Problem",
    "Progress",
    "Solution",
    "Solver",
    "Sweep",
    "__version__",
    "plan",
    "solve",
    "solve_many",
    "sweep",
]

# Pickles name a class by its module, so they must not name a private one.
for _public in (Plan, Problem, Progress, Solution, Solver, Sweep):
    _public.__module__ = __name__
