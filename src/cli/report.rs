//! An outcome as JSON, and its selections as CSV.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::value::RawValue;

use super::input::Account;
use super::json::{Each, Pairs, number};
use super::reversal::{Reversal, ReversalReport};
use super::text::spreadsheet_text;
use super::{output, phrases};
use crate::formats::{BIN, Instance, SLOT};
use crate::model::COUNT;
use crate::{Evaluation, Outcome, Place, Selection, Status};

type JsonNumber = Option<Box<RawValue>>;

/// A selection's value, its column totals, and its total and slack under each rule.
#[derive(Serialize)]
pub struct TotalsReport<'a> {
    value: JsonNumber,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight: JsonNumber,
    #[serde(skip_serializing_if = "Option::is_none")]
    capacity: JsonNumber,
    totals: Option<Pairs<'a, Box<RawValue>>>,
    rules: Vec<RuleReport<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    slots: Vec<SlotReport<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bins: Vec<BinReport<'a>>,
}

#[derive(Serialize)]
struct SlotReport<'a> {
    slot: &'a str,
    index: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
}

#[derive(Serialize)]
struct BinReport<'a> {
    bin: usize,
    size: Box<RawValue>,
    load: Box<RawValue>,
    selected: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Vec<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<&'a str>>,
}

#[derive(Serialize)]
struct RuleReport<'a> {
    rule: String,
    total: JsonNumber,
    slack: JsonNumber,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
}

#[derive(Serialize)]
struct NearestReport<'a> {
    column: &'a str,
    below: JsonNumber,
    above: JsonNumber,
    proved: bool,
}

#[derive(Serialize)]
struct Conflict<'a> {
    conflict: Vec<String>,
    conflict_is_smallest: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    nearest: Option<NearestReport<'a>>,
}

#[derive(Serialize)]
struct AnswerReport<'a, Names> {
    #[serde(skip_serializing_if = "Option::is_none")]
    instance: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rank: Option<usize>,
    #[serde(flatten)]
    totals: TotalsReport<'a>,
    selected: Option<&'a [usize]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<&'a [u64]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Names>,
    optimal: bool,
    bound: JsonNumber,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_bound: JsonNumber,
    status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    no_more: Option<bool>,
    #[serde(flatten)]
    conflict: Option<Conflict<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    why: Vec<ReversalReport<'a>>,
    tolerance: Box<RawValue>,
    weight_tolerance: Box<RawValue>,
    verified: bool,
    algorithm: String,
    method: &'a str,
    backend: String,
    device: &'a str,
    seconds: f64,
    cells: u64,
    device_cells: u64,
    peak_bytes: u64,
    #[serde(flatten)]
    account: Account<'a>,
}

impl<'a> TotalsReport<'a> {
    pub fn new(instance: &'a Instance, evaluation: Option<&'a Evaluation>) -> Self {
        let (rules, weight) = (instance.model().rules(), instance.weight_column());
        let report = |(at, rule): (usize, &crate::Rule)| {
            let tally = evaluation.map(|evaluation| &evaluation.tallies[at]);
            RuleReport {
                rule: rule.to_string(),
                total: tally.map(|tally| number(tally.total)),
                slack: tally.map(|tally| number(tally.slack)),
                group: tally.and_then(|tally| tally.group.as_deref()),
            }
        };
        let slot = |slot: &'a Place| {
            let index = slot.items.first().map(|it| it.0);
            let name = index.and_then(|it| instance.item_name(it));
            SlotReport { slot: &slot.name, index, name }
        };
        let bin = |(bin, place): (usize, &Place)| {
            let (selected, counts): (Vec<_>, _) = place.items.iter().copied().unzip();
            let names = selected.iter().filter_map(|&it| instance.item_name(it));
            let names = instance.item_name(0).map(|_| names.collect());
            let counts = instance.has_quantities().then_some(counts);
            let (load, size) = place.load.map(|it| (number(it.0), number(it.1)))?;
            Some(BinReport { bin, size, load, selected, counts, names })
        };
        Self {
            slots: evaluation.into_iter().flat_map(slots).map(slot).collect(),
            bins: (1..).zip(evaluation.into_iter().flat_map(bins)).filter_map(bin).collect(),
            value: evaluation.and_then(|evaluation| evaluation.value).map(number),
            weight: evaluation.and_then(|it| it.total(weight?)).map(number),
            capacity: instance.capacity().map(number),
            totals: evaluation.map(|it| {
                Pairs(it.totals.iter().map(|(name, total)| (&**name, number(*total))).collect())
            }),
            rules: rules.iter().enumerate().map(report).collect(),
        }
    }
}

