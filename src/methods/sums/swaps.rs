//! Looks for an exact fill where few of many items are taken, or few are left (after Wagner).
//!
//! Differencing then has too few signs to choose. But each of those few items can be swapped for any
//! of its neighbours in weight, which makes a list of small changes. Two lists merge into their sums
//! that are nearest 0, so each merge gains digits, until one change makes up the slack.

use std::collections::BTreeSet;
use std::iter::successors;
use std::rc::Rc;

use super::knapsack::{Counts, Knapsack};
use super::lines::PriceAndBonus;
use super::shape::{MOST_MET, Shape, Sums};
use crate::base::{Flow, first_where, scatter};
use crate::methods::Method;
use crate::platform::Host;

/// The most items on the rarer side (taken or left). With more, differencing does as well.
const MOST_RARE: usize = 128;
const MOST_LISTS: usize = 32;
const MOST_NEIGHBOURS: usize = 128;
/// The most changes in all the lists together, which bounds their memory.
const MOST_CHANGES: u64 = 1 << 23;

pub(crate) fn method<'a>(sums: &Rc<Sums<'a>>) -> Option<Method<'a, Counts>> {
    let method = sums.rounds("merging swaps", 1, |sums, proof, work| {
        let line = PriceAndBonus::chord(&sums.knapsack).filter(|_| sums.shape == Shape::Correlated);
        let count =
            line.and_then(|it| it.best_count(&sums.knapsack, proof.target()).try_into().ok());
        sums.offer(proof, fill(&sums.knapsack, count, work, sums.run.host())?);
        Ok(())
    });
    method.filter(|_| sums.shape != Shape::Scattered && sums.bundles() > MOST_MET)
}

/// A change in weight. `from` indexes the two lists that were merged or, in a first list, the two items.
#[derive(Clone, Copy)]
struct Swap {
    weight: i128,
    from: [u32; 2],
}

struct SwapList {
    /// In ascending order of weight.
    changes: Vec<Swap>,
    merged: Option<[usize; 2]>,
}

type ByWeight = BTreeSet<(i128, u32)>;

/// A selection near the capacity, whatever its value, of about `count` items if that is given.
/// `work` also seeds the random start.
pub(super) fn fill(
    knapsack: &Knapsack,
    count: Option<usize>,
    work: u64,
    host: Host<'_>,
) -> Flow<Option<Vec<u64>>> {
    let bundles = Knapsack::bundles(&knapsack.everything());
    let weights = Vec::from_iter(bundles.iter().map(|&bundle| knapsack.item(bundle).weight));
    let first = match count {
        Some(count) => first_of_count(&weights, knapsack.capacity, count),
        None => first_fill(&weights, knapsack.capacity, work),
    };
    let Some((taken, left, slack)) = first else { return Ok(None) };
    let mut is_taken = vec![false; bundles.len()];
    taken.iter().for_each(|&(_, item)| is_taken[item as usize] = true);
    let mut lists =
        if taken.len() < left.len() { swaps(taken, left, 1) } else { swaps(left, taken, -1) };
    lists[0].changes.iter_mut().for_each(|change| change.weight -= slack);

    let length = (work.min(MOST_CHANGES) as usize / lists.len()).max(1);
    let _lease = host.memory.lease((length * lists.len() * size_of::<Swap>()) as u64)?;
    let mut open = Vec::from_iter(0..lists.len());
    while open.len() > 2 {
        open.sort_by_key(|&list| std::cmp::Reverse(reach(&lists[list].changes)));
        let pair = [open[0], open[1]];
        let changes = nearest_sums(pair.map(|list| &lists[list].changes[..]), length, host)?;
        open.splice(..2, [lists.len()]);
        lists.push(SwapList { changes, merged: Some(pair) });
    }
    let (first, second) = (&lists[open[0]].changes, &lists[open[1]].changes);
    let fitting = first.iter().zip(0..).filter_map(|(change, at)| {
        let other = second.partition_point(|it| it.weight + change.weight <= 0).checked_sub(1)?;
        Some((change.weight + second[other].weight, at, other as u32))
    });
    let Some((_, first, second)) = fitting.max() else { return Ok(None) };

    let mut chosen = vec![(open[0], first), (open[1], second)];
    while let Some((list, at)) = chosen.pop() {
        let from = lists[list].changes[at as usize].from;
        match lists[list].merged {
            Some(pair) => chosen.extend(pair.into_iter().zip(from)),
            None => from.into_iter().for_each(|item| is_taken[item as usize] ^= true),
        }
    }
    let mut counts = vec![0; knapsack.kinds.len()];
    for (bundle, is_taken) in bundles.iter().zip(is_taken) {
        counts[bundle.kind] += u64::from(is_taken) * bundle.copies;
    }
    Ok(Some(counts))
}

