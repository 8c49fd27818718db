//! A piece of dense work, before it is known where it will run.

use super::dense_plan::DensePlan;
use crate::dense::{Frame, Task};

pub(crate) struct DenseJob<'a> {
    pub root: &'a Frame,
    pub task: Task,
    pub on_host: DensePlan,
}

/// What a job needs when its rows are on a device.
pub(crate) struct OnDevice {
    /// Its bytes include the device's, where those come out of the host's memory.
    pub plan: DensePlan,
    pub host_bytes: u64,
    pub device_bytes: u64,
    pub parked_bytes: u64,
}

impl OnDevice {
    /// What to advise when the job does not fit in memory.
    pub fn advice(&self, job: &DenseJob<'_>) -> &'static str {
        match self.parked_bytes {
            1.. if job.task != Task::Table => {
                "raise the memory limit, or give the rows more device memory"
            }
            _ => job.advice(),
        }
    }
}

impl DenseJob<'_> {
    /// What to advise when the job does not fit in memory.
    pub fn advice(&self) -> &'static str {
        match self.task {
            Task::Table => {
                "raise the memory limit, or use the hirschberg or auto algorithm, which keep no table"
            }
            Task::Hirschberg | Task::Sweep => {
                "raise the memory limit, or use the auto algorithm on the cpu, which skips most cells"
            }
        }
    }

    /// Cell updates on a device, which divides all the way down and so does twice the root's.
    pub fn device_cells(&self) -> u64 {
        match self.task {
            Task::Hirschberg => self.root.split_cells().saturating_mul(2),
            Task::Table => self.root.split_cells(),
            Task::Sweep => self.on_host.cells,
        }
    }

    /// The job's time, in updates by the walk kernel. A table's kernel moves four times the memory.
    pub fn device_effort(&self) -> u64 {
        self.device_cells().saturating_mul(if self.task == Task::Table { 4 } else { 1 })
    }
}

/// What decides whether rows are worth a device.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "gpu"), allow(dead_code, reason = "only the choice of a device reads it"))]
pub(crate) struct Effort {
    /// The updates of 32-bit cells that the work equals, on each.
    pub host_cells: u64,
    pub device_cells: u64,
    /// The least memory in which the host could do it.
    pub host_bytes: u64,
    /// The items or groups, each of which costs the device some dispatches.
    pub steps: usize,
}

/// What group rows would take on a device.
#[derive(Default)]
pub(crate) struct GroupsOnDevice {
    pub name: String,
    pub bytes: u64,
    pub shares_memory: bool,
    pub time: Option<std::time::Duration>,
    pub obstacle: Option<crate::Error>,
}
