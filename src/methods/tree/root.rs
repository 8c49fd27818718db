//! The root of every search tree: a program's linear relaxation, solved.

use super::bound::Bound;
use super::relaxation::{Relaxation, Scales};
use super::simplex::Simplex;
use super::tighten::are_groups_possible;
use crate::base::Flow;
use crate::platform::Watch;
use crate::program::Program;

pub(crate) struct Root<'a> {
    pub(super) program: &'a Program,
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
        let root = Self { program, relaxation, simplex, scales, bound: proved.map(|_| bound) };
        Ok((proved != Some(false)).then_some(root))
    }

    pub(super) fn copy(&self) -> (Relaxation, Simplex) {
        (self.relaxation.clone(), self.simplex.clone())
    }
}
