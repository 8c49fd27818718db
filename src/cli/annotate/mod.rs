//! `solve --annotate`: the user's own table, with a column of what was chosen.

mod choices;
mod workbook;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use choices::{AddedCell, AddedColumns, text};

use super::failure::{Failure, Fallible};
use super::output::{self, Destination};
use super::report::Solved;
use crate::formats::{FieldKind, Shown};

pub struct AnnotatedFile {
    destination: Destination,
    is_workbook: bool,
}

impl AnnotatedFile {
    pub fn new(path: &Path, input: &Path) -> Fallible<Self> {
        let extension = output::extension(path);
        let destination = Destination::new(path, Some(input))?;
        if !["csv", "xlsx"].contains(&&*extension) && !output::is_standard_stream(path) {
            let path = path.display();
            return Err(Failure::Usage(format!(
                "cannot write {path}: --annotate writes a .csv or an .xlsx file"
            )));
        }
        Ok(Self { destination, is_workbook: extension == "xlsx" })
    }

    pub fn write(&self, solved: &Solved<'_>) -> Fallible {
        self.destination.write(|out| match self.is_workbook {
            true => out.write_all(&workbook::bytes(solved).map_err(io::Error::other)?),
            false => write_csv(solved, out),
        })
    }
}

/// A workbook's time or amount of money, as one would type it into a spreadsheet.
fn as_typed(cell: &Shown<'_>) -> Option<String> {
    match (cell.kind, cell.number?) {
        (FieldKind::Duration, (time, _, "min")) => {
            time.to_u64().map(|it| format!("{}:{:02}", it / 60, it % 60))
        }
        (FieldKind::Duration, (time, ..)) => {
            time.to_u64().map(|it| format!("{}:{:02}:{:02}", it / 3600, it / 60 % 60, it % 60))
        }
        (FieldKind::Stored, (amount, currency, "")) if currency.chars().count() == 1 => {
            Some(format!("{currency}{amount}"))
        }
        _ => None,
    }
}

fn write_csv(solved: &Solved<'_>, out: &mut dyn Write) -> io::Result<()> {
    let ((delimiter, is_marked), columns) = (solved.instance.dialect(), AddedColumns::new(solved));
    if is_marked {
        write!(out, "\u{feff}")?;
    }
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(out);
    solved.instance.write_rows(|place, cells| {
        let own = cells
            .iter()
            .map(|cell| (as_typed(cell).map_or(text(cell, place), Cow::from), cell.number));
        let added = columns.cells(place);
        let added = added.iter().map(AddedCell::shown).map(|cell| match cell.number {
            Some(_) if solved.instance.has_decimal_comma() => {
                (cell.text.replace('.', ",").into(), cell.number)
            }
            _ => (cell.text.into(), cell.number),
        });
        let guarded = |(text, number): (Cow<'_, str>, Option<_>)| {
            // The apostrophe keeps a spreadsheet from running it as a formula.
            let is_formula =
                number.is_none() && text.len() > 1 && text.starts_with(['=', '+', '-', '@']);
            if is_formula { format!("'{text}") } else { text.into() }
        };
        writer.write_record(own.chain(added).map(guarded)).map_err(output::csv_error)
    })?;
    writer.flush()
}
