"""Two real processes with compiled graphs and unequal batches. Each rank runs this file."""

import copy
import datetime
import subprocess
import sys
import warnings

import pytest
import torch
import torch.distributed as ranks
from steps import Net, batch, peak_of, skip_code_generation
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel

from haversack.torch import PeakError, PeakWarning, Planner, _devices, enable, fit, report_of


def test_two_ranks(tmp_path):
    commands = ([sys.executable, __file__, rank, tmp_path] for rank in "01")
    runs = [subprocess.Popen(command) for command in commands]
    try:
        assert [run.wait(timeout=600) for run in runs] == [0, 0]
    finally:
        for run in runs:
            run.kill()


def gathered(value):
    values = [None, None]
    ranks.all_gather_object(values, value)
    return values


def assert_mean_gradients(step, model, plain, *batches):
    """The gradients are the ranks' mean of those of `plain`, summed over `batches`."""
    model.zero_grad(), plain.zero_grad()
    for x in batches:
        step(x).backward(), plain(x).backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        ranks.all_reduce(theirs.grad)
        whole = ours.grad.full_tensor() if hasattr(ours.grad, "full_tensor") else ours.grad
        torch.testing.assert_close(whole, theirs.grad / 2)


def replicas_try_different_numbers_of_plans(rank):
    plain = Net(layers=3, halves=True)
    model, x = DistributedDataParallel(copy.deepcopy(plain)), batch(2048 if rank else 64)
    with pytest.raises(PeakError) as refusal:
        fit(model, (x,), peak="1MiB", dynamic=False)
    lowest = refusal.value.lowest_peak
    assert gathered(lowest) == [lowest, lowest]
    step = fit(model, (x,), peak=lowest, dynamic=False)
    assert step.report.graphs > 1 and gathered(step.report.measured_peak) == [lowest, lowest]
    assert_mean_gradients(step, model, plain, x, x)


def enabled_replicas_fail_together(rank):
    inner = DistributedDataParallel(enable(Net(layers=1), peak="300KiB", dynamic=False))
    outer = enable(DistributedDataParallel(Net(layers=1)), peak="300KiB", dynamic=False)
    for model in (inner, outer):
        with pytest.raises(PeakError) as refusal:
            model(batch(4096 if rank else 8))
        assert len(set(gathered(refusal.value.lowest_peak))) == 1


def one_replica_meets_a_larger_batch_and_runs_out_of_memory(rank):
    plain = Net(layers=3, norms=True)
    model = DistributedDataParallel(enable(copy.deepcopy(plain), peak="1GiB"))
    measure = _devices.peak_during

    def within_room(*arguments):
        if (peak := measure(*arguments)) > 3 << 20:
            raise RuntimeError("CUDA out of memory")
        return peak

    _devices.peak_during = within_room
    assert_mean_gradients(model, model, plain, batch(256), batch(2048 if rank else 100), batch(9))
    _devices.peak_during = measure
    assert report_of(model).graphs


def replicas_with_a_static_graph(rank):
    plain = Net(layers=1)
    model = DistributedDataParallel(enable(copy.deepcopy(plain), peak="1GiB"), static_graph=True)
    for rows in (64, 128 << rank, 32):
        assert_mean_gradients(model, model, plain, batch(rows))


def a_step_that_communicates_is_measured_on_every_rank(rank):
    model, one = Net(layers=1), torch.ones(())

    def train(x, mask=None):
        torch.compiler.disable(ranks.all_reduce)(total := one.clone())
        return model(x if mask is None else x * mask) * total

    step = fit(train, (batch(64),), peak="1GiB")
    step(batch(512 if rank else 64)).backward()
    step(batch(64), **({"mask": batch(64)} if rank else {})).backward()


def shards_bring_their_group(rank):
    plain = Net(layers=2)
    model = copy.deepcopy(plain)
    for part in (*model.layers, model):
        fully_shard(part)
    step = fit(model, (batch(256 << rank),), peak="8MiB")
    assert len(set(gathered(step.report.measured_peak))) == 1
    assert_mean_gradients(step, model, plain, batch(256), batch(1024 if rank else 100))

    # Gradients that wait to be reduced must outlast a rehearsal.
    def accumulating(x):
        model.set_requires_gradient_sync(len(x) != 256)
        return step(x)

    assert_mean_gradients(accumulating, model, plain, batch(256), batch(2048 if rank else 100))


class Wide(torch.nn.Module):
    """Each layer's gradient fills a bucket."""

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(512, 512) for _ in range(4))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x).tanh()
        return x.square().mean()


def buckets_share_the_limit(rank):
    plain = Wide()
    model = DistributedDataParallel(enable(copy.deepcopy(plain), peak="16MiB"), bucket_cap_mb=1)
    assert_mean_gradients(model, model, plain, *(torch.rand(it << rank, 512) for it in (512, 99)))
    assert report_of(model).graphs > 1

    model, x = DistributedDataParallel(plain, bucket_cap_mb=1), torch.ones(512, 512)
    with torch._inductor.config.patch(custom_partitioner_fn=Planner("1GiB")):
        step = torch.compile(model)
        # The second step allocates the buckets again.
        step(x).backward()
        together = peak_of(step, model, x)
    torch._dynamo.reset()
    planner = Planner(together * 2 // 3)
    with torch._inductor.config.patch(custom_partitioner_fn=planner), pytest.raises(PeakError):
        torch.compile(model)(x)
    assert planner.report.planned_peak <= planner.report.limit


if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), sys.argv[2]
    patience = datetime.timedelta(seconds=240)
    ranks.init_process_group("gloo", f"file://{folder}/store", patience, world_size=2, rank=rank)
    torch.set_num_threads(1)
    torch._inductor.config.force_disable_caches = True
    warnings.simplefilter("error", PeakWarning)
    skip_code_generation()
    for case in (
        replicas_try_different_numbers_of_plans,
        enabled_replicas_fail_together,
        one_replica_meets_a_larger_batch_and_runs_out_of_memory,
        replicas_with_a_static_graph,
        a_step_that_communicates_is_measured_on_every_rank,
        shards_bring_their_group,
        buckets_share_the_limit,
    ):
        torch._dynamo.reset()
        torch.manual_seed(0)
        case(rank)
    ranks.destroy_process_group()
