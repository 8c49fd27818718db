//! Columns that a program holds in memory, such as a data frame's.

use std::sync::Arc;

use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::header::Header;
use crate::formats::headings::Heading;
use crate::formats::rows::{FieldKind, Record, Rows, Span, Visit};
use crate::formats::settings::Settings;
use crate::formats::table::{Origin, Table};

/// Cells as text, so that they mean what they would in a file. A row's line is its index plus 1.
#[derive(Default)]
pub struct DataFrame {
    text: String,
    columns: Vec<(String, Vec<Span>)>,
}

impl DataFrame {
    /// Starts a column.
    pub fn add_column(&mut self, heading: &str) {
        self.columns.push((heading.into(), Vec::new()));
    }

    /// Adds a cell to the last column. With `is_number`, a point in it is always the decimal mark.
    pub fn push(&mut self, cell: &str, is_number: bool) {
        let (start, kind) =
            (self.text.len(), if is_number { FieldKind::Stored } else { FieldKind::Typed });
        self.text.push_str(cell.trim());
        if let Some((_, cells)) = self.columns.last_mut() {
            cells.push(Span { range: start..self.text.len(), kind, line: cells.len() as u64 + 1 });
        }
    }

    fn len(&self) -> usize {
        self.columns.first().map_or(0, |(_, cells)| cells.len())
    }

    pub(crate) fn table(self, settings: &Arc<Settings>) -> Parsed<Table> {
        if let Some((other, cells)) =
            self.columns.iter().find(|(_, cells)| cells.len() != self.len())
        {
            let [first, other] = [&self.columns[0].0, other].map(|heading| quoted(heading));
            return fault!(0, "{first} has {} rows, but {other} has {}", self.len(), cells.len());
        }
        let headings = self.columns.iter().map(|(heading, _)| Heading::new(heading)).collect();
        let header = Header { headings, ..Header::default() };
        Ok(Table::new(Origin::Frame, self, header, "columns", settings))
    }
}

impl Rows for DataFrame {
    fn visit(&self, visit: &mut Visit<'_>) -> Parsed<()> {
        let mut spans = Vec::new();
        for row in 0..self.len() {
            spans.clear();
            spans.extend(self.columns.iter().map(|(_, cells)| cells[row].clone()));
            if visit(&Record::new(&self.text, &spans, row as u64 + 1))?.is_break() {
                break;
            }
        }
        Ok(())
    }
}
