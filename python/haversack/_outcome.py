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
class Place:
    """A slot or a bin, and the items in it."""

    name: str
    """The slot as it was given, or the bin's number from 1."""
    selected: list[int]
    counts: list[int]
    names: list[str] | None
    load: Number | None
    """For a bin, the total that it holds."""
    size: Number | None


@dataclass(frozen=True)
class Evaluation:
    """A selection's totals, and its slack under each rule."""

    value: Number | None
    """The objective's total, if there is an objective."""
    totals: dict[str, Number]
    rules: list[Tally] = field(repr=False)
    places: tuple[Place, ...] = field(default=(), repr=False, kw_only=True)

    @property
    def slots(self) -> list[Place]:
        """Each slot, in the order given, with the item that fills it."""
        return [place for place in self.places if place.size is None]

    @property
    def bins(self) -> list[Place]:
        """Each bin, in the order given, with its items and its load."""
        return [place for place in self.places if place.size is not None]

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
class Why:
    """The best that can be had with one item's choice reversed."""

    index: int
    name: str | None
    taken: bool
    """Whether the best selection takes the item."""
    status: str
    """That of the reversed problem: "infeasible" if the rules forbid the reversal."""
    value: Number | None
    loss: Number | None
    changes: dict[int, int]
    """For each item whose copies then change, by how many."""
    conflict: list[str]
    """The rules that forbid the reversal."""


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
    # Pickles that lack these fields load with the defaults.
    cells: int = field(default=0, repr=False, compare=False)
    peak_bytes: int = field(default=0, repr=False, compare=False)
    why: tuple[Why, ...] = field(default=(), repr=False)

    @property
    def best(self) -> Selection | None:
        return self.selections[0] if self.selections else None

    @property
    def optimal(self) -> bool:
        return self.status == "optimal"


@dataclass(frozen=True)
class Curve:
    """A model's best objective at each of several bounds on a column's total."""

    bounds: list[Number]
    values: list[Number | None]
    """None where no selection keeps the rules."""
    tolerance: Number = field(repr=False)
    backend: str = field(repr=False, compare=False)
    device: str = field(repr=False, compare=False)


def evaluation_fields(native: dict[str, Any]) -> dict[str, Any]:
    return native | {
        "totals": dict(native["totals"]),
        "rules": [Tally(**it) for it in native["rules"]],
        "places": tuple(Place(**it) for it in native["places"]),
    }


def outcome_of(native: dict[str, Any]) -> Outcome:
    selections = [
        Selection(**evaluation_fields(it.pop("evaluation")), **it)
        for it in native.pop("selections")
    ]
    nearest = native.pop("nearest")
    why = tuple(Why(**it | {"changes": dict(it["changes"])}) for it in native.pop("why"))
    return Outcome(selections, nearest and Nearest(**nearest), why=why, **native)
