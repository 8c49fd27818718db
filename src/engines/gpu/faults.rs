//! Lets tests shrink a device's shards, pin its variants, and make it fail.

use super::kernels::Variants;
use super::params::Job;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InjectedFault {
    LoseDevice,
    /// Zeroes the row that a dispatch is about to read.
    CorruptRow,
    SkipDispatch,
    Panic,
    /// A call that wgpu refuses, which must not reach the device's error handler.
    Invalid,
    /// No submission ends from now on.
    Hang,
    /// Every walk from now on leaves an item out, and its checksum still adds up.
    LowRows,
    /// Refuses this allocation and all later ones.
    RefuseAllocation,
}

#[derive(Default)]
pub(super) struct Rig {
    pub shard_bytes: Option<u64>,
    /// The most that one buffer of a packed row may take.
    pub binding_bytes: Option<u64>,
    pub variants: Option<Variants>,
    /// Refuses any buffer that would take a solve's total beyond this many bytes.
    pub memory_bytes: Option<u64>,
    /// A fault, and how many dispatches or allocations go well before it.
    pub fault: Option<(InjectedFault, u32)>,
}

impl Rig {
    pub fn with_fault(fault: InjectedFault, after: u32) -> Self {
        Self { fault: Some((fault, after)), ..Self::default() }
    }

    pub fn refuses_allocation(&mut self, total_bytes: u64) -> bool {
        let Some((InjectedFault::RefuseAllocation, left)) = &mut self.fault else {
            return self.memory_bytes.is_some_and(|bytes| total_bytes > bytes);
        };
        std::mem::replace(left, left.saturating_sub(1)) == 0
    }

    pub fn hangs(&self) -> bool {
        self.fault == Some((InjectedFault::Hang, 0))
    }

    /// Called before each dispatch that reads a row. Returns the fault that strikes it.
    pub fn strike(&mut self, job: &mut Job) -> Option<InjectedFault> {
        match (self.fault.as_mut()?, job) {
            ((InjectedFault::RefuseAllocation, _), _) => {}
            ((_, left @ 1..), _) => *left -= 1,
            ((InjectedFault::LowRows, _), Job::Walk(job)) => job.stride.value = 0,
            ((InjectedFault::LowRows | InjectedFault::Hang, _), _) => {}
            _ => return self.fault.take().map(|(fault, _)| fault),
        }
        None
    }
}
