//! Labelled numbers, such as `Budget: 50` or a row `Max,,100,50`.

use super::fault::quoted;
use super::headings::Heading;
use super::numbers::{holds_number, is_measure};
use super::rows::{Field, FieldKind, Record};
use super::units::Unit;
use super::vocabulary::is_also_a_name;

/// A number outside the items, with its label.
#[derive(Clone, Debug)]
pub(crate) struct Labelled {
    pub label: Heading,
    pub text: String,
    pub kind: FieldKind,
    pub line: u64,
    /// The column that it stands under, if it has a cell of its own in the table's grid.
    pub column: Option<usize>,
    /// Whether it was put under that column on purpose, and does not merely follow its label.
    pub is_placed: bool,
}

impl Labelled {
    pub fn new(label: &str, Field { text, kind, line }: Field<'_>) -> Self {
        let label = label.trim_start_matches(['#', ' ']).trim_end_matches([':', '=', ' ']);
        let (label, text) = (Heading::new(label), text.chars().take(200).collect());
        Self { label, text, kind, line, column: None, is_placed: false }
    }

    /// Whether its label is a limit's, and could not be an item's name, as `Max` could.
    pub fn is_surely_limit(&self) -> bool {
        self.label.side().is_some() && !is_also_a_name(&self.label.text)
    }

    /// Clears its column, for a number that stands outside the table's grid.
    pub fn unplace(&mut self) {
        (self.column, self.is_placed) = (None, false);
    }

    pub fn cell(&self) -> Field<'_> {
        Field { text: &self.text, kind: self.kind, line: self.line }
    }

    pub fn describe(&self) -> String {
        let shown = quoted(if self.kind == FieldKind::Unsaved { "a formula" } else { &self.text });
        format!("{} ({}, line {})", quoted(&self.label.text), shown.replace('"', ""), self.line)
    }
}

/// Each number of the row with its label: the text before it in its own cell or to its left, or
/// else a limit's label anywhere in the row.
pub(super) fn labelled_numbers(row: &Record<'_>) -> Vec<Labelled> {
    let is_amount = |cell: Field<'_>| holds_number(cell) || is_measure(cell.text);
    let is_limit = |text: &str| Heading::new(text).side().is_some();
    let limit = row.filled().find(|cell| !is_amount(*cell) && is_limit(cell.text));
    let mut found: Vec<Labelled> = Vec::new();
    // The current label, its column, and where its numbers start in `found`.
    let mut label = limit.map(|cell| (cell.text.to_owned(), usize::MAX, 0));
    for (column, cell) in row.cells().enumerate().filter(|(_, cell)| !cell.is_blank()) {
        let inline = cell.text.split_once([':', '=']);
        let inline = inline.map(|(label, text)| (label, Field { text: text.trim(), ..cell }));
        match (&mut label, Unit::from_words(cell.text)) {
            (None, _) if is_amount(cell) => {}
            (Some((text, at, first)), _) if is_amount(cell) => {
                let is_placed = column != at.wrapping_add(1) || found.len() > *first;
                found.push(Labelled { column: Some(column), ..Labelled::new(text, cell) });
                found[*first..].iter_mut().for_each(|number| number.is_placed = is_placed);
            }
            _ if inline.is_some_and(|(_, amount)| is_amount(amount)) => {
                found.extend(inline.map(|(label, amount)| Labelled::new(label, amount)));
                label = None;
            }
            // The unit may have a cell of its own, after the number or before it.
            (Some((_, _, first)), Some(unit)) if found.len() > *first => found
                .last_mut()
                .into_iter()
                .for_each(|last| _ = last.label.unit.get_or_insert(unit.clone())),
            (Some((text, at, _)), Some(_)) if *at < column => {
                (*text, *at) = (format!("{text} ({})", cell.text), column)
            }
            // A note may stand between a limit's label and its numbers.
            (Some((text, at, first)), _)
                if *at < column && found.len() == *first && is_limit(text) => {}
            _ => label = Some((cell.text.into(), column, found.len())),
        }
    }
    found
}
