//! A selection of a program.

use std::cmp::Ordering;

use crate::Result;
use crate::platform::memory::Memory;
use crate::proof::Proof;

#[derive(Clone, Debug)]
pub(crate) struct Pick {
    /// The items that are taken, ascending, and their copies.
    taken: Box<[(u32, u64)]>,
    /// The bin of each of those copies, if there are bins. Picks that differ only in this are equal.
    pub bins: Box<[u16]>,
}

impl Pick {
    pub fn new(copies: &[u64]) -> Self {
        let taken = (0..).zip(copies.iter().copied()).filter(|&(_, copies)| copies > 0);
        Self { taken: taken.collect(), bins: Box::default() }
    }

    pub fn packed(self, bins: Box<[u16]>) -> Self {
        Self { bins, ..self }
    }

    pub fn copies(&self, items: usize) -> Vec<u64> {
        let mut all = vec![0; items];
        self.items().for_each(|(item, copies)| all[item] = copies);
        all
    }

    pub fn items(&self) -> impl Iterator<Item = (usize, u64)> {
        self.taken.iter().map(|&(item, copies)| (item as usize, copies))
    }

    /// Fails unless there is memory for all of a proof's selections.
    pub fn require_room(proof: &Proof<'_, Self>, memory: &Memory) -> Result<()> {
        let held = proof.best().map_or(0, |best| best.1.bytes() * proof.len() as u64);
        memory.require(held, "raise the memory limit, or ask for fewer selections")
    }

    /// What it takes here, in the answer that is made of it, and in print.
    pub fn bytes(&self) -> u64 {
        3 * (size_of_val(&self.taken[..]) + size_of_val(&self.bins[..]) + 512) as u64
    }
}

impl Ord for Pick {
    fn cmp(&self, other: &Self) -> Ordering {
        self.taken.cmp(&other.taken)
    }
}

impl PartialOrd for Pick {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Pick {
    fn eq(&self, other: &Self) -> bool {
        self.taken == other.taken
    }
}

impl Eq for Pick {}
