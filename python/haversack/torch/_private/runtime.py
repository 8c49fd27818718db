"""Autograd, modules and the profiler, while a step runs."""

import contextlib
import copy
import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn


def leaves(tree: Any) -> list[Any]:
    return list(torch.utils._pytree.tree_leaves(tree))


def map_tensors(function: Callable[[Tensor], Any], tree: Any) -> Any:
    """A copy of the containers and dataclasses in `tree`, with `function` of each tensor."""

    def mapped(leaf: Any) -> Any:
        if dataclasses.is_dataclass(leaf) and not isinstance(leaf, type | nn.Module):
            leaf = copy.copy(leaf)
            for name in (it.name for it in dataclasses.fields(leaf) if hasattr(leaf, it.name)):
                object.__setattr__(leaf, name, map_tensors(function, getattr(leaf, name)))
        return function(leaf) if isinstance(leaf, Tensor) else leaf

    return torch.utils._pytree.tree_map(mapped, tree)


def are_fake(arguments: Iterable[Any]) -> bool:
    """Under DistributedDataParallel, the compiler calls each graph once to learn its layouts."""
    return any(isinstance(it, torch._subclasses.FakeTensor) for it in arguments)


def times_changed(tensor: Tensor) -> int:
    return int(tensor._version)


def call_instead(module: nn.Module, function: Callable[..., Any] | None) -> None:
    """Replaces a call of `module`, hooks and all, as `Module.compile` does. Copies revert."""
    module._compiled_call_impl = function


def plain_call(module: nn.Module) -> Any:
    return module._call_impl


def gradient_hooks(leaf: Tensor) -> list[dict[int, Any]]:
    """The live tables of hooks that run before a gradient is accumulated, and after."""
    return [leaf._backward_hooks or {}, leaf._post_accumulate_grad_hooks or {}]


def forward_hook_count(module: nn.Module) -> int:
    return len(module._forward_pre_hooks) + len(module._forward_hooks)


def _is_compiled(node: Any) -> bool:
    return type(node).__name__ == "CompiledFunctionBackward"


def compiled_node(outputs: Iterable[Any]) -> Any:
    """Autograd's node for the compiled graph that returned `outputs`, if it has one."""
    tensors = [it for it in outputs if isinstance(it, Tensor)]
    bases = [it._base for it in tensors if it._base is not None]
    nodes = filter(_is_compiled, (it.grad_fn for it in (*tensors, *bases)))
    # An output may be an input that an earlier graph made.
    return max(nodes, key=lambda it: it._sequence_nr(), default=None)


def allow_retain_graph(node: Any) -> None:
    """Makes `retain_graph=True` work on a compiled backward pass that overwrites what was saved.

    PyTorch refuses that once the pass is compiled. Here, such a pass is given copies instead.
    """
    metadata, find = node._forward_cls.metadata, torch._C._current_autograd_node
    donated: list[int] = []

    def duplicate(saved: Tensor) -> Tensor:
        twin = torch.empty(0, dtype=saved.dtype, device=saved.device)
        storage = saved.untyped_storage().clone()
        return twin.set_(storage, saved.storage_offset(), saved.shape, saved.stride())

    def before(_: Any) -> None:
        if torch._C._autograd._get_current_graph_task_keep_graph() and metadata.bw_donated_idxs:
            for slot in () if donated else find()._raw_saved_tensors:
                # A tensor under hooks of the user's already comes back as a copy, or is theirs.
                with contextlib.suppress(RuntimeError):
                    slot.register_hooks(lambda it: it.detach(), duplicate)
            donated[:], metadata.bw_donated_idxs = metadata.bw_donated_idxs, []

    def after(*_: Any) -> None:
        metadata.bw_donated_idxs = list(donated) or metadata.bw_donated_idxs

    node.register_prehook(before)
    node.register_hook(after)


def saved_by(node: Any) -> list[Tensor]:
    """What a node of autograd holds for its backward pass, if it was not compiled."""
    if _is_compiled(node):
        return []
    slots = leaves([getattr(node, name) for name in dir(node) if name.startswith("_raw_saved_")])
    held = (slot.data for slot in slots if slot is not None)
    return [it for it in held if isinstance(it, Tensor)]


def _sharded_groups(modules: Iterable[nn.Module]) -> Iterator[Any]:
    """FSDP2's groups of parameters."""
    sharded = getattr(sys.modules.get("torch.distributed.fsdp"), "FSDPModule", ())
    for state in (it._get_fsdp_state() for it in modules if isinstance(it, sharded)):
        groups = getattr(state, "_fsdp_param_groups", None)
        yield from filter(None, [state._fsdp_param_group] if groups is None else groups)


def collectives() -> dict[Any, int]:
    """The collectives that this rank has started in each process group, in order of creation."""
    counts = {}
    if torch.distributed.is_available():
        for group in torch.distributed.distributed_c10d._world.pg_map:
            # Some back ends do not count.
            with contextlib.suppress(RuntimeError):
                counts[group] = group._get_sequence_number_for_group()
    return counts


def enclosing_replica() -> Any:
    """The `DistributedDataParallel` whose forward pass this runs inside, or None."""
    return nn.parallel.DistributedDataParallel._get_active_ddp_module()


def sharded_gradients(modules: Iterable[nn.Module]) -> Iterator[tuple[Any, str]]:
    """The objects and attributes in which FSDP2 accumulates gradients."""
    for group in _sharded_groups(modules):
        yield group, "_partial_reduce_output"
        for each in group.fsdp_params:
            yield from [(each.sharded_param, "grad"), (each, "unsharded_accumulated_grad")]
            yield from (
                [(each._unsharded_param, "grad")] if hasattr(each, "_unsharded_param") else []
            )


def is_profiling() -> bool:
    return bool(torch.autograd._profiler_enabled())


def allocations(profile: Any) -> list[int]:
    """The bytes of each CPU allocation (positive) and release (negative), in order."""
    events = [it for it in profile.kineto_results.events() if it.name() == "[memory]"]
    events = [it for it in events if it.device_type() == torch.autograd.DeviceType.CPU]
    return [it.nbytes() for it in sorted(events, key=lambda it: it.start_ns())]
