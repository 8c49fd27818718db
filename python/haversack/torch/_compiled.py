"""One compile of a step, under one plan."""

import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from . import _private
from ._graph import Translation
from ._plans import Graph, Plan, StepPlan, cheapest_within, leanest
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


class Compiled:
    """A compiled step. Dynamo passes it one graph at a time, and each gets its plan from `plans`.

    Any other graph gets its cheapest plan within `limit` if it is the whole rehearsed step, or else
    its leanest. If `limit` is a share, `unplanned` records what PyTorch would have saved.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        limit: int | float,
        plans: dict[Graph, Plan],
        mode: str | None,
    ) -> None:
        self._limit, self._plans, self._mode = limit, dict(plans), mode
        self.unplanned: dict[Graph, Plan] = {}
        self.rehearsal: Rehearsal | None = None
        self.compiles = 0
        self._calls: list[Graph] = []
        self._rehearsed: tuple[Graph, ...] | None = None
        self._recompiles = 0
        self._dynamic: set[Graph] = set()
        self._source = with_own_code(function)
        self._function = torch.compile(self._source, backend=self._compile, dynamic=False)

    @property
    def plan(self) -> StepPlan:
        """The graphs that the last rehearsal called, with their plans."""
        calls = self._rehearsed or ()
        return StepPlan(calls, {graph: self._plans[graph] for graph in calls})

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        self._calls, compiles = [], self.compiles
        try:
            with _private.never_falling_back():
                result = self._function(*arguments, **options)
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
        is_loose = self._rehearsed is not None and not self._dynamic.isdisjoint(self._calls)
        if is_loose or not all(graph in rehearsed for graph in self._calls):
            message = (
                "this call ran other graphs than those that were measured, and may go over the "
                "limit. Call fit again to measure it"
            )
            warnings.warn(message, PeakWarning, stacklevel=4)

    def _compile(self, module: GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        self.compiles += 1
        graphs: list[Graph] = []
        placeholders = list(module.graph.find_nodes(op="placeholder"))
        changing = list(map(_private.writes_to, placeholders))

        def choose(joint: _private.Joint) -> list[Node]:
            translation = Translation(joint)
            # Equal graphs become one object, which is quick to compare at every call.
            graph = next((it for it in self._plans if it == translation.graph), translation.graph)
            if graph not in self._plans:
                self._plans[graph] = self._first_plan(translation)
            if translation.has_dynamic_sizes() and not self.rehearsal:
                self._dynamic.add(graph)
            graphs.append(graph)
            return translation.nodes_to_save(self._plans[graph].saved)

        compiled = _private.compile_graph(choose, module, inputs, self._mode)

        def run(*arguments: Any) -> Any:
            self._calls += graphs
            if self.rehearsal:
                for argument, is_changed in zip(arguments, changing, strict=False):
                    # Batch norm changes its statistics without Dynamo's seeing it.
                    is_parameter = isinstance(argument, torch.nn.Parameter)
                    if isinstance(argument, torch.Tensor) and (is_changed or not is_parameter):
                        self.rehearsal.keep(argument)
            return compiled(*arguments)

        return run

    def _first_plan(self, translation: Translation) -> Plan:
        graph, limit = translation.graph, self._limit
        if isinstance(limit, float):
            self.unplanned[graph] = graph.evaluate(translation.unplanned())
            limit = int(limit * self.unplanned[graph].peak)
        if self.rehearsal and _private.is_whole_step():
            return cheapest_within((graph,), limit).plans[graph]
        return leanest(graph)
