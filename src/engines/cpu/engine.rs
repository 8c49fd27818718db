//! The CPU's [`Engine`], and the memory that each of its operations needs.

use super::arena::Arena;
use super::cell::Cell;
use super::kernel::SkewedItem;
use super::steps::{self, PackedRow};
use super::table::{MOST_ITEMS_WITH_TAIL, TableEnd, TableLayout};
use super::{Cpu, row};
use crate::base::{Flow, Item};
use crate::dense::{self, Engine, Frame, HostEngine, Split, Stage, Width, backtrack};
use crate::platform::Watch;
use crate::platform::memory::Memory;

/// Bytes for a row of `cells`, padded so that decision words can follow it.
fn row_bytes(cells: u64, width: Width) -> u64 {
    cells.saturating_mul(width.bytes()).saturating_add(63) & !63
}

pub(crate) fn whole_row_bytes(frame: &Frame) -> u64 {
    row_bytes(frame.row_cells(), frame.width())
}

/// Bytes to split a frame, or any frame below it: the row, and the other half's steps.
pub(crate) fn split_bytes(frame: &Frame) -> (u64, u64) {
    (row_bytes(frame.split_row_cells(), frame.width()), steps::most_bytes(frame))
}

pub(crate) struct TableCost {
    pub row_bytes: u64,
    pub bit_bytes: u64,
    pub cells: u64,
}

impl TableCost {
    pub fn new(frame: &Frame) -> Self {
        match frame.items().len() {
            ..=MOST_ITEMS_WITH_TAIL => Self::of(TableLayout::new(frame).stages, frame.width()),
            _ => Self::of(frame.table_stages(), frame.width()),
        }
    }

    fn of(stages: impl IntoIterator<Item = Stage>, width: Width) -> Self {
        let empty = Self { row_bytes: row_bytes(1, width), bit_bytes: 0, cells: 0 };
        stages.into_iter().fold(empty, |cost, stage| Self {
            row_bytes: row_bytes(stage.high.saturating_add(1), width),
            bit_bytes: cost.bit_bytes.saturating_add(SkewedItem::words(&stage) * 8),
            cells: cost.cells.saturating_add(stage.cells()),
        })
    }

    pub fn bytes(&self) -> u64 {
        self.row_bytes.saturating_add(self.bit_bytes)
    }
}

pub(crate) struct CpuEngine<'a> {
    cpu: &'a Cpu,
    arena: Arena<'a>,
    /// A frame whose table fits in this many bytes is a leaf.
    leaf_bytes: u64,
    memory: &'a Memory,
    watch: &'a Watch<'a>,
}

impl<'a> CpuEngine<'a> {
    pub fn new(cpu: &'a Cpu, leaf_bytes: u64, memory: &'a Memory, watch: &'a Watch<'a>) -> Self {
        let kept = cpu.kept.try_lock().ok().and_then(|mut kept| kept.take());
        Self { cpu, arena: Arena::new(kept, leaf_bytes, memory), leaf_bytes, memory, watch }
    }

    /// Computes the row of all the frame's items, and lets `read` look up the best value at any
    /// capacity from `least` up.
    pub fn with_row<T>(
        &mut self,
        frame: &Frame,
        least: u64,
        read: impl FnOnce(&dyn Fn(u64) -> u64) -> T,
    ) -> Flow<T> {
        let top = frame.row_cells() - 1;
        let cell = |x: u64| x.min(top) as usize;
        match frame.width() {
            Width::Narrow => {
                self.whole_row::<u32>(frame, least).map(|it| read(&|x| it[cell(x)].decode()))
            }
            Width::Wide => {
                self.whole_row::<i64>(frame, least).map(|it| read(&|x| it[cell(x)].decode()))
            }
        }
    }

    fn whole_row<C: Cell>(&mut self, frame: &Frame, least: u64) -> Flow<&[C]> {
        let cells: &mut [C] = bytemuck::cast_slice_mut(self.arena.take(whole_row_bytes(frame))?);
        row::compute(self.cpu, &frame.row_stages(least), cells, None, self.watch)?;
        Ok(&cells[..frame.row_cells() as usize])
    }

    fn split_as<C: Cell>(&mut self, frame: &Frame) -> Flow<Split> {
        let Self { cpu, watch, .. } = *self;
        watch.poll()?;
        let (row_bytes, steps_bytes) = split_bytes(frame);
        let cells: &mut [C] = bytemuck::cast_slice_mut(self.arena.take(row_bytes)?);
        let _lease = self.memory.lease(steps_bytes)?;
        let [left, right] = frame.half_stages().map(Vec::from_iter);

        row::compute(cpu, &left, cells, None, watch)?;
        let Stage { low, high, .. } = left[left.len() - 1];
        let steps = PackedRow::new(&cells[low as usize..=high as usize], low, &cpu.workers, watch)?;
        #[cfg(debug_assertions)]
        assert!(steps.bytes() <= steps_bytes);
        row::compute(cpu, &right, cells, None, watch)?;
        steps.best_split(cells, frame.capacity, &cpu.workers, watch)
    }

    fn tabulate_as<C: Cell>(&mut self, frame: &Frame) -> Flow<Vec<Item>> {
        let Self { cpu, watch, .. } = *self;
        watch.poll()?;
        let layout = TableLayout::new(frame);
        let cost = TableCost::of(layout.stages.iter().copied(), frame.width());
        let (cells, bits) = self.arena.take(cost.bytes())?.split_at_mut(cost.row_bytes as usize);
        let (cells, bits) =
            (bytemuck::cast_slice_mut::<_, C>(cells), bytemuck::cast_slice_mut(bits));
        let skewed = row::compute(cpu, &layout.stages, cells, Some(bits), watch)?;
        let TableEnd { mut taken, cell, value } =
            layout.best_ending(cells, frame.capacity, cpu, watch)?;
        taken.extend(backtrack(&layout.head, &layout.stages, cell, value, |index, x| {
            skewed[index].took(bits, x)
        })?);
        Ok(taken)
    }
}

impl Engine for CpuEngine<'_> {
    fn split(&mut self, frames: &[Frame]) -> Flow<Vec<Split>> {
        let split = |frame: &Frame| match frame.width() {
            Width::Narrow => self.split_as::<u32>(frame),
            Width::Wide => self.split_as::<i64>(frame),
        };
        frames.iter().map(split).collect()
    }

    fn tabulate(&mut self, frame: &Frame) -> Flow<Vec<Item>> {
        match frame.width() {
            Width::Narrow => self.tabulate_as::<u32>(frame),
            Width::Wide => self.tabulate_as::<i64>(frame),
        }
    }

    fn values(&mut self, frame: &Frame, cells: &[u64]) -> Flow<Vec<u64>> {
        self.with_row(frame, cells[0], |best_at| cells.iter().map(|&cell| best_at(cell)).collect())
    }

    fn steps(&mut self, frame: &Frame, steps: &mut dense::Steps<'_>) -> Flow<()> {
        match frame.width() {
            Width::Narrow => steps.scan(0, self.whole_row(frame, 0)?, u32::decode),
            Width::Wide => steps.scan(0, self.whole_row(frame, 0)?, i64::decode),
        }
    }
}

impl HostEngine for CpuEngine<'_> {
    fn is_leaf(&self, frame: &Frame) -> bool {
        TableCost::new(frame).bytes() <= self.leaf_bytes
    }
}

impl Drop for CpuEngine<'_> {
    fn drop(&mut self) {
        if let Ok(mut kept) = self.cpu.kept.try_lock() {
            *kept = self.arena.keep();
        }
    }
}
