"""What one node of a graph costs, and what may be done with it."""

import math
import operator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils.checkpoint import CheckpointPolicy
from torch.utils.flop_counter import flop_registry

from . import _private
from ._random_ops import is_random

# Inductor has lowerings for these, but they call a library or write their output in pieces.
_UNFUSED = ("convolution", "index_put", "_unsafe_index_put", "scatter", "cum", "sort", "topk")
_REDUCTIONS = {"sum", "mean", "prod", "var", "var_mean", "amax", "amin", "max", "min", "any"}
_REDUCTIONS |= {"argmax", "argmin", "prepare_softmax_online"}
# These are deterministic given a seed that another node draws, so they can be recomputed.
_SEEDED = {"inductor_random", "inductor_randint", "inductor_lookup_seed"}


def _name(node: Node) -> str:
    schema = _private.schema(node)
    return str(schema.name.partition("::")[2]) if schema else ""


def _shape(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return torch.Size(map(_private.hint, value.shape))
    if isinstance(value, tuple | list):
        return [_shape(each) for each in value]
    return _private.hint(value) if isinstance(value, torch.SymInt) else value


def size(value: Any) -> int:
    """The bytes of a tensor, or of all in a tuple."""
    if isinstance(value, torch.Tensor):
        return int(math.prod(_shape(value)) * value.dtype.itemsize)
    return sum(map(size, value)) if isinstance(value, tuple | list) else 0


def viewed(node: Node) -> Node | None:
    """The node whose storage this one shares."""
    if node.target is operator.getitem:
        return node.args[0] if viewed(node.args[0]) else None
    schema = _private.schema(node)
    is_alias = schema and schema.returns and schema.returns[0].alias_info is not None
    is_view = (is_alias and not schema.is_mutable) or _name(node) == "_unsafe_view"
    return node.args[0] if is_view and isinstance(node.args[0], Node) else None


def flops(node: Node) -> int:
    """The node's FLOPs as PyTorch counts them: only matmuls, convolutions and attention."""
    formula = flop_registry.get(getattr(node.target, "overloadpacket", None))
    if formula is None and not _name(node).startswith("_scaled_dot_product"):
        return 0
    shapes, options = map_arg((node.args, node.kwargs), lambda it: _shape(it.meta["val"]))
    if formula is None:
        # PyTorch has no formula for attention on the CPU.
        query, key, value = shapes[:3]
        return int(2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1]))
    if node.target.namespace != "aten" or _name(node).endswith("attention_forward"):
        # These formulas read the tensors themselves.
        shapes, options = map_arg((node.args, node.kwargs), lambda it: it.meta["val"])
    return _private.hint(formula(*shapes, **options, out_val=_shape(node.meta["val"])))


def fusion(node: Node) -> str:
    name = _name(node)
    has_formula = getattr(node.target, "overloadpacket", None) in flop_registry
    if not name or has_formula or name.startswith(_UNFUSED) or not _private.is_generated(node):
        return "opaque"
    is_tuple = isinstance(node.meta.get("val"), tuple | list)
    return "reduction" if name in _REDUCTIONS or is_tuple else "pointwise"


def scratch(node: Node) -> int:
    """The node's temporary bytes. Only convolutions have any: their operands' reordered copies."""
    name = _name(node)
    if name not in ("convolution", "convolution_backward"):
        return 0
    weight = node.args[1 if name == "convolution" else 2].meta["val"]
    if weight.device.type == "cpu" and weight.dim() == 4:
        # Inductor lays these images out with channels last, which needs no copy.
        return 2 * size(weight)
    return size(node.meta["val"]) + sum(size(it.meta.get("val")) for it in node.all_input_nodes)


def is_marked_to_save(node: Node) -> bool:
    return bool(node.meta.get("recompute") == CheckpointPolicy.MUST_SAVE)


def is_repeatable(node: Node) -> bool:
    """Whether the node is certainly deterministic and free of side effects."""
    schema = _private.schema(node)
    if not schema or schema.is_mutable or node.target.namespace not in ("aten", "prims"):
        return False
    return _name(node) in _SEEDED or not is_random(node)
