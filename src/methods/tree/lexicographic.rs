//! An objective of two ranks: whole multiples of a large unit, and remainders that only break ties.
//!
//! Ranked aims give one, and so do whole numbers with a float's noise. Floats cannot see both ranks at
//! once. So the most units are found first, and then the best remainders with exactly that many.

use std::borrow::Borrow;

use super::units::{unit_of, units_in, with_units};
use crate::base::Label;
use crate::methods::{Cost, Method};
use crate::program::{Pick, Program};
use crate::proof::{Proof, Scale};
use crate::run::Run;
use crate::{MethodKind, Result};

pub(crate) fn method<'a>(
    program: impl Borrow<Program> + 'a,
    solve: impl Fn(&Program, &mut Proof<'_, Pick>) -> Result<()> + 'a,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let Program { objective, ranges, .. } = program.borrow();
    let unit = unit_of(objective)?;
    let units = units_in(objective, unit);
    let remainders =
        Vec::from_iter(objective.iter().zip(&units).map(|(value, units)| value - unit * units));
    let (least, most) = Some(Program::span(&remainders, ranges)).filter(|it| it.1 - it.0 < unit)?;
    let (mut level, mut is_reached, mut work) = (Program::span(&units, ranges).1, false, 1 << 15);
    let label = Label("one rank of the objective at a time", MethodKind::BranchAndBound);
    Some(Method::new(label, Cost::Turn { work, share: 4.0 }, move |proof, allowance| {
        let program = program.borrow();
        level = level.min((proof.bound() - least).div_euclid(unit));
        is_reached |= proof.best().is_some_and(|best| best.0 >= unit * level + least);
        let is_done = if is_reached {
            let mut part = proof.part(Scale::shifted(unit * level)).keeping(proof.wanted());
            let mut on_level = with_units(program, (&units, unit), (level, level));
            (on_level.objective, on_level.has_fractions) = (remainders.clone(), false);
            run.watch.allowing(allowance, || solve(&on_level, &mut part))?;
            program.adopt(&part, proof, &run.watch);
            // Every selection with fewer units is worth less than all of this level.
            proof.tighten((unit * level + part.bound()).max(unit * (level - 1) + most));
            level -= i128::from(part.is_closed());
            part.is_closed()
        } else {
            let by_units =
                Program { objective: units.clone(), has_fractions: false, ..program.clone() };
            let mut part = by_units.proof(1, 0.0);
            run.watch.allowing(allowance, || solve(&by_units, &mut part))?;
            program.adopt(&part, proof, &run.watch);
            proof.tighten_all(part.restated_bound(|units| unit * units + most));
            (level, is_reached) = (level.min(part.bound()), part.is_closed());
            is_reached
        };
        work = if is_done { work } else { work.saturating_mul(6) };
        run.watch.add_states(program.len() as u64)?;
        Ok(Some(Cost::Turn { work, share: 4.0 }))
    }))
}
