//! Lists all that a table holds and its model does not, and warns of what looks like a rule.

use std::collections::HashSet;

use super::body::{Body, FIRST_CELLS};
use super::column::Texts;
use super::fault::{listed, quoted};
use super::headings::Heading;
use super::numbers::is_number;
use super::rules::says_yes;
use super::settings::Setting;
use super::table::{Origin, Table};

/// Words by which a JSON key that is no column may be meant as a rule.
const RULE_WORDS: &[&str] = &[
    "rule",
    "constraint",
    "conflict",
    "require",
    "exclude",
    "depend",
    "dependencie",
    "group",
    "need",
];

const LINK_WORDS: &[&str] =
    &["depend", "dependencie", "need", "prerequisite", "exclude", "conflict"];
/// Settings of a solve, which a file does not state.
const LISTINGS: [&str; 3] = ["top", "differ", "why"];

/// The headings and keys of all that is not `used`, and a warning for each that looks like a rule.
pub(super) fn account(
    table: &Table,
    used: &[usize],
    body: &Body,
    names: &Texts,
) -> (Vec<String>, Vec<String>) {
    let (settings, mut ignored, mut warnings) = (&table.settings, Vec::new(), Vec::new());
    let heading = |index| table.heading(index).map_or_else(|| table.title(index), str::to_owned);
    let unused = body.first_cells.iter().filter(|(index, cells)| {
        !used.contains(index) && (!cells.is_empty() || table.heading(**index).is_some())
    });
    let ignore = |word: &str| settings.spell_text("ignore", word);
    // Whoever names both the value's column and the weight's has seen the others.
    let are_known = !settings.main_columns().contains(&None);
    for (&index, cells) in unused {
        ignored.push(heading(index));
        let (title, word) = (table.title(index), table.setting("", index).word);
        let own = table.header.headings.get(index);
        // Links are often written as numbers.
        let is_link = own.is_some_and(|it| it.has_word(LINK_WORDS));
        // A program knows its frame's columns, but may expect a capacity or links among them to be read.
        let is_expected = is_link || own.is_some_and(Heading::is_capacity);
        let is_known = are_known || (table.origin == Origin::Frame && !is_expected);
        if is_known || cells.is_empty() || table.is_aside(index) {
            continue;
        }
        let (kind, remedy) = if cells.iter().all(|cell| says_yes(cell).is_some()) {
            let remedy = settings.spell_text("require_column", &word);
            ("yes-or-no marks", format!("use {remedy} to take the marked items, or "))
        } else if !is_link && 2 * cells.iter().filter(|cell| is_number(cell)).count() > cells.len()
        {
            let limit = settings.advisor().spell(&[Setting::bound("at_most", &word, "N")]);
            let copies = settings.spell_text("quantity_column", &word);
            ("amounts", format!("use {limit} to limit them, {copies} if they count copies, or "))
        } else if is_link || names_items(cells, names) {
            let [needs, excludes] =
                ["needs_column", "excludes_column"].map(|it| settings.spell_text(it, &word));
            ("the names of other items", format!("use {needs}, {excludes}, or "))
        } else {
            continue;
        };
        warnings.push(format!(
            "not used: {title}, which holds {kind}; {remedy}{} if that is right",
            ignore(&word)
        ));
    }
    let is_rule = |key: &&String| {
        let heading = Heading::new(key);
        !settings.ignores(key) && (heading.side().is_some() || heading.has_word(RULE_WORDS))
    };
    let keys = Vec::from_iter(table.other_keys.iter().filter(is_rule));
    if let Some(first) = keys.first() {
        let all = listed(keys.iter().map(|key| quoted(key)));
        warnings.push(format!(
            "not used: {all}, which may be a rule; use {} if it is none",
            ignore(first)
        ));
    }
    let is_listing = |key: &&String| LISTINGS.contains(&key.as_str()) && !settings.ignores(key);
    let labels = body.labelled.iter().map(|(labelled, _)| &labelled.label.text);
    warnings.extend(labels.chain(&table.other_keys).filter(is_listing).map(|key| {
        format!(
            "not used: {}; a file states only the rules, so ask for it when you solve",
            quoted(key)
        )
    }));
    (ignored, warnings)
}

/// Whether most of `cells` list items' names. A mere copy of the name column does not count.
fn names_items(cells: &[String], names: &Texts) -> bool {
    let first_part = |cell: &'_ String| {
        let first = cell.split([',', ';']).next().unwrap_or("");
        first.trim_matches(|c: char| c.is_whitespace() || "[]\"'".contains(c)).to_owned()
    };
    let wanted =
        HashSet::<String>::from_iter(cells.iter().map(first_part).filter(|it| !it.is_empty()));
    // Search only the first names, since millions would slow the reading.
    let names = || names.iter().take(100_000);
    let found = HashSet::<&str>::from_iter(names().filter(|name| wanted.contains(*name)));
    2 * found.len() > wanted.len() && !names().take(FIRST_CELLS).eq(cells)
}
