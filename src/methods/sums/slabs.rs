//! Pairs the subsets of two sides, a thin slab of weights at a time (after Schroeppel and Shamir).
//!
//! A left subset's *place* is its weight, and a right one's is the capacity minus its weight. So a pair
//! fits if the left place is at most the right, and reaches the target only if they differ by at most the
//! *window*. Few subsets have so near a partner. A filter finds those, and only they are sorted.

use super::lines::Ceiling;
use super::subsets::{Side, Subset};
use crate::Result;
use crate::platform::memory::{Lease, Memory};

/// The subsets in a slab: few enough that its filter stays in the second-level cache.
const SLAB: usize = 1 << 17;
/// Each slab scans the outer lists whole, so it holds at least this many subsets for each of their entries.
const SLAB_PER_OUTER: usize = 8;
/// The first slab is this short, so that a good pair narrows the window before long slabs are sorted.
const FIRST_SLAB: usize = 1 << 9;
/// The filter's cells are at least `2^CELL_BITS` windows wide, so that few windows straddle two.
const CELL_BITS: u32 = 3;
/// Filtering this many subsets costs one state, and sorting one costs `WORK_PER_SORTED` states.
pub(super) const FILTERED_PER_STATE: u64 = 4;
const WORK_PER_SORTED: u64 = 4;

/// A side's places, each the sum of an outer and an inner one. Inner ones ascend.
pub(super) struct Positions<'s> {
    side: &'s Side<'s>,
    is_right: bool,
    pub outer: Vec<i128>,
    pub inner: Vec<i128>,
    /// The low 64 bits of the inner places, which are all that the filter needs.
    low: Vec<u64>,
    _lease: Lease<'s>,
}

#[derive(Clone, Copy)]
pub(super) struct SideSubset {
    place: i128,
    pub value: i128,
    outer: u32,
    inner: u32,
}

impl<'s> Positions<'s> {
    /// The left side's places, or with a capacity the right side's.
    pub fn new(side: &'s Side<'s>, capacity: Option<i128>, memory: &'s Memory) -> Result<Self> {
        let (outer, inner) = (&side.outer.list, &side.inner.list);
        let _lease = memory.lease((16 * outer.len() + 24 * inner.len()) as u64)?;
        let weight = |subset: &Subset| subset.weight;
        let (outer, inner): (Vec<i128>, Vec<i128>) = match capacity {
            None => (outer.iter().map(weight).collect(), inner.iter().map(weight).collect()),
            Some(capacity) => (
                outer.iter().map(|it| capacity - it.weight).collect(),
                inner.iter().rev().map(|it| -it.weight).collect(),
            ),
        };
        let low = inner.iter().map(|&place| place as u64).collect();
        Ok(Self { side, is_right: capacity.is_some(), outer, inner, low, _lease })
    }

    fn half(&self, outer: usize, at: usize) -> SideSubset {
        let inner = if self.is_right { self.inner.len() - 1 - at } else { at };
        SideSubset {
            place: self.outer[outer] + self.inner[at],
            value: self.side.outer.list[outer].value + self.side.inner.list[inner].value,
            outer: outer as u32,
            inner: inner as u32,
        }
    }

    pub fn count(&self, half: SideSubset, counts: &mut [u64]) {
        self.side.outer.count(half.outer as usize, counts);
        self.side.inner.count(half.inner as usize, counts);
    }

    /// Extends each run to cover its places below `end`. Returns the runs' total length.
    fn extend(&self, runs: &mut [InnerRun], end: i128) -> usize {
        let mut total = 0;
        for (run, outer) in runs.iter_mut().zip(&self.outer) {
            let (rest, end) = (&self.inner[run.start as usize..], end - outer);
            let mut reach = 2 * run.length.max(1) as usize;
            while reach < rest.len() && rest[reach] < end {
                reach *= 2;
            }
            let length = rest[..reach.min(rest.len())].partition_point(|&place| place < end);
            run.length = length as u32;
            total += length;
        }
        total
    }

