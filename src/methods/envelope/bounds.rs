//! The tests that a state must pass to stay in a list.

use std::cmp::Reverse;

use super::list::{State, Stretch};
use super::pieces::Profile;
use super::relaxation::{Cursor, Segment};

/// A state that reaches the target when completed greedily. The greatest is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Completion {
    pub total: u64,
    pub weight: Reverse<u64>,
    pub value: u64,
}

/// Bounds on what the undecided items can add. Capacity and target are net of the items fixed as taken.
pub(super) struct Bounds<'a> {
    pub capacity: u64,
    pub target: u64,
    pub segments: &'a [Segment],
    pub profile: Option<Profile<'a>>,
}

impl Bounds<'_> {
    /// Drops the states that cannot reach the target. Returns the best greedy completion that reaches it.
    pub fn prune(&self, stretch: &mut Stretch) -> Option<Completion> {
        let most_room = self.capacity - stretch.first()?.weight;
        if let Some(profile) = self.profile {
            self.prune_by_envelope(stretch, profile);
        }
        self.prune_by_dantzig(stretch, most_room)
    }

    /// The profile covers the undecided part of every selection that reaches the target.
    #[inline]
    fn prune_by_envelope(&self, stretch: &mut Stretch, mut profile: Profile<'_>) {
        let Self { capacity, target, .. } = *self;
        stretch.retain(|state| {
            let rest = profile.bound(capacity - state.weight);
            rest.is_some_and(|rest| state.value + rest >= target)
        });
    }

    /// The undecided items add at most Dantzig's bound for the remaining capacity. Those before its
    /// break item fit, so they complete the state to a feasible selection.
    #[inline]
    fn prune_by_dantzig(&self, stretch: &mut Stretch, most_room: u64) -> Option<Completion> {
        let Self { capacity, target, .. } = *self;
        let (mut cursor, mut best) = (Cursor::new(self.segments, most_room), None);
        stretch.retain(|state| {
            let (room, value) = (capacity - state.weight, state.value);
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
            state.value + cursor.down_to(room).bound(room).min(rest)
        })
    }
}
