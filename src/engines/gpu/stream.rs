//! Batches dispatches and transfers into short submissions, and keeps a few of those in flight.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::bindings::{BindGroups, Bindings};
use super::buffers::Buffers;
use super::device::Device;
use super::params::{MOST_JOBS, PARAMS_BYTES};
use super::staging::{self, DOWNLOAD, Mapping, UPLOAD, unmapped};
use super::stopwatch::{self, PASSES_PER_SET, Stopwatch};
use super::update::Launch;
use crate::Error;
use crate::base::Flow;
use crate::platform::{DeviceTimes, Host};

/// The most jobs in a submission. Thousands of dispatches in one command buffer freeze Metal.
const MOST_PENDING: usize = 256;
/// Dispatches in the first submission, few so that an idle device starts soon. Later ones double.
const FIRST_DISPATCHES: usize = 16;
/// WebGPU's guaranteed limit on workgroups in one dimension.
const MOST_GROUPS: u64 = 65_535;
/// A submission aims to take this long: far below a desktop's watchdog, and quick to cancel.
const SUBMISSION: Range<Duration> = Duration::from_millis(15)..Duration::from_millis(60);
/// The fewest bytes of traffic that a submission is cut down to, however slow the device.
const LEAST_BURST: u64 = 1 << 20;
/// A device that takes this long over one submission is treated as hung.
const PATIENCE: Duration = Duration::from_secs(60);
/// Submissions in flight: enough to keep the device busy while the host records or copies.
pub(super) const MOST_IN_FLIGHT: usize = 3;
/// Transfers other than paging move in pieces of this size at most, which bounds their staging.
pub(super) const PIECE_BYTES: u64 = 8 << 20;

struct Flight {
    submission: wgpu::SubmissionIndex,
    /// The bytes that its dispatches read and write.
    bytes: u64,
    params: Option<Mapping>,
    upload: Option<Mapping>,
}

pub(super) struct Download {
    submission: wgpu::SubmissionIndex,
    mapping: Mapping,
    size: u64,
}

pub(super) struct Stream<'a> {
    device: &'a Device,
    pub host: Host<'a>,
    groups: BindGroups,
    pending: Vec<Pending>,
    pending_params: Vec<[u8; PARAMS_BYTES]>,
    pending_bytes: u64,
    /// A buffer, and how much of it to zero before the pending dispatches.
    pending_clear: Option<(wgpu::Buffer, u64)>,
    /// How many dispatches the next submission waits for.
    batch: usize,
    in_flight: VecDeque<Flight>,
    stopwatch: Option<Stopwatch>,
    /// Declared last, so that the bind groups are dropped before the buffers that they hold.
    pub buffers: Buffers<'a>,
}

struct Pending {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    groups: u32,
    jobs: u32,
}

impl<'a> Stream<'a> {
    /// A stream that will hold buffers for rows of these sizes at most.
    pub fn new(device: &'a Device, host: Host<'a>, rows: Vec<u64>) -> Flow<Self> {
        let mut buffers = Buffers::new(device, host, rows);
        Ok(Self {
            device,
            host,
            groups: BindGroups::new(&mut buffers, MOST_PENDING)?,
            pending: Vec::new(),
            pending_params: Vec::new(),
            pending_bytes: 0,
            pending_clear: None,
            batch: FIRST_DISPATCHES,
            in_flight: VecDeque::new(),
            stopwatch: None,
            buffers,
        })
    }

    /// Times the passes from now on, if the device can.
    pub fn start_stopwatch(&mut self) {
        let can = self.device.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        self.stopwatch = can.then(Stopwatch::default);
    }

