//! What a heading, a key or a label says: its words, and its unit.

use unicode_normalization::UnicodeNormalization;

use super::settings::Settings;
use super::units::{Dimension, Unit, strip_currency};
use super::vocabulary::{Word, is_subject};
use crate::model::Relation;

pub(super) const VALUE: &[&str] = &["value", "profit", "benefit"];
pub(super) const WEIGHT: &[&str] = &["weight", "size", "cost", "memory"];
pub(super) const QUANTITY: &[&str] = &["quantity", "quantities", "qty", "copies"];
const CAPACITY: &[&str] = &["capacity", "capacities", "budget"];
#[rustfmt::skip]
pub(super) const MONEY: &[&str] = &[
    "cost", "price", "budget", "value", "profit", "revenue", "npv", "amount", "spend", "spending", "salary", "fee",
    "capex", "investment", "fund", "funding", "money", "cash", "benefit",
];
/// Words that do not change what a heading names, as in `Net weight`.
const QUALIFIERS: &[&str] = &[
    "item",
    "unit",
    "file",
    "project",
    "business",
    "net",
    "gross",
    "total",
    "est",
    "estimated",
    "expected",
];
/// More such words, for the quantity column only, as in `Qty in stock`.
const STOCK: &[&str] = &["max", "maximum", "available", "in", "stock", "on", "hand"];
/// Last words of headings whose numbers are identifiers, not amounts, as in `Invoice no`.
const REFERENCES: &[&str] = &[
    "id",
    "no",
    "nr",
    "num",
    "number",
    "ref",
    "reference",
    "invoice",
    "sku",
    "code",
    "ticket",
    "key",
];

/// How well a heading names something, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    Exact,
    /// The word and a unit, as in `weight_kg`.
    WithUnit,
    /// The word and a qualifier, as in `Item value`.
    Qualified,
    /// The word among others, as in `Team size`.
    Among,
}

#[derive(Clone, Debug)]
pub(crate) struct Heading {
    pub text: String,
    /// In lower case, up to any bracket.
    words: Vec<String>,
    /// How many of the words come before a unit.
    stem: usize,
    pub unit: Option<Unit>,
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// The unit that ends a heading with no brackets, and what stands before it.
fn trailing_unit(text: &str) -> Option<(&str, Unit)> {
    let mut starts =
        [0].into_iter().chain(text.match_indices([' ', '_', ',', '/']).map(|(at, _)| at + 1));
    starts.find_map(|start| {
        let tail = &text[start..];
        // A lone letter is more often a label, as in "Plan B".
        let is_plain = tail.chars().count() > 1
            || ["g", "k", "%"].contains(&tail)
            || strip_currency(tail).is_some();
        let is_most = ["min", "second", "000"].contains(&&*tail.to_lowercase());
        Some((&text[..start], Unit::from_words(tail).filter(|_| is_plain && !is_most)?))
    })
}

/// `SizeMB` as `Size MB`.
fn with_unit_apart(text: &str) -> String {
    let is_break = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    let starts = text.as_bytes().windows(2).enumerate().filter(|(_, pair)| is_break(pair));
    let is_unit =
        |&at: &usize| text[at..].trim().len() > 1 && Unit::from_words(&text[at..]).is_some();
    let start = starts.map(|(at, _)| at + 1).find(is_unit);
    start.map_or_else(|| text.into(), |at| format!("{} {}", &text[..at], &text[at..]))
}

impl Heading {
    pub fn new(text: &str) -> Self {
        let plain = String::from_iter(text.nfkc());
        let (before, bracketed) = plain.split_once(['(', '[']).unwrap_or((&plain, ""));
        let before = &with_unit_apart(before);
        let (all, bracketed) =
            (words(before), bracketed.split([')', ']']).next().unwrap_or("").trim());
        let (stem, unit) = match trailing_unit(before.trim().trim_end_matches(':')) {
            _ if !bracketed.is_empty() => (
                all.len(),
                Some(Unit::from_words(bracketed).unwrap_or_else(|| Unit::unknown(bracketed))),
            ),
            Some((stem, unit)) => (words(stem).len(), Some(unit)),
            None => (all.len(), None),
        };
        Self { text: text.into(), words: all, stem, unit }
    }

    pub fn has_word(&self, names: &[&str]) -> bool {
        let is_named = |word: &str| names.contains(&word);
        self.words.iter().any(|word| is_named(word) || word.strip_suffix('s').is_some_and(is_named))
    }

    /// What the column measures, as far as the heading tells. It decides what `m` and `B` mean.
    pub fn dimension(&self) -> Option<Dimension> {
        match &self.unit {
            Some(unit) => Some(unit.dimension.clone()),
            None if self.has_word(&["time", "duration", "runtime"]) => Some(Dimension::Time),
            None => self.is_money().then_some(Dimension::Scale),
        }
    }

    pub fn fit(&self, names: &[&str]) -> Option<Fit> {
        const MOST_WORDS: usize = 3;
        let is_harmless = |word: &&String| {
            QUALIFIERS.contains(&&***word) || (names == QUANTITY && STOCK.contains(&&***word))
        };
        match self.words.len() {
            _ if !self.has_word(names) => None,
            1 => Some(Fit::Exact),
            _ if self.stem == 1 => Some(Fit::WithUnit),
            _ if self.stem().iter().filter(is_harmless).count() + 1 == self.stem => {
                Some(Fit::Qualified)
            }
            count => (count <= MOST_WORDS && !self.is_capacity()).then_some(Fit::Among),
        }
    }

