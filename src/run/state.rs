//! One solve's clock, memory and device.

use std::cell::Cell;

use super::knobs::Knobs;
use super::options::Options;
use super::placement::Placement;
use super::rates;
use super::setup::Setup;
use crate::base::Label;
use crate::platform::memory::{Lease, Memory};
use crate::platform::{Host, Watch};
use crate::{Backend, Calibration, Control, Number, Problem, Result, Stats, Status};

/// Bytes for each item: its entry on the grid, a working copy, and its id in selections.
const BYTES_PER_ITEM: u64 = 80;
/// On a rounded grid, also a copy indexed by id, and its id in the selections that wait to be checked.
const ROUNDED_BYTES_PER_ITEM: u64 = 112;

pub(crate) struct Run<'a> {
    pub setup: &'a Setup,
    pub memory: Memory,
    pub watch: Watch<'a>,
    pub placement: Placement<'a>,
    /// Whether a second method confirmed every knapsack so far, if there was one.
    pub is_verified: Cell<Option<bool>>,
    /// How many programs the present one is a subproblem of.
    pub depth: Cell<u32>,
}

impl<'a> Run<'a> {
    pub fn new(setup: &'a Setup, control: &'a Control<'a>) -> Result<Self> {
        let watch = Watch::new(control, setup.options.time_limit, setup.options.work_limit);
        let placement = Placement::new(setup);
        // Memory is measured after this, so that it counts what an opened driver holds.
        placement.check_settings(&watch)?;
        Ok(Self::with(setup, watch, placement))
    }

    /// A run that only measures: no limit on time or work applies, and its device may be missing.
    pub fn unhurried(setup: &'a Setup, control: &'a Control<'a>) -> Self {
        Self::with(setup, Watch::new(control, None, None), Placement::new(setup))
    }

    fn with(setup: &'a Setup, watch: Watch<'a>, placement: Placement<'a>) -> Self {
        let memory = Memory::new(setup.options.memory_limit, setup.options.count_process_memory);
        Self { setup, memory, watch, placement, is_verified: None.into(), depth: 0.into() }
    }

    pub fn options(&self) -> &Options {
        &self.setup.options
    }

    pub fn knobs(&self) -> &Knobs {
        &self.setup.knobs
    }

    pub fn host(&self) -> Host<'_> {
        Host { memory: &self.memory, watch: &self.watch, workers: &self.setup.cpu.workers }
    }

    /// The memory that any method needs for the items themselves.
    pub fn lease_items<N: Number>(&self, problem: &Problem<N>) -> Result<Lease<'_>> {
        let each = if problem.grid().is_exact() { BYTES_PER_ITEM } else { ROUNDED_BYTES_PER_ITEM };
        self.memory.lease(problem.bundle_count() * each)
    }

    pub fn calibrate(&self) -> Result<Calibration> {
        self.placement.check_settings(&self.watch)?;
        match self.placement.calibrate(self.host())? {
            Some(calibration) => Ok(calibration),
            None => Ok(rates::calibrate(self.setup, self.host(), self.host_backend().1)?),
        }
    }

    pub fn warnings(&self, status: Status) -> Vec<String> {
        if status == Status::MemoryLimit {
            self.watch.warn(
                "memory ran out before the proof was done; a higher memory limit may finish it"
                    .into(),
            );
        }
        let used = self.setup.cpu.workers.count();
        if let Some(asked) = self.setup.options.threads.filter(|&asked| asked > used) {
            self.watch
                .warn(format!("the limits on memory have room for {used} of the {asked} threads"));
        }
        self.watch.warnings()
    }

    pub fn stats(&self, Label(method, method_kind): Label, verified: bool) -> Stats {
        let (backend, device) = self.backend_used();
        Stats {
            algorithm: self.setup.options.algorithm,
            method,
            method_kind,
            backend,
            device,
            elapsed: self.watch.elapsed(),
            cells: self.watch.cells(),
            peak_bytes: self.memory.peak(),
            traffic: self.watch.traffic(),
            verified,
        }
    }

    pub fn backend_used(&self) -> (Backend, String) {
        match self.placement.device_used(&self.watch) {
            Some(name) => (Backend::Gpu, name),
            None => self.host_backend(),
        }
    }

    fn host_backend(&self) -> (Backend, String) {
        match self.setup.options.backend {
            Backend::Reference => (Backend::Reference, "scalar, 1 thread".into()),
            _ => (Backend::Cpu, self.setup.cpu.name()),
        }
    }
}
