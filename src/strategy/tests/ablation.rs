//! Measures what each part of the search is worth. Its switches are private, so this benchmark is
//! run as a test: `cargo test --release --lib ablation -- --ignored --nocapture`.

use std::time::Duration;

use super::{Knobs, SWITCHES};
use crate::generate::{Class, Generator};
use crate::{Problem, Solver};

const CAP: Duration = Duration::from_secs(3);
/// A solve is repeated up to three times, while it has taken less than this.
const SHORT: Duration = Duration::from_millis(30);

fn generated(generators: impl Iterator<Item = Generator>) -> impl Iterator<Item = Problem> {
    generators.zip(1..).map(|(generator, seed)| generator.seed(seed).generate().unwrap())
}

fn pisinger() -> Vec<Problem> {
    let classes = Class::ALL.iter().filter(|it| !matches!(it, Class::Activations | Class::Jooken));
    let sized =
        classes.flat_map(|&class| [100, 1000, 10_000].map(|count| Generator::new(class, count)));
    let ranged =
        sized.flat_map(|it| [1000, 100_000, 10_000_000].map(|range| it.clone().range(range)));
    // From 10% of the total weight to 90%.
    let capacities = |half: Problem| {
        (1..10).map(move |fifths| half.with_capacity(half.capacity() * fifths / 5).unwrap())
    };
    generated(ranged).flat_map(capacities).collect()
}

fn jooken() -> Vec<Problem> {
    let sizes =
        [(400, 6, 1e8), (1200, 10, 1e8), (800, 10, 1e10), (600, 14, 1e10), (1000, 14, 1e10)];
    let shaped = |(count, groups, capacity): (usize, u32, f64)| {
        let sized = Generator::new(Class::Jooken, count).groups(groups).capacity(capacity as u64);
        [0.0, 1e-5, 1e-4, 1e-3, 1e-2, 0.1].map(|epsilon| sized.clone().range(200).epsilon(epsilon))
    };
    generated(sizes.into_iter().flat_map(shaped)).collect()
}

/// The seconds, and the optimum if it was proved.
fn timed(problem: &Problem, knobs: Knobs) -> (f64, Option<u64>) {
    let mut solver = Solver::builder().time_limit(CAP).memory_limit(1 << 30).build().unwrap();
    solver.setup.knobs = knobs;
    let first = solver.solve(problem).unwrap();
    let repeats = if first.stats().elapsed < SHORT { 2 } else { 0 };
    let times = (0..repeats).map(|_| solver.solve(problem).unwrap().stats().elapsed);
    let time =
        if first.is_optimal() { times.fold(first.stats().elapsed, Duration::min) } else { CAP };
    (time.as_secs_f64(), first.is_optimal().then(|| first.value()))
}

#[test]
#[ignore = "a benchmark of some minutes"]
fn ablation() {
    for (name, set) in [("Pisinger", pisinger()), ("Jooken", jooken())] {
        let mut ratios = SWITCHES.map(|_| (Vec::new(), 0));
        let mut always_unproved = 0;
        for (number, problem) in set.into_iter().enumerate() {
            let (with, optimum) = timed(&problem, Knobs::default());
            always_unproved += usize::from(optimum.is_none());
            for (part, (ratios, unproved)) in SWITCHES.into_iter().zip(&mut ratios) {
                let (without, value) = timed(&problem, Knobs::default().without(&[part]));
                assert!(
                    value.zip(optimum).is_none_or(|(value, optimum)| value == optimum),
                    "{name} {number} without {part:?}"
                );
                ratios.push(without / with);
                *unproved += usize::from(value.is_none());
            }
        }
        println!("{name} with every part: {always_unproved} unproved");
        for (part, (ratios, unproved)) in SWITCHES.into_iter().zip(ratios) {
            let mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
            let most = ratios.into_iter().fold(0.0, f64::max);
            println!(
                "{name} without {part:?}: {mean:.2} times, at most {most:.1}; {unproved} unproved"
            );
        }
    }
}
