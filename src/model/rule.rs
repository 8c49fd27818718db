//! What a selection must keep to.

use std::fmt;
use std::ops::{Bound, RangeBounds};

use super::amount::Amount;
use super::amount::sealed::ToDecimal;
use crate::{Decimal, Error, Result};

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
    /// A bound on a column's total in each of the `groups` column's groups.
    TotalPer {
        column: String,
        groups: String,
        relation: Relation,
        amount: Decimal,
    },
    Links(LinkKind, Vec<(usize, usize)>),
    Together(String),
    Slots {
        column: String,
        slots: Vec<String>,
    },
    Bins {
        column: String,
        sizes: Vec<Decimal>,
    },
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
        Self::new(Demand::Slots {
            column: column.into(),
            slots: slots.into_iter().map(Into::into).collect(),
        })
    }

    /// Each copy that is taken goes into one bin, and the column's total in each is at most its size.
    pub fn bins(column: impl Into<String>, sizes: impl IntoIterator<Item: Amount>) -> Self {
        let sizes = sizes.into_iter().map(ToDecimal::to_decimal).collect::<Result<_>>();
        Self {
            demand: sizes.map(|sizes| Demand::Bins { column: column.into(), sizes }),
            name: None,
        }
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
            (_, Ok(Demand::TotalPer { column, groups, relation, amount })) => {
                format!("{column} per {groups} {} {amount}", relation.words())
            }
            (_, Ok(Demand::Links(kind, pairs))) => match pairs[..] {
                [(first, second)] => format!("item {first} {kind} item {second}"),
                _ => format!("{} pairs in which one item {kind} another", pairs.len()),
            },
            (_, Ok(Demand::Together(column))) => format!("all or none of each {column}"),
            (_, Ok(Demand::Slots { column, slots })) => {
                format!("{column} slots {}", slots.join(", "))
            }
            (_, Ok(Demand::Bins { column, sizes })) => {
                let run = |same: &[Decimal]| {
                    if same.len() > 1 {
                        format!("{} × {}", same.len(), same[0])
                    } else {
                        same[0].to_string()
                    }
                };
                format!(
                    "{column} in bins of {}",
                    Vec::from_iter(sizes.chunk_by(Decimal::eq).map(run)).join(", ")
                )
            }
        })
    }
}
