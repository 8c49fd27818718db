//! The shape that every method has.

use crate::base::{Flow, Label};
use crate::platform::Watch;
use crate::proof::Proof;
use crate::{Result, Status};

/// A restarting method usually starts with `FIRST_TRY`, which takes about a millisecond. After
/// `LAST_TRY` it asks for unlimited work, which it gets only when no other method has a turn left.
pub(crate) const FIRST_TRY: u64 = 1 << 17;
const LAST_TRY: u64 = 1 << 27;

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

/// The work of a method's first turn, the factor by which each later one grows, and its share.
pub(crate) struct Pace {
    pub first: u64,
    pub growth: f64,
    pub share: f64,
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

    /// A method whose turns grow steadily. `turn` says whether it can do more.
    pub fn growing(
        label: Label,
        Pace { first: mut work, growth, share }: Pace,
        mut turn: impl FnMut(&mut Proof<'_, S>, u64) -> Flow<bool> + 'a,
    ) -> Self {
        Self::new(label, Cost::Turn { work, share }, move |proof, allowance| {
            work = (work as f64 * growth) as u64;
            Ok(turn(proof, allowance)?.then_some(Cost::Turn { work, share }))
        })
    }

    /// A method that cannot be paused, and so starts afresh in each turn, with four times the work.
    pub fn restarting(
        label: Label,
        (mut work, share): (u64, f64),
        watch: &'a Watch<'_>,
        solve: impl Fn(&mut Proof<'_, S>) -> Result<()> + 'a,
    ) -> Self {
        Self::new(label, Cost::Turn { work, share }, move |proof, allowance| {
            watch.allowing(allowance, || solve(proof))?;
            let is_cut_short = proof.stop.take().is_some_and(|stop| stop != Status::MemoryLimit);
            work = if work < LAST_TRY { 4 * work } else { u64::MAX / 4 };
            Ok(is_cut_short.then_some(Cost::Turn { work, share }))
        })
    }
}
