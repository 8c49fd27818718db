"""All that touches PyTorch's private modules. It is tested from 2.10 to the newest release."""

import bisect
import contextlib
import functools
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType
from typing import Any, TypeAlias

import torch
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._functorch import config, partitioners
from torch._inductor import choices, compile_fx, custom_graph_pass, lowering
from torch._inductor.fx_passes import post_grad
from torch._inductor.virtualized import V
from torch.fx import GraphModule, Node

from .. import __version__

# PyTorch requires this base class where it exists, and otherwise takes any callable.
SolverBase: Any = getattr(custom_graph_pass, "CustomKnapsackSolver", object)

# Part of the compile caches' keys. Change it with whatever changes the plans or the kernels.
PLANNER_REVISION = 2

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


def is_generated(node: Node) -> bool:
    """Whether Inductor writes the node's code itself, and so can fuse it."""
    return node.target in lowering.lowerings and node.target not in lowering.fallbacks


def current_solver() -> Any:
    return config.activation_memory_budget_solver


def estimate_runtimes(nodes: Iterable[Node]) -> list[float]:
    """The runtime estimates that PyTorch passes to its own solvers but not to a custom one.

    A custom solver runs inside `no_dispatch()`, where the FLOP counter and fake tensors do not
    work, so this turns Python dispatch back on meanwhile.
    """
    keys, exclude = torch._C.DispatchKey, torch._C._SetExcludeDispatchKeyGuard
    with exclude(keys.Python, False), exclude(keys.PythonTLSSnapshot, False):
        return [partitioners.estimate_runtime(node) for node in nodes]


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


Chooser: TypeAlias = Callable[[Joint], list[Node]]
_chooser: ContextVar[Chooser | None] = ContextVar("chooser", default=None)


def intercept(otherwise: Chooser) -> bool:
    """Takes over the choice of what to save in every compile. False if it cannot.

    No public hook reaches every back end and every budget, and tags on the nodes would bring in
    wrappers for random state, so this wraps the one function that they all call.
    """
    choose = getattr(partitioners, "choose_saved_values_set", None)
    if choose is None:
        return False

    @functools.wraps(choose)
    def intercepted(joint_graph: Any, node_info: Any, memory_budget: float = 1) -> list[Node]:
        nodes = list(joint_graph.nodes)
        joint = Joint(
            nodes,
            list(node_info.inputs),
            set(filter(node_info.is_required_fw, nodes)),
            [node for node in node_info.required_bw_nodes if node.op != "output"],
            memory_budget,
            lambda budget: choose(joint_graph, node_info, memory_budget=budget),
        )
        return (_chooser.get() or otherwise)(joint)

    partitioners.choose_saved_values_set = intercepted
    return True


@contextlib.contextmanager
def choosing(chooser: Chooser) -> Iterator[None]:
    if not hasattr(partitioners, "choose_saved_values_set"):
        raise RuntimeError(f"haversack cannot plan for PyTorch {torch.__version__}; upgrade it")
    token = _chooser.set(chooser)
    try:
        yield
    finally:
        _chooser.reset(token)


class Partitioner(custom_graph_pass.CustomPartitionerFn):  # type: ignore[misc]
    """PyTorch's min-cut partitioner. Its type marks a compile as planned, for the patches below."""

    def __call__(self, gm: Any, joint_inputs: Any, **options: Any) -> Any:
        return partitioners.min_cut_rematerialization_partition(gm, joint_inputs, **options)

    def uuid(self) -> str:
        return f"haversack {__version__} revision={PLANNER_REVISION}"


def _is_planned() -> bool:
    return isinstance(torch._inductor.config.custom_partitioner_fn, Partitioner)


def _keep_order_of_planned_kernels() -> None:
    """Stops Inductor from fusing across an extern kernel in a planned backward pass. It would fuse
    readers of one tensor even in different layers, which keeps all between them alive and can raise
    the peak by more than half.
    """
    can_fuse = choices.InductorChoices.can_fuse
    calls: weakref.WeakKeyDictionary[Any, list[int]] = weakref.WeakKeyDictionary()

    def can_fuse_in_order(scheduler: Any, one: Any, other: Any, *rest: Any) -> bool:
        if _is_planned() and V.graph.is_backward and not (one.is_template() or other.is_template()):
            if scheduler not in calls:
                calls[scheduler] = sorted(it.min_order for it in scheduler.nodes if it.is_extern())
            first, last = min(one.min_order, other.min_order), max(one.max_order, other.max_order)
            if bisect.bisect(calls[scheduler], first) != bisect.bisect_left(calls[scheduler], last):
                return False
        return bool(can_fuse(scheduler, one, other, *rest))

    choices.InductorChoices.can_fuse = staticmethod(can_fuse_in_order)


