//! Shares work among the methods that suit a problem.
//!
//! No cheap test tells which method will finish first, so they take turns. The next turn goes to the
//! method that would then be least ahead of its share. Work is counted and never timed, so the same
//! problem gets the same turns on every machine.

use crate::Status;
use crate::base::{Flow, Halt, unless_full};
use crate::methods::{Cost, Method};
use crate::proof::Proof;
use crate::run::Run;

/// Before a method that is sure to finish takes over, the others get at least this many times
/// `Knobs::quick_work`. That is about what it costs to set up a row.
const LEAST_TURNS: u64 = 32;

pub(crate) struct Schedule<'a, S> {
    /// Each method that can do more, and the work that it has done.
    methods: Vec<(Method<'a, S>, u64)>,
    pub spent: u64,
    run: &'a Run<'a>,
}

impl<'a, S: Ord> Schedule<'a, S> {
    /// Where methods are equally due, the earlier one goes first.
    pub fn new(run: &'a Run<'a>, methods: impl IntoIterator<Item = Option<Method<'a, S>>>) -> Self {
        let methods = methods.into_iter().flatten().filter(|it| run.knobs().uses(it.label.0));
        Self { methods: methods.map(|it| (it, 0)).collect(), spent: 0, run }
    }

    /// The method whose turn is next, its allowance, and whether that is less than it asked for.
    fn next(&self) -> Option<(usize, u64, bool)> {
        let (mut due, mut finisher) = (None::<(f64, usize, u64)>, None::<(usize, u64)>);
        for (at, (method, spent)) in self.methods.iter().enumerate() {
            match method.cost {
                Cost::Finish(work) if finisher.is_none_or(|it| work < it.1) => {
                    finisher = Some((at, work))
                }
                Cost::Finish(_) => {}
                Cost::Turn { work, share } => {
                    // A method with a full share has its first turn at once, since it may need little of it.
                    let is_first = *spent == 0 && share >= 1.0;
                    let ahead =
                        if is_first { 0.0 } else { spent.saturating_add(work) as f64 / share };
                    due = due.filter(|it| it.0 <= ahead).or(Some((ahead, at, work)));
                }
            }
        }
        let knobs = self.run.knobs();
        let takeover = finisher.map_or(u64::MAX, |it| it.1 / knobs.eagerness);
        let takeover = takeover.max(LEAST_TURNS * knobs.quick_work);
        match (due, takeover.saturating_sub(self.spent)) {
            (Some((_, at, work)), left @ 1..) => Some((at, work.min(left), left < work)),
            _ => finisher.map(|(at, work)| (at, work, false)),
        }
    }

    /// What the next turn may cost, if a method is left.
    pub fn next_work(&self) -> Option<u64> {
        self.next().map(|(_, work, _)| work)
    }

    /// Gives one turn. False if the proof is closed or no method is left.
    pub fn turn(&mut self, proof: &mut Proof<'_, S>) -> Flow<bool> {
        let Some((mut at, allowance, is_cut)) = self.next().filter(|_| !proof.is_closed()) else {
            return Ok(false);
        };
        if let Cost::Finish(_) = self.methods[at].0.cost {
            // It may need the memory that the others hold.
            (self.methods, at) = (vec![self.methods.swap_remove(at)], 0);
        }
        let (watch, (method, spent)) = (&self.run.watch, &mut self.methods[at]);
        watch.poll()?;
        let before = watch.work();
        proof.running = method.label;
        let next = unless_full((method.run)(proof, allowance))?;
        let (work, (value, bound)) = ((watch.work() - before).max(1), proof.span());
        *spent += work;
        self.spent += if is_cut { work.max(allowance) } else { work };
        let gap = watch.note_gap(value, bound);
        watch.log(|| {
            let verb = if next.is_some() { "spent" } else { "ran out of memory after" };
            format!("{} {verb} {work} states, and the relative gap is {gap:.1e}", method.label.0)
        });
        match next.flatten() {
            Some(cost) => method.cost = cost,
            None => drop(self.methods.remove(at)),
        }
        Ok(true)
    }

    pub fn finish(self, proof: &mut Proof<'_, S>) -> Flow<()> {
        self.run_while(proof, |_| true)
    }

    /// Gives turns for as long as `go_on` says. Only a want of memory leaves exact methods with none.
    pub fn run_while(
        mut self,
        proof: &mut Proof<'_, S>,
        mut go_on: impl FnMut(&Proof<'_, S>) -> bool,
    ) -> Flow<()> {
        while self.turn(proof)? {
            if !go_on(proof) {
                return Ok(());
            }
        }
        if proof.is_closed() { Ok(()) } else { Err(Halt::Stopped(Status::MemoryLimit)) }
    }

    /// Gives turns until about `work` more has been spent.
    pub fn run_for(&mut self, proof: &mut Proof<'_, S>, work: u64) -> Flow<()> {
        let end = self.spent.saturating_add(work);
        while self.spent < end && self.turn(proof)? {}
        Ok(())
    }
}
