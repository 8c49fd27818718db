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

fn cost(score: &Score) -> (u64, u64) {
    (score.flops, score.traffic)
}

impl Entry {
    pub fn plan(&self) -> Plan {
        let saved = (0..)
            .zip(&self.fates)
            .filter(|(_, fate)| **fate == Fate::Saved)
            .map(|(tensor, _)| tensor);
        Plan {
            peak: self.score.peak,
            flops: self.score.flops,
            traffic: self.score.traffic,
            saved: saved.collect(),
        }
    }
}

impl Archive {
    /// The scores of the lowest peak and of the fewest FLOPs, unless they are one plan.
    pub fn trade_off(&self) -> Option<(Score, Score)> {
        let least = self.0.last()?.score.flops;
        let flat = self.0.partition_point(|entry| entry.score.flops > least);
        (flat > 0).then(|| (self.0[0].score, self.0[flat].score))
    }

    pub fn offer(&mut self, score: Score, fates: &[Fate]) {
        let no_higher = self.0.partition_point(|entry| entry.score.peak <= score.peak);
        if self.0[..no_higher].last().is_some_and(|entry| cost(&entry.score) <= cost(&score)) {
            return;
        }
        let start = self.0.partition_point(|entry| entry.score.peak < score.peak);
        let beaten = self.0[start..].partition_point(|entry| cost(&entry.score) >= cost(&score));
        self.0.splice(start..start + beaten, [Entry { score, fates: fates.to_vec() }]);
    }
}
