//! Solves a program whose one row has two limits, which are usually equal.
//!
//! Where they are, a multiple of the row adds the same to every selection's value. So any may be
//! added to the objective, or taken from it.

use super::lowering::{Limit, Lowering, bundle_count, knapsack_setting};
use crate::Result;
use crate::base::gcd;
use crate::integer::{Found, Pick, Program, Range, UNGROUPED};
use crate::solve::hard_sums::{self, MANY_BUNDLES};
use crate::sums::MOST_SLICED_KINDS;

fn exact_total(program: &Program) -> Option<i128> {
    program.rows.first().and_then(|row| row.most.filter(|_| row.least == row.most))
}

/// Each item's value and coefficient.
fn terms(program: &Program) -> impl Iterator<Item = (i128, i128)> {
    program.objective.iter().copied().zip(program.rows[0].coefficients.iter().copied())
}

/// The objective less `factor` times the row. It saturates, which `magnitude` then shows.
fn less_row(program: &Program, factor: i128) -> impl Iterator<Item = i128> {
    terms(program).map(move |(value, each)| value.saturating_sub(factor.saturating_mul(each)))
}

/// The most that a sum of these, each taken this often, can lie from 0.
fn magnitude(
    program: &Program,
    numbers: impl Iterator<Item = i128>,
    copies: fn(Range) -> u64,
) -> i128 {
    let each = numbers.zip(&program.ranges);
    each.map(|(number, &range)| number.saturating_abs().saturating_mul(copies(range).into()))
        .fold(0, i128::saturating_add)
}

fn at_most(range: Range) -> u64 {
    range.most.max(1)
}

/// The multiple of the row that the objective follows, or 0, and the common divisor of what is left.
fn shared_part(program: &Program) -> (i128, i128) {
    let heaviest = terms(program).filter(|term| term.1 != 0).max_by_key(|term| term.1.abs());
    let left = |factor| magnitude(program, less_row(program, factor), at_most);
    let factor = heaviest
        .map(|(value, each)| (value * each.signum() + each.abs() / 2).div_euclid(each.abs()))
        .filter(|&factor| exact_total(program).is_some() && left(factor) < left(0))
        .unwrap_or(0);
    (factor, gcd(less_row(program, factor)).max(1))
}

/// What a unit of the row is worth in `by_reward`: more than any two selections differ by.
pub(super) fn reward(program: &Program) -> i128 {
    let (factor, step) = shared_part(program);
    magnitude(program, less_row(program, factor), Range::width) / step + 1
}

/// Whether the numbers leave room for the reward that a row with two limits needs.
pub(super) fn has_room_for_reward(program: &Program) -> bool {
    program.rows.first().filter(|row| row.least.and(row.most).is_some()).is_none_or(|row| {
        let weight = magnitude(program, row.coefficients.iter().copied(), at_most);
        reward(program).saturating_mul(weight) < Program::MOST_TOTAL / 4
    })
}

pub(super) fn suits_slices(program: &Program) -> bool {
    exact_total(program).is_some()
        && program.groups.is_empty()
        && program.len() <= MOST_SLICED_KINDS
        && bundle_count(program) >= MANY_BUNDLES
}

/// Slices keep to a total themselves, so they need no reward, which would double the digits. `None`
/// if they do not suit, or end with no proof.
pub(super) fn by_slices(lowering: &Lowering<'_>, program: &Program) -> Result<Option<Found>> {
    let run = lowering.run;
    let is_free = suits_slices(program) && knapsack_setting(&run.setup.options).is_none();
    let Some(total) = exact_total(program).filter(|_| is_free) else { return Ok(None) };
    // A knapsack's values are positive, so take away no more than leaves each step a gain.
    let weighty = terms(program).filter(|term| term.1 != 0);
    let most = weighty.map(|(value, each)| (value * each.signum() - 1).div_euclid(each.abs()));
    let factor = most.min().unwrap_or(0);
    if magnitude(program, less_row(program, factor), at_most) >= Program::MOST_TOTAL {
        return Ok(None);
    }
    let gaining = Program { objective: less_row(program, factor).collect(), ..program.clone() };
    let limit = Limit { program: &gaining, sign: 1, capacity: total, floor: None };
    let found =
        lowering.as_sums(limit, |items, room, _| Ok(hard_sums::best_filling(run, items, room)))?;
    Ok(found.map(|found| {
        let copies = found.picks.first().map(|pick| pick.copies(program.len()));
        let pick = copies.filter(|it| program.allows(it)).map(|it| Pick::new(program, &it));
        Found::proved(pick)
    }))
}

/// Fillers of no value make up any total from `least` to exactly `most`. With a reward for each unit,
/// a selection that gets there beats all that do not, and among those the objective decides.
pub(super) fn by_reward(
    lowering: &Lowering<'_>,
    program: &Program,
    least: i128,
    most: i128,
) -> Result<Found> {
    let _lease = lowering
        .run
        .memory
        .lease((program.len() * (2 * size_of::<i128>() + size_of::<Range>())) as u64)?;
    let mut filled = program.clone();
    let (factor, step) = shared_part(program);
    filled.objective = less_row(program, factor).map(|value| value / step).collect();
    let (reward, least_value) =
        (reward(program), Program::span(&filled.objective, &filled.ranges).0);
    let (mut spare, mut size) = (most - least, 1);
    while spare > 0 {
        filled.rows[0].coefficients.push(size.min(spare));
        filled.objective.push(0);
        filled.ranges.push(Range { least: 0, most: 1 });
        filled.group_of.extend((!program.groups.is_empty()).then_some(UNGROUPED));
        (spare, size) = (spare - size, 2 * size);
    }
    filled
        .objective
        .iter_mut()
        .zip(&filled.rows[0].coefficients)
        .for_each(|(value, each)| *value += reward * each);
    let floor = reward * most + least_value;
    let found = lowering.best_within(Limit {
        program: &filled,
        sign: 1,
        capacity: most,
        floor: Some(floor),
    })?;

    let unfilled =
        found.picks.iter().map(|pick| pick.copies(filled.len())[..program.len()].to_vec());
    let picks = Vec::from_iter(
        unfilled.filter(|copies| program.allows(copies)).map(|copies| Pick::new(program, &copies)),
    );
    // Whatever reaches the total has exactly `reward * most` on top of its own value.
    let own = |bound: i128| (bound - reward * most).min(least_value + reward - 1);
    let bound =
        found.bound.filter(|&bound| bound >= floor).map(|bound| own(bound) * step + factor * most);
    // A selection that falls short of the fillers may still be the best within the limits.
    Ok(Found {
        stop: found.stop.filter(|_| bound > picks.first().map(|pick| pick.value)),
        picks,
        bound,
    })
}
