//! States one upper limit in the forms that the methods take: as a knapsack, or as choices from groups.

use crate::base::{Flow, bundle_sizes, gcd};
use crate::methods::Ids;
use crate::methods::choices::Choice;
use crate::methods::sums::{Kind, Knapsack, Stated};
use crate::problem::{NumberColumn, Picked};
use crate::program::{Pick, Program, Range, Row};
use crate::proof::{Proof, Scale};
use crate::run::Run;
use crate::{Decimal, Error, Problem, Result};

/// The memory for a choice, what it stands for, and its share of a group's list.
const BYTES_PER_CHOICE: u64 = 200;
/// The memory for an item's value, weight, quantity and index, as decimals at worst.
const BYTES_PER_ITEM: u64 = 80;

/// `sign * coefficients <= capacity`, under a program's objective, ranges and groups.
///
/// As a knapsack, each item starts at its lightest number of copies. So one of negative weight starts
/// as taken, and the knapsack's item is to leave a copy.
#[derive(Clone, Copy)]
pub(crate) struct Limit<'p> {
    pub program: &'p Program,
    pub(super) sign: i128,
    pub(super) capacity: i128,
    /// Whether the limit stands for an exact total, which no rounding may blur.
    pub(super) is_exact: bool,
}

impl<'p> Limit<'p> {
    /// The upper side of the program's first row, and its lower side, where it has them.
    pub(super) fn all(program: &'p Program) -> impl Iterator<Item = Self> {
        let sides = program.rows.first().map_or(Row::at_most(Vec::new(), 0).sides(), Row::sides);
        sides.map(move |(sign, capacity)| Self { program, sign, capacity, is_exact: false })
    }

    pub fn of(program: &'p Program) -> Self {
        Self::all(program).next().expect("a row with no limit was dropped")
    }

