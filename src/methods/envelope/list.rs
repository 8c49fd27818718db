//! A row of the recurrence as a list of the states that survive dominance and bounds.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::trail::Decisions;
use crate::base::{Flow, Item};
use crate::platform::memory::{Lease, Memory};
use crate::run::Run;

/// The most stretches in a batch: enough to keep a large machine's threads busy, in a dozen MiB.
const MOST_AT_ONCE: usize = 128;
/// Stretches differ in cost, so each thread gets several.
const STRETCHES_PER_THREAD: usize = 8;
/// The stretches' buffers take at most the free memory divided by this.
const ROOM_PER_SCRATCH: u64 = 32;

/// States ascend strictly in weight and in value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    pub weight: u64,
    pub value: u64,
}

/// A stretch of the next row, small enough to stay in cache while it is merged and pruned.
#[derive(Default)]
pub(super) struct Stretch {
    /// Only the first `length` entries of these two are in use.
    states: Vec<State>,
    took: Vec<bool>,
    length: usize,
    exceptions: Vec<u64>,
}

impl Stretch {
    pub fn first(&self) -> Option<State> {
        self.states[..self.length].first().copied()
    }

    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(State) -> bool) {
        let (states, took) = (&mut self.states[..self.length], &mut self.took[..self.length]);
        let mut kept = 0;
        for index in 0..states.len() {
            let state = states[index];
            (states[kept], took[kept]) = (state, took[index]);
            kept += usize::from(keep(state));
        }
        self.length = kept;
    }

    /// Merges `without` with `with` shifted by `step`, dropping states that lighter ones dominate:
    /// whatever completes such a state also completes the lighter one, for no less value.
    /// `floor` is the least value that the states before these do not dominate.
    fn merge(&mut self, without: &[State], with: &[State], step: State, mut floor: u64) {
        let most = without.len() + with.len();
        if self.states.len() < most {
            self.states.resize(most, State::default());
            self.took.resize(most, false);
        }
        let (states, took) = (&mut self.states[..most], &mut self.took[..most]);
        let shifted = |state: &State| State {
            weight: state.weight + step.weight,
            value: state.value + step.value,
        };
        let mut length = 0;
        let mut emit = |state: State, taken: bool| {
            (states[length], took[length]) = (state, taken);
            length += usize::from(state.value >= floor);
            floor = floor.max(state.value.saturating_add(1));
        };
        let (mut i, mut j) = (0, 0);
        while i < without.len() && j < with.len() {
            let (a, b) = (without[i], shifted(&with[j]));
            // At equal weights the better goes first, and so dominates the other.
            let taken = (b.weight < a.weight) | ((b.weight == a.weight) & (b.value > a.value));
            let weight = select_unpredictable(taken, b.weight, a.weight);
            emit(State { weight, value: select_unpredictable(taken, b.value, a.value) }, taken);
            i += usize::from(a.weight <= b.weight);
            j += usize::from(b.weight <= a.weight);
        }
        without[i..].iter().for_each(|&state| emit(state, false));
        with[j..].iter().for_each(|state| emit(shifted(state), true));
        self.length = length;
    }

    fn note_exceptions(&mut self, usually: bool) {
        self.exceptions.clear();
        self.exceptions.resize(self.length, 0);
        let mut count = 0;
        for (state, &took) in self.states[..self.length].iter().zip(&self.took) {
            self.exceptions[count] = state.weight;
            count += usize::from(took != usually);
        }
        self.exceptions.truncate(count);
    }
}

/// One item's update of a list.
pub(super) struct ListUpdate {
    /// `None` only prunes.
    pub item: Option<Item>,
    /// Whether most states are expected to take the item.
    pub usually: bool,
    pub capacity: u64,
}

pub(super) struct List<'a> {
    pub states: Vec<State>,
    next: Vec<State>,
    exceptions: Vec<u64>,
    stretches: Vec<Stretch>,
    pub lease: Lease<'a>,
    scratch_lease: Lease<'a>,
}

impl<'a> List<'a> {
    pub fn empty(run: &'a Run<'_>) -> Self {
        Self {
            states: Vec::new(),
            next: Vec::new(),
            exceptions: Vec::new(),
            stretches: Vec::new(),
            lease: run.memory.empty_lease(),
            scratch_lease: run.memory.empty_lease(),
        }
    }

    pub fn push(&mut self, state: State) -> crate::Result<()> {
        self.lease.reserve(&mut self.states, 1)?;
        self.states.push(state);
        Ok(())
    }

