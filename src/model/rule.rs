//! What a selection must keep to.

use std::fmt;
use std::ops::{Bound, RangeBounds};

use super::amount::Amount;
use super::amount::sealed::ToDecimal;
use crate::{Decimal, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Relation {
    #[strum(to_string = "at most")]
    AtMost,
    #[strum(to_string = "at least")]
    AtLeast,
    #[strum(to_string = "exactly")]
    Exactly,
}

/// What a rule asks for. `Per` with no `group` holds for each of the column's groups, and `TotalPer`
/// bounds a column's total in each group of the column `groups`.
#[derive(Clone, Debug)]
pub(crate) enum Demand {
    Total { column: String, relation: Relation, amount: Decimal },
    TotalPer { column: String, groups: String, relation: Relation, amount: Decimal },
    Per { column: String, group: Option<String>, least: u64, most: u64 },
    Require(Vec<usize>),
    Forbid(Vec<usize>),
    Links(LinkKind, Vec<(usize, usize)>),
    Together(String),
    Slots { column: String, slots: Vec<String> },
    Bins { column: String, sizes: Vec<Decimal> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum LinkKind {
    Needs,
    Excludes,
}

/// One thing that a [`Model`](crate::Model)'s selections must keep to. It prints as people would say it.
///
/// ```
/// use haversack::Rule;
/// assert_eq!(Rule::at_most("cost", 99.5).to_string(), "cost at most 99.5");
/// assert_eq!(Rule::per("team", ..=2).to_string(), "0 to 2 per team");
/// assert_eq!(Rule::require([3]).named("the audit").to_string(), "the audit");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rule {
    /// A fault waits for the model to be built.
    pub(super) demand: Result<Demand>,
    name: Option<String>,
}

impl Rule {
    fn new(demand: Demand) -> Self {
        Self { demand: Ok(demand), name: None }
    }

    pub(crate) fn total(
        column: impl Into<String>,
        relation: Relation,
        amount: impl Amount,
    ) -> Self {
        let (column, amount) = (column.into(), amount.to_decimal());
        let demand = amount.map(|amount| Demand::Total { column, relation, amount });
        Self { demand, name: None }
    }

    /// The column's total is `amount` or less. The column `count` is the number of copies taken.
    pub fn at_most(column: impl Into<String>, amount: impl Amount) -> Self {
        Self::total(column, Relation::AtMost, amount)
    }

    /// The column's total is `amount` or more.
    pub fn at_least(column: impl Into<String>, amount: impl Amount) -> Self {
        Self::total(column, Relation::AtLeast, amount)
    }

    /// The column's total is `amount`.
    pub fn exactly(column: impl Into<String>, amount: impl Amount) -> Self {
        Self::total(column, Relation::Exactly, amount)
    }

    fn groups(column: String, group: Option<String>, copies: impl RangeBounds<u64>) -> Self {
        let least = match copies.start_bound() {
            Bound::Included(&least) => least,
            Bound::Excluded(below) => below.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let (least, most) = match copies.end_bound() {
            Bound::Included(&most) => (least, most),
            Bound::Excluded(0) => (least.max(1), 0),
            Bound::Excluded(above) => (least, above - 1),
            Bound::Unbounded => (least, u64::MAX),
        };
        Self::new(Demand::Per { column, group, least, most })
    }

    /// This many copies are taken from each group of a column of [labels](crate::ModelBuilder::labels).
    pub fn per(column: impl Into<String>, copies: impl RangeBounds<u64>) -> Self {
        Self::groups(column.into(), None, copies)
    }

    /// This many copies are taken from one group. A rule for each group holds for it as well.
    pub fn in_group(
        column: impl Into<String>,
        group: impl Into<String>,
        copies: impl RangeBounds<u64>,
    ) -> Self {
        Self::groups(column.into(), Some(group.into()), copies)
    }

    /// At least one copy is taken of each item with one of these indices.
    pub fn require(items: impl IntoIterator<Item = usize>) -> Self {
        Self::new(Demand::Require(ascending(items)))
    }

    /// No item with one of these indices is taken.
    pub fn forbid(items: impl IntoIterator<Item = usize>) -> Self {
        Self::new(Demand::Forbid(ascending(items)))
    }

    /// The same bound on a total, for each group of a column of labels in place of all the items.
    ///
    /// ```
    /// let rule = haversack::Rule::at_most("cost", 5000).in_each("district");
    /// assert_eq!(rule.to_string(), "cost per district at most 5000");
    /// ```
    pub fn in_each(self, groups: impl Into<String>) -> Self {
        let demand = self.demand.clone().and_then(|demand| match demand {
            Demand::Total { column, relation, amount } => {
                Ok(Demand::TotalPer { column, groups: groups.into(), relation, amount })
            }
            _ => Err(Error::InvalidArgument(format!(
                "the rule \"{self}\" is no bound on a total, so it cannot hold in each group"
            ))),
        });
        Self { demand, ..self }
    }

    pub(crate) fn links(kind: LinkKind, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self::new(Demand::Links(kind, pairs.into_iter().collect()))
    }

    /// In each pair of indices, the first item is taken only if the second is. Circles are allowed.
    pub fn needs(pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self::links(LinkKind::Needs, pairs)
    }

    /// Of each pair of indices, not both items are taken.
    pub fn excludes(pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self::links(LinkKind::Excludes, pairs)
    }

    /// The items of each group of a column of labels are all taken, or none of them.
    pub fn together(column: impl Into<String>) -> Self {
        Self::new(Demand::Together(column.into()))
    }

    /// Every slot is filled by one copy of an item with that label, and every copy that is taken fills one.
    /// A slot such as `RB/WR` accepts several labels, and `any` every item.
    pub fn slots(column: impl Into<String>, slots: impl IntoIterator<Item: Into<String>>) -> Self {
        let slots = slots.into_iter().map(Into::into).collect();
        Self::new(Demand::Slots { column: column.into(), slots })
    }

    /// Each copy that is taken goes into one bin, and the column's total in each is at most its size.
    pub fn bins(column: impl Into<String>, sizes: impl IntoIterator<Item: Amount>) -> Self {
        let sizes = sizes.into_iter().map(ToDecimal::to_decimal).collect::<Result<_>>();
        let demand = sizes.map(|sizes| Demand::Bins { column: column.into(), sizes });
        Self { demand, name: None }
    }

    /// The same rule, which prints as `name`.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The column, the relation and the amount of a bound on a whole column's total.
    pub(crate) fn bound(&self) -> Option<(&str, Relation, Decimal)> {
        let Demand::Total { column, relation, amount } = self.demand() else { return None };
        Some((column, *relation, *amount))
    }

    /// For a rule of a model that was built.
    pub(crate) fn demand(&self) -> &Demand {
        self.demand.as_ref().expect("building the model checked it")
    }
}

fn ascending(items: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, &self.demand) {
            (Some(name), _) => f.pad(name),
            (None, demand) => f.pad(&demand.as_ref().map_or_else(Error::to_string, in_words)),
        }
    }
}

fn in_words(demand: &Demand) -> String {
    let listed = |items: &[usize]| match items {
        [only] => format!("item {only}"),
        _ => format!("{} items", items.len()),
    };
    let alike = |sizes: &[Decimal]| match sizes {
        [only] => only.to_string(),
        _ => format!("{} × {}", sizes.len(), sizes[0]),
    };
    match demand {
        Demand::Total { column, relation, amount } => format!("{column} {relation} {amount}"),
        Demand::TotalPer { column, groups, relation, amount } => {
            format!("{column} per {groups} {relation} {amount}")
        }
        Demand::Per { column, group, least, most } => {
            let copies = match *most {
                u64::MAX => format!("at least {least}"),
                most if most == *least => most.to_string(),
                most => format!("{least} to {most}"),
            };
            match group {
                Some(group) => format!("{copies} of {column} {group}"),
                None => format!("{copies} per {column}"),
            }
        }
        Demand::Require(items) => format!("require {}", listed(items)),
        Demand::Forbid(items) => format!("forbid {}", listed(items)),
        Demand::Links(kind, pairs) => match pairs[..] {
            [(first, second)] => format!("item {first} {kind} item {second}"),
            _ => format!("{} pairs in which one item {kind} another", pairs.len()),
        },
        Demand::Together(column) => format!("all or none of each {column}"),
        Demand::Slots { column, slots } => format!("{column} slots {}", slots.join(", ")),
        Demand::Bins { column, sizes } => {
            let sizes = Vec::from_iter(sizes.chunk_by(Decimal::eq).map(alike));
            format!("{column} in bins of {}", sizes.join(", "))
        }
    }
}
