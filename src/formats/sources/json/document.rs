//! Finds a document's instances. Each key of their items, or each of their lists, is a column.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::items::{
    JsonItems, JsonPart, JsonPlace, JsonRows, JsonShape, MOST_KEYS, PAIR, entries, fields, kind_of,
    shape_of,
};
use super::rules::{complaint, is_read_last, is_reserved, with_key};
use super::text::{self, elements, members, unquoted, values};
use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::header::Header;
use crate::formats::headings::{Fit, Heading, QUANTITY, VALUE, WEIGHT, has_roles, named};
use crate::formats::labels::Labelled;
use crate::formats::numbers::{is_measure, read_alone};
use crate::formats::rows::{Field, FieldKind};
use crate::formats::settings::Settings;
use crate::formats::stated::Rules;
use crate::formats::table::{EachTable, Origin, Table};

const MIXED: &str = "the file holds both whole instances and loose items; keep one kind";

/// Whether the text opens as JSON does, rather than with a title in brackets.
pub(crate) fn looks_like(text: &str) -> bool {
    let mut first = text.chars().filter(|c| !c.is_whitespace());
    matches!(
        (first.next(), first.next()),
        (Some('{'), _) | (Some('['), None | Some('{' | '[' | ']' | '"' | '0'..='9'))
    )
}

struct Document<'a> {
    text: &'a Arc<String>,
    settings: &'a Arc<Settings>,
}

pub(crate) fn tables(
    text: Arc<String>,
    settings: &Arc<Settings>,
    each: &mut EachTable<'_>,
) -> Parsed<()> {
    text::check(&text)?;
    let (document, start) = (Document { text: &text, settings }, JsonPlace { at: 0, line: 1 });
    let (mut has_instances, mut place) = (false, start);
    for entry in entries(&text) {
        place.move_to(entry, &text);
        match document.instance(entry, place)? {
            Some(table) => each(table)?,
            None if has_instances => return fault!(0, "{MIXED}"),
            None => break,
        }
        has_instances = true;
    }
    let whole = JsonPart { start, length: text.len(), is_file: true, group: None };
    let part = match Vec::from_iter(values(&text).take(2))[..] {
        _ if has_instances => return Ok(()),
        [only] if document.is_by_name(only) => document.part(only, start, None),
        _ => whole,
    };
    each(document.each(vec![part])?)
}

fn headings_of(fields: &[(&str, &str)]) -> Vec<Heading> {
    fields.iter().map(|(key, _)| Heading::new(unquoted(key).trim())).collect()
}

fn weight_heading(limit: usize) -> String {
    format!("weight {}", limit + 1)
}

fn check_count(fields: &[(&str, &str)], line: u64) -> Parsed<()> {
    if fields.len() > MOST_KEYS {
        fault!(line, "there are more than {MOST_KEYS} keys, which is the limit")
    } else {
        Ok(())
    }
}

