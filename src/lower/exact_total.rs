//! Solves a program whose one row has two limits, which are usually equal.
//!
//! Where they are, a multiple of the row adds the same to every selection's value. So any may be
//! added to the objective, or taken from it.

use super::limit::Limit;
use crate::base::{Label, gcd};
use crate::methods::sums::{MANY_BUNDLES, MOST_SLICED_KINDS, slices};
use crate::platform::Watch;
use crate::platform::memory::Lease;
use crate::program::{Pick, Program, Range, UNGROUPED};
use crate::proof::Proof;
use crate::run::Run;
use crate::{MethodKind, Result};

pub(crate) const LABEL: Label = Label("a knapsack that rewards the total", MethodKind::Lists);
/// The work that slices get, which takes about a second.
const SLICING_WORK: u64 = 1 << 27;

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
    // It does not depend on the ranges, so narrowing those can only lower the reward.
    let left = |factor| magnitude(program, less_row(program, factor), |_| 1);
    let factor = heaviest
        .map(|(value, each)| (value * each.signum() + each.abs() / 2).div_euclid(each.abs()))
        .filter(|&factor| exact_total(program).is_some() && left(factor) < left(0))
        .unwrap_or(0);
    (factor, gcd(less_row(program, factor)).max(1))
}

/// What a unit of the row is worth in [`Rewarded`]: more than any two selections differ by.
pub(crate) fn reward(program: &Program) -> i128 {
    let (factor, step) = shared_part(program);
    magnitude(program, less_row(program, factor), Range::width) / step + 1
}

/// Whether the values stay below `most` with the reward that a row with two limits needs.
pub(super) fn has_room_for_reward(program: &Program, most: i128) -> bool {
    program.rows.first().filter(|row| row.is_two_sided()).is_none_or(|row| {
        let weight = magnitude(program, row.coefficients.iter().copied(), at_most);
        reward(program).saturating_mul(weight) < most / 4
    })
}

pub(super) fn suits_slices(program: &Program) -> bool {
    exact_total(program).is_some()
        && program.groups.is_empty()
        && program.len() <= MOST_SLICED_KINDS
        && program.bundle_count() >= MANY_BUNDLES
}

/// The two ends of a range of totals, each as a limit of its own, if there is an objective.
pub(crate) fn sides(program: &Program) -> impl Iterator<Item = Limit<'_>> {
    Limit::all(program).filter(|_| exact_total(program).is_none() && reward(program) > 1)
}

/// Slices keep to a total themselves, so they need no reward, which would double the digits. They
/// leave the proof as it was unless they close it.
pub(crate) fn by_slices(program: &Program, proof: &mut Proof<'_, Pick>, run: &Run<'_>) {
    let suits = suits_slices(program) && run.options().knapsack_setting().is_none();
    let Some(capacity) = exact_total(program).filter(|_| suits) else { return };
    // A knapsack's values are positive, so take away no more than leaves each step a gain.
    let weighty = terms(program).filter(|term| term.1 != 0);
    let most = weighty.map(|(value, each)| (value * each.signum() - 1).div_euclid(each.abs()));
    let factor = most.min().unwrap_or(0);
    if magnitude(program, less_row(program, factor), at_most) >= Program::MOST_TOTAL {
        return;
    }
    let gaining = Program { objective: less_row(program, factor).collect(), ..program.clone() };
    let limit = Limit { program: &gaining, sign: 1, capacity, is_exact: true };
    let Some((stated, knapsack)) = limit.as_sums(run) else { return };
    let finding = slices::search(&knapsack, (knapsack.capacity, 0), SLICING_WORK, &run.watch);
    if finding.is_exhaustive {
        proof.running = Label(slices::NAME, MethodKind::Sums);
        let best = finding.counts.map(|counts| limit.pick(&stated.resolve(&counts)));
        best.inspect(|best| _ = program.offer(&best.copies(program.len()), proof, &run.watch));
        proof.tighten_all(i128::MIN);
    }
}

/// A range of totals as one limit. Fillers of no value make up any total within the range to exactly
/// its upper end. With a reward for each unit, a selection that gets there beats all that do not, and
/// among those the objective decides.
pub(crate) struct Rewarded<'a> {
    program: &'a Program,
    filled: Program,
    /// The least that the objective can add to the reward.
    least_value: i128,
    watch: &'a Watch<'a>,
    _lease: Lease<'a>,
}

impl<'a> Rewarded<'a> {
    pub fn new(program: &'a Program, run: &'a Run<'_>) -> Result<Self> {
        let each = 2 * size_of::<i128>() + size_of::<Range>();
        let _lease = run.memory.lease((program.len() * each) as u64)?;
        let ((factor, step), reward) = (shared_part(program), reward(program));
        let objective = less_row(program, factor).map(|value| value / step).collect();
        let mut filled = Program { objective, ..program.clone() };
        let least_value = Program::span(&filled.objective, &filled.ranges).0;
        let row = &mut filled.rows[0];
        let (mut spare, mut size) = (row.most.unwrap_or(0) - row.least.take().unwrap_or(0), 1);
        while spare > 0 {
            row.coefficients.push(size.min(spare));
            filled.objective.push(0);
            filled.ranges.push(Range { least: 0, most: 1 });
            filled.group_of.extend((!program.groups.is_empty()).then_some(UNGROUPED));
            (spare, size) = (spare - size, 2 * size);
        }
        filled.objective.iter_mut().zip(&row.coefficients).for_each(|it| *it.0 += reward * it.1);
        Ok(Self { program, filled, least_value, watch: &run.watch, _lease })
    }

    pub fn solve(
        &self,
        proof: &mut Proof<'_, Pick>,
        solve: impl FnOnce(Limit<'_>, &mut Proof<'_, Pick>) -> Result<()>,
    ) -> Result<()> {
        let Self { program, filled, least_value, .. } = self;
        let ((factor, step), reward) = (shared_part(program), reward(program));
        let limit = Limit { is_exact: true, ..Limit::of(filled) };
        // Whatever reaches the total has exactly this on top of its own value.
        let full = reward * limit.capacity;
        let mut inner = Proof::new((full + least_value, full + least_value + reward - 1), 1, 0.0);
        solve(limit, &mut inner)?;
        (proof.running, proof.stop) = (inner.method, inner.stop);
        inner.best().inspect(|best| {
            _ = program.offer(&best.1.copies(filled.len())[..program.len()], proof, self.watch)
        });
        proof.tighten_all(inner.restated_bound(|it| (it - full) * step + factor * limit.capacity));
        Ok(())
    }
}
