//! The row update: one SIMD kernel for every instruction set and cell width.
//!
//! Positions here are *skewed*: item `k` at position `y` updates cell `y + offset[k]`, where the
//! offset is the weight of the items up to and including `k`. The cell that item `k` reads, one
//! weight lower, is then the very cell that item `k - 1` has just written at the same position, so
//! a chain of items passes it along in a register. Every update depends only on updates at the
//! same or a higher position, so sweeping positions downward works in place.

#![allow(unsafe_code, reason = "threads share one row, and the inner loop cannot afford checks")]

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::cell::Cell;
use crate::dense::Stage;

/// Positions for each word of decision bits. Ranges of positions are cut only at multiples of this.
pub(super) const WORD: i64 = 64;
/// The most items that pass a cell along in a register. More streams conflict in the L1 cache.
pub(super) const CHAIN: usize = 4;
/// The least weight in a chain. A lighter item would load what was just stored, and stall the CPU.
const LEAST_CHAINED_WEIGHT: i64 = 2 * WORD;

/// An item, placed on the skewed axis.
#[derive(Clone, Debug)]
pub(super) struct SkewedItem {
    pub weight: i64,
    pub offset: i64,
    pub positions: Range<i64>,
    value: u64,
    /// The index that its decision word would have at position 0.
    origin_word: i64,
}

impl SkewedItem {
    /// Lays `stages` out along the skewed axis. Their row must fit in memory.
    pub fn place(stages: &[Stage]) -> Vec<Self> {
        let (mut offset, mut words) = (0, 0);
        let place = |stage: &Stage| {
            offset += stage.weight as i64;
            let positions = stage.first() as i64 - offset..stage.high as i64 + 1 - offset;
            let origin_word = words - positions.start.div_euclid(WORD);
            words += Self::words(stage) as i64;
            Self { weight: stage.weight as i64, offset, positions, value: stage.value, origin_word }
        };
        stages.iter().map(place).collect()
    }

    /// Words for a stage's decision bits, however they are aligned.
    pub fn words(stage: &Stage) -> u64 {
        stage.cells() / WORD as u64 + 2
    }

    fn word(&self, position: i64) -> usize {
        (self.origin_word + position.div_euclid(WORD)) as usize
    }

    /// Whether the best selection for cell `x` takes this item.
    pub fn took(&self, bits: &[u64], x: u64) -> bool {
        let position = x as i64 - self.offset;
        self.positions.contains(&position)
            && bits[self.word(position)] >> position.rem_euclid(WORD) & 1 == 1
    }
}

/// A row, and its decision bits if they are recorded, open to several threads.
pub(super) struct SharedRow<'a, C> {
    cells: *mut C,
    bits: Option<*mut u64>,
    skewed: &'a [SkewedItem],
    level: Level,
    borrow: PhantomData<&'a mut [C]>,
}

// SAFETY: the pointers come from slices that stay borrowed for `'a`. Only `apply` uses them, and
// its contract keeps threads off each other's cells and words.
unsafe impl<C: Send> Sync for SharedRow<'_, C> {}

impl<'a, C: Cell> SharedRow<'a, C> {
    pub fn new(
        cells: &'a mut [C],
        bits: Option<&'a mut [u64]>,
        skewed: &'a [SkewedItem],
        level: Level,
    ) -> Self {
        // At each of its positions, an item writes cell `position + offset`, reads the one a weight
        // lower, and writes one word. All rise with the position, so checking the ends is enough.
        let mut offset = 0;
        for item in skewed {
            offset += item.weight;
            assert!(item.offset == offset && !item.positions.is_empty());
            assert!(item.positions.start + item.offset >= item.weight && item.weight > 0);
            assert!(item.positions.end + item.offset <= cells.len() as i64);
            let words = [item.positions.start, item.positions.end - 1].map(|y| item.word(y));
            assert!(bits.as_ref().is_none_or(|bits| words.iter().all(|&word| word < bits.len())));
        }
        let bits = bits.map(<[u64]>::as_mut_ptr);
        Self { cells: cells.as_mut_ptr(), bits, skewed, level, borrow: PhantomData }
    }

    /// Applies `items`, in order, at `positions`, whose ends are multiples of [`WORD`].
    /// Returns the number of cell updates.
    ///
    /// # Safety
    /// No other thread may touch these items' decision bits meanwhile, nor any cell from
    /// `positions.start` plus the offset before the first item up to `positions.end` plus the
    /// offset of the last.
    pub unsafe fn apply(&self, items: Range<usize>, positions: Range<i64>) -> u64 {
        let skewed = &self.skewed[items];
        // SAFETY: the caller's promise, and the bounds that `new` checked.
        dispatch!(self.level, simd => unsafe {
            match self.bits {
                Some(bits) => SimdKernel::<_, C, true> { simd, cells: self.cells, bits }.apply(skewed, positions),
                None => {
                    let bits = std::ptr::null_mut();
                    SimdKernel::<_, C, false> { simd, cells: self.cells, bits }.apply(skewed, positions)
                }
            }
        })
    }
}

/// Every method has the contract of [`SharedRow::apply`], and needs items checked by `new`.
struct SimdKernel<S, C, const RECORD: bool> {
    simd: S,
    cells: *mut C,
    bits: *mut u64,
}

fn round_down(position: i64) -> i64 {
    position.div_euclid(WORD) * WORD
}

pub(super) fn round_up(position: i64) -> i64 {
    round_down(position + WORD - 1)
}

