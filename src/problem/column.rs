//! A list of values or weights, compact while it holds only whole numbers.

use crate::Decimal;

#[derive(Clone, Debug)]
pub(crate) enum Column {
    Whole(Vec<u64>),
    Real(Vec<Decimal>),
}

impl Default for Column {
    fn default() -> Self {
        Self::Whole(Vec::new())
    }
}

impl Column {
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

    pub fn push(&mut self, number: Decimal) {
        match (&mut *self, number.as_plain_u64()) {
            (Self::Whole(numbers), Some(whole)) => numbers.push(whole),
            (Self::Whole(_), None) => *self = Self::Real(self.iter().chain([number]).collect()),
            (Self::Real(numbers), _) => numbers.push(number),
        }
    }
}

impl FromIterator<Decimal> for Column {
    fn from_iter<I: IntoIterator<Item = Decimal>>(numbers: I) -> Self {
        let mut column = Self::default();
        numbers.into_iter().for_each(|number| column.push(number));
        column
    }
}
