//! Splits a solve's time by the device's own timestamps, for benchmarks.
//!
//! Each compute pass is timed on the device. Idle time before a pass is attributed to allocation
//! for as long as the host was allocating, and the rest to transfers if there were any.

use std::time::Duration;

use crate::platform::DeviceTimes;

/// Passes whose timestamps share one query set.
pub(super) const PASSES_PER_SET: usize = 1024;

/// What the host did between two passes.
#[derive(Clone, Copy, Default)]
pub(super) struct Gap {
    pub allocating: Duration,
    pub has_transfers: bool,
}

#[derive(Default)]
pub(super) struct Stopwatch {
    pub sets: Vec<wgpu::QuerySet>,
    pub gaps: Vec<Gap>,
    pub next_gap: Gap,
}

impl Stopwatch {
    pub fn time_pass(&mut self, device: &wgpu::Device) -> wgpu::ComputePassTimestampWrites<'_> {
        let index = 2 * (self.gaps.len() % PASSES_PER_SET) as u32;
        if index == 0 {
            let (ty, count) = (wgpu::QueryType::Timestamp, 2 * PASSES_PER_SET as u32);
            self.sets.push(device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty,
                count,
            }));
        }
        self.gaps.push(std::mem::take(&mut self.next_gap));
        wgpu::ComputePassTimestampWrites {
            query_set: &self.sets[self.sets.len() - 1],
            beginning_of_pass_write_index: Some(index),
            end_of_pass_write_index: Some(index + 1),
        }
    }
}

/// The times for kernels, allocation and transfers, from each pass's first and last tick.
pub(super) fn split(gaps: &[Gap], ticks: &[[u64; 2]], nanoseconds_per_tick: f32) -> DeviceTimes {
    let between = |from: u64, to: u64| {
        Duration::from_nanos((to.saturating_sub(from) as f64 * nanoseconds_per_tick as f64) as u64)
    };
    let (mut times, mut last_end) = (DeviceTimes::default(), None);
    for (gap, &[begin, end]) in gaps.iter().zip(ticks) {
        let idle = last_end.map_or(gap.allocating, |last_end| between(last_end, begin));
        times.allocation += idle.min(gap.allocating);
        if gap.has_transfers {
            times.transfers += idle.saturating_sub(gap.allocating);
        }
        times.kernels += between(begin.max(last_end.unwrap_or(0)), end);
        last_end = Some(end);
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_time_that_the_device_stood_idle_is_put_down_to_the_host() {
        let gap = |nanoseconds, has_transfers| Gap {
            allocating: Duration::from_nanos(nanoseconds),
            has_transfers,
        };
        let gaps = [gap(7, false), gap(500, false), gap(10, true), gap(0, false)];
        let times = split(&gaps, &[[100, 110], [112, 150], [200, 210], [300, 310]], 2.0);
        let found = [times.kernels, times.allocation, times.transfers].map(|time| time.as_nanos());
        assert_eq!(found, [2 * 68, 7 + 4 + 10, 90]);
    }
}
