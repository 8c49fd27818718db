//! Decides when the GPU is used, and what happens when it fails.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::Run;
use super::rows::advice;
use crate::dense::Frame;
use crate::dense::hirschberg::{Offload, Recursion, fallback_warning};
use crate::gpu::{self, Device, GpuEngine, GpuTiles, Sharding};
use crate::plan::DensePlan;
use crate::tile::TileEngine;
use crate::watch::{Flow, Halt};
use crate::{Backend, Calibration, Error, Result, Solver};

/// Opening and tuning a device takes up to about this long, so shorter work stays on the CPU.
const OPENING_SECONDS: f64 = 1.0;
/// No CPU needs that long for fewer cell updates than these, so they are not even timed.
const LEAST_CONSIDERED_CELLS: u64 = 1 << 29;
/// The table of a frame that is too small for the GPU.
const LEAF_BYTES: u64 = 4 << 20;
/// The host memory that a driver takes to compile and run kernels, and for transfers.
const DRIVER_BYTES: u64 = 64 << 20;
/// A row with fewer tiles than this cannot hide a round trip for each item.
const LEAST_TILES: usize = 1 << 14;

/// One solve's hold on the device.
pub(super) struct Accelerator {
    device: OnceLock<Option<Arc<Device>>>,
    abandoned: AtomicBool,
}

/// A device, and what it will take.
pub(super) struct Placement<'a> {
    pub device: &'a Device,
    pub sharding: Sharding,
    pub plan: DensePlan,
}

impl Accelerator {
    /// Opens the device at once if it is required, so that its absence is an error for any problem.
    pub fn new(solver: &Solver) -> Result<Self> {
        let device = match solver.options.backend {
            Backend::Gpu => {
                Some(solver.gpu.device(solver.options.adapter.as_deref(), true)?).into()
            }
            Backend::Auto => OnceLock::new(),
            _ => None.into(),
        };
        Ok(Self { device, abandoned: AtomicBool::new(false) })
    }

    pub fn name(&self) -> Option<String> {
        Some(self.device.get()?.as_ref()?.adapter.name.clone())
    }
}

