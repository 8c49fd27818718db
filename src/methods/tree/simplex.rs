//! The dual simplex method, in floats, with groups as generalised upper bounds (Dantzig and Van Slyke).
//!
//! Each group has one *key* variable, which is whatever its equation leaves. The other basic
//! variables are as many as the rows, however many the groups. Every variable has two bounds, so any
//! basis is dual feasible with each other variable at the bound that its reduced cost prefers.
//!
//! Nothing here is trusted: it only proposes the multipliers that `bound.rs` proves a bound with.

use super::relaxation::Relaxation;
use crate::base::Flow;
use crate::platform::Watch;

const FEASIBLE_WITHIN: f64 = 1e-9;
const LEAST_PIVOT: f64 = 1e-9;
/// A step of no length would leave it open which bound the leaving variable is at.
const LEAST_STEP: f64 = 1e-18;
/// The inverse is computed afresh after this many updates, to clear their rounding errors.
const MOST_UPDATES: u32 = 100;
/// Most steps pass only a few breakpoints, which are then found without sorting.
const FEW_BREAKPOINTS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SimplexEnd {
    /// The basis is optimal, or its bound is below the cut-off, or the method stalled.
    Bounded,
    /// The multipliers are a ray along which the bound falls for ever.
    Infeasible,
}

#[derive(Clone, Default)]
pub(super) struct Basis {
    pub basics: Vec<u32>,
    /// The inverse of the basics' columns less their keys', by rows.
    inverse: Vec<f64>,
    updates: u32,
}

#[derive(Clone, Copy)]
struct Breakpoint {
    step: f64,
    /// How much of the violation is removed by moving the variable to its other bound.
    cure: f64,
    at: u32,
}

#[derive(Clone, Default)]
pub(super) struct Simplex {
    pub basis: Basis,
    pub keys: Vec<u32>,
    pub multipliers: Vec<f64>,
    pub copies: Vec<f64>,
    pub reduced: Vec<f64>,
    /// How the leaving variable depends on each other.
    slopes: Vec<f64>,
    column: Vec<f64>,
    solved: Vec<f64>,
    breakpoints: Vec<Breakpoint>,
}

#[inline]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Four sums, since floats may not be reordered and one would not vectorise.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let add = |sums: [f64; 4], (a, b): (&[f64; 4], &[f64; 4])| {
        std::array::from_fn(|at| sums[at] + a[at] * b[at])
    };
    let sums = a.iter().zip(b).fold([0.0; 4], add);
    a_rest
        .iter()
        .zip(b_rest)
        .fold(sums[0] + sums[1] + (sums[2] + sums[3]), |sum, (a, b)| sum + a * b)
}

#[inline]
fn add_times(sums: &mut [f64], factor: f64, numbers: &[f64]) {
    sums.iter_mut().zip(numbers).for_each(|(sum, number)| *sum += factor * number);
}

/// The breakpoint at which `violation` is removed, if there is one.
fn crossing(breakpoints: &mut [Breakpoint], mut violation: f64) -> Option<Breakpoint> {
    for passed in 0..breakpoints.len() {
        let rest = &mut breakpoints[passed..];
        if passed < FEW_BREAKPOINTS {
            let nearer =
                |best: usize, at: usize| if rest[at].step < rest[best].step { at } else { best };
            rest.swap(0, (1..rest.len()).fold(0, nearer));
        } else if passed == FEW_BREAKPOINTS {
            rest.sort_unstable_by(|a, b| a.step.total_cmp(&b.step));
        }
        violation -= rest[0].cure;
        if violation <= FEASIBLE_WITHIN / 2.0 {
            return Some(rest[0]);
        }
    }
    None
}

/// How far the variable must rise, or if negative fall, to be within its bounds.
#[inline]
fn violation(relaxation: &Relaxation, at: usize, copies: f64) -> f64 {
    let shortfall = copies.max(relaxation.float_least[at]).min(relaxation.float_most[at]) - copies;
    if shortfall.abs() > FEASIBLE_WITHIN + 1e-14 * copies.abs() { shortfall } else { 0.0 }
}

