//! What kind of thing each of a table's columns holds, going by its heading and its first cells.

use std::ops::ControlFlow::Continue;

use super::header::SAMPLED_ROWS;
use super::labels::Labelled;
use super::numbers::{holds_number, is_measure, read_alone};
use super::rows::{Field, first_rows};
use super::table::{Extent, Sample, Table};
use super::units::Unit;
use super::vocabulary::Word;

/// Headings of columns that rules are not about, though they may hold digits.
#[rustfmt::skip]
const ASIDES: &[&str] = &[
    "note", "comment", "remark", "description", "date", "year", "start", "end", "created", "updated", "modified",
    "phone", "zip", "postcode", "chosen",
];

fn number(text: &str) -> Option<f64> {
    read_alone(text).map(|(number, _)| number.to_f64())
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
            // An error is dropped here, since the full read will report it.
            let rows =
                first_rows(&*self.rows, self.header.skipped, SAMPLED_ROWS).unwrap_or_default();
            let sample = |index: usize| {
                let cells = rows.iter().map(|kept| kept.row().cell(index));
                let mut cells = Vec::from_iter(cells.filter(|cell| !cell.is_blank()));
                let filled = cells.len();
                let count = |test: &dyn Fn(Field<'_>) -> bool| {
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

    /// The numeric columns, other than identifiers.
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

    /// Whether a column can go unused without a warning: notes, dates, identifiers, or ignored.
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

    /// The range of the items. It costs a pass over the table, so it is computed only on demand.
    fn extent(&self) -> &Extent {
        self.extent.get_or_init(|| {
            let (mut ranges, mut last_line) =
                (vec![[f64::MAX, f64::MIN]; self.header.headings.len()], 0);
            let usual = Vec::from_iter(
                self.amounts().into_iter().filter(|&it| self.samples()[it].is_usual),
            );
            _ = self.rows.visit(&mut |row| {
                let is_plain = || row.filled().all(|cell| Word::find(cell.text).is_none());
                if row.line > self.header.line
                    && usual.iter().all(|&it| !row.is_empty_at(it))
                    && is_plain()
                {
                    last_line = row.line;
                    for ([least, most], cell) in ranges.iter_mut().zip(row.cells()) {
                        number(cell.text)
                            .inspect(|it| (*least, *most) = (least.min(*it), most.max(*it)));
                    }
                }
                Ok(Continue(()))
            });
            Extent { ranges, last_line }
        })
    }

    /// A labelled number, and the least and the greatest of the column that it stands under.
    fn beside_range(&self, labelled: &Labelled) -> Option<(f64, [f64; 2])> {
        let range = *self.extent().ranges.get(labelled.column?)?;
        number(&labelled.text).zip(Some(range).filter(|[least, most]| least <= most))
    }

    pub(super) fn is_after_items(&self, line: u64) -> bool {
        line > self.extent().last_line
    }

    /// Whether a number is over `margin` times the greatest in its column.
    pub(super) fn exceeds_items(&self, labelled: &Labelled, margin: f64) -> bool {
        self.beside_range(labelled).is_some_and(|(number, [_, most])| number > margin * most)
    }

    /// Whether the column's total may reach a labelled number.
    pub(super) fn could_bind(&self, labelled: &Labelled, index: usize) -> bool {
        let Extent { ranges, last_line } = self.extent();
        let is_bare = labelled.label.unit.is_none() && self.header.headings[index].unit.is_none();
        let most = ranges[index][1] * *last_line as f64;
        !(self.is_by_hand() && is_bare && most > 0.0)
            || number(&labelled.text).is_none_or(|it| it <= most)
    }

    /// Whether a row labelled as maximums or minimums could be the items' statistics, not limits.
    /// With `is_weak` (a label such as "Max"), it could also be an item.
    pub(super) fn may_describe_items(&self, labelled: &[Labelled], is_weak: bool) -> bool {
        labelled.iter().all(|it| {
            let word = it.label.word().filter(|_| it.label.subject().next().is_none());
            let is_within =
                || self.beside_range(it).is_some_and(|(number, [_, most])| number <= most);
            match word {
                Some(Word::Least) => {
                    self.beside_range(it).is_some_and(|(number, range)| number == range[0])
                }
                Some(Word::Most) if !is_weak => {
                    self.beside_range(it).is_some_and(|(number, range)| number == range[1])
                }
                _ => is_weak && is_within(),
            }
        })
    }

    /// Whether a row's numbers stand under the last item, and are too large to be one more.
    pub(super) fn is_past_items(&self, labelled: &[Labelled]) -> bool {
        let Some(first) = labelled.first() else { return false };
        // One number a little above the rest may well be an item's.
        let margin = if labelled.len() > 1 || first.label.side().is_some() { 1.0 } else { 1.5 };
        let is_large = |it| self.exceeds_items(it, margin);
        first.is_placed
            && ((self.is_after_items(first.line) && labelled.iter().any(is_large))
                || (first.label.side().is_some() && labelled.iter().all(is_large)))
    }
}
