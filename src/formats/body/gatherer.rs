//! Reads an item's cells, and adds them to the columns.

use std::collections::BTreeMap;

use super::amounts::Amounts;
use super::doubt::{Doubt, Reason, Suspect};
use super::places::Places;
use crate::formats::column::{ColumnScale, Texts};
use crate::formats::fault::{Fault, Parsed, Placed, fault, quoted};
use crate::formats::labels::Labelled;
use crate::formats::measure::Measure;
use crate::formats::numbers::{Numbers, holds_number};
use crate::formats::rows::{Field, FieldKind, MOST_CELLS, MOST_ITEMS, Record};
use crate::formats::settings::{Blanks, DecimalMark, lease_for_reading};
use crate::formats::table::{Origin, Table};
use crate::platform::memory::{Lease, Memory};
use crate::{Decimal, problem};

/// The cells kept from each column: enough to tell what an unused column holds, for a warning.
pub(crate) const FIRST_CELLS: usize = 50;
const UNLIMITED: [&str; 5] = ["inf", "infinity", "infinite", "unlimited", "∞"];

/// The columns to read.
#[derive(Default)]
pub(crate) struct Wanted<'a> {
    /// The numeric columns, each with its name in messages.
    pub numbers: Vec<(usize, &'a str)>,
    /// How many of those, from the first, may not be blank.
    pub required: usize,
    pub texts: Vec<usize>,
    /// The column of item names, if any. It must be first in `texts`.
    pub name: Option<usize>,
    pub quantity: Option<usize>,
    /// A column that may hold the capacity, once or in every row.
    pub capacity: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Body {
    pub items: usize,
    /// The rows under the header, items or not.
    pub rows: usize,
    pub numbers: Vec<(problem::NumberColumn, ColumnScale)>,
    pub texts: Vec<Texts>,
    pub has_names: bool,
    /// Each item's copies, or empty if the file gives none. `u64::MAX` is unlimited.
    pub quantities: Vec<u64>,
    /// The labelled numbers outside the items, each with its parsed amount or its error.
    pub labelled: Vec<(Labelled, Placed<Measure>)>,
    /// Whether the capacity column holds different numbers, and so is not a capacity after all.
    pub capacity_varies: bool,
    /// The first [`FIRST_CELLS`] non-blank cells of each column.
    pub first_cells: BTreeMap<usize, Vec<String>>,
    pub(super) suspects: Vec<Suspect>,
    pub doubts: Vec<Doubt>,
    pub places: Places,
    pub decimal_mark: Option<DecimalMark>,
    pub notes: Vec<String>,
}

pub(super) struct Gatherer<'g, 'a> {
    table: &'g Table,
    pub wanted: &'g Wanted<'g>,
    pub body: Body,
    /// The current row's numbers.
    row: Vec<Decimal>,
    /// The position in `row` of the first required number that is blank.
    pub lacking: Option<usize>,
    /// For each numeric column, the column that holds its unit, if any.
    unit_columns: Vec<Option<usize>>,
    /// For each numeric column, its numbers if the table holds them as such and they need no unit.
    stored: Vec<Option<&'g [Decimal]>>,
    /// The columns that have fewer than [`FIRST_CELLS`] cells kept so far.
    unseen: Vec<usize>,
    /// The first number in the capacity's column.
    column_capacity: Option<Labelled>,
    numbers: &'g mut Numbers,
    amounts: &'g mut [Amounts<'a>],
    lease: Lease<'g>,
}