    /// Calls `visit` with the low 64 bits of each place in the runs, and its outer and inner index.
    #[inline]
    fn each(&self, runs: &[InnerRun], mut visit: impl FnMut(u64, usize, usize)) {
        for (outer, (run, &place)) in runs.iter().zip(&self.outer).enumerate() {
            let start = run.start as usize;
            for (at, low) in (start..).zip(&self.low[start..][..run.length as usize]) {
                visit(low.wrapping_add(place as u64), outer, at);
            }
        }
    }
}

/// The inner places that fall in the slab with one outer place.
#[derive(Clone, Copy, Default)]
struct InnerRun {
    start: u32,
    length: u32,
}

/// A Bloom filter of cells of places. Places wrap at 64 bits, which only adds false positives.
#[derive(Default)]
struct Filter {
    words: Vec<u64>,
    cell_bits: u32,
}

impl Filter {
    /// Empties the filter, and sizes it for `count` intervals of length at most `window`.
    fn reset(&mut self, count: usize, window: i128) {
        self.cell_bits =
            (i128::BITS - window.leading_zeros() + CELL_BITS * u32::from(window > 0)).min(63);
        self.words.clear();
        // A window that is wider than any cell lets everything pass.
        let word = if window >> 63 > 0 { u64::MAX } else { 0 };
        self.words.resize((count / 3).next_power_of_two(), word);
    }

    #[inline]
    fn locate(&self, place: u64) -> (usize, u64) {
        let hash = (place >> self.cell_bits).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let word = (((hash >> 32) * self.words.len() as u64) >> 32) as usize;
        (word, 1 << (hash >> 32 & 63) | 1 << (hash >> 26 & 63))
    }

    /// Inserts the places from `first` to `first + window`, which lie in at most two cells.
    #[inline]
    fn insert(&mut self, first: u64, window: u64) {
        let (word, bits) = self.locate(first);
        self.words[word] |= bits;
        let last = first.wrapping_add(window);
        if (first ^ last) >> self.cell_bits != 0 {
            let (word, bits) = self.locate(last);
            self.words[word] |= bits;
        }
    }

    #[inline]
    fn may_hold(&self, place: u64) -> bool {
        let (word, bits) = self.locate(place);
        self.words[word] & bits == bits
    }
}

/// The best pair so far, and what would improve on it.
#[derive(Clone, Copy)]
pub(super) struct BestPair {
    pub pair: Option<[SideSubset; 2]>,
    pub target: i128,
}

impl BestPair {
    /// Keeps the pair if it reaches the target. The two subsets must fit together.
    pub fn offer(&mut self, left: Option<SideSubset>, right: Option<SideSubset>) {
        if let Some((left, right)) = left.zip(right)
            && left.value + right.value >= self.target
        {
            *self = Self { pair: Some([left, right]), target: left.value + right.value + 1 };
        }
    }
}

pub(super) fn better(a: Option<SideSubset>, b: Option<SideSubset>) -> Option<SideSubset> {
    if b.map(|half| half.value) > a.map(|half| half.value) { b } else { a }
}

/// Scans a range of places upward, slab by slab.
pub(super) struct Walker<'w> {
    sides: &'w [Positions<'w>; 2],
    start: i128,
    end: i128,
    width: i128,
    /// How many subsets the next slab should hold.
    wanted: usize,
    runs: [Vec<InnerRun>; 2],
    filter: Filter,
    passed: [Vec<SideSubset>; 2],
    /// The most valuable left and right subsets that have passed. Every left one fits with every
    /// right one of a later slab or range.
    pub top: [Option<SideSubset>; 2],
}

