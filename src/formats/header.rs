//! Finds a table's header among its first rows, and what stands above it.

use super::fault::{Lines, Parsed, fault};
use super::headings::{Heading, has_roles};
use super::labels::{Labelled, labelled_numbers};
use super::numbers::holds_number;
use super::rows::{Field, KeptRow, Record};
use super::settings::Settings;
use super::units::{Unit, strip_currency};

/// The most rows above the header: room for titles and notes, without searching a whole file.
pub(super) const MOST_PREAMBLE_ROWS: usize = 100;
/// The rows sampled to find the header and column types: the preamble, and as many again.
pub(super) const SAMPLED_ROWS: usize = 2 * MOST_PREAMBLE_ROWS;

/// Where a table starts.
#[derive(Default)]
pub(crate) struct Header {
    /// One for each column. They are empty if the table has no header.
    pub headings: Vec<Heading>,
    /// The header's line, or 0.
    pub line: u64,
    /// How many non-empty rows come before the first item.
    pub skipped: usize,
    pub labelled: Vec<Labelled>,
    /// The column at which the table ends, if limits stand to its right.
    pub side: Option<usize>,
    /// Why the first row may not be an item, as a phrase such as "could be a header of years".
    pub first_row_doubt: Option<&'static str>,
}

fn headings_of(row: &Record<'_>) -> Vec<Heading> {
    row.cells().map(|cell| Heading::new(cell.text)).collect()
}

fn has_number(row: &Record<'_>) -> bool {
    row.filled().any(holds_number)
}

/// The first row with the expected headings. `None` if the user gave both columns by number.
pub(super) fn named_header(rows: &[KeptRow], settings: &Settings) -> Option<usize> {
    let is_header = |kept: &KeptRow| {
        let (row, [value, weight]) = (kept.row(), settings.main_columns());
        (row.filled().count() > 1 || (value.is_some() && value == weight))
            && !(has_number(&row)
                && !settings.ruled_columns.is_empty()
                && row.filled().count() <= 2)
            && has_roles(&headings_of(&row), settings)
    };
    let found = rows.iter().take(MOST_PREAMBLE_ROWS + 1).position(is_header);
    found.filter(|_| numbered_columns(rows, settings).is_none())
}

/// The value and weight columns, if given by number. One beyond the widest row is a heading.
fn numbered_columns(rows: &[KeptRow], settings: &Settings) -> Option<[usize; 2]> {
    let is_within = |index: &usize| rows.iter().any(|kept| *index < kept.row().spans.len());
    settings.numbered_columns().filter(|columns| columns.iter().all(is_within))
}

/// Whether the row's only numbers are two or more consecutive years.
fn is_of_years(row: &Record<'_>) -> bool {
    let year =
        |cell: Field<'_>| cell.text.parse::<u32>().ok().filter(|year| (1990..2100).contains(year));
    let years: Option<Vec<u32>> =
        row.filled().filter(|cell| holds_number(*cell)).map(year).collect();
    years.is_some_and(|all| all.len() > 1 && all.windows(2).all(|pair| pair[0] + 1 == pair[1]))
}

fn states_capacity(row: &Record<'_>) -> bool {
    labelled_numbers(row).iter().any(|it| {
        it.label.is_capacity() || (it.is_surely_limit() && it.label.subject().next().is_none())
    })
}

fn is_item(row: &Record<'_>, numbered: Option<[usize; 2]>) -> bool {
    let has_numbers = match numbered {
        Some(columns) => columns.iter().all(|&index| holds_number(row.cell(index))),
        None => has_number(row),
    };
    has_numbers && !states_capacity(row) && !row.cell(0).text.starts_with("# ")
}

/// Whether a row above an item is its header, and not a title or another item that is mistyped.
fn heads(row: &Record<'_>, item: &Record<'_>) -> bool {
    let starts_with_letter = |cell: Field<'_>| {
        cell.text.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_alphabetic)
    };
    let mut numbers = (0..item.spans.len()).filter(|&index| holds_number(item.cell(index)));
    numbers.any(|index| starts_with_letter(row.cell(index)))
        && 2 * row.filled().count() > item.filled().count()
        && !states_capacity(row)
}

