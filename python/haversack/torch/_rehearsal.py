"""Runs a training step to measure its memory, and undoes its side effects."""

import contextlib
import dataclasses
import inspect
import itertools
import random
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from . import _private


def tensors_in(tree: Any) -> Iterator[Tensor]:
    for leaf in _private.leaves(tree):
        if isinstance(leaf, Tensor):
            yield leaf
        elif dataclasses.is_dataclass(leaf) or hasattr(leaf, "items"):
            fields = (
                dict(leaf.items())
                if hasattr(leaf, "items")
                else {it.name: getattr(leaf, it.name) for it in dataclasses.fields(leaf)}
            )
            yield from tensors_in(fields)


def modules_of(function: Any, arguments: Any = ()) -> list[nn.Module]:
    """The modules that `function` is, is bound to, refers to or is passed, and their submodules."""
    near = [function, getattr(function, "__self__", None), arguments]
    near += [getattr(function, part, None) for part in ("func", "args", "keywords")]
    if inspect.isfunction(function) or inspect.ismethod(function):
        with contextlib.suppress(ValueError):
            named = inspect.getclosurevars(function)
            near += [*named.nonlocals.values(), *named.globals.values()]
    found = (it for it in _private.leaves(near) if isinstance(it, nn.Module))
    return list({id(module): module for top in found for module in top.modules()}.values())


def _nodes_behind(outputs: Iterable[Tensor]) -> list[Any]:
    waiting = [torch.autograd.graph.get_gradient_edge(it).node for it in outputs]
    seen: dict[Any, None] = {}
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen[node] = None
            waiting += [earlier for earlier, _ in node.next_functions]
    return list(seen)


def _storages(tensors: Iterable[Tensor]) -> dict[int, int]:
    """The bytes of the tensors' storages, by address."""
    plain = (it for it in tensors if type(it) in (Tensor, nn.Parameter) and not it.is_mkldnn)
    storages = (it.untyped_storage() for it in plain if it.layout == torch.strided)
    return {it.data_ptr(): it.nbytes() for it in storages}


class Rehearsal:
    """A context in which steps may be run. On leaving it, all that they changed is put back."""

    def __init__(
        self, modules: list[nn.Module], arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> None:
        self._modules = modules
        # The backward pass must not run on into the graph that made an argument.
        self._arguments, self._options = _private.map_tensors(
            lambda it: it if it.is_leaf else it.detach().requires_grad_(), (arguments, options)
        )
        self._undo = contextlib.ExitStack()
        self._kept: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        self.is_measuring = False
        self.uncompiled = 0
        """The bytes that are saved for the backward pass by code outside any graph."""
        self._device = torch.device("cpu")

    def __enter__(self) -> "Rehearsal":
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        devices = [torch.accelerator.current_device_index()] if accelerator else []
        self._undo.enter_context(
            torch.random.fork_rng(devices, device_type=accelerator.type if accelerator else "cpu")
        )
        self._undo.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy"):
            self._undo.callback(numpy.random.set_state, numpy.random.get_state())
        for module in self._modules:
            for name, buffer in module.named_buffers(recurse=False):
                self._undo.callback(setattr, module, name, buffer)
                self.keep(buffer)
        for parameter in self._parameters():
            self._undo.callback(setattr, parameter, "grad", parameter.grad)
            parameter.grad = None
        for tensor in tensors_in((self._arguments, self._options)):
            self.keep(tensor)
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def _parameters(self) -> Iterator[Tensor]:
        return (it for module in self._modules for it in module.parameters(recurse=False))

    def keep(self, tensor: Tensor) -> None:
        """Copies a tensor to the CPU, to be restored on exit if it is still alive and changed."""
        if self.is_measuring or self._kept.get(id(tensor)) is tensor or tensor.grad_fn:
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

    def warm_up(self, step: Callable[..., Any]) -> None:
        """Runs the step unmeasured, since compiling allocates memory of its own."""
        self._run(step)

    def measure(self, step: Callable[..., Any]) -> int:
        """The most bytes that a step allocates."""
        self.is_measuring = True
        try:
            if self._device.type == "cpu":
                with torch.autograd.profiler.profile(profile_memory=True) as profile:
                    self._run(step)
                return max(itertools.accumulate(_private.allocations(profile), initial=0))
            allocator = torch.get_device_module(self._device)
            allocator.reset_peak_memory_stats(self._device)
            before = allocator.memory_allocated(self._device)
            self._run(step)
            return int(allocator.max_memory_allocated(self._device) - before)
        finally:
            self.is_measuring = False

    def _run(self, step: Callable[..., Any]) -> None:
        results = list(tensors_in(step(*self._arguments, **self._options)))
        outputs = list({id(it): it for it in results if it.requires_grad}.values())
        if not outputs:
            raise ValueError(
                "the step returns nothing that requires a gradient; have it return the loss"
            )
        self._device = next((it.device for it in outputs if it.device.type != "cpu"), self._device)
        nodes = _nodes_behind(outputs)
        leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        if any(it.grad is not None for it in self._parameters()):
            raise ValueError("the step runs its own backward pass; have it return the loss")
        self.uncompiled = self._saved_outside_graphs(nodes, leaves)
        with contextlib.ExitStack() as undo, torch.autocast(self._device.type, enabled=False):
            undo.callback(torch.clear_autocast_cache)
            # A reentrant checkpoint hides its parameters from the graph.
            for leaf in [*leaves, *self._parameters()]:
                # Suspend these hooks, or an optimizer fused into backward would take a step.
                hooks = _private.optimizer_hooks(leaf)
                undo.callback(hooks.update, dict(hooks))
                undo.callback(setattr, leaf, "grad", leaf.grad)
                hooks.clear()
                leaf.grad = None
            torch.autograd.backward(outputs, [torch.ones_like(it) for it in outputs])

    def _saved_outside_graphs(self, nodes: list[Any], leaves: list[Tensor]) -> int:
        arguments = tensors_in((self._arguments, self._options))
        before = _storages([*leaves, *self._parameters(), *arguments])
        saved = _storages(it for node in nodes for it in _private.saved_by(node))
        return sum(size for address, size in saved.items() if address not in before)
