//! Finds the unit that a column's numbers lie near multiples of, such as a pack of 6 or a price that
//! ends in 99. The number of units in a selection is then a whole number, though the relaxation does
//! not know it. A branch on that number rules out at once what branches on items would one by one.

use crate::base::{gcd, scatter};
use crate::program::{Program, Range, Row, UNGROUPED};

/// The numbers that are looked at, and the units that are drawn from their differences.
const SAMPLE: usize = 256;
const DRAWS: u64 = 24;

/// The program with an auxiliary item for the units in each such column, if there is one.
pub(crate) fn with_unit_counts(program: &Program) -> Option<Program> {
    let columns = program.rows.iter().map(|row| &row.coefficients).chain([&program.objective]);
    let mut counts: Vec<Vec<i128>> = Vec::new();
    for column in columns {
        let Some(unit) = unit_of(column) else { continue };
        let own = Vec::from_iter(column.iter().map(|it| (it + unit / 2).div_euclid(unit)));
        let (least, most) = Program::span(&own, &program.ranges);
        counts.extend((most - least < 1 << 32 && !counts.contains(&own)).then_some(own));
    }
    let mut wider =
        Program { auxiliary: counts.len(), ..(!counts.is_empty()).then(|| program.clone())? };
    for (at, mut coefficients) in counts.into_iter().enumerate() {
        let (least, most) = Program::span(&coefficients, &program.ranges);
        coefficients.resize(program.len() + at, 0);
        coefficients.push(-1);
        wider.rows.push(Row { coefficients, least: Some(least), most: Some(least) });
        wider.ranges.push(Range { least: 0, most: (most - least) as u64 });
    }
    let items = wider.len();
    wider.rows.iter_mut().for_each(|row| row.coefficients.resize(items, 0));
    wider.objective.resize(items, 0);
    wider.group_of.resize(if wider.groups.is_empty() { 0 } else { items }, UNGROUPED);
    Some(wider)
}

/// The greatest unit that leaves most numbers the same remainder, or all of them a small one.
fn unit_of(column: &[i128]) -> Option<i128> {
    let sample = Vec::from_iter(
        column.iter().copied().filter(|&it| it != 0).step_by(column.len() / SAMPLE + 1),
    );
    let largest = sample.iter().map(|it| it.abs()).max()?;
    let drawn =
        |draw: u64, at: u64| sample[(scatter(4 * draw + at + 1) >> 32) as usize % sample.len()];
    let of_differences =
        (0..DRAWS).map(|draw| gcd((1..4).map(|at| drawn(draw, at) - drawn(draw, 0))));
    let round =
        (0..largest.ilog10()).flat_map(|power| [5, 10, 25].map(|it| it * 10i128.pow(power)));
    let fits = |&unit: &i128| {
        let mut remainders = Vec::from_iter(sample.iter().map(|it| it.rem_euclid(unit)));
        remainders.sort_unstable();
        let commonest = remainders.chunk_by(i128::eq).map(<[_]>::len).max().unwrap_or(0) as f64
            / sample.len() as f64;
        let distance = remainders.iter().map(|&it| it.min(unit - it) as f64).sum::<f64>()
            / sample.len() as f64;
        let spanned = sample.iter().filter(|it| 2 * it.abs() > unit).count();
        2 * spanned > sample.len()
            && (commonest >= (0.25 + 1.0 / unit as f64).max(0.6) || 12.0 * distance < unit as f64)
    };
    of_differences.chain(round).filter(|unit| (2..=largest).contains(unit)).filter(fits).max()
}
