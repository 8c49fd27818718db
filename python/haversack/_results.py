"""What solves and plans report."""

from dataclasses import dataclass, field

from ._problem import Number


def mask(places: list[int] | None, length: int | None) -> list[bool]:
    if places is None or length is None:
        raise ValueError("this selection was stored without its table's length; use selected")
    taken = set(places)
    return [place in taken for place in range(length)]


@dataclass(frozen=True)
class Solution:
    """A selection within the capacity, and what is proved about it.

    Totals are ints, floats or Decimals, as the problem's numbers were. Solutions are equal when
    their answers are, however they were found.
    """

    value: Number
    weight: Number
    selected: list[int]
    """Indices from 0, ascending."""
    optimal: bool
    upper_bound: Number
    """No selection is worth more."""
    counts: list[int] = field(repr=False)
    """The copies taken of each selected item."""
    status: str = field(repr=False)
    """"optimal", or why not, such as "time_limit" or "gap_reached"."""
    tolerance: Number = field(repr=False)
    """0, unless the values had too many digits: then the most by which "optimal" can be off."""
    weight_tolerance: Number = field(repr=False)
    """0, or the step that weights were rounded to. The selection truly fits all the same."""
    verified: bool = field(repr=False, compare=False)
    algorithm: str = field(repr=False, compare=False)
    method: str = field(repr=False, compare=False)
    backend: str = field(repr=False, compare=False)
    device: str = field(repr=False, compare=False)
    seconds: float = field(repr=False, compare=False)
    cells: int = field(repr=False, compare=False)
    peak_bytes: int = field(repr=False, compare=False)
    # Pickles that lack these fields load with the defaults.
    device_cells: int = field(default=0, repr=False, compare=False)
    """The part of `cells` that a GPU did."""
    _length: int | None = field(default=None, repr=False, compare=False)

    @property
    def mask(self) -> list[bool]:
        """For each item, whether it is taken."""
        return mask(self.selected, self._length)


@dataclass(frozen=True)
class Plan:
    """What a solve would use, and about how long it would take."""

    method: str
    backend: str
    device: str
    host_bytes: int
    device_bytes: int
    parked_bytes: int
    """The part of `host_bytes` that is rows for which the device has no room."""
    memory_bytes: int
    """What counts against `memory_limit`: the device's bytes too, where it shares the host's."""
    memory_limit: int
    cells: int | None
    seconds: float | None
    ceiling: bool
    """Whether the figures are the most that "auto" could take, and not an estimate."""
    obstacle: str | None
    """Why this machine would refuse the solve."""

    @property
    def fits(self) -> bool:
        return self.obstacle is None


@dataclass(frozen=True)
class Progress:
    """How far a solve has come."""

    seconds: float
    cells: int
    fraction: float | None
    """The estimated share of the work that is done. A pruned search has none."""
    gap: float | None
    """How far the best known value may lie below the optimum, as a share of the upper bound."""
