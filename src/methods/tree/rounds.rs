//! The aspiration level of each round of the tree: the least value that it looks for.
//!
//! A tree that looks for only a little less than the bound is small, and when it is done the bound
//! falls. So each round asks for less than the one before, until the proof's own target is what
//! counts. That also keeps a long list from filling with poor selections first. Any floor is sound.

use crate::program::{Pick, Program};
use crate::proof::Proof;

/// Each round should cost this many times the last, so that all the early ones cost little.
const GROWTH: f64 = 6.0;
/// A round's work grows about as a power of its level's depth below the root's bound. The power is
/// estimated from the last two rounds. These are the first guess at it, and its lower limit.
const USUAL_POWER: f64 = 4.0;
const LEAST_POWER: f64 = 1.5;
/// The first round goes this share of the way to the first selection.
const FIRST_SHARE: f64 = 0.25;
/// A round that goes this share of the way to the target might as well be the last.
const LAST_SHARE: f64 = 0.7;

pub(super) struct Aspiration {
    root_bound: i128,
    /// The work of the present round so far.
    pub work: u64,
    /// The depth and the work of the last round to end.
    last: Option<(f64, f64)>,
    has_begun: bool,
}

impl Aspiration {
    pub fn new(root_bound: i128) -> Self {
        Self { root_bound, work: 0, last: None, has_begun: false }
    }

    /// The first round starts once there is a selection, unless all are worth the same. It waits for
    /// the tree's first turn, since the greedy selection is too poor to measure the depth by.
    pub fn first_floor(&mut self, proof: &Proof<'_, Pick>) -> Option<i128> {
        let is_due = !self.has_begun && self.work > 0 && self.root_bound > proof.least();
        let (best, _) = proof.best().filter(|_| is_due)?;
        Some(self.floor_at(FIRST_SHARE * (self.root_bound - best) as f64, proof))
    }

    /// After a round that brought the bound down to `bound`.
    pub fn next_floor(&mut self, bound: i128, proof: &Proof<'_, Pick>) -> i128 {
        let (depth, work) = ((self.root_bound - bound) as f64, self.work as f64);
        let power = self
            .last
            .replace((depth, work))
            .map_or(USUAL_POWER, |last| (work / last.1).ln() / (depth / last.0).ln());
        self.floor_at(depth * GROWTH.powf(1.0 / power.max(LEAST_POWER)), proof)
    }

    fn floor_at(&mut self, depth: f64, proof: &Proof<'_, Pick>) -> i128 {
        (self.work, self.has_begun) = (0, true);
        match depth >= LAST_SHARE * (self.root_bound - proof.target()) as f64 {
            true => proof.least(),
            false => self.root_bound - (depth as i128).min(2 * Program::MOST_TOTAL),
        }
    }
}
