//! What the words of a rule mean: numbers of copies, marks, and the names of items and groups.

use std::ops::RangeInclusive;

use unicode_normalization::UnicodeNormalization;

use crate::formats::column::Texts;
use crate::formats::fault::{Parsed, fault, quoted};
use crate::model::MOST_PLACES;

const YES: [&str; 12] =
    ["yes", "y", "true", "1", "x", "✓", "✔", "ja", "oui", "must", "required", "mandatory"];
const NO: [&str; 10] = ["", "no", "n", "false", "0", "-", "–", "nein", "non", "optional"];

/// Parses a count or an inclusive range: `2`, `0..2`, `..2` or `1..`.
pub(super) fn copies(text: &str) -> Parsed<RangeInclusive<u64>> {
    let number =
        |text: &str, open| if text.trim().is_empty() { open } else { text.trim().parse().ok() };
    let ends = match text.split_once("..") {
        Some((least, most)) => {
            number(least, Some(0)).zip(number(most.trim_start_matches('='), Some(u64::MAX)))
        }
        None => number(text, None).map(|only| (only, only)),
    };
    match ends.filter(|(least, most)| least <= most) {
        Some((least, most)) => Ok(least..=most),
        None => {
            fault!(0, "{} is not a number of items such as 1, 0..2 or 1..", quoted(text))
        }
    }
}

/// The ends of an amount that may be a range, such as `1..2kg`. An open end is empty.
pub(crate) fn ends(amount: &str) -> Option<[String; 2]> {
    let (least, most) = amount.split_once("..")?;
    let (least, most) = (least.trim(), most.trim_start_matches('=').trim());
    // A unit after the range is that of both ends.
    let unit = most.rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or("");
    let is_bare = least.ends_with(|c: char| c.is_ascii_digit());
    Some([format!("{least}{}", if is_bare { unit } else { "" }), most.into()])
}

/// The entries of a list of slots or bins, where `3x` before one repeats it unless it `is_whole`.
pub(crate) fn repeated(list: &str, is_whole: impl Fn(&str) -> bool) -> Parsed<Vec<&str>> {
    let mut entries = Vec::new();
    for entry in list.split(if list.contains(';') { ';' } else { ',' }).map(str::trim) {
        let (times, entry) = entry
            .split_once(['x', 'X', '×', '*'])
            .and_then(|(times, rest)| Some((times.trim().parse().ok()?, rest.trim())))
            .filter(|_| !is_whole(entry))
            .unwrap_or((1usize, entry));
        if entry.is_empty() || !(1..=MOST_PLACES - entries.len()).contains(&times) {
            return fault!(
                0,
                "{} is not a list of 1 to {MOST_PLACES} entries, such as a,b,b or a,2xb",
                quoted(list)
            );
        }
        entries.extend(std::iter::repeat_n(entry, times));
    }
    Ok(entries)
}

/// Whether a cell says that there is nothing to name.
pub(super) fn is_placeholder(cell: &str) -> bool {
    ["", "-", "–", "—", "none", "no", "n/a", "null"].contains(&&*cell.to_lowercase())
}

/// Reads a cell as yes or no, if it is either.
pub(crate) fn says_yes(cell: &str) -> Option<bool> {
    let word = &*cell.to_lowercase();
    (YES.contains(&word) || NO.contains(&word)).then(|| YES.contains(&word))
}

/// Normalises a name for comparison: case, Unicode form, spaces, and `007` or `7.0` as `7`.
pub(crate) fn folded(name: &str) -> String {
    if let Ok(whole) = name.trim_end_matches(".0").parse::<u64>() {
        return whole.to_string();
    }
    let letters = String::from_iter(name.nfkc()).to_lowercase();
    Vec::from_iter(letters.split_whitespace()).join(" ")
}

/// The items marked yes in a column. `title` names the column in messages.
pub(crate) fn marked(marks: &Texts, title: &str) -> Parsed<Vec<usize>> {
    let mut items = Vec::new();
    for (index, mark) in marks.iter().enumerate() {
        match says_yes(mark) {
            Some(is_marked) => items.extend(is_marked.then_some(index)),
            None => {
                return fault!(
                    0,
                    "{title} has {}, which is neither yes nor no; write yes, x or 1 for an item that must be taken, and no, 0 or nothing for any other",
                    quoted(mark)
                );
            }
        }
    }
    Ok(items)
}
