//! What kind of thing each of a table's columns holds, going by its heading and its first cells.

use std::ops::ControlFlow::Continue;

use super::header::SAMPLED_ROWS;
use super::labels::Labelled;
use super::numbers::{holds_number, is_measure, read_alone};
use super::rows::{Cell, first_rows};
use super::table::Table;
use super::units::Unit;
use super::vocabulary::Word;

/// Headings of what no rule is about, though it may be written in digits.
#[rustfmt::skip]
const ASIDES: &[&str] = &[
    "note", "comment", "remark", "description", "date", "year", "start", "end", "created", "updated", "modified",
    "phone", "zip", "postcode", "chosen",
];

/// What the first rows of a column hold.
#[derive(Clone, Default)]
pub(super) struct Sample {
    pub filled: usize,
    pub distinct: usize,
    /// Whether all but a few rows fill it.
    pub is_usual: bool,
    pub is_numeric: bool,
    /// Most are numbers, if any word may follow them.
    pub is_measured: bool,
    pub is_date: bool,
    is_of_units: bool,
}

/// Whether it starts as `2024-03-31`, `31.3.24`, `3 Mar 2024` or `March 3, 2024` does.
fn is_date(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let parts = text.split(['-', '/', '.', ' ', ',', 'T']).filter(|part| !part.is_empty());
    let parts = Vec::from_iter(parts.take(3).map(str::to_lowercase));
    let numbers = Vec::from_iter(parts.iter().filter_map(|part| part.parse::<u16>().ok()));
    let months = parts.iter().filter(|part| MONTHS.iter().any(|month| part.starts_with(month)));
    let small = numbers.iter().filter(|number| (1..=31).contains(*number)).count();
    numbers.len() + months.count().min(1) == 3 && small + 1 >= numbers.len() && !is_measure(text)
}

impl Table {
    pub(super) fn samples(&self) -> &[Sample] {
        self.samples.get_or_init(|| {
            // A fault is met again, in its turn, when the rows are read in earnest.
            let rows =
                first_rows(&*self.rows, self.header.skipped, SAMPLED_ROWS).unwrap_or_default();
            let sample = |index: usize| {
                let cells = rows.iter().map(|kept| kept.row().cell(index));
                let mut cells = Vec::from_iter(cells.filter(|cell| !cell.is_blank()));
                let filled = cells.len();
                let count = |test: &dyn Fn(Cell<'_>) -> bool| {
                    cells.iter().filter(|cell| test(**cell)).count()
                };
                let is_numeric = filled > 0 && 2 * count(&holds_number) >= filled;
                let are_most = |test: fn(&str) -> bool| 2 * count(&|cell| test(cell.text)) > filled;
                let sample = Sample {
                    filled,
                    distinct: 0,
                    is_usual: 2 * filled > rows.len() && rows.len() - filled <= 6,
                    is_numeric,
                    is_measured: is_numeric || are_most(is_measure),
                    is_date: !is_numeric && are_most(is_date),
                    is_of_units: !is_numeric && are_most(|text| Unit::from_words(text).is_some()),
                };
                cells.sort_unstable_by_key(|cell| cell.text);
                cells.dedup_by_key(|cell| cell.text);
                Sample { distinct: cells.len(), ..sample }
            };
            (0..self.header.headings.len()).map(sample).collect()
        })
    }

    /// Whether a column only tells the rows apart, as an id or a data frame's index does.
    pub(super) fn is_serial(&self, index: usize) -> bool {
        let Some(heading) = self.header.headings.get(index) else { return false };
        let is_index = index == 0 && heading.text.is_empty() && self.header.line > 0;
        let sample = &self.samples()[index];
        heading.has_word(&["id"])
            || ((is_index || heading.is_serial()) && sample.distinct == sample.filled)
    }

    /// The columns of numbers that measure something.
    pub(super) fn amounts(&self) -> Vec<usize> {
        let all = 0..self.header.headings.len();
        all.filter(|&index| self.samples()[index].is_numeric && !self.is_serial(index)).collect()
    }

    pub(super) fn is_ignored(&self, index: usize) -> bool {
        let is_named = |wanted: &String| {
            super::headings::named(&self.header.headings, wanted).contains(&index)
        };
        self.settings.ignore.iter().any(is_named) || self.settings.ignores(&(index + 1).to_string())
    }

    /// Whether a column is plainly no rule.
    pub(super) fn is_aside(&self, index: usize) -> bool {
        let is_called_so = self.header.headings.get(index).is_some_and(|heading| {
            heading.text.to_lowercase().starts_with("chosen")
                || (heading.has_word(ASIDES)
                    && heading
                        .subject()
                        .all(|it| ASIDES.contains(&it.trim_end_matches('s')) || it == "time"))
        });
        is_called_so || self.is_serial(index) || self.is_ignored(index)
    }

    /// The column that gives the unit or the currency of each number in this one.
    pub(super) fn unit_column(&self, index: usize) -> Option<usize> {
        let headings = &self.header.headings;
        (0..headings.len()).find(|&other| {
            let (own, heading) = (&headings[index], &headings[other]);
            let is_beside = other == index + 1;
            let is_its = if heading.has_word(&["currency", "ccy"]) {
                own.is_money() || (is_beside && !headings.iter().any(|it| it.is_money()))
            } else {
                heading.has_word(&["unit", "uom"])
                    && !own.is_money()
                    && (is_beside || own.likeness(heading) > 0)
            };
            let names_another = || {
                (0..headings.len())
                    .any(|it| ![index, other].contains(&it) && headings[it].likeness(heading) > 0)
            };
            is_its
                && self.samples()[other].is_of_units
                && !names_another()
                && !self.is_ignored(other)
        })
    }

    /// Whether a row labelled as maximums or minimums could be statistics of the items, and no limits.
    /// If its label `is_weak`, it could also be one of them.
    pub(super) fn may_describe_items(&self, labelled: &[Labelled], is_weak: bool) -> bool {
        let number = |text: &str| read_alone(text).map(|(number, _)| number.to_f64());
        let ranges = || {
            let mut ranges = vec![[f64::MAX, f64::MIN]; self.header.headings.len()];
            _ = self.rows.visit(&mut |row| {
                if row.line > self.header.line
                    && row.filled().all(|cell| Word::find(cell.text).is_none())
                {
                    for ([least, most], cell) in ranges.iter_mut().zip(row.cells()) {
                        number(cell.text)
                            .into_iter()
                            .for_each(|it| (*least, *most) = (least.min(it), most.max(it)));
                    }
                }
                Ok(Continue(()))
            });
            ranges
        };
        labelled.iter().all(|it| {
            let word = it.label.word().filter(|_| it.label.subject().next().is_none());
            let range =
                || self.ranges.get_or_init(ranges).get(it.column?).copied().zip(number(&it.text));
            match word {
                Some(Word::Most | Word::Least) => range().is_some_and(|([least, most], number)| {
                    number == if word == Some(Word::Most) { most } else { least }
                        || (is_weak && word == Some(Word::Most) && number <= most)
                }),
                _ => is_weak && range().is_some_and(|([_, most], number)| number <= most),
            }
        })
    }
}
