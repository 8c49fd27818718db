//! Lets the methods for hard sums take turns with others, though they state the problem differently.

use std::cell::{OnceCell, RefCell};

use super::schedule::Schedule;
use crate::base::{Flow, Label};
use crate::methods::sums::{Counts, Knapsack, Stated, Sums};
use crate::methods::{Cost, Method, tree};
use crate::program::{Pick, Program, Range, Row};
use crate::proof::{Proof, Scale};
use crate::run::Run;
use crate::{MethodKind, Result, Status};

/// About what it costs to state an item in 128 bits and see how value follows weight.
const WORK_PER_ITEM: u64 = 64;
/// Until they have done this much, which takes milliseconds, the methods try for an exact proof
/// rather than one within the tolerance of a rounded grid.
pub(super) const EXACT_PROOF_WORK: u64 = 1 << 23;

pub(super) struct HardSums<'a> {
    pub stated: Stated<'a>,
    pub proof: Proof<'a, Counts>,
    pub schedule: Schedule<'a, Counts>,
    pub share: f64,
}

impl HardSums<'_> {
    fn is_enough(&self) -> bool {
        self.proof.is_closed()
            || (self.schedule.spent >= EXACT_PROOF_WORK && self.proof.status() == Status::Optimal)
    }

    /// Works alone, for about this much more.
    pub fn run_for(&mut self, work: u64) -> Flow<()> {
        let end = self.schedule.spent.saturating_add(work);
        while self.schedule.spent < end
            && !self.is_enough()
            && self.schedule.turn(&mut self.proof)?
        {}
        Ok(())
    }
}

/// The methods as one among those of another schedule. `state` is first called when they are due.
/// They hear of that schedule's selections only if it `is_exact`, and so finds none that do not fit.
pub(super) fn method<'m, 'a: 'm, S: Ord>(
    state: &'m dyn Fn() -> Option<&'m RefCell<HardSums<'a>>>,
    items: usize,
    is_exact: bool,
) -> Option<Method<'m, S>> {
    let first = Cost::Turn { work: WORK_PER_ITEM * items as u64, share: 1.0 };
    Some(Method::new(Label("hard sums", MethodKind::Sums), first, move |outer, allowance| {
        let Some(sums) = state() else { return Ok(None) };
        let sums = &mut *sums.borrow_mut();
        if is_exact {
            sums.proof.follow(outer);
        }
        if sums.schedule.next_work().is_some_and(|work| work <= allowance) {
            sums.schedule.turn(&mut sums.proof)?;
        }
        outer.follow(&sums.proof);
        if sums.is_enough() {
            outer.aim_above(outer.bound());
        }
        Ok(sums.schedule.next_work().map(|work| Cost::Turn { work, share: sums.share }))
    }))
}

/// Gives `proof` what the methods found, if they ever started.
pub(super) fn hand_over<S: Ord>(
    cell: OnceCell<Option<RefCell<HardSums<'_>>>>,
    proof: &mut Proof<'_, S>,
    widen: impl FnOnce((Vec<usize>, Vec<u64>)) -> S,
) {
    if let Some(sums) = cell.into_inner().flatten().map(RefCell::into_inner) {
        proof.absorb(sums.proof, |counts| widen(sums.stated.resolve(&counts)));
    }
}

/// Values near multiples of a unit are an objective of two ranks, which the methods for programs take apart.
pub(super) fn by_ranks<'a>(
    sums: &Sums<'_>,
    solve: impl Fn(&Program, &mut Proof<'_, Pick>) -> Result<()> + 'a,
    run: &'a Run<'_>,
) -> Option<Method<'a, Counts>> {
    let Knapsack { kinds, capacity } = sums.near_unit.and(Some(&sums.knapsack))?;
    let program = Program {
        objective: kinds.iter().map(|kind| kind.value).collect(),
        rows: vec![Row::at_most(kinds.iter().map(|kind| kind.weight).collect(), *capacity)],
        ranges: kinds.iter().map(|kind| Range { least: 0, most: kind.copies }).collect(),
        ..Program::default()
    };
    let (items, suits) = (kinds.len(), tree::suits(&program));
    let mut ranks = tree::lexicographic::method(program, solve, run).filter(|_| suits)?;
    // The other methods for sums solve most such problems at once, so this one starts late.
    let first = Cost::Turn { work: 1 << 21, share: 0.5 };
    Some(Method::new(ranks.label, first, move |proof: &mut Proof<'_, Counts>, allowance| {
        let best = proof.best().map(|(value, counts)| (value, Pick::new(counts)));
        let turn = |part: &mut Proof<'_, Pick>| {
            best.into_iter().for_each(|(value, pick)| part.offer(value, pick));
            (ranks.run)(part, allowance)
        };
        proof.within(Scale::SAME, |pick: Pick| pick.copies(items), turn)
    }))
}
