//! Short measurements of the host's speed.

use super::setup::Setup;
use crate::base::{Flow, unless_full};
use crate::dense::{Engine, Frame};
use crate::engines::cpu::CpuEngine;
use crate::engines::reference::Reference;
use crate::platform::{Host, Instant, Watch};
use crate::{Backend, Calibration};

const TRIAL_ITEMS: u64 = 96;
const TRIAL_CELLS: u64 = 8 << 20;
const COPY_BYTES: u64 = 256 << 20;

/// Cell updates a second, measured by splitting a trial frame of `cells` cells.
fn rate(engine: &mut dyn Engine, cells: u64, watch: &Watch<'_>) -> Flow<f64> {
    let weight = |index| cells / TRIAL_ITEMS + index * (cells / 4096) + 1;
    let frame = [Frame::trial(cells, TRIAL_ITEMS, 1, weight)];
    let mut best = 0f64;
    // The first run pays for threads and fresh pages.
    for _ in 0..2 {
        let (started, before) = (Instant::now(), watch.cells());
        engine.split(&frame)?;
        best = best.max((watch.cells() - before) as f64 / started.elapsed().as_secs_f64());
    }
    Ok(best)
}

/// The time for this many cell updates. It is infinite if there was no memory to measure the rate.
pub(super) fn seconds(cells: f64, rate: Flow<f64>) -> Flow<f64> {
    Ok(unless_full(rate)?.map_or(f64::INFINITY, |rate| cells / rate))
}

/// The host back end's rate on 32-bit cells, measured once for each solver.
pub(super) fn host_rate(setup: &Setup, host: Host<'_>) -> Flow<f64> {
    let known = if host.workers.is_taken() { &setup.lone_host_rate } else { &setup.host_rate };
    if let Some(rate) = known.get() {
        return Ok(*rate);
    }
    let (memory, watch) = (host.memory, &host.watch.aside());
    let cells = (memory.room(32 * TRIAL_CELLS) / 32).max(1024);
    let rate = match setup.options.backend {
        Backend::Reference => rate(&mut Reference { memory, watch }, cells / 32, watch)?,
        _ => rate(&mut CpuEngine::new(&setup.cpu, 0, memory, watch), cells, watch)?,
    };
    Ok(*known.get_or_init(|| rate))
}

fn copy_bandwidth(Host { memory, watch, workers }: Host<'_>) -> Flow<f64> {
    let bytes = memory.room(2 * COPY_BYTES) as usize / 2;
    let (mut lease, mut from, mut to) = (memory.empty_lease(), Vec::new(), Vec::new());
    lease.reserve(&mut from, bytes)?;
    lease.reserve(&mut to, bytes)?;
    from.resize(bytes, 1u8);
    to.resize(bytes, 2u8);
    let (part, mut least) = (bytes.div_ceil(workers.count()).max(1), f64::INFINITY);
    for _ in 0..3 {
        let started = Instant::now();
        workers.try_map(to.chunks_mut(part).zip(from.chunks(part)), |(to, from)| {
            std::hint::black_box(to).copy_from_slice(from);
            watch.poll()
        })?;
        least = least.min(started.elapsed().as_secs_f64());
    }
    Ok(2.0 * bytes as f64 / least)
}

pub(crate) fn calibrate(setup: &Setup, host: Host<'_>, device: String) -> Flow<Calibration> {
    Ok(Calibration {
        kernels: device.clone(),
        device,
        cells_per_second: host_rate(setup, host)?,
        copy_bytes_per_second: copy_bandwidth(host)?,
        variants: Vec::new(),
    })
}
