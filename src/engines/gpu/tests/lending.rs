//! A device that the application lends.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{set_rig, stubborn_case};
use crate::engines::gpu::adapter;
use crate::engines::gpu::faults::{InjectedFault, Rig};
use crate::platform::lock;
use crate::{Algorithm, Backend, Error, Solver, SolverBuilder};

fn lend(required_limits: wgpu::Limits) -> (wgpu::Device, SolverBuilder) {
    let (_, handle) = adapter::select(None).unwrap();
    let _opening = lock(&adapter::OPENING);
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    let (device, queue) = pollster::block_on(handle.request_device(&descriptor)).unwrap();
    let builder = Solver::builder().algorithm(Algorithm::Hirschberg).backend(Backend::Gpu);
    (device.clone(), builder.wgpu_31_device(device, queue))
}

#[test]
fn a_lent_device_keeps_its_owners_handlers() {
    let (device, builder) = lend(wgpu::Limits::default());
    let (errors, losses) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicU32::new(0)));
    let (on_error, on_loss) = (errors.clone(), losses.clone());
    device.on_uncaptured_error(Arc::new(move |_| _ = on_error.fetch_add(1, Relaxed)));
    device.set_device_lost_callback(move |_, _| _ = on_loss.fetch_add(1, Relaxed));
    let (solver, case) = (builder.clone().build().unwrap(), stubborn_case());

    // Our error stays ours, and the device is good for the next solve.
    set_rig(&solver, Rig::with_fault(InjectedFault::Invalid, 1));
    assert!(matches!(solver.solve(&case.problem()), Err(Error::DeviceFailed(_))));
    assert!(case.assert_solved_by(&solver, case.reference()).stats().traffic.cells > 0);
    drop(solver);
    assert_eq!((errors.load(Relaxed), losses.load(Relaxed)), (0, 0));

    // The owner's error is the owner's, and does not fail a solve.
    let solver = builder.build().unwrap();
    case.assert_solved_by(&solver, case.reference());
    let usage = wgpu::BufferUsages::empty();
    _ = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage,
        mapped_at_creation: false,
    });
    case.assert_solved_by(&solver, case.reference());
    assert_eq!(errors.load(Relaxed), 1);

    device.destroy();
    for _ in 0..2 {
        assert!(matches!(solver.solve(&case.problem()), Err(Error::DeviceFailed(_))));
    }
    let _ = device.poll(wgpu::PollType::Poll);
    assert_eq!((errors.load(Relaxed), losses.load(Relaxed)), (1, 1));
}

#[test]
fn a_lent_device_that_cannot_run_the_kernels_is_refused() {
    let (_, builder) = lend(wgpu::Limits::downlevel_defaults());
    let error = builder.clone().build().unwrap().solve(&stubborn_case().problem()).unwrap_err();
    assert!(
        matches!(&error, Error::NoDevice(why) if why.contains("max_storage_buffers")),
        "{error}"
    );
    assert!(matches!(builder.adapter("0").build(), Err(Error::InvalidArgument(_))));
}
