//! Applies the reductions for a proof's target.

use super::dominance::fix_by_dominance;
use super::open::{Open, Unreachable};
use super::prices::Prices;
use crate::base::{Flow, Label};
use crate::platform::Watch;
use crate::proof::Proof;

/// Runs one reduction, and ends the work if the proof is closed before it or by it.
pub(crate) fn reduce(
    proof: &mut Proof<'_, Vec<u32>>,
    reduction: impl FnOnce(u64) -> Result<(), Unreachable>,
) -> Flow<()> {
    proof.check()?;
    proof.running = Label::PRESOLVE;
    if reduction(proof.short_target()).is_err() {
        proof.exhaust();
    }
    proof.check()
}

/// Repeats the reductions while they halve the open items. Dominance needs a sort, so it runs once.
pub(crate) fn repeat(
    open: &mut Open,
    proof: &mut Proof<'_, Vec<u32>>,
    mut wants_dominance: bool,
    watch: &Watch<'_>,
) -> Flow<()> {
    loop {
        proof.check().and_then(|()| watch.poll())?;
        let count = open.items.len();
        open.divide_by_gcd();
        let prices = Prices::plain(&mut open.items, open.capacity);
        proof.running = Label::PRESOLVE;
        proof.tighten(open.scale.outer(prices.bound().into()));
        reduce(proof, |target| open.fix_by_reduced_costs(&prices, target))?;
        if std::mem::take(&mut wants_dominance) {
            reduce(proof, |target| fix_by_dominance(open, target, watch))?;
        }
        watch.add_states(count as u64)?;
        if 2 * open.items.len() >= count {
            watch.log(|| format!("presolve leaves {} items open", open.items.len()));
            return Ok(());
        }
    }
}
