//! Batches dispatches into short submissions, and reads results back.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::device::{Device, STORAGE};
use super::kernels::{Kernel, Params};
use crate::watch::{Flow, Watch};

const PARAMS_BYTES: u64 = size_of::<Params>() as u64;
/// Thousands of dispatches in one command buffer freeze Metal.
const MOST_DISPATCHES: usize = 256;
const MOST_GROUPS: u64 = 65_535;
/// A submission aims to take this long: far below a desktop's watchdog, and quick to cancel.
const SUBMISSION: Range<Duration> = Duration::from_millis(15)..Duration::from_millis(60);
/// A submission that takes this long is taken to be lost.
const PATIENCE: Duration = Duration::from_secs(60);
/// Transfers pass through host-visible buffers of at most this size.
pub(super) const TRANSFER_BYTES: u64 = 8 << 20;

/// The buffers at bindings 1 to 6.
pub(super) type Bindings = [Option<wgpu::Buffer>; 6];

pub(super) struct Stream<'a> {
    pub device: &'a Device,
    pub watch: &'a Watch<'a>,
    params: wgpu::Buffer,
    /// Stand-ins for bindings that a dispatch does not use. The first stays zero.
    zeros: wgpu::Buffer,
    scratch: wgpu::Buffer,
    staging: Option<wgpu::Buffer>,
    groups: HashMap<Bindings, wgpu::BindGroup>,
    pending: Vec<(wgpu::ComputePipeline, wgpu::BindGroup, u32)>,
    pending_params: Vec<Params>,
    pending_bytes: u64,
    /// The last submission and its traffic. One more may queue behind it, so the device never idles.
    in_flight: Option<(wgpu::SubmissionIndex, u64)>,
}

impl<'a> Stream<'a> {
    pub fn new(device: &'a Device, watch: &'a Watch<'a>) -> Flow<Self> {
        let uniform = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        Ok(Self {
            device,
            watch,
            params: device.buffer(PARAMS_BYTES * MOST_DISPATCHES as u64, uniform)?,
            zeros: device.buffer(256, STORAGE)?,
            scratch: device.buffer(256, STORAGE)?,
            staging: None,
            groups: HashMap::new(),
            pending: Vec::new(),
            pending_params: Vec::new(),
            pending_bytes: 0,
            in_flight: None,
        })
    }

    /// Queues `groups` workgroups that move `bytes`, cut into as many dispatches as that needs.
    pub fn dispatch(
        &mut self,
        kernel: Kernel,
        params: Params,
        groups: u32,
        bindings: Bindings,
        bytes: u64,
    ) -> Flow<()> {
        #[cfg(test)]
        if super::faults::strike(self, &bindings)? {
            return Ok(());
        }
        let (pipeline, bind_group) = (self.device.pipeline(kernel), self.bind_group(bindings));
        let (groups, mut first) = (u64::from(groups), 0);
        let bytes_per_group = bytes.div_ceil(groups.max(1)).max(1);
        while first < groups {
            let burst = self.device.burst.load(Relaxed);
            // A reduction's workgroups stride over its whole range, so it cannot be cut.
            let most = if matches!(kernel, Kernel::Split(_)) {
                groups
            } else {
                (burst / bytes_per_group).max(1)
            };
            let count = (groups - first).min(most).min(MOST_GROUPS);
            self.pending.push((pipeline.clone(), bind_group.clone(), count as u32));
            self.pending_params.push(Params { first_group: first as u32, ..params });
            self.pending_bytes += count * bytes_per_group;
            self.watch.note_traffic(|traffic| traffic.dispatches += 1);
            if self.pending.len() == MOST_DISPATCHES || self.pending_bytes + bytes_per_group > burst
            {
                self.flush()?;
            }
            first += count;
        }
        self.watch.note_traffic(|traffic| traffic.bytes += bytes);
        Ok(())
    }

