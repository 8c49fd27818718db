//! What the methods for hard sums know of a problem, and the rounds in which they work.

use std::cell::Cell;
use std::rc::Rc;

use super::knapsack::{Counts, Finding, Knapsack};
use super::lattice::MOST_KINDS;
use super::lines::{Ceiling, PriceAndBonus};
use super::odd::Odd;
use super::unit::{self, Multiples};
use crate::MethodKind;
use crate::base::{Flow, Label};
use crate::methods::{Cost, Method};
use crate::proof::Proof;
use crate::run::Run;

/// The states that a method may spend in its first round, which then takes under a millisecond.
pub(crate) const FIRST_WORK: u64 = 1 << 16;
/// Methods start afresh in each round. At this growth, all earlier rounds cost a third of the last.
const GROWTH: u64 = 4;
/// The work of the last round, which is enough to meet in the middle of 64 items.
const LAST_WORK: u64 = 1 << 26;
/// About what a round's sorting costs for each kind of item.
pub(super) const WORK_PER_KIND: u64 = 8;
/// The most bundles on which to try these methods when value does not follow weight. Beyond this,
/// the two lists for meeting in the middle outgrow memory.
pub(super) const MOST_MET: usize = 72;
/// From this many bundles up, lists of states no longer finish at once.
pub(crate) const MANY_BUNDLES: u64 = 24;
/// Value counts as a linear function of weight if the items' distances from that line add up to no
/// more than the least value divided by this.
const ON_LINE: i128 = 1 << 10;

/// Whether slices of a lattice will finish sooner than lists would give up.
pub(crate) fn are_few_kinds(items: usize, bundles: u64) -> bool {
    items <= 4 && bundles >= MANY_BUNDLES
}

/// How the values follow the weights.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Proportional,
    /// Value is proportional to weight plus a constant, so the number of items matters too.
    Correlated,
    Scattered,
}

pub(crate) struct Sums<'a> {
    pub knapsack: Knapsack,
    pub(super) shape: Shape,
    pub(super) multiples: Option<Multiples>,
    /// A unit that all the weights lie near multiples of. If a few do not, this is `None` and `odd` is set.
    pub near_unit: Option<i128>,
    pub(super) odd: Option<Odd>,
    /// That unit and the highest [level](super::levels) that may fit, once it is known.
    pub(super) top_level: Cell<Option<(i128, i128)>>,
    pub(super) run: &'a Run<'a>,
}

impl<'a> Sums<'a> {
    /// Gives `proof` a first selection and bound. With no `unit` given, it looks for one.
    pub fn new(
        mut knapsack: Knapsack,
        unit: Option<i128>,
        proof: &mut Proof<'_, Counts>,
        run: &'a Run<'a>,
    ) -> Rc<Self> {
        let (shape, counts) = (Shape::of(&knapsack), knapsack.fractional().0);
        let follows = shape != Shape::Scattered;
        let common = follows.then(|| unit::common_unit(&knapsack)).flatten();
        let multiples = common.map(|unit| unit::multiples(&knapsack, unit));
        knapsack.capacity = multiples.as_ref().map_or(knapsack.capacity, |it| it.most_weight);
        let found = (follows && unit.is_none()).then(|| unit::near_unit(&knapsack)).flatten();
        let odd = found.and_then(|unit| Odd::new(&knapsack, unit));
        let near_unit = unit.or(found).filter(|_| odd.is_none());
        let sums = Self { knapsack, shape, multiples, near_unit, odd, top_level: None.into(), run };
        sums.offer(proof, Some(counts));
        sums.into()
    }

    /// Whether these methods are more likely to finish than lists are.
    pub fn is_promising(&self) -> bool {
        self.shape != Shape::Scattered || self.knapsack.kinds.len() <= MOST_KINDS
    }

    pub(super) fn bundles(&self) -> usize {
        self.knapsack.kinds.iter().map(|kind| kind.copies.ilog2() as usize + 1).sum()
    }

    pub(super) fn offer(&self, proof: &mut Proof<'_, Counts>, counts: Option<Counts>) {
        let Some(counts) = counts else { return };
        let value = self.knapsack.value(&counts);
        if proof.best().is_none_or(|best| value > best.0) {
            proof.offer(value, counts);
            proof.tighten(Ceiling::new(&self.knapsack, proof.target()).bound());
        }
    }

    pub(super) fn take(&self, proof: &mut Proof<'_, Counts>, finding: Finding) {
        self.offer(proof, finding.counts);
        if finding.is_exhaustive {
            proof.exhaust();
        }
    }

    /// A method that calls `round` with ever more work, `share` times the usual amount each time.
    pub(super) fn rounds(
        self: &Rc<Self>,
        name: &'static str,
        share: u64,
        mut round: impl FnMut(&Self, &mut Proof<'_, Counts>, u64) -> Flow<()> + 'a,
    ) -> Option<Method<'a, Counts>> {
        let cost = move |work| Cost::Turn { work: share * work, share: share as f64 };
        let (sums, mut work) = (self.clone(), FIRST_WORK);
        let method =
            Method::new(Label(name, MethodKind::Sums), cost(work), move |proof, allowance| {
                round(&sums, proof, allowance)?;
                sums.run.watch.add_states(WORK_PER_KIND * sums.knapsack.kinds.len() as u64)?;
                work *= GROWTH;
                Ok((work <= LAST_WORK).then(|| cost(work)))
            });
        (self.is_promising() || self.bundles() <= MOST_MET).then_some(method)
    }
}

/// How many rounds come before one of this much work.
pub(super) fn round_of(work: u64) -> usize {
    (work / FIRST_WORK).max(1).ilog(GROWTH) as usize
}

/// How many bundles can be met in the middle in about half of this much work.
pub(super) fn met_size(work: u64) -> usize {
    36 + 8 * round_of(work)
}

impl Shape {
    fn of(knapsack: &Knapsack) -> Self {
        let least = knapsack.kinds.iter().map(|kind| kind.value).min().unwrap_or(0);
        let follows = |line: PriceAndBonus| {
            let distances = knapsack.kinds.iter().map(|kind| line.gain(kind).abs());
            distances.fold(0, i128::saturating_add) <= least / ON_LINE
        };
        if follows(PriceAndBonus::at_break(knapsack)) {
            Self::Proportional
        } else if PriceAndBonus::chord(knapsack).is_some_and(follows) {
            Self::Correlated
        } else {
            Self::Scattered
        }
    }
}
