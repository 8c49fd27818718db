//! One sheet's cells, held as compactly as its text would be.

use std::collections::HashMap;
use std::ops::Range;

use calamine::{Data, DataRef, Dimensions, Reader, Xlsx, XlsxFormulaMetadata};

use super::archive::{self, Elements, Metered, attribute, damaged, is_set};
use super::cells::{NumberFormat, days_of, duration, letters, marks_of_formula, position, shown};
use crate::formats::fault::{Parsed, fault};
use crate::formats::rows::{
    FieldKind, MOST_CELL_BYTES, Marks, Record, Rows, Span, Visit, too_long,
};
use crate::formats::settings::lease_for_reading;
use crate::platform::memory::{Lease, Memory};

/// The most columns in a sheet, which is Excel's own limit.
const MOST_COLUMNS: u32 = 16_384;
/// The longest shared string that is copied for each cell. A longer one is stored once.
const MOST_COPIED_BYTES: usize = 64;

struct StoredCell {
    text: Range<u32>,
    column: u16,
    kind: FieldKind,
}

struct StoredRow {
    line: u32,
    /// The index of its first cell in `Sheet::cells`.
    start: u32,
    marks: Marks,
}

#[derive(Default)]
pub(super) struct Sheet {
    text: String,
    cells: Vec<StoredCell>,
    rows: Vec<StoredRow>,
    /// The cells that span several rows, in the order of their first.
    merged: Vec<Dimensions>,
    /// Whether its formulas were calculated, so that a result of 0 can be trusted.
    is_calculated: bool,
}

impl Rows for Sheet {
    fn visit(&self, visit: &mut Visit<'_>) -> Parsed<()> {
        let (mut spans, mut merged) = (Vec::new(), self.merged.iter().peekable());
        // The merged cells that reach this row: each one's last row, its column and its text.
        let mut open = Vec::<(u32, usize, Span)>::new();
        for (index, row) in self.rows.iter().enumerate() {
            let end = self.rows.get(index + 1).map_or(self.cells.len(), |next| next.start as usize);
            let line = u64::from(row.line);
            spans.clear();
            for cell in &self.cells[row.start as usize..end] {
                let kind = if cell.kind == FieldKind::Uncalculated && self.is_calculated {
                    FieldKind::Stored
                } else {
                    cell.kind
                };
                spans.resize(spans.len().max(usize::from(cell.column) + 1), Span::default());
                spans[usize::from(cell.column)] =
                    Span { range: cell.text.start as usize..cell.text.end as usize, kind, line };
            }
            open.retain(|&(last, ..)| row.line <= last + 1);
            for (_, column, span) in &open {
                spans.resize(spans.len().max(column + 1), Span::default());
                spans[*column] = Span { line, ..span.clone() };
            }
            while let Some(Dimensions { start, end }) = merged.next_if(|it| it.start.0 < row.line) {
                let span = spans.get(start.1 as usize).filter(|_| start.0 + 1 == row.line);
                open.extend(span.map(|span| (end.0, start.1 as usize, span.clone())));
            }
            if visit(&Record { text: &self.text, spans: &spans, line, marks: row.marks })?
                .is_break()
            {
                break;
            }
        }
        Ok(())
    }
}

fn content(value: &DataRef<'_>, format: &NumberFormat) -> (String, FieldKind) {
    let number = |digits: String| (format.apply(digits), FieldKind::Stored);
    match value {
        DataRef::Empty | DataRef::SharedString(_) => (String::new(), FieldKind::Typed),
        DataRef::Int(whole) => number(whole.to_string()),
        DataRef::Float(float) => number(shown(*float)),
        // A time of day is how `1:30` is stored when it is typed.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            (duration(time.as_f64()), FieldKind::Duration)
        }
        DataRef::DateTime(date) => {
            let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
            let text = format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            (text.trim_end_matches(" 00:00:00").into(), FieldKind::Date)
        }
        DataRef::DateTimeIso(text) => (text.clone(), FieldKind::Date),
        DataRef::DurationIso(text) => days_of(text)
            .map_or((text.clone(), FieldKind::Typed), |days| (duration(days), FieldKind::Duration)),
        DataRef::String(text) => (text.clone(), FieldKind::Typed),
        DataRef::Bool(truth) => (truth.to_string(), FieldKind::Truth),
        DataRef::Error(error) => (error.to_string(), FieldKind::Typed),
    }
}

