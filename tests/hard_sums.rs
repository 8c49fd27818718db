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
    for odd in 1..=4 {
        proved(&Kind::NearAndOdd(odd).problem(100, 30, &mut random));
        proved(&Kind::NearAndOdd(12 + odd).problem(300, 30, &mut random));
        proved(&Kind::AnyRemainder.problem(300, 30, &mut random));
        proved(&Kind::FewKinds(6).problem(60, 28, &mut random));
        proved(&Kind::MultiplesAndOne.problem(500, 30, &mut random));
        let stats = proved(&Kind::FewKinds(3).problem(60, 28, &mut random)).stats().clone();
        assert!(stats.peak_bytes < 1 << 20 && stats.cells < 100_000, "{stats:?}");
    }
}

#[test]
fn files_fill_a_capacity_far_inside_a_wide_level() {
    const MIB: u64 = 1 << 20;
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (of_all, of_headers) in [(15, 60), (60, 40)] {
        let mut file = || MIB * random.random_range(1..=1000) + (1 << random.random_range(0..13));
        let sizes = Vec::from_iter((0..1000).map(|index| file() + index % 7));
        let headers: u64 = sizes.iter().map(|size| size % MIB).sum();
        let capacity =
            sizes.iter().sum::<u64>() * of_all / 100 / MIB * MIB + headers * of_headers / 100;
        let solution = proved(&Problem::new(sizes.clone(), sizes, capacity).unwrap());
        assert_eq!(solution.value(), capacity);
        assert!(solution.stats().cells < 120_000_000, "{:?}", solution.stats());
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
    for (kinds, range) in (2..=8).flat_map(|kinds| [(kinds, 1000), (kinds, 1_000_000_000)]) {
        let mut draw = |most: u64| Vec::from_iter((0..kinds).map(|_| random.random_range(1..most)));
        let (values, weights, planted) = (draw(range), draw(1_000_000_000), draw(1_000_000_000));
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

#[test]
fn an_objective_that_follows_an_exact_total_costs_no_digits() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let weights = Vec::from_iter((0..36).map(|_| random.random_range(1..1u64 << 58)));
    let planted = Vec::from_iter((0..weights.len()).filter(|_| random.random()));
    let total: u64 = planted.iter().map(|&index| weights[index]).sum();
    for (factor, bonus) in [(1, 0), (1, 1), (3, 1000)] {
        let model = Model::builder()
            .numbers("value", weights.iter().map(|weight| factor * weight + bonus))
            .numbers("weight", weights.clone())
            .minimize("value")
            .rule(Rule::exactly("weight", total));
        let solver = Solver::builder().work_limit(50_000_000).build().unwrap();
        let answer = solver.solve_model(&model.build().unwrap()).unwrap();
        assert_eq!(answer.status(), Status::Optimal, "{factor} {bonus}");
        assert_eq!(answer.best().unwrap().selected(), planted);
    }
}

#[test]
fn exact_totals_of_three_kinds_with_any_signs_match_listing_them() {
    const COPIES: i64 = 130;
    let (mut random, mut kept) = (ChaCha8Rng::seed_from_u64(6), 0);
    for case in 0..200 {
        let mut draw = |least: i64, most: i64| [(); 3].map(|()| random.random_range(least..=most));
        let (range, worth) = ([3, 200, 1 << 50][case % 3], [2, 1 << 52][case % 2]);
        let (values, weights, planted) =
            (draw(-worth, worth), draw(-range, range), draw(0, COPIES));
        let sum = |each: [i64; 3], n: [i64; 3]| each.iter().zip(n).map(|(a, b)| a * b).sum::<i64>();
        let total = sum(weights, planted) + i64::from(case % 5 == 0);
        let pairs = (0..=COPIES).flat_map(|a| (0..=COPIES).map(move |b| (a, b)));
        let all = pairs.flat_map(|(a, b)| (0..=COPIES).map(move |c| [a, b, c]));
        let mut best =
            Vec::from_iter(all.filter(|&n| sum(weights, n) == total).map(|n| sum(values, n)));
        best.sort_unstable_by_key(|&value| -value);
        best.truncate(3);

        let model = Model::builder()
            .numbers("value", values)
            .numbers("weight", weights)
            .quantities([COPIES as u64; 3])
            .maximize("value")
            .rule(Rule::exactly("weight", total));
        let top = model.build().unwrap().with_top(3.try_into().unwrap());
        let answer = Solver::new().solve_model(&top).unwrap();
        let found = Vec::from_iter(answer.selections().iter().map(|it| it.value().unwrap()));
        let best = best.iter().map(|value| value.to_string().parse::<Decimal>().unwrap());
        assert_eq!(found, Vec::from_iter(best), "case {case}");
        kept += usize::from(!found.is_empty());
    }
    assert!((150..200).contains(&kept), "{kept}");
}
