//! The memory that is left under Linux's cgroup limits.
//!
//! This is our own because sysinfo 0.37 reads only the root group, and counts the cache as used.

use std::path::Path;

/// The file names and keys of one cgroup version.
struct Version {
    mount: &'static str,
    /// Each limit's file, and its key there.
    limits: [(&'static str, &'static str); 2],
    usage: &'static str,
    /// The page cache, recently used or not. The kernel drops it before it refuses anything.
    cache: [&'static str; 2],
}

/// cgroup v1. The hierarchical limit covers ancestor groups that a container cannot see.
const FIRST: Version = Version {
    mount: "memory",
    limits: [("memory.limit_in_bytes", ""), ("memory.stat", "hierarchical_memory_limit ")],
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file ", "total_inactive_file "],
};

/// cgroup v2. Above `memory.high` a process is not killed, but throttled until it hardly runs.
const SECOND: Version = Version {
    mount: "",
    limits: [("memory.max", ""), ("memory.high", "")],
    usage: "memory.current",
    cache: ["active_file ", "inactive_file "],
};

/// The file's text, or an empty string if it cannot be read.
pub(super) fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// The first word after `key`, on the line that starts with it.
pub(super) fn field(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

impl Version {
    fn room(&self, folder: &Path) -> Option<u64> {
        let number = |file, key| field(&read(folder.join(file)), key);
        let limit = self.limits.iter().filter_map(|&(file, key)| number(file, key)).min()?;
        let cache: u64 = self.cache.iter().filter_map(|key| number("memory.stat", key)).sum();
        Some(limit.saturating_sub(number(self.usage, "")?.saturating_sub(cache)))
    }
}

/// The least room that this process's control group, or any above it, has left.
pub(super) fn room(root: &Path, membership: &str) -> Option<u64> {
    let rooms = membership.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let version = match controllers {
            "" => SECOND,
            _ if controllers.split(',').any(|name| name == "memory") => FIRST,
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| version.room(&root.join(version.mount).join(group))).min()
    });
    rooms.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_decides_and_the_cache_is_free() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("pod/memory.max", "1000\n"),
            ("pod/memory.current", "990\n"),
            ("pod/memory.stat", "inactive_file 100\nactive_file 500\nshmem 50\n"),
            ("pod/job/memory.max", "max\n"),
            ("pod/job/memory.current", "600\n"),
            ("pod/slow/memory.max", "max\n"),
            ("pod/slow/memory.high", "700\n"),
            ("pod/slow/memory.current", "600\n"),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/memory.usage_in_bytes", "450\n"),
            ("memory/memory.stat", "hierarchical_memory_limit 500\ntotal_active_file 20\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        for (membership, expected) in [
            ("0::/pod/job\n", Some(610)),
            ("0::/pod/slow\n", Some(100)),
            ("4:memory:/hidden/by/namespace\n1:cpu:/\n", Some(70)),
            ("0::/\n", None),
        ] {
            assert_eq!(room(root.path(), membership), expected, "{membership}");
        }
    }
}
