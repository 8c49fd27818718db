//! Finds the columns that rules name.

use std::collections::HashSet;
use std::hash::Hash;

use crate::Sense;
use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::stated::{Rules, StatedRule, is_count};
use crate::formats::table::Table;
use crate::model::Relation;

/// A column's index, or `None` for the count of items.
pub(crate) type Totalled = Option<usize>;

#[derive(Clone, Copy)]
pub(crate) enum Resolved<'r> {
    Total { column: Totalled, relation: Relation, amount: &'r str },
    Per { column: usize, group: Option<&'r str>, copies: &'r str },
    Require(&'r str),
    Forbid(&'r str),
    RequireColumn(usize),
}

impl Resolved<'_> {
    pub fn totalled(&self) -> Option<Totalled> {
        if let Self::Total { column, .. } = self { Some(*column) } else { None }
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

    /// The column that it reads as texts.
    pub fn labels(&self) -> Option<usize> {
        if let Self::Per { column, .. } | Self::RequireColumn(column) = self {
            Some(*column)
        } else {
            None
        }
    }
}

/// Finds a column. If any heading is a number, such as a year, `wanted` is never a position.
fn column_named(table: &Table, wanted: &str) -> Parsed<usize> {
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    if !is_number(wanted) || !table.headings().any(is_number) {
        return table.column_named(wanted, "column");
    }
    let all = 0..table.header.headings.len();
    match all.clone().find(|&index| table.heading(index) == Some(wanted)) {
        Some(index) => Ok(index),
        None => fault!(
            table.header.line,
            "found {}, but not the column {}",
            table.titles(all),
            quoted(wanted)
        ),
    }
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
        StatedRule::Total { column, relation, amount } => {
            Resolved::Total { column: totalled(table, column)?, relation: *relation, amount }
        }
        StatedRule::Per { groups, copies } => {
            // A heading may have a colon of its own.
            let whole = table.headings().any(|heading| heading.eq_ignore_ascii_case(groups));
            let (column, group) = groups
                .split_once(':')
                .filter(|_| !whole)
                .map_or((&**groups, None), |(column, group)| (column, Some(group)));
            Resolved::Per { column: column_named(table, column)?, group, copies }
        }
        StatedRule::Require(item) => Resolved::Require(item),
        StatedRule::Forbid(item) => Resolved::Forbid(item),
        StatedRule::RequireColumn(column) => Resolved::RequireColumn(column_named(table, column)?),
    })
}

pub(crate) fn resolve<'r>(table: &Table, rules: &'r Rules) -> Parsed<Vec<Resolved<'r>>> {
    let resolved = rules.stated.iter().map(|stated| resolve_one(table, stated));
    let resolved = resolved.collect::<Parsed<Vec<_>>>()?;
    for tags in rules.tags.iter().filter(|tags| !tags.eq_ignore_ascii_case("none")) {
        let index = column_named(table, tags)?;
        if !resolved
            .iter()
            .any(|rule| matches!(rule, Resolved::Per { column, .. } if *column == index))
        {
            return fault!(
                0,
                "{} holds tags, but no rule says how many to take per tag",
                table.title(index)
            );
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
    stated.map(|(sense, column)| Ok((*sense, totalled(table, column)?))).transpose()
}
