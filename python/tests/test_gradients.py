"""Random operations must give the gradients of budget 1, at any budget."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch._functorch import config
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import haversack.torch
from haversack.torch import _knapsack


def dropouts(count):
    def forward(x, weight):
        for _ in range(count):
            x = functional.dropout(torch.tanh(x @ weight), 0.3) @ weight
        return x

    return forward


def attention(x, weight):
    heads = (x @ weight).view(2, 2, 8, -1)
    mixed = functional.scaled_dot_product_attention(heads, heads, heads, dropout_p=0.2)
    return torch.tanh(mixed.reshape(x.shape) @ weight) @ weight


def noise(x, weight):
    x = torch.tanh((x * torch.randn_like(x)) @ weight)
    x = torch.tanh((x * torch.bernoulli(torch.full_like(x, 0.7))) @ weight)
    return (x * torch.empty_like(x).uniform_()) @ weight


def checkpointed(x, weight):
    return dropouts(1)(checkpoint(dropouts(1), x, weight, use_reentrant=False), weight)


def gradient(forward, budget, backend, solver=None):
    torch._dynamo.reset()
    torch.manual_seed(0)
    x, weight = torch.randn(32, 16), (torch.randn(16, 16) / 4).requires_grad_()
    solver = solver or haversack.torch.Solver()
    with config.patch(activation_memory_budget_solver=solver, activation_memory_budget=budget):
        output = torch.compile(forward, backend=backend, fullgraph=True)(x, weight)
        output.square().sum().backward()
    return weight.grad


def is_right(forward, budget, backend, solver=None):
    found, expected = gradient(forward, budget, backend, solver), gradient(forward, 1.0, backend)
    return (found - expected).norm() <= 1e-5 * expected.norm()


@pytest.mark.parametrize("forward", [dropouts(1), dropouts(6), attention, noise, checkpointed])
def test_under_aot_eager(forward):
    assert [b for b in [0.0, 0.02, 0.2, 0.5, 0.9] if not is_right(forward, b, "aot_eager")] == []


@pytest.mark.parametrize("forward", [dropouts(1), dropouts(6)])
def test_under_inductor(forward):
    assert [b for b in [0.0, 0.1] if not is_right(forward, b, "inductor")] == []


def test_a_users_passes_still_run():
    ran = []
    with (
        config.patch(joint_custom_pass=lambda graph, _: ran.append("joint") or graph),
        torch._inductor.config.patch(
            joint_custom_post_pass=lambda _: ran.append("inductor"), force_disable_caches=True
        ),
    ):
        assert is_right(dropouts(1), 0.1, "inductor")
    assert ran == ["joint", "inductor"] * 2


def test_a_cache_warmed_without_the_guard_is_not_used(tmp_path):
    def run(setup):
        code = f"from test_gradients import *; {setup}"
        code += "; print(bool(is_right(dropouts(1), 0.0, 'inductor', solver)))"
        environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
        options = {"cwd": Path(__file__).parent, "env": environment, "text": True}
        return subprocess.check_output([sys.executable, "-c", code], **options).strip()

    # Should PyTorch mend this, the first run will say so, and the guard can go.
    assert [run("solver = 'dp'"), run("solver = None")] == ["False", "True"]


@pytest.mark.parametrize(
    "name", ["dp_knapsack", "dp_knapsack_sliding_hirschberg", "greedy_knapsack", "ilp_knapsack"]
)
def test_each_function_serves_as_the_solver_with_the_guard(name, monkeypatch):
    asked, choose = [], _knapsack.choose
    monkeypatch.setattr(_knapsack, "choose", lambda *a, **k: asked.append(k) or choose(*a, **k))
    solver = getattr(haversack.torch, name)
    assert all(is_right(dropouts(2), budget, "aot_eager", solver) for budget in (0.0, 0.2))
    assert asked == [{"algorithm": "greedy" if "greedy" in name else "auto"}]
    assert pickle.loads(pickle.dumps(solver)) is solver is getattr(haversack.torch, name)


def noisy_operator(name, tags):
    torch.library.define(f"test::{name}", "(Tensor x) -> Tensor", tags=tags)
    torch.library.impl(f"test::{name}", "default", torch.rand_like)
    torch.library.register_fake(f"test::{name}", torch.empty_like)
    draw = getattr(torch.ops.test, name)
    return lambda x, weight: torch.tanh((x * draw(x)) @ weight) @ weight


def test_a_custom_operator_is_guarded_if_it_says_that_it_is_random_and_warned_of_if_not():
    assert is_right(noisy_operator("tagged", torch.Tag.nondeterministic_seeded), 0.0, "aot_eager")
    with pytest.warns(RuntimeWarning, match="test.untagged"):
        gradient(noisy_operator("untagged", ()), 0.0, "aot_eager")
