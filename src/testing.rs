//! Seeded cases and brute force, for the property tests.

use std::sync::LazyLock;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::base::Item;
use crate::platform::Watch;
use crate::run::{Knobs, Run};
use crate::{Algorithm, Backend, Control, Problem, Solver};

pub type Random = ChaCha8Rng;

/// Runs `test` on `count` seeds, or on `HAVERSACK_CASES` times as many, and returns that number. A
/// failure names its seed.
pub fn for_seeds(count: u64, mut test: impl FnMut(&mut Random)) -> usize {
    struct NameOnPanic(u64);
    impl Drop for NameOnPanic {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("failed at seed {}", self.0);
            }
        }
    }
    let times = std::env::var("HAVERSACK_CASES").map_or(1.0, |times| times.parse().unwrap());
    let count = (count as f64 * times) as usize;
    for seed in 0..count as u64 {
        let _name = NameOnPanic(seed);
        test(&mut Random::seed_from_u64(seed));
    }
    count
}

pub fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

#[derive(Clone, Debug)]
pub struct Case {
    pub values: Vec<u64>,
    pub weights: Vec<u64>,
    pub capacity: u64,
}

impl Case {
    /// Up to `most_items` items of up to about `range` in weight, in one of the shapes that trip
    /// solvers: ties, duplicates, correlation, clusters, common divisors, zeros and huge values.
    pub fn random(random: &mut Random, most_items: usize, range: u64) -> Self {
        let count = random.random_range(0..=most_items);
        let (shape, noise) =
            (random.random_range(0..11), random.random_range(0..=(range / 10).clamp(1, 300)));
        let most_value = u64::MAX / count.max(1) as u64;
        let value_range = pick(random, &[3, 1000, range, 1 << 31, most_value]).clamp(1, most_value);
        let mut items: Vec<(u64, u64)> = Vec::new();
        for _ in 0..count {
            let weight = random.random_range(1..=range);
            let [a, b] = [(); 2].map(|()| random.random_range(0..=noise));
            let cluster = (range >> random.random_range(1..6)) + range / 97;
            let (value, weight) = match shape {
                0 => (weight, weight),
                1 => (weight.saturating_add(range / 10 + 1), weight),
                2 => (weight, weight.saturating_add(range / 10 + 1)),
                3 => (weight.saturating_add(range / 10 + a / 8), weight),
                4 if random.random_range(0..5) == 0 => (a + 1, b + 1),
                4 | 5 => (cluster + a, cluster + b),
                6 if items.len() > 2 => pick(random, &items),
                7 => ((weight / 3).saturating_add(1).saturating_mul(3), weight & !1),
                10 => (weight.saturating_add((range / 10 + 1) * (2 + a % 2)), weight),
                _ => (random.random_range(0..=value_range), weight - u64::from(a == 0)),
            };
            items.push((value, weight));
        }
        let top = items.iter().map(|item| item.0).max().unwrap_or(1).max(1);
        let stretch = if random.random_range(0..6) == 0 { (most_value / top).max(1) } else { 1 };
        let shrink = top.div_ceil(most_value);
        let total: u128 = items.iter().map(|item| u128::from(item.1)).sum();
        let capacity = match random.random_range(0..12) {
            0 => total,
            1..=3 => range.into(),
            _ => random.random_range(0..=total),
        };
        Self {
            values: items.iter().map(|item| item.0 / shrink * stretch).collect(),
            weights: items.iter().map(|item| item.1).collect(),
            capacity: capacity.try_into().unwrap_or(u64::MAX),
        }
    }

    /// Few enough items for brute force, with weights of any size.
    pub fn small(random: &mut Random) -> Self {
        let range = pick(random, &[4, 30, 1000, 1 << 20, 1 << 40, 1 << 58, 1 << 62, u64::MAX]);
        Self::random(random, 12, range)
    }

    pub fn problem(&self) -> Problem {
        Problem::new(self.values.clone(), self.weights.clone(), self.capacity).unwrap()
    }

    /// The items as the methods take them.
    pub fn items(&self) -> Vec<Item> {
        self.problem().items(crate::base::Round::Down).items
    }

    pub fn brute_force(&self) -> u64 {
        let items = self
            .values
            .iter()
            .zip(&self.weights)
            .map(|(&value, &weight)| Item::new(value, weight, 0));
        brute_force(&items.collect::<Vec<_>>(), self.capacity)
    }

    pub fn reference(&self) -> u64 {
        solver(Algorithm::Table, Backend::Reference).solve(&self.problem()).unwrap().value()
    }

    /// Solves, and checks the solution from the case's own numbers.
    pub fn assert_solved_by(&self, solver: &Solver, optimum: u64) -> crate::Solution {
        let solution =
            solver.solve(&self.problem()).unwrap_or_else(|error| panic!("{error} on {self:?}"));
        let total = |list: &[u64]| {
            solution.selected().iter().map(|&index| u128::from(list[index])).sum::<u128>()
        };
        assert_eq!(total(&self.values), optimum.into(), "{} on {self:?}", solution.stats().method);
        assert!(total(&self.weights) <= self.capacity.into());
        assert!(solution.is_optimal() && solution.upper_bound() == optimum, "{solution:?}");
        assert!(solution.selected().iter().all(|&index| self.values[index] > 0));
        solution
    }
}

/// Every subset within `capacity`, as its members' bits, its weight and its value.
pub fn subsets(items: &[Item], capacity: u64) -> Vec<(u32, u64, u64)> {
    let mut subsets = vec![(0, 0, 0)];
    for (index, item) in items.iter().enumerate() {
        let fitting = subsets.iter().filter(|subset| item.weight <= capacity - subset.1);
        let with_item: Vec<_> = fitting
            .map(|subset| (subset.0 | 1 << index, subset.1 + item.weight, subset.2 + item.value))
            .collect();
        subsets.extend(with_item);
    }
    subsets
}

pub fn brute_force(items: &[Item], capacity: u64) -> u64 {
    subsets(items, capacity).iter().map(|subset| subset.2).max().unwrap()
}

pub fn solver(algorithm: Algorithm, backend: Backend) -> Solver {
    Solver::builder().algorithm(algorithm).backend(backend).build().unwrap()
}

/// A watch that stops nothing.
pub fn no_limits() -> Watch<'static> {
    static NO_CONTROL: LazyLock<Control<'static>> = LazyLock::new(Control::new);
    Watch::new(&NO_CONTROL, None, None)
}

impl Knobs {
    pub fn without(self, names: &[&'static str]) -> Self {
        Self { off: [self.off, names].concat().leak(), ..self }
    }
}

/// Runs `test` as part of a solve on the CPU with no limits.
pub fn with_run<T>(knobs: Knobs, threads: usize, test: impl FnOnce(&Run<'_>) -> T) -> T {
    let mut solver = Solver::builder().backend(Backend::Cpu).threads(threads).build().unwrap();
    solver.setup.knobs = knobs;
    test(&Run::new(&solver.setup, &Control::new()).unwrap())
}
