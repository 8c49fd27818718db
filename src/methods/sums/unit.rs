//! Finds a unit that divides all but a few *odd* weights, or that the weights lie near multiples of.
//!
//! The search is heuristic. The bounds that use a unit are valid for any unit.

use super::knapsack::{Knapsack, Subproblem, level};
use crate::base::gcd;

/// The most odd bundles, since every subset of them is tried.
const MOST_ODD: usize = 16;
/// Weights in each trial gcd: few enough to miss the odd ones, too many to share a chance factor.
const GROUP: usize = 6;
const GROUPS: usize = 32;
/// Weights count as near multiples of a unit only if the unit is this many times their mean remainder,
/// and this many times the numbers that are smaller than it.
const CLEAR: i128 = 16;
/// How often `unit_of` takes differences. Each round doubles the remainders, so few are of use.
const MOST_ROUNDS: usize = 4;
const MOST_SAMPLED: usize = 4096;
/// The size of a small sample: enough to show a near unit, and few enough that most hold no odd weight.
const FEW_SAMPLED: usize = 36;
const SMALL_SAMPLES: usize = 8;

/// A unit above 1 that divides most weights: of those found, one that leaves the fewest odd.
pub(super) fn common_unit(knapsack: &Knapsack) -> Option<i128> {
    let (kinds, groups) = (&knapsack.kinds, (knapsack.kinds.len() / GROUP).clamp(1, GROUPS));
    let of_group =
        |first| gcd(kinds.iter().skip(first).step_by(groups).take(GROUP).map(|it| it.weight));
    let mut units = Vec::from_iter((0..groups).map(of_group).filter(|&unit| unit > 1));
    units.sort_unstable();
    units.dedup();
    let odd = |unit: i128| kinds.iter().filter(|kind| kind.weight % unit != 0).count();
    // A few odd items cost nothing, and a larger unit rules out more.
    let ranked = units.into_iter().map(|unit| (odd(unit).max(MOST_ODD), -unit));
    ranked.min().map(|(_, unit)| -unit).filter(|&unit| 2 * odd(unit) < kinds.len())
}

/// The multiples of a unit, with the odd items fixed so that `most_weight` may be reached.
pub(super) struct Multiples {
    pub part: Subproblem,
    /// No selection that fits weighs more.
    pub most_weight: i128,
}

/// Modulo the unit, a selection weighs what its odd items do. So its slack is at least the least
/// `(capacity - weight) % unit` over their subsets. If they are too many to try, all are left out.
pub(super) fn multiples(knapsack: &Knapsack, unit: i128) -> Multiples {
    let (odd, multiples): (Vec<_>, Vec<_>) = Knapsack::bundles(&knapsack.everything())
        .into_iter()
        .partition(|bundle| knapsack.kinds[bundle.kind].weight % unit != 0);
    let (mut fixed, mut unused) = (vec![0; knapsack.kinds.len()], 0);
    if odd.len() <= MOST_ODD {
        let mut rooms = vec![knapsack.capacity];
        for &bundle in &odd {
            let weight = knapsack.item(bundle).weight;
            rooms.extend(Vec::from_iter(rooms.iter().map(|room| room - weight)));
        }
        let fitting = rooms.iter().zip(0usize..).filter(|(room, _)| **room >= 0);
        let members;
        (unused, members) =
            fitting.map(|(room, members)| (room % unit, members)).min().unwrap_or((0, 0));
        fixed = knapsack.counts_of(&odd, members);
    }
    let mut part = Subproblem::new(knapsack, fixed, multiples);
    part.knapsack.capacity -= part.knapsack.capacity % unit;
    Multiples { part, most_weight: knapsack.capacity - unused }
}

/// A unit that the weights lie near multiples of. An odd weight can hide it, so small samples are tried too.
pub(super) fn near_unit(knapsack: &Knapsack) -> Option<i128> {
    let sample = |first: usize, stride: usize| {
        let kinds = knapsack.kinds.iter().skip(first).step_by(stride.max(1));
        let mut weights = Vec::from_iter(kinds.map(|kind| kind.weight));
        weights.sort_unstable();
        weights
    };
    let (count, stride) = (knapsack.kinds.len(), knapsack.kinds.len() / FEW_SAMPLED);
    let all = sample(0, count.div_ceil(MOST_SAMPLED));
    let firsts = (0..stride.min(SMALL_SAMPLES)).filter(|_| stride > 1);
    let of_samples = firsts.filter_map(|first| unit_of(&sample(first, stride)));
    let mut units = Vec::from_iter(unit_of(&all).into_iter().chain(of_samples));
    units.retain(|&unit| is_near(&all, unit));
    // The other candidates are fractions of the greatest, or rougher estimates of it.
    let greatest = units.iter().max()?;
    let measures = units.iter().copied().filter(|unit| greatest - unit < greatest / CLEAR);
    measures.min_by_key(|&unit| remainders(&all, unit))
}

fn remainders(weights: &[i128], unit: i128) -> i128 {
    weights.iter().map(|&weight| (weight - unit * level(weight, unit)).abs()).sum()
}

fn is_near(weights: &[i128], unit: i128) -> bool {
    let spanned = weights.iter().filter(|&&it| 2 * it > unit);
    unit > CLEAR
        && CLEAR * remainders(weights, unit) < unit * weights.len() as i128
        && 2 * spanned.count() > weights.len()
}

/// The differences between sorted near multiples are smaller near multiples, as in Euclid's
/// algorithm. After some rounds, the least difference that is far above the remainders is roughly
/// the unit. Ever larger multiples of it then make it precise.
fn unit_of(weights: &[i128]) -> Option<i128> {
    let mut rounds = vec![weights.to_vec()];
    for round in 0..MOST_ROUNDS {
        let mut gaps = Vec::from_iter(rounds[round].windows(2).map(|pair| pair[1] - pair[0]));
        gaps.sort_unstable();
        rounds.push(gaps);
    }
    let mut units = Vec::new();
    for (round, numbers) in rounds.iter().enumerate() {
        let before = [0].iter().chain(numbers);
        let clear = numbers.iter().zip(before).filter(|&(number, before)| *number > CLEAR * before);
        let ladder = || rounds[..=round].iter().rev().flatten().copied();
        units.extend(
            clear
                .filter_map(|(&rough, _)| refine(rough, ladder()))
                .filter(|&unit| is_near(weights, unit)),
        );
    }
    units.into_iter().max()
}

/// Sharpens a `rough` unit, by dividing ever larger near multiples by their levels.
fn refine(rough: i128, numbers: impl Iterator<Item = i128>) -> Option<i128> {
    let (mut unit, mut surest) = (rough, 1);
    for number in numbers {
        let level = level(number, unit);
        if level > surest && (number - level * unit).abs() < unit / 4 {
            (unit, surest) = ((number + level / 2) / level, level);
        }
    }
    (unit > 0).then_some(unit)
}
