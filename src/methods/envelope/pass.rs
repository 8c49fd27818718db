//! One pass of the recurrence over a list of states, an item at a time.

use std::cmp::Reverse;

use super::bounds::{Bounds, Completion};
use super::build::Envelope;
use super::list::{List, ListUpdate, State};
use super::relaxation::{Cursor, FractionalRest};
use super::trail::{Traced, Trail};
use crate::base::{Flow, Item, scatter};
use crate::methods::{Ids, work};
use crate::presolve::{Merged, Verdict};
use crate::problem::greedy::{self, Fractional};
use crate::proof::Proof;
use crate::run::Run;

/// Where the envelope kept no profile, a beam may grow to this many times its width.
const UNGUIDED_WIDTHS: usize = 8;

/// The items that reduced costs fix as taken, which the pass skips.
#[derive(Default)]
struct Forced {
    ids: Vec<u32>,
    value: u64,
}

struct Undecided<'p> {
    order: &'p [Item],
    next: usize,
    capacity: u64,
    forced: Forced,
    plain: FractionalRest,
    envelope: Option<&'p Envelope<'p>>,
}

impl Undecided<'_> {
    fn items(&self) -> &[Item] {
        &self.order[self.next..]
    }

    fn pop(&mut self) -> Option<Item> {
        let item = *self.items().first()?;
        self.next += 1;
        self.plain.remove(item.id);
        Some(item)
    }

    /// The bounds for states that weigh from `lightest` to `heaviest`.
    fn bounds(&mut self, (lightest, heaviest): (u64, u64), target: u64) -> Bounds<'_> {
        let rooms =
            (self.capacity.saturating_sub(heaviest), self.capacity.saturating_sub(lightest));
        self.plain.cover(rooms.0, rooms.1);
        Bounds {
            capacity: self.capacity,
            target: target.saturating_sub(self.forced.value),
            segments: &self.plain.segments,
            profile: self.envelope.and_then(|envelope| envelope.profile(self.next)),
        }
    }
}

pub(super) struct Pass<'p> {
    merged: &'p Merged,
    run: &'p Run<'p>,
    undecided: Undecided<'p>,
    list: List<'p>,
    trail: Trail<'p>,
    /// The beam's width, and the highest bound among the states that it dropped.
    beam: Option<(usize, u64)>,
    /// The aspiration level: states that cannot reach it are dropped, whatever the proof's target.
    level: u64,
    /// The best selection, if some of its decisions are still to be recovered.
    pub incomplete: Option<Traced>,
}

impl<'p> Pass<'p> {
    /// The `envelope` must have been built from the back.
    pub fn new(
        merged: &'p Merged,
        envelope: Option<&'p Envelope<'p>>,
        run: &'p Run<'p>,
    ) -> Flow<Self> {
        let items = &merged.items;
        run.watch.poll()?;
        let mut list = List::empty(run);
        list.push(State::default())?;
        Ok(Self {
            merged,
            run,
            undecided: Undecided {
                order: &merged.heaviest_first,
                next: 0,
                capacity: merged.capacity,
                forced: Forced::default(),
                plain: FractionalRest::new(items, items.len()),
                envelope,
            },
            list,
            trail: Trail::new(run.knobs().trail_bytes, &run.memory),
            beam: None,
            level: 0,
            incomplete: None,
        })
    }

    /// Keeps only the `width` most promising states, to find a good selection soon.
    pub fn narrowed_to(mut self, width: usize) -> Self {
        self.beam = Some((width, 0));
        self
    }

    /// Looks only for selections worth `level` or more, which costs far less where they are rare.
    pub fn aspiring_to(mut self, level: u64) -> Self {
        self.level = level;
        self
    }

    /// Runs until the pass ends (true), or until the solve's work reaches `most_work`.
    pub fn run(&mut self, proof: &mut Proof<'_, Ids>, most_work: u64) -> Flow<bool> {
        while !proof.is_closed() {
            if self.run.watch.work() >= most_work {
                return Ok(false);
            }
            if !self.step(proof)? {
                // Every improvement was offered, unless the beam dropped it or it lies below `covered`.
                let let_go = self.beam.map_or(0, |(_, bound)| bound);
                let covered = self.undecided.envelope.map_or(0, |it| it.target).max(self.level);
                proof.tighten(let_go.max(covered.saturating_sub(1)).into());
                break;
            }
        }
        Ok(true)
    }

