//! Turns a problem's numbers into 64-bit integers: exactly where the digits allow, and with a
//! known direction of rounding where they do not.

use super::column::{Data, NumberColumn};
use crate::base::{Item, Round, bundle_sizes, total_value};
use crate::proof::Scale;
use crate::{Decimal, Error, Result};

/// Rounded totals stay below this, which leaves the search's bounds some spare bits.
const ROUNDED_TOTAL: u128 = 1 << 60;

#[derive(Clone, Debug)]
pub(crate) struct Grid {
    value_place: i32,
    /// Weights are counted in units of ten to this power.
    pub weight_place: i32,
    pub capacity: u64,
    /// The most by which rounding can overstate a selection's value, in value units.
    pub value_error: u64,
    pub weights_rounded: bool,
}

/// A problem as the methods take it.
pub(crate) struct Items {
    pub items: Vec<Item>,
    /// Items that weigh nothing on the grid, and so are always taken.
    pub weightless: Vec<Item>,
    /// For each id, its index and number of copies. Empty where ids are indices.
    bundles: Vec<(u32, u64)>,
}

impl Items {
    pub fn weightless_value(&self) -> u64 {
        total_value(&self.weightless)
    }

    /// Converts the items' values to units of `10^place`, and adds the weightless items' value.
    pub fn scale(&self, grid: &Grid, place: i32) -> Scale {
        let scale = grid.scale(place);
        Scale { offset: scale.outer(self.weightless_value().into()), ..scale }
    }

    /// The index in the problem of the item that `id` is copies of.
    pub fn index(&self, id: u32) -> usize {
        self.bundles.get(id as usize).map_or(id, |bundle| bundle.0) as usize
    }

    pub fn copies(&self, id: u32) -> u64 {
        self.bundles.get(id as usize).map_or(1, |bundle| bundle.1)
    }

    /// The indices that `ids` and the weightless items stand for, ascending, each with its number
    /// of copies.
    pub fn resolve(&self, ids: &[u32]) -> (Vec<usize>, Vec<u64>) {
        let indices =
            ascending(ids.iter().copied().chain(self.weightless.iter().map(|item| item.id)));
        if self.bundles.is_empty() {
            let counts = vec![1; indices.len()];
            return (indices, counts);
        }
        let of_one_item = indices.chunk_by(|&a, &b| self.bundles[a].0 == self.bundles[b].0);
        let copies = |ids: &[usize]| ids.iter().map(|&id| self.bundles[id].1).sum::<u64>();
        of_one_item.map(|ids| (self.bundles[ids[0]].0 as usize, copies(ids))).unzip()
    }
}

/// Sorts ids through a bitset, which is faster. A repeated id comes out once, so the check of totals fails.
fn ascending(ids: impl Iterator<Item = u32> + Clone) -> Vec<usize> {
    let length = ids.clone().max().map_or(0, |most| most as usize / 64 + 1);
    let (mut few, mut many) = ([0u64; 4], Vec::new());
    let words = few.get_mut(..length).unwrap_or_else(|| {
        many.resize(length, 0);
        &mut many
    });
    let mut sorted = Vec::with_capacity(ids.size_hint().0);
    ids.for_each(|id| words[id as usize / 64] |= 1 << (id % 64));
    for (first, mut word) in (0..).step_by(64).zip(words.iter().copied()) {
        sorted.extend((0..word.count_ones()).map(|_| {
            let id = first + word.trailing_zeros() as usize;
            word &= word - 1;
            id
        }));
    }
    sorted
}

impl Grid {
    pub(super) fn new(data: &Data, capacity: Decimal) -> Result<Self> {
        Self::for_weights(&data.weights, capacity).with_values(data, capacity)
    }

    /// For data with the same weights and capacity as this grid's.
    pub(super) fn with_values(&self, data: &Data, capacity: Decimal) -> Result<Self> {
        let mut grid = Self { value_place: 0, value_error: 0, ..*self };
        match (&*data.values, &data.quantities) {
            (NumberColumn::Whole(values), None) => {
                let total = values.iter().try_fold(0u64, |sum, &value| sum.checked_add(value));
                total.ok_or(Error::ValueOverflow)?;
            }
            _ => grid.fit_values(data, capacity)?,
        }
        Ok(grid)
    }

    fn for_weights(weights: &NumberColumn, capacity: Decimal) -> Self {
        let usable = || weights.iter().filter(|weight| !weight.is_zero() && *weight <= capacity);
        let finest = match weights {
            NumberColumn::Whole(_) => 0,
            _ => Decimal::finest_place(usable()).unwrap_or(capacity.place_above()),
        };
        let units = |place| capacity.units(place, Round::Down).unwrap_or(u128::MAX);
        let mut weight_place = finest;
        if units(finest) > u64::MAX.into() {
            weight_place = capacity.place_above() - 19;
            weight_place += i32::from(units(weight_place) > ROUNDED_TOTAL);
        }
        let inexact = |weight: Decimal| !weight.is_multiple_of_place(weight_place);
        Self {
            value_place: 0,
            weight_place,
            capacity: units(weight_place) as u64,
            value_error: 0,
            weights_rounded: weight_place != finest && usable().any(inexact),
        }
    }

