//! Brings one row, with a limit on either side or both, to an upper limit.

use super::exact_total::{self, reward};
use super::lowering::{Limit, Lowering, knapsack_setting, too_long_for};
use crate::base::Method;
use crate::integer::{Found, Program, branch_and_bound};
use crate::{Result, Status};

/// Fillers multiply a list's states by up to their total. A tree does better on a wider span, or
/// where an objective gives it a bound.
const MOST_FILLED: i128 = 1 << 12;

/// For each item. A list's states double with each bit of these, and a tree takes them whole.
const MANY_COPIES: std::ops::Range<i128> = 1 << 28..1 << 41;

pub(super) fn best(lowering: &Lowering<'_>, program: &Program) -> Result<Found> {
    let within =
        |sign, capacity| lowering.best_within(Limit { program, sign, capacity, floor: None });
    let (least, most) = match program.rows.first().map_or((None, None), |row| (row.least, row.most))
    {
        (None, most) => return within(1, most.unwrap_or(0)),
        (Some(least), None) => return within(-1, -least),
        (Some(least), Some(most)) => (least, most),
    };
    if let Some(found) = exact_total::by_slices(lowering, program)? {
        return Ok(found);
    }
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
        || (reward(program) > 1 && MANY_COPIES.contains(&(copies / program.len().max(1) as i128)));
    let has_room = exact_total::has_room_for_reward(program);
    let found = match knapsack_setting(&lowering.run.setup.options) {
        None if suits_tree || !has_room => {
            lowering.run.watch.note_method(Method::BranchAndBound);
            branch_and_bound(lowering.run.host(), program, 1, lowering.gap)?
        }
        Some(setting) if !has_room => return Err(too_long_for(&setting)),
        _ => exact_total::by_reward(lowering, program, least, most)?,
    };
    Ok(Found { bound: found.bound.map(|proved| proved.min(bound)), ..found })
}
