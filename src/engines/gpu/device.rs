//! An open wgpu device, and the conversion of its errors and panics into our errors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::adapter::OPENING;
use super::kernels::{GROUP, LIGHT_BYTES, Variants};
use super::params::{MOST_JOBS, PARAMS_BYTES};
use super::pipelines::{Pipelines, STORAGE_BINDINGS};
use super::pool::Pool;
use super::sharding::{MOST_SHARD_BYTES, Sharding};
use crate::base::{Bytes, Flow, Halt};
use crate::dense::{Frame, Task};
use crate::platform::lock;
use crate::platform::memory::system;
use crate::{Adapter, AdapterKind, Error, Result};

/// How long a drop waits for the device to go idle. After that its queue is leaked instead.
const CLOSING: Duration = Duration::from_secs(5);
/// How long `reclaim` waits: about the time that a stream's submissions in flight take.
const RECLAIMING: Duration = Duration::from_millis(150);
/// Bytes of traffic in the first submission: a few milliseconds on a slow card, or on software.
const FIRST_BURST: u64 = 256 << 20;
const FIRST_SOFTWARE_BURST: u64 = 4 << 20;
/// More memory than any device has. A driver that swaps would otherwise grant any amount.
const MOST_DEVICE_BYTES: u64 = 512 << 30;
/// After a refusal, this much is left free for ledgers, pipelines and the staging of parked rows.
const HEADROOM: u64 = 256 << 20;
/// A device that refuses even this much is given up.
const LEAST_ROOM: u64 = 16 << 10;

/// What every buffer that a kernel binds may be used for.
pub(super) const STORAGE: wgpu::BufferUsages = wgpu::BufferUsages::STORAGE
    .union(wgpu::BufferUsages::COPY_SRC)
    .union(wgpu::BufferUsages::COPY_DST);

pub(super) struct Device {
    pub adapter: Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub pipelines: Pipelines,
    /// The first thing that went wrong. A device that has failed is not used again.
    failure: Arc<OnceLock<String>>,
    /// Whether the application supplied the device, and so is the one to close it.
    is_lent: bool,
    pub is_hung: AtomicBool,
    /// Bytes of traffic for each submission, adjusted so that each is short.
    pub burst: AtomicU64,
    pub most_shard_bytes: u64,
    /// The estimated device memory for rows. wgpu cannot report it, so it starts high and falls
    /// with each refused buffer.
    pub room: AtomicU64,
    pub pool: Pool,
    #[cfg(test)]
    pub rig: std::sync::Mutex<super::faults::Rig>,
}

