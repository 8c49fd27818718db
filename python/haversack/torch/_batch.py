"""A call's arguments, as far as they decide which plan can serve it."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from ._outputs import tensors_in
from ._private import patches, runtime

Sizes: TypeAlias = tuple[tuple[int, ...], ...]
Dimensions: TypeAlias = tuple[tuple[int, ...], ...]
# Tensors with more dimensions are images or masks. Code for images of any size compiles slowly.
_SEQUENCE_RANK = 3


class Batch:
    def __init__(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.arguments, self.options = arguments, options
        self.tensors = list(tensors_in((self.arguments, self.options)))
        self.sizes: Sizes = tuple(tuple(it.shape) for it in self.tensors)

    def kind(self, modules: Iterable[nn.Module]) -> str:
        """All but the sizes that needs a plan of its own. A compile warns of what this misses."""
        tensors = [(it.dim(), it.dtype, it.device, it.requires_grad) for it in self.tensors]
        devices = sorted({"cpu", *(it.device.type for it in self.tensors)})
        casts = [(it, torch.get_autocast_dtype(it)) for it in devices if _is_cast(it)]
        # Dynamo does not notice a module's first hook, and would go on without it.
        modes = [
            (
                module.training,
                runtime.forward_hook_count(module),
                [it.requires_grad for it in module.parameters(recurse=False)],
            )
            for module in modules
        ]
        return repr((tensors, list(self.options), casts, modes))

    def is_within(self, sizes: Sizes) -> bool:
        return all(own <= most for own, most in _pairs(self.sizes, sizes))

    def growth(self, sizes: Sizes) -> float:
        """The most times that a tensor is larger than in `sizes`, of those that differ."""
        pairs = (it for it in zip(self.sizes, sizes, strict=True) if it[0] != it[1])
        return max((math.prod(now) / max(math.prod(was), 1) for now, was in pairs), default=1)

    def varying_dimensions(self, seen: Iterable[Sizes]) -> Dimensions:
        """Batch sizes, lengths, what matches a length, and whatever differs from those `seen`."""
        lengths = {size for it in self.sizes if len(it) <= _SEQUENCE_RANK for size in it[1:]}
        earlier = list(seen)

        def varies(tensor: int, place: int, size: int) -> bool:
            has_changed = any(sizes[tensor][place] != size for sizes in earlier)
            # A size of 1 may be there to be broadcast.
            return size > 1 and (place == 0 or size in lengths or has_changed)

        return tuple(
            tuple(place for place, size in enumerate(shape) if varies(tensor, place, size))
            for tensor, shape in enumerate(self.sizes)
        )

    def pass_to(self, function: Callable[..., Any]) -> Any:
        return function(*self.arguments, **self.options)

    def pass_to_compiled(self, function: Callable[..., Any], dimensions: Dimensions) -> Any:
        """Calls `function` with those dimensions dynamic, and tokens and masks in one layout.

        Dynamo would otherwise compile again for a slice, or for labels that are the inputs.
        """
        copies: list[tuple[Tensor, Tensor]] = []

        def plain(tensor: Any) -> Any:
            """Containers are passed as they are, since the step may add to them."""
            if not isinstance(tensor, Tensor) or not any(dimensions):
                return tensor
            if tensor.is_floating_point() or tensor.is_complex():
                return tensor
            if not tensor.is_contiguous():
                copies.append((tensor, tensor := tensor.contiguous()))
            return tensor.detach()

        pairs = zip(self.sizes, dimensions, strict=False)
        dynamic = {(place > 0, shape[place]) for shape, places in pairs for place in places}

        def varies(place: int, size: int) -> bool:
            """After a graph break, a batch may have been flattened with its length."""
            is_rows = not place and any(not at and it and not size % it for at, it in dynamic)
            return is_rows or (True, size) in dynamic

        with patches.varying(varies):
            options = {name: plain(value) for name, value in self.options.items()}
            result = function(*map(plain, self.arguments), **options)
        for original, copy in copies:
            if runtime.times_changed(copy):
                original.copy_(copy)
        return result


def _is_cast(device: str) -> bool:
    return bool(torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device))


def _pairs(ours: Sizes, theirs: Sizes) -> Iterator[tuple[int, int]]:
    for own, other in zip(ours, theirs, strict=True):
        yield from zip(own, other, strict=True)
