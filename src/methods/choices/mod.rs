//! The multiple-choice knapsack: one choice from each group, within one limit.
//!
//! This is Pisinger's expanding core (1995). It starts from the relaxation's whole part, and opens
//! groups in the order in which their steps lie from the break. A list holds the undominated ways to
//! change the groups opened so far.

mod hull;
mod steps;
#[cfg(test)]
mod tests;

pub(crate) use hull::Choice;
use hull::{HullStep, Slope, add_steps};
pub(crate) use steps::steps;

use super::{Ids, Method, Pace};
use crate::base::{Flow, Halt, Label};
use crate::platform::Host;
use crate::platform::memory::Lease;
use crate::proof::Proof;
use crate::run::Run;
use crate::{MethodKind, Status};

pub(crate) const LABEL: Label = Label("expanding core over groups", MethodKind::Lists);
/// Lists solve most problems in a first turn of this much work.
const PACE: Pace = Pace { first: 1 << 17, growth: 2.0, share: 1.0 };
/// Marks the end of a chain of changes.
const NO_CHANGE: u32 = u32::MAX;
/// Unused changes are collected once there are this many. Tests do it sooner, so that small
/// problems do.
const LEAST_SWEPT: usize = if cfg!(test) { 1 << 4 } else { 1 << 16 };

#[derive(Clone, Copy)]
struct ChoiceState {
    /// What is left of the capacity. It may be negative while later groups can give weight back.
    room: i128,
    value: i128,
    last_change: u32,
}

/// A group's choice, where it is not the relaxation's.
#[derive(Clone, Copy)]
struct ChoiceChange {
    before: u32,
    group: u32,
    place: u32,
}

struct GroupCore<'a> {
    host: Host<'a>,
    groups: Vec<Vec<Choice>>,
    /// Steepest first. Those before `split` are taken in `base`.
    steps: Vec<HullStep>,
    split: usize,
    base: Vec<u32>,
    start: ChoiceState,
    /// By falling room and rising value.
    states: Vec<ChoiceState>,
    spare_lists: [Vec<ChoiceState>; 2],
    changes: Vec<ChoiceChange>,
    swept_at: usize,
    best: Option<ChoiceState>,
    target: i128,
    /// The steps from `below` to `above` are those of open groups.
    below: usize,
    above: usize,
    is_open: Vec<bool>,
    opened: usize,
    lease: Lease<'a>,
}

/// A selection is the id of each group's choice. No group may be empty.
pub(crate) fn method<'a>(
    mut groups: Vec<Vec<Choice>>,
    capacity: i128,
    run: &'a Run<'_>,
) -> Option<Method<'a, Ids>> {
    let mut steps = Vec::new();
    (0..).zip(&mut groups).for_each(|(group, choices)| add_steps(group, choices, &mut steps));
    let room = capacity - groups.iter().map(|choices| choices[0].weight).sum::<i128>();
    let value = groups.iter().map(|choices| choices[0].value).sum();
    let mut core = GroupCore {
        host: run.host(),
        base: vec![0; groups.len()],
        is_open: vec![false; groups.len()],
        groups,
        steps,
        split: 0,
        start: ChoiceState { room, value, last_change: NO_CHANGE },
        states: Vec::new(),
        spare_lists: Default::default(),
        changes: Vec::new(),
        swept_at: LEAST_SWEPT,
        best: None,
        target: 0,
        below: 0,
        above: 0,
        opened: 0,
        lease: run.memory.empty_lease(),
    };

    Some(Method::growing(LABEL, PACE, move |proof, allowance| {
        let outcome = core.expand(proof, run.watch.work().saturating_add(allowance));
        core.best.take().into_iter().for_each(|best| proof.offer(best.value, core.ids(best)));
        outcome.map(|()| true)
    }))
}

