//! Measures the work that problems with rules take, with every method and without each in turn. The
//! kinds are those of `benches/rule_cases.py`. The switches are private, so this benchmark is run as a
//! test: `cargo test --release --lib rules_ablation -- --ignored --nocapture`.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::Knobs;
use crate::testing::{Random, pick};
use crate::{Model, ModelBuilder, Rule, Solver, Status};

/// About a second's work.
const CAP: u64 = 30_000_000;
const METHODS: [&str; 13] = [
    "decomposition into blocks",
    "one rule solved exactly",
    "meeting in the middle of the reduced costs",
    "an exact total, by its remainders",
    "branch and bound on counts of units",
    "one rank of the objective at a time",
    "dense rows under rules",
    "branch and bound near the best selection",
    "branch and bound in the core of the links",
    "branch and bound with a clique cover",
    "branch and bound over the bins' fillings",
    "refilling a few bins",
    "bins that were written out",
];

fn column(random: &mut Random, items: usize, most: i64) -> Vec<i64> {
    (0..items).map(|_| random.random_range(1..=most)).collect()
}

fn table(values: &[i64], weights: &[i64]) -> ModelBuilder {
    Model::builder()
        .numbers("value", values.to_vec())
        .numbers("a", weights.to_vec())
        .maximize("value")
}

fn total(column: &[i64], counts: &[u64]) -> i64 {
    column.iter().zip(counts).map(|(each, &count)| each * count as i64).sum()
}

/// Small numbers, pack sizes, near multiples of 50, or prices that end in 99.
fn ordinary_column(random: &mut Random, items: usize) -> Vec<i64> {
    let kind = random.random_range(0..7);
    let entry = |_| match (kind, random.random_bool(0.9)) {
        (0..3, _) => random.random_range(1..=[9, 100, 1000][kind]),
        (3, true) => pick(random, &[6, 12, 24, 48]),
        (3, false) => random.random_range(1..=50),
        (4, true) => 50 * random.random_range(1..=20),
        (4 | 5, _) => 50 * random.random_range(1..=20) + random.random_range(-2..=2),
        _ => 100 * random.random_range(1..=50) - 1,
    };
    (0..items).map(entry).collect()
}

fn ordinary_table(random: &mut Random) -> ModelBuilder {
    let items = pick(random, &[30, 60, 100, 200, 400, 1000]);
    let [mut values, a, b, c] = [(); 4].map(|()| ordinary_column(random, items));
    if random.random_bool(0.4) {
        let (noise, markup) = (pick(random, &[0, 0, 1, 10, 100]), pick(random, &[0, 0, 10, 100]));
        values = a.iter().map(|it| it + markup + random.random_range(0..=noise)).collect();
    }
    let (most, share) = (pick(random, &[1, 1, 1, 5]), pick(random, &[0.05, 0.15, 0.3, 0.5]));
    let some = Vec::from_iter((0..items).map(|_| most * u64::from(random.random_bool(share))));
    let mut model = table(&values, &a).quantities(vec![most; items]);
    if random.random_bool(0.4) {
        let groups = pick(random, &[4, 8, items / 5]);
        let fullest = (0..groups).map(|at| some[at..].iter().step_by(groups).sum::<u64>()).max();
        model = model.labels("group", (0..items).map(|at| (at % groups).to_string()));
        model = model.rule(Rule::per("group", 0..=fullest.unwrap().max(1)));
    }
    model = model.numbers("b", b.clone()).numbers("c", c.clone());
    for (name, numbers) in [("a", a), ("b", b), ("c", c)].iter().take(random.random_range(2..=3)) {
        let sum = total(numbers, &some);
        model = match random.random_range(0..4) {
            0 => model.rule(Rule::exactly(*name, sum)),
            1 => model.rule(Rule::at_least(*name, sum)).rule(Rule::at_most(*name, sum + sum / 99)),
            _ => model.rule(Rule::at_most(*name, sum)),
        };
    }
    model
}

fn two_totals(random: &mut Random) -> ModelBuilder {
    let [values, a, b] = [(); 3].map(|()| column(random, 300, 1000));
    let some = Vec::from_iter((0..300).map(|_| u64::from(random.random_bool(0.4))));
    let rules = [Rule::exactly("a", total(&a, &some)), Rule::exactly("b", total(&b, &some))];
    rules.into_iter().fold(table(&values, &a).numbers("b", b), ModelBuilder::rule)
}

fn ranked_aims(random: &mut Random) -> ModelBuilder {
    let [first, second, a, b] = [5, 100, 1000, 1000].map(|most| column(random, 120, most));
    let values = Vec::from_iter((0..120).map(|at| first[at] * 1_000_000_000 + second[at] - 50));
    let model = table(&values, &a).numbers("b", b);
    model.rule(Rule::at_most("a", 20_000)).rule(Rule::at_most("b", 20_000))
}

fn linked(random: &mut Random, items: usize, rule: Rule, percent: i64) -> ModelBuilder {
    let [values, weights] = [(); 2].map(|()| column(random, items, 1000));
    let limit = Rule::at_most("a", weights.iter().sum::<i64>() * percent / 100);
    table(&values, &weights).rule(limit).rule(rule)
}

