//! Models, through the public API: every lowering against enumeration, and what users would state.

#[path = "support/models.rs"]
mod models;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use haversack::{
    Algorithm, Backend, Decimal, Error, Model, ModelBuilder, Outcome, Rule, Solver, Status,
    SweepBounds,
};
use models::Case;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn seeds(count: u64) -> impl Iterator<Item = ChaCha8Rng> {
    let times = std::env::var("HAVERSACK_CASES").map_or(1, |times| times.parse().unwrap());
    (0..count * times).map(ChaCha8Rng::seed_from_u64)
}

fn solved(builder: ModelBuilder) -> Outcome {
    Solver::new().solve_model(&builder.build().unwrap()).unwrap()
}

#[test]
fn every_form_agrees_with_enumeration() {
    let (solver, mut seen) = (Solver::new(), BTreeMap::new());
    for mut random in seeds(6000) {
        let case = Case::random(&mut random, 1 << 10);
        let outcome =
            solver.solve_model(&case.model()).unwrap_or_else(|error| panic!("{error}: {case:?}"));
        case.check(&outcome, 0.0);
        assert!(outcome.stopped_by().is_none_or(|limit| limit == Status::Rounded), "{case:?}");
        assert!(
            outcome.status() != Status::Infeasible || outcome.is_conflict_smallest(),
            "{case:?}"
        );
        *seen.entry(outcome.stats().method).or_insert(0) += 1;
        *seen
            .entry(if outcome.best().is_some() { "feasible" } else { "infeasible" })
            .or_insert(0) += 1;
    }
    for kind in [
        "feasible",
        "infeasible",
        "branch and bound",
        "expanding core over groups",
        "greedy, proved by its bound",
    ] {
        assert!(seen[kind] > 200, "{seen:?}");
    }
}

#[test]
fn links_tags_slots_and_bins_agree_with_enumeration_in_any_mixture() {
    let (solver, mut feasible) = (Solver::new(), 0);
    for mut random in seeds(4000) {
        let case = Case::with_structure(&mut random, 1 << 10);
        let model = case.model();
        let outcome =
            solver.solve_model(&model).unwrap_or_else(|error| panic!("{error}: {case:?}"));
        case.check(&outcome, 0.0);
        assert!(outcome.stopped_by().is_none_or(|limit| limit == Status::Rounded), "{case:?}");
        if let Some(best) = outcome.best().filter(|_| !model.is_empty()) {
            let item = random.random_range(0..model.len());
            case.check_why(best, item, &solver.why(&model, best, item).unwrap());
            feasible += 1;
        }
    }
    assert!(feasible > 1500, "{feasible}");
}

#[test]
fn a_limit_or_a_gap_leaves_only_true_claims() {
    let mut seen = BTreeMap::new();
    for mut random in seeds(2500) {
        let draw = if random.random() { Case::random } else { Case::with_structure };
        let case = draw(&mut random, 1 << 11);
        let gap = [0.0, 0.01, 0.3, 2.0][random.random_range(0..4)];
        let solver =
            Solver::builder().gap(gap).work_limit(1 << random.random_range(0..16)).build().unwrap();
        let outcome =
            solver.solve_model(&case.model()).unwrap_or_else(|error| panic!("{error}: {case:?}"));
        case.check(&outcome, gap);
        let is_easy = case.model().evaluate([]).unwrap().is_feasible();
        assert!(!is_easy || outcome.best().is_some(), "{case:?}");
        *seen.entry(outcome.status().to_string()).or_insert(0) += 1;
    }
    assert!(
        ["unknown", "work_limit", "gap_reached"].iter().all(|status| seen[*status] > 20),
        "{seen:?}"
    );
}

fn on_rows() -> [(Solver, u64); 3] {
    let solver = |backend| {
        Solver::builder().algorithm(Algorithm::Hirschberg).backend(backend).memory_limit(24 << 20)
    };
    [
        (solver(Backend::Cpu).verify(true), 1500),
        (solver(Backend::Reference), 300),
        (solver(Backend::Gpu), 300),
    ]
    .map(|(builder, cases)| (builder.build().unwrap(), cases))
}

