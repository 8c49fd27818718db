//! Each back end's cell updates per second against its memory bandwidth, and each kernel's rate.

use serde::Serialize;
use serde_json::json;

use super::contestant::{BenchSettings, Contestant, TimeSplit};
use super::report::{BenchReport, BenchRow, time};
use super::suite::Growth;
use crate::base::Bytes;
use crate::cli::table::table;
use crate::cli::text::count;
use crate::{AdapterKind, Algorithm, Backend, Calibration, KernelRate};

/// Memory traffic for one cell update on the CPU: a 4-byte read and a 4-byte write.
const CPU_BYTES_PER_CELL: f64 = 8.0;

/// One back end, on its longest run.
#[derive(Serialize)]
pub struct Roofline<'a> {
    solver: &'a str,
    device: &'a str,
    software: bool,
    kernels: &'a str,
    #[serde(serialize_with = "rates")]
    variants: &'a [KernelRate],
    case: &'a str,
    cells: u64,
    device_cells: u64,
    cells_per_second: f64,
    copy_bytes_per_second: f64,
    bytes_per_cell: f64,
    share_of_roofline: f64,
    /// On a GPU, the two figures above if a perfect cache let each cell be read once per pass.
    least_bytes_per_cell: Option<f64>,
    least_share_of_roofline: Option<f64>,
    peak_bytes: u64,
    dispatches: u64,
    round_trips: u64,
    time_split: Option<TimeSplit>,
    startup_seconds: f64,
    /// The least capacity from which it beats the CPU: without its start-up time, and with it.
    overtakes_cpu_at: Option<f64>,
    overtakes_cpu_cold_at: Option<f64>,
}

fn rates<S: serde::Serializer>(all: &[KernelRate], serializer: S) -> Result<S::Ok, S::Error> {
    let rate =
        |it: &KernelRate| json!({"kernel": it.kernel, "cells_per_second": it.cells_per_second});
    serializer.collect_seq(all.iter().map(rate))
}

/// The contestant that runs Hirschberg's algorithm on the CPU.
pub fn dense_cpu<'a>(report: &BenchReport<'a>) -> Option<&'a Contestant> {
    let is_dense_cpu = |settings: &BenchSettings| {
        (settings.algorithm, settings.backend) == (Algorithm::Hirschberg, Backend::Cpu)
    };
    report.contestants.iter().find(|it| it.settings.as_ref().is_some_and(is_dense_cpu))
}

/// The capacity from which `gpu` stays ahead of the CPU, in the first series of growing capacities.
pub fn overtakes_at(report: &BenchReport<'_>, gpu: &Contestant, is_cold: bool) -> Option<f64> {
    let cpu = dense_cpu(report)?;
    let is_ahead = |row: &&BenchRow| {
        let startup = if is_cold { row.counts.startup_seconds } else { 0.0 };
        let theirs = report.same_case(cpu, row).and_then(|cpu| cpu.seconds);
        row.seconds.unwrap_or(f64::MAX) + startup < theirs.unwrap_or(report.caps.time.as_secs_f64())
    };
    let group = &report.rows.iter().find(|row| row.growth == Some(Growth::Capacity))?.group;
    let series = report.rows_of(gpu).filter(|row| &row.group == group && row.seconds.is_some());
    series.rev().take_while(is_ahead).last().map(|row| row.capacity)
}

fn roofline<'a>(
    report: &'a BenchReport<'_>,
    contestant: &'a Contestant,
    calibration: &'a Calibration,
) -> Option<Roofline<'a>> {
    let adapter = contestant.adapter();
    // Prefer a run that fit on the GPU. One that spilled to the host measures the bus instead.
    let finished = report.rows_of(contestant).filter(|row| row.seconds.is_some());
    let row = finished.max_by_key(|row| (row.counts.parked_bytes == 0, row.counts.cells))?;
    let (counts, seconds) = (row.counts, row.seconds?);
    let (cells, bytes) = match adapter {
        Some(_) => (counts.device_cells as f64, counts.device_bytes as f64),
        None => (counts.cells as f64, counts.cells as f64 * CPU_BYTES_PER_CELL),
    };
    let least_bytes = adapter.map(|_| counts.least_device_bytes as f64);
    let share = |bytes: f64| bytes / seconds / calibration.copy_bytes_per_second;

    Some(Roofline {
        solver: &contestant.name,
        device: &calibration.device,
        software: adapter.is_some_and(|adapter| adapter.kind == AdapterKind::Software),
        kernels: &calibration.kernels,
        variants: &calibration.variants,
        case: &row.case,
        cells: counts.cells,
        device_cells: counts.device_cells,
        cells_per_second: cells / seconds,
        copy_bytes_per_second: calibration.copy_bytes_per_second,
        bytes_per_cell: bytes / cells.max(1.0),
        share_of_roofline: share(bytes),
        least_bytes_per_cell: least_bytes.map(|bytes| bytes / cells.max(1.0)),
        least_share_of_roofline: least_bytes.map(share),
        peak_bytes: row.peak_bytes,
        dispatches: counts.dispatches,
        round_trips: counts.round_trips,
        time_split: counts.time_split,
        startup_seconds: counts.startup_seconds,
        overtakes_cpu_at: adapter.and_then(|_| overtakes_at(report, contestant, false)),
        overtakes_cpu_cold_at: adapter.and_then(|_| overtakes_at(report, contestant, true)),
    })
}

