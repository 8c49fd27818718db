//! Turns rows of cells into items, whether they come from CSV or from a workbook.

use super::columns::{Columns, Headings, identify, is_capacity};
use super::instance::{Entry, Gatherer};
use super::numbers::{Numbers, is_number};
use super::{Instance, Parsed, Reader, Totals, fault, quoted};
use crate::Decimal;

/// Rows that may stand above the header.
pub(super) const MOST_PREAMBLE_ROWS: usize = 100;
const TOTAL_LABELS: [&str; 5] = ["total", "totals", "subtotal", "grand total", "total sum"];

#[derive(Clone, Copy, Default)]
pub(super) struct Cell<'a> {
    pub text: &'a str,
    /// A workbook's number, which no convention can change.
    pub is_exact: bool,
}

struct Header {
    columns: Columns,
    headings: Vec<String>,
}

pub(super) struct Table<'a> {
    reader: &'a Reader,
    numbers: &'a mut Numbers,
    items: Gatherer<'a>,
    header: Option<Header>,
    /// The row most like a header so far: its cells, its line, and what it lacks.
    nearest: Option<(usize, u64, String)>,
    preamble_rows: usize,
    /// The last item's line, and whether it went without the name that the table has a column for.
    last_item: (u64, bool),
    notes: Vec<String>,
    /// Whether an unquoted delimiter can push cells sideways, as it can in text.
    pub cells_can_slip: bool,
}

/// Whether these cells are a table's header, usable or not. Without names to go by, flags that
/// give column numbers make the first row of two or more cells count.
pub(super) fn is_header(cells: &[&str], reader: &Reader) -> bool {
    cells.iter().filter(|cell| !cell.is_empty()).count() > 1
        && !matches!(identify(cells, reader), Headings::Lacking(_))
}

impl<'a> Table<'a> {
    pub fn new(reader: &'a Reader, numbers: &'a mut Numbers, kind: String) -> Self {
        let items = Gatherer::new(reader);
        Self {
            reader,
            numbers,
            items,
            header: None,
            nearest: None,
            preamble_rows: 0,
            last_item: (0, false),
            notes: vec![kind],
            cells_can_slip: false,
        }
    }

    pub fn has_header(&self) -> bool {
        self.header.is_some()
    }

    fn number(&mut self, cell: Cell<'_>, what: &str, line: u64) -> Parsed<Decimal> {
        match cell.is_exact.then(|| cell.text.parse().ok()).flatten() {
            Some(number) => Ok(number),
            None => self.numbers.read(cell.text, what, line),
        }
    }