/// Rows may refuse a model that they cannot hold, and must then say so.
fn unless_refused<T>(answer: haversack::Result<T>) -> Option<T> {
    match answer {
        Err(Error::OutOfMemory { .. }) => None,
        Err(Error::InvalidArgument(message))
            if message.contains("leave it out") || message.contains("no steps") =>
        {
            None
        }
        answer => Some(answer.unwrap()),
    }
}

#[test]
fn rows_under_rules_agree_with_enumeration_on_every_engine() {
    for (solver, cases) in on_rows() {
        let mut by_rows = 0;
        for mut random in seeds(cases) {
            let mut case = Case::short(&mut random, 1 << 10);
            case.top = case.top.min(2);
            let Some(outcome) = unless_refused(solver.solve_model(&case.model())) else { continue };
            case.check(&outcome, 0.0);
            let plan = solver.forecast_model(&case.model()).unwrap();
            if outcome.stats().method == "dense rows under rules" && outcome.best().is_some() {
                assert_eq!(
                    (plan.method, plan.backend),
                    (outcome.stats().method, outcome.stats().backend)
                );
                assert_eq!(outcome.stats().verified, plan.backend == Backend::Cpu, "{case:?}");
                by_rows += 1;
            }
        }
        assert!(by_rows > cases / 12, "{by_rows}");
    }
}

#[test]
fn a_curve_has_the_values_and_the_steps_that_enumeration_finds() {
    let mut methods = BTreeMap::new();
    for (at, (solver, cases)) in [(Solver::new(), 6000)].into_iter().chain(on_rows()).enumerate() {
        for mut random in seeds(cases / 4) {
            let draw = if at > 0 {
                Case::short
            } else {
                [Case::random, Case::short, Case::with_structure][random.random_range(0..3)]
            };
            let case = draw(&mut random, 1 << 7);
            let model = case.model();
            for bounds in
                [SweepBounds::Evenly { steps: 4, up_to: None }, SweepBounds::All { up_to: None }]
            {
                let curve = model
                    .objective()
                    .and_then(|_| unless_refused(solver.sweep_model(&model, "b", bounds)));
                if let Some(curve) = curve.filter(|it| it.tolerance == 0.into()) {
                    case.check_curve(&curve, matches!(bounds, SweepBounds::All { .. }));
                    *methods.entry(curve.stats.method).or_insert(0) += 1;
                }
            }
        }
    }
    assert!(
        ["a list of steps", "dense rows under rules", "branch and bound"]
            .iter()
            .all(|it| methods[it] > 20),
        "{methods:?}"
    );
}

#[test]
fn long_rows_of_groups_find_what_the_search_does() {
    for (mut random, at) in seeds(8).zip(0..) {
        let mut column = |most: i64| Vec::from_iter((0..120).map(|_| random.random_range(1..most)));
        let items = Model::builder()
            .numbers("a", column(if at % 2 == 0 { 9000 } else { 90 }))
            .numbers("b", column(6));
        let items = items
            .numbers("loss", column(1 << (10 + at % 4 * 12)))
            .labels("layer", (0..120).map(|it| (it / (3 + at % 3)).to_string()));
        let rules = if at % 2 == 0 {
            vec![Rule::exactly("a", 90_001)]
        } else {
            vec![Rule::at_least("a", 1900), Rule::at_most("b", 90)]
        };
        let model = rules
            .into_iter()
            .fold(items.minimize("loss").rule(Rule::per("layer", 1..=1)), ModelBuilder::rule)
            .build()
            .unwrap();
        let best = Solver::new().solve_model(&model).unwrap().bound();
        for (solver, _) in on_rows() {
            assert_eq!(solver.solve_model(&model).unwrap().bound(), best);
        }
    }
}