pub fn all<'a>(report: &'a BenchReport<'_>) -> Vec<Roofline<'a>> {
    let measured = report.contestants.iter().zip(&report.calibrations);
    measured
        .filter_map(|(contestant, calibration)| roofline(report, contestant, calibration.as_ref()?))
        .collect()
}

/// A back end's column of the table, with each cell's label.
fn column(found: &Roofline<'_>) -> [(&'static str, String); 15] {
    let on_gpu = |text: String| if found.device_cells > 0 { text } else { "-".into() };
    let from = |capacity: Option<f64>| on_gpu(capacity.map_or("not in this run".into(), count));
    let traffic = |bytes: f64, share: f64| format!("{bytes:.2}, {:.0}%", 100.0 * share);
    let least = found.least_bytes_per_cell.zip(found.least_share_of_roofline);
    let split =
        |it: TimeSplit| [it.kernels, it.allocation, it.transfers, it.waiting].map(time).join(", ");
    [
        ("", found.solver.into()),
        ("device", found.device.into()),
        ("longest run", found.case.into()),
        ("its cell updates", count(found.cells as f64)),
        ("of those, on the device", on_gpu(count(found.device_cells as f64))),
        ("cell updates/s", count(found.cells_per_second)),
        ("copy bandwidth", format!("{:.1} GB/s", found.copy_bytes_per_second / 1e9)),
        (
            "bytes for each update, share of that",
            traffic(found.bytes_per_cell, found.share_of_roofline),
        ),
        (
            "the same, with a perfect cache",
            least.map_or("-".into(), |(bytes, share)| traffic(bytes, share)),
        ),
        ("peak memory", Bytes(found.peak_bytes).to_string()),
        ("dispatches, round trips", on_gpu(format!("{}, {}", found.dispatches, found.round_trips))),
        ("kernels, allocation, transfers, waiting", found.time_split.map_or("-".into(), split)),
        ("start-up", on_gpu(time(found.startup_seconds))),
        ("overtakes the CPU at W", from(found.overtakes_cpu_at)),
        ("the same, with start-up", from(found.overtakes_cpu_cold_at)),
    ]
}

/// The roofline and kernel tables. Empty unless Hirschberg's algorithm was run.
pub fn tables(report: &BenchReport<'_>) -> String {
    let rooflines = all(report);
    let columns: Vec<_> = rooflines.iter().map(column).collect();
    let Some(first) = columns.first() else { return String::new() };
    let row = |index: usize| {
        let cells = columns.iter().map(|column| column[index].1.clone());
        [first[index].0.to_owned()].into_iter().chain(cells).collect()
    };
    let mut text = format!("\n\n{}", table(&Vec::from_iter((0..first.len()).map(row)), usize::MAX));
    text += "\nA share above 100% means that caches served part of the traffic.";
    for found in rooflines.iter().filter(|found| !found.variants.is_empty()) {
        let header = vec![format!("kernel variants on {}", found.device), "cell updates/s".into()];
        let rate = |it: &KernelRate| vec![it.kernel.clone(), count(it.cells_per_second)];
        let rows = Vec::from_iter([header].into_iter().chain(found.variants.iter().map(rate)));
        let (rates, kernels) = (table(&rows, 1), found.kernels);
        text += &format!("\n\n{rates}\nA solve long enough to repay tuning takes {kernels}.");
    }
    text
}
