//! An exact total of numbers that lie near multiples of a unit: solves for each number of units in turn.
//!
//! With that number fixed, the total becomes a total of the small remainders. The relaxation then
//! has a multiplier for those, and the other methods look among the items that can make up the
//! remainder at the least cost.

use super::root::{Root, Solve};
use super::units::{unit_of, units_in, with_units};
use crate::MethodKind;
use crate::base::Label;
use crate::methods::{Method, Pace};
use crate::program::{Pick, Program, Row};
use crate::proof::{Proof, Scale};
use crate::run::Run;

pub(crate) fn method<'a>(
    program: &'a Program,
    solve: Solve<'a>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let with_unit = |row: &'a Row| Some((row, row.most? - row.least?, unit_of(&row.coefficients)?));
    let narrow = program.rows.iter().filter_map(with_unit).filter(|(_, width, unit)| width < unit);
    let (row, _, unit) = narrow.max_by_key(|it| it.2)?;
    let units = units_in(&row.coefficients, unit);
    // Each range of units that is still open, after a bound on its selections.
    let mut open = vec![(i128::MAX, Program::span(&units, &program.ranges))];
    let label = Label("an exact total, by its remainders", MethodKind::BranchAndBound);
    let pace = Pace { first: 1 << 17, growth: 4.0, share: 2.0 };
    Some(Method::growing(label, pace, move |proof: &mut Proof<'_, Pick>, allowance| {
        let (until, mut tried) = (run.watch.work().saturating_add(allowance), Vec::new());
        while run.watch.work() < until
            && let Some((bound, (least, most))) = open.pop_if(|it| it.0 >= proof.target())
        {
            let part = with_units(program, (&units, unit), (least, most));
            run.watch.add_states(4 * (program.len() * part.rows.len()) as u64).ok();
            let Some(root) = Root::new(&part, &run.watch)? else { continue };
            let own = root.value_after(0).map_or(bound, |it| it.min(bound));
            if least < most {
                let terms = root.copies().into_iter().zip(&units).map(|it| it.0 * *it.1 as f64);
                let middle = (terms.sum::<f64>().round() as i128).clamp(least, most);
                let parts = [(least, middle - 1), (middle + 1, most), (middle, middle)];
                open.extend(parts.into_iter().filter(|it| it.0 <= it.1).map(|it| (own, it)));
            } else if open.last().is_some_and(|next| next.0 > own) || own < proof.target() {
                open.push((own, (least, most)));
            } else {
                let mut inner = proof.part::<Pick>(Scale::SAME).keeping(proof.wanted());
                run.watch.allowing(allowance / 3, || solve(&part, &mut inner))?;
                inner.selections().for_each(|(value, pick)| proof.offer(value, pick.clone()));
                tried.push((own.min(inner.bound()), (least, most)));
            }
            open.sort_by_key(|it| it.0);
        }
        open.append(&mut tried);
        open.sort_by_key(|it| it.0);
        proof.tighten(open.last().map_or(i128::MIN / 2, |it| it.0));
        Ok(true)
    }))
}
