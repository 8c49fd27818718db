//! An open device and its measured speeds: the only interface that a solve has to the GPU.

use std::cell::OnceCell;
use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};
use std::time::Duration;

use super::device::Device;
use super::engine::GpuEngine;
use super::groups::{GROUP_ROWS, GpuGroups};
use super::kernels::Variants;
use super::sharding::Sharding;
use super::tuning::{Tuner, Tuning};
use crate::base::{Flow, Halt};
use crate::dense::{Engine, Frame, GroupEngine, Task, Width};
use crate::platform::{Host, lock};
use crate::{Adapter, AdapterKind, Calibration, Error};

/// The shortest solve worth tuning for. Tuning takes seconds, and seldom gains more than a quarter.
const TUNED_FROM_SECONDS: f64 = 20.0;
/// With fewer cell updates, any card or software adapter finishes sooner, so it is not even timed.
const LEAST_TUNED_CELLS: u64 = 1 << 37;
const LEAST_TUNED_SOFTWARE_CELLS: u64 = 1 << 30;
/// Rows smaller than this are assumed to fit any device, so a plan does not try allocating them.
const LEAST_PROBED_BYTES: u64 = 256 << 20;
/// The sleep between attempts to lock a busy card, during which the solve cannot be cancelled.
const BETWEEN_TRIES: Duration = Duration::from_micros(200);

pub(crate) struct Card {
    pub(super) device: Device,
    /// Cell updates a second with the default variants.
    pub default_rate: OnceLock<f64>,
    pub(super) tuning: OnceLock<Tuning>,
    /// The variants and cell widths that have passed the self-test, which a sweep requires.
    tested: Mutex<Vec<(Variants, Width)>>,
    /// Lets one solve at a time use the card. The queue would serialise them anyway, and together
    /// they would count on the same free memory and spoil each other's timings.
    turn: Mutex<()>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CardSettings {
    /// The most device memory for rows.
    pub limit: Option<u64>,
    /// For benchmarks: the name of the kernel variant to force, and whether to use the stopwatch.
    pub walk: Option<String>,
    pub is_timed: bool,
}

/// One solve's use of a card. From its first work until it is dropped, it locks other solves out.
pub(crate) struct Hold<'a> {
    pub card: &'a Card,
    host: Host<'a>,
    settings: CardSettings,
    turn: OnceCell<MutexGuard<'a, ()>>,
}

impl Card {
    pub(super) fn new(device: Device) -> Self {
        let (default_rate, tuning, tested, turn) = Default::default();
        Self { device, default_rate, tuning, tested, turn }
    }

    pub fn adapter(&self) -> &Adapter {
        &self.device.adapter
    }

    pub fn is_software(&self) -> bool {
        self.adapter().kind == AdapterKind::Software
    }

    pub fn shares_memory(&self) -> bool {
        self.device.shares_memory()
    }

    pub fn release(&self) {
        self.device.release();
    }

    /// The names of the variants that fit this adapter.
    pub fn variant_names(&self) -> Vec<String> {
        let fitting = Variants::all().filter(|variants| self.device.has_room_for(variants));
        fitting.map(|variants| variants.to_string()).collect()
    }

    fn variants(&self) -> Variants {
        #[cfg(test)]
        if let Some(variants) = lock(&self.device.rig).variants {
            return variants;
        }
        self.tuning.get().map_or_else(Variants::default, |tuning| tuning.variants)
    }
}

impl<'a> Hold<'a> {
    pub fn new(card: &'a Card, host: Host<'a>, settings: CardSettings) -> Self {
        Self { card, host, settings, turn: OnceCell::new() }
    }

    /// Locks the card until this hold is dropped. The solve's limits can end the wait.
    fn take_turn(&self) -> Flow<()> {
        while self.turn.get().is_none() {
            match self.card.turn.try_lock() {
                Ok(turn) => drop(self.turn.set(turn)),
                Err(TryLockError::Poisoned(turn)) => drop(self.turn.set(turn.into_inner())),
                Err(TryLockError::WouldBlock) => {
                    self.host.watch.poll()?;
                    std::thread::sleep(BETWEEN_TRIES);
                    continue;
                }
            }
            self.card.device.forget_refusals();
        }
        Ok(())
    }

    /// Runs `work`, and retries whenever the device refuses a buffer. Each refusal lowers the
    /// estimate of the device's memory, so the retry shards its rows to fit less.
    pub fn until_granted<T>(&self, mut work: impl FnMut() -> Flow<T>) -> Flow<T> {
        self.take_turn()?;
        loop {
            let room = self.card.device.room(None);
            match work() {
                Err(Halt::Failed(Error::OutOfMemory { .. }))
                    if self.card.device.room(None) < room =>
                {
                    self.card.release();
                }
                outcome => return outcome,
            }
        }
    }

    fn variants(&self) -> Flow<Variants> {
        let Some(name) = &self.settings.walk else { return Ok(self.card.variants()) };
        let unknown = || Error::InvalidArgument(format!("no walk is called {name:?}")).into();
        Variants::with_walk(name).ok_or_else(unknown)
    }

    /// Compiles the kernels in advance, rather than on first use.
    pub fn compile_kernels(&self) -> Flow<()> {
        let Device { pipelines, device, .. } = &self.card.device;
        let variants = self.variants()?;
        self.card.device.guard(|| {
            let kernels =
                [Width::Narrow, Width::Wide].into_iter().flat_map(|it| variants.kernels(it));
            kernels.for_each(|kernel| drop(pipelines.get(device, kernel)));
            Ok(())
        })
    }

