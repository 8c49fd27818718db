//! Seeded models, and what enumeration says of them. It shares no code with the solver.

use std::num::NonZeroUsize;

use haversack::{Decimal, Model, Outcome, Rule, Status};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// Every number is a whole count of `10^-places`.
#[derive(Debug)]
pub struct Case {
    places: u32,
    columns: Vec<Vec<i128>>,
    groups: [Vec<usize>; 2],
    quantities: Vec<u64>,
    /// 1 or -1, and a column. The last column is the count.
    objective: Option<(i128, usize)>,
    demands: Vec<Demand>,
    pub top: usize,
}

#[derive(Clone, Debug)]
enum Demand {
    /// The column, and the signs that the total less the amount may have.
    Total(usize, i128, [i128; 2]),
    Per(usize, Option<usize>, u64, u64),
    Item(usize, bool),
}

fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

fn sum(column: &[i128], copies: &[u64]) -> i128 {
    column.iter().zip(copies).map(|(each, &copies)| each * i128::from(copies)).sum()
}

fn random_column(random: &mut ChaCha8Rng, count: usize, like: Option<&Vec<i128>>) -> Vec<i128> {
    let range: i128 = pick(random, &[1, 3, 10, 1000, 1 << 40, 1 << 62, 1 << 90]);
    let (least, unit) =
        (pick(random, &[1, 0, 0, -range / 3, -range]), pick(random, &[1, 1, 1, 6, -1]));
    let follows =
        like.filter(|_| random.random_bool(0.25)).map(|like| (like, pick(random, &[0, 1, 9])));
    let number = |item: usize| match follows {
        Some((like, noise)) => like[item] + random.random_range(0..=noise),
        None => unit * random.random_range(least..=range),
    };
    (0..count).map(number).collect()
}

impl Case {
    /// It has at most `most_selections` selections, with mixed signs, ties and rules that may conflict.
    pub fn random(random: &mut ChaCha8Rng, most_selections: u64) -> Self {
        let (most_copies, mut quantities, mut selections) =
            (pick(random, &[1, 1, 1, 3, 9]), Vec::new(), 1);
        let most_selections = most_selections >> pick(random, &[0, 0, 0, 3, 6, 63]);
        while selections * (most_copies + 1) <= most_selections {
            quantities.push(if random.random_bool(0.03) {
                0
            } else {
                random.random_range(1..=most_copies)
            });
            selections *= (quantities[quantities.len() - 1] + 1).max(2);
        }
        let (count, mut columns) = (quantities.len(), Vec::new());
        (0..4).for_each(|_| columns.push(random_column(random, count, columns.last())));
        columns.push(vec![1; count]);
        let groups = [(); 2].map(|()| {
            let (first, last) =
                (pick(random, &[0, 1, 1]), random.random_range(1..=count.div_ceil(2).max(1)));
            Vec::from_iter((0..count).map(|_| random.random_range(first..=last)))
        });
        let objective = random
            .random_bool(0.85)
            .then(|| (pick(random, &[1, -1]), pick(random, &[0, 0, 0, 1, 4])));
        let (places, top) = (pick(random, &[0, 0, 2, 20]), pick(random, &[1, 1, 1, 2, 7, 40]));
        let mut case =
            Self { places, columns, groups, quantities, objective, demands: Vec::new(), top };
        let (ruled, grouped) = (
            pick(random, &[&[1][..], &[1], &[1, 4], &[0, 1, 2, 3, 4]]),
            pick(random, &[0, 0, 1, 1, 3]),
        );
        // Bounds lie near one selection's totals, so that most models can be kept, but only just.
        let near = Vec::from_iter(
            case.quantities
                .iter()
                .map(|&most| random.random_range(0..=most) * random.random_range(0..=1)),
        );
        for _ in 0..random.random_range(0..=ruled.len() + 1) {
            let column = pick(random, ruled);
            let spread = pick(
                random,
                &[0, 1, 1 + case.columns[column].first().map_or(0, |each| each.abs())],
            );
            let amount = sum(&case.columns[column], &near) + random.random_range(-spread..=spread);
            case.demands.push(Demand::Total(
                column,
                amount,
                pick(random, &[[-1, 0], [-1, 0], [0, 1], [0, 0]]),
            ));
        }
        for _ in 0..if count > 0 { grouped } else { 0 } {
            let column = random.random_range(0..grouped.min(2));
            let group = Some(pick(random, &case.groups[column]))
                .filter(|&group| group > 0 && random.random_bool(0.25));
            let (least, most) = pick(
                random,
                &[(1, 1), (1, 1), (0, 1), (0, 1), (0, 2), (2, 3), (1, u64::MAX), (0, 0)],
            );
            case.demands.push(Demand::Per(column, group, least, most));
        }
        for _ in 0..if count > 0 { pick(random, &[0, 0, 1, 3]) } else { 0 } {
            case.demands.push(Demand::Item(random.random_range(0..count), random.random()));
        }
        case
    }

