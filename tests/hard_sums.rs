//! Small, natural problems that run a pruned search out of memory.

#[path = "support/sums.rs"]
mod sums;

use haversack::{Decimal, Model, Number, Problem, Rule, Solution, Solver, Status};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sums::Kind;

/// A few seconds' work, which unlike seconds is the same on every machine.
fn proved<N: Number>(problem: &Problem<N>) -> Solution<N> {
    let solver = Solver::builder().work_limit(400_000_000).memory_limit(1 << 30).build().unwrap();
    let solution = solver.solve(problem).unwrap();
    assert!(solution.is_optimal(), "{solution:?}");
    solution
}

#[test]
fn small_sums_match_listing_every_selection() {
    for seed in 0..300 {
        let problem = sums::small(seed, &mut ChaCha8Rng::seed_from_u64(seed));
        assert_eq!(proved(&problem).value(), sums::by_halves(&problem), "seed {seed}");
    }
}

#[test]
fn every_kind_is_proved_at_full_size() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    proved(&Kind::Large.problem(50, 54, &mut random));
    proved(&Kind::Todd.problem(50, 1, &mut random));
    proved(&Kind::NearMultiples.problem(300, 30, &mut random));
    proved(&Kind::Correlated.problem(100, 50, &mut random));
    for _ in 0..4 {
        proved(&Kind::AnyRemainder.problem(300, 30, &mut random));
        proved(&Kind::FewKinds(6).problem(60, 28, &mut random));
        proved(&Kind::MultiplesAndOne.problem(500, 30, &mut random));
        let stats = proved(&Kind::FewKinds(3).problem(60, 28, &mut random)).stats().clone();
        assert!(stats.peak_bytes < 1 << 20 && stats.cells < 100_000, "{stats:?}");
    }
}

#[test]
fn floats_fill_their_capacity() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let floats = Vec::from_iter((0..1000).map(|_| random.random_range(1.0..100.0)));
    let filled = proved(&Problem::from_floats(&floats, &floats, 20_000.5).unwrap());
    assert!(filled.value().to_f64() > 20_000.5 - 1e-11);

    let cents =
        Vec::from_iter((0..200).map(|_| f64::from(random.random_range(100..50_000)) * 0.01));
    let filled = proved(&Problem::from_floats(&cents, &cents, 12_345.675).unwrap());
    assert!(filled.value() >= "12345.67".parse::<Decimal>().unwrap());
}

#[test]
fn an_exact_total_of_long_numbers_is_found_or_ruled_out() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let problem = Kind::Large.problem(38, 54, &mut random);
    let amounts = Vec::from_iter((0..problem.len()).map(|index| problem.weight(index)));
    let solve = |total: u64| {
        let model = Model::builder().numbers("amount", amounts.clone()).maximize("count");
        Solver::new()
            .solve_model(&model.rule(Rule::exactly("amount", total)).build().unwrap())
            .unwrap()
    };
    let planted = Vec::from_iter((0..amounts.len()).filter(|_| random.random()));
    let found = solve(planted.iter().map(|&index| amounts[index]).sum());
    assert_eq!((found.status(), found.best().unwrap().selected()), (Status::Optimal, &planted[..]));

    let below = sums::by_halves(&problem);
    assert!(below < problem.capacity());
    assert_eq!(solve(below + 1).status(), Status::Infeasible);
}

#[test]
fn an_exact_total_of_few_kinds_in_vast_quantities_takes_little_work() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    for kinds in 2..=8 {
        let mut draw = |most: u64| Vec::from_iter((0..kinds).map(|_| random.random_range(1..most)));
        let (values, weights, planted) = (draw(1000), draw(10_000_000), draw(1_000_000_000));
        let total = |each: &[u64]| each.iter().zip(&planted).map(|(a, b)| a * b).sum::<u64>();
        let model = Model::builder()
            .numbers("value", values.clone())
            .numbers("weight", weights.clone())
            .quantities(vec![1_000_000_000; kinds])
            .maximize("value")
            .rule(Rule::exactly("weight", total(&weights)));
        let work = if kinds <= 4 { 100_000 } else { 50_000_000 };
        let solver = Solver::builder().work_limit(work).build().unwrap();
        let answer = solver.solve_model(&model.build().unwrap()).unwrap();
        assert_eq!(answer.status(), Status::Optimal, "{kinds} kinds");
        assert!(answer.best().unwrap().value() >= Some(total(&values).into()), "{kinds} kinds");
    }
}
