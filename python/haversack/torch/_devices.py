"""The memory of the devices that a step runs on: what is free, and what a step takes."""

import itertools
import os
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from .. import _native
from ._private import runtime
from ._report import in_words

# PyTorch's caching allocator rounds a block of each pool up by at most this many bytes.
_ROUNDING = {"small_pool": 512, "large_pool": 1 << 20}
# The share of free memory that "auto" leaves for fragments, workspaces and the next batch.
_MARGIN = 0.1
# Adam keeps two moments, which may be float32 whatever the parameter is.
_OPTIMIZER_BYTES = 8
# "auto" keeps this many leading bits, so that runs with nearly the same free memory share a plan.
_KEPT_BITS = 5


def accelerators(tensors: Iterable[Tensor]) -> list[torch.device]:
    """The devices other than the CPU that hold `tensors`. Raises if one cannot be measured."""
    devices = sorted({it.device for it in tensors if it.device.type != "cpu"}, key=str)
    for device in devices:
        if not hasattr(getattr(torch, device.type, None), "reset_peak_memory_stats"):
            raise NotImplementedError(
                f"PyTorch records no peak memory on {device.type}, so a step cannot be measured "
                "there. haversack.torch.Planner plans without measuring"
            )
    return devices


def _allocator(device: torch.device) -> Any:
    return getattr(torch, device.type)


def peak_during(run: Callable[[], None], devices: list[torch.device]) -> int:
    """The most bytes that `run` allocates on any one of `devices`, or else on the CPU."""
    if not devices:
        with torch.autograd.profiler.profile(profile_memory=True) as profile:
            run()
        return max(itertools.accumulate(runtime.allocations(profile), initial=0))
    for device in devices:
        _allocator(device).reset_peak_memory_stats(device)
    before = [_allocator(it).memory_stats(it) for it in devices]
    run()
    return max(map(_rise, before, [_allocator(it).memory_stats(it) for it in devices]))


def _rise(before: dict[str, int], after: dict[str, int]) -> int:
    """How blocks are rounded depends on what the cache holds, so this allows for the worst."""

    def rise(figure: str) -> int:
        return after.get(f"{figure}.peak", 0) - before.get(f"{figure}.current", 0)

    rounding = sum(most * rise(f"allocation.{pool}") for pool, most in _ROUNDING.items())
    return max(rise("allocated_bytes.all"), rise("requested_bytes.all") + rounding)


def _free(device: torch.device) -> int:
    if device.type == "cpu":
        return _native.free_memory() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    allocator = _allocator(device)
    cached = allocator.memory_reserved(device) - allocator.memory_allocated(device)
    return int(allocator.mem_get_info(device)[0] + cached)


def room_for_a_step(parameters: list[Tensor], devices: list[torch.device]) -> int:
    """What the fullest device has free, less a margin, Adam's state and accumulated gradients."""
    rooms = []
    for device in devices or [torch.device("cpu")]:
        trained = [it for it in parameters if it.requires_grad and it.device == device]
        shards = [it.to_local() if hasattr(it, "to_local") else it for it in trained]
        later = sum(it.numel() * (_OPTIMIZER_BYTES + it.element_size()) for it in shards)
        free = _free(device)
        rooms.append(int(free * (1 - _MARGIN)) - later)
        if rooms[-1] <= 0:
            raise MemoryError(
                f"{device} has {in_words(free)} free, and Adam's state and accumulated gradients "
                f"would take {in_words(later)}. If yours take less, give peak as a size"
            )
    dropped = max(min(rooms).bit_length() - _KEPT_BITS, 0)
    return min(rooms) >> dropped << dropped


def is_out_of_memory(error: BaseException | None) -> bool:
    """The compiler, autograd's engine and DistributedDataParallel each wrap the error in theirs."""
    if error is None:
        return False
    words = ("out of memory", "can't allocate memory", "_ALLOC_FAILED")
    return (
        isinstance(error, torch.OutOfMemoryError | MemoryError)
        or (isinstance(error, RuntimeError) and any(it in str(error) for it in words))
        or is_out_of_memory(error.__cause__ or getattr(error, "inner_exception", None))
    )
