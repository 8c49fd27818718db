//! The best selections so far and the best bound, from which the gap and the status follow.
//!
//! Every method reports to a [`Proof`], and prunes by its *target*: the least value that would still
//! be an improvement. A subproblem has a proof of its own, which speaks in the subproblem's values
//! and stores them as the whole problem's.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::base::{Flow, Halt, Label};
use crate::{Error, Result, Status};

/// A subproblem's value `v` is worth `unit * v + offset` in the problem around it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub unit: i128,
    pub offset: i128,
}

impl Scale {
    pub const SAME: Self = Self::shifted(0);

    pub const fn shifted(offset: i128) -> Self {
        Self { unit: 1, offset }
    }

    pub fn outer(self, inner: i128) -> i128 {
        inner.saturating_mul(self.unit).saturating_add(self.offset)
    }

    /// Rounded down.
    pub fn inner(self, outer: i128) -> i128 {
        let rest = outer.saturating_sub(self.offset);
        // Dividing in 128 bits is slow, and the unit is usually 1.
        if self.unit == 1 { rest } else { rest.div_euclid(self.unit) }
    }

    /// The least inner value that reaches `target`.
    pub fn inner_target(self, target: i128) -> i128 {
        self.inner(target - 1) + 1
    }
}

type Ranked<S> = (Reverse<i128>, S);

/// What is known of a problem whose selections are of type `S`. Greater values are better.
pub(crate) struct Proof<'a, S> {
    /// The best selection is held apart, so that a solve for one allocates nothing here.
    first: Option<Ranked<S>>,
    runners_up: BTreeSet<Ranked<S>>,
    wanted: usize,
    /// Every selection that keeps the rules is worth at least this.
    least: i128,
    target: i128,
    /// No selection is worth more, apart from those that are held.
    bound: i128,
    /// The most by which rounding may have raised the bound.
    tolerance: i128,
    scale: Scale,
    gap: f64,
    /// The method at work, and the last one that made progress.
    pub running: Label,
    pub method: Label,
    /// The limit that ended the work, if one did.
    pub stop: Option<Status>,
    /// Is told of each selection that is taken in.
    pub on_better: Option<&'a dyn Fn(&S)>,
}

