//! What a workbook's numbers, formats and formulas mean.

use crate::Decimal;
use crate::base::Round;
use crate::formats::rows::Marks;
use crate::formats::units::{Dimension, Unit, strip_currency};

const SECONDS_PER_DAY: f64 = 86_400.0;

/// A number as a spreadsheet shows it at full precision. The digits past 15 are the noise of its
/// arithmetic, except in a whole number, which is never rounded.
pub(super) fn shown(number: f64) -> String {
    let is_whole = number.fract() == 0.0;
    let rounded =
        if is_whole { number } else { format!("{number:.14e}").parse().unwrap_or(number) };
    if rounded.abs() < 1e21 { rounded.to_string() } else { format!("{rounded:e}") }
}

/// Turns days, as a time is stored, into minutes or seconds, rounded to the millisecond.
pub(super) fn duration(days: f64) -> String {
    let seconds = (days * SECONDS_PER_DAY * 1000.0).round() / 1000.0;
    if seconds % 60.0 == 0.0 { format!("{} min", seconds / 60.0) } else { format!("{seconds} s") }
}

/// A time such as `PT01H30M00S`, as ods stores it, in days.
pub(super) fn days_of(iso: &str) -> Option<f64> {
    let mut parts = iso.strip_prefix("PT")?.split(['H', 'M', 'S']).map(str::parse::<f64>);
    let mut next = || parts.next()?.ok();
    Some((3600.0 * next()? + 60.0 * next()? + next()?) / SECONDS_PER_DAY)
}

/// What a number format says of its numbers.
#[derive(Default)]
pub(super) struct NumberFormat {
    /// The power of 1000 by which the format divides the displayed number.
    thousands: usize,
    is_percent: bool,
    unit: Option<String>,
}

impl NumberFormat {
    pub fn new(format: &calamine::NumberFormat) -> Self {
        // ECMA-376 leaves the currency of these built-in formats to the viewer, and spells it as $.
        let is_currency =
            matches!(format.format_id, Some(5..=8)) && format.format_code == "General";
        let code = if is_currency { "$0" } else { &format.format_code };
        let code = code.split(';').next().unwrap_or_default();
        // Each comma after the digits divides by a thousand.
        let unquoted = String::from_iter(code.split(['"', '[', ']']).step_by(2));
        let after_digits = unquoted.rfind(['0', '#']).map_or("", |at| &unquoted[at + 1..]);
        let thousands = after_digits.bytes().take_while(|&byte| byte == b',').count().min(3);
        let is_percent = unquoted.replace("\\%", "").contains('%');
        Self { thousands, is_percent, unit: unit_of_format(code, thousands > 0) }
    }

    /// The number as the format displays it, with its scale and unit, such as `1.5 millions $`.
    pub fn apply(&self, digits: String) -> String {
        if let Some(number) = Decimal::parse(&digits).filter(|_| self.is_percent) {
            return format!("{}%", shown(number.times(100.into(), Round::Down).to_f64()));
        }
        let scaled = Decimal::parse(&digits).filter(|_| self.thousands > 0).map(|number| {
            let shown = number.times(Decimal::scaled(1, -3 * self.thousands as i32), Round::Down);
            format!("{shown} {}", ["thousands", "millions", "billions"][self.thousands - 1])
        });
        let text = scaled.unwrap_or(digits);
        self.unit.iter().fold(text, |text, unit| format!("{text} {unit}"))
    }
}

/// The currency or the unit that a format writes, as `[$€-407]` and `0.0 "kg"` do.
fn unit_of_format(code: &str, is_scaled: bool) -> Option<String> {
    let parts = code.split(['"', '[', ']', '\\', '#', '0', '_', '*', '(', ')']).map(str::trim);
    parts.filter(|part| !part.is_empty()).find_map(|part| {
        // `[$€-407]` is a sign and a locale, and `[$-409]` only a locale.
        let part = if code.contains(&format!("[{part}")) {
            part.strip_prefix('$')?.split('-').next()?
        } else {
            part
        };
        let is_currency = strip_currency(part).is_some_and(|(rest, _)| rest.is_empty());
        let is_unit = || {
            !is_scaled
                && code.contains(&format!("{part}\""))
                && Unit::known(None, part, None)
                    .is_some_and(|unit| unit.dimension != Dimension::Scale)
        };
        (is_currency || is_unit()).then(|| part.to_owned())
    })
}

/// A column's letters, from its index.
pub(super) fn letters(column: u32) -> String {
    let before = column.checked_sub(26).map(|rest| letters(rest / 26)).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

/// The row and the column of a cell such as `B7`, from 0.
pub(super) fn position(cell: &str) -> Option<(u32, u32)> {
    let (name, row) = cell
        .split_at(cell.find(|c: char| !c.is_ascii_uppercase()).filter(|at| (1..=3).contains(at))?);
    let column = name.bytes().fold(0, |column, letter| 26 * column + u32::from(letter - b'A') + 1);
    Some((row.parse::<u32>().ok()?.checked_sub(1)?, column - 1))
}

/// Detects whether the formula at `(row, column)` aggregates its own column. One that reads its own
/// row or another sheet is an ordinary item's number.
pub(super) fn marks_of_formula(formula: &str, (row, column): (u32, u32)) -> Marks {
    // An ods writes `of:=SUM([.B2:.B5])`, and another sheet's name before the point.
    let is_of_other_sheet =
        formula.starts_with("of:") && formula.matches('[').count() > formula.matches("[.").count();
    let formula = formula.trim_start_matches("of:").trim_start_matches(['=', '+', ' ']);
    let formula = formula.to_ascii_uppercase().replace('$', "");
    if is_of_other_sheet || formula.contains(['!', '@']) || formula.contains("#THIS ROW") {
        return Marks::default();
    }
    let inner = formula.strip_prefix("ROUND(").unwrap_or(&formula);
    let is_sum = ["SUM(", "SUBTOTAL(", "AGGREGATE(", "_XLFN.AGGREGATE("]
        .iter()
        .any(|start| inner.starts_with(start));
    let cells =
        Vec::from_iter(formula.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(position));
    let lines = || cells.iter().filter(|cell| cell.1 == column).map(|cell| cell.0 + 1);
    match lines().min().zip(lines().max()) {
        // A table's row of totals may name its own column in brackets.
        _ if is_sum && cells.is_empty() && [",[", "(["].iter().any(|it| formula.contains(it)) => {
            Marks { operands: [row; 2], is_sum, ..Marks::default() }
        }
        Some(ends) if lines().count() > 1 && cells.iter().all(|cell| cell.0 != row) => {
            let is_sum = is_sum && lines().count() == cells.len();
            Marks { operands: ends.into(), is_sum, ..Marks::default() }
        }
        _ => Marks::default(),
    }
}
