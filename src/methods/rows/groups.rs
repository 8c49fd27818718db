//! Dense rows for a program with groups and up to two totals.
//!
//! Each group becomes one step, whose alternatives are the ways to fill it. An item in no group makes a
//! step of each of its bundles. Fillers of no value make up any total that the limits allow to the
//! upper one, so that every total is exact.

use std::collections::BTreeMap;

use crate::base::{Flow, Halt, Label, bundle_sizes, gcd};
use crate::dense::{Alternative, GroupFrame};
use crate::methods::{Cost, Method};
use crate::platform::CELLS_PER_WORK;
use crate::program::{Pick, Program, Range, Row};
use crate::proof::Proof;
use crate::run::{Run, groups};
use crate::{Backend, Error, MethodKind, Result};

pub(crate) const LABEL: Label = Label("dense rows under rules", MethodKind::DenseRows);
/// The most ways to fill a group that gives several copies, and the most of those in all.
const MOST_FILLINGS: usize = 1 << 10;
const MOST_IN_ALL: usize = 1 << 18;
/// Small steps are joined up to this many alternatives, which a trip through the row compares at once.
const JOINED: usize = 4;
/// Cells are counted in 64 bits, with room for their bytes.
const MOST_CELLS: i128 = 1 << 56;

/// A way to fill a step: its totals, its value, and the copies that it adds of each item.
#[derive(Clone, Default)]
struct Filling {
    totals: [i128; 2],
    value: i128,
    copies: Vec<(usize, u64)>,
}

impl Filling {
    fn and(&self, other: &Self) -> Self {
        let totals = [0, 1].map(|at| self.totals[at] + other.totals[at]);
        let copies = [&self.copies[..], &other.copies].concat();
        Self { totals, value: self.value + other.value, copies }
    }
}

pub(crate) struct GroupRows<'p> {
    program: &'p Program,
    fillings: Vec<Vec<Filling>>,
    groups: Vec<Vec<Alternative>>,
    /// `None` if no selection keeps the limits.
    totals: Option<[u64; 2]>,
    base: u64,
    /// What the first total is at cell 0, what a cell adds to it, and the objective at a row's value of 0.
    origin: (i128, i128, i128),
}

/// The best way to take each number of copies within `limits`, for each pair of totals.
fn fillings(
    items: &[usize],
    limits: Range,
    program: &Program,
    single: &dyn Fn(usize, u64) -> Filling,
) -> Option<Vec<Filling>> {
    let least: u64 = items.iter().map(|&item| program.ranges[item].least).sum();
    let mut open = BTreeMap::from([((least, [0; 2]), Filling::default())]);
    for &item in items {
        for copies in bundle_sizes(program.ranges[item].width()) {
            let fits = |it: &(&(u64, _), _)| {
                it.0.0.checked_add(copies).is_some_and(|it| it <= limits.most)
            };
            let with_these =
                |(key, it): (&(u64, _), &Filling)| (key.0 + copies, it.and(&single(item, copies)));
            for (count, more) in Vec::from_iter(open.iter().take_while(fits).map(with_these)) {
                let kept = open.entry((count, more.totals)).or_insert_with(|| more.clone());
                if more.value > kept.value {
                    *kept = more;
                }
            }
            (open.len() <= MOST_FILLINGS.max(items.len() + 1)).then_some(())?;
        }
    }
    Some(open.into_iter().filter(|it| limits.holds(it.0.0)).map(|it| it.1).collect())
}

