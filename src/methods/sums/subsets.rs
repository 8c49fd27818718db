//! Shares the items among four lists, and keeps in each the subsets that could reach the target.

use std::hint::select_unpredictable;

use super::knapsack::{Bundle, Kind, Knapsack};
use super::lines::PriceAndBonus;
use super::losses::ReducedCosts;
use crate::base::Flow;
use crate::platform::memory::Lease;
use crate::platform::{Host, Watch};

/// The inner list grows to this many times the outer, so that the runs in which it is scanned are long.
const INNER_PER_OUTER: usize = 64;
const MOST_INNER: usize = 3 << 19;
/// A kind with at most this many copies keeps its bundles in one list, where their equal sums merge.
const FEW_COPIES: u64 = 64;
/// A subset's two wide numbers and its test cost about as much as this many states.
const WORK_PER_SUBSET: u64 = 2;
const NO_LINK: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Subset {
    pub weight: i128,
    pub value: i128,
    /// Its total reduced cost under `Pruning::losses`, or 0 without them.
    loss: u64,
    link: u32,
    /// Whether it has just taken a bundle that its link does not name yet.
    is_new: bool,
}

/// Undominated subsets, which ascend in weight and in value.
pub(super) struct Subsets<'a> {
    pub list: Vec<Subset>,
    /// A subset's last bundle, and the link of the rest of it.
    links: Vec<(Bundle, u32)>,
    /// The positive gains, and the values, of the items that belong to other lists or to none yet.
    other_gains: i128,
    other_values: i128,
    /// Whether the last item grew the list by less than three quarters.
    is_pruning: bool,
    lease: Lease<'a>,
}

/// The bounds that a subset must pass to stay in a list.
#[derive(Clone, Copy)]
struct Pruning<'t> {
    losses: Option<&'t ReducedCosts>,
    line: PriceAndBonus,
    capacity: i128,
    target: i128,
}

impl Subsets<'_> {
    fn add(
        &mut self,
        bundle: Bundle,
        kind: &Kind,
        test: Pruning<'_>,
        watch: &Watch<'_>,
    ) -> Flow<()> {
        let copies = i128::from(bundle.copies);
        let (weight, value) = (kind.weight * copies, kind.value * copies);
        self.other_gains -= test.line.gain(kind).max(0) * copies;
        self.other_values -= value;
        // The other items add at most their total value, and at most their Lagrangian bound.
        let may_reach = |subset: &Subset| {
            let priced = self.other_gains + test.line.slope.times(test.capacity - subset.weight);
            subset.value + priced.min(self.other_values) >= test.target
        };
        // Reduced costs and the gap saturate alike, so saturation never drops a subset wrongly.
        let narrow = |loss: i128| loss.clamp(0, u64::MAX.into()) as u64;
        let (gain, spare) = test.losses.map_or((0, 0), |it| (it.gain(bundle), narrow(it.spare)));
        let [if_left, if_taken] = [gain, gain.saturating_neg()].map(narrow);

        // Fresh memory is slow, so merge in place from the heavy end, and then prune in a second
        // pass.
        let (length, list) = (self.list.len(), &mut self.list);
        let fitting = list.partition_point(|it| it.weight + weight <= test.capacity);
        self.lease.reserve(list, fitting)?;
        self.lease.reserve(&mut self.links, fitting)?;
        list.extend_from_within(..fitting);
        let (mut without, mut with) = (length, fitting);
        while with > 0 {
            watch.poll_at(without + with)?;
            let from = list[with - 1];
            let taken = Subset {
                weight: from.weight + weight,
                value: from.value + value,
                is_new: true,
                ..from
            };
            let left = list[without.max(1) - 1];
            let is_taken =
                (without == 0) | ((left.weight, taken.value) <= (taken.weight, left.value));
            list[without + with - 1] = select_unpredictable(is_taken, taken, left);
            (without, with) = (without - usize::from(!is_taken), with - usize::from(is_taken));
        }
        let mut best = -1;
        list.retain_mut(|subset| {
            subset.loss =
                subset.loss.saturating_add(if subset.is_new { if_taken } else { if_left });
            let is_kept = subset.value > best && subset.loss <= spare && may_reach(subset);
            best = best.max(subset.value);
            if std::mem::take(&mut subset.is_new) && is_kept {
                self.links.push((bundle, subset.link));
                subset.link = self.links.len() as u32 - 1;
            }
            is_kept
        });
        self.is_pruning = 4 * list.len() < 7 * length;
        watch.add_states(WORK_PER_SUBSET * (length + fitting) as u64)
    }

    /// Adds the subset at `index` to `counts`.
    pub fn count(&self, index: usize, counts: &mut [u64]) {
        let mut link = self.list[index].link;
        while let Some(&(bundle, rest)) = self.links.get(link as usize) {
            counts[bundle.kind] += bundle.copies;
            link = rest;
        }
    }
}

