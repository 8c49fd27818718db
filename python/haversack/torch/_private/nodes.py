"""What PyTorch knows of a joint graph and its nodes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch._functorch import partitioners
from torch._inductor import lowering
from torch.fx import Node

must_recompute: Callable[[Node], bool] = partitioners.must_recompute
is_opaque: Callable[[Node], bool] = getattr(partitioners, "is_opaque_node", lambda _: False)
_hint = getattr(partitioners, "optimization_hint", None) or partitioners.hint_int


def hint(size: Any) -> int:
    """A dynamic size's concrete value in the call being compiled."""
    return size if isinstance(size, int) else int(_hint(size, fallback=4096))


def schema(node: Node) -> Any:
    """The node's operator schema, or None unless it calls an `OpOverload`."""
    return node.target._schema if isinstance(node.target, torch._ops.OpOverload) else None


def has_subgraphs(node: Node) -> bool:
    return isinstance(node.target, torch._ops.HigherOrderOperator)


def is_users_kernel(node: Node) -> bool:
    """Whether the node launches a Triton kernel of the user's, of which nothing is known."""
    return has_subgraphs(node) and node.target.name().startswith("triton_kernel_wrapper")


def is_generated(node: Node) -> bool:
    """Whether Inductor writes the node's code itself, and so can fuse it."""
    return node.target in lowering.lowerings and node.target not in lowering.fallbacks


def estimate_runtimes(nodes: Iterable[Node]) -> list[float]:
    """The runtime estimates that PyTorch passes to its own solvers but not to a custom one.

    A custom solver runs inside `no_dispatch()`, where the FLOP counter and fake tensors do not
    work, so this turns Python dispatch back on meanwhile.
    """
    keys, exclude = torch._C.DispatchKey, torch._C._SetExcludeDispatchKeyGuard
    with exclude(keys.Python, False), exclude(keys.PythonTLSSnapshot, False):
        return [partitioners.estimate_runtime(node) for node in nodes]


def writes_to(placeholder: Node) -> bool:
    """Whether Dynamo saw an input of its graph changed in place."""
    return bool(getattr(placeholder.meta.get("example_value"), "_version", 0))


@dataclass(frozen=True)
class Joint:
    """A graph of both passes, as the partitioner is about to split it."""

    nodes: list[Node]
    inputs: list[Node]
    forward: set[Node]
    """What the forward pass must compute."""
    backward: list[Node]
    """What the backward pass must compute or return."""
    budget: float
    pytorchs_choice: Callable[[float], list[Node]]
    """What PyTorch would save at a budget."""

    def changed_inputs(self) -> set[Node]:
        """The inputs that are mutated in place before the backward pass."""
        context = torch._guards.TracingContext.try_get()
        traced = getattr(getattr(context, "fw_metadata", None), "input_info", [])
        primals = [node for node in self.inputs if "primals" in node.name]
        # Tokens that order side effects come first.
        pairs = zip(reversed(primals), reversed(traced), strict=False)
        copies = (node for node in self.nodes if node.target is torch.ops.aten.copy_.default)
        return {node for node, it in pairs if it.mutates_data} | {it.args[0] for it in copies}

    def forbid_larger_sizes(self) -> None:
        """Makes Dynamo compile again if a dynamic size exceeds that of the present call."""
        for node in self.inputs:
            if isinstance(size := node.meta.get("val"), torch.SymInt):
                # Taking a symbolic comparison's truth records it as a guard.
                bool(size <= hint(size))
