"""Parses peak limits, and defines the reports, errors and warnings that users see."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from .. import _native

Peak: TypeAlias = int | float | str


def read_peak(peak: Peak) -> Peak:
    """Bytes as an int, a share as a float, or "auto"."""
    if isinstance(peak, str) and peak == "auto":
        return peak
    if isinstance(peak, str) and not peak.strip().replace(".", "", 1).isdigit():
        try:
            limit = _native.read_bytes("peak", peak)
        except ValueError:
            limit = 0
    elif (
        isinstance(peak, numbers.Real) and not isinstance(peak, numbers.Integral) and 0 < peak <= 1
    ):
        return float(peak)
    elif isinstance(peak, numbers.Real) and not isinstance(peak, bool) and peak % 1 == 0:
        # A small float is more likely meant as gigabytes than as bytes.
        limit = int(peak) if isinstance(peak, numbers.Integral) or not peak < 1024 else 0
    else:
        limit = int(peak) if isinstance(peak, str) and peak.strip().isdigit() else 0
    if limit < 1:
        raise ValueError(
            f'peak is {peak!r}; give a size such as "6GiB", a whole number of bytes, '
            'a float up to 1 for a share of a plain compile\'s peak, or "auto"'
        )
    return limit


def in_words(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.2f} {unit}"
    return f"{size} B"


def of_uncompiled(size: int) -> str:
    return (
        f"{in_words(size)} of activations cannot be planned, since they belong to code that "
        "PyTorch does not compile, such as an LSTM or a loop with a graph break "
        "(TORCH_LOGS=graph_breaks shows where)"
    )


def _of_outputs(outputs: Iterable[tuple[str | int, int]]) -> str:
    sizes = dict(outputs)
    held = " and ".join(f"{name!r} holds {in_words(size)}" for name, size in sizes.items())
    advice = f"If training does not use {'them' if len(sizes) > 1 else 'it'}, give drop={[*sizes]}"
    return f". Beside the loss, the output {held}. {advice}" if sizes else ""


@dataclass(frozen=True, kw_only=True)
class Report:
    """How a step was planned. Peaks are in bytes, above what was live before the step."""

    limit: int
    planned_peak: int
    """The simulated peak, on the batch that the plan was made for."""
    measured_peak: int | None
    """None from a `Planner`, which measures nothing."""
    recomputed: float
    """The share of the forward pass's FLOPs that the backward pass does again."""
    compiles: int
    """The plans that were compiled; 0 if the one chosen was already compiled."""
    graphs: int
    """More than 1 where there are graph breaks."""
    large_outputs: tuple[tuple[str | int, int], ...] = ()
    """The names and bytes of outputs beside the loss that hold much of the peak."""

    def __str__(self) -> str:
        measured = (
            "not measured"
            if self.measured_peak is None
            else f"measured {in_words(self.measured_peak)}"
        )
        if not self.graphs:
            return f"limit {in_words(self.limit)}, {measured}; nothing is compiled or recomputed"
        graphs = "" if self.graphs == 1 else f", in {self.graphs} compiled graphs"
        return (
            f"limit {in_words(self.limit)}, {measured} (estimated {in_words(self.planned_peak)}); "
            f"{self.recomputed:.1%} of forward FLOPs recomputed{graphs}"
            f"{_of_outputs(self.large_outputs)}"
        )


class PeakError(MemoryError):
    """No plan that was tried kept within the limit."""

    def __init__(
        self,
        limit: int,
        lowest_peak: int | None,
        uncompiled: int = 0,
        outputs: Mapping[str | int, int] | None = None,
        is_simulated: bool = False,
    ) -> None:
        super().__init__(limit, lowest_peak, uncompiled, outputs, is_simulated)
        self._uncompiled, self._outputs = uncompiled, outputs or {}
        self._is_simulated = is_simulated
        self.limit = limit
        self.lowest_peak = lowest_peak
        """In bytes, or None if the device ran out of memory under every plan."""

    def __str__(self) -> str:
        start = f"the step does not fit in {in_words(self.limit)}"
        if self.lowest_peak is None:
            return f"{start}: the device ran out of memory under every plan. Use a smaller batch"
        if self._is_simulated:
            return (
                f"{start}: its graphs take at least {in_words(self.lowest_peak)} in simulation. "
                "Give a higher peak, or use a smaller batch"
            )
        cause = f". {of_uncompiled(self._uncompiled)}" if self._uncompiled else ""
        return (
            f"{start}: the lowest peak reached was {in_words(self.lowest_peak)}. "
            f"Give peak={self.lowest_peak} or more, or use a smaller batch{cause}"
            f"{_of_outputs(self._outputs.items())}"
        )


class PeakWarning(RuntimeWarning):
    """A step may go over its limit."""
