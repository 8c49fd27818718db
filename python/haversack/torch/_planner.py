"""Plans inside a plain `torch.compile`."""

import logging
import weakref
from collections.abc import Callable
from typing import Any

from ._graph import Translation
from ._plans import Graph, Plan, StepPlan, cheapest_within, leanest
from ._private import compiler, nodes, patches, runtime
from ._report import Peak, PeakError, Report, read_peak


class Planner(compiler.Partitioner):
    """Chooses the activations to save, for Inductor's `custom_partitioner_fn`.

    It plans from a simulation and measures nothing, so only `fit` can promise a limit. A call
    whose graphs together are over `peak` in the simulation raises `PeakError`. `report` is that of
    the last graph, or None while all have come from PyTorch's cache.
    """

    def __init__(self, peak: Peak) -> None:
        limit = read_peak(peak)
        if isinstance(limit, str):
            raise ValueError('a Planner takes a size or a share; "auto" is for fit and enable')
        self._peak = limit
        self.report: Report | None = None
        self._checked: list[tuple[Graph, Plan, int]] = []
        """The graphs of the present compile that may go over their limits, with those."""
        self._pending: weakref.WeakKeyDictionary[Any, dict[Graph, Plan]]
        self._pending = weakref.WeakKeyDictionary()
        """The calls whose backward pass is still to come, by autograd's node."""
        patches.COMPILES.hold_for(self)

    def __repr__(self) -> str:
        return f"haversack.torch.Planner(peak={self._peak})"

    def __reduce__(self) -> tuple[Any, ...]:
        # The pickle is in a cache's key, so the report stays out of it.
        return type(self), (self._peak,)

    def __deepcopy__(self, _: Any) -> "Planner":
        # Inductor copies its settings, and all graphs must be counted in one place.
        return self

    def uuid(self) -> str:
        """The key for PyTorch's compile caches: all that can change a plan."""
        return f"{compiler.REVISION} peak={self._peak} whole={compiler.is_whole_step()}"

    def __call__(self, gm: Any, joint_inputs: Any, **options: Any) -> Any:
        with patches.choosing(self._choose):
            return super().__call__(gm, joint_inputs, **options)

    def _choose(self, joint: nodes.Joint) -> list[Any]:
        translation = Translation(joint)
        graph, limit = translation.graph, self._peak
        # The same share of every graph adds up to that share of the step.
        is_whole = compiler.is_whole_step()
        is_part = isinstance(limit, int) and not is_whole
        if isinstance(limit, float):
            limit = int(limit * graph.evaluate(translation.unplanned()).peak)
        else:
            joint.forbid_larger_sizes()
        # The graphs after this one are not known yet, so it leaves them all the room that it can.
        plan = leanest(graph) if is_part else cheapest_within((graph,), limit).plans[graph]
        if is_part or (is_whole and plan.peak > limit):
            compiler.keep_out_of_cache()
            self._checked.append((graph, plan, limit))
        self.report = Report(
            limit=limit,
            planned_peak=plan.peak,
            measured_peak=None,
            recomputed=StepPlan((graph,), {graph: plan}).recomputed,
            compiles=1,
            graphs=1,
        )
        logging.getLogger("haversack").info("%s", self.report)
        return translation.nodes_to_save(plan.saved)

    def _wrap_compile(self, compile_graph: Callable[[], Any]) -> Any:
        """Adds up the graphs as they run, since a compile does not tell how often that will be."""
        self._checked = checked = list[tuple[Graph, Plan, int]]()
        compiled = compile_graph()
        if not checked:
            return compiled
        own, limit = {graph: plan for graph, plan, _ in checked}, checked[0][2]

        def run(*arguments: Any) -> Any:
            if runtime.are_fake(arguments):
                return compiled(*arguments)
            calls = [*self._pending.values(), own]
            plans = {graph: plan for call in calls for graph, plan in call.items()}
            peak = StepPlan(tuple(graph for call in calls for graph in call), plans).peak
            if peak > limit:
                self._pending.clear()
                raise PeakError(limit, peak, is_simulated=True)
            outputs = compiled(*arguments)
            if node := runtime.compiled_node(outputs):
                self._pending[node], reference = own, weakref.ref(node)
                node.register_hook(lambda *_: self._pending.pop(reference(), None) and None)
            return outputs

        return run
