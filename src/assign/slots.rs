//! Matches items to the slots that accept them.

use std::collections::BTreeSet;

/// Items of one class are accepted by the same slots.
#[derive(Clone, Debug)]
pub(crate) struct Seating {
    pub class_of: Vec<u32>,
    /// For each class, the slots that accept it, ascending.
    pub accepting: Vec<Vec<usize>>,
    pub slots: usize,
}

impl Seating {
    /// The item in each slot of a largest matching of these copies, by Kuhn's method.
    pub fn seat(&self, taken: impl Iterator<Item = (usize, u64)>) -> Vec<Option<usize>> {
        let mut seated = vec![None; self.slots];
        for (item, copies) in taken {
            // Once a copy finds no slot, the next would not.
            _ = (0..copies)
                .all(|_| self.find_slot(item, &mut seated, &mut vec![false; self.slots]));
        }
        seated
    }

    fn find_slot(&self, item: usize, seated: &mut [Option<usize>], is_tried: &mut [bool]) -> bool {
        let slots = &self.accepting[self.class_of[item] as usize];
        let free = slots.iter().copied().find(|&slot| seated[slot].is_none());
        let vacated = free.or_else(|| {
            slots.iter().copied().find(|&slot| {
                !std::mem::replace(&mut is_tried[slot], true)
                    && seated[slot].is_some_and(|other| self.find_slot(other, seated, is_tried))
            })
        });
        vacated.map(|slot| seated[slot] = Some(item)).is_some()
    }

    /// Hall's conditions: sets of classes, and how many slots accept any of them. Every item has a slot
    /// if no set has more items than that. The flag is false if only the first `most` are given.
    ///
    /// A set matters only if it holds every class whose slots it covers, and does not fall into two
    /// that share no slot.
    pub fn conditions(&self, most: usize) -> (Vec<(Vec<bool>, usize)>, bool) {
        let own =
            Vec::from_iter(self.accepting.iter().map(|it| BTreeSet::from_iter(it.iter().copied())));
        let mut unions = Vec::from_iter(BTreeSet::from_iter(own.iter().cloned()));
        let mut at = 0;
        while at < unions.len() && unions.len() <= most {
            for other in &own {
                let union = &unions[at] | other;
                if !unions[at].is_disjoint(other) && !unions.contains(&union) {
                    unions.push(union);
                }
            }
            at += 1;
        }
        let condition = |union: &BTreeSet<usize>| {
            (own.iter().map(|it| it.is_subset(union)).collect(), union.len())
        };
        (unions.iter().take(most).map(condition).collect(), unions.len() <= most)
    }
}
