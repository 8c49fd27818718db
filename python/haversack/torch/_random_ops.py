"""Keeps PyTorch from drawing random numbers again in the backward pass.

Below an activation budget of 1, its partitioner may recompute a dropout mask, or Inductor's seeds,
without replaying the generator (pytorch/pytorch#190717 and #190758). The loss is the same and the
gradients are wrong.
"""

import operator
import warnings
from collections.abc import Callable, Iterable

import torch
from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from ._private import nodes

# Part of the compile caches' keys. Change it with whatever changes the graphs.
REVISION = 2

# Namespaces whose random operators are all tagged as such.
_DECLARING = {"aten", "prims", "_c10d_functional", "inductor", "mkldnn", "quantized"}


def is_random(node: Node) -> bool:
    """Whether the node may draw random numbers."""
    if node.op == "get_attr":
        body = operator.attrgetter(str(node.target))(node.graph.owning_module)
        return isinstance(body, GraphModule) and any(map(is_random, body.graph.nodes))
    if nodes.is_users_kernel(node):
        return True
    if nodes.has_subgraphs(node):
        return any(it.op == "get_attr" and is_random(it) for it in node.all_input_nodes)
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return False
    # Attention carries the tag even when it drops nothing.
    for place, argument in enumerate(nodes.schema(node).arguments):
        if argument.name == "dropout_p":
            given = node.args[place] if place < len(node.args) else argument.default_value
            return bool(node.kwargs.get(argument.name, given) != 0)
    return True


def outputs(node: Node) -> list[Node]:
    """The node itself or, since a container cannot be saved, the nodes that take its elements."""
    if not isinstance(node.meta.get("val"), tuple | list | dict):
        return [node]
    return [it for user in node.users if user.target is operator.getitem for it in outputs(user)]


def trace_backward(start: Iterable[Node], is_saved: Callable[[Node], bool]) -> set[Node]:
    """The nodes that the backward pass computes, and the saved ones that it reads."""
    reached, waiting = set(), list(start)
    while waiting:
        if (node := waiting.pop()) not in reached:
            reached.add(node)
            waiting += [] if is_saved(node) else node.all_input_nodes
    return reached


def _warn_of_undeclared(recomputed: Iterable[Node]) -> None:
    operators = (node.target for node in recomputed if nodes.schema(node))
    foreign = {str(target) for target in operators if target.namespace not in _DECLARING}
    if foreign:
        warnings.warn(
            f"the backward pass will run {', '.join(sorted(foreign))} again. If that draws random "
            "numbers, gradients will be wrong: give it the tag torch.Tag.nondeterministic_seeded",
            RuntimeWarning,
            stacklevel=1,
        )


def choose_safely(joint: nodes.Joint) -> list[Node]:
    """What PyTorch would save at its budget, plus every random output that backward reads."""
    # In a checkpoint region of the user's, PyTorch does replay the generator.
    forward = [
        node
        for node in joint.nodes
        if node.op == "call_function" and node in joint.forward and not nodes.must_recompute(node)
    ]
    drawn = list(filter(is_random, forward))
    for node in drawn:
        node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    chosen = joint.pytorchs_choice(joint.budget)

    # PyTorch's planner respects the tags, except at a budget of 0. So any random output that the
    # backward pass still reads is added here.
    saved = dict.fromkeys(output for node in chosen for output in outputs(node))
    draws = [output for node in drawn for output in outputs(node)]
    stops = {*saved, *draws}
    reached = trace_backward(joint.backward, stops.__contains__)
    _warn_of_undeclared(node for node in forward if node in reached and node not in stops)
    return list(saved | dict.fromkeys(draw for draw in draws if draw in reached))
