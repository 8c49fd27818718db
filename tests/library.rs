//! The public API, as a crate that depends on haversack sees it.

use std::sync::Mutex;
use std::time::Duration;

use haversack::generate::{Class, Generator};
use haversack::{
    Algorithm, Backend, CancelToken, Control, Decimal, Error, Problem, Solver, Status,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const EXACT: [Algorithm; 3] = [Algorithm::Auto, Algorithm::Hirschberg, Algorithm::Table];

fn solver(algorithm: Algorithm, backend: Backend) -> Solver {
    Solver::builder().algorithm(algorithm).backend(backend).build().unwrap()
}

fn activations(items: usize, capacity: u64) -> Problem {
    Generator::new(Class::Activations, items).capacity(capacity).generate().unwrap()
}

/// No method proves this in less than seconds.
fn hard() -> Problem {
    Generator::new(Class::Jooken, 2000)
        .capacity(100_000_000_000_000)
        .groups(26)
        .epsilon(0.0013)
        .range(3000)
        .generate()
        .unwrap()
}

fn decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

#[test]
fn edge_cases_are_right_with_every_algorithm_and_back_end() {
    const MAX: u64 = u64::MAX;
    /// Values, weights, capacity, optimum, and the number of items selected.
    type Case = (&'static [u64], &'static [u64], u64, u64, usize);
    let cases: [Case; 10] = [
        (&[], &[], 5, 0, 0),
        (&[4, 5], &[1, 1], 0, 0, 0),
        (&[4, 5], &[0, 1], 0, 4, 1),
        (&[0, 0, 3], &[0, 1, 1], 9, 3, 1),
        (&[9, 1], &[MAX, 2], 7, 1, 1),
        (&[1, 2, 3], &[1, 2, 3], MAX, 6, 3),
        (&[1, 1, 1], &[1, 1, 1], 1, 1, 1),
        (&[MAX - 3, 1, 2], &[2, 1, 1], 3, MAX - 1, 2),
        (&[1 << 31, 1 << 31, 1], &[1, 1, 1], 2, 1 << 32, 2),
        (&[(1 << 31) - 1, 1 << 31, 1], &[1, 1, 1], 2, u32::MAX.into(), 2),
    ];
    for backend in [Backend::Auto, Backend::Cpu, Backend::Gpu, Backend::Reference] {
        for algorithm in EXACT.into_iter().chain([Algorithm::Greedy]) {
            let solver = Solver::builder()
                .algorithm(algorithm)
                .backend(backend)
                .verify(true)
                .build()
                .unwrap();
            for (values, weights, capacity, best, count) in cases {
                let solution =
                    solver.solve(&Problem::new(values, weights, capacity).unwrap()).unwrap();
                assert_eq!(
                    (solution.value(), solution.selected().len()),
                    (best, count),
                    "{algorithm} {backend} {values:?}"
                );
                assert!(solution.is_optimal() && solution.stats().verified);
            }
        }
    }
}

#[test]
fn bad_problems_and_settings_are_refused() {
    assert!(matches!(
        Problem::new([1, 2], [1], 1),
        Err(Error::LengthMismatch { values: 2, found: 1, .. })
    ));
    assert!(matches!(Problem::new([u64::MAX, 1], [1, 1], 1), Err(Error::ValueOverflow)));
    assert!(matches!(
        Problem::new([1 << 60], [0], 1).unwrap().with_quantities([16]),
        Err(Error::ValueOverflow)
    ));
    assert!(matches!(
        Problem::from_floats(&[1.0, f64::NAN], &[1.0, 1.0], 1.0),
        Err(Error::InvalidItem { index: 1, .. })
    ));
    assert!(matches!(
        Problem::from_floats(&[1.0], &[-1.0], 1.0),
        Err(Error::InvalidItem { index: 0, .. })
    ));
    assert!(matches!(Problem::from_floats(&[1.0], &[1.0], -1.0), Err(Error::InvalidArgument(_))));
    assert!(
        Solver::builder().threads(0).build().is_err()
            && Solver::builder().gap(f64::NAN).build().is_err()
    );
}

#[test]
fn greedy_is_optimal_only_where_its_bound_proves_it() {
    let solution = solver(Algorithm::Greedy, Backend::Cpu)
        .solve(&Problem::new([60, 100, 120], [10, 20, 30], 50).unwrap())
        .unwrap();
    assert_eq!(
        (solution.value(), solution.upper_bound(), solution.status()),
        (160, 240, Status::Heuristic)
    );
}

#[test]
fn auto_matches_dense_rows_on_every_class() {
    let (auto, dense) = (Solver::new(), solver(Algorithm::Hirschberg, Backend::Cpu));
    for (&class, seed) in Class::ALL.iter().flat_map(|class| (0..6).map(move |seed| (class, seed)))
    {
        let range =
            if class == Class::SimilarWeights { 100 } else { [100, 10_000][seed as usize % 2] };
        let generator = Generator::new(class, [40, 150, 400][seed as usize % 3]).seed(seed);
        let problem = if class == Class::Jooken {
            generator.capacity(2_000_000)
        } else {
            generator.range(range)
        }
        .generate()
        .unwrap();
        let solution = auto.solve(&problem).unwrap();
        assert!(solution.is_optimal());
        assert_eq!(solution.value(), dense.solve(&problem).unwrap().value(), "{class} {seed}");
    }
}

#[test]
fn a_seed_always_gives_the_same_instance() {
    let fingerprint = |&class: &Class| {
        let problem = Generator::new(class, 50).seed(7).generate().unwrap();
        (0..50).fold(problem.capacity(), |sum, index| {
            (sum * 31 + problem.value(index) * 7 + problem.weight(index)) % 1_000_003
        })
    };
    assert_eq!(
        Class::ALL.iter().map(fingerprint).collect::<Vec<_>>(),
        [
            649940, 325255, 878439, 300541, 303918, 143463, 606667, 586366, 464657, 760758, 503614,
            657561, 697324, 87058
        ]
    );
}

#[test]
fn rounded_weights_never_go_over_and_are_optimal_only_with_proof() {
    let solve = |weights: [&str; 2], capacity: &str| {
        haversack::solve(
            &Problem::from_decimals([3.into(), 2.into()], weights.map(decimal), decimal(capacity))
                .unwrap(),
        )
        .unwrap()
    };
    let over = solve(["0.5", "0.500000000000000000000000000001"], "1");
    assert_eq!(
        (over.selected(), over.status(), over.upper_bound()),
        (&[0][..], Status::Optimal, 3.into())
    );
    // These digits are too many even for the methods that work in 128 bits.
    let over = solve(["0.5", "1e-60"], "0.5");
    assert_eq!(
        (over.selected(), over.status(), over.upper_bound()),
        (&[0][..], Status::Rounded, 5.into())
    );
    assert!(over.weight_tolerance() > Decimal::ZERO);
    let exact =
        solve(["0.499999999999999999999999999999", "0.500000000000000000000000000001"], "1");
    assert_eq!(
        (exact.selected(), exact.status(), exact.weight()),
        (&[0, 1][..], Status::Optimal, 1.into())
    );
    assert_eq!(solve(["1e-300", "1e300"], "1e299").selected(), [0]);
    assert_eq!(solve(["1e-300", "2e-300"], "2e-300").selected(), [0]);
}

#[test]
fn what_rounding_leaves_unproved_is_never_claimed() {
    let weights = ["0.5", "0.5", "1e-60"].map(decimal);
    let problem =
        Problem::from_decimals([1000, 10, 1000].map(Decimal::from), weights, 1.into()).unwrap();
    for builder in [Solver::builder().gap(0.001), Solver::builder().verify(true)] {
        let solution = builder.build().unwrap().solve(&problem).unwrap();
        assert_eq!(
            (solution.value(), solution.status(), solution.stats().verified),
            (2000.into(), Status::Rounded, false)
        );
    }
    assert!(matches!(Solver::new().sweep(&problem, &[1.into()]), Err(Error::InvalidArgument(_))));
    let vast = Problem::from_floats(&[1.5, 9.5], &[1.0, 1.0], 5e18)
        .unwrap()
        .with_quantities([u64::MAX; 2]);
    assert!(matches!(vast, Err(Error::ValueOverflow)));
}

#[test]
fn a_sweep_stops_even_if_greedy_proves_every_budget() {
    let token = CancelToken::new();
    token.cancel();
    let problem = Problem::new([3, 2, 1], [1_000_000_000; 3], 0).unwrap();
    let outcome =
        Solver::new().sweep_with(&problem, &[2_000_000_000], &Control::new().cancel_token(&token));
    assert!(matches!(outcome, Err(Error::Interrupted(Status::Cancelled))));
}

#[test]
fn rounded_values_state_their_tolerance() {
    let solution = haversack::solve(
        &Problem::from_floats(&[1e20, 1e-20, -1.0, 0.1], &[1.0, 1.0, 0.0, 5.0], 2.0).unwrap(),
    )
    .unwrap();
    assert_eq!(solution.selected(), [0, 1]);
    assert!(
        solution.is_optimal()
            && solution.tolerance() > Decimal::ZERO
            && solution.tolerance() < 10_000.into()
    );
}

#[test]
fn whole_values_are_exact_or_refused_whatever_stands_beside_them() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let [mut exact, mut refused] = [0; 2];
    for _ in 0..3000 {
        let large =
            [1 << 63, 10u128.pow(20), 10u128.pow(18) + 1, 3 << 80][random.random_range(0..4)];
        let mut whole =
            || [large, 2 * large, random.random_range(1..1000)][random.random_range(0..3)];
        let values = [(); 5].map(|()| whole());
        let spelled = values.map(|value| match random.random_range(0..3) {
            0 => format!("{value}"),
            1 => format!("{value}.0"),
            _ => format!("{value:e}"),
        });
        // The last item fills the capacity by itself and is worth less than any other.
        let beside = ["-1", "0.5", "1e-30", "0"][random.random_range(0..4)];
        let weights = [(); 5].map(|()| random.random_range(1..4u64));
        let problem = Problem::from_decimals(
            spelled.iter().map(|text| decimal(text)).chain([decimal(beside)]),
            weights.into_iter().chain([5]).map(Decimal::from),
            5.into(),
        );
        let total = |subset: usize, numbers: [u128; 5]| {
            (0..5)
                .filter(|index| subset >> index & 1 == 1)
                .map(|index| numbers[index])
                .sum::<u128>()
        };
        let fitting = (0..32).filter(|&subset| total(subset, weights.map(u128::from)) <= 5);
        let best = fitting.map(|subset| total(subset, values)).max().unwrap();
        match problem.and_then(|problem| haversack::solve(&problem)) {
            Ok(solution) => {
                assert_eq!(solution.value().to_string(), best.to_string(), "{spelled:?} {beside}");
                exact += 1;
            }
            Err(Error::ValueOverflow) => refused += 1,
            Err(error) => panic!("{error}"),
        }
    }
    assert!(exact > 500 && refused > 500, "{exact} {refused}");
}

