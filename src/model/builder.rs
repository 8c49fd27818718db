//! Puts a model together, and checks it.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::amount::Amount;
use super::columns::{Columns, find};
use super::rule::{Demand, Rule};
use super::statement::{COUNT, Model, Sense};
use crate::problem::NumberColumn;
use crate::{Error, Result};

/// Items are named by `u32`.
const MOST_ITEMS: usize = 1 << 31;

/// Builds a [`Model`]. Any fault is reported by [`Self::build`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ModelBuilder {
    columns: Columns,
    items: Option<usize>,
    objective: Option<(Sense, String)>,
    rules: Vec<Rule>,
    fault: Option<Error>,
}

fn invalid<T>(message: String) -> Result<T> {
    Err(Error::InvalidArgument(message))
}

impl Model {
    /// Starts with no columns and no rules.
    pub fn builder() -> ModelBuilder {
        ModelBuilder::default()
    }
}

impl ModelBuilder {
    /// A column of numbers, one for each item.
    pub fn numbers(
        mut self,
        name: impl Into<String>,
        numbers: impl IntoIterator<Item: Amount>,
    ) -> Self {
        let name = name.into();
        let convert = |(index, number)| {
            super::amount::sealed::ToDecimal::to_decimal(number).map_err(|error| {
                Error::InvalidItem { index, reason: format!("its {name} {error}") }
            })
        };
        match numbers.into_iter().enumerate().map(convert).collect::<Result<NumberColumn>>() {
            Ok(column) => return self.shared_numbers(name, column.into()),
            Err(fault) => _ = self.fault.get_or_insert(fault),
        }
        self
    }

    pub(crate) fn shared_numbers(mut self, name: String, column: Arc<NumberColumn>) -> Self {
        self.columns.numbers.push((name, column));
        self
    }

    /// A column that puts each item in a group. An item whose label is empty is in none.
    pub fn labels(
        mut self,
        name: impl Into<String>,
        labels: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        self.columns.labels.push((name.into(), Arc::new(labels.into_iter().collect())));
        self
    }

    /// As [`Self::labels`], unless that column is there already.
    pub(crate) fn add_labels_once<'l>(
        &mut self,
        name: &str,
        labels: impl Iterator<Item = &'l str>,
    ) {
        if find(&self.columns.labels, name).is_none() {
            self.columns.labels.push((name.into(), Arc::new(labels.collect())));
        }
    }

    /// Allows up to `quantities[i]` copies of item `i`. `u64::MAX` is unlimited.
    pub fn quantities(mut self, quantities: impl Into<Vec<u64>>) -> Self {
        self.columns.quantities = Some(quantities.into().into());
        self
    }

    /// The number of items, for a model whose rules need no column.
    pub fn items(self, count: usize) -> Self {
        Self { items: Some(count), ..self }
    }

    /// Prefers a greater total of this column, which may be `count`.
    pub fn maximize(self, column: impl Into<String>) -> Self {
        Self { objective: Some((Sense::Maximize, column.into())), ..self }
    }

    /// Prefers a lesser total of this column, which may be `count`.
    pub fn minimize(self, column: impl Into<String>) -> Self {
        Self { objective: Some((Sense::Minimize, column.into())), ..self }
    }

    /// One more rule.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// The model.
    ///
    /// # Errors
    /// Columns differ in length or share a name, a number is not finite, or a rule names a column, a
    /// group or an item that is not there.
    pub fn build(self) -> Result<Model> {
        self.fault.clone().map_or(Ok(()), Err)?;
        let len = self.checked_len()?;
        self.objective.iter().try_for_each(|(_, column)| self.check_numbers(column))?;
        self.rules.iter().try_for_each(|rule| self.check_rule(rule, len))?;
        let Self { mut columns, objective, mut rules, .. } = self;
        // A file may hold millions of small models.
        rules.shrink_to_fit();
        columns.numbers.shrink_to_fit();
        Ok(Model { len, columns, objective, rules, top: NonZeroUsize::MIN, may_round: false })
    }

    fn checked_len(&self) -> Result<usize> {
        let Columns { numbers, labels, quantities } = &self.columns;
        let mut lengths =
            Vec::from_iter(numbers.iter().map(|(name, column)| (&**name, column.len())));
        lengths.extend(labels.iter().map(|(name, column)| (&**name, column.of_items.len())));
        // One column may give both numbers and groups.
        let (of_numbers, of_labels) = lengths.split_at(numbers.len());
        for kind in [of_numbers, of_labels] {
            if let Some(at) =
                (0..kind.len()).find(|&at| kind[..at].iter().any(|other| other.0 == kind[at].0))
            {
                return invalid(format!("two columns are called {:?}; rename one", kind[at].0));
            }
        }
        if find(numbers, COUNT).is_some() {
            return invalid(format!(
                "{COUNT:?} is the number of items taken; give the column another name"
            ));
        }
        lengths.extend(quantities.as_ref().map(|list| ("quantities", list.len())));
        lengths.extend(self.items.map(|count| ("items", count)));
        let (first, len) = lengths.first().copied().unwrap_or_default();
        match lengths.iter().find(|other| other.1 != len) {
            Some((other, found)) => invalid(format!(
                "{first:?} has {len} entries but {other:?} has {found}; give one of each for every item"
            )),
            None if len > MOST_ITEMS => {
                invalid(format!("a model holds at most {MOST_ITEMS} items; split it"))
            }
            None => Ok(len),
        }
    }

    fn check_numbers(&self, column: &str) -> Result<()> {
        if column == COUNT || find(&self.columns.numbers, column).is_some() {
            return Ok(());
        }
        let names =
            Vec::from_iter(self.columns.numbers.iter().map(|(name, _)| &**name).chain([COUNT]));
        invalid(format!("there is no column of numbers called {column:?}; give one of {names:?}"))
    }

    fn check_rule(&self, rule: &Rule, len: usize) -> Result<()> {
        match rule.demand.as_ref().map_err(Error::clone)? {
            Demand::Total { column, .. } => self.check_numbers(column),
            Demand::Per { column, group, least, most } => {
                match (find(&self.columns.labels, column), group) {
                    _ if least > most => invalid(format!(
                        "the rule \"{rule}\" allows no number; give the lesser first"
                    )),
                    (None, _) => {
                        invalid(format!("there is no column of labels called {column:?}; add one"))
                    }
                    (Some(labels), Some(group)) if labels.find(group).is_none() => {
                        let shown = &labels.groups[..labels.groups.len().min(12)];
                        invalid(format!(
                            "{column:?} has no group {group:?}; give one such as {shown:?}"
                        ))
                    }
                    _ => Ok(()),
                }
            }
            Demand::Require(items) | Demand::Forbid(items) => {
                match items.last().filter(|&&index| index >= len) {
                    Some(&index) => Err(Error::InvalidItem {
                        index,
                        reason: format!("the model has only {len} items, counted from 0"),
                    }),
                    None => Ok(()),
                }
            }
        }
    }
}
