//! Works out how many copies of each item can matter, so that none is unlimited.

use crate::program::{Program, Range, Row};
use crate::{Error, Result};

const UNLIMITED: u64 = u64::MAX;

/// The least that `sign` times the row can be, unless that has no end or is too large to use.
fn least_sum(row: &Row, sign: i128, ranges: &[Range]) -> Option<i128> {
    row.coefficients.iter().zip(ranges).try_fold(0i128, |sum, (&each, range)| {
        let copies = if sign * each < 0 { range.most } else { range.least };
        let copies = (copies < UNLIMITED).then_some(copies)?;
        sum.checked_add((sign * each).checked_mul(copies.into())?)
            .filter(|sum| sum.abs() < Program::MOST_TOTAL)
    })
}

/// Holds each item to the copies that a row has room for when all else is as light as can be. False
/// if even that breaks a row.
pub(super) fn limit_by_rows(program: &mut Program) -> bool {
    let Program { rows, ranges, .. } = program;
    // A limit on an unlimited item may give another row a least sum.
    let mut is_worth_a_round = true;
    while std::mem::take(&mut is_worth_a_round) {
        for (row, (sign, limit)) in
            rows.iter().flat_map(|row| row.sides().map(move |side| (row, side)))
        {
            let Some(room) = least_sum(row, sign, ranges).map(|least| limit - least) else {
                continue;
            };
            if room < 0 {
                return false;
            }
            for (&each, range) in row.coefficients.iter().zip(ranges.iter_mut()) {
                if sign * each > 0 && each.abs().saturating_mul(range.width().into()) > room {
                    is_worth_a_round |= range.most == UNLIMITED;
                    range.most = range.least + (room / each.abs()) as u64;
                }
            }
        }
    }
    true
}

/// Gives a limit to each item that the rows left unlimited.
///
/// Once an item has enough copies to meet by itself every side that it helps, taking one less breaks
/// nothing. So unless it adds to the objective, a selection with over `spare` more than that has
/// that many others that are as good.
pub(super) fn limit_the_unlimited(program: &mut Program, spare: u64) -> Result<()> {
    if program.ranges.iter().all(|range| range.most < UNLIMITED) {
        return Ok(());
    }
    let shortfalls = program.rows.iter().flat_map(|row| {
        let ranges = &program.ranges;
        row.sides().map(move |(sign, limit)| {
            (row, sign, least_sum(row, -sign, ranges).map(|least| -least - limit))
        })
    });
    let shortfalls = Vec::from_iter(shortfalls);
    for index in 0..program.ranges.len() {
        if program.ranges[index].most < UNLIMITED {
            continue;
        }
        let of_group = program.group(index).map_or(0, |group| program.groups[group].least);
        let mut helped =
            shortfalls.iter().filter(|(row, sign, _)| sign * row.coefficients[index] < 0);
        let enough = helped.try_fold(of_group, |most, &(row, _, shortfall)| {
            let each = row.coefficients[index].unsigned_abs();
            Some(most.max(shortfall?.max(0).unsigned_abs().div_ceil(each).try_into().ok()?))
        });
        let most = enough
            .and_then(|enough| enough.checked_add(program.ranges[index].least)?.checked_add(spare));
        match most.filter(|&most| most < UNLIMITED && program.objective[index] <= 0) {
            Some(most) => program.ranges[index].most = most,
            None => {
                let reason = "it is unlimited, and no one rule holds it below 2^64 copies; give it a quantity".into();
                return Err(Error::InvalidItem { index, reason });
            }
        }
    }
    Ok(())
}