    /// The device's times since [`Self::start_stopwatch`].
    pub fn stop_stopwatch(&mut self) -> Flow<Option<DeviceTimes>> {
        let Some(Stopwatch { sets, gaps, .. }) = self.stopwatch.take() else { return Ok(None) };
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let resolved = self.buffers.hold(16 * PASSES_PER_SET as u64, usage)?;
        let mut ticks = Vec::new();
        for (set, passes) in sets.iter().zip(gaps.chunks(PASSES_PER_SET)) {
            let queries = 0..2 * passes.len() as u32;
            self.submit(|encoder| encoder.resolve_query_set(set, queries, &resolved, 0))?;
            self.read(&resolved, 0..16 * passes.len() as u64, |bytes| {
                ticks.extend(bytes.chunks_exact(16).map(bytemuck::pod_read_unaligned::<[u64; 2]>));
                Ok(())
            })?;
        }
        self.finish()?;
        Ok(Some(stopwatch::split(&gaps, &ticks, self.device.queue.get_timestamp_period())))
    }

    /// Zeroes the start of `buffer` before the next dispatch. Nothing may be pending.
    pub fn clear_first(&mut self, buffer: &wgpu::Buffer, bytes: u64) {
        debug_assert!(self.pending.is_empty() && self.pending_clear.is_none());
        self.pending_clear = Some((buffer.clone(), bytes));
    }

    /// Queues launches of one kernel to run together, cut into as many dispatches as short
    /// submissions need.
    pub fn dispatch(&mut self, launches: &mut [Launch], bindings: Bindings) -> Flow<()> {
        #[cfg(test)]
        if self.strike(&mut launches[0], &bindings)? {
            return Ok(());
        }
        let pipeline = self.device.pipelines.get(&self.device.device, launches[0].kernel);
        let bind_group = self.groups.get(self.device, bindings);
        let groups = launches.iter().map(|launch| u64::from(launch.groups)).max().unwrap_or(0);
        let bytes: u64 = launches.iter().map(|launch| launch.bytes).sum();
        let (bytes_per_group, mut first) = (bytes.div_ceil(groups.max(1)).max(1), 0);
        while first < groups {
            let burst = self.device.burst.load(Relaxed);
            let count = (groups - first).min((burst / bytes_per_group).max(1)).min(MOST_GROUPS);
            self.pending.push(Pending {
                pipeline: pipeline.clone(),
                bind_group: bind_group.clone(),
                groups: count as u32,
                jobs: launches.len() as u32,
            });
            let params = launches.iter().map(|it| it.job.params(first as u32, it.groups));
            self.pending_params.extend(params);
            self.pending_bytes += count * bytes_per_group;
            self.host.watch.note_traffic(|traffic| traffic.dispatches += 1);
            if self.pending.len() >= self.batch
                || self.pending_params.len() + MOST_JOBS > MOST_PENDING
                || self.pending_bytes + bytes_per_group > burst
            {
                self.batch = MOST_PENDING.min(2 * self.batch);
                self.submit(|_| ())?;
            }
            first += count;
        }
        self.host.watch.note_traffic(|traffic| {
            traffic.bytes += bytes;
            traffic.least_bytes += launches.iter().map(|launch| launch.least_bytes).sum::<u64>();
        });
        Ok(())
    }

    /// Gives the device what is pending, to work on while the host is busy.
    pub fn flush(&mut self) -> Flow<()> {
        if self.pending.is_empty() { Ok(()) } else { self.submit(|_| ()) }
    }

    /// Submits the pending dispatches and then whatever `more` encodes.
    pub fn submit(&mut self, more: impl FnOnce(&mut wgpu::CommandEncoder)) -> Flow<()> {
        self.send(more)?;
        self.throttle()
    }

