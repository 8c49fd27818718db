"""Drives Dynamo and Inductor."""

import inspect
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._functorch import partitioners
from torch._inductor import compile_fx, custom_graph_pass
from torch._inductor.runtime.cache_dir_utils import cache_dir
from torch.fx import GraphModule

from ... import __version__
from . import patches

# PyTorch requires this base class where it exists, and otherwise takes any callable.
SolverBase: Any = getattr(custom_graph_pass, "CustomKnapsackSolver", object)

# Part of the compile caches' keys. Change the number with whatever changes plans or kernels.
REVISION = f"haversack {__version__} revision=6"


class Partitioner(custom_graph_pass.CustomPartitionerFn):  # type: ignore[misc]
    """PyTorch's min-cut partitioner, under a key of its own in the compile caches."""

    def __init__(self, key: str) -> None:
        self._key = key

    def __call__(self, gm: Any, joint_inputs: Any, **options: Any) -> Any:
        return partitioners.min_cut_rematerialization_partition(gm, joint_inputs, **options)

    def uuid(self) -> str:
        return f"{REVISION} {self._key}"


def compile_graph(
    chooser: patches.Chooser, key: str, graph: GraphModule, inputs: Sequence[Any], mode: str | None
) -> Any:
    """Compiles with Inductor. `chooser` is not called if the caches hold this graph under `key`."""
    options = {**_options(mode), "custom_partitioner_fn": Partitioner(key)}
    with patches.choosing(chooser):
        return compile_fx.compile_fx(
            graph, inputs, inner_compile=patches.generating_planned_code(), config_patches=options
        )


def compile_plainly(function: Any, mode: str | None) -> Any:
    options = {**_options(mode), "custom_partitioner_fn": None}
    return torch.compile(function, dynamic=False, options=options)


def _options(mode: str | None) -> dict[str, Any]:
    return dict(torch._inductor.list_mode_options(mode or "default"))


def uses_cuda_graphs(mode: str | None) -> bool:
    """Whether `mode` or Inductor's settings turn CUDA graphs on. Raises for an unknown mode."""
    return bool(_options(mode).get("triton.cudagraphs", torch._inductor.config.triton.cudagraphs))


def cache_folder() -> Path | None:
    return None if torch._inductor.config.force_disable_caches else Path(cache_dir())


def uncompiled(function: Any) -> Any:
    if isinstance(function, torch._dynamo.OptimizedModule):
        return function._orig_mod
    return torch._dynamo.eval_frame.innermost_fn(function)


def never_falling_back() -> Any:
    """Lifts the recompile limits, past which PyTorch would run the step eagerly, with no plan."""
    return torch._dynamo.config.patch(recompile_limit=1 << 30, accumulated_recompile_limit=1 << 30)


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def is_whole_step() -> bool:
    """Whether the graph being compiled is all of the call that `torch.compile` was given."""
    try:
        output = InstructionTranslator.current_tx().output
    except AttributeError:
        # Dynamo is not tracing, so there are no breaks.
        return True
    # DistributedDataParallel has a graph cut into one piece for each bucket of gradients.
    is_bucket = getattr(output.tracing_context, "ddp_optimizer_ctx", None) is not None
    if is_bucket or output.compile_subgraph_reason.graph_break:
        return False
    # The graph after a break is compiled with the function that broke still on the stack.
    for frame in itertools.takewhile(lambda it: it.f_code.co_name != "compile_wrapper", _callers()):
        module = frame.f_globals.get("__name__")
        if module == "torch._dynamo.convert_frame":
            is_direct = True
        elif module != "torch.nn.modules.module":
            is_direct = False
    return is_direct


def keep_out_of_cache() -> None:
    """Keeps the graph being compiled out of the AOTAutograd cache, so it is always planned."""
    for frame in _callers():
        if frame.f_globals.get("__name__", "").startswith("torch._functorch"):
            settings = frame.f_locals.get("aot_config")
            if hasattr(settings, "cache_info"):
                object.__setattr__(settings, "cache_info", None)
