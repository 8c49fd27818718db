#[cfg(feature = "generate")]
mod ablation;
#[cfg(feature = "generate")]
mod hard_sums;
mod rules;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rand::RngExt;

use crate::engines::cpu::{Cpu, all_levels};
use crate::run::Knobs;
use crate::testing::{Case, Random, for_seeds, pick};
use crate::{Backend, Control, Decimal, Problem, Solver, Status};

/// What the search can do without. The first three are the expanding core's three tries.
const SWITCHES: [&str; 13] = [
    "opening core",
    "second core",
    "expanding core",
    "count branch",
    "markups",
    "pairing",
    "dominance",
    "envelope",
    "both ends",
    "beam",
    "aspiration",
    "dense rows",
    "hard sums",
];

/// Knobs under which a dozen items cross every boundary of the search.
pub(crate) fn tiny_knobs(random: &mut Random) -> Knobs {
    // The cores finish most small instances, so the rest is reached only without them.
    let cores = &SWITCHES[..random.random_range(0..=3)];
    let others = [pick(random, &SWITCHES), pick(random, &["", "dense rows", "dense rows"])];
    Knobs {
        quick_work: pick(random, &[0, 0, 1, 40]),
        off: &[],
        stretch_states: pick(random, &[1, 3, 64]),
        least_shared_words: pick(random, &[1, 1 << 17]),
        first_pieces: pick(random, &[1, 2, 16]),
        least_prunings: pick(random, &[2, 40]),
        envelope_bytes: pick(random, &[0, 1 << 20]),
        trail_bytes: pick(random, &[0, 200, 1 << 20]),
        eagerness: pick(random, &[1, 1000]),
        sums_shares: pick(random, &[[1e9; 2], [1e-9; 2], [1e-9; 2], Knobs::default().sums_shares]),
    }
    .without(cores)
    .without(&others)
}

fn tiny_solver(random: &mut Random, builder: crate::SolverBuilder) -> Solver {
    let mut solver = builder.backend(Backend::Cpu).build().unwrap();
    solver.setup.cpu = Cpu::new(pick(random, &[1, 1, 1, 3]));
    solver.setup.cpu.level = pick(random, &all_levels());
    solver.setup.knobs = tiny_knobs(random);
    solver
}

#[test]
fn every_route_matches_brute_force_up_to_the_64_bit_limits() {
    for_seeds(20_000, |random| {
        let case = Case::small(random);
        case.assert_solved_by(&tiny_solver(random, Solver::builder()), case.brute_force());
    });
}

#[test]
fn every_route_matches_the_reference_and_every_route_is_taken() {
    const ROUTES: [&str; 7] = [
        "recovering",
        "within an envelope",
        "a count of",
        "hard sums",
        "over weights",
        "over values",
        "bitsets",
    ];
    let taken = Mutex::new(BTreeMap::new());
    let log = |line: &str| {
        ROUTES
            .iter()
            .filter(|route| line.contains(**route))
            .for_each(|route| *taken.lock().unwrap().entry(*route).or_insert(0) += 1);
    };
    for_seeds(4000, |random| {
        let range = pick(random, &[20, 400, 3000]);
        let case = Case::random(random, 40, range);
        let (solver, optimum) = (tiny_solver(random, Solver::builder()), case.reference());
        case.assert_solved_by(&solver, optimum);
        case.assert_solved_by(&Solver::new(), optimum);
        solver.solve_with(&case.problem(), &Control::new().on_log(log)).unwrap();
    });
    let taken = taken.into_inner().unwrap();
    assert!(taken.len() == ROUTES.len() && taken.values().all(|&count| count >= 10), "{taken:?}");
}

