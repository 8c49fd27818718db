//! Tracks one solve's memory against its limit.
//!
//! The search picks its methods by what fits, so that must not depend on the number of threads.
//! Threads therefore get a fixed share of the limit, and only as many start as fit in it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::allocate::{most_copied, reserve_exact};
use super::system::{self, Resident, Room};
use crate::{Error, Result};

/// Bytes assumed to be free without asking the system, which takes longer than a small solve.
const ASSUMED_FREE: u64 = 4 << 20;
/// The least that is counted for the program's code, whose resident size varies from run to run.
const CODE_BYTES: u64 = 8 << 20;
/// The least that is counted for the process's data, so that all small problems get the same room.
const LEAST_DATA: u64 = 2 << 20;
/// An allowance for the allocator's slack, and for allocations too small to lease.
const UNLEASED: u64 = 1 << 20;
/// The data that a process holds varies by a few pages, so it is rounded up to this.
const RESIDENT_STEP: u64 = 1 << 20;
/// A process that is within its limit may always lease this much, which a small solve needs.
const LEAST_ROOM: u64 = 256 << 10;
/// Threads get 1/64 of the limit, up to the cost of [`MOST_THREADS`].
const LIMIT_PER_THREAD_SHARE: u64 = 64;
const MOST_THREADS: u64 = 512;
/// One thread's cost: the stack that it touches, and its working piece of a list or of a row.
const THREAD_BYTES: u64 = 256 << 10;

/// Only a list that grows by this much rereads the resident size, which costs a system call.
const LEAST_REMEASURED: u64 = 64 << 10;

const RAISE_LIMIT: &str = "raise the memory limit, or free some memory";

/// Bytes leased by all the solves of this process, touched yet or not.
static LEASED: AtomicU64 = AtomicU64::new(0);

fn thread_share(process_limit: u64) -> u64 {
    (process_limit / LIMIT_PER_THREAD_SHARE).min(MOST_THREADS * THREAD_BYTES)
}

/// The threads that a limit on the whole process pays for, the calling one included.
pub(crate) fn most_threads(process_limit: u64) -> usize {
    1 + (thread_share(process_limit) / THREAD_BYTES) as usize
}

/// The bytes, other than the `leased` ones, that count against a limit on the whole process.
fn baseline(Resident { data, files }: Resident, leased: u64, process_limit: u64) -> u64 {
    let held = data + files;
    let [data, code] = [data.saturating_sub(leased).max(LEAST_DATA), files.max(CODE_BYTES)]
        .map(|bytes| bytes.next_multiple_of(RESIDENT_STEP));
    let counted = data + code + UNLEASED + thread_share(process_limit);
    let is_within = held + LEAST_ROOM <= process_limit;
    if is_within { counted.min(process_limit - LEAST_ROOM) } else { counted }
}

#[derive(Debug, Default)]
pub(crate) struct Memory {
    requested: Option<u64>,
    /// What counts against `requested` apart from leases; 0 if the process does not count.
    baseline: AtomicU64,
    available: OnceLock<Room>,
    used: AtomicU64,
    peak: AtomicU64,
}

impl Memory {
    pub fn new(requested: Option<u64>, count_process: bool) -> Self {
        let counted = requested.filter(|_| count_process);
        let baseline = counted.map_or(0, |limit| baseline(system::resident(), 0, limit));
        Self { requested, baseline: baseline.into(), ..Self::default() }
    }

    fn baseline(&self) -> u64 {
        self.baseline.load(Relaxed)
    }

    /// Under a whole-process limit, raises the baseline to cover unleased memory that has appeared
    /// since: a GPU driver, or freed blocks that the allocator has kept.
    pub fn remeasure(&self) {
        if let Some(limit) = self.requested.filter(|_| self.baseline() > 0) {
            let resident = system::resident();
            if resident.total().saturating_sub(self.used()) > self.baseline() {
                self.baseline.fetch_max(baseline(resident, self.used(), limit), Relaxed);
            }
        }
    }

    /// Whether the caller chose the limit, and so means it to be used.
    pub fn is_explicit(&self) -> bool {
        self.requested.is_some()
    }

