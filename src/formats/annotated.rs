//! Writes the user's table back with a `chosen` column, and reads a selection from such a table.

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow::{Break, Continue};

use super::fault::{Parsed, fault, quoted};
use super::instance::Instance;
use super::numbers::{holds_number, read_marked};
use super::reader::Reader;
use super::rows::{Field, FieldKind, Record};
use super::rules::{folded, says_yes};
use super::settings::DecimalMark;
use super::table::{Origin, Table};
use crate::{Decimal, Result};

/// The heading of the column of copies taken. Several selections get `chosen 1`, `chosen 2`, ...
pub(crate) const CHOSEN: &str = "chosen";

/// The headings of the columns that say where each item goes. If the table has such a heading of its
/// own, ours starts with [`CHOSEN`].
pub(crate) const SLOT: &str = "slot";
pub(crate) const BIN: &str = "bin";

/// What an annotated table says, perhaps after it was edited.
#[derive(Default)]
pub(crate) struct EditedPlan {
    pub counts: Vec<u64>,
    /// Each item that is taken, a slot or a bin that its row names, and its copies there.
    pub slots: Vec<(usize, String, u64)>,
    pub bins: Vec<(usize, String, u64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowRole {
    Header,
    Item(usize),
    /// A title, a row of totals or the like.
    Other,
}

/// A cell, as a spreadsheet would hold it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shown<'a> {
    pub text: &'a str,
    /// The number, its currency and the word after it, or `None` for a text cell.
    pub number: Option<(Decimal, &'static str, &'a str)>,
    pub kind: FieldKind,
}

impl<'a> Shown<'a> {
    fn text(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Instance {
    fn kept_table(&self) -> &Table {
        self.table.as_ref().expect("the reader was asked to keep it")
    }

    /// The delimiter that suits the table's numbers, and whether its text needs a byte-order mark.
    pub(crate) fn dialect(&self) -> (u8, bool) {
        let table = self.kept_table();
        (if table.origin == Origin::Delimited(b';') { b';' } else { b',' }, table.is_marked)
    }

    pub(crate) fn has_decimal_comma(&self) -> bool {
        self.decimal_mark == Some(DecimalMark::Comma)
    }

    pub(crate) fn has_heading(&self, wanted: &str) -> bool {
        self.kept_table().headings().any(|heading| heading.eq_ignore_ascii_case(wanted))
    }

    fn shown<'c>(&self, index: usize, cell: Field<'c>, place: RowRole) -> Shown<'c> {
        let (table, text) = (self.kept_table(), cell.text);
        let sample = table.samples().get(index);
        // A text file does not mark its numbers, so guess. A code such as 007 stays text.
        let is_code =
            text.len() > 1 && text.starts_with('0') && text.as_bytes()[1].is_ascii_digit();
        let is_typed_number = (!matches!(table.origin, Origin::Sheet | Origin::Json)
            && place != RowRole::Header)
            && (place == RowRole::Other || sample.is_some_and(|it| it.is_numeric))
            && (self.used.contains(&index) || !(is_code || text.starts_with(['+', '\''])))
            && !(is_code && self.item_name(0).is_some() && table.is_serial(index));
        let number = match cell.kind {
            FieldKind::Unsaved | FieldKind::Uncalculated | FieldKind::Null => {
                return Shown::default();
            }
            FieldKind::Stored | FieldKind::Duration => read_marked(text, Some(DecimalMark::Point)),
            _ => read_marked(text, self.decimal_mark)
                .filter(|_| is_typed_number && holds_number(cell)),
        };
        let number =
            number.map(|(number, affixes)| (number, affixes.currency.unwrap_or(""), affixes.word));
        Shown { text, number, kind: cell.kind }
    }

