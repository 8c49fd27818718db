//! Solves one row exactly, as a knapsack, with the other rules dropped or relaxed by Lagrangian
//! multipliers. That bound knows the totals which cannot be reached, as no linear relaxation does,
//! and its selection often keeps the other rules too.

use super::root::{Root, Solve};
use crate::MethodKind;
use crate::base::Label;
use crate::methods::{Method, Pace};
use crate::program::{Pick, Program, Row};
use crate::run::Run;

/// The objective is multiplied by this, so that the multipliers can be whole numbers.
const FINE: i128 = 1 << 10;
/// Only so many rows are tried: those with two limits, and then those with the highest dual values.
const MOST_ROWS: usize = 4;

pub(crate) fn method<'a>(
    program: &'a Program,
    root: &Root<'_>,
    solve: Solve<'a>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let is_one_rule = program.is_linear() && program.groups.iter().all(|it| it.most <= 1);
    if program.rows.len() <= usize::from(is_one_rule) {
        return None;
    }
    let (prices, mut rows) = (root.prices(), Vec::from_iter(0..program.rows.len()));
    let priced = |at: usize| prices[at].abs() * program.magnitude(&program.rows[at].coefficients);
    let rank = |&at: &usize| (program.rows[at].is_two_sided(), priced(at));
    rows.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
    let priced_size =
        program.magnitude(&program.objective) + (0..rows.len()).map(priced).sum::<f64>();
    let mut waiting = Vec::new();
    for &at in rows.iter().take(MOST_ROWS) {
        let mut others = Vec::from_iter(prices.iter().map(|it| (it * FINE as f64).round() as i128));
        others[at] = 0;
        let is_priced = others.iter().any(|&it| it != 0) && priced_size < 1e28;
        for side in sides(&program.rows[at]) {
            waiting.push((at, side, Vec::new()));
            waiting.extend(is_priced.then(|| (at, side, others.clone())));
        }
    }
    let label = Label("one rule solved exactly", MethodKind::Lists);
    let pace = Pace { first: (1 << 14) + 32 * program.len() as u64, growth: 4.0, share: 1.0 };
    Some(Method::growing(label, pace, move |proof, allowance| {
        for (at, side, prices) in std::mem::take(&mut waiting) {
            if proof.is_closed() {
                break;
            }
            let row = Row { least: side.0, most: side.1, ..program.rows[at].clone() };
            let (relaxed, fine, constant) = relaxed(program, row, &prices);
            let restate = |value: i128| (value + constant).div_euclid(fine);
            let mut own = relaxed.proof(1, if fine == 1 { proof.gap() } else { 0.0 });
            run.watch.allowing(allowance, || solve(&relaxed, &mut own))?;
            run.watch.add_states(program.len() as u64)?;
            program.adopt(&own, proof, &run.watch);
            proof.tighten_all(own.restated_bound(restate));
            let may_help = own.best().is_none_or(|best| restate(best.0) < proof.bound())
                || own.bound() + constant <= proof.bound() * fine;
            waiting.extend((own.stop.is_some() && may_help).then_some((at, side, prices)));
        }
        Ok(!waiting.is_empty())
    }))
}

/// An exact total, or each end of a range alone.
fn sides(row: &Row) -> Vec<(Option<i128>, Option<i128>)> {
    let (least, most) = (row.least, row.most);
    let ends = if least == most { vec![(least, most)] } else { vec![(None, most), (least, None)] };
    ends.into_iter().filter(|&it| it != (None, None)).collect()
}

/// The program of one row. A selection's value there, plus the constant, is at least its true value times the factor.
fn relaxed(program: &Program, row: Row, prices: &[i128]) -> (Program, i128, i128) {
    let fine = if prices.is_empty() { 1 } else { FINE };
    let (mut objective, mut constant) =
        (Vec::from_iter(program.objective.iter().map(|it| it * fine)), 0);
    for (other, &price) in program.rows.iter().zip(prices) {
        constant += other.relax_into(&mut objective, price);
    }
    let (rows, ranges) = (vec![row], program.ranges.clone());
    let mut relaxed = Program { objective, rows, ranges, ..Program::default() };
    if program.groups.iter().all(|it| it.most <= 1) {
        (relaxed.group_of, relaxed.groups) = (program.group_of.clone(), program.groups.clone());
    }
    (relaxed, fine, constant)
}
