//! Bound propagation: narrows the variables' bounds by what one equation alone allows. Where a
//! total must be exact, that finds the last items, which the relaxation would try one by one.

use super::relaxation::Relaxation;

/// An integer variable, and its new bounds.
pub(super) type NewBounds = (usize, i64, i64);

/// The bounds left to a variable that may move `steps` from one of them.
pub(super) fn within_steps(
    relaxation: &Relaxation,
    at: usize,
    is_at_most: bool,
    steps: i64,
) -> NewBounds {
    let (least, most) = (relaxation.least[at], relaxation.most[at]);
    if is_at_most { (at, most - steps, most) } else { (at, least, least + steps) }
}

/// Whether every group's variables can still add up to 0.
pub(super) fn are_groups_possible(relaxation: &Relaxation) -> bool {
    (1..relaxation.groups()).map(|group| relaxation.members(group)).all(|members| {
        relaxation.least[members.clone()].iter().sum::<i64>() <= 0
            && relaxation.most[members].iter().sum::<i64>() >= 0
    })
}

/// Adds the changes that `sign` times the row implies, or returns false if it cannot be met.
///
/// The equation's terms add up to 0, so none can lie further above its least than the sum of all the
/// least lies below 0. Taking a multiple of a group's equation off it changes nothing in that, and
/// taking off its smallest coefficient counts what the group must still take.
pub(super) fn tighten_by_row(
    relaxation: &Relaxation,
    (row, sign): (usize, i64),
    shifts: &mut Vec<i64>,
    changes: &mut Vec<NewBounds>,
) -> bool {
    let each = |at: usize| sign * relaxation.column(at)[row];
    let least_sum = |group: usize, shift: i64| {
        let least = |at: usize| {
            let each = each(at) - shift;
            each * if each > 0 { relaxation.least[at] } else { relaxation.most[at] }
        };
        relaxation.members(group).map(least).sum::<i64>()
    };
    shifts.clear();
    let mut spare = 0;
    for group in 0..relaxation.groups() {
        let free =
            relaxation.members(group).skip(1).filter(|&at| group > 0 && relaxation.is_free(at));
        let shift = free.map(each).min().unwrap_or(0);
        let (least, shift) = (least_sum(group, 0), 0).max((least_sum(group, shift), shift));
        shifts.push(shift);
        spare -= least;
    }
    if spare < 0 {
        return false;
    }
    for at in relaxation.integers() {
        let each = each(at) - shifts[relaxation.group_of[at] as usize];
        if each.abs() * (relaxation.most[at] - relaxation.least[at]) > spare {
            changes.push(within_steps(relaxation, at, each < 0, spare / each.abs()));
        }
    }
    true
}
