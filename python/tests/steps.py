"""Small training steps, and a measure of their memory that shares no code with the package."""

import json
import os
import tempfile
from pathlib import Path

import torch
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._inductor import compile_fx
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


def skip_code_generation(assign=setattr):
    """Partitions as usual and runs the graphs as they are, unless HAVERSACK_INDUCTOR is set."""

    def boxed(graph):
        def run(arguments):
            return torch.fx.Interpreter(graph).boxed_run(arguments)

        run._boxed_call = True
        return run

    def compile_quickly(graph, inputs, **_):
        def partition(*arguments, **options):
            chosen = torch._inductor.config.custom_partitioner_fn
            return (chosen or min_cut_rematerialization_partition)(*arguments, **options)

        compiler = aot_autograd(
            fw_compiler=lambda it, _: boxed(it),
            partition_fn=partition,
            keep_inference_input_mutations=True,
        )
        with torch._functorch.config.patch(enable_autograd_cache=False):
            return compiler(graph, inputs)

    if not os.environ.get("HAVERSACK_INDUCTOR"):
        assign(compile_fx, "compile_fx", compile_quickly)


def traced_frames():
    return torch._dynamo.utils.counters["frames"]["ok"]


class Layer(nn.Module):
    def __init__(self, dropout=0.0, attends=False, norms=False, breaks=False):
        super().__init__()
        self.dropout, self.attends, self.breaks = dropout, attends, breaks
        self.norm = nn.BatchNorm1d(16) if norms else nn.Identity()
        self.up, self.down = nn.Linear(16, 64), nn.Linear(64, 16)

    def forward(self, x):
        h = self.norm(x)
        if self.attends:
            heads = h.view(-1, 2, 16, 16)
            h = functional.scaled_dot_product_attention(heads, heads, heads).reshape(x.shape)
        h = self.down(functional.dropout(functional.gelu(self.up(h)), self.dropout))
        if self.breaks:
            torch._dynamo.graph_break()
        return x + torch.tanh(h)


class Net(nn.Module):
    def __init__(self, layers=6, checkpoints=(), is_tied=False, halves=False, **options):
        super().__init__()
        self.layers = nn.ModuleList(Layer(**options) for _ in range(layers))
        self.checkpoints, self.halves = checkpoints, halves
        if is_tied:
            self.layers[-1].up.weight = self.layers[0].up.weight

    def through(self, x, places):
        for place in places:
            layer = self.layers[place]
            x = checkpoint(layer, x, use_reentrant=False) if place in self.checkpoints else layer(x)
        return x

    def forward(self, x):
        count = len(self.layers)
        x = self.through(x, range(count // 2))
        if self.halves:
            torch._dynamo.graph_break()
        return self.through(x, range(count // 2, count)).float().square().mean()


def batch(rows=2048):
    return torch.randn(rows, 16)


def peak_of(step, model, *arguments, before=lambda: None):
    model.zero_grad()
    step(*arguments).backward()
    model.zero_grad()
    before()
    with torch.profiler.profile(profile_memory=True, acc_events=True) as profile:
        step(*arguments).backward()
    with tempfile.TemporaryDirectory() as folder:
        profile.export_chrome_trace(f"{folder}/trace.json")
        events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
    events = sorted((it for it in events if it.get("name") == "[memory]"), key=lambda it: it["ts"])
    totals = [it["args"]["Total Allocated"] for it in events]
    return max(totals) - (totals[0] - events[0]["args"]["Bytes"])


def outcome(step, model, *arguments):
    """The gradients and the buffers after one seeded step, as one vector."""
    before = {name: value.clone() for name, value in model.state_dict().items()}
    model.zero_grad()
    torch.manual_seed(1)
    step(*arguments).backward()
    found = [*(it.grad for it in model.parameters()), *model.buffers()]
    found = [it.flatten().float().clone() for it in found]
    model.load_state_dict(before)
    gradients = len(list(model.parameters()))
    return torch.cat(found[:gradients]), torch.cat([torch.zeros(1), *found[gradients:]])


def agree(step, other, model, *arguments, tolerance=1e-5):
    pairs = zip(outcome(step, model, *arguments), outcome(other, model, *arguments), strict=True)
    return all(
        (found - expected).norm() <= tolerance * expected.norm() for found, expected in pairs
    )
