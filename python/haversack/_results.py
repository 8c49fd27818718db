"""What a solve reports."""

from dataclasses import dataclass, field

from ._problem import Number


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


@dataclass(frozen=True)
class Progress:
    """How far a solve has come."""

    seconds: float
    cells: int
    fraction: float | None
    """The estimated share of the work that is done. A pruned search has none."""
    gap: float | None
    """How far the best known value may lie below the optimum, as a share of the upper bound."""