/// Fills in random order, so that taken items have lighter and heavier neighbours, then swaps to use
/// up most of the slack. Returns the items taken, those left and the slack, if one side is rare.
fn first_fill(weights: &[i128], mut slack: i128, seed: u64) -> Option<(ByWeight, ByWeight, i128)> {
    let mut items = Vec::from_iter(weights.iter().copied().zip(0..));
    items.sort_by_key(|&(_, item)| scatter(scatter(seed) ^ u64::from(item)));
    let (mut taken, mut left): (ByWeight, ByWeight) =
        items.into_iter().partition(|&(weight, _)| {
            let fits = weight <= slack;
            slack -= if fits { weight } else { 0 };
            fits
        });
    if !(2..=MOST_RARE).contains(&taken.len().min(left.len())) {
        return None;
    }
    for item in Vec::from_iter(taken.iter().copied().take(MOST_RARE)) {
        if let Some(&heavier) = left.range(item..=(item.0 + slack, u32::MAX)).next_back() {
            slack -= heavier.0 - item.0;
            for (side, gone, come) in [(&mut taken, item, heavier), (&mut left, heavier, item)] {
                side.remove(&gone);
                side.insert(come);
            }
        }
    }
    Some((taken, left, slack))
}

/// As `first_fill`, with `count` taken. The rare side is spread as widely as its total allows, so that
/// each has neighbours both ways. The slack may be negative.
fn first_of_count(
    weights: &[i128],
    capacity: i128,
    count: usize,
) -> Option<(ByWeight, ByWeight, i128)> {
    let rare = count.min(weights.len().checked_sub(count)?);
    if !(2..=MOST_RARE).contains(&rare) {
        return None;
    }
    let mut items = Vec::from_iter(weights.iter().copied().zip(0..));
    items.sort_unstable();
    let wanted = if rare == count { capacity } else { weights.iter().sum::<i128>() - capacity };
    // Each shift moves one of the rare items up by one place, in turns.
    let spread = |stride: usize, shift: usize| {
        let items = &items;
        (0..rare).map(move |at| items[at * stride + (shift + at) / rare])
    };
    let over = |stride, shift| spread(stride, shift).map(|item| item.0).sum::<i128>() - wanted;
    let last_shift = |stride: usize| (items.len() - 1 - (rare - 1) * stride) * rare;
    let stride = successors(Some(items.len() / rare), |stride| Some(stride * 3 / 4))
        .take_while(|&stride| stride > 0)
        .find(|&stride| over(stride, 0) <= 0 && over(stride, last_shift(stride)) >= 0)?;
    let low =
        first_where(0, last_shift(stride) as i128, |at| over(stride, at as usize) >= 0) as usize;
    let (few, over) = (ByWeight::from_iter(spread(stride, low)), over(stride, low));
    let others = items.iter().copied().filter(|item| !few.contains(item)).collect();
    Some(if rare == count { (few, others, -over) } else { (others, few, over) })
}

/// Lists of swaps for up to `MOST_LISTS` of the `rare` items, which take turns to claim the nearest of
/// the `others` in weight. Each list includes the item's swap with itself, which changes nothing.
fn swaps(rare: ByWeight, mut others: ByWeight, sign: i128) -> Vec<SwapList> {
    let rare = Vec::from_iter(rare.iter().step_by(rare.len().div_ceil(MOST_LISTS)));
    let unchanged = |item: &&(i128, u32)| vec![Swap { weight: 0, from: [item.1; 2] }];
    let mut lists = Vec::from_iter(rare.iter().map(unchanged));
    for at in (0..rare.len()).cycle().take(MOST_NEIGHBOURS * rare.len()) {
        let item = *rare[at];
        let neighbours =
            others.range(..item).next_back().into_iter().chain(others.range(item..).next());
        let Some(&other) = neighbours.min_by_key(|other| other.0.abs_diff(item.0)) else { break };
        others.remove(&other);
        lists[at].push(Swap { weight: sign * (other.0 - item.0), from: [item.1, other.1] });
    }
    lists.into_iter().map(|changes| SwapList { changes: sorted(changes), merged: None }).collect()
}

fn sorted(mut changes: Vec<Swap>) -> Vec<Swap> {
    changes.sort_unstable_by_key(|change| change.weight);
    changes.dedup_by_key(|change| change.weight);
    changes
}

fn reach(changes: &[Swap]) -> i128 {
    changes.first().into_iter().chain(changes.last()).map(|it| it.weight.abs()).max().unwrap_or(0)
}

/// The sums of one change from each list that are nearest 0, at most `length` of them.
fn nearest_sums([first, second]: [&[Swap]; 2], length: usize, host: Host<'_>) -> Flow<Vec<Swap>> {
    let partners = |radius: i128| {
        let (mut start, mut end) = (second.len(), second.len());
        first.iter().map(move |change| {
            while end > 0 && second[end - 1].weight + change.weight > radius {
                end -= 1;
            }
            while start > 0 && second[start - 1].weight + change.weight >= -radius {
                start -= 1;
            }
            start..end
        })
    };
    let mut radius = reach(first) + reach(second);
    loop {
        host.watch.add_states(first.len() as u64 / 4)?;
        let count: usize = partners(radius).map(|range| range.len()).sum();
        if count <= length || radius == 0 {
            break;
        }
        radius = (0.9 * radius as f64 * length as f64 / count as f64) as i128;
    }
    let pairs = partners(radius)
        .zip(0..)
        .flat_map(|(range, at)| range.map(move |other| [at, other as u32]));
    let sum = |from: [u32; 2]| Swap {
        weight: first[from[0] as usize].weight + second[from[1] as usize].weight,
        from,
    };
    let mut sums = Vec::with_capacity(length);
    sums.extend(pairs.take(length).map(sum));
    host.watch.sort(&mut sums, |a, b| a.weight.cmp(&b.weight))?;
    host.watch.add_states(2 * sums.len() as u64)?;
    Ok(sorted(sums))
}
