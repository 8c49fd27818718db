//! CSV and its relatives.

use std::sync::Arc;

use crate::formats::fault::{Parsed, fault};
use crate::formats::header::{SAMPLED_ROWS, named_header};
use crate::formats::numbers::{holds_number, is_number};
use crate::formats::rows::{
    KeptRow, MOST_CELL_BYTES, MOST_CELLS, Marks, Record, Rows, Span, Visit, first_rows, too_long,
};
use crate::formats::settings::{Format, Settings};
use crate::formats::table::{Origin, Table};

/// NUL, which decoded text never contains, so that each line is one cell.
const NO_DELIMITER: u8 = 0;
/// In order of preference. Commas and spaces come last, since titles and numbers hold them too.
const DELIMITERS: [(u8, &str); 5] = [
    (b'\t', "TSV"),
    (b';', "CSV with semicolons"),
    (b'|', "CSV with bars"),
    (b',', "CSV"),
    (b' ', "columns between spaces"),
];
/// How much of a file is looked at to choose the delimiter.
const SAMPLE_BYTES: usize = 1 << 16;

struct Delimited {
    text: Vec<u8>,
    delimiter: u8,
}

impl Rows for Delimited {
    fn visit(&self, visit: &mut Visit<'_>) -> Parsed<()> {
        let mut records = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(&self.text[..]);
        let (mut record, mut spans, mut is_after_blank) =
            (csv::StringRecord::new(), Vec::new(), false);
        loop {
            // The parser skips empty lines without counting them toward a record's position.
            let start = records.position();
            let empty = self.text[start.byte() as usize..]
                .iter()
                .take_while(|&&byte| byte == b'\n')
                .count();
            let line = start.line() + empty as u64;
            match records.read_record(&mut record) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(error) => return fault!(line, "{error}"),
            }
            if record.len() > MOST_CELLS {
                return fault!(
                    line,
                    "the record has more than {MOST_CELLS} cells, which is the limit"
                );
            }
            let text = record.as_slice();
            spans.clear();
            let mut start = 0;
            for cell in record.as_byte_record() {
                let span = Span::trimmed(text, start..start + cell.len(), line);
                start += cell.len();
                if self.delimiter != b' ' || !span.range.is_empty() {
                    spans.push(span);
                }
            }
            let marks = Marks { is_after_blank: is_after_blank || empty > 0, ..Marks::default() };
            is_after_blank = spans.iter().all(|span| span.range.is_empty());
            if !is_after_blank && visit(&Record { text, spans: &spans, line, marks })?.is_break() {
                return Ok(());
            }
        }
    }
}

/// Removes spaces between a delimiter and an opening quote, which would hide it from the parser.
/// Refuses an unclosed quote before the parser can buffer many lines as one record.
fn prepare_quotes(text: &mut Vec<u8>, delimiter: u8) -> Parsed<()> {
    let Some(first) = memchr::memchr(b'"', text) else { return Ok(()) };
    let from = memchr::memrchr(b'\n', &text[..first]).map_or(0, |end| end + 1);
    let mut line = 1 + memchr::memchr_iter(b'\n', &text[..from]).count() as u64;
    let (mut kept, mut record, mut opened) = (from, (from, line), None);
    let unclosed = |line| fault!(line, "a quote opens on this line and is never closed");
    for at in from..text.len() {
        match (text[at], opened) {
            (b'"', None) => {
                let before =
                    text[..kept].iter().rposition(|&earlier| earlier != b' ' || delimiter == b' ');
                let opens = before.is_none_or(|before| [delimiter, b'\n'].contains(&text[before]));
                kept = if opens { before.map_or(0, |before| before + 1) } else { kept };
                // A quote right after a closing one is an escape; any other is just a character.
                opened = (opens || text[kept - 1] == b'"').then_some(line);
            }
            // Text right after a multi-line cell's closing quote means the first was never closed.
            (b'"', Some(since))
                if since < line
                    && text
                        .get(at + 1)
                        .is_some_and(|next| ![delimiter, b'\n', b'"', b' '].contains(next)) =>
            {
                return unclosed(since);
            }
            (b'"', Some(_)) => opened = None,
            (b'\n', _) => {
                line += 1;
                if kept - record.0 > MOST_CELL_BYTES && line > record.1 + 1 {
                    return too_long(
                        record.1,
                        "the record that starts here, perhaps with a quote that is never closed,",
                    );
                }
                record = if opened.is_none() { (kept, line) } else { record };
            }
            _ => {}
        }
        text[kept] = text[at];
        kept += 1;
    }
    text.truncate(kept);
    opened.filter(|&since| since < line).map_or(Ok(()), unclosed)
}

fn sample(text: &str, delimiter: u8) -> Vec<KeptRow> {
    let end =
        (0..=text.len().min(SAMPLE_BYTES)).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
    first_rows(&Delimited { text: text[..end].into(), delimiter }, 0, SAMPLED_ROWS)
        .unwrap_or_default()
}

