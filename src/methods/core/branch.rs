//! Branches the core search on a cardinality constraint (see [`Counting`]), if that tightens the bound.
//!
//! Each side drops the states that its own Lagrangian bound rules out, and dominated states,
//! whatever their counts. That is sound because no subset of a lightest optimal selection is
//! dominated, so that selection survives on the side that it belongs to.

use super::expanding::{self, Priced};
use crate::base::{Flow, Item};
use crate::methods::{Ids, work};
use crate::presolve::{Counting, Prices};
use crate::proof::Proof;
use crate::run::Run;

/// Branching runs two searches, so it pays only if one side's gap is at most this fraction of the LP's.
const WORTHWHILE_GAP: f64 = 0.9;

/// Gives each side's core about this much work.
pub(super) fn search(
    items: &mut [Item],
    capacity: u64,
    proof: &mut Proof<'_, Ids>,
    work: u64,
    run: &Run<'_>,
) -> Flow<()> {
    let plain = Prices::plain(items, capacity);
    proof.tighten(plain.bound().into());
    if proof.is_closed() {
        return Ok(());
    }
    run.watch.poll()?;
    let markups =
        run.knobs().uses("markups").then(|| Counting::of_markups(items, &plain)).flatten();
    let has_markups = markups.is_some();
    let tally = markups.unwrap_or_else(|| Counting::new(items, &plain));
    let mut sides = tally
        .sides(items, capacity, &plain, || run.watch.add_states(work::trial(items.len())).is_ok());
    run.watch.poll()?;
    sides.sort_by_key(|side| std::cmp::Reverse(side.bound()));
    let mut bounds = sides.map(|side| side.bound());
    proof.tighten(bounds[0].into());
    run.watch.log(|| format!("a count of {} for the break item bounds each side", tally.parts));

    let (items, gap) =
        (&*items, |bound: u64| bound.saturating_sub(proof.short_target().saturating_sub(1)) as f64);
    let whole = Priced { items, capacity, plain: &plain, branch: None };
    let pays = has_markups || gap(bounds[1]) <= WORTHWHILE_GAP * gap(plain.bound());
    if !pays || !run.knobs().uses("count branch") {
        let bound = expanding::search(whole, proof, work, run)?;
        proof.tighten(bound.into());
        return Ok(());
    }
    let branch = CountBranch { whole, tally: &tally, work, run };
    for (side, prices) in sides.iter().enumerate() {
        bounds[side] = match has_markups.then(|| tally.split(items, capacity, prices)).flatten() {
            Some(parts) => branch.search_split(prices, &parts, proof)?,
            None => branch.search(prices, proof)?,
        };
        proof.tighten(bounds[0].max(bounds[1]).into());
    }
    Ok(())
}

/// Searches the sides. Each search returns a bound on the side's selections that reach the target.
struct CountBranch<'b, 'a> {
    whole: Priced<'b>,
    tally: &'b Counting,
    work: u64,
    run: &'b Run<'a>,
}

impl CountBranch<'_, '_> {
    fn search(&self, side: &Prices, proof: &mut Proof<'_, Ids>) -> Flow<u64> {
        if proof.is_closed() {
            return Ok(side.bound());
        }
        let priced = Priced { branch: Some((side, &self.tally.counts)), ..self.whole };
        expanding::search(priced, proof, self.work, self.run)
    }

    /// Searches a side as two cases: its `full` count, and `fewer`. With markups every reduced cost is 0
    /// under the side's multipliers, so they can find the full count but never rule it out. `full` can.
    fn search_split(
        &self,
        side: &Prices,
        [full, fewer]: &[Prices; 2],
        proof: &mut Proof<'_, Ids>,
    ) -> Flow<u64> {
        if !self.tally.admits(self.whole.items, full, proof.short_target()) {
            return self.search(fewer, proof);
        }
        let bound = self.search(side, proof)?;
        if bound < proof.short_target() {
            return Ok(bound);
        }
        Ok(bound.min(self.search(full, proof)?.max(self.search(fewer, proof)?)))
    }
}