#[test]
fn quantities_match_listing_every_copy() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..500 {
        let [values, weights, quantities] = [20, 15, 9]
            .map(|most| (0..5).map(|_| random.random_range(0..most)).collect::<Vec<u64>>());
        let listed = |numbers: &[u64]| {
            (0..5)
                .flat_map(|index| vec![numbers[index]; quantities[index] as usize])
                .collect::<Vec<_>>()
        };
        let capacity = random.random_range(0..150);
        let expected = solver(Algorithm::Table, Backend::Reference)
            .solve(&Problem::new(listed(&values), listed(&weights), capacity).unwrap());
        let problem =
            Problem::new(values, weights, capacity).unwrap().with_quantities(quantities).unwrap();
        assert_eq!(haversack::solve(&problem).unwrap().value(), expected.unwrap().value());
    }
    let huge = Problem::new([3, 5], [2, 3], 3_000_000_000_001)
        .unwrap()
        .with_quantities([u64::MAX; 2])
        .unwrap();
    assert_eq!(haversack::solve(&huge).unwrap().value(), 5_000_000_000_001);
}

#[test]
fn other_values_make_the_problem_that_building_it_again_would() {
    let mut random = ChaCha8Rng::seed_from_u64(14);
    let weights = Vec::from_iter((0..12).map(|_| random.random_range(0.0..9.0)));
    let build =
        |values: &[f64]| Problem::from_floats(values, &weights, 20.0)?.with_quantities([2; 12]);
    let mut problem = build(&[0.0; 12]).unwrap();
    for round in 0..200 {
        // Whole values and rounded ones in turn, so that nothing of the last may linger.
        let unit = |index: i32| if round % 2 == 0 { 1.0 } else { 0.37f64.powi(index) };
        let values = Vec::from_iter(
            (0..12).map(|index| f64::from(random.random_range(-9..99)) * unit(index)),
        );
        problem = problem.with_float_values(&values).unwrap();
        let [ours, built] =
            [&problem, &build(&values).unwrap()].map(|it| haversack::solve(it).unwrap());
        assert_eq!((ours.value(), ours.tolerance()), (built.value(), built.tolerance()));
    }
    let whole = Problem::new([1, 1], [1, 1], 2).unwrap();
    assert!(matches!(whole.with_values([1]), Err(Error::LengthMismatch { .. })));
    assert!(matches!(whole.with_values([u64::MAX, 1]), Err(Error::ValueOverflow)));
}

