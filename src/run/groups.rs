//! Puts group rows on the right engine.

use super::job::{Effort, Needs};
use super::rates::{host_rate, seconds};
use super::state::Run;
use crate::Backend;
use crate::base::Flow;
use crate::dense::{GroupEngine, GroupFrame, choose_alternatives};
use crate::engines::cpu::CpuGroups;
use crate::engines::reference::Reference;

const ADVICE: &str = "dense rows take that, so raise the memory limit, round the columns that have limits, or leave the algorithm and the back end to auto";

/// The memory that the host's rows take: one for each half, and for the reference one more.
pub(crate) fn host_bytes(frame: &GroupFrame<'_>, backend: Backend) -> u64 {
    match backend {
        Backend::Reference => frame.cells().saturating_mul(24),
        _ => frame.row_bytes().saturating_mul(2),
    }
}

pub(crate) fn effort(frame: &GroupFrame<'_>) -> Effort {
    let cells = frame.candidates().saturating_mul(frame.width().bytes() / 4);
    let (host_bytes, steps) = (host_bytes(frame, Backend::Cpu), frame.groups.len());
    Effort { host_cells: cells, device_cells: cells, host_bytes, steps }
}

pub(crate) fn needs(run: &Run<'_>, frame: &GroupFrame<'_>) -> Flow<Needs> {
    let (effort, cells) = (effort(frame), frame.candidates());
    if let Some(needs) = run.placement.forecast_groups(run.host(), frame, effort)? {
        let shortage = run.memory.require(needs.bytes, "raise the memory limit").err();
        return Ok(Needs { cells, obstacle: needs.obstacle.or(shortage), ..needs });
    }
    let bytes = host_bytes(frame, run.options().backend);
    let seconds = seconds(effort.host_cells as f64, host_rate(run.setup, run.host()))?;
    let obstacle = run.memory.require(bytes, ADVICE).err();
    Ok(Needs { bytes, host_bytes: bytes, cells, seconds, obstacle, ..Needs::default() })
}

/// Runs `work` on the engine of `backend`. Where that is not the host's, it gets the host's too.
fn with_engine<T>(
    run: &Run<'_>,
    (frame, backend): (&GroupFrame<'_>, Backend),
    mut work: impl FnMut(&mut dyn GroupEngine, Option<&mut dyn GroupEngine>) -> Flow<T>,
) -> Flow<T> {
    let mut host = CpuGroups { level: run.setup.cpu.level, host: run.host() };
    let (cells, groups, candidates) = (frame.cells(), frame.groups.len(), frame.candidates());
    run.watch.log(|| {
        format!("rows of {cells} cells, for {groups} groups and about {candidates} candidates")
    });
    run.watch.expect_cells(candidates);
    if matches!(backend, Backend::Auto | Backend::Gpu)
        && let Some(answer) =
            run.placement.offload_groups(run.host(), frame, effort(frame), |device| {
                work(device, Some(&mut host))
            })?
    {
        return Ok(answer);
    }
    run.memory.require(host_bytes(frame, backend), ADVICE)?;
    match backend {
        Backend::Reference => work(&mut Reference { memory: &run.memory, watch: &run.watch }, None),
        _ => work(&mut host, None),
    }
}

/// Each group's alternative in a best selection, if there is one.
pub(crate) fn choose(
    run: &Run<'_>,
    root: &GroupFrame<'_>,
    backend: Backend,
) -> Flow<Option<Vec<usize>>> {
    with_engine(run, (root, backend), |engine, mut host| {
        choose_alternatives(root, |frame, is_root| {
            let cutoffs = run.setup.cutoffs;
            let is_small = || {
                frame.row_bytes() <= cutoffs.row_bytes
                    && frame.candidates()
                        < cutoffs.cells.saturating_mul(frame.groups.len() as u64) / 16
            };
            match host.as_mut().filter(|_| !is_root && is_small()) {
                Some(host) => host.split(frame),
                None => engine.split(frame),
            }
        })
    })
}

/// Each cell at which the frame's row rises above all before it, and its value.
pub(crate) fn steps(
    run: &Run<'_>,
    frame: &GroupFrame<'_>,
    backend: Backend,
) -> Flow<Vec<(u64, u64)>> {
    with_engine(run, (frame, backend), |engine, _| {
        let (mut steps, mut lease, mut at, mut least) =
            (Vec::new(), run.memory.empty_lease(), 0, frame.base);
        engine.whole_row(frame, &mut |cell| {
            if cell >= least {
                lease.reserve(&mut steps, 1)?;
                steps.push((at, cell - frame.base));
                least = cell + 1;
            }
            at += 1;
            Ok(())
        })?;
        Ok(steps)
    })
}
