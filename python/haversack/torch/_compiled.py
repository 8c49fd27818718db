"""One compile of a step, under one plan."""

import types
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node

from . import _store
from ._batch import Batch, Dimensions
from ._graph import Translation
from ._plans import Graph, Plan, StepPlan, cheapest_within, leanest, lowest_at_its_cost
from ._private import compiler, nodes, runtime
from ._rehearsal import Rehearsal
from ._report import PeakWarning

# After this many recompiles, sizes that keep changing become dynamic, as in a plain compile.
_STATIC_RECOMPILES = 2
# Warn at this many recompiles: PyTorch's default limit, past which it would stop compiling.
_USUAL_RECOMPILES = 8


def with_own_code(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `function` in a new code object, since Dynamo counts recompiles per code object."""

    def step(*arguments: Any, **options: Any) -> Any:
        return function(*arguments, **options)

    return types.FunctionType(step.__code__.replace(), globals(), closure=step.__closure__)


class _LastGraphReached(Exception):
    pass


class _Entry(NamedTuple):
    """One of Dynamo's graphs in PyTorch's caches."""

    key: str
    graphs: list[Graph]


class _Call(NamedTuple):
    graph: Graph
    sizes: tuple[int, ...]
    """The elements of each input whose shape is dynamic."""

    def is_within(self, other: "_Call") -> bool:
        pairs = zip(self.sizes, other.sizes, strict=False)
        return self.graph is other.graph and all(own <= most for own, most in pairs)


class Compiled:
    """A compiled step. Dynamo passes it one graph at a time, and each gets its plan from `plans`.

    Any other graph gets its cheapest plan within `aim` if it is the whole rehearsed step, or else
    its leanest.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        mode: str | None,
        dimensions: Dimensions = (),
        aim: int = 0,
        plans: dict[Graph, Plan] | None = None,
    ) -> None:
        self._mode, self._dimensions = mode, dimensions
        self._aim, self._plans = aim, dict(plans or {})
        self.rehearsal: Rehearsal | None = None
        self.compiles = 0
        """The graphs that Dynamo has traced."""
        self.is_cached = True
        """Whether all of those came from PyTorch's caches."""
        self._entries: dict[str, _Entry] = {}
        self._calls: list[_Call] = []
        self._accepted: list[list[_Call]] = []
        """The calls of each rehearsal that kept to the limit."""
        self._is_probing = False
        self._recompiles = 0
        self._source = with_own_code(function)
        self._function = torch.compile(self._source, backend=self._compile, dynamic=False)

    @property
    def plan(self) -> StepPlan:
        """The graphs that the step calls, with their plans."""
        calls = tuple(it.graph for it in (self._accepted[-1] if self._accepted else self._calls))
        return StepPlan(calls, {graph: self._plans[graph] for graph in calls})

    def accept(self) -> None:
        """Notes that the last run was measured, and kept to the limit."""
        self._accepted.append(self._calls)

    def store(self, key: str) -> None:
        entries = {
            name: (entry.key, [(it.fields(), self._plans[it]) for it in entry.graphs])
            for name, entry in self._entries.items()
        }
        _store.write(key, entries)

    def recall(self, key: str) -> dict[Graph, Plan]:
        """Adopts the plans that were stored under `key`, and their places in PyTorch's caches."""
        for name, (cache_key, planned) in (_store.read(key) or {}).items():
            self._entries[name] = entry = _Entry(cache_key, [])
            for fields, plan in planned:
                entry.graphs.append(graph := self._known(Graph.from_fields(*fields)))
                self._plans[graph] = Plan(*plan)
        return dict(self._plans)

    def takes(self, rehearsal: Rehearsal) -> bool:
        """Whether its batch needs no compile. The step is run up to its last graph to find out."""
        self._calls, self._is_probing, self.rehearsal = [], True, rehearsal
        try:
            with torch.compiler.set_stance("fail_on_recompile"), compiler.never_falling_back():
                rehearsal.arguments().pass_to_compiled(self._function, self._dimensions)
        except _LastGraphReached:
            pass
        except RuntimeError as error:
            if "fail_on_recompile" not in str(error):
                raise
            return False
        finally:
            self._is_probing, self.rehearsal = False, None
        return True

    def __call__(self, batch: Batch) -> Any:
        self._calls, compiles = [], self.compiles
        with compiler.never_falling_back():
            result = batch.pass_to_compiled(self._function, self._dimensions)
        if not self.rehearsal:
            self._warn_of_changes()
            if self.compiles > compiles:
                self._note_recompile()
        return result

    def _note_recompile(self) -> None:
        self._recompiles += 1
        if self._recompiles == _STATIC_RECOMPILES:
            self._function = torch.compile(self._source, backend=self._compile)
        if self._recompiles == _USUAL_RECOMPILES:
            message = (
                "the step keeps compiling again. Pass numbers that change from call to call as "
                "tensors"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=4)

    def _warn_of_changes(self) -> None:
        def covers(measured: Iterator[_Call]) -> bool:
            return all(any(map(call.is_within, measured)) for call in self._calls)

        if self._accepted and not any(covers(iter(calls)) for calls in self._accepted):
            message = (
                "this call ran other graphs than those that were measured, or larger tensors, and "
                "may go over the limit. Call fit or enable again to measure it"
            )
            warnings.warn(message, PeakWarning, stacklevel=4)

    def _known(self, graph: Graph) -> Graph:
        """Equal graphs become one object, which is quick to compare at every call."""
        return next((it for it in self._plans if it == graph), graph)

    def _compile(self, module: GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        self.compiles += 1
        placeholders = list(module.graph.find_nodes(op="placeholder"))
        are_changed = list(map(nodes.writes_to, placeholders))
        examples = [it.meta.get("example_value") for it in placeholders]
        dynamic = [place for place, it in enumerate(examples) if _has_dynamic_shape(it)]
        name = _store.digest(module.code, examples)
        # The caches cannot tell plans apart, so each gets a key that was never used.
        entry = self._entries.get(name) or _Entry(uuid.uuid4().hex, [])
        planned: list[Graph] = []

        def choose(joint: nodes.Joint) -> list[Node]:
            self.is_cached = False
            translation = Translation(joint)
            planned.append(graph := self._known(translation.graph))
            if graph not in self._plans:
                is_whole = self.rehearsal and compiler.is_whole_step()
                whole = is_whole and lowest_at_its_cost(cheapest_within((graph,), self._aim))
                self._plans[graph] = whole.plans[graph] if whole else leanest(graph)
            return translation.nodes_to_save(self._plans[graph].saved)

        compiled = compiler.compile_graph(choose, entry.key, module, inputs, self._mode)
        graphs = planned or entry.graphs
        self._entries[name] = _Entry(entry.key, graphs)

        def run(*arguments: Any) -> Any:
            if runtime.are_fake(arguments):
                return compiled(*arguments)
            sizes = tuple(arguments[place].numel() for place in dynamic)
            self._calls += [_Call(graph, sizes) for graph in graphs]
            if self._is_probing and graphs and len(self._calls) >= len(self._accepted[-1]):
                raise _LastGraphReached
            if self.rehearsal:
                self.rehearsal.note_inputs(arguments, are_changed)
            outputs = compiled(*arguments)
            if node := runtime.compiled_node(outputs):
                runtime.allow_retain_graph(node)
            return outputs

        return run


def _has_dynamic_shape(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and not all(isinstance(it, int) for it in value.shape)
