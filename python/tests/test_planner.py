import os
import subprocess
import sys

import pytest
import torch
from steps import Net, agree, batch, peak_of

from haversack.torch import PeakError, Planner

quick = pytest.mark.usefixtures("quick_compiles")


def planned(model, planner, x, **options):
    """Compiled afresh, by one step."""
    step = torch.compile(lambda x: model(x), **options)
    with torch._inductor.config.patch(custom_partitioner_fn=planner, fx_graph_cache=False):
        step(x).backward()
    return step


@quick
def test_a_plan_lowers_the_peak_and_says_that_it_is_simulated():
    model, x, planner = Net(dropout=0.2, attends=True), batch(), Planner(peak=0.6)
    step, unplanned = planned(model, planner, x), torch.compile(model)
    assert planner.report.planned_peak <= planner.report.limit
    assert "not measured (estimated" in str(planner.report)
    assert peak_of(step, model, x) < 0.75 * peak_of(unplanned, model, x)
    assert agree(step, unplanned, model, x)


@quick
@pytest.mark.parametrize("options", [{}, {"halves": True}, {"breaks": True}], ids=",".join)
def test_graphs_keep_to_the_limit_together_or_raise(options):
    model, x = Net(**options), batch()
    step = planned(model, Planner("1GiB"), x)
    assert agree(step, model, model, x)
    # Each piece would keep to this limit alone. The layer with a break is compiled only once.
    limit = peak_of(step, model, x) * 2 // 3 if options else 1000
    torch._dynamo.reset()
    with pytest.raises(PeakError, match="in simulation"):
        planned(model, Planner(limit), x)


@quick
def test_a_larger_dynamic_size_is_planned_again():
    model, planner = Net(), Planner("3MiB")
    step, recomputed = torch.compile(lambda x: model(x), dynamic=True), []
    with torch._inductor.config.patch(custom_partitioner_fn=planner):
        for rows in (512, 300, 2048):
            step(batch(rows)).backward()
            recomputed.append(planner.report.recomputed)
    assert recomputed[0] == recomputed[1] < recomputed[2]


def test_the_cache_key_follows_the_limit():
    keys = [Planner(peak).uuid() for peak in ("1KiB", 1024, 1025, 1, 1.0)]
    assert keys[0] == keys[1] and len(set(keys)) == 4


def test_a_second_process_compiles_nothing_and_refuses_what_the_first_did(tmp_path):
    script = """
import gc, torch
from torch._dynamo.utils import counters
from torch._dynamo.variables import builder
from torch._functorch import partitioners
from torch._inductor import choices, compile_fx
from torch._inductor.codegen import cpp
from torch._inductor.fx_passes import post_grad

owners = partitioners, choices.InductorChoices, compile_fx, cpp.CppKernel, post_grad, builder
def functions():
    return [{name: it for name, it in vars(owner).items() if callable(it)} for owner in owners]
before = functions()
import haversack.torch
assert functions() == before

weight, x = torch.eye(64).requires_grad_(), torch.ones(256, 64)
step = haversack.torch.fit(lambda x: x @ weight @ weight @ weight, (x,), peak="1GiB")
misses = counters["inductor"]["fxgraph_cache_miss"]
print(step.report.compiles, misses, step.report.planned_peak > 0)
assert functions() == before

for peak in ("1GiB", 1):
    torch._dynamo.reset()
    counters.clear()
    torch._inductor.config.custom_partitioner_fn = haversack.torch.Planner(peak)
    try:
        torch.compile(lambda x: x @ weight @ weight)(x).backward(x)
        print(counters["aot_autograd"]["autograd_cache_hit"])
    except haversack.torch.PeakError:
        print("refused")
torch._functorch.config.activation_memory_budget_solver = haversack.torch.dp_knapsack
assert functions() != before
torch._functorch.config.activation_memory_budget_solver = "dp"
torch._inductor.config.custom_partitioner_fn = None
torch._dynamo.reset()
gc.collect()
assert functions()[0] == before[0]
"""
    settings = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path), "TORCH_TRACE": str(tmp_path / "trace")}

    def run():
        return subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | settings, text=True
        ).splitlines()

    assert [run(), run()] == [["1 2 True", "0", "refused"], ["0 0 True", "1", "refused"]]
