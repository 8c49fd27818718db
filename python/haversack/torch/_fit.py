"""`fit`, and the step that it returns, which finds a measured plan for each batch."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from . import _outputs, _ranks
from ._batch import Batch, Sizes
from ._compiled import Compiled
from ._fitting import Fitted, Fitting, Settings
from ._private import compiler, runtime
from ._ranks import Ranks
from ._rehearsal import Rehearsal, modules_of
from ._report import Peak, PeakWarning, Report, read_peak

# The measured peak over the simulated one that a first plan allows for.
_USUAL_OVERSHOOT = 1.07
# A step is not tried on another batch where, in proportion, it would take this many limits.
_HOPELESS = 1.25
_IN_PLACE = "To change a model in place, call haversack.torch.enable(model)"


def read_settings(mode: str | None, dynamic: bool, drop: Any, progress: bool) -> Settings:
    if compiler.uses_cuda_graphs(mode):
        raise ValueError(
            "the allocator cannot measure CUDA graphs. Use the mode "
            '"max-autotune-no-cudagraphs" or "default", and unset TORCHINDUCTOR_CUDAGRAPHS'
        )
    names = (drop,) if isinstance(drop, str) or not isinstance(drop, Iterable) else tuple(drop)
    if not all(isinstance(name, _outputs.Name) for name in names):
        raise TypeError(f"drop is {drop!r}; give the names of outputs, or their places in a tuple")
    return Settings(mode=mode, dynamic=dynamic, drop=names, progress=progress)


class Step:
    """What `fit` returns. Call it as you would the model. `report` describes the last call."""

    report: Report

    def __init__(
        self, function: Callable[..., Any], peak: Peak, settings: Settings, group: Any = None
    ) -> None:
        self._function, self._peak = compiler.uncompiled(function), read_peak(peak)
        self._settings, self._group = settings, group
        self._modules = modules_of(self._function)
        # The ranks that the step communicates with, which can only measure together.
        self._communicating: Ranks | None = None
        self._fitted: dict[str, list[Fitted]] = {}
        self._served: dict[tuple[str, Sizes], Fitted] = {}
        self._inference = Compiled(self._function, settings.mode)
        self._unmeasured = Compiled(_outputs.without(self._function, settings.drop), settings.mode)
        self._is_running = False

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a Step is not a module, and has no {name!r}. {_IN_PLACE}")

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if self._is_running:
            raise TypeError(f"the step calls itself, as after model.forward = step. {_IN_PLACE}")
        self._is_running = True
        try:
            batch = Batch(arguments, options)
            return self._train(batch) if torch.is_grad_enabled() else self._inference(batch)
        finally:
            self._is_running = False

    def _train(self, batch: Batch) -> Any:
        kind = batch.kind(self._modules)
        fitted = self._served.get((kind, batch.sizes)) or self._covering(kind, batch)
        ranks = self._communicating or self._all_ranks()
        if not ranks.any(fitted is None) and fitted:
            self._served[kind, batch.sizes], self.report = fitted, fitted.report
            return fitted.step(batch)
        if ranks.any(runtime.is_profiling()):
            message = (
                "a new shape cannot be measured, since a profiler is running. It saves as little "
                "as it can, and may go over the limit"
            )
            warnings.warn(message, PeakWarning, stacklevel=3)
            return self._unmeasured(batch)
        return self._fit(batch, ranks).step(batch)

    def _covering(self, kind: str, batch: Batch) -> Fitted | None:
        """A step that was measured on a batch at least as large. Earlier ones recompute less."""
        larger = (it for it in self._fitted.get(kind, ()) if batch.is_within(it.sizes))
        return next((it for it in larger if self._takes(it, batch)), None)

    def _takes(self, fitted: Fitted, batch: Batch) -> bool:
        if not isinstance(fitted.step, Compiled):
            return True
        if self._communicating and self._communicating.groups:
            # A step that communicates cannot be tried on one rank. It warns if it has to compile.
            return self._settings.dynamic
        with self._rehearsal(batch) as rehearsal:
            return fitted.step.takes(rehearsal)

    def _rehearsal(self, batch: Batch) -> Rehearsal:
        return Rehearsal(modules_of(self._function, (batch.arguments, batch.options)), batch)

    def _all_ranks(self) -> Ranks:
        """The ranks that meet the first batch together, and so can fail together."""
        replica = next(iter(_ranks.replicas(self._modules)), runtime.enclosing_replica())
        group = self._group or (replica and replica.process_group)
        return Ranks([group] if group else [])

    def _fit(self, batch: Batch, ranks: Ranks) -> Fitted:
        kind = batch.kind(self._modules)
        earlier = self._fitted.setdefault(kind, [])
        last = next((it for it in reversed(earlier) if isinstance(it.step, Compiled)), None)
        last = None if ranks.any(last is None) else last
        is_taken = bool(last and self._takes(last, batch))
        with self._rehearsal(batch) as rehearsal:
            identity = _name_of(self._function), kind, [it.shape for it in rehearsal.parameters]
            is_first = self._communicating is None
            fitting = Fitting(self._function, self._settings, rehearsal, ranks, identity, is_first)
            # A share, or what is free, is turned into bytes only once.
            self._peak = limit = fitting.limit(self._peak)
            fitted = last and self._without_compiling(fitting, last, batch, is_taken, ranks)
            if fitted is None:
                varying = batch.varying_dimensions(it.sizes for it in earlier)
                overshoot = last.overshoot if last else _USUAL_OVERSHOOT
                dimensions = varying if self._settings.dynamic else ()
                fitted = fitting.fit(batch, dimensions, limit, overshoot)
        self._communicating = fitting.communicating if is_first else self._communicating
        earlier.append(fitted)
        self._served[kind, batch.sizes], self.report = fitted, fitted.report
        return fitted

    def _without_compiling(
        self, fitting: Fitting, last: Fitted, batch: Batch, is_taken: bool, ranks: Ranks
    ) -> Fitted | None:
        """The last plan on a larger batch, or the plain step on a smaller one that it cannot take,
        such as a batch of 1. Neither is tried if it could take far more than the limit.
        """
        compiled = last.step
        assert isinstance(compiled, Compiled)
        limit, growth = last.report.limit, batch.growth(last.sizes)
        room = _HOPELESS * limit / max(growth, 1e-9)
        if not ranks.any(not is_taken or (last.report.measured_peak or 0) > room):
            return fitting.extend(compiled, last, batch)
        is_small = growth < 1 and compiled.plan.peak_if_all_is_saved < room
        is_allowed = self._settings.dynamic and not ranks.groups
        return fitting.uncompiled(batch, limit) if is_small and is_allowed else None


def _name_of(function: Any) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    line = getattr(getattr(function, "__code__", None), "co_firstlineno", "")
    return f"{named.__module__}.{named.__qualname__}:{line}"


def fit(
    model: Callable[..., Any],
    args: tuple[Any, ...] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    peak: Peak = "auto",
    drop: _outputs.Name | Iterable[_outputs.Name] = (),
    dynamic: bool = True,
    mode: str | None = None,
    group: Any = None,
    progress: bool = True,
) -> Step:
    """Compiles `model`, a module or a function, so that a training step keeps within `peak`.

    `peak` is the most bytes that forward and backward allocate above what was live before them:
    a size such as "6GiB", a number of bytes, a float up to 1 for a share of a plain compile's peak,
    or "auto" for what the device can spare. The step is run on `args` and `kwargs` to measure it.
    Parameters, buffers, gradients and random state are left as they were.

    `drop` names outputs that training does not use, which then come back as None. With `dynamic`,
    one compile serves all smaller batches and lengths. `mode` is `torch.compile`'s. The ranks of a
    process `group` must all call this, and then succeed or fail together; a DDP or FSDP2 model
    brings its own. `progress` prints each stage to standard error.

    Raises `PeakError`, with the lowest peak that was reached, if the limit cannot be met.
    """
    if not callable(model):
        raise TypeError(f"fit takes a module or a function, not a {type(model).__name__}")
    if not isinstance(args, tuple):
        raise TypeError(
            "fit takes the example's arguments as a tuple, as in fit(model, (batch,), peak=...)"
        )
    if not torch.is_grad_enabled() or runtime.is_profiling():
        raise RuntimeError(
            "fit runs and measures a backward pass; call it outside no_grad and any profiler"
        )
    step = Step(model, peak, read_settings(mode, dynamic, drop, progress), group)
    step._fit(Batch(args, dict(kwargs or {})), step._all_ranks())
    return step
