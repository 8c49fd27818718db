//! Limits on numbers of copies, and on sums over the items.

/// The group of an item that is in none.
pub(crate) const UNGROUPED: u32 = u32::MAX;

/// How many copies may be taken, of an item or from a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub least: u64,
    pub most: u64,
}

impl Range {
    pub fn only(copies: u64) -> Self {
        Self { least: copies, most: copies }
    }

    pub fn width(self) -> u64 {
        self.most - self.least
    }

    pub fn holds(self, copies: u64) -> bool {
        (self.least..=self.most).contains(&copies)
    }
}

/// Limits on a sum over the items.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub coefficients: Vec<i128>,
    pub least: Option<i128>,
    pub most: Option<i128>,
}

impl Row {
    pub fn holds(&self, sum: i128) -> bool {
        self.least.is_none_or(|least| sum >= least) && self.most.is_none_or(|most| sum <= most)
    }

    /// The same limits, on other items.
    pub fn with(&self, coefficients: impl Iterator<Item = i128>) -> Self {
        Self { coefficients: coefficients.collect(), least: self.least, most: self.most }
    }
}
