//! The shape that every method has.

use crate::base::{Flow, Label};
use crate::proof::Proof;

/// A selection of 64-bit items, by their ids.
pub(crate) type Ids = Vec<u32>;

/// What a method asks for next, in units of work.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cost {
    /// A turn that may or may not close the proof. Methods get work in proportion to their shares.
    Turn { work: u64, share: f64 },
    /// A run that is sure to close it.
    Finish(u64),
}

type Turn<'a, S> = dyn FnMut(&mut Proof<'_, S>, u64) -> Flow<Option<Cost>> + 'a;

/// A method that suits a problem. Each has a function that returns one, or `None` if it does not suit.
pub(crate) struct Method<'a, S> {
    pub label: Label,
    pub cost: Cost,
    /// Works for about the allowance that it is given. Returns its next cost, if it can do more.
    pub run: Box<Turn<'a, S>>,
}

impl<'a, S> Method<'a, S> {
    pub fn new(
        label: Label,
        cost: Cost,
        run: impl FnMut(&mut Proof<'_, S>, u64) -> Flow<Option<Cost>> + 'a,
    ) -> Self {
        Self { label, cost, run: Box::new(run) }
    }
}
