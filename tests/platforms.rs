//! What must hold on every target. `scripts/test-platforms.sh` runs it on those other than this one.

use std::time::Duration;

use haversack::generate::{Class, Generator};
use haversack::{
    Algorithm, Backend, Control, Error, Model, Problem, Rule, Solver, Status, SweepBounds,
};
#[cfg(target_family = "wasm")]
use wasm_bindgen_test::wasm_bindgen_test as test;

fn solver(algorithm: Algorithm, backend: Backend) -> Solver {
    Solver::builder().algorithm(algorithm).backend(backend).build().unwrap()
}

fn seeded(class: Class, items: usize, range: u64) -> Problem {
    let generator = Generator::new(class, items).seed(7);
    match class {
        Class::Activations => generator.capacity(range),
        Class::Jooken => generator.capacity(range).range(10).groups(4),
        _ => generator.range(range),
    }
    .generate()
    .unwrap()
}

#[test]
fn every_algorithm_agrees_with_the_reference_on_narrow_and_wide_cells() {
    for &class in Class::ALL {
        let narrow = seeded(class, 24, 500);
        let wide = Vec::from_iter((0..narrow.len()).map(|at| (narrow.value(at) << 33) + at as u64));
        for problem in [narrow.with_values(wide).unwrap(), narrow] {
            let value = |solver: Solver| solver.solve(&problem).unwrap().value();
            let optimum = value(solver(Algorithm::Table, Backend::Reference));
            for algorithm in [Algorithm::Auto, Algorithm::Table, Algorithm::Hirschberg] {
                assert_eq!(value(solver(algorithm, Backend::Cpu)), optimum, "{class:?}");
            }
        }
    }
}

#[test]
fn rows_run_on_the_vectors_of_the_target() {
    let expected: &[&str] = match std::env::consts::ARCH {
        "aarch64" => &["NEON"],
        "wasm32" if cfg!(target_feature = "simd128") => &["SIMD128, 1 thread"],
        "wasm32" => &["scalar, 1 thread"],
        _ => &["AVX", "SSE"],
    };
    let problem = seeded(Class::Strongly, 40, 1000);
    let solution = solver(Algorithm::Hirschberg, Backend::Cpu).solve(&problem).unwrap();
    let stats = solution.stats();
    assert!(stats.cells > 0 && expected.iter().any(|it| stats.device.starts_with(it)), "{stats:?}");
}

/// The digest was taken on x86-64. Numbers this large show the last bit of each float drawn.
#[test]
fn a_seed_gives_the_same_instances_and_selections() {
    let mut digest = 0u64;
    let mut absorb = |number: u64| digest = (digest ^ number).wrapping_mul(0x100_0000_01b3);
    for &class in Class::ALL {
        let problem = seeded(class, 16, 1 << if class == Class::Activations { 62 } else { 40 });
        (0..problem.len())
            .flat_map(|it| [problem.value(it), problem.weight(it)])
            .for_each(&mut absorb);
        absorb(problem.capacity());
        haversack::solve(&problem).unwrap().selected().iter().for_each(|&it| absorb(it as u64));
    }
    assert_eq!(digest, 11_190_580_287_912_862_316);
}

#[test]
fn rules_and_their_sweep_agree_with_enumeration() {
    let (problem, other) = (seeded(Class::Uncorrelated, 14, 99), seeded(Class::SubsetSum, 14, 30));
    let columns = [0, 1, 2].map(|column| {
        let row = |at| [problem.value(at), problem.weight(at), other.weight(at)];
        Vec::from_iter((0..14).map(|at| row(at)[column]))
    });
    let [values, weights, hours] = &columns;
    let best = |most: u64| {
        let total = |set: u64, of: &[u64]| (0..14).map(|at| (set >> at & 1) * of[at]).sum::<u64>();
        let keeps = |&set: &u64| {
            total(set, weights) <= most && total(set, hours) == 70 && set & 3 != 1 && set & 12 != 12
        };
        (0..1 << 14).filter(keeps).map(|set| total(set, values)).max().map(Into::into)
    };
    let rules = [Rule::exactly("hours", 70), Rule::needs([(0, 1)]), Rule::excludes([(2, 3)])];
    let table = Model::builder()
        .numbers("value", values.clone())
        .numbers("weight", weights.clone())
        .numbers("hours", hours.clone())
        .maximize("value")
        .rule(Rule::at_most("weight", 300));
    let model = rules.into_iter().fold(table, |table, rule| table.rule(rule)).build().unwrap();
    let outcome = Solver::new().solve_model(&model).unwrap();
    assert_eq!((outcome.status(), outcome.best().unwrap().value()), (Status::Optimal, best(300)));
    let (bounds, solver) = ([10, 200, 300, 450], Solver::new());
    let curve = solver.sweep_model(&model, "weight", SweepBounds::Given(&bounds.map(Into::into)));
    assert_eq!(curve.unwrap().values, bounds.map(best));
}

#[test]
fn a_sweep_and_a_batch_agree_with_single_solves() {
    let (problem, budgets) = (seeded(Class::Weakly, 60, 1000), [0, 999, 5000, 12_345]);
    let each = budgets.map(|budget| problem.with_capacity(budget).unwrap());
    let values = Vec::from_iter(each.iter().map(|it| haversack::solve(it).unwrap().value()));
    assert_eq!(Solver::new().sweep(&problem, &budgets).unwrap().values(), values);
    // Callbacks and more threads are asked for, which a target may not have.
    let (solver, control) = (Solver::builder().threads(3), Control::new().on_log(|_| ()));
    let batch = solver.build().unwrap().solve_many_with(&each, &control);
    assert!(batch.into_iter().map(|it| it.unwrap().value()).eq(values));
}

#[test]
fn a_time_limit_ends_a_solve_that_would_take_hours() {
    let limit = Duration::from_millis(100);
    let solver = Solver::builder().algorithm(Algorithm::Hirschberg).backend(Backend::Cpu);
    let problem = Generator::new(Class::Activations, 100_000).capacity(20_000_000);
    let problem = problem.generate().unwrap();
    let solution = solver.time_limit(limit).build().unwrap().solve(&problem).unwrap();
    assert_eq!(solution.status(), Status::TimeLimit);
    assert!(solution.weight() <= problem.capacity() && !solution.stats().elapsed.is_zero());
}

/// In 32 bits, these capacities would wrap round to a row of a few cells.
#[test]
fn a_row_that_is_too_long_is_an_error() {
    for bits in [32, 33, 40].into_iter().filter(|&bits| usize::BITS == 32 || bits == 40) {
        let weights = Vec::from_iter((1..=40).map(|at| (1u64 << (bits - 4)) + at * at * 1_000_003));
        let values = Vec::from_iter(weights.iter().map(|weight| weight / 2 + 12_345_678));
        let problem = Problem::new(values, weights, (1 << bits) + 5).unwrap();
        for backend in [Backend::Cpu, Backend::Reference] {
            let dense = solver(Algorithm::Hirschberg, backend).solve(&problem);
            assert!(matches!(dense, Err(Error::OutOfMemory { .. })), "{bits}: {dense:?}");
        }
        assert!(haversack::solve(&problem).unwrap().is_optimal());
    }
}
