//! Rows of cells, which is what every format comes down to.

use std::ops::{ControlFlow, Range};

use super::fault::{Parsed, fault};
use super::units::strip_currency;
use crate::Decimal;
use crate::base::Bytes;

/// The most items in an instance, so that a bad count is refused and indices fit 32 bits.
pub(super) const MOST_ITEMS: u64 = 50_000_000;
/// The longest cell or CSV record, so that an unclosed quote cannot swallow the file.
pub(crate) const MOST_CELL_BYTES: usize = 1 << 20;
/// The most cells in a row, and labelled numbers in a table. It bounds memory on malformed input.
pub(super) const MOST_CELLS: usize = 100_000;

pub(super) fn too_long<T>(line: u64, what: &str) -> Parsed<T> {
    let limit = Bytes(MOST_CELL_BYTES as u64);
    fault!(line, "{what} is longer than {limit}, which is the limit")
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum FieldKind {
    /// Text, which may spell a number in any convention.
    #[default]
    Typed,
    /// A number that the file stores as one, so its point is decimal. A unit may follow it.
    Stored,
    /// A workbook's time or duration, written as `90 min` or `45 s`.
    Duration,
    /// A workbook's `true` or `false`.
    Truth,
    /// A workbook's date, as `2024-03-31` and perhaps a time.
    Date,
    /// An uncalculated formula: all on its sheet are 0, and the workbook asks to be recalculated.
    Uncalculated,
    /// A formula with no saved result.
    Unsaved,
    /// JSON's `null`.
    Null,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Field<'a> {
    pub text: &'a str,
    pub kind: FieldKind,
    pub line: u64,
}

impl Field<'_> {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() || self.kind == FieldKind::Null
    }

    /// Whether it is empty, or holds the dash that accountants write for nothing.
    pub fn is_blank(&self) -> bool {
        let is_dash = |text: &str| ["-", "–", "—", "−", "--"].contains(&text.trim());
        let may_be_dash = self.text.len() < 10 && !self.text.bytes().any(|it| it.is_ascii_digit());
        self.is_empty()
            || may_be_dash && is_dash(strip_currency(self.text).map_or(self.text, |it| it.0))
    }
}

/// A cell as a range of its row's text, so that one vector can be reused for every row.
#[derive(Clone, Default)]
pub(crate) struct Span {
    pub range: Range<usize>,
    pub kind: FieldKind,
    pub line: u64,
}

impl Span {
    /// The text of `range` without the spaces round it.
    #[inline]
    pub fn trimmed(text: &str, range: Range<usize>, line: u64) -> Self {
        let (bytes, kind) = (&text.as_bytes()[range.clone()], FieldKind::Typed);
        let is_tight = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
        if is_tight(bytes.first()) && is_tight(bytes.last()) {
            return Self { range, kind, line };
        }
        let cell = &text[range.clone()];
        let start = range.end - cell.trim_start().len();
        Self { range: start..start + cell.trim().len(), kind, line }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub is_after_blank: bool,
    pub is_hidden: bool,
    /// The first and last line that a formula in this row reads in its own column, or zeros.
    pub operands: [u32; 2],
    /// Whether that formula is a sum of them and nothing else.
    pub is_sum: bool,
}

impl Marks {
    /// Whether a formula on `line` is computed from the rows above it or right under it, in the
    /// table whose header is on line `header`.
    #[inline]
    pub fn sums_up(&self, line: u64, header: u64) -> bool {
        let [first, last] = self.operands.map(u64::from);
        (last > header && (header..line).contains(&first)) || first == line + 1
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub text: &'a str,
    pub spans: &'a [Span],
    pub line: u64,
    pub marks: Marks,
}

impl<'a> Record<'a> {
    pub fn new(text: &'a str, spans: &'a [Span], line: u64) -> Self {
        Self { text, spans, line, marks: Marks::default() }
    }

    #[inline]
    pub fn cell(&self, index: usize) -> Field<'a> {
        match self.spans.get(index).filter(|span| !span.range.is_empty()) {
            Some(span) => {
                Field { text: &self.text[span.range.clone()], kind: span.kind, line: span.line }
            }
            None => Field { line: self.line, ..Field::default() },
        }
    }

    /// A cell's bytes if it is text or a stored number. Empty for dates, errors and other kinds.
    #[inline]
    pub fn plain_bytes(&self, index: usize) -> &'a [u8] {
        let is_plain = |span: &&Span| matches!(span.kind, FieldKind::Typed | FieldKind::Stored);
        let span = self.spans.get(index).filter(is_plain);
        span.map_or(&[], |span| &self.text.as_bytes()[span.range.clone()])
    }

    #[inline]
    pub fn is_empty_at(&self, index: usize) -> bool {
        self.spans
            .get(index)
            .is_none_or(|span| span.range.is_empty() || span.kind == FieldKind::Null)
    }

    #[inline]
    pub fn starts_with_digit(&self) -> bool {
        self.plain_bytes(0).first().is_some_and(u8::is_ascii_digit)
    }

    pub fn cells(&self) -> impl Iterator<Item = Field<'a>> + Clone {
        (0..self.spans.len()).map(|index| self.cell(index))
    }

    pub fn filled(&self) -> impl Iterator<Item = Field<'a>> + Clone {
        self.cells().filter(|cell| !cell.is_empty())
    }
}

pub(crate) type Visit<'v> = dyn FnMut(&Record<'_>) -> Parsed<ControlFlow<()>> + 'v;

/// A file's rows. They are read afresh at each visit, so only the columns in use take memory.
pub(crate) trait Rows: Send + Sync {
    fn visit(&self, visit: &mut Visit<'_>) -> Parsed<()>;

    /// A column that is held as numbers and not as text, with one for each row.
    fn numbers(&self, _column: usize) -> Option<&[Decimal]> {
        None
    }

    /// As [`Self::visit`], but the cells of these columns may be left empty.
    fn visit_except(&self, _unread: &[usize], visit: &mut Visit<'_>) -> Parsed<()> {
        self.visit(visit)
    }
}

/// A copy of a row, with long cells cut short.
#[derive(Default)]
pub(crate) struct KeptRow {
    text: String,
    spans: Vec<Span>,
    line: u64,
    marks: Marks,
}

impl KeptRow {
    pub fn row(&self) -> Record<'_> {
        Record { text: &self.text, spans: &self.spans, line: self.line, marks: self.marks }
    }
}

/// The first `count` rows after `skipped` others, or fewer if they are very wide.
pub(super) fn first_rows(rows: &dyn Rows, skipped: usize, count: usize) -> Parsed<Vec<KeptRow>> {
    const KEPT_CHARACTERS: usize = 200;
    let (mut kept, mut cells, mut seen) = (Vec::new(), 0, 0);
    let outcome = rows.visit(&mut |row| {
        seen += 1;
        if seen > skipped {
            let mut copy = KeptRow { line: row.line, marks: row.marks, ..KeptRow::default() };
            for Field { text, kind, line } in row.cells() {
                let start = copy.text.len();
                copy.text.extend(text.chars().take(KEPT_CHARACTERS));
                copy.spans.push(Span { range: start..copy.text.len(), kind, line });
            }
            cells += row.spans.len();
            kept.push(copy);
        }
        let is_enough = kept.len() == count || (kept.len() > 1 && cells > MOST_CELLS);
        Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    });
    // An error after the first row is dropped here, since the full read will report it.
    if kept.is_empty() { outcome.map(|()| kept) } else { Ok(kept) }
}
