//! Meets in the middle (Horowitz and Sahni), in memory of about the fourth root of the subsets.

use std::rc::Rc;

use super::knapsack::{Counts, Finding, Knapsack};
use super::lines::Ceiling;
use super::losses::ReducedCosts;
use super::shape::Sums;
use super::slabs::{BestPair, FILTERED_PER_STATE, Positions, Walker, better};
use super::subsets::sides;
use crate::base::{Flow, scatter};
use crate::methods::Method;
use crate::platform::Host;

/// The most ranges walked in parallel. It does not depend on the threads, so neither does the answer.
const MOST_WALKERS: u64 = 16;
const SUBSETS_PER_WALKER: u64 = 1 << 19;
const SAMPLES_PER_WALKER: u64 = 64;
/// Walkers share their best pair after 1, 2, 4, ... slabs, and at least this often.
const MOST_SLABS_APART: usize = 16;
/// A search that can finish within this many times its allowance goes on, rather than start again later.
const OVERDRAFT: u64 = 16;
/// The most subsets on a side. Beyond this, even the two lists that generate them are too long.
const MOST_SUBSETS: u64 = 1 << 40;
/// With at most this many kinds of item, the last round ends in a proof, so the method gets more work.
const MOST_SURELY_MET: usize = 60;

pub(crate) fn method<'a>(sums: &Rc<Sums<'a>>) -> Option<Method<'a, Counts>> {
    let share = if sums.knapsack.kinds.len() <= MOST_SURELY_MET { 4 } else { 1 };
    sums.rounds("meeting in the middle", share, |sums, proof, work| {
        let (knapsack, target) = (&sums.knapsack, proof.target());
        let losses = sums.top_level.get().map(|top| ReducedCosts::at_edge(knapsack, top, target));
        sums.take(proof, meet_within(knapsack, (target, losses.as_ref()), work, sums.run.host())?);
        Ok(())
    })
}

/// The best selection that reaches `target`, or the best that about this much work finds.
pub(super) fn meet(knapsack: &Knapsack, target: i128, work: u64, host: Host<'_>) -> Flow<Finding> {
    meet_within(knapsack, (target, None), work, host)
}

/// As [`meet`], also pruning by `losses`, which must hold for every selection that reaches the target.
pub(super) fn meet_within(
    knapsack: &Knapsack,
    (target, losses): (i128, Option<&ReducedCosts>),
    work: u64,
    host: Host<'_>,
) -> Flow<Finding> {
    let nothing = Finding { counts: None, is_exhaustive: true };
    let ceiling = Ceiling::new(knapsack, target);
    let Some(window) = ceiling.window(target) else { return Ok(nothing) };
    let most_work = host.watch.work().saturating_add(work);
    let Some(sides) = sides(knapsack, (target, losses), (MOST_SUBSETS, most_work), host)? else {
        return Ok(Finding::default());
    };
    if sides.iter().any(|side| side.len() == 0) {
        return Ok(nothing);
    }
    let subsets = sides[0].len() + sides[1].len();
    let overdraft = work.saturating_mul(OVERDRAFT);
    let is_near_end = subsets / FILTERED_PER_STATE <= overdraft;
    let most_work = most_work.saturating_add(if is_near_end { 2 * overdraft } else { 0 });

    let places = [
        Positions::new(&sides[0], None, host.memory)?,
        Positions::new(&sides[1], Some(knapsack.capacity), host.memory)?,
    ];
    let wanted = (subsets / SUBSETS_PER_WALKER).clamp(1, MOST_WALKERS);
    let bytes = Walker::bytes(&places);
    let count = (host.memory.room(2 * wanted * bytes) / (2 * bytes)).max(1);
    let _lease = host.memory.lease(count * bytes)?;
    let borders = borders(&places, window, count);
    let mut walkers =
        Vec::from_iter(borders.windows(2).map(|it| Walker::new(&places, it[0], it[1])));

    let (mut best, mut slabs) = (BestPair { pair: None, target }, 1);
    while !walkers.iter().all(Walker::is_done) && host.watch.work() < most_work {
        let walked = host.workers.try_map(&mut walkers, |walker| -> Flow<(BestPair, u64)> {
            let (mut own, mut work) = (best, 0);
            for _ in 0..slabs {
                host.watch.poll()?;
                work += walker.step(&mut own, &ceiling);
            }
            Ok((own, work))
        });
        // A stop loses only the last few slabs. The caller's next poll reports it.
        let Ok(walked) = walked else { break };
        for [left, right] in walked.iter().filter_map(|(own, _)| own.pair) {
            best.offer(Some(left), Some(right));
        }
        if host.watch.add_states(walked.iter().map(|(_, work)| work).sum()).is_err() {
            break;
        }
        slabs = MOST_SLABS_APART.min(2 * slabs);
    }
    let is_exhaustive = walkers.iter().all(Walker::is_done) && host.watch.poll().is_ok();
    if is_exhaustive {
        walkers.iter().fold(None, |earlier, walker| {
            best.offer(earlier, walker.top[1]);
            better(earlier, walker.top[0])
        });
    }
    let counts = best.pair.map(|pair| {
        let mut counts = vec![0; knapsack.kinds.len()];
        places.iter().zip(pair).for_each(|(side, half)| side.count(half, &mut counts));
        counts
    });
    Ok(Finding { counts, is_exhaustive })
}

/// Cuts the range of places that can have a partner into at most `count` parts of about equal effort.
fn borders(sides: &[Positions<'_>; 2], window: i128, count: u64) -> Vec<i128> {
    let [left, right] = sides.each_ref().map(|side| {
        let outer = [side.outer[0], side.outer[side.outer.len() - 1]];
        let (least, most) = (outer[0].min(outer[1]), outer[0].max(outer[1]));
        (least + side.inner[0], most + side.inner[side.inner.len() - 1])
    });
    let (start, end) = (left.0.max(right.0 - window), right.1.min(left.1 + window) + 1);
    let sample = |draw: u64| {
        let (side, hash) = (&sides[draw as usize % 2], scatter(draw + 1));
        let pick = |list: &[i128], bits: u64| list[((bits * list.len() as u64) >> 32) as usize];
        pick(&side.outer, hash >> 32) + pick(&side.inner, scatter(hash) >> 32)
    };
    let mut samples = Vec::from_iter((0..(count - 1) * SAMPLES_PER_WALKER).map(sample));
    samples.retain(|place| (start..end).contains(place));
    samples.sort_unstable();
    let cuts = samples.chunks(samples.len().div_ceil(count as usize).max(1)).skip(1);
    [start].into_iter().chain(cuts.map(|part| part[0])).chain([end]).collect()
}
