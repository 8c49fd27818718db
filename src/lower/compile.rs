//! Turns a model into a program in whole numbers, without the rules that every selection keeps.

use super::groups::{add_groups, add_slots, count_as_group, narrow};
use super::quantities::{limit_by_rows, limit_the_unlimited};
use crate::base::{Round, gcd};
use crate::model::{COUNT, Demand, LinkKind, Relation, check_packed, seating};
use crate::platform::memory::Lease;
use crate::problem::NumberColumn;
use crate::program::{Bins, Implications, Literal, Program, Range, Row};
use crate::{Decimal, Error, Model, Result, Sense};

/// The memory for an item: its range, group and value, and its copies in the selections in hand.
const BYTES_PER_ITEM: u64 = 64;

/// The memory for a link, its contrapositive, and their copies in the methods.
const BYTES_PER_LINK: u64 = 128;

pub(crate) struct Compiled {
    pub program: Program,
    /// A unit of the program's objective is `step` times `10^place` in the model's.
    pub step: i128,
    pub place: i32,
}

fn too_many_digits(column: &str) -> Error {
    Error::InvalidArgument(format!(
        "the totals of {column:?} take more than 36 digits, which is the limit under rules; round its numbers, or lower the quantities"
    ))
}

/// Whether every total of these, times `factor`, is within the limit on digits.
fn is_short(coefficients: &[i128], most_copies: impl Iterator<Item = u64>, factor: i128) -> bool {
    let term = |(each, most): (&i128, u64)| each.abs().saturating_mul(most.max(1).into());
    let terms = coefficients.iter().zip(most_copies).map(term);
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
            let place = Decimal::finest_place(numbers.iter().copied()).unwrap_or(0);
            let is_short = |units: &i128| units.abs() < Program::MOST_TOTAL;
            let units = numbers.iter().map(|it| it.exact_units(place).filter(is_short));
            (units.collect::<Option<_>>().ok_or_else(|| too_many_digits(column))?, place)
        }
    })
}

/// A row, the column that it totals, and what that column's numbers were divided by.
type NamedRow<'m> = (Row, &'m str, i128);

/// The row for these bounds on the total of `coefficients`, which are in units of `10^place`.
fn row_of<'m>(
    (model, column): (&Model, &'m str),
    (mut coefficients, place): (Vec<i128>, i32),
    bounds: impl Iterator<Item = (Relation, Decimal)>,
) -> Result<NamedRow<'m>> {
    let is_short = is_short(&coefficients, (0..model.len()).map(|item| model.quantity(item)), 1);
    let divisor = gcd(coefficients.iter().copied()).max(1);
    if divisor > 1 {
        coefficients.iter_mut().for_each(|each| *each /= divisor);
    }
    let mut row = Row { coefficients, least: None, most: None };
    // This exceeds every allowed total, and is yet safe to add to.
    let near = |units: i128| units.clamp(-2 * Program::MOST_TOTAL, 2 * Program::MOST_TOTAL);
    for (relation, amount) in bounds {
        let [down, up] = [Round::Down, Round::Up].map(|round| amount.signed_units(place, round));
        if near(down) != down && !is_short {
            return Err(too_many_digits(column));
        }
        if relation != Relation::AtLeast {
            row.most = row.most.into_iter().chain([near(down).div_euclid(divisor)]).min();
        }
        if relation != Relation::AtMost {
            row.least = row.least.max(Some(-(-near(up)).div_euclid(divisor)));
        }
    }
    Ok((row, column, divisor))
}

/// A row for each column that has bounds on its total, and for each group that has bounds on its own.
fn total_rows<'m>(model: &'m Model, lease: &mut Lease<'_>) -> Result<Vec<NamedRow<'m>>> {
    let bounds = Vec::from_iter(model.rules().iter().filter_map(|rule| match rule.demand() {
        Demand::Total { column, relation, amount } => {
            Some(((&**column, None), (*relation, *amount)))
        }
        Demand::TotalPer { column, groups, relation, amount } => {
            Some(((&**column, Some(groups)), (*relation, *amount)))
        }
        _ => None,
    }));
    let mut rows = Vec::new();
    for (at, &((column, groups), _)) in bounds.iter().enumerate() {
        let own = bounds.iter().filter(|it| it.0 == (column, groups)).map(|it| it.1);
        if bounds[..at].iter().any(|it| it.0 == (column, groups)) {
            continue;
        }
        let (numbers, place) = in_units(model, column, lease)?;
        let Some(groups) = groups else {
            rows.push(row_of((model, column), (numbers, place), own)?);
            continue;
        };
        for items in model.labels(groups).items() {
            lease.grow(size_of_val(&numbers[..]) as u64)?;
            let mut coefficients = vec![0; model.len()];
            items.into_iter().for_each(|item| coefficients[item] = numbers[item]);
            rows.push(row_of((model, column), (coefficients, place), own.clone())?);
        }
    }
    Ok(rows)
}

