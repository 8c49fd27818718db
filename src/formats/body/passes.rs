//! Reads a table's rows in up to four passes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::amounts::Amounts;
use super::gatherer::{Body, Gatherer, Wanted};
use super::sift::sift;
use super::walk::walk;
use crate::Result;
use crate::formats::column::{Cells, Column, ColumnScale};
use crate::formats::fault::Parsed;
use crate::formats::numbers::Numbers;
use crate::formats::settings::{DecimalMark, Totals};
use crate::formats::table::{Origin, Table};

/// Reads the rows once, and again if that showed decimal commas, units that need converting, or
/// rows that may not be items.
pub(crate) fn read(table: &Table, wanted: &Wanted<'_>) -> Parsed<Body> {
    let settings = &*table.settings;
    let new_numbers = |mark| Numbers::new(mark, table.origin == Origin::Delimited(b';'));
    let new_amounts =
        |&(index, what): &(usize, _)| Amounts::new(&table.header.headings[index], what);
    let (mut numbers, mut amounts) = (
        new_numbers(settings.decimal_mark),
        Vec::from_iter(wanted.numbers.iter().map(new_amounts)),
    );
    let read_once =
        |numbers: &mut Numbers, amounts: &mut [Amounts<'_>], verdicts: &BTreeMap<_, _>| {
            let memory = settings.memory();
            walk(table, Gatherer::new(table, wanted, numbers, amounts, &memory), verdicts)
        };
    let mut outcome = read_once(&mut numbers, &mut amounts, &BTreeMap::new());
    let mark = numbers.settled_mark(outcome.is_ok(), settings)?;
    if numbers.misread(mark) {
        (numbers, amounts) =
            (new_numbers(mark), Vec::from_iter(wanted.numbers.iter().map(new_amounts)));
        drop(outcome);
        outcome = read_once(&mut numbers, &mut amounts, &BTreeMap::new());
    }
    let settled = amounts.iter_mut().map(Amounts::settle).collect::<Parsed<Vec<_>>>()?;
    if settled.iter().any(|&(_, converts)| converts) {
        drop(outcome);
        outcome = read_once(&mut numbers, &mut amounts, &BTreeMap::new());
    }
    let mut body = outcome?;
    // JSON may have a row of totals too, but it is looked for only if some row is suspect.
    let is_sifted =
        table.is_by_hand() || (table.origin == Origin::Json && !body.suspects.is_empty());
    let verdicts = if is_sifted && settings.totals != Some(Totals::Keep) {
        sift(&body)
    } else {
        BTreeMap::new()
    };
    if !verdicts.is_empty() {
        drop(body);
        body = read_once(&mut numbers, &mut amounts, &verdicts)?;
    }
    for (column, (scale, _)) in body.numbers.iter_mut().zip(settled) {
        let is_open = mark.is_none() && table.origin == Origin::Delimited(b';');
        column.1 =
            ColumnScale { has_decimal_comma: mark == Some(DecimalMark::Comma) || is_open, ..scale };
    }
    body.decimal_mark = mark;
    body.notes.extend(mark.map(|mark| format!("decimal {mark}")));
    Ok(body)
}

impl Table {
    /// Reads the columns with these headings, or numbers from 1, and returns them with notes on the
    /// reading. A mostly numeric column must have a number in every row. Totals, comments and later
    /// sections are left out, as for an [`Instance`](crate::formats::Instance).
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) names the line and what was found there; or memory is
    /// too short.
    pub fn columns(&self, names: &[&str]) -> Result<(Vec<Column>, Vec<String>)> {
        let read_all = || {
            let (samples, mut wanted, mut order) = (self.samples(), Wanted::default(), Vec::new());
            let titles = Vec::from_iter(names.iter().map(|name| format!("column {name:?}")));
            for (name, title) in names.iter().zip(&titles) {
                let index = self.column_named(name, "column")?;
                order.push((self.header.headings[index].text.clone(), samples[index].is_numeric));
                if samples[index].is_numeric {
                    wanted.numbers.push((index, title))
                } else {
                    wanted.texts.push(index)
                }
            }
            (wanted.required, wanted.name) = (wanted.numbers.len(), wanted.texts.first().copied());
            let body = read(self, &wanted)?;
            if let Some(doubt) = body.doubts.first() {
                let name = body.texts.first().and_then(|names| names.get(doubt.item));
                return Err(doubt.fault(&self.settings, body.places.of(doubt.item).1, name, ""));
            }
            let mut numbers = body
                .numbers
                .into_iter()
                .map(|(numbers, scale)| Cells::Numbers(Arc::new(numbers), scale));
            let mut texts = body.texts.into_iter().map(Cells::Texts);
            let columns = order.into_iter().filter_map(|(heading, is_numeric)| {
                Some(Column {
                    heading,
                    cells: if is_numeric { numbers.next() } else { texts.next() }?,
                })
            });
            Ok((columns.collect(), body.notes))
        };
        read_all().map_err(|fault| self.error(fault))
    }
}
