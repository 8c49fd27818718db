//! A finished row, compressed to its steps so that the other half's row can reuse its memory.
//!
//! A row never falls, and the best split is always at a step of the left row, so nothing else is
//! needed. Each step is two variable-length integers: its distance and its rise.

use super::cell::Cell;
use crate::base::{Flow, total_value};
use crate::dense::{Frame, Split};
use crate::platform::memory::reserve_exact;
use crate::platform::{Watch, Workers};

/// Cells that one job compresses: few enough that its spare capacity fits a thread's memory share.
const PART_CELLS: usize = 1 << 16;
/// Two 64-bit varints of up to 10 bytes.
const MOST_STEP_BYTES: usize = 20;
/// Cells scanned as one run, which is skipped after a single comparison if it is flat.
const PROBE: usize = 32;

struct PackedPart {
    first_cell: u64,
    first_value: u64,
    steps: Vec<u8>,
}

pub(super) struct PackedRow(Vec<PackedPart>);

/// The most bytes that the steps of either half's row can take.
pub(super) fn most_bytes(frame: &Frame) -> u64 {
    let cells = frame.split_row_cells() as f64;
    let rise =
        frame.halves().map(total_value).into_iter().max().unwrap_or(0).min(frame.bound) as f64;
    let subsets = 2f64.powi(frame.items().len().min(64) as i32);
    let steps = cells.min(rise).min(subsets).max(1.0);
    // A number n takes at most 1 + log128(n) bytes, and that sum peaks when all are equal.
    let each = 2.0 + ((cells / steps).log2() + (rise / steps).max(1.0).log2()) / 7.0;
    let parts = (cells / PART_CELLS as f64).ceil();
    let growing = steps.min(PART_CELLS as f64) * each;
    (steps * each + growing + parts * 256.0) as u64
}

fn push(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn pop(bytes: &mut std::slice::Iter<'_, u8>) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.next()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

impl PackedRow {
    /// Compresses `band`, which starts at cell `low`.
    pub fn new<C: Cell>(band: &[C], low: u64, workers: &Workers, watch: &Watch<'_>) -> Flow<Self> {
        let compress = |(index, cells): (usize, &[C])| {
            let (mut steps, mut at, mut level) = (Vec::new(), 0, cells[0]);
            for (probe, run) in cells.chunks(PROBE).enumerate() {
                if run[run.len() - 1] == level {
                    continue;
                }
                if steps.capacity() - steps.len() < PROBE * MOST_STEP_BYTES {
                    let more = steps.len() / 2 + PROBE * MOST_STEP_BYTES;
                    reserve_exact(&mut steps, more)?;
                }
                for (x, &cell) in (probe * PROBE..).zip(run) {
                    if cell != level {
                        push(&mut steps, (x - at) as u64);
                        push(&mut steps, cell.decode() - level.decode());
                        (at, level) = (x, cell);
                    }
                }
            }
            steps.shrink_to_fit();
            let first_cell = low + (index * PART_CELLS) as u64;
            watch.poll().map(|()| PackedPart { first_cell, first_value: cells[0].decode(), steps })
        };
        workers.try_map(band.chunks(PART_CELLS).enumerate(), compress).map(Self)
    }

    /// The lowest split of `capacity` that is best for these steps and the `right` row.
    pub fn best_split<C: Cell>(
        &self,
        right: &[C],
        capacity: u64,
        workers: &Workers,
        watch: &Watch<'_>,
    ) -> Flow<Split> {
        let at = |left_capacity: u64, left_value: u64| {
            let right_value = right[(capacity - left_capacity) as usize].decode();
            Split { left_capacity, left_value, right_value }
        };
        let better = |best: Split, other: Split| {
            let wins = other.left_value + other.right_value > best.left_value + best.right_value;
            if wins { other } else { best }
        };
        let best_of = |part: &PackedPart| {
            let mut step = at(part.first_cell, part.first_value);
            let (mut best, mut bytes) = (step, part.steps.iter());
            while let Some((distance, rise)) = pop(&mut bytes).zip(pop(&mut bytes)) {
                step = at(step.left_capacity + distance, step.left_value + rise);
                best = better(best, step);
            }
            watch.poll().map(|()| best)
        };
        Ok(workers
            .try_map(&self.0, best_of)?
            .into_iter()
            .reduce(better)
            .expect("a band has a cell"))
    }

    #[cfg(debug_assertions)]
    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|part| (size_of::<PackedPart>() + part.steps.capacity()) as u64).sum()
    }
}
