//! The GPU's [`Engine`]: submits recorded dispatches, and verifies their checksums.

use std::ops::Range;

use super::device::{Device, STORAGE};
use super::kernels::{GROUP, Variants};
use super::ledger::{Ledger, best_split};
use super::pages::Pages;
use super::params::Job;
use super::recording::{Dispatch, Recorder, WANTED_PER_BUFFER, candidates_for};
use super::sharding::{Sharding, places_for};
use super::stream::{PIECE_BYTES, Stream};
use super::update::Launch;
use crate::base::{Flow, Item};
use crate::dense::{Engine, Frame, Split, Stage, Steps, Width, backtrack, stages};
use crate::platform::Host;

pub(super) struct GpuEngine<'a> {
    device: &'a Device,
    pages: Pages<'a>,
    pub stream: Stream<'a>,
    pub variants: Variants,
}

/// A hook called with each launch and its source shard before it is queued. It returns the buffer
/// for the launch's extra output, if any.
type Output<'o> = dyn FnMut(&mut Launch, Option<&wgpu::Buffer>, &mut Stream<'_>) -> Flow<Option<wgpu::Buffer>>
    + 'o;

/// Decisions on their way to the host.
struct PendingBits {
    buffer: wgpu::Buffer,
    pending_words: u64,
    words: Vec<u32>,
}

impl PendingBits {
    /// Assigns a launch of `row.wgsl` its range of the buffer, after draining the buffer if full.
    fn make_room(
        &mut self,
        launch: &mut Launch,
        stream: &mut Stream<'_>,
    ) -> Flow<Option<wgpu::Buffer>> {
        let Job::Row(job) = &mut launch.job else { return Ok(None) };
        let words = u64::from(launch.groups * GROUP);
        if 4 * (self.pending_words + words) > self.buffer.size() {
            self.collect(stream)?;
        }
        job.first_word = self.pending_words as u32;
        self.pending_words += words;
        Ok(Some(self.buffer.clone()))
    }

    fn collect(&mut self, stream: &mut Stream<'_>) -> Flow<()> {
        stream.read(&self.buffer, 0..4 * std::mem::take(&mut self.pending_words), |bytes| {
            self.words.extend(bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned::<u32>));
            Ok(())
        })
    }
}

/// The recordings that split `frames`, each into its range of the ledger's candidates. Frames whose
/// rows fit one shard together share a recording.
pub(super) fn record_splits<'f>(
    frames: &'f [Frame],
    candidates: &[Range<u32>],
    sharding: Sharding,
    variants: Variants,
) -> impl Iterator<Item = Vec<Dispatch>> + use<'f> {
    let mut rest = Vec::from_iter(frames.iter().zip(candidates.iter().cloned()));
    rest.sort_by_key(|(frame, _)| frame.width().bytes());
    std::iter::from_fn(move || {
        let width = rest.last()?.0.width();
        let mut room = sharding.shard_bytes / width.bytes();
        let fits = |(frame, _): &&(&Frame, _)| {
            let left = room.checked_sub(places_for(frame)).filter(|_| frame.width() == width);
            left.map(|left| room = left).is_some()
        };
        let recorder = Recorder::new(width, sharding, variants);
        Some(match rest.iter().rev().take_while(fits).count() {
            0 => rest.pop().map(|(frame, candidates)| recorder.split(frame, candidates))?,
            count => recorder.split_together(&rest.split_off(rest.len() - count)),
        })
    })
}

impl<'a> GpuEngine<'a> {
    pub fn new(
        device: &'a Device,
        sharding: Sharding,
        variants: Variants,
        host: Host<'a>,
    ) -> Flow<Self> {
        let mut rows = vec![sharding.shard_bytes; sharding.buffers() as usize];
        rows.extend(sharding.rises_buffers());
        let stream = device.guard(|| Stream::new(device, host, rows))?;
        let pages = Pages::new(sharding, host.memory.empty_lease());
        Ok(Self { device, pages, stream, variants })
    }

    /// Asks for all the memory that its rows may take, to learn whether the device has it.
    pub fn claim_all(&mut self) -> Flow<()> {
        let Self { device, pages, stream, .. } = self;
        device.guard(|| {
            pages.buffer(pages.sharding.buffers() as usize - 1, stream)?;
            (0..pages.sharding.rises_buffers().len())
                .try_for_each(|at| pages.rises(at, stream).map(drop))
        })
    }

    fn recorder(&self, frame: &Frame) -> Recorder {
        Recorder::new(frame.width(), self.pages.sharding, self.variants)
    }

    fn play(
        &mut self,
        recording: Vec<Dispatch>,
        ledger: &mut Ledger,
        output: &mut Output<'_>,
    ) -> Flow<()> {
        let Self { stream, pages, .. } = self;
        let mut paging = pages.plan(&recording);
        for (index, Dispatch { mut launches, cells, .. }) in recording.into_iter().enumerate() {
            for transfer in paging.transfers_before(index) {
                pages.start(transfer, stream)?;
            }
            let [own, upper, lower, next] = paging.bindings[index]
                .map(|buffer| buffer.map(|buffer| pages.buffer(buffer, stream)).transpose());
            let (own, upper, lower, next) = (own?, upper?, lower?, next?);
            let output = match launches[0].job {
                Job::Rises(job) => Some(pages.rises(job.buffer as usize, stream)?),
                _ => output(&mut launches[0], own.as_ref(), stream)?,
            };
            let ledger = Some(ledger.expect(&launches));
            stream.dispatch(&mut launches, [own, upper, lower, next, ledger, output])?;
            stream.host.watch.note_traffic(|traffic| traffic.cells += cells);
            stream.host.watch.add_cells(cells)?;
        }
        Ok(())
    }

