//! Rows that were read as items, and may be none.

use crate::formats::fault::{Fault, quoted};
use crate::formats::settings::{Hidden, Settings, Totals};
use crate::formats::vocabulary::Word;

/// A row that was read as an item, with something about it that an ordinary one lacks.
#[derive(Clone, Copy, Default)]
pub(super) struct Suspect {
    pub item: u32,
    pub word: Option<Word>,
    /// Whether its label is only such words, as "Grand total" is and "Total Recall" is not.
    pub is_pure: bool,
    /// Whether its label is also an everyday name, or else starts with such a word as a title may.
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
pub(in crate::formats) enum Reason {
    Hidden,
    /// What makes it look like a row of totals or the like, to follow its name.
    Looks(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(in crate::formats) struct Doubt {
    pub item: usize,
    pub reason: Reason,
}

impl Doubt {
    /// `consequence` says why it matters.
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
