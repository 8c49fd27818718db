"""What can be checked of CUDA with no card: graphs of fake tensors, and a stand-in allocator."""

import operator
from types import SimpleNamespace

import pytest
import torch
from torch._higher_order_ops.triton_kernel_wrap import triton_kernel_wrapper_functional
from torch._subclasses import FakeTensorMode

from haversack.torch import _devices, _operators, _random_ops
from haversack.torch._graph import Translation
from haversack.torch._plans import frontier
from haversack.torch._private.nodes import Joint

aten, MIB = torch.ops.aten, 1 << 20


def fake(*shape, dtype=torch.bfloat16):
    with FakeTensorMode():
        return torch.empty(shape, dtype=dtype, device="cuda")


def add(graph, target, value, *arguments, **options):
    is_input = isinstance(target, str)
    node = (
        graph.placeholder(target) if is_input else graph.call_function(target, arguments, options)
    )
    node.meta["val"] = value
    return node


def called(target, result, *shapes):
    graph = torch.fx.Graph()
    return add(graph, target, result, *(add(graph, "x", fake(*shape)) for shape in shapes))


@pytest.mark.parametrize("kernel", ["flash", "efficient", "cudnn"])
def test_attention_with_grouped_queries_is_counted(kernel, monkeypatch):
    target = getattr(aten, f"_scaled_dot_product_{kernel}_attention")
    # The formula of PyTorch 2.10 and 2.11 asserts on these shapes.
    monkeypatch.setitem(_operators.flop_registry, target, lambda *_, **__: pytest.fail())
    shapes = (2, 8, 64, 16), (2, 2, 64, 16), (2, 2, 64, 16)
    node = called(target.default, (fake(*shapes[0]),), *shapes)
    assert _operators.flops(node) == 4 * 2 * 8 * 64 * 64 * 16


@pytest.mark.parametrize(
    ("left", "right", "times"),
    [((64, 16), (4, 16, 32), 1), ((64, 16), (16, 32), 1), ((4, 64, 16), (4, 16, 32), 4)],
)
def test_a_mixture_of_experts_is_not_free(left, right, times):
    node = called(aten._grouped_mm.default, fake(64, 32), left, right)
    assert _operators.flops(node) == times * 2 * 64 * 16 * 32 and _operators.cost(node)
    assert _operators.fusion(node) == "opaque"


def test_a_users_triton_kernel_is_never_run_again():
    graph, value = torch.fx.Graph(), fake(1024)
    x, tangent = (add(graph, name, value) for name in ("primals_1", "tangents_1"))
    launch = add(graph, triton_kernel_wrapper_functional, {"out": value}, kwargs={"x": x})
    noise = add(graph, operator.getitem, value, launch, "out")
    loss = add(graph, aten.sum.default, fake(), noise)
    gradient = add(graph, aten.mul.Tensor, value, tangent, noise)
    graph.output([loss, gradient])
    forward, backward = {x, launch, noise, loss}, [tangent, gradient]
    joint = Joint(list(graph.nodes), [x], forward, backward, 0, lambda _: [x])
    translation = Translation(joint)
    for plan in frontier(translation.graph):
        assert translation.nodes_to_save(plan.saved) == [noise] and plan.peak >= 2 * 2048
    assert noise in _random_ops.choose_safely(joint)


@pytest.fixture
def cards(monkeypatch):
    """Two cards. Each call of `allocate` takes a block that the allocator did not round."""
    stats = [{}, {}]

    def allocate(index, size):
        added = {
            "allocated_bytes.all": size,
            "requested_bytes.all": size,
            "allocation.large_pool": 1,
        }
        for name, more in added.items():
            now = stats[index].get(f"{name}.current", 0) + more
            stats[index] |= {f"{name}.current": now, f"{name}.peak": now}

    allocator = SimpleNamespace(
        reset_peak_memory_stats=lambda _: None,
        memory_stats=lambda it: dict(stats[it.index]),
        mem_get_info=lambda it: ((1000 - 500 * it.index) * MIB, 0),
        memory_reserved=lambda _: 30 * MIB,
        memory_allocated=lambda _: 10 * MIB,
    )
    monkeypatch.setattr(_devices, "_allocator", lambda _: allocator)
    return [torch.device("cuda", index) for index in range(2)], allocate


def test_the_peak_is_the_fullest_cards_and_allows_for_rounding(cards):
    devices, allocate = cards
    allocate(1, 100 * MIB)

    def step():
        allocate(0, 5 * MIB), allocate(1, 3 * MIB), allocate(1, 4 * MIB)

    assert _devices.peak_during(step, devices) == (7 + 2) * MIB


def test_auto_leaves_room_for_the_optimizer_on_the_fullest_card(cards):
    def parameter(count, is_trained):
        size = {"numel": lambda: count, "element_size": lambda: 2}
        return SimpleNamespace(requires_grad=is_trained, device=cards[0][1], **size)

    room = _devices.room_for_a_step([parameter(20 * MIB, True), parameter(MIB, False)], cards[0])
    assert 0.93 <= room / ((0.9 * 520 - 200) * MIB) <= 1
    with pytest.raises(MemoryError, match=r"cuda:1 has 520\.00 MiB free"):
        _devices.room_for_a_step([parameter(50 * MIB, True)], cards[0])


def test_mps_is_refused_with_the_way_out():
    with pytest.raises(NotImplementedError, match="Planner"):
        _devices.accelerators([SimpleNamespace(device=torch.device("mps"))])
