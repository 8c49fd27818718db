//! The one place that decides whether rows go to the GPU, and what happens when it fails.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::dense_plan::DensePlan;
use super::job::{DenseJob, Effort, Needs};
use super::rates::{host_rate, seconds};
use super::setup::Setup;
use crate::base::{Bytes, Flow, Halt};
use crate::dense::{Engine, GroupEngine, GroupFrame};
use crate::engines::gpu::{self, Card, CardSettings, GROUP_ROWS, Hold, Sharding};
use crate::platform::memory::{Memory, system};
use crate::platform::{Host, Watch};
use crate::{AdapterKind, Backend, Calibration, Error, Result};

/// Opening and timing a device takes about this long, so shorter work stays on the CPU.
const OPENING_SECONDS: f64 = 1.0;
/// Fewer cell updates than this take no CPU `OPENING_SECONDS`, so the CPU's rate is not even measured.
const LEAST_CONSIDERED_CELLS: u64 = 1 << 29;
/// What an item costs a device in dispatches, however short its row.
const DISPATCH_SECONDS_PER_ITEM: f64 = 5e-6;
/// The host memory that a driver takes to compile and run kernels, and for transfers.
const DRIVER_BYTES: u64 = 64 << 20;
/// The memory and the address space that loading the drivers takes. With less, some crash.
const LOADING_BYTES: u64 = 80 << 20;
const LOADING_ADDRESSES: u64 = 384 << 20;
/// Under the gpu back end, a sweep computes its whole row if that takes at most this many cell updates.
const QUICK_ROW_CELLS: u64 = 1 << 42;
const QUICK_SOFTWARE_ROW_CELLS: u64 = 1 << 30;

/// The memory that rows need on `card` or, with none, on any card.
fn on_card(card: Option<&Card>, host_bytes: u64, device_bytes: u64) -> Needs {
    let device = Some(card.map_or("any card", |card| &card.adapter().name).into());
    let shared = if card.is_some_and(Card::shares_memory) { device_bytes } else { 0 };
    let bytes = host_bytes.saturating_add(shared);
    Needs { device, bytes, host_bytes, device_bytes, seconds: f64::INFINITY, ..Needs::default() }
}

/// One solve's hold on the device.
pub(crate) struct Placement<'a> {
    setup: &'a Setup,
    card: OnceLock<Result<Arc<Card>>>,
    abandoned: AtomicBool,
}

