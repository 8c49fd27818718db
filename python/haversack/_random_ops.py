"""Keeps PyTorch from drawing random numbers again in the backward pass.

Below an activation budget of 1, its partitioner may recompute a dropout mask, or Inductor's seeds,
without replaying the generator (pytorch/pytorch#190717 and #190758). The loss is the same and the
gradients are wrong. No public hook reaches every back end and every budget, so this wraps the one
function that they all call.
"""

import functools
import operator
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch._functorch import partitioners
from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

# Part of the compile caches' keys. Change it with whatever changes the graphs.
REVISION = 1

# Operators of these libraries declare their randomness.
_DECLARING = {"aten", "prims", "_c10d_functional", "inductor", "mkldnn", "quantized"}


def _is_random(node: Node, module: GraphModule) -> bool:
    if node.op == "get_attr":
        body = operator.attrgetter(str(node.target))(module)
        return isinstance(body, GraphModule) and any(_is_random(n, body) for n in body.graph.nodes)
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        return any(n.op == "get_attr" and _is_random(n, module) for n in node.all_input_nodes)
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return False
    # Attention carries the tag even when it drops nothing.
    for place, argument in enumerate(node.target._schema.arguments):
        if argument.name == "dropout_p":
            given = node.args[place] if place < len(node.args) else argument.default_value
            return bool(node.kwargs.get(argument.name, given) != 0)
    return True


def _outputs(node: Node) -> list[Node]:
    """What must be saved in place of `node`, since a tuple cannot be."""
    if not isinstance(node.meta.get("val"), tuple | list):
        return [node]
    return [user for user in node.users if user.target is operator.getitem]


def _trace_backward(start: Iterable[Node], stops: set[Node]) -> set[Node]:
    """The nodes that the backward pass computes, and those of `stops` that it reads."""
    reached, waiting = set(), list(start)
    while waiting:
        if (node := waiting.pop()) not in reached:
            reached.add(node)
            waiting += [] if node in stops else node.all_input_nodes
    return reached


def _warn_of_undeclared(recomputed: Iterable[Node]) -> None:
    operators = (node.target for node in recomputed)
    foreign = {
        str(target)
        for target in operators
        if isinstance(target, torch._ops.OpOverload) and target.namespace not in _DECLARING
    }
    if foreign:
        warnings.warn(
            f"the backward pass will run {', '.join(sorted(foreign))} again. If that draws random "
            "numbers, gradients will be wrong: give it the tag torch.Tag.nondeterministic_seeded",
            RuntimeWarning,
            stacklevel=1,
        )


def _choose_safely(
    choose: Callable[..., list[Node]], graph: Any, node_info: Any, memory_budget: float
) -> list[Node]:
    # In a checkpoint region of the user's, PyTorch does replay the generator.
    forward = [
        node
        for node in graph.nodes
        if node.op == "call_function"
        and node_info.is_required_fw(node)
        and not partitioners.must_recompute(node)
    ]
    drawn = [node for node in forward if _is_random(node, graph.owning_module)]
    for node in drawn:
        node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    chosen = choose(graph, node_info, memory_budget=memory_budget)

    # The tags let the planner work round these nodes, but a budget of 0 ignores them. So whatever
    # the backward pass still reads of a draw is added here.
    saved = dict.fromkeys(output for node in chosen for output in _outputs(node))
    draws = [output for node in drawn for output in _outputs(node)]
    stops = {*saved, *draws}
    reached = _trace_backward(node_info.required_bw_nodes, stops)
    _warn_of_undeclared(node for node in forward if node in reached and node not in stops)
    return list(saved | dict.fromkeys(draw for draw in draws if draw in reached))


def guard(is_wanted: Callable[[], bool]) -> bool:
    """Guards every compile below budget 1 during which `is_wanted`. False if it cannot."""
    choose = getattr(partitioners, "choose_saved_values_set", None)
    if choose is None:
        return False

    @functools.wraps(choose)
    def guarded(joint_graph: Any, node_info: Any, memory_budget: float = 1) -> Any:
        if memory_budget >= 1 or not is_wanted():
            return choose(joint_graph, node_info, memory_budget=memory_budget)
        return _choose_safely(choose, joint_graph, node_info, memory_budget)

    partitioners.choose_saved_values_set = guarded
    return True
