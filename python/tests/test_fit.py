import dataclasses
import pickle
import random
import re
from pathlib import Path

import pytest
import torch
from steps import Net, agree, batch, peak_of, traced_frames
from torch import nn

import haversack.torch
from haversack.torch import PeakError, PeakWarning, _devices, fit

pytestmark = pytest.mark.filterwarnings("error::haversack.torch.PeakWarning")
quick = pytest.mark.usefixtures("quick_compiles")


def lowest(model, *arguments):
    with pytest.raises(PeakError) as refusal:
        fit(model, arguments, peak=1, dynamic=False)
    return refusal.value.lowest_peak


def test_under_inductor_a_model_with_dropout_fits_and_keeps_its_gradients():
    torch.manual_seed(0)
    model, x = Net(layers=6, dropout=0.2), batch(5000)
    unplanned = torch.compile(model)
    limit = peak_of(unplanned, model, x) // 2
    step = fit(model, (x,), peak=limit)
    assert peak_of(step, model, x) <= step.report.measured_peak <= limit == step.report.limit
    assert 0 < step.report.recomputed < 1 and step.report.compiles <= 4
    assert agree(step, unplanned, model, x)
    assert re.match(
        r"limit [\d.]+ MiB, measured .*estimated .*% of forward FLOPs", str(step.report)
    )

    # Sums of fewer than 4,096 floats, and a batch of 1, are compiled apart by default.
    frames = traced_frames()
    assert all(peak_of(step, model, batch(rows)) <= limit for rows in (777, 2, 1))
    assert traced_frames() == frames

    # The backward pass overwrites what was saved, so it must be given copies.
    def gradient(loss, **options):
        return torch.autograd.grad(loss, model.layers[0].up.weight, **options)[0]

    loss = step(x)
    first, second = (gradient(loss, retain_graph=True) for _ in range(2))
    assert torch.equal(first, second) and torch.equal(first, gradient(loss))
    assert peak_of(step, model, x) <= limit


def test_under_inductor_a_tied_weight_does_not_keep_the_logits_gradient():
    tied, middle = (torch.randn(1024, 8).requires_grad_() for _ in range(2))

    def step(tokens):
        hidden = nn.functional.embedding(tokens, tied) @ middle.T @ middle
        return nn.functional.linear(hidden, tied).square().sum()

    assert lowest(step, torch.arange(512)) < 1.5 * 512 * 1024 * 4


@quick
@pytest.mark.parametrize(
    "options",
    [
        {"dropout": 0.3, "attends": True, "norms": True, "is_tied": True},
        {"dropout": 0.3, "checkpoints": (1, 2)},
        {"dropout": 0.3, "norms": True, "halves": True},
        {"dropout": 0.3, "breaks": True},
    ],
    ids=",".join,
)
def test_the_lowest_peak_can_be_asked_for_and_keeps_the_gradients(options):
    model, x = Net(**options), batch()
    unplanned, limit = torch.compile(model), lowest(model, x)
    step = fit(model, (x,), peak=limit, dynamic=False)
    assert peak_of(step, model, x) <= limit < 0.75 * peak_of(unplanned, model, x)
    assert agree(step, unplanned, model, x)
    assert (step.report.graphs > 1) == ("halves" in options or "breaks" in options)


@quick
def test_under_autocast():
    model, x = Net(layers=4), batch(512)

    def cast(x):
        with torch.autocast("cpu"):
            return model(x)

    step = fit(cast, (x,), peak=lowest(cast, x), dynamic=False)
    assert step.report.recomputed and agree(step, torch.compile(cast), model, x, tolerance=0.01)


