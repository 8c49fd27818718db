"""Chooses the activations to save. Nothing here needs PyTorch."""

import math
import warnings
from decimal import Decimal, localcontext
from functools import lru_cache

from . import _native

DEFAULT_WORK_LIMIT = 50_000_000
"""The search states after which a solve returns its best so far: a second or two."""

# Slack for float rounding: sizes that exactly fill the budget can sum to slightly more.
_HAIR = 1 + 2**-48


@lru_cache(maxsize=8)
def _solver(algorithm: str, work_limit: int) -> _native.Solver:
    # The back end and the memory are fixed so that the plan does not depend on the machine.
    return _native.Solver(algorithm, "cpu", None, None, "1GiB", None, None, work_limit, 0.0, False)


def _fits(sizes: list[float], budget: float) -> bool:
    """Whether the sizes add up to at most the budget, as floats or else as decimals."""
    if sum(sizes) <= budget:
        return True
    with localcontext() as context:
        context.prec = 700
        return sum(Decimal(str(size)) for size in sizes) <= Decimal(str(budget))


def _scaled_to_fit(runtimes: list[float]) -> list[float]:
    """Scales runtimes whose sum may overflow to fractions, which the solver is allowed to round."""
    largest = max(runtimes, default=0)
    if not largest * len(runtimes) >= 2**63 or largest == math.inf:
        return runtimes
    return [math.ldexp(runtime, -math.frexp(largest)[1]) for runtime in runtimes]


def choose(
    memory: list[float],
    runtimes: list[float],
    budget: float,
    scale: int | None = None,
    algorithm: str = "auto",
    work_limit: int = DEFAULT_WORK_LIMIT,
) -> list[int]:
    """The indices to save, ascending."""
    solver = _solver(algorithm, work_limit)
    runtimes = _scaled_to_fit(runtimes)
    if scale is not None:
        # Reports NaN or infinity with its index, before `round` raises a vaguer error.
        _native.Problem(runtimes, memory, budget)
        cells = [round(size * scale) for size in memory]
        saved, status = solver.select(_native.Problem(runtimes, cells, round(budget * scale)))
    else:
        roomy = budget * _HAIR if math.isfinite(budget * _HAIR) and budget > 0 else budget
        saved, status = solver.select(_native.Problem(runtimes, memory, roomy))
        if not _fits([memory[index] for index in saved], budget):
            saved, status = solver.select(_native.Problem(runtimes, memory, budget))
    if status in ("work_limit", "memory_limit"):
        warnings.warn(
            f"haversack reached its {status.replace('_', ' ')} on {len(memory)} activations; the "
            "plan is within the budget but may not be the best. Raise work_limit to search longer.",
            RuntimeWarning,
            stacklevel=3,
        )
    return saved


def others(saved: list[int], count: int) -> list[int]:
    """The indices below `count` that are not saved, ascending."""
    kept = set(saved)
    return [index for index in range(count) if index not in kept]
