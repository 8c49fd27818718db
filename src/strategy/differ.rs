//! Lists selections that each differ from all the earlier ones in some items.

use crate::assign::Packing;
use crate::program::{Pick, Program, Range, Row};
use crate::proof::Proof;
use crate::run::Run;
use crate::{Result, Status};

/// One search lists this many runners-up, of which those that differ enough are taken. More would
/// mostly be alike, and fewer would mean more searches.
const BATCH: usize = 128;

/// A proof for each selection in turn, and then one with none if the list ends early.
pub(super) fn list(
    program: &Program,
    (wanted, new_items): (usize, u64),
    (gap, run): (f64, &Run<'_>),
    solve: impl Fn(&Program, &mut Proof<'_, Pick>) -> Result<()>,
) -> Result<Vec<Proof<'static, Pick>>> {
    let (mut program, mut proofs, mut bound) = (program.clone(), Vec::new(), i128::MAX);
    let count = fixed_count(&program);
    while proofs.len() < wanted {
        let size = count.map_or(1, |_| BATCH.min(16 * (wanted - proofs.len())));
        let mut batch = program.proof(size, gap);
        batch.tighten_all(bound);
        solve(&program, &mut batch)?;
        for (rank, (value, pick)) in batch.selections().enumerate() {
            // Whatever the batch lacks is no better than its bound, so its order is that of the whole list.
            let is_proved = matches!(batch.status_of(value), Status::Optimal | Status::GapReached);
            if proofs.len() == wanted || (rank > 0 && !is_proved) {
                break;
            }
            let copies = pick.copies(program.len());
            let is_placed = || program.packing(&copies, &run.watch) != Packing::Impossible;
            if rank == 0 || (program.allows(&copies) && is_placed()) {
                proofs.push(batch.only(value, pick.clone()));
                differ_from(&mut program, &copies, count, new_items);
            }
        }
        bound = batch.bound();
        if batch.len() == 0 || (batch.stop.is_some() && !batch.is_closed()) {
            proofs.extend((proofs.len() < wanted).then(|| batch.emptied()));
            break;
        }
    }
    Ok(proofs)
}

/// The number of copies in every selection, if the rules fix it.
fn fixed_count(program: &Program) -> Option<u64> {
    let is_count = |row: &&Row| row.least == row.most && row.coefficients.iter().all(|&it| it == 1);
    let counted = program.rows.iter().find(is_count).and_then(|row| row.most?.try_into().ok());
    let is_fixed = program.groups.iter().all(|it| it.width() == 0)
        && (0..program.len()).all(|item| program.group(item).is_some());
    counted.or(is_fixed.then(|| program.groups.iter().map(|it| it.least).sum()))
}

/// With a fixed count, enough new items means few enough old ones. A tree tests that as it
/// goes, so that only the few of these limits that matter become rows.
fn differ_from(program: &mut Program, copies: &[u64], count: Option<u64>, new_items: u64) {
    let old = (0..).zip(copies).filter(|it| *it.1 > 0).map(|it| it.0);
    let enough = Range { least: new_items, most: u64::MAX };
    match count.and_then(|count| count.checked_sub(new_items)) {
        Some(most) => program.overlaps.push((old.collect(), most)),
        None => program.rows.push(Row::counting(copies.iter().map(|&it| it == 0), enough)),
    }
}
