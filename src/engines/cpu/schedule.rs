//! Groups items into blocks that share one trip through memory, and orders each block's positions.
//!
//! In a *wavefront* a block sweeps straight down, and the cells between its first item and its
//! last stay in cache. Heavy items lie too far apart for that, so the axis is *folded* into lines
//! about one weight long. An item then revisits a cell one line later and a little aside, so a
//! narrow strip of columns, swept down the lines, stays in cache instead.

use std::ops::Range;

use super::kernel::{CHAIN, SkewedItem, WORD, round_up};
use crate::platform::processor::cache_bytes;

/// The most items in a block, as a wavefront and when folded. Each item more saves less traffic.
const MOST_ITEMS: usize = 64;
const MOST_FOLDED_ITEMS: usize = 16;
/// A block that gets this many items within the near cache gains little from the far one.
const ENOUGH_ITEMS: usize = 8;

/// The sizes that blocks are cut to, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caches {
    /// Half of a core's L2 cache.
    pub near: u64,
    /// A core's share of the last level.
    pub far: u64,
    /// How much of the row one item covers before the next follows.
    pub stride: u64,
}

impl Caches {
    pub fn detect(threads: usize) -> Self {
        let second = cache_bytes(2).unwrap_or(512 << 10);
        // The last level is shared with other processes, and on a server with other machines.
        let share = cache_bytes(3).unwrap_or(16 << 20) / 2 / threads.min(8) as u64;
        Self { near: second / 2, far: share.min(4 << 20).max(second), stride: 32 << 10 }
    }
}

#[derive(Clone, Copy, Debug)]
struct Fold {
    line: i64,
    /// The most by which a weight exceeds the line.
    drift: i64,
    strip: i64,
    lines: i64,
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub items: Range<usize>,
    pub positions: Range<i64>,
    stride: i64,
    fold: Option<Fold>,
}

pub(super) fn blocks(
    skewed: &[SkewedItem],
    cell_bytes: u64,
    caches: Caches,
    threads: usize,
) -> Vec<Block> {
    let cells = |bytes: u64| (bytes / cell_bytes) as i64;
    let stride = round_up(cells(caches.stride).max(1));
    let mut blocks = Vec::new();
    let mut first = 0;
    while let Some(item) = skewed.get(first) {
        let rest = &skewed[first..];
        // The next thread trails by this block's span, so limit it to leave every thread work.
        let reach = match threads {
            1 => i64::MAX,
            _ => ((item.positions.end - item.positions.start) / (2 * threads as i64))
                .max(cells(caches.near)),
        };
        let within = |span: i64| {
            let fits =
                |other: &&SkewedItem| other.offset - item.offset + item.weight <= span.min(reach);
            rest.iter().take(MOST_ITEMS).take_while(fits).count().max(1)
        };
        let (mut count, mut fold) = (within(cells(caches.near)), None);
        if count < ENOUGH_ITEMS {
            count = within(cells(caches.far));
        }
        if count < ENOUGH_ITEMS {
            // Trips to memory for each update. Out of cache, a chain still shares its source.
            let mut least = 1.0 / count as f64;
            if count == 1 {
                count = within(i64::MAX).min(CHAIN);
                least += 0.5 / count as f64;
            }
            for folded in 2..=rest.len().min(MOST_FOLDED_ITEMS) {
                if let Some((trips, candidate)) =
                    Fold::plan(&rest[..folded], cells(caches.far), reach)
                    && trips < least
                {
                    (least, count, fold) = (trips, folded, Some(candidate));
                }
            }
        }
        let members = &rest[..count];
        let start = members.iter().map(|item| item.positions.start).min().unwrap_or(0);
        let end = members.iter().map(|item| item.positions.end).max().unwrap_or(0);
        let positions = round_up(start - WORD + 1)..round_up(end);
        blocks.push(Block { items: first..first + count, positions, stride, fold });
        first += count;
    }
    blocks
}

impl Fold {
    /// The fold for `skewed`, with its estimated trips to memory for each update.
    fn plan(skewed: &[SkewedItem], cache: i64, reach: i64) -> Option<(f64, Self)> {
        let count = skewed.len() as i64;
        let line = skewed.iter().map(|item| item.weight).min()? / WORD * WORD;
        let drift = round_up(skewed.iter().map(|item| item.weight).max()? - line).max(WORD);
        let strip = (cache / (count + 1) / WORD * WORD).min(line);
        if strip == 0 {
            return None;
        }
        // More lines spread the cost of starting a strip, but widen the seam (see `visit`).
        let length = skewed[0].positions.end - skewed[0].positions.start;
        let lines = (2 * line / drift).isqrt().min(reach.min(length) / line).max(1);
        let aside = skewed.iter().map(|item| (item.weight - line).min(strip)).sum::<i64>();
        let trips = 1.0 / count as f64
            + aside as f64 / (count * strip) as f64
            + 1.0 / lines as f64
            + (lines * drift) as f64 / (4 * line) as f64;
        Some((trips, Self { line, drift, strip, lines }))
    }
}

impl Block {
    /// The block's positions in bands, from the top. Each must be finished before the next starts.
    pub fn bands(&self) -> impl Iterator<Item = Range<i64>> + '_ {
        let height = self.fold.map_or(self.stride, |fold| fold.line * fold.lines);
        descending(self.positions.clone(), height)
    }

    /// Visits a band's positions in pieces, each after all that it depends on.
    pub fn visit<E>(
        &self,
        band: Range<i64>,
        mut piece: impl FnMut(Range<i64>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(Fold { line, drift, strip, lines }) = self.fold else { return piece(band) };
        let bottom = band.end - line * lines;
        let mut columns_of = |index: i64, columns: Range<i64>| {
            let start = bottom + index * line;
            let positions = (start + columns.start).max(band.start)..start + columns.end;
            descending(positions, self.stride).try_for_each(&mut piece)
        };
        // A position depends on the line above, up to `drift` columns to the right, and past the
        // last column that wraps round to the first. So a seam of first columns goes first; as it
        // widens by `drift` for each line up, it depends on nothing outside itself.
        let seam = |index: i64| (index * drift).min(line);
        (0..lines).rev().try_for_each(|index| columns_of(index, 0..seam(index)))?;
        descending(0..line, strip).try_for_each(|columns| {
            (0..lines).rev().try_for_each(|index| {
                columns_of(index, columns.start.max(seam(index))..columns.end)
            })
        })
    }

    #[cfg(test)]
    pub fn is_folded(&self) -> bool {
        self.fold.is_some_and(|fold| fold.lines > 1)
    }
}

/// `range` in pieces of at most `step`, from the top.
fn descending(range: Range<i64>, step: i64) -> impl Iterator<Item = Range<i64>> {
    let ends = std::iter::successors(Some(range.end), move |end| Some(end - step));
    ends.take_while(move |&end| end > range.start)
        .map(move |end| (end - step).max(range.start)..end)
}