/// The bins' total size becomes a row, and a search tests the packing of what that row allows.
fn add_bins<'m>(
    program: &mut Program,
    (model, column): (&Model, &'m str),
    sizes: &[Decimal],
    lease: &mut Lease<'_>,
) -> Result<NamedRow<'m>> {
    let (numbers, place) = in_units(model, column, lease)?;
    let (mut row, _, divisor) = row_of((model, column), (numbers, place), std::iter::empty())?;
    let sizes =
        Vec::from_iter(sizes.iter().map(|it| it.signed_units(place, Round::Down) / divisor));
    if sizes.iter().chain(&row.coefficients).any(|&it| it >= 1 << 100) {
        return Err(too_many_digits(column));
    }
    for (range, &weight) in program.ranges.iter_mut().zip(&row.coefficients).filter(|it| *it.1 > 0)
    {
        let fitting = sizes.iter().map(|size| size / weight).sum::<i128>();
        narrow(range, 0, fitting.try_into().unwrap_or(u64::MAX));
    }
    row.most = Some(sizes.iter().sum());
    program.bins = (sizes.len() > 1).then(|| Bins { weights: row.coefficients.clone(), sizes });
    Ok((row, column, divisor))
}

/// States every rule as it is given. Returns the column and the divisor of each of the first rows.
fn add_rules<'m>(
    program: &mut Program,
    model: &'m Model,
    lease: &mut Lease<'_>,
) -> Result<Vec<(&'m str, i128)>> {
    let (mut rows, mut seatings) = (total_rows(model, lease)?, Vec::new());
    for rule in model.rules() {
        match rule.demand() {
            Demand::Total { .. } | Demand::TotalPer { .. } | Demand::Per { .. } => {}
            Demand::Require(items) => {
                items.iter().for_each(|&item| narrow(&mut program.ranges[item], 1, u64::MAX))
            }
            Demand::Forbid(items) => {
                items.iter().for_each(|&item| narrow(&mut program.ranges[item], 0, 0))
            }
            Demand::Links(kind, pairs) => {
                lease.grow(pairs.len() as u64 * BYTES_PER_LINK)?;
                for &(first, second) in pairs {
                    let [from, to] = [first, second].map(Literal::taken);
                    match kind {
                        LinkKind::Needs if from == to => {}
                        LinkKind::Needs => program.links.push([from, to]),
                        _ if from == to => narrow(&mut program.ranges[first], 0, 0),
                        LinkKind::Excludes => program.links.push([from.min(to), !from.max(to)]),
                    }
                }
            }
            // Each item needs the next, in a circle.
            Demand::Together(column) => {
                for items in model.labels(column).items().into_iter().filter(|it| it.len() > 1) {
                    lease.grow(items.len() as u64 * BYTES_PER_LINK)?;
                    let link = |at: usize| [at, at + 1].map(|it| items[it % items.len()]);
                    program.links.extend((0..items.len()).map(|at| link(at).map(Literal::taken)));
                }
            }
            Demand::Slots { column, slots } => seatings.push(seating(model.labels(column), slots)),
            Demand::Bins { column, sizes } => {
                rows.push(add_bins(program, (model, column), sizes, lease)?)
            }
        }
    }
    let names;
    (program.rows, names) =
        rows.into_iter().map(|(row, column, divisor)| (row, (column, divisor))).unzip();
    add_groups(program, model, lease)?;
    seatings.into_iter().try_for_each(|seating| add_slots(program, seating, lease))?;
    Ok(names)
}

/// Fixes all that the links imply, and drops those that are then kept. False if they cannot be.
fn follow_links(program: &mut Program) -> bool {
    let Program { links, ranges, .. } = program;
    let is_possible = Implications::new(links, ranges.len()).propagate(ranges);
    links.retain(|&[from, to]| !(!from).is_fixed(ranges) && !to.is_fixed(ranges));
    links.sort_unstable();
    links.dedup();
    is_possible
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

/// `None` if it is plain already that no selection keeps the rules.
pub(crate) fn compile(model: &Model, lease: &mut Lease<'_>) -> Result<Option<Compiled>> {
    lease.grow(model.len() as u64 * BYTES_PER_ITEM)?;
    let ranges =
        (0..model.len()).map(|item| Range { least: 0, most: model.quantity(item) }).collect();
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
    let mut program = Program { objective, has_fractions: place < 0, ranges, ..Program::default() };
    let names = add_rules(&mut program, model, lease)?;
    let is_empty = |range: &Range| range.least > range.most;
    if program.ranges.iter().chain(&program.groups).any(is_empty)
        || !(follow_links(&mut program) && limit_by_rows(&mut program))
    {
        return Ok(None);
    }
    // A link may need one copy, and a selection that must differ some more.
    let spare = (model.top() as u64 - 1)
        .saturating_mul(model.differ().max(1))
        .saturating_add((!program.links.is_empty()).into());
    limit_the_unlimited(&mut program, spare)?;
    let objective = (&program.objective, (model.objective().map_or(COUNT, |it| it.1), 1));
    for (coefficients, (column, divisor)) in
        program.rows.iter().map(|row| &row.coefficients).zip(names).chain([objective])
    {
        if !is_short(coefficients, program.ranges.iter().map(|range| range.most), divisor) {
            return Err(too_many_digits(column));
        }
    }
    if program.bins.is_some() {
        check_packed(program.ranges.iter().map(|range| range.most))?;
    }
    let is_possible = follow_links(&mut program) && drop_slack_rows(&mut program);
    count_as_group(&mut program);
    let step = gcd(program.objective.iter().copied()).max(1);
    program.objective.iter_mut().for_each(|each| *each /= step);
    Ok(is_possible.then_some(Compiled { program, step, place }))
}
