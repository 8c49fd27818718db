//! The expanding core, in order of reduced cost (after Beier and Vöcking).
//!
//! The relaxation takes some items and leaves the rest. A selection that changes any of those decisions
//! pays their reduced costs (`Losses`), and reaches the target only if they add up to at most the gap
//! between the bound and the target (`spare`). So the core adds the cheapest change first, and tries it
//! with every subset of the earlier ones. A state is kept only while it can afford the next change.

use super::halves::{Change, Halves, Losses, Pair};
use super::least::Least;
use crate::base::{Flow, Item, product};
use crate::methods::{Ids, work};
use crate::platform::Host;
use crate::presolve::Prices;
use crate::proof::Proof;
use crate::run::Run;

/// Reduced costs are scaled down until the initial gap has this many bits, so that sums fit a `u32`.
const LOSS_BITS: u32 = 29;
/// A sort key holds a reduced cost from this bit up, then a 2-bit size class, then the item's `place`.
const LOSS_SHIFT: u32 = 34;
/// The cheapest changes that the first pass over the items sorts. Easy problems need no more.
const FIRST_BATCH: usize = 24;
const BATCH_GROWTH: usize = 4;
/// A core whose lists have begun to shrink is near its end, and may spend this many times its allowance.
const OVERDRAFT: u64 = 4;
/// The work before the lists are first paired with an item outside the core, which scans every item.
const FIRST_PAIRING: u64 = 200;
const PAIRING_GROWTH: u64 = 3;
const WORK_PER_POLL: u64 = 1 << 10;
/// An odd multiplier that permutes indices, and its inverse modulo 2^32.
const SHUFFLE: [u32; 2] = [0x9e37_79b1, 0x0e8b_2f51];

/// Items that are partitioned at their break item, and the multipliers to search them under.
#[derive(Clone, Copy)]
pub(super) struct Priced<'p> {
    pub items: &'p [Item],
    pub capacity: u64,
    pub plain: &'p Prices,
    /// A branch's multipliers, and each item's coefficient in its cardinality constraint.
    pub branch: Option<(&'p Prices, &'p [u32])>,
}

impl Priced<'_> {
    fn own(&self) -> &Prices {
        self.branch.map_or(self.plain, |(prices, _)| prices)
    }

    /// Whether the relaxation takes an item, and its reduced costs under the branch's and the LP's bound.
    #[inline]
    fn judge(&self, index: usize, item: &Item) -> (bool, [u128; 2]) {
        let Prices { value, per_weight, whole, .. } = *self.plain;
        let (is_whole, plain) =
            (index < whole, product(item.value, per_weight).abs_diff(product(item.weight, value)));
        let Some((prices, counts)) = self.branch else { return (is_whole, [plain; 2]) };
        let (is_worth, own) = prices.preference(item, counts[index]);
        let is_taken = if own == 0 { is_whole } else { is_worth };
        (is_taken, [own, if is_taken == is_whole { plain } else { 0 }])
    }

    fn spare(&self, target: u64) -> Option<[u128; 2]> {
        Some([self.own().spare(target)?, self.plain.spare(target)?])
    }

    /// An item's rank among equal reduced costs: outward from the break item, or shuffled in a branch.
    #[inline]
    fn place(&self, index: usize) -> u32 {
        match self.branch {
            Some(_) => (index as u32).wrapping_mul(SHUFFLE[0]),
            None => {
                let offset = (index as i64 - self.plain.whole as i64) as i32;
                (offset << 1 ^ offset >> 31) as u32
            }
        }
    }

    fn index(&self, place: u32) -> usize {
        match self.branch {
            Some(_) => place.wrapping_mul(SHUFFLE[1]) as usize,
            None => {
                (self.plain.whole as i64 + (i64::from(place >> 1) ^ -i64::from(place & 1))) as usize
            }
        }
    }
}

/// Searches for about `work`. Returns a bound on the selections that reach the target and, in a
/// branch, keep its cardinality constraint.
pub(super) fn search(
    priced: Priced<'_>,
    proof: &mut Proof<'_, Ids>,
    work: u64,
    run: &Run<'_>,
) -> Flow<u64> {
    let host = run.host();
    let spare = priced.spare(proof.short_target()).filter(|_| !proof.is_closed());
    let Some(spare) = spare else { return Ok(0) };
    let mut core = Core::new(priced, spare, host);
    let outcome = core.expand(proof, work, run.knobs().uses("pairing"));
    core.hand_over(proof);
    host.watch.add_states(core.unreported).and(outcome)
}

struct Core<'c, 'a> {
    priced: Priced<'c>,
    /// How far each bound's reduced costs are shifted right, to fit `LOSS_BITS`.
    shifts: [u32; 2],
    spare: Losses,
    /// The initial gap between the LP bound and the target.
    first_spare: u32,
    halves: Halves<'a>,
    /// The weight and value of the items outside the core that the relaxation takes.
    rest: (u128, u64),
    /// The best pair, until it is offered to the proof.
    best: Option<Pair>,
    unreported: u64,
    host: Host<'a>,
}

