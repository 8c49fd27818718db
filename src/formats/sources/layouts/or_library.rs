//! OR-Library's multidimensional knapsack layout: the number of problems, then for each `n`, `m`,
//! the optimum or 0, `n` values, `m` lists of `n` weights, and `m` capacities, on any lines.

use std::sync::Arc;

use super::items::{Line, lines, place_of};
use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::header::Header;
use crate::formats::headings::Heading;
use crate::formats::rows::{FieldKind, MOST_CELLS, MOST_ITEMS, Record, Rows, Span, Visit};
use crate::formats::settings::Settings;
use crate::formats::stated::Rules;
use crate::formats::table::{EachTable, Origin, Table};

/// The words from byte `at` on, each with its line. `line` is the line that `at` is on.
fn words(text: &str, (line, at): (u64, usize)) -> impl Iterator<Item = Line<'_>> {
    lines(&text[at..], line)
        .flat_map(|(line, text)| text.split_whitespace().map(move |word| (line, word)))
}

/// One problem's place in the file.
struct Lists {
    items: usize,
    /// The line and the byte at which the values start, and each limit's weights.
    starts: Vec<(u64, usize)>,
    capacities: Vec<String>,
}

struct OrLibraryItems(Arc<String>, Lists);

impl Rows for OrLibraryItems {
    fn visit(&self, visit: &mut Visit<'_>) -> Parsed<()> {
        let (Self(text, Lists { items, starts, .. }), mut spans) = (self, Vec::new());
        let mut lists = Vec::from_iter(starts.iter().map(|&start| words(text, start)));
        for _ in 0..*items {
            spans.clear();
            for (line, word) in lists.iter_mut().filter_map(Iterator::next) {
                spans.push(Span { range: place_of(word, text), kind: FieldKind::Stored, line });
            }
            if visit(&Record::new(text, &spans, spans[0].line))?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn locate(text: &str) -> Parsed<Vec<Lists>> {
    let mut words = words(text, (1, 0));
    let mut next = |what: &str| {
        words.next().map_or_else(|| fault!(0, "the file ends where {what} should be"), Ok)
    };
    let count = |(line, word): Line<'_>, what: &str, most: u64| match word.parse::<u64>() {
        Ok(count @ 1..) if count <= most => Ok(count as usize),
        _ => {
            fault!(line, "expected the number of {what}, from 1 to {most}, found {}", quoted(word))
        }
    };
    // A file of one problem often omits the count, and starts with `n m optimum`.
    let is_counted =
        lines(text, 1).next().is_some_and(|(_, line)| line.split_whitespace().count() != 3);
    let problems = if is_counted { count(next("a count")?, "problems", MOST_ITEMS)? } else { 1 };
    let mut all = Vec::new();
    for _ in 0..problems {
        let items = count(next("a problem")?, "items", MOST_ITEMS)?;
        let limits = count(next("the number of limits")?, "limits", MOST_CELLS as u64)?;
        next("the optimum")?;
        let mut starts = Vec::new();
        for _ in 0..=limits {
            let (line, first) = next("a list")?;
            starts.push((line, place_of(first, text).start));
            (1..items).try_for_each(|_| next("the rest of a list").map(drop))?;
        }
        let capacities =
            (0..limits).map(|_| Ok(next("a capacity")?.1.into())).collect::<Parsed<_>>()?;
        all.push(Lists { items, starts, capacities });
    }
    match words.next() {
        Some((line, word)) => {
            fault!(line, "found {} after the last of {problems} problems", quoted(word))
        }
        None => Ok(all),
    }
}

/// Whether the counts account for every word, in lines too uneven for a table or another layout.
pub(crate) fn looks_like_or_library(text: &str) -> bool {
    let widths =
        Vec::from_iter(lines(text, 1).take(1000).map(|(_, line)| line.split_whitespace().count()));
    let is_even = |widths: &[usize]| widths.windows(2).all(|pair| pair[0] == pair[1]);
    let is_uneven = match &widths[..] {
        [1, 1, rest @ ..] | [1, rest @ .., 1] if is_even(rest) => false,
        [1, rest @ ..] => !is_even(rest),
        [3, ..] => !is_even(&widths),
        _ => false,
    };
    is_uneven
        && locate(text).is_ok()
        && words(text, (1, 0)).all(|(_, word)| word.parse::<f64>().is_ok())
}

pub(crate) fn or_library_tables(
    text: Arc<String>,
    settings: &Arc<Settings>,
    each: &mut EachTable<'_>,
) -> Parsed<()> {
    let all = locate(&text)?;
    let are_several = all.len() > 1;
    for (number, lists) in (1..).zip(all) {
        let weights =
            Vec::from_iter((1..lists.starts.len()).map(|limit| format!("weight {limit}")));
        let limits = weights.iter().zip(&lists.capacities);
        let rules = limits.fold(Rules::new(), |rules, it| rules.at_most(it.0, it.1));
        let headings = ["value"].into_iter().chain(weights.iter().map(String::as_str));
        let header = Header { headings: headings.map(Heading::new).collect(), ..Header::default() };
        let rows = OrLibraryItems(text.clone(), lists);
        let mut table = Table::new(Origin::Layout, rows, header, "OR-Library's layout", settings);
        (table.name, table.rules) = (are_several.then(|| format!("{number}")), Some(rules.into()));
        each(table)?;
    }
    Ok(())
}