impl Document<'_> {
    fn table(
        &self,
        items: JsonItems,
        headings: Vec<Heading>,
        labelled: Vec<Labelled>,
        line: u64,
    ) -> Table {
        let rows = JsonRows { text: self.text.clone(), items, width: headings.len() };
        let header = Header { headings, line, labelled, ..Header::default() };
        Table::new(Origin::Json, rows, header, "JSON", self.settings)
    }

    fn labelled(&self, key: &Heading, value: &str, from: JsonPlace) -> Labelled {
        let line = from.of(value, self.text).line;
        Labelled::new(&key.text, Field { text: unquoted(value).trim(), kind: kind_of(value), line })
    }

    fn part(&self, list: &str, from: JsonPlace, group: Option<&str>) -> JsonPart {
        let (start, group) = (from.of(list, self.text), group.map(Into::into));
        JsonPart { start, length: list.len(), is_file: false, group }
    }

    /// Whether the object maps names to items, rather than being an item itself.
    fn is_by_name(&self, object: &str) -> bool {
        let first = Vec::from_iter(members(object).take(MOST_KEYS));
        let are_all = |test: fn(&str) -> bool| first.iter().all(|(_, value)| test(value));
        !first.is_empty()
            && (are_all(|value| is_measure(&unquoted(value)))
                || are_all(|value| value.starts_with('{')))
            && !has_roles(&headings_of(&first), self.settings)
            && !headings_of(&first).iter().any(Heading::is_capacity)
    }

    /// The table of the items in `parts`, whose columns are all the keys that any has.
    fn each(&self, parts: Vec<JsonPart>) -> Parsed<Table> {
        let (mut shapes, mut headings, mut labelled) =
            (Vec::<JsonShape>::new(), Vec::new(), Vec::new());
        let (start, is_file) = (parts[0].start, parts[0].is_file);
        let (mut last, mut all, mut place) = (0, Vec::new(), start);
        for (name, item) in parts.iter().flat_map(|part| part.items(self.text)) {
            fields((name, item), &mut all);
            let known = shape_of(&shapes, &mut last, &all);
            if known.is_some_and(|at| shapes[at].columns.is_some()) {
                continue;
            }
            let (line, keys) = (place.move_to(item, self.text), headings_of(&all));
            check_count(&all, line)?;
            if !item.starts_with('{')
                && all.len() - usize::from(name.is_some() && item.starts_with('[')) != PAIR.len()
            {
                return fault!(
                    line,
                    "expected an object or a pair [value, weight], found {}",
                    quoted(item)
                );
            } else if is_file && self.instance(item, place)?.is_some() {
                return fault!(0, "{MIXED}");
            }
            let is_limit = keys.len() <= 2
                && keys.iter().any(Heading::is_capacity)
                && !has_roles(&keys, self.settings);
            if is_limit {
                let given =
                    keys.iter().zip(&all).filter(|(_, (_, value))| is_measure(&unquoted(value)));
                labelled.extend(given.map(|(key, (_, value))| self.labelled(key, value, place)));
            }
            let columns = (!is_limit).then(|| columns_for(&keys, &mut headings));
            shapes.extend(known.is_none().then(|| JsonShape {
                keys: all.iter().map(|field| field.0.into()).collect(),
                columns,
            }));
            if shapes.len().max(headings.len()).max(labelled.len()) > MOST_KEYS {
                return fault!(
                    line,
                    "the items have more than {MOST_KEYS} keys or orders of keys, which is the limit"
                );
            }
        }
        if headings.is_empty() {
            let [value, weight] = self.settings.main_columns();
            headings = vec![
                Heading::new(value.unwrap_or("value")),
                Heading::new(weight.unwrap_or("weight")),
            ];
        }
        headings.extend((parts.len() > 1).then(|| Heading::new("group")));
        let items = JsonItems::Each { parts, shapes };
        Ok(self.table(items, headings, labelled, start.line))
    }

    /// The instance that `object` is, or `None` if it is an item.
    fn instance(&self, object: &str, place: JsonPlace) -> Parsed<Option<Table>> {
        let mut all = Vec::from_iter(members(object).take(MOST_KEYS + 1));
        check_count(&all, place.line)?;
        let (mut rules, mut misshapen) = (Rules::new(), None);
        all.sort_by_key(|it| is_read_last(&unquoted(it.0)));
        all.retain(|&(key, value)| match with_key(rules.clone(), &unquoted(key), value) {
            Some(more) => {
                rules = more;
                false
            }
            None => {
                misshapen =
                    misshapen.or(is_reserved(&unquoted(key), value).then_some((key, value)));
                true
            }
        });
        let holds_items = |(key, value): &(&str, &str)| {
            value.starts_with('[')
                || (key.eq_ignore_ascii_case("\"items\"") && value.starts_with('{'))
        };
        if !all.iter().any(holds_items) {
            return Ok(None);
        }
        let keys = headings_of(&all);
        let is_list = |at: &usize| holds_items(&all[*at]);
        let (lists, scalars): (Vec<usize>, Vec<usize>) = (0..all.len()).partition(is_list);
        let are_items = |some: &[usize]| {
            has_roles(&Vec::from_iter(some.iter().map(|&at| keys[at].clone())), self.settings)
        };
        let of_objects = |at: &usize| all[*at].1[1..].trim_start().starts_with('{');
        let called_items =
            lists.iter().copied().find(|&at| keys[at].text.eq_ignore_ascii_case("items"));
        let plain = Vec::from_iter(lists.iter().copied().filter(|at| {
            all[*at].1.starts_with('[') && !of_objects(at) && !keys[*at].is_capacity()
        }));
        let (mut table, columns) = match called_items
            .or_else(|| lists.iter().copied().find(of_objects))
        {
            _ if are_items(&plain) => self.lists(&keys, &all, &plain, place)?,
            _ if called_items.is_none()
                && (are_items(&scalars) || (plain.is_empty() && !lists.iter().any(of_objects))) =>
            {
                return Ok(None);
            }
            Some(first) => {
                // Several lists of objects with similar keys are all items, one group per list.
                let keys_of =
                    |at: usize| values(&all[at].1[1..]).take(1).flat_map(members).map(|it| it.0);
                let is_alike = |&at: &usize| {
                    let shared =
                        keys_of(at).filter(|key| keys_of(first).take(100).any(|it| it == *key));
                    called_items.is_none() && 2 * shared.count() > keys_of(first).count()
                };
                let alike =
                    Vec::from_iter(lists.iter().copied().filter(|at| *at == first || is_alike(at)));
                let part = |&at: &usize| {
                    self.part(all[at].1, place, (alike.len() > 1).then_some(all[at].0))
                };
                (self.each(alike.iter().map(part).collect())?, alike)
            }
            None => self.lists(&keys, &all, &plain, place)?,
        };
        if let Some((key, value)) = misshapen {
            return fault!(
                place.of(value, self.text).line,
                "{}",
                complaint(&rules, &unquoted(key), value),
            );
        }
        // A list of lists of weights has given a column for each.
        let limits = (table.header.headings.len() + 1).saturating_sub(columns.len());
        let is_nested = limits > 1 && !columns.iter().any(of_objects) && called_items.is_none();
        for at in (0..all.len()).filter(|at| !columns.contains(at)) {
            match elements(all[at].1).filter(|_| is_nested && keys[at].is_capacity()) {
                Some(capacities) if capacities.clone().count() == limits => {
                    let bound = |rules: Rules, (limit, amount)| {
                        rules.at_most(weight_heading(limit), unquoted(amount))
                    };
                    rules = capacities.enumerate().fold(rules, bound);
                }
                _ if is_nested && keys[at].is_capacity() => {
                    let line = place.of(all[at].1, self.text).line;
                    return fault!(
                        line,
                        "there are {limits} lists of weights, so {} must list as many",
                        quoted(&keys[at].text)
                    );
                }
                _ => self.describe(&mut table, &keys[at], all[at].1, place)?,
            }
        }
        table.rules = (!rules.is_plain()).then(|| rules.into());
        Ok(Some(table))
    }

    /// Handles an instance's key that is not a column: its name, `n`, a limit, or an unused key.
    fn describe(
        &self,
        table: &mut Table,
        key: &Heading,
        value: &str,
        place: JsonPlace,
    ) -> Parsed<()> {
        let line = || place.of(value, self.text).line;
        let limits = elements(value)
            .filter(|_| key.is_capacity())
            .map(|limits| Vec::from_iter(limits.take(2)));
        match (&*key.text.to_ascii_lowercase(), limits.as_deref()) {
            _ if value == "null" => {}
            (_, Some([only])) => table.header.labelled.push(self.labelled(key, only, place)),
            (_, Some([_, _])) => {
                return fault!(
                    line(),
                    "{} lists several capacities, and several knapsacks are not supported; solve for one",
                    quoted(&key.text)
                );
            }
            ("name", _) if !value.starts_with('[') => {
                table.name = Some(unquoted(value).into_owned())
            }
            ("n", _) => {
                let mut count = 0u64;
                table.rows.visit(&mut |_| {
                    count += 1;
                    Ok(ControlFlow::Continue(()))
                })?;
                if read_alone(&unquoted(value)).is_none_or(|(number, _)| number != count.into()) {
                    return fault!(
                        line(),
                        "n is {}, but there are {count} items",
                        quoted(value).replace('"', "")
                    );
                }
            }
            _ if key.is_capacity() || kind_of(value) == FieldKind::Stored => {
                table.header.labelled.push(self.labelled(key, value, place))
            }
            _ => table.other_keys.push(key.text.clone()),
        }
        Ok(())
    }

    /// Builds a table from the `lists` that are as long as the values' list, and returns which.
    fn lists(
        &self,
        keys: &[Heading],
        all: &[(&str, &str)],
        lists: &[usize],
        place: JsonPlace,
    ) -> Parsed<(Table, Vec<usize>)> {
        let settings = self.settings;
        let given = [
            &settings.value_column,
            &settings.weight_column,
            &settings.quantity_column,
            &settings.name_column,
        ];
        let has_role = |at: usize, role: usize| match given[role] {
            Some(wanted) => wanted.parse::<usize>().is_err() && named(keys, wanted).contains(&at),
            None => keys[at]
                .fit([VALUE, WEIGHT, QUANTITY, &["name"]][role])
                .is_some_and(|fit| fit < Fit::Among),
        };
        let mut found = Vec::new();
        for &at in lists {
            // OR-Tools takes one list of weights for each limit.
            let is_inner = |inner: &&str| has_role(at, 1) && inner.starts_with('[');
            let inner =
                Vec::from_iter(values(&all[at].1[1..]).take_while(is_inner).take(MOST_KEYS));
            for (limit, list) in
                inner.iter().copied().chain(inner.is_empty().then_some(all[at].1)).enumerate()
            {
                let heading = if inner.len() > 1 {
                    Heading::new(&weight_heading(limit))
                } else {
                    keys[at].clone()
                };
                found.push((at, place.of(list, self.text), values(&list[1..]).count(), heading));
            }
        }
        let main = (0..2).find_map(|role| found.iter().find(|list| has_role(list.0, role)));
        let length = main.or(found.iter().max_by_key(|list| list.2)).map_or(0, |list| list.2);
        if let Some((_, place, count, heading)) =
            found.iter().find(|list| list.2 != length && (0..4).any(|role| has_role(list.0, role)))
        {
            return fault!(
                place.line,
                "{} has {count} entries, but there are {length} values",
                quoted(&heading.text)
            );
        }
        found.retain(|list| list.2 == length);
        let items = JsonItems::Lists(found.iter().map(|list| list.1).collect());
        let headings = found.iter().map(|list| list.3.clone()).collect();
        found.dedup_by_key(|list| list.0);
        let table = self.table(items, headings, Vec::new(), place.line);
        Ok((table, found.iter().map(|list| list.0).collect()))
    }
}

/// The column for each of an item's `keys`. An existing column is reused if its heading differs
/// only in case or is a synonym; otherwise one is added.
fn columns_for(keys: &[Heading], headings: &mut Vec<Heading>) -> Vec<usize> {
    let is_same = |a: &Heading, b: &Heading| a.text.eq_ignore_ascii_case(&b.text);
    let are_synonyms = |a: &Heading, b: &Heading| {
        a.unit == b.unit
            && [VALUE, WEIGHT, QUANTITY]
                .iter()
                .any(|names| [a, b].iter().all(|heading| heading.fit(names) == Some(Fit::Exact)))
    };
    let mut columns = Vec::new();
    for key in keys {
        let free = || (0..headings.len()).filter(|at| !columns.contains(at));
        let same = free().find(|&at| is_same(&headings[at], key));
        let synonym = || {
            free().find(|&at| {
                are_synonyms(&headings[at], key)
                    && !keys.iter().any(|other| is_same(other, &headings[at]))
            })
        };
        let column = same.or_else(synonym).unwrap_or(headings.len());
        headings.extend((column == headings.len()).then(|| key.clone()));
        columns.push(column);
    }
    columns
}
