//! A program's linear relaxation, in floats for the simplex method and in integers for the exact
//! bound.
//!
//! Every rule is an equation with a slack variable that has bounds: `row - slack = 0`, and for a group
//! `members + slack = 0`. So a group's slack is like a member that is in no row and is worth nothing.
//! The variables of a group lie together, its slack first. Group 0 is no rule: its slack is unbounded,
//! and it holds the rows' slacks and any item that has no other place.

use std::ops::Range;

use super::scaling::Scaling;
use crate::base::scatter;
use crate::program::{Program, Row};
use crate::{Error, Result};

/// The origin of a slack.
pub(super) const NO_ITEM: u32 = u32::MAX;
/// Floats count copies exactly, with bits to spare for a fraction of one.
const MOST_COPIES: u128 = 1 << 44;
/// An item with more copies than this would cost the group of all other items its precision.
const MOST_COUNTED_COPIES: u64 = 1 << 10;
/// Ties make the simplex method stall, so costs are perturbed by this share. Floats' own noise is
/// far less.
const PERTURBATION: f64 = 1.0 / (1u64 << 38) as f64;

/// How floats relate to integers, and integers to the program. It is the same at every node.
pub(super) struct Scales {
    pub objective: Scaling,
    /// A float is its integer times this.
    pub cost: f64,
    pub rows: Vec<f64>,
    pub row_scalings: Vec<Scaling>,
    /// The rows that are limited on both sides.
    pub narrow_rows: Vec<usize>,
}

#[derive(Clone, Default)]
pub(super) struct Relaxation {
    pub rows: usize,
    /// Each variable's item, or after compacting, its place in the relaxation before.
    pub origin: Vec<u32>,
    pub group_of: Vec<u32>,
    /// Where each group starts, and then where the last ends.
    pub starts: Vec<u32>,
    pub least: Vec<i64>,
    pub most: Vec<i64>,
    pub values: Vec<i64>,
    /// The value of the variables that were compacted away.
    pub constant: i64,
    /// One column after another.
    pub columns: Vec<i64>,
    pub float_least: Vec<f64>,
    pub float_most: Vec<f64>,
    pub float_values: Vec<f64>,
    /// One row after another.
    pub float_rows: Vec<f64>,
}

/// Each group's limits and members, with group 0 first. Items in none of the program's groups make
/// one of their own, since the number of items taken is a strong thing to branch on.
fn grouped(program: &Program) -> Vec<(i64, i64, Vec<u32>)> {
    let mut groups = vec![(0, 0, Vec::new()); program.groups.len() + 2];
    for (item, range) in program.ranges.iter().enumerate() {
        let is_own = item < program.len() - program.auxiliary;
        let other = usize::from(is_own && range.most <= MOST_COUNTED_COPIES);
        let (least, most, members) = &mut groups[program.group(item).map_or(other, |at| at + 2)];
        (*least, *most) = (*least + range.least as i64, *most + range.most as i64);
        members.push(item as u32);
    }
    for ((least, most, _), limits) in groups[2..].iter_mut().zip(&program.groups) {
        *least = limits.least.min(MOST_COPIES as u64 + 1).max(*least as u64) as i64;
        *most = limits.most.min(*most as u64) as i64;
    }
    groups
}

/// The scaling under which neither the sum nor any coefficient times its group's copies overflows.
fn scaling(program: &Program, groups: &[(i64, i64, Vec<u32>)], coefficients: &[i128]) -> Scaling {
    let part = |(at, (.., members)): (usize, &(i64, i64, Vec<u32>))| {
        let (mut sum, mut largest, mut copies) = (0.0, 0f64, 0.0);
        for item in members.iter().map(|&item| item as usize) {
            let (each, most) = (coefficients[item].abs() as f64, program.ranges[item].most.max(1));
            (sum, largest, copies) =
                (sum + each * most as f64, largest.max(each), copies + most as f64);
        }
        if at == 0 { sum } else { largest * copies }
    };
    Scaling::new(groups.iter().enumerate().map(part).sum())
}

/// Whether floats can count the program's copies.
pub(crate) fn suits(program: &Program) -> bool {
    program.ranges.iter().map(|range| u128::from(range.most)).sum::<u128>() <= MOST_COPIES
}

impl Relaxation {
    /// About the bytes that a relaxation takes, with its simplex method.
    pub fn bytes(program: &Program) -> u64 {
        let rows = program.rows.len() as u64;
        let variables = (program.len() + program.groups.len()) as u64;
        (variables + rows) * (16 * rows + 128) + 8 * rows * rows
    }

