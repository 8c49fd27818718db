//! Works out which items a selection file refers to.

use std::borrow::Cow;
use std::collections::HashMap;

use clap::ValueEnum;

use super::args::SolverArgs;
use super::input::bare_reader;
use super::listing::{Complaint, Entry, Listing};
use super::text::{counted, spreadsheet_text};
use crate::formats::{CHOSEN, EditedPlan, Instance, Reader, quoted};
use crate::model::Demand;
use crate::platform::memory::Memory;
use crate::{Decimal, Error, Model, Result};

/// Memory needed for each item: its count, its entry in `picks`, and its share of the evaluation.
const BYTES_PER_ITEM: u64 = 56;
/// Memory needed for each name: its entry in a hash map that may be half empty.
const BYTES_PER_NAME: u64 = 96;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Notation {
    /// Indices counted from 0
    Indices,
    /// Indices counted from 1
    FromOne,
    /// One number for each item: 0 or 1, or how many copies
    Counts,
    /// The items' names
    Names,
}

type NameOf<'a> = &'a dyn Fn(usize) -> Option<&'a str>;

/// A selection read from a file, and the value that the file claims for it, if any.
pub struct Claim {
    pub picks: Vec<(usize, u64)>,
    value: Option<Decimal>,
    /// Where an annotated table puts the items.
    places: EditedPlan,
    reading: &'static str,
    file: String,
}

impl Claim {
    /// Turns `error` into an input error that names the selection's file.
    pub fn blame(&self, error: &Error) -> Error {
        Error::Input { file: self.file.clone(), line: None, message: error.to_string() }
    }

    /// A message if the file claims a value other than the true one.
    pub fn fault_of_value(&self, value: Decimal) -> Option<String> {
        // A fractional value was probably summed in floats, so allow a relative error of 1e-9.
        let is_whole = |number: Decimal| number.max(-number).to_u64().is_some();
        let is_far = |claimed: Decimal| (claimed.to_f64() / value.to_f64() - 1.0).abs() > 1e-9;
        let differs =
            |&it: &Decimal| it != value && ((is_whole(it) && is_whole(value)) || is_far(it));
        let claimed = self.value.filter(differs)?;
        Some(format!("the selection is worth {value}, not the {claimed} that it claims"))
    }

    /// A message if the file puts items into a slot or a bin that cannot take them.
    pub fn fault_of_places(&self, model: &Model) -> Option<String> {
        let rules = || model.rules().iter().map(|rule| rule.demand());
        let has_slots_once = rules().filter(|it| matches!(it, Demand::Slots { .. })).count() == 1;
        let fault = rules().find_map(|rule| match rule {
            Demand::Slots { .. } if has_slots_once => model.misplacement(rule, &self.places.slots),
            Demand::Bins { .. } => model.misplacement(rule, &self.places.bins),
            _ => None,
        });
        fault.map(|fault| format!("{fault}, though the same items can be placed in another way"))
    }

    pub fn field(&self) -> (&'static str, String) {
        ("Selection", format!("{}, read as {}", counted(self.picks.len(), "item"), self.reading))
    }
}

fn claim(file: String, counts: Vec<u64>, value: Option<Decimal>, reading: &'static str) -> Claim {
    let picks = counts.into_iter().enumerate().filter(|&(_, copies)| copies > 0).collect();
    Claim { picks, value, places: EditedPlan::default(), reading, file }
}

/// Whether it is a workbook, or has the heading that `solve --annotate` writes.
pub fn is_annotated(bytes: &[u8]) -> bool {
    let first = Reader::new().text("", bytes[..bytes.len().min(1 << 16) & !1].into());
    let is_heading = |cell: &str| {
        let cell = cell.trim_matches(['"', ' ']).to_lowercase();
        cell.strip_prefix(CHOSEN).is_some_and(|rank| ["", " 1"].contains(&rank))
    };
    let is_header = |line: &str| {
        let cells = || line.split([',', ';', '\t']);
        cells().count() > 1 && cells().any(is_heading)
    };
    Reader::new().is_workbook(bytes)
        || first.is_ok_and(|text| !text.starts_with(['{', '[']) && text.lines().any(is_header))
}

pub fn read_annotated(
    file: String,
    bytes: Vec<u8>,
    instance: &Instance,
    solver: &SolverArgs,
) -> Result<Claim> {
    let mut places = instance.read_plan(&bare_reader(solver), &file, bytes)?;
    let counts = std::mem::take(&mut places.counts);
    Ok(Claim { places, ..claim(file, counts, None, "the table's first column of choices") })
}