fn needs(random: &mut Random) -> ModelBuilder {
    let pairs = (30..5000).step_by(2).map(|at| (at, at - random.random_range(1..=30)));
    let rule = Rule::needs(Vec::from_iter(pairs));
    linked(random, 5000, rule, 40)
}

fn conflicts(random: &mut Random) -> ModelBuilder {
    let mut pairs = Vec::from_iter((0..250).flat_map(|one| (0..one).map(move |it| (one, it))));
    pairs.shuffle(random);
    linked(random, 250, Rule::excludes(pairs[..pairs.len() * 3 / 10].to_vec()), 3)
}

/// Weakly correlated items, and bins of unlike sizes that hold half of them.
fn packing(random: &mut Random, items: usize, bins: i64) -> [Vec<i64>; 3] {
    let weights = column(random, items, 1000);
    let values = weights.iter().map(|it| (it + random.random_range(-100..=100)).max(1)).collect();
    let each = weights.iter().sum::<i64>() / bins;
    [values, weights, (0..bins).map(|_| each * random.random_range(40..=60) / 100).collect()]
}

fn bins(random: &mut Random) -> ModelBuilder {
    let [values, weights, sizes] = packing(random, 40, 10);
    table(&values, &weights).rule(Rule::bins("a", sizes))
}

/// A row for each item in each bin, and a limit for each bin.
fn bins_written_out(random: &mut Random) -> ModelBuilder {
    let [values, weights, sizes] = packing(random, 40, 4);
    let labels = (0..160).map(|at| (at % 40).to_string());
    let model = table(&values.repeat(4), &weights.repeat(4)).labels("item", labels);
    (0..4).fold(model.rule(Rule::per("item", 0..=1)), |model, bin| {
        let own = Vec::from_iter((0..160).map(|at| weights[at % 40] * i64::from(at / 40 == bin)));
        model.numbers(bin.to_string(), own).rule(Rule::at_most(bin.to_string(), sizes[bin]))
    })
}

/// Two small exact totals of unlike parity, where each item's two numbers have the same.
fn small_totals(random: &mut Random) -> ModelBuilder {
    let [values, a, halves] = [1000, 30, 15].map(|most| column(random, 200, most));
    let b = Vec::from_iter((0..200).map(|at| 2 * halves[at] + a[at] % 2));
    table(&values, &a).numbers("b", b).rule(Rule::exactly("a", 401)).rule(Rule::exactly("b", 400))
}

/// A budget for each of 20 districts, and one for all that is a tenth less than their sum.
fn districts(random: &mut Random) -> ModelBuilder {
    let [values, costs] = [(); 2].map(|()| column(random, 200, 1000));
    let model = table(&values, &costs).labels("district", (0..200).map(|it| (it % 20).to_string()));
    model.rule(Rule::at_most("a", 2000).in_each("district")).rule(Rule::at_most("a", 36_000))
}

type Kind = (&'static str, u64, fn(&mut Random) -> ModelBuilder);

const KINDS: [Kind; 8] = [
    ("districts", 3, districts),
    ("two exact totals", 3, two_totals),
    ("two small totals", 3, small_totals),
    ("ranked aims", 3, ranked_aims),
    ("needs", 3, needs),
    ("conflicts", 3, conflicts),
    ("40 items in 10 bins", 3, bins),
    ("bins written out", 3, bins_written_out),
];

#[test]
#[ignore = "a benchmark of some minutes"]
fn rules_ablation_on_tables() {
    measure(("ordinary tables", 300, ordinary_table));
}

#[test]
#[ignore = "a benchmark of a minute"]
fn rules_ablation_on_other_kinds() {
    KINDS.into_iter().for_each(measure);
}

fn measure((name, seeds, draw): Kind) {
    let models = (0..seeds).map(|seed| draw(&mut Random::seed_from_u64(seed)).build().unwrap());
    let models = Vec::from_iter(models);
    let solve = |off: &[&'static str]| {
        let mut solver = Solver::builder().work_limit(CAP).memory_limit(1 << 30).build().unwrap();
        solver.setup.knobs = Knobs::default().without(off);
        let outcomes = models.iter().map(|model| solver.solve_model(model).unwrap());
        Vec::from_iter(outcomes.map(|it| {
            let is_proved = matches!(it.status(), Status::Optimal | Status::Infeasible);
            (it.stats().cells.max(1) as f64, is_proved, it.best().map(|best| best.value()))
        }))
    };
    let with = solve(&[]);
    println!("{name}: {} unproved", with.iter().filter(|it| !it.1).count());
    for method in METHODS {
        let without = solve(&[method]);
        let pairs = || with.iter().zip(&without);
        assert!(pairs().all(|(a, b)| !(a.1 && b.1) || a.2 == b.2), "{name} without {method}");
        let ratios = || pairs().map(|(a, b)| b.0 / a.0);
        let mean = (ratios().map(f64::ln).sum::<f64>() / seeds as f64).exp();
        let (most, unproved) = (ratios().fold(0.0, f64::max), pairs().filter(|it| !it.1.1));
        let worse = pairs().filter(|(a, b)| b.2 < a.2).count();
        if with != without {
            let unproved = unproved.count();
            println!(
                "  without {method}: {mean:.2}, at most {most:.1}; {unproved} unproved, {worse} worse"
            );
        }
    }
}