#[test]
fn a_sweep_matches_a_solve_at_each_budget() {
    for (capacity, algorithm) in
        [(2_000, Algorithm::Auto), (3_000_000, Algorithm::Auto), (300_000, Algorithm::Hirschberg)]
    {
        let (problem, solver) = (activations(60, capacity), solver(algorithm, Backend::Cpu));
        for budgets in [
            vec![capacity, 0, 7, capacity / 3, 3 * capacity],
            vec![capacity * 3 / 2, capacity * 7 / 4],
            vec![0],
            vec![],
        ] {
            let sweep = solver.sweep(&problem, &budgets).unwrap();
            assert_eq!(sweep.values().len(), budgets.len());
            for (index, &value) in sweep.values().iter().enumerate() {
                assert_eq!(value, sweep.solution(&Solver::new(), index).unwrap().value());
            }
        }
    }
}

#[test]
fn every_limit_gives_a_selection_and_a_true_bound() {
    let problem = hard();
    let loose = Solver::builder().gap(1e-4).build().unwrap().solve(&problem).unwrap();
    assert_eq!(loose.status(), Status::GapReached);
    for (builder, status) in [
        (Solver::builder().time_limit(Duration::from_millis(20)), Status::TimeLimit),
        (Solver::builder().work_limit(100_000), Status::WorkLimit),
        (Solver::builder().memory_limit(2 << 20), Status::MemoryLimit),
    ] {
        let solution = builder.build().unwrap().solve(&problem).unwrap();
        assert_eq!(solution.status(), status);
        assert!(solution.upper_bound() >= loose.value() && solution.value() <= loose.upper_bound());
        assert_eq!(solution.warnings().len(), usize::from(status == Status::MemoryLimit));
    }
}

