//! Every kernel against the reference. CI runs these on two drivers.

use rand::RngExt;

use super::{card_of, offload_everything, set_rig, stubborn_case};
use crate::dense::{Frame, Task};
use crate::engines::gpu::faults::Rig;
use crate::engines::gpu::kernels::{LIGHT_BYTES, Variants, WALKS, Walk};
use crate::run::Knobs;
use crate::strategy::tests::tiny_knobs;
use crate::testing::{Case, Random, for_seeds, pick, solver};
use crate::{Algorithm, Backend, Solver};

/// Any variants, and shards that a row of `capacity` cells crosses.
fn random_rig(random: &mut Random, capacity: u64) -> Rig {
    let walk = Walk { lines: pick(random, &[1, 3, 7, 32]), ..pick(random, &WALKS) };
    let shard_bytes = capacity / pick(random, &[1, 2, 5]) * pick(random, &[1, 16]);
    Rig {
        shard_bytes: Some(shard_bytes.max(1).next_multiple_of(16)),
        variants: Some(Variants { walk, light_bytes: pick(random, &[0, 8, 56]) }),
        ..Rig::default()
    }
}

/// Weights close together and rows of many lines, as the walk's interior and its skew need.
fn folded_case(random: &mut Random) -> Case {
    let (count, spread) = (random.random_range(8..28), pick(random, &[1, 50, 300, 2000]));
    let most_value = pick(random, &[3, 1000, 1 << 20, 1 << 32, 1 << 40]);
    let weights: Vec<u64> = (0..count).map(|_| 900 + random.random_range(0..spread)).collect();
    Case {
        values: (0..count).map(|_| random.random_range(1..most_value)).collect(),
        capacity: weights.iter().sum::<u64>() * random.random_range(30..90) / 100,
        weights,
    }
}

/// Compares a sweep on the device with one on the CPU, and returns its round trips.
fn assert_swept(solver: &Solver, case: &Case, budgets: &[u64]) -> u64 {
    let on_cpu = crate::testing::solver(Algorithm::Hirschberg, Backend::Cpu);
    let [found, expected] =
        [solver, &on_cpu].map(|solver| solver.sweep(&case.problem(), budgets).unwrap());
    assert!(found.values() == expected.values(), "{case:?}");
    if let Some(index) = budgets.iter().position(|&budget| budget == case.capacity) {
        assert_eq!(found.values()[index], case.reference());
    }
    found.stats().traffic.round_trips
}

#[test]
fn dense_rows_match_the_reference_across_tiny_shards() {
    let mut solver = solver(Algorithm::Hirschberg, Backend::Gpu);
    let (mut on_device, mut round_trips) = (0, 0);
    let cases = for_seeds(400, |random| {
        let range = pick(random, &[3, 40, 400, 1500]);
        let case = Case::random(random, 14, range);
        set_rig(&solver, random_rig(random, case.capacity));
        solver.setup.options.algorithm =
            pick(random, &[Algorithm::Hirschberg, Algorithm::Hirschberg, Algorithm::Table]);
        (solver.setup.cutoffs.items, solver.setup.cutoffs.cells) =
            pick(random, &[(0, 0), (0, 3000), (4, 0)]);
        let traffic = case.assert_solved_by(&solver, case.reference()).stats().traffic;
        on_device += usize::from(traffic.cells > 0);
        round_trips = round_trips.max(traffic.round_trips);
    });
    assert!(
        on_device > cases * 5 / 8 && round_trips <= 14,
        "{on_device} on the device, {round_trips} round trips"
    );
}

#[test]
fn every_cell_of_a_walked_row_is_right() {
    let mut solver = solver(Algorithm::Hirschberg, Backend::Gpu);
    offload_everything(&mut solver);
    for_seeds(40, |random| {
        let case = folded_case(random);
        set_rig(&solver, random_rig(random, case.capacity));
        let least = pick(random, &[0, case.capacity / 2]);
        assert_swept(&solver, &case, &Vec::from_iter(least..=case.capacity));
        case.assert_solved_by(&solver, case.reference());
        let on_cpu = crate::testing::solver(Algorithm::Auto, Backend::Reference);
        let [found, expected] = [&solver, &on_cpu].map(|it| it.sweep_all(&case.problem()).unwrap());
        assert_eq!((found.budgets(), found.values()), (expected.budgets(), expected.values()));
        assert!(found.stats().traffic.cells > 0);
    });
}

