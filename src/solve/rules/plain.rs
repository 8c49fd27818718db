//! A model that is a plain knapsack is solved as one, on its own columns and with no copy of them.

use super::outcome::{Outcome, Selection};
use crate::model::{Demand, Relation};
use crate::solve::run::Run;
use crate::solve::solving;
use crate::{Decimal, Error, Model, Problem, Result, Sense, Solution, Status};

/// The knapsack, and whether its values are its weights.
fn problem(model: &Model) -> Option<(Result<Problem<Decimal>>, bool)> {
    let ([rule], Some((Sense::Maximize, value)), 1) =
        (model.rules(), model.objective(), model.top())
    else {
        return None;
    };
    let Demand::Total { column, relation: Relation::AtMost, amount } = rule.demand() else {
        return None;
    };
    match model.problem(value, column, *amount)? {
        Ok(problem) if model.may_round || problem.grid().is_exact() => {
            Some((Ok(problem), value == column))
        }
        Err(error @ Error::ValueOverflow) if model.may_round => Some((Err(error), false)),
        _ => None,
    }
}

/// `None` if the model is no plain knapsack.
pub(super) fn solve(run: &Run<'_>, model: &Model) -> Result<Option<Outcome>> {
    let Some((problem, is_filling)) = problem(model) else { return Ok(None) };
    let problem = problem?;
    let Solution {
        mut selected,
        mut counts,
        upper_bound,
        tolerance,
        weight_tolerance,
        status,
        warnings,
        stats,
        ..
    } = solving::solve(run, &problem, run.setup.options.gap)?;
    // Whoever fills a disk wants the empty files on it too.
    let is_free = |&index: &usize| {
        problem.weight(index).is_zero() && (1..u64::MAX).contains(&model.quantity(index))
    };
    let mut free =
        (0..model.len()).filter(is_free).map(|index| (index, model.quantity(index))).peekable();
    if is_filling && free.peek().is_some() {
        (selected, counts) =
            crate::problem::merged_picks(selected.into_iter().zip(counts).chain(free));
    }
    let (evaluation, bound) = (model.evaluate_ascending(&selected, &counts)?, Some(upper_bound));
    Ok(Some(Outcome {
        selections: vec![Selection { selected, counts, evaluation, bound, status }],
        status,
        stopped_by: Some(status)
            .filter(|status| !matches!(status, Status::Optimal | Status::GapReached)),
        bound,
        is_exhausted: false,
        conflict: Vec::new(),
        is_conflict_smallest: false,
        nearest: None,
        tolerance,
        weight_tolerance,
        warnings,
        stats,
    }))
}
