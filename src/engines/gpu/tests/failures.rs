//! Devices that fail, hang, fill up or compute wrongly.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{card_of, give_rates, offload_everything, set_rig, stubborn_case};
use crate::engines::gpu::device::ceiling;
use crate::engines::gpu::faults::{InjectedFault, Rig};
use crate::run::Knobs;
use crate::testing::{Case, solver};
use crate::{Adapter, AdapterKind, Algorithm, Backend, Error, Solver};

const FAULTS: [InjectedFault; 7] = [
    InjectedFault::LoseDevice,
    InjectedFault::CorruptRow,
    InjectedFault::SkipDispatch,
    InjectedFault::Panic,
    InjectedFault::Invalid,
    InjectedFault::Hang,
    InjectedFault::RefuseAllocation,
];

/// A solver that puts every row on a device, which fails after this many dispatches or allocations.
fn doomed(algorithm: Algorithm, backend: Backend, fault: InjectedFault, after: u32) -> Solver {
    let mut solver = solver(algorithm, backend);
    give_rates(&mut solver, 1.0, 1e12);
    offload_everything(&mut solver);
    solver.setup.knobs = Knobs { quick_work: 0, eagerness: u64::MAX, ..Knobs::default() }
        .without(&["opening core", "second core"]);
    set_rig(&solver, Rig::with_fault(fault, after));
    solver
}

fn says_gpu_failed(warnings: &[String]) -> bool {
    warnings.iter().any(|warning| warning.contains("GPU failed"))
}

#[test]
fn a_fault_moves_auto_to_the_cpu_and_is_an_error_otherwise() {
    let (case, optimum) = (stubborn_case(), stubborn_case().reference());
    for (algorithm, after) in [
        (Algorithm::Hirschberg, 2),
        (Algorithm::Hirschberg, 15),
        (Algorithm::Table, 4),
        (Algorithm::Auto, 3),
    ] {
        for fault in FAULTS {
            // A solve makes far fewer allocations than dispatches.
            let after = if fault == InjectedFault::RefuseAllocation { after.min(3) } else { after };
            let what = format!("{fault:?} after {after} under {algorithm}");
            let solution =
                case.assert_solved_by(&doomed(algorithm, Backend::Auto, fault, after), optimum);
            // A device that is full has not failed. It is only too small for auto.
            let is_full = fault == InjectedFault::RefuseAllocation;
            assert!(is_full || says_gpu_failed(solution.warnings()), "{what}: {solution:?}");
            assert_eq!(solution.stats().backend, Backend::Cpu, "{what}");
            let outcome = doomed(algorithm, Backend::Gpu, fault, after).solve(&case.problem());
            assert!(matches!(outcome, Err(Error::DeviceFailed(_))), "{what}: {outcome:?}");
        }
    }
}

#[test]
fn a_sweep_meets_faults_as_a_solve_does() {
    let (problem, budgets) = (stubborn_case().problem(), [9_000, 30_000, 50_001]);
    let expected = solver(Algorithm::Table, Backend::Reference).sweep(&problem, &budgets).unwrap();
    // The first dispatches are the self-test's, and the later ones the row's.
    for (fault, after) in FAULTS
        .into_iter()
        .flat_map(|fault| [(fault, 2), (fault, 16)])
        .chain([(InjectedFault::LowRows, 0)])
    {
        let sweep = |backend| {
            doomed(Algorithm::Hirschberg, backend, fault, after).sweep(&problem, &budgets)
        };
        let recovered = sweep(Backend::Auto).unwrap();
        assert_eq!(recovered.values(), expected.values());
        assert!(says_gpu_failed(recovered.warnings()), "{fault:?} after {after}");
        assert!(
            matches!(sweep(Backend::Gpu), Err(Error::DeviceFailed(_))),
            "{fault:?} after {after}"
        );
    }
}

