//! The decisions of a pruned pass, kept within a fixed share of memory.
//!
//! A state is known by its weight, so tracing back needs only the weights at which each item was
//! taken. When the trail outgrows its share, the oldest steps are forgotten. A selection then
//! traces back to an exact weight and value, and those earlier items become a smaller problem with
//! a known optimum, as a half does in Hirschberg's scheme.

use std::collections::VecDeque;

use crate::Result;
use crate::base::Item;
use crate::platform::memory::{Lease, Memory};

/// This many steps are kept whatever their size, so that the problem left to recover is always smaller.
const LEAST_STEPS: usize = 2;
/// The lists need memory more, so the trail grows only while this many times its size is free.
const ROOM_PER_TRAIL_BYTE: u64 = 4;

/// An item was taken, or not, as `usually` says, except at these weights.
pub(super) struct Decisions {
    pub usually: bool,
    pub exceptions: Vec<u64>,
}

impl Decisions {
    fn bytes(&self) -> u64 {
        size_of_val(&self.exceptions[..]) as u64
    }

    fn took(&self, weight: u64) -> bool {
        self.usually != self.exceptions.binary_search(&weight).is_ok()
    }
}

/// A selection, of which the first decisions may have been forgotten.
pub(super) struct Traced {
    /// The items that it is known to take, and their value.
    pub ids: Vec<u32>,
    pub value: u64,
    /// Some subset of the `forgotten` items weighs at most `room` and is worth `missing`.
    pub forgotten: Vec<Item>,
    pub missing: u64,
    pub room: u64,
}

pub(super) struct Trail<'a> {
    steps: VecDeque<(Item, Decisions)>,
    forgotten: Vec<Item>,
    most_bytes: u64,
    memory: &'a Memory,
    lease: Lease<'a>,
}

impl<'a> Trail<'a> {
    pub fn new(most_bytes: u64, memory: &'a Memory) -> Self {
        Self {
            steps: VecDeque::new(),
            forgotten: Vec::new(),
            most_bytes,
            memory,
            lease: memory.empty_lease(),
        }
    }

    pub fn push(&mut self, item: Item, decisions: Decisions) -> Result<()> {
        let bytes = decisions.bytes();
        while self.steps.len() >= LEAST_STEPS {
            let wanted = self.lease.bytes() + bytes;
            if wanted <= self.most_bytes && self.memory.fits(ROOM_PER_TRAIL_BYTE * wanted) {
                break;
            }
            if let Some((item, oldest)) = self.steps.pop_front() {
                self.lease.release(oldest.bytes());
                self.forgotten.push(item);
            }
        }
        self.lease.grow(bytes)?;
        self.steps.push_back((item, decisions));
        Ok(())
    }

    /// The selection behind the state of this weight and value.
    pub fn trace(&self, mut weight: u64, value: u64) -> Traced {
        let (mut ids, mut left) = (Vec::new(), value);
        for (item, decisions) in self.steps.iter().rev() {
            if decisions.took(weight) {
                weight -= item.weight;
                left -= item.value;
                ids.push(item.id);
            }
        }
        let fitting = self.forgotten.iter().filter(|item| left > 0 && item.weight <= weight);
        let forgotten = fitting.map(|&item| Item { copies: 1, ..item }).collect();
        Traced { ids, value: value - left, forgotten, missing: left, room: weight }
    }
}
