//! Solves one row exactly, with the other rules dropped or priced. That bound knows the totals which
//! cannot be reached, as no linear relaxation does, and its selection often keeps the other rules too.

use super::root::{Root, Solve};
use crate::MethodKind;
use crate::base::Label;
use crate::methods::{Cost, Method};
use crate::program::{Pick, Program, Row};
use crate::run::Run;

/// A priced objective is multiplied by this, so that the prices can be whole numbers.
const FINE: i128 = 1 << 10;
/// Only so many rows are tried: those with two limits, and then those that the relaxation prices highest.
const MOST_ROWS: usize = 4;

pub(crate) fn method<'a>(
    program: &'a Program,
    root: &Root<'_>,
    solve: Solve<'a>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let (prices, size) = (root.prices(), |it: &[i128]| {
        it.iter()
            .zip(&program.ranges)
            .map(|(it, range)| it.abs() as f64 * range.most.max(1) as f64)
            .sum::<f64>()
    });
    let mut rows = Vec::from_iter(0..program.rows.len());
    let rank = |&at: &usize| {
        (
            program.rows[at].least.and(program.rows[at].most).is_some(),
            prices[at].abs() * size(&program.rows[at].coefficients),
        )
    };
    rows.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
    let priced_size = size(&program.objective) + (0..rows.len()).map(|at| rank(&at).1).sum::<f64>();
    let mut waiting = Vec::new();
    for &at in rows.iter().take(MOST_ROWS) {
        let others = Vec::from_iter(
            (0..rows.len())
                .map(|it| if it == at { 0 } else { (prices[it] * FINE as f64).round() as i128 }),
        );
        let is_priced = others.iter().any(|&it| it != 0) && priced_size < 1e28;
        for side in sides(&program.rows[at]) {
            waiting.push((at, side, Vec::new()));
            waiting.extend(is_priced.then(|| (at, side, others.clone())));
        }
    }
    let mut work = (1 << 14) + 32 * program.len() as u64;
    let (label, cost) = (Label("one rule solved exactly", MethodKind::Lists), |work| Cost::Turn {
        work,
        share: 1.0,
    });
    let method = Method::new(label, cost(work), move |proof, allowance| {
        for (at, side, prices) in std::mem::take(&mut waiting) {
            if proof.is_closed() {
                break;
            }
            let (relaxed, fine, constant) = relaxed(
                program,
                Row { least: side.0, most: side.1, ..program.rows[at].clone() },
                &prices,
            );
            let mut own = relaxed.proof(1, if fine == 1 { proof.gap() } else { 0.0 });
            run.watch.allowing(allowance, || solve(&relaxed, &mut own))?;
            run.watch.add_states(program.len() as u64)?;
            own.best().inspect(|best| {
                _ = program.offer(&best.1.copies(program.len()), proof, &run.watch)
            });
            proof.tighten_all(if own.is_exhausted() {
                i128::MIN
            } else {
                (own.bound() + constant).div_euclid(fine)
            });
            let may_help =
                own.best().is_none_or(|best| (best.0 + constant).div_euclid(fine) < proof.bound())
                    || own.bound() + constant <= proof.bound() * fine;
            waiting.extend((own.stop.is_some() && may_help).then_some((at, side, prices)));
        }
        work = work.saturating_mul(4);
        Ok((!waiting.is_empty()).then(|| cost(work)))
    });
    (!program.rows.is_empty()
        && (program.rows.len() > 1
            || !program.is_linear()
            || program.groups.iter().any(|it| it.most > 1)))
    .then_some(method)
}

/// An exact total, or each end of a range alone.
fn sides(row: &Row) -> Vec<(Option<i128>, Option<i128>)> {
    let ends = if row.least == row.most {
        vec![(row.least, row.most)]
    } else {
        vec![(None, row.most), (row.least, None)]
    };
    ends.into_iter().filter(|&it| it != (None, None)).collect()
}

/// The program of one row. A selection's value there, plus the constant, is at least its true value times the factor.
fn relaxed(program: &Program, row: Row, prices: &[i128]) -> (Program, i128, i128) {
    let fine = if prices.is_empty() { 1 } else { FINE };
    let (mut objective, mut constant) =
        (Vec::from_iter(program.objective.iter().map(|it| it * fine)), 0);
    for (other, &price) in program.rows.iter().zip(prices) {
        // A selection that keeps the limit pays no more than it is given back.
        if let Some(limit) = if price > 0 { other.most } else { other.least } {
            objective
                .iter_mut()
                .zip(&other.coefficients)
                .for_each(|(value, each)| *value -= price * each);
            constant += price * limit;
        }
    }
    let mut relaxed = Program {
        objective,
        rows: vec![row],
        ranges: program.ranges.clone(),
        ..Program::default()
    };
    if program.groups.iter().all(|it| it.most <= 1) {
        (relaxed.group_of, relaxed.groups) = (program.group_of.clone(), program.groups.clone());
    }
    (relaxed, fine, constant)
}
