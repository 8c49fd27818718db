//! Excel workbooks.

use std::io::{Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use calamine::{DataRef, Reader as _, SheetVisible, Xlsx};

use super::load::{MOST_BYTES, too_large};
use super::numbers::Numbers;
use super::table::{Cell, Table};
use super::{Fault, Instance, Parsed, Reader, fault, quoted};

/// Excel's own limit.
const MOST_COLUMNS: usize = 16_384;

fn damaged(error: impl std::fmt::Display) -> Fault {
    Fault::At(
        0,
        format!("cannot be read as an xlsx workbook ({error}); save it again as xlsx or CSV"),
    )
}

/// Unpacks every part into nothing, since a small archive can hide a huge one. Returns the size
/// of the parts that are held in memory whole.
fn check_unpacked_size(bytes: &[u8]) -> Parsed<u64> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if archive.decompressed_size().is_some_and(|size| size > MOST_BYTES.into()) {
        return too_large();
    }
    let (mut total, mut held) = (0, 0);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let (declared, is_streamed) = (part.size(), part.name_raw().starts_with(b"xl/worksheets/"));
        let size =
            std::io::copy(&mut part.take(declared.min(MOST_BYTES) + 1), &mut std::io::sink())
                .map_err(damaged)?;
        total += size;
        held += if is_streamed { 0 } else { size };
        if size > declared || total > MOST_BYTES {
            return too_large();
        }
    }
    Ok(held)
}

pub(super) fn read(bytes: &[u8], reader: &Reader, numbers: &mut Numbers) -> Parsed<Vec<Instance>> {
    reader.require(3 * check_unpacked_size(bytes)? as usize)?;
    catch_unwind(AssertUnwindSafe(|| read_sheets(bytes, reader, numbers)))
        .unwrap_or_else(|_| Err(damaged("it is damaged")))
}

fn read_sheets(bytes: &[u8], reader: &Reader, numbers: &mut Numbers) -> Parsed<Vec<Instance>> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let is_shown = |sheet: &&calamine::Sheet| {
        sheet.visible == SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet
    };
    let names: Vec<String> = workbook
        .sheets_metadata()
        .iter()
        .filter(is_shown)
        .map(|sheet| sheet.name.clone())
        .collect();
    let (mut instances, mut first_refusal) = (Vec::new(), None);
    for name in names {
        let mut table = Table::new(reader, numbers, format!("xlsx, sheet {}", quoted(&name)));
        let filled = fill(&mut table, &mut workbook, &name);
        let has_header = table.has_header();
        let on_sheet = |fault| match fault {
            Fault::At(line, message) => {
                Fault::At(line, format!("on sheet {}: {message}", quoted(&name)))
            }
            other => other,
        };
        match filled.and_then(|()| table.finish(Some(name.clone()))).map_err(on_sheet) {
            Ok(instance) => instances.push(instance),
            Err(fault) if has_header => return Err(fault),
            // A sheet of notes is no fault, if another holds the items.
            Err(fault) => {
                first_refusal =
                    first_refusal.filter(|first| !matches!(first, Fault::At(0, _))).or(Some(fault))
            }
        }
    }
    if instances.is_empty() {
        first_refusal.map_or_else(|| fault(0, "the workbook has no sheets"), Err)
    } else {
        Ok(instances)
    }
}

fn fill(table: &mut Table<'_>, workbook: &mut Xlsx<Cursor<&[u8]>>, sheet: &str) -> Parsed<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut row_index, mut row) = (0, Vec::<(String, bool)>::new());
    loop {
        let cell = cells.next_cell().map_err(damaged)?;
        if cell.as_ref().is_none_or(|cell| cell.get_position().0 != row_index) {
            let texts: Vec<Cell<'_>> = row
                .iter()
                .map(|(text, is_exact)| Cell { text: text.trim(), is_exact: *is_exact })
                .collect();
            table.row(&texts, u64::from(row_index) + 1)?;
            row.clear();
        }
        let Some(cell) = cell else { return Ok(()) };
        let column = cell.get_position().1 as usize;
        row_index = cell.get_position().0;
        let content = match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::Int(number) => (number.to_string(), true),
            DataRef::Float(number) => (number.to_string(), true),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                (text.clone(), false)
            }
            DataRef::SharedString(text) => ((*text).to_owned(), false),
            DataRef::Bool(truth) => (truth.to_string(), false),
            DataRef::DateTime(date) => (format!("a date ({})", date.as_f64()), false),
            DataRef::Error(error) => (error.to_string(), false),
        };
        if column >= MOST_COLUMNS {
            return fault(
                u64::from(row_index) + 1,
                format!("found a cell beyond column {MOST_COLUMNS}"),
            );
        }
        row.resize(row.len().max(column + 1), (String::new(), false));
        row[column] = content;
    }
}