    /// Computes the frame's row from the first of `wanted` up, and checks it.
    fn sweep(&mut self, frame: &Frame, wanted: &[u64], output: &mut Output<'_>) -> Flow<()> {
        let stages = frame.row_stages(wanted.first().copied().unwrap_or(0));
        let candidates = candidates_for(frame.row_cells());
        let mut ledger = Ledger::open(&mut self.stream, candidates)?;
        self.play(self.recorder(frame).sweep(&stages, wanted, candidates), &mut ledger, output)?;
        ledger.audit(&mut self.stream).map(drop)
    }
}

impl Engine for GpuEngine<'_> {
    fn split(&mut self, frames: &[Frame]) -> Flow<Vec<Split>> {
        self.device.guard(|| {
            let mut total = 0;
            let range = |frame: &Frame| {
                let first = total;
                total += candidates_for(frame.split_row_cells());
                first..total
            };
            let ranges: Vec<Range<u32>> = frames.iter().map(range).collect();
            let mut ledger = Ledger::open(&mut self.stream, total)?;
            for recording in record_splits(frames, &ranges, self.pages.sharding, self.variants) {
                self.play(recording, &mut ledger, &mut |_, _, _| Ok(None))?;
            }
            let candidates = ledger.audit(&mut self.stream)?;
            let best = |it: Range<u32>| best_split(&candidates[it.start as usize..it.end as usize]);
            Ok(ranges.into_iter().map(best).collect())
        })
    }

    fn tabulate(&mut self, frame: &Frame) -> Flow<Vec<Item>> {
        self.device.guard(|| {
            let (recording, spans) = self.recorder(frame).table(frame);
            let launches = recording.iter().flat_map(|dispatch| &dispatch.launches);
            let writers = launches.filter(|launch| matches!(launch.job, Job::Row(_)));
            let sizes = writers.map(|launch| 4 * u64::from(launch.groups * GROUP));
            let (total, largest) = (sizes.clone().sum::<u64>(), sizes.max().unwrap_or(4));
            let buffer =
                self.stream.buffers.borrow(total.min(PIECE_BYTES).max(largest), STORAGE)?;
            let mut decisions = PendingBits { buffer, pending_words: 0, words: Vec::new() };
            let mut lease = self.stream.host.memory.empty_lease();
            lease.reserve(&mut decisions.words, (total / 4) as usize)?;

            let mut ledger = Ledger::open(&mut self.stream, 1)?;
            self.play(recording, &mut ledger, &mut |launch, _, stream| {
                decisions.make_room(launch, stream)
            })?;
            decisions.collect(&mut self.stream)?;
            let value = ledger.audit(&mut self.stream)?[0].left;
            self.stream.buffers.give_back(decisions.buffer.clone());
            let order = frame.table_order();
            let stages: Vec<Stage> = stages(&order, &[], frame.capacity).collect();
            let took = |stage: usize, x: u64| {
                let after =
                    spans.partition_point(|span| (span.stage, span.cells.start) <= (stage, x));
                spans[after - 1].took(&decisions.words, x)
            };
            Ok(backtrack(&order, &stages, frame.capacity, value, took)?)
        })
    }

    fn values(&mut self, frame: &Frame, cells: &[u64]) -> Flow<Vec<u64>> {
        self.device.guard(|| {
            let shard = self.pages.sharding.shard_bytes / frame.width().bytes();
            let mut wanted = Vec::new();
            for part in cells.chunks(WANTED_PER_BUFFER) {
                let places: Vec<u64> = part.iter().map(|cell| cell % shard).collect();
                let buffer = self.stream.buffers.borrow(size_of_val(part) as u64, STORAGE)?;
                self.stream.write(&buffer, 0, bytemuck::cast_slice(&places))?;
                wanted.push(buffer);
            }
            self.sweep(frame, cells, &mut |launch, _, _| {
                let Job::Gather(job) = &mut launch.job else { return Ok(None) };
                let part = job.first as usize / WANTED_PER_BUFFER;
                job.first %= WANTED_PER_BUFFER as u32;
                Ok(Some(wanted[part].clone()))
            })?;
            let mut values = Vec::with_capacity(cells.len());
            for (buffer, part) in wanted.into_iter().zip(cells.chunks(WANTED_PER_BUFFER)) {
                self.stream.read(&buffer, 0..size_of_val(part) as u64, |bytes| {
                    values.extend(bytes.chunks_exact(8).map(bytemuck::pod_read_unaligned::<u64>));
                    Ok(())
                })?;
                self.stream.buffers.give_back(buffer);
            }
            self.stream.finish().map(|()| values)
        })
    }

    fn steps(&mut self, frame: &Frame, steps: &mut Steps<'_>) -> Flow<()> {
        let (size, mut next_cell) = (frame.width().bytes(), 0);
        // Each shard is downloaded just before the kernel that checksums it, which covers the copy.
        let mut read =
            |launch: &mut Launch, own: Option<&wgpu::Buffer>, stream: &mut Stream<'_>| {
                let (Job::Split(job), Some(own)) = (launch.job, own) else { return Ok(None) };
                stream.read(own, job.begin as u64 * size..job.end as u64 * size, |bytes| {
                    let first = next_cell;
                    next_cell += bytes.len() as u64 / size;
                    match frame.width() {
                        Width::Narrow => {
                            steps.scan(first, bytemuck::cast_slice(bytes), |it: u32| it.into())
                        }
                        Width::Wide => steps.scan(first, bytemuck::cast_slice(bytes), |it: u64| it),
                    }
                })?;
                stream.note_transfer();
                Ok(None)
            };
        self.device.guard(|| self.sweep(frame, &[], &mut read))
    }
}
