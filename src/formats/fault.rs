//! Reading errors, and helpers for their messages.

use crate::Error;

/// What is wrong with a file, and where: a line, a sheet's row, or 0 for the whole file.
#[derive(Debug)]
pub(crate) enum Fault {
    At(u64, String),
    Other(Error),
}

pub(crate) type Parsed<T> = std::result::Result<T, Fault>;

/// A result whose error, a line and a message, is raised only if the value is needed later.
pub(crate) type Placed<T> = std::result::Result<T, (u64, String)>;

/// The error for a line, with a message as for `format!`.
macro_rules! fault {
    ($line:expr, $($message:tt)*) => {
        Err($crate::formats::fault::Fault::At($line, format!($($message)*)))
    };
}
pub(super) use fault;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Fault {
    pub fn message(self) -> String {
        match self {
            Self::At(_, message) => message,
            Self::Other(error) => error.to_string(),
        }
    }

    pub fn on_sheet(self, sheet: &str) -> Self {
        match self {
            Self::At(line, message) => {
                Self::At(line, format!("on sheet {}: {message}", quoted(sheet)))
            }
            other => other,
        }
    }

    pub fn in_file(self, file: &str) -> Error {
        match self {
            Self::At(line, message) => {
                Error::Input { file: file.into(), line: (line > 0).then_some(line), message }
            }
            Self::Other(error) => error,
        }
    }
}

/// A file's text in quotes, cut short and with control characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}

/// The first few of `parts`, and how many more there are.
pub(super) fn listed(parts: impl ExactSizeIterator<Item = String>) -> String {
    const MOST: usize = 12;
    let more = parts.len().saturating_sub(MOST);
    let shown = Vec::from_iter(parts.take(MOST)).join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}

/// Some of a file's lines, to be named in a message.
#[derive(Default)]
pub(crate) struct Lines {
    first: Vec<u64>,
    count: usize,
}

impl Lines {
    pub fn add(&mut self, line: u64) {
        if !self.first.contains(&line) {
            self.count += 1;
            self.first.extend((self.first.len() < 5).then_some(line));
        }
    }

    /// Calls `describe` with a phrase such as "lines 4, 7 and 12 more". `None` if there are none.
    pub fn say(&self, describe: impl FnOnce(String) -> String) -> Option<String> {
        let first = Vec::from_iter(self.first.iter().map(u64::to_string)).join(", ");
        Some(describe(match (self.count, self.count - self.first.len()) {
            (0, _) => return None,
            (1, _) => format!("line {first}"),
            (_, 0) => format!("lines {first}"),
            (_, more) => format!("lines {first} and {more} more"),
        }))
    }
}
