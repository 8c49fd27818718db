"""Runs a training step to measure its memory, and undoes its side effects."""

import contextlib
import gc
import inspect
import math
import random
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from . import _devices, _outputs, _ranks
from ._batch import Batch
from ._private import runtime


def modules_of(function: Any, arguments: Any = ()) -> list[nn.Module]:
    """The modules that `function` is, is bound to, refers to or is passed, and their submodules."""
    near = [function, getattr(function, "__self__", None), arguments]
    near += [getattr(function, part, None) for part in ("func", "args", "keywords")]
    if inspect.isfunction(function) or inspect.ismethod(function):
        with contextlib.suppress(ValueError):
            named = inspect.getclosurevars(function)
            near += [*named.nonlocals.values(), *named.globals.values()]
    near += [getattr(it, "__self__", None) for it in near if inspect.ismethod(it)]
    # A method of a trainer, say, which holds the model.
    near += getattr(getattr(function, "__self__", function), "__dict__", {}).values()
    found = (it for it in runtime.leaves(near) if isinstance(it, nn.Module))
    return list({id(module): module for top in found for module in top.modules()}.values())


def _nodes_behind(outputs: Iterable[Tensor]) -> list[Any]:
    waiting = [torch.autograd.graph.get_gradient_edge(it).node for it in outputs]
    seen: dict[Any, None] = {}
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen[node] = None
            waiting += [earlier for earlier, _ in node.next_functions]
    return list(seen)