    fn fit_values(&mut self, data: &Data, capacity: Decimal) -> Result<()> {
        let usable: Vec<(Decimal, u64)> = (0..data.values.len())
            .filter_map(|index| {
                let weight = self.weight_of(data, index, capacity, Round::Down)?;
                Some((data.values.get(index), self.copies_of(data, index, weight)))
            })
            .filter(|&(value, copies)| copies > 0 && !value.is_zero() && !value.is_negative())
            .collect();
        let total = |place: i32, round| {
            usable.iter().try_fold(0u128, |sum, &(value, copies)| {
                sum.checked_add(value.units(place, round)?.checked_mul(copies.into())?)
            })
        };
        let fits = |place| total(place, Round::Up).is_some_and(|sum| sum <= u64::MAX.into());
        if matches!(*data.values, NumberColumn::Real(_)) {
            self.value_place = Decimal::finest_place(usable.iter().map(|it| it.0)).unwrap_or(0);
        }
        if fits(self.value_place) {
            return Ok(());
        }
        let sum = Decimal::total(usable.iter().copied(), Round::Up);
        // Only fractions may be rounded, so the unit must divide every whole value.
        let whole = || usable.iter().map(|&(value, _)| value).filter(|value| value.is_whole());
        self.value_place = whole().map(Decimal::last_place).fold(sum.place_above() - 18, i32::min);
        if matches!(*data.values, NumberColumn::Whole(_))
            || !whole().all(|value| value.is_multiple_of_place(self.value_place))
        {
            return Err(Error::ValueOverflow);
        }
        match (total(self.value_place, Round::Up), total(self.value_place, Round::Down)) {
            // Each copy is rounded, so vast quantities could round the values away.
            (Some(up), Some(down)) if up <= u64::MAX.into() && up - down <= up >> 20 => {
                self.value_error = (up - down) as u64
            }
            _ => return Err(Error::ValueOverflow),
        }
        Ok(())
    }

    /// An item's weight on the grid, or `None` if not even one copy fits.
    fn weight_of(&self, data: &Data, index: usize, capacity: Decimal, round: Round) -> Option<u64> {
        let weight = data.weights.get(index);
        let units = u64::try_from(weight.units(self.weight_place, round)?).ok()?;
        (units < self.capacity || (units == self.capacity && weight <= capacity)).then_some(units)
    }

    fn copies_of(&self, data: &Data, index: usize, weight: u64) -> u64 {
        data.quantities.as_ref().map_or(1, |quantities| {
            quantities[index].min(self.capacity.checked_div(weight).unwrap_or(u64::MAX))
        })
    }

    /// The items that can be part of an optimum. Weights round as asked, and values round up, so
    /// that every bound on the grid holds for the true values.
    pub(super) fn items(&self, data: &Data, capacity: Decimal, round: Round) -> Items {
        let count = data.values.len();
        let (items, weightless, bundles) = (Vec::with_capacity(count), Vec::new(), Vec::new());
        let mut all = Items { items, weightless, bundles };
        let whole = match (&*data.values, &*data.weights) {
            (NumberColumn::Whole(values), NumberColumn::Whole(weights))
                if self.weight_place == 0 =>
            {
                Some((values, weights))
            }
            _ => None,
        };
        if let Some((values, weights)) = whole.filter(|_| data.quantities.is_none()) {
            let mut are_usable = true;
            all.items.extend(values.iter().zip(weights).enumerate().map(
                |(index, (&value, &weight))| {
                    are_usable &= (value > 0) & (weight > 0) & (weight <= self.capacity);
                    Item::new(value, weight, index)
                },
            ));
            if !are_usable {
                all.items.retain(|item| item.value > 0 && item.weight <= self.capacity);
                all.weightless.extend(all.items.extract_if(.., |item| item.weight == 0));
            }
            return all;
        }
        for index in 0..count {
            let (value, weight) = match whole {
                Some((values, weights)) => (values[index], weights[index]),
                None => {
                    let value = data.values.get(index);
                    let units = value.units(self.value_place, Round::Up);
                    match (units, self.weight_of(data, index, capacity, round)) {
                        (Some(units), Some(weight)) if !value.is_negative() => {
                            (units as u64, weight)
                        }
                        _ => continue,
                    }
                }
            };
            if value == 0 || weight > self.capacity {
                continue;
            }
            let list = if weight == 0 { &mut all.weightless } else { &mut all.items };
            if data.quantities.is_none() {
                list.push(Item::new(value, weight, index));
                continue;
            }
            for copies in bundle_sizes(self.copies_of(data, index, weight)) {
                list.push(Item::new(value * copies, weight * copies, all.bundles.len()));
                all.bundles.push((index as u32, copies));
            }
        }
        all
    }

    pub fn is_exact(&self) -> bool {
        !self.weights_rounded && self.value_error == 0
    }

    pub fn value(&self, units: u64) -> Decimal {
        Decimal::scaled(units.into(), self.value_place)
    }

    /// The most by which rounding can overstate a selection's value.
    pub fn tolerance(&self) -> Decimal {
        self.value(self.value_error)
    }

    /// The power of ten for comparing true values: 18 digits finer than the grid's, if it rounds.
    pub fn fine_place(&self) -> i32 {
        self.value_place - if self.value_error > 0 { 18 } else { 0 }
    }

    /// What a unit of value is worth in units of `10^place`, which is no coarser.
    pub fn scale(&self, place: i32) -> Scale {
        Scale { unit: 10i128.saturating_pow((self.value_place - place) as u32), offset: 0 }
    }

    /// In weight units, or `u64::MAX` if it is more than that.
    pub fn weight(&self, weight: Decimal, round: Round) -> u64 {
        let units = weight.units(self.weight_place, round);
        units.and_then(|units| units.try_into().ok()).unwrap_or(u64::MAX)
    }

    /// The size of the step to which weights were rounded, or 0.
    pub fn weight_tolerance(&self) -> Decimal {
        Decimal::scaled(self.weights_rounded.into(), self.weight_place)
    }
}
