//! A core's subsets, kept as two lists that meet in the middle (Horowitz and Sahni).

use std::cell::Cell;
use std::hint::select_unpredictable;

use crate::Status;
use crate::base::{Flow, Halt, Item};
use crate::platform::Host;
use crate::platform::memory::Lease;

/// The initial capacity of each list: enough for an easy problem, and too little to lease.
const FIRST_STATES: usize = 128;
const POLL_STATES: usize = 1 << 16;
/// A trace has a bit for each of this many items of its half, and a link to the trace of earlier ones.
const CHANGE_BITS: usize = u32::BITS as usize;

thread_local! {
    /// The last core's lists, so that a run of small solves allocates none.
    static KEPT: Cell<KeptLists> = const { Cell::new(([const { Vec::new() }; 3], Vec::new())) };
}

type KeptLists = ([Vec<CoreState>; 3], Vec<(u32, u8)>);

/// The total reduced cost of some changes, under the branch's bound and the LP's. Both are below `2^31`.
#[derive(Clone, Copy, Default)]
pub(super) struct Losses {
    pub own: u32,
    pub plain: u32,
}

impl Losses {
    #[inline]
    pub fn is_within(self, most: Self) -> bool {
        (self.own <= most.own) & (self.plain <= most.plain)
    }
}

#[derive(Clone, Copy, Default)]
struct Trace {
    changed: u32,
    link: u32,
}

/// A subset of one half's items.
#[derive(Clone, Copy, Default)]
struct CoreState {
    weight: u64,
    value: u64,
    losses: Losses,
    trace: Trace,
}

impl CoreState {
    #[inline]
    fn plus(self, step: &Self) -> Self {
        let Self { weight, value, losses, trace } = self;
        Self {
            weight: weight + step.weight,
            value: value + step.value,
            losses: Losses {
                own: losses.own + step.losses.own,
                plain: losses.plain + step.losses.plain,
            },
            trace: Trace { changed: trace.changed | step.trace.changed, ..trace },
        }
    }
}

/// Taking an item that the relaxation leaves, or leaving one that it takes.
pub(super) struct Change {
    pub index: u32,
    pub item: Item,
    pub takes: bool,
    pub losses: Losses,
}

/// A state of each half, and how many items were decided when they met.
#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub value: u64,
    traces: [Trace; 2],
    decided: usize,
}

struct Half {
    /// The first `length` ascend strictly in weight and in value.
    states: Vec<CoreState>,
    length: usize,
    items: usize,
    /// The weight and value of those of its items that the relaxation takes.
    unchanged: (u128, u64),
}

pub(super) struct Halves<'a> {
    halves: [Half; 2],
    spare: Vec<CoreState>,
    /// Each decided item's index and half.
    decided: Vec<(u32, u8)>,
    links: Vec<Trace>,
    capacity: u64,
    lease: Lease<'a>,
    host: Host<'a>,
}

fn emptied<T>(mut list: Vec<T>) -> Vec<T> {
    list.clear();
    list.reserve_exact(FIRST_STATES);
    list
}

/// Takes a list for reuse, unless it has grown: then it is leased, and must be freed with its lease.
fn unless_grown<T>(list: &mut Vec<T>) -> Vec<T> {
    if list.capacity() == FIRST_STATES { std::mem::take(list) } else { Vec::new() }
}

impl Drop for Halves<'_> {
    fn drop(&mut self) {
        let [first, second] = self.halves.each_mut().map(|half| &mut half.states);
        let lists =
            ([first, second, &mut self.spare].map(unless_grown), unless_grown(&mut self.decided));
        // A thread that is ending keeps nothing.
        KEPT.try_with(|kept| kept.set(lists)).ok();
    }
}

