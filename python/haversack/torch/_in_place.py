"""`enable`: fits a module in place, at its first training batch."""

import functools
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import nn

from ._fit import Step, read_settings
from ._fitting import Settings
from ._outputs import Name
from ._private import compiler, runtime
from ._report import Peak, Report, read_peak

Module = TypeVar("Module", bound=nn.Module)


@dataclass
class _Shared:
    """What a module's two entries have in common."""

    module: nn.Module
    peak: Peak
    settings: Settings
    is_on: bool = True
    """False once disabled, and while a planned step is running."""
    report: Report | None = None


class _Entry:
    """Stands in for `plain`, and runs `planned` under a plan when the module is training."""

    def __init__(self, shared: _Shared, plain: Any, planned: Callable[..., Any]) -> None:
        # Trainer and `generate` read the signature.
        functools.update_wrapper(self, plain, updated=())
        self.shared, self.plain, self._planned = shared, plain, planned
        self._step: Step | None = None

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        if self.shared.is_on and self.shared.module.training and torch.is_grad_enabled():
            # A compile of the user's, around the module, must not trace the planning.
            return torch.compiler.disable(self._train)(*arguments, **options)
        return self.plain(*arguments, **options)

    def _train(self, /, *arguments: Any, **options: Any) -> Any:
        shared = self.shared
        # By now adapters, sharding and mixed precision are in place.
        self._step = self._step or Step(self._planned, shared.peak, shared.settings)
        shared.is_on = False
        try:
            return self._step(*arguments, **options)
        finally:
            shared.is_on, shared.report = True, vars(self._step).get("report")

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle of the module is a plain one, which loads without this package."""
        module = self.shared.module
        is_own = getattr(self.plain, "__func__", None) is type(module).forward
        return functools.partial, (type(module).forward, module) if is_own else (self.plain,)


# The module holds its entries, and they hold this state, so the table must hold neither.
_enabled: weakref.WeakValueDictionary[int, _Shared] = weakref.WeakValueDictionary()


def enable(
    model: Module,
    *,
    peak: Peak = "auto",
    drop: Name | Iterable[Name] = (),
    dynamic: bool = True,
    mode: str | None = None,
    progress: bool = True,
) -> Module:
    """Keeps `model`'s training steps within `peak` from now on, and returns it.

    The model keeps its signature, attributes and `state_dict`, so `Trainer` and Accelerate take it.
    It is planned and compiled at its first training batch. In `eval()` mode or under `no_grad` it
    runs as before. The arguments are those of `fit`.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"enable takes a module, not a {type(model).__name__}; fit takes functions")
    read_peak(peak)
    settings, module = read_settings(mode, dynamic, drop, progress), compiler.uncompiled(model)
    disable(module)
    _enabled[id(module)] = shared = _Shared(module, peak, settings)
    # The call comes first, so that hooks such as FSDP's are inside the step. PEFT's wrappers skip
    # it and go straight to `forward`.
    runtime.call_instead(module, _Entry(shared, runtime.plain_call(module), module))
    forward = module.forward
    module.forward = _Entry(shared, forward, _bound_to(module, forward))
    return model


def _bound_to(module: nn.Module, forward: Any) -> Callable[..., Any]:
    """`forward` in a form that shows which module it runs."""
    return functools.partial(lambda _, /, *given, **named: forward(*given, **named), module)


def disable(model: nn.Module) -> None:
    """Undoes `enable`, if it was called on `model` or on a module inside it."""
    for module in model.modules():
        if shared := _enabled.pop(id(module), None):
            # Accelerate may have wrapped our `forward`, which then stays and passes calls on.
            shared.is_on = False
            runtime.call_instead(module, None)
            if isinstance(module.forward, _Entry):
                module.forward = module.forward.plain


def report_of(model: nn.Module) -> Report | None:
    """The report on the last training batch of `model`, or of an enabled module inside it."""
    found = (_enabled.get(id(module)) for module in model.modules())
    return next((shared.report for shared in found if shared), None)
