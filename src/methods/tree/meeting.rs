//! Meets in the middle (Horowitz and Sahni) among the selections whose reduced costs are small.
//!
//! A tree prunes by value, and finds an exact total only by chance. Here all the selections within
//! a gap of the bound are listed in two halves, and a hash of their totals pairs those that keep
//! the rules. One half of every such selection costs at most half the gap. So only those are
//! stored, which are few, and all the others are looked up among them as they are visited.

use super::departures::{Decomposition, PricedRow};
use super::halves::{Departure, PartHalf, PartHalves, are_few};
use super::root::Root;
use crate::base::{Flow, Halt, Label, scatter};
use crate::methods::{Cost, Method};
use crate::platform::Host;
use crate::platform::memory::Lease;
use crate::program::{Pick, Program, Row};
use crate::proof::Proof;
use crate::run::Run;
use crate::{MethodKind, Status};

/// With more rows than this and no exact total, too many pairs match and then fail.
const MOST_LOOSE_ROWS: usize = 3;
const MOST_ROWS: usize = 16;
/// The work of visiting a selection of a half. Each half is visited once, and its cheap part twice.
const WORK_PER_VISIT: u64 = 2;
/// A turn is given up at this many times its allowance, since the count of pairs is not known before.
const OVERRUN: u64 = 3;
/// The most selections that are stored for a half.
const MOST_STORED: usize = 1 << 22;
/// The steps of the search for the widest gap that a turn's work allows.
const BISECTIONS: u32 = 9;

pub(crate) fn method<'a>(
    program: &'a Program,
    root: &Root<'_>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let is_narrow = program.rows.iter().any(Row::is_two_sided);
    let suits = program.is_linear()
        && program.rows.len() <= if is_narrow { MOST_ROWS } else { MOST_LOOSE_ROWS };
    let (problem, copies) = (suits.then(|| Decomposition::new(program, root))??, root.copies());
    let (mut work, mut share) =
        ((1 << 15) + 64 * program.len() as u64, if is_narrow { 2.0 } else { 0.25 });
    let label = Label("meeting in the middle of the reduced costs", MethodKind::Lists);
    Some(Method::new(label, Cost::Turn { work, share }, move |proof, allowance| {
        proof.tighten_all(problem.bound());
        if proof.is_closed() {
            return Ok(None);
        }
        let (most, mut tried) = ((allowance / WORK_PER_VISIT / 2) as f64, 0);
        let level =
            lowest_level(proof, |level| are_few(&problem, problem.gap(level), most, &mut tried));
        let sample = level.is_none().then_some((most.min(MOST_STORED as f64), work));
        let gap = problem.gap(level.unwrap_or(proof.bound()));
        let halves = PartHalves::new(&problem, gap, sample, &copies, &mut tried);
        run.watch.add_states(tried)?;
        let meeting = Meeting::new(program, &problem, &halves, gap, run.host());
        match run.watch.allowing(allowance.saturating_mul(OVERRUN), || meeting.run(proof)) {
            Ok(()) if halves.is_whole => proof.tighten(level.unwrap_or(proof.bound()) - 1),
            Ok(()) => share *= 0.7,
            Err(Halt::Stopped(Status::WorkLimit)) => share /= 4.0,
            Err(halt) => return Err(halt),
        }
        work = work.saturating_mul(3);
        Ok(Some(Cost::Turn { work, share }))
    }))
}

/// About the lowest value, from the bound down to the target, that `is_easy`.
fn lowest_level(proof: &Proof<'_, Pick>, mut is_easy: impl FnMut(i128) -> bool) -> Option<i128> {
    is_easy(proof.bound()).then_some(())?;
    if is_easy(proof.target()) {
        return Some(proof.target());
    }
    let (mut easy, mut hard) = (1, proof.bound() - proof.target() + 1);
    for _ in 0..BISECTIONS {
        let middle = ((easy as f64 * hard as f64).sqrt().round() as i128).clamp(easy, hard);
        if middle == easy || middle == hard {
            break;
        }
        *(if is_easy(proof.bound() + 1 - middle) { &mut easy } else { &mut hard }) = middle;
    }
    Some(proof.bound() + 1 - easy)
}

/// A selection of a half: the one at `before` among those stored, and one more departure.
struct Stored<'h> {
    before: u32,
    last: Option<&'h Departure>,
}

/// The cheap selections of a half, by the hash of their totals and then by cost.
struct CheapHalf<'h> {
    stored: Vec<Stored<'h>>,
    totals: Vec<i64>,
    entries: Vec<(u64, f64, u32)>,
    /// Where the entries start whose hashes have the same leading bits.
    starts: Vec<u32>,
    shift: u32,
}

