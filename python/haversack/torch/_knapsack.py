"""Knapsack solvers for torch.compile's own activation memory planner.

The four functions stand in for PyTorch's own. All solve the real-valued problem, with no grid, so
none goes over the budget.
"""

import math
import warnings
import weakref
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any, TypeAlias

import torch

from .. import __version__
from .._activations import DEFAULT_WORK_LIMIT, choose, others
from . import _random_ops
from ._private import compiler, nodes, patches

Result: TypeAlias = tuple[float, list[int], list[int]]


class Solver(str, compiler.SolverBase):  # type: ignore[misc]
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

    def __new__(cls, *, scale: int | None = None, work_limit: int = DEFAULT_WORK_LIMIT) -> Any:
        if scale is not None and not (isinstance(scale, int) and scale > 0):
            raise ValueError(f"scale is {scale!r}; give a whole number such as 10_000")
        if not (isinstance(work_limit, int) and work_limit >= 0):
            raise ValueError(f"work_limit is {work_limit!r}; give a whole number from 0")
        if not patches.SAVED_VALUES.is_possible:
            warnings.warn(
                f"haversack cannot guard PyTorch {torch.__version__}'s partitioner: with dropout, "
                "an activation memory budget below 1 may give wrong gradients",
                RuntimeWarning,
                stacklevel=2,
            )
        version = f"{__version__} guard={_random_ops.REVISION}"
        self = str.__new__(cls, f"haversack {version} scale={scale} work_limit={work_limit}")
        self._scale, self._work_limit = scale, work_limit
        patches.SAVED_VALUES.hold_for(self)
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
        runtimes = nodes.estimate_runtimes(all_recomputable_banned_nodes)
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

    def _choose_saved_values(self, joint: nodes.Joint) -> list[Any]:
        if joint.budget < 1:
            return _random_ops.choose_safely(joint)
        return joint.pytorchs_choice(joint.budget)


class StandIn(Solver):
    """One of PyTorch's four knapsack functions, which also serves as the configured solver."""

    _function: Callable[..., Result]

    def __reduce__(self) -> tuple[Any, ...]:
        return stand_in, (self._function.__name__,), {"_pickled_by": self.uuid()}

    def __repr__(self) -> str:
        return f"haversack.torch.{self._function.__name__}"

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """The function takes three arguments, and PyTorch gives a solver five."""
        is_solver = len(arguments) + len(options) > 3
        return (super().__call__ if is_solver else self._function)(*arguments, **options)

    def solve(
        self, memory: Sequence[float], runtimes: Sequence[float], max_memory: float
    ) -> tuple[list[int], list[int]]:
        return self._function(memory, runtimes, max_memory)[1:]

    def uuid(self) -> str:
        return f"{super().uuid()} {self._function.__name__}"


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


FUNCTIONS: dict[str, Callable[..., Result]] = {
    "dp_knapsack": dp_knapsack,
    "dp_knapsack_sliding_hirschberg": dp_knapsack_sliding_hirschberg,
    "greedy_knapsack": greedy_knapsack,
    "ilp_knapsack": ilp_knapsack,
}
_in_use: weakref.WeakValueDictionary[str, StandIn] = weakref.WeakValueDictionary()


def stand_in(name: str) -> StandIn:
    if (solver := _in_use.get(name)) is None:
        solver = _in_use[name] = StandIn()
        solver._function = FUNCTIONS[name]
        update_wrapper(solver, FUNCTIONS[name])
    return solver