impl Run<'_> {
    fn is_device_required(&self) -> bool {
        self.solver.options.backend == Backend::Gpu
    }

    /// The device, opened now if `auto` has not looked for one yet.
    fn device(&self) -> Option<&Device> {
        let open = || {
            let device = self
                .solver
                .gpu
                .device(self.solver.options.adapter.as_deref(), self.solver.trusts_software());
            device.inspect_err(|error| self.watch.log(|| error.to_string())).ok()
        };
        self.accelerator
            .device
            .get_or_init(open)
            .as_deref()
            .filter(|_| !self.accelerator.abandoned.load(Relaxed))
    }

    pub(super) fn abandon_device(&self, fault: &Error) -> bool {
        let is_ours = matches!(fault, Error::DeviceFailed(_)) && !self.is_device_required();
        let abandons = is_ours && !self.accelerator.abandoned.swap(true, Relaxed);
        if abandons {
            self.watch.warn(fallback_warning(fault));
        }
        abandons
    }

    /// Under `auto`, a device that fails before it has done anything is simply not used.
    fn or_host<T>(&self, outcome: Flow<Option<T>>) -> Flow<Option<T>> {
        match outcome {
            Err(Halt::Failed(fault)) if !self.is_device_required() => {
                self.abandon_device(&fault);
                Ok(None)
            }
            outcome => outcome,
        }
    }

    /// Whether the device measures fast enough to do `device_cells` before the CPU does `cpu_cells`.
    fn is_device_sooner(&self, cpu_cells: u64, device_cells: u64) -> Flow<bool> {
        let Self { solver, budget, watch, .. } = self;
        if self.solver.trusts_software() {
            return Ok(true);
        }
        if solver.options.backend != Backend::Auto || cpu_cells < LEAST_CONSIDERED_CELLS {
            return Ok(false);
        }
        let cpu_seconds = cpu_cells as f64 / self.cpu_rate()?;
        let hurried =
            watch.time_left().is_some_and(|left| left.as_secs_f64() < 10.0 * OPENING_SECONDS);
        if !solver.gpu.is_open() && (cpu_seconds < OPENING_SECONDS || hurried) {
            return Ok(false);
        }
        let Some(device) = self.device() else { return Ok(false) };
        let device_seconds = device_cells as f64
            / device.tuned(solver.options.device_memory_limit, budget, watch)?.cells_per_second;
        watch.log(|| {
            format!(
                "measured rates give the CPU {cpu_seconds:.2} s and {} {device_seconds:.2} s",
                device.adapter.name
            )
        });
        Ok(device_seconds < cpu_seconds)
    }

    /// Where the device is to take `root`, what it needs for that.
    pub(super) fn place(
        &self,
        root: &Frame,
        recursion: Recursion,
        on_cpu: &DensePlan,
    ) -> Flow<Option<Placement<'_>>> {
        let options = &self.solver.options;
        let is_table = recursion == Recursion::Table;
        // The plain kernel moves twice the memory of a walk, and dividing takes twice the cells.
        let effort = root.split_cells().saturating_mul(2);
        let is_wanted = self.is_device_required()
            || self.or_host(self.is_device_sooner(on_cpu.cells, effort).map(Some))? == Some(true);
        let Some(device) = is_wanted.then(|| self.device()).flatten() else { return Ok(None) };

        let overhead =
            on_cpu.overhead + if options.count_process_memory { DRIVER_BYTES } else { 0 };
        let host_bytes = |sharding: &Sharding| {
            let decisions = if is_table { gpu::decision_bytes(root, sharding) } else { 0 };
            // A small frame on the CPU takes its table, or its row and that row's steps.
            let small_frames = (2 * LEAF_BYTES).min(on_cpu.bytes);
            [decisions, overhead, small_frames]
                .into_iter()
                .fold(sharding.host_bytes(device), u64::saturating_add)
        };
        let mut sharding = Sharding::new(device, root, is_table, options.device_memory_limit);
        if self.budget.fits(host_bytes(&sharding))
            && let Some(limit) = self.or_host(sharding.probe(device))?
        {
            self.watch
                .log(|| format!("the device has room for only {}", crate::memory::Bytes(limit)));
            sharding = Sharding::new(device, root, is_table, Some(limit));
        }
        let bytes = host_bytes(&sharding);
        // A row that is streamed moves at the speed of the bus, which the measured rate leaves out.
        if !self.is_device_required() && (!self.budget.fits(bytes) || sharding.is_streamed()) {
            return Ok(None);
        }
        self.budget.require(bytes, advice(recursion))?;
        let cells = if is_table { effort / 2 } else { effort };
        let plan = DensePlan {
            least_bytes: bytes,
            bytes,
            overhead,
            leaf_bytes: LEAF_BYTES.min(on_cpu.leaf_bytes),
            cells,
        };
        Ok(Some(Placement { device, sharding, plan }))
    }

    /// The device's engine for `root`, if it is to be used; `plan` then becomes the device's.
    pub(super) fn offload(
        &self,
        root: &Frame,
        recursion: Recursion,
        plan: &mut DensePlan,
    ) -> Flow<Option<Offload<'_>>> {
        let Self { solver, budget, watch, .. } = self;
        let Some(placement) = self.place(root, recursion, plan)? else { return Ok(None) };
        self.or_host((|| {
            if placement.device.repays_tuning(placement.plan.cells) {
                placement.device.tuned(solver.options.device_memory_limit, budget, watch)?;
            }
            let engine =
                Box::new(GpuEngine::new(placement.device, placement.sharding, budget, watch)?);
            *plan = placement.plan;
            Ok(Some(Offload {
                engine,
                least_cells: solver.least_device_cells,
                host_row_bytes: LEAF_BYTES / 2,
                required: self.is_device_required(),
            }))
        })())
    }

    pub(super) fn device_tiles(&self, tiles: usize) -> Flow<Option<Box<dyn TileEngine + '_>>> {
        let limit = self.solver.options.device_memory_limit;
        self.or_host((|| {
            // The search is expected to last about as long again as it has so far.
            let cells = self.watch.work().saturating_mul(crate::watch::CELLS_PER_WORK);
            let is_large = tiles >= LEAST_TILES || self.solver.trusts_software();
            let is_wanted = self.is_device_required()
                || (is_large && self.is_device_sooner(cells, cells.saturating_mul(4))?);
            match is_wanted.then(|| self.device()).flatten() {
                Some(device) if 3 * tiles <= GpuTiles::most_tiles(device, limit) => {
                    Ok(Some(Box::new(GpuTiles::new(device, limit, &self.budget, &self.watch)?)
                        as Box<dyn TileEngine>))
                }
                _ => Ok(None),
            }
        })())
    }

    /// For a plan: the device's name, its memory, the solve's needs and its rate, if it is to be used.
    pub(super) fn forecast_device(
        &self,
        root: &Frame,
        recursion: Recursion,
        on_cpu: &DensePlan,
    ) -> Flow<Option<(String, u64, DensePlan, f64)>> {
        let Some(Placement { device, sharding, plan }) = self.place(root, recursion, on_cpu)?
        else {
            return Ok(None);
        };
        let rate = device
            .tuned(self.solver.options.device_memory_limit, &self.budget, &self.watch)?
            .cells_per_second;
        Ok(Some((
            device.adapter.name.clone(),
            sharding.device_bytes(),
            plan,
            if recursion == Recursion::Table { rate / 2.0 } else { rate },
        )))
    }

    pub(super) fn calibrate_device(&self) -> Flow<Option<Calibration>> {
        let Some(device) = self.is_device_required().then(|| self.device()).flatten() else {
            return Ok(None);
        };
        let tuning =
            device.tuned(self.solver.options.device_memory_limit, &self.budget, &self.watch)?;
        Ok(Some(Calibration {
            device: device.adapter.name.clone(),
            cells_per_second: tuning.cells_per_second,
            copy_bytes_per_second: device.copy_bandwidth()?,
            kernels: format!("{:?}", tuning.variants),
        }))
    }
}
