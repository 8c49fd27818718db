//! Turns a model into a program in whole numbers, without the rules that every selection keeps.

use super::quantities::{limit_by_rows, limit_the_unlimited};
use crate::base::{Round, gcd};
use crate::model::{COUNT, Demand, Labels, Relation};
use crate::platform::memory::Lease;
use crate::problem::NumberColumn;
use crate::program::{Program, Range, Row, UNGROUPED};
use crate::{Decimal, Error, Model, Result, Sense};

/// Its range, group and value, and its copies in the selections in hand.
const BYTES_PER_ITEM: u64 = 64;

pub(crate) struct Compiled {
    pub program: Program,
    /// A unit of the program's objective is `step` times `10^place` in the model's.
    pub step: i128,
    pub place: i32,
}

/// The limits on each group of one column.
struct Partition<'m> {
    column: &'m str,
    labels: &'m Labels,
    limits: Vec<Range>,
}

fn too_many_digits(column: &str) -> Error {
    Error::InvalidArgument(format!(
        "the totals of {column:?} take more than 36 digits, which is the limit under rules; round its numbers, or lower the quantities"
    ))
}

/// Whether every total of these, times `factor`, is within the limit on digits.
fn is_short(coefficients: &[i128], most_copies: impl Iterator<Item = u64>, factor: i128) -> bool {
    let terms = coefficients
        .iter()
        .zip(most_copies)
        .map(|(each, most)| each.abs().saturating_mul(most.max(1).into()));
    terms.fold(0, i128::saturating_add).saturating_mul(factor) < Program::MOST_TOTAL
}

/// A column in units of its finest digit, and that digit's place.
fn in_units(model: &Model, column: &str, lease: &mut Lease<'_>) -> Result<(Vec<i128>, i32)> {
    lease.grow((model.len() * size_of::<i128>()) as u64)?;
    Ok(match model.numbers(column) {
        None => (vec![1; model.len()], 0),
        Some(NumberColumn::Whole(numbers)) => {
            (numbers.iter().map(|&number| number.into()).collect(), 0)
        }
        Some(NumberColumn::Real(numbers)) => {
            let place = numbers
                .iter()
                .filter(|number| !number.is_zero())
                .map(|number| number.last_place())
                .min()
                .unwrap_or(0);
            let exact = |number: &Decimal| {
                let units = number.signed_units(place, Round::Down);
                (units.abs() < Program::MOST_TOTAL && number.is_multiple_of_place(place))
                    .then_some(units)
            };
            (
                numbers
                    .iter()
                    .map(exact)
                    .collect::<Option<_>>()
                    .ok_or_else(|| too_many_digits(column))?,
                place,
            )
        }
    })
}

/// All the rules on one column's total as a row, and what its numbers were divided by.
fn row_of(model: &Model, column: &str, lease: &mut Lease<'_>) -> Result<(Row, i128)> {
    let (mut coefficients, place) = in_units(model, column, lease)?;
    let quantities = (0..model.len()).map(|item| model.quantity(item));
    let is_short = is_short(&coefficients, quantities, 1);
    let divisor = gcd(coefficients.iter().copied()).max(1);
    if divisor > 1 {
        coefficients.iter_mut().for_each(|each| *each /= divisor);
    }
    let mut row = Row { coefficients, least: None, most: None };
    // Past every short total, and yet safe to add to.
    let near = |units: i128| units.clamp(-2 * Program::MOST_TOTAL, 2 * Program::MOST_TOTAL);
    for rule in model.rules() {
        let Demand::Total { column: ruled, relation, amount } = rule.demand() else { continue };
        let units = amount.signed_units(place, Round::Down);
        if ruled == column && near(units) != units && !is_short {
            return Err(too_many_digits(column));
        }
        if ruled == column && *relation != Relation::AtLeast {
            let most = near(units).div_euclid(divisor);
            row.most = Some(row.most.map_or(most, |other| other.min(most)));
        }
        if ruled == column && *relation != Relation::AtMost {
            row.least = row
                .least
                .max(Some(-(-near(amount.signed_units(place, Round::Up))).div_euclid(divisor)));
        }
    }
    Ok((row, divisor))
}

fn narrow(range: &mut Range, least: u64, most: u64) {
    *range = Range { least: range.least.max(least), most: range.most.min(most) };
}

/// The items' ranges, the columns whose totals are limited, and those whose groups are.
fn gather(model: &Model) -> (Vec<Range>, Vec<&str>, Vec<Partition<'_>>) {
    let mut ranges =
        Vec::from_iter((0..model.len()).map(|item| Range { least: 0, most: model.quantity(item) }));
    let (mut totalled, mut partitions) = (Vec::new(), Vec::<Partition<'_>>::new());
    for rule in model.rules() {
        match rule.demand() {
            Demand::Total { column, .. } => {
                totalled.extend((!totalled.contains(&&**column)).then_some(&**column))
            }
            Demand::Require(items) => {
                items.iter().for_each(|&item| narrow(&mut ranges[item], 1, u64::MAX))
            }
            Demand::Forbid(items) => items.iter().for_each(|&item| narrow(&mut ranges[item], 0, 0)),
            Demand::Per { column, group, least, most } => {
                let labels = model.labels(column);
                let at = partitions.iter().position(|other| other.column == column).unwrap_or_else(
                    || {
                        let limits = vec![Range { least: 0, most: u64::MAX }; labels.groups.len()];
                        partitions.push(Partition { column, labels, limits });
                        partitions.len() - 1
                    },
                );
                let ruled = group
                    .as_ref()
                    .and_then(|group| labels.find(group))
                    .map_or(0..labels.groups.len(), |at| at..at + 1);
                partitions[at].limits[ruled]
                    .iter_mut()
                    .for_each(|limits| narrow(limits, *least, *most));
            }
        }
    }
    (ranges, totalled, partitions)
}

impl Partition<'_> {
    /// Holds each item to its group's most, and returns the groups that some selection would break.
    fn binding_groups(&self, ranges: &mut [Range]) -> Vec<usize> {
        let mut spans = vec![Range::only(0); self.limits.len()];
        for (range, &group) in
            ranges.iter_mut().zip(&self.labels.of_items).filter(|(_, group)| **group != UNGROUPED)
        {
            narrow(range, 0, self.limits[group as usize].most);
            let span = &mut spans[group as usize];
            *span = Range {
                least: span.least + range.least,
                most: span.most.saturating_add(range.most),
            };
        }
        (0..spans.len())
            .filter(|&at| {
                spans[at].least < self.limits[at].least || spans[at].most > self.limits[at].most
            })
            .collect()
    }

    fn row(&self, group: usize) -> Row {
        let Range { least, most } = self.limits[group];
        Row {
            coefficients: self
                .labels
                .of_items
                .iter()
                .map(|&of| (of as usize == group).into())
                .collect(),
            least: Some(least.into()),
            most: (most < u64::MAX).then_some(most.into()),
        }
    }
}

