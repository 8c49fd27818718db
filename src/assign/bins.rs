//! Decides whether some items fit in some bins, by bin completion (Korf, 2002).
//!
//! Bins are filled one at a time, smallest first. All the room that is left over is known from the
//! start, so a bin may leave no more than that. Only fillings to which no item can be added are tried:
//! moving an item into a bin that has room for it never spoils a packing.

use std::cmp::Reverse;

/// The search counts its work in batches of this many steps.
const STEPS_PER_REPORT: u64 = 1 << 10;

#[derive(Debug, PartialEq)]
pub(crate) enum Packing {
    /// The bin of each item.
    Found(Box<[u16]>),
    Impossible,
    /// The search was stopped first.
    Undecided,
}

/// `go_on` is told of the work that was done, and may stop the search. No number is negative.
pub(crate) fn pack(
    sizes: &[i128],
    weights: &[i128],
    go_on: &mut dyn FnMut(u64) -> bool,
) -> Packing {
    let mut items = Vec::from_iter(0..weights.len());
    items.sort_by_key(|&item| Reverse(weights[item]));
    let mut bins = Vec::from_iter(0..sizes.len());
    bins.sort_by_key(|&bin| sizes[bin]);
    let slack = sizes.iter().sum::<i128>() - weights.iter().sum::<i128>();
    let mut search =
        BinCompletion { sizes, weights, bin_of: vec![0; weights.len()], steps: 0, go_on };
    let is_packed = (slack >= 0 && search.best_fit(&items)).then_some(true);
    match is_packed.or_else(|| search.fill(&bins, &items, slack)) {
        Some(true) => Packing::Found(search.bin_of.into()),
        Some(false) => Packing::Impossible,
        None => Packing::Undecided,
    }
}

struct BinCompletion<'a> {
    sizes: &'a [i128],
    weights: &'a [i128],
    bin_of: Vec<u16>,
    steps: u64,
    go_on: &'a mut dyn FnMut(u64) -> bool,
}

impl BinCompletion<'_> {
    /// Puts each item, heaviest first, in the fullest bin that has room. That decides most cases.
    fn best_fit(&mut self, items: &[usize]) -> bool {
        let mut rooms = self.sizes.to_vec();
        items.iter().all(|&item| {
            let fitting = (0..rooms.len()).filter(|&bin| rooms[bin] >= self.weights[item]);
            let Some(bin) = fitting.min_by_key(|&bin| rooms[bin]) else { return false };
            (rooms[bin], self.bin_of[item]) = (rooms[bin] - self.weights[item], bin as u16);
            true
        })
    }

    /// Whether `items`, heaviest first, fit in `bins`, which hold `slack` more than they weigh.
    fn fill(&mut self, bins: &[usize], items: &[usize], slack: i128) -> Option<bool> {
        let (Some(&heaviest), Some((&bin, others))) = (items.first(), bins.split_first()) else {
            return Some(items.is_empty());
        };
        let (size, largest) = (self.sizes[bin], self.sizes[bins[bins.len() - 1]]);
        if slack < 0 || self.weights[heaviest] > largest {
            return Some(false);
        }
        let weights = Vec::from_iter(items.iter().map(|&item| self.weights[item]));
        let mut rest = vec![0; items.len() + 1];
        (0..items.len()).rev().for_each(|at| rest[at] = rest[at + 1] + weights[at]);
        // Among bins of one size, the heaviest item may as well go into this one.
        let must_take_first = size == largest;
        let (mut chosen, mut room, mut from, mut is_new) = (Vec::new(), size, 0, true);
        loop {
            self.steps += 1;
            if self.steps.is_multiple_of(STEPS_PER_REPORT) && !(self.go_on)(STEPS_PER_REPORT) {
                return None;
            }
            let next = from + weights[from..].partition_point(|&weight| weight > room);
            if next < items.len() && rest[next] >= room - slack {
                chosen.push(next);
                (room, from, is_new) = (room - weights[next], next + 1, true);
                continue;
            }
            if is_new && room <= slack {
                let left = (0..items.len()).filter(|at| chosen.binary_search(at).is_err());
                let left = Vec::from_iter(left.map(|at| items[at]));
                let is_full = left.last().is_none_or(|&lightest| self.weights[lightest] > room);
                if is_full && self.fill(others, &left, slack - room)? {
                    chosen.iter().for_each(|&at| self.bin_of[items[at]] = bin as u16);
                    return Some(true);
                }
            }
            // Leave the last item out, and so all that weigh the same.
            let Some(last) = chosen.pop().filter(|&last| last > 0 || !must_take_first) else {
                return Some(false);
            };
            from = last + weights[last..].partition_point(|&weight| weight == weights[last]);
            (room, is_new) = (room + weights[last], false);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::testing::{for_seeds, pick};

    fn fits(rooms: &mut [i128], weights: &[i128]) -> bool {
        let Some((weight, rest)) = weights.split_first() else { return true };
        (0..rooms.len()).any(|bin| {
            rooms[bin] -= weight;
            let is_packed = rooms[bin] >= 0 && fits(rooms, rest);
            rooms[bin] += weight;
            is_packed
        })
    }

    #[test]
    fn it_packs_whatever_trying_every_bin_packs() {
        let mut packed = 0;
        for_seeds(4000, |random| {
            let (range, bins) = (pick(random, &[4, 12, 100]), random.random_range(1..5));
            let weights = Vec::from_iter(
                (0..random.random_range(0..10)).map(|_| random.random_range(0..range)),
            );
            let (even, spread) =
                (weights.iter().sum::<i128>() / bins + 1, pick(random, &[0, 1, range / 2]));
            let sizes = Vec::from_iter(
                (0..bins).map(|_| (even + random.random_range(-spread..=spread)).max(0)),
            );
            let packing = pack(&sizes, &weights, &mut |_| true);
            assert_eq!(
                packing != Packing::Impossible,
                fits(&mut sizes.clone(), &weights),
                "{sizes:?} {weights:?}"
            );
            if let Packing::Found(bin_of) = packing {
                let mut rooms = sizes;
                bin_of
                    .iter()
                    .zip(&weights)
                    .for_each(|(&bin, weight)| rooms[bin as usize] -= weight);
                assert!(rooms.iter().all(|&room| room >= 0));
                packed += 1;
            }
        });
        assert!((1000..3000).contains(&packed), "{packed}");
    }
}
