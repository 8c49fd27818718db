//! The CPU's instruction sets and caches.

use fearless_simd::Level;

/// The size of the cache at `level`, from 2. Only Linux tells it.
pub(crate) fn cache_bytes(level: u32) -> Option<u64> {
    let path = format!("/sys/devices/system/cpu/cpu0/cache/index{level}/size");
    let text = std::fs::read_to_string(path).ok()?;
    text.trim().strip_suffix('K')?.parse::<u64>().ok().map(|kib| kib << 10)
}

pub(crate) fn level_name(level: Level) -> &'static str {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let known = [
        (level.as_avx512().is_some(), "AVX-512"),
        (level.as_avx2().is_some(), "AVX2"),
        (level.as_sse4_2().is_some(), "SSE4.2"),
        (level.as_sse2().is_some(), "SSE2"),
    ];
    #[cfg(target_arch = "aarch64")]
    let known = [(level.as_neon().is_some(), "NEON")];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
    let known = [(!level.is_fallback(), "SIMD128")];
    known.into_iter().find_map(|(present, name)| present.then_some(name)).unwrap_or("scalar")
}

/// Every instruction set that this CPU can run.
#[cfg(test)]
pub(crate) fn all_levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_avx512().map(Level::Avx512),
        best.as_avx2().map(Level::Avx2),
        best.as_sse4_2().map(Level::Sse4_2),
        Some(Level::baseline()),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some(best)];
    levels.into_iter().flatten().collect()
}
