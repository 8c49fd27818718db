//! A validated knapsack problem.

mod column;
pub(crate) mod greedy;
mod grid;
mod number;
mod picks;

use std::marker::PhantomData;
use std::sync::Arc;

use column::Data;
pub(crate) use column::NumberColumn;
pub(crate) use grid::{Grid, Items};
pub use number::Number;
pub(crate) use picks::{check_index, check_selection, merged_picks};

use crate::base::Round;
use crate::{Decimal, Error, Result};

/// The most bundles in a problem, since their ids are `u32`.
const MAX_BUNDLES: u64 = 1 << 31;

/// Items with values and weights, and the capacity that a selection must stay within.
///
/// Clones share the items, so they are cheap.
///
/// ```
/// use haversack::Problem;
/// let problem = Problem::new([60, 100, 120], [10, 20, 30], 50)?;
/// assert_eq!((problem.len(), problem.value(2), problem.capacity()), (3, 120, 50));
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Problem<N: Number = u64> {
    data: Data,
    capacity: Decimal,
    grid: Grid,
    number: PhantomData<N>,
}

impl Problem<u64> {
    /// A problem in whole numbers.
    ///
    /// # Errors
    /// The lists differ in length, or the values add up to more than `u64::MAX`.
    pub fn new(
        values: impl Into<Vec<u64>>,
        weights: impl Into<Vec<u64>>,
        capacity: u64,
    ) -> Result<Self> {
        let [values, weights] = [values.into(), weights.into()].map(NumberColumn::Whole);
        Self::from_columns(values.into(), weights.into(), None, capacity.into())
    }
}

impl Problem<Decimal> {
    /// A problem in exact decimals. An item of negative value is never selected.
    ///
    /// Numbers are solved exactly if the capacity and the total value each fit 64 bits in units
    /// of the finest digit given. Otherwise see [`Solution::tolerance`](crate::Solution::tolerance).
    ///
    /// ```
    /// use haversack::{Decimal, Problem};
    /// let [a, b, capacity] = ["0.1", "0.2", "0.3"].map(|text| text.parse::<Decimal>().unwrap());
    /// let problem = Problem::from_decimals([a, b], [a, b], capacity)?;
    /// assert_eq!(haversack::solve(&problem)?.selected(), [0, 1]);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Problem::new`], and for a negative weight or capacity.
    pub fn from_decimals(
        values: impl IntoIterator<Item = Decimal>,
        weights: impl IntoIterator<Item = Decimal>,
        capacity: Decimal,
    ) -> Result<Self> {
        let (values, weights) = (NumberColumn::from_iter(values), NumberColumn::from_iter(weights));
        Self::from_columns(values.into(), weights.into(), None, capacity)
    }

    /// A problem in floats, each read as its shortest decimal.
    ///
    /// ```
    /// let problem = haversack::Problem::from_floats(&[1.5, 2.5], &[0.1, 0.2], 0.3)?;
    /// assert_eq!(haversack::solve(&problem)?.value().to_f64(), 4.0);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// The lists differ in length, a number is not finite, or a weight or the capacity is negative.
    pub fn from_floats(values: &[f64], weights: &[f64], capacity: f64) -> Result<Self> {
        let (values, weights) = (float_column(values, "value")?, float_column(weights, "weight")?);
        Self::from_columns(values.into(), weights.into(), None, capacity.try_into()?)
    }

    /// As [`Self::with_values`], for floats that are each read as their shortest decimal.
    ///
    /// ```
    /// let problem = haversack::Problem::from_floats(&[0.0, 0.0], &[4.0, 3.0], 5.0)?;
    /// assert_eq!(haversack::solve(&problem.with_float_values(&[0.25, 0.5])?)?.selected(), [1]);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Problem::from_floats`].
    pub fn with_float_values(&self, values: &[f64]) -> Result<Self> {
        self.with_value_column(float_column(values, "value")?)
    }
}

fn float_column(floats: &[f64], name: &str) -> Result<NumberColumn> {
    let mut numbers = Vec::with_capacity(floats.len());
    for (index, &float) in floats.iter().enumerate() {
        let invalid = |error| Error::InvalidItem { index, reason: format!("its {name} {error}") };
        numbers.push(Decimal::try_from(float).map_err(invalid)?);
    }
    Ok(NumberColumn::Real(numbers))
}

impl<N: Number> Problem<N> {
    pub(crate) fn from_columns(
        values: Arc<NumberColumn>,
        weights: Arc<NumberColumn>,
        quantities: Option<Arc<[u64]>>,
        capacity: Decimal,
    ) -> Result<Self> {
        let count = values.len();
        let quantity_count = quantities.as_ref().map_or(count, |list| list.len());
        for (list, found) in [("weights", weights.len()), ("quantities", quantity_count)] {
            if found != count {
                return Err(Error::LengthMismatch { values: count, list, found });
            }
        }
        if let NumberColumn::Real(weights) = &*weights
            && let Some(index) = weights.iter().position(|weight| weight.is_negative())
        {
            let reason = format!("its weight {} is negative; weights start at 0", weights[index]);
            return Err(Error::InvalidItem { index, reason });
        }
        if capacity.is_negative() {
            let message = format!("the capacity {capacity} is negative; capacities start at 0");
            return Err(Error::InvalidArgument(message));
        }
        let data = Data { values, weights, quantities };
        let grid = Grid::new(&data, capacity)?;
        let problem = Self { data, capacity, grid, number: PhantomData };
        if problem.bundle_count() > MAX_BUNDLES {
            let message = format!("a problem holds at most {MAX_BUNDLES} items; split it");
            return Err(Error::InvalidArgument(message));
        }
        Ok(problem)
    }

