//! `haversack devices`.

use clap::Args;
use serde_json::json;

use super::failure::Outcome;
use super::output;
use crate::memory::{Bytes, system};
use crate::{Adapter, AdapterKind, Solver};

#[derive(Args)]
#[command(
    after_help = "Example:\n  haversack devices\n  haversack solve big.txt --backend gpu --adapter 0"
)]
pub struct DevicesArgs {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &DevicesArgs) -> Outcome {
    let (cpu, memory, adapters) =
        (Solver::new().cpu.name(), system::available(), crate::adapters());
    if args.json {
        let describe = |adapter: &Adapter| {
            let Adapter { index, name, kind, api, driver, max_binding_bytes } = adapter;
            json!({"index": index, "name": name, "kind": kind.to_string(), "api": api, "driver": driver, "max_binding_bytes": max_binding_bytes})
        };
        let adapters: Vec<_> = adapters.iter().map(describe).collect();
        return output::print(output::json(
            &json!({"cpu": cpu, "available_bytes": memory, "adapters": adapters}),
        ));
    }
    let mut rows = vec![vec!["cpu".to_owned(), format!("{cpu}, {} available", Bytes(memory))]];
    for Adapter { index, name, kind, api, driver, .. } in &adapters {
        let caveat = if *kind == AdapterKind::Software { "; auto never picks it" } else { "" };
        rows.push(vec![format!("gpu {index}"), format!("{name}: {kind}, {api}, {driver}{caveat}")]);
    }
    if adapters.is_empty() {
        let why = if cfg!(feature = "gpu") {
            "no Vulkan, Metal or DX12 driver has an adapter"
        } else {
            "built without the gpu feature"
        };
        rows.push(vec!["gpu".into(), format!("none: {why}")]);
    }
    output::print(output::table(&rows, 2))
}