    fn available(&self) -> Room {
        *self.available.get_or_init(|| {
            let (room, others) = (system::room(), LEASED.load(Relaxed).saturating_sub(self.used()));
            Room { bytes: room.bytes.saturating_sub(others).max(ASSUMED_FREE), ..room }
        })
    }

    fn limit(&self, wanted: u64) -> u64 {
        let available = if wanted <= ASSUMED_FREE { ASSUMED_FREE } else { self.available().bytes };
        self.requested
            .map_or(available, |limit| limit.saturating_sub(self.baseline()).min(available))
    }

    /// As much of `wanted` as can still be leased.
    pub fn room(&self, wanted: u64) -> u64 {
        let used = self.used.load(Relaxed);
        self.limit(used.saturating_add(wanted)).saturating_sub(used).min(wanted)
    }

    pub fn fits(&self, bytes: u64) -> bool {
        self.room(bytes) == bytes
    }

    /// Fails, with `advice`, unless `bytes` more can be leased.
    pub fn require(&self, bytes: u64, advice: &'static str) -> Result<()> {
        if self.fits(bytes) {
            return Ok(());
        }
        let need = self.used.load(Relaxed).saturating_add(bytes).saturating_add(self.baseline());
        let Room { bytes: available, set_by } = self.available();
        let (limit, set_by) = match (self.requested, available.saturating_add(self.baseline())) {
            (Some(requested), available) if requested <= available => (requested, None),
            (_, available) => (available, Some(set_by)),
        };
        Err(Error::OutOfMemory { need, limit, set_by, advice })
    }

    pub fn empty_lease(&self) -> Lease<'_> {
        Lease { memory: self, bytes: 0, advice: RAISE_LIMIT }
    }

    pub fn lease(&self, bytes: u64) -> Result<Lease<'_>> {
        let mut lease = self.empty_lease();
        lease.resize(bytes)?;
        Ok(lease)
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }
}

/// Part of a [`Memory`], returned on drop.
#[derive(Debug)]
pub(crate) struct Lease<'a> {
    memory: &'a Memory,
    bytes: u64,
    /// The advice in the error when it cannot grow.
    advice: &'static str,
}

impl Lease<'_> {
    pub fn advising(mut self, advice: &'static str) -> Self {
        self.advice = advice;
        self
    }

    pub fn counts_process(&self) -> bool {
        self.memory.baseline() > 0
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn resize(&mut self, bytes: u64) -> Result<()> {
        if bytes > self.bytes {
            return self.grow(bytes - self.bytes);
        }
        self.release(self.bytes - bytes);
        Ok(())
    }

    pub fn grow(&mut self, bytes: u64) -> Result<()> {
        self.memory.require(bytes, self.advice)?;
        self.memory.peak.fetch_max(self.memory.used.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        LEASED.fetch_add(bytes, Relaxed);
        self.bytes += bytes;
        Ok(())
    }

    pub fn release(&mut self, bytes: u64) {
        self.memory.used.fetch_sub(bytes, Relaxed);
        LEASED.fetch_sub(bytes, Relaxed);
        self.bytes -= bytes;
    }

    /// Makes room for `more` elements in `list`, whose whole capacity this lease pays for.
    #[inline]
    pub fn reserve<T>(&mut self, list: &mut Vec<T>, more: usize) -> Result<()> {
        if list.capacity() - list.len() >= more { Ok(()) } else { self.enlarge(list, more) }
    }

    #[cold]
    fn enlarge<T>(&mut self, list: &mut Vec<T>, more: usize) -> Result<()> {
        let had = list.capacity();
        let capacity = (list.len() + more).max(had + had / 4).max(16);
        let bytes = ((capacity - had) * size_of::<T>()) as u64;
        if bytes >= LEAST_REMEASURED {
            self.memory.remeasure();
            // An allocator may copy a list of this size, and so hold it twice.
            let copied = ((had * size_of::<T>()) as u64).min(most_copied());
            self.memory.require(bytes + copied, self.advice)?;
        }
        self.grow(bytes)?;
        reserve_exact(list, capacity - list.len())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.release(self.bytes);
        }
    }
}
