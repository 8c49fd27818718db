//! Solves a program whose one row has only an upper limit: as a knapsack, or as choices from groups.

use std::cell::Cell;

use crate::base::{Method, Round, bundle_sizes, gcd};
use crate::integer::{Choice, Found, Pick, Program, Range, best_choices, target_above};
use crate::problem::{Column, greedy};
use crate::solve::hard_sums::{self, Picks};
use crate::solve::options::Options;
use crate::solve::run::Run;
use crate::solve::solving;
use crate::sums::Kind;
use crate::{Algorithm, Backend, Decimal, Error, Problem, Result, Status};

/// A choice, what it stands for, and its share of a group's list.
const BYTES_PER_CHOICE: u64 = 160;
/// Its value, weight, quantity and index, as decimals at worst.
const BYTES_PER_LOWERED_ITEM: u64 = 80;

/// The work allowed for solving again in 128 bits, where the knapsack had to round its numbers to 64.
/// It is small, since few of the methods work in 128 bits.
const UNROUNDING_WORK: u64 = 1 << 22;
const BRIEF_WORK: u64 = 1 << 17;

/// One solve of a model, which may take many of knapsacks.
pub(super) struct Lowering<'a> {
    pub run: &'a Run<'a>,
    /// A unit of the objective is `10^place`.
    pub place: i32,
    pub gap: f64,
    /// The most by which a knapsack's values were rounded, in units.
    pub tolerance: Cell<i128>,
    /// Whether every knapsack so far was verified, if there was one.
    pub is_verified: Cell<Option<bool>>,
}

/// `sign * coefficients <= capacity`, under a program's objective, ranges and groups.
#[derive(Clone, Copy)]
pub(super) struct Limit<'p> {
    pub program: &'p Program,
    pub sign: i128,
    pub capacity: i128,
    /// For an exact total, the least value of the selections that reach it. No gap or rounding applies.
    pub floor: Option<i128>,
}

impl Limit<'_> {
    fn weight(&self, item: usize) -> i128 {
        self.program.rows.first().map_or(0, |row| self.sign * row.coefficients[item])
    }

    /// The lightest copies of an item, and of those the best. From there, every step adds weight.
    fn start(&self, item: usize) -> u64 {
        let Range { least, most } = self.program.ranges[item];
        if (self.weight(item), -self.program.objective[item]) < (0, 0) { most } else { least }
    }
}

/// A limit as a knapsack. An item of negative weight starts as taken, and its step is to leave a copy.
struct Steps<'p> {
    limit: Limit<'p>,
    /// The items whose steps gain something.
    items: Vec<usize>,
    /// The value at the start, and the room there.
    offset: i128,
    room: i128,
}

impl<'p> Steps<'p> {
    /// `None` if even the start is too heavy.
    fn new(limit: Limit<'p>) -> Option<Self> {
        let (program, all) = (limit.program, 0..limit.program.len());
        let total = |each: &dyn Fn(usize) -> i128| -> i128 {
            all.clone().map(|item| each(item) * i128::from(limit.start(item))).sum()
        };
        let (offset, room) = (
            total(&|item| program.objective[item]),
            limit.capacity - total(&|item| limit.weight(item)),
        );
        let mut steps = Self { limit, items: Vec::new(), offset, room };
        steps.items =
            all.filter(|&item| program.ranges[item].width() > 0 && steps.value(item) > 0).collect();
        (room >= 0).then_some(steps)
    }

    fn is_taking(&self, item: usize) -> bool {
        self.limit.start(item) == self.limit.program.ranges[item].least
    }

    fn value(&self, item: usize) -> i128 {
        self.limit.program.objective[item] * if self.is_taking(item) { 1 } else { -1 }
    }

    /// The selection after `counts` steps of the items at these places.
    fn pick(&self, places: &[usize], counts: &[u64]) -> Pick {
        let program = self.limit.program;
        let mut copies = Vec::from_iter((0..program.len()).map(|item| self.limit.start(item)));
        for (item, &count) in places.iter().map(|&place| self.items[place]).zip(counts) {
            copies[item] =
                if self.is_taking(item) { copies[item] + count } else { copies[item] - count };
        }
        Pick::new(program, &copies)
    }
}

/// The setting, if there is one, that only a plain knapsack's methods can obey.
pub(super) fn knapsack_setting(options: &Options) -> Option<String> {
    match (options.algorithm, options.backend) {
        (Algorithm::Auto, Backend::Auto | Backend::Cpu) => {
            options.verify.then(|| "verifying by a second method".into())
        }
        (Algorithm::Auto, backend) => Some(format!("the {backend} back end")),
        (algorithm, _) => Some(format!("the {algorithm} algorithm")),
    }
}