    /// Runs a timing or a self-test, whose work is not counted as the solve's.
    fn aside<T>(&self, work: impl Fn(&Tuner<'_>) -> Flow<T>) -> Flow<T> {
        let host = Host { watch: &self.host.watch.aside(), ..self.host };
        let tuner = Tuner { device: &self.card.device, device_limit: self.settings.limit, host };
        self.until_granted(|| work(&tuner))
    }

    /// Dense 32-bit cell updates a second, measured now unless they were before.
    pub fn rate(&self) -> Flow<f64> {
        let known = || {
            let tuned = self.card.tuning.get().map(|tuning| &tuning.cells_per_second);
            tuned.or(self.card.default_rate.get()).copied()
        };
        // Another solve may measure it while this one waits its turn.
        let measure = |tuner: &Tuner<'_>| known().map_or_else(|| Ok(tuner.default_rate()?.1), Ok);
        match known() {
            Some(rate) => Ok(rate),
            None => self.aside(measure).map(|rate| *self.card.default_rate.get_or_init(|| rate)),
        }
    }

    fn tuning(&self) -> Flow<&'a Tuning> {
        self.take_turn()?;
        if let Some(tuning) = self.card.tuning.get() {
            return Ok(tuning);
        }
        let tuning = self.aside(|tuner| tuner.tune())?;
        self.host.watch.log(|| format!("tuned {}: {}", self.card.adapter().name, tuning.variants));
        Ok(self.card.tuning.get_or_init(|| tuning))
    }

    /// Tunes the kernels if this many cell updates would repay it.
    pub fn tune_for(&self, cells: u64) -> Flow<()> {
        let least =
            if self.card.is_software() { LEAST_TUNED_SOFTWARE_CELLS } else { LEAST_TUNED_CELLS };
        if cells >= least && cells as f64 / self.rate()? >= TUNED_FROM_SECONDS {
            self.tuning()?;
        }
        Ok(())
    }

    pub fn calibrate(&self) -> Flow<Calibration> {
        let tuning = self.tuning()?;
        Ok(Calibration {
            device: self.card.adapter().name.clone(),
            cells_per_second: tuning.cells_per_second,
            copy_bytes_per_second: self.aside(|tuner| tuner.copy_bandwidth())?,
            kernels: tuning.variants.to_string(),
            variants: tuning.trials.clone(),
        })
    }

    /// How `task`'s rows are cut, for as much room as the device is known to have.
    pub fn sharding(&self, root: &Frame, task: Task) -> Sharding {
        self.card.device.sharding(root, task, self.settings.limit)
    }

    /// Allocates all the rows of `sharding`, to fail now if a solve would run out of memory later.
    pub fn probe(&self, sharding: Sharding) -> Flow<()> {
        if sharding.device_bytes() < LEAST_PROBED_BYTES {
            return Ok(());
        }
        GpuEngine::new(&self.card.device, sharding, self.variants()?, self.host)?.claim_all()
    }

    /// Fails unless the device can hold group rows of this size, each in one buffer.
    pub fn require_group_rows(&self, row_bytes: u64) -> Result<(), Error> {
        let (need, room) =
            (row_bytes.saturating_mul(GROUP_ROWS), self.card.device.room(self.settings.limit));
        let limit = room.min(self.card.device.most_shard_bytes * GROUP_ROWS);
        let advice = "rows under rules must each fit one of its buffers, so round the columns that have limits, or use the cpu back end";
        let shortage = Error::OutOfMemory { need, limit, set_by: Some("the device"), advice };
        if need <= limit { Ok(()) } else { Err(shortage) }
    }

    pub fn with_group_engine<T>(
        &self,
        row_bytes: u64,
        work: impl FnOnce(&mut dyn GroupEngine) -> Flow<T>,
    ) -> Flow<T> {
        self.take_turn()?;
        self.require_group_rows(row_bytes)?;
        work(&mut GpuGroups::new(&self.card.device, row_bytes, self.host)?)
            .map_err(|it| self.blame(it))
    }

    /// Marks the device as failed, for a wrong answer that only the host's checks could see.
    fn blame(&self, halt: Halt) -> Halt {
        let Halt::Failed(Error::CheckFailed(cause)) = halt else { return halt };
        self.card.device.fail(cause).into()
    }

    pub fn with_engine<T>(
        &self,
        root: &Frame,
        task: Task,
        sharding: Sharding,
        work: impl FnOnce(&mut dyn Engine) -> Flow<T>,
    ) -> Flow<T> {
        let (device, variants) = (&self.card.device, self.variants()?);
        // Splits and backtracking are cross-checked, but a sweep is not, so test its kernels first.
        if task == Task::Sweep && !lock(&self.card.tested).contains(&(variants, root.width())) {
            self.aside(|tuner| tuner.self_test(variants, root.width()))?;
            lock(&self.card.tested).push((variants, root.width()));
        }
        let mut engine = GpuEngine::new(device, sharding, variants, self.host)?;
        if self.settings.is_timed {
            engine.stream.start_stopwatch();
        }
        let outcome = work(&mut engine).map_err(|it| self.blame(it))?;
        if let Some(times) = device.guard(|| engine.stream.stop_stopwatch())? {
            self.host.watch.note_traffic(|traffic| traffic.times = Some(times));
        }
        Ok(outcome)
    }
}
