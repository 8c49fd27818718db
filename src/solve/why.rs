//! Says what it would cost to reverse the choice of one item.

use super::outcome::{Outcome, Selection};
use crate::problem::check_index;
use crate::run::Run;
use crate::{Decimal, Model, Result, Rule};

/// The best that can be had with one item's choice reversed.
///
/// ```
/// use haversack::{Model, Rule, Solver};
/// let items = Model::builder().numbers("value", [60, 100, 120]).numbers("kg", [10, 20, 30]);
/// let (model, solver) = (items.maximize("value").rule(Rule::at_most("kg", 50)).build()?, Solver::new());
/// let outcome = solver.solve_model(&model)?;
/// let why = solver.why(&model, outcome.best().unwrap(), 0)?;
/// assert_eq!((why.loss, why.changes), (Some(40.into()), vec![(0, 1), (1, -1)]));
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Why {
    /// Whether the selection takes the item, so that it was forbidden here, and otherwise required.
    pub is_taken: bool,
    /// How much worse the objective is then, if there is one and the rules allow the reversal.
    pub loss: Option<Decimal>,
    /// The index of each item whose copies then change, ascending, and by how many.
    pub changes: Vec<(usize, i128)>,
    /// The solve itself. If the rules forbid the reversal, its conflict names them.
    pub outcome: Outcome,
}

pub(super) fn why(run: &Run<'_>, model: &Model, selection: &Selection, item: usize) -> Result<Why> {
    check_index(item, model.len())?;
    let is_taken = selection.selected().binary_search(&item).is_ok();
    let reversal = if is_taken { Rule::forbid([item]) } else { Rule::require([item]) };
    let reversed = model.restated(model.objective(), [model.rules(), &[reversal]].concat());
    let mut outcome = super::rules::solve(run, &reversed)?;
    outcome.explanation.conflict.retain(|&rule| rule < model.rules().len());
    for selection in &mut outcome.selections {
        selection.evaluation.tallies.truncate(model.rules().len());
    }
    let mut changes = std::collections::BTreeMap::new();
    for (side, sign) in outcome.best().into_iter().flat_map(|other| [(other, 1), (selection, -1)]) {
        for (&index, &copies) in side.selected().iter().zip(side.counts()) {
            *changes.entry(index).or_insert(0) += sign * i128::from(copies);
        }
    }
    let values = selection.value().zip(outcome.best().and_then(Selection::value));
    let loss = values.map(|(own, other)| model.lead(own, other));
    let changes = changes.into_iter().filter(|it| it.1 != 0).collect();
    Ok(Why { is_taken, loss, changes, outcome })
}
