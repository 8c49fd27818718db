//! The slots and the bins that a selection's items go into.

use std::collections::{BTreeMap, HashMap};

use super::columns::Labels;
use super::rule::Demand;
use super::statement::Model;
use crate::assign::{Packing, Seating, pack};
use crate::base::Round;
use crate::{Decimal, Error, Result, Status};

/// The steps that deciding a selection's packing may take, which is some seconds' worth.
const MOST_PACKING_STEPS: u64 = 1 << 28;
/// Each copy is packed apart, so there may be no more than this.
const MOST_PACKED: u64 = 1 << 20;

pub(crate) fn check_packed(copies: impl Iterator<Item = u64>) -> Result<()> {
    let advice = || format!("bins take at most {MOST_PACKED} copies; lower the quantities");
    let are_few = copies.fold(0, u64::saturating_add) <= MOST_PACKED;
    if are_few { Ok(()) } else { Err(Error::InvalidArgument(advice())) }
}

/// A slot or a bin, and what a selection puts in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The slot as it was given, or the bin's number from 1.
    pub name: String,
    /// The index of each item in it, ascending, and its copies there.
    pub items: Vec<(usize, u64)>,
    /// For a bin, the total that it holds, and its size.
    pub load: Option<(Decimal, Decimal)>,
}

/// The groups that a slot accepts, or `None` if it accepts every item.
pub(super) fn accepted(labels: &Labels, slot: &str) -> Option<Vec<u32>> {
    let find = |name: &str| labels.find(name.trim()).map(|at| at as u32);
    let is_open = slot.trim().eq_ignore_ascii_case("any");
    let listed = || (!is_open).then(|| slot.split('/').filter_map(find).collect());
    find(slot).map(|only| vec![only]).or_else(listed)
}

pub(crate) fn seating(labels: &Labels, slots: &[String]) -> Seating {
    let accepted = Vec::from_iter(slots.iter().map(|slot| accepted(labels, slot)));
    let (mut classes, mut accepting) = (HashMap::new(), Vec::new());
    let class_of = |item: usize| {
        *classes.entry(labels.of(item)).or_insert_with(|| {
            let has_any = |groups: &Vec<u32>| labels.of(item).iter().any(|it| groups.contains(it));
            let accepts = |&slot: &usize| accepted[slot].as_ref().is_none_or(has_any);
            accepting.push((0..slots.len()).filter(accepts).collect());
            accepting.len() as u32 - 1
        })
    };
    Seating { class_of: (0..labels.len()).map(class_of).collect(), accepting, slots: slots.len() }
}

/// The bins of a selection, or `None` if it does not fit. `known` gives each copy's bin, if a search found them.
pub(super) fn bins(
    (model, column): (&Model, &str),
    sizes: &[Decimal],
    taken: impl Iterator<Item = (usize, u64)> + Clone,
    known: Option<&[u16]>,
) -> Result<Option<Vec<Place>>> {
    check_packed(taken.clone().map(|it| it.1))?;
    let copies = Vec::from_iter(taken.flat_map(|it| std::iter::repeat_n(it.0, it.1 as usize)));
    let weights = || copies.iter().map(|&item| model.number(column, item));
    let place = Decimal::finest_place(weights()).unwrap_or(0);
    let units = |number: Decimal| number.signed_units(place, Round::Down).min(1 << 106);
    let mut steps = 0;
    let search = || {
        let sizes = Vec::from_iter(sizes.iter().copied().map(units));
        let weights = Vec::from_iter(weights().map(units));
        pack(&sizes, &weights, &mut |more| {
            steps += more;
            steps < MOST_PACKING_STEPS
        })
    };
    let bin_of = match known.map_or_else(search, |known| Packing::Found(known.into())) {
        Packing::Found(bin_of) => bin_of,
        Packing::Impossible => return Ok(None),
        Packing::Undecided => return Err(Error::Interrupted(Status::WorkLimit)),
    };
    let mut items = vec![Vec::new(); sizes.len()];
    copies.iter().zip(&bin_of).for_each(|(&item, &bin)| items[bin as usize].push(item));
    let bin = |(at, items): (usize, Vec<usize>)| {
        let items = Vec::from_iter(items.chunk_by(usize::eq).map(|it| (it[0], it.len() as u64)));
        let load = model.total(column, items.iter().copied());
        let place = Place { name: (at + 1).to_string(), items, load: Some((load, sizes[at])) };
        (load <= sizes[at] && bin_of.len() == copies.len()).then_some(place)
    };
    Ok(items.into_iter().enumerate().map(bin).collect())
}

impl Model {
    /// Why these copies of items cannot be in the slots or bins of these names, if they cannot.
    pub(crate) fn misplacement(
        &self,
        rule: &Demand,
        stated: &[(usize, String, u64)],
    ) -> Option<String> {
        let mut places = BTreeMap::<&str, Vec<_>>::new();
        stated.iter().for_each(|it| places.entry(&it.1).or_default().push((it.0, it.2)));
        places.into_iter().find_map(|(name, items)| match rule {
            Demand::Bins { column, sizes } => {
                let size = name.parse().ok().and_then(|it: usize| sizes.get(it.checked_sub(1)?));
                let Some(&size) = size else { return Some(format!("there is no bin {name}")) };
                let load = self.total(column, items.into_iter());
                (load > size).then(|| format!("bin {name} holds {load}, of {size}"))
            }
            Demand::Slots { column, slots } => {
                let alike =
                    Vec::from_iter(slots.iter().filter(|it| it.to_lowercase() == name).cloned());
                let seated = seating(self.labels(column), &alike).seat(items.iter().copied());
                let copies = items.iter().map(|it| it.1).fold(0, u64::saturating_add);
                let fault =
                    format!("the slots called {name:?} cannot take the items that are put there");
                ((seated.iter().flatten().count() as u64) < copies).then_some(fault)
            }
            _ => None,
        })
    }
}