    fn decimal(&self, column: usize, units: i128) -> Decimal {
        format!("{units}e-{}", if column == 4 { 0 } else { self.places }).parse().unwrap()
    }

    pub fn model(&self) -> Model {
        let name = |column: usize| ["a", "b", "c", "d", "count"][column];
        let label = |group: usize| if group == 0 { String::new() } else { group.to_string() };
        let mut builder = Model::builder().quantities(&self.quantities[..]);
        for (at, column) in self.columns[..4].iter().enumerate() {
            builder =
                builder.numbers(name(at), column.iter().map(|&units| self.decimal(at, units)));
        }
        for (at, groups) in self.groups.iter().enumerate() {
            builder = builder.labels(name(at), groups.iter().copied().map(label));
        }
        for demand in &self.demands {
            builder = builder.rule(match *demand {
                Demand::Total(at, amount, [-1, _]) => {
                    Rule::at_most(name(at), self.decimal(at, amount))
                }
                Demand::Total(at, amount, [_, 1]) => {
                    Rule::at_least(name(at), self.decimal(at, amount))
                }
                Demand::Total(at, amount, _) => Rule::exactly(name(at), self.decimal(at, amount)),
                Demand::Per(at, None, least, most) => Rule::per(name(at), least..=most),
                Demand::Per(at, Some(group), least, most) => {
                    Rule::in_group(name(at), label(group), least..=most)
                }
                Demand::Item(item, true) => Rule::require([item]),
                Demand::Item(item, false) => Rule::forbid([item]),
            });
        }
        builder = match self.objective {
            Some((1, at)) => builder.maximize(name(at)),
            Some((_, at)) => builder.minimize(name(at)),
            None => builder,
        };
        builder.build().unwrap().with_top(NonZeroUsize::new(self.top).unwrap())
    }

    /// A bit for each rule that `copies` break.
    fn broken(&self, copies: &[u64]) -> u32 {
        let keeps = |demand: &Demand| match *demand {
            Demand::Total(at, amount, signs) => {
                signs.contains(&(sum(&self.columns[at], copies) - amount).signum())
            }
            Demand::Per(at, only, least, most) => self.groups[at].iter().all(|&group| {
                let taken = copies
                    .iter()
                    .zip(&self.groups[at])
                    .filter(|pair| *pair.1 == group)
                    .map(|pair| pair.0)
                    .sum();
                group == 0
                    || only.is_some_and(|only| only != group)
                    || (least..=most).contains(&taken)
            }),
            Demand::Item(item, is_required) => (copies[item] > 0) == is_required,
        };
        self.demands
            .iter()
            .enumerate()
            .map(|(rule, demand)| u32::from(!keeps(demand)) << rule)
            .sum()
    }

    fn selections(&self) -> impl Iterator<Item = Vec<u64>> {
        std::iter::successors(Some(vec![0; self.quantities.len()]), |last| {
            let at = (0..last.len()).find(|&at| last[at] < self.quantities[at])?;
            Some([&vec![0; at][..], &[last[at] + 1], &last[at + 1..]].concat())
        })
    }

    /// Greater is better.
    fn merit(&self, copies: &[u64]) -> i128 {
        self.objective.map_or(0, |(sign, at)| sign * sum(&self.columns[at], copies))
    }

