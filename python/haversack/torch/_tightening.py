"""Chooses the next plan to try from those that were measured. Nothing here needs PyTorch."""

import math
from typing import NamedTuple

from ._plans import Graph, StepPlan, cheapest_within, lowest_at_its_cost

# The most plans that one fit tries, since each costs a compile.
MOST_TRIALS = 4
# After n trials over the limit, the next aims n * n times this share below it.
_MARGIN = 0.01
# Once a plan fits, another must save this share of the step's time to be worth a compile.
_WORTH_A_COMPILE = 0.03
# The second-lowest fallback plan may have this multiple of the lowest simulated peak.
_NEAR_LOWEST = 1.1


class Trial(NamedTuple):
    plan: StepPlan
    peak: float
    """Infinite if the device ran out of memory."""


def best(trials: list[Trial], limit: int) -> Trial | None:
    return min((it for it in trials if it.peak <= limit), key=lambda it: it.plan.cost, default=None)


def next_plan(trials: list[Trial], limit: int) -> StepPlan | None:
    if len(trials) == MOST_TRIALS:
        return None
    fitting, calls = best(trials, limit), max((it.plan.calls for it in trials), key=len)
    misses = [it for it in trials if it.peak > limit]
    over = min(misses, key=lambda it: it.plan.peak, default=None)
    aim = limit * (1 - _MARGIN * len(misses) ** 2)
    if fitting:
        plan = cheapest_within(calls, int(_looser(fitting, misses, aim)))
        is_new = all(plan != it.plan for it in trials)
        is_faster = plan.cost < (1 - _WORTH_A_COMPILE) * fitting.plan.cost
        return plan if is_new and is_faster else None
    assert over
    resorts = [it for it in _last_resorts(calls) if all(it != trial.plan for trial in trials)]
    if math.isinf(over.peak):
        return next(reversed(resorts), None)
    if resorts and len(trials) + len(resorts) < MOST_TRIALS:
        plan = lowest_at_its_cost(cheapest_within(calls, int(over.plan.peak + aim - over.peak)))
        if plan.peak > resorts[0].peak and all(plan != it.plan for it in trials):
            return plan
    return next(iter(resorts), None)


def _last_resorts(calls: tuple[Graph, ...]) -> list[StepPlan]:
    """The fallback plans. They are tried before any PeakError, so a limit they meet is accepted.

    The lowest plan recomputes so much that one a little above it often measures lower.
    """
    lowest = cheapest_within(calls, 0)
    near = lowest_at_its_cost(cheapest_within(calls, int(lowest.peak * _NEAR_LOWEST)))
    return [lowest] if near == lowest else [near, lowest]


def _looser(fitting: Trial, misses: list[Trial], aim: float) -> float:
    """The simulated peak at which the measured one should reach `aim`."""
    low = fitting.plan.peak
    above = min(
        (it for it in misses if it.plan.peak > low), key=lambda it: it.plan.peak, default=None
    )
    if above is None:
        return low + aim - fitting.peak
    share = 0.5 if math.isinf(above.peak) else (aim - fitting.peak) / (above.peak - fitting.peak)
    return low + share * (above.plan.peak - low)