struct Builder<'m> {
    sheet: Sheet,
    text: Vec<u8>,
    /// Long shared strings by their address, and where each is held.
    shared: HashMap<usize, Range<u32>>,
    lease: Lease<'m>,
}

impl<'m> Builder<'m> {
    fn new(memory: &'m Memory) -> Self {
        let (sheet, lease) = (Sheet::default(), lease_for_reading(memory));
        Self { sheet, text: Vec::new(), shared: HashMap::new(), lease }
    }

    fn finish(self, mut merged: Vec<Dimensions>) -> Sheet {
        merged.retain(|cell| cell.start.0 < cell.end.0);
        merged.sort_unstable_by_key(|cell| cell.start);
        let text = String::from_utf8(self.text).expect("only whole strings were added");
        Sheet { text, merged, ..self.sheet }
    }

    fn hold(&mut self, text: &str, line: u32) -> Parsed<Range<u32>> {
        let start = self.text.len();
        if text.len() > MOST_CELL_BYTES {
            return too_long(line.into(), "a cell");
        } else if start + text.len() > u32::MAX as usize {
            return fault!(
                line.into(),
                "the sheet holds more than 4 GiB of text, which is the limit",
            );
        }
        self.lease.reserve(&mut self.text, text.len())?;
        self.text.extend_from_slice(text.as_bytes());
        Ok(start as u32..self.text.len() as u32)
    }

    fn hold_shared(&mut self, text: &str, line: u32) -> Parsed<Range<u32>> {
        if let Some(held) = self.shared.get(&text.as_ptr().addr()) {
            return Ok(held.clone());
        }
        let held = self.hold(text.trim(), line)?;
        self.shared
            .extend((text.len() > MOST_COPIED_BYTES).then(|| (text.as_ptr().addr(), held.clone())));
        Ok(held)
    }

    fn add(
        &mut self,
        (row, column): (u32, u32),
        text: Range<u32>,
        kind: FieldKind,
        marks: Marks,
    ) -> Parsed<()> {
        let (line, cell) =
            (row.saturating_add(1), StoredCell { text, column: column as u16, kind });
        if column >= MOST_COLUMNS {
            return fault!(
                line.into(),
                "found a cell beyond column {MOST_COLUMNS}, which is the limit"
            );
        } else if cell.text.is_empty() {
            return Ok(());
        }
        let Sheet { rows, cells, .. } = &mut self.sheet;
        match rows.last_mut() {
            Some(row) if row.line == line => {
                if !row.marks.is_sum && marks.operands != [0; 2] {
                    (row.marks.operands, row.marks.is_sum) = (marks.operands, marks.is_sum);
                }
            }
            last => {
                let marks = Marks {
                    is_after_blank: last.is_some_and(|last| last.line + 1 < line),
                    ..marks
                };
                self.lease.reserve(rows, 1)?;
                rows.push(StoredRow { line, start: cells.len() as u32, marks });
            }
        }
        self.lease.reserve(cells, 1)?;
        cells.push(cell);
        Ok(())
    }
}

