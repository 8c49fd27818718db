//! Seeded models, and what enumeration says of them. It shares no code with the solver.

use std::num::NonZeroUsize;

use haversack::{Curve, Decimal, Evaluation, Model, Outcome, Rule, Selection, Status, Why};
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
    /// For each item, a bit for each of its tags.
    tags: Vec<u32>,
    pub top: usize,
    differ: u64,
}

#[derive(Clone, Debug)]
enum Demand {
    /// The column, and the signs that the total less the amount may have.
    Total(usize, i128, [i128; 2]),
    Per(usize, Option<usize>, u64, u64),
    Item(usize, bool),
    /// As `Total`, for the items with each tag.
    TotalPerTag(usize, i128, [i128; 2]),
    PerTag(u64, u64),
    /// Whether the first of each pair needs the second, or else excludes it.
    Links(bool, Vec<(usize, usize)>),
    Together(usize),
    /// The bits of the tags that each accepts, or none for any item.
    Slots(Vec<u32>),
    Bins(usize, Vec<i128>),
}

fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

fn sum(column: &[i128], copies: &[u64]) -> i128 {
    column.iter().zip(copies).map(|(each, &copies)| each * i128::from(copies)).sum()
}

/// Whether each of `items` can go into a place, given the room that it would take there.
fn can_place(items: &[usize], rooms: &mut [i128], takes: &dyn Fn(usize, usize) -> i128) -> bool {
    let Some((&item, rest)) = items.split_first() else { return true };
    (0..rooms.len()).any(|place| {
        rooms[place] -= takes(item, place);
        let is_placed = rooms[place] >= 0 && can_place(rest, rooms, takes);
        rooms[place] += takes(item, place);
        is_placed
    })
}