impl<S: Ord> Proof<'_, S> {
    /// For the `wanted` best selections, of values from `least` to `bound`, within a relative `gap`.
    pub fn new((least, bound): (i128, i128), wanted: usize, gap: f64) -> Self {
        Self {
            first: None,
            runners_up: BTreeSet::new(),
            wanted,
            least,
            target: least,
            bound,
            tolerance: 0,
            scale: Scale::SAME,
            gap,
            running: Label::PRESOLVE,
            method: Label::PRESOLVE,
            stop: None,
            on_better: None,
        }
    }

    pub fn least(&self) -> i128 {
        self.scale.inner_target(self.least)
    }

    pub fn target(&self) -> i128 {
        self.scale.inner_target(self.target)
    }

    pub fn bound(&self) -> i128 {
        self.scale.inner(self.bound)
    }

    pub fn gap(&self) -> f64 {
        self.gap
    }

    pub fn wanted(&self) -> usize {
        self.wanted
    }

    pub fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.runners_up.len()
    }

    /// The selections with their values, best first.
    pub fn selections(&self) -> impl DoubleEndedIterator<Item = (i128, &S)> {
        self.first.iter().chain(&self.runners_up).map(|it| (self.scale.inner(it.0.0), &it.1))
    }

    pub fn best(&self) -> Option<(i128, &S)> {
        self.first.as_ref().map(|it| (self.scale.inner(it.0.0), &it.1))
    }

    pub fn into_best(self) -> Option<(i128, S)> {
        self.first.map(|it| (self.scale.inner(it.0.0), it.1))
    }

    /// The value to beat, once as many selections are held as are wanted.
    fn last(&self) -> Option<i128> {
        let last = self.runners_up.last().or(self.first.as_ref());
        last.filter(|_| self.len() == self.wanted).map(|it| it.0.0)
    }

    /// The least value that would be taken in. Under a gap, that is below the target.
    pub fn improvement(&self) -> i128 {
        self.scale.inner_target(self.last().map_or(self.least, |last| last + 1))
    }

    /// Whether nothing is left to look for.
    pub fn is_closed(&self) -> bool {
        self.target() > self.bound()
    }

    /// Ends the work, through `?`, if the proof is closed or was stopped.
    pub fn check(&self) -> Flow<()> {
        let end = self.is_closed().then_some(Status::Optimal).or(self.stop);
        end.map_or(Ok(()), |status| Err(Halt::Stopped(status)))
    }

    /// Notes why the work ended. Only a failure is an error.
    pub fn conclude(&mut self, outcome: Flow<()>) -> Result<()> {
        match outcome {
            Ok(()) | Err(Halt::Stopped(Status::Optimal)) => {}
            Err(Halt::Stopped(status)) => self.stop = Some(status),
            Err(Halt::Failed(Error::OutOfMemory { .. })) => self.stop = Some(Status::MemoryLimit),
            Err(Halt::Failed(error)) => return Err(error),
        }
        Ok(())
    }

    /// Takes a selection in, if it is among the best.
    pub fn offer(&mut self, value: i128, selection: S) {
        let value = self.scale.outer(value);
        if self.last().is_none_or(|last| value > last) {
            self.on_better.inspect(|report| report(&selection));
            self.keep((Reverse(value), selection), self.running);
        }
    }

    fn keep(&mut self, entry: Ranked<S>, method: Label) {
        let first = self.first.take();
        let (first, other) = match first {
            Some(first) if first <= entry => (first, Some(entry)),
            first => (entry, first),
        };
        self.runners_up.extend(other.filter(|other| self.wanted > 1 && *other != first));
        (self.first, self.method) = (Some(first), method);
        if self.len() > self.wanted {
            self.runners_up.pop_last();
        }
        self.last().into_iter().for_each(|last| self.raise_target(last));
    }

    /// Looks only for better than `value`, which a selection that is held elsewhere is worth.
    pub fn aim_above(&mut self, value: i128) {
        self.raise_target(self.scale.outer(value));
    }

    fn raise_target(&mut self, value: i128) {
        if value >= self.least {
            // Past 100%, a better value that is still negative could be allowed less in all.
            let gap = if value < 0 { self.gap.min(1.0) } else { self.gap };
            let enough = value.saturating_add(allowance(value, gap * (1.0 - 1e-12)));
            self.target = self.target.max(enough.saturating_add(1));
        }
    }

    /// Takes a bound that holds for the selections that reach the target. The others lie below that.
    pub fn tighten(&mut self, bound: i128) {
        self.lower_bound_to(self.scale.outer(bound).max(self.target - 1), self.running);
    }

    /// Takes a bound that holds for every selection that was not offered.
    pub fn tighten_all(&mut self, bound: i128) {
        let floor = self.last().unwrap_or(i128::MIN).max(self.least - 1);
        self.lower_bound_to(self.scale.outer(bound).max(floor), self.running);
    }

    /// Records that nothing else reaches the target.
    pub fn exhaust(&mut self) {
        self.lower_bound_to(self.target - 1, self.running);
    }

    fn lower_bound_to(&mut self, bound: i128, method: Label) {
        if bound < self.bound {
            (self.bound, self.method) = (bound, method);
        }
    }

    /// Allows for values that were rounded up by as much as this in all.
    pub fn tolerate(&mut self, error: i128) {
        self.tolerance = self.tolerance.max(error.saturating_mul(self.scale.unit));
    }

    /// How far the last selection may be from its place in the list when it is called optimal.
    pub fn tolerance(&self) -> i128 {
        let last = self.runners_up.last().or(self.first.as_ref());
        let short = last.map_or(0, |it| self.bound.saturating_sub(it.0.0).max(0));
        self.tolerance.min(short) / self.scale.unit
    }

    /// The status of a selection that is held.
    pub fn status_of(&self, value: i128) -> Status {
        let value = self.scale.outer(value);
        match self.bound.saturating_sub(value).saturating_sub(self.tolerance) {
            ..=0 => Status::Optimal,
            short if short <= allowance(value, self.gap) => Status::GapReached,
            _ => self.stop.unwrap_or(Status::Rounded),
        }
    }

    /// Whether every selection that keeps the rules is held.
    pub fn is_exhausted(&self) -> bool {
        self.bound < self.least
    }

    /// The bound in another problem's values, or the least number if there is no selection at all.
    pub fn restated_bound(&self, restate: impl FnOnce(i128) -> i128) -> i128 {
        if self.is_exhausted() { i128::MIN } else { restate(self.bound()) }
    }

    pub fn status(&self) -> Status {
        match self.selections().next_back() {
            None if self.is_exhausted() => Status::Infeasible,
            None => Status::Unknown,
            Some(_) if self.len() < self.wanted && !self.is_exhausted() => {
                self.stop.unwrap_or(Status::Rounded)
            }
            Some((value, _)) => self.status_of(value),
        }
    }

    /// Where the optimum lies, in the whole problem's values, for logs and progress.
    pub fn span(&self) -> (i128, i128) {
        (self.first.as_ref().map_or(self.target - 1, |it| it.0.0), self.bound)
    }

    /// A proof for the best selection of a subproblem, which starts from this target and bound.
    pub fn part<'p, T: Ord>(&self, scale: Scale) -> Proof<'p, T> {
        let unit = self.scale.unit.saturating_mul(scale.unit);
        let Self { least, target, bound, tolerance, running, method, gap, .. } = *self;
        let scale = Scale { unit, offset: self.scale.outer(scale.offset) };
        Proof { target, tolerance, scale, running, method, ..Proof::new((least, bound), 1, gap) }
    }

    /// Makes proofs with these claims and none of the selections, on any thread.
    pub fn claims(&self) -> impl Fn() -> Proof<'static, S> + Sync + use<S> {
        let Self { least, target, bound, scale, wanted, gap, .. } = *self;
        move || Proof { target, scale, ..Proof::new((least, bound), wanted, gap) }
    }

    pub fn keeping(self, wanted: usize) -> Self {
        Self { wanted, ..self }
    }

    /// The same claims, with none of the selections.
    pub fn emptied<'p>(&self) -> Proof<'p, S> {
        Proof { stop: self.stop, ..self.part(Scale::SAME) }
    }

    /// The same claims, with one selection.
    pub fn only<'p>(&self, value: i128, selection: S) -> Proof<'p, S> {
        Proof { first: Some((Reverse(self.scale.outer(value)), selection)), ..self.emptied() }
    }

    /// A part with fewer rules, whose selections may pass this proof's bound.
    pub fn relaxed<'p>(&self) -> Proof<'p, S> {
        Proof { bound: i128::MAX, ..self.part(Scale::SAME) }
    }

    /// Takes the bound and the reason for stopping of a part that leaves no selection out.
    pub fn take_bound<T>(&mut self, part: &Proof<'_, T>) {
        self.lower_bound_to(part.bound, part.method);
        self.tolerance = self.tolerance.max(part.tolerance);
        self.stop = self.stop.or(part.stop);
    }

    /// As [`Self::take_bound`], and the target too: the other's selections must be true ones here.
    pub fn follow<T>(&mut self, other: &Proof<'_, T>) {
        self.take_bound(other);
        self.target = self.target.max(other.target);
    }

    /// As [`Self::follow`], and takes in the part's selection as `widen` restates it.
    pub fn absorb<T>(&mut self, mut part: Proof<'_, T>, widen: impl FnOnce(T) -> S) {
        let better = part.first.take().filter(|it| self.last().is_none_or(|last| it.0.0 > last));
        if let Some((value, selection)) = better {
            self.keep((value, widen(selection)), part.method);
        }
        self.follow(&part);
    }

    /// Runs `solve` on a subproblem that holds a best selection if any reaches the target, and takes
    /// in what that found and proved, even if it was stopped.
    pub fn within<T: Ord + Clone, R>(
        &mut self,
        scale: Scale,
        widen: impl Fn(T) -> S,
        solve: impl FnOnce(&mut Proof<'_, T>) -> R,
    ) -> R {
        let relay = self.on_better.map(|report| |part: &T| report(&widen(part.clone())));
        let mut part = self.part(scale);
        part.on_better = relay.as_ref().map(|relay| relay as _);
        let outcome = solve(&mut part);
        if part.is_closed() {
            part.tighten(part.bound());
        }
        self.absorb(part, &widen);
        outcome
    }
}

impl Proof<'_, Vec<u32>> {
    /// The target, for methods that work in 64 bits. Past that range the proof is closed.
    pub fn short_target(&self) -> u64 {
        self.target().clamp(0, u64::MAX.into()) as u64
    }

    pub fn short_bound(&self) -> u64 {
        self.bound().clamp(0, u64::MAX.into()) as u64
    }
}

/// The most by which a bound may pass `value`. It is shaved, so that floats cannot widen the gap.
fn allowance(value: i128, gap: f64) -> i128 {
    if gap == 0.0 { 0 } else { (value.abs() as f64 * gap * (1.0 - 1e-13)).min(2e37) as i128 }
}
