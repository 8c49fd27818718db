//! These run on any adapter, and fail if there is none: lavapipe will do.

use std::mem::offset_of;

use rand::RngExt;

use super::faults::{Fault, Rig};
use super::kernels::{Kernel, Params, Variants};
use super::recording::Recorder;
use super::{Device, engine, tiles};
use crate::dense::{Frame, Width};
use crate::item::Item;
use crate::search::Knobs;
use crate::search::tests::tiny_knobs;
use crate::testing::{Case, Random, for_seeds, pick, solver};
use crate::{Algorithm, Backend, Error, Solver};

fn device_of(solver: &Solver) -> std::sync::Arc<Device> {
    solver.gpu.device(None, true).expect("GPU tests need an adapter; scripts/test.sh installs one")
}

fn all_kernels() -> Vec<Kernel> {
    let mut kernels = vec![Kernel::Finish, Kernel::Tiles];
    for width in [Width::Narrow, Width::Wide] {
        kernels.extend([Kernel::Split(width), Kernel::Light { width, per_thread: 7 }]);
        kernels.extend([false, true].map(|record| Kernel::Row { width, record }));
        for vectors in [false, width == Width::Narrow] {
            kernels.extend([1, 2, 3].map(|fused| Kernel::Walk {
                width,
                fused,
                group: 64,
                vectors,
            }));
        }
    }
    kernels
}

#[test]
fn every_kernel_translates_to_spirv_msl_and_hlsl() {
    use naga::back::{hlsl, msl, spv};
    for kernel in all_kernels() {
        let source = kernel.source();
        let module = naga::front::wgsl::parse_str(&source)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
        // No capabilities: nothing may need SHADER_INT64 or any other optional feature.
        let mut validator = naga::valid::Validator::new(
            naga::valid::ValidationFlags::all(),
            naga::valid::Capabilities::empty(),
        );
        let info = validator
            .validate(&module)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));

        assert!(
            spv::write_vec(&module, &info, &spv::Options::default(), None).unwrap().len() > 100
        );
        let options = msl::Options { lang_version: (2, 0), ..Default::default() };
        let (_, translation) =
            msl::write_string(&module, &info, &options, &msl::PipelineOptions::default()).unwrap();
        assert!(translation.entry_point_names.iter().all(Result::is_ok));
        let (mut text, options, pipeline) =
            (String::new(), hlsl::Options::default(), hlsl::PipelineOptions::default());
        let reflection =
            hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
        assert!(reflection.entry_point_names.iter().all(Result::is_ok));
    }
}

#[test]
fn structs_are_laid_out_alike_in_rust_and_wgsl() {
    macro_rules! assert_layout {
        ($kernel:expr, $name:literal, $rust:ty: $($field:ident)+) => {
            let module = naga::front::wgsl::parse_str(&$kernel.source()).unwrap();
            let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some($name)).unwrap();
            let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("not a struct") };
            let fields: Vec<_> = members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
            assert_eq!(fields, [$((stringify!($field), offset_of!($rust, $field))),+]);
            assert_eq!(*span as usize, size_of::<$rust>());
        };
    }
    assert_layout!(Kernel::Finish, "Params", Params: begin end origin shard own_top upper_top read_from kept_from
        first_group count lines slot plateau base items);
    assert_layout!(Kernel::Finish, "Candidate", engine::Candidate: left right at);
    assert_layout!(Kernel::Tiles, "Job", crate::tile::Job: own lower upper);
    assert_layout!(Kernel::Tiles, "Report", tiles::Report: peak taken read written);
}

fn random_variants(random: &mut Random) -> Variants {
    Variants {
        fused: pick(random, &[2, 3]),
        lines: pick(random, &[1, 3, 16]),
        group: 64,
        vectors: random.random(),
        light_bytes: pick(random, &[0, 8, 56]),
    }
}