impl<'w> Walker<'w> {
    fn slab(sides: &[Positions<'_>; 2]) -> usize {
        let length = sides.iter().map(|it| it.outer.len().saturating_mul(it.inner.len()));
        let outer = sides[0].outer.len() + sides[1].outer.len();
        SLAB.max(SLAB_PER_OUTER * outer).min(length.fold(0, usize::saturating_add))
    }

    /// Memory for a slab of twice the wanted length, all of which passes the filter, and for the filter.
    pub fn bytes(sides: &[Positions<'_>; 2]) -> u64 {
        (Self::slab(sides) * (2 * size_of::<SideSubset>() + 16)) as u64
    }

    pub fn new(sides: &'w [Positions<'w>; 2], start: i128, end: i128) -> Self {
        let runs = sides.each_ref().map(|side| {
            let mut runs = vec![InnerRun::default(); side.outer.len()];
            side.extend(&mut runs, start);
            runs.iter_mut().for_each(|run| *run = InnerRun { start: run.length, length: 0 });
            runs
        });
        let length = sides[0].outer.len() as i128 * sides[0].inner.len() as i128;
        Self {
            sides,
            start,
            end,
            width: (end - start) / (length / FIRST_SLAB as i128 + 1) + 1,
            wanted: FIRST_SLAB.max(sides[0].outer.len() + sides[1].outer.len()),
            runs,
            filter: Filter::default(),
            passed: [Vec::new(), Vec::new()],
            top: [None; 2],
        }
    }

    pub fn is_done(&self) -> bool {
        self.start >= self.end
    }

    /// Pairs the subsets of the next slab, and returns the work.
    pub fn step(&mut self, best: &mut BestPair, ceiling: &Ceiling) -> u64 {
        let Some(window) = ceiling.window(best.target).filter(|_| !self.is_done()) else {
            self.start = self.end;
            return 0;
        };
        let (end, lengths) = self.cut_slab();
        self.sift(end, lengths[0], window);
        self.pair(best);
        self.start = end;
        self.runs.iter_mut().flatten().for_each(|run| run.start += run.length);
        let visited =
            lengths[0] + lengths[1] + SLAB_PER_OUTER * (self.runs[0].len() + self.runs[1].len());
        let sorted = self.passed[0].len() + self.passed[1].len();
        visited as u64 / FILTERED_PER_STATE + WORK_PER_SORTED * sorted as u64
    }

    /// Finds an end that makes the slab about as long as is wanted, and its length on each side.
    fn cut_slab(&mut self) -> (i128, [usize; 2]) {
        loop {
            let end = self.end.min(self.start + self.width);
            let lengths = [0, 1].map(|side| self.sides[side].extend(&mut self.runs[side], end));
            let (width, length) = (end - self.start, lengths[0] + lengths[1]);
            // A slab of one place holds at most one subset for each outer one.
            if length > 2 * self.wanted && width > 1 {
                self.width = (width / (length / self.wanted) as i128).max(1);
                continue;
            }
            self.wanted = (4 * self.wanted).min(Self::slab(self.sides));
            let growth = (self.wanted as f64 / length.max(1) as f64).min(16.0);
            self.width = (width as f64 * growth) as i128 + 1;
            return (end, lengths);
        }
    }

    /// Collects in `passed` each subset that is within `window` of one on the other side, or of the
    /// slab's edge, beyond which its partner could be.
    fn sift(&mut self, end: i128, left_count: usize, window: i128) {
        let Self { sides: [left, right], runs, filter, passed: [lefts, rights], .. } = self;
        let span = window as u64;
        filter.reset(left_count, window);
        filter.insert(self.start as u64, span);
        left.each(&runs[0], |place, _, _| filter.insert(place, span));
        rights.clear();
        right.each(&runs[1], |place, outer, at| {
            if filter.may_hold(place) {
                rights.push(right.half(outer, at));
            }
        });

        filter.reset(left_count.min(16 * rights.len()).max(rights.len()), window);
        filter.insert((end - window) as u64, span);
        rights.iter().for_each(|half| filter.insert((half.place - window) as u64, span));
        lefts.clear();
        left.each(&runs[0], |place, outer, at| {
            if filter.may_hold(place) {
                lefts.push(left.half(outer, at));
            }
        });
    }

    fn pair(&mut self, best: &mut BestPair) {
        self.passed.iter_mut().for_each(|halves| halves.sort_unstable_by_key(|half| half.place));
        let mut lefts = self.passed[0].iter().copied().peekable();
        for &right in &self.passed[1] {
            while let Some(left) = lefts.next_if(|left| left.place <= right.place) {
                self.top[0] = better(self.top[0], Some(left));
            }
            best.offer(self.top[0], Some(right));
            self.top[1] = better(self.top[1], Some(right));
        }
        self.top[0] = lefts.map(Some).fold(self.top[0], better);
    }
}
