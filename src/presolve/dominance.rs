//! Fixes items by dominance.
//!
//! An item dominates another if it is no heavier and worth no less. Swapping one in for the other
//! never hurts, so some best selection takes an item only with all that dominate it, and leaves
//! one only with all that it dominates. Equal items dominate in the order of their ids.
//!
//! So an item is fixed at 0 if it and its dominators are too heavy together, or if the reduced
//! costs of taking them all exceed the gap. It is fixed at 1 if those of leaving it and all that it
//! dominates exceed the gap. If both hold, no selection reaches the target.

use std::cmp::Reverse;

use super::open::{Open, Unreachable};
use super::prices::{Prices, Verdict};
use crate::base::{Flow, Item};
use crate::platform::Watch;

/// Fixes nothing if `watch` stops it.
pub(super) fn fix_by_dominance(
    open: &mut Open,
    target: u64,
    watch: &Watch<'_>,
) -> Result<(), Unreachable> {
    verdicts(open, target, watch).map_or(Ok(()), |verdicts| {
        let mut verdicts = verdicts.ok_or(Unreachable)?.into_iter();
        open.settle(|_| verdicts.next().unwrap_or(Verdict::Open))
    })
}

/// Reorders the items, and returns a verdict for each. `None` if nothing reaches the target.
fn verdicts(open: &mut Open, target: u64, watch: &Watch<'_>) -> Flow<Option<Vec<Verdict>>> {
    let prices = Prices::plain(&mut open.items, open.capacity);
    let Some(spare) = prices.spare(open.target(target)) else { return Ok(None) };
    // In this order, an item dominates the later ones that are worth no more.
    let place = |item: &Item| (item.weight, Reverse(item.value), item.id);
    watch.sort(&mut open.items, |a, b| place(a).cmp(&place(b)))?;
    let mut values: Vec<u64> = open.items.iter().map(|item| item.value).collect();
    watch.sort(&mut values, u64::cmp)?;
    values.dedup();
    let rank = |item: &Item| values.partition_point(|&value| value < item.value);
    let cost_if = |taken: bool, item: &Item| match prices.preference(item, 0) {
        (preferred, cost) if preferred != taken => cost,
        _ => 0,
    };

    let mut verdicts = vec![Verdict::Open; open.items.len()];
    let (mut weights, mut costs) = (PrefixSums::new(values.len()), PrefixSums::new(values.len()));
    for (step, (item, verdict)) in open.items.iter().zip(&mut verdicts).enumerate() {
        watch.poll_at(step)?;
        let from_top = values.len() - 1 - rank(item);
        let family_weight = weights.add(from_top, item.weight.into());
        if costs.add(from_top, cost_if(true, item)) > spare || family_weight > open.capacity.into()
        {
            *verdict = Verdict::Drop;
        }
    }
    let mut costs = PrefixSums::new(values.len());
    for (step, (item, verdict)) in open.items.iter().zip(&mut verdicts).rev().enumerate() {
        watch.poll_at(step)?;
        if costs.add(rank(item), cost_if(false, item)) > spare {
            if *verdict == Verdict::Drop {
                return Ok(None);
            }
            *verdict = Verdict::Take;
        }
    }
    Ok(Some(verdicts))
}

/// A Fenwick tree. Its sums saturate, which can only understate a cost or a weight.
struct PrefixSums(Vec<u128>);

impl PrefixSums {
    fn new(length: usize) -> Self {
        Self(vec![0; length + 1])
    }

    /// Adds `amount` at `index`, and returns the sum up to and including it.
    fn add(&mut self, index: usize, amount: u128) -> u128 {
        let mut node = index + 1;
        while amount > 0 && node < self.0.len() {
            self.0[node] = self.0[node].saturating_add(amount);
            node += node & node.wrapping_neg();
        }
        let (mut node, mut sum) = (index + 1, 0u128);
        while node > 0 {
            sum = sum.saturating_add(self.0[node]);
            node &= node - 1;
        }
        sum
    }
}