#[test]
fn dense_rows_match_the_reference_across_tiny_shards() {
    let mut solver = solver(Algorithm::Hirschberg, Backend::Gpu);
    let (mut on_device, mut round_trips) = (0, 0);
    for_seeds(400, |random| {
        let range = pick(random, &[3, 40, 400, 1500]);
        let case = Case::random(random, 14, range);
        let shard_bytes = (case.capacity / pick(random, &[1, 2, 5]) * pick(random, &[1, 16]))
            .max(1)
            .next_multiple_of(16);
        device_of(&solver).set_rig(Rig {
            shard_bytes: Some(shard_bytes),
            variants: Some(random_variants(random)),
            fault: None,
        });
        solver.options.algorithm =
            pick(random, &[Algorithm::Hirschberg, Algorithm::Hirschberg, Algorithm::Table]);
        solver.least_device_cells = pick(random, &[0, 3000]);
        let traffic = case.assert_solved_by(&solver, case.reference()).stats().traffic;
        on_device += usize::from(traffic.cells > 0);
        round_trips = round_trips.max(traffic.round_trips);
    });
    assert!(
        on_device > 250 && round_trips <= 14,
        "{on_device} on the device, {round_trips} round trips"
    );
}

#[test]
fn rows_are_parked_and_streamed_when_the_device_is_small() {
    let mut solver = solver(Algorithm::Hirschberg, Backend::Gpu);
    let mut paged = 0;
    for_seeds(40, |random| {
        let case = Case::random(random, 16, 3000);
        solver.options.algorithm = pick(random, &[Algorithm::Hirschberg, Algorithm::Table]);
        solver.options.device_memory_limit = Some((case.capacity * pick(random, &[2, 6])).max(256));
        paged += usize::from(
            case.assert_solved_by(&solver, case.reference()).stats().traffic.round_trips > 4,
        );
    });
    assert!(paged > 10, "{paged}");
}