impl<'p> GroupRows<'p> {
    /// With `is_open`, the first total is left to vary, for a sweep.
    ///
    /// # Errors
    /// Why rows cannot take the program, to follow the name of a setting that needs them.
    pub fn new(program: &'p Program, is_open: bool) -> std::result::Result<Self, &'static str> {
        let (mut rows, mut members) = (program.rows.clone(), program.members());
        if matches!(program.groups[..], [only] if only.most > 1) && rows.len() < 2 && !is_open {
            rows.push(program.group_as_row(0));
            members.clear();
        }
        if !program.is_linear() || rows.len() > 2 {
            return Err("takes groups and at most two bounded totals, and no links, slots or bins");
        }
        // A lower limit alone is an upper limit on the negated total.
        for row in rows.iter_mut().filter(|row| row.most.is_none()) {
            row.coefficients.iter_mut().for_each(|it| *it = -*it);
            row.most = row.least.take().map(|it| -it);
        }
        let single = |item: usize, copies: u64| {
            let times = |each: &[i128]| each[item] * i128::from(copies);
            let totals = [0, 1].map(|at| rows.get(at).map_or(0, |row| times(&row.coefficients)));
            Filling { totals, value: times(&program.objective), copies: vec![(item, copies)] }
        };
        let (mut steps, mut in_all) = (Vec::new(), 0);
        for item in
            (0..program.len()).filter(|&it| members.is_empty() || program.group(it).is_none())
        {
            let sizes = bundle_sizes(program.ranges[item].width());
            steps.extend(sizes.map(|it| vec![Filling::default(), single(item, it)]));
        }
        for (items, &limits) in members.iter().zip(&program.groups) {
            let found = fillings(items, limits, program, &single).filter(|_| in_all <= MOST_IN_ALL);
            steps.push(found.ok_or("takes no group that can be filled in over a thousand ways")?);
            in_all += if limits.most > 1 { steps[steps.len() - 1].len() } else { 0 };
        }
        Self::of_steps(program, &rows, steps, is_open)
            .ok_or("works in 64 bits, and these rules take more")
    }

    fn of_steps(
        program: &'p Program,
        rows: &[Row],
        mut steps: Vec<Vec<Filling>>,
        is_open: bool,
    ) -> Option<Self> {
        let (least, mut totals) = (program.least(), [0; 2]);
        let mut origin = (0, 1, Program::sum(&program.objective, &least));
        let mut is_possible = steps.iter().all(|it| !it.is_empty());
        for (at, row) in rows.iter().enumerate() {
            let (mut start, mut reach) = (Program::sum(&row.coefficients, &least), 0);
            for step in &mut steps {
                let lightest = step.iter().map(|it| it.totals[at]).min().unwrap_or(0);
                step.iter_mut().for_each(|it| it.totals[at] -= lightest);
                start += lightest;
                reach += step.iter().map(|it| it.totals[at]).max().unwrap_or(0);
            }
            let unit = gcd(steps.iter().flatten().map(|it| it.totals[at])).max(1);
            steps.iter_mut().flatten().for_each(|it| it.totals[at] /= unit);
            let most = (row.most? - start).min(reach).div_euclid(unit);
            let spare = most + (start - row.least.unwrap_or(start)).min(0).div_euclid(unit);
            is_possible &= spare >= 0;
            totals[at] = Some(most.max(0)).filter(|&it| it < MOST_CELLS)?;
            for size in bundle_sizes(if is_open { 0 } else { spare.max(0) as u64 }) {
                let mut step = vec![Filling::default(); 2];
                step[1].totals[at] = size.into();
                steps.push(step);
            }
            if at == 0 {
                (origin.0, origin.1) = (start, unit);
            }
        }
        ((totals[0] + 1) * (totals[1] + 1) < MOST_CELLS).then_some(())?;
        let (mut fillings, mut base) = (Vec::<Vec<Filling>>::new(), 1);
        for mut step in steps {
            step.retain(|it| it.totals[0] <= totals[0] && it.totals[1] <= totals[1]);
            let worst = step.iter().map(|it| it.value).min().unwrap_or(0);
            step.iter_mut().for_each(|it| it.value -= worst);
            origin.2 += worst;
            base += step.iter().map(|it| it.value).max().unwrap_or(0);
            is_possible &= !step.is_empty();
            if let Some(last) = fillings.pop_if(|last| last.len() * step.len() <= JOINED) {
                step = last.iter().flat_map(|one| step.iter().map(|it| one.and(it))).collect();
            }
            fillings.push(step);
        }
        fillings.resize(fillings.len().max(2), vec![Filling::default()]);
        // Lines run along the longer total, since the loops over a line are the fast ones.
        let order = if totals[1] > totals[0] { [1, 0] } else { [0, 1] };
        let alternative = |it: &Filling| Alternative {
            weights: order.map(|at| it.totals[at] as u64),
            value: it.value as u64,
        };
        let groups = fillings.iter().map(|step| step.iter().map(alternative).collect()).collect();
        let base = u64::try_from(base).ok().filter(|&it| it <= u64::MAX / 3)?;
        let totals = is_possible.then(|| order.map(|at| totals[at] as u64));
        Some(Self { program, fillings, groups, totals, base, origin })
    }

    /// `None` if no selection keeps the limits.
    pub fn frame(&self) -> Option<GroupFrame<'_>> {
        self.totals.map(|totals| GroupFrame { groups: &self.groups, totals, base: self.base })
    }