@quick
@pytest.mark.parametrize("options", [{}, {"breaks": True}], ids=",".join)
def test_a_looser_limit_recomputes_less(options):
    model, x = Net(**options), batch()
    low, high = lowest(model, x), peak_of(torch.compile(model), model, x)
    limits = (low, (2 * low + high) // 3, high * 5 // 4)
    steps = [fit(model, (x,), peak=limit, dynamic=False) for limit in limits]
    assert all(peak_of(step, model, x) <= step.report.limit for step in steps)
    most, some, none = (step.report.recomputed for step in steps)
    assert most >= some >= none == 0 < most


@quick
def test_a_checkpoint_region_is_kept_under_any_limit():
    step = fit(Net(layers=4, checkpoints=(0, 1)), (batch(),), peak="1GiB")
    assert step.report.recomputed == 0.5


@quick
def test_a_share_is_of_the_unplanned_peak():
    model, x = Net(), batch()
    step = fit(model, (x,), peak=0.6)
    assert step.report.limit == int(0.6 * peak_of(torch.compile(model), model, x))


@quick
@pytest.mark.parametrize("peak", [1, "1GiB"])
def test_everything_is_left_as_it_was(peak):
    model, x = Net(layers=2, dropout=0.3, norms=True, halves=True), batch().requires_grad_()
    calls, stepped = torch.zeros(()), []

    def train(x, scale):
        calls.add_(1)
        scale.mul_(2)
        return model(x * scale)

    first, second = model.layers[0].up.weight, model.layers[1].up.weight
    first.grad = gradient = torch.ones_like(first)
    second.register_post_accumulate_grad_hook(stepped.append)
    made, scale = x * x, torch.ones(16)
    before = [it.clone() for it in (*model.state_dict().values(), torch.get_rng_state())]
    python_state = random.getstate()
    try:
        fit(train, (made, scale), peak=peak)
    except PeakError:
        assert peak == 1
    assert all(map(torch.equal, before, (*model.state_dict().values(), torch.get_rng_state())))
    assert random.getstate() == python_state and calls == 0 and scale.eq(1).all() and not stepped
    assert first.grad is gradient and gradient.eq(1).all() and second.grad is x.grad is None
    model(made).backward()
    assert len(stepped) == 1 and x.grad is not None


@quick
def test_what_read_a_buffer_that_then_changed_is_not_recomputed():
    class Drifting(Net):
        def __init__(self):
            super().__init__(layers=3)
            self.register_buffer("shift", torch.ones(16))

        def forward(self, x):
            x = x + self.shift
            self.shift.mul_(3)
            return super().forward(x)

    model, x = Drifting(), batch()
    assert agree(fit(model, (x,), peak=lowest(model, x), dynamic=False), model, model, x)


@quick
def test_a_plan_serves_smaller_batches_and_a_larger_one_is_measured_or_planned_or_refused():
    model = Net(dropout=0.1)
    step = fit(model, (batch(1024),), peak=1.0)
    small, frames = step.report, traced_frames()
    for rows in (1000, 3, 517):
        assert peak_of(step, model, batch(rows)) <= small.limit and step.report is small
    assert traced_frames() == frames
    assert peak_of(step, model, batch(1536)) <= small.limit == step.report.limit
    assert step.report.recomputed > small.recomputed and step.report.compiles
    with pytest.raises(PeakError, match=r"lowest peak reached was [\d.]+ MiB. Give peak=\d+"):
        step(batch(32768))
    with torch.no_grad():
        assert step(batch(32768)) > 0
    with torch.profiler.profile(acc_events=True), pytest.warns(PeakWarning, match="profiler"):
        step(batch(2048))
    step(batch(1024))
    assert step.report is small


@quick
def test_a_larger_batch_that_fits_is_measured_and_not_compiled_even_after_graph_breaks():
    model, x = Net(layers=2, halves=True), batch(256)
    step = fit(model, (x,), peak="auto")
    frames, small, large = traced_frames(), step.report, batch(1024)
    assert peak_of(step, model, large) == step.report.measured_peak > small.measured_peak
    assert traced_frames() == frames


@quick
def test_a_size_that_the_code_fixes_gets_a_measured_step_of_its_own():
    model = Net(layers=3, norms=True)

    def train(x):
        return model(x) * [1.0, 2.0][x.shape[0] % 2]

    step = fit(train, (batch(1024),), peak=0.7)
    for rows in (1023, 512, 33, 1024):
        x = batch(rows)
        assert agree(step, train, model, x)
        assert peak_of(step, model, x) <= step.report.limit


@quick
def test_outputs_are_held_and_named_and_can_be_dropped():
    class Cache:
        def __init__(self, values):
            self.values = [values]

    model, head, x = Net(layers=1), nn.Linear(16, 512), batch()
    model.head = head

    def train(x):
        logits = head(x * model(x))
        return {
            "loss": logits.logsumexp(1).mean(),
            "logits": logits,
            "cache": Cache(x.repeat(9, 9)),
        }

    step = fit(train, (x,), peak="1GiB")
    assert dict(step.report.large_outputs) == {"logits": 4 << 20, "cache": 81 << 17}
    assert step.report.measured_peak > (2 * 4 << 20) + (81 << 17)
    with pytest.raises(PeakError, match=r"'logits' holds 4.00 MiB.*drop=\['logits', 'cache'\]"):
        fit(train, (x,), peak="18MiB")
    lean = fit(train, (x,), peak="18MiB", drop=["logits", "cache"])
    assert lean(x)["logits"] is None and not lean.report.large_outputs
    assert agree(lambda x: lean(x)["loss"], lambda x: train(x)["loss"], model, x)
    # An output that got no gradient when it was measured can still be given one.
    assert agree(lambda x: step(x)["logits"].mean(), lambda x: train(x)["logits"].mean(), model, x)
    with pytest.raises(ValueError, match="drop names 'logit'"):
        fit(train, (x,), peak="1GiB", drop="logit")


@quick
def test_arguments_reach_the_step_as_they_were_given():
    @dataclasses.dataclass
    class Inputs:
        made: torch.Tensor

    def train(inputs, losses, **parts):
        losses.append(model(inputs.made))
        return model(torch.cat(list(parts.values()), 1))

    model, x = Net(layers=1), batch(64).requires_grad_()
    inputs, losses, parts = Inputs(x * x), [], {"z": x.detach()[:, :8], "a": x.detach()[:, 8:]}
    step = fit(train, (inputs, []), parts, peak="1GiB")
    torch.testing.assert_close(step(inputs, losses, **parts), model(x))
    losses[0].backward()
    assert x.grad is not None


@quick
def test_more_selected_rows_than_were_measured_are_warned_of():
    model, x = Net(layers=1), batch(64)

    def train(x, is_kept):
        return model(torch.compiler.disable(lambda: x.repeat(8, 1)[is_kept.flatten()])())

    places = torch.arange(512).view(64, 8)
    step = fit(train, (x, places < 128), peak="1GiB")
    step(x, places < 100)
    with pytest.warns(PeakWarning, match="larger tensors"):
        step(x, places < 500)


@quick
def test_progress_is_shown_unless_it_is_turned_off(capsys):
    fit(Net(layers=1), (batch(),), peak="1GiB")
    assert re.search(r"(?s)compiling plan 1.*it takes.*measured", capsys.readouterr().err)
    fit(Net(layers=1), (batch(),), peak="1GiB", progress=False)
    assert "haversack" not in capsys.readouterr().err


@quick
def test_a_graph_that_was_not_measured_is_warned_of_and_a_reset_is_not():
    model, x = Net(layers=2), batch()
    step = fit(lambda x, times: model(x.repeat(times, 1)), (x, 1), peak="4MiB")
    torch._dynamo.reset()
    assert peak_of(step, model, x, 1) <= step.report.measured_peak
    with pytest.warns(PeakWarning, match="other graphs"):
        step(x, 3)


@quick
def test_sizes_that_keep_changing_stop_compiling_and_are_still_warned_of():
    model, x = Net(layers=1), batch()
    step = fit(lambda x, rows: model(x[:rows]), (x, 100), peak="4MiB")
    for rows in (*range(101, 112), 100, 2000):
        with pytest.warns(PeakWarning, match="other graphs") as told:
            step(x, rows).backward()
        assert not any("keeps compiling" in str(it.message) for it in told)


@quick
def test_code_that_is_not_compiled_is_named_and_counts_towards_a_share():
    layers, x = [nn.Sequential(nn.Linear(16, 16), nn.GELU()) for _ in range(4)], batch()

    def step(x):
        for layer in layers:
            x = layer(x)
            torch._dynamo.graph_break()
        return x.sum()

    with pytest.raises(PeakError, match=r"896\.00 KiB of activations cannot be planned"):
        fit(step, (x,), peak=0.5)
    with pytest.warns(PeakWarning, match="depend on the data"):
        assert "nothing is compiled" in str(fit(step, (x,), peak=1.0).report)


@quick
def test_outputs_that_are_no_loss_and_keywords():
    model = nn.Sequential(*Net().layers)
    step = fit(lambda *, rows: {"out": model(rows), "count": 3}, kwargs={"rows": batch()}, peak=0.6)
    assert peak_of(lambda x: step(rows=x)["out"].sum(), model, batch()) <= step.report.limit


@quick
def test_a_device_that_runs_out_of_memory_is_a_miss(monkeypatch):
    measure, room = _devices.peak_during, 3 << 20

    def within_room(*arguments):
        if (peak := measure(*arguments)) > room:
            if peak > 2 * room:
                raise RuntimeError("the backend raised") from torch.OutOfMemoryError()
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return peak

    monkeypatch.setattr(_devices, "peak_during", within_room)
    report = fit(Net(), (batch(),), peak="1GiB").report
    assert report.measured_peak <= room and report.compiles > 1
    with pytest.raises(PeakError, match="ran out of memory"):
        fit(Net(layers=2), (batch(16384),), peak="1GiB")


@pytest.mark.parametrize(
    "peak", [0, -1, 1.5, 6.0, 0.0, float("nan"), True, None, "", "0.5", "6 GeB", "50%"]
)
def test_a_limit_that_means_nothing_is_refused(peak):
    with pytest.raises(ValueError, match="peak is"):
        fit(Net(layers=1), (batch(),), peak=peak)


@quick
def test_other_mistakes_are_named():
    model, x = Net(layers=1), batch()
    with pytest.raises(TypeError, match="as a tuple"):
        fit(model, x, peak="1GiB")
    with pytest.raises(ValueError, match="return the loss"):
        fit(lambda x: model(x).detach(), (x,), peak="1GiB")
    with pytest.raises(ValueError, match="its own backward"):
        fit(lambda x: ((loss := model(x)).backward(), loss), (x,), peak="1GiB")
    assert all(it.grad is None for it in model.parameters())
    with pytest.raises(ValueError, match="CUDA graphs"):
        fit(model, (x,), peak="1GiB", mode="reduce-overhead")
    with (
        torch._inductor.config.patch({"triton.cudagraphs": True}),
        pytest.raises(ValueError, match="TORCHINDUCTOR_CUDAGRAPHS"),
    ):
        fit(model, (x,), peak="1GiB")
    with pytest.raises(NotImplementedError, match="no peak memory on meta"):
        fit(Net(layers=1).to("meta"), (x.to("meta"),), peak="1GiB")
    step = model.forward = fit(model, (x,), peak="1GiB")
    with pytest.raises(AttributeError, match="enable"):
        step.to("cpu")
    with pytest.raises(TypeError, match="enable"):
        model(x)
    with torch.no_grad(), pytest.raises(RuntimeError, match="no_grad"):
        fit(model, (x,), peak="1GiB")
    assert pickle.loads(pickle.dumps(PeakError(1, 2))).lowest_peak == 2


def test_one_folder_touches_pytorchs_private_modules():
    files = Path(haversack.__file__).parent.rglob("*.py")
    private = [it for it in files if re.search(r"\btorch(\.\w+)*\._(?!_)", it.read_text())]
    assert {it.parent.name for it in private} == {"_private"}