impl<'c, 'a> Core<'c, 'a> {
    fn new(priced: Priced<'c>, spare: [u128; 2], host: Host<'a>) -> Self {
        let taken =
            priced.items.iter().enumerate().filter(|&(index, item)| priced.judge(index, item).0);
        let add = |(weight, value), (_, item): (_, &Item)| {
            (weight + u128::from(item.weight), value + item.value)
        };
        let mut core = Self {
            priced,
            shifts: spare
                .map(|spare| (u128::BITS - spare.leading_zeros()).saturating_sub(LOSS_BITS)),
            spare: Losses::default(),
            first_spare: 0,
            halves: Halves::new(priced.capacity, host),
            rest: match priced.branch {
                Some(_) => taken.fold((0, 0), add),
                None => ((priced.capacity - priced.plain.slack).into(), priced.plain.base as u64),
            },
            best: None,
            unreported: 0,
            host,
        };
        core.spare = core.shortened(spare);
        core.first_spare = core.spare.plain;
        core
    }

    /// Scales reduced costs down. That prunes safely: a sum of floors is at most the floor of the sum.
    #[inline]
    fn shortened(&self, losses: [u128; 2]) -> Losses {
        let short = |at: usize| (losses[at] >> self.shifts[at]).min(1 << LOSS_BITS) as u32;
        Losses { own: short(0), plain: short(1) }
    }

    fn room(&self) -> Option<u64> {
        u128::from(self.priced.capacity).checked_sub(self.rest.0).map(|room| room as u64)
    }

    fn expand(&mut self, proof: &mut Proof<'_, Ids>, most_work: u64, pairs: bool) -> Flow<u64> {
        if self.room().is_some()
            && self.rest.1 >= proof.short_target()
            && self.accept(Pair::default(), proof)
        {
            return Ok(0);
        }
        let (mut few, mut many, mut lease) =
            ([0; 2 * FIRST_BATCH], Vec::new(), self.host.memory.empty_lease());
        let (mut floor, mut batch, mut spent, mut longest) = (0, FIRST_BATCH, 0, 0);
        let (mut early, mut pair_at) =
            (Vec::new(), FIRST_PAIRING + self.priced.items.len() as u64 / 4);
        while (floor >> LOSS_SHIFT) as u32 <= self.spare.own {
            let room = if floor == 0 {
                &mut few[..]
            } else {
                many.clear();
                lease.reserve(&mut many, 2 * batch)?;
                many.resize(2 * batch, 0);
                &mut many[..]
            };
            let keys;
            (keys, floor) = self.next_keys(floor, room);
            batch = self.priced.items.len().min(batch * BATCH_GROWTH);
            for (at, &key) in keys.iter().enumerate() {
                let (states, loss) = (self.halves.lengths().iter().sum(), key >> LOSS_SHIFT);
                longest = usize::max(longest, states);
                if spent >= most_work.saturating_mul(if states < longest { OVERDRAFT } else { 1 }) {
                    return Ok(self.priced.own().bound_after(u128::from(loss) << self.shifts[0]));
                }
                if pairs && spent >= pair_at {
                    pair_at = spent.saturating_mul(PAIRING_GROWTH);
                    if let Some(index) = self.pair_outside(proof)? {
                        early.push(index);
                        if self.step(index, loss as u32, proof)?.is_none() {
                            return Ok(0);
                        }
                    }
                }
                if early.contains(&self.priced.index(key as u32)) {
                    continue;
                }
                let next = (keys.get(at + 1).unwrap_or(&floor) >> LOSS_SHIFT) as u32;
                let Some(work) = self.step(self.priced.index(key as u32), next, proof)? else {
                    return Ok(0);
                };
                (spent, self.unreported) = (spent + work, self.unreported + work);
                if self.unreported >= WORK_PER_POLL {
                    self.host.watch.add_states(std::mem::take(&mut self.unreported))?;
                }
            }
        }
        Ok(0)
    }

