//! The root of every search tree: a program's linear relaxation, solved.

use super::bound::{Bound, Preference};
use super::relaxation::{NO_ITEM, Relaxation, Scales};
use super::simplex::Simplex;
use super::tighten::are_groups_possible;
use crate::base::Flow;
use crate::platform::Watch;
use crate::program::{Implications, Pick, Program};
use crate::proof::Proof;

/// Solves a subproblem, by whatever methods suit it.
pub(crate) type Solve<'s> = &'s dyn Fn(&Program, &mut Proof<'_, Pick>) -> crate::Result<()>;

pub(crate) struct Root<'a> {
    pub(super) program: &'a Program,
    pub(super) implications: Implications,
    pub(super) relaxation: Relaxation,
    pub(super) simplex: Simplex,
    pub(super) scales: Scales,
    pub(super) bound: Option<Bound>,
}

impl<'a> Root<'a> {
    /// `None` if the relaxation shows that no selection keeps the rules.
    pub(super) fn new(program: &'a Program, watch: &Watch<'_>) -> Flow<Option<Self>> {
        let (relaxation, scales) = Relaxation::new(program)?;
        let is_empty = |at: usize| relaxation.least[at] > relaxation.most[at];
        if (0..relaxation.len()).any(is_empty) || !are_groups_possible(&relaxation) {
            return Ok(None);
        }
        let (mut simplex, mut bound) = (Simplex::new(&relaxation), Bound::default());
        let ending = simplex.solve(&relaxation, f64::MIN, watch)?;
        let proved = bound.prove(&relaxation, &scales, &simplex, ending);
        let implications = Implications::new(&program.links, program.len());
        let bound = proved.map(|_| bound);
        let root = Self { program, implications, relaxation, simplex, scales, bound };
        Ok((proved != Some(false)).then_some(root))
    }

    /// An upper bound, if one was proved, on the selections whose reduced costs total `loss` or
    /// more.
    pub(super) fn value_after(&self, loss: i128) -> Option<i128> {
        let value = self.bound.as_ref()?.value_after(&self.scales, loss);
        Some(value.max(-2 * Program::MOST_TOTAL))
    }

    /// Each free item's variable, that item, and its reduced cost.
    pub(super) fn preferences(&self) -> Vec<(usize, usize, Preference)> {
        let (origin, mut all) = (&self.relaxation.origin, Vec::new());
        if let Some(bound) = &self.bound {
            bound.visit_reduced_costs(&self.relaxation, &self.simplex.keys, |at, preference| {
                all.extend((origin[at] != NO_ITEM).then_some((
                    at,
                    origin[at] as usize,
                    preference,
                )));
            });
        }
        all
    }

    /// Each row's dual value: what a unit of its total is worth. It is negative at a lower limit.
    pub(super) fn prices(&self) -> Vec<f64> {
        let Scales { objective, cost, rows, row_scalings, .. } = &self.scales;
        let each = self.simplex.multipliers.iter().zip(rows).zip(row_scalings);
        let prices = each.map(|((price, row), scaling)| {
            price * row * scaling.factor() / (cost * objective.factor())
        });
        prices.map(|price| if price.is_finite() { price } else { 0.0 }).collect()
    }

    /// Each item's copies in the relaxation.
    pub(super) fn copies(&self) -> Vec<f64> {
        let mut copies = vec![0.0; self.program.len()];
        let each = self.relaxation.origin.iter().zip(&self.simplex.copies);
        each.filter(|it| *it.0 != NO_ITEM).for_each(|(&item, &own)| copies[item as usize] = own);
        copies
    }

    pub(super) fn copy(&self) -> (Relaxation, Simplex) {
        (self.relaxation.clone(), self.simplex.clone())
    }
}