impl Device {
    pub fn open(adapter: Adapter, handle: &wgpu::Adapter) -> Result<Self> {
        let _opening = lock(&OPENING);
        let unopened =
            |cause: String| Error::NoDevice(format!("{} would not open ({cause})", adapter.name));
        let descriptor = wgpu::DeviceDescriptor {
            required_features: handle.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: handle.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let request = || pollster::block_on(handle.request_device(&descriptor));
        let (device, queue) = catch_unwind(AssertUnwindSafe(request))
            .map_err(|_| unopened("its driver failed".into()))?
            .map_err(|error| unopened(error.to_string()))?;
        let opened = Self::new(adapter, device, queue, false)?;
        let failure = opened.failure.clone();
        opened.device.set_device_lost_callback(move |_, cause| {
            drop(failure.set(format!("the device was lost {cause}").trim().into()))
        });
        Ok(opened)
    }

    /// Sets no callbacks, which would replace those of an application that lent the device. The
    /// loss of a lent device shows when it refuses a submission.
    pub fn new(
        adapter: Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        is_lent: bool,
    ) -> Result<Self> {
        check_limits(&device.limits())
            .map_err(|lack| Error::NoDevice(format!("{} {lack}", adapter.name)))?;
        let is_software = adapter.kind == AdapterKind::Software;
        Ok(Self {
            pipelines: Pipelines::new(&device),
            most_shard_bytes: adapter.max_binding_bytes.min(MOST_SHARD_BYTES) / 256 * 256,
            burst: AtomicU64::new(if is_software { FIRST_SOFTWARE_BURST } else { FIRST_BURST }),
            adapter,
            device,
            queue,
            failure: Arc::default(),
            is_lent,
            is_hung: AtomicBool::new(false),
            room: AtomicU64::new(MOST_DEVICE_BYTES),
            pool: Pool::default(),
            #[cfg(test)]
            rig: Default::default(),
        })
    }

    /// Whether its buffers come out of the host's memory.
    pub fn shares_memory(&self) -> bool {
        matches!(self.adapter.kind, AdapterKind::Software | AdapterKind::Integrated)
    }

    /// Whether its workgroup memory holds the light kernel's tile.
    pub fn has_room_for(&self, variants: &Variants) -> bool {
        variants.light_bytes * GROUP < self.device.limits().max_compute_workgroup_storage_size
    }

    /// Resets the estimate of its memory, since other programs may have freed some.
    pub fn forget_refusals(&self) {
        let most_buffer_bytes = self.device.limits().max_buffer_size;
        self.room.store(ceiling(&self.adapter, most_buffer_bytes, system::total), Relaxed);
    }

    /// The most bytes of rows to put on it, within the user's `limit`.
    pub fn room(&self, limit: Option<u64>) -> u64 {
        self.room.load(Relaxed).min(limit.unwrap_or(u64::MAX))
    }

    pub fn sharding(&self, root: &Frame, task: Task, limit: Option<u64>) -> Sharding {
        let limits = [self.most_shard_bytes, self.adapter.max_binding_bytes];
        #[cfg(test)]
        let limits = {
            let rig = lock(&self.rig);
            [rig.shard_bytes.unwrap_or(limits[0]), rig.binding_bytes.unwrap_or(limits[1])]
        };
        Sharding::new(root, task, limits, self.room(limit))
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(Error::DeviceFailed(cause.clone())))
    }

    /// Records a failure, and returns the first one.
    pub fn fail(&self, cause: impl Into<String>) -> Error {
        Error::DeviceFailed(self.failure.get_or_init(|| cause.into()).clone())
    }

    /// Runs `work`, and turns wgpu's errors and panics (on a lost device) into a device failure.
    /// Error scopes are per thread, so they leave a lending application's errors alone.
    pub fn guard<T>(&self, work: impl FnOnce() -> Flow<T>) -> Flow<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        self.check()?;
        let scopes =
            [Internal, OutOfMemory, Validation].map(|kind| self.device.push_error_scope(kind));
        let outcome = catch_unwind(AssertUnwindSafe(work));
        // What wgpu reported is the cause, and what `work` saw only its effect.
        for error in scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())) {
            self.fail(one_line(&error.to_string()));
        }
        match outcome {
            Ok(Err(Halt::Failed(Error::DeviceFailed(cause)))) => Err(self.fail(cause).into()),
            Ok(outcome) => self.check().map_err(Halt::from).and(outcome),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let cause = text.or(panic.downcast_ref::<&str>().copied());
                Err(self.fail(one_line(cause.unwrap_or("its driver panicked"))).into())
            }
        }
    }

    /// Waits for a submission, or for all of them. False if `timeout` came first.
    pub fn wait(
        &self,
        submission: Option<wgpu::SubmissionIndex>,
        timeout: Duration,
    ) -> Result<bool> {
        #[cfg(test)]
        if lock(&self.rig).hangs() {
            return Ok(false);
        }
        let wait = wgpu::PollType::Wait { submission_index: submission, timeout: Some(timeout) };
        match self.device.poll(wait) {
            Ok(_) => Ok(true),
            Err(wgpu::PollError::Timeout) => Ok(false),
            Err(error) => Err(Error::DeviceFailed(error.to_string())),
        }
    }

    /// Frees the buffers of submissions that a stopped solve left behind. wgpu does that only
    /// when it is polled after they end, which takes a few short submissions at most.
    pub fn reclaim(&self) {
        // A failure is recorded, for the next use to find.
        let _ = self.guard(|| Ok(self.wait(None, RECLAIMING)?));
    }

    /// A new buffer beside `held` bytes of others, or `None` if the device's memory is full. One
    /// for uploads comes mapped.
    #[cfg_attr(not(test), allow(unused_variables, reason = "only tests set a device's size"))]
    pub fn try_buffer(
        &self,
        size: u64,
        usage: wgpu::BufferUsages,
        held: u64,
    ) -> Option<wgpu::Buffer> {
        #[cfg(test)]
        if lock(&self.rig).refuses_allocation(held + size) {
            return None;
        }
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
        });
        pollster::block_on(scope.pop()).is_none().then_some(buffer)
    }

    /// The error for a buffer refused while `held` bytes were in use. Lowers the memory estimate to
    /// what was granted, and by at least a quarter, so that retries terminate.
    pub fn refusal(&self, size: u64, held: u64) -> Error {
        // If even the first shard was refused, a smaller one may still fit.
        let granted = held.max(size / 4);
        let room = (granted - HEADROOM.min(granted / 4)).min(self.room(None) / 4 * 3);
        if room < LEAST_ROOM {
            return self.fail(format!("it has no memory left for a buffer of {}", Bytes(size)));
        }
        self.room.store(room, Relaxed);
        let advice = "free some of the device's memory, or use the cpu back end";
        Error::OutOfMemory { need: held + size, limit: held, set_by: Some("the device"), advice }
    }

    /// Frees the buffers that were kept for the next solve.
    pub fn release(&self) {
        drop(self.pool.take_all());
        self.reclaim();
    }
}

