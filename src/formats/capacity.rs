//! A capacity as it is typed, and the column that it limits.

use std::str::FromStr;
use std::sync::LazyLock;

use super::column::ColumnScale;
use super::fault::quoted;
use super::headings::Heading;
use super::numbers::read_alone;
use super::units::{Dimension, Unit};
use crate::base::Round;
use crate::model::COUNT;
use crate::problem::NumberColumn;
use crate::{Decimal, Error, Result};

/// An amount such as `1.5e9`, `8GiB` or `500MB`, or a share of the total weight such as `40%`.
///
/// `KiB` to `EiB` are powers of 1024, and `kB` to `EB` (or just `k` to `P`) powers of 1000. They
/// only multiply the number. To convert a unit to a table's, use a [`Measure`](super::Measure).
///
/// ```
/// use haversack::formats::Capacity;
/// assert_eq!("8GiB".parse::<Capacity>()?, Capacity::Amount((8 << 30).into()));
/// assert_eq!("40%".parse::<Capacity>()?.of(200.into()), 80.into());
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capacity {
    /// In the weights' own unit.
    Amount(Decimal),
    /// Hundredths of the total weight.
    Percent(Decimal),
}

impl Capacity {
    /// The amount, given the total weight.
    pub fn of(self, total_weight: Decimal) -> Decimal {
        match self {
            Self::Amount(amount) => amount,
            Self::Percent(percent) => total_weight * percent * Decimal::scaled(1, -2),
        }
    }
}

impl FromStr for Capacity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.trim().trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '%');
        let unit = text.trim()[digits.len()..].to_ascii_lowercase();
        let known = Unit::known(None, &unit, Some(&Dimension::Bytes));
        let known = known.filter(|it| matches!(it.dimension, Dimension::Bytes | Dimension::Scale));
        let factor = known.map(|it| it.size).or(["", "%"].contains(&&*unit).then(|| 1.into()));
        match read_alone(digits).filter(|it| it.1.word.is_empty()).map(|it| it.0).zip(factor) {
            Some((number, _)) if number.is_negative() => {
                Err(Error::InvalidArgument(format!("{} is negative; give 0 or more", quoted(text))))
            }
            Some((number, _)) if unit == "%" => Ok(Self::Percent(number)),
            Some((number, factor)) => Ok(Self::Amount(number * factor)),
            None => Err(Error::InvalidArgument(format!(
                "{} is not an amount such as 1234, 0.5, 1.5e9, 8GiB or 40%",
                quoted(text)
            ))),
        }
    }
}

/// A column that a limit is set on.
pub(crate) struct Measured<'a> {
    pub name: &'a str,
    /// `None` for the count, in which each item is 1.
    pub numbers: Option<&'a NumberColumn>,
    pub scale: &'a ColumnScale,
    pub items: usize,
    /// Empty if there is one of each.
    pub quantities: &'a [u64],
}

impl<'a> Measured<'a> {
    /// The count, in which each item is 1.
    pub fn count(items: usize, quantities: &'a [u64]) -> Self {
        static PLAIN: LazyLock<ColumnScale> = LazyLock::new(ColumnScale::default);
        Self { name: COUNT, numbers: None, scale: &PLAIN, items, quantities }
    }

    fn rows(&self) -> impl Iterator<Item = (Decimal, u64)> {
        let number = |item| self.numbers.map_or(1.into(), |numbers| numbers.get(item));
        (0..self.items)
            .map(move |item| (number(item), self.quantities.get(item).copied().unwrap_or(1)))
    }

    /// The column's sum over every copy of every item.
    pub fn total(&self) -> Decimal {
        Decimal::total(self.rows(), Round::Up)
    }

    /// The least, the mean and the total of the magnitudes that are not 0.
    pub fn spread(&self) -> [f64; 3] {
        let (mut least, mut sum, mut total, mut count) = (f64::MAX, 0.0, 0.0, 0.0);
        for (number, copies) in self.rows().filter(|(number, _)| !number.is_zero()) {
            let size = number.to_f64().abs();
            (least, sum, total, count) =
                (least.min(size), sum + size, total + size * copies as f64, count + 1.0);
        }
        [least, sum / count, total]
    }

    pub fn last_place(&self) -> i32 {
        self.rows().map(|(number, _)| number.last_place()).min().unwrap_or(0)
    }

    /// Whether `50%` may mean the amount 0.5, as in a column of FTEs, rather than half the total.
    pub fn may_hold_shares(&self, is_capacity: bool) -> bool {
        let are_fractions =
            || self.rows().all(|(number, _)| number <= 1.into()) && self.last_place() < 0;
        let words = ["fte", "share", "percentage", "fraction", "utilization", "utilisation"];
        Heading::new(self.name).has_word(&words) || (!is_capacity && are_fractions())
    }

    pub fn amount(&self, capacity: Capacity) -> std::result::Result<Decimal, String> {
        match capacity {
            Capacity::Amount(amount) => Ok(amount),
            _ if self.quantities.contains(&u64::MAX) => Err(format!(
                "an item is unlimited, so the total of {} has no shares; give the limit as an amount",
                quoted(self.name)
            )),
            share => Ok(share.of(self.total())),
        }
    }
}
