"""Fits a training step on CUDA, and prints a JSON object for each result.

`scripts/card-report.sh` runs it. The peak is measured again here, apart from `fit`'s own code.
"""

import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from networks import NETWORKS

import haversack.torch

LAYERS = 4
# Inductor's kernels add in another order than eager ones.
TOLERANCE = 1e-3


def measure(model: Any, step: Callable[..., Any], batch: Any) -> tuple[int, float, Any]:
    """A step's peak bytes, its median seconds, and its gradients as one vector."""
    times = []
    for _ in range(9):
        model.zero_grad()
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        before, started = torch.cuda.memory_allocated(), time.perf_counter()
        step(*batch).backward()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    peak = torch.cuda.max_memory_allocated() - before
    gradients = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
    return peak, statistics.median(times), gradients


def report(label: str, peak: int, seconds: float, is_right: bool, note: str = "") -> None:
    note = f"peak {peak / 2**20:.1f} MiB{note}"
    found = {"peak_bytes": peak, "seconds": seconds, "is_right": is_right, "note": note}
    print(json.dumps({"label": f"Llama, {label}", **found}), flush=True)


def main() -> None:
    with torch.device("cuda"):
        model, batch = NETWORKS["llama"]()
        del model.layers[LAYERS:]
        batch = tuple(tensor.repeat(16, 1) for tensor in batch)
    eager_peak, seconds, expected = measure(model, model, batch)
    report("eager", eager_peak, seconds, True)

    def is_close(gradients: Any) -> bool:
        return bool((gradients - expected).norm() <= TOLERANCE * expected.norm())

    model.checkpoints = True
    limit, seconds, gradients = measure(model, model, batch)
    report("eager, with a checkpoint on each layer", limit, seconds, is_close(gradients))
    model.checkpoints = False
    model.zero_grad()

    started = time.perf_counter()
    step = haversack.torch.fit(model, batch, peak=limit)
    note = f"; fitted in {time.perf_counter() - started:.0f} s: {step.report}"
    peak, seconds, gradients = measure(model, step, batch)
    report("fit, given that peak", peak, seconds, peak <= limit and is_close(gradients), note)


if __name__ == "__main__":
    main()
