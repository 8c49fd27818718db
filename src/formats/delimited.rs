//! CSV and its relatives.

use std::borrow::Cow;

use super::numbers::Numbers;
use super::table::{Cell, MOST_PREAMBLE_ROWS, Table, is_header};
use super::{Format, Instance, Parsed, Reader, fault};

/// Commas come after the others, since they also stand in titles and in numbers.
const DELIMITERS: [(u8, &str); 5] = [
    (b'\t', "TSV"),
    (b';', "CSV with semicolons"),
    (b'|', "CSV with bars"),
    (b',', "CSV"),
    (b' ', "columns between spaces"),
];
/// How much of a file is looked at to choose the delimiter.
const SAMPLE_BYTES: usize = 1 << 16;

fn records(text: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

fn cells(record: &csv::StringRecord, delimiter: u8) -> impl Iterator<Item = &str> {
    record.iter().map(str::trim).filter(move |cell| delimiter != b' ' || !cell.is_empty())
}

/// Removes spaces between a delimiter and an opening quote, which would hide it from the parser.
fn close_up_quotes(text: &[u8], delimiter: u8) -> Cow<'_, [u8]> {
    if delimiter == b' ' || !text.contains(&b'"') {
        return text.into();
    }
    let (mut closed, mut in_quotes) = (Vec::with_capacity(text.len()), false);
    for &byte in text {
        if byte == b'"' {
            let before = closed.iter().rposition(|&earlier| earlier != b' ');
            let opens =
                !in_quotes && before.is_none_or(|at| [delimiter, b'\n'].contains(&closed[at]));
            if opens {
                closed.truncate(before.map_or(0, |at| at + 1));
            }
            // A quote straight after a closing one is an escaped quote; any other is just a character.
            in_quotes = opens || (!in_quotes && closed.last() == Some(&b'"'));
        }
        closed.push(byte);
    }
    closed.into()
}

fn sample(text: &str) -> &[u8] {
    &text.as_bytes()[..text.len().min(SAMPLE_BYTES)]
}

/// The delimiter under which one of the first rows is a header.
pub(super) fn find_header(text: &str, reader: &Reader) -> Option<u8> {
    let allowed = if reader.format == Format::Tsv { &DELIMITERS[..1] } else { &DELIMITERS };
    allowed.iter().map(|&(delimiter, _)| delimiter).find(|&delimiter| {
        let rows: Vec<_> = records(sample(text), delimiter)
            .into_records()
            .take(MOST_PREAMBLE_ROWS)
            .flatten()
            .collect();
        let width = |row: &csv::StringRecord| cells(row, delimiter).count();
        let header = rows
            .iter()
            .position(|row| is_header(&cells(row, delimiter).collect::<Vec<_>>(), reader));
        // A title may mention both words; under a true header, the next row is as wide.
        header.is_some_and(|at| {
            delimiter != b' '
                || (!rows[at].as_slice().contains('#')
                    && rows.get(at + 1).is_none_or(|next| width(next) == width(&rows[at])))
        })
    })
}

pub(super) fn commonest_delimiter(text: &str) -> u8 {
    let lines_with = |delimiter: &u8| {
        sample(text).split(|&byte| byte == b'\n').filter(|line| line.contains(delimiter)).count()
    };
    DELIMITERS[..4]
        .iter()
        .rev()
        .map(|&(delimiter, _)| delimiter)
        .max_by_key(lines_with)
        .unwrap_or(b',')
}

pub(super) fn read(
    text: &str,
    delimiter: u8,
    reader: &Reader,
    numbers: &mut Numbers,
) -> Parsed<Instance> {
    numbers.doubts_points = delimiter == b';';
    let kind = DELIMITERS.iter().find(|known| known.0 == delimiter).map_or("CSV", |known| known.1);
    let mut table = Table::new(reader, numbers, kind.into());
    table.cells_can_slip = true;
    reader.require(if text.contains('"') { text.len() } else { 0 })?;
    let text = close_up_quotes(text.as_bytes(), delimiter);
    let (mut records, mut record) = (records(&text, delimiter), csv::StringRecord::new());
    loop {
        // The parser skips empty lines without counting them toward a record's position.
        let start = records.position().clone();
        let rest = &text[start.byte() as usize..];
        let line = start.line() + rest.iter().take_while(|&&byte| byte == b'\n').count() as u64;
        match records.read_record(&mut record) {
            Ok(false) => return table.finish(None),
            Ok(true) => {}
            Err(error) => return fault(line, error.to_string()),
        }
        let raw = &rest[..(records.position().byte() - start.byte()) as usize];
        if record.as_slice().contains('\n')
            && raw.iter().filter(|&&byte| byte == b'"').count() % 2 == 1
        {
            return fault(line, "a quote opens on this line and is never closed");
        }
        let row: Vec<Cell<'_>> =
            cells(&record, delimiter).map(|text| Cell { text, is_exact: false }).collect();
        table.row(&row, line)?;
    }
}
