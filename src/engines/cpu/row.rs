//! Computes one row in place. Threads form a pipeline down the row, with a block of items each.

#![allow(unsafe_code, reason = "the hand-over between blocks is what makes sharing the row sound")]

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use super::Cpu;
use super::cell::Cell;
use super::kernel::{SharedRow, SkewedItem};
use super::schedule::{Block, blocks};
use crate::base::Flow;
use crate::dense::{Stage, cell_count};
use crate::platform::Watch;

/// Cell updates between checks of the solve's limits, and cells in each parallel job of the fill.
const POLL_CELLS: u64 = 1 << 21;
const FILL_CELLS: usize = 1 << 20;

/// The cell from which upward a block is finished. The alignment prevents false sharing.
#[repr(align(128))]
struct Released(AtomicI64);

/// Runs `stages`, recording decisions in `bits` if given. Only the last stage's band is valid.
pub(super) fn compute<C: Cell>(
    cpu: &Cpu,
    stages: &[Stage],
    cells: &mut [C],
    bits: Option<&mut [u64]>,
    watch: &Watch<'_>,
) -> Flow<Vec<SkewedItem>> {
    let length = stages.last().map_or(0, |stage| stage.high as usize) + 1;
    cells[0] = C::encode(0);
    fill_plateaus(cpu, stages, &mut cells[..length], watch)?;

    let parallel = cell_count(stages.iter().copied()) >= cpu.least_parallel_cells;
    let threads = if parallel { cpu.workers.count() } else { 1 };
    let skewed = SkewedItem::place(stages);
    watch.poll()?;
    let blocks = blocks(&skewed, size_of::<C>() as u64, cpu.caches(), threads);
    let pipeline = Pipeline {
        row: SharedRow::new(cells, bits, &skewed, cpu.level),
        released: blocks.iter().map(|_| Released(AtomicI64::new(i64::MAX))).collect(),
        abandoned: AtomicBool::new(false),
        skewed: &skewed,
        watch,
    };
    let run = |index: usize| pipeline.run(index, &blocks[index]);
    match threads {
        1 => (0..blocks.len()).try_for_each(run)?,
        _ => cpu.workers.try_each(blocks.len(), run)?,
    }
    Ok(skewed)
}

/// Gives each cell the value that it has when the band first reaches it.
fn fill_plateaus<C: Cell>(
    cpu: &Cpu,
    stages: &[Stage],
    cells: &mut [C],
    watch: &Watch<'_>,
) -> Flow<()> {
    let fill = |(index, mut part): (usize, &mut [C])| {
        let mut start = (index * FILL_CELLS) as u64;
        for stage in &stages[stages.partition_point(|stage| stage.high < start)..] {
            let count = ((stage.high + 1 - start) as usize).min(part.len());
            let (filled, rest) = part.split_at_mut(count);
            filled.fill(C::encode(stage.plateau));
            (part, start) = (rest, start + count as u64);
            if part.is_empty() {
                break;
            }
        }
        watch.poll()
    };
    cpu.workers.try_map(cells.chunks_mut(FILL_CELLS).enumerate(), fill).map(drop)
}

struct Pipeline<'a, C> {
    row: SharedRow<'a, C>,
    skewed: &'a [SkewedItem],
    released: Vec<Released>,
    /// A block stopped early, so those behind it must not wait.
    abandoned: AtomicBool,
    watch: &'a Watch<'a>,
}

/// Marks the pipeline as abandoned on an error or a panic. A block that finishes forgets it.
struct AbandonOnDrop<'a>(&'a AtomicBool);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl<C: Cell> Pipeline<'_, C> {
    fn run(&self, index: usize, block: &Block) -> Flow<()> {
        let guard = AbandonOnDrop(&self.abandoned);
        let (first, last) = (&self.skewed[block.items.start], &self.skewed[block.items.end - 1]);
        let (mut ours_from, mut updates) = (i64::MAX, 0);
        for band in block.bands() {
            let lowest = (band.start + first.offset - first.weight).max(0);
            if !self.wait(index, lowest, &mut ours_from)? {
                return Ok(());
            }
            debug_assert!(index == 0 || ours_from <= lowest);
            debug_assert!(band.end + last.offset <= self.released[index].0.load(Ordering::Relaxed));
            block.visit(band.clone(), |positions| {
                // SAFETY: `apply` touches cells from `lowest` to below `band.end + last.offset`,
                // and these items' decision bits.
                // - Earlier blocks are done with those cells: the one before has released `lowest`,
                //   and never releases what it was not given in turn. Its `Release` store, and our
                //   `Acquire` load in `wait`, order their writes before our reads.
                // - Later blocks keep off them: they wait for our last release, which was at least
                //   the last band's start, and so this band's end, plus `last.offset`.
                // - Each item has decision words of its own, and belongs to one block, which one
                //   thread runs.
                updates += unsafe { self.row.apply(block.items.clone(), positions) };
                match updates {
                    ..POLL_CELLS => Ok(()),
                    _ => self.watch.add_cells(std::mem::take(&mut updates)),
                }
            })?;
            // The bands to come lie below `band.start`, so they touch no cell from here up.
            self.released[index].0.store((band.start + last.offset).max(lowest), Ordering::Release);
        }
        // A release promises that the earlier blocks are done too, so wait for them first.
        if self.wait(index, 0, &mut ours_from)? {
            self.released[index].0.store(0, Ordering::Release);
            std::mem::forget(guard);
        }
        self.watch.add_cells(updates)
    }

    /// Waits until the block before `index` has released `cell`. False if it never will.
    fn wait(&self, index: usize, cell: i64, ours_from: &mut i64) -> Flow<bool> {
        let Some(earlier) = index.checked_sub(1) else { return Ok(true) };
        let mut spins = 0u32;
        while *ours_from > cell {
            *ours_from = self.released[earlier].0.load(Ordering::Acquire);
            if self.abandoned.load(Ordering::Relaxed) {
                return Ok(false);
            }
            spins = spins.saturating_add(1);
            if spins < 256 {
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
                self.watch.poll()?;
            }
        }
        Ok(true)
    }
}