impl CheapHalf<'_> {
    #[inline]
    fn with_hash(&self, hash: u64) -> impl Iterator<Item = &(u64, f64, u32)> {
        let slot = (hash >> self.shift) as usize;
        let entries = &self.entries[self.starts[slot] as usize..self.starts[slot + 1] as usize];
        entries[entries.partition_point(|it| it.0 < hash)..]
            .iter()
            .take_while(move |it| it.0 == hash)
    }
}

struct Meeting<'m> {
    program: &'m Program,
    problem: &'m Decomposition,
    halves: &'m PartHalves,
    gap: f64,
    host: Host<'m>,
    start_totals: Vec<i64>,
    /// The rows that are exact.
    exact: Vec<usize>,
    /// The row with the narrowest range among the rest: its index, its least total within the gap,
    /// and the bits of its width.
    window: Option<(usize, i64, u32)>,
}

/// Calls `visit` with each selection of `half` within `gap`: its cost, departures and totals.
fn each_selection<'h>(
    half: &'h [Vec<Departure>],
    (cost, gap): (f64, f64),
    path: &mut Vec<&'h Departure>,
    totals: &mut [i64],
    visit: &mut impl FnMut(f64, &[&'h Departure], &[i64]) -> Flow<()>,
) -> Flow<()> {
    visit(cost, path, totals)?;
    for (at, part) in half.iter().enumerate().take_while(|it| cost + it.1[0].cost <= gap) {
        for departure in part.iter().take_while(|it| cost + it.cost <= gap) {
            totals.iter_mut().zip(&departure.totals).for_each(|(total, change)| *total += change);
            path.push(departure);
            each_selection(&half[at + 1..], (cost + departure.cost, gap), path, totals, visit)?;
            path.pop();
            totals.iter_mut().zip(&departure.totals).for_each(|(total, change)| *total -= change);
        }
    }
    Ok(())
}

impl<'m> Meeting<'m> {
    fn new(
        program: &'m Program,
        problem: &'m Decomposition,
        halves: &'m PartHalves,
        gap: f64,
        host: Host<'m>,
    ) -> Self {
        let rows = &problem.rows;
        let terms = |row: &'m PricedRow| row.coefficients.iter().zip(&halves.start);
        let total = |row| terms(row).map(|(each, &copies)| each * copies as i64).sum();
        let (exact, others): (Vec<_>, Vec<_>) =
            (0..rows.len()).partition(|&at| rows[at].least == rows[at].most);
        let window = |at: usize| {
            let PricedRow { least, most, price, .. } = rows[at];
            let affordable = if price == 0.0 { f64::MAX } else { gap / price.abs() };
            let width = (most - least).min(affordable as i64).max(0);
            let parts = halves.halves.iter().flatten();
            let spread = parts.map(|part| part[0].totals[at].abs() as f64).sum::<f64>();
            let lowest = if price > 0.0 { most - width } else { least };
            ((width + 1) as f64 / spread, (at, lowest, i64::BITS - width.leading_zeros()))
        };
        let narrowest = others.into_iter().map(window).min_by(|a, b| a.0.total_cmp(&b.0));
        let window = narrowest.filter(|it| it.0 < 0.1).map(|it| it.1);
        let start_totals = rows.iter().map(total).collect();
        Self { program, problem, halves, gap, host, start_totals, exact, window }
    }

    fn hash(&self, total: impl Fn(usize) -> i64, window: i64) -> u64 {
        let mix = |hash, &row: &usize| scatter(hash ^ total(row) as u64);
        self.exact.iter().fold(scatter(window as u64), mix)
    }

    fn store(&self, half: &'m PartHalf, lease: &mut Lease<'_>) -> Flow<CheapHalf<'m>> {
        let (mut stored, mut all_totals, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let (mut parents, mut totals) = (vec![0], vec![0; self.start_totals.len()]);
        let mut keep = |cost, path: &[&'m Departure], totals: &[i64]| {
            let at = stored.len() as u32;
            if stored.len() >= 4 * MOST_STORED {
                return Err(Halt::Stopped(Status::WorkLimit));
            }
            lease.reserve(&mut stored, 1)?;
            lease.reserve(&mut entries, 1)?;
            lease.reserve(&mut all_totals, totals.len())?;
            parents.truncate(path.len());
            let before = parents.last().copied().unwrap_or(0);
            stored.push(Stored { before, last: path.last().copied() });
            parents.push(at);
            all_totals.extend_from_slice(totals);
            let window = self.window.map_or(0, |(row, _, bits)| totals[row] >> bits);
            entries.push((self.hash(|row| totals[row], window), cost, at));
            let is_due = at.is_multiple_of(1 << 10);
            if is_due { self.host.watch.add_states((4 * WORK_PER_VISIT) << 10) } else { Ok(()) }
        };
        each_selection(half, (0.0, self.gap / 2.0), &mut Vec::new(), &mut totals, &mut keep)?;
        self.host.watch.sort(&mut entries, |a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        // Most of the table is empty, so that most lookups end at once.
        let bits = entries.len().ilog2() + 3;
        lease.grow(4 << bits)?;
        let mut starts = vec![0; (1 << bits) + 1];
        entries.iter().for_each(|entry| starts[(entry.0 >> (64 - bits)) as usize + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        Ok(CheapHalf { stored, totals: all_totals, entries, starts, shift: 64 - bits })
    }

    /// Offers every selection within the gap that reaches the target, and some beyond the gap.
    fn run(&self, proof: &mut Proof<'_, Pick>) -> Flow<()> {
        let (rows, [first, second]) = (&self.problem.rows, &self.halves.halves);
        for (cheap, other, least_cost) in [(first, second, -1.0), (second, first, self.gap / 2.0)] {
            let mut lease = self.host.memory.empty_lease();
            let cheap = self.store(cheap, &mut lease)?;
            let (mut visits, mut pairs, mut reported) = (0u64, 0u64, 0);
            let mut wanted = self.problem.gap(proof.target());
            let mut look_up = |cost: f64, path: &[&'m Departure], totals: &[i64]| {
                visits += 1;
                let unreported = WORK_PER_VISIT * visits + pairs - reported;
                if unreported >= 1 << 12 {
                    reported += unreported;
                    self.host.watch.add_states(unreported)?;
                }
                let (lowest, windows) = self.window.map_or((0, 1), |(row, least, bits)| {
                    ((least - totals[row]) >> bits, 1 + i64::from(bits > 0))
                });
                for window in (lowest..lowest + windows).filter(|_| cost > least_cost) {
                    let hash = self.hash(|row| rows[row].most - totals[row], window);
                    for &(_, own, at) in cheap.with_hash(hash) {
                        // Pairs beyond the gap prove nothing, so they are tried only while they are rare.
                        if cost + own > if pairs < visits { wanted } else { wanted.min(self.gap) } {
                            break;
                        }
                        pairs += 1;
                        let theirs = &cheap.totals[at as usize * rows.len()..];
                        let both = totals.iter().zip(theirs).map(|(a, b)| a + b);
                        if slack_cost(rows, both).is_some_and(|it| cost + own + it <= wanted) {
                            self.offer(path, &cheap, at, proof)?;
                            wanted = self.problem.gap(proof.target());
                        }
                    }
                }
                Ok(())
            };
            let mut totals = self.start_totals.clone();
            each_selection(other, (0.0, self.gap), &mut Vec::new(), &mut totals, &mut look_up)?;
        }
        Ok(())
    }

    fn offer(
        &self,
        path: &[&Departure],
        cheap: &CheapHalf<'_>,
        at: u32,
        proof: &mut Proof<'_, Pick>,
    ) -> Flow<()> {
        let before = |it: &&Stored<'_>| it.last.map(|_| &cheap.stored[it.before as usize]);
        let theirs =
            std::iter::successors(cheap.stored.get(at as usize), before).filter_map(|it| it.last);
        let mut copies = self.halves.start.clone();
        for &(item, change) in path.iter().copied().chain(theirs).flat_map(|it| &it.changes) {
            copies[item] = copies[item].wrapping_add_signed(change);
        }
        self.program.offer(&copies, proof, self.host.watch);
        Pick::require_room(proof, self.host.memory)?;
        proof.check().and_then(|()| self.host.watch.add_states(copies.len() as u64))
    }
}

/// The cost, under the rows' multipliers, of the slack that these totals leave, or `None` if they
/// break a row.
fn slack_cost(rows: &[PricedRow], totals: impl Iterator<Item = i64>) -> Option<f64> {
    rows.iter().zip(totals).try_fold(0.0, |sum, (row, total)| {
        let slack = if row.price > 0.0 { row.most - total } else { total - row.least };
        (row.least..=row.most).contains(&total).then_some(sum + row.price.abs() * slack as f64)
    })
}
