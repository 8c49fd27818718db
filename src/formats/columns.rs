//! Tells from a table's headings, or an object's keys, which column is which.

use super::{Reader, quoted};

const VALUE: &[&str] = &["value", "profit", "benefit"];
const WEIGHT: &[&str] = &["weight", "size", "cost", "memory"];
const QUANTITY: &[&str] = &["quantity", "quantities", "qty", "copies"];
const CAPACITY: &[&str] = &["capacity", "budget"];
/// Best first: a table may well have both a name and an id.
const NAME: &[&str] = &["name", "item", "label", "title", "id"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Columns {
    pub value: usize,
    pub weight: usize,
    pub name: Option<usize>,
    pub quantity: Option<usize>,
    pub capacity: Option<usize>,
}

/// A heading's words in lower case, less any unit in brackets.
fn words(heading: &str) -> Vec<String> {
    let before_unit = heading.split(['(', '[']).next().unwrap_or("");
    before_unit
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn is_one_of(word: &str, names: &[&str]) -> bool {
    names.contains(&word)
        || word.strip_suffix('s').is_some_and(|singular| names.contains(&singular))
}

fn is_exactly(heading: &str, names: &[&str]) -> bool {
    matches!(&words(heading)[..], [word] if is_one_of(word, names))
}

pub(super) fn is_capacity(label: &str) -> bool {
    let words = words(label);
    is_exactly(label, CAPACITY) || words == ["max", "weight"] || words == ["knapsack", "capacity"]
}

/// The columns that are called one of `names` or, failing that, have one among their words.
fn candidates(headings: &[&str], names: &[&str]) -> Vec<usize> {
    let matching = |test: &dyn Fn(&str) -> bool| {
        (0..headings.len()).filter(|&index| test(headings[index])).collect::<Vec<_>>()
    };
    let exact = matching(&|heading| is_exactly(heading, names));
    if !exact.is_empty() {
        return exact;
    }
    matching(&|heading| {
        let words = words(heading);
        words.len() <= 3 && !is_capacity(heading) && words.iter().any(|word| is_one_of(word, names))
    })
}

/// The columns that a flag's name or number could mean.
fn chosen(headings: &[&str], wanted: &str) -> Vec<usize> {
    let tests: [&dyn Fn(usize) -> bool; 4] = [
        &|index| headings[index].trim() == wanted.trim() && wanted.parse::<usize>().is_err(),
        &|index| wanted.parse() == Ok(index + 1),
        &|index| headings[index].trim().to_lowercase() == wanted.trim().to_lowercase(),
        &|index| !words(wanted).is_empty() && words(headings[index]) == words(wanted),
    ];
    let matches =
        tests.map(|test| (0..headings.len()).filter(|&index| test(index)).collect::<Vec<_>>());
    matches.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

pub(super) enum Headings {
    Found(Columns),
    /// These are headings, but this is what keeps them from being used.
    Unclear(String),
    /// These lack a value or a weight; the message says which.
    Lacking(String),
}

pub(super) fn identify(headings: &[&str], reader: &Reader) -> Headings {
    let roles = [("value", &reader.value_column, VALUE), ("weight", &reader.weight_column, WEIGHT)];
    let flagged = roles.map(|(_, flag, _)| flag.as_ref().map(|wanted| chosen(headings, wanted)));
    let found = [0, 1].map(|role| {
        flagged[role].clone().unwrap_or_else(|| {
            let is_free = |index: &usize| {
                !flagged[1 - role].as_ref().is_some_and(|taken| taken.contains(index))
            };
            candidates(headings, roles[role].2).into_iter().filter(is_free).collect()
        })
    });
    let list = |indices: &mut dyn Iterator<Item = usize>, glue: &str| {
        indices.take(12).map(|index| quoted(headings[index])).collect::<Vec<_>>().join(glue)
    };
    if let Some(role) = found.iter().position(Vec::is_empty) {
        let ((what, flag, names), all) = (roles[role], list(&mut (0..headings.len()), ", "));
        return Headings::Lacking(match flag {
            Some(wanted) => format!("found {all}, but not the {what} column {}", quoted(wanted)),
            None => format!(
                "found {all}, but no {what} column ({}); pass --{what}-column with its name, or its number from 1",
                names.join(", ")
            ),
        });
    }
    if found[0] == found[1] && flagged.iter().any(Option::is_none) {
        return Headings::Lacking(format!(
            "found {}, but no separate value and weight columns",
            quoted(headings[found[0][0]])
        ));
    }
    if let Some(role) = found.iter().position(|indices| indices.len() > 1) {
        let (what, either) = (roles[role].0, list(&mut found[role].iter().copied(), " or "));
        return Headings::Unclear(format!(
            "the {what} could be {either}; pass --{what}-column with its name, or its number from 1"
        ));
    }

    let (value, weight) = (found[0][0], found[1][0]);
    let first_free =
        |indices: Vec<usize>| indices.into_iter().find(|index| ![value, weight].contains(index));
    let exactly = |names: &[&str]| {
        (0..headings.len()).filter(|&index| is_exactly(headings[index], names)).collect()
    };
    let quantities = candidates(headings, QUANTITY);
    if quantities.len() > 1 {
        return Headings::Unclear(format!(
            "the quantity could be {}; rename one",
            list(&mut quantities.into_iter(), " or ")
        ));
    }
    Headings::Found(Columns {
        value,
        weight,
        name: first_free(candidates(headings, &NAME[..1]))
            .or_else(|| NAME[1..].iter().find_map(|name| first_free(exactly(&[name])))),
        quantity: first_free(quantities),
        capacity: first_free(
            (0..headings.len()).filter(|&index| is_capacity(headings[index])).collect(),
        ),
    })
}

impl Columns {
    /// Which heading was taken for what.
    pub fn describe(&self, heading: impl Fn(usize) -> String) -> String {
        let roles = [
            ("value", Some(self.value)),
            ("weight", Some(self.weight)),
            ("name", self.name),
            ("quantity", self.quantity),
        ];
        let used = roles
            .into_iter()
            .filter_map(|(role, index)| Some(format!("{role} from {}", heading(index?))));
        used.collect::<Vec<_>>().join(", ")
    }
}
