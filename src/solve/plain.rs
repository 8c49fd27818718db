//! Solves a plain knapsack, which a model of one limit is too: on its own columns, with no copy of them.

use super::outcome::{Outcome, Selection};
use crate::model::Relation;
use crate::problem::{Picked, merged_picks};
use crate::proof::Proof;
use crate::run::Run;
use crate::strategy::route;
use crate::{Decimal, Error, Model, Number, Problem, Result, Sense, Solution, Status};

pub(super) fn solve<N: Number>(
    run: &Run<'_>,
    problem: &Problem<N>,
    gap: f64,
) -> Result<Solution<N>> {
    let (place, mut proof) = (problem.grid().fine_place(), Proof::new((0, i128::MAX), 1, gap));
    route::knapsack(problem, place, &mut proof, run)?;
    let (status, method) = (proof.status(), proof.method);
    let [bound, tolerance] =
        [proof.bound(), proof.tolerance()].map(|it| Decimal::signed(it, place));
    let (_, Picked { indices, counts, value, weight }) = proof.into_best().expect("it was checked");
    Ok(Solution {
        selected: indices,
        counts,
        value: N::from_decimal(value),
        weight: N::from_decimal(weight),
        upper_bound: N::from_decimal(bound.max(value)),
        tolerance: N::from_decimal(tolerance),
        weight_tolerance: N::from_decimal(problem.grid().weight_tolerance()),
        status,
        warnings: run.warnings(status),
        stats: run.stats(method, run.is_verified.take() == Some(true)),
    })
}

/// The knapsack, and whether its values are its weights.
fn problem(model: &Model) -> Option<(Result<Problem<Decimal>>, bool)> {
    let ([rule], (Sense::Maximize, value)) = (model.rules(), model.objective()?) else {
        return None;
    };
    let (column, _, amount) =
        rule.bound().filter(|it| it.1 == Relation::AtMost && model.top() == 1)?;
    match model.problem(value, column, amount)? {
        Ok(it) if model.may_round || it.grid().is_exact() => Some((Ok(it), value == column)),
        Err(error @ Error::ValueOverflow) if model.may_round => Some((Err(error), false)),
        _ => None,
    }
}

/// `None` if the model is no plain knapsack.
pub(super) fn solve_model(run: &Run<'_>, model: &Model) -> Result<Option<Outcome>> {
    let Some((problem, is_filling)) = problem(model) else { return Ok(None) };
    let problem = problem?;
    let solution = solve(run, &problem, run.options().gap)?;
    let Solution { mut selected, mut counts, status, .. } = solution;
    // Whoever fills a disk wants the empty files on it too.
    let is_free = |&index: &usize| {
        problem.weight(index).is_zero() && (1..u64::MAX).contains(&model.quantity(index))
    };
    let mut free =
        (0..model.len()).filter(is_free).map(|index| (index, model.quantity(index))).peekable();
    if is_filling && free.peek().is_some() {
        (selected, counts) = merged_picks(selected.into_iter().zip(counts).chain(free));
    }
    let (evaluation, bound) =
        (model.evaluate_ascending(&selected, &counts, &[])?, Some(solution.upper_bound));
    Ok(Some(Outcome {
        selections: vec![Selection { selected, counts, evaluation, bound, status }],
        status,
        stopped_by: Some(status)
            .filter(|status| !matches!(status, Status::Optimal | Status::GapReached)),
        bound,
        is_exhausted: false,
        explanation: Default::default(),
        tolerance: solution.tolerance,
        weight_tolerance: solution.weight_tolerance,
        warnings: solution.warnings,
        stats: solution.stats,
    }))
}
