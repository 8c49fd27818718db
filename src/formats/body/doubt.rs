//! Rows that were read as items but may be totals, statistics or limits.

use crate::formats::fault::{Fault, quoted};
use crate::formats::settings::{Hidden, Settings, Totals};
use crate::formats::vocabulary::Word;

/// An item's row that has a keyword, a missing cell or a blank line above it. `sift` judges it.
#[derive(Clone, Copy, Default)]
pub(super) struct Suspect {
    pub item: u32,
    pub word: Option<Word>,
    /// Whether its label has only keywords and headings' words: "Grand total", not "Total Recall".
    pub is_pure: bool,
    /// Whether its label could be an item's name, such as "Max" or "Total Recall".
    pub may_be_name: bool,
    /// Whether it lacks a cell that most rows have.
    pub has_gap: bool,
    /// Whether it has one number where an item has several.
    pub is_lone_number: bool,
    /// Whether its line ends before the last column.
    pub is_cut_short: bool,
    pub is_after_blank: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    Hidden,
    /// Why it may not be an item, as a phrase such as "is labelled as a total".
    Looks(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Doubt {
    pub item: usize,
    pub reason: Reason,
}

impl Doubt {
    /// The error for this row. `consequence` is a clause that says why the doubt matters.
    pub fn fault(
        self,
        settings: &Settings,
        line: u64,
        name: Option<&str>,
        consequence: &str,
    ) -> Fault {
        let name = name.filter(|name| !name.is_empty()).map_or("this row".into(), quoted);
        let (reason, [skip, keep]) = match self.reason {
            Reason::Hidden => {
                ("is hidden", [Hidden::Skip, Hidden::Keep].map(|it| settings.retry("hidden", it)))
            }
            Reason::Looks(reason) => {
                (reason, [Totals::Skip, Totals::Keep].map(|it| settings.retry("totals", it)))
            }
        };
        let advice = format!("use `{skip}` to leave it out, or `{keep}` if it is an item");
        Fault::At(line, format!("{name} {reason}, so it may be no item{consequence}; {advice}"))
    }
}