#[test]
fn another_thread_cancels_and_progress_stays_on_the_callers() {
    for (problem, algorithm, backend) in [
        (hard(), Algorithm::Auto, Backend::Cpu),
        (activations(20_000, 30_000_000), Algorithm::Hirschberg, Backend::Cpu),
        (activations(2_000, 10_000_000), Algorithm::Hirschberg, Backend::Gpu),
        (activations(2_000, 10_000_000), Algorithm::Hirschberg, Backend::Reference),
    ] {
        let (token, callers) = (CancelToken::new(), Mutex::new(Vec::new()));
        let control = Control::new().cancel_token(&token).on_progress(|_| {
            callers.lock().unwrap().push(std::thread::current().id());
            std::thread::scope(|scope| scope.spawn(|| token.cancel()).join().unwrap());
        });
        let solution = solver(algorithm, backend).solve_with(&problem, &control).unwrap();
        assert!(solution.status() == Status::Cancelled && solution.value() > 0);
        assert!(
            callers.lock().unwrap().iter().all(|&caller| caller == std::thread::current().id())
        );
    }
}

#[test]
fn the_memory_limit_is_a_dial_and_a_wall() {
    let problem = activations(400, 4_000_000);
    let within = |limit: u64| {
        Solver::builder()
            .algorithm(Algorithm::Hirschberg)
            .backend(Backend::Cpu)
            .memory_limit(limit)
            .build()
            .unwrap()
    };
    let Err(Error::OutOfMemory { need, limit: 1_000_000, .. }) = within(1_000_000).solve(&problem)
    else {
        panic!("not refused")
    };
    assert!(within(need - 1).solve(&problem).is_err());
    let [tight, roomy] = [need, 8 * need].map(|limit| {
        let (plan, solution) =
            (within(limit).plan(&problem).unwrap(), within(limit).solve(&problem).unwrap());
        assert!(solution.stats().peak_bytes <= plan.memory_bytes && plan.memory_bytes <= limit);
        assert!((0.6..1.6).contains(&(solution.stats().cells as f64 / plan.cells.unwrap() as f64)));
        solution
    });
    assert!(tight.value() == roomy.value() && roomy.stats().cells < tight.stats().cells);

    let vast = Problem::new([2, 2, 3], [1 << 62, 1 << 62, (1 << 62) + 1], 1 << 63).unwrap();
    for backend in [Backend::Cpu, Backend::Gpu, Backend::Reference] {
        for algorithm in [Algorithm::Hirschberg, Algorithm::Table] {
            assert!(matches!(
                solver(algorithm, backend).solve(&vast),
                Err(Error::OutOfMemory { .. })
            ));
        }
    }
    assert_eq!(haversack::solve(&vast).unwrap().value(), 4);
}