    pub fn new(program: &Program) -> Result<(Self, Scales)> {
        if !suits(program) {
            return Err(Error::InvalidArgument(format!(
                "these rules allow more than {MOST_COPIES} copies in all, which is the limit for them; lower the quantities"
            )));
        }
        let (groups, rows) = (grouped(program), program.rows.len());
        let objective = scaling(program, &groups, &program.objective);
        let of_row = |row: &Row| scaling(program, &groups, &row.coefficients);
        let scalings = Vec::from_iter(program.rows.iter().map(of_row));
        let scaled_rows = || program.rows.iter().zip(&scalings);
        let mut this = Self { rows, ..Self::default() };
        for (at, (least, most, members)) in groups.iter().enumerate() {
            this.starts.push(this.len() as u32);
            this.push(NO_ITEM, (-most, -least), 0, (0..rows).map(|_| 0));
            for (index, (row, scaling)) in scaled_rows().enumerate().filter(|_| at == 0) {
                // Coefficients round down, so the sum falls by at most their remainders.
                let copies = program.ranges.iter().map(|range| i128::from(range.most));
                let (mut least, mut most, mut lost) = (0, 0, 0);
                for (&each, copies) in row.coefficients.iter().zip(copies) {
                    least += scaling.down(each).min(0) * copies;
                    most += scaling.down(each).max(0) * copies;
                    lost += scaling.remainder(each) * copies;
                }
                let limit = |limit: i128| limit.clamp(least - 1, most + 1) as i64;
                let lower = limit(row.least.map_or(least - 1, |least| scaling.up(least - lost)));
                let upper = limit(row.most.map_or(most + 1, |most| scaling.down(most)));
                this.push(
                    NO_ITEM,
                    (lower, upper),
                    0,
                    (0..rows).map(|row| -i64::from(row == index)),
                );
            }
            for &item in members {
                let (index, range) = (item as usize, program.ranges[item as usize]);
                let column = scaled_rows().map(|(row, it)| it.down(row.coefficients[index]) as i64);
                let value = objective.up(program.objective[index]) as i64;
                this.push(item, (range.least as i64, range.most as i64), value, column);
            }
        }
        this.starts.push(this.len() as u32);
        let is_narrow = |&row: &usize| program.rows[row].is_two_sided();
        let scales = this.add_floats(objective, scalings, (0..rows).filter(is_narrow).collect());
        Ok((this, scales))
    }

    /// Adds a variable's integers to the last group.
    pub fn push(
        &mut self,
        origin: u32,
        (least, most): (i64, i64),
        value: i64,
        column: impl Iterator<Item = i64>,
    ) {
        self.origin.push(origin);
        self.group_of.push(self.starts.len() as u32 - 1);
        self.least.push(least);
        self.most.push(most);
        self.values.push(value);
        self.columns.extend(column);
    }

    /// Makes the largest float of the objective, and of each row, 1.
    fn add_floats(
        &mut self,
        objective: Scaling,
        row_scalings: Vec<Scaling>,
        narrow_rows: Vec<usize>,
    ) -> Scales {
        let inverse = |numbers: &mut dyn Iterator<Item = i64>| {
            1.0 / numbers.map(i64::abs).fold(1, i64::max) as f64
        };
        let cost = inverse(&mut self.values.iter().copied());
        let rows =
            (0..self.rows).map(|row| inverse(&mut (0..self.len()).map(|at| self.column(at)[row])));
        let scales = Scales { objective, cost, rows: rows.collect(), row_scalings, narrow_rows };
        let typical = match self.values.iter().map(|value| value.abs() as f64 * cost).sum::<f64>() {
            0.0 => 1.0,
            sum => sum / self.len() as f64,
        };
        let shake = |at: usize| {
            (scatter(at as u64 + 1) as i64 as f64 / i64::MAX as f64) * PERTURBATION * typical
        };
        self.float_values =
            (0..self.len()).map(|at| self.values[at] as f64 * cost + shake(at)).collect();
        self.float_values[0] = 0.0;
        for (row, scale) in scales.rows.iter().enumerate() {
            for at in 0..self.len() {
                let scale = if self.row_slacks().contains(&at) { 1.0 } else { *scale };
                self.float_rows.push(self.column(at)[row] as f64 * scale);
            }
        }
        self.add_float_bounds(&scales);
        scales
    }

    pub fn add_float_bounds(&mut self, scales: &Scales) {
        let floats = |bounds: &[i64]| {
            let mut floats = Vec::from_iter(bounds.iter().map(|&bound| bound as f64));
            floats[1..].iter_mut().zip(&scales.rows).for_each(|(bound, scale)| *bound *= scale);
            floats
        };
        (self.float_least, self.float_most) = (floats(&self.least), floats(&self.most));
        (self.float_least[0], self.float_most[0]) = (-f64::MAX, f64::MAX);
    }

    pub fn len(&self) -> usize {
        self.origin.len()
    }

    pub fn groups(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn members(&self, group: usize) -> Range<usize> {
        self.starts[group] as usize..self.starts[group + 1] as usize
    }

    pub fn row_slacks(&self) -> Range<usize> {
        1..self.rows + 1
    }

    /// The integer variables: the items, and the slacks of groups.
    pub fn integers(&self) -> Range<usize> {
        self.rows + 1..self.len()
    }

    pub fn is_group_slack(&self, at: usize) -> bool {
        self.starts[self.group_of[at] as usize] as usize == at
    }

    #[inline]
    pub fn is_free(&self, at: usize) -> bool {
        self.least[at] < self.most[at]
    }

    #[inline]
    pub fn column(&self, at: usize) -> &[i64] {
        &self.columns[at * self.rows..][..self.rows]
    }

    #[inline]
    pub fn float_row(&self, row: usize) -> &[f64] {
        &self.float_rows[row * self.len()..][..self.len()]
    }

    #[inline]
    pub fn set_bounds(&mut self, at: usize, least: i64, most: i64) {
        (self.least[at], self.most[at]) = (least, most);
        (self.float_least[at], self.float_most[at]) = (least as f64, most as f64);
    }

    /// What one pass over the matrix costs, in states.
    pub fn work(&self) -> u64 {
        (self.len() * (self.rows + 4) / 8 + 8) as u64
    }
}
