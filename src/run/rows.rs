//! Puts dense rows on the right engine.

use super::dense_plan::{Allowance, BYTES_PER_ITEM, DensePlan};
use super::job::{DenseJob, Needs};
use super::rates::{host_rate, seconds};
use super::state::Run;
use crate::base::{Bytes, Flow, Item};
use crate::dense::hirschberg::{self, Offload};
use crate::dense::{Engine, Frame, Steps, Task, Width, check_values};
use crate::engines::cpu::{self, CpuEngine};
use crate::engines::reference::Reference;
use crate::platform::memory::Lease;
use crate::problem::greedy::Fractional;
use crate::{Backend, Result};

/// Up to this many items, planning is instant and precedes any refusal, which then states the full need.
const FEW_ITEMS: usize = 1 << 17;

pub(crate) fn require_room_to_plan(run: &Run<'_>, items: &[Item]) -> Result<()> {
    let bytes = if items.len() > FEW_ITEMS { items.len() as u64 * BYTES_PER_ITEM } else { 0 };
    run.memory.require(bytes, "raise the memory limit, or use the auto algorithm")
}

/// The frame of all the items. Sorting millions takes seconds, so this can be stopped.
pub(crate) fn whole_frame(run: &Run<'_>, items: &mut [Item], capacity: u64) -> Flow<Frame> {
    let bound = Fractional::partition(items, capacity).dantzig_bound();
    run.watch.sort(items, Item::by_weight)?;
    Ok(Frame::new(items, capacity, bound))
}

/// As [`whole_frame`], for a solve.
pub(crate) fn root(run: &Run<'_>, mut items: Vec<Item>, capacity: u64) -> Flow<Frame> {
    require_room_to_plan(run, &items)?;
    whole_frame(run, &mut items, capacity)
}

pub(crate) fn job<'f>(
    run: &Run<'_>,
    root: &'f Frame,
    task: Task,
    backend: Backend,
) -> DenseJob<'f> {
    let explicit = run.memory.is_explicit();
    let plan = |bytes| DensePlan::new(root, task, backend, Allowance { bytes, explicit });
    let ideal = plan(u64::MAX);
    let on_host = match run.memory.room(ideal.bytes) {
        room if room == ideal.bytes => ideal,
        room => plan(room),
    };
    DenseJob { root, task, on_host }
}

pub(crate) fn needs(run: &Run<'_>, job: &DenseJob<'_>) -> Flow<Needs> {
    if let Some(needs) = run.placement.forecast(run.host(), job)? {
        let obstacle = run.memory.require(needs.bytes, job.advice(needs.parked_bytes)).err();
        return Ok(Needs { obstacle, ..needs });
    }
    let DensePlan { least_bytes, bytes, cells, .. } = job.on_host;
    let is_wide = job.root.width() == Width::Wide && run.options().backend != Backend::Reference;
    let rate = host_rate(run.setup, run.host());
    let seconds = seconds(cells as f64 * if is_wide { 2.0 } else { 1.0 }, rate)?;
    let obstacle = run.memory.require(least_bytes, job.advice(0)).err();
    Ok(Needs { bytes, host_bytes: bytes, cells, seconds, obstacle, ..Needs::default() })
}

/// Logs a job, and leases the memory that it needs apart from its rows.
fn begin<'r>(
    run: &'r Run<'_>,
    job: &DenseJob<'_>,
    plan: DensePlan,
    place: &str,
) -> Flow<Lease<'r>> {
    run.watch.log(|| {
        let (bits, bytes) = (8 * job.root.width().bytes(), Bytes(plan.bytes));
        format!("about {} updates of {bits}-bit cells on the {place}, in {bytes}", plan.cells)
    });
    run.watch.expect_cells(plan.cells);
    Ok(run.memory.lease(plan.overhead)?)
}

pub(crate) fn dense_rows(run: &Run<'_>, root: &Frame, task: Task) -> Flow<Vec<Item>> {
    let Run { setup, memory, watch, .. } = run;
    let poll = || if root.items().len() > FEW_ITEMS { watch.poll() } else { Ok(()) };
    poll()?;
    let job = job(run, root, task, setup.options.backend);
    let solve = |device: Option<Offload<'_>>, plan: DensePlan| {
        let _lease = begin(run, &job, plan, if device.is_some() { "GPU" } else { "CPU" })?;
        poll()?;
        #[cfg(test)]
        let plan = DensePlan { leaf_bytes: setup.leaf_bytes.unwrap_or(plan.leaf_bytes), ..plan };
        if setup.options.backend == Backend::Reference {
            return hirschberg::solve(root, task, &mut Reference { memory, watch }, device);
        }
        let mut host = CpuEngine::new(&setup.cpu, plan.leaf_bytes, memory, watch);
        hirschberg::solve(root, task, &mut host, device)
    };
    let on_device = |engine: &mut dyn Engine, plan| {
        solve(Some(Offload { engine, cutoffs: setup.cutoffs }), plan)
    };
    if !root.is_trivial()
        && let Some(selected) = run.placement.offload(run.host(), &job, on_device)?
    {
        return Ok(selected);
    }
    memory.require(job.on_host.least_bytes, job.advice(0))?;
    solve(None, job.on_host)
}

/// Runs `question`, which reads the job's one row, on the GPU if the job goes there and else on the CPU.
fn ask<T>(
    run: &Run<'_>,
    job: &DenseJob<'_>,
    question: impl Fn(&mut dyn Engine) -> Flow<T>,
) -> Flow<T> {
    let answer = |engine: &mut dyn Engine, plan, place| {
        let _lease = begin(run, job, plan, place)?;
        question(engine)
    };
    if !job.root.items().is_empty()
        && let Some(answer) =
            run.placement.offload(run.host(), job, |engine, plan| answer(engine, plan, "GPU"))?
    {
        return Ok(answer);
    }
    run.memory.require(job.on_host.least_bytes, job.advice(0))?;
    let mut host = CpuEngine::new(&run.setup.cpu, job.on_host.bytes, &run.memory, &run.watch);
    answer(&mut host, job.on_host, "CPU")
}

/// The best value at each of `cells`; see [`Engine::values`].
pub(crate) fn dense_values(run: &Run<'_>, job: &DenseJob<'_>, cells: &[u64]) -> Flow<Vec<u64>> {
    ask(run, job, |engine| {
        let values = engine.values(job.root, cells)?;
        check_values(job.root, cells.iter().copied().zip(values.iter().copied()))?;
        Ok(values)
    })
}

/// Every step of the job's row.
pub(crate) fn dense_steps<'r>(run: &'r Run<'_>, job: &DenseJob<'_>) -> Flow<Steps<'r>> {
    ask(run, job, |engine| {
        let mut steps = Steps::new(&run.memory, &run.watch);
        engine.steps(job.root, &mut steps)?;
        check_values(job.root, steps.list.iter().copied())?;
        Ok(steps)
    })
}

/// Computes the frame's row on the CPU; see [`CpuEngine::with_row`].
pub(crate) fn with_row<T>(
    run: &Run<'_>,
    frame: &Frame,
    least: u64,
    read: impl FnOnce(&dyn Fn(u64) -> u64) -> T,
) -> Flow<T> {
    CpuEngine::new(&run.setup.cpu, cpu::whole_row_bytes(frame), &run.memory, &run.watch)
        .with_row(frame, least, read)
}