pub struct Solved<'a> {
    pub instance: &'a Instance,
    pub outcome: Outcome,
    /// The answers to `--why`, about the best selection.
    pub reversals: Vec<Reversal>,
    /// Whether `--top` was given, even as 1.
    pub is_ranked: bool,
    pub must_differ: bool,
    /// Whether the summary gives the method, device and cost.
    pub is_detailed: bool,
    pub peak_bytes: u64,
}

pub fn picks(selection: &Selection) -> impl Iterator<Item = (usize, u64)> + Clone {
    selection.selected().iter().copied().zip(selection.counts().iter().copied())
}

pub fn slots(evaluation: &Evaluation) -> impl Iterator<Item = &Place> + Clone {
    evaluation.tallies.iter().flat_map(|tally| &tally.places).filter(|place| place.load.is_none())
}

pub fn bins(evaluation: &Evaluation) -> impl Iterator<Item = &Place> + Clone {
    evaluation.tallies.iter().flat_map(|tally| &tally.places).filter(|place| place.load.is_some())
}

/// Those of `places` that hold an item, with its copies there.
pub fn holding<'p>(places: impl Iterator<Item = &'p Place>, item: usize) -> Vec<(&'p Place, u64)> {
    let copies = |place: &Place| {
        Some(place.items[place.items.binary_search_by_key(&item, |it| it.0).ok()?].1)
    };
    places.filter_map(|place| Some((place, copies(place)?))).collect()
}

/// A table's cell for the places that hold an item.
pub fn place_names(places: &[(&Place, u64)]) -> String {
    Vec::from_iter(places.iter().map(|it| phrases::copies_of(it.0.name.clone(), it.1.into())))
        .join("; ")
}

