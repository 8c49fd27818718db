//! A table: named columns over rows that have yet to be read.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::fault::{Fault, Parsed, fault, listed, quoted};
use super::header::{self, Header, SAMPLED_ROWS};
use super::headings;
use super::rows::{Rows, first_rows};
use super::settings::{Setting, Settings};
use super::stated::Rules;

/// Where the rows came from, which decides whether some may not be items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Text with this delimiter. It may hold anything, and a stray delimiter moves cells sideways.
    Delimited(u8),
    Sheet,
    Json,
    /// A benchmark format: every row is an item, and unused columns need no warning.
    Layout,
    /// A data frame: every row is an item, and the caller knows its columns.
    Frame,
}

/// What the first rows of a column hold.
#[derive(Clone, Default)]
pub(crate) struct Sample {
    pub filled: usize,
    pub distinct: usize,
    /// Whether all but a few rows fill it.
    pub is_usual: bool,
    pub is_numeric: bool,
    /// Whether most cells are numbers, allowing any word after them, as in `3 crates`.
    pub is_measured: bool,
    pub is_date: bool,
    pub is_of_units: bool,
}

/// The range of values and the last line of the rows that are clearly items.
pub(crate) struct Extent {
    /// The least and the greatest of each column.
    pub ranges: Vec<[f64; 2]>,
    pub last_line: u64,
}

/// Named columns, as one sheet or one instance of a file has them. It holds the file's text, and
/// reads [columns](Self::columns) when they are asked for.
///
/// ```
/// use haversack::formats::Reader;
/// let text = "Crew limit,5\nsite,Cost ($k),crew\nnorth,500,3\nsouth,$1.2m,4\n";
/// let tables = Reader::new().tables_from("sites.csv", text.as_bytes())?;
/// assert!(tables[0].labelled_numbers().eq([("Crew limit", "5")]));
/// let (columns, _notes) = tables[0].columns(&["site", "cost"])?;
/// assert_eq!(columns[0].text(1), Some("south"));
/// assert_eq!((columns[1].number(1), columns[1].unit()), (Some(1200.into()), Some("$k")));
/// # Ok::<(), haversack::Error>(())
/// ```
pub struct Table {
    pub(super) file: Arc<str>,
    pub(super) name: Option<String>,
    pub(super) origin: Origin,
    pub(super) header: Header,
    pub(super) rows: Box<dyn Rows>,
    /// JSON's keys that are neither columns nor numbers.
    pub(super) other_keys: Vec<String>,
    /// The rules that the file states.
    pub(super) rules: Option<Box<Rules>>,
    /// How it was read, starting with its format.
    pub(super) notes: Vec<String>,
    /// Whether the text had a byte-order mark, or was not UTF-8.
    pub(super) is_marked: bool,
    pub(super) samples: OnceLock<Vec<Sample>>,
    pub(super) extent: OnceLock<Extent>,
    pub(super) settings: Arc<Settings>,
}

/// Takes a file's tables one at a time, since it may hold millions.
pub(crate) type EachTable<'a> = dyn FnMut(Table) -> Parsed<()> + 'a;

impl Table {
    pub(super) fn new(
        origin: Origin,
        rows: impl Rows + 'static,
        header: Header,
        kind: &str,
        settings: &Arc<Settings>,
    ) -> Self {
        Self {
            file: Arc::default(),
            name: None,
            origin,
            header,
            rows: Box::new(rows),
            other_keys: Vec::new(),
            rules: None,
            notes: vec![kind.into()],
            is_marked: false,
            samples: OnceLock::new(),
            extent: OnceLock::new(),
            settings: settings.clone(),
        }
    }

    /// A table whose header is somewhere among its rows.
    pub(super) fn find(
        origin: Origin,
        rows: impl Rows + 'static,
        kind: &str,
        settings: &Arc<Settings>,
    ) -> Parsed<Self> {
        let mut table = Self::new(origin, rows, Header::default(), kind, settings);
        let first = first_rows(&*table.rows, 0, SAMPLED_ROWS)?;
        table.header = header::find(&first, settings, &mut table.notes)?;
        Ok(table)
    }