    /// Holds every claim of `outcome` against enumeration.
    pub fn check(&self, outcome: &Outcome, gap: f64) {
        let all = Vec::from_iter(self.selections().map(|copies| (self.broken(&copies), copies)));
        let mut merits =
            Vec::from_iter(all.iter().filter(|it| it.0 == 0).map(|it| self.merit(&it.1)));
        merits.sort_unstable_by_key(|merit| -merit);
        let column = self.objective.map_or(0, |(_, at)| at);
        let as_merit =
            |total: Decimal| if self.objective.is_some_and(|it| it.0 < 0) { -total } else { total };
        let is_above = |bound: Option<Decimal>, merit| {
            bound.is_none_or(|bound| as_merit(bound) >= self.decimal(column, merit))
        };

        let mut listed: Vec<Vec<u64>> = Vec::new();
        for (rank, selection) in outcome.selections().iter().enumerate() {
            let mut copies = vec![0; self.quantities.len()];
            selection
                .selected()
                .iter()
                .zip(selection.counts())
                .for_each(|(&at, &count)| copies[at] = count);
            let merit = self.merit(&copies);
            assert!(all.contains(&(0, copies.clone())) && !listed.contains(&copies), "{self:?}");
            assert!(listed.last().is_none_or(|last| self.merit(last) >= merit), "{self:?}");
            assert_eq!(
                selection.value().map(as_merit),
                self.objective.map(|_| self.decimal(column, merit))
            );
            assert!(is_above(selection.bound(), merits[rank]), "{self:?} {outcome:?}");
            let shortfall = merits[rank] - merit;
            match selection.status() {
                Status::Optimal => assert!(
                    self.decimal(column, shortfall) <= outcome.tolerance(),
                    "{self:?} {outcome:?}"
                ),
                Status::GapReached => {
                    assert!(shortfall as f64 <= gap * merit.abs() as f64, "{self:?} {outcome:?}")
                }
                status => assert!(
                    status == Status::Rounded || outcome.stopped_by() == Some(status),
                    "{self:?} {outcome:?}"
                ),
            }
            listed.push(copies);
        }
        assert!(
            merits.first().is_none_or(|&best| is_above(outcome.bound(), best)),
            "{self:?} {outcome:?}"
        );
        assert!(!outcome.is_exhausted() || listed.len() == merits.len(), "{self:?} {outcome:?}");
        if outcome.stopped_by().is_none() {
            assert_eq!(listed.len(), merits.len().min(self.top), "{self:?} {outcome:?}");
            assert_eq!(outcome.is_exhausted(), merits.len() < self.top, "{self:?} {outcome:?}");
        }
        assert_eq!(
            listed.is_empty(),
            matches!(outcome.status(), Status::Infeasible | Status::Unknown)
        );
        if outcome.status() == Status::Infeasible {
            self.check_explanation(outcome, &all);
        }
    }

    fn check_explanation(&self, outcome: &Outcome, all: &[(u32, Vec<u64>)]) {
        let conflicts = |rules: u32| all.iter().all(|(broken, _)| broken & rules != 0);
        assert!(
            conflicts(outcome.conflict().iter().map(|rule| 1 << rule).sum()),
            "{self:?} {outcome:?}"
        );
        let mut smaller = (0..1u32 << self.demands.len())
            .filter(|rules| (rules.count_ones() as usize) < outcome.conflict().len());
        assert!(!outcome.is_conflict_smallest() || !smaller.any(conflicts), "{self:?} {outcome:?}");
        let bounds = outcome.conflict().iter().filter_map(|&rule| match self.demands[rule] {
            Demand::Total(at, amount, sides) => Some((rule, at, amount, sides == [0, 0])),
            _ => None,
        });
        // An exact total always has its nearest ones given, and any other bound if moving it would do.
        let exact = bounds.clone().find(|bound| bound.3);
        assert!(exact.is_none() || outcome.nearest().is_some());
        if let Some(nearest) = outcome.nearest().filter(|it| it.is_proved) {
            let expected = |(rule, at, amount, _): (usize, usize, _, bool)| {
                let totals = || {
                    all.iter()
                        .filter(|it| it.0 == 1 << rule)
                        .map(|it| sum(&self.columns[at], &it.1))
                };
                let sides = [
                    totals().filter(|&it| it < amount).max(),
                    totals().filter(|&it| it > amount).min(),
                ];
                sides.map(|it| Some(self.decimal(at, it?)))
            };
            let mut meant = bounds.filter(|bound| exact.is_none() || bound.3);
            assert!(
                meant.any(|bound| expected(bound) == [nearest.below, nearest.above]),
                "{self:?}"
            );
        }
    }
}
