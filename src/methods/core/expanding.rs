//! The expanding core, in order of loss (after Beier and Vöcking).
//!
//! Prices take some items and leave the rest. A selection that changes any of that loses their reduced
//! costs, and reaches the target only if those add up to no more than the bound has to spare. So the
//! core takes in the cheapest change first, and tries it with every subset of the earlier ones. After
//! that, a state matters only if it can also afford the next change. It ends when none can.

use super::halves::{Change, Halves, Losses, Pair};
use super::least::Least;
use crate::base::{Flow, Item, product};
use crate::methods::Ids;
use crate::methods::work;
use crate::platform::Host;
use crate::presolve::Prices;
use crate::proof::Proof;
use crate::run::Run;

/// Losses are rounded down to this many bits of what was to spare at the start.
const LOSS_BITS: u32 = 29;
/// A key holds a change's loss, then its size in two bits, then its item's place.
const LOSS_SHIFT: u32 = 34;
/// Each pass over the items sorts only the next changes: at first this many.
const FIRST_BATCH: usize = 24;
const BATCH_GROWTH: usize = 4;
/// A core whose lists have begun to shrink is near its end, and may spend this many times its work.
const OVERDRAFT: u64 = 4;
/// Pairing the lists with an item outside the core looks at every item, so it is done only after this much work, and ever more rarely.
const FIRST_PAIRING: u64 = 200;
const PAIRING_GROWTH: u64 = 3;
const WORK_PER_POLL: u64 = 1 << 10;
/// An odd number that shuffles places, and its inverse.
const SHUFFLE: [u32; 2] = [0x9e37_79b1, 0x0e8b_2f51];

/// Items that are partitioned at their break item, and the prices to search them under.
#[derive(Clone, Copy)]
pub(super) struct Priced<'p> {
    pub items: &'p [Item],
    pub capacity: u64,
    pub plain: &'p Prices,
    /// A branch's prices, and what each item counts in it.
    pub branch: Option<(&'p Prices, &'p [u32])>,
}

impl Priced<'_> {
    fn own(&self) -> &Prices {
        self.branch.map_or(self.plain, |(prices, _)| prices)
    }

    /// Whether the prices take an item, and what changing that costs their bound and the plain one.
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

    /// Orders the ties. They come from each side of the break item in turn, or in a branch from anywhere.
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

/// Searches for about this much work. Returns a bound on the selections that the prices cover and
/// that reach the target.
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
    /// The bits that losses drop.
    shifts: [u32; 2],
    spare: Losses,
    /// The plain bound's spare at the start.
    first_spare: u32,
    halves: Halves<'a>,
    /// What the undecided items that the prices take weigh, and are worth.
    rest: (u128, u64),
    /// The best pair that the proof has not been given.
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

    /// Rounding down keeps every test true: the rounded losses add up to no more than their rounded sum.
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

    /// All the keys from `floor` up to the one that it returns, in order. They fill half of the room
    /// in `keys`, if so many can matter.
    fn next_keys<'k>(&mut self, floor: u64, keys: &'k mut [u64]) -> (&'k [u64], u64) {
        let mut least = Least::new(keys, u64::from(self.spare.own + 1) << LOSS_SHIFT);
        let unit = 1u128 << self.shifts[0];
        let mut offer = |key: u64, is_affordable: bool| {
            least.offer(key, (floor <= key) & is_affordable);
            // No greater loss has a key below the ceiling.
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
                // Where a branch's prices tie, an exact fill uses up the plain bound's spare. Changes that
                // take an eighth of it or less have the most ways to do that.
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

    /// Decides an item, after which every change loses at least `next`. Returns the work, or `None` if
    /// nothing is left to find.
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

    /// Takes a pair that reaches the target with the rest. True if no other can do better.
    fn accept(&mut self, mut pair: Pair, proof: &mut Proof<'_, Ids>) -> bool {
        pair.value += self.rest.1;
        proof.aim_above(pair.value.into());
        self.best = Some(pair);
        // Listing a selection takes a pass over the items, so it waits unless someone is listening.
        if proof.on_better.is_some() {
            self.hand_over(proof);
        }
        let spare = self.priced.spare(proof.short_target()).filter(|_| !proof.is_closed());
        spare.map(|spare| self.spare = self.shortened(spare)).is_none()
    }

    fn hand_over(&mut self, proof: &mut Proof<'_, Ids>) {
        let (Some(pair), priced) = (self.best.take(), self.priced) else { return };
        let is_taken = |index: usize| priced.judge(index, &priced.items[index]).0;
        // The first items, as many as the plain prices take, and then a mark for each that is left out.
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