fn overlap(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl<S: Simd, C: Cell, const RECORD: bool> SimdKernel<S, C, RECORD> {
    #[inline(always)]
    unsafe fn apply(&self, skewed: &[SkewedItem], positions: Range<i64>) -> u64 {
        let mut updates = 0;
        for chain in skewed.chunks(CHAIN) {
            let shared =
                chain.iter().fold(positions.clone(), |all, item| overlap(&all, &item.positions));
            let mut shared = round_up(shared.start)..round_down(shared.end);
            if shared.is_empty() || chain.iter().any(|item| item.weight < LEAST_CHAINED_WEIGHT) {
                shared = positions.start..positions.start;
            }
            // SAFETY: the three parts divide `positions`. `single` keeps to its item's own, and
            // `shared` lies within those of the whole chain.
            unsafe {
                for item in chain {
                    updates += self.single(item, shared.end..positions.end);
                }
                match chain {
                    [a, b, c, d] => self.words([a, b, c, d], shared.clone()),
                    [a, b, c] => self.words([a, b, c], shared.clone()),
                    [a, b] => self.words([a, b], shared.clone()),
                    _ => self.words([&chain[0]], shared.clone()),
                }
                for item in chain {
                    updates += self.single(item, positions.start..shared.start);
                }
            }
            updates += (shared.end - shared.start) as u64 * chain.len() as u64;
        }
        updates
    }

    /// One item, at whichever of `positions` are its own.
    #[inline(always)]
    unsafe fn single(&self, item: &SkewedItem, positions: Range<i64>) -> u64 {
        let Range { start, end } = overlap(&positions, &item.positions);
        if start >= end {
            return 0;
        }
        let whole_start = round_up(start).min(end);
        let whole_end = round_down(end).max(whole_start);
        // SAFETY: the three parts divide the item's own positions, at word boundaries.
        unsafe {
            self.partial_word(item, whole_end..end);
            self.words([item], whole_start..whole_end);
            self.partial_word(item, start..whole_start);
        }
        (end - start) as u64
    }

    /// # Safety
    /// Also, `positions` lie within the item's own, and within one word.
    #[inline(always)]
    unsafe fn partial_word(&self, item: &SkewedItem, positions: Range<i64>) {
        let mut taken = 0u64;
        for position in positions.clone().rev() {
            // SAFETY: the position is the item's own, so `SharedRow::new` checked that both
            // cells are in the row.
            unsafe {
                let own = self.cells.offset((position + item.offset) as isize);
                let with_item = (*own.sub(item.weight as usize)).plus(C::increment(item.value));
                taken |= u64::from(with_item > *own) << position.rem_euclid(WORD);
                *own = with_item.max(*own);
            }
        }
        if RECORD && !positions.is_empty() {
            // SAFETY: there are bits, since `RECORD` is set, and `SharedRow::new` checked the words
            // of all of the item's positions.
            unsafe { *self.bits.add(item.word(positions.start)) = taken };
        }
    }

    /// A chain of consecutive items, at whole words of positions that all of them have.
    ///
    /// # Safety
    /// Also, `positions` lie within each item's own, and start and end on multiples of [`WORD`].
    #[inline(always)]
    unsafe fn words<const N: usize>(&self, chain: [&SkewedItem; N], positions: Range<i64>) {
        if positions.is_empty() {
            return;
        }
        let is_own = |item: &&SkewedItem| overlap(&positions, &item.positions) == positions;
        debug_assert!(chain.iter().all(is_own) && positions.start % WORD == 0);
        let lanes = C::Vector::<S>::LEN;
        let cell = |offset: i64| self.cells.wrapping_offset((positions.start + offset) as isize);
        let source = cell(chain[0].offset - chain[0].weight);
        let own = chain.map(|item| cell(item.offset));
        let bits = chain.map(|item| self.bits.wrapping_add(item.word(positions.start)));
        let mut values = [C::Vector::<S>::splat(self.simd, C::increment(0)); N];
        for k in 0..N {
            values[k] = C::Vector::<S>::splat(self.simd, C::increment(chain[k].value));
        }

        for word in (0..((positions.end - positions.start) / WORD) as usize).rev() {
            let mut taken = [0u64; N];
            for vector in (0..WORD as usize / lanes).rev() {
                let at = word * WORD as usize + vector * lanes;
                // SAFETY: the positions are each item's own, so every vector is in the row. No
                // slice outlives its load or store.
                unsafe {
                    let mut carried = self.load(source.add(at));
                    for k in 0..N {
                        let (without, with_item) = (self.load(own[k].add(at)), carried + values[k]);
                        if RECORD {
                            taken[k] = taken[k] << lanes | with_item.simd_gt(without).to_bitmask();
                        }
                        carried = without.max(with_item);
                        carried.store_slice(std::slice::from_raw_parts_mut(own[k].add(at), lanes));
                    }
                }
            }
            if RECORD {
                for k in 0..N {
                    // SAFETY: there are bits, since `RECORD` is set, and `SharedRow::new` checked
                    // the words of all of the item's positions.
                    unsafe { *bits[k].add(word) = taken[k] };
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn load(&self, cells: *const C) -> C::Vector<S> {
        // SAFETY: callers pass the start of a whole vector in the row.
        let cells = unsafe { std::slice::from_raw_parts(cells, C::Vector::<S>::LEN) };
        C::Vector::<S>::from_slice(self.simd, cells)
    }
}