class Rehearsal:
    """A context in which steps may be run. On leaving it, all that they changed is put back."""

    def __init__(self, modules: list[nn.Module], batch: Batch) -> None:
        self._modules = modules
        # The backward pass must not run on into the graph that made an argument.
        self._batch = Batch(
            *runtime.map_tensors(
                lambda it: it if it.is_leaf else it.detach().requires_grad_(),
                (batch.arguments, batch.options),
            )
        )
        found = (it for module in modules for it in module.parameters(recurse=False))
        self.parameters = list({id(it): it for it in found}.values())
        self.devices = _devices.accelerators([*self.parameters, *batch.tensors])
        self._undo = contextlib.ExitStack()
        self._kept: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        self._is_measuring = False
        self.uncompiled = 0
        """The bytes that are saved for the backward pass by code outside any graph."""
        self.outputs: dict[_outputs.Name, int] = {}
        """The bytes of the outputs beside the loss."""
        self.groups: list[Any] = []
        """The process groups in which the last measured run communicated."""

    def __enter__(self) -> "Rehearsal":
        undo = self._undo
        self._keep_random_state([torch.device("cpu"), *self.devices])
        undo.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy"):
            undo.callback(numpy.random.set_state, numpy.random.get_state())
        for module in self._modules:
            for name, buffer in module.named_buffers(recurse=False):
                undo.callback(setattr, module, name, buffer)
                self.keep(buffer)
        for replica in (it for it in _ranks.replicas(self._modules) if not it.static_graph):
            # With no collectives, a rank can rehearse alone, and can fail without a deadlock.
            undo.enter_context(replica.no_sync())
            syncs_buffers = replica.require_forward_param_sync
            undo.callback(setattr, replica, "require_forward_param_sync", syncs_buffers)
            replica.require_forward_param_sync = False
        for owner, name in self._gradients():
            undo.callback(setattr, owner, name, getattr(owner, name))
        self._clear_gradients()
        for tensor in self._batch.tensors:
            self.keep(tensor)
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def _keep_random_state(self, devices: list[torch.device]) -> None:
        for device in devices:
            indices = [] if device.type == "cpu" else [device.index]
            self._undo.enter_context(torch.random.fork_rng(indices, device_type=device.type))

    def _gradients(self) -> list[tuple[Any, str]]:
        plain = [(it, "grad") for it in self.parameters]
        return [*plain, *runtime.sharded_gradients(self._modules)]

    def _clear_gradients(self) -> None:
        for owner, name in self._gradients():
            setattr(owner, name, None)

    def arguments(self) -> Batch:
        """The batch in new containers, since the step may add to those."""
        return Batch(
            *runtime.map_tensors(lambda it: it, (self._batch.arguments, self._batch.options))
        )

    def keep(self, tensor: Tensor) -> None:
        """Copies a tensor to the CPU, to be restored on exit if it is still alive and changed."""
        if self._is_measuring or self._kept.get(id(tensor)) is tensor or tensor.grad_fn:
            return
        self._kept[id(tensor)] = tensor
        values, reference = tensor.detach().to("cpu", copy=True), weakref.ref(tensor)

        def restore() -> None:
            now = reference()
            if now is not None and (
                now.shape != values.shape or not torch.equal(now.cpu(), values)
            ):
                now.data.resize_as_(values).copy_(values)

        self._undo.callback(restore)

    def note_inputs(self, inputs: Iterable[Any], are_changed: Iterable[bool]) -> None:
        """Learns of a graph's inputs, which may belong to a model that `modules_of` missed."""
        pairs = zip(inputs, are_changed, strict=False)
        tensors = [(it, is_changed) for it, is_changed in pairs if isinstance(it, Tensor)]
        found = _devices.accelerators(it for it, _ in tensors)
        self._keep_random_state(new := [it for it in found if it not in self.devices])
        self.devices += new
        for tensor, is_changed in tensors:
            # Batch norm changes its statistics without Dynamo's seeing it.
            if is_changed or not isinstance(tensor, nn.Parameter):
                self.keep(tensor)

    def run(self, step: Callable[[Batch], Any], *, measures: bool) -> float:
        """The most bytes that a step allocates, 0 if not measured, or infinity if they ran out."""
        self._is_measuring = measures
        try:
            if not measures:
                self._run(step)
                return 0
            # Older garbage that was collected during the step would hide some of the peak.
            gc.collect()
            before = runtime.collectives()
            peak = _devices.peak_during(lambda: self._run(step), self.devices)
            self.groups = [it for it, now in runtime.collectives().items() if now != before.get(it)]
            return peak
        except (RuntimeError, MemoryError) as error:
            if not _devices.is_out_of_memory(error):
                raise
            return math.inf
        finally:
            self._is_measuring = False
            self._clear_gradients()

    def _run(self, step: Callable[[Batch], Any]) -> None:
        # The whole result is held until the backward pass ends, as a training loop holds it.
        result = step(self.arguments())
        losses = _outputs.losses(result)
        if any(it.grad is not None for it in self.parameters):
            raise ValueError("the step runs its own backward pass; have it return the loss")
        nodes = _nodes_behind(losses)
        leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        older = _outputs.storages([*leaves, *self.parameters, *self._batch.tensors])
        saved = _outputs.storages(it for node in nodes for it in runtime.saved_by(node))
        self.uncompiled = sum(size for address, size in saved.items() if address not in older)
        self.outputs = _outputs.held_beside(losses, result, older)
        with contextlib.ExitStack() as undo:
            for kind in {"cpu", *(it.type for it in self.devices)}:
                undo.enter_context(torch.autocast(kind, enabled=False))
            undo.callback(torch.clear_autocast_cache)
            # A reentrant checkpoint hides its parameters from the graph.
            for leaf in [*leaves, *self.parameters]:
                # A hook may add up gradients, or be an optimizer that would take a step.
                for hooks in runtime.gradient_hooks(leaf):
                    undo.callback(hooks.update, dict(hooks))
                    hooks.clear()
                undo.callback(setattr, leaf, "grad", leaf.grad)
                leaf.grad = None
            gradients = [torch.ones_like(it) for it in losses]
            if (replica := runtime.enclosing_replica()) and replica.static_graph:
                # It counts the accumulations of its first step, and expects as many ever after.
                torch.autograd.grad(losses, leaves, gradients, allow_unused=True)
            else:
                torch.autograd.backward(losses, gradients)
