//! The Pareto frontier of the plans seen so far, in peak memory and cost.

use crate::graph::Plan;
use crate::simulation::{Fate, Score};

pub struct Entry {
    pub score: Score,
    pub fates: Vec<Fate>,
}

/// Entries in order of rising peak, and so of falling cost.
#[derive(Default)]
pub struct Archive(pub Vec<Entry>);

impl Entry {
    pub fn plan(&self) -> Plan {
        let saved = (0..)
            .zip(&self.fates)
            .filter(|(_, fate)| **fate == Fate::Saved)
            .map(|(tensor, _)| tensor);
        Plan {
            peak: self.score.peak,
            flops: self.score.flops,
            cost: self.score.cost,
            saved: saved.collect(),
        }
    }
}

impl Archive {
    /// The scores at the ends of the frontier's steep part, unless they are one plan. Past it lies
    /// only a fiftieth of the fall in cost.
    pub fn trade_off(&self) -> Option<(Score, Score)> {
        let (most, least) = (self.0.first()?.score.cost, self.0.last()?.score.cost);
        let flat = self.0.partition_point(|entry| entry.score.cost > least + (most - least) / 50);
        (flat > 0).then(|| (self.0[0].score, self.0[flat].score))
    }

    pub fn offer(&mut self, score: Score, fates: &[Fate]) {
        let no_higher = self.0.partition_point(|entry| entry.score.peak <= score.peak);
        if self.0[..no_higher].last().is_some_and(|entry| entry.score.cost <= score.cost) {
            return;
        }
        let start = self.0.partition_point(|entry| entry.score.peak < score.peak);
        let beaten = self.0[start..].partition_point(|entry| entry.score.cost >= score.cost);
        self.0.splice(start..start + beaten, [Entry { score, fates: fates.to_vec() }]);
    }
}
