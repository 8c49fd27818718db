//! `haversack bench`: every run is a process of its own, under the same caps, one at a time.

mod args;
mod charts;
mod contestant;
mod process;
mod report;
mod roofline;
mod series;
mod suite;
mod verdict;

use std::ffi::OsString;
use std::time::{Duration, Instant};

pub use args::BenchArgs;
use clap::Args;
use contestant::{Standing, TimeSplit};
use process::Caps;
use report::BenchReport;
use series::Runner;
use suite::Case;

use super::args::SolverArgs;
use super::failure::{Failure, Fallible};
use super::input::InputArgs;
use super::output::{self, Destination};
use super::{devices, json, terminal};
use crate::AdapterKind;
use crate::platform::memory::system;

/// The default `--total-time` of the scaling suite, whose capacities grow until memory is full.
const SCALING_TIME: Duration = Duration::from_secs(300);

/// Warns, before the runs start, if there is no GPU or one will be skipped.
fn note_missing_cards() {
    let adapters = crate::adapters();
    if adapters.iter().all(|adapter| adapter.kind == AdapterKind::Software) {
        let why = devices::why_no_card();
        terminal::note(&format!("warning: there is no card to measure: {why}"));
    }
    for (index, why) in adapters.iter().filter_map(|it| Some((it.index, it.restriction.as_ref()?)))
    {
        terminal::note(&format!("gpu {index} is measured only if --adapter may take it: {why}"));
    }
}

pub fn run(args: &BenchArgs, relaunch: &[OsString]) -> Fallible {
    let (started, is_scaling) = (Instant::now(), args.is_scaling());
    if !is_scaling && args.items.len() + args.capacity.len() > 0 {
        return Err(Failure::Usage(
            "--items and --capacity size the scaling suite, and no other".into(),
        ));
    }
    let contestants = contestant::list(args, relaunch)?;
    if is_scaling && args.backend.is_empty() {
        note_missing_cards();
    }
    let memory = args.memory_limit.unwrap_or(system::room().bytes / 2);
    let caps = Caps { time: args.time_limit, memory };
    let cannot = |error: std::io::Error| {
        Failure::Usage(format!("cannot use the folder {}: {error}", args.output.display()))
    };
    std::fs::create_dir_all(&args.output).map_err(cannot)?;
    let json_file = Destination::new(&args.output.join("bench.json"), None)?;
    let cases = if args.files.is_empty() {
        args.suite.cases(&args.items, &args.capacity)
    } else {
        args.files.iter().map(|path| Case::from_file(path)).collect()
    };
    let mut report = BenchReport::new(&contestants, caps)?;

    let total_time =
        args.total_time.or((is_scaling && args.capacity.is_empty()).then_some(SCALING_TIME));
    let finished = terminal::winding_down(|| {
        let scratch = tempfile::tempdir().map_err(cannot)?;
        let deadline = total_time.and_then(|time| started.checked_add(time));
        Runner { relaunch, scratch: scratch.path(), repeat: args.repeat, deadline }
            .run(&cases, &mut report)
    });

    let mut figures = report.json();
    figures["backends"] = serde_json::json!(roofline::all(&report));
    json_file.write(|out| json::write(&figures, out))?;
    for (name, chart) in
        charts::all(&report, if is_scaling { "strongly correlated" } else { "activations" })
    {
        let svg = chart.svg()?;
        Destination::new(&args.output.join(name), None)?
            .write(|out| out.write_all(svg.as_bytes()))?;
    }
    if args.json {
        json::print(&figures)?;
    } else {
        let (tables, folder) =
            (report.tables() + &roofline::tables(&report), args.output.display());
        let verdict = verdict::sentences(&report);
        output::print(format!("{tables}\n\nJSON and charts are in {folder}{verdict}"))?;
    }
    finished?;
    match report.rows.iter().find(|row| row.is_ours && row.verdict == Standing::Wrong) {
        Some(row) => Err(Failure::Other(format!(
            "{} disagreed with the CPU on {}; please report this",
            row.solver, row.case
        ))),
        None => Ok(()),
    }
}

#[derive(Args)]
pub struct RunArgs {
    /// Open the device and compile its kernels first, and time that separately
    #[arg(long)]
    warm: bool,
    /// Solve this many times, and print a line for each
    #[arg(long, default_value_t = 1)]
    runs: u32,
    /// Solve with each of the GPU's kernel variants in turn
    #[arg(long)]
    every_variant: bool,
    #[command(flatten)]
    pub solver: SolverArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// `bench-run`: solves one file, and prints the JSON that a peer would, plus our own counters.
pub fn run_one(args: &RunArgs) -> Fallible {
    let instance = args.input.read_one(&args.input.reader(&args.solver), &Default::default())?;
    let problem = instance.problem(None)?;
    let (mut solver, started) = (args.solver.builder().build()?, Instant::now());
    solver.setup.options.is_timed = true;
    let plan = args.warm.then(|| solver.plan(&problem)).transpose()?;
    // Free the buffers, so that the first solve pays for allocating them, as a user's does.
    solver.release_memory();
    let variants = if args.every_variant { solver.variant_names()? } else { Vec::new() };
    for index in 0..variants.len().max(1) {
        solver.setup.options.walk = variants.get(index).cloned();
        if args.warm {
            solver.warm_up()?;
        }
        let startup = started.elapsed();
        for _ in 0..args.runs {
            let solution = solver.solve(&problem)?;
            let (stats, traffic) = (solution.stats(), solution.stats().traffic);
            output::print(serde_json::json!({
                "value": solution.value().to_string(),
                "status": solution.status().to_string(),
                "kernels": variants.get(index),
                "backend": stats.backend.to_string(),
                "seconds": stats.elapsed.as_secs_f64(),
                "startup_seconds": startup.as_secs_f64(),
                "peak_bytes": system::peak_resident().unwrap_or(stats.peak_bytes),
                "cells": stats.cells,
                "device_cells": traffic.cells,
                "device_bytes": traffic.bytes,
                "least_device_bytes": traffic.least_bytes,
                "device_memory_bytes": plan.as_ref().map_or(0, |plan| plan.device_bytes),
                "parked_bytes": plan.as_ref().map_or(0, |plan| plan.parked_bytes),
                "dispatches": traffic.dispatches,
                "round_trips": traffic.round_trips,
                "buffers": traffic.buffers,
                "time_split": traffic.times.map(|times| TimeSplit::new(times, stats.elapsed)),
            }))?;
        }
    }
    Ok(())
}