    /// The sheet's or the instance's name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Each column's heading or key. They are empty where there is no header.
    pub fn headings(&self) -> impl ExactSizeIterator<Item = &str> {
        self.header.headings.iter().map(|heading| &*heading.text)
    }

    /// The labels and the texts of the numbers above the header, or beside JSON's items. Each text
    /// can be read as a [`Measure`](super::Measure), unless it has a decimal comma.
    pub fn labelled_numbers(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.header.labelled.iter().map(|labelled| (&*labelled.label.text, &*labelled.text))
    }

    pub(super) fn heading(&self, index: usize) -> Option<&str> {
        Some(&*self.header.headings.get(index)?.text).filter(|text| !text.is_empty())
    }

    /// The shortest argument for `method` that names this column and no other.
    pub(super) fn setting(&self, method: &'static str, index: usize) -> Setting {
        let is_plain = |text: &&str| {
            text.len() <= 60
                && !text.starts_with('-')
                && !text.contains(|c: char| c.is_control() || c == '`')
                && !text.eq_ignore_ascii_case("none")
        };
        let name = self.heading(index).filter(is_plain);
        let name = name.filter(|name| headings::named(&self.header.headings, name) == [index]);
        Setting::text(method, name.unwrap_or(&(index + 1).to_string()))
    }

    /// A column for a message: its heading in quotes, or its number.
    pub(super) fn title(&self, index: usize) -> String {
        match self.heading(index) {
            Some(text) if self.headings().filter(|other| *other == text).count() == 1 => {
                quoted(text)
            }
            Some(text) => format!("{} (column {})", quoted(text), index + 1),
            None => format!("column {}", index + 1),
        }
    }

    pub(super) fn titles(&self, indices: impl IntoIterator<Item = usize>) -> String {
        listed(Vec::from_iter(indices).into_iter().map(|index| self.title(index)))
    }

    /// The column that `wanted` names. `what` describes it in messages.
    pub(super) fn column_named(&self, wanted: &str, what: &str) -> Parsed<usize> {
        let (line, all) = (self.header.line, &self.header.headings);
        match headings::named(all, wanted)[..] {
            [only] => Ok(only),
            [] => self.lacks(wanted, what),
            ref several => {
                let numbers = listed(several.iter().map(|index| (index + 1).to_string()));
                let wanted = quoted(wanted);
                fault!(
                    line,
                    "columns {numbers} are all called {wanted}; give the number of the {what}"
                )
            }
        }
    }

    pub(super) fn lacks<T>(&self, wanted: &str, what: &str) -> Parsed<T> {
        let found = self.titles(0..self.header.headings.len());
        fault!(self.header.line, "found {found}, but not the {what} {}", quoted(wanted))
    }

    /// A column's unique name in a model: its heading, or `column N` if that is empty or clashes.
    pub(super) fn model_name(&self, index: usize) -> String {
        let is_unique = |text: &&str| {
            self.headings().filter(|other| other == text).count() == 1
                && *text != crate::model::COUNT
        };
        self.heading(index)
            .filter(is_unique)
            .map_or_else(|| format!("column {}", index + 1), Into::into)
    }

    /// Whether a person may have edited it, so that it can hold titles, totals or notes.
    pub(super) fn is_by_hand(&self) -> bool {
        matches!(self.origin, Origin::Delimited(_) | Origin::Sheet)
    }

    /// `fault` as an error, which says where in the file it is.
    pub(super) fn error(&self, fault: Fault) -> crate::Error {
        let sheet = self.name.as_deref().filter(|_| self.origin == Origin::Sheet);
        sheet.into_iter().fold(fault, Fault::on_sheet).in_file(&self.file)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headings = Vec::from_iter(self.headings());
        f.debug_struct("Table")
            .field("name", &self.name)
            .field("headings", &headings)
            .finish_non_exhaustive()
    }
}
