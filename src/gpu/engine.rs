//! The GPU's answers about frames: plays recordings, and audits the ledger.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};

use super::device::{Device, STORAGE};
use super::kernels::{GROUP, Kernel, PARTIALS, Variants};
use super::pages::Pages;
use super::recording::{Dispatch, Recorder};
use super::sharding::Sharding;
use super::stream::{Stream, TRANSFER_BYTES};
use crate::dense::{Engine, Frame, Split, Stage, backtrack, stages};
use crate::item::Item;
use crate::memory::Budget;
use crate::watch::{Flow, Watch};

/// See `shaders/ledger.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Candidate {
    pub left: u64,
    pub right: u64,
    pub at: u64,
}

const HEADER_BYTES: u64 = 8;
const CANDIDATE_BYTES: u64 = size_of::<Candidate>() as u64;

/// Host bytes for a table's decisions, with each shard's rounded up to whole workgroups.
pub(crate) fn decision_bytes(frame: &Frame, sharding: &Sharding) -> u64 {
    let (order, shard) = (frame.table_order(), sharding.shard_bytes / frame.width().bytes());
    let bytes = |stage: Stage| {
        let cells = (stage.high - stage.low).saturating_add(stage.weight);
        (cells / 8).saturating_add((cells / shard + 2).saturating_mul(4 * u64::from(GROUP) + 1024))
    };
    stages(&order, &[], frame.capacity).map(bytes).fold(0, u64::saturating_add)
}

pub(crate) struct GpuEngine<'a> {
    device: &'a Device,
    stream: Stream<'a>,
    pages: Pages<'a>,
    pub(super) variants: Variants,
    budget: &'a Budget,
}

/// One question's ledger, and the workgroups that should have signed it.
struct Account {
    ledger: wgpu::Buffer,
    results: u64,
    groups: u32,
}

/// Decisions on their way to the host.
struct Decisions {
    buffer: wgpu::Buffer,
    pending_words: u64,
    words: Vec<u32>,
}

impl<'a> GpuEngine<'a> {
    pub fn new(
        device: &'a Device,
        sharding: Sharding,
        budget: &'a Budget,
        watch: &'a Watch<'a>,
    ) -> Flow<Self> {
        let stream = device.guard(|| Stream::new(device, watch))?;
        Ok(Self {
            device,
            stream,
            pages: Pages::new(device, sharding, budget),
            variants: device.variants(),
            budget,
        })
    }

    fn recorder(&self) -> Recorder {
        let sharding = self.pages.sharding();
        Recorder::new(sharding.shard_bytes, self.variants, sharding.depth())
    }

    fn open_account(&self, results: usize) -> Flow<Account> {
        let results = results as u64;
        let ledger = self
            .device
            .buffer(HEADER_BYTES + (u64::from(PARTIALS) + results) * CANDIDATE_BYTES, STORAGE)?;
        Ok(Account { ledger, results, groups: 0 })
    }

    fn play(
        &mut self,
        recording: &[Dispatch],
        account: &mut Account,
        mut decisions: Option<&mut Decisions>,
    ) -> Flow<()> {
        let pages_of =
            |dispatch: &Dispatch| dispatch.reads.into_iter().chain([dispatch.writes]).flatten();
        let uses = recording
            .iter()
            .enumerate()
            .flat_map(|(index, dispatch)| pages_of(dispatch).map(move |page| (page, index)));
        let last_use: HashMap<_, _> = uses.collect();
        for (index, dispatch) in recording.iter().enumerate() {
            let mut bindings: [Option<wgpu::Buffer>; 6] = Default::default();
            self.pages.tick();
            for (binding, page) in
                bindings.iter_mut().zip(dispatch.reads.into_iter().chain([dispatch.writes]))
            {
                *binding =
                    page.map(|page| self.pages.buffer(page, &mut self.stream)).transpose()?;
            }
            bindings[4] = Some(account.ledger.clone());
            let mut params = dispatch.params;
            if let (Some(decisions), Kernel::Row { record: true, .. }) =
                (&mut decisions, dispatch.kernel)
            {
                let words = u64::from(dispatch.groups * GROUP);
                if 4 * (decisions.pending_words + words) > decisions.buffer.size() {
                    self.collect(decisions)?;
                }
                params.slot = decisions.pending_words as u32;
                decisions.pending_words += words;
                bindings[5] = Some(decisions.buffer.clone());
            }
            self.stream.dispatch(
                dispatch.kernel,
                params,
                dispatch.groups,
                bindings,
                dispatch.bytes,
            )?;
            account.groups = account.groups.wrapping_add(dispatch.groups);
            pages_of(dispatch)
                .filter(|page| last_use[page] == index)
                .for_each(|page| self.pages.release(page));
            self.stream.watch.note_traffic(|traffic| traffic.cells += dispatch.cells);
            self.stream.watch.add_cells(dispatch.cells)?;
        }
        Ok(())
    }