/// Finds the header, if any, and the first item from the rows' shape, when no heading is known.
fn by_shape(rows: &[Record<'_>], numbered: Option<[usize; 2]>) -> Option<(Option<usize>, usize)> {
    let items = || (0..rows.len()).filter(|&at| is_item(&rows[at], numbered));
    let is_headed = |&at: &usize| {
        at > 0 && !is_item(&rows[at - 1], numbered) && heads(&rows[at - 1], &rows[at])
    };
    let is_labelled =
        |at: usize| rows[at].filled().count() <= 2 && !labelled_numbers(&rows[at]).is_empty();
    // Labelled numbers look like items, so a header may still follow them.
    let first = items().next()?;
    if numbered.is_none() && is_of_years(&rows[first]) {
        return Some((Some(first), first + 1));
    }
    let headed = items().find(|at| is_headed(at) || !is_labelled(*at)).filter(is_headed);
    Some(match (headed, first.checked_sub(1).map(|above| &rows[above])) {
        (Some(at), _) => (Some(at - 1), at),
        // A row above with as many cells is a mistyped item. Include it, so its error is reported.
        (None, Some(above))
            if above.filled().count() == rows[first].filled().count()
                && !states_capacity(above) =>
        {
            (None, first - 1)
        }
        (None, _) => (None, first),
    })
}

pub(super) fn find(
    kept: &[KeptRow],
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Parsed<Header> {
    let rows = Vec::from_iter(kept.iter().map(KeptRow::row));
    let named = named_header(kept, settings).map(|at| (Some(at), at + 1));
    let (header, skipped) = match named
        .or_else(|| by_shape(&rows, numbered_columns(kept, settings)))
    {
        Some(found) => found,
        None if rows.len() > MOST_PREAMBLE_ROWS => {
            return fault!(
                0,
                "found no table of numbers in the first {MOST_PREAMBLE_ROWS} rows, which is the limit above a header"
            );
        }
        None => {
            let widest = (0..rows.len()).rev().max_by_key(|&at| rows[at].filled().count());
            let Some(at) = widest else { return fault!(0, "found no rows of items") };
            let is_header = !has_number(&rows[at]);
            (is_header.then_some(at), at + usize::from(is_header))
        }
    };

    let above = &rows[..header.unwrap_or(skipped)];
    let (mut labelled, mut titles) = (Vec::new(), Lines::default());
    for row in above {
        let found = labelled_numbers(row);
        if found.is_empty() {
            titles.add(row.line);
        }
        labelled.extend(found);
    }
    notes.extend(titles.say(|lines| format!("{lines} passed over")));
    let Some(header) = header.map(|at| &rows[at]) else {
        let first = &rows[skipped];
        notes.push("no header".into());
        let headings = vec![Heading::new(""); first.spans.len()];
        let first_row_doubt = is_of_years(first).then_some("could be a header of years");
        return Ok(Header { headings, line: 0, skipped, labelled, first_row_doubt, side: None });
    };
    notes.push(format!("header on line {}", header.line));
    let mut headings = headings_of(header);
    // Limits may stand beside the table: past an empty column, or labelled in the header's row.
    let body = &rows[skipped.saturating_sub(1)..];
    let beside = |row: &Record<'_>, at: usize| {
        labelled_numbers(&Record { spans: row.spans.get(at..).unwrap_or_default(), ..*row })
    };
    let starts_side = |&at: &usize| {
        let is_limit = |row| beside(row, at).iter().any(Labelled::is_surely_limit);
        let is_gap = body.iter().all(|row| row.is_empty_at(at)) && !header.is_empty_at(at - 1);
        // More of the table's own columns would have several headings, and no number among them.
        let is_apart = header.cells().skip(at).filter(|it| !it.is_empty()).count() < 2
            || is_limit(header)
            || has_roles(&headings[..at], settings);
        (is_gap && is_apart && body.iter().any(is_limit))
            || (body[1..].iter().all(|row| row.is_empty_at(at))
                && is_limit(header)
                && holds_number(header.cell(at + 1)))
    };
    let side = (1..=headings.len().min(MOST_PREAMBLE_ROWS)).find(starts_side);
    if let Some(at) = side {
        let start = labelled.len();
        labelled.extend(body.iter().flat_map(|row| beside(row, at)));
        labelled[start..].iter_mut().for_each(Labelled::unplace);
        headings.truncate(at);
    }
    // The units may have a row of their own.
    let unit = |cell: Field<'_>| Unit::from_words(cell.text.trim_matches(['(', ')', '[', ']']));
    let units = rows.get(skipped).filter(|row| row.filled().all(|cell| unit(cell).is_some()));
    for (heading, cell) in headings.iter_mut().zip(units.iter().flat_map(|row| row.cells())) {
        heading.unit = unit(cell).or(heading.unit.take());
    }
    let skipped = skipped + usize::from(units.is_some());
    let titles = above.iter().flat_map(|row| row.filled());
    notes.extend(titles.filter_map(|title| scale_columns(title.text, &mut headings)));
    Ok(Header { headings, line: header.line, skipped, labelled, first_row_doubt: None, side })
}

/// Gives the scale of a title such as "Costs in thousands" to the columns that it names, or else to
/// those of money, and says so.
fn scale_columns(title: &str, headings: &mut [Heading]) -> Option<String> {
    let lower = title.to_lowercase();
    let (_, word) = [("000s", "thousands"), ("'000", "thousands"), ("$000", "thousands")]
        .into_iter()
        .chain(["thousands", "millions", "billions"].map(|word| (word, word)))
        .find(|(written, _)| lower.contains(written))?;
    let parts = title.split([' ', '(', ')', ',']);
    let currency = parts.filter_map(strip_currency).find(|it| !it.0.contains(char::is_alphabetic));
    let unit = Unit::known(currency.map(|it| it.1), word, None)?;
    let title = Heading::new(&title.replace(['(', '['], " "));
    let is_named = |heading: &Heading| {
        heading.subject().any(|word| title.has_word(&[word.trim_end_matches('s')]))
    };
    let is_general = title.has_word(&["all", "amount", "figure", "value", "number"]);
    let names_some = !is_general && headings.iter().any(|it| is_named(it) && it.is_money());
    let is_scaled = |it: &&mut Heading| {
        it.unit.is_none() && if names_some { is_named(it) } else { it.is_money() }
    };
    let scaled = headings.iter_mut().filter(is_scaled).map(|heading| {
        heading.unit = Some(unit.clone());
        heading.text.clone()
    });
    let scaled = Vec::from_iter(scaled);
    (!scaled.is_empty()).then(|| format!("{} in {word}", scaled.join(" and ")))
}
