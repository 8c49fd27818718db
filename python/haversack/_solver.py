"""`Solver`, and the module's functions, which share cached solvers."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import asdict, astuple, dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeAlias

from . import _native
from ._model import Items, Model, amount_text
from ._outcome import Curve, Outcome, outcome_of
from ._problem import Number, Numbers, Problem, as_list
from ._results import Plan, Progress, Solution

Algorithm: TypeAlias = Literal["auto", "hirschberg", "table", "greedy"]
Backend: TypeAlias = Literal["auto", "cpu", "gpu", "reference"]
OnProgress: TypeAlias = Callable[[Progress], object]
Budgets: TypeAlias = Numbers | Literal["all"]
ProblemLike: TypeAlias = Problem | tuple[Numbers, Numbers, Number]


def _relay(progress: OnProgress | None) -> "_native._Progress | None":
    if progress is not None and not callable(progress):
        raise TypeError("progress must be a function that takes a haversack.Progress")
    return None if progress is None else lambda *fields: progress(Progress(*fields))


def _is_all(budgets: Budgets) -> bool:
    return isinstance(budgets, str) and budgets.lower() == "all"


def _warn(messages: list[str], stacklevel: int) -> None:
    for message in messages:
        warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)


def _solution(fields: dict[str, Any], problem: Problem) -> Solution:
    _warn(fields.pop("warnings"), stacklevel=3)
    return Solution(**fields, _length=len(problem))


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Settings, and the threads, buffers and device that solves under them reuse.

    Threads may share one. A pickle holds only the settings. Sizes are bytes, or text such as
    "8GiB"; `time_limit` is in seconds; `work_limit` is in states, and so is repeatable.
    """

    algorithm: Algorithm = "auto"
    backend: Backend = "auto"
    adapter: str | int | None = None
    threads: int | None = None
    memory_limit: float | str | None = None
    device_memory_limit: float | str | None = None
    time_limit: float | None = None
    work_limit: int | None = None
    gap: float = 0.0
    verify: bool = False

    def __post_init__(self) -> None:
        _ = self._native  # Refuses bad settings now, not at the first solve.

    @cached_property
    def _native(self) -> _native.Solver:
        return _native.Solver(*astuple(self))

    def __getstate__(self) -> dict[str, Any]:
        return asdict(self)

    def solve(
        self,
        problem: Problem,
        *,
        progress: OnProgress | None = None,
        time_limit: float | None = None,
    ) -> Solution:
        """Solves without holding the GIL. `progress` is called about twenty times a second.

        `time_limit` is for this solve alone. The solver's own applies too.
        """
        return _solution(self._native.solve(problem._native, _relay(progress), time_limit), problem)

    def solve_model(
        self,
        model: Model,
        *,
        top: int = 1,
        differ: int | None = None,
        why: Items | None = None,
        progress: OnProgress | None = None,
        time_limit: float | None = None,
    ) -> Outcome:
        """The `top` best distinct selections. Infeasibility is a status, not an exception.

        With `differ`, each has at least that many items which each earlier one lacks. `why` takes
        items' names, or "all", and fills `Outcome.why` with what reversing each choice would lose.
        """
        if not isinstance(model, Model):
            raise TypeError("expected a haversack.Model; make one of your table and its rules")
        if top < 1:
            raise ValueError(f"top is {top}; give 1 or more")
        if differ is not None and (differ < 1 or top == 1):
            raise ValueError(f"differ is {differ} and top is {top}; give 1 or more, and 2 or more")
        listing, items = (top, differ or 0), model._items(why)
        if items and self.time_limit is not None:
            time_limit = self.time_limit if time_limit is None else min(time_limit, self.time_limit)
        fields = self._native.solve_model(
            model._native, listing, items, _relay(progress), time_limit
        )
        _warn(fields.pop("warnings"), stacklevel=2)
        return outcome_of(fields)

    def sweep_model(
        self,
        model: Model,
        over: str,
        *,
        budgets: Iterable[Number | str] | None = None,
        points: int | Literal["all"] | None = None,
        progress: OnProgress | None = None,
    ) -> Curve:
        """The best objective at each bound on the column `over`, in place of the model's own.

        Give the `budgets`, or a number of equal steps as `points` (20 by default), or "all" for
        every bound at which the objective changes.
        """
        if isinstance(budgets, str) or (budgets is not None and points is not None):
            raise ValueError('give a list as budgets, or else a number or "all" as points')
        if not (points in (None, "all") or (isinstance(points, int) and 0 < points <= 10**6)):
            raise ValueError(f'points is {points!r}; give a number from 1 to 1000000, or "all"')
        given = None if budgets is None else [amount_text(it) for it in budgets]
        steps = None if isinstance(points, str) else points or 20
        fields = self._native.sweep_model(model._over(over), given, steps, _relay(progress))
        _warn(fields.pop("warnings"), stacklevel=2)
        return Curve(**fields)

    def plan(self, problem: Problem | Model) -> Plan:
        """What a solve would take, even where this machine has too little memory or no GPU."""
        return Plan(**self._native.plan(problem._native))

    def solve_many(self, problems: Iterable[ProblemLike]) -> list[Solution]:
        """Solves a batch on all cores. Limits apply to each problem on its own."""
        batch = []
        for place, problem in enumerate(problems):
            try:
                batch.append(problem if isinstance(problem, Problem) else Problem(*problem))
            except ValueError as error:
                raise ValueError(f"problem {place}: {error}") from None
        reports = self._native.solve_many([problem._native for problem in batch])
        return [_solution(*each) for each in zip(reports, batch, strict=True)]

    def sweep(
        self, problem: Problem, budgets: Budgets, *, progress: OnProgress | None = None
    ) -> "Sweep":
        """The exact best value at each of `budgets`, whatever the problem's own capacity.

        "all" stands for 0 and every budget up to that capacity at which the best value rises.
        """
        given = None if _is_all(budgets) else as_list(budgets)
        found, values, how, messages = self._native.sweep(problem._native, given, _relay(progress))
        _warn(messages, stacklevel=2)
        return Sweep(given or found, values, problem, self, *how)

    def release_memory(self) -> None:
        """Frees the DP rows cached for the next solve. A GPU's also expire after five seconds."""
        self._native.release_memory()


