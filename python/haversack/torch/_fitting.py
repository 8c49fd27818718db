"""Plans, compiles and measures a step for one batch, and tries other plans until it fits."""

import math
import os
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from . import _devices, _outputs, _store, _tightening
from ._batch import Batch, Dimensions, Sizes
from ._compiled import Compiled, with_own_code
from ._private import compiler
from ._ranks import Ranks
from ._rehearsal import Rehearsal
from ._report import PeakError, PeakWarning, Report, in_words, of_uncompiled
from ._tightening import Trial

# Runs of a plan, at most. A module that fills a cache on its first call recompiles on its second.
_MOST_RUNS = 4
# Uncompiled code, or an output, is named to the user once it holds this share of the peak.
_NOTABLE_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `fit` that say how to compile."""

    mode: str | None
    dynamic: bool
    drop: tuple[_outputs.Name, ...]
    progress: bool


class Fitted(NamedTuple):
    step: Callable[[Batch], Any]
    """A `Compiled`, or the plain step for a batch so small that it needs no plan."""
    sizes: Sizes
    """Those of the batch that was measured."""
    report: Report
    overshoot: float = 1
    """The measured peak over the simulated one, when the plan was made."""


class Fitting:
    """The work on one batch. Each of `ranks` makes its own plans, and all run equally often."""

    def __init__(
        self,
        function: Callable[..., Any],
        settings: Settings,
        rehearsal: Rehearsal,
        ranks: Ranks,
        identity: object,
        is_first: bool,
    ) -> None:
        self._function, self._settings = _outputs.without(function, settings.drop), settings
        self._rehearsal, self._ranks = rehearsal, ranks
        self._identity = identity, settings.mode, settings.drop
        self._is_first = is_first
        self.communicating = Ranks()
        """The ranks that the step was seen to communicate with. All ranks run the first batch."""
        self._started = time.monotonic()

    def _say(self, news: str) -> None:
        if self._settings.progress and os.environ.get("LOCAL_RANK", "0") == "0":
            print(f"haversack [{time.monotonic() - self._started:3.0f} s] {news}", file=sys.stderr)

    def _run(self, step: Callable[[Batch], Any], *, measures: bool) -> float:
        peak = self._rehearsal.run(step, measures=measures)
        if measures and self._is_first:
            self._is_first, self.communicating = False, Ranks(self._rehearsal.groups)
            self._ranks = Ranks(list(dict.fromkeys([*self._ranks.groups, *self._rehearsal.groups])))
        return peak

    def limit(self, peak: int | float | str) -> int:
        """`peak` in bytes."""
        if peak == "auto":
            return _devices.room_for_a_step(self._rehearsal.parameters, self._rehearsal.devices)
        return int(peak * self._plain_peak()) if isinstance(peak, float) else int(peak)

    def _plain_peak(self) -> float:
        self._say("measuring a plain compile, of which the limit is a share")
        plain = compiler.compile_plainly(with_own_code(self._function), self._settings.mode)
        for measures in (False, False, True):
            with compiler.never_falling_back():
                peak = self._run(lambda it: it.pass_to(plain), measures=measures)
        if math.isinf(peak := self._ranks.highest(peak)):
            raise MemoryError(
                "a plain compile runs out of memory, so there is no peak to take a share of. "
                'Give peak as a size, or as "auto"'
            )
        return peak

    def _measure(self, compiled: Compiled) -> float:
        compiled.rehearsal = self._rehearsal
        try:
            # Compiling allocates memory of its own, so only a run that compiles nothing counts.
            for run in range(_MOST_RUNS):
                compiles = compiled.compiles
                peak = self._run(compiled, measures=run > 0)
                if run and not self._ranks.any(compiled.compiles > compiles):
                    break
            self._say(f"it takes {in_words(int(peak)) if peak < math.inf else 'too much memory'}")
            return peak
        finally:
            compiled.rehearsal = None

    def extend(self, compiled: Compiled, fitted: Fitted, batch: Batch) -> Fitted | None:
        """`fitted` for a larger batch, if it keeps to its limit there on every rank."""
        self._say(f"measuring the plan on a larger batch, of {max(batch.sizes, key=math.prod)}")
        if self._ranks.any((peak := self._measure(compiled)) > fitted.report.limit):
            return None
        compiled.accept()
        report = replace(fitted.report, measured_peak=int(peak), compiles=0)
        return fitted._replace(sizes=batch.sizes, report=report)

    def uncompiled(self, batch: Batch, limit: int) -> Fitted | None:
        """The plain step, if it keeps to `limit`."""
        step = partial(Batch.pass_to, function=self._function)
        if (peak := self._rehearsal.run(step, measures=True)) > limit:
            return None
        size = int(peak)
        report = Report(
            limit=limit, planned_peak=size, measured_peak=size, recomputed=0, compiles=0, graphs=0
        )
        return Fitted(step, batch.sizes, report)

    def fit(self, batch: Batch, dimensions: Dimensions, limit: int, overshoot: float) -> Fitted:
        """`overshoot` is a guess at the measured peak over the simulated one."""
        key = _store.digest(self._identity, batch.sizes, dimensions, limit)
        arguments = self._function, self._settings.mode, dimensions, int(limit / overshoot)
        compiled: Compiled | None = Compiled(*arguments)
        assert compiled
        recalled, tried = compiled.recall(key), list[tuple[Trial, Compiled]]()
        while self._ranks.any(compiled is not None):
            if compiled is None:
                # Other ranks are still trying plans, and their steps may communicate with ours.
                self._measure(tried[-1][1])
                continue
            verb = "loading the last run's plan" if recalled and not tried else None
            verb = verb or f"compiling plan {len(tried) + 1} of at most {_tightening.MOST_TRIALS}"
            self._say(f"{verb}, for a limit of {in_words(limit)}")
            peak = self._measure(compiled)
            tried.append((Trial(compiled.plan, peak), compiled))
            is_settled = peak <= limit and compiled.plan.plans == recalled
            plan = None if is_settled else _tightening.next_plan([it for it, _ in tried], limit)
            compiled = Compiled(*arguments, plan.plans) if plan else None
        best = _tightening.best([trial for trial, _ in tried], limit)
        report = self._report(tried, best, limit)
        assert best
        compiled = next(compiled for trial, compiled in tried if trial is best)
        compiled.accept()
        if not compiled.is_cached:
            compiled.store(key)
        self._say(str(report))
        return Fitted(compiled, batch.sizes, report, best.peak / max(best.plan.peak, 1))

    def _report(
        self, tried: list[tuple[Trial, Compiled]], best: Trial | None, limit: int
    ) -> Report:
        """Raises `PeakError` on every rank if any found no plan."""
        lowest = self._ranks.highest(min(trial.peak for trial, _ in tried))
        notable = _NOTABLE_SHARE * min(lowest, limit)
        uncompiled = self._rehearsal.uncompiled
        uncompiled = uncompiled if uncompiled > _NOTABLE_SHARE * lowest else 0
        outputs = {name: size for name, size in self._rehearsal.outputs.items() if size > notable}
        if self._ranks.any(best is None) or best is None:
            raise PeakError(limit, int(lowest) if lowest < math.inf else None, uncompiled, outputs)
        if uncompiled:
            message = (
                f"{of_uncompiled(uncompiled)}. If the sizes there depend on the data, another "
                "batch may go over the limit"
            )
            warnings.warn(message, PeakWarning, stacklevel=5)
        return Report(
            limit=limit,
            planned_peak=best.plan.peak,
            measured_peak=int(self._ranks.highest(best.peak)),
            recomputed=best.plan.recomputed,
            compiles=sum(not compiled.is_cached for _, compiled in tried),
            graphs=len(best.plan.calls),
            large_outputs=tuple(outputs.items()),
        )
