//! Times kernel variants on the user's own adapter, each after it has passed the self-test.

use std::time::Instant;

use super::device::{Device, STORAGE};
use super::engine::GpuEngine;
use super::kernels::{COPY_VECTORS, GROUP, Kernel, LIGHT_BYTES, Variants, WALKS};
use super::params::{CopyJob, Job};
use super::stream::Stream;
use super::update::Launch;
use crate::KernelRate;
use crate::base::Flow;
use crate::dense::{Engine, Frame, Task, Width};
use crate::engines::reference::Reference;
use crate::platform::Host;

/// A trial must run at least this long to be told from noise, unless its rows are at their largest.
const LEAST_SECONDS: f64 = 0.02;
/// The largest row or buffer in a trial: far larger than any card's cache.
const MOST_TRIAL_BYTES: u64 = 512 << 20;
/// A variant replaces the best so far only if it is faster by this factor, to ignore noise.
const MARGIN: f64 = 1.03;
/// The weights of a trial of the light kernel go up to this.
const LIGHT_WEIGHT: u64 = 200;

#[derive(Clone, Debug)]
pub(super) struct Tuning {
    pub variants: Variants,
    pub cells_per_second: f64,
    pub trials: Vec<KernelRate>,
}

/// A trial whose items total about twice `cells`, spaced in weight as a few thousand would be.
fn heavy_frame(cells: u64) -> Frame {
    Frame::trial(cells, 192, 1, |index| cells / 128 + index * (cells / 32_768 + 1))
}

/// A trial of light items that total about twice `cells`.
fn light_frame(cells: u64) -> Frame {
    Frame::trial(cells, 4 * cells / LIGHT_WEIGHT, 1, |index| 1 + index * 37 % LIGHT_WEIGHT)
}

/// Light items and then heavy ones, far enough apart for every shape of walk.
fn test_frame(width: Width) -> Frame {
    let value_scale = if width == Width::Narrow { 1 } else { 0x1_9e37_79b9 };
    Frame::trial(24_000, 40, value_scale, |index| {
        if index < 16 { 1 + 11 * index } else { 1500 + 19 * index }
    })
}

pub(super) struct Tuner<'a> {
    pub device: &'a Device,
    pub device_limit: Option<u64>,
    pub host: Host<'a>,
}

