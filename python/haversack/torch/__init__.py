"""Fits a compiled training step in memory (PyTorch 2.10 and later).

    haversack.torch.enable(model, peak="6GiB")    # in place, for Trainer or a loop of your own

    step = haversack.torch.fit(model, (example_batch,), peak="6GiB")
    step(batch).backward()

`Planner` makes the same plans inside a plain `torch.compile`, without measuring them. `Solver` and
the four functions stand in for PyTorch's own knapsack solvers.
"""

from . import _knapsack
from ._fit import Step, fit
from ._in_place import disable, enable, report_of
from ._knapsack import Solver
from ._planner import Planner
from ._report import PeakError, PeakWarning, Report

dp_knapsack: _knapsack.StandIn
dp_knapsack_sliding_hirschberg: _knapsack.StandIn
greedy_knapsack: _knapsack.StandIn
ilp_knapsack: _knapsack.StandIn

__all__ = [
    "PeakError",
    "PeakWarning",
    "Planner",
    "Report",
    "Solver",
    "Step",
    "disable",
    "dp_knapsack",
    "dp_knapsack_sliding_hirschberg",
    "enable",
    "fit",
    "greedy_knapsack",
    "ilp_knapsack",
    "report_of",
]


def __getattr__(name: str) -> _knapsack.StandIn:
    # A solver patches PyTorch while it lives, so these are made only when they are asked for.
    if name not in _knapsack.FUNCTIONS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _knapsack.stand_in(name)


def __dir__() -> list[str]:
    return __all__
