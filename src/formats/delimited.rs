//! CSV and its relatives.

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
    // A space before a quote hides it from the CSV parser.
    fn unquote(cell: &str) -> &str {
        let inner = cell.trim().strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
        inner.filter(|_| cell.starts_with(' ')).unwrap_or(cell).trim()
    }
    record.iter().map(unquote).filter(move |cell| delimiter != b' ' || !cell.is_empty())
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
    let (mut records, mut record) = (records(text.as_bytes(), delimiter), csv::StringRecord::new());
    loop {
        // The parser skips empty lines without counting them toward a record's position.
        let start = records.position().clone();
        let rest = &text.as_bytes()[start.byte() as usize..];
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
