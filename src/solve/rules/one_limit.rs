//! Brings one row, with a limit on either side or both, to an upper limit.

use super::lowering::{Limit, Lowering, knapsack_setting};
use crate::base::{Method, gcd};
use crate::integer::{Found, Pick, Program, Range, UNGROUPED, branch_and_bound};
use crate::sums::MOST_SLICED_KINDS;
use crate::{Result, Status};

/// Fillers multiply a list's states by up to their total. A tree does better on a wider span, or
/// where an objective gives it a bound.
const MOST_FILLED: i128 = 1 << 12;

/// For each item. A list's states double with each bit of these, and a tree takes them whole.
const MANY_COPIES: std::ops::Range<i128> = 1 << 28..1 << 41;

/// What a unit of the row is worth in `as_exact_total`: more than any two selections differ by.
fn reward(program: &Program) -> i128 {
    let (least, most) = Program::span(&program.objective, &program.ranges);
    most - least + 1
}

/// Whether the numbers leave room for the reward that a row with two limits needs.
pub(super) fn has_room_for_reward(program: &Program) -> bool {
    program.rows.iter().all(|row| {
        let terms = row
            .coefficients
            .iter()
            .zip(&program.ranges)
            .map(|(each, range)| each.abs() * i128::from(range.most.max(1)));
        row.least.and(row.most).is_none()
            || reward(program).saturating_mul(terms.sum()) < Program::MOST_TOTAL / 4
    })
}

/// Whether the objective is a multiple of the row, and so the same wherever the row's total is.
fn follows_row(program: &Program) -> bool {
    let step = gcd(program.objective.iter().copied());
    let is_times = |factor: i128| {
        program
            .objective
            .iter()
            .zip(&program.rows[0].coefficients)
            .all(|(&value, each)| each.checked_mul(factor) == Some(value))
    };
    is_times(step) || is_times(-step)
}

pub(super) fn best(lowering: &Lowering<'_>, program: &Program) -> Result<Found> {
    let within =
        |sign, capacity| lowering.best_within(Limit { program, sign, capacity, floor: None });
    let (least, most) = match program.rows.first().map_or((None, None), |row| (row.least, row.most))
    {
        (None, most) => return within(1, most.unwrap_or(0)),
        (Some(least), None) => return within(-1, -least),
        (Some(least), Some(most)) => (least, most),
    };
    let mut bound = Program::span(&program.objective, &program.ranges).1;
    if least < most && reward(program) > 1 {
        // The best within one limit is often within the other too.
        for (sign, capacity) in [(1, most), (-1, -least)] {
            let mut found = within(sign, capacity)?;
            found.picks.retain(|pick| program.allows(&pick.copies(program.len())));
            match found.bound {
                Some(proved)
                    if found.picks.is_empty()
                        && found.stop.is_none_or(|stop| stop == Status::Rounded) =>
                {
                    bound = bound.min(proved)
                }
                _ => return Ok(found),
            }
        }
    }
    let most_filled = if reward(program) > 1 { 0 } else { MOST_FILLED };
    let copies = program.ranges.iter().map(|range| i128::from(range.width())).sum::<i128>();
    let suits_tree = most - least > most_filled
        || (reward(program) > 1
            && program.len() > MOST_SLICED_KINDS
            && MANY_COPIES.contains(&(copies / program.len().max(1) as i128)));
    let found = if suits_tree && knapsack_setting(&lowering.run.setup.options).is_none() {
        lowering.run.watch.note_method(Method::BranchAndBound);
        branch_and_bound(lowering.run.host(), program, 1, lowering.gap)?
    } else {
        as_exact_total(lowering, program, least, most)?
    };
    Ok(Found { bound: found.bound.map(|proved| proved.min(bound)), ..found })
}

/// Fillers of no value make up any total from `least` to exactly `most`. With a reward for each unit,
/// a selection that gets there beats all that do not, and among those the objective decides.
fn as_exact_total(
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
    let is_settled = least == most && follows_row(program);
    let step = gcd(program.objective.iter().copied()).max(1);
    filled
        .objective
        .iter_mut()
        .for_each(|value| *value = if is_settled { 0 } else { *value / step });
    let (reward, least_value) =
        (reward(&filled), Program::span(&filled.objective, &filled.ranges).0);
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
    let bound = found.bound.filter(|&bound| bound >= floor).map(|bound| match picks.first() {
        Some(pick) if is_settled => pick.value,
        _ if is_settled => Program::MOST_TOTAL,
        _ => (bound - reward * most).min(least_value + reward - 1) * step,
    });
    // A selection that falls short of the fillers may still be the best within the limits.
    Ok(Found {
        stop: found.stop.filter(|_| bound > picks.first().map(|pick| pick.value)),
        picks,
        bound,
    })
}
