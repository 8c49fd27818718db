//! The instances that a benchmark runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::cli::failure::{Failure, Fallible};
use crate::cli::generate::{generate, write_common};
use crate::cli::output::Destination;
use crate::formats::{Capacity, Reader};
use crate::generate::{Class, Generator};
use crate::{Algorithm, Number, Problem};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Suite {
    /// Hirschberg's algorithm on strongly correlated items, as the capacity and the items grow
    Scaling,
    /// Four algorithms on the activations class, with 10 to 2,000 items and a capacity of 1e5 n
    Paper,
    /// Pisinger's classes, from 50 to 10,000 items and ranges from 1e3 to 1e7
    Pisinger,
}

/// What grows along a series of cases.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    Capacity,
    Items,
}

enum Source {
    File(PathBuf),
    Generated(Generator, Class, Capacity),
}

pub struct Case {
    pub name: String,
    pub group: String,
    pub growth: Option<Growth>,
    source: Source,
}

/// A case on disk: its own file, and a copy in the common layout.
pub struct Files {
    pub original: PathBuf,
    pub common: PathBuf,
    pub items: usize,
    pub capacity: f64,
}

/// Items that weigh about twice the capacity together.
fn generated(class: Class, items: u64, capacity: u64, group: &str, growth: Growth) -> Case {
    let mut generator = Generator::new(class, items as usize).seed(1);
    if class != Class::Activations {
        generator = generator.range((capacity / items.max(1)).saturating_mul(4).clamp(1, 1 << 56));
    }
    let source = Source::Generated(generator, class, Capacity::Amount(capacity.into()));
    let name = format!("n={items} W={capacity:e}");
    Case { name, group: group.into(), growth: Some(growth), source }
}

/// 1, 3, 10, 30, ... times `first`.
fn ladder(first: u64, steps: u32) -> Vec<u64> {
    (0..steps).map(|step| first * 10u64.pow(step / 2) * if step % 2 == 1 { 3 } else { 1 }).collect()
}

/// Strongly correlated items gain at nearly every capacity, so sparse states would save nothing.
fn scaling(items: &[u64], capacities: &[u64]) -> Vec<Case> {
    let ascending = |sizes: &[u64]| Vec::from_iter(BTreeSet::from_iter(sizes.iter().copied()));
    let by_capacity = |items: &[u64], capacities: &[u64]| {
        let sizes = items.iter().flat_map(|&n| capacities.iter().map(move |&w| (n, w)));
        let case = |(n, w)| generated(Class::Strongly, n, w, &format!("n={n}"), Growth::Capacity);
        Vec::from_iter(sizes.map(case))
    };
    let by_items = |items: &[u64], w: u64| {
        let case = |&n| generated(Class::Strongly, n, w, &format!("W={w:e}"), Growth::Items);
        Vec::from_iter(items.iter().map(case))
    };
    // 1e5 to 3e11. No GPU holds the last, so a series ends when the GPU is full.
    let all_capacities = ladder(100_000, 14);
    match (&ascending(items)[..], &ascending(capacities)[..]) {
        ([], []) => {
            let mut cases = by_capacity(&[100], &all_capacities);
            cases.extend(by_items(&ladder(100, 6), 10_000_000));
            cases.into_iter().chain(by_capacity(&[2000], &all_capacities[4..])).collect()
        }
        ([], capacities) => by_capacity(&[100], capacities),
        (items @ [_, _, ..], &[capacity]) => by_items(items, capacity),
        (items, []) => by_capacity(items, &all_capacities),
        (items, capacities) => by_capacity(items, capacities),
    }
}

fn pisinger() -> Vec<Case> {
    let mut cases = Vec::new();
    for &class in Class::ALL.iter().filter(|it| !matches!(it, Class::Activations | Class::Jooken)) {
        let sizes = [50, 200, 1000, 10_000].map(|n| [1000u64, 100_000, 10_000_000].map(|r| (n, r)));
        for &(items, range) in sizes.as_flattened() {
            for percent in [20, 50, 80] {
                let generator = Generator::new(class, items).range(range).seed(cases.len() as u64);
                let source = Source::Generated(generator, class, Capacity::Percent(percent.into()));
                let name = format!("{class} n={items} R={range:e} {percent}%");
                cases.push(Case { name, group: class.to_string(), growth: None, source });
            }
        }
    }
    cases
}

impl Suite {
    pub fn algorithms(self) -> Vec<Algorithm> {
        match self {
            Self::Scaling => vec![Algorithm::Hirschberg],
            Self::Paper => {
                vec![Algorithm::Auto, Algorithm::Hirschberg, Algorithm::Table, Algorithm::Greedy]
            }
            Self::Pisinger => vec![Algorithm::Auto],
        }
    }

    /// `items` and `capacities` size the scaling suite.
    pub fn cases(self, items: &[u64], capacities: &[u64]) -> Vec<Case> {
        let paper = |n| generated(Class::Activations, n, 100_000 * n, "W=1e5 n", Growth::Items);
        match self {
            Self::Scaling => scaling(items, capacities),
            Self::Paper => [10, 20, 50, 100, 200, 500, 1000, 2000].map(paper).into(),
            Self::Pisinger => pisinger(),
        }
    }
}

impl Case {
    pub fn from_file(path: &Path) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, group: "files".into(), growth: None, source: Source::File(path.into()) }
    }

    pub fn prepare(&self, scratch: &Path) -> Fallible<Files> {
        fn write<N: Number>(
            problem: &Problem<N>,
            original: Option<&Path>,
            common: PathBuf,
        ) -> Fallible<Files> {
            Destination::new(&common, None)?.write(|out| write_common(problem, out))?;
            let (items, capacity) = (problem.len(), problem.capacity().into().to_f64());
            let original = original.unwrap_or(&common).to_owned();
            Ok(Files { original, common, items, capacity })
        }
        let common = scratch.join("instance.txt");
        match &self.source {
            Source::Generated(generator, class, capacity) => {
                write(&generate(generator.clone(), *class, Some(*capacity))?, None, common)
            }
            Source::File(path) => match &Reader::new().read(path)?[..] {
                [only] if !only.has_quantities() => write(&only.problem(None)?, Some(path), common),
                _ => Err(Failure::Usage(format!(
                    "{}: bench takes files of one instance each, without quantities",
                    path.display()
                ))),
            },
        }
    }
}