    /// Calls `visit` with each row and its role, until it returns false.
    fn visit_rows(&self, visit: &mut dyn FnMut(RowRole, &Record<'_>) -> bool) -> Parsed<()> {
        let (table, mut seen, mut item) = (self.kept_table(), 0usize, 0);
        table.rows.visit(&mut |row| {
            let place = match seen.checked_sub(table.header.skipped) {
                None if row.line == table.header.line => RowRole::Header,
                row if row.is_some() && row == self.item_row(item) => RowRole::Item(item),
                _ => RowRole::Other,
            };
            (seen, item) = (seen + 1, item + usize::from(matches!(place, RowRole::Item(_))));
            Ok(if visit(place, row) { Continue(()) } else { Break(()) })
        })
    }

    /// Gives `write` every row, padded to the widest, and a header if the table has none.
    pub(crate) fn write_rows<E>(
        &self,
        mut write: impl FnMut(RowRole, &[Shown<'_>]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (table, mut outcome) = (self.kept_table(), Ok(()));
        let (mut width, mut has_header) =
            (table.header.headings.len(), table.header.skipped > 0 && table.header.line > 0);
        // The rows have already been read without error, so this cannot fail.
        _ = self.visit_rows(&mut |_, row| {
            width = width
                .max((0..row.spans.len()).rfind(|&at| !row.is_empty_at(at)).map_or(0, |at| at + 1));
            true
        });
        let made_up = Vec::from_iter((0..width).map(|index| table.model_name(index)));
        _ = self.visit_rows(&mut |place, row| {
            let gap =
                row.marks.is_after_blank.then(|| (RowRole::Other, vec![Shown::default(); width]));
            let lacks_header =
                matches!(place, RowRole::Item(_)) && !std::mem::replace(&mut has_header, true);
            let header = lacks_header
                .then(|| (RowRole::Header, made_up.iter().map(|it| Shown::text(it)).collect()));
            let own = (place, (0..width).map(|at| self.shown(at, row.cell(at), place)).collect());
            outcome =
                gap.into_iter().chain(header).chain([own]).try_for_each(|it| write(it.0, &it.1));
            outcome.is_ok()
        });
        outcome
    }

    /// Reads each item's copies from the `chosen` column of an annotated copy of this table. Rows
    /// are matched by content, so they may have been sorted, or some deleted.
    pub(crate) fn read_plan(
        &self,
        reader: &Reader,
        file: &str,
        bytes: Vec<u8>,
    ) -> Result<EditedPlan> {
        let headings = [CHOSEN.to_owned(), format!("{CHOSEN} 1")];
        let mut found = None;
        for heading in &headings {
            let tables = reader.clone().with_header_at(heading).parse(file, bytes.clone(), Ok)?;
            let column =
                |table: &Table| table.headings().position(|it| it.eq_ignore_ascii_case(heading));
            found = tables.into_iter().find_map(|table| Some((column(&table)?, table)));
            if found.is_some() {
                break;
            }
        }
        let missing =
            || fault!(0, "found no column called {CHOSEN}, as solve --annotate writes it");
        let (chosen, plan) = found.map_or_else(missing, Ok).map_err(|fault| fault.in_file(file))?;
        self.match_rows(&plan, chosen).map_err(|fault| plan.error(fault))
    }

    fn match_rows(&self, plan: &Table, chosen: usize) -> Parsed<EditedPlan> {
        let table = self.kept_table();
        let same_column = |&index: &usize| {
            let is_same = |other: &str| other.trim_start_matches('\'') == table.model_name(index);
            plan.headings().position(is_same).unwrap_or(index)
        };
        let key = |row: &Record<'_>, columns: &[usize]| {
            Vec::from_iter(columns.iter().map(|&it| essence(row.cell(it), self.decimal_mark)))
        };
        let mut items = HashMap::<_, VecDeque<usize>>::new();
        self.visit_rows(&mut |place, row| {
            if let RowRole::Item(item) = place {
                items.entry(key(row, &self.used)).or_default().push_back(item);
            }
            true
        })?;
        let (columns, mut counts) =
            (Vec::from_iter(self.used.iter().map(same_column)), vec![0; self.model.len()]);
        let mut places = [SLOT, BIN].map(|ours| {
            let is_ours = |heading: &str| {
                heading
                    .to_lowercase()
                    .split(' ')
                    .filter(|word| ![CHOSEN, "1"].contains(word))
                    .eq([ours])
            };
            (
                plan.headings().enumerate().skip(chosen).find(|it| is_ours(it.1)).map(|it| it.0),
                Vec::new(),
            )
        });
        plan.rows.visit(&mut |row| {
            let text = row.cell(chosen).text;
            if row.line <= plan.header.line || text == plan.header.headings[chosen].text {
                return Ok(Continue(()));
            }
            let copies = text.parse::<Decimal>().ok().and_then(Decimal::to_u64);
            match (
                copies.or(says_yes(text).map(u64::from)),
                items.get_mut(&key(row, &columns)).and_then(VecDeque::pop_front),
            ) {
                (Some(copies), Some(item)) if copies > self.model.quantity(item) => {
                    return fault!(
                        row.line,
                        "this takes {copies} copies, of {}",
                        self.model.quantity(item)
                    );
                }
                (Some(copies), Some(item)) => {
                    counts[item] = copies;
                    for (column, found) in places.iter_mut().filter(|_| copies > 0) {
                        let parts = column.iter().flat_map(|&it| row.cell(it).text.split(';'));
                        found.extend(parts.filter(|it| !it.trim().is_empty()).map(|part| {
                            let counted = part
                                .rsplit_once('×')
                                .and_then(|it| Some((it.0, it.1.trim().parse().ok()?)));
                            let (name, there) = counted.unwrap_or((part, 1));
                            (item, folded(name.trim()), copies.min(there))
                        }));
                    }
                }
                (Some(0), None) => {}
                (Some(_), None) if row.marks.is_sum => {}
                (Some(_), None) => {
                    let advice = format!(
                        "change only the column {CHOSEN}, or give this file as the problem too"
                    );
                    return fault!(
                        row.line,
                        "this row is chosen, but is no item of {}; {advice}",
                        self.file
                    );
                }
                (None, _) => {
                    return fault!(row.line, "expected the copies taken, found {}", quoted(text));
                }
            }
            Ok(Continue(()))
        })?;
        let [slots, bins] = places.map(|it| it.1);
        Ok(EditedPlan { counts, slots, bins })
    }
}

/// A key for matching a cell that survives re-saving: a number to 15 digits, or normalised text.
fn essence(cell: Field<'_>, mark: Option<DecimalMark>) -> String {
    match read_marked(
        cell.text,
        mark.filter(|_| cell.kind == FieldKind::Typed).or(Some(DecimalMark::Point)),
    ) {
        _ if cell.is_blank() => String::new(),
        Some((number, _)) if number.is_zero() => String::new(),
        Some((number, _)) => format!("{:.14e}", number.to_f64()),
        None => folded(cell.text.trim_start_matches('\'')),
    }
}
