//! A list of values or weights, compact while it holds only whole numbers.

use std::sync::Arc;

use crate::Decimal;
use crate::base::{Round, product};
use crate::platform::memory::Lease;

#[derive(Clone, Debug)]
pub(super) struct Data {
    pub values: Arc<NumberColumn>,
    pub weights: Arc<NumberColumn>,
    pub quantities: Option<Arc<[u64]>>,
}

#[derive(Clone, Debug)]
pub(crate) enum NumberColumn {
    Whole(Vec<u64>),
    Real(Vec<Decimal>),
}

impl Default for NumberColumn {
    fn default() -> Self {
        Self::Whole(Vec::new())
    }
}

impl NumberColumn {
    pub fn len(&self) -> usize {
        match self {
            Self::Whole(numbers) => numbers.len(),
            Self::Real(numbers) => numbers.len(),
        }
    }

    pub fn get(&self, index: usize) -> Decimal {
        match self {
            Self::Whole(numbers) => numbers[index].into(),
            Self::Real(numbers) => numbers[index],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Decimal> + '_ {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The sum of each index's number times its count, exact if its digits can be held.
    pub fn total(&self, indices: &[usize], counts: &[u64], round: Round) -> Decimal {
        let picks = || indices.iter().zip(counts);
        if let Self::Whole(numbers) = self
            && let Some(sum) = picks().try_fold(0u128, |sum, (&index, &count)| {
                sum.checked_add(product(numbers[index], count))
            })
        {
            return Decimal::scaled(sum, 0);
        }
        Decimal::total(picks().map(|(&index, &count)| (self.get(index), count)), round)
    }

    #[inline]
    pub fn push(&mut self, number: Decimal) {
        match (&mut *self, number.as_plain_u64()) {
            (Self::Whole(numbers), Some(whole)) => numbers.push(whole),
            (Self::Whole(_), None) => *self = Self::Real(self.iter().chain([number]).collect()),
            (Self::Real(numbers), _) => numbers.push(number),
        }
    }
}

impl FromIterator<Decimal> for NumberColumn {
    fn from_iter<I: IntoIterator<Item = Decimal>>(numbers: I) -> Self {
        let numbers = numbers.into_iter();
        let mut column = Self::Whole(Vec::with_capacity(numbers.size_hint().0));
        numbers.for_each(|number| column.push(number));
        column
    }
}

impl NumberColumn {
    #[inline]
    pub fn float(&self, index: usize) -> f64 {
        match self {
            Self::Whole(numbers) => numbers[index] as f64,
            Self::Real(numbers) => numbers[index].to_f64(),
        }
    }

    /// As [`Self::push`], in memory that `lease` pays for.
    #[inline]
    pub fn push_leased(&mut self, number: Decimal, lease: &mut Lease<'_>) -> crate::Result<()> {
        match (&mut *self, number.as_plain_u64()) {
            (Self::Whole(numbers), Some(whole)) => {
                lease.reserve(numbers, 1).map(|()| numbers.push(whole))
            }
            (Self::Real(numbers), _) => lease.reserve(numbers, 1).map(|()| numbers.push(number)),
            (Self::Whole(numbers), None) => {
                let mut decimals = Vec::new();
                lease.reserve(&mut decimals, numbers.len() + 1)?;
                decimals.extend(numbers.iter().map(|&whole| Decimal::from(whole)).chain([number]));
                lease.release((numbers.capacity() * size_of::<u64>()) as u64);
                *self = Self::Real(decimals);
                Ok(())
            }
        }
    }
}