    /// Applies an item and lets `prune` thin out each stretch. Returns the decisions, and the
    /// greatest of what `prune` returned. The result does not depend on the number of threads.
    pub fn update<T: Ord + Send>(
        &mut self,
        update: &ListUpdate,
        run: &Run<'_>,
        prune: impl Fn(&mut Stretch) -> Option<T> + Sync,
    ) -> Flow<(Decisions, Option<T>)> {
        let sources = Sources::new(&self.states, update, run.knobs().stretch_states);
        let at_once = sources.stretches_at_once(&run.memory);
        if self.stretches.len() < at_once {
            let shared = if at_once > 1 { at_once as u64 * sources.stretch_bytes() } else { 0 };
            self.scratch_lease.resize(shared)?;
            self.stretches.resize_with(at_once, Stretch::default);
        }
        // Any batch gives the same list, so a short one may be chosen to stay in cache.
        let at_once = at_once.min(STRETCHES_PER_THREAD * run.host().workers.count());
        let fill = |(stretch, span): (&mut Stretch, SourceRanges)| {
            sources.merge(span, stretch);
            let best = prune(stretch);
            stretch.note_exceptions(update.usually);
            best
        };

        self.next.clear();
        self.exceptions.clear();
        let (mut spans, mut best) = (sources.spans(), None);
        loop {
            let mut parts = self.stretches[..at_once].iter_mut().zip(&mut spans);
            let used = if at_once == 1 {
                let Some(only) = parts.next() else { break };
                best = best.max(fill(only));
                1
            } else {
                let bests = run.host().workers.map(parts, fill);
                let used = bests.len();
                best = bests.into_iter().fold(best, Option::max);
                used
            };
            if used == 0 {
                break;
            }
            if self.next.len() > run.knobs().stretch_states {
                run.watch.poll()?;
            }
            for stretch in &self.stretches[..used] {
                self.lease.reserve(&mut self.next, stretch.length)?;
                self.next.extend_from_slice(&stretch.states[..stretch.length]);
                self.lease.reserve(&mut self.exceptions, stretch.exceptions.len())?;
                self.exceptions.extend_from_slice(&stretch.exceptions);
            }
        }
        drop(spans);
        std::mem::swap(&mut self.states, &mut self.next);
        // The trail leases the copy, once it has made room.
        run.memory.require(size_of_val(&self.exceptions[..]) as u64, "raise the memory limit")?;
        let exceptions = self.exceptions.clone();
        Ok((Decisions { usually: update.usually, exceptions }, best))
    }
}

struct SourceRanges {
    without: Range<usize>,
    with: Range<usize>,
}

/// The two lists that an update merges: the states that fit without the item, and with it.
struct Sources<'s> {
    without: &'s [State],
    with: &'s [State],
    step: State,
    /// The most states of each in one stretch.
    length: usize,
}

impl<'s> Sources<'s> {
    fn new(states: &'s [State], update: &ListUpdate, length: usize) -> Self {
        let up_to = |weight: u64| &states[..states.partition_point(|state| state.weight <= weight)];
        let step = update
            .item
            .map_or(State::default(), |item| State { weight: item.weight, value: item.value });
        let with = update.item.and(update.capacity.checked_sub(step.weight)).map_or(&[][..], up_to);
        Self { without: up_to(update.capacity), with, step, length }
    }

    /// A stretch's buffers: each state has a flag, and perhaps an exception.
    fn stretch_bytes(&self) -> u64 {
        (2 * self.length * (size_of::<State>() + size_of::<bool>() + size_of::<u64>())) as u64
    }

    /// How many stretches to hand to the threads together. That takes memory, so it must not depend
    /// on how many threads there are.
    fn stretches_at_once(&self, memory: &Memory) -> usize {
        match self.without.len() / self.length {
            ..2 => 1,
            stretches => {
                let wanted = stretches.next_power_of_two().min(MOST_AT_ONCE) as u64;
                let each = ROOM_PER_SCRATCH * self.stretch_bytes();
                (memory.room(wanted * each) / each).max(1) as usize
            }
        }
    }

    /// Cuts both sources at the same weights, so that stretches can be merged apart.
    fn spans(&self) -> impl Iterator<Item = SourceRanges> {
        let Self { without, with, step, length, .. } = *self;
        let mut start = (0, 0);
        std::iter::from_fn(move || {
            let limits = [
                without.get(start.0 + length).map(|state| state.weight),
                with.get(start.1 + length).map(|state| state.weight + step.weight),
            ];
            let end =
                limits.into_iter().flatten().min().map_or((without.len(), with.len()), |limit| {
                    (
                        without.partition_point(|state| state.weight < limit),
                        with.partition_point(|state| state.weight + step.weight < limit),
                    )
                });
            let span = SourceRanges { without: start.0..end.0, with: start.1..end.1 };
            (std::mem::replace(&mut start, end) != end).then_some(span)
        })
    }

    fn merge(&self, span: SourceRanges, stretch: &mut Stretch) {
        let Self { without, with, step, .. } = *self;
        // Values ascend, so the last state of each source before the span is its best there.
        let before = without[..span.without.start]
            .last()
            .map(|state| state.value)
            .max(with[..span.with.start].last().map(|state| state.value + step.value));
        let floor = before.map_or(0, |value| value.saturating_add(1));
        stretch.merge(&without[span.without], &with[span.with], step, floor);
    }
}
