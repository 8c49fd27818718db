"""Changes to PyTorch's compiler. Each is in place only while something holds it."""

import bisect
import contextlib
import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeAlias

import torch
from torch._dynamo.variables import builder
from torch._functorch import config, partitioners
from torch._inductor import choices, compile_fx, ir
from torch._inductor.codegen import cpp
from torch._inductor.fx_passes import post_grad
from torch._inductor.virtualized import V
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import DimDynamic

from .nodes import Joint, hint


class Patch:
    """Routes calls of `owner.name` through `around`, whose first argument is the original."""

    def __init__(self, owner: Any, name: str, around: Callable[..., Any]) -> None:
        self._owner, self._name, self._around = owner, name, around
        self.is_possible = hasattr(owner, name)
        # A finaliser may release the patch on a thread that is just acquiring it.
        self._lock, self._holders = threading.RLock(), 0
        self._theirs: Any = None
        self._ours: Any = None

    def _present(self) -> Any:
        return inspect.getattr_static(self._owner, self._name, None)

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            if self.is_possible and self._present() is not self._ours:
                self._theirs, original = self._present(), getattr(self._owner, self._name)

                @functools.wraps(original)
                def ours(*arguments: Any, **options: Any) -> Any:
                    return self._around(original, *arguments, **options)

                self._ours = staticmethod(ours) if isinstance(self._theirs, staticmethod) else ours
                setattr(self._owner, self._name, self._ours)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self.is_possible and not self._holders and self._present() is self._ours:
                setattr(self._owner, self._name, self._theirs)

    def hold_for(self, user: object) -> None:
        """Keeps the patch in place until `user` is collected."""
        self.__enter__()
        weakref.finalize(user, self.__exit__)


Chooser: TypeAlias = Callable[[Joint], list[Node]]
_chooser: ContextVar[Chooser | None] = ContextVar("chooser", default=None)


def _choose(original: Any, joint_graph: Any, node_info: Any, memory_budget: float = 1) -> Any:
    """Hands the choice of what to save to the present chooser, or to a solver that wants it.

    No public hook reaches every back end and every budget, and tags on the nodes would bring in
    wrappers for random state, so this wraps the one function that they all call.
    """
    solver = config.activation_memory_budget_solver
    chooser = _chooser.get() or getattr(solver, "_choose_saved_values", None)
    if chooser is None:
        return original(joint_graph, node_info, memory_budget=memory_budget)
    nodes = list(joint_graph.nodes)
    joint = Joint(
        nodes,
        list(node_info.inputs),
        set(filter(node_info.is_required_fw, nodes)),
        [node for node in node_info.required_bw_nodes if node.op != "output"],
        memory_budget,
        lambda budget: original(joint_graph, node_info, memory_budget=budget),
    )
    return chooser(joint)


SAVED_VALUES = Patch(partitioners, "choose_saved_values_set", _choose)


@contextlib.contextmanager
def choosing(chooser: Chooser) -> Iterator[None]:
    if not SAVED_VALUES.is_possible:
        raise RuntimeError(f"haversack cannot plan for PyTorch {torch.__version__}; upgrade it")
    token = _chooser.set(chooser)
    try:
        with SAVED_VALUES:
            yield
    finally:
        _chooser.reset(token)


Varies: TypeAlias = Callable[[int, int], bool]
_varies: ContextVar[Varies | None] = ContextVar("varies", default=None)


def _make_dynamic(
    original: Any, tensor: Any, tx: Any, source: Any, static_shapes: bool, **options: Any
) -> Any:
    """Decides for each tensor as Dynamo meets it. Marks on the arguments would be lost at a graph
    break, and would stay on the user's tensors.
    """
    context, varies = original(tensor, tx, source, static_shapes, **options), _varies.get()
    if varies and not static_shapes and type(tensor) is torch.Tensor and not tensor.is_nested:
        for place, size in enumerate(tensor.shape):
            if context.dynamic_sizes[place] == DimDynamic.STATIC and varies(place, size):
                # Equal batch sizes share a symbol, so that Inductor can reuse one's buffers for
                # another's. Equal lengths may be a coincidence.
                context.dynamic_sizes[place] = DimDynamic.DYNAMIC if place else DimDynamic.DUCK
    return context


_DIMENSIONS = Patch(builder, "_automatic_dynamic", _make_dynamic)


