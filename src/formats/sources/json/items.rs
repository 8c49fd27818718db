//! JSON's items as rows.

use std::sync::Arc;

use super::text::{elements, members, unquoted, values};
use crate::formats::fault::Parsed;
use crate::formats::rows::{FieldKind, MOST_CELL_BYTES, Record, Rows, Span, Visit, too_long};

/// The most keys in an object, and distinct key lists in a file. Both are searched linearly.
pub(super) const MOST_KEYS: usize = 10_000;
/// The implied keys of a `[value, weight]` pair.
pub(super) const PAIR: [&str; 2] = ["\"value\"", "\"weight\""];

/// A position in the text that only moves forward, so that counting lines takes one scan.
#[derive(Clone, Copy)]
pub(super) struct JsonPlace {
    pub at: usize,
    pub line: u64,
}

impl JsonPlace {
    #[inline]
    pub fn move_to(&mut self, value: &str, text: &str) -> u64 {
        let at = value.as_ptr().addr() - text.as_ptr().addr();
        self.line +=
            text.as_bytes()[self.at..at].iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.at = at;
        self.line
    }

    pub fn of(mut self, value: &str, text: &str) -> Self {
        self.move_to(value, text);
        self
    }
}

pub(super) fn kind_of(value: &str) -> FieldKind {
    match value.as_bytes()[0] {
        b'0'..=b'9' | b'-' => FieldKind::Stored,
        b'n' => FieldKind::Null,
        _ => FieldKind::Typed,
    }
}

fn holds_lists(value: &str) -> bool {
    value.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '[', ']']))
}

/// A file is a series of values and of arrays of them. Each is an instance or a loose item.
pub(super) fn entries(text: &str) -> impl Iterator<Item = &str> {
    values(text).flat_map(|value| values(if holds_lists(value) { &value[1..] } else { value }))
}

/// An item, and its name if it stands under one in an object.
pub(super) type Keyed<'a> = (Option<&'a str>, &'a str);

/// An item's keys and values. It is an object, a `[value, weight]` pair, or under a name, a value.
#[inline]
pub(super) fn fields<'a>((name, item): Keyed<'a>, fields: &mut Vec<(&'a str, &'a str)>) {
    fields.clear();
    fields.extend(name.map(|name| ("\"name\"", name)));
    match elements(item) {
        Some(pair) => fields.extend(PAIR.into_iter().chain([""]).zip(pair)),
        None if name.is_some() && !item.starts_with('{') => fields.push((PAIR[0], item)),
        None => fields.extend(members(item).take(MOST_KEYS + 1)),
    }
}

/// A list of items or an object of them by name, or else a whole file of them.
pub(super) struct JsonPart {
    pub start: JsonPlace,
    pub length: usize,
    pub is_file: bool,
    /// The part's key, if there are several parts. It fills the last column, `group`.
    pub group: Option<String>,
}

impl JsonPart {
    pub fn items<'t>(&self, text: &'t str) -> Box<dyn Iterator<Item = Keyed<'t>> + 't> {
        match &text[self.start.at..][..self.length] {
            file if self.is_file => Box::new(entries(file).map(|item| (None, item))),
            list if list.starts_with('[') => Box::new(values(&list[1..]).map(|item| (None, item))),
            object => Box::new(members(object).map(|(name, item)| (Some(name), item))),
        }
    }
}

/// A list of keys that some items share, in order, and the column of each. An object that only
/// states the capacity has no columns.
pub(super) struct JsonShape {
    pub keys: Vec<String>,
    pub columns: Option<Vec<usize>>,
}

/// The shape with these keys. The last match is tried first, since it nearly always fits.
#[inline]
pub(super) fn shape_of(
    shapes: &[JsonShape],
    last: &mut usize,
    fields: &[(&str, &str)],
) -> Option<usize> {
    let matches = |&at: &usize| {
        shapes.get(at).is_some_and(|shape| shape.keys.iter().eq(fields.iter().map(|field| field.0)))
    };
    [*last].into_iter().chain(0..shapes.len()).find(matches).inspect(|&at| *last = at)
}

pub(super) enum JsonItems {
    /// Objects or pairs.
    Each { parts: Vec<JsonPart>, shapes: Vec<JsonShape> },
    /// One list for each column.
    Lists(Vec<JsonPlace>),
}

pub(super) struct JsonRows {
    pub text: Arc<String>,
    pub items: JsonItems,
    pub width: usize,
}

struct JsonCells {
    text: String,
    spans: Vec<Span>,
}

impl JsonCells {
    #[inline]
    fn set(&mut self, column: usize, value: &str, line: u64) -> Parsed<()> {
        let (start, kind) = (self.text.len(), kind_of(value));
        match value.as_bytes()[0] {
            b'"' if value.len() > MOST_CELL_BYTES + 2 => return too_long(line, "a string"),
            b'"' => self.text.push_str(unquoted(value).trim()),
            b'[' | b'{' => self.text.extend(value.chars().take(64)),
            _ if value.len() > MOST_CELL_BYTES => return too_long(line, "a number"),
            _ => self.text.push_str(value),
        }
        self.spans[column] = Span { range: start..self.text.len(), kind, line };
        Ok(())
    }

    #[inline]
    fn pass_on(&mut self, line: u64, visit: &mut Visit<'_>) -> Parsed<bool> {
        let goes_on = visit(&Record::new(&self.text, &self.spans, line))?.is_continue();
        self.text.clear();
        self.spans.fill(Span::default());
        Ok(goes_on)
    }
}

impl Rows for JsonRows {
    fn visit(&self, visit: &mut Visit<'_>) -> Parsed<()> {
        let (text, mut cells) = (
            &**self.text,
            JsonCells { text: String::new(), spans: vec![Span::default(); self.width] },
        );
        match &self.items {
            JsonItems::Each { parts, shapes } => {
                let (mut last, mut all) = (0, Vec::new());
                for part in parts {
                    let mut place = part.start;
                    for item in part.items(text) {
                        fields(item, &mut all);
                        let shape = shape_of(shapes, &mut last, &all);
                        let Some(columns) = shape.and_then(|at| shapes[at].columns.as_ref()) else {
                            continue;
                        };
                        let line = place.move_to(item.0.unwrap_or(item.1), text);
                        for (&column, (_, value)) in columns.iter().zip(&all) {
                            cells.set(column, value, place.move_to(value, text))?;
                        }
                        part.group
                            .iter()
                            .try_for_each(|key| cells.set(self.width - 1, key, line))?;
                        if !cells.pass_on(line, visit)? {
                            return Ok(());
                        }
                    }
                }
            }
            JsonItems::Lists(starts) => {
                let mut lists = Vec::from_iter(
                    starts.iter().map(|&start| (start, values(&text[start.at + 1..]))),
                );
                'rows: loop {
                    for (column, (place, list)) in lists.iter_mut().enumerate() {
                        let Some(value) = list.next() else { break 'rows };
                        cells.set(column, value, place.move_to(value, text))?;
                    }
                    if !cells.pass_on(cells.spans[0].line, visit)? {
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}
