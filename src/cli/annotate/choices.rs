//! The columns that are added to a table.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::cli::report::{Solved, bins, holding, place_names, slots};
use crate::cli::reversal::Reversal;
use crate::formats::{BIN, CHOSEN, RowRole, SLOT, Shown};
use crate::{Decimal, Selection, Status};

/// A cell of ours: its text, and its number if it is one.
pub struct AddedCell(String, Option<Decimal>);

impl AddedCell {
    pub fn number(number: Decimal) -> Self {
        Self(number.to_string(), Some(number))
    }

    pub fn shown(&self) -> Shown<'_> {
        Shown { text: &self.0, number: self.1.map(|it| (it, "", "")), ..Shown::default() }
    }
}

pub struct AddedColumns<'s> {
    solved: &'s Solved<'s>,
    has_places: [bool; 2],
    reversals: HashMap<usize, &'s Reversal>,
    pub headings: Vec<String>,
}

/// The heading of one of a selection's columns. Several selections are told apart by rank.
pub fn ranked(solved: &Solved<'_>, heading: &str, rank: usize) -> String {
    if solved.outcome.selections().len() == 1 {
        heading.into()
    } else {
        format!("{heading} {rank}")
    }
}

pub fn copies(selection: &Selection, item: usize) -> u64 {
    selection.selected().binary_search(&item).map_or(0, |at| selection.counts()[at])
}

impl<'s> AddedColumns<'s> {
    pub fn new(solved: &'s Solved<'s>) -> Self {
        let has_places @ [has_slots, has_bins] = solved.has_places();
        let unique =
            |ours: String| match solved.instance.has_heading(&ours) && !ours.starts_with(CHOSEN) {
                true => format!("{CHOSEN} {ours}"),
                false => ours,
            };
        let of_each = [(CHOSEN, true), (SLOT, has_slots), (BIN, has_bins), ("bin load", has_bins)];
        let headings = (1..=solved.outcome.selections().len())
            .flat_map(|rank| {
                of_each.iter().filter(|it| it.1).map(move |it| ranked(solved, it.0, rank))
            })
            .chain(solved.reversals.first().map(|_| "loss if reversed".into()));
        let reversals = solved.reversals.iter().map(|it| (it.item, it)).collect();
        Self { solved, has_places, reversals, headings: headings.map(unique).collect() }
    }

    pub fn cells(&self, row: RowRole) -> Vec<AddedCell> {
        let text = |text: String| AddedCell(text, None);
        let item = match row {
            RowRole::Header => return self.headings.iter().cloned().map(text).collect(),
            RowRole::Other => return self.headings.iter().map(|_| text(String::new())).collect(),
            RowRole::Item(item) => item,
        };
        let (mut cells, [has_slots, has_bins]) = (Vec::new(), self.has_places);
        for selection in self.solved.outcome.selections() {
            cells.push(AddedCell::number(copies(selection, item).into()));
            cells.extend(
                has_slots.then(|| text(place_names(&holding(slots(selection.evaluation()), item)))),
            );
            let bins = holding(bins(selection.evaluation()), item);
            let loads = Vec::from_iter(bins.iter().filter_map(|it| Some(it.0.load?.0.to_string())));
            let numbers = [place_names(&bins), loads.join("; ")]
                .map(|it| it.parse().map_or(text(it), AddedCell::number));
            cells.extend(numbers.into_iter().filter(|_| has_bins));
        }
        cells.extend(self.solved.reversals.first().map(|_| match self.reversals.get(&item) {
            Some(Reversal { loss: Some(it), status: Status::Optimal, .. }) => {
                AddedCell::number(*it)
            }
            Some(other) => text(other.cost(self.solved.instance).trim_start_matches("is ").into()),
            None => text(String::new()),
        }));
        cells
    }
}

/// A cell's text. An old `chosen` heading becomes `chosen before`, so `check` reads the new one.
pub fn text<'t>(cell: &Shown<'t>, place: RowRole) -> Cow<'t, str> {
    let is_of_choices = || {
        let heading = cell.text.to_lowercase();
        heading
            .strip_prefix(CHOSEN)
            .is_some_and(|rank| rank.trim().bytes().all(|it| it.is_ascii_digit()))
    };
    match place == RowRole::Header && is_of_choices() {
        true => format!("{} before", cell.text).into(),
        false => cell.text.into(),
    }
}
