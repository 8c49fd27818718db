//! A layout's lines as rows.

use std::ops::Range;
use std::sync::Arc;

use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::header::Header;
use crate::formats::headings::Heading;
use crate::formats::labels::Labelled;
use crate::formats::numbers::Numbers;
use crate::formats::rows::{Field, FieldKind, MOST_ITEMS, Record, Rows, Span, Visit};
use crate::formats::settings::{Format, Settings};
use crate::formats::table::{Origin, Table};

/// A line's number, and its text without the spaces round it.
pub(super) type Line<'a> = (u64, &'a str);

/// The lines that are neither blank nor `#` comments, numbered from `first`.
pub(super) fn lines(text: &str, first: u64) -> impl Iterator<Item = Line<'_>> + Clone {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    let all = ends.scan(0, |start, end| {
        Some(&text[Span::trimmed(text, std::mem::replace(start, end + 1)..end, 0).range])
    });
    (first..).zip(all).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// Where `part` lies in `text`.
pub(super) fn place_of(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn columns_of(format: Format) -> (&'static [&'static str], &'static str) {
    match format {
        Format::Jooken => (&["id", "value", "weight"], "an id, a value and a weight"),
        Format::Pisinger => {
            (&["index", "value", "weight", "selected"], "index,value,weight,selected")
        }
        _ => (&["value", "weight"], "a value and a weight"),
    }
}

struct LayoutItems {
    text: Arc<String>,
    layout: Layout,
}

pub(crate) struct Layout {
    format: Format,
    pub(super) items: Range<usize>,
    pub(super) first_line: u64,
    capacity: Labelled,
    pub(super) notes: Vec<String>,
}

#[inline]
fn split(format: Format, (line, text): Line<'_>, spans: &mut Vec<Span>) {
    let span = |part: &str| Span { range: place_of(part, text), kind: FieldKind::Typed, line };
    spans.clear();
    if format == Format::Pisinger {
        spans.extend(
            text.split(if text.contains(';') { ';' } else { ',' }).map(str::trim).map(span),
        );
        return;
    }
    // Splitting on ASCII alone is several times as fast, and nearly always enough.
    spans.extend(text.split_ascii_whitespace().map(span));
    if spans.len() != columns_of(format).0.len() {
        spans.clear();
        spans.extend(text.split_whitespace().take(4).map(span));
    }
}

impl Rows for LayoutItems {
    fn visit(&self, visit: &mut Visit<'_>) -> Parsed<()> {
        let Layout { format, items, first_line, .. } = &self.layout;
        let ((headings, expected), mut spans) = (columns_of(*format), Vec::new());
        for (line, text) in lines(&self.text[items.clone()], *first_line) {
            split(*format, (line, text), &mut spans);
            if spans.iter().all(|span| span.range.is_empty()) {
                continue;
            }
            if spans.len() != headings.len() {
                return fault!(line, "expected {expected}, found {}", quoted(text));
            }
            if visit(&Record::new(text, &spans, line))?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

impl Layout {
    pub(super) fn new(
        format: Format,
        text: &str,
        ends: Option<[Line<'_>; 2]>,
        (line, capacity): Line<'_>,
    ) -> Self {
        let items = ends.map_or(0..0, |[first, last]| {
            place_of(first.1, text).start..place_of(last.1, text).end
        });
        let capacity =
            Labelled::new("capacity", Field { text: capacity, kind: FieldKind::Typed, line });
        let first_line = ends.map_or(0, |ends| ends[0].0);
        Self { format, items, first_line, capacity, notes: Vec::new() }
    }

    pub fn table(mut self, text: Arc<String>, settings: &Arc<Settings>) -> Table {
        let headings = columns_of(self.format).0.iter().map(|name| Heading::new(name)).collect();
        let header =
            Header { headings, labelled: vec![self.capacity.clone()], ..Header::default() };
        let kind = &match self.format {
            Format::Pisinger => "Pisinger's CSV".into(),
            format => format!("the {format} layout"),
        };
        let notes = std::mem::take(&mut self.notes);
        let mut table =
            Table::new(Origin::Layout, LayoutItems { text, layout: self }, header, kind, settings);
        table.notes.extend(notes);
        table
    }
}

pub(super) fn item_count((line, text): Line<'_>) -> Parsed<u64> {
    let (count, _) =
        Numbers::default().read(Field { text, kind: FieldKind::Typed, line }, "number of items")?;
    match count.to_u64() {
        Some(count) if count <= MOST_ITEMS => Ok(count),
        _ => fault!(
            line,
            "the number of items is given as {count}, but must be a whole number up to {MOST_ITEMS}"
        ),
    }
}