def _keep_order_of_planned_products() -> None:
    """Keeps a matmul that is smaller than an operand from fusing into addmm in a planned graph.
    That would delay it to the addition: with tied embeddings, to the end of the backward pass, with
    the logits' gradient alive until then.
    """
    prefers_apart = post_grad.should_prefer_unfused_addmm

    def prefers_apart_if_smaller(match: Any) -> bool:
        largest = max(hint(it.meta["val"].numel()) for it in match.args)
        is_smaller = hint(match.output_node().meta["val"].numel()) < largest
        return (_is_planned() and is_smaller) or bool(prefers_apart(match))

    post_grad.should_prefer_unfused_addmm = prefers_apart_if_smaller


_keep_order_of_planned_kernels()
_keep_order_of_planned_products()


def compile_graph(chooser: Chooser, graph: GraphModule, inputs: Sequence[Any], mode: Any) -> Any:
    """Compiles with Inductor, bypassing only the AOTAutograd cache, which would skip `chooser`."""
    options = torch._inductor.list_mode_options(mode or "default")
    options = {**options, "custom_partitioner_fn": Partitioner()}
    with choosing(chooser), config.patch(enable_autograd_cache=False):
        return compile_fx.compile_fx(graph, inputs, config_patches=options)


def uses_cuda_graphs(mode: str | None) -> bool:
    """Whether `mode` turns CUDA graphs on. Raises for a mode that PyTorch does not know."""
    return bool(torch._inductor.list_mode_options(mode or "default").get("triton.cudagraphs"))


def uncompiled(function: Any) -> Any:
    if isinstance(function, torch._dynamo.OptimizedModule):
        return function._orig_mod
    return torch._dynamo.eval_frame.innermost_fn(function)


def never_falling_back() -> Any:
    """Lifts the recompile limits, past which PyTorch would run the step eagerly, with no plan."""
    return torch._dynamo.config.patch(recompile_limit=1 << 30, accumulated_recompile_limit=1 << 30)


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def is_whole_step() -> bool:
    """Whether the graph being compiled is all of the call that `torch.compile` was given."""
    try:
        if InstructionTranslator.current_tx().output.compile_subgraph_reason.graph_break:
            return False
    except AttributeError:
        # Dynamo is not tracing, so there are no breaks.
        return True
    # The graph after a break is compiled with the function that broke still on the stack.
    frames = itertools.takewhile(lambda it: it.f_code.co_name != "compile_wrapper", _callers())
    for frame in frames:
        module = frame.f_globals.get("__name__")
        if module == "torch._dynamo.convert_frame":
            is_direct = True
        elif module != "torch.nn.modules.module":
            is_direct = False
    return is_direct


def keep_out_of_cache() -> None:
    """Keeps the graph being compiled out of the AOTAutograd cache, so later processes warn too."""
    for frame in _callers():
        if frame.f_globals.get("__name__", "").startswith("torch._functorch"):
            settings = frame.f_locals.get("aot_config")
            if hasattr(settings, "cache_info"):
                object.__setattr__(settings, "cache_info", None)


def writes_to(placeholder: Node) -> bool:
    """Whether Dynamo saw an input of its graph changed in place."""
    return bool(getattr(placeholder.meta.get("example_value"), "_version", 0))


def optimizer_hooks(leaf: torch.Tensor) -> dict[int, Any]:
    """The live table of hooks that run once a gradient is accumulated."""
    return leaf._post_accumulate_grad_hooks or {}


def saved_by(node: Any) -> list[torch.Tensor]:
    """What a node of autograd holds for its backward pass, if it was not compiled."""
    if type(node).__name__ == "CompiledFunctionBackward":
        return []
    slots = leaves([getattr(node, name) for name in dir(node) if name.startswith("_raw_saved_")])
    held = (slot.data for slot in slots if slot is not None)
    return [it for it in held if isinstance(it, torch.Tensor)]


def leaves(tree: Any) -> list[Any]:
    return list(torch.utils._pytree.tree_leaves(tree))


def map_tensors(function: Callable[[torch.Tensor], Any], tree: Any) -> Any:
    return torch.utils._pytree.tree_map_only(torch.Tensor, function, tree)


def is_profiling() -> bool:
    return bool(torch.autograd._profiler_enabled())


def allocations(profile: Any) -> list[int]:
    """The bytes of each CPU allocation (positive) and release (negative), in order."""
    events = [it for it in profile.kineto_results.events() if it.name() == "[memory]"]
    events = [it for it in events if it.device_type() == torch.autograd.DeviceType.CPU]
    return [it.nbytes() for it in sorted(events, key=lambda it: it.start_ns())]
