//! Puts dense rows and live tiles on the right engine.

use super::Run;
use super::job::Job;
use crate::cpu::{self, CpuEngine, CpuTiles};
use crate::dense::hirschberg::{self, Offload};
use crate::dense::{Engine, Frame, Task, check_values};
use crate::item::Item;
use crate::memory::{Bytes, Lease};
use crate::plan::{Allowance, DensePlan};
use crate::reference::Reference;
use crate::search::Rows;
use crate::tile::TileEngine;
use crate::watch::Flow;
use crate::{Backend, Error};

impl Run<'_> {
    pub(super) fn job<'f>(&self, root: &'f Frame, task: Task, backend: Backend) -> Job<'f> {
        let (threads, explicit) = (self.solver.cpu.workers.count(), self.budget.is_explicit());
        let plan =
            |bytes| DensePlan::new(root, task, backend, threads, Allowance { bytes, explicit });
        let ideal = plan(u64::MAX);
        let on_host = match self.budget.room(ideal.bytes) {
            room if room == ideal.bytes => ideal,
            room => plan(room),
        };
        Job { root, task, on_host }
    }

    /// Announces a job, and holds the memory that is not its rows'.
    fn begin(&self, job: &Job<'_>, plan: DensePlan, place: &str) -> Flow<Lease<'_>> {
        self.watch.log(|| {
            let (bits, bytes) = (8 * job.root.width().bytes(), Bytes(plan.bytes));
            format!("about {} updates of {bits}-bit cells on the {place}, in {bytes}", plan.cells)
        });
        self.watch.expect_cells(plan.cells);
        Ok(self.budget.lease(plan.overhead)?)
    }

    pub(super) fn dense_rows(&self, root: &Frame, task: Task) -> Flow<Vec<Item>> {
        let Self { solver, budget, watch, .. } = self;
        let job = self.job(root, task, solver.options.backend);
        let solve = |device: Option<Offload<'_>>, plan: DensePlan| {
            let _lease = self.begin(&job, plan, if device.is_some() { "GPU" } else { "CPU" })?;
            #[cfg(test)]
            let plan =
                DensePlan { leaf_bytes: solver.leaf_bytes.unwrap_or(plan.leaf_bytes), ..plan };
            if solver.options.backend == Backend::Reference {
                return hirschberg::solve(root, task, &mut Reference { budget, watch }, device);
            }
            let mut host = CpuEngine::new(&solver.cpu, plan.leaf_bytes, budget, watch);
            hirschberg::solve(root, task, &mut host, device)
        };
        let on_device = |engine: &mut dyn Engine, plan| {
            solve(Some(Offload { engine, cutoffs: solver.cutoffs }), plan)
        };
        if !root.is_trivial()
            && let Some(selected) = self.placement.offload(self.host(), &job, on_device)?
        {
            return Ok(selected);
        }
        budget.require(job.on_host.least_bytes, job.advice())?;
        solve(None, job.on_host)
    }

    /// The best value at each of `cells`; see [`Engine::values`].
    pub(super) fn dense_values(&self, job: &Job<'_>, cells: &[u64]) -> Flow<Vec<u64>> {
        let values = |engine: &mut dyn Engine, plan, place| {
            let _lease = self.begin(job, plan, place)?;
            let values = engine.values(job.root, cells)?;
            check_values(job.root, cells, &values)?;
            Ok(values)
        };
        if !job.root.items().is_empty()
            && let Some(values) = self
                .placement
                .offload(self.host(), job, |engine, plan| values(engine, plan, "GPU"))?
        {
            return Ok(values);
        }
        self.budget.require(job.on_host.least_bytes, job.advice())?;
        let mut host =
            CpuEngine::new(&self.solver.cpu, job.on_host.bytes, &self.budget, &self.watch);
        values(&mut host, job.on_host, "CPU")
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
        let plan = self.job(frame, Task::Divide, Backend::Cpu).on_host;
        let row = if whole_row { cpu::whole_row_bytes(frame) } else { 0 };
        let widened = frame.split_cells().saturating_mul(frame.width().bytes() / 4);
        // Touching a row's memory for the first time costs about as much as a few updates.
        self.budget
            .fits(plan.least_bytes.max(row))
            .then(|| widened.saturating_add(frame.capacity.saturating_mul(4)))
    }

    fn dense(&self, frame: &Frame) -> Flow<Vec<Item>> {
        self.dense_rows(frame, Task::Divide)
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
        Ok(self.placement.tiles(self.host(), tiles)?.unwrap_or_else(on_cpu))
    }

    fn recover(&self, fault: &Error) -> bool {
        self.placement.fall_back(&self.watch, fault)
    }
}
