//! `haversack plan`.

use clap::Args;
use serde_json::json;

use super::args::{CapacityArg, InputArgs, SolverArgs};
use super::failure::Outcome;
use super::{output, terminal};
use crate::memory::{Bytes, system};

#[derive(Args)]
#[command(
    after_help = "Example:\n  haversack plan big.txt --algorithm hirschberg --memory-limit 8GiB"
)]
pub struct PlanArgs {
    #[command(flatten)]
    capacity: CapacityArg,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: &PlanArgs) -> Outcome {
    let solver = args.solver.builder().build()?;
    let instance = args.input.read_one(&args.solver)?;
    let problem = instance.problem(args.capacity.capacity)?;
    let held = system::resident();
    let plan = solver.plan(&problem)?;
    let (memory, limit) = (plan.memory_bytes + held, plan.memory_limit + held);
    if args.json {
        return output::print(output::json(&json!({
            "method": plan.method,
            "backend": plan.backend.to_string(),
            "device": plan.device,
            "items": problem.len(),
            "open_items": plan.open_items,
            "memory_bytes": memory,
            "memory_limit": limit,
            "device_bytes": plan.device_bytes,
            "cells": plan.cells,
            "seconds": plan.time.map(|time| time.as_secs_f64()),
            "ceiling": plan.is_ceiling,
            "read_as": instance.reading(),
        })));
    }
    let about = if plan.is_ceiling { "at worst about" } else { "about" };
    let on_device = if plan.device_bytes > 0 {
        format!(", and {} on the device", Bytes(plan.device_bytes))
    } else {
        String::new()
    };
    let time = match plan.time.zip(plan.cells) {
        Some((time, cells)) => {
            let hope = if plan.is_ceiling { "; pruning usually takes a small part of that" } else { "" };
            format!("{about} {} for {} cell updates{hope}", terminal::duration(time), terminal::count(cells as f64))
        }
        None => "not known in advance: most instances take under a second, and --time-limit bounds the rest".into(),
    };
    output::print(output::fields(&[
        (
            "Read",
            format!("{}: {} items ({})", args.input.name(), problem.len(), instance.reading()),
        ),
        ("Method", format!("{}, on {} open items", plan.method, plan.open_items)),
        ("Device", format!("{}: {}", plan.backend, plan.device)),
        ("Memory", format!("{about} {} of the {} allowed{on_device}", Bytes(memory), Bytes(limit))),
        ("Time", time),
    ]))
}