    fn send(&mut self, more: impl FnOnce(&mut wgpu::CommandEncoder)) -> Flow<&mut Flight> {
        let mut encoder = self.device.device.create_command_encoder(&Default::default());
        let mut params = None;
        if let Some((buffer, bytes)) = self.pending_clear.take() {
            encoder.clear_buffer(&buffer, 0, Some(bytes));
        }
        if !self.pending.is_empty() {
            let bytes = self.pending_params.as_flattened();
            let staging = self.buffers.borrow((MOST_PENDING * PARAMS_BYTES) as u64, UPLOAD)?;
            staging::fill(&staging, self.host.workers, bytes)?;
            encoder.copy_buffer_to_buffer(&staging, 0, &self.groups.params, 0, bytes.len() as u64);
            params = Some(staging);
            self.pending_params.clear();
            let timestamp_writes = self.stopwatch.as_mut().map(|stopwatch| {
                stopwatch.next_gap.allocating = std::mem::take(&mut self.buffers.allocating);
                stopwatch.time_pass(&self.device.device)
            });
            let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            let (mut pass, mut slot) = (encoder.begin_compute_pass(&descriptor), 0);
            for Pending { pipeline, bind_group, groups, jobs } in self.pending.drain(..) {
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &bind_group, &[slot * PARAMS_BYTES as u32]);
                pass.dispatch_workgroups(groups, jobs, 1);
                slot += jobs;
            }
        }
        more(&mut encoder);
        let refused = || Error::DeviceFailed("it refused a submission".into());
        let submission = self.device.queue.submit([encoder.finish()]).ok_or_else(refused)?;
        let params = params.map(|buffer| Mapping::request(buffer, wgpu::MapMode::Write));
        let (bytes, newest) = (std::mem::take(&mut self.pending_bytes), self.in_flight.len());
        self.in_flight.push_back(Flight { submission, bytes, params, upload: None });
        Ok(&mut self.in_flight[newest])
    }

    /// Waits for the oldest submission if the queue is full, and sizes later ones by that wait.
    fn throttle(&mut self) -> Flow<()> {
        if self.in_flight.len() == MOST_IN_FLIGHT {
            let (started, bytes) = (Instant::now(), self.in_flight[0].bytes);
            self.retire()?;
            let (took, burst) = (started.elapsed(), self.device.burst.load(Relaxed));
            // Only a submission of about the present size says anything about that size.
            if took > SUBMISSION.end && bytes <= 2 * burst {
                self.device.burst.store((burst / 2).max(LEAST_BURST), Relaxed);
            } else if took < SUBMISSION.start && bytes > burst / 2 {
                self.device.burst.store(burst + burst / 2, Relaxed);
            }
        }
        self.host.watch.poll()
    }

    /// Waits for the oldest submission, and takes its staging back.
    fn retire(&mut self) -> Flow<()> {
        let Some(flight) = self.in_flight.pop_front() else { return Ok(()) };
        self.wait_for(&flight.submission)?;
        for mapping in [flight.params, flight.upload].into_iter().flatten() {
            self.buffers.give_back(mapping.arrive(PATIENCE)?);
        }
        Ok(())
    }

    /// Waits until all that was queued is done.
    pub fn finish(&mut self) -> Flow<()> {
        if !self.pending.is_empty() {
            self.send(|_| ())?;
        }
        self.batch = FIRST_DISPATCHES;
        (0..self.in_flight.len()).try_for_each(|_| self.retire())
    }

    /// Tells the stopwatch that rows cross the bus before the next pass.
    pub fn note_transfer(&mut self) {
        self.stopwatch.iter_mut().for_each(|stopwatch| stopwatch.next_gap.has_transfers = true);
    }

    fn wait_for(&self, submission: &wgpu::SubmissionIndex) -> Flow<()> {
        for _ in 0..PATIENCE.as_millis() / SUBMISSION.end.as_millis() {
            let is_done = self.device.wait(Some(submission.clone()), SUBMISSION.end)?;
            self.device.check()?;
            if is_done {
                return Ok(());
            }
            self.host.watch.poll()?;
        }
        self.device.is_hung.store(true, Relaxed);
        Err(Error::DeviceFailed(format!("it gave no answer for {PATIENCE:?}")).into())
    }

    /// Writes `bytes` into `buffer`, after all that was queued.
    pub fn write(&mut self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Flow<()> {
        let mut pieces =
            (offset..).step_by(PIECE_BYTES as usize).zip(bytes.chunks(PIECE_BYTES as usize));
        pieces.try_for_each(|(offset, piece)| self.write_piece(buffer, offset, piece))
    }

    /// As [`Self::write`], through one staging buffer of that size.
    pub fn write_piece(&mut self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Flow<()> {
        let size = bytes.len() as u64;
        // Upload buffers may come from a small heap. If it is full, wait and reuse one in flight.
        let staging = match self.buffers.try_borrow(size, UPLOAD) {
            Some(staging) => staging,
            None => self.finish().and_then(|()| Ok(self.buffers.borrow(size, UPLOAD)?))?,
        };
        staging::fill(&staging, self.host.workers, bytes)?;
        let flight =
            self.send(|encoder| encoder.copy_buffer_to_buffer(&staging, 0, buffer, offset, size))?;
        flight.upload = Some(Mapping::request(staging, wgpu::MapMode::Write));
        self.throttle()
    }

    /// Starts reading `range` of `buffer`, after all that was queued.
    pub fn start_read(&mut self, buffer: &wgpu::Buffer, range: Range<u64>) -> Flow<Download> {
        let size = range.end - range.start;
        let staging = self.buffers.borrow(size, DOWNLOAD)?;
        let flight = self.send(|encoder| {
            encoder.copy_buffer_to_buffer(buffer, range.start, &staging, 0, size)
        })?;
        let submission = flight.submission.clone();
        let mapping = Mapping::request(staging, wgpu::MapMode::Read);
        self.throttle().map(|()| Download { submission, mapping, size })
    }

    pub fn finish_read(
        &mut self,
        download: Download,
        receive: impl FnOnce(&[u8]) -> Flow<()>,
    ) -> Flow<()> {
        self.wait_for(&download.submission)?;
        let staging = download.mapping.arrive(PATIENCE)?;
        receive(&staging.get_mapped_range(..download.size).map_err(unmapped)?)?;
        staging.unmap();
        self.buffers.give_back(staging);
        self.host.watch.note_traffic(|traffic| traffic.round_trips += 1);
        Ok(())
    }

    /// Passes `range` of `buffer` to `receive` in pieces, each while the next is on its way.
    pub fn read(
        &mut self,
        buffer: &wgpu::Buffer,
        range: Range<u64>,
        mut receive: impl FnMut(&[u8]) -> Flow<()>,
    ) -> Flow<()> {
        let mut arriving = None;
        for start in range.clone().step_by(PIECE_BYTES as usize) {
            let download = self.start_read(buffer, start..range.end.min(start + PIECE_BYTES))?;
            if let Some(earlier) = arriving.replace(download) {
                self.finish_read(earlier, &mut receive)?;
            }
        }
        arriving.map_or(Ok(()), |last| self.finish_read(last, receive))
    }

    /// Injects the test rig's fault into a launch. True if its dispatch is to be skipped.
    #[cfg(test)]
    fn strike(&mut self, launch: &mut Launch, bindings: &Bindings) -> Flow<bool> {
        use super::faults::InjectedFault;
        let Some(row) = &bindings[0] else { return Ok(false) };
        let fault = crate::platform::lock(&self.device.rig).strike(&mut launch.job);
        match fault {
            Some(InjectedFault::LoseDevice) => self.device.device.destroy(),
            Some(InjectedFault::CorruptRow) => {
                self.submit(|encoder| encoder.clear_buffer(row, 0, None))?
            }
            Some(InjectedFault::Invalid) => {
                self.submit(|encoder| encoder.clear_buffer(row, 1, None))?
            }
            Some(InjectedFault::Panic) => std::panic::resume_unwind(Box::new("the driver gave up")),
            _ => {}
        }
        Ok(fault == Some(InjectedFault::SkipDispatch))
    }
}
