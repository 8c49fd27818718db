"""The plans for a step of one graph or several, by simulation. Nothing here needs PyTorch."""

import bisect
import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import Model, Solver, _native


class Tensor(NamedTuple):
    bytes: int
    policy: str
    is_result: bool


class Op(NamedTuple):
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    scratch: int
    flops: int
    cost: int
    fusion: str


class Plan(NamedTuple):
    peak: int
    flops: int
    cost: int
    saved: list[int]


# A plan may take this share of the step's time longer if that lowers its peak.
_UNNOTICED = 0.005
# With graph breaks, each of a graph's frontiers is sampled at this many even steps of peak.
_OFFERS = 24
# The work limit, in search states, for choosing among the graphs' plans.
_SHARING_WORK = 20_000_000


@dataclass(frozen=True)
class Graph:
    """A step as sizes and costs. planner/src/graph.rs documents the fields."""

    tensors: tuple[Tensor, ...]
    forward: tuple[Op, ...]
    backward: tuple[Op, ...]

    def __hash__(self) -> int:
        return hash((len(self.tensors), len(self.forward), self.tensors[:8]))

    def fields(self) -> tuple[Any, ...]:
        return self.tensors, self.forward, self.backward

    @staticmethod
    def from_fields(tensors: Any, *passes: Any) -> "Graph":
        """Undoes `fields`, after JSON has turned the tuples into lists."""
        ops = (tuple(Op(tuple(a), tuple(b), *rest) for a, b, *rest in each) for each in passes)
        return Graph(tuple(Tensor(*it) for it in tensors), *ops)

    @functools.cached_property
    def _simulated(self) -> _native.StepGraph:
        return _native.StepGraph(*self.fields())

    def evaluate(self, saved: Sequence[int]) -> Plan:
        return Plan(*self._simulated.evaluate(saved))

    @property
    def flops(self) -> int:
        return sum(op.flops for op in self.forward)

    @functools.cached_property
    def cost(self) -> int:
        """The time of both passes with nothing recomputed, in the units of a plan's cost."""
        ops = self.forward + self.backward
        written = (it for op in ops if op.fusion == "opaque" for it in op.outputs)
        return sum(op.cost for op in ops) + 4 * sum(self.tensors[it].bytes for it in written)

    def _results(self, ops: Sequence[Op]) -> set[int]:
        return {tensor for op in ops for tensor in op.outputs if self.tensors[tensor].is_result}

    def held(self, plan: Plan) -> int:
        """The bytes held between the forward and the backward pass."""
        return sum(self.tensors[it].bytes for it in {*plan.saved, *self._results(self.forward)})

    @functools.cached_property
    def gradients(self) -> int:
        """The bytes of gradients that the backward pass returns, less those that it consumes."""
        given = self._results(
            [op for op in self.backward if op.fusion == "opaque" and not op.inputs]
        )
        made = self._results(self.backward) - given
        return sum(self.tensors[it].bytes for it in made) - sum(
            self.tensors[it].bytes for it in given
        )


@functools.lru_cache(maxsize=8)
def frontier(graph: Graph, ballast: int = 0) -> list[Plan]:
    """The Pareto frontier by rising peak, if `ballast` more bytes are used between the passes."""
    backward = (Op((), (), ballast, 0, 0, "opaque"), *graph.backward)
    return [
        Plan(*it) for it in _native.StepGraph(graph.tensors, graph.forward, backward).frontier()
    ]