pub(super) fn too_long_for(setting: &str) -> Error {
    Error::InvalidArgument(format!(
        "{setting} works in 64 bits, and these rules take more; leave it out, or round the numbers"
    ))
}

impl<'a> Lowering<'a> {
    pub fn new(run: &'a Run<'a>, place: i32, gap: f64) -> Self {
        Self { run, place, gap, tolerance: 0.into(), is_verified: None.into() }
    }

    pub fn best_within(&self, limit: Limit<'_>) -> Result<Found> {
        if !limit.program.groups.is_empty() {
            return self.as_choices(limit);
        }
        let tolerance = self.tolerance.get();
        match (self.as_knapsack(limit)?, knapsack_setting(&self.run.setup.options)) {
            (None, None) => self.in_long_numbers(limit),
            (None, Some(setting)) => Err(too_long_for(&setting)),
            (Some(rounded), None)
                if rounded.stop == Some(Status::Rounded) || self.tolerance.get() > tolerance =>
            {
                match self.run.watch.allowing(UNROUNDING_WORK, || self.as_choices(limit)) {
                    Ok(exact) if exact.stop.is_none() => {
                        self.tolerance.set(tolerance);
                        Ok(exact)
                    }
                    _ => Ok(rounded),
                }
            }
            (Some(found), _) => Ok(found),
        }
    }

    /// `None` if the numbers have more digits than a knapsack's.
    fn as_knapsack(&self, limit: Limit<'_>) -> Result<Option<Found>> {
        let program = limit.program;
        let _lease = self.run.memory.lease(program.len() as u64 * BYTES_PER_LOWERED_ITEM)?;
        let Some(steps) = Steps::new(limit) else { return Ok(Some(Found::default())) };
        let (items, offset, room) = (&steps.items, steps.offset, steps.room);
        let (value, width) = (|item| steps.value(item), |item: usize| program.ranges[item].width());
        let is_short =
            items.iter().map(|&item| value(item) * i128::from(width(item))).sum::<i128>()
                <= u64::MAX.into();
        if limit.floor.is_some() && !(is_short && room <= u64::MAX.into()) {
            return Ok(None);
        }
        // In their own place, long values are rounded or refused as a plain problem's are.
        let place = if is_short { 0 } else { self.place };
        let values =
            Column::from_iter(items.iter().map(|&item| Decimal::signed(value(item), place)));
        let weights = Column::from_iter(
            items.iter().map(|&item| Decimal::signed(limit.weight(item).abs(), 0)),
        );
        let quantities = items
            .iter()
            .any(|&item| width(item) > 1)
            .then(|| items.iter().map(|&item| width(item)).collect());
        let problem = match Problem::<Decimal>::from_columns(
            values.into(),
            weights.into(),
            quantities,
            Decimal::signed(room, 0),
        ) {
            Err(Error::ValueOverflow) => return Ok(None),
            problem => problem?,
        };
        let gap = if limit.floor.is_some() || !is_short {
            0.0
        } else {
            self.gap_beside(offset, &problem)
        };
        let solution = solving::solve(self.run, &problem, gap)?;
        self.tolerance
            .set(self.tolerance.get().max(solution.tolerance().signed_units(place, Round::Up)));
        self.is_verified
            .set(Some(self.is_verified.get() != Some(false) && solution.stats().verified));
        Ok(Some(Found {
            picks: vec![steps.pick(solution.selected(), solution.counts())],
            bound: Some(offset + solution.upper_bound().signed_units(place, Round::Down)),
            stop: Some(solution.status())
                .filter(|status| !matches!(status, Status::Optimal | Status::GapReached)),
        }))
    }

    /// Lists settle most of these at once. The rest may be hard sums.
    fn in_long_numbers(&self, limit: Limit<'_>) -> Result<Found> {
        let is_few = hard_sums::go_first(limit.program.len(), bundle_count(limit.program));
        let work = if is_few { 0 } else { BRIEF_WORK };
        let brief = self.run.watch.allowing(work, || self.as_choices(limit))?;
        if brief.stop.is_none() || self.run.watch.poll().is_err() {
            return Ok(brief);
        }
        let prove = |items, room, floor| hard_sums::prove_alone(self.run, items, room, floor);
        let mut found = match self.as_sums(limit, prove)? {
            Some(found) => found,
            None => self.as_choices(limit)?,
        };
        if found.picks.is_empty() {
            found.picks = brief.picks;
        }
        Ok(found)
    }

    /// `None` unless `prove` settles it, given the items, the room and the least value that will do.
    pub fn as_sums(
        &self,
        limit: Limit<'_>,
        prove: impl FnOnce(Vec<(usize, Kind)>, i128, i128) -> Result<Option<Option<Picks>>>,
    ) -> Result<Option<Found>> {
        let Some(steps) = Steps::new(limit) else { return Ok(None) };
        let kinds = steps.items.iter().map(|&item| Kind {
            weight: limit.weight(item).abs(),
            value: steps.value(item),
            copies: limit.program.ranges[item].width(),
        });
        let floor = limit.floor.map_or(0, |floor| floor - steps.offset);
        let proved = prove(kinds.enumerate().collect(), steps.room, floor)?;
        Ok(proved.map(|best| Found::proved(best.map(|(at, counts)| steps.pick(&at, &counts)))))
    }

