//! Host-visible buffers that transfers pass through.
//!
//! We allocate and reuse them ourselves. `Queue::write_buffer` would allocate one each time, and
//! wgpu loses the whole device if that allocation is refused.

use std::sync::mpsc;
use std::time::Duration;

use crate::platform::Workers;
use crate::{Error, Result};

/// Threads share a copy in parts of this size, since one thread cannot saturate the bus.
const COPY_BYTES: usize = 1 << 20;

pub(super) fn copy(workers: &Workers, from: &[u8], to: &mut [u8]) {
    let parts = to.chunks_mut(COPY_BYTES).zip(from.chunks(COPY_BYTES));
    workers.map(parts, |(to, from)| to.copy_from_slice(from));
}

pub(super) const UPLOAD: wgpu::BufferUsages =
    wgpu::BufferUsages::MAP_WRITE.union(wgpu::BufferUsages::COPY_SRC);
pub(super) const DOWNLOAD: wgpu::BufferUsages =
    wgpu::BufferUsages::MAP_READ.union(wgpu::BufferUsages::COPY_DST);

/// Copies `bytes` to the start of a mapped upload buffer, and unmaps it for the device to read.
pub(super) fn fill(staging: &wgpu::Buffer, workers: &Workers, bytes: &[u8]) -> Result<()> {
    let mut view = staging.get_mapped_range_mut(..bytes.len() as u64).map_err(unmapped)?;
    let mut rest = view.slice(..);
    let parts =
        bytes.chunks(COPY_BYTES).filter_map(|from| Some((rest.split_off(..from.len())?, from)));
    workers.map(parts, |(mut to, from)| to.copy_from_slice(from));
    drop(view);
    staging.unmap();
    Ok(())
}

/// A buffer that will be mapped once the submission that uses it is done.
pub(super) struct Mapping {
    buffer: wgpu::Buffer,
    done: mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Mapping {
    pub fn request(buffer: wgpu::Buffer, mode: wgpu::MapMode) -> Self {
        let (sender, done) = mpsc::channel();
        buffer.map_async(mode, .., move |outcome| drop(sender.send(outcome)));
        Self { buffer, done }
    }

    /// The mapped buffer. Call it after waiting for the submission. It may still block briefly, if
    /// another thread's poll is delivering the callback.
    pub fn arrive(self, patience: Duration) -> Result<wgpu::Buffer> {
        self.done.recv_timeout(patience).map_err(unmapped)?.map_err(unmapped)?;
        Ok(self.buffer)
    }
}

pub(super) fn unmapped<E>(_: E) -> Error {
    Error::DeviceFailed("a transfer could not be mapped".into())
}