impl<'a> Halves<'a> {
    pub fn new(capacity: u64, host: Host<'a>) -> Self {
        let ([first, second, spare], decided) = KEPT.try_with(Cell::take).unwrap_or_default();
        let half = |states| {
            let mut states = emptied(states);
            states.push(CoreState::default());
            Half { states, length: 1, items: 0, unchanged: (0, 0) }
        };
        Self {
            halves: [half(first), half(second)],
            spare: emptied(spare),
            decided: emptied(decided),
            links: Vec::new(),
            capacity,
            lease: host.memory.empty_lease(),
            host,
        }
    }

    pub fn lengths(&self) -> [usize; 2] {
        self.halves.each_ref().map(|half| half.length)
    }

    /// The half that gets the next item.
    fn shorter(&self) -> usize {
        usize::from(self.halves[1].length < self.halves[0].length)
    }

    /// Gives the item to the shorter half. Returns the best pair that makes the change, weighs at most
    /// `room` and is worth at least `least`. Call [`Self::merge`] next, unless the search ends.
    pub fn meet(&mut self, change: &Change, room: Option<u64>, least: u64) -> Flow<Option<Pair>> {
        let side = self.shorter();
        self.make_room(side)?;
        self.decided.push((change.index, side as u8));
        let [changed, _] = self.steps(change);
        let Some(room) = room.and_then(|room| room.checked_sub(changed.weight)) else {
            return Ok(None);
        };
        let [ours, theirs] =
            [side, 1 - side].map(|side| &self.halves[side].states[..self.halves[side].length]);
        let ours = &ours[..ours.partition_point(|state| state.weight <= room)];

        // Values rise with weight, so a state's best partner is the heaviest that fits.
        let (mut least, mut best) = (least.saturating_sub(changed.value), None);
        let mut partner = theirs.len().wrapping_sub(1);
        for (number, part) in ours.chunks(POLL_STATES).enumerate() {
            if number > 0 {
                self.host.watch.poll()?;
            }
            let mut at = 0;
            while let (Some(our), Some(their)) = (part.get(at), theirs.get(partner)) {
                let fits = their.weight <= room - our.weight;
                if fits & (our.value + their.value >= least) {
                    least = (our.value + their.value).saturating_add(1);
                    best = Some((our, their));
                }
                at += usize::from(fits);
                partner = partner.wrapping_sub(usize::from(!fits));
            }
        }
        Ok(best.map(|(our, their)| {
            let (our, mut traces) = (our.plus(&changed), [their.trace; 2]);
            traces[side] = our.trace;
            Pair { value: our.value + their.value, traces, decided: self.decided.len() }
        }))
    }

    /// What a state gains if the change is made, and if it is not.
    fn steps(&self, change: &Change) -> [CoreState; 2] {
        let taken = CoreState {
            weight: change.item.weight,
            value: change.item.value,
            ..CoreState::default()
        };
        let [changed, unchanged] = if change.takes {
            [taken, CoreState::default()]
        } else {
            [CoreState::default(), taken]
        };
        let trace =
            Trace { changed: 1 << (self.halves[self.shorter()].items % CHANGE_BITS), link: 0 };
        [CoreState { losses: change.losses, trace, ..changed }, unchanged]
    }

    /// Makes room for one more item in a half's traces, and for its merge.
    fn make_room(&mut self, side: usize) -> Flow<()> {
        let Half { states, length, items, .. } = &mut self.halves[side];
        self.lease.reserve(&mut self.decided, 1)?;
        if self.spare.len() < 2 * *length {
            let more = 2 * *length - self.spare.len();
            self.lease.reserve(&mut self.spare, more)?;
            while 2 * *length - self.spare.len() > POLL_STATES {
                self.spare.resize(self.spare.len() + POLL_STATES, CoreState::default());
                self.host.watch.poll()?;
            }
            self.spare.resize(2 * *length, CoreState::default());
        }
        if *items > 0 && items.is_multiple_of(CHANGE_BITS) {
            u32::try_from(self.links.len() + *length)
                .map_err(|_| Halt::Stopped(Status::MemoryLimit))?;
            self.lease.reserve(&mut self.links, *length)?;
            for state in &mut states[..*length] {
                let trace = Trace { changed: 0, link: self.links.len() as u32 };
                self.links.push(std::mem::replace(&mut state.trace, trace));
            }
        }
        Ok(())
    }