impl Tuner<'_> {
    fn engine(&self, frame: &Frame, task: Task, variants: Variants) -> Flow<GpuEngine<'_>> {
        let sharding = self.device.sharding(frame, task, self.device_limit);
        GpuEngine::new(self.device, sharding, variants, self.host)
    }

    /// Fails the device unless every cell of a short row matches the reference. The checksum
    /// cannot catch a driver that computes a consistent row, but a wrong one.
    pub fn self_test(&self, variants: Variants, width: Width) -> Flow<()> {
        let (frame, Host { memory, watch, .. }) = (test_frame(width), self.host);
        let cells: Vec<u64> = (0..frame.row_cells()).collect();
        let found = self.engine(&frame, Task::Sweep, variants)?.values(&frame, &cells)?;
        if found != (Reference { memory, watch }).values(&frame, &cells)? {
            return Err(self.device.fail(format!("it failed the self-test of {variants}")).into());
        }
        Ok(())
    }

    /// Each variant's cell updates a second on `frame`, as the best of three runs.
    fn rates(&self, frame: &Frame, all: &[Variants]) -> Flow<Vec<f64>> {
        let mut engine = self.engine(frame, Task::Hirschberg, Variants::default())?;
        let mut rate = |variants| {
            engine.variants = variants;
            let started = Instant::now();
            engine.split(std::slice::from_ref(frame))?;
            Flow::Ok(frame.split_cells() as f64 / started.elapsed().as_secs_f64())
        };
        // The first run may pay for buffers and pipelines.
        all.iter()
            .map(|&variants| Ok(rate(variants)?.max(rate(variants)?).max(rate(variants)?)))
            .collect()
    }

    /// A trial that is long enough for this device, and the default variants' rate on it.
    pub fn default_rate(&self) -> Flow<(Frame, f64)> {
        self.self_test(Variants::default(), Width::Narrow)?;
        // A trial holds up to four rows of four-byte cells, and a little more.
        let room = self.device.room(self.device_limit).min(4 * MOST_TRIAL_BYTES);
        let most_cells =
            if self.device.shares_memory() { self.host.memory.room(room) } else { room } / 20;
        let mut cells = most_cells.clamp(1 << 12, 1 << 16);
        loop {
            let frame = heavy_frame(cells);
            let rate = self.rates(&frame, &[Variants::default()])?[0];
            if frame.split_cells() as f64 / rate >= LEAST_SECONDS || cells >= most_cells {
                return Ok((frame, rate));
            }
            cells = (16 * cells).min(most_cells);
        }
    }

    pub fn tune(&self) -> Flow<Tuning> {
        let (heavy, _) = self.default_rate()?;
        let mut trials = Vec::new();
        let mut fastest = |frame: &Frame, all: Vec<Variants>, name: fn(&Variants) -> String| {
            all.iter().try_for_each(|&variants| self.self_test(variants, Width::Narrow))?;
            let rates = self.rates(frame, &all)?;
            trials.extend(all.iter().zip(&rates).map(|(variants, &cells_per_second)| KernelRate {
                kernel: name(variants),
                cells_per_second,
            }));
            let faster = |best, next| if rates[next] > rates[best] * MARGIN { next } else { best };
            let best = (0..all.len()).fold(0, faster);
            Flow::Ok((all[best], rates[best]))
        };
        let walks = WALKS.map(|walk| Variants { walk, ..Variants::default() });
        let (best, cells_per_second) =
            fastest(&heavy, walks.into(), |variants| variants.walk.to_string())?;

        let tiles = LIGHT_BYTES.map(|light_bytes| Variants { light_bytes, ..best });
        let tiles = tiles.into_iter().filter(|tile| self.device.has_room_for(tile)).collect();
        let name = |variants: &Variants| match variants.light_bytes {
            0 => "light items, walked".into(),
            bytes => format!("light bytes={bytes}"),
        };
        let (variants, _) = fastest(&light_frame(heavy.capacity.isqrt() * 64), tiles, name)?;
        Ok(Tuning { variants, cells_per_second, trials })
    }

    /// Bytes read plus bytes written for each second of copying between two large buffers.
    pub fn copy_bandwidth(&self) -> Flow<f64> {
        let device = self.device;
        device.guard(|| {
            let room = device.room(self.device_limit) / 2;
            let size = device.most_shard_bytes.min(MOST_TRIAL_BYTES).min(room) / 16 * 16;
            let mut stream = Stream::new(device, self.host, vec![size; 2])?;
            let (from, to) =
                (stream.buffers.hold(size, STORAGE)?, stream.buffers.hold(size, STORAGE)?);
            let vectors = (size / 16) as u32;
            let groups = vectors.div_ceil(GROUP * COPY_VECTORS);
            let launch =
                Launch::new(Kernel::Copy, Job::Copy(CopyJob { vectors }), groups, 2 * size);
            let bindings = [Some(from), None, None, Some(to), None, None];
            let mut time = |copies: u32| {
                let started = Instant::now();
                (0..copies).try_for_each(|_| stream.dispatch(&mut [launch], bindings.clone()))?;
                stream.finish().map(|()| started.elapsed().as_secs_f64() / f64::from(copies))
            };
            // The first copy pays for zeroing the buffers.
            time(1)?;
            let copies = (0.05 / time(1)?).clamp(2.0, 256.0) as u32;
            Ok(2.0 * size as f64 / time(copies)?.min(time(copies)?))
        })
    }
}
