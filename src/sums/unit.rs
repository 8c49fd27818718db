//! Finds a unit that the weights are multiples of, but for a few odd ones or a little each.
//!
//! The search for it is a guess. What is proved with a unit holds for any.

use super::knapsack::{Knapsack, level};
use super::parts::Part;
use crate::base::gcd;

/// Every subset of this many odd bundles is tried.
const MOST_ODD: usize = 16;
/// So few weights that most groups hold no odd one, and so many that they share no factor by chance.
const GROUP: usize = 6;
const GROUPS: usize = 32;
/// A near unit is this many times the mean remainder, and the numbers below it.
const CLEAR: i128 = 16;
/// Each round of gaps doubles the remainders.
const MOST_ROUNDS: usize = 4;
const MOST_SAMPLED: usize = 4096;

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

/// The most that a selection can weigh, and the multiples of `unit`, with the odd items fixed so
/// that they could weigh that.
///
/// A selection has the remainder of its odd items. So it leaves unused at least the least remainder
/// of the room that any subset of those leaves. If they are too many to try, all are left out.
pub(super) fn reachable(knapsack: &Knapsack, unit: i128) -> (i128, Part) {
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
        let taken = odd.iter().enumerate().filter(|(bit, _)| members >> bit & 1 == 1);
        taken.for_each(|(_, bundle)| fixed[bundle.kind] += bundle.copies);
    }
    let mut part = Part::new(knapsack, fixed, multiples);
    part.knapsack.capacity -= part.knapsack.capacity % unit;
    (knapsack.capacity - unused, part)
}

/// A unit that the weights lie near multiples of.
///
/// The gaps between them do too, and are smaller, as in Euclid's algorithm. After some rounds the
/// least that stands clear of the remainders is the unit itself, roughly. Ever larger multiples of
/// it then make it precise.
pub(super) fn near_unit(knapsack: &Knapsack) -> Option<i128> {
    let stride = knapsack.kinds.len().div_ceil(MOST_SAMPLED).max(1);
    let mut weights = Vec::from_iter(knapsack.kinds.iter().step_by(stride).map(|kind| kind.weight));
    weights.sort_unstable();
    let mut rounds = vec![weights.clone()];
    for round in 0..MOST_ROUNDS {
        let mut gaps = Vec::from_iter(rounds[round].windows(2).map(|pair| pair[1] - pair[0]));
        gaps.sort_unstable();
        rounds.push(gaps);
    }
    let is_near = |&unit: &i128| {
        let remainders = weights.iter().map(|&weight| (weight - unit * level(weight, unit)).abs());
        let (total, spanned) =
            (remainders.sum::<i128>(), weights.iter().filter(|&&it| 2 * it > unit));
        unit > CLEAR
            && CLEAR * total < unit * weights.len() as i128
            && 2 * spanned.count() > weights.len()
    };
    let mut units = Vec::new();
    for (round, numbers) in rounds.iter().enumerate() {
        let before = [0].iter().chain(numbers);
        let clear = numbers.iter().zip(before).filter(|&(number, before)| *number > CLEAR * before);
        let ladder = || rounds[..=round].iter().rev().flatten().copied();
        units.extend(clear.filter_map(|(&rough, _)| refine(rough, ladder())).filter(is_near));
    }
    units.into_iter().max()
}

/// Fits a line through the origin to the numbers that are near multiples, as it learns of them.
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
