//! `haversack plan`.

use clap::Args;
use serde_json::json;

use super::args::{CapacityArg, SolverArgs};
use super::failure::Fallible;
use super::input::InputArgs;
use super::rule_args::RuleArgs;
use super::{output, table, text};
use crate::base::Bytes;
use crate::platform::memory::system;
use crate::{AdapterKind, Backend};

const SOFTWARE: &str =
    "; a software adapter, which is far slower than the cpu back end and says nothing of a card";

#[derive(Args)]
#[command(
    after_help = "Examples:\n  haversack plan big.txt --algorithm hirschberg --memory-limit 8GiB
  haversack plan big.txt --algorithm hirschberg --backend gpu --device-memory-limit 20GiB

A plan that does not fit this machine is still printed, with exit code 3. With --backend gpu and no
adapter, it is the plan for any card."
)]
pub struct PlanArgs {
    #[command(flatten)]
    capacity: CapacityArg,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    pub solver: SolverArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: &PlanArgs) -> Fallible {
    let solver = args.solver.builder().build()?;
    let rules = args.rules.rules(args.capacity.capacity.as_ref());
    let instance = args.input.read_one(&args.input.reader(&args.solver).defer_doubts(), &rules)?;
    instance.require_limit()?;
    let (problem, items) = (instance.problem(None).ok(), instance.model().len());
    let held = system::resident().total();
    let plan = match problem {
        Some(problem) => solver.forecast(&problem)?,
        None => solver.forecast_model(instance.model()).map_err(|error| instance.blame(error))?,
    };
    let [memory, host, limit] = [plan.memory_bytes, plan.host_bytes, plan.memory_limit]
        .map(|bytes| bytes.saturating_add(held));
    let verdict = plan.obstacle.clone().map_or(Ok(()), |obstacle| Err(obstacle.into()));
    let is_software = plan.backend == Backend::Gpu
        && solver.adapter().is_ok_and(|adapter| adapter.kind == AdapterKind::Software);
    if args.json {
        super::json::print(&json!({
            "method": plan.method,
            "backend": plan.backend.to_string(),
            "device": plan.device,
            "software": is_software,
            "items": items,
            "open_items": plan.open_items,
            "memory_bytes": memory,
            "memory_limit": limit,
            "host_bytes": host,
            "device_bytes": plan.device_bytes,
            "parked_bytes": plan.parked_bytes,
            "cells": plan.cells,
            "seconds": plan.time.map(|time| time.as_secs_f64()),
            "ceiling": plan.is_ceiling,
            "fits": plan.obstacle.is_none(),
            "obstacle": plan.obstacle.as_ref().map(ToString::to_string),
            "read_as": instance.reading(),
            "ignored": instance.ignored(),
            "warnings": instance.warnings(),
        }))?;
        return verdict;
    }
    let about = if plan.is_ceiling { "at worst about" } else { "about" };
    let mut needs = format!("{about} {} on the host, of the {} allowed", Bytes(host), Bytes(limit));
    if plan.device_bytes > 0 {
        needs += &format!(", and {} on the device", Bytes(plan.device_bytes));
    }
    if memory > host {
        needs += ", which shares the host's";
    }
    if plan.parked_bytes > 0 {
        let parked = Bytes(plan.parked_bytes);
        needs += &format!("; {parked} of the host's are rows that it has no room for");
    }
    let updates = |cells: u64| format!("{} cell updates", text::count(cells as f64));
    let time = match (plan.time, plan.cells) {
        (Some(time), Some(cells)) => {
            let hope = if plan.is_ceiling { "; pruning usually takes a small part of that" } else { "" };
            format!("{about} {} for {}{hope}", text::duration(time), updates(cells))
        }
        (None, Some(cells)) => format!("{about} {}, at a rate that cannot be measured here", updates(cells)),
        _ => "not known in advance: most instances take under a second, and --time-limit bounds the rest".into(),
    };
    let method = match plan.open_items {
        0 => plan.method.into(),
        open => format!("{}, on the {open} items that presolve leaves undecided", plan.method),
    };
    let caveat = if is_software { SOFTWARE } else { "" };
    output::print(table::fields(&[
        ("Read", format!("{}: {} items ({})", args.input.name(), items, instance.reading())),
        ("Method", method),
        ("Device", format!("{}: {}{caveat}", plan.backend, plan.device)),
        ("Memory", needs),
        ("Time", time),
        ("Fits", if verdict.is_ok() { "yes" } else { "not here" }.into()),
    ]))?;
    verdict
}