    fn collect(&mut self, decisions: &mut Decisions) -> Flow<()> {
        self.stream.read(
            &decisions.buffer,
            0..4 * std::mem::take(&mut decisions.pending_words),
            |bytes| {
                decisions
                    .words
                    .extend(bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned::<u32>));
                Ok(())
            },
        )
    }

    /// The results, if every workgroup ran and every cell was read as it was written.
    fn audit(&mut self, account: Account) -> Flow<Vec<Candidate>> {
        // Packed together without the running bests, the header and the results take one small read.
        let size = account.results * CANDIDATE_BYTES;
        let packed = self.device.buffer(HEADER_BYTES + size, STORAGE)?;
        self.stream.submit(|encoder| {
            encoder.copy_buffer_to_buffer(&account.ledger, 0, &packed, 0, HEADER_BYTES);
            encoder.copy_buffer_to_buffer(
                &account.ledger,
                account.ledger.size() - size,
                &packed,
                HEADER_BYTES,
                size,
            );
        })?;
        let mut bytes = Vec::new();
        self.stream.read(&packed, 0..packed.size(), |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        self.stream.forget_bindings();
        let (header, results) = bytes.split_at(HEADER_BYTES as usize);
        match bytemuck::pod_read_unaligned::<[u32; 2]>(header) {
            [_, groups] if groups != account.groups => {
                Err(self.device.fail("it skipped some of its work").into())
            }
            [0, _] => Ok(results
                .chunks_exact(CANDIDATE_BYTES as usize)
                .map(bytemuck::pod_read_unaligned)
                .collect()),
            _ => Err(self.device.fail("a row failed its checksum").into()),
        }
    }
}

impl Engine for GpuEngine<'_> {
    fn split(&mut self, frames: &[Frame]) -> Flow<Vec<Split>> {
        self.device.guard(|| {
            let mut account = self.open_account(frames.len())?;
            for (slot, frame) in (0..).zip(frames) {
                let recording = self.recorder().split(frame, slot);
                self.play(&recording, &mut account, None)?;
            }
            let split = |found: Candidate| Split {
                left_capacity: found.at,
                left_value: found.left,
                right_value: found.right,
            };
            Ok(self.audit(account)?.into_iter().map(split).collect())
        })
    }

    fn tabulate(&mut self, frame: &Frame) -> Flow<Vec<Item>> {
        self.device.guard(|| {
            let (recording, spans) = self.recorder().table(frame);
            let writers = recording.iter().filter(|dispatch| dispatch.writes.is_some());
            let sizes = writers.map(|dispatch| 4 * u64::from(dispatch.groups * GROUP));
            let (total, largest) = (sizes.clone().sum::<u64>(), sizes.max().unwrap_or(4));
            let buffer = self.device.buffer(total.min(TRANSFER_BYTES).max(largest), STORAGE)?;
            let mut decisions = Decisions { buffer, pending_words: 0, words: Vec::new() };
            let mut lease = self.budget.empty_lease();
            lease.reserve(&mut decisions.words, (total / 4) as usize)?;

            let mut account = self.open_account(1)?;
            self.play(&recording, &mut account, Some(&mut decisions))?;
            self.collect(&mut decisions)?;
            let value = self.audit(account)?[0].left;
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
}
