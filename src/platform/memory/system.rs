//! What the operating system says about memory.

/// Bytes that this process can still take without being refused or killed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub bytes: u64,
    /// The name of the tightest limit, for error messages.
    pub set_by: &'static str,
}

/// What the process holds of the machine's memory.
#[derive(Clone, Copy)]
pub(crate) struct Resident {
    pub data: u64,
    /// Pages of programs and libraries, where the system tells them apart.
    pub files: u64,
}

impl Resident {
    pub fn total(self) -> u64 {
        self.data + self.files
    }
}

/// Bytes allocated between checks of resident memory. The check is cheap only on Linux.
#[cfg(feature = "cli")]
pub(crate) const MEASURED_EVERY: usize =
    if cfg!(target_os = "linux") { 256 << 10 } else { 4 << 20 };

const MACHINE: &str = "the machine";
/// The free bytes assumed if the system reports none. A quarter of the range, so sums cannot overflow.
const UNKNOWN: u64 = u64::MAX / 4;

pub(crate) fn room() -> Room {
    // No allocation is longer than `isize::MAX`, so the length of whatever is leased fits a `usize`.
    let (free, set_by) = platform::free().min((isize::MAX as u64, "the address space"));
    // Keep a margin for page tables, thread stacks and the allocator's own reserves.
    Room { bytes: free.saturating_sub(free / 32 + (8 << 20)), set_by }
}

#[cfg(feature = "cli")]
pub(crate) use platform::peak_resident;
#[cfg(feature = "gpu")]
pub(crate) use platform::{free_addresses, total};
pub(crate) use platform::{most_new_threads, resident};

/// The free bytes, from sysinfo's figures. On macOS `available` excludes compressed pages, and so
/// reaches 0 under pressure. Only a total of 0 means that the figures are unknown.
#[cfg(any(test, not(any(target_os = "linux", target_family = "wasm"))))]
fn free_of(total: u64, used: u64, available: u64) -> u64 {
    if total == 0 { UNKNOWN } else { available.max(total.saturating_sub(used)) }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::path::Path;

    use super::{MACHINE, Resident, UNKNOWN};
    use crate::platform::memory::cgroup::{self, field, read};

    /// The addresses that a thread reserves: its stack, and glibc's arena for its first allocation.
    const THREAD_ADDRESSES: u64 = (3 + 64) << 20;
    /// What a thread counts against `ulimit -d`: only its stack.
    const THREAD_DATA: u64 = 3 << 20;

    fn status_bytes(key: &str) -> Option<u64> {
        field(&read("/proc/self/status"), key).map(|kib| kib << 10)
    }

    pub fn resident() -> Resident {
        let status = read("/proc/self/status");
        let [all, files] = ["VmRSS:", "RssFile:"].map(|key| field(&status, key).unwrap_or(0) << 10);
        Resident { data: all.saturating_sub(files), files }
    }

    #[cfg(feature = "cli")]
    pub fn peak_resident() -> Option<u64> {
        status_bytes("VmHWM:")
    }

    #[cfg(feature = "gpu")]
    pub fn total() -> u64 {
        field(&read("/proc/meminfo"), "MemTotal:").map_or(u64::MAX, |kib| kib << 10)
    }

    /// What one of `ulimit`'s limits leaves.
    struct Ulimit {
        name: &'static str,
        room: u64,
        /// The part of the room that is kept for new threads, whether or not they start.
        for_threads: u64,
        thread_bytes: u64,
    }

    fn ulimits() -> impl Iterator<Item = Ulimit> {
        let limits = read("/proc/self/limits");
        [
            ("ulimit -v", "Max address space", "VmSize:", THREAD_ADDRESSES),
            ("ulimit -d", "Max data size", "VmData:", THREAD_DATA),
        ]
        .into_iter()
        .filter_map(move |(name, limit, usage, thread_bytes)| {
            let room = field(&limits, limit)?.saturating_sub(status_bytes(usage)?);
            let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
            let for_threads = (room / 8).min(cores * THREAD_ADDRESSES);
            Some(Ulimit { name, room, for_threads, thread_bytes })
        })
    }

    pub fn most_new_threads() -> usize {
        let threads = ulimits().map(|limit| (limit.for_threads / limit.thread_bytes) as usize);
        threads.min().unwrap_or(usize::MAX)
    }

    #[cfg(feature = "gpu")]
    pub fn free_addresses() -> Option<super::Room> {
        let limit = ulimits().find(|limit| limit.thread_bytes == THREAD_ADDRESSES)?;
        Some(super::Room { bytes: limit.room, set_by: limit.name })
    }

    pub fn free() -> (u64, &'static str) {
        let machine =
            field(&read("/proc/meminfo"), "MemAvailable:").map_or(UNKNOWN, |kib| kib << 10);
        let container = cgroup::room(Path::new("/sys/fs/cgroup"), &read("/proc/self/cgroup"));
        let container = container.map(|bytes| (bytes, "the container's limit"));
        let ulimits = ulimits().map(|limit| (limit.room - limit.for_threads, limit.name));
        ulimits.chain(container).fold((machine, MACHINE), Ord::min)
    }
}

/// A module cannot ask what is free. It learns that when its memory fails to grow.
#[cfg(target_family = "wasm")]
mod platform {
    const PAGE_BYTES: u64 = 1 << 16;

    pub fn resident() -> super::Resident {
        super::Resident { data: std::arch::wasm32::memory_size(0) as u64 * PAGE_BYTES, files: 0 }
    }

    pub fn most_new_threads() -> usize {
        0
    }

    pub fn free() -> (u64, &'static str) {
        (super::UNKNOWN, super::MACHINE)
    }
}

#[cfg(not(any(target_os = "linux", target_family = "wasm")))]
mod platform {
    use sysinfo::{ProcessesToUpdate, System};

    pub fn resident() -> super::Resident {
        let mut system = System::new();
        let data = sysinfo::get_current_pid().ok().and_then(|pid| {
            system.refresh_processes(ProcessesToUpdate::Some(&[pid]), false);
            system.process(pid).map(sysinfo::Process::memory)
        });
        super::Resident { data: data.unwrap_or(0), files: 0 }
    }

    #[cfg(feature = "cli")]
    pub fn peak_resident() -> Option<u64> {
        None
    }

    #[cfg(feature = "gpu")]
    pub fn total() -> u64 {
        let mut system = System::new();
        system.refresh_memory();
        system.total_memory()
    }

    #[cfg(feature = "gpu")]
    pub fn free_addresses() -> Option<super::Room> {
        None
    }

    pub fn most_new_threads() -> usize {
        usize::MAX
    }

    pub fn free() -> (u64, &'static str) {
        let mut system = System::new();
        system.refresh_memory();
        let (total, used) = (system.total_memory(), system.used_memory());
        (super::free_of(total, used, system.available_memory()), super::MACHINE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_available_is_not_taken_for_no_limit() {
        assert_eq!([free_of(16, 13, 0), free_of(16, 16, 0), free_of(16, 10, 9)], [3, 0, 9]);
        assert_eq!(free_of(0, 0, 0), UNKNOWN);
    }
}
