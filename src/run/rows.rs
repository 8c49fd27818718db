//! Puts dense rows and live tiles on the right engine.

use super::Run;
use crate::cpu::{self, CpuEngine, CpuTiles};
use crate::dense::Frame;
use crate::dense::hirschberg::{self, Recursion};
use crate::item::Item;
use crate::plan::{Allowance, DensePlan};
use crate::reference::Reference;
use crate::search::Rows;
use crate::tile::TileEngine;
use crate::watch::Flow;
use crate::{Backend, Error};

pub(super) fn advice(recursion: Recursion) -> &'static str {
    match recursion {
        Recursion::Table => {
            "raise the memory limit, or use the hirschberg or auto algorithm, which keep no table"
        }
        Recursion::Divide => {
            "raise the memory limit, or use the auto algorithm on the cpu, which skips most cells"
        }
    }
}

impl Run<'_> {
    pub(super) fn dense_plan(
        &self,
        root: &Frame,
        recursion: Recursion,
        backend: Backend,
    ) -> DensePlan {
        let (threads, explicit) = (self.solver.cpu.workers.count(), self.budget.is_explicit());
        let plan = |bytes| {
            DensePlan::new(root, recursion, backend, threads, Allowance { bytes, explicit })
        };
        let ideal = plan(u64::MAX);
        match self.budget.room(ideal.bytes) {
            room if room == ideal.bytes => ideal,
            room => plan(room),
        }
    }

    pub(super) fn dense_rows(&self, root: &Frame, recursion: Recursion) -> Flow<Vec<Item>> {
        let Self { solver, budget, watch, .. } = self;
        let mut plan = self.dense_plan(root, recursion, solver.options.backend);
        let device =
            if root.is_trivial() { None } else { self.offload(root, recursion, &mut plan)? };
        if device.is_none() {
            budget.require(plan.least_bytes, advice(recursion))?;
        }
        watch.log(|| {
            let (bits, place) =
                (8 * root.width().bytes(), if device.is_some() { "GPU" } else { "CPU" });
            format!(
                "about {} updates of {bits}-bit cells on the {place}, in {}",
                plan.cells,
                crate::memory::Bytes(plan.bytes)
            )
        });
        let _lease = budget.lease(plan.overhead)?;
        watch.expect_cells(plan.cells);
        #[cfg(test)]
        let plan = DensePlan { leaf_bytes: solver.leaf_bytes.unwrap_or(plan.leaf_bytes), ..plan };
        match solver.options.backend {
            Backend::Reference => {
                hirschberg::solve(root, recursion, &mut Reference { budget, watch }, device, watch)
            }
            _ => hirschberg::solve(
                root,
                recursion,
                &mut CpuEngine::new(&solver.cpu, plan.leaf_bytes, budget, watch),
                device,
                watch,
            ),
        }
    }

    /// Computes the frame's row on the CPU; see [`CpuEngine::with_row`].
    pub(super) fn with_row<T>(
        &self,
        frame: &Frame,
        least: u64,
        read: impl FnOnce(&dyn Fn(u64) -> u64) -> T,
    ) -> Flow<T> {
        CpuEngine::new(&self.solver.cpu, cpu::whole_row_bytes(frame), &self.budget, &self.watch)
            .with_row(frame, least, read)
    }
}

impl Rows for Run<'_> {
    fn dense_cost(&self, frame: &Frame, whole_row: bool) -> Option<u64> {
        let plan = self.dense_plan(frame, Recursion::Divide, Backend::Cpu);
        let row = if whole_row { cpu::whole_row_bytes(frame) } else { 0 };
        let widened = frame.split_cells().saturating_mul(frame.width().bytes() / 4);
        // Touching a row's memory for the first time costs about as much as a few updates.
        self.budget
            .fits(plan.least_bytes.max(row))
            .then(|| widened.saturating_add(frame.capacity.saturating_mul(4)))
    }

    fn dense(&self, frame: &Frame) -> Flow<Vec<Item>> {
        self.dense_rows(frame, Recursion::Divide)
    }

    fn least_capacity(&self, frame: &Frame, value: u64) -> Flow<Option<u64>> {
        self.with_row(frame, 0, |best_at| {
            let (mut low, mut high) = (0, frame.capacity + 1);
            while low < high {
                let middle = low + (high - low) / 2;
                if best_at(middle) >= value { high = middle } else { low = middle + 1 }
            }
            (low <= frame.capacity).then_some(low)
        })
    }

    fn tile_engine(&self, tiles: usize) -> Flow<Box<dyn TileEngine + '_>> {
        let on_cpu = || {
            Box::new(CpuTiles::new(&self.solver.cpu, &self.budget, &self.watch))
                as Box<dyn TileEngine>
        };
        Ok(self.device_tiles(tiles)?.unwrap_or_else(on_cpu))
    }

    fn recover(&self, fault: &Error) -> bool {
        self.abandon_device(fault)
    }
}
