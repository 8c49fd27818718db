//! Columns that a program holds in memory, such as a data frame's.

use std::fmt::Write;
use std::sync::Arc;

use crate::Decimal;
use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::header::Header;
use crate::formats::headings::Heading;
use crate::formats::rows::{FieldKind, Record, Rows, Span, Visit};
use crate::formats::settings::Settings;
use crate::formats::table::{Origin, Table};

/// Columns of numbers, and columns of text that mean what they would in a file. A row's line is its
/// index plus 1.
#[derive(Default)]
pub struct DataFrame {
    text: String,
    columns: Vec<FrameColumn>,
}

/// One of `numbers` and `cells` is empty.
struct FrameColumn {
    heading: String,
    numbers: Vec<Decimal>,
    cells: Vec<Span>,
}

impl FrameColumn {
    fn len(&self) -> usize {
        self.numbers.len() + self.cells.len()
    }
}

impl DataFrame {
    /// Adds a column of numbers or, if there are none, starts one for [`Self::push`].
    pub fn add_column(&mut self, heading: String, numbers: Vec<Decimal>) {
        self.columns.push(FrameColumn { heading, numbers, cells: Vec::new() });
    }

    /// Adds a cell to the last column. With `is_number`, a point in it is always the decimal mark.
    pub fn push(&mut self, cell: &str, is_number: bool) {
        let (start, kind) =
            (self.text.len(), if is_number { FieldKind::Stored } else { FieldKind::Typed });
        self.text.push_str(cell.trim());
        if let Some(FrameColumn { cells, .. }) = self.columns.last_mut() {
            cells.push(Span { range: start..self.text.len(), kind, line: cells.len() as u64 + 1 });
        }
    }

    fn len(&self) -> usize {
        self.columns.first().map_or(0, FrameColumn::len)
    }

    pub(crate) fn table(self, settings: &Arc<Settings>) -> Parsed<Table> {
        if let Some(odd) = self.columns.iter().find(|column| column.len() != self.len()) {
            let [first, other] = [&self.columns[0], odd].map(|column| quoted(&column.heading));
            return fault!(0, "{first} has {} rows, but {other} has {}", self.len(), odd.len());
        }
        let headings = self.columns.iter().map(|column| Heading::new(&column.heading)).collect();
        let header = Header { headings, ..Header::default() };
        Ok(Table::new(Origin::Frame, self, header, "columns", settings))
    }
}

impl Rows for DataFrame {
    fn visit(&self, visit: &mut Visit<'_>) -> Parsed<()> {
        self.visit_except(&[], visit)
    }

    fn numbers(&self, column: usize) -> Option<&[Decimal]> {
        Some(&*self.columns[column].numbers).filter(|numbers| !numbers.is_empty())
    }

    fn visit_except(&self, unread: &[usize], visit: &mut Visit<'_>) -> Parsed<()> {
        let (mut text, mut spans) = (String::new(), vec![Span::default(); self.columns.len()]);
        let read = Vec::from_iter((0..spans.len()).filter(|index| !unread.contains(index)));
        for (row, line) in (0..self.len()).zip(1..) {
            text.clear();
            for &index in &read {
                let (column, start) = (&self.columns[index], text.len());
                let kind = column.cells.get(row).map_or(FieldKind::Stored, |cell| cell.kind);
                match column.numbers.get(row) {
                    Some(number) => _ = write!(text, "{number}"),
                    None => text.push_str(&self.text[column.cells[row].range.clone()]),
                }
                spans[index] = Span { range: start..text.len(), kind, line };
            }
            if visit(&Record::new(&text, &spans, line))?.is_break() {
                break;
            }
        }
        Ok(())
    }
}
