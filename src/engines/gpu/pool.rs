//! Buffers that outlive a solve. A driver takes longer to allocate a row than a card does to
//! update it a hundred times.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::platform::lock;

/// How long idle buffers are kept: enough for a loop's next solve, without hogging the card.
pub(super) const MOST_IDLE: Duration = Duration::from_secs(if cfg!(test) { 1 } else { 5 });
/// A pool of up to this size never expires, so small solves need no timer thread.
pub(super) const ALWAYS_KEPT_BYTES: u64 = 16 << 20;

#[derive(Default)]
struct Shelf {
    buffers: Vec<wgpu::Buffer>,
    expiry: Option<Instant>,
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct Pool {
    shared: Arc<(Mutex<Shelf>, Condvar)>,
    /// The thread that frees expired buffers.
    timer: Mutex<Option<JoinHandle<()>>>,
}

pub(super) fn total_bytes<'a>(buffers: impl IntoIterator<Item = &'a wgpu::Buffer>) -> u64 {
    buffers.into_iter().map(wgpu::Buffer::size).sum()
}

impl Pool {
    pub fn take_all(&self) -> Vec<wgpu::Buffer> {
        let mut shelf = lock(&self.shared.0);
        shelf.expiry = None;
        std::mem::take(&mut shelf.buffers)
    }

    /// Keeps `buffers` for the next solve, or drops them if the timer thread cannot start.
    pub fn put(&self, device: &wgpu::Device, mut buffers: Vec<wgpu::Buffer>) {
        let expires = total_bytes(&buffers) > ALWAYS_KEPT_BYTES;
        let mut timer = lock(&self.timer);
        if expires && timer.is_none() {
            let (shared, device) = (self.shared.clone(), device.clone());
            let thread = std::thread::Builder::new().name("haversack-pool".into());
            *timer = thread.spawn(move || free_when_idle(&shared, &device)).ok();
        }
        if !expires || timer.is_some() {
            let mut shelf = lock(&self.shared.0);
            shelf.buffers.append(&mut buffers);
            shelf.expiry = expires.then(|| Instant::now() + MOST_IDLE);
            self.shared.1.notify_one();
        }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> u64 {
        total_bytes(&lock(&self.shared.0).buffers)
    }
}

fn free_when_idle((shelf, changed): &(Mutex<Shelf>, Condvar), device: &wgpu::Device) {
    let mut shelf = lock(shelf);
    while !shelf.is_closed {
        if shelf.expiry.take_if(|expiry| *expiry <= Instant::now()).is_some() {
            // Hold the lock, so that a solve which starts now finds the memory free. wgpu frees a
            // stopped solve's buffers only when polled, and polling a lost device may panic.
            shelf.buffers.clear();
            drop(catch_unwind(AssertUnwindSafe(|| device.poll(wgpu::PollType::Poll))));
        }
        let until = |expiry: Instant| expiry.saturating_duration_since(Instant::now());
        let wait = shelf.expiry.map_or(Duration::from_secs(3600), until);
        shelf = changed.wait_timeout(shelf, wait).unwrap_or_else(|poison| poison.into_inner()).0;
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        lock(&self.shared.0).is_closed = true;
        self.shared.1.notify_one();
        drop(lock(&self.timer).take().map(JoinHandle::join));
    }
}