fn allowed(settings: &Settings) -> impl DoubleEndedIterator<Item = u8> {
    let count = if settings.format == Format::Tsv { 1 } else { DELIMITERS.len() };
    DELIMITERS[..count].iter().map(|&(delimiter, _)| delimiter)
}

/// The delimiter under which one of the first rows names a value and a weight.
pub(super) fn delimiter_of_named(text: &str, settings: &Settings) -> Option<u8> {
    let width = |kept: &KeptRow| kept.row().filled().count();
    allowed(settings).find(|&delimiter| {
        let rows = sample(text, delimiter);
        // A title may mention both words; under a true header, the next row is as wide.
        named_header(&rows, settings).is_some_and(|at| {
            let is_even = rows.get(at + 1).is_none_or(|next| width(next) == width(&rows[at]));
            width(&rows[at]) > 1
                && (delimiter != b' ' || (is_even && !rows[at].row().text.contains('#')))
        })
    })
}

/// Scores a delimiter: twice the largest count of equally wide rows that hold a number, plus one if
/// it splits any row at all.
fn evenness(text: &str, delimiter: u8) -> usize {
    let rows = sample(text, delimiter);
    let split = || rows.iter().map(KeptRow::row).filter(|row| row.filled().count() > 1);
    let widths = Vec::from_iter(
        split().filter(|row| row.filled().any(holds_number)).map(|row| row.spans.len()),
    );
    let most = widths
        .iter()
        .map(|width| widths.iter().filter(|&other| other == width).count())
        .max()
        .unwrap_or(0);
    // Names contain spaces, so the space must score twice as well as any other delimiter to win.
    if delimiter == b' ' { most } else { 2 * most + usize::from(split().count() > 0) }
}

/// Whether the lines are one number each, as `1,250.40` is, though `delimiter` would split them.
fn is_one_column(text: &str, delimiter: u8, settings: &Settings) -> bool {
    let sampled = sample(text, NO_DELIMITER);
    let lines = Vec::from_iter(sampled.iter().map(|kept| kept.row().cell(0).text));
    let Some(first) = lines.iter().position(|line| is_number(line)) else { return false };
    let (header, body) = (first.checked_sub(1).map(|above| lines[above]), &lines[first..]);
    let could_be_pairs =
        || body.iter().all(|line| line.matches(',').count() == 1 && !line.contains('.'));
    let speaks_of_more = match (settings.numbered_columns(), header) {
        (Some(columns), _) if columns != [0, 0] => true,
        (_, Some(header)) => delimiter != b' ' && header.contains(char::from(delimiter)),
        (None, None) => settings.decimal_mark.is_none() && could_be_pairs(),
        (Some(_), None) => false,
    };
    !speaks_of_more && 2 * body.iter().filter(|line| is_number(line)).count() > body.len()
}

/// Puts a tab after each line's number, if the lines are a number and a name, as `wc -c` writes.
pub(super) fn with_listing_in_columns(text: String) -> String {
    let gap = |line: &str| {
        let start = line.len() - line.trim_start().len();
        let word = line[start..].split(' ').next()?;
        let number = word.strip_suffix(':').unwrap_or(word);
        let is_plain =
            is_number(number) && !number.ends_with(',') && line.len() > start + word.len();
        is_plain.then_some(start + number.len())
    };
    let lines =
        Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()).take(SAMPLED_ROWS));
    let ends_in_name = |line: &&str| {
        let rest = line[gap(line).unwrap_or(0)..].trim_start_matches(':');
        rest.split_whitespace().all(|word| !is_number(word)) && !is_number(line)
    };
    let is_listing =
        lines.iter().all(|line| gap(line).is_some() && !line.contains(['\t', ';', '|']))
            && 2 * lines.iter().copied().filter(ends_in_name).count() > lines.len();
    if !is_listing {
        return text;
    }
    let gaps = text
        .lines()
        .filter_map(|line| Some(line.as_ptr().addr() - text.as_ptr().addr() + gap(line)?));
    let (gaps, mut bytes) = (Vec::from_iter(gaps), text.into_bytes());
    gaps.into_iter().for_each(|at| bytes[at] = b'\t');
    String::from_utf8(bytes).expect("only ASCII bytes were changed")
}

/// The delimiter for a table whose headings are not known.
pub(super) fn delimiter_by_shape(text: &str, settings: &Settings) -> u8 {
    let best =
        allowed(settings).rev().max_by_key(|&delimiter| evenness(text, delimiter)).unwrap_or(b',');
    if is_one_column(text, best, settings) { NO_DELIMITER } else { best }
}

pub(super) fn table(text: String, delimiter: u8, settings: &Arc<Settings>) -> Parsed<Table> {
    let mut text = text.into_bytes();
    prepare_quotes(&mut text, delimiter)?;
    let kind =
        DELIMITERS.iter().find(|known| known.0 == delimiter).map_or("one column", |known| known.1);
    Table::find(Origin::Delimited(delimiter), Delimited { text, delimiter }, kind, settings)
}
