//! Solves a model, and checks each selection against its own numbers.

use super::compile::{Compiled, compile};
use super::explain::Explainer;
use super::forms::Form;
use super::lowering::Lowering;
use super::outcome::{Outcome, Selection};
use crate::base::Method;
use crate::integer::{Found, Pick, is_within_gap};
use crate::solve::run::Run;
use crate::{Decimal, Error, Model, Result, Sense, Status};

pub(in crate::solve) fn solve(run: &Run<'_>, model: &Model) -> Result<Outcome> {
    if let Some(outcome) = super::plain::solve(run, model)? {
        return Ok(outcome);
    }
    let (options, mut lease) = (&run.setup.options, run.memory.empty_lease());
    run.watch.note_method(Method::Presolve);
    let compiled = compile(model, &mut lease)?;
    let lowering =
        Lowering::new(run, compiled.as_ref().map_or(0, |compiled| compiled.place), options.gap);
    let found = match compiled {
        Some(Compiled { program, .. }) => {
            let form = Form::of(&program);
            form.check(options, model.top())?;
            form.solve(&lowering, &program, model.top())?
        }
        None => Found::default(),
    };
    drop(lease);
    let selections = found
        .picks
        .iter()
        .map(|pick| selection(model, &lowering, &found, pick))
        .collect::<Result<Vec<_>>>()?;
    let is_complete = selections.len() == model.top() || found.bound.is_none();
    let status = match selections.last() {
        None if is_complete => Status::Infeasible,
        None => Status::Unknown,
        Some(last) => found.stop.filter(|_| !is_complete).unwrap_or(last.status),
    };

    let (method, mut explainer) = (run.watch.method(), Explainer::new(run, model));
    let (conflict, is_conflict_smallest) =
        if status == Status::Infeasible { explainer.conflict() } else { Default::default() };
    let nearest = explainer.nearest(&conflict);
    run.watch.note_method(method);
    let best = found.bound.max(found.picks.first().map(|pick| pick.value));
    Ok(Outcome {
        is_exhausted: is_complete && selections.len() < model.top(),
        selections,
        status,
        stopped_by: found.stop.filter(|_| !matches!(status, Status::Optimal | Status::Infeasible)),
        bound: best.and_then(|bound| as_stated(model, &lowering, bound)),
        conflict,
        is_conflict_smallest,
        nearest,
        tolerance: Decimal::signed(lowering.tolerance.get(), lowering.place),
        weight_tolerance: Decimal::ZERO,
        warnings: run.warnings(),
        stats: run.stats(status == Status::Optimal && lowering.is_verified.get() == Some(true)),
    })
}

/// A value of the program's objective, as a total of the model's.
fn as_stated(model: &Model, lowering: &Lowering<'_>, value: i128) -> Option<Decimal> {
    let (sense, _) = model.objective()?;
    Some(Decimal::signed(if sense == Sense::Minimize { -value } else { value }, lowering.place))
}

fn selection(
    model: &Model,
    lowering: &Lowering<'_>,
    found: &Found,
    pick: &Pick,
) -> Result<Selection> {
    let evaluation =
        model.evaluate(pick.items()).map_err(|error| Error::CheckFailed(error.to_string()))?;
    if let Some(rule) = evaluation.broken().next() {
        return Err(Error::CheckFailed(format!(
            "the selection breaks the rule \"{}\"",
            model.rules()[rule]
        )));
    } else if evaluation.value != as_stated(model, lowering, pick.value) {
        return Err(Error::CheckFailed(
            "the selection is not worth what the search took it for".into(),
        ));
    }
    let bound = found.bound.map_or(pick.value, |bound| bound.max(pick.value));
    let status = match found.stop {
        _ if bound - pick.value <= lowering.tolerance.get() => Status::Optimal,
        Some(stop) => stop,
        None if is_within_gap(pick.value, bound, lowering.gap) => Status::GapReached,
        None => Status::Rounded,
    };
    let (selected, counts) = pick.items().unzip();
    Ok(Selection { selected, counts, evaluation, bound: as_stated(model, lowering, bound), status })
}
