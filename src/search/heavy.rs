//! The rounds that go heaviest first, each within a finer envelope.

use super::context::Context;
use super::envelope::{End, Envelope};
use super::goal::Goal;
use super::knobs::{Knobs, Part};
use super::pass::Pass;
use super::prepared::Prepared;
use crate::base::{Flow, Item, unless_full};

/// Each round has this many times the pieces of the last.
const GROWTH: usize = 2;
/// The beam search keeps one state for this many pieces of the envelope. It then costs a tenth of
/// building the envelope, and a wider beam finds no better selection once the envelope is tight.
const PIECES_PER_BEAM_STATE: usize = 16;
/// Search first for a value within an eighth of the gap from the upper bound, then within half of it,
/// and then for any improvement. A high target prunes more, and failing to reach it lowers the bound.
const HOPES: [u64; 3] = [8, 2, 1];
/// A tight envelope is built only for values within a quarter of the gap from the upper bound.
const ENVELOPE_HOPE: u64 = 4;
/// An envelope counts as tight once the states that it merges are closer than this many times the gap.
const SHARP_GAPS: u64 = 32;
/// The first exact pass of a round may spend an eighth of the round's work, since most such passes do
/// not finish. Each pass that does finish doubles the allowance of the next.
const WORK_PER_PROOF: u64 = 8;

pub(super) struct Heavy<'h, 'a> {
    order: &'h [Item],
    /// The last round's, from the back.
    envelope: Option<Envelope<'a>>,
    /// The last that hoped for nothing, once later ones do.
    safe: Option<Envelope<'a>>,
    /// Whether the last round's envelope proved that nothing reaches its hope.
    hoped_in_vain: bool,
    pieces: usize,
    spent: u64,
    last: u64,
}

impl<'h, 'a> Heavy<'h, 'a> {
    pub fn new(order: &'h [Item], knobs: &Knobs) -> Self {
        Self {
            order,
            envelope: None,
            safe: None,
            hoped_in_vain: false,
            pieces: knobs.first_pieces,
            spent: 0,
            last: 0,
        }
    }

    /// The work that will have been spent after the next round.
    pub fn projected(&self) -> u64 {
        self.spent + (self.last * GROWTH as u64).max(self.least_work())
    }

    fn least_work(&self) -> u64 {
        (self.pieces as u64).saturating_mul(self.order.len() as u64)
    }

    /// Refines the envelope, lets a beam follow it to a good selection, and tries for a proof.
    pub fn round(
        &mut self,
        prepared: &Prepared,
        goal: &mut Goal,
        stop_at: u64,
        context: &Context<'a>,
    ) -> Flow<()> {
        let Context { watch, knobs, .. } = *context;
        let before = watch.work();
        if unless_full(self.refine(prepared, goal, context))?.is_none() {
            (self.envelope, self.safe) = (None, None);
        }
        let (envelope, built) = (self.envelope.as_ref(), watch.work());
        let pass = || Pass::new(prepared, self.order, context).map(|pass| pass.within(envelope));
        if knobs.uses(Part::Beam) {
            pass()?.narrowed_to(self.pieces.div_ceil(PIECES_PER_BEAM_STATE)).run(goal, u64::MAX)?;
        }
        let beamed = watch.work();

        let mut allowed = match envelope {
            Some(_) => (beamed - before) / WORK_PER_PROOF,
            None => self.least_work(),
        };
        for part in HOPES.into_iter().filter(|&part| part == 1 || knobs.uses(Part::Hopes)) {
            let hope = goal.bound - goal.bound.saturating_sub(goal.target) / part;
            let until = watch.work().saturating_add(allowed).min(stop_at);
            if goal.is_met() || !pass()?.hoping_for(hope).run(goal, until)? {
                break;
            }
            allowed = allowed.saturating_mul(2);
        }
        watch.log(|| {
            format!(
                "envelope of {} pieces (resolution {}, {} states), beam ({} states), proof ({} states): {goal}",
                self.pieces,
                envelope.map_or(0, |envelope| envelope.resolution),
                built - before,
                beamed - built,
                watch.work() - beamed,
            )
        });
        self.last = watch.work() - before;
        self.spent += self.last;
        self.hoped_in_vain = envelope.is_some_and(|it| it.target > goal.bound);
        if self.hoped_in_vain {
            self.envelope = self.safe.take();
        } else {
            self.pieces = self.pieces.saturating_mul(GROWTH);
        }
        Ok(())
    }

    /// Builds an envelope from the front within the last one, and then one from the back within that.
    fn refine(&mut self, prepared: &Prepared, goal: &mut Goal, context: &Context<'a>) -> Flow<()> {
        if !context.knobs.uses(Part::Envelope) {
            return Ok(());
        }
        if !context.knobs.uses(Part::BothEnds) {
            self.envelope = None;
        }
        let (hope, order) = (self.hope(goal, context.knobs), self.order);
        for end in [End::Front, End::Back] {
            let opposite = self.envelope.as_ref();
            if end == End::Back || opposite.is_some() {
                let built =
                    Envelope::build(prepared, (order, end), opposite, self.pieces, hope, context)?;
                goal.tighten_bound(
                    built.as_ref().map_or(u64::MAX, |it| it.bound.max(hope.saturating_sub(1))),
                );
                let last = std::mem::replace(&mut self.envelope, built);
                if end == End::Front && last.as_ref().is_some_and(|it| it.target <= goal.target) {
                    self.safe = last.filter(|_| hope > goal.target);
                }
            }
        }
        Ok(())
    }

    /// The next envelope's target. Once pieces tell the clusters apart, the beam falls short by more than
    /// the bound overshoots, and a higher target leaves far fewer pieces.
    fn hope(&self, goal: &Goal, knobs: &Knobs) -> u64 {
        let Some(last) = &self.envelope else { return goal.target };
        let gap = goal.bound.saturating_sub(goal.target);
        let is_sharp = last.resolution / SHARP_GAPS < gap;
        let hopes = is_sharp && !self.hoped_in_vain && knobs.uses(Part::Hopes);
        (goal.target + if hopes { gap - gap.div_ceil(ENVELOPE_HOPE) } else { 0 }).max(last.target)
    }
}
