//! Lends the solver an application's own device: `cargo run --example lend --features wgpu-31`.

use std::sync::Arc;

use haversack::{Algorithm, Backend, Problem, Solver};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The application's side: it has a device already, with its own handler.
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    device.on_uncaptured_error(Arc::new(|error| eprintln!("the application's own error: {error}")));

    let solver = Solver::builder()
        .wgpu_31_device(device.clone(), queue.clone())
        .device_memory_limit(512 << 20)
        .backend(Backend::Gpu)
        .algorithm(Algorithm::Hirschberg)
        .build()?;
    let solution =
        solver.solve(&Problem::new([60, 100, 120], [10_001, 20_000, 30_000], 50_000)?)?;
    let stats = solution.stats();
    println!("{}, from {} updates on {}", solution.value(), stats.traffic.cells, stats.device);
    Ok(())
}