/// The column with the most binding groups gives the program its groups, which cost next to nothing.
/// Any other's become rows.
fn add_groups(
    program: &mut Program,
    partitions: &[Partition<'_>],
    lease: &mut Lease<'_>,
) -> Result<()> {
    let mut binding = Vec::from_iter(
        partitions
            .iter()
            .map(|partition| (partition, partition.binding_groups(&mut program.ranges))),
    );
    binding.sort_by_key(|(_, groups)| groups.len());
    if let Some((partition, groups)) = binding.pop().filter(|(_, groups)| !groups.is_empty()) {
        let place = |&group: &u32| {
            groups.binary_search(&(group as usize)).map_or(UNGROUPED, |at| at as u32)
        };
        program.group_of = partition.labels.of_items.iter().map(place).collect();
        program.groups = groups.iter().map(|&group| partition.limits[group]).collect();
    }
    for (partition, groups) in binding {
        lease.grow((groups.len() * program.len() * size_of::<i128>()) as u64)?;
        program.rows.extend(groups.into_iter().map(|group| partition.row(group)));
    }
    Ok(())
}

/// Drops the sides of rows that every selection keeps. False if there is one that none does.
fn drop_slack_rows(program: &mut Program) -> bool {
    let mut is_possible = true;
    program.rows.retain_mut(|row| {
        let (least, most) = Program::span(&row.coefficients, &program.ranges);
        is_possible &= row.least.unwrap_or(least).max(least) <= row.most.unwrap_or(most).min(most);
        // An exact total stays one, since that tells the searches more.
        let is_exact = row.least == row.most && least < most;
        row.least.take_if(|limit| *limit <= least && !is_exact);
        row.most.take_if(|limit| *limit >= most && !is_exact);
        row.least.or(row.most).is_some()
    });
    is_possible
}

/// Beside other rows, a limit on the number of items is cheaper as a group of them all.
fn count_as_group(program: &mut Program) {
    let is_count = |row: &Row| row.coefficients.iter().all(|&each| each == 1);
    let may = program.groups.is_empty() && program.rows.len() > 1;
    if let Some(at) = program.rows.iter().position(|row| may && is_count(row)) {
        let Row { least, most, .. } = program.rows.remove(at);
        let copies = |limit: i128| limit.clamp(0, u64::MAX.into()) as u64;
        program.groups =
            vec![Range { least: least.map_or(0, copies), most: most.map_or(u64::MAX, copies) }];
        program.group_of = vec![0; program.len()];
    }
}

/// `None` if it is plain already that no selection keeps the rules.
pub(crate) fn compile(model: &Model, lease: &mut Lease<'_>) -> Result<Option<Compiled>> {
    lease.grow(model.len() as u64 * BYTES_PER_ITEM)?;
    let (ranges, totalled, partitions) = gather(model);
    let (objective, place) = match model.objective() {
        None => (vec![0; model.len()], 0),
        Some((sense, column)) => {
            let (mut objective, place) = in_units(model, column, lease)?;
            if sense == Sense::Minimize {
                objective.iter_mut().for_each(|each| *each = -*each);
            }
            (objective, place)
        }
    };
    let (rows, divisors): (_, Vec<_>) =
        totalled.iter().map(|column| row_of(model, column, lease)).collect::<Result<_>>()?;
    let mut program = Program {
        objective,
        has_fractions: place < 0,
        rows,
        ranges,
        group_of: Vec::new(),
        groups: Vec::new(),
    };
    add_groups(&mut program, &partitions, lease)?;
    let is_empty = |range: &Range| range.least > range.most;
    if program.ranges.iter().chain(&program.groups).any(is_empty) || !limit_by_rows(&mut program) {
        return Ok(None);
    }
    limit_the_unlimited(&mut program, model.top())?;
    let named_rows = program.rows.iter().map(|row| &row.coefficients).zip(totalled);
    let named_objective =
        (&program.objective, model.objective().map_or(COUNT, |(_, column)| column));
    for ((coefficients, column), divisor) in named_rows.zip(divisors).chain([(named_objective, 1)])
    {
        if !is_short(coefficients, program.ranges.iter().map(|range| range.most), divisor) {
            return Err(too_many_digits(column));
        }
    }
    let is_possible = drop_slack_rows(&mut program);
    count_as_group(&mut program);
    let step = gcd(program.objective.iter().copied()).max(1);
    program.objective.iter_mut().for_each(|each| *each /= step);
    Ok(is_possible.then_some(Compiled { program, step, place }))
}