#[test]
fn sixteen_threads_share_one_solver() {
    let problems: Vec<Problem> = (0..16).map(|index| activations(60 + index, 100_000)).collect();
    for (algorithm, backend) in [
        (Algorithm::Auto, Backend::Auto),
        (Algorithm::Hirschberg, Backend::Cpu),
        (Algorithm::Hirschberg, Backend::Gpu),
    ] {
        let shared = solver(algorithm, backend);
        std::thread::scope(|scope| {
            for problem in &problems {
                let expected =
                    solver(Algorithm::Table, Backend::Reference).solve(problem).unwrap().value();
                let shared = &shared;
                scope.spawn(move || {
                    (0..3)
                        .for_each(|_| assert_eq!(shared.solve(problem).unwrap().value(), expected))
                });
            }
        });
    }
}

#[test]
fn a_batch_gives_each_problem_its_own_outcome_in_order() {
    let mut problems: Vec<Problem> = (0..9).map(|index| activations(30 + index, 50_000)).collect();
    problems[4] = activations(30, 1 << 40);
    for (threads, backend) in
        [(1, Backend::Cpu), (3, Backend::Cpu), (16, Backend::Cpu), (3, Backend::Gpu)]
    {
        let builder =
            Solver::builder().algorithm(Algorithm::Hirschberg).backend(backend).threads(threads);
        let outcomes = builder.memory_limit(1 << 30).build().unwrap().solve_many(&problems);
        assert_eq!(outcomes.len(), problems.len());
        for (index, (problem, outcome)) in problems.iter().zip(outcomes).enumerate() {
            match outcome {
                Ok(solution) => {
                    assert_eq!(solution.value(), haversack::solve(problem).unwrap().value())
                }
                Err(error) => assert!(index == 4 && matches!(error, Error::OutOfMemory { .. })),
            }
        }
    }
    assert!(Solver::new().solve_many(&problems[..0]).is_empty());
}