/// The most bytes of rows to put on a device, whatever it grants.
///
/// Metal grants any buffer, then swaps, and does not report submissions that fail as a result. With
/// unified memory, Apple's recommended working set is at least two thirds of the machine's. A
/// discrete card reports only its largest buffer size, which its memory must be able to hold.
pub(super) fn ceiling(
    adapter: &Adapter,
    most_buffer_bytes: u64,
    machine_bytes: impl FnOnce() -> u64,
) -> u64 {
    match adapter.kind {
        _ if adapter.api != wgpu::Backend::Metal.to_str() => MOST_DEVICE_BYTES,
        AdapterKind::Discrete => most_buffer_bytes.min(machine_bytes() / 3 * 2),
        _ => machine_bytes() / 3 * 2,
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // Dropping a queue waits for the card with no time-out, so a busy one is never dropped.
        let is_idle = || {
            let wait = AssertUnwindSafe(|| self.wait(None, CLOSING));
            !self.is_hung.load(Relaxed) && !matches!(catch_unwind(wait), Ok(Ok(false)))
        };
        if !self.is_lent && !is_idle() {
            std::mem::forget(self.queue.clone());
        }
    }
}

/// Names the first of the device's limits that is too low for the default kernels.
fn check_limits(limits: &wgpu::Limits) -> Result<(), String> {
    macro_rules! require {
        ($($limit:ident >= $least:expr),+) => {$(
            if u64::from(limits.$limit) < $least as u64 {
                return Err(format!("has {} of {}; it takes {}", stringify!($limit), limits.$limit, $least));
            }
        )+};
    }
    require!(
        max_storage_buffers_per_shader_stage >= STORAGE_BINDINGS,
        max_compute_invocations_per_workgroup >= GROUP,
        max_compute_workgroup_size_x >= GROUP,
        max_compute_workgroups_per_dimension >= u16::MAX,
        max_compute_workgroup_storage_size >= (LIGHT_BYTES[0] + 1) * GROUP,
        max_uniform_buffer_binding_size >= MOST_JOBS * PARAMS_BYTES,
        max_dynamic_uniform_buffers_per_pipeline_layout >= 1,
        max_storage_buffer_binding_size >= 32 << 20,
        max_buffer_size >= 32 << 20
    );
    Ok(())
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