pub fn read(
    file: String,
    bytes: Vec<u8>,
    notation: Option<Notation>,
    instance: &Instance,
    solver: &SolverArgs,
) -> Result<Claim> {
    let complain = |(line, message): Complaint| Error::Input { file: file.clone(), line, message };
    let (text, count) = (bare_reader(solver).text(&file, bytes)?, instance.model().len());
    let listing = Listing::new(&text, notation == Some(Notation::Names)).map_err(complain)?;
    let stated = listing
        .names_items()
        .map(|by_name| if by_name { Notation::Names } else { Notation::Indices });
    let notation =
        notation.or(stated).map_or_else(|| detect(&listing, count), Ok).map_err(complain)?;
    let each = BYTES_PER_ITEM + if notation == Notation::Names { BYTES_PER_NAME } else { 0 };
    Memory::new(solver.memory_limit, true).lease(count as u64 * each)?;
    let counts =
        resolve(&listing, notation, &|index| instance.item_name(index), count).map_err(complain)?;
    let reading = match notation {
        Notation::Indices => "indices from 0",
        Notation::FromOne => "indices from 1",
        Notation::Counts => "one count for each item",
        Notation::Names => "names",
    };
    Ok(claim(file, counts, listing.claimed, reading))
}

fn whole(entry: &Entry<'_>) -> Option<u64> {
    entry.text.parse::<Decimal>().ok()?.to_u64()
}

fn detect(listing: &Listing<'_>, count: usize) -> Result<Notation, Complaint> {
    let (mut entries, mut zeros, mut ones, mut has_names) = (0, 0, 0, false);
    listing.visit(&mut |entry| {
        has_names = has_names || entry.text.parse::<Decimal>().is_err();
        let number = if has_names { None } else { whole(&entry) };
        entries += 1;
        zeros += usize::from(number == Some(0));
        ones += usize::from(number == Some(1));
        Ok(())
    })?;
    let is_bits = entries == count && zeros + ones == count;
    // Indices cannot repeat, so only the shortest lists read both ways.
    match (is_bits, zeros == 1 && ones <= 1) {
        _ if has_names => Ok(Notation::Names),
        (true, true) => Err((None, "this could be indices, or a 0 or 1 for each item; pass --notation indices or --notation counts".into())),
        (true, false) => Ok(Notation::Counts),
        (false, _) => Ok(Notation::Indices),
    }
}

/// Maps each name, as `solve` writes it, to its item, or to `None` if several items share it.
fn names(name_of: NameOf<'_>) -> HashMap<Cow<'_, str>, Option<usize>> {
    let mut names = HashMap::new();
    for (index, name) in (0..).map_while(|index| Some((index, name_of(index)?))) {
        names
            .entry(spreadsheet_text(name))
            .and_modify(|found| *found = None)
            .or_insert(Some(index));
    }
    names
}

/// The copies that are taken of each item.
fn resolve(
    listing: &Listing<'_>,
    notation: Notation,
    name_of: NameOf<'_>,
    count: usize,
) -> Result<Vec<u64>, Complaint> {
    let names = if notation == Notation::Names { names(name_of) } else { HashMap::new() };
    let first = u64::from(notation == Notation::FromOne);
    let pick = |place: usize, entry: &Entry<'_>| match notation {
        Notation::Counts => {
            whole(entry).map(|copies| (place, copies)).ok_or_else(|| "expected a count".to_owned())
        }
        Notation::Names => match names.get(&*spreadsheet_text(entry.text)) {
            Some(Some(index)) => Ok((*index, entry.copies)),
            Some(None) => Err("several items have this name, so give indices".to_owned()),
            None => Err("expected an index or an item's name".to_owned()),
        },
        _ => {
            let index = whole(entry)
                .and_then(|index| index.checked_sub(first))
                .filter(|&index| index < count as u64);
            index.map(|index| (index as usize, entry.copies)).ok_or_else(|| {
                format!("expected an index of {count} items counted from {first} (--notation says how they are written)")
            })
        }
    };
    let (mut counts, mut entries) = (vec![0u64; count], 0);
    listing.visit(&mut |entry| {
        let complain = |expected| (entry.line, format!("{expected}, found {}", quoted(entry.text)));
        let (index, copies) = pick(entries, &entry).map_err(complain)?;
        if let Some(total) = counts.get_mut(index) {
            *total = total.saturating_add(copies);
        }
        entries += 1;
        Ok(())
    })?;
    if notation == Notation::Counts && entries != count {
        return Err((None, format!("found {entries} counts for {count} items")));
    }
    Ok(counts)
}
