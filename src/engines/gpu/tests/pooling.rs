//! Buffers that are made late, kept for the next solve, and given back.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{card_of, offload_everything, set_rig, stubborn_case};
use crate::engines::gpu::device::STORAGE;
use crate::engines::gpu::faults::{InjectedFault, Rig};
use crate::engines::gpu::pool::{ALWAYS_KEPT_BYTES, MOST_IDLE};
use crate::testing::{Case, solver};
use crate::{Algorithm, Backend, Control, Solver};

/// The buffers that each of two solves creates.
fn created(solver: &Solver, case: &Case) -> [u64; 2] {
    let solve = || case.assert_solved_by(solver, case.reference()).stats().traffic.buffers;
    [solve(), solve()]
}

#[test]
fn a_second_solve_creates_and_frees_nothing() {
    let case = stubborn_case();
    for (algorithm, shard_bytes, limit) in [
        (Algorithm::Hirschberg, None, None),
        (Algorithm::Hirschberg, Some(40_000), None),
        (Algorithm::Hirschberg, None, Some(150_000)),
        (Algorithm::Table, None, None),
    ] {
        let mut solver = solver(algorithm, Backend::Gpu);
        offload_everything(&mut solver);
        solver.setup.options.device_memory_limit = limit;
        set_rig(&solver, Rig { shard_bytes, ..Rig::default() });
        let [first, second] = created(&solver, &case);
        assert!(first > 0 && second == 0, "{first}, then {second}: {shard_bytes:?}, {limit:?}");
        let kept = card_of(&solver).device.pool.bytes();
        assert_eq!(created(&solver, &case), [0, 0]);
        assert_eq!(card_of(&solver).device.pool.bytes(), kept);

        solver.release_memory();
        assert_eq!(card_of(&solver).device.pool.bytes(), 0);
        assert_eq!(created(&solver, &case), [first, 0]);
    }
}

#[test]
fn rows_are_allocated_only_as_they_grow() {
    let (solver, case) = (solver(Algorithm::Hirschberg, Backend::Gpu), stubborn_case());
    let rig = || Rig { shard_bytes: Some(8000), ..Rig::default() };
    set_rig(&solver, rig());
    let all = created(&solver, &case)[0];
    solver.release_memory();
    // This strikes the second update, when the row is four shards long at most.
    set_rig(&solver, Rig { fault: Some((InjectedFault::Panic, 0)), ..rig() });
    let card = card_of(&solver);
    assert!(solver.solve(&case.problem()).is_err());
    let kept = card.device.pool.take_all();
    let rows = kept.iter().filter(|buffer| (4000..=8000).contains(&buffer.size())).count();
    assert!(rows <= 5 && all > 25, "{rows} rows, and {all} buffers in the end");
}

#[test]
fn rows_of_another_size_are_freed_before_a_solve_makes_its_own() {
    let solver = solver(Algorithm::Hirschberg, Backend::Gpu);
    let device = &card_of(&solver).device;
    let keep_a_row =
        || device.pool.put(&device.device, Vec::from_iter(device.try_buffer(3 << 20, STORAGE, 0)));
    keep_a_row();
    let at_start = Mutex::new(None);
    let control = Control::new().on_log(|line| {
        if line.contains("on the GPU") {
            *at_start.lock().unwrap() = Some(device.pool.bytes());
        }
    });
    solver.solve_with(&stubborn_case().problem(), &control).unwrap();
    assert_eq!(*at_start.lock().unwrap(), Some(0));
    assert!(device.pool.take_all().iter().all(|buffer| buffer.size() != 3 << 20));
}

#[test]
fn an_idle_pool_is_freed() {
    let solver = solver(Algorithm::Hirschberg, Backend::Gpu);
    let device = &card_of(&solver).device;
    for _ in 0..2 {
        let started = Instant::now();
        let row = device.try_buffer(2 * ALWAYS_KEPT_BYTES, STORAGE, 0);
        device.pool.put(&device.device, Vec::from_iter(row));
        while device.pool.bytes() > 0 {
            assert!(started.elapsed() < 100 * MOST_IDLE, "the pool was never freed");
            std::thread::sleep(Duration::from_millis(20));
        }
        assert!(started.elapsed() >= MOST_IDLE);
    }
}