@contextlib.contextmanager
def varying(varies: Varies) -> Iterator[None]:
    """Has each dimension for which `varies(place, size)` compiled for any size from 2."""
    token = _varies.set(varies)
    try:
        with _DIMENSIONS:
            yield
    finally:
        _varies.reset(token)


_library_calls: weakref.WeakKeyDictionary[Any, list[int]] = weakref.WeakKeyDictionary()


def _can_fuse_in_order(original: Any, scheduler: Any, one: Any, other: Any, *rest: Any) -> bool:
    """Stops Inductor from fusing across a library call in a backward pass. It would fuse readers of
    one tensor even in different layers, which keeps all between them alive and can raise the peak
    by more than half.
    """
    if V.graph.is_backward and not (one.is_template() or other.is_template()):
        if scheduler not in _library_calls:
            externs = (it.min_order for it in scheduler.nodes if it.is_extern())
            _library_calls[scheduler] = sorted(externs)
        calls = _library_calls[scheduler]
        first, last = min(one.min_order, other.min_order), max(one.max_order, other.max_order)
        if bisect.bisect(calls, first) != bisect.bisect_left(calls, last):
            return False
    return bool(original(scheduler, one, other, *rest))


def _prefers_unfused_if_smaller(original: Any, match: Any) -> bool:
    """Keeps a matmul that is smaller than an operand from fusing into addmm. That would delay it
    to the addition: with tied embeddings, to the end of the backward pass, with the logits'
    gradient alive until then.
    """
    largest = max(hint(it.meta["val"].numel()) for it in match.args)
    return hint(match.output_node().meta["val"].numel()) < largest or bool(original(match))


def _without_guards(original: Any, *arguments: Any, **options: Any) -> Any:
    """Inductor sums over 4,096 floats in cascades, and compiles again for a batch with fewer.
    A cascade is right at any length, so that guard is dropped.
    """
    with V.graph.sizevars.shape_env.suppress_guards():
        return original(*arguments, **options)


_FUSION = Patch(choices.InductorChoices, "can_fuse", _can_fuse_in_order)
_PRODUCTS = Patch(post_grad, "should_prefer_unfused_addmm", _prefers_unfused_if_smaller)
_SUMS = Patch(cpp.CppKernel, "need_use_acc_helper", _without_guards)


def _counting_large_reads(original: Any, box: Any, users: int, **options: Any) -> bool:
    """Inductor stores an expression with several readers once it reads more than four tensors. The
    gradient of a cross-entropy reads six tiny ones, and would take as much memory as the logits.
    """
    if users > 1 and isinstance(data := box.data, ir.Pointwise):
        sizes = V.graph.sizevars
        count = getattr(sizes, "optimization_hint", None) or sizes.size_hint
        read = sum(count(V.graph.get_numel(it), fallback=1) for it in data.get_read_names())
        if 8 * read < count(data.get_numel(), fallback=1):
            with torch._inductor.config.patch(realize_reads_threshold=1 << 10):
                return bool(original(box, users, **options))
    return bool(original(box, users, **options))


_FEW_READS = Patch(ir.StorageBox, "should_realize_on_reuse", _counting_large_reads)


def generating_planned_code(generate: Any = None) -> Callable[..., Any]:
    """Wraps Inductor's code generator, which may meet a backward pass long after its compile."""

    def planned(*arguments: Any, **options: Any) -> Any:
        with _FUSION, _PRODUCTS, _SUMS, _FEW_READS:
            return (generate or compile_fx.compile_fx_inner)(*arguments, **options)

    return planned


def _compile(original: Any, graph: Any, inputs: Any, inner_compile: Any = None, **rest: Any) -> Any:
    """Lets a configured `Planner` wrap the compile of each graph."""
    wrap = getattr(torch._inductor.config.custom_partitioner_fn, "_wrap_compile", None)
    # Given options, Inductor applies them and calls itself again.
    if wrap is None or rest.get("config_patches"):
        given = {"inner_compile": inner_compile} if inner_compile else {}
        return original(graph, inputs, **given, **rest)
    planned = generating_planned_code(inner_compile)
    return wrap(lambda: original(graph, inputs, inner_compile=planned, **rest))


COMPILES = Patch(compile_fx, "compile_fx", _compile)
