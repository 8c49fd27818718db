//! Those that need a device run on any adapter, and fail if there is none: lavapipe will do.

mod failures;
mod kernels;
#[cfg(feature = "wgpu-31")]
mod lending;
mod placement;
mod pooling;
mod recordings;
mod sources;
mod vulkan;

use std::sync::Arc;

use super::Card;
use super::faults::Rig;
use crate::Solver;
use crate::platform::lock;
use crate::testing::Case;

fn card_of(solver: &Solver) -> Arc<Card> {
    solver.setup.gpu.card().expect("GPU tests need an adapter; scripts/test.sh installs one")
}

fn set_rig(solver: &Solver, rig: Rig) {
    *lock(&card_of(solver).device.rig) = rig;
}

/// Lets `auto` consider any adapter, at these cell updates a second.
fn give_rates(solver: &mut Solver, cpu: f64, gpu: f64) {
    solver.setup.trusts_software = true;
    solver.setup.host_rate = cpu.into();
    card_of(solver).default_rate.set(gpu).unwrap();
}

/// Sends every frame to the device, however small.
fn offload_everything(solver: &mut Solver) {
    (solver.setup.cutoffs.items, solver.setup.cutoffs.cells) = (0, 0);
}

/// Hard enough that every algorithm computes rows.
fn stubborn_case() -> Case {
    let weights: Vec<u64> = (1..=36).map(|index| 2000 + index * index * 37 % 1999).collect();
    Case {
        values: weights.iter().map(|&weight| weight + 900 + weight % 3 * 200).collect(),
        weights,
        capacity: 50_001,
    }
}
