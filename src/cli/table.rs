//! Aligned columns for a terminal.

use console::{Alignment, measure_text_width, pad_str};

use super::text::printable;

/// The most characters that a column is padded to, so that one long cell does not hide the rest.
const MOST_WIDTH: usize = 200;

/// Formats `rows` in two passes. The first `text_columns` are aligned left, and the others right.
pub fn lines<R: AsRef<[String]>>(
    rows: impl Iterator<Item = R> + Clone,
    text_columns: usize,
) -> impl Iterator<Item = String> {
    let mut widths = Vec::new();
    for row in rows.clone() {
        widths.resize(widths.len().max(row.as_ref().len()), 0);
        for (width, cell) in widths.iter_mut().zip(row.as_ref()) {
            *width = measure_text_width(&printable(cell)).clamp(*width, MOST_WIDTH);
        }
    }
    rows.map(move |row| {
        let pad = |(column, cell): (usize, &String)| {
            let side = if column < text_columns { Alignment::Left } else { Alignment::Right };
            pad_str(&printable(cell), widths[column], side, None).into_owned()
        };
        Vec::from_iter(row.as_ref().iter().enumerate().map(pad)).join("  ").trim_end().to_owned()
    })
}

pub fn table(rows: &[Vec<String>], text_columns: usize) -> String {
    Vec::from_iter(lines(rows.iter(), text_columns)).join("\n")
}

/// Labelled lines, as the summaries are.
pub fn fields(lines: &[(&str, String)]) -> String {
    let row = |(label, text): &(&str, String)| vec![(*label).to_owned(), text.clone()];
    table(&Vec::from_iter(lines.iter().map(row)), 2)
}