impl<'g, 'a> Gatherer<'g, 'a> {
    pub fn new(
        table: &'g Table,
        wanted: &'g Wanted<'g>,
        numbers: &'g mut Numbers,
        amounts: &'g mut [Amounts<'a>],
        memory: &'g Memory,
    ) -> Self {
        let count = wanted.numbers.len();
        let body = Body {
            numbers: vec![Default::default(); count],
            texts: vec![Texts::default(); wanted.texts.len()],
            has_names: wanted.name.is_some(),
            ..Body::default()
        };
        let stored = |&(index, _): &(usize, _)| {
            table.rows.numbers(index).filter(|_| table.unit_column(index).is_none())
        };
        let mut this = Self {
            table,
            wanted,
            body,
            row: vec![Decimal::ZERO; count],
            lacking: None,
            unit_columns: wanted.numbers.iter().map(|column| table.unit_column(column.0)).collect(),
            stored: wanted.numbers.iter().map(stored).collect(),
            unseen: Vec::new(),
            column_capacity: None,
            numbers,
            amounts,
            lease: lease_for_reading(memory),
        };
        this.widen(table.header.headings.len());
        let unread = this.unread();
        this.unseen.retain(|index| !unread.contains(index));
        this
    }

    /// The columns whose text is not needed, since they are wanted only for their stored numbers.
    pub fn unread(&self) -> Vec<usize> {
        let Wanted { numbers, texts, quantity, .. } = self.wanted;
        let stored = numbers.iter().zip(&self.stored).filter(|it| it.1.is_some()).map(|it| it.0.0);
        stored.filter(|index| !texts.contains(index) && *quantity != Some(*index)).collect()
    }

    fn widen(&mut self, width: usize) {
        for index in
            (self.body.first_cells.len()..width).filter(|_| self.table.origin != Origin::Layout)
        {
            self.body.first_cells.insert(index, Vec::new());
            self.unseen.push(index);
        }
    }

    /// Reads the row's numbers into `self.row`, with 0 for a blank, and returns how many are blank.
    #[inline]
    pub fn read_numbers(&mut self, row: &Record<'_>) -> Parsed<usize> {
        let mut blanks = 0;
        self.lacking = None;
        for (place, &(index, _)) in self.wanted.numbers.iter().enumerate() {
            let (amounts, unit) = (&mut self.amounts[place], self.unit_columns[place]);
            if let Some(stored) = self.stored[place] {
                self.row[place] = stored[self.body.rows];
                continue;
            } else if unit.is_none()
                && let Some(whole) = amounts.read_plain(row.plain_bytes(index))
            {
                self.row[place] = whole.into();
                continue;
            }
            let cell = row.cell(index);
            self.row[place] = match unit.map(|unit| row.cell(unit).text) {
                _ if cell.is_blank() => {
                    blanks += 1;
                    self.lacking = self.lacking.or((place < self.wanted.required).then_some(place));
                    Decimal::ZERO
                }
                Some(unit)
                    if cell
                        .text
                        .bytes()
                        .all(|it| it.is_ascii_digit() || b"-.,' ".contains(&it)) =>
                {
                    amounts.read(
                        Field { text: format!("{} {unit}", cell.text).trim(), ..cell },
                        self.numbers,
                    )?
                }
                _ => amounts.read(cell, self.numbers)?,
            };
        }
        Ok(blanks)
    }

    /// Forgets the units first seen in `row`, which turned out not to be an item.
    pub fn forget(&mut self, row: &Record<'_>) {
        self.amounts.iter_mut().for_each(|amounts| amounts.forget(row.line));
    }

    /// The error for a row whose required number at `place` is blank.
    pub fn blank_fault(&self, place: usize, row: &Record<'_>) -> Fault {
        let what = self.wanted.numbers.get(place).map_or("table", |column| column.1);
        let [zero, skip] =
            [Blanks::Zero, Blanks::Skip].map(|it| self.table.settings.retry("blanks", it));
        let advice = format!(
            "fill it in, or use `{zero}` to take it as 0, or `{skip}` to leave the row out"
        );
        let line =
            self.wanted.numbers.get(place).map_or(row.line, |column| row.cell(column.0).line);
        Fault::At(line, format!("the cell in the {what} is blank; {advice}"))
    }

    #[inline]
    fn quantity(&mut self, row: &Record<'_>) -> Parsed<Option<u64>> {
        let Some(cell) =
            self.wanted.quantity.map(|index| row.cell(index)).filter(|cell| !cell.is_empty())
        else {
            return Ok(None);
        };
        if cell.is_blank() {
            return Ok(Some(0));
        } else if UNLIMITED.iter().any(|word| cell.text.eq_ignore_ascii_case(word)) {
            return Ok(Some(u64::MAX));
        }
        let (number, affixes) = self.numbers.read(cell, "quantity")?;
        let is_bare = affixes.currency.is_none() && ["", "x", "pcs"].contains(&affixes.word);
        match number.to_u64().filter(|_| is_bare) {
            None => fault!(
                cell.line,
                "the quantity {} is not a whole number from 0, or inf",
                quoted(cell.text).replace('"', "")
            ),
            copies => Ok(copies),
        }
    }

    #[inline]
    pub fn push(&mut self, row: &Record<'_>) -> Parsed<()> {
        let quantity = self.quantity(row)?;
        if self.body.items as u64 == MOST_ITEMS {
            return fault!(
                row.line,
                "this is item {}, and the limit is {MOST_ITEMS}",
                self.body.items + 1
            );
        }
        for ((column, _), &number) in self.body.numbers.iter_mut().zip(&self.row) {
            column.push_leased(number, &mut self.lease)?;
        }
        for (texts, &index) in self.body.texts.iter_mut().zip(&self.wanted.texts) {
            let cell = Some(row.cell(index))
                .filter(|cell| !cell.is_empty() && cell.kind != FieldKind::Unsaved);
            texts.push(cell.map_or("", |cell| cell.text), &mut self.lease)?;
        }
        if quantity.is_some() || !self.body.quantities.is_empty() {
            let missing = self.body.items + 1 - self.body.quantities.len();
            self.lease.reserve(&mut self.body.quantities, missing)?;
            self.body.quantities.resize(self.body.items, 1);
            self.body.quantities.push(quantity.unwrap_or(1));
        }
        self.body.places.push(self.body.items, self.body.rows, row.line, &mut self.lease)?;
        self.body.items += 1;
        if !self.unseen.is_empty()
            || (self.table.origin == Origin::Sheet && row.spans.len() > self.body.first_cells.len())
        {
            self.keep_first_cells(row);
        }
        if let Some(index) = self.wanted.capacity.filter(|&index| !row.is_empty_at(index)) {
            self.add_column_capacity(index, row.cell(index));
        }
        Ok(())
    }

    fn keep_first_cells(&mut self, row: &Record<'_>) {
        self.widen(row.spans.len());
        self.unseen.retain(|&index| {
            let Some(cell) = Some(row.cell(index)).filter(|cell| !cell.is_blank()) else {
                return true;
            };
            let cells = self.body.first_cells.entry(index).or_default();
            cells.push(cell.text.chars().take(200).collect());
            cells.len() < FIRST_CELLS
        });
    }

    /// Records that the next row to be pushed may not be an item.
    pub fn doubt(&mut self, reason: Reason) -> Parsed<()> {
        self.lease.reserve(&mut self.body.doubts, 1)?;
        self.body.doubts.push(Doubt { item: self.body.items, reason });
        Ok(())
    }

    pub fn suspect(&mut self, suspect: Suspect) -> Parsed<()> {
        self.lease.reserve(&mut self.body.suspects, 1)?;
        self.body.suspects.push(suspect);
        Ok(())
    }

    pub fn add_all(&mut self, all: impl IntoIterator<Item = Labelled>) {
        for labelled in
            all.into_iter().take((MOST_CELLS + 1).saturating_sub(self.body.labelled.len()))
        {
            // Only limits count as evidence of the file's decimal mark.
            let mut apart = Numbers::default();
            let numbers =
                if labelled.label.side().is_some() { &mut *self.numbers } else { &mut apart };
            let measure = match numbers.read(labelled.cell(), "limit") {
                Ok((amount, affixes)) => Ok(Measure::in_file(amount, affixes, &labelled)),
                Err(Fault::At(line, message)) => Err((line, message)),
                Err(Fault::Other(error)) => Err((labelled.line, error.to_string())),
            };
            self.body.labelled.push((labelled, measure));
        }
    }

    /// Notes an item's cell in the column that may hold the capacity.
    fn add_column_capacity(&mut self, index: usize, cell: Field<'_>) {
        if self.column_capacity.is_none() && !holds_number(cell) && !cell.text.ends_with('%') {
            return;
        }
        let heading = self.table.heading(index).unwrap_or_default();
        let first = self.column_capacity.get_or_insert_with(|| Labelled {
            column: Some(index),
            ..Labelled::new(heading, cell)
        });
        let mut read = |cell| self.numbers.read(cell, "capacity").map(|(number, _)| number).ok();
        self.body.capacity_varies |= first.text != cell.text && read(first.cell()) != read(cell);
    }

    pub fn finish(mut self) -> Parsed<Body> {
        let capacity = self.column_capacity.take().filter(|_| !self.body.capacity_varies);
        self.add_all(capacity);
        match self.body.labelled.get(MOST_CELLS) {
            Some((last, _)) => fault!(
                last.line,
                "more than {MOST_CELLS} numbers stand outside the items, which is the limit"
            ),
            None => Ok(self.body),
        }
    }
}
