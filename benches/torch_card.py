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
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import haversack.torch

LAYERS = 4
SIZES = [(255, 127), (3, 97), (130, 128), (1, 64)]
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

    # The allocator's cache changes with the sizes, and with it how blocks are rounded.
    peaks = [
        measure(model, step, [it[:rows, :length] for it in batch])[0] for rows, length in SIZES
    ]
    peak, seconds, _ = measure(model, step, batch)
    report("fit, after smaller batches", max(peak, *peaks), seconds, max(peak, *peaks) <= limit)

    def twice(*batch: Any) -> Any:
        (loss := step(*batch) / 2).backward(retain_graph=True)
        return loss

    peak, seconds, gradients = measure(model, twice, batch)
    report("fit, with retain_graph", peak, seconds, is_close(gradients))
    model.zero_grad()
    out_of_memory(model, batch, limit, is_close)
    experts_with_grouped_queries()


def out_of_memory(model: Any, batch: Any, room: int, is_close: Callable[[Any], bool]) -> None:
    """The limit is too loose for the capped card, so the first plan runs out of memory."""
    torch.cuda.empty_cache()
    share = (torch.cuda.memory_reserved() + 2 * room) / torch.cuda.mem_get_info()[1]
    torch.cuda.set_per_process_memory_fraction(share)
    step = haversack.torch.fit(model, batch, peak="auto")
    peak, seconds, gradients = measure(model, step, batch)
    is_right = step.report.compiles > 1 and is_close(gradients)
    report('"auto" on a capped card', peak, seconds, is_right, f"; {step.report}")
    torch.cuda.set_per_process_memory_fraction(1.0)


def experts_with_grouped_queries() -> None:
    """Both operators have FLOPs, which the user's checkpoint recomputes in full."""
    layer = torch.nn.Linear(64, 64, device="cuda", dtype=torch.bfloat16)
    x = torch.randn(2, 8, 256, 64, device="cuda", dtype=torch.bfloat16)
    ends = torch.tensor([2048, 4096], device="cuda", dtype=torch.int32)

    def forward(x: Any) -> Any:
        h = layer(x)
        h = functional.scaled_dot_product_attention(h, h[:, :2], h[:, :2], enable_gqa=True)
        experts = torch.stack([layer.weight, layer.weight.T]).mT
        return functional.grouped_mm(h.reshape(-1, 64), experts, offs=ends).float().square().mean()

    step = haversack.torch.fit(lambda x: checkpoint(forward, x, use_reentrant=False), (x,))
    peak, seconds, _ = measure(layer, step, (x,))
    report("experts and grouped queries", peak, seconds, step.report.recomputed > 0.99)


if __name__ == "__main__":
    main()
