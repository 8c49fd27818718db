//! Finds the columns that rules name.

use std::collections::HashSet;
use std::hash::Hash;

use crate::Sense;
use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::headings::per_group;
use crate::formats::settings::Setting;
use crate::formats::stated::{Rules, StatedRule, is_count};
use crate::formats::table::Table;
use crate::model::{LinkKind, Relation};

/// A column's index, or `None` for the count of items.
pub(crate) type Totalled = Option<usize>;

#[derive(Clone, Copy)]
pub(crate) enum Resolved<'r> {
    Total { column: Totalled, relation: Relation, amount: &'r str },
    Per { column: usize, group: Option<&'r str>, copies: &'r str },
    Require(&'r str),
    Forbid(&'r str),
    RequireColumn(usize),
    TotalPer { column: Totalled, groups: usize, relation: Relation, amount: &'r str },
    Link(LinkKind, &'r str, &'r str),
    LinkColumn(LinkKind, usize),
    Together(usize),
    Slots(usize, &'r str),
    Bins(Totalled, &'r str),
    Swept(Totalled),
}

impl Resolved<'_> {
    pub fn totalled(&self) -> Option<Totalled> {
        match *self {
            Self::Total { column, .. }
            | Self::TotalPer { column, .. }
            | Self::Bins(column, _)
            | Self::Swept(column) => Some(column),
            _ => None,
        }
    }

    /// Whether it is an upper or lower bound, as `side` says, on `wanted`. An equality is both.
    pub fn bounds(&self, wanted: Totalled, side: Relation) -> bool {
        matches!(*self, Self::Total { column, relation, .. } if column == wanted && [side, Relation::Exactly].contains(&relation))
    }

    /// The rule without the bounds that the caller replaces. An equality may keep one of its two.
    pub fn without(self, is_replaced: &impl Fn(Totalled, Relation) -> bool) -> Option<Self> {
        let Self::Total { column, amount, .. } = self else { return Some(self) };
        let sides = [Relation::AtMost, Relation::AtLeast];
        let relation =
            match sides.map(|side| self.bounds(column, side) && !is_replaced(column, side)) {
                [true, true] => Relation::Exactly,
                [true, false] => Relation::AtMost,
                [false, true] => Relation::AtLeast,
                [false, false] => return None,
            };
        Some(Self::Total { column, relation, amount })
    }

    /// The column whose groups it is about.
    fn groups(&self) -> Option<usize> {
        match *self {
            Self::Per { column, .. }
            | Self::TotalPer { groups: column, .. }
            | Self::Together(column)
            | Self::Slots(column, _) => Some(column),
            _ => None,
        }
    }

    /// The column that it reads as texts.
    pub fn labels(&self) -> Option<usize> {
        match *self {
            Self::RequireColumn(column) | Self::LinkColumn(_, column) => Some(column),
            _ => self.groups(),
        }
    }
}

/// The column of identifiers that a column of links may list in place of the items' names.
pub(crate) fn references(
    table: &Table,
    rules: &[Resolved<'_>],
    name: Option<usize>,
) -> Option<usize> {
    let is_spare =
        |&index: &usize| Some(index) != name && rules.iter().all(|it| it.labels() != Some(index));
    let has_links = rules.iter().any(|it| matches!(it, Resolved::LinkColumn(..)));
    (0..table.header.headings.len())
        .filter(is_spare)
        .find(|&index| table.header.headings[index].is_serial())
        .filter(|_| has_links)
}

/// Finds a column. If any heading is a number, such as a year, `wanted` is never a position.
fn column_named(table: &Table, wanted: &str) -> Parsed<usize> {
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    if !is_number(wanted) || !table.headings().any(is_number) {
        return table.column_named(wanted, "column");
    }
    table.headings().position(|it| it == wanted).map_or_else(|| table.lacks(wanted, "column"), Ok)
}

fn totalled(table: &Table, column: &str) -> Parsed<Totalled> {
    let is_clash = |&index: &usize| is_count(column) && table.heading(index).is_some_and(is_count);
    if let Some(index) = (0..table.header.headings.len()).find(is_clash)
        && !table.settings.is_accepted
        && !table.is_ignored(index)
        && table.settings.quantity_column.as_deref().is_none_or(|it| !is_count(it))
    {
        let ignore = table.settings.spell_text("ignore", column);
        let advice =
            format!("write {} for the column, or use {ignore} for the number of items", index + 1);
        return fault!(
            table.header.line,
            "count could be the number of items taken, or the column of that name; {advice}"
        );
    }
    (!is_count(column)).then(|| column_named(table, column)).transpose()
}

fn resolve_one<'r>(table: &Table, stated: &'r StatedRule) -> Parsed<Resolved<'r>> {
    Ok(match stated {
        StatedRule::Total { column, relation, amount }
            if amount.contains("..") && *relation != Relation::Exactly =>
        {
            let exactly =
                table.settings.advisor().spell(&[Setting::bound("exactly", column, amount)]);
            return fault!(0, "{} is a range, and no single limit; use {exactly}", quoted(amount));
        }
        StatedRule::Total { column, relation, amount } => {
            let relation = *relation;
            match per_group(&table.header.headings, column) {
                Some((column, groups)) => {
                    let (column, groups) = (totalled(table, column)?, column_named(table, groups)?);
                    Resolved::TotalPer { column, groups, relation, amount }
                }
                None => Resolved::Total { column: totalled(table, column)?, relation, amount },
            }
        }
        StatedRule::Per { groups, copies } => {
            // A heading may have a colon of its own.
            let whole = table.headings().any(|heading| heading.eq_ignore_ascii_case(groups));
            let (column, group) = groups.split_once(':').filter(|_| !whole).unzip();
            let column = column.unwrap_or(groups);
            Resolved::Per { column: column_named(table, column)?, group, copies }
        }
        StatedRule::Require(item) => Resolved::Require(item),
        StatedRule::Forbid(item) => Resolved::Forbid(item),
        StatedRule::RequireColumn(column) => Resolved::RequireColumn(column_named(table, column)?),
        StatedRule::Link(kind, item, others) => Resolved::Link(*kind, item, others),
        StatedRule::LinkColumn(kind, column) => {
            Resolved::LinkColumn(*kind, column_named(table, column)?)
        }
        StatedRule::Swept(column) if per_group(&table.header.headings, column).is_some() => {
            let cause =
                "a sweep moves the bound on a whole column's total, and not one in each group";
            return fault!(0, "{cause}; name a column, or solve {} at each bound", quoted(column));
        }
        StatedRule::Swept(column) => Resolved::Swept(totalled(table, column)?),
        StatedRule::Together(column) => Resolved::Together(column_named(table, column)?),
        StatedRule::Slots(column, slots) => Resolved::Slots(column_named(table, column)?, slots),
        StatedRule::Bins(column, sizes) => Resolved::Bins(totalled(table, column)?, sizes),
    })
}

pub(crate) fn resolve<'r>(table: &Table, rules: &'r Rules) -> Parsed<Vec<Resolved<'r>>> {
    let resolved = rules.stated.iter().map(|stated| resolve_one(table, stated));
    let resolved = resolved.collect::<Parsed<Vec<_>>>()?;
    for tags in rules.tags.iter().filter(|tags| !tags.eq_ignore_ascii_case("none")) {
        let index = column_named(table, tags)?;
        let own = table.rules.iter().flat_map(|own| &own.stated);
        let own = own.filter_map(|it| resolve_one(table, it).ok());
        if !resolved.iter().copied().chain(own).any(|rule| rule.groups() == Some(index)) {
            let title = table.title(index);
            return fault!(0, "{title} holds tags, but no rule says how many to take per tag");
        }
    }
    Ok(resolved)
}

/// The rules that the file states itself.
pub(crate) fn of_file(table: &Table) -> Parsed<Vec<Resolved<'_>>> {
    table.rules.as_deref().map_or(Ok(Vec::new()), |rules| resolve(table, rules))
}

/// Removes duplicates, keeping the order.
pub(crate) fn distinct<T: Clone + Eq + Hash>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    all.into_iter().filter(|it| seen.insert(it.clone())).collect()
}

pub(crate) fn objective(table: &Table, given: &Rules) -> Parsed<Option<(Sense, Totalled)>> {
    let stated =
        given.objective.as_ref().or(table.rules.as_ref().and_then(|own| own.objective.as_ref()));
    let stated = stated.filter(|_| !given.lacks_objective);
    stated.map(|(sense, column)| Ok((*sense, totalled(table, column)?))).transpose()
}
