//! Rules as flags and files state them, before their columns are looked up in a table.

use crate::Sense;
use crate::model::{LinkKind, Relation};

#[derive(Clone, Debug)]
pub(crate) enum StatedRule {
    Total { column: String, relation: Relation, amount: String },
    Per { groups: String, copies: String },
    Require(String),
    Forbid(String),
    RequireColumn(String),
    Link(LinkKind, String, String),
    LinkColumn(LinkKind, String),
    Together(String),
    Slots(String, String),
    Bins(String, String),
    Swept(String),
}

/// An objective and rules by column heading, for [`read_models`](super::Reader::read_models).
///
/// A column is a heading, a number from 1, or `count`. An amount may be negative, and may have a
/// unit or be a share of the column's total, such as `40%`. A bound on `cost per district` holds
/// for the total of `cost` in each group of the column `district`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Rules {
    pub(super) objective: Option<(Sense, String)>,
    pub(super) lacks_objective: bool,
    pub(super) capacity: Option<String>,
    pub(super) stated: Vec<StatedRule>,
    pub(super) tags: Vec<String>,
}

impl Rules {
    /// No rules beyond the file's own.
    pub fn new() -> Self {
        Self::default()
    }

    /// The objective, in place of the value column.
    pub fn maximize(self, column: impl Into<String>) -> Self {
        Self { objective: Some((Sense::Maximize, column.into())), lacks_objective: false, ..self }
    }

    /// The objective, in place of the value column.
    pub fn minimize(self, column: impl Into<String>) -> Self {
        Self { objective: Some((Sense::Minimize, column.into())), lacks_objective: false, ..self }
    }

    /// Any selection that keeps the rules will do, even if the table has a value column.
    pub fn no_objective(self) -> Self {
        Self { objective: None, lacks_objective: true, ..self }
    }

    /// As [`Self::at_most`], for whichever column is the weight.
    pub fn capacity(self, amount: impl Into<String>) -> Self {
        Self { capacity: Some(amount.into()), ..self }
    }

    fn with(mut self, stated: StatedRule) -> Self {
        self.stated.push(stated);
        self
    }

    pub(super) fn total(
        self,
        column: impl Into<String>,
        relation: Relation,
        amount: impl Into<String>,
    ) -> Self {
        self.with(StatedRule::Total { column: column.into(), relation, amount: amount.into() })
    }

    /// An upper limit on a column's total. It replaces the file's own upper limit on that column.
    pub fn at_most(self, column: impl Into<String>, amount: impl Into<String>) -> Self {
        self.total(column, Relation::AtMost, amount)
    }

    /// A lower limit on a column's total. It replaces the file's own lower limit on that column.
    pub fn at_least(self, column: impl Into<String>, amount: impl Into<String>) -> Self {
        self.total(column, Relation::AtLeast, amount)
    }

    /// A column's total must equal `amount`, or lie in a range such as `1840..1841`. It replaces the
    /// file's own limits on that column.
    pub fn exactly(self, column: impl Into<String>, amount: impl Into<String>) -> Self {
        self.total(column, Relation::Exactly, amount)
    }

    /// How many items to take (`1`, `0..2` or `1..`) from each group of a column, or from one
    /// group, as with `position:QB`.
    pub fn per(self, groups: impl Into<String>, copies: impl Into<String>) -> Self {
        self.with(StatedRule::Per { groups: groups.into(), copies: copies.into() })
    }

    /// A column of groups whose cells may list several, as `sport, art` does. With `none`, every
    /// cell is one group, whatever it holds.
    pub fn tags(mut self, column: impl Into<String>) -> Self {
        self.tags.push(column.into());
        self
    }

    /// An item that must be taken: its name or, where there are none, its index from 0.
    pub fn require(self, item: impl Into<String>) -> Self {
        self.with(StatedRule::Require(item.into()))
    }

    /// An item that must not be taken, or all that have this name.
    pub fn forbid(self, item: impl Into<String>) -> Self {
        self.with(StatedRule::Forbid(item.into()))
    }

    /// A column that marks the items that must be taken, with `yes`, `x`, `1` or the like.
    pub fn require_column(self, column: impl Into<String>) -> Self {
        self.with(StatedRule::RequireColumn(column.into()))
    }

    /// The item of this name is taken only if the `others` are: names parted by `;` or `,`.
    pub fn needs(self, item: impl Into<String>, others: impl Into<String>) -> Self {
        self.with(StatedRule::Link(LinkKind::Needs, item.into(), others.into()))
    }

    /// As [`Self::needs`], for each item and the names in its cell of this column.
    pub fn needs_column(self, column: impl Into<String>) -> Self {
        self.with(StatedRule::LinkColumn(LinkKind::Needs, column.into()))
    }

    /// The item of this name is not taken with any of the `others`: names parted by `;` or `,`.
    pub fn excludes(self, item: impl Into<String>, others: impl Into<String>) -> Self {
        self.with(StatedRule::Link(LinkKind::Excludes, item.into(), others.into()))
    }

    /// As [`Self::excludes`], for each item and the names in its cell of this column.
    pub fn excludes_column(self, column: impl Into<String>) -> Self {
        self.with(StatedRule::LinkColumn(LinkKind::Excludes, column.into()))
    }

    /// Items with the same cell in this column are all taken, or none of them.
    pub fn together(self, column: impl Into<String>) -> Self {
        self.with(StatedRule::Together(column.into()))
    }

    /// Every slot of a list such as `QB,2xRB,RB/WR,any` is filled by one item whose cell allows it,
    /// and every item that is taken fills one.
    pub fn slots(self, column: impl Into<String>, slots: impl Into<String>) -> Self {
        self.with(StatedRule::Slots(column.into(), slots.into()))
    }

    /// Each item that is taken goes into one bin of a list such as `2x4.7GB,700MB`.
    pub fn bins(self, column: impl Into<String>, sizes: impl Into<String>) -> Self {
        self.with(StatedRule::Bins(column.into(), sizes.into()))
    }

    /// Reads this column for a sweep, whether or not a rule bounds it. See
    /// [`Instance::swept_column`](super::Instance::swept_column).
    pub fn over(self, column: impl Into<String>) -> Self {
        self.with(StatedRule::Swept(column.into()))
    }

    /// Whether there is nothing here but, perhaps, a capacity.
    pub(crate) fn is_plain(&self) -> bool {
        self.objective.is_none()
            && !self.lacks_objective
            && self.stated.is_empty()
            && self.tags.is_empty()
    }

    /// The headings that the rules name, which help to find the table's header row.
    pub(super) fn headings(&self) -> Vec<String> {
        let columns = self.stated.iter().filter_map(|stated| match stated {
            StatedRule::Total { column, .. }
            | StatedRule::RequireColumn(column)
            | StatedRule::LinkColumn(_, column)
            | StatedRule::Together(column)
            | StatedRule::Slots(column, _)
            | StatedRule::Bins(column, _)
            | StatedRule::Swept(column) => Some(&**column),
            StatedRule::Per { groups, .. } => groups.split(':').next(),
            StatedRule::Require(_) | StatedRule::Forbid(_) | StatedRule::Link(..) => None,
        });
        let columns = columns.chain(self.objective.as_ref().map(|(_, column)| &**column));
        columns
            .filter(|column| !is_count(column) && column.parse::<u8>().is_err())
            .map(Into::into)
            .collect()
    }
}

pub(super) fn is_count(column: &str) -> bool {
    column.trim().eq_ignore_ascii_case(crate::model::COUNT)
}