    /// Decides the next open item. False when nothing is left to find.
    fn step(&mut self, proof: &mut Proof<'_, Ids>) -> Flow<bool> {
        while let Some(item) = self.undecided.pop() {
            match self.merged.verdict(&item, proof.short_target().max(self.level)) {
                Verdict::Drop => {}
                Verdict::Take => {
                    let Undecided { capacity, forced, .. } = &mut self.undecided;
                    let Some(left) = capacity.checked_sub(item.weight) else { return Ok(false) };
                    *capacity = left;
                    forced.ids.push(item.id);
                    forced.value += item.value;
                }
                Verdict::Open => {
                    self.update(Some(item), proof)?;
                    return Ok(!self.list.states.is_empty());
                }
            }
        }
        self.update(None, proof)?;
        Ok(false)
    }

    fn update(&mut self, item: Option<Item>, proof: &mut Proof<'_, Ids>) -> Flow<()> {
        let Self { merged, run, undecided, list, beam, level, .. } = self;
        let (Some(first), Some(last)) = (list.states.first(), list.states.last()) else {
            return Ok(());
        };
        let reach = (first.weight, last.weight.saturating_add(item.map_or(0, |item| item.weight)));
        let usually = item.is_some_and(|item| (item.id as usize) < merged.plain.whole);
        let update = ListUpdate { item, usually, capacity: undecided.capacity };
        let (has_envelope, forced_value) = (undecided.envelope.is_some(), undecided.forced.value);
        let bounds = undecided.bounds(reach, proof.short_target().max(*level));
        let work = work::step(list.states.len(), bounds.segments.len());
        let (decisions, best) = list.update(&update, run, |stretch| bounds.prune(stretch))?;
        if let Some((width, let_go)) = beam {
            // The envelope is the better guide, so wait for it where it has no profile.
            let is_unguided = has_envelope && bounds.profile.is_none();
            let most = if is_unguided { UNGUIDED_WIDTHS * *width } else { *width };
            if let Some(total) = thin(&mut list.states, most, &bounds, run)? {
                *let_go = (total + forced_value).max(*let_go);
            }
        }
        if let Some(item) = item {
            self.trail.push(item, decisions)?;
        }
        if let Some(Completion { weight: Reverse(weight), value, .. }) = best {
            let (plain, room) = (&self.undecided.plain, self.undecided.capacity - weight);
            let segment = Cursor::new(&plain.segments, room).at(room);
            let (forced, mut traced) = (&self.undecided.forced, self.trail.trace(weight, value));
            traced.value += segment.base + forced.value;
            traced.ids.extend(forced.ids.iter().copied().chain(plain.whole_before(segment)));
            // A stop may come before the forgotten decisions are recovered, so complete the
            // selection greedily now. A later stop then never returns a worse one.
            let fractional = Fractional::partition(&mut traced.forgotten, traced.room);
            let (more, ids) = greedy::complete(&traced.forgotten, &fractional);
            proof.offer((traced.value + more).into(), [&traced.ids[..], &ids].concat());
            proof.aim_above((traced.value + traced.missing).into());
            self.incomplete = (more < traced.missing).then_some(traced);
        }
        self.run.watch.add_states(work)
    }
}

/// Keeps the `most` states with the highest bounds. Returns the highest bound of the others.
fn thin(
    states: &mut Vec<State>,
    most: usize,
    bounds: &Bounds<'_>,
    run: &Run<'_>,
) -> Flow<Option<u64>> {
    if states.len() <= most {
        return Ok(None);
    }
    let _lease = run.memory.lease(2 * size_of_val(&states[..]) as u64)?;
    // Ties are broken by a hash, so that the survivors are spread along the row.
    let scores: Vec<(u64, u64)> =
        bounds.totals(states).zip(states.iter().map(|state| scatter(state.weight))).collect();
    let mut ranked = scores.clone();
    let cut = *ranked.select_nth_unstable(states.len() - most - 1).1;
    // One pass scores the states, and one ranks them.
    run.watch.add_states(2 * states.len() as u64)?;
    let mut scores = scores.into_iter();
    states.retain(|_| scores.next().is_some_and(|score| score > cut));
    Ok(Some(cut.0))
}