    /// The gap on the knapsack's value that keeps the model's, whose value is `offset` more. The optimum lies
    /// from 0 to the greedy bound, so this is the least allowance there over the most value.
    fn gap_beside(&self, offset: i128, problem: &Problem<Decimal>) -> f64 {
        if self.gap == 0.0 || offset >= 0 {
            return self.gap;
        }
        let mut all = problem.items(Round::Down);
        let (first, weightless) =
            (greedy::solve(&mut all.items, problem.grid().capacity), all.weightless_value());
        let [least, most] = [0, first.bound].map(|value| offset + i128::from(value + weightless));
        self.gap * 0.clamp(least, most).abs() as f64 / (first.bound + weightless).max(1) as f64
    }

    /// For groups that give at most one copy. Any other item makes a group of two for each bundle.
    fn as_choices(&self, limit: Limit<'_>) -> Result<Found> {
        let program = limit.program;
        self.run.watch.note_method(Method::Choices);
        let count = bundle_count(program);
        let _lease =
            self.run.memory.lease((2 * count + program.groups.len() as u64) * BYTES_PER_CHOICE)?;
        let mut copies = Vec::from_iter(program.ranges.iter().map(|range| range.least));
        let offset = Program::sum(&program.objective, &copies);
        let mut room = limit.capacity
            - (0..program.len())
                .map(|item| limit.weight(item) * i128::from(copies[item]))
                .sum::<i128>();
        let Some((groups, meanings)) = choices_of(limit) else { return Ok(Found::default()) };
        // Selections differ in weight by multiples of this, so the rest of the room is of no use.
        let unit = gcd(groups
            .iter()
            .flat_map(|group| group.iter().map(|choice| choice.weight - group[0].weight)));
        room -= (room - groups.iter().map(|group| group[0].weight).sum::<i128>())
            .rem_euclid(unit.max(1));

        let (step, gap) = (
            gcd(program.objective.iter().copied()).max(1),
            if limit.floor.is_some() { 0.0 } else { self.gap },
        );
        let floor =
            limit.floor.unwrap_or_else(|| Program::span(&program.objective, &program.ranges).0);
        let above = |value| target_above(value + offset, step, gap) - offset;
        let chosen = best_choices(self.run.host(), groups, room, floor - offset, &above)?;
        for id in chosen.ids.iter().flatten() {
            meanings.get(*id as usize).inspect(|&&(item, more)| copies[item] += more);
        }
        let bound = Some(chosen.bound + offset)
            .filter(|&bound| bound >= floor)
            .map(|bound| bound - bound.rem_euclid(step));
        Ok(Found {
            picks: Vec::from_iter(chosen.ids.map(|_| Pick::new(program, &copies))),
            bound,
            stop: chosen.stop,
        })
    }
}

pub(super) fn bundle_count(program: &Program) -> u64 {
    program.ranges.iter().map(|range| u64::from(u64::BITS - range.width().leading_zeros())).sum()
}

/// The item that a choice takes, and its copies above the least.
type Meaning = (usize, u64);

/// Each group's choices, and what their ids mean. `None` if a group has none.
fn choices_of(limit: Limit<'_>) -> Option<(Vec<Vec<Choice>>, Vec<Meaning>)> {
    const NOTHING: Choice = Choice { weight: 0, value: 0, id: u32::MAX };
    let (program, mut meanings) = (limit.program, Vec::new());
    let (mut groups, mut required) =
        (vec![Vec::new(); program.groups.len()], vec![0; program.groups.len()]);
    for (item, range) in program.ranges.iter().enumerate() {
        program.group(item).inspect(|&group| required[group] += range.least);
        for copies in bundle_sizes(range.width()) {
            let [weight, value] =
                [limit.weight(item), program.objective[item]].map(|each| each * i128::from(copies));
            let choice = Choice { weight, value, id: meanings.len() as u32 };
            meanings.push((item, copies));
            match program.group(item) {
                Some(group) => groups[group].push(choice),
                None => groups.push(vec![NOTHING, choice]),
            }
        }
    }
    for ((choices, required), limits) in groups.iter_mut().zip(required).zip(&program.groups) {
        if required >= limits.most {
            choices.clear();
        }
        choices.extend((limits.least..=limits.most).contains(&required).then_some(NOTHING));
    }
    groups.iter().all(|choices| !choices.is_empty()).then_some((groups, meanings))
}