    /// Merges the half with and without the change, and keeps reduced costs within `most`.
    ///
    /// Dominated states are dropped, since no lightest optimal selection contains one. Of two equal
    /// states the one with the lower reduced cost is kept: it passes every test that the other would.
    pub fn merge(&mut self, change: &Change, most: Losses) -> Flow<()> {
        let ([changed, unchanged], side) = (self.steps(change), self.shorter());
        let [take, leave] = if change.takes { [changed, unchanged] } else { [unchanged, changed] };
        let (half, merged) = (&mut self.halves[side], &mut self.spare[..]);
        let without = &half.states[..half.length];
        let with =
            &without[..without.partition_point(|it| it.weight <= self.capacity - take.weight)];

        let (mut length, mut floor) = (0, 0);
        let mut emit = |state: CoreState| {
            merged[length] = state;
            length += usize::from((state.value >= floor) & state.losses.is_within(most));
            floor = floor.max(state.value.saturating_add(1));
        };
        let (mut i, mut j) = (0, 0);
        while i < without.len() && j < with.len() {
            let (without, with) = (
                &without[..without.len().min(i + POLL_STATES)],
                &with[..with.len().min(j + POLL_STATES)],
            );
            while let (Some(a), Some(b)) = (without.get(i), with.get(j)) {
                let (weight, value) = (b.weight + take.weight, b.value + take.value);
                let loses_less = b.losses.own + take.losses.own < a.losses.own + leave.losses.own;
                let is_better = (value > a.value) | ((value == a.value) & loses_less);
                let is_taken = (weight < a.weight) | ((weight == a.weight) & is_better);
                emit(
                    select_unpredictable(is_taken, b, a)
                        .plus(select_unpredictable(is_taken, &take, &leave)),
                );
                i += usize::from(a.weight <= weight);
                j += usize::from(weight <= a.weight);
            }
            if i + j >= POLL_STATES {
                self.host.watch.poll()?;
            }
        }
        without[i..].iter().for_each(|state| emit(state.plus(&leave)));
        with[j..].iter().for_each(|state| emit(state.plus(&take)));
        std::mem::swap(&mut half.states, &mut self.spare);
        (half.length, half.items) = (length, half.items + 1);
        half.unchanged =
            (half.unchanged.0 + u128::from(unchanged.weight), half.unchanged.1 + unchanged.value);
        Ok(())
    }

    pub fn decided(&self) -> impl Iterator<Item = usize> {
        self.decided.iter().map(|&(index, _)| index as usize)
    }

    /// The best value within `room` among the pairs that change only items of the longer half.
    #[inline]
    pub fn quick_best(&self, room: i128) -> Option<u64> {
        let (longer, (weight, value)) =
            (&self.halves[1 - self.shorter()], self.halves[self.shorter()].unchanged);
        let (states, room) =
            (&longer.states[..longer.length], u64::try_from(room - weight as i128).ok()?);
        Some(states[..states.partition_point(|state| state.weight <= room)].last()?.value + value)
    }

    /// The indices of the items that a pair changes.
    pub fn changes(&self, pair: Pair) -> impl Iterator<Item = u32> {
        let (decided, mut traces) = (&self.decided[..pair.decided], pair.traces);
        let second = decided.iter().map(|&(_, side)| usize::from(side)).sum::<usize>();
        let mut places = [decided.len() - second, second];
        decided.iter().rev().filter_map(move |&(index, side)| {
            let (trace, place) = (&mut traces[usize::from(side)], &mut places[usize::from(side)]);
            *place -= 1;
            let is_changed = trace.changed >> (*place % CHANGE_BITS) & 1 == 1;
            if *place > 0 && place.is_multiple_of(CHANGE_BITS) {
                *trace = self.links[trace.link as usize];
            }
            is_changed.then_some(index)
        })
    }
}
