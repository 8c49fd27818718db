//! Every step of a model's curve at once: from a list of them, or from one dense row if that is cheaper.

use crate::base::{Label, Round};
use crate::lower::{Compiled, Limit, compile};
use crate::methods::rows::groups::GroupRows;
use crate::methods::{choices, rows};
use crate::program::Row;
use crate::run::Run;
use crate::{Decimal, Error, MethodKind, Model, Result};

/// A total, and the best objective within it.
type CurveStep = (Decimal, Decimal);

/// Each total of `column`, whose finest digit is at `place`, at which the objective improves.
/// `None` unless the model's one limit is an upper one on that column, beside groups of one copy.
pub(crate) fn steps(
    model: &Model,
    (column, place): (&str, i32),
    run: &Run<'_>,
) -> Result<Option<(Vec<CurveStep>, Label)>> {
    let mut lease = run.memory.empty_lease();
    let Some(Compiled { program, step, place: value_place }) = compile(model, &mut lease)? else {
        return Ok(None);
    };
    let number = |item| model.number(column, item).signed_units(place, Round::Down);
    let [row @ Row { least: None, most: Some(most), .. }] = &program.rows[..] else {
        return Ok(None);
    };
    let terms = || row.coefficients.iter().enumerate();
    let unit = terms().find(|it| *it.1 != 0).map_or(1, |(item, each)| number(item) / each);
    let is_column = unit > 0 && terms().all(|it| it.1.checked_mul(unit) == Some(number(it.0)));
    if !is_column || !program.is_linear() || program.groups.iter().any(|it| it.most > 1) {
        return Ok(None);
    }
    let options = run.options();
    let wants_row = options.knapsack_setting().is_some();
    let rows = match wants_row {
        true => Some(GroupRows::required(&program, true, run)?),
        false => GroupRows::new(&program, true).ok(),
    };
    // One row costs half of what a solve does, and a state of a list what two units of work do.
    let row_work = rows.as_ref().and_then(|it| it.work(run)).map_or(u64::MAX, |work| work / 4);
    let mut listed = None;
    if let Some((groups, [weight, value])) = Limit::of(&program).choices().filter(|_| !wants_row) {
        listed = choices::steps(&groups, most - weight, row_work, run.host())?;
        listed.iter_mut().flatten().for_each(|it| *it = (it.0 + weight, it.1 + value));
    }
    let (steps, label) = match (listed, rows) {
        (None, Some(rows)) => {
            let steps = rows.steps(run, options.backend)?;
            if options.verify && rows.steps(run, options.checking_backend())? != steps {
                return Err(Error::CheckFailed("a second method found other steps".into()));
            }
            (steps, rows::groups::LABEL)
        }
        (steps, _) => (steps.unwrap_or_default(), Label("a list of steps", MethodKind::Lists)),
    };
    let sign = if model.is_minimised() { -step } else { step };
    let point = |(total, value): (i128, i128)| {
        (Decimal::signed(total * unit, place), Decimal::signed(value * sign, value_place))
    };
    Ok(Some((steps.into_iter().map(point).collect(), label)))
}