    /// The next keys from `floor` up, sorted, and the floor for the next call. They fill at least
    /// half of `keys`, if so many are within the gap.
    fn next_keys<'k>(&mut self, floor: u64, keys: &'k mut [u64]) -> (&'k [u64], u64) {
        let mut least = Least::new(keys, u64::from(self.spare.own + 1) << LOSS_SHIFT);
        let unit = 1u128 << self.shifts[0];
        let mut offer = |key: u64, is_affordable: bool| {
            least.offer(key, (floor <= key) & is_affordable);
            // Any greater reduced cost has a key above the ceiling, and can be skipped.
            u128::from((least.ceiling() >> LOSS_SHIFT) + 1).saturating_mul(unit)
        };
        let key = |losses: Losses, priced: &Priced<'_>, index| {
            u64::from(losses.own) << LOSS_SHIFT | u64::from(priced.place(index))
        };
        let mut most = u128::MAX;
        if self.priced.branch.is_none() {
            let priced = Priced { branch: None, ..self.priced };
            for (index, item) in priced.items.iter().enumerate() {
                let losses = priced.judge(index, item).1;
                if losses[0] <= most {
                    most = offer(key(self.shortened(losses), &priced, index), true);
                }
            }
        } else {
            for (index, item) in self.priced.items.iter().enumerate() {
                let losses = self.priced.judge(index, item).1;
                if losses[0] > most {
                    continue;
                }
                let losses = self.shortened(losses);
                // Where a branch's reduced costs tie, an exact fill uses up the LP bound's gap.
                // Changes that use an eighth of it or less combine in the most ways, so they go first.
                let size = [8, 4, 2]
                    .iter()
                    .filter(|&&part| losses.plain > self.first_spare / part)
                    .count();
                most = offer(
                    key(losses, &self.priced, index) | (size as u64) << u32::BITS,
                    losses.plain <= self.spare.plain,
                );
            }
        }
        self.unreported += work::visits(self.priced.items.len());
        least.finish()
    }

    /// The undecided item whose change would improve the most on the best selection, if any would. The
    /// cheapest changes may all weigh about the same, and then only a dearer one can fill the slack.
    fn pair_outside(&mut self, proof: &Proof<'_, Ids>) -> Flow<Option<usize>> {
        let mut is_decided = vec![false; self.priced.items.len()];
        self.halves.decided().for_each(|index| is_decided[index] = true);
        let (room, mut best) = (
            i128::from(self.priced.capacity) - self.rest.0 as i128,
            (proof.short_target().saturating_sub(1), None),
        );
        for (index, item) in self.priced.items.iter().enumerate().filter(|it| !is_decided[it.0]) {
            self.host.watch.poll_at(index)?;
            let (is_taken, losses) = self.priced.judge(index, item);
            if self.shortened(losses).is_within(self.spare) {
                let (room, rest) = match is_taken {
                    true => (room + i128::from(item.weight), self.rest.1 - item.value),
                    false => (room - i128::from(item.weight), self.rest.1 + item.value),
                };
                if let Some(value) =
                    self.halves.quick_best(room).filter(|value| value + rest > best.0)
                {
                    best = (value + rest, Some(index));
                }
            }
        }
        self.unreported += self.priced.items.len() as u64;
        Ok(best.1)
    }

    /// Adds an item to the core. Every later change has a reduced cost of at least `next`. Returns
    /// the work, or `None` if nothing is left to find.
    fn step(&mut self, index: usize, next: u32, proof: &mut Proof<'_, Ids>) -> Flow<Option<u64>> {
        let item = self.priced.items[index];
        let (is_taken, losses) = self.priced.judge(index, &item);
        let change =
            Change { index: index as u32, item, takes: !is_taken, losses: self.shortened(losses) };
        if !change.losses.is_within(self.spare) {
            return Ok((change.losses.own <= self.spare.own).then_some(0));
        }
        if is_taken {
            self.rest = (self.rest.0 - u128::from(item.weight), self.rest.1 - item.value);
        }
        let work = work::core_step(self.halves.lengths());
        if let Some(pair) = self.halves.meet(
            &change,
            self.room(),
            proof.short_target().saturating_sub(self.rest.1),
        )? && self.accept(pair, proof)
        {
            return Ok(None);
        }
        let Some(own) = self.spare.own.checked_sub(next) else { return Ok(None) };
        self.halves.merge(&change, Losses { own, ..self.spare })?;
        Ok((!self.halves.lengths().contains(&0)).then_some(work))
    }

    /// Records a pair that reaches the target together with `rest`. True if the search is over.
    fn accept(&mut self, mut pair: Pair, proof: &mut Proof<'_, Ids>) -> bool {
        pair.value += self.rest.1;
        proof.aim_above(pair.value.into());
        self.best = Some(pair);
        // Listing a selection takes a pass over the items, so it is put off unless `on_better` needs it.
        if proof.on_better.is_some() {
            self.hand_over(proof);
        }
        let spare = self.priced.spare(proof.short_target()).filter(|_| !proof.is_closed());
        spare.map(|spare| self.spare = self.shortened(spare)).is_none()
    }

    fn hand_over(&mut self, proof: &mut Proof<'_, Ids>) {
        let (Some(pair), priced) = (self.best.take(), self.priced) else { return };
        let is_taken = |index: usize| priced.judge(index, &priced.items[index]).0;
        // `ids` is indexed like the items, so an item is left out by overwriting its id with this.
        const LEFT: u32 = u32::MAX;
        let (whole, others) = priced.items.split_at(priced.plain.whole);
        let mut ids = Vec::with_capacity(whole.len() + FIRST_BATCH);
        ids.extend(whole.iter().map(|item| item.id));
        if priced.branch.is_some() {
            ids.extend(others.iter().map(|item| item.id));
            ids.iter_mut().enumerate().filter(|it| !is_taken(it.0)).for_each(|(_, id)| *id = LEFT);
        }
        for index in self.halves.changes(pair).map(|index| index as usize) {
            if is_taken(index) { ids[index] = LEFT } else { ids.push(priced.items[index].id) }
        }
        ids.retain(|&id| id != LEFT);
        proof.offer(pair.value.into(), ids);
    }
}