    /// Takes the capacity from a row such as `capacity,50` or `# Budget: 50`. True if it was one.
    fn capacity_row(&mut self, cells: &[Cell<'_>], line: u64) -> Parsed<bool> {
        let mut filled = cells.iter().filter(|cell| !cell.text.is_empty());
        let (label, amount) = match (filled.next(), filled.next(), filled.next()) {
            (Some(label), Some(amount), None) => (label.text, *amount),
            (Some(only), None, _) => match only.text.split_once([':', '=']) {
                Some((label, amount)) => (label, Cell { text: amount.trim(), is_exact: false }),
                None => return Ok(false),
            },
            _ => return Ok(false),
        };
        if !is_capacity(label) || !is_number(amount.text) {
            return Ok(false);
        }
        let capacity = self.number(amount, "capacity", line)?;
        self.items.set_capacity(capacity, line).map(|()| true)
    }

    /// Takes the next row, whose cells are trimmed.
    pub fn row(&mut self, cells: &[Cell<'_>], line: u64) -> Parsed<()> {
        if cells.iter().all(|cell| cell.text.is_empty()) {
            return Ok(());
        }
        let Some(Header { columns, headings }) = &self.header else {
            return self.preamble_row(cells, line);
        };
        let (columns, width) = (*columns, headings.len());
        let cell = |index: usize| cells.get(index).copied().unwrap_or_default();
        let optional = |index: Option<usize>| index.map(cell).filter(|cell| !cell.text.is_empty());

        let is_total = |cell: &Cell<'_>| {
            cell.text.len() < 16
                && TOTAL_LABELS
                    .iter()
                    .any(|label| cell.text.trim_end_matches(':').eq_ignore_ascii_case(label))
        };
        if let Some(label) =
            [cell(0), optional(columns.name).unwrap_or_default()].into_iter().find(is_total)
            && self.is_left_out(line, &format!("is labelled {}", quoted(label.text)))?
        {
            return Ok(());
        }
        let pair = self
            .number(cell(columns.value), "value", line)
            .and_then(|value| Ok((value, self.number(cell(columns.weight), "weight", line)?)));
        let (value, weight) = match pair {
            Ok(pair) => pair,
            Err(fault) => {
                let repeats_header = self.header.iter().any(|header| {
                    header.headings[columns.value] == cell(columns.value).text
                        && !cell(columns.value).text.is_empty()
                });
                let is_comment = cells[0].text.starts_with('#')
                    && ![columns.value, columns.weight]
                        .iter()
                        .any(|&index| is_number(cell(index).text));
                return if repeats_header || self.capacity_row(cells, line)? || is_comment {
                    Ok(())
                } else {
                    Err(fault)
                };
            }
        };
        if let Some(extra) =
            cells.iter().skip(width).find(|cell| !cell.text.is_empty() && self.cells_can_slip)
        {
            let message = format!(
                "found {} beyond the header's {width} columns; put quotes round a cell that holds the delimiter",
                quoted(extra.text)
            );
            return fault(line, message);
        }
        if let Some(cell) = optional(columns.capacity) {
            let capacity = self.number(cell, "capacity", line)?;
            self.items.set_capacity(capacity, line)?;
        }
        let quantity = optional(columns.quantity)
            .map(|cell| self.number(cell, "quantity", line))
            .transpose()?;
        let name = columns.name.map(|index| cell(index).text);
        self.last_item = (line, name == Some(""));
        self.items.push(Entry { value, weight, quantity, name }, line)
    }

    fn preamble_row(&mut self, cells: &[Cell<'_>], line: u64) -> Parsed<()> {
        if self.capacity_row(cells, line)? {
            return Ok(());
        }
        let texts: Vec<&str> = cells.iter().map(|cell| cell.text).collect();
        let filled = texts.iter().filter(|text| !text.is_empty()).count();
        match identify(&texts, self.reader) {
            Headings::Found(columns) if filled > 1 || columns.value == columns.weight => {
                let is_item =
                    [columns.value, columns.weight].iter().all(|&index| is_number(texts[index]));
                let columns = if is_item {
                    Columns { name: None, quantity: None, capacity: None, ..columns }
                } else {
                    columns
                };
                self.notes.push(columns.describe(|index| {
                    if is_item { format!("column {}", index + 1) } else { quoted(texts[index]) }
                }));
                self.header = Some(Header {
                    columns,
                    headings: texts.into_iter().map(str::to_owned).collect(),
                });
                return if is_item { self.row(cells, line) } else { Ok(()) };
            }
            Headings::Unclear(message) => return fault(line, message),
            Headings::Lacking(message)
                if self.nearest.as_ref().is_none_or(|nearest| filled > nearest.0) =>
            {
                self.nearest = Some((filled, line, message));
            }
            _ => {}
        }
        self.preamble_rows += 1;
        if self.preamble_rows > MOST_PREAMBLE_ROWS { self.no_header() } else { Ok(()) }
    }

    fn no_header<T>(&mut self) -> Parsed<T> {
        let (_, line, message) =
            self.nearest.take().unwrap_or((0, 0, "found no rows of items".into()));
        fault(line, message)
    }

    fn is_left_out(&mut self, line: u64, why: &str) -> Parsed<bool> {
        match self.reader.totals {
            None => fault(
                line,
                format!(
                    "this row {why}, so it may be a row of totals; pass --totals skip to leave it out, or --totals keep if it is an item"
                ),
            ),
            Some(Totals::Keep) => Ok(false),
            Some(Totals::Skip) => {
                if !self.notes.iter().any(|note| note.starts_with("totals")) {
                    self.notes.push(format!("totals on line {line} left out"));
                }
                Ok(true)
            }
        }
    }

    pub fn finish(mut self, name: Option<String>) -> Parsed<Instance> {
        if self.header.is_none() {
            return self.no_header();
        }
        // Of three items, one is often the sum of the others by chance.
        let (line, is_nameless) = self.last_item;
        let is_suspect = self.items.len() > if is_nameless { 2 } else { 3 };
        if is_suspect
            && self.items.ends_with_sums()
            && self.is_left_out(line, "is the sum of the rows above")?
        {
            self.items.pop();
        }
        Ok(self.items.finish(name, self.notes))
    }
}
