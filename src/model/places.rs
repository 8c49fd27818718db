//! The slots and the bins that a selection's items go into.

use std::collections::{BTreeMap, HashMap};

use super::columns::Labels;
use super::rule::Demand;
use super::statement::Model;
use crate::assign::{Packing, Seating, pack};
use crate::base::Round;
use crate::problem::NumberColumn;
use crate::{Decimal, Error, Result, Status};

/// The steps that deciding a selection's packing may take, which is some seconds' worth.
const MOST_PACKING_STEPS: u64 = 1 << 28;
/// Each copy is packed apart, so there may be no more than this.
pub(crate) const MOST_PACKED: u64 = 1 << 20;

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
    find(slot)
        .map(|only| vec![only])
        .or_else(|| (!is_open).then(|| slot.split('/').filter_map(find).collect()))
}

pub(crate) fn seating(labels: &Labels, slots: &[String]) -> Seating {
    let accepted = Vec::from_iter(slots.iter().map(|slot| accepted(labels, slot)));
    let (mut classes, mut accepting) = (HashMap::new(), Vec::new());
    let class_of = |item: usize| {
        *classes.entry(labels.of(item)).or_insert_with(|| {
            let accepts = |&slot: &usize| {
                accepted[slot]
                    .as_ref()
                    .is_none_or(|it| labels.of(item).iter().any(|own| it.contains(own)))
            };
            accepting.push((0..slots.len()).filter(accepts).collect());
            accepting.len() as u32 - 1
        })
    };
    Seating { class_of: (0..labels.len()).map(class_of).collect(), accepting, slots: slots.len() }
}

/// The bins of a selection, or `None` if it does not fit. `known` gives each copy's bin, if a search found them.
pub(super) fn bins(
    column: Option<&NumberColumn>,
    sizes: &[Decimal],
    taken: impl Iterator<Item = (usize, u64)> + Clone,
    known: Option<&[u16]>,
) -> Result<Option<Vec<Place>>> {
    let weight = |item: usize| column.map_or(1.into(), |column| column.get(item));
    let too_many = || {
        Error::InvalidArgument(format!(
            "bins take at most {MOST_PACKED} copies; lower the quantities"
        ))
    };
    taken
        .clone()
        .try_fold(0u64, |sum, it| sum.checked_add(it.1).filter(|&sum| sum <= MOST_PACKED))
        .ok_or_else(too_many)?;
    let copies =
        Vec::from_iter(taken.flat_map(|(item, copies)| std::iter::repeat_n(item, copies as usize)));
    let place = copies
        .iter()
        .map(|&item| weight(item))
        .filter(|it| !it.is_zero())
        .map(Decimal::last_place)
        .min()
        .unwrap_or(0);
    let units = |number: Decimal| number.signed_units(place, Round::Down).min(1 << 106);
    let mut steps = 0;
    let search = || {
        let (sizes, weights) = (
            Vec::from_iter(sizes.iter().map(|&it| units(it))),
            Vec::from_iter(copies.iter().map(|&it| units(weight(it)))),
        );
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
        let load = items.iter().fold(Decimal::ZERO, |sum, &item| sum.plus(weight(item), Round::Up));
        let items = items.chunk_by(usize::eq).map(|same| (same[0], same.len() as u64)).collect();
        (load <= sizes[at] && bin_of.len() == copies.len()).then(|| Place {
            name: (at + 1).to_string(),
            items,
            load: Some((load, sizes[at])),
        })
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
                let Some(&size) =
                    name.parse().ok().and_then(|number: usize| sizes.get(number.checked_sub(1)?))
                else {
                    return Some(format!("there is no bin {name}"));
                };
                let load = items.iter().fold(Decimal::ZERO, |sum, &(item, copies)| {
                    let weight = self.numbers(column).map_or(1.into(), |it| it.get(item));
                    sum.plus(weight.times(copies.into(), Round::Up), Round::Up)
                });
                (load > size).then(|| format!("bin {name} holds {load}, of {size}"))
            }
            Demand::Slots { column, slots } => {
                let alike =
                    Vec::from_iter(slots.iter().filter(|it| it.to_lowercase() == name).cloned());
                let seated = seating(self.labels(column), &alike).seat(items.iter().copied());
                let is_short = (seated.iter().flatten().count() as u64)
                    < items.iter().fold(0u64, |sum, it| sum.saturating_add(it.1));
                is_short.then(|| {
                    format!("the slots called {name:?} cannot take the items that are put there")
                })
            }
            _ => None,
        })
    }
}
