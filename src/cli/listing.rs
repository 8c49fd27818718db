//! Parses a file that lists a selection. Entries are streamed, so a long file takes no more memory
//! than its text.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::Decimal;
use crate::formats::{MOST_CELL_BYTES, json_elements, quoted};

/// A parse error: its line, if known, and its message.
pub type Complaint = (Option<u64>, String);

pub struct Entry<'a> {
    pub line: Option<u64>,
    pub text: &'a str,
    pub copies: u64,
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(borrow, alias = "indices", alias = "items", alias = "solution", alias = "x")]
    selected: &'a RawValue,
    #[serde(borrow)]
    counts: Option<&'a RawValue>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    upper_bound: Option<IgnoredAny>,
    rules: Option<IgnoredAny>,
}

enum ListingLayout<'a> {
    Json { list: &'a RawValue, counts: Option<&'a RawValue>, is_ours: bool },
    Csv { key: usize, by_name: bool, quantity: Option<usize>, rank: Option<usize> },
    Numbers,
    Lines,
}

pub struct Listing<'a> {
    text: &'a str,
    layout: ListingLayout<'a>,
    /// The value that the file says the selection has.
    pub claimed: Option<Decimal>,
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ",;[]()".contains(c)
}

fn table(text: &str) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().flexible(true).trim(csv::Trim::All).from_reader(text.as_bytes())
}

/// The layout of a table whose first line has a column of indices or of names.
fn headed(text: &str) -> Option<ListingLayout<'static>> {
    let first = text.trim_start().lines().next().filter(|line| line.len() <= MOST_CELL_BYTES)?;
    let headings = table(first).headers().ok()?.clone();
    let column =
        |name: &str| headings.iter().position(|heading| heading.eq_ignore_ascii_case(name));
    let (index, quantity) = (column("index"), column("quantity").or(column("count")));
    // As `solve --top` writes it.
    let rank = column("rank").filter(|&at| at == 0 && index == Some(1));
    let key = index.or(column("name"))?;
    Some(ListingLayout::Csv { key, by_name: index.is_none(), quantity, rank })
}

impl<'a> Listing<'a> {
    /// With `of_names`, the entries are known to be names, so a line of numbers is not split.
    pub fn new(text: &'a str, of_names: bool) -> Result<Self, Complaint> {
        if text.trim_start().starts_with('{') {
            let object: Object<'_> = serde_json::from_str(text).map_err(|error| {
                let is_whole = |line| serde_json::from_str::<Object<'_>>(line).is_ok();
                let message = match text.lines().take(2).filter(|line| is_whole(line)).count() {
                    2 => "this lists several selections; keep one line".into(),
                    _ => format!("expected a list, or an object with \"selected\": {error}"),
                };
                (Some(error.line() as u64), message)
            })?;
            let is_ours = object.upper_bound.or(object.rules).is_some();
            let layout =
                ListingLayout::Json { list: object.selected, counts: object.counts, is_ours };
            let claimed = object.value.and_then(|value| value.get().parse().ok());
            return Ok(Self { text, layout, claimed });
        }
        let list =
            serde_json::from_str::<&RawValue>(text).ok().filter(|list| list.get().starts_with('['));
        let is_number = |word: &str| word.is_empty() || word.parse::<Decimal>().is_ok();
        let layout = match (list, headed(text)) {
            (Some(list), _) => ListingLayout::Json { list, counts: None, is_ours: false },
            (_, Some(headed)) => headed,
            _ if !of_names && text.split(is_separator).all(is_number) => ListingLayout::Numbers,
            _ => ListingLayout::Lines,
        };
        Ok(Self { text, layout, claimed: None })
    }

    /// Whether the entries are names rather than indices from 0, where the file says.
    pub fn names_items(&self) -> Option<bool> {
        match self.layout {
            ListingLayout::Json { is_ours: true, .. } => Some(false),
            ListingLayout::Csv { by_name, .. } => Some(by_name),
            _ => None,
        }
    }

    pub fn visit(
        &self,
        visit: &mut dyn FnMut(Entry<'_>) -> Result<(), Complaint>,
    ) -> Result<(), Complaint> {
        let mut visit = |line, text: &str, copies| match text.len() {
            ..=MOST_CELL_BYTES => visit(Entry { line, text, copies }),
            _ => Err((line, "an entry is longer than 1 MiB, which is the limit".into())),
        };
        match self.layout {
            ListingLayout::Json { list, counts, .. } => visit_json(list, counts, &mut visit),
            ListingLayout::Csv { key, quantity, rank, .. } => {
                table(self.text).records().try_for_each(|row| {
                    let row = row.map_err(|error| (None, error.to_string()))?;
                    let line = row.position().map(csv::Position::line);
                    if rank.and_then(|column| row.get(column)).is_some_and(|rank| rank != "1") {
                        let advice = "this lists several selections; keep the rows of rank 1";
                        return Err((line, advice.into()));
                    }
                    let copies = quantity.and_then(|column| row.get(column)).unwrap_or("1");
                    let bad_copies =
                        |_| (line, format!("expected a quantity, found {}", quoted(copies)));
                    visit(line, row.get(key).unwrap_or(""), copies.parse().map_err(bad_copies)?)
                })
            }
            ListingLayout::Numbers | ListingLayout::Lines => {
                (1..).zip(self.text.lines()).try_for_each(|(line, text)| {
                    let is_numeric = matches!(self.layout, ListingLayout::Numbers);
                    let entries = text.split(|c| is_numeric && is_separator(c)).map(str::trim);
                    entries
                        .filter(|entry| !entry.is_empty())
                        .try_for_each(|entry| visit(Some(line), entry, 1))
                })
            }
        }
    }
}

fn visit_json(
    list: &RawValue,
    counts: Option<&RawValue>,
    visit: &mut impl FnMut(Option<u64>, &str, u64) -> Result<(), Complaint>,
) -> Result<(), Complaint> {
    let not_a_list = |name| (None, format!("expected a list for \"{name}\""));
    let mismatch = || (None, "\"counts\" needs a whole number for each of \"selected\"".to_owned());
    let mut counts = counts
        .map(|counts| json_elements(counts.get()).ok_or_else(|| not_a_list("counts")))
        .transpose()?;
    for element in json_elements(list.get()).ok_or_else(|| not_a_list("selected"))? {
        let text: Cow<'_, str> = match element {
            "true" => "1".into(),
            "false" => "0".into(),
            raw if raw.len() > MOST_CELL_BYTES || !raw.starts_with('"') => raw.into(),
            raw => serde_json::from_str::<String>(raw).map_or(raw.into(), Cow::from),
        };
        let copies = counts.as_mut().map_or(Some(1), |counts| counts.next()?.parse().ok());
        visit(None, &text, copies.ok_or_else(mismatch)?)?;
    }
    counts.and_then(|mut counts| counts.next()).map_or(Ok(()), |_| Err(mismatch()))
}