impl Basis {
    pub fn bytes(&self) -> u64 {
        (size_of::<Self>() + 8 * (self.basics.len() + self.inverse.len())) as u64
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.basics.clone_from(&other.basics);
        self.inverse.clone_from(&other.inverse);
        self.updates = other.updates;
    }

    fn of_slacks(rows: usize) -> Self {
        let inverse = (0..rows * rows).map(|at| if at % (rows + 1) == 0 { -1.0 } else { 0.0 });
        Self { basics: (1..=rows as u32).collect(), inverse: inverse.collect(), updates: 0 }
    }

    fn row(&self, place: usize) -> &[f64] {
        &self.inverse[place * self.basics.len()..][..self.basics.len()]
    }
}

impl Simplex {
    pub fn new(relaxation: &Relaxation) -> Self {
        let keys = relaxation.starts[..relaxation.groups()].to_vec();
        Self { basis: Basis::of_slacks(relaxation.rows), keys, ..Self::default() }
    }

    #[inline]
    pub fn key_of(&self, relaxation: &Relaxation, at: usize) -> usize {
        self.keys[relaxation.group_of[at] as usize] as usize
    }

    /// Solves from the present basis. It gives up once the bound is below `floor`.
    pub fn solve(
        &mut self,
        relaxation: &Relaxation,
        floor: f64,
        watch: &Watch<'_>,
    ) -> Flow<SimplexEnd> {
        if self.basis.updates > MOST_UPDATES {
            self.invert(relaxation);
        }
        self.price(relaxation);
        // Any multipliers give a true bound, so a solve that stalls can simply stop.
        for _ in 0..200 + 40 * relaxation.rows {
            watch.add_states(relaxation.work())?;
            self.place(relaxation);
            if dot(&relaxation.float_values, &self.copies) < floor {
                break;
            }
            let Some((place, violation)) = self.leaving(relaxation) else { break };
            if !self.pivot(relaxation, place, violation) {
                return Ok(SimplexEnd::Infeasible);
            }
        }
        Ok(SimplexEnd::Bounded)
    }

    /// Takes each key's number off those of its group.
    fn relate_to_keys(relaxation: &Relaxation, keys: &[u32], numbers: &mut [f64]) {
        for (group, &key) in keys.iter().enumerate().skip(1) {
            let of_key = numbers[key as usize];
            numbers[relaxation.members(group)].iter_mut().for_each(|number| *number -= of_key);
        }
    }

    /// Works out the multipliers and the reduced costs.
    fn price(&mut self, relaxation: &Relaxation) {
        self.multipliers.clear();
        self.multipliers.resize(relaxation.rows, 0.0);
        for (place, &at) in self.basis.basics.iter().enumerate() {
            let values = &relaxation.float_values;
            let value = values[at as usize] - values[self.key_of(relaxation, at as usize)];
            add_times(&mut self.multipliers, value, self.basis.row(place));
        }
        self.reduced.clone_from(&relaxation.float_values);
        for (row, multiplier) in self.multipliers.iter().enumerate() {
            add_times(&mut self.reduced, -multiplier, relaxation.float_row(row));
        }
        Self::relate_to_keys(relaxation, &self.keys, &mut self.reduced);
        self.basis.basics.iter().for_each(|&at| self.reduced[at as usize] = 0.0);
    }