    /// Solves under this limit alone, which gives a bound, and a selection if it keeps the other rules.
    pub fn as_relaxation(
        self,
        run: &Run<'_>,
        proof: &mut Proof<'_, Pick>,
        solve: impl FnOnce(&mut Proof<'_, Pick>) -> Result<()>,
    ) -> Result<()> {
        if proof.check().is_ok() {
            let mut part = proof.relaxed();
            solve(&mut part)?;
            proof.running = part.method;
            self.program.adopt(&part, proof, &run.watch);
            proof.take_bound(&part);
        }
        Ok(())
    }

    fn weight(&self, item: usize) -> i128 {
        self.program.rows.first().map_or(0, |row| self.sign * row.coefficients[item])
    }

    /// Whether the item starts at its most copies: they are the lightest, or as light and the best.
    fn starts_taken(&self, item: usize) -> bool {
        (self.weight(item), -self.program.objective[item]) < (0, 0)
    }

    fn start(&self) -> Vec<u64> {
        let copies = |(item, range): (usize, &Range)| {
            if self.starts_taken(item) { range.most } else { range.least }
        };
        self.program.ranges.iter().enumerate().map(copies).collect()
    }

    /// The value of these copies, and the room that they leave.
    fn totals(&self, copies: &[u64]) -> (i128, i128) {
        let weight =
            self.program.rows.first().map_or(0, |row| Program::sum(&row.coefficients, copies));
        (Program::sum(&self.program.objective, copies), self.capacity - self.sign * weight)
    }

    /// The items that gain by moving from their start.
    fn kinds(&self) -> impl Iterator<Item = (usize, Kind)> + Clone {
        let kinds = self.program.ranges.iter().enumerate().map(|(item, range)| {
            let value = self.program.objective[item] * if self.starts_taken(item) { -1 } else { 1 };
            (item, Kind { weight: self.weight(item).abs(), value, copies: range.width() })
        });
        kinds.filter(|(_, kind)| kind.copies > 0 && kind.value > 0)
    }

    /// The selection after these items have each moved by this many copies.
    pub fn pick(&self, (items, counts): &(Vec<usize>, Vec<u64>)) -> Pick {
        let mut copies = self.start();
        for (&item, count) in items.iter().zip(counts) {
            copies[item] =
                if self.starts_taken(item) { copies[item] - count } else { copies[item] + count };
        }
        Pick::new(&copies)
    }

    /// Runs `solve` on the knapsack in 64 bits, with the power of ten that its proof counts in. False
    /// if there are groups, or numbers that are too long and may not be rounded.
    pub fn as_problem(
        &self,
        proof: &mut Proof<'_, Pick>,
        run: &Run<'_>,
        solve: impl FnOnce(&Problem<Decimal>, i32, &mut Proof<'_, Picked>) -> Result<()>,
    ) -> Result<bool> {
        let (offset, room) = self.totals(&self.start());
        if room < 0 {
            proof.exhaust();
        }
        if room < 0 || !self.program.groups.is_empty() {
            return Ok(room < 0);
        }
        let _lease = run.memory.lease(self.program.len() as u64 * BYTES_PER_ITEM)?;
        let total: i128 = self.kinds().map(|(_, it)| it.value * i128::from(it.copies)).sum();
        let is_short = total <= u64::MAX.into();
        // A problem rounds long values only where they are fractions, so these are given as such.
        let place = if is_short || !self.program.has_fractions { 0 } else { -40 };
        let (items, quantities): (Vec<_>, Vec<_>) =
            self.kinds().map(|it| (it.0, it.1.copies)).unzip();
        let values =
            NumberColumn::from_iter(self.kinds().map(|it| Decimal::signed(it.1.value, place)));
        let weights =
            NumberColumn::from_iter(self.kinds().map(|it| Decimal::signed(it.1.weight, 0)));
        let quantities = quantities.iter().any(|&copies| copies > 1).then(|| quantities.into());
        let problem = Problem::from_columns(
            values.into(),
            weights.into(),
            quantities,
            Decimal::signed(room, 0),
        );
        let problem = match problem {
            Ok(problem) if !self.is_exact || (is_short && room <= u64::MAX.into()) => problem,
            Ok(_) | Err(Error::ValueOverflow) => {
                let Some(setting) = run.options().knapsack_setting() else { return Ok(false) };
                return Err(Error::InvalidArgument(format!(
                    "{setting} works in 64 bits, and these rules take more; leave it out, or round the numbers"
                )));
            }
            Err(error) => return Err(error),
        };
        let widen =
            |it: Picked| self.pick(&(it.indices.iter().map(|&at| items[at]).collect(), it.counts));
        proof.within(Scale::shifted(offset), widen, |part| solve(&problem, place, part))?;
        Ok(true)
    }

    /// The knapsack in 128 bits, if there are no groups.
    pub fn as_sums<'a>(&self, run: &'a Run<'_>) -> Option<(Stated<'a>, Knapsack)> {
        let (offset, room) = self.totals(&self.start());
        let kinds =
            (room >= 0 && self.program.groups.is_empty()).then(|| self.kinds().collect())?;
        let (mut stated, knapsack) = Stated::new(kinds, room, run)?;
        stated.scale.offset += offset;
        Some((stated, knapsack))
    }

    /// The groups' choices, and the weight and the value that they add to. `None` if a group has none.
    pub fn choices(&self) -> Option<(Vec<Vec<Choice>>, [i128; 2])> {
        let (value, room) = self.totals(&self.program.least());
        Some((choices_of(*self)?.0, [self.capacity - room, value]))
    }

    /// Runs `solve` on the groups' choices and their capacity. An item in no group makes a group of two
    /// for each of its bundles.
    pub fn as_choices(
        &self,
        proof: &mut Proof<'_, Pick>,
        run: &Run<'_>,
        solve: impl FnOnce(Vec<Vec<Choice>>, i128, &mut Proof<'_, Ids>) -> Flow<()>,
    ) -> Flow<()> {
        let program = self.program;
        let choices = 2 * program.bundle_count() + program.groups.len() as u64;
        let _lease = run.memory.lease(choices * BYTES_PER_CHOICE)?;
        let least = program.least();
        let (offset, room) = self.totals(&least);
        let Some((groups, meanings)) = choices_of(*self) else {
            proof.exhaust();
            return Ok(());
        };
        // Selections differ in weight by multiples of this, so the rest of the room is of no use.
        let unit =
            gcd(groups.iter().flat_map(|group| group.iter().map(|it| it.weight - group[0].weight)));
        let unused = (room - groups.iter().map(|group| group[0].weight).sum::<i128>())
            .rem_euclid(unit.max(1));
        let widen = |ids: Ids| {
            let mut copies = least.clone();
            let added = ids.iter().filter_map(|&id| meanings.get(id as usize));
            added.for_each(|&(item, more)| copies[item] += more);
            Pick::new(&copies)
        };
        proof.within(Scale::shifted(offset), widen, |part| solve(groups, room - unused, part))
    }
}

/// The item that a choice takes, and its copies above the least.
type Meaning = (usize, u64);

/// Each group's choices, and what their ids mean. `None` if a group has none.
fn choices_of(limit: Limit<'_>) -> Option<(Vec<Vec<Choice>>, Vec<Meaning>)> {
    const NOTHING: Choice = Choice { weight: 0, value: 0, id: u32::MAX };
    let (program, mut meanings) = (limit.program, Vec::new());
    let mut groups = vec![Vec::new(); program.groups.len()];
    for (item, range) in program.ranges.iter().enumerate() {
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
    let required = program.in_groups(&program.least());
    for ((choices, required), limits) in groups.iter_mut().zip(required).zip(&program.groups) {
        if required >= limits.most {
            choices.clear();
        }
        choices.extend((limits.least..=limits.most).contains(&required).then_some(NOTHING));
    }
    groups.iter().all(|choices| !choices.is_empty()).then_some((groups, meanings))
}