impl<'a> Placement<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        Self { setup, card: OnceLock::new(), abandoned: AtomicBool::new(false) }
    }

    fn is_required(&self) -> bool {
        self.setup.options.backend == Backend::Gpu
    }

    /// Refuses a device or an adapter that is asked for and missing, whatever the problem.
    #[inline]
    pub fn check_settings(&self, watch: &Watch<'_>) -> Result<()> {
        let asks_for_device = self.is_required() || self.setup.options.adapter.is_some();
        if asks_for_device { self.check_device(watch) } else { Ok(()) }
    }

    fn check_device(&self, watch: &Watch<'_>) -> Result<()> {
        let Setup { options, gpu, .. } = self.setup;
        if !gpu.is_loaded() {
            let memory = Memory::new(options.memory_limit, options.count_process_memory);
            self.require_room_to_load(&memory, 0)?;
        }
        if self.is_required() {
            let is_stand_in = self.card()?.is_software() && gpu.is_left_to_choose();
            if let Some(why) = is_stand_in.then(gpu::why_card_is_unreached).flatten() {
                watch.warn(format!(
                    "a slow software adapter stands in for this machine's card: {why}"
                ));
            }
            return Ok(());
        }
        // A forked child cannot even list adapters, but may still use the CPU.
        if gpu.is_inherited() {
            return Ok(());
        }
        let adapter = gpu.adapter()?;
        if options.backend != Backend::Auto {
            watch.warn(format!("the {} back end does not use {}", options.backend, adapter.name));
        } else if adapter.kind == AdapterKind::Software && !self.setup.trusts_software() {
            let name = &adapter.name;
            watch.warn(format!("{name} is a software adapter, which only the gpu back end uses"));
        }
        Ok(())
    }

    /// Fails unless the drivers can be loaded, and leave `spare` bytes.
    fn require_room_to_load(&self, memory: &Memory, spare: u64) -> Result<()> {
        let advice = "a GPU's driver takes that, so raise the limit or use the cpu back end";
        if let Some(room) = system::free_addresses().filter(|room| room.bytes < LOADING_ADDRESSES) {
            let (need, limit, set_by) = (LOADING_ADDRESSES, room.bytes, Some(room.set_by));
            return Err(Error::OutOfMemory { need, limit, set_by, advice });
        }
        match self.setup.options.count_process_memory {
            true => memory.require(LOADING_BYTES.saturating_add(spare), advice),
            false => Memory::default().require(LOADING_BYTES, advice),
        }
    }

    /// The adapter's name, if the solve's statistics should report the GPU as its back end.
    pub fn device_used(&self, watch: &Watch<'_>) -> Option<String> {
        let has_worked = watch.traffic().cells > 0 && !self.abandoned.load(Relaxed);
        let card = self.card.get()?.as_ref().ok().filter(|_| self.is_required() || has_worked)?;
        Some(card.adapter().name.clone())
    }

    /// The card, opened now if it was not looked for yet.
    fn card(&self) -> Result<&Card> {
        let open = || {
            let Setup { gpu, .. } = self.setup;
            let is_usable = self.is_required()
                || self.setup.trusts_software()
                || gpu.adapter()?.kind != AdapterKind::Software;
            if is_usable { gpu.card() } else { Err(Error::NoDevice(gpu::why_no_card())) }
        };
        self.card.get_or_init(open).as_deref().map_err(Error::clone)
    }

    fn hold<'h>(&'h self, host: Host<'h>) -> Result<Hold<'h>> {
        let options = &self.setup.options;
        let (limit, walk) = (options.device_memory_limit, options.walk.clone());
        Ok(Hold::new(self.card()?, host, CardSettings { limit, walk, is_timed: options.is_timed }))
    }

    /// The card, if it is required or if it measures fast enough to finish before the CPU would.
    /// With it comes the share of the CPU's time that it would take, if that was measured.
    fn choose<'h>(&'h self, host: Host<'h>, effort: Effort) -> Flow<Option<(Hold<'h>, f64)>> {
        let (setup, watch) = (self.setup, host.watch);
        if self.is_required() {
            return Ok(Some((self.hold(host)?, 1.0)));
        }
        let is_small = effort.host_cells < LEAST_CONSIDERED_CELLS && !setup.trusts_software();
        if setup.options.backend != Backend::Auto || is_small || self.abandoned.load(Relaxed) {
            return Ok(None);
        }
        let host_seconds = effort.host_cells as f64 / host_rate(setup, host)?;
        let is_hurried =
            watch.time_left().is_some_and(|left| left.as_secs_f64() < 10.0 * OPENING_SECONDS);
        if !setup.gpu.is_open() && (host_seconds < OPENING_SECONDS || is_hurried) {
            return Ok(None);
        }
        if !setup.gpu.is_loaded() {
            // Drivers stay loaded, so they must not crowd out work that the host has room for.
            let spare = if host.memory.fits(effort.host_bytes) { effort.host_bytes } else { 0 };
            self.require_room_to_load(host.memory, spare)?;
        }
        let hold = self.hold(host)?;
        let device_seconds = effort.device_cells as f64 / hold.rate()?
            + effort.steps as f64 * DISPATCH_SECONDS_PER_ITEM;
        watch.log(|| {
            let name = &hold.card.adapter().name;
            format!(
                "measured rates give the CPU {host_seconds:.2} s and {name} {device_seconds:.2} s"
            )
        });
        Ok((device_seconds < host_seconds).then_some((hold, device_seconds / host_seconds)))
    }

    /// The share of the CPU's time that `job` would take on the card, if it would go there whole.
    pub fn share_of_host_time(&self, host: Host<'_>, job: &DenseJob<'_>) -> Flow<Option<f64>> {
        let chosen = match self.choose(host, job.effort()) {
            Err(Halt::Failed(Error::NoDevice(_))) => None,
            chosen => self.or_host(host.watch, chosen)?,
        };
        let fits = |(hold, _): &(Hold<'_>, f64)| !hold.sharding(job.root, job.task).is_streamed();
        Ok(chosen.filter(fits).map(|(_, share)| share))
    }

    /// Gives up the device after `fault`, and says whether the solve may go on without it.
    fn fall_back(&self, watch: &Watch<'_>, fault: &Error) -> bool {
        let warning = match fault {
            Error::DeviceFailed(cause) => format!("the GPU failed ({cause}); the CPU went on"),
            _ => return false,
        };
        let falls_back = !self.is_required() && !self.abandoned.swap(true, Relaxed);
        if falls_back {
            watch.warn(warning);
        }
        falls_back
    }

    /// `None` in place of a failure that the host can make up for.
    fn or_host<T>(&self, watch: &Watch<'_>, outcome: Flow<Option<T>>) -> Flow<Option<T>> {
        match outcome {
            Err(Halt::Failed(fault)) if self.fall_back(watch, &fault) => Ok(None),
            Err(Halt::Failed(Error::NoDevice(cause))) if !self.is_required() => {
                watch.warn(format!("long rows run on the CPU, as no GPU could be opened: {cause}"));
                Ok(None)
            }
            // The CPU's plan may need less memory. If not, it fails with its own error.
            Err(Halt::Failed(fault @ Error::OutOfMemory { .. })) if !self.is_required() => {
                watch.log(|| format!("the GPU is not used: {fault}"));
                self.abandoned.store(true, Relaxed);
                Ok(None)
            }
            outcome => outcome,
        }
    }

    /// Does `work` with the card's memory for `job`, if that is where it goes. Rows are allocated as
    /// they grow, so a card may refuse one after the work began. It then starts again, with less.
    fn place<T>(
        &self,
        host: Host<'_>,
        job: &DenseJob<'_>,
        mut work: impl FnMut(&Hold<'_>, Sharding, Needs) -> Flow<T>,
    ) -> Flow<Option<T>> {
        let mut attempt = || {
            let Some((hold, _)) = self.choose(host, job.effort())? else { return Ok(None) };
            // An open driver holds memory of its own.
            host.memory.remeasure();
            let mut has_begun = false;
            hold.until_granted(|| {
                let sharding = hold.sharding(job.root, job.task);
                let needs = self.needs(job, &sharding, Some(hold.card));
                if needs.parked_bytes > 0 {
                    let (held, parked) = (Bytes(needs.device_bytes), Bytes(needs.parked_bytes));
                    host.watch.log(|| {
                        format!("the device has room for {held} of rows, and {parked} are parked")
                    });
                }
                // A streamed row moves at the speed of the bus, which the measured rate leaves out.
                let is_poor = sharding.is_streamed() || !host.memory.fits(needs.bytes);
                if is_poor && !self.is_required() {
                    self.abandoned.fetch_or(has_begun, Relaxed);
                    return Ok(None);
                }
                has_begun = true;
                work(&hold, sharding, needs).map(Some)
            })
        };
        self.or_host(host.watch, attempt())
    }

    fn overhead(&self, job: &DenseJob<'_>) -> u64 {
        job.on_host.overhead
            + if self.setup.options.count_process_memory { DRIVER_BYTES } else { 0 }
    }

    fn needs(&self, job: &DenseJob<'_>, sharding: &Sharding, card: Option<&Card>) -> Needs {
        // A small frame on the CPU takes its table, or its row and that row's steps.
        let small_frames = (4 * self.setup.cutoffs.row_bytes).min(job.on_host.bytes);
        let host_bytes = sharding.host_bytes().saturating_add(self.overhead(job) + small_frames);
        let needs = on_card(card, host_bytes, sharding.device_bytes());
        Needs { parked_bytes: sharding.parked_bytes(), cells: job.device_cells(), ..needs }
    }

    /// Does `work` on the device if `job` goes there. `None` leaves all of it to the host: an
    /// earlier answer from a device that failed may be the wrong one, so none is kept.
    pub fn offload<T>(
        &self,
        host: Host<'_>,
        job: &DenseJob<'_>,
        mut work: impl FnMut(&mut dyn Engine, DensePlan) -> Flow<T>,
    ) -> Flow<Option<T>> {
        self.place(host, job, |hold, sharding, needs| {
            host.memory.require(needs.bytes, job.advice(needs.parked_bytes))?;
            hold.tune_for(job.effort().device_cells)?;
            let (Needs { bytes, cells, .. }, overhead) = (needs, self.overhead(job));
            let leaf_bytes = job.on_host.leaf_bytes.min(2 * self.setup.cutoffs.row_bytes);
            let plan = DensePlan { least_bytes: bytes, bytes, overhead, leaf_bytes, cells };
            hold.with_engine(job.root, job.task, sharding, |engine| work(engine, plan))
        })
    }

    /// As [`Self::offload`], for group rows.
    pub fn offload_groups<T>(
        &self,
        host: Host<'_>,
        frame: &GroupFrame<'_>,
        effort: Effort,
        work: impl FnOnce(&mut dyn GroupEngine) -> Flow<T>,
    ) -> Flow<Option<T>> {
        let attempt = || {
            let Some((hold, _)) = self.choose(host, effort)? else { return Ok(None) };
            host.memory.remeasure();
            hold.with_group_engine(frame.row_bytes(), work).map(Some)
        };
        self.or_host(host.watch, attempt())
    }

    /// As [`Self::forecast`], for group rows.
    pub fn forecast_groups(
        &self,
        host: Host<'_>,
        frame: &GroupFrame<'_>,
        effort: Effort,
    ) -> Flow<Option<Needs>> {
        let on = |card| on_card(card, 0, frame.row_bytes().saturating_mul(GROUP_ROWS));
        if self.is_required() && self.check_device(host.watch).is_err() {
            return Ok(Some(on(None)));
        }
        let chosen = self.or_host(host.watch, self.choose(host, effort))?;
        let Some((hold, _)) = chosen else { return Ok(None) };
        let seconds = seconds(effort.device_cells as f64, hold.rate())?;
        let obstacle = hold.require_group_rows(frame.row_bytes()).err();
        let goes_there = obstacle.is_none() || self.is_required();
        Ok(goes_there.then(|| Needs { seconds, obstacle, ..on(Some(hold.card)) }))
    }

    /// Opens the card and compiles its kernels.
    pub fn warm_up(&self, host: Host<'_>) -> Flow<()> {
        self.hold(host)?.compile_kernels()
    }

    /// Whether the GPU was asked for, and would compute a row of this many cell updates quickly.
    pub fn wants_row(&self, cells: u64) -> bool {
        let quick = |card: &Card| {
            if card.is_software() { QUICK_SOFTWARE_ROW_CELLS } else { QUICK_ROW_CELLS }
        };
        self.is_required() && self.card().is_ok_and(|card| cells <= quick(card))
    }

    /// What `job` would take on the device if it goes there.
    /// For one that is required and missing, these are the needs on any card.
    pub fn forecast(&self, host: Host<'_>, job: &DenseJob<'_>) -> Flow<Option<Needs>> {
        let is_missing = || {
            (!self.setup.gpu.is_loaded() && self.require_room_to_load(host.memory, 0).is_err())
                || self.card().is_err()
        };
        if self.is_required() && is_missing() {
            let sharding =
                Sharding::for_any_card(job.root, job.task, self.setup.options.device_memory_limit);
            return Ok(Some(self.needs(job, &sharding, None)));
        }
        self.place(host, job, |hold, sharding, needs| {
            if host.memory.fits(needs.bytes) {
                hold.probe(sharding)?;
            }
            let widened = job.effort().device_cells as f64 * (job.root.width().bytes() / 4) as f64;
            Ok(Needs { seconds: seconds(widened, hold.rate())?, ..needs })
        })
    }

    pub fn calibrate(&self, host: Host<'_>) -> Flow<Option<Calibration>> {
        self.is_required().then(|| self.hold(host)?.calibrate()).transpose()
    }
}