impl Sheet {
    /// Reads an xls or ods sheet, for which number formats and hidden rows are not available.
    pub fn from_ranges<'b>(
        workbook: &mut impl Reader<Metered<'b>, Error: std::fmt::Display>,
        name: &str,
        merged: &[Dimensions],
        memory: &Memory,
    ) -> Parsed<Self> {
        let cells = workbook.worksheet_range(name).map_err(damaged)?;
        let formulas = workbook.worksheet_formula(name).unwrap_or_default();
        let ((top, left), mut builder) = (cells.start().unwrap_or_default(), Builder::new(memory));
        for (row, column, value) in cells.used_cells() {
            let at = (top + row as u32, left + column as u32);
            let value = match value {
                Data::Int(whole) => DataRef::Int(*whole),
                Data::Bool(truth) => DataRef::Bool(*truth),
                Data::Float(float) => DataRef::Float(*float),
                Data::DateTime(time) => DataRef::DateTime(*time),
                Data::DateTimeIso(text) => DataRef::DateTimeIso(text.clone()),
                Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
                other => DataRef::String(other.to_string()),
            };
            let (text, kind) = content(&value, &NumberFormat::default());
            let marks = formulas.get_value(at).map(|formula| marks_of_formula(formula, at));
            let text = builder.hold(text.trim(), at.0 + 1)?;
            builder.add(at, text, kind, marks.unwrap_or_default())?;
        }
        Ok(builder.finish(merged.into()))
    }

    pub fn read(
        workbook: &mut Xlsx<Metered<'_>>,
        bytes: &[u8],
        name: &str,
        memory: &Memory,
    ) -> Parsed<Self> {
        let mut records = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        let format_of = |style: &calamine::Style| {
            style.number_format.as_ref().map(NumberFormat::new).unwrap_or_default()
        };
        let (formats, plain) =
            (Vec::from_iter(records.styles().iter().map(format_of)), NumberFormat::default());
        // calamine gives a cell's formula or its style, and never whether its row is hidden. So the
        // same XML is walked beside it, a cell at a time.
        let mut archive = archive::open(bytes)?;
        let path = archive::sheet_path(&mut archive, name)
            .ok_or_else(|| damaged("a sheet has no part"))?;
        let mut builder = Builder::new(memory);
        builder.sheet.is_calculated = !archive::awaits_calculation(&mut archive);
        let (mut elements, mut is_hidden) = (Elements::new(&mut archive, &path), false);
        let mut shared_marks = HashMap::new();
        while let Some(record) = records.next_cell_with_formula_metadata().map_err(damaged)? {
            let style = elements.find(|tag, element| {
                if tag == "row" {
                    is_hidden = is_set(element, "hidden");
                }
                (tag == "c").then(|| attribute(element, "s")?.parse::<usize>().ok())
            });
            let (line, column) = (record.pos.0.saturating_add(1), record.pos.1);
            let marks = match &record.formula {
                Some(XlsxFormulaMetadata::Normal { formula }) => {
                    marks_of_formula(formula, record.pos)
                }
                Some(XlsxFormulaMetadata::Shared { shared_index, formula, .. }) => *shared_marks
                    .entry(*shared_index)
                    .or_insert(marks_of_formula(formula, record.pos)),
                other => other
                    .as_ref()
                    .and_then(|formula| shared_marks.get(&formula.shared_index()?).copied())
                    .unwrap_or_default(),
            };
            let format = style.flatten().and_then(|style| formats.get(style));
            let (mut text, mut kind) = content(&record.value, format.unwrap_or(&plain));
            match (record.formula.is_some(), &record.value) {
                (true, DataRef::Empty) => {
                    (text, kind) = (format!("={}{line}", letters(column)), FieldKind::Unsaved)
                }
                (true, DataRef::Float(0.0) | DataRef::Int(0)) => kind = FieldKind::Uncalculated,
                (true, _) => builder.sheet.is_calculated = true,
                (false, _) => {}
            }
            let text = match record.value {
                DataRef::SharedString(shared) => builder.hold_shared(shared, line)?,
                _ => builder.hold(text.trim(), line)?,
            };
            builder.add(record.pos, text, kind, Marks { is_hidden, ..marks })?;
        }
        let next_merged = || {
            elements.find(|tag, element| {
                let cells = attribute(element, "ref").filter(|_| tag == "mergeCell")?;
                let (start, end) = cells.split_once(':')?;
                Some(Dimensions::new(position(start)?, position(end)?))
            })
        };
        Ok(builder.finish(std::iter::from_fn(next_merged).collect()))
    }
}
