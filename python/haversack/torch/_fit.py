"""`fit`: plans, compiles and measures a step, and tries other plans until it meets the limit."""

import contextlib
import gc
import math
import warnings
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from . import _private, _tightening
from ._compiled import Compiled
from ._plans import StepPlan
from ._rehearsal import Rehearsal, modules_of, tensors_in
from ._report import Peak, PeakError, PeakWarning, Report, of_uncompiled, read_peak
from ._tightening import Trial

# Warm-up runs, at most. A module that fills a cache on its first call recompiles on its second.
_MOST_WARM_UPS = 3
# Uncompiled code is reported to the user once it holds this share of the peak.
_NOTABLE_SHARE = 0.1


class Step:
    """What `fit` returns. Call it as you would the model. `report` describes the last call."""

    report: Report

    def __init__(
        self, function: Callable[..., Any], peak: Peak, mode: str | None, group: Any
    ) -> None:
        self._function, self._limit = _private.uncompiled(function), read_peak(peak)
        self._mode, self._modules = mode, modules_of(self._function)
        # Ranks that rehearsed a different number of times would wait for each other for ever.
        parallel = (it for it in self._modules if isinstance(it, DistributedDataParallel))
        self._group = group or next((it.process_group for it in parallel), None)
        self._fitted: dict[Hashable, tuple[Compiled, Report]] = {}
        self._unmeasured = Compiled(self._function, 0, {}, mode)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if not torch.is_grad_enabled():
            return self._unmeasured(*arguments, **options)
        key = self._key(arguments, options)
        if key not in self._fitted and (self._group or _private.is_profiling()):
            reason = (
                "the other ranks may not be measuring" if self._group else "a profiler is running"
            )
            message = (
                f"a new shape cannot be measured, since {reason}. It saves as little as it can, "
                "and may go over the limit"
            )
            warnings.warn(message, PeakWarning, stacklevel=2)
            return self._unmeasured(*arguments, **options)
        if key not in self._fitted:
            self._fit(arguments, options)
        compiled, self.report = self._fitted[key]
        return compiled(*arguments, **options)

    def _key(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> Hashable:
        """The cache key: shapes, dtypes, autocast and train mode. `Compiled` warns of the rest."""
        tensors = tuple(
            (it.shape, it.dtype, it.device, it.requires_grad)
            for it in tensors_in((arguments, options))
        )
        devices = {"cpu", *(device.type for _, _, device, _ in tensors)}
        casts = frozenset(
            (it, torch.get_autocast_dtype(it)) for it in devices if torch.is_autocast_enabled(it)
        )
        return tensors, casts, tuple(module.training for module in self._modules)

    def _fit(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        tried: list[tuple[Trial, Compiled]] = []
        plan: StepPlan | None = StepPlan((), {})
        with Rehearsal(
            modules_of(self._function, (arguments, options)), arguments, options
        ) as rehearsal:
            while plan:
                compiled = Compiled(self._function, self._limit, plan.plans, self._mode)
                peak = self._agree(_measure(compiled, rehearsal))
                tried.append((Trial(compiled.plan, peak), compiled))
                if isinstance(self._limit, float):
                    self._limit = int(self._limit * _unplanned_peak(compiled, rehearsal, peak))
                trials = [trial for trial, _ in tried]
                plan = _tightening.next_plan(trials, self._limit)
        limit = int(self._limit)
        best = _tightening.best(trials, limit)
        lowest = min(trial.peak for trial in trials)
        uncompiled = rehearsal.uncompiled if rehearsal.uncompiled > _NOTABLE_SHARE * lowest else 0
        if best is None:
            raise PeakError(limit, int(lowest) if math.isfinite(lowest) else None, uncompiled)
        if uncompiled:
            message = (
                f"{of_uncompiled(uncompiled)}. If the sizes there depend on the data, another "
                "batch may go over the limit"
            )
            warnings.warn(message, PeakWarning, stacklevel=3)
        self.report = Report(
            limit=limit,
            planned_peak=best.plan.peak,
            measured_peak=int(best.peak),
            recomputed=best.plan.recomputed,
            compiles=len(trials),
            graphs=len(best.plan.calls),
        )
        compiled = next(compiled for trial, compiled in tried if trial is best)
        self._fitted[self._key(arguments, options)] = compiled, self.report

    def _agree(self, peak: float) -> float:
        """The highest peak on any rank, so that all ranks go on to try the same plans."""
        if self._group is None:
            return peak
        peaks = [peak] * torch.distributed.get_world_size(self._group)
        torch.distributed.all_gather_object(peaks, peak, group=self._group)
        return max(peaks)


def _unplanned_peak(compiled: Compiled, rehearsal: Rehearsal, measured: float) -> float:
    """The simulated peak of PyTorch's own plan, plus the measured memory outside any graph."""
    plan = compiled.plan
    is_whole = len(plan.calls) == 1 and not rehearsal.uncompiled
    unseen = 0 if is_whole or math.isinf(measured) else max(measured - plan.peak, 0)
    return StepPlan(plan.calls, compiled.unplanned).peak + unseen


def _measure(compiled: Compiled, rehearsal: Rehearsal) -> float:
    compiled.rehearsal = rehearsal
    try:
        with contextlib.suppress(torch.OutOfMemoryError):
            for _ in range(_MOST_WARM_UPS):
                compiles = compiled.compiles
                rehearsal.warm_up(compiled)
                if compiled.compiles == compiles:
                    break
            # Older garbage that was collected during the step would hide some of the peak.
            gc.collect()
            return rehearsal.measure(compiled)
        return math.inf
    finally:
        compiled.rehearsal = None


def fit(
    model: Callable[..., Any],
    args: tuple[Any, ...] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    peak: Peak,
    mode: str | None = None,
    group: Any = None,
) -> Step:
    """Compiles `model`, a module or a function, so that a training step keeps within `peak`.

    `peak` is the most bytes that forward and backward allocate above what was live before them:
    a size such as "6GiB", a number of bytes, or a float up to 1 for a share of the unplanned peak.
    The step is run on `args` and `kwargs` to measure it. Parameters, buffers, gradients and random
    state are left as they were. `mode` is `torch.compile`'s. With a process `group`, whose ranks
    must all call this, each acts on the highest peak that any measured. A
    `DistributedDataParallel` model brings its own.

    Raises `PeakError`, with the lowest peak that was reached, if the limit cannot be met.
    """
    if not callable(model):
        raise TypeError(f"fit takes a module or a function, not a {type(model).__name__}")
    if not isinstance(args, tuple):
        raise TypeError(
            "fit takes the example's arguments as a tuple, as in fit(model, (batch,), peak=...)"
        )
    if _private.uses_cuda_graphs(mode):
        raise ValueError(
            f"the allocator cannot measure the CUDA graphs of mode {mode!r}; "
            'use "max-autotune-no-cudagraphs" or "default"'
        )
    if not torch.is_grad_enabled() or _private.is_profiling():
        raise RuntimeError(
            "fit runs and measures a backward pass; call it outside no_grad and any profiler"
        )
    step = Step(model, peak, mode, group)
    step._fit(args, dict(kwargs or {}))
    return step
