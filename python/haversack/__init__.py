"""Exact 0/1 knapsack solving.

>>> import haversack
>>> solution = haversack.solve([60, 100, 120], [10, 20, 30], 50)
>>> solution.value, solution.selected, solution.optimal
(220, [1, 2], True)

A `Model` takes limits, groups, links, slots and bins, and `read` makes one of a file.
`haversack.torch` plugs the solver into `torch.compile`.
"""

from ._model import Model, read
from ._native import DeviceError, __version__
from ._outcome import Curve, Evaluation, Nearest, Outcome, Place, Selection, Tally, Why
from ._problem import Problem
from ._results import Plan, Progress, Solution
from ._solver import Solver, Sweep, plan, solve, solve_many, solve_model, sweep, sweep_model

__all__ = [
    "Curve",
    "DeviceError",
    "Evaluation",
    "Model",
    "Nearest",
    "Outcome",
    "Place",
    "Plan",
    "Problem",
    "Progress",
    "Selection",
    "Solution",
    "Solver",
    "Sweep",
    "Tally",
    "Why",
    "__version__",
    "plan",
    "read",
    "solve",
    "solve_many",
    "solve_model",
    "sweep",
    "sweep_model",
]

# Pickles name a class by its module, so they must not name a private one.
for _public in (globals()[name] for name in __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__