fn tag_names(tags: u32) -> impl Iterator<Item = &'static str> {
    (0..4).filter(move |bit| tags >> bit & 1 == 1).map(|bit| ["w", "x", "y", "z"][bit])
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
        let mut case = Self {
            places,
            columns,
            groups,
            quantities,
            objective,
            demands: Vec::new(),
            tags: vec![0; count],
            top,
            differ: 0,
        };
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

    /// As [`Self::random`], with some of the rules on links, tags, slots and bins.
    pub fn with_structure(random: &mut ChaCha8Rng, most_selections: u64) -> Self {
        let mut case = Self::random(random, most_selections);
        let count = case.quantities.len();
        if count < 2 {
            return case;
        }
        case.demands.truncate(pick(random, &[0, 1, 1, 2, 5]));
        case.tags =
            Vec::from_iter((0..count).map(|_| pick(random, &[1, 2, 4, 8, 1, 2, 3, 6, 12, 13, 0])));
        case.differ = if case.top > 1 { pick(random, &[0, 0, 1, 2, 3]) } else { 0 };
        let known = case.tags.iter().fold(0, |all, tags| all | tags);
        for _ in 0..pick(random, &[1, 1, 2, 3]) {
            let column = pick(random, &[1, 1, 2, 4]);
            let total = case.columns[column].iter().sum::<i128>();
            let demand = match random.random_range(0..9) {
                0 => Demand::TotalPerTag(
                    column,
                    total / pick(random, &[3, 6, 20]),
                    pick(random, &[[-1, 0], [-1, 0], [0, 1], [0, 0]]),
                ),
                1 => pick(
                    random,
                    &[(0, 1), (1, 1), (0, 2), (1, u64::MAX)]
                        .map(|it| move || Demand::PerTag(it.0, it.1)),
                )(),
                kind @ 2..=4 => {
                    let pairs = (0..pick(random, &[1, count / 2, count, 3 * count]))
                        .map(|_| (random.random_range(0..count), random.random_range(0..count)));
                    Demand::Links(
                        kind == 2 || (kind == 3 && count.is_multiple_of(2)),
                        pairs.collect(),
                    )
                }
                5 => Demand::Together(random.random_range(0..2)),
                6 => Demand::Slots(
                    (0..random.random_range(1..6))
                        .map(|_| known & pick(random, &[1, 2, 4, 8, 3, 10, 7, 0]))
                        .collect(),
                ),
                _ if case.demands.iter().any(|it| matches!(it, Demand::Bins(..)))
                    || case.quantities.iter().sum::<u64>() > 11 =>
                {
                    continue;
                }
                _ => {
                    case.columns[column].iter_mut().for_each(|it| *it = it.abs());
                    let (most, bins) = (
                        case.columns[column].iter().sum::<i128>() / 2 + 1,
                        random.random_range(1..5),
                    );
                    let even = random.random_bool(0.4).then_some(most / bins);
                    Demand::Bins(
                        column,
                        (0..bins)
                            .map(|_| even.unwrap_or(random.random_range(0..=2 * most / bins)))
                            .collect(),
                    )
                }
            };
            case.demands.push(demand);
        }
        case
    }

    /// As [`Self::random`], in numbers that make short rows.
    pub fn short(random: &mut ChaCha8Rng, most_selections: u64) -> Self {
        let is_short = |case: &Self| {
            let is_ruled = |at: usize| {
                case.demands.iter().any(|it| matches!(it, Demand::Total(own, ..) if *own == at))
            };
            (0..4).all(|at| {
                case.columns[at]
                    .iter()
                    .all(|it| it.abs() < if is_ruled(at) || at == 1 { 7000 } else { 1 << 50 })
            })
        };
        std::iter::repeat_with(|| Self::random(random, most_selections)).find(is_short).unwrap()
    }

    /// Holds a curve over the column `b` against enumeration. With `is_whole`, it must have every step.
    pub fn check_curve(&self, curve: &Curve, is_whole: bool) {
        let has = |signs: [i128; 2]| {
            self.demands.iter().any(|it| matches!(it, Demand::Total(1, _, own) if *own == signs))
        };
        let signs = [[-1, 0], [0, 0], [0, 1]].into_iter().find(|&it| has(it)).unwrap_or([-1, 0]);
        let swept = self
            .demands
            .iter()
            .enumerate()
            .filter(|it| matches!(it.1, Demand::Total(1, _, own) if *own == signs));
        let others = !swept.map(|it| 1u32 << it.0).sum::<u32>();
        let kept = self.selections().filter(|it| self.broken(it) & others == 0);
        let points = Vec::from_iter(
            kept.map(|it| (self.decimal(1, sum(&self.columns[1], &it)), self.merit(&it))),
        );
        let (sign, column) = self.objective.unwrap();
        let best = |bound: Decimal| {
            let within = points.iter().filter(|it| signs.contains(&(it.0.cmp(&bound) as i128)));
            within.map(|it| it.1).max().map(|merit| self.decimal(column, sign * merit))
        };
        assert_eq!(
            curve.values,
            Vec::from_iter(curve.bounds.iter().copied().map(best)),
            "{self:?} {curve:?}"
        );
        if is_whole {
            let mut totals = Vec::from_iter(points.iter().map(|it| it.0));
            totals.sort_unstable_by(|a, b| if signs[0] < 0 { a.cmp(b) } else { b.cmp(a) });
            totals.dedup_by_key(|total| best(*total));
            totals.sort_unstable();
            assert_eq!(curve.bounds, totals, "{self:?}");
        }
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
        builder = builder.tags("tags", self.tags.iter().copied().map(tag_names));
        let bound = |at, amount, signs: [i128; 2]| match signs {
            [-1, _] => Rule::at_most(name(at), self.decimal(at, amount)),
            [_, 1] => Rule::at_least(name(at), self.decimal(at, amount)),
            _ => Rule::exactly(name(at), self.decimal(at, amount)),
        };
        let slot = |&tags: &u32| {
            if tags == 0 { "any".into() } else { Vec::from_iter(tag_names(tags)).join("/") }
        };
        for demand in &self.demands {
            builder = builder.rule(match *demand {
                Demand::Total(at, amount, signs) => bound(at, amount, signs),
                Demand::TotalPerTag(at, amount, signs) => bound(at, amount, signs).in_each("tags"),
                Demand::PerTag(least, most) => Rule::per("tags", least..=most),
                Demand::Links(true, ref pairs) => Rule::needs(pairs.clone()),
                Demand::Links(false, ref pairs) => Rule::excludes(pairs.clone()),
                Demand::Together(at) => Rule::together(name(at)),
                Demand::Slots(ref slots) => Rule::slots("tags", slots.iter().map(slot)),
                Demand::Bins(at, ref sizes) => {
                    Rule::bins(name(at), sizes.iter().map(|&it| self.decimal(at, it)))
                }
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
        builder
            .build()
            .unwrap()
            .with_top(NonZeroUsize::new(self.top).unwrap())
            .with_differ(self.differ)
    }

    /// A bit for each rule that `copies` break.
    fn broken(&self, copies: &[u64]) -> u32 {
        let taken =
            Vec::from_iter((0..copies.len()).flat_map(|item| vec![item; copies[item] as usize]));
        let tag_totals = |at: usize| {
            let (tags, taken) = (
                [1, 2, 4, 8].into_iter().filter(|tag| self.tags.iter().any(|it| it & tag != 0)),
                &taken,
            );
            tags.map(move |tag| {
                taken
                    .iter()
                    .filter(|&&it| self.tags[it] & tag != 0)
                    .map(|&it| self.columns[at][it])
                    .sum::<i128>()
            })
        };
        let keeps = |demand: &Demand| match *demand {
            Demand::TotalPerTag(at, amount, signs) => {
                tag_totals(at).all(|total| signs.contains(&(total - amount).signum()))
            }
            Demand::PerTag(least, most) => {
                tag_totals(4).all(|total| (least..=most).contains(&(total as u64)))
            }
            Demand::Links(needs, ref pairs) => {
                pairs.iter().all(|&(a, b)| copies[a] == 0 || (copies[b] > 0) == needs)
            }
            Demand::Together(at) => taken.iter().all(|&item| {
                let group = self.groups[at][item];
                group == 0
                    || (0..copies.len()).all(|it| self.groups[at][it] != group || copies[it] > 0)
            }),
            Demand::Slots(ref slots) => {
                let takes = |item: usize, slot: usize| {
                    if slots[slot] == 0 || slots[slot] & self.tags[item] != 0 { 1 } else { 2 }
                };
                taken.len() == slots.len() && can_place(&taken, &mut vec![1; slots.len()], &takes)
            }
            Demand::Bins(at, ref sizes) => {
                sum(&self.columns[at], copies) <= sizes.iter().sum()
                    && can_place(&taken, &mut sizes.clone(), &|item, _| self.columns[at][item])
            }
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
        // Those that keep the rules and may yet be listed, best first.
        let mut open =
            Vec::from_iter(all.iter().filter(|it| it.0 == 0).map(|it| (self.merit(&it.1), &it.1)));
        open.sort_unstable_by_key(|it| -it.0);
        let best = open.first().map(|it| it.0);
        let column = self.objective.map_or(0, |(_, at)| at);
        let as_merit =
            |total: Decimal| if self.objective.is_some_and(|it| it.0 < 0) { -total } else { total };
        let is_above = |bound: Option<Decimal>, merit| {
            bound.is_none_or(|bound| as_merit(bound) >= self.decimal(column, merit))
        };

        let mut listed: Vec<Vec<u64>> = Vec::new();
        for selection in outcome.selections() {
            let mut copies = vec![0; self.quantities.len()];
            selection
                .selected()
                .iter()
                .zip(selection.counts())
                .for_each(|(&at, &count)| copies[at] = count);
            let merit = self.merit(&copies);
            assert!(open.contains(&(merit, &copies)), "{self:?} {outcome:?}");
            let is_in_order = listed.last().is_none_or(|last| self.merit(last) >= merit);
            assert!(
                is_in_order || (self.differ > 0 && outcome.status() != Status::Optimal),
                "{self:?}"
            );
            self.check_places(selection.evaluation(), &copies);
            assert_eq!(
                selection.value().map(as_merit),
                self.objective.map(|_| self.decimal(column, merit))
            );
            assert!(is_above(selection.bound(), open[0].0), "{self:?} {outcome:?}");
            let shortfall = open[0].0 - merit;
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
            let new_items = |other: &[u64]| {
                other.iter().zip(&copies).filter(|it| *it.1 == 0).map(|it| it.0).sum::<u64>()
            };
            open.retain(|it| *it.1 != copies && new_items(it.1) >= self.differ);
            listed.push(copies);
        }
        assert!(best.is_none_or(|best| is_above(outcome.bound(), best)), "{self:?} {outcome:?}");
        assert!(!outcome.is_exhausted() || open.is_empty(), "{self:?} {outcome:?}");
        if outcome.stopped_by().is_none() {
            assert!(listed.len() == self.top || open.is_empty(), "{self:?} {outcome:?}");
            assert_eq!(outcome.is_exhausted(), listed.len() < self.top, "{self:?} {outcome:?}");
        }
        assert_eq!(
            listed.is_empty(),
            matches!(outcome.status(), Status::Infeasible | Status::Unknown)
        );
        if outcome.status() == Status::Infeasible {
            self.check_explanation(outcome, &all);
        }
    }

    /// Every copy is in one place that can take it.
    fn check_places(&self, evaluation: &Evaluation, copies: &[u64]) {
        for (demand, tally) in self.demands.iter().zip(&evaluation.tallies) {
            let mut placed = vec![0; copies.len()];
            for (at, place) in tally.places.iter().enumerate() {
                let mut own = vec![0; copies.len()];
                place.items.iter().for_each(|&(item, copies)| {
                    (own[item], placed[item]) = (copies, placed[item] + copies)
                });
                match demand {
                    Demand::Bins(column, sizes) => {
                        assert!(sum(&self.columns[*column], &own) <= sizes[at])
                    }
                    Demand::Slots(slots) => assert!(
                        matches!(place.items[..], [(item, 1)] if slots[at] == 0 || slots[at] & self.tags[item] != 0)
                    ),
                    _ => panic!("{demand:?} has no places"),
                }
            }
            assert!(
                placed == copies || !matches!(demand, Demand::Bins(..) | Demand::Slots(_)),
                "{self:?}"
            );
        }
    }

    /// Holds a reversal of `item` against enumeration.
    pub fn check_why(&self, best: &Selection, item: usize, why: &Why) {
        let is_taken = best.selected().contains(&item);
        let reversed = Vec::from_iter(self.selections().filter(|it| (it[item] > 0) != is_taken));
        let merit =
            reversed.iter().filter(|it| self.broken(it) == 0).map(|it| self.merit(it)).max();
        let mut copies = vec![0; self.quantities.len()];
        best.selected().iter().zip(best.counts()).for_each(|(&at, &count)| copies[at] = count);
        let own = self.merit(&copies);
        why.changes
            .iter()
            .for_each(|&(at, change)| copies[at] = (i128::from(copies[at]) + change) as u64);
        let conflict: u32 = why.outcome.conflict().iter().map(|rule| 1 << rule).sum();
        match merit {
            None => assert!(
                why.outcome.status() == Status::Infeasible
                    && reversed.iter().all(|it| self.broken(it) & conflict != 0),
                "{self:?} {why:?}"
            ),
            Some(merit)
                if why.outcome.tolerance() == 0.into()
                    && why.outcome.status() == Status::Optimal =>
            {
                assert_eq!((self.merit(&copies), self.broken(&copies)), (merit, 0), "{self:?}");
                assert_eq!(why.loss, self.objective.map(|it| self.decimal(it.1, own - merit)));
            }
            Some(_) => assert!(reversed.contains(&copies), "{self:?} {why:?}"),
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
