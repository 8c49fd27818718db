//! A piece of dense work, before it is known where it will run.

use super::dense_plan::DensePlan;
use crate::dense::{Frame, Task};

pub(crate) struct DenseJob<'a> {
    pub root: &'a Frame,
    pub task: Task,
    pub on_host: DensePlan,
}

/// What rows need, on the host or on a device.
#[derive(Default)]
pub(crate) struct Needs {
    pub device: Option<String>,
    /// What counts against the memory limit: the host's bytes, and the device's if it shares those.
    pub bytes: u64,
    pub host_bytes: u64,
    pub device_bytes: u64,
    pub parked_bytes: u64,
    pub cells: u64,
    /// Infinite where the rate cannot be measured.
    pub seconds: f64,
    pub obstacle: Option<crate::Error>,
}

impl DenseJob<'_> {
    /// What to advise when the job does not fit in memory.
    pub fn advice(&self, parked_bytes: u64) -> &'static str {
        match self.task {
            Task::Table => {
                "raise the memory limit, or use the hirschberg or auto algorithm, which keep no table"
            }
            _ if parked_bytes > 0 => "raise the memory limit, or give the rows more device memory",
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

    pub fn effort(&self) -> Effort {
        // A table's kernel moves four times the memory that the walk kernel does.
        let factor = if self.task == Task::Table { 4 } else { 1 };
        let device_cells = self.device_cells().saturating_mul(factor);
        let (host_cells, host_bytes) = (self.on_host.cells, self.on_host.least_bytes);
        Effort { host_cells, device_cells, host_bytes, steps: self.root.items().len() }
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