    fn bind_group(&mut self, bindings: Bindings) -> wgpu::BindGroup {
        if self.groups.len() > 4 * MOST_DISPATCHES {
            self.forget_bindings();
        }
        let create = |bindings: &Bindings| {
            let params = wgpu::BufferBinding {
                buffer: &self.params,
                offset: 0,
                size: wgpu::BufferSize::new(PARAMS_BYTES),
            };
            let storage = bindings.iter().enumerate().map(|(index, buffer)| {
                buffer
                    .as_ref()
                    .unwrap_or(if index < 3 { &self.zeros } else { &self.scratch })
                    .as_entire_binding()
            });
            let resources = [wgpu::BindingResource::Buffer(params)].into_iter().chain(storage);
            let entries: Vec<_> = (0..)
                .zip(resources)
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            self.device.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &self.device.layout,
                entries: &entries,
            })
        };
        self.groups.entry(bindings).or_insert_with_key(create).clone()
    }

    /// Lets go of the buffers that cached bind groups hold.
    pub fn forget_bindings(&mut self) {
        self.groups.clear();
    }

    pub fn flush(&mut self) -> Flow<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        self.submit(|_| ())
    }

    /// Submits the pending dispatches and then whatever `more` encodes.
    pub fn submit(&mut self, more: impl FnOnce(&mut wgpu::CommandEncoder)) -> Flow<()> {
        let mut encoder = self.device.device.create_command_encoder(&Default::default());
        if !self.pending.is_empty() {
            self.device.queue.write_buffer(
                &self.params,
                0,
                bytemuck::cast_slice(&self.pending_params),
            );
            self.pending_params.clear();
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for (index, (pipeline, bind_group, groups)) in (0..).zip(self.pending.drain(..)) {
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &bind_group, &[index * PARAMS_BYTES as u32]);
                pass.dispatch_workgroups(groups, 1, 1);
            }
        }
        more(&mut encoder);
        let started = Instant::now();
        let submission = self
            .device
            .queue
            .submit([encoder.finish()])
            .ok_or_else(|| self.device.fail("it refused a submission"))?;
        if let Some((earlier, bytes)) =
            self.in_flight.replace((submission, std::mem::take(&mut self.pending_bytes)))
        {
            self.wait_for(earlier)?;
            let (took, burst) = (started.elapsed(), self.device.burst.load(Relaxed));
            if took > SUBMISSION.end {
                self.device.burst.store((burst / 2).max(1 << 20), Relaxed);
            } else if took < SUBMISSION.start && bytes > burst / 2 {
                self.device.burst.store(burst + burst / 2, Relaxed);
            }
        }
        self.watch.poll()
    }

    /// Waits until all that was queued is done.
    pub fn finish(&mut self) -> Flow<()> {
        self.flush()?;
        self.in_flight.take().map_or(Ok(()), |(submission, _)| self.wait_for(submission))
    }

    fn wait_for(&self, submission: wgpu::SubmissionIndex) -> Flow<()> {
        let started = Instant::now();
        loop {
            let wait = wgpu::PollType::Wait {
                submission_index: Some(submission.clone()),
                timeout: Some(SUBMISSION.end),
            };
            let outcome = self.device.device.poll(wait);
            self.device.check()?;
            match outcome {
                Ok(_) => return Ok(()),
                Err(wgpu::PollError::Timeout) if started.elapsed() < PATIENCE => {
                    self.watch.poll()?
                }
                Err(error) => return Err(self.device.fail(error.to_string()).into()),
            }
        }
    }

    /// Passes `range` of `buffer` to `receive`, in pieces, after all that was queued.
    pub fn read(
        &mut self,
        buffer: &wgpu::Buffer,
        range: Range<u64>,
        mut receive: impl FnMut(&[u8]) -> Flow<()>,
    ) -> Flow<()> {
        for start in range.clone().step_by(TRANSFER_BYTES as usize) {
            let size = TRANSFER_BYTES.min(range.end - start);
            let staging = match self.staging.take().filter(|staging| staging.size() >= size) {
                Some(staging) => staging,
                None => self.device.buffer(
                    size.next_power_of_two(),
                    wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
                )?,
            };
            self.submit(|encoder| encoder.copy_buffer_to_buffer(buffer, start, &staging, 0, size))?;
            let (sender, mapped) = mpsc::channel();
            staging
                .map_async(wgpu::MapMode::Read, ..size, move |outcome| drop(sender.send(outcome)));
            self.finish()?;
            let unread = || self.device.fail("a result could not be read back");
            // Another thread's poll may be the one that delivers the callback.
            mapped.recv_timeout(PATIENCE).map_err(|_| unread())?.map_err(|_| unread())?;
            receive(&staging.get_mapped_range(..size).map_err(|_| unread())?)?;
            staging.unmap();
            self.staging = Some(staging);
            self.watch.note_traffic(|traffic| traffic.round_trips += 1);
        }
        Ok(())
    }

    /// Writes `bytes` into `buffer` after all that was queued.
    pub fn write(&mut self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Flow<()> {
        // The queue runs a write before the next submission, so that must hold nothing older.
        self.flush()?;
        for (at, piece) in
            (offset..).step_by(TRANSFER_BYTES as usize).zip(bytes.chunks(TRANSFER_BYTES as usize))
        {
            if at > offset {
                self.submit(|_| ())?;
            }
            self.device.queue.write_buffer(buffer, at, piece);
        }
        Ok(())
    }
}