    fn stem(&self) -> &[String] {
        &self.words[..self.stem]
    }

    /// The label's strongest keyword, such as "total" or "max".
    pub fn word(&self) -> Option<Word> {
        Word::strongest(self.words.iter().filter_map(|word| Word::of(word.as_bytes())))
    }

    /// Whether a label states an upper or a lower limit, if either.
    pub fn side(&self) -> Option<Relation> {
        match self.word()? {
            Word::Most | Word::Limit => Some(Relation::AtMost),
            Word::Least => Some(Relation::AtLeast),
            Word::Total | Word::Mean => None,
        }
    }

    /// The words that say what a label is about.
    pub fn subject(&self) -> impl Iterator<Item = &str> {
        self.stem().iter().map(String::as_str).filter(|word| is_subject(word))
    }

    /// How many meaningful words a label shares with `heading`; 0 unless one has all the other's.
    pub fn likeness(&self, heading: &Self) -> usize {
        let has = |it: &Self, word: &str| it.has_word(&[word, word.trim_end_matches('s')]);
        let theirs = if heading.stem == 0 { &heading.words[..] } else { heading.stem() };
        let shared = || theirs.iter().filter(|word| has(self, word));
        let is_telling =
            |word: &&String| is_subject(word) || *word == "budget" || word.parse::<u32>().is_ok();
        let is_part =
            shared().count() == theirs.len() || self.subject().all(|word| has(heading, word));
        if is_part { shared().filter(is_telling).count() } else { 0 }
    }

    pub fn is_money(&self) -> bool {
        let is_year =
            |word: &String| word.strip_prefix("fy").is_some_and(|it| it.parse::<u32>().is_ok());
        match self.unit.as_ref().map(|unit| &unit.dimension) {
            Some(Dimension::Money(_)) => true,
            Some(Dimension::Scale) | None => self.has_word(MONEY) || self.words.iter().any(is_year),
            Some(_) => false,
        }
    }

    /// Whether it heads an identifier that can name a row, such as `Invoice no`.
    pub fn is_reference(&self) -> bool {
        self.words.last().is_some_and(|last| REFERENCES.contains(&&**last))
            || (self.text.len() > 1 && self.text.ends_with('#'))
    }

    /// Whether it heads an identifier or a row number, such as `index`.
    pub fn is_serial(&self) -> bool {
        self.is_reference()
            || self.text == "#"
            || self.has_word(&["index", "idx", "row", "unnamed", "rank"])
    }

    pub fn is_capacity(&self) -> bool {
        let stem = self.stem();
        (stem.len() == 1 && self.has_word(CAPACITY))
            || stem == ["max", "weight"]
            || stem == ["knapsack", "capacity"]
    }
}

/// The headings that name one of `names` best, and how well.
pub(super) fn best_fits(
    headings: &[Heading],
    names: &[&str],
    is_free: impl Fn(usize) -> bool,
) -> Option<(Fit, Vec<usize>)> {
    let fit = |index: usize| headings[index].fit(names).filter(|_| is_free(index));
    let best = (0..headings.len()).filter_map(fit).min()?;
    Some((best, (0..headings.len()).filter(|&index| fit(index) == Some(best)).collect()))
}

/// The columns that a name, or a number from 1, could mean.
pub(super) fn named(headings: &[Heading], wanted: &str) -> Vec<usize> {
    type Test<'t> = dyn Fn(usize, &Heading) -> bool + 't;
    let (number, wanted) = (wanted.parse::<usize>().ok(), Heading::new(wanted.trim()));
    let tests: [&Test<'_>; 4] = [
        &|_, heading| heading.text == wanted.text && number.is_none(),
        &|index, _| number == Some(index + 1),
        &|_, heading| heading.text.to_lowercase() == wanted.text.to_lowercase(),
        &|_, heading| !wanted.words.is_empty() && heading.words == wanted.words,
    ];
    let matches = |test: &Test<'_>| {
        Vec::from_iter((0..headings.len()).filter(|&index| test(index, &headings[index])))
    };
    tests.into_iter().map(matches).find(|found| !found.is_empty()).unwrap_or_default()
}

/// The column and the groups' column that `cost per district` names, unless it is a heading itself.
pub(super) fn per_group<'w>(headings: &[Heading], wanted: &'w str) -> Option<(&'w str, &'w str)> {
    let is_there = |name: &str| !named(headings, name).is_empty();
    let lower = wanted.to_ascii_lowercase();
    let splits = lower.match_indices(" per ").map(|(at, _)| (&wanted[..at], &wanted[at + 5..]));
    splits.max_by_key(|it| is_there(it.1)).filter(|_| !is_there(wanted))
}

/// Whether the headings include a value and a weight column, or every column that the rules name.
pub(super) fn has_roles(headings: &[Heading], settings: &Settings) -> bool {
    let ([value, weight], ruled) = (settings.main_columns(), &settings.ruled_columns);
    let is_there = |wanted: &String| {
        !named(headings, per_group(headings, wanted).map_or(wanted, |it| it.1)).is_empty()
    };
    if !ruled.is_empty() && ruled.iter().all(is_there) {
        return true;
    }
    let found = |wanted: Option<&str>, names| match wanted {
        Some(wanted) => named(headings, wanted),
        None => Vec::from_iter(
            (0..headings.len()).filter(|&index| headings[index].fit(names).is_some()),
        ),
    };
    let (values, weights) = (found(value, VALUE), found(weight, WEIGHT));
    let are_apart = values != weights || values.len() > 1 || value.and(weight).is_some();
    !values.is_empty() && !weights.is_empty() && are_apart
}
