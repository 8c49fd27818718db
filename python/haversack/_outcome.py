"""What solving a model reports."""

from dataclasses import dataclass, field
from typing import Any

from ._problem import Number
from ._results import mask


@dataclass(frozen=True)
class Tally:
    """A selection's total and slack under one rule."""

    rule: str
    total: Number
    slack: Number
    """How far the total is from breaking the rule. It is negative if it does."""
    group: str | None
    """For a rule on groups, the one with the least slack."""


@dataclass(frozen=True)
class Evaluation:
    """A selection's totals, and its slack under each rule."""

    value: Number | None
    """The objective's total, if there is an objective."""
    totals: dict[str, Number]
    rules: list[Tally] = field(repr=False)

    @property
    def feasible(self) -> bool:
        return all(tally.slack >= 0 for tally in self.rules)


@dataclass(frozen=True)
class Selection(Evaluation):
    """A selection that keeps every rule, and what is proved about it."""

    selected: list[int]
    """The items' positions from 0, ascending."""
    counts: list[int]
    """The copies taken of each selected item."""
    names: list[str] | None
    bound: Number | None = field(repr=False)
    """No selection but those listed before this one is better than this."""
    status: str
    # Pickles that lack these fields load with the defaults.
    rows: list[int] | None = field(default=None, repr=False, compare=False)
    """Each selected item's row under the header, counting rows that are not items too."""
    _length: int | None = field(default=None, repr=False, compare=False)

    @property
    def optimal(self) -> bool:
        return self.status == "optimal"

    @property
    def mask(self) -> list[bool]:
        """For each row of the table, whether it is taken: `frame[selection.mask]` is the plan."""
        return mask(self.rows, self._length)


@dataclass(frozen=True)
class Nearest:
    """For a bound that cannot be met, the nearest totals that the other rules allow."""

    column: str
    below: Number | None
    above: Number | None
    proved: bool


@dataclass(frozen=True)
class Outcome:
    """A model's best selections, best first, or why there are none."""

    selections: list[Selection]
    nearest: Nearest | None
    status: str
    """As a `Solution`'s, or "infeasible", or "unknown" if a limit came before any selection."""
    bound: Number | None
    """No selection is better: neither above it for a maximum, nor below it for a minimum."""
    no_more: bool
    """Whether the list is shorter than was asked for because no other selection keeps the rules."""
    conflict: list[str]
    """If infeasible, some rules that no selection keeps together."""
    conflict_is_smallest: bool = field(repr=False)
    stopped_by: str | None = field(repr=False)
    tolerance: Number = field(repr=False)
    verified: bool = field(repr=False, compare=False)
    method: str = field(repr=False, compare=False)
    backend: str = field(repr=False, compare=False)
    device: str = field(repr=False, compare=False)
    seconds: float = field(repr=False, compare=False)

    @property
    def best(self) -> Selection | None:
        return self.selections[0] if self.selections else None

    @property
    def optimal(self) -> bool:
        return self.status == "optimal"


def evaluation_fields(native: tuple[Any, ...]) -> tuple[Any, dict[str, Number], list[Tally]]:
    value, totals, tallies = native
    return value, dict(totals), [Tally(*tally) for tally in tallies]