#[test]
fn live_tiles_match_the_reference() {
    let (mut solver, mut on_device) = (solver(Algorithm::Auto, Backend::Gpu), 0);
    for_seeds(400, |random| {
        let range = pick(random, &[400, 3000]);
        let case = Case::random(random, 30, range);
        solver.knobs = Knobs {
            least_tiled: 1,
            quick_work: 0,
            least_paired: usize::MAX,
            least_dense_work: u64::MAX,
            core: true,
            ..tiny_knobs(random)
        };
        solver.options.device_memory_limit = pick(random, &[None, Some(1 << 16)]);
        on_device +=
            usize::from(case.assert_solved_by(&solver, case.reference()).stats().traffic.cells > 0);
    });
    assert!(on_device > 40, "{on_device}");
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

#[test]
fn a_fault_moves_auto_to_the_cpu_and_is_an_error_otherwise() {
    let (case, optimum) = (stubborn_case(), stubborn_case().reference());
    let faults = [
        Fault::LoseDevice,
        Fault::CorruptRow,
        Fault::SkipDispatch,
        Fault::Panic,
        Fault::RefuseAllocation,
    ];
    for (algorithm, after) in [
        (Algorithm::Hirschberg, 2),
        (Algorithm::Hirschberg, 22),
        (Algorithm::Table, 4),
        (Algorithm::Auto, 3),
    ] {
        for (fault, backend) in
            faults.into_iter().flat_map(|fault| [(fault, Backend::Auto), (fault, Backend::Gpu)])
        {
            let mut solver = solver(algorithm, backend);
            (solver.trusts_software, solver.least_device_cells) = (true, 0);
            solver.knobs = Knobs {
                least_tiled: 1,
                least_states_per_tile: 0,
                quick_work: 0,
                least_dense_work: u64::MAX,
                ..Knobs::default()
            };
            let after = if fault == Fault::RefuseAllocation { after.min(10) } else { after };
            device_of(&solver).set_rig(Rig { fault: Some((fault, after)), ..Rig::default() });
            let what = format!("{fault:?} after {after} under {algorithm}");
            if backend == Backend::Auto {
                let solution = case.assert_solved_by(&solver, optimum);
                assert!(
                    solution.warnings().iter().any(|warning| warning.contains("GPU failed")),
                    "{what}: {solution:?}"
                );
            } else {
                let outcome = solver.solve(&case.problem());
                assert!(matches!(outcome, Err(Error::DeviceFailed(_))), "{what}: {outcome:?}");
            }
        }
    }
}

#[test]
fn a_device_that_refuses_rows_has_them_cut_to_what_it_granted() {
    let (solver, case) = (solver(Algorithm::Hirschberg, Backend::Gpu), stubborn_case());
    device_of(&solver).set_rig(Rig {
        shard_bytes: Some(40_000),
        fault: Some((Fault::RefuseOnce, 3)),
        variants: None,
    });
    assert!(case.assert_solved_by(&solver, case.reference()).stats().traffic.round_trips > 50);
}

#[test]
fn a_small_frame_with_a_long_row_stays_on_the_device() {
    let case = Case {
        values: vec![5, 6, 7, 8],
        weights: vec![700_001, 700_002, 700_003, 700_004],
        capacity: 2_100_009,
    };

    assert_eq!(
        case.assert_solved_by(&solver(Algorithm::Hirschberg, Backend::Gpu), 21)
            .stats()
            .traffic
            .round_trips,
        2
    );
}

#[test]
fn a_solver_opens_a_new_device_after_losing_one() {
    let (solver, case) = (solver(Algorithm::Hirschberg, Backend::Gpu), stubborn_case());
    device_of(&solver).set_rig(Rig { fault: Some((Fault::LoseDevice, 1)), ..Rig::default() });
    assert!(solver.solve(&case.problem()).is_err());
    case.assert_solved_by(&solver, case.reference());
}

/// Sizes spread over a factor of 100 that add up to twice the capacity.
fn spread_frame(count: usize, capacity: u64) -> Frame {
    let size = |index: usize| 100f64.powf(index as f64 / count as f64);
    let scale = 2.0 * capacity as f64 / (0..count).map(size).sum::<f64>();
    Frame::new(
        &Vec::from_iter(
            (0..count).map(|index| Item::new(1, (size(index) * scale) as u64 + 1, index)),
        ),
        capacity,
        count as u64,
    )
}

#[test]
fn every_variant_moves_at_most_eight_bytes_for_each_update() {
    for (capacity, fused, lines) in
        [(200_000_000, 2, 16), (3_000_000_000, 2, 64), (3_000_000_000, 3, 16), (1_000_000, 3, 64)]
    {
        let variants = Variants { fused, lines, ..Variants::default() };
        let frame = spread_frame(2000, capacity);
        let recording = Recorder::new(1 << 30, variants, 1).split(&frame, 0);
        let (bytes, cells) = recording
            .iter()
            .fold((0, 0), |sum, dispatch| (sum.0 + dispatch.bytes, sum.1 + dispatch.cells));
        assert_eq!(cells, frame.split_cells());
        assert!(bytes <= 8 * cells, "{} bytes for {variants:?}", bytes as f64 / cells as f64);
        let updates = recording.iter().filter(|dispatch| dispatch.writes.is_some()).count();
        assert!(updates as u64 <= 1010 * (4 * capacity).div_ceil(1 << 30));
    }
}

#[test]
fn cells_past_two_to_the_32_are_addressed_by_shard() {
    let (capacity, shard) = (20_000_000_000, 1 << 28);
    let recording =
        Recorder::new(4 * shard, Variants::default(), 1).split(&spread_frame(8, capacity), 0);
    let mut next = None;
    for dispatch in recording.iter().filter(|dispatch| matches!(dispatch.kernel, Kernel::Split(_)))
    {
        let Params { begin, end, base, origin, .. } = dispatch.params;
        assert_eq!(next.unwrap_or(base + begin as u64), base + begin as u64);
        assert_eq!((base + origin as u64) % shard, capacity % shard);
        assert!(dispatch.reads[0].is_some() && dispatch.reads[1].is_some() && end <= shard as i32);
        next = Some(base + end as u64);
    }
    assert_eq!(next, Some(capacity + 1));
}

#[test]
fn tuning_tests_its_variants_and_measures_a_rate() {
    let (solver, case) = (solver(Algorithm::Hirschberg, Backend::Gpu), stubborn_case());
    let calibration = solver.calibrate().unwrap();
    assert!(calibration.cells_per_second > 0.0 && calibration.copy_bytes_per_second > 0.0);
    assert!(device_of(&solver).tuning.get().is_some());
    case.assert_solved_by(&solver, case.reference());
}