    /// Works out every variable's copies.
    fn place(&mut self, relaxation: &Relaxation) {
        let bounds = relaxation.float_least.iter().zip(&relaxation.float_most);
        let preferred = |(&reduced, (&least, &most))| if reduced > 0.0 { most } else { least };
        self.copies.clear();
        self.copies.extend(self.reduced.iter().zip(bounds).map(preferred));
        self.copies[0] = 0.0;
        self.basis.basics.iter().for_each(|&at| self.copies[at as usize] = 0.0);
        for group in 1..relaxation.groups() {
            let key = self.keys[group] as usize;
            self.copies[key] -= self.copies[relaxation.members(group)].iter().sum::<f64>();
            let violation = violation(relaxation, key, self.copies[key]);
            let is_inside = |&at: &u32| relaxation.group_of[at as usize] as usize == group;
            if violation != 0.0 && !self.basis.basics.iter().any(is_inside) {
                self.replace_key(relaxation, group, violation);
            }
        }
        self.column.clear();
        self.column
            .extend((0..relaxation.rows).map(|row| -dot(relaxation.float_row(row), &self.copies)));
        for (place, &at) in self.basis.basics.iter().enumerate() {
            let (copies, key) =
                (dot(self.basis.row(place), &self.column), self.key_of(relaxation, at as usize));
            self.copies[at as usize] = copies;
            self.copies[key] -= copies;
        }
    }

    /// The pivot for a group with no other basic variable, which changes nothing outside it.
    fn replace_key(&mut self, relaxation: &Relaxation, group: usize, violation: f64) {
        let (members, key) = (relaxation.members(group), self.keys[group] as usize);
        self.breakpoints.clear();
        for at in
            members.clone().filter(|&at| at != key && (self.reduced[at] > 0.0) == (violation > 0.0))
        {
            let cure = relaxation.float_most[at] - relaxation.float_least[at];
            self.breakpoints.push(Breakpoint { step: self.reduced[at].abs(), cure, at: at as u32 });
        }
        let Some(Breakpoint { step, at: entering, .. }) =
            crossing(&mut self.breakpoints, violation.abs())
        else {
            return;
        };
        let (step, mut sum) = (step.max(LEAST_STEP).copysign(violation), 0.0);
        for at in members {
            self.reduced[at] -= step;
            let bounds = if self.reduced[at] > 0.0 {
                &relaxation.float_most
            } else {
                &relaxation.float_least
            };
            self.copies[at] = bounds[at];
            sum += bounds[at];
        }
        self.keys[group] = entering;
        self.reduced[entering as usize] = 0.0;
        self.copies[entering as usize] -= sum;
    }

    /// The place of the variable that is furthest out of bounds, by the steepest edge. If that is a
    /// key, it changes roles with a basic variable of its group.
    fn leaving(&mut self, relaxation: &Relaxation) -> Option<(usize, f64)> {
        let (mut best, mut best_score) = (None, 0.0);
        for (place, &basic) in self.basis.basics.iter().enumerate() {
            for at in [basic as usize, self.key_of(relaxation, basic as usize)] {
                let violation = violation(relaxation, at, self.copies[at]);
                if violation != 0.0 {
                    let score =
                        violation * violation / dot(self.basis.row(place), self.basis.row(place));
                    if score > best_score {
                        (best, best_score) = (Some((place, at, violation)), score);
                    }
                }
            }
        }
        let (place, at, violation) = best?;
        if at != self.basis.basics[place] as usize {
            self.swap_with_key(relaxation, place);
        }
        Some((place, violation))
    }

    fn swap_with_key(&mut self, relaxation: &Relaxation, place: usize) {
        let (rows, group) =
            (relaxation.rows, relaxation.group_of[self.basis.basics[place] as usize]);
        self.column.fill(0.0);
        for (other, &at) in self.basis.basics.iter().enumerate() {
            if relaxation.group_of[at as usize] == group {
                add_times(&mut self.column, -1.0, self.basis.row(other));
            }
        }
        self.basis.inverse[place * rows..][..rows].copy_from_slice(&self.column);
        std::mem::swap(&mut self.basis.basics[place], &mut self.keys[group as usize]);
    }