#[test]
fn a_plain_knapsack_runs_on_every_back_end_and_links_are_refused_there() {
    let shares = || {
        Model::builder()
            .numbers("gain", [9, -4, 7, 6, 3])
            .numbers("cost", [50, -30, 40, 31, 22])
            .maximize("gain")
    };
    let plain = [
        (shares().rule(Rule::at_most("cost", 70)).rule(Rule::require([4])), 12),
        (shares().rule(Rule::exactly("cost", 41)), 9),
        (shares().minimize("cost").rule(Rule::at_least("gain", 14)), 73),
    ];
    let linked =
        shares().rule(Rule::at_most("cost", 70)).rule(Rule::needs([(0, 2)])).build().unwrap();
    for (algorithm, backend) in [
        (Algorithm::Hirschberg, Backend::Gpu),
        (Algorithm::Auto, Backend::Gpu),
        (Algorithm::Table, Backend::Cpu),
        (Algorithm::Auto, Backend::Reference),
    ] {
        let solver =
            Solver::builder().algorithm(algorithm).backend(backend).verify(true).build().unwrap();
        for (builder, best) in &plain {
            let model = builder.clone().build().unwrap().with_top(NonZeroUsize::new(2).unwrap());
            let outcome = solver.solve_model(&model).unwrap();
            assert_eq!((outcome.bound(), outcome.stats().backend), (Some((*best).into()), backend));
            assert!(outcome.stats().verified);
        }
        assert!(matches!(solver.solve_model(&linked), Err(Error::InvalidArgument(_))));
    }
}

#[test]
fn unlimited_items_are_limited_by_the_rules_or_refused() {
    let coins = || Model::builder().numbers("cents", [1, 15, 25]).quantities([u64::MAX; 3]);
    let change = solved(coins().minimize("count").rule(Rule::exactly("cents", 1_000_030)));
    assert_eq!(change.best().unwrap().counts(), [2, 40_000]);
    let enough = coins()
        .numbers("grams", [2, 9, 14])
        .minimize("grams")
        .rule(Rule::at_least("cents", 80))
        .rule(Rule::at_least("count", 5));
    assert_eq!(solved(enough).bound(), Some(48.into()));
    let free = coins()
        .rule(Rule::at_least("cents", 1))
        .build()
        .unwrap()
        .with_top(NonZeroUsize::new(99).unwrap());
    assert_eq!(Solver::new().solve_model(&free).unwrap().selections().len(), 99);
    let endless = Solver::new()
        .solve_model(&coins().maximize("cents").rule(Rule::at_least("count", 2)).build().unwrap());
    assert!(matches!(endless, Err(Error::InvalidItem { index: 0, .. })));
}

#[test]
fn a_model_that_makes_no_sense_is_refused_with_the_cause() {
    let items = || Model::builder().numbers("cost", [1, 2]).labels("team", ["a", "b"]);
    for (builder, cause) in [
        (items().maximize("gain"), "no column of numbers called \"gain\""),
        (items().numbers("gain", [1.0, f64::NAN]), "index 1: its gain NaN"),
        (items().numbers("gain", [1]), "\"gain\" has 1"),
        (items().numbers("cost", [1, 2]), "two columns"),
        (items().numbers("count", [1, 2]), "another name"),
        (items().rule(Rule::at_most("cost", f64::INFINITY)), "not a finite"),
        (items().rule(Rule::per("cost", 0..=1)), "no column of labels"),
        (items().rule(Rule::per("team", 0..0)), "allows no number"),
        (items().rule(Rule::in_group("team", "c", 1..)), "no group \"c\""),
        (items().rule(Rule::forbid([2])), "only 2 items"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let wide = ["1e30", "1e-30"].map(|text| text.parse::<Decimal>().unwrap());
    let model = items().numbers("gain", wide).maximize("gain").build().unwrap();
    assert!(Solver::new().solve_model(&model).unwrap_err().to_string().contains("36 digits"));
}
