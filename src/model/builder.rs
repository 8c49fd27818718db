//! Puts a model together, and checks it.

use std::collections::HashSet;
use std::sync::Arc;

use super::amount::Amount;
use super::amount::sealed::ToDecimal;
use super::columns::{Columns, Labels, find};
use super::places::accepted;
use super::rule::{Demand, Rule};
use super::statement::{COUNT, Model, Sense};
use crate::problem::{NumberColumn, check_index};
use crate::{Error, Result};

/// Items are named by `u32`.
const MOST_ITEMS: usize = 1 << 31;

/// Filling bins and slots recurses once for each, so there may be no more than this.
pub(crate) const MOST_PLACES: usize = 1000;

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
        let blame =
            |index, error| Error::InvalidItem { index, reason: format!("its {name} {error}") };
        let convert = |(index, it)| ToDecimal::to_decimal(it).map_err(|error| blame(index, error));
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
        self,
        name: impl Into<String>,
        labels: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        self.tags(name, labels.into_iter().map(|label| [label]))
    }

    /// As [`Self::labels`], where each item may be in several groups.
    pub fn tags(
        mut self,
        name: impl Into<String>,
        tags: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> Self {
        self.columns.labels.push((name.into(), Arc::new(Labels::new(tags))));
        self
    }

    /// As [`Self::tags`], unless that column is there already.
    pub(crate) fn add_tags_once<'l>(
        &mut self,
        name: &str,
        tags: impl Iterator<Item: Iterator<Item = &'l str>>,
    ) {
        if find(&self.columns.labels, name).is_none() {
            self.columns.labels.push((name.into(), Arc::new(Labels::new(tags))));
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
        if self.rules.iter().filter(|rule| matches!(rule.demand(), Demand::Bins { .. })).count() > 1
        {
            return invalid(
                "there are two rules of bins; give all the bins in one, by one column".into(),
            );
        }
        let Self { mut columns, objective, mut rules, .. } = self;
        // A file may hold millions of small models.
        rules.shrink_to_fit();
        columns.numbers.shrink_to_fit();
        Ok(Model::new(len, columns, objective, rules))
    }

    fn checked_len(&self) -> Result<usize> {
        let Columns { numbers, labels, quantities } = &self.columns;
        let mut lengths =
            Vec::from_iter(numbers.iter().map(|(name, column)| (&**name, column.len())));
        lengths.extend(labels.iter().map(|(name, column)| (&**name, column.len())));
        // One column may give both numbers and groups.
        let (of_numbers, of_labels) = lengths.split_at(numbers.len());
        for kind in [of_numbers, of_labels] {
            let mut seen = HashSet::new();
            if let Some((name, _)) = kind.iter().find(|it| !seen.insert(it.0)) {
                return invalid(format!("two columns are called {name:?}; rename one"));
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

    fn check_labels(&self, column: &str) -> Result<&Labels> {
        let missing = || format!("there is no column of labels called {column:?}; add one");
        find(&self.columns.labels, column).ok_or_else(|| Error::InvalidArgument(missing()))
    }

    fn check_rule(&self, rule: &Rule, len: usize) -> Result<()> {
        let no_group = |column: &str, group: &str, labels: &Labels| {
            let shown = &labels.groups[..labels.groups.len().min(12)];
            invalid(format!("{column:?} has no group {group:?}; give one such as {shown:?}"))
        };
        let check_items = |last: Option<usize>| last.map_or(Ok(()), |it| check_index(it, len));
        let check_places = |count: usize| match count {
            1..=MOST_PLACES => Ok(()),
            _ => invalid(format!("a rule has {count} bins or slots; give from 1 to {MOST_PLACES}")),
        };
        match rule.demand.as_ref().map_err(Error::clone)? {
            Demand::Total { column, .. } => self.check_numbers(column),
            Demand::TotalPer { column, groups, .. } => {
                self.check_labels(groups).and(self.check_numbers(column))
            }
            Demand::Per { least, most, .. } if least > most => {
                invalid(format!("the rule \"{rule}\" allows no number; give the lesser first"))
            }
            Demand::Per { column, group, .. } => {
                let labels = self.check_labels(column)?;
                let unknown = group.iter().find(|it| labels.find(it).is_none());
                unknown.map_or(Ok(()), |it| no_group(column, it, labels))
            }
            Demand::Require(items) | Demand::Forbid(items) => check_items(items.last().copied()),
            Demand::Links(_, pairs) => check_items(pairs.iter().map(|it| it.0.max(it.1)).max()),
            Demand::Together(column) => self.check_labels(column).map(drop),
            Demand::Slots { column, slots } => {
                let labels = check_places(slots.len()).and(self.check_labels(column))?;
                let is_unknown =
                    |slot: &&String| accepted(labels, slot).is_some_and(|it| it.is_empty());
                slots.iter().find(is_unknown).map_or(Ok(()), |slot| no_group(column, slot, labels))
            }
            Demand::Bins { column, sizes } => {
                check_places(sizes.len()).and(self.check_numbers(column))?;
                let weights = find(&self.columns.numbers, column);
                match weights.and_then(|it| (0..len).find(|&index| it.get(index).is_negative())) {
                    Some(index) => Err(Error::InvalidItem {
                        index,
                        reason: format!("its {column} is negative, which no bin can hold"),
                    }),
                    None if sizes.iter().any(|it| it.is_negative()) => {
                        invalid("a bin's size is negative; sizes start at 0".into())
                    }
                    None => Ok(()),
                }
            }
        }
    }
}
