//! Lists that take the heaviest items first, pruned by an *envelope*: a bound on the other items that
//! knows which weights they cannot reach. It suits weights that come in clusters.
//!
//! Each round builds a finer envelope, runs a beam search under it for a good selection, and then
//! runs exact passes. Those first aim at an *aspiration level* near the upper bound. A high level
//! prunes more, and failing to reach it lowers the bound.

mod bounds;
mod build;
mod list;
mod pass;
mod pieces;
mod price_line;
mod relaxation;
#[cfg(test)]
mod tests;
mod trail;

use build::{End, Envelope};
use pass::Pass;

use super::{Cost, Ids, Method};
use crate::base::{Flow, Halt, Item, Label, unless_full};
use crate::presolve::Merged;
use crate::proof::Proof;
use crate::run::Run;
use crate::{Error, MethodKind};

/// Each round has this many times the pieces of the last.
const GROWTH: usize = 2;
/// The beam search keeps one state for this many pieces of the envelope. It then costs a tenth of
/// building the envelope, and a wider beam finds no better selection once the envelope is tight.
const PIECES_PER_BEAM_STATE: usize = 16;
/// Search first for a value within an eighth of the gap from the upper bound, then within half of it,
/// and then for any improvement.
const ASPIRATIONS: [u64; 3] = [8, 2, 1];
/// Once envelopes are tight, the next is built only for values within a quarter of the gap from the bound.
const ENVELOPE_ASPIRATION: u64 = 4;
/// An envelope counts as tight once its resolution is less than this many times the gap.
const TIGHT_GAPS: u64 = 32;
/// The first exact pass of a round may spend an eighth of the round's work, since most such passes do
/// not finish. Each pass that does finish doubles the allowance of the next.
const WORK_PER_PROOF: u64 = 8;
/// Among evenly spread weights the method gets little work, until a round closes a third of the gap.
const SPREAD_SHARE: f64 = 1.0 / 16.0;
const CLOSING_SHARE: f64 = 4.0;

/// Solves a smaller knapsack, to recover decisions for which there was no memory.
type Recover<'a> = &'a dyn Fn(Vec<Item>, u64, &mut Proof<'_, Ids>) -> Flow<()>;

pub(crate) fn method<'a>(
    merged: &'a Merged,
    recover: Recover<'a>,
    run: &'a Run<'a>,
) -> Option<Method<'a, Ids>> {
    let pieces = run.knobs().first_pieces;
    let mut rounds =
        Refinement { merged, recover, run, envelope: None, safe: None, missed: false, pieces };
    let mut share = if merged.is_clustered() { 1.0 } else { SPREAD_SHARE };
    let label = Label("heaviest first, within an envelope", MethodKind::Lists);
    Some(Method::new(label, Cost::Turn { work: rounds.least_work(), share }, move |proof, _| {
        let (before, bound, gap) =
            (run.watch.work(), proof.bound(), proof.bound() - proof.target());
        rounds.play(proof)?;
        if share == SPREAD_SHARE && bound - proof.bound() > gap / 3 {
            share = CLOSING_SHARE;
        }
        let work = ((run.watch.work() - before) * GROWTH as u64).max(rounds.least_work());
        Ok(Some(Cost::Turn { work, share }))
    }))
}

struct Refinement<'a> {
    merged: &'a Merged,
    recover: Recover<'a>,
    run: &'a Run<'a>,
    /// The last round's envelope, built from the back.
    envelope: Option<Envelope<'a>>,
    /// The last envelope valid for the proof's own target: the fallback if an aspiration level is missed.
    safe: Option<Envelope<'a>>,
    /// Whether the last round's envelope proved that nothing reaches its aspiration level.
    missed: bool,
    pieces: usize,
}

