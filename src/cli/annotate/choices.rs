//! The columns that are added to a table.

use std::borrow::Cow;

use crate::cli::report::Solved;
use crate::formats::{CHOSEN, Place, Shown};

/// The headings of the columns that are added: one for each selection.
pub fn headings(solved: &Solved<'_>) -> Vec<String> {
    match solved.outcome.selections().len() {
        1 => vec![CHOSEN.into()],
        count => (1..=count).map(|rank| format!("{CHOSEN} {rank}")).collect(),
    }
}

/// The copies of an item that each selection takes.
pub fn copies<'s>(solved: &'s Solved<'_>, item: usize) -> impl Iterator<Item = u64> + 's {
    let selections = solved.outcome.selections().iter();
    selections.map(move |it| it.selected().binary_search(&item).map_or(0, |at| it.counts()[at]))
}

/// A cell's text. An old `chosen` heading becomes `chosen before`, so `check` reads the new one.
pub fn text<'t>(cell: &Shown<'t>, place: Place) -> Cow<'t, str> {
    let is_of_choices = || {
        let heading = cell.text.to_lowercase();
        heading
            .strip_prefix(CHOSEN)
            .is_some_and(|rank| rank.trim().bytes().all(|it| it.is_ascii_digit()))
    };
    match place == Place::Header && is_of_choices() {
        true => format!("{} before", cell.text).into(),
        false => cell.text.into(),
    }
}