impl GroupCore<'_> {
    fn consider(&mut self, state: ChoiceState, proof: &mut Proof<'_, Ids>) {
        if state.room >= 0
            && state.value >= self.best.map_or(proof.improvement(), |it| it.value + 1)
        {
            proof.aim_above(state.value);
            (self.best, self.target) = (Some(state), proof.target());
        }
    }

    fn ids(&self, state: ChoiceState) -> Vec<u32> {
        let mut places = self.base.clone();
        let before = |change: &&ChoiceChange| self.changes.get(change.before as usize);
        let changes = std::iter::successors(self.changes.get(state.last_change as usize), before);
        // A group may have taken several steps, and the last counts.
        for change in Vec::from_iter(changes).into_iter().rev() {
            places[change.group as usize] = change.place;
        }
        self.groups.iter().zip(places).map(|(choices, place)| choices[place as usize].id).collect()
    }

    /// Takes the steepest steps while they fit, and then any others that do, for a first selection.
    fn relax(&mut self, proof: &mut Proof<'_, Ids>) -> Flow<()> {
        self.consider(self.start, proof);
        let order = |a: &HullStep, b: &HullStep| {
            b.slope.compare(a.slope).then((a.to, a.group).cmp(&(b.to, b.group)))
        };
        self.host.watch.sort(&mut self.steps, order)?;
        while let Some(step) =
            self.steps.get(self.split).filter(|step| step.slope.weight <= self.start.room)
        {
            self.start.room -= step.slope.weight;
            self.start.value += step.slope.value;
            self.base[step.group as usize] = step.to;
            self.split += 1;
        }
        let part = self.steps.get(self.split).map_or(0, |step| step.slope.worth(self.start.room));
        proof.tighten_all(self.start.value + part);
        let (mut greedy, mut places) = (self.start, self.base.clone());
        for step in &self.steps[self.split..] {
            if places[step.group as usize] == step.from && step.slope.weight <= greedy.room {
                places[step.group as usize] = step.to;
                let (before, group, place) = (greedy.last_change, step.group, step.to);
                greedy.last_change = self.changes.len() as u32;
                self.changes.push(ChoiceChange { before, group, place });
                greedy.room -= step.slope.weight;
                greedy.value += step.slope.value;
            }
        }
        self.consider(greedy, proof);
        (self.below, self.above) = (self.split, self.split);
        self.lease.reserve(&mut self.states, 1)?;
        self.states.push(self.start);
        Ok(())
    }

    /// Opens groups, from above and below the break in turn, until the solve's work reaches `until`.
    fn expand(&mut self, proof: &mut Proof<'_, Ids>, until: u64) -> Flow<()> {
        self.target = proof.target();
        if self.opened == 0 && self.start.room >= 0 {
            self.relax(proof)?;
        }
        while !proof.is_closed() && (self.opened == 0 || self.host.watch.work() < until) {
            let Self { below, above, is_open, .. } = self;
            let (up, down) = (self.steps.get(*above), self.steps[..*below].last());
            let next = if self.opened.is_multiple_of(2) {
                up.or(down.filter(|_| self.opened > 0))
            } else {
                down.or(up)
            };
            let Some(&HullStep { group, .. }) = next.filter(|_| !self.states.is_empty()) else {
                proof.exhaust();
                break;
            };
            is_open[group as usize] = true;
            let is_closed = |step: &HullStep| !is_open[step.group as usize];
            *above += self.steps[*above..].iter().take_while(|step| !is_closed(step)).count();
            *below = self.steps[..*below].iter().rposition(is_closed).map_or(0, |at| at + 1);
            // The hulls are concave, so no closed group gains more for its weight than the next step
            // up does, or loses less than the next step down.
            let slopes = [
                self.steps.get(*above).map_or(Slope::FLAT, |step| step.slope),
                self.steps[..*below].last().map_or(Slope::UPRIGHT, |step| step.slope),
            ];
            self.opened += 1;
            self.open(group, slopes, proof)?;
        }
        Ok(())
    }

    /// Gives every state each of the group's choices.
    fn open(&mut self, group: u32, slopes: [Slope; 2], proof: &mut Proof<'_, Ids>) -> Flow<()> {
        let (base_place, mut has_changed) = (self.base[group as usize], false);
        let base = self.groups[group as usize][base_place as usize];
        let [mut merged, mut next] = std::mem::take(&mut self.spare_lists);
        for place in
            (0..self.groups[group as usize].len() as u32).filter(|&place| place != base_place)
        {
            let choice = self.groups[group as usize][place as usize];
            let (weight, value) = (choice.weight - base.weight, choice.value - base.value);
            // At the break's slope no other change gains anything, so this one alone must leave enough.
            let needed = self.target - self.start.value - value;
            if self.steps[self.split].slope.pays(self.start.room - weight, needed) {
                let change = ChoiceChange { before: NO_CHANGE, group, place };
                let kept = has_changed.then_some(&merged);
                let best = self.merge(kept, (weight, value), change, slopes, &mut next)?;
                best.into_iter().for_each(|best| self.consider(best, proof));
                self.host.watch.poll()?;
                std::mem::swap(&mut merged, &mut next);
                has_changed = true;
            }
        }
        if has_changed {
            std::mem::swap(&mut self.states, &mut merged);
        }
        self.spare_lists = [merged, next];
        if self.changes.len() > self.swept_at {
            self.sweep()?;
        }
        Ok(())
    }

    /// Fills `out` with the undominated states that can still reach the target, among `kept` and the
    /// present states after `change`. Returns the best of them that fits.
    fn merge(
        &mut self,
        kept: Option<&Vec<ChoiceState>>,
        (weight, value): (i128, i128),
        change: ChoiceChange,
        [up, down]: [Slope; 2],
        out: &mut Vec<ChoiceState>,
    ) -> Flow<Option<ChoiceState>> {
        let kept = kept.unwrap_or(&self.states);
        let count = kept.len() + self.states.len();
        out.clear();
        self.lease.reserve(out, count)?;
        self.lease.reserve(&mut self.changes, self.states.len())?;
        if self.changes.len() + self.states.len() >= NO_CHANGE as usize {
            return Err(Halt::Stopped(Status::MemoryLimit));
        }
        let moved = |it: &ChoiceState| ChoiceState {
            room: it.room - weight,
            value: it.value + value,
            ..*it
        };
        let mut changed = self.states.iter().map(moved).peekable();
        let mut kept = kept.iter().copied().peekable();
        let (mut highest, mut best) = (i128::MIN, None);
        for step in 0..count {
            self.host.watch.poll_at(step)?;
            let key = |it: &ChoiceState| (it.room, it.value);
            let first = changed.next_if(|it| Some(key(it)) > kept.peek().map(key));
            let (state, is_changed) = (first.or_else(|| kept.next()), first.is_some());
            let Some(mut state) = state.filter(|state| state.value > highest) else { continue };
            highest = state.value;
            if (if state.room >= 0 { up } else { down }).pays(state.room, self.target - state.value)
            {
                if is_changed {
                    self.changes.push(ChoiceChange { before: state.last_change, ..change });
                    state.last_change = self.changes.len() as u32 - 1;
                }
                best = if state.room >= 0 { Some(state) } else { best };
                out.push(state);
            }
        }
        self.host.watch.add_states(count as u64).ok();
        Ok(best)
    }

    /// Forgets the changes that no state leads back to.
    fn sweep(&mut self) -> Flow<()> {
        let _lease = self.host.memory.lease(size_of::<u32>() as u64 * self.changes.len() as u64)?;
        let mut places = vec![NO_CHANGE; self.changes.len()];
        for state in self.states.iter().chain(&self.best) {
            let mut at = state.last_change;
            while let Some(place) = places.get_mut(at as usize).filter(|place| **place == NO_CHANGE)
            {
                (*place, at) = (0, self.changes[at as usize].before);
            }
        }
        let mut kept = 0;
        let moved = |places: &[u32], at: u32| places.get(at as usize).copied().unwrap_or(NO_CHANGE);
        for at in 0..places.len() {
            if places[at] != NO_CHANGE {
                let before = moved(&places, self.changes[at].before);
                self.changes[kept] = ChoiceChange { before, ..self.changes[at] };
                places[at] = kept as u32;
                kept += 1;
            }
        }
        self.changes.truncate(kept);
        for state in self.states.iter_mut().chain(&mut self.best) {
            state.last_change = moved(&places, state.last_change);
        }
        self.swept_at = LEAST_SWEPT.max(3 * kept + self.states.len());
        Ok(())
    }
}