#[test]
fn a_stopped_search_has_a_true_bound() {
    let mut stopped = 0;
    for_seeds(8000, |random| {
        let case = Case::small(random);
        let (gap, work) = (pick(random, &[0.0, 0.0, 0.001, 0.1]), random.random_range(0..300));
        let solution = tiny_solver(random, Solver::builder().gap(gap).work_limit(work))
            .solve(&case.problem())
            .unwrap();
        let (optimum, value, bound) =
            (case.brute_force(), solution.value(), solution.upper_bound());
        assert!(
            value <= optimum && optimum <= bound && solution.is_optimal() == (value == bound),
            "{case:?}"
        );
        if solution.status() == Status::GapReached {
            assert!((bound - value) as f64 <= gap * value as f64);
        }
        stopped += usize::from(solution.status() == Status::WorkLimit);
    });
    assert!(stopped > 300);
}

#[test]
fn more_work_never_gives_a_worse_selection() {
    let (mut repaired, mut rose) = (0, 0);
    for_seeds(600, |random| {
        let (case, knobs) = (Case::random(random, 30, 2000), tiny_knobs(random));
        // Digits far below the grid make exact fills a hair too heavy, or just light enough.
        let mut dusted = |numbers: &[u64], is_dusted: bool| -> Vec<Decimal> {
            let dust = |random: &mut Random| pick(random, &[0, u8::from(is_dusted)]);
            let text = |number: &u64| format!("{}.{:030}", number % 1_000_000, dust(random));
            numbers.iter().map(text).map(|text| text.parse().unwrap()).collect()
        };
        let values = dusted(&case.values, case.capacity % 2 == 0);
        let weights = dusted(&case.weights, case.capacity % 3 != 0);
        let problem = Problem::from_decimals(values, weights, case.capacity.into()).unwrap();
        let mut best = Decimal::ZERO;
        for work in std::iter::successors(Some(0), |work| Some(work + work / 3 + 5)).take(26) {
            let mut solver = Solver::builder().work_limit(work).threads(1).build().unwrap();
            solver.setup.knobs = knobs;
            let is_repaired = AtomicBool::new(false);
            let log = |line: &str| {
                is_repaired.fetch_or(line.contains("round down"), Relaxed);
            };
            let solution = solver.solve_with(&problem, &Control::new().on_log(log)).unwrap();
            assert!(solution.value() >= best, "{solution:?} after {best}, at {work}");
            rose += usize::from(work > 0 && solution.value() > best);
            repaired += usize::from(is_repaired.load(Relaxed));
            best = solution.value();
        }
    });
    assert!(repaired > 200 && rose > 300, "{repaired} {rose}");
}

#[test]
fn threads_change_neither_selection_nor_status_when_memory_is_short() {
    let mut short = 0;
    for_seeds(200, |random| {
        let case = Case::random(random, 40, 1 << 24);
        let limit = random.random_range(20_000..100_000);
        let knobs = Knobs { stretch_states: 16, ..Knobs::default() };
        let outcomes = [1, 2, 9].map(|threads| {
            let builder = Solver::builder().threads(threads).memory_limit(limit);
            let mut solver = builder.work_limit(300_000).build().unwrap();
            solver.setup.knobs = knobs;
            let solution = solver.solve(&case.problem()).unwrap();
            (solution.status(), solution.selected().to_vec(), solution.stats().peak_bytes)
        });
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:?}");
        short += usize::from(outcomes[0].0 == Status::MemoryLimit);
    });
    assert!(short >= 10, "{short}");
}

#[test]
fn threads_do_not_change_the_selection() {
    for_seeds(300, |random| {
        let (case, knobs) = (Case::random(random, 60, 100_000), tiny_knobs(random));
        let selections = [1, 3].map(|threads| {
            let mut solver = Solver::builder()
                .backend(Backend::Cpu)
                .threads(threads)
                .work_limit(30_000)
                .build()
                .unwrap();
            solver.setup.knobs = Knobs { stretch_states: 32, ..knobs };
            solver.solve(&case.problem()).unwrap().selected().to_vec()
        });
        assert_eq!(selections[0], selections[1]);
    });
}
