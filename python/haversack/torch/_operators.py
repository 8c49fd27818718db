"""What one node of a graph costs, and what may be done with it."""

import math
import operator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils.checkpoint import CheckpointPolicy
from torch.utils.flop_counter import flop_registry

from ._private import nodes
from ._random_ops import is_random

# Inductor has lowerings for these, but they call a library or write their output in pieces.
_UNFUSED = ("convolution", "index_put", "_unsafe_index_put", "scatter", "cum", "sort", "topk")
_REDUCTIONS = {"sum", "mean", "prod", "var", "var_mean", "amax", "amin", "max", "min", "any"}
_REDUCTIONS |= {"argmax", "argmin", "prepare_softmax_online"}
# These are deterministic given a seed that another node draws, so they can be recomputed.
_SEEDED = {"inductor_random", "inductor_randint", "inductor_lookup_seed"}

# The FLOPs that a device does while it moves a byte. Those for a card are an A100's.
_CPU_RATE, _GPU_RATE, _TENSOR_CORE_RATE = 8, 10, 150
# The time for one element of the dearer pointwise operators, in FLOPs of a matrix product.
_STEPS = dict.fromkeys(("exp", "log", "sigmoid", "div", "pow", "prepare_softmax_online"), 30)
_STEPS |= dict.fromkeys(("erf", "tanh", "sin", "cos", "log1p", "expm1"), 60)
_STEPS |= dict.fromkeys(("inductor_random", "inductor_randint"), 300)


def _name(node: Node) -> str:
    schema = nodes.schema(node)
    return str(schema.name.partition("::")[2]) if schema else ""


def _shape(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return torch.Size(map(nodes.hint, value.shape))
    if isinstance(value, tuple | list):
        return [_shape(each) for each in value]
    return nodes.hint(value) if isinstance(value, torch.SymInt) else value


def size(value: Any) -> int:
    """The bytes of a tensor, or of all in a container."""
    if isinstance(value, dict):
        return sum(map(size, value.values()))
    if isinstance(value, torch.Tensor):
        return int(math.prod(_shape(value)) * value.dtype.itemsize)
    return sum(map(size, value)) if isinstance(value, tuple | list) else 0


def viewed(node: Node) -> Node | None:
    """The node whose storage this one shares."""
    if node.target is operator.getitem:
        return node.args[0] if viewed(node.args[0]) else None
    schema = nodes.schema(node)
    is_alias = schema and schema.returns and schema.returns[0].alias_info is not None
    is_view = (is_alias and not schema.is_mutable) or _name(node) == "_unsafe_view"
    return node.args[0] if is_view and isinstance(node.args[0], Node) else None


def flops(node: Node) -> int:
    """The node's FLOPs as PyTorch counts them: only matmuls, convolutions and attention."""
    name, formula = _name(node), flop_registry.get(getattr(node.target, "overloadpacket", None))
    is_attention, is_grouped = name.startswith("_scaled_dot_product"), "grouped_mm" in name
    if formula is None and not (is_attention or is_grouped):
        return 0
    shapes, options = map_arg((node.args, node.kwargs), lambda it: _shape(it.meta["val"]))
    if is_attention and not name.endswith("backward"):
        # PyTorch has no formula for the CPU, and before 2.12 refuses grouped queries.
        query, key, value = shapes[:3]
        return int(2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1]))
    if is_grouped:
        # Each row meets one expert's matrix, and a flat operand is divided among the experts.
        left, right = shapes[:2]
        return int(2 * math.prod(left if len(right) == 3 else left[-2:]) * right[-1])
    if formula is None:
        return 0
    if node.target.namespace != "aten" or _name(node).endswith("attention_forward"):
        # These formulas read the tensors themselves.
        shapes, options = map_arg((node.args, node.kwargs), lambda it: it.meta["val"])
    return nodes.hint(formula(*shapes, **options, out_val=_shape(node.meta["val"])))


def cost(node: Node) -> int:
    """The time of the node's arithmetic and reads, as the bytes that could be moved meanwhile."""
    values = [it.meta.get("val") for it in (node, *node.all_input_nodes)]
    tensors = [it for it in values if isinstance(it, torch.Tensor)]
    if not tensors:
        return 0
    is_cpu, is_narrow = tensors[0].device.type == "cpu", tensors[0].dtype.itemsize < 4
    elements = max(math.prod(_shape(it)) for it in tensors)
    steps = flops(node) or elements * _STEPS.get(_name(node), 1)
    rate = _CPU_RATE if is_cpu else _TENSOR_CORE_RATE if is_narrow and flops(node) else _GPU_RATE
    # A fused node's reader would have read its output instead.
    spared = size(values[0]) if fusion(node) == "pointwise" else 0
    return int(steps // rate) + max(size(values[1:]) - spared, 0)


def fusion(node: Node) -> str:
    name = _name(node)
    has_formula = getattr(node.target, "overloadpacket", None) in flop_registry
    if not name or has_formula or name.startswith(_UNFUSED) or not nodes.is_generated(node):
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
        # Inductor lays these images out with channels last, which needs no copy. But it keeps
        # more of a normalisation's gradient in memory than the simulation expects.
        gradient = size(node.args[0].meta["val"]) if name == "convolution_backward" else 0
        return 2 * size(weight) + 3 * gradient // 2
    return size(node.meta["val"]) + sum(size(it.meta.get("val")) for it in node.all_input_nodes)


def is_marked_to_save(node: Node) -> bool:
    return bool(node.meta.get("recompute") == CheckpointPolicy.MUST_SAVE)


def is_repeatable(node: Node) -> bool:
    """Whether the node is certainly deterministic and free of side effects."""
    schema = nodes.schema(node)
    if not schema or schema.is_mutable or node.target.namespace not in ("aten", "prims"):
        return False
    return _name(node) in _SEEDED or not is_random(node)
