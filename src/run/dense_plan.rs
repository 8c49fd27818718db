//! Works out what dense rows need, before anything is allocated. Nothing here has side effects.

use crate::Backend;
use crate::dense::{Frame, Task, cell_count};
use crate::engines::{cpu, reference};

/// Memory for each item in the frames on the stack, their stages and their blocks.
pub(crate) const BYTES_PER_ITEM: u64 = 320;
/// With no limit given, a table may take this much however short the row.
const SMALL_TABLE: u64 = 4 << 20;

/// The memory that a solve may use, and whether the caller set that limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub bytes: u64,
    pub explicit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DensePlan {
    /// Below this, the solve is refused.
    pub least_bytes: u64,
    /// What it will use at most.
    pub bytes: u64,
    /// The part of both that is not rows or tables.
    pub overhead: u64,
    /// Frames whose table fits this are not divided further.
    pub leaf_bytes: u64,
    /// About how many cell updates it takes.
    pub cells: u64,
}

impl DensePlan {
    /// The plan for the CPU or the reference back end.
    pub fn new(root: &Frame, task: Task, backend: Backend, allowance: Allowance) -> Self {
        let overhead = root.items().len() as u64 * BYTES_PER_ITEM;
        let plan = |least: u64, most: u64, leaf_bytes, cells| Self {
            least_bytes: least.saturating_add(overhead),
            bytes: most.saturating_add(overhead),
            overhead,
            leaf_bytes,
            cells,
        };
        if task == Task::Sweep {
            let bytes = cpu::whole_row_bytes(root);
            return plan(bytes, bytes, 0, cell_count(root.row_stages(0)));
        }
        if root.is_trivial() {
            return plan(0, 0, 0, 0);
        }
        if backend == Backend::Reference {
            let (bytes, passes) = match task {
                Task::Table => (reference::table_bytes(root), 1),
                _ => (reference::split_bytes(root), 2),
            };
            return plan(
                bytes,
                bytes,
                0,
                root.capacity.saturating_mul(passes * root.items().len() as u64),
            );
        }

        let (cost, cells) = (cpu::TableCost::new(root), root.split_cells());
        let table = cost.bytes();
        let (row, steps) = cpu::split_bytes(root);
        let split = row.saturating_add(steps);
        let room = allowance.bytes.saturating_sub(overhead);
        let (for_one_table, for_leaves) = match allowance.explicit {
            true => (room, room.saturating_sub(steps)),
            false => (
                room.min(row.saturating_mul(2).max(SMALL_TABLE)),
                room.saturating_sub(steps).min(SMALL_TABLE),
            ),
        };
        if task == Task::Table {
            return plan(table, table, table, cost.cells);
        }
        if table <= for_one_table.max(split) {
            return plan(table.min(split), table, table, cost.cells);
        }
        // Each level has twice the frames of the one above, each with a quarter of the bits.
        let leaf_bytes = for_leaves.max(row).min(table - 1);
        let bits = cost.bit_bytes;
        let levels = (1..32)
            .find(|level| (bits >> (2 * level)).saturating_add(row >> level) <= leaf_bytes)
            .unwrap_or(32);
        let cells = cells.saturating_mul(2) - (cells >> levels);
        plan(split, leaf_bytes.saturating_add(steps), leaf_bytes, cells)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Item;

    /// Weights spread over a factor of 100 and adding up to twice the capacity.
    fn frame(count: usize, capacity: u64) -> Frame {
        let size = |index: usize| 100f64.powf(index as f64 / count as f64);
        let scale = 2.0 * capacity as f64 / (0..count).map(size).sum::<f64>();
        let items: Vec<Item> = (0..count)
            .map(|index| Item::new(500_000, (size(index) * scale) as u64, index))
            .collect();
        Frame::new(&items, capacity, 500_000 * count as u64)
    }

    fn plan(frame: &Frame, bytes: u64, explicit: bool) -> DensePlan {
        DensePlan::new(frame, Task::Hirschberg, Backend::Cpu, Allowance { bytes, explicit })
    }

    #[test]
    fn the_papers_cases_fit_their_targets() {
        assert!(plan(&frame(2000, 3_000_000_000), 24 << 30, false).bytes <= 14_000_000_000);
        assert!(plan(&frame(100, 380_000_000), 24 << 30, false).bytes <= 3_200_000_000);
        assert!(plan(&frame(100, 380_000_000), 2 << 30, true).bytes <= 2 << 30);
    }

    #[test]
    fn more_memory_buys_fewer_cells() {
        let frame = frame(2000, 200_000_000);
        let plans = [2, 4, 16].map(|gib| (gib << 30, plan(&frame, gib << 30, true)));
        assert!(plans.iter().all(|(limit, plan)| plan.bytes <= *limit));
        assert!(plans.windows(2).all(|pair| pair[1].1.cells < pair[0].1.cells));
    }

    #[test]
    fn the_largest_capacity_saturates_rather_than_wraps() {
        let items = [0, 1, 2].map(|id| Item::new(u64::MAX / 3, u64::MAX - 1, id));
        assert_eq!(
            plan(&Frame::new(&items, u64::MAX, u64::MAX), 1 << 30, false).least_bytes,
            u64::MAX
        );
    }
}
