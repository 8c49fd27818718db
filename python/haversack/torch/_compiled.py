"""One compile of a step, under one plan."""

import types
import uuid
import warnings
from collections.abc import Callable, Sequence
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
        self._calls: list[Graph] = []
        self._rehearsed: tuple[Graph, ...] | None = None
        self._is_probing = False
        self._recompiles = 0
        self._loose: set[Graph] = set()
        self._source = with_own_code(function)
        self._function = torch.compile(self._source, backend=self._compile, dynamic=False)

    @property
    def plan(self) -> StepPlan:
        """The graphs that the last rehearsal called, with their plans."""
        calls = self._rehearsed or ()
        return StepPlan(calls, {graph: self._plans[graph] for graph in calls})

    def store(self, key: str) -> None:
        entries = {
            name: (entry.key, [(it.fields(), self._plans[it]) for it in entry.graphs])
            for name, entry in self._entries.items()
        }
        _store.write(key, entries)

    def recall(self, key: str) -> StepPlan:
        """Adopts the plans that were stored under `key`, and their places in PyTorch's caches."""
        for name, (cache_key, planned) in (_store.read(key) or {}).items():
            self._entries[name] = entry = _Entry(cache_key, [])
            for fields, plan in planned:
                entry.graphs.append(graph := self._known(Graph.from_fields(*fields)))
                self._plans[graph] = Plan(*plan)
        return StepPlan((), dict(self._plans))

    def takes(self, batch: Batch, rehearsal: Rehearsal) -> bool:
        """Whether `batch` needs no compile. The step is run up to its last graph to find out."""
        self._calls, self._is_probing, self.rehearsal = [], True, rehearsal
        try:
            with torch.compiler.set_stance("fail_on_recompile"), compiler.never_falling_back():
                self._call(batch)
        except _LastGraphReached:
            pass
        except RuntimeError as error:
            if "fail_on_recompile" not in str(error):
                raise
            return False
        finally:
            self._is_probing, self.rehearsal = False, None
        return True

    def _call(self, batch: Batch) -> Any:
        with batch.prepared(self._dimensions) as call:
            return self._function(*call.arguments, **call.options)

    def __call__(self, batch: Batch) -> Any:
        self._calls, compiles = [], self.compiles
        try:
            with compiler.never_falling_back():
                result = self._call(batch)
        finally:
            if self.rehearsal:
                self._rehearsed = tuple(self._calls)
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
        rehearsed = iter(self._calls if self._rehearsed is None else self._rehearsed)
        is_loose = self._rehearsed is not None and not self._loose.isdisjoint(self._calls)
        if is_loose or not all(graph in rehearsed for graph in self._calls):
            message = (
                "this call ran other graphs than those that were measured, and may go over the "
                "limit. Call fit again to measure it"
            )
            warnings.warn(message, PeakWarning, stacklevel=4)

    def _known(self, graph: Graph) -> Graph:
        """Equal graphs become one object, which is quick to compare at every call."""
        return next((it for it in self._plans if it == graph), graph)

    def _compile(self, module: GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        self.compiles += 1
        placeholders = list(module.graph.find_nodes(op="placeholder"))
        are_changed = list(map(nodes.writes_to, placeholders))
        name = _store.digest(module.code, [it.meta.get("example_value") for it in placeholders])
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
                if translation.has_dynamic_sizes() and not self.rehearsal:
                    self._loose.add(graph)
            return translation.nodes_to_save(self._plans[graph].saved)

        compiled = compiler.compile_graph(choose, entry.key, module, inputs, self._mode)
        graphs = planned or entry.graphs
        self._entries[name] = _Entry(entry.key, graphs)

        def run(*arguments: Any) -> Any:
            if runtime.are_fake(arguments):
                return compiled(*arguments)
            self._calls += graphs
            if self._is_probing and graphs and len(self._calls) >= len(self._rehearsed or ()):
                raise _LastGraphReached
            if self.rehearsal:
                self.rehearsal.note_inputs(arguments, are_changed)
            outputs = compiled(*arguments)
            if node := runtime.compiled_node(outputs):
                runtime.allow_retain_graph(node)
            return outputs

        return run
