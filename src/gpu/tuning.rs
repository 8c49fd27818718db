//! Chooses kernel variants by timing them on the user's own adapter, and tests them on the way.

use std::time::Instant;

use super::device::{Device, STORAGE};
use super::engine::GpuEngine;
use super::kernels::{GROUP, Variants};
use super::sharding::Sharding;
use super::stream::Stream;
use crate::dense::{Engine, Frame, Split};
use crate::item::{Item, total_value};
use crate::memory::Budget;
use crate::reference::Reference;
use crate::watch::{Flow, Watch};
use crate::{AdapterKind, Control};

/// A trial must run at least this long to be told from noise, unless its rows are at their largest.
const LEAST_SECONDS: f64 = 0.02;
/// Larger than any card's cache.
const MOST_TRIAL_BYTES: u64 = 256 << 20;
/// A variant replaces the one in hand only if it is this much faster.
const MARGIN: f64 = 0.97;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    pub variants: Variants,
    pub cells_per_second: f64,
}

/// A frame whose items weigh about twice its `cells`: a few heavy ones, or many light ones.
fn trial_frame(cells: u64, light_weight: Option<u64>) -> Frame {
    let item = |index: u64| {
        let weight = light_weight
            .map_or(cells / 96 + index * (cells / 4096 + 1), |most| 1 + index * 37 % most);
        Item::new(1 + index * 7919 % 1000, weight, index as usize)
    };
    let count = light_weight.map_or(96, |most| 4 * cells / most);
    let items: Vec<Item> = (0..count).map(item).collect();
    Frame::new(&items, cells, total_value(&items))
}

fn total(split: Split) -> u64 {
    split.left_value.wrapping_add(split.right_value)
}

impl Device {
    /// The tuning, measured now unless it was before. Its work does not count as the solve's.
    pub fn tuned(
        &self,
        device_limit: Option<u64>,
        budget: &Budget,
        watch: &Watch<'_>,
    ) -> Flow<Tuning> {
        if let Some(tuning) = self.tuning.get() {
            return Ok(*tuning);
        }
        let tuning = Tuner { device: self, device_limit, budget, watch: &watch.aside() }.run()?;
        watch.log(|| format!("tuned {}: {tuning:?}", self.adapter.name));
        Ok(*self.tuning.get_or_init(|| tuning))
    }

    /// Whether a solve of this many cell updates is long enough to repay tuning.
    pub fn repays_tuning(&self, cells: u64) -> bool {
        cells >= if self.adapter.kind == AdapterKind::Software { 1 << 31 } else { 1 << 37 }
    }

    /// Bytes read plus bytes written for each second of copying between two large buffers.
    pub fn copy_bandwidth(&self) -> Flow<f64> {
        let control = Control::new();
        let watch = Watch::new(&control, None, None);
        self.guard(|| {
            let size = self.most_shard_bytes.min(MOST_TRIAL_BYTES);
            let (from, to, mut stream) = (
                self.buffer(size, STORAGE)?,
                self.buffer(size, STORAGE)?,
                Stream::new(self, &watch)?,
            );
            let mut time = |copies: u32| {
                let started = Instant::now();
                stream.submit(|encoder| {
                    (0..copies).for_each(|_| encoder.copy_buffer_to_buffer(&from, 0, &to, 0, size))
                })?;
                stream.finish().map(|()| started.elapsed().as_secs_f64() / f64::from(copies))
            };
            // The first copy pays for zeroing the buffers.
            time(1)?;
            let copies = (0.05 / time(1)?).clamp(2.0, 256.0) as u32;
            Ok(2.0 * size as f64 / time(copies)?.min(time(copies)?))
        })
    }
}

struct Tuner<'a> {
    device: &'a Device,
    device_limit: Option<u64>,
    budget: &'a Budget,
    watch: &'a Watch<'a>,
}

impl Tuner<'_> {
    /// The split, and the least time of `runs` runs. The first also pays for the buffers.
    fn split(&self, frame: &Frame, variants: Variants, runs: usize) -> Flow<(Split, f64)> {
        let sharding = Sharding::new(self.device, frame, false, self.device_limit);
        let mut engine = GpuEngine::new(self.device, sharding, self.budget, self.watch)?;
        engine.variants = variants;
        let mut run = || {
            let started = Instant::now();
            Flow::Ok((
                engine.split(std::slice::from_ref(frame))?[0],
                started.elapsed().as_secs_f64(),
            ))
        };
        (1..runs).try_fold(run()?, |(split, least), _| Ok((split, least.min(run()?.1))))
    }

    /// The variants' time on `frame`, once they have matched the reference on `small`.
    fn time(&self, small: &Frame, frame: &Frame, variants: Variants) -> Flow<f64> {
        let expected = Reference { budget: self.budget, watch: self.watch }
            .split(std::slice::from_ref(small))?[0];
        if total(self.split(small, variants, 1)?.0) != total(expected) {
            return Err(self
                .device
                .fail(format!("it failed the self-test of {variants:?}"))
                .into());
        }
        Ok(self.split(frame, variants, 3)?.1)
    }

    fn run(&self) -> Flow<Tuning> {
        let (small, mut best) = (trial_frame(100_000, None), Variants::default());
        let most_cells =
            self.budget.room(4 * MOST_TRIAL_BYTES).min(self.device_limit.unwrap_or(u64::MAX)) / 16;
        let mut frame = small.clone();
        let mut seconds = self.time(&small, &frame, best)?;
        while seconds < LEAST_SECONDS && frame.capacity < most_cells {
            frame = trial_frame((8 * frame.capacity).min(most_cells), None);
            seconds = self.time(&small, &frame, best)?;
        }
        let changes: [fn(Variants) -> Variants; 4] = [
            |variants| Variants { fused: 3, ..variants },
            |variants| Variants { vectors: true, ..variants },
            |variants| Variants { group: 64, ..variants },
            |variants| Variants { lines: 64, ..variants },
        ];
        for change in changes {
            let took = self.time(&small, &frame, change(best))?;
            if took < seconds * MARGIN {
                (best, seconds) = (change(best), took);
            }
        }

        let small = trial_frame(4_000, Some(200));
        let light = trial_frame(frame.capacity.isqrt() * 48, Some(200));
        let workgroup_bytes = self.device.device.limits().max_compute_workgroup_storage_size;
        let mut least = f64::INFINITY;
        for light_bytes in [56, 120, 0].into_iter().filter(|bytes| bytes * GROUP < workgroup_bytes)
        {
            let took = self.time(&small, &light, Variants { light_bytes, ..best })?;
            if took < least * MARGIN {
                (best.light_bytes, least) = (light_bytes, took);
            }
        }
        Ok(Tuning { variants: best, cells_per_second: frame.split_cells() as f64 / seconds })
    }
}