impl Solved<'_> {
    /// Whether the selections fill slots, and whether bins.
    pub fn has_places(&self) -> [bool; 2] {
        let has = |it: &Selection| {
            [slots(it.evaluation()).next().is_some(), bins(it.evaluation()).next().is_some()]
        };
        self.outcome.best().map(has).unwrap_or_default()
    }

    /// A JSON report for each selection, or one that says why there is none.
    pub fn reports(&self) -> impl Iterator<Item = impl Serialize> {
        (0..self.outcome.selections().len().max(1)).map(|at| self.report(at))
    }

    fn report(&self, at: usize) -> impl Serialize {
        let Self { instance, outcome, .. } = self;
        let (selection, stats, model) =
            (outcome.selections().get(at), outcome.stats(), instance.model());
        let (bound, status) =
            selection.map_or((outcome.bound(), outcome.status()), |it| (it.bound(), it.status()));
        let is_last = at + 1 >= outcome.selections().len();
        let names = selection.filter(|_| instance.item_name(0).is_some()).map(|selection| {
            Each(|| selection.selected().iter().filter_map(|&index| instance.item_name(index)))
        });
        let conflict = || Conflict {
            conflict: instance.conflict(outcome),
            conflict_is_smallest: outcome.is_conflict_smallest(),
            nearest: outcome.nearest().map(|nearest| NearestReport {
                column: &nearest.column,
                below: nearest.below.map(number),
                above: nearest.above.map(number),
                proved: nearest.is_proved,
            }),
        };
        AnswerReport {
            instance: instance.name(),
            rank: selection.filter(|_| self.is_ranked).map(|_| at + 1),
            totals: TotalsReport::new(instance, selection.map(Selection::evaluation)),
            selected: selection.map(Selection::selected),
            counts: selection.filter(|_| instance.has_quantities()).map(Selection::counts),
            names,
            optimal: status == Status::Optimal,
            bound: bound.map(number),
            upper_bound: bound.filter(|_| !model.is_minimised()).map(number),
            status: status.to_string(),
            stopped_by: outcome.stopped_by().filter(|_| is_last).map(|limit| limit.to_string()),
            no_more: self.is_ranked.then_some(is_last && outcome.is_exhausted()),
            conflict: (status == Status::Infeasible).then(conflict),
            why: self.reversals.iter().filter(|_| at == 0).map(|it| it.report(instance)).collect(),
            tolerance: number(outcome.tolerance()),
            weight_tolerance: number(outcome.weight_tolerance()),
            verified: stats.verified,
            algorithm: stats.algorithm.to_string(),
            method: stats.method,
            backend: stats.backend.to_string(),
            device: &stats.device,
            seconds: stats.elapsed.as_secs_f64(),
            cells: stats.cells,
            device_cells: stats.traffic.cells,
            peak_bytes: self.peak_bytes,
            account: Account::new(instance, outcome.warnings()),
        }
    }

    /// Writes a row for each item of each selection, with the columns that the rules use. For a
    /// plain knapsack those are headed `value` and `weight`.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let (instance, model) = (self.instance, self.instance.model());
        let (mut numbers, labels) =
            (Vec::from_iter(model.number_columns()), Vec::from_iter(model.label_columns()));
        if model.may_round && model.rules().len() == 1 && !self.is_ranked {
            numbers = vec![("value", numbers[0].1), ("weight", numbers[numbers.len() - 1].1)];
        }
        let (has_names, mut writer) =
            (instance.item_name(0).is_some(), csv::Writer::from_writer(out));
        let [has_slots, has_bins] = self.has_places();
        // Our columns, of which the first three stand before the table's.
        let ours = ["rank", "index", "name", SLOT, BIN, "quantity"];
        let are_written =
            [self.is_ranked, true, has_names, has_slots, has_bins, instance.has_quantities()];
        let mut row = |ours: [&str; 6], theirs: Vec<String>| {
            let written = |at: usize| are_written[at].then_some(ours[at]);
            let cells = (0..3).filter_map(written).chain(theirs.iter().map(String::as_str));
            writer.write_record(cells.chain((3..6).filter_map(written))).map_err(output::csv_error)
        };
        // Rename a user's column that clashes with one of ours, so that `check` reads ours.
        let is_reserved = |it: &&str| (*it != SLOT || has_slots) && (*it != BIN || has_bins);
        let reserved = || ours.into_iter().chain([COUNT]).filter(is_reserved);
        let heading = |name: &str| match reserved().any(|ours| name.eq_ignore_ascii_case(ours)) {
            true => format!("{name} (the table's)"),
            false => spreadsheet_text(name).into_owned(),
        };
        let headings = labels.iter().map(|it| it.0).chain(numbers.iter().map(|it| it.0));
        row(ours, headings.map(heading).collect())?;
        for (rank, selection) in (1..).zip(self.outcome.selections()) {
            for (index, count) in picks(selection) {
                let groups =
                    labels.iter().map(|it| spreadsheet_text(&it.1.text(index)).into_owned());
                let amounts = numbers.iter().map(|(_, column)| column.get(index).to_string());
                let slot = place_names(&holding(slots(selection.evaluation()), index));
                let bin = place_names(&holding(bins(selection.evaluation()), index));
                let [name, slot] =
                    [instance.item_name(index).unwrap_or(""), &slot].map(spreadsheet_text);
                let [rank, number, count] = [rank, index as u64, count].map(|it| it.to_string());
                row([&rank, &number, &name, &slot, &bin, &count], groups.chain(amounts).collect())?;
            }
        }
        writer.flush()
    }
}