@dataclass(frozen=True)
class Sweep:
    """The best value at each of several budgets."""

    budgets: list[Number]
    values: list[Number]
    problem: Problem
    solver: Solver
    backend: str = field(default="cpu", repr=False, compare=False)
    device: str = field(default="", repr=False, compare=False)
    device_cells: int = field(default=0, repr=False, compare=False)

    def solution(self, index: int) -> Solution:
        """The selection at `budgets[index]`. A sweep keeps no table, so this solves."""
        return self.solver.solve(self.problem.with_capacity(self.budgets[index]))


_shared_solver = lru_cache(maxsize=4)(Solver)


def solve(
    values: Numbers,
    weights: Numbers,
    capacity: Number,
    *,
    quantities: Numbers | None = None,
    algorithm: Algorithm = "auto",
    backend: Backend = "auto",
    adapter: str | int | None = None,
    threads: int | None = None,
    memory_limit: float | str | None = None,
    device_memory_limit: float | str | None = None,
    time_limit: float | None = None,
    gap: float = 0.0,
    verify: bool = False,
    progress: OnProgress | None = None,
) -> Solution:
    """The most valuable selection whose weight is within `capacity`.

    See `Problem` for the numbers and `Solver` for the settings. Raises ValueError for bad input,
    MemoryError if the algorithm does not fit, and DeviceError if a required GPU fails.
    """
    solver = _shared_solver(
        algorithm=algorithm,
        backend=backend,
        adapter=adapter,
        threads=threads,
        memory_limit=memory_limit,
        device_memory_limit=device_memory_limit,
        gap=gap,
        verify=verify,
    )
    problem = Problem(values, weights, capacity, quantities)
    return solver.solve(problem, progress=progress, time_limit=time_limit)


def solve_model(
    model: Model,
    *,
    top: int = 1,
    differ: int | None = None,
    why: Items | None = None,
    progress: OnProgress | None = None,
    time_limit: float | None = None,
    **settings: Any,
) -> Outcome:
    """The `top` best selections that keep a model's rules. See `Solver` for the other keywords."""
    solver = _shared_solver(**settings)
    return solver.solve_model(
        model, top=top, differ=differ, why=why, progress=progress, time_limit=time_limit
    )


def sweep_model(
    model: Model,
    over: str,
    *,
    budgets: Iterable[Number | str] | None = None,
    points: int | Literal["all"] | None = None,
    progress: OnProgress | None = None,
    **settings: Any,
) -> Curve:
    """A model's best objective at each bound on a column. See `Solver` for the other keywords."""
    solver = _shared_solver(**settings)
    return solver.sweep_model(model, over, budgets=budgets, points=points, progress=progress)


def plan(
    values: Numbers,
    weights: Numbers,
    capacity: Number,
    *,
    quantities: Numbers | None = None,
    **settings: Any,
) -> Plan:
    """What `solve` would use with these settings, even if it would not fit on this machine."""
    return _shared_solver(**settings).plan(Problem(values, weights, capacity, quantities))


def solve_many(problems: Iterable[ProblemLike], **settings: Any) -> list[Solution]:
    """Solves `Problem`s or `(values, weights, capacity)` tuples on all cores, in order."""
    return _shared_solver(**settings).solve_many(problems)


def sweep(
    values: Numbers,
    weights: Numbers,
    budgets: Budgets,
    *,
    capacity: Number | None = None,
    quantities: Numbers | None = None,
    progress: OnProgress | None = None,
    **settings: Any,
) -> Sweep:
    """The exact best value at each of `budgets`, with the selection at any of them on request.

    "all" stands for 0 and every budget at which the best value rises, up to `capacity` if given.
    """
    if capacity is not None and not _is_all(budgets):
        raise ValueError('capacity is the end of a sweep of "all" budgets; give one or the other')
    problem = Problem(values, weights, capacity or 0, quantities)
    if capacity is None and _is_all(budgets):
        problem = problem.with_capacity(problem._native.total_weight())
    return _shared_solver(**settings).sweep(problem, budgets, progress=progress)
