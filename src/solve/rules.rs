//! Solves a model, and checks each selection against its own numbers.

use super::explain::explain;
use super::outcome::{Outcome, Selection};
use crate::program::Pick;
use crate::proof::Proof;
use crate::run::Run;
use crate::strategy::route;
use crate::{Decimal, Error, Model, Result, Sense, Status};

pub(super) fn solve(run: &Run<'_>, model: &Model) -> Result<Outcome> {
    if let Some(outcome) = super::plain::solve_model(run, model)? {
        return Ok(outcome);
    }
    let mut outcome = unexplained(run, model)?;
    if outcome.status == Status::Infeasible {
        outcome.explanation = explain(run, model);
        outcome.warnings = run.warnings(outcome.status);
        outcome.stats = run.stats(outcome.stats.label(), false);
    }
    Ok(outcome)
}

/// A solve that does not look for the cause if no selection keeps the rules.
pub(super) fn unexplained(run: &Run<'_>, model: &Model) -> Result<Outcome> {
    let (proofs, step, place) = route::model(model, run.options().gap, run)?;
    let total = |value: i128| Decimal::signed(value * step, place);
    let stated = |value: i128| {
        model.objective().map(|it| total(if it.0 == Sense::Minimize { -value } else { value }))
    };
    let selection = |proof: &Proof<'_, Pick>, value: i128, pick: &Pick| {
        let (selected, counts): (Vec<_>, Vec<_>) = pick.items().unzip();
        let evaluation = model.evaluate_ascending(&selected, &counts, &pick.bins);
        let evaluation = evaluation.map_err(|it| Error::CheckFailed(it.to_string()))?;
        let fail = |how: &str| Err(Error::CheckFailed(format!("the selection {how}")));
        if let Some(rule) = evaluation.broken().next() {
            return fail(&format!("breaks the rule \"{}\"", model.rules()[rule]));
        } else if evaluation.value != stated(value) {
            return fail("is not worth what the search took it for");
        }
        let bound = stated(proof.bound().max(value));
        Ok(Selection { selected, counts, evaluation, bound, status: proof.status_of(value) })
    };
    let selections =
        proofs.iter().flat_map(|proof| proof.selections().map(|it| selection(proof, it.0, it.1)));
    let selections = selections.collect::<Result<Vec<_>>>()?;
    let (proof, is_verified) = (&proofs[proofs.len() - 1], run.is_verified.get() == Some(true));
    let unproved = selections.iter().map(|it| it.status).find(|&it| it != Status::Optimal);
    let status = match proof.status() {
        Status::Unknown if proofs.len() > 1 => proof.stop.unwrap_or(Status::Rounded),
        Status::Optimal | Status::Infeasible if proofs.len() > 1 => {
            unproved.unwrap_or(Status::Optimal)
        }
        status => status,
    };

    Ok(Outcome {
        bound: match selections.first() {
            Some(best) => best.bound,
            None => stated(proof.bound()).filter(|_| status != Status::Infeasible),
        },
        is_exhausted: proof.is_exhausted() && selections.len() < model.top(),
        selections,
        status,
        stopped_by: match status {
            Status::Optimal | Status::Infeasible | Status::GapReached => None,
            _ => Some(proof.stop.unwrap_or(Status::Rounded)),
        },
        explanation: Default::default(),
        tolerance: total(proof.tolerance()),
        weight_tolerance: Decimal::ZERO,
        warnings: run.warnings(status),
        stats: run.stats(proof.method, status == Status::Optimal && is_verified),
    })
}
