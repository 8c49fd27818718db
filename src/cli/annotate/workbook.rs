//! An annotated table as a workbook, with a second sheet for the objective and the rules.

use rust_xlsxwriter::{Color, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use super::choices::{AddedCell, AddedColumns, copies, ranked, text};
use crate::Decimal;
use crate::cli::report::{Solved, bins};
use crate::cli::summary;
use crate::formats::{CHOSEN, FieldKind, RowRole, Shown};

const PALE_GREEN: Color = Color::RGB(0xd9_ead3);
/// The widest column in pixels, so that long notes do not push the others out of sight.
const MOST_WIDTH: u32 = 400;
/// The significant digits that a spreadsheet keeps of a number.
const MOST_DIGITS: i32 = 15;

type Written = Result<(), XlsxError>;

pub fn bytes(solved: &Solved<'_>) -> Result<Vec<u8>, String> {
    let write = || {
        let mut workbook = Workbook::new();
        write_table(solved, workbook.add_worksheet().set_name("Table")?)?;
        write_rules(solved, workbook.add_worksheet().set_name("Rules")?)?;
        for sheet in workbook.worksheets_mut() {
            sheet.set_autofit_max_width(MOST_WIDTH).autofit();
        }
        workbook.save_to_buffer()
    };
    write().map_err(|error| format!("{error} Write a .csv file in its place."))
}

fn write_table(solved: &Solved<'_>, sheet: &mut Worksheet) -> Written {
    let (added, mut row) = (AddedColumns::new(solved), 0);
    solved.instance.write_rows(|place, cells| {
        let format = match place {
            RowRole::Header => Format::new().set_bold(),
            RowRole::Item(item) if solved.outcome.best().is_some_and(|it| copies(it, item) > 0) => {
                Format::new().set_background_color(PALE_GREEN)
            }
            _ => Format::new(),
        };
        let width = u16::try_from(cells.len() + added.headings.len())
            .map_err(|_| XlsxError::RowColumnLimitError)?;
        let mut columns = 0..width;
        for (cell, column) in cells.iter().zip(&mut columns) {
            let cell = Shown { text: &text(cell, place), ..*cell };
            write_cell(sheet, (row, column), &cell, format.clone())?;
        }
        for (cell, column) in added.cells(place).iter().zip(columns) {
            write_cell(sheet, (row, column), &cell.shown(), format.clone())?;
        }
        if place == RowRole::Header {
            sheet.set_freeze_panes(if row < 10 { row + 1 } else { 0 }, 0)?;
        }
        row += 1;
        Ok(())
    })
}

/// Whether a spreadsheet would keep all its digits.
fn is_short(number: Decimal) -> bool {
    number.is_zero()
        || (number.place_above() - number.last_place() <= MOST_DIGITS
            && number.to_f64().is_normal())
}

fn write_cell(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    cell: &Shown<'_>,
    format: Format,
) -> Written {
    if cell.kind == FieldKind::Truth {
        return sheet
            .write_boolean_with_format(row, column, cell.text == "true", &format)
            .map(drop);
    }
    let date = (cell.kind == FieldKind::Date)
        .then(|| ExcelDateTime::parse_from_str(cell.text).ok())
        .flatten();
    // Over 15 digits, a fraction is float noise, but an integer may be an ID and stays text.
    let number = cell.number.filter(|(number, ..)| is_short(*number) || !number.is_whole());
    let (number, code) =
        match (number.map(|(number, currency, word)| (number.to_f64(), currency, word)), date) {
            (_, Some(date)) => (
                date.to_excel(),
                if cell.text.len() > 10 { "yyyy-mm-dd hh:mm:ss" } else { "yyyy-mm-dd" }.into(),
            ),
            (None, _) => {
                return sheet.write_string_with_format(row, column, cell.text, &format).map(drop);
            }
            (Some((number, _, word)), _)
                if cell.kind == FieldKind::Duration || word.starts_with("h:") =>
            {
                match word {
                    "min" | "h:mm" => (number / 1440.0, "[h]:mm".into()),
                    _ => (number / 86_400.0, "[h]:mm:ss".into()),
                }
            }
            (Some((number, _, "%")), _) => {
                (number / 100.0, if number.fract() == 0.0 { "0%" } else { "0.0#%" }.into())
            }
            (Some((number, "", "")), _) => (number, String::new()),
            (Some((number, currency, word)), _) => {
                let digits = if number.fract() == 0.0 { "#,##0" } else { "#,##0.00####" };
                let sign =
                    if currency.is_empty() { String::new() } else { format!("\"{currency}\"") };
                match ["thousands", "millions", "billions"].iter().position(|scale| *scale == word)
                {
                    Some(at) => (
                        number * 1000f64.powi(at as i32 + 1),
                        format!("{sign}{digits}{}", ",".repeat(at + 1)),
                    ),
                    None if word.is_empty() => (number, format!("{sign}{digits}")),
                    None => (number, format!("{sign}{digits}\" {word}\"")),
                }
            }
        };
    let format = if code.is_empty() { format } else { format.set_num_format(code) };
    sheet.write_number_with_format(row, column, number, &format).map(drop)
}

fn write_rules(solved: &Solved<'_>, sheet: &mut Worksheet) -> Written {
    let (Solved { instance, outcome, .. }, bold) = (solved, Format::new().set_bold());
    let write_number = |sheet: &mut Worksheet, at, number: Option<Decimal>| {
        let cell = number.map(AddedCell::number);
        cell.map_or(Ok(()), |cell| write_cell(sheet, at, &cell.shown(), Format::new()))
    };
    let mut row = 0;
    for (rank, selection) in (1..).zip(outcome.selections()) {
        sheet.write_row_with_format(row, 0, ["Aim", "Value", "Status", "Column"], &bold)?;
        sheet.write_string(row + 1, 0, summary::aim(instance))?;
        write_number(sheet, (row + 1, 1), selection.value())?;
        let verdict = summary::verdict(instance, outcome, selection);
        sheet.write_row(row + 1, 2, [verdict, ranked(solved, CHOSEN, rank)])?;
        sheet.write_row_with_format(row + 3, 0, ["Rule", "Total", "Slack", "Group"], &bold)?;
        row += 4;
        for (rule, tally) in instance.model().rules().iter().zip(&selection.evaluation().tallies) {
            sheet.write_string(row, 0, rule.to_string())?;
            write_number(sheet, (row, 1), Some(tally.total))?;
            write_number(sheet, (row, 2), Some(tally.slack))?;
            sheet.write_string(row, 3, tally.group.as_deref().unwrap_or_default())?;
            row += 1;
        }
        for bin in bins(selection.evaluation()) {
            let (load, size) = bin.load.unwrap_or_default();
            sheet.write_string(row, 0, format!("bin {} of {size}", bin.name))?;
            write_number(sheet, (row, 1), Some(load))?;
            write_number(sheet, (row, 2), Some(size.minus(load)))?;
            row += 1;
        }
        row += 1;
    }
    Ok(())
}
