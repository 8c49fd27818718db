"""Turns PyTorch's joint graph into sizes and costs, and a plan back into nodes to save."""

import operator
from collections.abc import Iterable

import torch
from torch.fx import Node

from . import _operators
from ._plans import Graph, Op, Tensor
from ._private import nodes
from ._random_ops import outputs, trace_backward


def _is_tensor(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.Tensor)


class Translation:
    """A joint graph as a planner `Graph`. Views merge with their bases, and inputs cost nothing."""

    def __init__(self, joint: nodes.Joint) -> None:
        self._joint = joint
        self._roots: dict[Node, Node] = {}
        for node in joint.nodes:
            base = _operators.viewed(node)
            self._roots[node] = self._roots[base] if base else node
        self._changed = joint.changed_inputs()
        self._results = self._roots_of(joint.nodes[-1].all_input_nodes)
        self._marked = self._roots_of(filter(_operators.is_marked_to_save, joint.nodes))
        self._numbers: dict[Node, int] = {}
        self._tensors: list[Tensor] = []
        self._unrepeatable: set[Node] = set()
        forward, backward = self._passes()
        # These run once whether they are saved or not, so neither choice costs their time.
        self._movable = set(forward) - joint.forward
        forward_ops, backward_ops = tuple(map(self._op, forward)), tuple(map(self._op, backward))
        self.graph = Graph(tuple(self._tensors), forward_ops, backward_ops)

    def _roots_of(self, some: Iterable[Node]) -> dict[Node, None]:
        return dict.fromkeys(self._roots[node] for node in some)

    def _passes(self) -> tuple[list[Node], list[Node]]:
        """The operations of each pass, in order.

        Cheap ones that could be in either, such as a ReLU's mask, go forward, right after their
        inputs: the plan may save their outputs, and otherwise they do not run there.
        """
        joint = self._joint
        late, places = set(joint.backward) - joint.forward, dict[Node, int]()
        forward, backward = [], []
        for place, node in enumerate(joint.nodes[:-1]):
            is_part = node.target is operator.getitem or self._roots[node] is not node
            is_op = node.op == "call_function" and not is_part
            if node not in joint.forward:
                is_dear = is_op and _operators.fusion(node) == "opaque"
                is_dear &= _operators.size(node.meta.get("val")) > 0
                if is_dear or not late.isdisjoint(node.all_input_nodes):
                    late.add(node)
            if is_part or node not in joint.forward:
                place = max((places[it] for it in node.all_input_nodes), default=0)
            places[node] = place
            if node in late and (is_op or node.op == "placeholder"):
                backward.append(node)
            elif is_op:
                forward.append(node)
        return sorted(forward, key=places.__getitem__), backward

    def _op(self, node: Node) -> Op:
        read = self._roots_of(node.all_input_nodes)
        made = [it for it in outputs(node) if _is_tensor(it)]
        if node.target is torch.ops.aten.copy_.default:
            made = []
        is_repeatable = _operators.is_repeatable(node) and self._changed.isdisjoint(read)
        if nodes.must_recompute(node):
            policy = "recompute"
        elif node in self._joint.forward and (node in self._marked or not is_repeatable):
            policy = "save"
        else:
            policy = "free"
        for output in made:
            self._numbers[output] = len(self._tensors)
            own_policy = "save" if output in self._marked else policy
            self._unrepeatable |= {output} if own_policy == "save" else set()
            # Autograd holds the incoming gradients until the backward pass ends.
            is_result = output in self._results or node.op == "placeholder"
            self._tensors.append(Tensor(_operators.size(output.meta["val"]), own_policy, is_result))
        unused = _operators.size(node.meta.get("val")) - sum(
            self._tensors[self._numbers[it]].bytes for it in made
        )
        is_forward = node in self._joint.forward
        return Op(
            tuple(self._numbers[it] for it in read if it in self._numbers),
            tuple(self._numbers[it] for it in made),
            _operators.scratch(node) + (max(unused, 0) if made else 0),
            _operators.flops(node) if is_forward else 0,
            0 if node in self._movable else _operators.cost(node),
            _operators.fusion(node),
        )

    def unplanned(self) -> list[int]:
        """The tensors that PyTorch would save by itself."""
        saved = self._roots_of(self._joint.pytorchs_choice(1))
        return [self._numbers[it] for it in saved if it in self._numbers]

    def nodes_to_save(self, saved: Iterable[int]) -> list[Node]:
        """The nodes for the plan's `saved` tensors, plus needed ones that cannot be recomputed."""
        joint, wanted = self._joint, set(saved)
        stops = {node for node, number in self._numbers.items() if number in wanted}
        stops |= {*joint.inputs, *self._unrepeatable}

        def is_saved(node: Node) -> bool:
            if node in stops:
                return True
            is_size = isinstance(node.meta.get("val"), torch.SymInt)
            return node in joint.forward and (is_size or nodes.is_opaque(node))

        reached = trace_backward(joint.backward, is_saved)
        return [node for node in joint.nodes if node in reached and is_saved(node)]
