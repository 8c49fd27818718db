"""A validated problem."""

import math
import struct
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

from . import _native

Number: TypeAlias = int | float | Decimal
Numbers: TypeAlias = Iterable[Any]


def _widened(short: float, code: str) -> float:
    """The shortest decimal that rounds to a float32 or float16, so 0.1 is not 0.10000000149.

    `code` is the type's `struct` format. A whole number is returned unchanged.
    """
    if not math.isfinite(short) or short.is_integer():
        return short
    decimals = (float(f"{short:.{digits}e}") for digits in range(9))
    return next(it for it in decimals if struct.pack(code, it) == struct.pack(code, short))


def as_list(numbers: Numbers) -> list[Any]:
    """A new list, from a list, a NumPy array, a tensor or any other iterable."""
    if isinstance(numbers, (str, bytes, dict, set)):
        raise TypeError(f"expected a list or an array of numbers, not a {type(numbers).__name__}")
    if (dimensions := getattr(numbers, "ndim", 1)) != 1:
        raise ValueError(f"expected an array of one dimension, not {dimensions}")
    if type(numbers).__module__.startswith("pyarrow"):
        numbers = numbers.to_numpy(zero_copy_only=False)  # type: ignore[attr-defined]
    listed = getattr(numbers, "tolist", None) or getattr(numbers, "to_list", None)
    cells = list(listed() if listed else numbers)
    dtype = str(getattr(numbers, "dtype", "")).lower().removeprefix("torch.")
    if code := {"float32": "f", "float[pyarrow]": "f", "float16": "e"}.get(dtype):
        return [_widened(cell, code) if isinstance(cell, float) else cell for cell in cells]
    return cells


def aligned(columns: Iterable[Any]) -> list[Any]:
    """The columns, with each pandas Series in the order of the first one's labels."""
    columns = list(columns)
    labelled = [at for at, it in enumerate(columns) if hasattr(it, "reindex")]
    for at in labelled[1:]:
        labels, own = columns[labelled[0]].index, columns[at].index
        if labels.equals(own):
            continue
        if not (labels.is_unique and own.is_unique and set(labels) == set(own)):
            odd = next(iter(labels.symmetric_difference(own)), None)
            cause = "some are repeated" if odd is None else f"only some of them have {odd!r}"
            raise ValueError(
                f"Series are matched by their labels, but {cause}; "
                "give them the same labels, or use .to_numpy() to match them by position"
            )
        columns[at] = columns[at].reindex(labels)
    return columns


def _counted(quantities: list[Any]) -> list[Any]:
    """The quantities, with 2**64 - 1 for each unlimited one."""
    unlimited = (math.inf, "inf", "unlimited")
    return [2**64 - 1 if quantity in unlimited else quantity for quantity in quantities]


class Problem:
    """Items and a capacity, checked once, to be solved here or in another process.

    Numbers may be ints, floats or Decimals. A float is read as its shortest decimal, so weights
    of 0.1 and 0.2 fit in 0.3. `quantities` allows up to that many copies of each item, which may
    be `math.inf` or "unlimited". pandas Series are matched by label, in the first one's order.

    Raises ValueError, with the index, for NaN, infinity, a negative weight or unequal lengths.
    """

    __slots__ = ("_arguments", "_labelled", "_native")

    def __init__(
        self,
        values: Numbers,
        weights: Numbers,
        capacity: Number,
        quantities: Numbers | None = None,
    ) -> None:
        values, weights, quantities = aligned([values, weights, quantities])
        copies = None if quantities is None else as_list(quantities)
        self._labelled = next((it for it in (values, weights) if hasattr(it, "reindex")), None)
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
        changed = Problem(values, weights, capacity, quantities)
        changed._labelled = self._labelled
        return changed

    def with_values(self, values: Numbers) -> "Problem":
        """The same weights, quantities and capacity with new values, which alone are checked."""
        changed = object.__new__(Problem)
        changed._labelled, values = aligned([self._labelled, values])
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
