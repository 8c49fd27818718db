//! A bound on the undecided items that knows which weights they cannot reach.
//!
//! Dantzig's bound assumes that any capacity can be filled, so it prunes nothing where weights come in
//! clusters. Here the recurrence is run on pieces, from each end of the item order in turn. A row is
//! fine near the end that it starts from, and coarse later. But each run keeps only the pieces that
//! the previous run can complete to the target, so once their fine parts overlap, few are left.

use super::pieces::{Piece, Pieces, Profile};
use super::price_line::PriceLine;
use super::relaxation::FractionalRest;
use crate::base::{Flow, Item};
use crate::methods::work;
use crate::platform::memory::Lease;
use crate::presolve::Merged;
use crate::run::Run;

/// Rows' worth of memory to lease: two are held, and each may double before it is coarsened.
const WORKING_ROWS: u64 = 4;
/// However long the rows, memory is requested for at least this many profiles.
const LEAST_PROFILES: u64 = 64;
/// Memory is remeasured only for rows of this many bytes: asking costs as much as a smaller envelope.
const LEAST_REMEASURED_ROW: u64 = 8 << 10;
/// The most items between prunings. Pruning costs more than adding an item, so long orders space it out.
const WIDEST_SPACING: usize = 8;

/// The end of the order that a row starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Front,
    Back,
}

pub(super) struct Envelope<'a> {
    /// For each position in the order, the row of the items from the starting end to there, if it was kept.
    profiles: Vec<Option<Vec<Piece>>>,
    line: PriceLine,
    /// The envelope is valid only for selections worth at least this.
    pub target: u64,
    /// An upper bound on those selections.
    pub bound: u64,
    /// Pieces that start closer together than this were merged.
    pub resolution: u64,
    _lease: Lease<'a>,
}

impl<'a> Envelope<'a> {
    /// `opposite` must have started from the other end, with a target no higher. `None` if the
    /// numbers are too large for a [`PriceLine`].
    pub fn build(
        merged: &Merged,
        end: End,
        opposite: Option<&Self>,
        most_pieces: usize,
        target: u64,
        run: &'a Run<'_>,
    ) -> Flow<Option<Self>> {
        let (items, capacity) = (&merged.items, merged.capacity);
        let Some(line) = PriceLine::find(items, capacity, &merged.plain) else {
            return Ok(None);
        };
        let row_bytes = (most_pieces * size_of::<Piece>()) as u64;
        if row_bytes >= LEAST_REMEASURED_ROW {
            run.memory.remeasure();
        }
        let _rows = run.memory.lease(WORKING_ROWS * row_bytes)?;
        let (order, count) = (&merged.heaviest_first, items.len());
        let spacing = (count / run.knobs().least_prunings).clamp(1, WIDEST_SPACING);
        let all = row_bytes.saturating_mul((count / spacing + 2) as u64);
        let wanted = run.knobs().envelope_bytes.max(LEAST_PROFILES * row_bytes).min(2 * all);
        // Half of the memory is left for the passes that follow.
        let (allowance, mut lease) = (run.memory.room(2 * wanted) / 2, run.memory.empty_lease());

        let mut rest = FractionalRest::new(items, items.len());
        let above = |item: &Item| {
            if line.excess(item.value, item.weight) > 0 { u128::from(item.weight) } else { 0 }
        };
        let mut weight_above: u128 = items.iter().map(above).sum();
        let (mut row, mut bound, mut credit) = (Pieces::new(), u64::MAX, 0);
        let mut profiles = vec![None; count + 1];
        profiles[if end == End::Front { 0 } else { count }] = Some(row.pieces.clone());
        for left in (0..count).rev() {
            let (item, place) = match end {
                End::Front => (&order[count - left - 1], count - left),
                End::Back => (&order[left], left),
            };
            rest.remove(item.id);
            weight_above -= above(item);
            let merged = row.pieces.len();
            row.add(item, line, capacity, run);
            let is_pruned = place.is_multiple_of(spacing);
            if is_pruned {
                if let Some(others) = opposite.and_then(|it| it.profiles[place].as_deref()) {
                    bound = bound.min(row.meet(others, line, capacity, target));
                }
                let pivot = u128::from(capacity).saturating_sub(weight_above) as u64;
                row.prune(&mut rest, line, capacity, pivot, target);
            }
            while row.pieces.len() > most_pieces {
                row.coarsen();
            }
            run.watch.add_states(work::envelope_step(merged, rest.segments.len()))?;

            // Keep profiles as often as the memory that is left allows.
            let bytes = size_of_val(&row.pieces[..]) as u64;
            credit += allowance.saturating_sub(lease.bytes()) / (left as u64 + 1);
            if is_pruned && credit >= bytes {
                credit = 0;
                lease.grow(bytes)?;
                profiles[place] = Some(row.pieces.clone());
            }
        }
        let bound = bound.min(Profile::new(&row.pieces, line).bound(capacity).unwrap_or(0));
        Ok(Some(Self { profiles, line, target, bound, resolution: row.resolution, _lease: lease }))
    }

    /// The bound for exactly the items from the starting end to `place`. No other position's profile
    /// is valid here, because its pieces were pruned against a different set of remaining items.
    pub fn profile(&self, place: usize) -> Option<Profile<'_>> {
        Some(Profile::new(self.profiles[place].as_deref()?, self.line))
    }
}