/// Half of the items. Each of its subsets is the union of one from `outer` and one from `inner`.
pub(super) struct Side<'a> {
    pub outer: Subsets<'a>,
    pub inner: Subsets<'a>,
}

impl Side<'_> {
    pub fn len(&self) -> u64 {
        self.outer.list.len() as u64 * self.inner.list.len() as u64
    }

    /// Pruning works only within a list, so items go on joining the inner one while it prunes well.
    fn wants_inner(&self) -> bool {
        let (inner, outer) = (self.inner.list.len(), self.outer.list.len());
        inner <= MOST_INNER && (self.inner.is_pruning || inner <= INNER_PER_OUTER * outer)
    }
}

/// Two sides of about equal length, or `None` once one is longer than `most` or the solve's work
/// reaches `most_work`.
pub(super) fn sides<'a>(
    knapsack: &Knapsack,
    (target, losses): (i128, Option<&ReducedCosts>),
    (most, most_work): (u64, u64),
    host: Host<'a>,
) -> Flow<Option<[Side<'a>; 2]>> {
    let test = Pruning {
        losses,
        line: PriceAndBonus::at_break(knapsack),
        capacity: knapsack.capacity,
        target,
    };
    let gains: i128 = knapsack.kinds.iter().map(|kind| test.line.most_gain(kind)).sum();
    let values = knapsack.value(&knapsack.everything());
    let empty = || -> Flow<Subsets<'a>> {
        Ok(Subsets {
            list: vec![Subset { weight: 0, value: 0, loss: 0, link: NO_LINK, is_new: false }],
            links: Vec::new(),
            other_gains: gains,
            other_values: values,
            is_pruning: false,
            lease: host.memory.lease(size_of::<Subset>() as u64)?,
        })
    };
    let side = || -> Flow<Side<'a>> { Ok(Side { outer: empty()?, inner: empty()? }) };
    let mut sides = [side()?, side()?];

    // Items that use most of the gap, the capacity or the surplus value go first: they prune soonest.
    let spare = gains + test.line.slope.times(test.capacity) - target;
    let share = |(index, kind): (usize, &Kind)| {
        let of = |used: i128, allowed: i128| used.abs() as f64 / (allowed.max(0) + 1) as f64;
        let other = losses.map_or(0.0, |losses| of(losses.gains[index], losses.spare));
        let loss = of(test.line.gain(kind), spare).max(other);
        loss.max(of(kind.weight, test.capacity)).max(of(kind.value, values - target))
    };
    let shares = Vec::from_iter(knapsack.kinds.iter().enumerate().map(share));
    let mut bundles = Knapsack::bundles(&knapsack.everything());
    bundles.sort_by(|a, b| shares[b.kind].total_cmp(&shares[a.kind]));

    let is_together =
        |a: &Bundle, b: &Bundle| a.kind == b.kind && knapsack.kinds[a.kind].copies <= FEW_COPIES;
    for together in bundles.chunk_by(is_together) {
        let side = &mut sides[usize::from(sides[1].len() < sides[0].len())];
        let list = if side.wants_inner() { &mut side.inner } else { &mut side.outer };
        for &bundle in together {
            list.add(bundle, &knapsack.kinds[bundle.kind], test, host.watch)?;
        }
        if side.len() > most || host.watch.work() >= most_work {
            return Ok(None);
        }
    }
    Ok(Some(sides))
}
