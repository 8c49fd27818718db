//! Rows that were read as items, and may be none.

use crate::formats::fault::{Fault, quoted};
use crate::formats::settings::{Hidden, Settings, Totals};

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
