//! A table's column, read in full.

use std::sync::{Arc, LazyLock};

use super::units::Unit;
use crate::platform::memory::Lease;
use crate::{Decimal, Error, Result, problem};

/// Strings packed into one buffer, which takes far less memory than a `String` for each.
#[derive(Clone, Debug, Default)]
pub(crate) struct Texts {
    text: Vec<u8>,
    ends: Vec<u32>,
}

impl Texts {
    pub fn push(&mut self, text: &str, lease: &mut Lease<'_>) -> Result<()> {
        let too_long = |_| {
            Error::InvalidArgument(
                "a column holds more than 4 GiB of text, which is the limit".into(),
            )
        };
        let end = u32::try_from(self.text.len() + text.len()).map_err(too_long)?;
        lease.reserve(&mut self.text, text.len())?;
        lease.reserve(&mut self.ends, 1)?;
        self.text.extend_from_slice(text.as_bytes());
        self.ends.push(end);
        Ok(())
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        std::str::from_utf8(&self.text[start as usize..end as usize]).ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).filter_map(|index| self.get(index))
    }
}

/// A column's unit, and how its cells were written.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnScale {
    pub unit: Option<Unit>,
    /// The unit of a number written without one, if that differs from `unit`.
    pub bare: Option<Unit>,
    /// Whether a limit with no unit is ambiguous, because the cells mix units or are times.
    pub is_bare_doubtful: bool,
    /// What `k` stands for, 1000 or 1024, if the cells have suffixes such as `k` or `M`.
    pub step: Option<u64>,
    /// The seconds per unit of the `45` in `3:45` (60 or 1), if the cells are written so.
    pub clock: Option<u64>,
    /// Whether a point groups thousands in the table.
    pub has_decimal_comma: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Cells {
    Numbers(Arc<problem::NumberColumn>, ColumnScale),
    Texts(Texts),
}

/// One of a [`Table`](super::Table)'s columns: exact numbers in one unit, or texts.
#[derive(Clone, Debug)]
pub struct Column {
    pub(super) heading: String,
    pub(super) cells: Cells,
}

impl Column {
    /// The heading as the file has it. It is empty where there is none.
    pub fn heading(&self) -> &str {
        &self.heading
    }

    /// The unit that the numbers are in, from the heading or the cells.
    pub fn unit(&self) -> Option<&str> {
        match &self.cells {
            Cells::Numbers(_, scale) => scale.name(),
            Cells::Texts(_) => None,
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.cells {
            Cells::Numbers(numbers, _) => numbers.len(),
            Cells::Texts(texts) => texts.ends.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A row's number, if this is a column of numbers.
    pub fn number(&self, row: usize) -> Option<Decimal> {
        match &self.cells {
            Cells::Numbers(numbers, _) => (row < numbers.len()).then(|| numbers.get(row)),
            Cells::Texts(_) => None,
        }
    }

    /// A row's text, if this is a column of texts.
    pub fn text(&self, row: usize) -> Option<&str> {
        match &self.cells {
            Cells::Numbers(..) => None,
            Cells::Texts(texts) => texts.get(row),
        }
    }
}

impl ColumnScale {
    /// Wraps it in an `Arc`. Unitless columns share one, since a file may hold millions of tables.
    pub fn shared(self) -> Arc<Self> {
        static PLAIN: LazyLock<Arc<ColumnScale>> = LazyLock::new(Arc::default);
        if self.unit.is_none() && !self.has_decimal_comma { PLAIN.clone() } else { Arc::new(self) }
    }

    pub fn name(&self) -> Option<&str> {
        self.unit.as_ref().map(|unit| &*unit.name).filter(|name| !name.is_empty())
    }
}
