"""Knapsack solvers for torch.compile's own activation memory planner.

The four functions stand in for PyTorch's own. All solve the real-valued problem, with no grid, so
none goes over the budget.
"""

import math
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import torch

from .. import __version__
from .._activations import DEFAULT_WORK_LIMIT, choose, others
from . import _private, _random_ops

Result: TypeAlias = tuple[float, list[int], list[int]]


class Solver(str, _private.SolverBase):  # type: ignore[misc]
    """Chooses the activations to save, for `activation_memory_budget_solver`.

    By default the plan is the exact optimum, and within the budget. `scale` instead rounds sizes to
    multiples of 1 / scale; 10_000 is PyTorch's own grid, which can overshoot the budget. Past
    `work_limit` states, it returns its best plan and warns. The same graph always gives the same
    plan.

    While it is the configured solver, the backward pass never recomputes a random operator.
    """

    # It is a string that spells out the version and the options, because PyTorch 2.10 keys its
    # cache on this object's pickle, and writes it as JSON whenever compiles are traced.
    _scale: int | None
    _work_limit: int

    def __new__(cls, *, scale: int | None = None, work_limit: int = DEFAULT_WORK_LIMIT) -> "Solver":
        if scale is not None and not (isinstance(scale, int) and scale > 0):
            raise ValueError(f"scale is {scale!r}; give a whole number such as 10_000")
        if not (isinstance(work_limit, int) and work_limit >= 0):
            raise ValueError(f"work_limit is {work_limit!r}; give a whole number from 0")
        if not _IS_GUARDED:
            warnings.warn(
                f"haversack cannot guard PyTorch {torch.__version__}'s partitioner: with dropout, "
                "an activation memory budget below 1 may give wrong gradients",
                RuntimeWarning,
                stacklevel=2,
            )
        version = f"{__version__} guard={_random_ops.REVISION}"
        self = str.__new__(cls, f"haversack {version} scale={scale} work_limit={work_limit}")
        self._scale, self._work_limit = scale, work_limit
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        options: dict[str, Any] = {"scale": self._scale, "work_limit": self._work_limit}
        return (
            partial(type(self), **options),
            (),
            {"_pickled_by": (__version__, _random_ops.REVISION)},
        )

    def __repr__(self) -> str:
        return f"haversack.torch.Solver(scale={self._scale}, work_limit={self._work_limit})"

    def __call__(
        self,
        memory: Sequence[float],
        joint_graph: Any,
        max_memory: float,
        node_info: Any,
        all_recomputable_banned_nodes: Sequence[Any],
    ) -> tuple[list[int], list[int]]:
        runtimes = _private.estimate_runtimes(all_recomputable_banned_nodes)
        return self.solve(memory, runtimes, max_memory)

    def solve(
        self, memory: Sequence[float], runtimes: Sequence[float], max_memory: float
    ) -> tuple[list[int], list[int]]:
        """The indices to save and those to recompute, both ascending."""
        saved = choose(
            list(memory), list(runtimes), max_memory, self._scale, "auto", self._work_limit
        )
        return saved, others(saved, len(memory))

    def uuid(self) -> str:
        """The key for PyTorch's compile caches: all that can change a plan."""
        return str(self)


def _choose_saved_values(joint: _private.Joint) -> list[Any]:
    if joint.budget < 1 and isinstance(_private.current_solver(), Solver):
        return _random_ops.choose_safely(joint)
    return joint.pytorchs_choice(joint.budget)


_IS_GUARDED = _private.intercept(_choose_saved_values)


def _result(
    memory: Sequence[float], runtimes: Sequence[float], max_memory: float, algorithm: str = "auto"
) -> Result:
    saved = choose(list(memory), list(runtimes), max_memory, algorithm=algorithm)
    return math.fsum([runtimes[index] for index in saved]), saved, others(saved, len(memory))


def dp_knapsack(memory: list[float], runtime: list[float], max_memory: float) -> Result:
    """The runtime saved, the saved indices ascending, and the recomputable ones descending."""
    total, saved, recomputable = _result(memory, runtime, max_memory)
    return total, saved, recomputable[::-1]


def dp_knapsack_sliding_hirschberg(
    memory: list[float], runtime: list[float], max_memory: float
) -> Result:
    """As `dp_knapsack`."""
    return dp_knapsack(memory, runtime, max_memory)


def ilp_knapsack(memory: list[float], runtimes: list[float], max_memory: float) -> Result:
    """As `dp_knapsack`, with both lists ascending. It needs no SciPy."""
    return _result(memory, runtimes, max_memory)


def greedy_knapsack(memory: list[float], runtimes: list[float], max_memory: float) -> Result:
    """By runtime for each unit of memory, with both lists densest first. Not always optimal."""

    def sparseness(index: int) -> float:
        return -runtimes[index] / memory[index] if memory[index] else -math.inf

    total, saved, recomputable = _result(memory, runtimes, max_memory, "greedy")
    return total, sorted(saved, key=sparseness), sorted(recomputable, key=sparseness)
