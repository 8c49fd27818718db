//! A validated model.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::columns::{Columns, Labels, find};
use super::rule::Rule;
use crate::base::Round;
use crate::problem::NumberColumn;
use crate::{Decimal, Error, Problem, Result};

/// The column that every model has, in which each item is 1.
pub(crate) const COUNT: &str = "count";

/// Which way a [`Model`]'s objective goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sense {
    /// The greater total is the better.
    Maximize,
    /// The lesser total is the better.
    Minimize,
}

/// Items as named columns, an objective, and [rules](Rule). Numbers may be negative and decimal, and
/// stay exact. Clones share the columns.
///
/// ```
/// use haversack::{Model, Rule, Solver};
/// let model = Model::builder()
///     .labels("layer", ["a", "a", "b", "b"])
///     .numbers("bytes", [4, 8, 4, 8])
///     .numbers("loss", [0.9, 0.1, 0.5, 0.2])
///     .minimize("loss")
///     .rule(Rule::at_most("bytes", 12))
///     .rule(Rule::per("layer", 1..=1))
///     .build()?;
/// let outcome = Solver::new().solve_model(&model)?;
/// let best = outcome.best().expect("the rules can be kept");
/// assert_eq!((best.selected(), best.value()), (&[1, 2][..], Some("0.6".parse()?)));
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    pub(super) len: usize,
    pub(super) columns: Columns,
    pub(super) objective: Option<(Sense, String)>,
    pub(super) rules: Vec<Rule>,
    pub(super) top: NonZeroUsize,
    pub(super) differ: u64,
    /// Whether numbers that do not fit 64 bits are rounded, as a [`Problem`]'s are.
    pub(crate) may_round: bool,
}

impl Model {
    /// The same model, for which a solve lists up to this many distinct selections, best first.
    #[must_use]
    pub fn with_top(&self, top: NonZeroUsize) -> Self {
        Self { top, ..self.clone() }
    }

    /// The same model, in whose [list](Self::with_top) each selection is the best that, beside each
    /// earlier one, has at least this many items which that one lacks.
    #[must_use]
    pub fn with_differ(&self, new_items: u64) -> Self {
        Self { differ: new_items, ..self.clone() }
    }

    pub(crate) fn differ(&self) -> u64 {
        self.differ
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The objective's sense and column. With none, any selection that keeps the rules will do.
    pub fn objective(&self) -> Option<(Sense, &str)> {
        self.objective.as_ref().map(|(sense, column)| (*sense, &**column))
    }

    /// The rules, in the order in which they were given.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub(crate) fn is_minimised(&self) -> bool {
        matches!(self.objective, Some((Sense::Minimize, _)))
    }

    /// How much better the objective is at `value` than at `other`.
    pub(crate) fn lead(&self, value: Decimal, other: Decimal) -> Decimal {
        if self.is_minimised() { other.minus(value) } else { value.minus(other) }
    }

    pub(crate) fn top(&self) -> usize {
        self.top.get()
    }

    /// The same items under other rules, which must be valid for them, for one selection.
    pub(crate) fn restated(&self, objective: Option<(Sense, &str)>, rules: Vec<Rule>) -> Self {
        let objective = objective.map(|(sense, column)| (sense, column.into()));
        Self::new(self.len, self.columns.clone(), objective, rules)
    }

    pub(super) fn new(
        len: usize,
        columns: Columns,
        objective: Option<(Sense, String)>,
        rules: Vec<Rule>,
    ) -> Self {
        Self { len, columns, objective, rules, top: NonZeroUsize::MIN, differ: 0, may_round: false }
    }

    pub(crate) fn number(&self, column: &str, item: usize) -> Decimal {
        self.numbers(column).map_or(1.into(), |numbers| numbers.get(item))
    }

    /// A column's total over some items, each with its copies. It rounds up if digits are lost.
    pub(super) fn total(&self, column: &str, items: impl Iterator<Item = (usize, u64)>) -> Decimal {
        Decimal::total(items.map(|(item, copies)| (self.number(column, item), copies)), Round::Up)
    }

    /// `None` for [`COUNT`].
    pub(crate) fn numbers(&self, column: &str) -> Option<&NumberColumn> {
        find(&self.columns.numbers, column)
    }

    pub(crate) fn labels(&self, column: &str) -> &Labels {
        find(&self.columns.labels, column).expect("building the model checked it")
    }

    pub(crate) fn number_columns(&self) -> impl Iterator<Item = (&str, &NumberColumn)> {
        self.columns.numbers.iter().map(|(name, column)| (&**name, &**column))
    }

    pub(crate) fn label_columns(&self) -> impl Iterator<Item = (&str, &Labels)> {
        self.columns.labels.iter().map(|(name, labels)| (&**name, &**labels))
    }

    pub(crate) fn quantities(&self) -> Option<&Arc<[u64]>> {
        self.columns.quantities.as_ref()
    }

    /// The plain knapsack of two of its columns, which shares their numbers. `None` if one is [`COUNT`].
    pub(crate) fn problem(
        &self,
        value: &str,
        weight: &str,
        capacity: Decimal,
    ) -> Option<Result<Problem<Decimal>>> {
        let shared =
            |name| self.columns.numbers.iter().find(|it| it.0 == name).map(|it| it.1.clone());
        let (values, weights) = (shared(value)?, shared(weight)?);
        let is_endless = |&index: &usize| {
            self.quantity(index) == u64::MAX
                && weights.get(index).is_zero()
                && values.get(index) > Decimal::ZERO
        };
        Some(match self.quantities().and_then(|_| (0..self.len).find(is_endless)) {
            Some(index) => {
                let reason =
                    "it is unlimited and weighs nothing, so no selection is the best".into();
                Err(Error::InvalidItem { index, reason })
            }
            None => Problem::from_columns(values, weights, self.quantities().cloned(), capacity),
        })
    }

    pub(crate) fn quantity(&self, index: usize) -> u64 {
        self.columns.quantities.as_ref().map_or(1, |quantities| quantities[index])
    }
}