    /// Allows up to `quantities[i]` copies of item `i`, at a cost that grows with the logarithm.
    ///
    /// ```
    /// let problem = haversack::Problem::new([5, 3], [4, 3], 10)?.with_quantities([1, 9])?;
    /// assert_eq!(haversack::solve(&problem)?.counts(), [1, 2]);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Problem::new`].
    pub fn with_quantities(&self, quantities: impl Into<Vec<u64>>) -> Result<Self> {
        let Data { values, weights, .. } = self.data.clone();
        Self::from_columns(values, weights, Some(quantities.into().into()), self.capacity)
    }

    /// The same items under another capacity.
    ///
    /// ```
    /// let problem = haversack::Problem::new([5, 3], [4, 3], 10)?.with_capacity(3)?;
    /// assert_eq!(haversack::solve(&problem)?.value(), 3);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// The capacity is negative, or admits copies whose values add up to more than `u64::MAX`.
    pub fn with_capacity(&self, capacity: N) -> Result<Self> {
        let Data { values, weights, quantities } = self.data.clone();
        Self::from_columns(values, weights, quantities, capacity.into())
    }

    /// The same weights, quantities and capacity with other values, as column generation needs.
    /// Only the values are checked again.
    ///
    /// ```
    /// let (problem, solver) = (haversack::Problem::new([5, 3], [4, 3], 5)?, haversack::Solver::new());
    /// assert_eq!(solver.solve(&problem.with_values([2, 7])?)?.selected(), [1]);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Problem::new`].
    pub fn with_values(&self, values: impl IntoIterator<Item = N>) -> Result<Self> {
        self.with_value_column(values.into_iter().map(N::into).collect())
    }

    fn with_value_column(&self, values: NumberColumn) -> Result<Self> {
        if values.len() != self.len() {
            let (values, found) = (values.len(), self.len());
            return Err(Error::LengthMismatch { values, list: "weights", found });
        }
        let data = Data { values: values.into(), ..self.data.clone() };
        Ok(Self { grid: self.grid.with_values(&data, self.capacity)?, data, ..*self })
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.data.values.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The most that a selection may weigh.
    pub fn capacity(&self) -> N {
        N::from_decimal(self.capacity)
    }

    /// An item's value. Panics if `index` is out of range, as a slice does.
    pub fn value(&self, index: usize) -> N {
        N::from_decimal(self.data.values.get(index))
    }

    /// An item's weight. Panics if `index` is out of range, as a slice does.
    pub fn weight(&self, index: usize) -> N {
        N::from_decimal(self.data.weights.get(index))
    }

    /// How many copies of an item may be taken: 1 unless quantities were given.
    pub fn quantity(&self, index: usize) -> u64 {
        self.data.quantities.as_ref().map_or(1, |quantities| quantities[index])
    }

    /// The value and the weight of a selection from any source, which may be over the capacity.
    /// An index that is given twice takes two copies.
    ///
    /// ```
    /// let problem = haversack::Problem::new([60, 100, 120], [10, 20, 30], 50)?;
    /// assert_eq!(problem.evaluate([(2, 1), (0, 1)])?, (180.into(), 40.into()));
    /// assert!(problem.evaluate([(3, 1)]).is_err());
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// An index is out of range, or takes more copies than its quantity.
    pub fn evaluate(
        &self,
        indices_and_counts: impl IntoIterator<Item = (usize, u64)>,
    ) -> Result<(Decimal, Decimal)> {
        let (indices, counts) = merged_picks(indices_and_counts);
        self.check_selection(&indices, &counts)?;
        Ok(self.totals(&indices, &counts))
    }

    pub(crate) fn check_selection(&self, indices: &[usize], counts: &[u64]) -> Result<()> {
        check_selection(indices, counts, self.len(), |index| self.quantity(index))
    }

    pub(crate) fn grid(&self) -> &Grid {
        &self.grid
    }

    /// An upper bound on the number of items that [`Self::items`] returns.
    pub(crate) fn bundle_count(&self) -> u64 {
        let bundles = |&copies: &u64| u64::from(u64::BITS - copies.leading_zeros());
        let quantities = self.data.quantities.as_ref();
        quantities.map_or(self.len() as u64, |list| list.iter().map(bundles).sum())
    }

    pub(crate) fn items(&self, weights: Round) -> Items {
        self.grid.items(&self.data, self.capacity, weights)
    }

    /// A selection's value and weight. If digits are lost, the value rounds down and the weight up.
    pub(crate) fn totals(&self, indices: &[usize], counts: &[u64]) -> (Decimal, Decimal) {
        let Data { values, weights, .. } = &self.data;
        (values.total(indices, counts, Round::Down), weights.total(indices, counts, Round::Up))
    }
}

/// A selection of a problem, with its true totals.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Picked {
    pub indices: Vec<usize>,
    pub counts: Vec<u64>,
    pub value: Decimal,
    pub weight: Decimal,
}

impl Picked {
    pub fn new<N: Number>(problem: &Problem<N>, (indices, counts): (Vec<usize>, Vec<u64>)) -> Self {
        let (value, weight) = problem.totals(&indices, &counts);
        Self { indices, counts, value, weight }
    }
}
