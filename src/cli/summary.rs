//! The text summary of a solve.

use super::report::{Solved, bins, picks, slots};
use super::{phrases, table, text};
use crate::formats::Instance;
use crate::model::{Demand, Relation};
use crate::{Evaluation, Nearest, Outcome, Place, Selection, Sense, Status};

pub type Fields = Vec<(&'static str, String)>;

pub fn read_field(file: &str, instance: &Instance) -> (&'static str, String) {
    ("Read", phrases::reading(file, instance.name(), instance.model().len(), &instance.reading()))
}

/// The objective's total, with its unit.
pub fn value(instance: &Instance, evaluation: &Evaluation) -> Option<String> {
    let (_, column) = instance.model().objective()?;
    Some(format!("{}{}", evaluation.value?, text::unit(instance.unit(column))))
}

pub fn verdict(instance: &Instance, outcome: &Outcome, selection: &Selection) -> String {
    let side = if instance.model().is_minimised() { "least" } else { "most" };
    let bound = format!("at {side} {}", selection.bound().unwrap_or_default());
    phrases::verdict(selection.status(), outcome.tolerance(), outcome.stats().verified, &bound)
}

/// A line for each rule, with its total and its slack.
pub fn rule_fields(instance: &Instance, evaluation: &Evaluation) -> Fields {
    let rows = instance.model().rules().iter().zip(&evaluation.tallies).map(|(rule, tally)| {
        let total = match (rule.demand(), &tally.group) {
            (Demand::Per { group: None, .. }, Some(group)) => format!("{} of {group}", tally.total),
            (Demand::TotalPer { .. }, Some(group)) => format!("{} in {group}", tally.total),
            _ => tally.total.to_string(),
        };
        let has_total = !matches!(
            rule.demand(),
            Demand::Links(..) | Demand::Together(_) | Demand::Slots { .. }
        );
        let [total, slack] = match (has_total, tally.slack.is_negative()) {
            (true, true) => [format!("total {total}"), format!("broken by {}", -tally.slack)],
            (true, false) => [format!("total {total}"), format!("slack {}", tally.slack)],
            (false, is_broken) => [if is_broken { "broken" } else { "kept" }.into(), String::new()],
        };
        [rule.to_string(), total, slack]
    });
    under("Rules", table::lines(rows, 3))
}

fn under(label: &'static str, lines: impl Iterator<Item = String>) -> Fields {
    lines.enumerate().map(|(at, line)| (if at == 0 { label } else { "" }, line)).collect()
}

/// A line for each slot and each bin, with what goes into it.
pub fn place_fields(instance: &Instance, evaluation: &Evaluation) -> Fields {
    let slot = |slot: &Place| {
        let item = slot.items.first().map_or("(empty)".into(), |it| instance.item_label(it.0));
        [slot.name.clone(), item]
    };
    let bin = |bin: &Place| {
        let load = bin.load.map(|(load, size)| format!("{load} of {size}")).unwrap_or_default();
        let items = phrases::selected(bin.items.iter().copied(), |it| instance.item_name(it));
        [bin.name.clone(), load, items]
    };
    let slots = under("Slots", table::lines(slots(evaluation).map(slot), 2));
    [slots, under("Bins", table::lines(bins(evaluation).map(bin), 3))].concat()
}

pub fn aim(instance: &Instance) -> String {
    match instance.model().objective() {
        Some((Sense::Maximize, column)) => format!("the most {column}"),
        Some((Sense::Minimize, column)) => format!("the least {column}"),
        None => "any selection that keeps the rules".into(),
    }
}

impl Solved<'_> {
    /// Why a list of selections has ended.
    pub fn no_more(&self) -> String {
        let and_differ = if self.must_differ { " and differ enough" } else { "" };
        format!("there are no more selections that keep the rules{and_differ}")
    }

    fn nearest(&self) -> Option<String> {
        let Nearest { column, below, above, is_proved } = self.outcome.nearest()?;
        let mut bounds = self
            .outcome
            .conflict()
            .iter()
            .filter_map(|&it| self.instance.model().rules()[it].bound());
        let is_limit = bounds.all(|it| it.1 != Relation::Exactly);
        let unit = text::unit(self.instance.unit(column));
        let doubt = if *is_proved { "" } else { " (as far as was found)" };
        Some(match (below, above) {
            (None, Some(least)) if is_limit => {
                format!("the smallest limit on {column} that would do is {least}{unit}{doubt}")
            }
            (Some(most), None) if is_limit => {
                format!("the most {column} that can be had is {most}{unit}{doubt}")
            }
            _ => {
                let [below, above] =
                    [below, above].map(|total| total.map_or("none".into(), |it| it.to_string()));
                format!("{column}: {below} below, {above} above{doubt}")
            }
        })
    }

    /// Why there is no selection, in one line.
    pub fn failure(&self) -> String {
        let (outcome, conflict) = (&self.outcome, self.instance.conflict(&self.outcome));
        match (outcome.stopped_by(), &conflict[..]) {
            (Some(Status::Heuristic), _) => "the greedy algorithm found no selection, though there may be one; leave out --algorithm".into(),
            (Some(limit), _) => format!(
                "no selection was found ({}), though there may be one; allow more, or loosen a rule",
                phrases::shortfall(limit)
            ),
            (None, [only]) => format!("no selection keeps the rule: {only}"),
            (None, _) => {
                format!("no selection keeps these rules together: {}", conflict.join("; "))
            }
        }
    }

    fn selection_fields(&self, at: usize, selection: &Selection) -> Fields {
        let (instance, evaluation) = (self.instance, selection.evaluation());
        let mut fields = Fields::from_iter(self.is_ranked.then(|| ("Rank", format!("{}", at + 1))));
        let verdict = || verdict(instance, &self.outcome, selection);
        fields.extend(
            value(instance, evaluation).map(|value| ("Value", format!("{value} ({})", verdict()))),
        );
        fields.extend(rule_fields(instance, evaluation));
        let selected = phrases::selected(picks(selection), |index| instance.item_name(index));
        fields.push(("Selected", selected));
        fields.extend(place_fields(instance, evaluation));
        let reversals = if at == 0 { &self.reversals[..] } else { &[] };
        let unlisted = reversals.len().saturating_sub(phrases::MOST_LISTED);
        let more =
            (unlisted > 0).then(|| format!("and {unlisted} more (--annotate or --json gives all)"));
        let listed = reversals.iter().take(phrases::MOST_LISTED).map(|it| it.sentence(instance));
        fields.extend(under("Why", listed.chain(more)));
        fields
    }

    fn ending_fields(&self) -> Fields {
        let outcome = &self.outcome;
        match (outcome.status(), outcome.stopped_by()) {
            (Status::Infeasible, _) => {
                let size = match outcome.is_conflict_smallest() {
                    true => "a smallest conflict",
                    false => "a conflict, perhaps not the smallest",
                };
                let status = format!("infeasible: no selection keeps the rules. This is {size}:");
                let rules = self.instance.conflict(outcome).into_iter().map(|it| ("Conflict", it));
                let nearest = self.nearest().map(|totals| ("Nearest", totals));
                [("Status", status)].into_iter().chain(rules).chain(nearest).collect()
            }
            (Status::Unknown, _) => {
                let bound = outcome.bound().map(|bound| ("Bound", bound.to_string()));
                let status = ("Status", format!("unknown: {}", self.failure()));
                [status].into_iter().chain(bound).collect()
            }
            _ if !self.is_ranked => Vec::new(),
            _ if outcome.is_exhausted() => vec![("More", self.no_more())],
            (_, Some(limit)) => {
                vec![("More", format!("the list may lack some ({})", phrases::shortfall(limit)))]
            }
            _ => Vec::new(),
        }
    }

    pub fn summary(&self, file: &str) -> String {
        let gap = || self.is_ranked.then(|| ("", String::new()));
        let mut fields = vec![read_field(file, self.instance)];
        fields.push(("Aim", aim(self.instance)));
        for (at, selection) in self.outcome.selections().iter().enumerate() {
            fields.extend(gap().into_iter().chain(self.selection_fields(at, selection)));
        }
        fields.extend(gap().into_iter().chain(self.ending_fields()));
        let step = Some(self.outcome.weight_tolerance()).filter(|step| !step.is_zero());
        fields
            .extend(step.map(|step| ("Rounding", format!("weights compared in steps of {step}"))));
        if self.is_detailed {
            fields.extend(phrases::cost_fields(self.outcome.stats(), self.peak_bytes));
        }
        table::fields(&fields)
    }
}
