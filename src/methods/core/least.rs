//! Selects the smallest of many distinct keys, in one pass and in a fixed buffer.

/// Up to this many keys are kept by insertion sort. An easy solve then calls no library sort, whose
/// code takes a new process longer to load than the whole solve takes to run.
const MOST_KEPT_IN_ORDER: usize = 32;

pub(super) struct Least<'k> {
    /// The first `length` are all the wanted keys below the ceiling so far.
    keys: &'k mut [u64],
    length: usize,
    ceiling: u64,
}

impl<'k> Least<'k> {
    /// Keeps the smallest keys below `ceiling`: enough to fill half of `room`, if there are so many.
    pub fn new(room: &'k mut [u64], ceiling: u64) -> Self {
        Self { keys: room, length: 0, ceiling }
    }

    pub fn ceiling(&self) -> u64 {
        self.ceiling
    }

    fn is_in_order(&self) -> bool {
        self.keys.len() / 2 <= MOST_KEPT_IN_ORDER
    }

    #[inline]
    pub fn offer(&mut self, key: u64, is_wanted: bool) {
        let (is_kept, half) = (is_wanted & (key < self.ceiling), self.keys.len() / 2);
        if !self.is_in_order() {
            self.keys[self.length] = key;
            self.length += usize::from(is_kept);
            if self.length == self.keys.len() {
                (self.ceiling, self.length) = (*self.keys.select_nth_unstable(half).1, half);
            }
        } else if is_kept {
            let place = self.keys[..self.length].partition_point(|&other| other < key);
            self.keys.copy_within(place..self.length, place + 1);
            self.keys[place] = key;
            if self.length == half { self.ceiling = self.keys[half] } else { self.length += 1 }
        }
    }

    /// All the wanted keys below some ceiling, in order, and that ceiling.
    pub fn finish(self) -> (&'k [u64], u64) {
        if !self.is_in_order() {
            self.keys[..self.length].sort_unstable();
        }
        (&self.keys[..self.length], self.ceiling)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::SliceRandom;

    use super::*;
    use crate::testing::{for_seeds, pick};

    #[test]
    fn it_gives_every_wanted_key_below_a_ceiling_that_leaves_enough() {
        for_seeds(2000, |random| {
            let half = pick(random, &[1, 5, MOST_KEPT_IN_ORDER, MOST_KEPT_IN_ORDER + 1]);
            let (count, first_ceiling) = (random.random_range(0..300), random.random_range(0..400));
            let mut offers = Vec::from_iter((0..count).map(|key| (key, random.random_bool(0.8))));
            let wanted_below = |offers: &[(u64, bool)], ceiling| {
                Vec::from_iter(offers.iter().filter(|it| it.1 && it.0 < ceiling).map(|it| it.0))
            };
            let in_order = offers.clone();
            offers.shuffle(random);

            let mut room = vec![0; 2 * half];
            let mut least = Least::new(&mut room, first_ceiling);
            offers.iter().for_each(|&(key, is_wanted)| least.offer(key, is_wanted));
            let (keys, ceiling) = least.finish();
            assert_eq!(keys, wanted_below(&in_order, ceiling));
            assert!(ceiling == first_ceiling || (ceiling < first_ceiling && keys.len() >= half));
        });
    }
}