#[test]
fn low_rows_with_a_sound_checksum_fail_the_self_test_and_the_hosts_checks() {
    let lying = |backend| doomed(Algorithm::Hirschberg, backend, InjectedFault::LowRows, 0);
    let error = lying(Backend::Gpu).calibrate().unwrap_err();
    assert!(error.to_string().contains("self-test"), "{error}");

    let (case, solver) = (stubborn_case(), lying(Backend::Gpu));
    let card = card_of(&solver);
    let error = solver.solve(&case.problem()).unwrap_err();
    assert!(matches!(&error, Error::DeviceFailed(cause) if !cause.contains("checksum")), "{error}");
    assert!(card.device.check().is_err(), "a card that lied is not used again");
    assert!(says_gpu_failed(
        case.assert_solved_by(&lying(Backend::Auto), case.reference()).warnings()
    ));
}

#[test]
fn a_hung_card_is_never_waited_for() {
    for time_limit in [None, Some(std::time::Duration::ZERO)] {
        let mut solver = doomed(Algorithm::Hirschberg, Backend::Gpu, InjectedFault::Hang, 0);
        solver.setup.options.time_limit = time_limit;
        let card = card_of(&solver);
        let outcome = solver.solve(&stubborn_case().problem());
        assert_eq!(outcome.is_err(), time_limit.is_none());
        // Dropping a queue waits for the card, and then runs this.
        let was_waited_for = Arc::new(AtomicBool::new(false));
        let flag = was_waited_for.clone();
        card.device.queue.on_submitted_work_done(move || flag.store(true, Relaxed));
        drop((solver, card));
        assert!(!was_waited_for.load(Relaxed));
    }
}

#[test]
fn a_device_that_refuses_rows_has_them_cut_to_what_it_granted() {
    let (solver, case) = (solver(Algorithm::Hirschberg, Backend::Gpu), stubborn_case());
    // The parameters take 150 kB of that, and the rows would take 300.
    set_rig(
        &solver,
        Rig { shard_bytes: Some(40_000), memory_bytes: Some(420_000), ..Rig::default() },
    );
    assert!(case.assert_solved_by(&solver, case.reference()).stats().traffic.round_trips > 50);
    // Once the memory is there again, it is used.
    set_rig(&solver, Rig::default());
    assert!(case.assert_solved_by(&solver, case.reference()).stats().traffic.round_trips < 5);
}

#[test]
fn metal_is_capped_by_the_memory_that_its_rows_would_be_in() {
    let this = card_of(&solver(Algorithm::Hirschberg, Backend::Gpu)).adapter().clone();
    let room = |api: &str, kind| {
        ceiling(&Adapter { api: api.into(), kind, ..this.clone() }, 3 << 30, || 16 << 30)
    };
    assert!((8 << 30..12 << 30).contains(&room("metal", AdapterKind::Integrated)));
    assert_eq!(room("metal", AdapterKind::Discrete), 3 << 30);
    assert!(room("vulkan", AdapterKind::Discrete) > 141 << 30);
}

#[test]
fn a_solver_opens_a_new_device_after_losing_one() {
    let (solver, case) = (solver(Algorithm::Hirschberg, Backend::Gpu), stubborn_case());
    set_rig(&solver, Rig::with_fault(InjectedFault::LoseDevice, 1));
    assert!(solver.solve(&case.problem()).is_err());
    case.assert_solved_by(&solver, case.reference());
}

#[test]
fn a_fault_in_group_rows_is_an_error_and_never_an_answer() {
    let Case { values, weights, .. } = stubborn_case();
    let items = crate::Model::builder()
        .numbers("value", values)
        .numbers("weight", weights)
        .labels("group", (0..36).map(|it| (it / 3).to_string()));
    let model = items
        .maximize("value")
        .rule(crate::Rule::per("group", 1..=1))
        .rule(crate::Rule::at_most("weight", 35_000))
        .build()
        .unwrap();
    for fault in [InjectedFault::CorruptRow, InjectedFault::SkipDispatch, InjectedFault::LoseDevice]
    {
        let solver = crate::testing::solver(Algorithm::Hirschberg, Backend::Gpu);
        assert!(solver.solve_model(&model).unwrap().stats().traffic.cells > 0);
        set_rig(&solver, Rig::with_fault(fault, 5));
        assert!(matches!(solver.solve_model(&model), Err(Error::DeviceFailed(_))), "{fault:?}");
    }
}