#[test]
fn packed_rows_come_back_as_they_were() {
    let mut solver = solver(Algorithm::Hirschberg, Backend::Gpu);
    offload_everything(&mut solver);
    let (mut packed, mut in_parts) = ([0; 2], 0);
    let cases = for_seeds(60, |random| {
        // Rows from flat to steep, some with one vast rise, so that codes of every length occur.
        let mut case = folded_case(random);
        let most_value = pick(random, &[2, 300, 20_000, 1 << 22]);
        case.values.iter_mut().for_each(|value| *value = 1 + *value % most_value);
        if random.random_bool(0.4) {
            case.weights.iter_mut().for_each(|weight| *weight *= 40);
            case.capacity *= 40;
            case.values[..3].fill(u64::from(u32::MAX) >> random.random_range(0..3));
        }
        let shard_bytes = (case.capacity / pick(random, &[1, 3])).next_multiple_of(16);
        let binding_bytes = (case.values[0] < 1 << 29).then_some(shard_bytes);
        set_rig(&solver, Rig { shard_bytes: Some(shard_bytes), binding_bytes, ..Rig::default() });
        let root = Frame::new(&case.items(), case.capacity, case.reference());
        let sharding = card_of(&solver).device.sharding(&root, Task::Hirschberg, None);
        packed[root.width() as usize] += usize::from(sharding.rises_for(&root).is_some());
        in_parts += usize::from(sharding.rises_buffers().len() > 1);
        case.assert_solved_by(&solver, case.reference());
    });
    let least_in_parts = (cases / 30).max(if cases < 60 { 0 } else { 3 });
    assert!(
        packed[0] > cases / 4 && packed[1] > cases / 20 && in_parts >= least_in_parts,
        "{packed:?} {in_parts}"
    );
}

#[test]
fn a_sweep_reads_back_only_its_budgets_in_any_order() {
    let solver = solver(Algorithm::Auto, Backend::Gpu);
    for_seeds(100, |random| {
        let range = pick(random, &[3, 40, 1500]);
        let case = Case::random(random, 14, range);
        set_rig(&solver, Rig { variants: None, ..random_rig(random, case.capacity + 2000) });
        let mut budgets: Vec<u64> =
            (0..6).map(|_| random.random_range(0..=2 * case.capacity)).collect();
        budgets.extend([case.capacity, budgets[0]]);
        assert!(assert_swept(&solver, &case, &budgets) <= 2);
    });
}

#[test]
fn rows_are_parked_and_streamed_when_the_device_is_small() {
    let mut solver = solver(Algorithm::Hirschberg, Backend::Gpu);
    offload_everything(&mut solver);
    let (mut paged, mut paged_sweeps) = (0, 0);
    let cases = for_seeds(36, |random| {
        // The longer rows have shards that move in several pieces.
        let (count, range) = pick(random, &[(16, 3000), (16, 3000), (16, 3000), (6, 100_000)]);
        let case = Case::random(random, count, range);
        solver.setup.options.algorithm = pick(random, &[Algorithm::Hirschberg, Algorithm::Table]);
        solver.setup.options.device_memory_limit =
            Some((case.capacity * pick(random, &[2, 3, 6])).max(16_384));
        let traffic = case.assert_solved_by(&solver, case.reference()).stats().traffic;
        paged += usize::from(traffic.round_trips > 10);
        paged_sweeps +=
            usize::from(assert_swept(&solver, &case, &[case.capacity / 3, case.capacity]) > 2);
    });
    // A shortened run has too few cases to be held to the full run's share.
    let too_few = (cases / 10).max(if cases < 36 { 0 } else { 4 });
    assert!(paged > too_few && paged_sweeps > too_few, "{paged} solves and {paged_sweeps} sweeps");
}

#[test]
fn the_rows_that_the_search_falls_back_on_match_the_reference() {
    let (mut solver, mut on_device) = (solver(Algorithm::Auto, Backend::Gpu), 0);
    let cases = for_seeds(400, |random| {
        let range = pick(random, &[400, 3000]);
        let case = Case::random(random, 30, range);
        solver.setup.knobs =
            Knobs { quick_work: 0, eagerness: u64::MAX, off: &[], ..tiny_knobs(random) }
                .without(&["opening core", "second core"]);
        solver.setup.options.device_memory_limit = pick(random, &[None, Some(1 << 16)]);
        on_device +=
            usize::from(case.assert_solved_by(&solver, case.reference()).stats().traffic.cells > 0);
    });
    assert!(on_device > cases / 10, "{on_device}");
}

#[test]
fn tuning_tests_its_variants_and_measures_their_rates() {
    let (solver, case) = (solver(Algorithm::Hirschberg, Backend::Gpu), stubborn_case());
    let calibration = solver.calibrate().unwrap();
    assert!(calibration.cells_per_second > 0.0 && calibration.copy_bytes_per_second > 0.0);
    // The larger tile may not fit the adapter.
    assert!(calibration.variants.len() >= WALKS.len() + LIGHT_BYTES.len() - 1);
    assert!(calibration.variants.iter().all(|variant| variant.cells_per_second > 0.0));
    assert!(card_of(&solver).tuning.get().is_some());
    case.assert_solved_by(&solver, case.reference());
}
