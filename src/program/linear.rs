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
    pub fn at_most(coefficients: Vec<i128>, most: i128) -> Self {
        Self { coefficients, least: None, most: Some(most) }
    }

    /// Limits on the copies that are taken of some items.
    pub fn counting(is_counted: impl Iterator<Item = bool>, Range { least, most }: Range) -> Self {
        let (least, most) =
            ((least > 0).then_some(least.into()), (most < u64::MAX).then_some(most.into()));
        Self { coefficients: is_counted.map(i128::from).collect(), least, most }
    }

    pub fn is_two_sided(&self) -> bool {
        self.least.is_some() && self.most.is_some()
    }

    /// Each limit as a sign and a number, such that `sign * sum <= number`. The upper is first.
    pub fn sides(&self) -> impl Iterator<Item = (i128, i128)> + use<> {
        self.most.map(|most| (1, most)).into_iter().chain(self.least.map(|least| (-1, -least)))
    }

    pub fn holds(&self, sum: i128) -> bool {
        self.least.is_none_or(|least| sum >= least) && self.most.is_none_or(|most| sum <= most)
    }

    /// Lagrangian relaxation: takes `multiplier` times the row off `objective`, and returns a constant
    /// to add. A selection that keeps the row pays no more than that, so it is worth no less than before.
    pub fn relax_into(&self, objective: &mut [i128], multiplier: i128) -> i128 {
        let Some(limit) = (if multiplier > 0 { self.most } else { self.least }) else { return 0 };
        objective.iter_mut().zip(&self.coefficients).for_each(|it| *it.0 -= multiplier * it.1);
        multiplier * limit
    }

    /// The same limits, less `amount`, on another sum.
    pub fn with(&self, coefficients: impl Iterator<Item = i128>, amount: i128) -> Self {
        let [least, most] = [self.least, self.most].map(|limit| Some(limit? - amount));
        Self { coefficients: coefficients.collect(), least, most }
    }
}
