//! Measures the work that hard sums take, with every method and without each in turn. Work is counted,
//! so the figures are the same on every machine. The switches are private, so this benchmark is run as
//! a test: `cargo test --release --lib hard_sums_ablation -- --ignored --nocapture`.

#[allow(dead_code, reason = "the tests of hard sums use the rest")]
#[path = "../../../tests/support/sums.rs"]
mod sums;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sums::Kind;

use super::Knobs;
use crate::{Decimal, Problem, Solver};

/// A few seconds' work.
const CAP: u64 = 200_000_000;
const SEEDS: u64 = 3;
const METHODS: [&str; 8] = [
    "slices of a lattice",
    "differencing",
    "merging swaps",
    "levels of a unit",
    "branches on odd items",
    "meeting in a core",
    "meeting in random subproblems",
    "meeting in the middle",
];

type Draw = fn(&mut ChaCha8Rng) -> Problem<Decimal>;

fn whole(kind: Kind, count: usize, bits: u32, random: &mut ChaCha8Rng) -> Problem<Decimal> {
    let problem = kind.problem(count, bits, random);
    let all = || 0..problem.len();
    let (values, weights) =
        (all().map(|it| problem.value(it).into()), all().map(|it| problem.weight(it).into()));
    let decimal = Problem::from_decimals(values, weights, problem.capacity().into()).unwrap();
    decimal.with_quantities(Vec::from_iter(all().map(|it| problem.quantity(it)))).unwrap()
}

/// Items worth their weight and `bonus`, under this share of their total.
fn floats(count: usize, bonus: f64, share: f64, mut draw: impl FnMut() -> f64) -> Problem<Decimal> {
    let weights = Vec::from_iter((0..count).map(|_| draw()));
    let values = Vec::from_iter(weights.iter().map(|weight| weight + bonus));
    Problem::from_floats(&values, &weights, share * weights.iter().sum::<f64>()).unwrap()
}

const KINDS: [(&str, Draw); 16] = [
    ("48 weights up to 2^54", |random| whole(Kind::Large, 48, 54, random)),
    ("Todd's instance at n=50", |random| whole(Kind::Todd, 50, 1, random)),
    ("1,000 random floats", |random| floats(1000, 0.0, 0.4, || random.random_range(1.0..100.0))),
    ("the same, of which 3% fit", |random| {
        floats(1000, 0.0, 0.03, || random.random_range(1.0..100.0))
    }),
    ("the same, all within a factor of 2", |random| {
        floats(1000, 0.0, 0.03, || random.random_range(50.0..100.0))
    }),
    ("500 multiples and one odd item", |random| whole(Kind::MultiplesAndOne, 500, 30, random)),
    ("300 prices with float noise", |random| {
        floats(300, 0.0, 0.3, || f64::from(random.random_range(100..50_000)) * 0.01)
    }),
    ("300 near multiples", |random| whole(Kind::NearMultiples, 300, 30, random)),
    ("the same, at any remainder", |random| whole(Kind::AnyRemainder, 300, 30, random)),
    ("the same, with 3 odd items", |random| whole(Kind::NearAndOdd(3), 100, 30, random)),
    ("3 kinds with 10^9 copies", |random| whole(Kind::FewKinds(3), 60, 28, random)),
    ("6 such kinds", |random| whole(Kind::FewKinds(6), 60, 28, random)),
    ("10 kinds with 1,000 copies", |random| whole(Kind::FewKinds(10), 20, 40, random)),
    ("100 strongly correlated of 50 bits", |random| whole(Kind::Correlated, 100, 50, random)),
    ("100 strongly correlated floats", |random| {
        floats(100, 10.0, 0.5, || random.random_range(1.0..100.0))
    }),
    ("1,000 of those", |random| floats(1000, 10.0, 0.5, || random.random_range(1.0..100.0))),
];

/// The work of all the seeds, and how many were not proved.
fn work(draw: Draw, knobs: Knobs) -> (u64, usize) {
    let mut solver = Solver::builder().work_limit(CAP).memory_limit(1 << 30).build().unwrap();
    solver.setup.knobs = knobs;
    let solve = |seed| solver.solve(&draw(&mut ChaCha8Rng::seed_from_u64(seed))).unwrap();
    (0..SEEDS).map(solve).fold((0, 0), |(work, unproved), solution| {
        (work + solution.stats().cells.max(1), unproved + usize::from(!solution.is_optimal()))
    })
}

#[test]
#[ignore = "a benchmark of some minutes"]
fn hard_sums_ablation() {
    for (name, draw) in KINDS {
        let (with, unproved) = work(draw, Knobs::default());
        print!("{name}: {:.1e} states each, {unproved} unproved; without", (with / SEEDS) as f64);
        for part in METHODS {
            let (without, unproved) = work(draw, Knobs::default().without(&[part]));
            print!(" {part:?} {:.2} ({unproved})", without as f64 / with as f64);
        }
        println!();
    }
}
