//! `solve --why`: what reversing an item's choice would lose.

use std::time::Instant;

use serde::Serialize;
use serde_json::value::RawValue;

use super::json::number;
use super::{phrases, text};
use crate::formats::Instance;
use crate::{Control, Decimal, Result, Selection, Solver, Status, Why};

/// The most changes that a summary names for one reversal.
const MOST_NAMED: usize = 12;

/// What is kept of a [`Why`], since there may be one for every item.
pub struct Reversal {
    pub item: usize,
    is_taken: bool,
    value: Option<Decimal>,
    pub loss: Option<Decimal>,
    pub status: Status,
    changes: Vec<(usize, i128)>,
    conflict: Vec<String>,
}

#[derive(Serialize)]
struct ChangeReport<'a> {
    index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    copies: i128,
}

#[derive(Serialize)]
pub struct ReversalReport<'a> {
    index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    taken: bool,
    status: String,
    value: Option<Box<RawValue>>,
    loss: Option<Box<RawValue>>,
    changes: Vec<ChangeReport<'a>>,
    conflict: &'a [String],
}

/// The items that `--why` names.
pub fn asked(instance: &Instance, names: &[String]) -> Result<Vec<usize>> {
    let items = |name: &String| match instance.item_called(name) {
        Err(_) if name.eq_ignore_ascii_case("all") => Ok((0..instance.model().len()).collect()),
        item => item.map(|item| vec![item]),
    };
    Ok(names.iter().map(items).collect::<Result<Vec<_>>>()?.concat())
}

impl Reversal {
    pub fn new(
        solver: &Solver,
        instance: &Instance,
        best: &Selection,
        item: usize,
        control: &Control<'_>,
    ) -> Result<Self> {
        let is_late = control.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let is_taken = best.selected().binary_search(&item).is_ok();
        let (value, loss, changes, conflict) = Default::default();
        let mut this =
            Self { item, is_taken, value, loss, status: Status::Unknown, changes, conflict };
        if !is_late && !control.cancel.as_ref().is_some_and(|it| it.is_cancelled()) {
            let Why { loss, changes, outcome, .. } =
                solver.why_with(instance.model(), best, item, control)?;
            instance.confirm(&outcome)?;
            (this.loss, this.changes, this.status) = (loss, changes, outcome.status());
            this.value = outcome.best().and_then(Selection::value);
            this.conflict = instance.conflict(&outcome);
        }
        Ok(this)
    }

    pub fn report<'a>(&'a self, instance: &'a Instance) -> ReversalReport<'a> {
        let change = |&(index, copies): &(usize, i128)| ChangeReport {
            index,
            name: instance.item_name(index),
            copies,
        };
        ReversalReport {
            index: self.item,
            name: instance.item_name(self.item),
            taken: self.is_taken,
            status: self.status.to_string(),
            value: self.value.map(number),
            loss: self.loss.map(number),
            changes: self.changes.iter().map(change).collect(),
            conflict: &self.conflict,
        }
    }

    /// The loss in words, or why there is none to give.
    pub fn cost(&self, instance: &Instance) -> String {
        let unit = text::unit(instance.value_unit());
        match (self.status, self.loss) {
            (Status::Infeasible, _) if self.conflict.is_empty() => {
                "is impossible: there are no copies of it".into()
            }
            (Status::Infeasible, _) => format!("is ruled out by: {}", self.conflict.join("; ")),
            (Status::Unknown, _) => "was not settled within the limits".into(),
            (_, None) => "is possible".into(),
            (_, Some(loss)) if loss.is_negative() => format!("gains {}{unit}", -loss),
            (Status::Optimal, Some(loss)) => format!("loses {loss}{unit}"),
            (status, Some(loss)) => {
                format!("loses at most {loss}{unit} ({})", phrases::shortfall(status))
            }
        }
    }

    pub fn sentence(&self, instance: &Instance) -> String {
        let side = |word: &str, sign: i128| {
            let is_news =
                |it: &&(usize, i128)| it.1.signum() == sign && (it.0 != self.item || it.1 > 1);
            let changes = self.changes.iter().filter(is_news);
            let label = |&(item, copies): &(usize, i128)| {
                phrases::copies_of(instance.item_label(item), copies.unsigned_abs())
            };
            let named = Vec::from_iter(changes.clone().take(MOST_NAMED).map(label)).join(", ");
            match changes.count() {
                0 => String::new(),
                1..=MOST_NAMED => format!("; {word}: {named}"),
                count => format!("; {word}: {named} and {} more", count - MOST_NAMED),
            }
        };
        let (name, cost) = (instance.item_label(self.item), self.cost(instance));
        let reversal = if self.is_taken { "leaving out" } else { "taking" };
        format!("{reversal} {name} {cost}{}{}", side("in", 1), side("out", -1))
    }
}
