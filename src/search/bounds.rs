//! The tests that a state must pass to stay in a list.

use std::cmp::Reverse;

use super::envelope::Profile;
use super::list::{Packing, State, Stretch};
use super::relaxation::{Cursor, Segment};
use crate::presolve::Toll;

/// A state that reaches the target with whole undecided items. The greatest is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Completion {
    pub total: u64,
    pub weight: Reverse<u64>,
    pub value: u64,
}

/// The undecided items' fractional optimum net of a toll.
pub(super) struct Tolled<'a> {
    pub segments: &'a [Segment],
    /// Its count is what is left after the items that were forced in.
    pub toll: Toll,
    pub forced_count: u32,
}

/// What the undecided items can add. Capacity and target leave out the items that were forced in.
pub(super) struct Bounds<'a> {
    pub capacity: u64,
    pub target: u64,
    pub packing: Packing,
    pub segments: &'a [Segment],
    pub tolled: Option<Tolled<'a>>,
    pub profile: Option<Profile<'a>>,
}

impl Bounds<'_> {
    pub fn prune(&self, stretch: &mut Stretch) -> Option<Completion> {
        let Self { capacity, target, packing, .. } = *self;
        let first_room = capacity - stretch.first()?.weight;
        if let Some(mut profile) = self.profile {
            stretch.retain(|state| {
                profile
                    .bound(capacity - state.weight)
                    .is_some_and(|rest| packing.value(state) + rest >= target)
            });
        }
        if let Some(Tolled { segments, toll, forced_count }) = self.tolled {
            let mut cursor = Cursor::new(segments, first_room);
            let start = i128::from(target) - toll.refund()
                + i128::from(toll.each) * i128::from(forced_count);
            stretch.retain(|state| {
                let (room, count) =
                    (capacity - state.weight, (state.packed & packing.count_mask()) as i64);
                let segment = cursor.down_to(room);
                let need = start + i128::from(toll.each) * i128::from(count)
                    - i128::from(packing.value(state))
                    - i128::from(segment.base);
                segment.covers(room, need.clamp(0, u64::MAX.into()) as u64)
            });
        }
        let (mut cursor, mut best) = (Cursor::new(self.segments, first_room), None);
        stretch.retain(|state| {
            let (room, value) = (capacity - state.weight, packing.value(state));
            let segment = cursor.down_to(room);
            let total = value + segment.base;
            if total >= target {
                best = best.max(Some(Completion { total, weight: Reverse(state.weight), value }));
                return true;
            }
            segment.covers(room, target - total)
        });
        best
    }

    /// The tightest bound on each state's total.
    pub fn totals<'s>(&'s self, states: &'s [State]) -> impl Iterator<Item = u64> + 's {
        let (mut cursor, mut profile) = (Cursor::new(self.segments, self.capacity), self.profile);
        states.iter().map(move |&state| {
            let room = self.capacity - state.weight;
            let rest = profile.as_mut().and_then(|profile| profile.bound(room)).unwrap_or(u64::MAX);
            self.packing.value(state) + cursor.down_to(room).bound(room).min(rest)
        })
    }
}
