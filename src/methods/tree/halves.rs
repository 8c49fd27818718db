//! Shares a program's parts between two halves, and estimates how many selections each half has.

use super::departures::{Changes, Decomposition};
use crate::base::scatter;

/// To count the selections within the gap, it is divided into this many buckets of cost.
const BUCKETS: usize = 48;

pub(super) struct Departure {
    pub cost: f64,
    pub changes: Changes,
    /// The change in each row's total.
    pub totals: Vec<i64>,
}

/// Each part's departures from `start`, cheapest first. Parts are in order of their cheapest.
pub(super) type PartHalf = Vec<Vec<Departure>>;

pub(super) struct PartHalves {
    pub start: Vec<u64>,
    pub halves: [PartHalf; 2],
    /// Whether every departure within the gap is here.
    pub is_whole: bool,
}

/// How many of a half's selections have each rounded cost.
#[derive(Clone)]
struct Census([f64; BUCKETS + 1]);

impl Census {
    fn new() -> Self {
        Self(std::array::from_fn(|at| f64::from(at == 0)))
    }

    fn with(&self, costs: impl Iterator<Item = f64>, gap: f64) -> Self {
        let mut more = self.clone();
        for cost in costs {
            let shift = if cost > 0.0 { (cost / gap * BUCKETS as f64).round() as usize } else { 0 };
            more.0.iter_mut().skip(shift).zip(&self.0).for_each(|(count, before)| *count += before);
        }
        more
    }

    /// The selections that are visited, and those of them that are stored, which cost more.
    fn work(&self) -> f64 {
        self.0.iter().sum::<f64>() + 4.0 * self.0[..=BUCKETS / 2].iter().sum::<f64>()
    }
}

/// Whether each half would have at most `most` selections within the gap.
pub(super) fn are_few(problem: &Decomposition, gap: f64, most: f64, tried: &mut u64) -> bool {
    let (mut censuses, mut costs) = ([Census::new(), Census::new()], Vec::new());
    problem.parts.iter().all(|part| {
        costs.clear();
        let is_whole = part.departures(gap, tried, &mut |cost, _| costs.push(cost));
        if costs.len() > 1 {
            costs.sort_by(f64::total_cmp);
            let side = usize::from(censuses[1].work() < censuses[0].work());
            censuses[side] = censuses[side].with(costs[1..].iter().copied(), gap);
            *tried += 4 * costs.len() as u64;
        }
        is_whole && censuses.iter().all(|census| census.work() <= most)
    })
}

impl PartHalves {
    /// If there is a `sample`, only as many parts are taken as give that many selections. They are drawn
    /// by its seed, and the others stay as the relaxation's `copies` have them.
    pub fn new(
        problem: &Decomposition,
        gap: f64,
        sample: Option<(f64, u64)>,
        copies: &[f64],
        tried: &mut u64,
    ) -> Self {
        let mut this =
            Self { start: problem.best.clone(), halves: Default::default(), is_whole: true };
        let mut order = Vec::from_iter(problem.parts.iter().zip(0..));
        if let Some((_, seed)) = sample {
            let is_whole = |item: usize| (copies[item] - copies[item].round()).abs() < 1e-6;
            order.sort_by_cached_key(|(part, at)| {
                (part.items().all(is_whole), scatter(seed << 32 | at))
            });
        }
        let mut censuses = [Census::new(), Census::new()];
        for (part, _) in order {
            let mut found = Vec::new();
            this.is_whole &= part
                .departures(gap, tried, &mut |cost, changes| found.push((cost, changes.clone())));
            found.sort_by(|a, b| a.0.total_cmp(&b.0));
            let side = usize::from(censuses[1].work() < censuses[0].work());
            let census = censuses[side].with(found.iter().skip(1).map(|it| it.0), gap);
            let Some(((_, first), others)) =
                found.split_first().filter(|_| sample.is_none_or(|it| census.work() <= it.0))
            else {
                part.items()
                    .for_each(|item| this.start[item] = copies[item].round().max(0.0) as u64);
                this.is_whole = false;
                continue;
            };
            first.iter().for_each(|&(item, change)| {
                this.start[item] = this.start[item].wrapping_add_signed(change)
            });
            let departure = |(cost, changes): &(f64, Changes)| {
                let undone = first.iter().map(|it| (it.0, -it.1));
                let changes = Changes::from_iter(undone.chain(changes.iter().copied()));
                let total = |each: &[i64]| changes.iter().map(|it| each[it.0] * it.1).sum();
                let totals = problem.rows.iter().map(|row| total(&row.coefficients)).collect();
                Departure { cost: *cost, totals, changes }
            };
            let departures = Vec::from_iter(others.iter().map(departure));
            this.halves[side].extend(Some(departures).filter(|it| !it.is_empty()));
            censuses[side] = census;
        }
        this.halves
            .iter_mut()
            .for_each(|half| half.sort_by(|a, b| a[0].cost.total_cmp(&b[0].cost)));
        this
    }
}
