//! The best selections so far, and what a search returns.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::program::Program;
use crate::base::gcd;
use crate::platform::memory::{Lease, Memory};
use crate::{Result, Status};

/// A selection that keeps every rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pick {
    pub value: i128,
    /// The items that are taken, ascending, and their copies.
    pub taken: Taken,
}

type Taken = Vec<(u32, u64)>;

impl Pick {
    pub fn new(program: &Program, copies: &[u64]) -> Self {
        let mut taken: Taken =
            (0..).zip(copies.iter().copied()).filter(|&(_, copies)| copies > 0).collect();
        taken.shrink_to_fit();
        Self { value: Program::sum(&program.objective, copies), taken }
    }

    pub fn copies(&self, items: usize) -> Vec<u64> {
        let mut all = vec![0; items];
        self.taken.iter().for_each(|&(item, copies)| all[item as usize] = copies);
        all
    }

    pub fn items(&self) -> impl Iterator<Item = (usize, u64)> {
        self.taken.iter().map(|&(item, copies)| (item as usize, copies))
    }

    /// What it takes here, in the answer that is made of it, and in print.
    pub fn bytes(&self) -> u64 {
        3 * (size_of_val(&self.taken[..]) + 512) as u64
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Found {
    /// Best first.
    pub picks: Vec<Pick>,
    /// No other selection is worth more. `None` if there is no other.
    pub bound: Option<i128>,
    /// The limit that ended the search, if one did.
    pub stop: Option<Status>,
}

impl Found {
    /// The best selection, or that there is none.
    pub fn proved(best: Option<Pick>) -> Self {
        Self {
            bound: best.as_ref().map(|pick| pick.value),
            picks: Vec::from_iter(best),
            stop: None,
        }
    }
}

/// The most by which a bound may pass `value` within `gap`.
fn allowance(value: i128, gap: f64) -> i128 {
    // Shaved, so that rounding in floats cannot widen the gap.
    ((value.abs() as f64 * gap * (1.0 - 1e-12)) as i128).min(2 * Program::MOST_TOTAL)
}

/// The least multiple of `step` that would be an improvement on `value`, given the gap.
pub(crate) fn target_above(value: i128, step: i128, gap: f64) -> i128 {
    // A better value that is nearer to 0 has a smaller allowance, but past 100% it could be smaller by more.
    let enough = value + allowance(value, gap.min(1.0));
    enough - enough.rem_euclid(step) + step
}

pub(crate) fn is_within_gap(value: i128, bound: i128, gap: f64) -> bool {
    bound - value <= allowance(value, gap)
}

pub(super) struct Pool<'a> {
    program: &'a Program,
    picks: BTreeSet<(Reverse<i128>, Taken)>,
    wanted: usize,
    gap: f64,
    /// Every value is a multiple of this.
    pub step: i128,
    /// The least that any selection can be worth.
    pub least: i128,
    /// The least value that is still of interest.
    pub target: i128,
    /// The least that would improve the list at all, which under a gap is less.
    pub improvement: i128,
    lease: Lease<'a>,
}

impl<'a> Pool<'a> {
    pub fn new(program: &'a Program, wanted: usize, gap: f64, memory: &'a Memory) -> Self {
        let least = Program::span(&program.objective, &program.ranges).0;
        let step = gcd(program.objective.iter().copied()).max(1);
        let (picks, lease) = (BTreeSet::new(), memory.empty_lease());
        Self { program, picks, wanted, gap, step, least, target: least, improvement: least, lease }
    }

    /// The greatest possible value that is at most `bound`.
    pub fn round_down(&self, bound: i128) -> i128 {
        bound - bound.rem_euclid(self.step)
    }

    /// Keeps `copies` if they keep the rules, and are among the best.
    pub fn offer(&mut self, copies: &[u64]) -> Result<()> {
        if !self.program.allows(copies) {
            return Ok(());
        }
        let pick = Pick::new(self.program, copies);
        if self.worst().is_some_and(|worst| pick.value <= worst) {
            return Ok(());
        }
        self.lease.grow(pick.bytes())?;
        let bytes = pick.bytes();
        if !self.picks.insert((Reverse(pick.value), pick.taken)) {
            self.lease.release(bytes);
        } else if self.picks.len() > self.wanted
            && let Some((Reverse(value), taken)) = self.picks.pop_last()
        {
            self.lease.release(Pick { value, taken }.bytes());
        }
        if let Some(worst) = self.worst() {
            self.improvement = worst + self.step;
            self.target = self.target.max(target_above(worst, self.step, self.gap));
        }
        Ok(())
    }

    /// The last value, once there are as many as are wanted.
    pub fn worst(&self) -> Option<i128> {
        self.picks.last().filter(|_| self.picks.len() == self.wanted).map(|last| last.0.0)
    }

    pub fn best_value(&self) -> Option<i128> {
        self.picks.first().map(|first| first.0.0)
    }

    pub fn best(&self) -> Option<Pick> {
        self.picks.first().map(|(value, taken)| Pick { value: value.0, taken: taken.clone() })
    }

    /// `unseen` bounds the selections that were never offered, if there can be any.
    pub fn finish(self, unseen: Option<i128>, stop: Option<Status>) -> Found {
        // Those that were turned away are worth no more than the last.
        let bound = unseen.max(self.worst());
        let picks = self.picks.into_iter().map(|(value, taken)| Pick { value: value.0, taken });
        Found { picks: picks.collect(), bound, stop }
    }
}
