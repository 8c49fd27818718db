//! What a selection must keep to.

use std::fmt;
use std::ops::{Bound, RangeBounds};

use super::amount::Amount;
use crate::{Decimal, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    AtMost,
    AtLeast,
    Exactly,
}

#[derive(Clone, Debug)]
pub(crate) enum Demand {
    Total {
        column: String,
        relation: Relation,
        amount: Decimal,
    },
    /// With no `group`, for each of the column's.
    Per {
        column: String,
        group: Option<String>,
        least: u64,
        most: u64,
    },
    Require(Vec<usize>),
    Forbid(Vec<usize>),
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

impl Relation {
    pub fn words(self) -> &'static str {
        match self {
            Self::AtMost => "at most",
            Self::AtLeast => "at least",
            Self::Exactly => "exactly",
        }
    }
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
        let demand = amount.to_decimal().map(|amount| Demand::Total {
            column: column.into(),
            relation,
            amount,
        });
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

    /// The same rule, which prints as `name`.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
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
        let listed = |items: &[usize]| match items {
            [only] => format!("item {only}"),
            _ => format!("{} items", items.len()),
        };
        f.pad(&match (&self.name, &self.demand) {
            (Some(name), _) => name.clone(),
            (_, Err(fault)) => fault.to_string(),
            (_, Ok(Demand::Total { column, relation, amount })) => {
                format!("{column} {} {amount}", relation.words())
            }
            (_, Ok(Demand::Per { column, group, least, most })) => {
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
            (_, Ok(Demand::Require(items))) => format!("require {}", listed(items)),
            (_, Ok(Demand::Forbid(items))) => format!("forbid {}", listed(items)),
        })
    }
}