    /// Works out how the basic variable at `place` falls as each other variable rises.
    fn find_slopes(&mut self, relaxation: &Relaxation, place: usize, sign: f64) {
        self.slopes.clear();
        self.slopes.resize(relaxation.len(), 0.0);
        for (row, factor) in self.basis.row(place).iter().enumerate() {
            add_times(&mut self.slopes, sign * factor, relaxation.float_row(row));
        }
        Self::relate_to_keys(relaxation, &self.keys, &mut self.slopes);
        self.basis.basics.iter().for_each(|&at| self.slopes[at as usize] = 0.0);
    }

    /// Takes the longest step that lowers the bound. False if there is no end to it.
    fn pivot(&mut self, relaxation: &Relaxation, place: usize, violation: f64) -> bool {
        let sign = violation.signum();
        self.find_slopes(relaxation, place, sign);
        self.breakpoints.resize(relaxation.len(), Breakpoint { step: 0.0, cure: 0.0, at: 0 });
        let mut count = 0;
        // Written with no branch, since which variables qualify is as good as random.
        for at in 1..relaxation.len() {
            let (slope, reduced) = (self.slopes[at], self.reduced[at]);
            let cure = slope.abs() * (relaxation.float_most[at] - relaxation.float_least[at]);
            self.breakpoints[count] = Breakpoint { step: reduced / slope, cure, at: at as u32 };
            count += usize::from(
                ((reduced > 0.0) == (slope > 0.0)) & (slope.abs() > LEAST_PIVOT) & (cure > 0.0),
            );
        }
        let Some(Breakpoint { step, at, .. }) =
            crossing(&mut self.breakpoints[..count], violation.abs())
        else {
            self.multipliers.fill(0.0);
            add_times(&mut self.multipliers, sign, self.basis.row(place));
            return false;
        };
        let step = step.max(LEAST_STEP);
        add_times(&mut self.reduced, -step, &self.slopes);
        add_times(&mut self.multipliers, step * sign, self.basis.row(place));
        self.reduced[self.basis.basics[place] as usize] = -step * sign;
        self.reduced[at as usize] = 0.0;
        self.solve_column(relaxation, at as usize);
        self.exchange(place, at);
        true
    }

    fn solve_column(&mut self, relaxation: &Relaxation, at: usize) {
        let key = self.key_of(relaxation, at);
        let rows = (0..relaxation.rows).map(|row| relaxation.float_row(row));
        self.column.clear();
        self.column.extend(rows.map(|row| row[at] - row[key]));
        self.solved.clear();
        self.solved
            .extend((0..relaxation.rows).map(|place| dot(self.basis.row(place), &self.column)));
    }

    /// Puts the variable whose column was just solved in the basis at `place`.
    fn exchange(&mut self, place: usize, entering: u32) {
        let (rows, pivot) = (self.solved.len(), self.solved[place]);
        self.column.clear();
        self.column.extend(self.basis.row(place).iter().map(|entry| entry / pivot));
        for (row, factor) in self.basis.inverse.chunks_exact_mut(rows).zip(&self.solved) {
            add_times(row, -factor, &self.column);
        }
        self.basis.inverse[place * rows..][..rows].copy_from_slice(&self.column);
        self.basis.basics[place] = entering;
        self.basis.updates += 1;
    }

    /// Builds the inverse afresh. A variable that would make it singular gives way to a slack.
    fn invert(&mut self, relaxation: &Relaxation) {
        let wanted = std::mem::replace(&mut self.basis, Basis::of_slacks(relaxation.rows)).basics;
        for &at in wanted.iter().filter(|&&at| at as usize > relaxation.rows) {
            self.solve_column(relaxation, at as usize);
            let size = |place: &usize| self.solved[*place].abs();
            let spare =
                (0..relaxation.rows).filter(|&place| !wanted.contains(&self.basis.basics[place]));
            if let Some(place) = spare
                .max_by(|a, b| size(a).total_cmp(&size(b)))
                .filter(|place| size(place) > LEAST_PIVOT)
            {
                self.exchange(place, at);
            }
        }
        self.basis.updates = 0;
    }
}
