//! The host's side of `shaders/ledger.wgsl`: a checksum, a workgroup count and candidate splits.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};

use super::device::STORAGE;
use super::stream::Stream;
use super::update::Launch;
use crate::Error;
use crate::base::Flow;
use crate::dense::Split;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Candidate {
    pub left: u64,
    pub right: u64,
    pub at: u64,
}

/// The candidate of the greatest value, and of those the lowest.
pub(super) fn best_split(candidates: &[Candidate]) -> Split {
    let best = candidates.iter().max_by_key(|it| (it.left.wrapping_add(it.right), Reverse(it.at)));
    let Candidate { left, right, at } = best.copied().unwrap_or_default();
    Split { left_capacity: at, left_value: left, right_value: right }
}

const HEADER_BYTES: usize = 8;

pub(super) struct Ledger {
    buffer: wgpu::Buffer,
    bytes: u64,
    /// The number of workgroups that should have run.
    groups: u32,
}

impl Ledger {
    pub fn open(stream: &mut Stream<'_>, candidates: u32) -> Flow<Self> {
        let bytes = (HEADER_BYTES + candidates as usize * size_of::<Candidate>()) as u64;
        let buffer = stream.buffers.borrow(bytes, STORAGE)?;
        stream.clear_first(&buffer, bytes);
        Ok(Self { buffer, bytes, groups: 0 })
    }

    /// Adds the workgroups of `launches` to the expected count, and returns the buffer to bind.
    pub fn expect(&mut self, launches: &[Launch]) -> wgpu::Buffer {
        self.groups = launches.iter().fold(self.groups, |sum, it| sum.wrapping_add(it.groups));
        self.buffer.clone()
    }

    /// The candidates, if every workgroup ran and every cell was read as it was written.
    pub fn audit(self, stream: &mut Stream<'_>) -> Flow<Vec<Candidate>> {
        let mut bytes = Vec::new();
        stream.read(&self.buffer, 0..self.bytes, |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        stream.finish()?;
        stream.buffers.give_back(self.buffer);
        let (header, candidates) = bytes.split_at(HEADER_BYTES);
        let candidates = candidates.chunks_exact(size_of::<Candidate>());
        let cause = match bytemuck::pod_read_unaligned::<[u32; 2]>(header) {
            [_, groups] if groups != self.groups => "it skipped some of its work",
            [0, _] => return Ok(candidates.map(bytemuck::pod_read_unaligned).collect()),
            _ => "a row failed its checksum",
        };
        Err(Error::DeviceFailed(cause.into()).into())
    }
}
