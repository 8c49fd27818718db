//! Finds the unit that a column's numbers lie near multiples of, such as a pack of 6 or a price that
//! ends in 99. The number of units in a selection is then a whole number, though the relaxation does
//! not know it. A branch on that number rules out at once what branches on items would one by one.

use crate::base::{gcd, scatter};
use crate::program::{Program, Range, Row, UNGROUPED};

/// The numbers that are looked at, and the units that are drawn from their differences.
const SAMPLE: usize = 256;
const DRAWS: u64 = 24;
/// A larger unit is preferred unless it suits this much less of the column than the best does.
const NEARLY_AS_WELL: f64 = 0.2;
/// A row is restated without its multiple of the units if that makes it this many times as narrow.
const NARROWER: i128 = 4;

/// The program with an auxiliary item for the units in each such column, and one for the number of
/// items across groups. `None` if there is neither.
pub(crate) fn with_unit_counts(program: &Program) -> Option<Program> {
    let columns = program.rows.iter().map(|row| &row.coefficients).chain([&program.objective]);
    let (mut counts, mut priorities) = (Vec::<Vec<i128>>::new(), vec![0; program.len()]);
    for column in columns {
        let Some(unit) = unit_of(column) else { continue };
        let own = units_in(column, unit);
        // The few items that are no multiples decide the total's remainder, so they come next.
        let odd = (0..column.len()).filter(|&item| column[item] % unit != 0);
        if 4 * odd.clone().count() <= column.len() {
            odd.for_each(|item| priorities[item] = 1);
        }
        let (least, most) = Program::span(&own, &program.ranges);
        counts.extend((most - least < 1 << 32 && !counts.contains(&own)).then_some(own));
    }
    // The tree branches on each group's count, but those may trade fractions among themselves.
    if program.groups.iter().filter(|it| it.most > it.least.max(1)).count() > 1 {
        let ones = vec![1; program.len()];
        let is_new = !counts.contains(&ones) && Program::span(&ones, &program.ranges).1 < 1 << 32;
        counts.extend(is_new.then_some(ones));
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
    priorities.resize(items, 2);
    wider.priorities = priorities;
    wider.group_of.resize(if wider.groups.is_empty() { 0 } else { items }, UNGROUPED);
    Some(wider)
}

/// The program of the selections with from `least` to `most` units. If those are equal, rows that
/// follow the units keep only their remainders.
pub(super) fn with_units(
    program: &Program,
    (units, unit): (&[i128], i128),
    (least, most): (i128, i128),
) -> Program {
    let span = |each: &[i128]| Program::span(each, &program.ranges);
    let restated = |row: &Row| {
        let less =
            |factor: i128| row.coefficients.iter().zip(units).map(move |it| it.0 - factor * it.1);
        let is_like = |&factor: &i128| least == most && less(factor).all(|it| it.abs() <= unit);
        let Some(factor) = [unit, -unit].into_iter().find(is_like) else {
            return Some(row.clone());
        };
        let narrow = row.with(less(factor), factor * most);
        let (wide, (low, high)) = (span(&row.coefficients), span(&narrow.coefficients));
        let gains = high - low < (wide.1 - wide.0) / NARROWER || row.is_two_sided();
        let binds = !(narrow.holds(low) && narrow.holds(high));
        binds.then(|| if gains { narrow } else { row.clone() })
    };
    let counted = Row { coefficients: units.into(), least: Some(least), most: Some(most) };
    let rows = program.rows.iter().filter_map(restated).chain([counted]).collect();
    Program { rows, ..program.clone() }
}

/// The nearest number of units to each entry.
pub(super) fn units_in(column: &[i128], unit: i128) -> Vec<i128> {
    column.iter().map(|it| (it + unit / 2).div_euclid(unit)).collect()
}

/// The greatest unit that leaves most numbers the same remainder, or all of them a small one.
pub(super) fn unit_of(column: &[i128]) -> Option<i128> {
    let entries = column.iter().copied().filter(|&it| it != 0);
    let sample = Vec::from_iter(entries.step_by(column.len() / SAMPLE + 1));
    let largest = sample.iter().map(|it| it.abs()).max()?;
    let drawn =
        |draw: u64, at: u64| sample[(scatter(4 * draw + at + 1) >> 32) as usize % sample.len()];
    let of_differences =
        (0..DRAWS).map(|draw| gcd((1..4).map(|at| drawn(draw, at) - drawn(draw, 0))));
    let round =
        (0..largest.ilog10()).flat_map(|power| [5, 10, 25].map(|it| it * 10i128.pow(power)));
    let binary = (4..=largest.ilog2()).map(|bits| 1 << bits);
    // The share of the column that the unit suits, beyond what chance would give.
    let fit = |unit: i128| {
        let mut remainders = Vec::from_iter(sample.iter().map(|it| it.rem_euclid(unit)));
        remainders.sort_unstable();
        let mean = |total: f64| total / sample.len() as f64;
        let commonest = remainders.chunk_by(i128::eq).map(<[_]>::len).max().unwrap_or(0);
        let distance = mean(remainders.iter().map(|&it| it.min(unit - it) as f64).sum());
        let spanned = sample.iter().filter(|it| 2 * it.abs() > unit).count();
        let alike = (mean(commonest as f64) * unit as f64 - 1.0) / (unit - 1) as f64;
        let share = if 12.0 * distance < unit as f64 { 1.0 } else { alike };
        (2 * spanned > sample.len() && share > 0.55).then_some((unit, share))
    };
    let units =
        of_differences.chain(round).chain(binary).filter(|unit| (2..=largest).contains(unit));
    let fits = Vec::from_iter(units.filter_map(fit));
    let best = fits.iter().map(|it| it.1).fold(0.0, f64::max);
    fits.into_iter().filter(|it| it.1 >= best - NEARLY_AS_WELL).map(|it| it.0).max()
}