#[test]
fn a_batch_reports_on_the_callers_thread_and_is_cancelled_whole() {
    let problems = vec![activations(20_000, 30_000_000); 5];
    let (token, caller, lines) = (CancelToken::new(), std::thread::current().id(), Mutex::new(0));
    let control = Control::new()
        .cancel_token(&token)
        .on_log(|_| {
            assert_eq!(std::thread::current().id(), caller);
            *lines.lock().unwrap() += 1;
        })
        .on_progress(|progress| {
            assert!(std::thread::current().id() == caller && progress.fraction.is_some());
            token.cancel();
        });
    let outcomes = solver(Algorithm::Hirschberg, Backend::Cpu).solve_many_with(&problems, &control);
    assert!(outcomes.into_iter().all(|outcome| outcome.unwrap().status() == Status::Cancelled));
    assert!(*lines.lock().unwrap() >= problems.len());
}

#[test]
fn a_deadline_binds_one_solve_and_the_earlier_limit_wins() {
    let (problem, now) = (activations(100, 100_000), std::time::Instant::now());
    let solver = solver(Algorithm::Hirschberg, Backend::Cpu);
    let by = |solver: &Solver, deadline| {
        solver.solve_with(&problem, &Control::new().deadline(deadline)).unwrap().status()
    };
    let later = now + Duration::from_secs(3600);
    assert_eq!([by(&solver, now), by(&solver, later)], [Status::TimeLimit, Status::Optimal]);
    let hasty = Solver::builder().algorithm(Algorithm::Hirschberg).time_limit(Duration::ZERO);
    assert_eq!(by(&hasty.build().unwrap(), later), Status::TimeLimit);
    let sweep = solver.sweep_with(&problem, &[5], &Control::new().deadline(now));
    assert!(matches!(sweep, Err(Error::Interrupted(Status::TimeLimit))));
}

#[test]
fn auto_leaves_software_adapters_alone() {
    assert!(!haversack::adapters().is_empty(), "GPU tests need an adapter");
    let only_software = haversack::adapters()
        .iter()
        .all(|adapter| adapter.kind == haversack::AdapterKind::Software);
    let plan = solver(Algorithm::Hirschberg, Backend::Auto)
        .plan(&activations(20_000, 100_000_000))
        .unwrap();
    assert!(plan.backend == Backend::Cpu || !only_software);
    let small =
        solver(Algorithm::Hirschberg, Backend::Auto).solve(&activations(100, 100_000)).unwrap();
    assert_eq!((small.stats().backend, small.stats().traffic.dispatches), (Backend::Cpu, 0));
}

#[test]
fn a_row_longer_than_one_real_binding_is_sharded() {
    // 64-bit cells, so that the row passes the binding with the fewest updates.
    let cells = haversack::adapters()[0].max_binding_bytes.min(1 << 30) / 8;
    let weights = [cells / 50 + 1, cells / 7, cells / 2 + 3, cells * 11 / 20, cells * 21 / 20];
    let problem =
        Problem::new([3u64, 20, 71, 75, 143].map(|value| value << 32), weights, cells * 11 / 10)
            .unwrap();
    let solution = solver(Algorithm::Hirschberg, Backend::Gpu).solve(&problem).unwrap();
    assert_eq!(solution.value(), haversack::solve(&problem).unwrap().value());
    assert!(solution.stats().traffic.bytes > 2 * 8 * cells);
}

#[test]
fn two_thousand_items_take_few_round_trips_and_bytes() {
    let problem = activations(2000, 300_000);
    let solution = solver(Algorithm::Hirschberg, Backend::Gpu).solve(&problem).unwrap();
    let traffic = solution.stats().traffic;
    assert_eq!(solution.value(), haversack::solve(&problem).unwrap().value());
    assert!(
        traffic.cells > 100_000_000
            && traffic.round_trips <= 12
            && traffic.bytes <= 11 * traffic.cells,
        "{traffic:?}"
    );
}