@functools.lru_cache(maxsize=256)
def offers(graph: Graph) -> list[Plan]:
    """Candidates for one graph of several, which trade the bytes it holds against its own peak."""
    highest, plans = frontier(graph)[-1].peak, []
    for thirds in range(4):
        found = frontier(graph, highest * thirds // 3)
        span = found[-1].peak - found[0].peak
        spread = (_within(found, found[0].peak + span * at // _OFFERS) for at in range(_OFFERS + 1))
        plans += [graph.evaluate(it.saved) for it in spread]
    return list({tuple(plan.saved): plan for plan in plans}.values())


def leanest(graph: Graph) -> Plan:
    """The plan that uses and holds the least memory, for when the other graphs are unknown."""
    return min(offers(graph), key=lambda plan: (plan.peak + 2 * graph.held(plan), plan.cost))


def _within(plans: list[Plan], peak: int) -> Plan:
    return plans[max(bisect.bisect_right(plans, peak, key=lambda it: it.peak) - 1, 0)]


@dataclass(frozen=True)
class StepPlan:
    """A plan for each graph, and the graphs in the order of their calls."""

    calls: tuple[Graph, ...]
    plans: dict[Graph, Plan]

    @functools.cached_property
    def peak(self) -> int:
        held = {graph: graph.held(plan) for graph, plan in self.plans.items()}
        peaks = (
            self.plans[graph].peak + gradients + sum(held[it] * n for it, n in earlier.items())
            for graph, earlier, gradients in _turns(self.calls)
        )
        return max(peaks, default=0)

    @property
    def cost(self) -> int:
        """The estimated time of the whole step."""
        return sum(graph.cost + self.plans[graph].cost for graph in self.calls)

    @property
    def peak_if_all_is_saved(self) -> int:
        saving = {graph: graph.evaluate(range(len(graph.tensors))) for graph in self.plans}
        return StepPlan(self.calls, saving).peak

    @property
    def recomputed(self) -> float:
        again = sum(self.plans[graph].flops for graph in self.calls)
        return again / max(sum(graph.flops for graph in self.calls), 1)


def _turns(calls: Sequence[Graph]) -> Iterator[tuple[Graph, Counter[Graph], int]]:
    """For each call: its graph, the calls before it, and the gradient bytes of those after it."""
    earlier, gradients = Counter[Graph](), sum(graph.gradients for graph in calls)
    for graph in calls:
        gradients -= graph.gradients
        yield graph, earlier.copy(), max(gradients, 0)
        earlier[graph] += 1


def cheapest_within(calls: tuple[Graph, ...], peak: int) -> StepPlan:
    """The fastest plan within `peak`, or else the lowest."""
    if len(calls) <= 1:
        return StepPlan(calls, {graph: _within(frontier(graph), peak) for graph in calls})
    lowest = _share(calls, None) or StepPlan(calls, {graph: leanest(graph) for graph in calls})
    return _share(calls, max(peak, lowest.peak)) or lowest


def lowest_at_its_cost(step: StepPlan) -> StepPlan:
    """For a step of one graph, the plan with the lowest peak that takes about as long."""
    if len(step.calls) != 1:
        return step
    (graph,) = step.calls
    most = step.plans[graph].cost + _UNNOTICED * step.cost
    return StepPlan(step.calls, {graph: next(it for it in frontier(graph) if it.cost <= most)})


def _share(calls: tuple[Graph, ...], peak: int | None) -> StepPlan | None:
    """Picks each graph's plan by a multiple-choice knapsack with a memory limit for each call.

    With no `peak` it minimises the peak, as the copies taken of an item that loosens every limit.
    """
    counts = Counter(calls)
    rows = [(graph, plan, graph.held(plan)) for graph in counts for plan in offers(graph)]
    groups = {graph: number for number, graph in enumerate(counts)}
    table: dict[str, list[Any]] = {
        "graph": [groups[graph] for graph, _, _ in rows],
        "quantity": [1] * len(rows),
        "cost": [counts[graph] * plan.cost for graph, plan, _ in rows],
    }
    limits = {}
    for turn, (running, earlier, gradients) in enumerate(_turns(calls)):
        # Memory changes by equal steps over a graph's calls, so only its first and last can bind.
        if earlier[running] in (0, counts[running] - 1):
            table[f"turn {turn}"] = [
                earlier[graph] * held + (plan.peak if graph is running else 0)
                for graph, plan, held in rows
            ]
            limits[f"turn {turn}"] = (peak or 0) - gradients
    per: dict[int, Any] = dict.fromkeys(groups.values(), 1)
    if peak is None:
        room = max(plan.peak for _, plan, _ in rows) // 256 + 1
        table = {name: [*column, -room] for name, column in table.items()}
        table |= {"graph": [*table["graph"][:-1], len(groups)], "cost": [0] * len(rows) + [1]}
        table["quantity"][-1] = 1024 * len(calls)
    model = Model(
        table, minimize="cost", at_most=limits, per={"graph": per}, quantity_column="quantity"
    )
    solver = Solver(backend="cpu", memory_limit="1GiB", work_limit=_SHARING_WORK)
    found = solver.solve_model(model).selections
    if not found:
        return None
    return StepPlan(calls, {rows[at][0]: rows[at][1] for at in found[0].selected if at < len(rows)})