    /// The work of a solve on the CPU, if its rows fit in memory.
    pub fn work(&self, run: &Run<'_>) -> Option<u64> {
        let Some(frame) = self.frame() else { return Some(0) };
        // Touching a row's memory, and each of its lines, costs about as much as some candidates.
        let lines = (frame.totals[1] + 1).saturating_mul(frame.groups.len() as u64 * 256);
        let touched = frame.cells().saturating_mul(16).saturating_add(lines);
        let work = || groups::effort(&frame).host_cells.saturating_add(touched) / CELLS_PER_WORK;
        run.memory.fits(groups::host_bytes(&frame, Backend::Cpu)).then(work)
    }

    /// A best selection's copies, if there is one.
    fn best(&self, run: &Run<'_>, backend: Backend) -> Flow<Option<Vec<u64>>> {
        let Some(frame) = self.frame() else { return Ok(None) };
        Ok(groups::choose(run, &frame, backend)?.map(|chosen| {
            let mut copies = self.program.least();
            let added = chosen.iter().zip(&self.fillings).flat_map(|(&at, step)| &step[at].copies);
            added.for_each(|&(item, more)| copies[item] += more);
            copies
        }))
    }

    /// Closes the proof. Under `verify`, rows on another engine must find the same optimum.
    pub fn solve(&self, proof: &mut Proof<'_, Pick>, run: &Run<'_>) -> Flow<()> {
        let (program, options) = (self.program, run.options());
        let value = |copies: &Option<Vec<u64>>| {
            copies.as_ref().map(|it| Program::sum(&program.objective, it))
        };
        (proof.running, proof.method) = (LABEL, LABEL);
        let best = self.best(run, options.backend)?;
        if best.as_ref().is_some_and(|copies| !program.allows(copies)) {
            return Err(Error::CheckFailed("the rows' selection breaks a rule".into()).into());
        }
        best.iter().for_each(|copies| _ = program.offer(copies, proof, &run.watch));
        proof.tighten_all(i128::MIN);
        if options.verify {
            let was_verified = run.is_verified.replace(Some(false));
            if value(&self.best(run, options.checking_backend())?) != value(&best) {
                Err(Error::CheckFailed("a second method found another optimum".into()))?;
            }
            run.is_verified.set(was_verified.or(Some(true)));
        }
        Ok(())
    }

    /// For rows that are open: each total at which the best value rises, and that value.
    pub fn steps(&self, run: &Run<'_>, backend: Backend) -> Flow<Vec<(i128, i128)>> {
        let (Some(frame), (start, unit, value)) = (self.frame(), self.origin) else {
            return Ok(Vec::new());
        };
        let restate = |it: (u64, u64)| (start + unit * i128::from(it.0), value + i128::from(it.1));
        Ok(groups::steps(run, &frame, backend)?.into_iter().map(restate).collect())
    }

    /// The rows for a setting that needs them.
    pub fn required(program: &'p Program, is_open: bool, run: &Run<'_>) -> Result<Self> {
        Self::new(program, is_open).map_err(|reason| {
            let setting = run.options().knapsack_setting().unwrap_or_default();
            Error::InvalidArgument(format!(
                "{setting} {reason}; leave it out, and the search on the CPU takes these rules"
            ))
        })
    }
}

/// Rows on request. Too little memory for them is an error.
pub(crate) fn unpruned(
    program: &Program,
    proof: &mut Proof<'_, Pick>,
    run: &Run<'_>,
) -> Result<()> {
    match GroupRows::required(program, false, run)?.solve(proof, run) {
        Err(Halt::Failed(error)) => Err(error),
        outcome => proof.conclude(outcome),
    }
}

/// Rows as a last resort. They are laid out only once the other methods have had some turns.
pub(crate) fn method<'a>(
    program: &'a Program,
    wanted: usize,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let suits = wanted == 1 && program.rows.len() <= 2 && program.is_linear();
    let first = Cost::Turn { work: (1 << 14) + 64 * program.bundle_count(), share: 0.5 };
    let mut rows = None::<GroupRows<'a>>;
    suits.then_some(Method::new(LABEL, first, move |proof, _| {
        if let Some(rows) = &rows {
            return rows.solve(proof, run).map(|()| None);
        } else if run.memory.fits(512 * program.bundle_count()) {
            rows = GroupRows::new(program, false).ok();
        }
        Ok(rows.as_ref().and_then(|rows| rows.work(run)).map(Cost::Finish))
    }))
}
