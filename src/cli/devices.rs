//! `haversack devices`.

use clap::Args;
use serde_json::json;

use super::failure::Fallible;
use super::{output, table};
use crate::base::Bytes;
use crate::platform::memory::system;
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

pub fn run(args: &DevicesArgs) -> Fallible {
    let (cpu, memory, adapters) =
        (Solver::new().setup.cpu.name(), system::room().bytes, crate::adapters());
    let no_card =
        adapters.iter().all(|adapter| adapter.kind == AdapterKind::Software).then(why_no_card);
    if args.json {
        let describe = |adapter: &Adapter| {
            let Adapter { index, name, kind, api, driver, max_binding_bytes, restriction } =
                adapter;
            json!({"index": index, "name": name, "kind": kind.to_string(), "api": api, "driver": driver, "max_binding_bytes": max_binding_bytes, "restriction": restriction})
        };
        let adapters: Vec<_> = adapters.iter().map(describe).collect();
        return super::json::print(
            &json!({"cpu": cpu, "available_bytes": memory, "adapters": adapters, "no_card": no_card}),
        );
    }
    let mut rows = vec![vec!["cpu".to_owned(), format!("{cpu}, {} available", Bytes(memory))]];
    for Adapter { index, name, kind, api, driver, restriction, .. } in &adapters {
        let caveat = match restriction {
            Some(why) => format!("; auto never picks it: {why}"),
            None if *kind == AdapterKind::Software => "; auto never picks it".into(),
            None => String::new(),
        };
        rows.push(vec![format!("gpu {index}"), format!("{name}: {kind}, {api}, {driver}{caveat}")]);
    }
    rows.extend(no_card.map(|why| vec!["card".into(), format!("none: {why}")]));
    output::print(table::table(&rows, 2))
}

pub fn why_no_card() -> String {
    #[cfg(feature = "gpu")]
    return crate::engines::gpu::why_no_card();
    #[cfg(not(feature = "gpu"))]
    "built without the gpu feature".into()
}