impl Refinement<'_> {
    fn least_work(&self) -> u64 {
        (self.pieces as u64).saturating_mul(self.merged.items.len() as u64)
    }

    fn play(&mut self, proof: &mut Proof<'_, Ids>) -> Flow<()> {
        let (watch, knobs) = (&self.run.watch, self.run.knobs());
        let before = watch.work();
        if knobs.uses("envelope") && unless_full(self.refine(proof))?.is_none() {
            (self.envelope, self.safe) = (None, None);
        }
        let envelope = self.envelope.as_ref();
        let pass = || Pass::new(self.merged, envelope, self.run);
        if knobs.uses("beam") {
            let width = self.pieces.div_ceil(PIECES_PER_BEAM_STATE);
            self.finish(pass()?.narrowed_to(width), proof, u64::MAX)?;
        }
        let built = watch.work() - before;
        let mut allowed = envelope.map_or(self.least_work(), |_| built / WORK_PER_PROOF);
        for part in ASPIRATIONS.into_iter().filter(|&part| part == 1 || knobs.uses("aspiration")) {
            let (bound, until) = (proof.short_bound(), watch.work().saturating_add(allowed));
            let level = bound - bound.saturating_sub(proof.short_target()) / part;
            if proof.is_closed() || !self.finish(pass()?.aspiring_to(level), proof, until)? {
                break;
            }
            allowed = allowed.saturating_mul(2);
        }
        self.missed = envelope.is_some_and(|it| it.target > proof.short_bound());
        if self.missed {
            self.envelope = self.safe.take();
        } else {
            self.pieces = self.pieces.saturating_mul(GROWTH);
        }
        Ok(())
    }

    /// Runs a pass, and recovers any forgotten decisions of its best selection by a smaller search.
    fn finish(&self, mut pass: Pass<'_>, proof: &mut Proof<'_, Ids>, until: u64) -> Flow<bool> {
        let outcome = pass.run(proof, until);
        let incomplete =
            pass.incomplete.take().filter(|_| !matches!(outcome, Err(Halt::Stopped(_))));
        drop(pass);
        let Some(traced) = incomplete else { return outcome };
        self.run.watch.log(|| format!("recovering {} decisions", traced.forgotten.len()));
        let mut rest = Proof::new((traced.missing.into(), traced.missing.into()), 1, 0.0);
        let ended = (self.recover)(traced.forgotten, traced.room, &mut rest);
        rest.conclude(ended)?;
        let stop = rest.stop;
        match rest.into_best().filter(|best| best.0 >= traced.missing.into()) {
            Some((value, ids)) => {
                proof.offer(value + i128::from(traced.value), [traced.ids, ids].concat())
            }
            None => {
                let lost =
                    Error::CheckFailed("a pruned row held a state that no selection has".into());
                // The target has passed a selection that is not held, so the search cannot go on.
                return Err(stop.map_or(lost.into(), Halt::Stopped));
            }
        }
        outcome
    }

    /// Builds an envelope from the front, pruned by the last one, then one from the back, pruned by that.
    fn refine(&mut self, proof: &mut Proof<'_, Ids>) -> Flow<()> {
        if !self.run.knobs().uses("both ends") {
            self.envelope = None;
        }
        let level = self.aspiration(proof);
        for end in [End::Front, End::Back] {
            let opposite = self.envelope.as_ref();
            if end == End::Back || opposite.is_some() {
                let built =
                    Envelope::build(self.merged, end, opposite, self.pieces, level, self.run)?;
                built
                    .iter()
                    .for_each(|it| proof.tighten(it.bound.max(level.saturating_sub(1)).into()));
                let (last, target) =
                    (std::mem::replace(&mut self.envelope, built), proof.short_target());
                if end == End::Front && last.as_ref().is_some_and(|it| it.target <= target) {
                    self.safe = last.filter(|_| level > target);
                }
            }
        }
        Ok(())
    }

    /// The next envelope's target. Once pieces tell the clusters apart, the optimum is nearer the
    /// upper bound than the beam's value, and a higher target leaves far fewer pieces.
    fn aspiration(&self, proof: &Proof<'_, Ids>) -> u64 {
        let Some(last) = &self.envelope else { return proof.short_target() };
        let gap = proof.short_bound().saturating_sub(proof.short_target());
        let is_tight = last.resolution / TIGHT_GAPS < gap;
        let aspires = is_tight && !self.missed && self.run.knobs().uses("aspiration");
        let above = if aspires { gap - gap.div_ceil(ENVELOPE_ASPIRATION) } else { 0 };
        (proof.short_target() + above).max(last.target)
    }
}
