"""A validated problem."""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

from . import _native

Number: TypeAlias = int | float | Decimal
Numbers: TypeAlias = Iterable[Any]


def _widened(short: Any) -> float:
    """A short float as it prints, so that 0.1 is not 0.10000000149, unless it is whole."""
    return float(short) if short.is_integer() else float(str(short))


def as_list(numbers: Numbers) -> list[Any]:
    """A list of its own, from a list, a NumPy array, a tensor or any other iterable."""
    if isinstance(numbers, (str, bytes, dict, set)):
        raise TypeError(f"expected a list or an array of numbers, not a {type(numbers).__name__}")
    if (dimensions := getattr(numbers, "ndim", 1)) != 1:
        raise ValueError(f"expected an array of one dimension, not {dimensions}")
    dtype: Any = getattr(numbers, "dtype", None)
    if getattr(dtype, "kind", None) == "f" and dtype.itemsize < 8:
        return [_widened(dtype.type(number)) for number in numbers]
    return list(numbers.tolist() if hasattr(numbers, "tolist") else numbers)


def _counted(quantities: list[Any]) -> list[Any]:
    """The quantities, with the most that 64 bits hold for each that has no limit."""
    unlimited = (math.inf, "inf", "unlimited")
    return [2**64 - 1 if quantity in unlimited else quantity for quantity in quantities]


class Problem:
    """Items and a capacity, checked once, to be solved here or in another process.

    Numbers may be ints, floats or Decimals. A float is read as its shortest decimal, so weights
    of 0.1 and 0.2 fit in 0.3. `quantities` allows up to that many copies of each item, which may
    be `math.inf` or "unlimited".

    Raises ValueError, with the index, for NaN, infinity, a negative weight or unequal lengths.
    """

    __slots__ = ("_arguments", "_native")

    def __init__(
        self,
        values: Numbers,
        weights: Numbers,
        capacity: Number,
        quantities: Numbers | None = None,
    ) -> None:
        copies = None if quantities is None else as_list(quantities)
        self._arguments = (as_list(values), as_list(weights), capacity, copies)
        self._native = _native.Problem(*self._arguments[:3], copies and _counted(copies))

    @property
    def values(self) -> list[Number]:
        return list(self._arguments[0])

    @property
    def weights(self) -> list[Number]:
        return list(self._arguments[1])

    @property
    def capacity(self) -> Number:
        return self._arguments[2]

    @property
    def quantities(self) -> list[Any] | None:
        """As they were given; None where each item is taken at most once."""
        copies = self._arguments[3]
        return None if copies is None else list(copies)

    def with_capacity(self, capacity: Number) -> "Problem":
        """The same items under another capacity."""
        values, weights, _, quantities = self._arguments
        return Problem(values, weights, capacity, quantities)

    def with_values(self, values: Numbers) -> "Problem":
        """The same weights, quantities and capacity with other values. Only those are read."""
        changed = object.__new__(Problem)
        changed._arguments = (as_list(values), *self._arguments[1:])
        changed._native = self._native.with_values(changed._arguments[0])
        return changed

    def __len__(self) -> int:
        return len(self._arguments[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self._arguments == other._arguments

    def __hash__(self) -> int:
        return hash((len(self), self.capacity))

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, self._arguments

    def __repr__(self) -> str:
        return f"<haversack.Problem of {len(self)} items, capacity {self.capacity}>"
