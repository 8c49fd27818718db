"""What a step returns: which part is the loss, what the rest holds, and how to drop that."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from ._private import runtime

Name: TypeAlias = str | int
# A cache of keys and values is an object that holds an object for each layer.
_NESTED_OBJECTS = 2


def _parts(value: Any) -> Mapping[Any, Any]:
    if hasattr(value, "items"):
        return dict(value.items())
    if dataclasses.is_dataclass(value):
        return {it.name: getattr(value, it.name) for it in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    return dict(enumerate(value)) if isinstance(value, tuple | list) else {}


def tensors_in(tree: Any, objects: int = 0) -> Iterator[Tensor]:
    """The tensors in containers and dataclasses, and in other objects to a depth of `objects`."""
    for leaf in runtime.leaves(tree):
        if isinstance(leaf, Tensor):
            yield leaf
        elif not isinstance(leaf, nn.Module | type):
            yield from tensors_in(list(_parts(leaf).values()), objects)
            if objects and hasattr(leaf, "__dict__"):
                yield from tensors_in(vars(leaf), objects - 1)


def storages(tensors: Iterable[Tensor]) -> dict[int, int]:
    """The bytes of the tensors' storages, by address."""
    plain = (it for it in tensors if type(it) in (Tensor, nn.Parameter) and not it.is_mkldnn)
    found = (it.untyped_storage() for it in plain if it.layout == torch.strided)
    return {it.data_ptr(): it.nbytes() for it in found}


def losses(result: Any) -> list[Tensor]:
    """The outputs that get a gradient in training: those called loss, or the scalars, or all."""

    def differentiable(tree: Any) -> list[Tensor]:
        return list({id(it): it for it in tensors_in(tree) if it.requires_grad}.values())

    outputs = differentiable(result)
    if not outputs:
        raise ValueError(
            "the step returns nothing that requires a gradient. Have it return the loss, or, if "
            "the loss is computed later from an output, as Trainer does for label smoothing, "
            "do not drop that output"
        )
    scalars = [it for it in outputs if it.numel() == 1]
    named = differentiable(_parts(result).get("loss"))
    return list({id(it): it for it in named + scalars}.values()) or outputs


def held_beside(losses: list[Tensor], result: Any, older: Iterable[int]) -> dict[Name, int]:
    """The bytes of each output that is not a loss, without the storages in `older`."""
    skipped = {*older, *storages(losses)}
    held = {name: storages(tensors_in(it, _NESTED_OBJECTS)) for name, it in _parts(result).items()}
    return {
        name: sum(size for address, size in sizes.items() if address not in skipped)
        for name, sizes in held.items()
    }


def without(function: Callable[..., Any], names: tuple[Name, ...]) -> Callable[..., Any]:
    """`function`, with None for these outputs. Compiled with it, they are never held."""

    def step(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        parts = _parts(result)
        for name in names:
            if name not in parts:
                raise ValueError(f"drop names {name!r}, but the step's outputs are {list(parts)}")
        kept = {name: None if name in names else part for name, part in parts.items()}
        if type(result) in (tuple, list):
            return type(result)(kept.values())
        return kept if type(result) is dict else type(result)(**kept)

    return step if names else function
