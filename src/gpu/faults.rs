//! Lets tests shrink a device's shards, pin its variants, and make it fail.

use super::device::Device;
use super::kernels::Variants;
use super::stream::{Bindings, Stream};
use crate::watch::{Flow, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    LoseDevice,
    /// Zeroes the row that a dispatch is about to read.
    CorruptRow,
    SkipDispatch,
    Panic,
    /// Refuses this allocation and all later ones.
    RefuseAllocation,
    /// Refuses only this allocation, as a card does whose memory is then given back.
    RefuseOnce,
}

#[derive(Default)]
pub(crate) struct Rig {
    pub shard_bytes: Option<u64>,
    pub variants: Option<Variants>,
    /// A fault, and how many dispatches or allocations go well before it.
    pub fault: Option<(Fault, u32)>,
}

impl Rig {
    pub fn refuses_allocation(&mut self) -> bool {
        if self.fault.take_if(|fault| *fault == (Fault::RefuseOnce, 0)).is_some() {
            return true;
        }
        let Some((Fault::RefuseAllocation | Fault::RefuseOnce, left)) = &mut self.fault else {
            return false;
        };
        std::mem::replace(left, left.saturating_sub(1)) == 0
    }
}

impl Device {
    pub fn set_rig(&self, rig: Rig) {
        *lock(&self.rig) = rig;
    }
}

/// Called before each dispatch. True if the dispatch is to be skipped.
pub(super) fn strike(stream: &mut Stream<'_>, bindings: &Bindings) -> Flow<bool> {
    let mut rig = lock(&stream.device.rig);
    let fault = match (&mut rig.fault, &bindings[0]) {
        (None | Some((Fault::RefuseAllocation | Fault::RefuseOnce, _)), _) | (_, None) => {
            return Ok(false);
        }
        (Some((_, left @ 1..)), _) => {
            *left -= 1;
            return Ok(false);
        }
        (fault, Some(row)) => fault.take().map(|(fault, _)| (fault, row)),
    };
    drop(rig);
    match fault {
        Some((Fault::LoseDevice, _)) => stream.device.device.destroy(),
        Some((Fault::CorruptRow, row)) => {
            stream.submit(|encoder| encoder.clear_buffer(row, 0, None))?
        }
        Some((Fault::Panic, _)) => std::panic::resume_unwind(Box::new("the driver gave up")),
        _ => return Ok(true),
    }
    Ok(false)
}
