//! What solving a model returns.

use crate::{Decimal, Evaluation, Stats, Status};

/// A selection that keeps every rule of a [`Model`](crate::Model), and what is proved about it.
#[derive(Clone, Debug)]
pub struct Selection {
    pub(super) selected: Vec<usize>,
    pub(super) counts: Vec<u64>,
    pub(super) evaluation: Evaluation,
    pub(super) bound: Option<Decimal>,
    pub(super) status: Status,
}

impl Selection {
    /// The indices of the selected items, from 0, ascending.
    pub fn selected(&self) -> &[usize] {
        &self.selected
    }

    /// How many copies of each selected item are taken, in the order of [`Self::selected`].
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// The objective's total, if there is an objective.
    pub fn value(&self) -> Option<Decimal> {
        self.evaluation.value
    }

    /// Each column's total, and each rule's slack.
    pub fn evaluation(&self) -> &Evaluation {
        &self.evaluation
    }

    /// No selection but those listed before this one is better than this: neither above it where the
    /// objective is maximised, nor below it where that is minimised.
    pub fn bound(&self) -> Option<Decimal> {
        self.bound
    }

    /// [`Status::Optimal`] if its place in the list is proved, and otherwise why it is not.
    pub fn status(&self) -> Status {
        self.status
    }
}

/// The totals that all the other rules allow, in place of a bound that cannot be kept. For a budget,
/// `above` is the smallest that would do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Nearest {
    /// The column whose total is meant.
    pub column: String,
    /// The greatest below it, if there is one.
    pub below: Option<Decimal>,
    /// The least above it, if there is one.
    pub above: Option<Decimal>,
    /// False if a limit ended the search for them, so that there may be nearer ones.
    pub is_proved: bool,
}

/// Why there is no selection. The methods of [`Outcome`] describe the fields.
#[derive(Clone, Debug, Default)]
pub(super) struct Explanation {
    pub conflict: Vec<usize>,
    pub is_smallest: bool,
    pub links: Vec<(usize, Vec<(usize, usize)>)>,
    pub nearest: Option<Nearest>,
}

/// A [`Model`](crate::Model)'s best selections, or why there are none.
///
/// ```
/// use haversack::{Model, Rule, Solver, Status};
/// let bills = Model::builder().numbers("amount", [140.0, 62.5, -22.5]);
/// let outcome = Solver::new().solve_model(&bills.rule(Rule::exactly("amount", 181)).build()?)?;
/// assert_eq!((outcome.status(), outcome.conflict()), (Status::Infeasible, &[0][..]));
/// assert_eq!(outcome.nearest().and_then(|nearest| nearest.below), Some(180.into()));
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(super) selections: Vec<Selection>,
    pub(super) status: Status,
    pub(super) stopped_by: Option<Status>,
    pub(super) bound: Option<Decimal>,
    pub(super) is_exhausted: bool,
    pub(super) explanation: Explanation,
    pub(super) tolerance: Decimal,
    pub(super) weight_tolerance: Decimal,
    pub(super) warnings: Vec<String>,
    pub(super) stats: Stats,
}

impl Outcome {
    /// The best selection that was found.
    pub fn best(&self) -> Option<&Selection> {
        self.selections.first()
    }

    /// Up to [as many as were asked for](crate::Model::with_top), best first.
    pub fn selections(&self) -> &[Selection] {
        &self.selections
    }

    /// [`Status::Optimal`] if the whole list is proved. With no selection it is
    /// [`Status::Infeasible`] or [`Status::Unknown`].
    pub fn status(&self) -> Status {
        self.status
    }

    /// The limit that ended the solve, if one did.
    pub fn stopped_by(&self) -> Option<Status> {
        self.stopped_by
    }

    /// No selection is better than this. There is none without an objective, or if infeasible.
    pub fn bound(&self) -> Option<Decimal> {
        self.bound
    }

    /// Whether the list is shorter than was asked for because no other selection keeps the rules.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// If infeasible, the indices of some [rules](crate::Model::rules) that no selection keeps together.
    pub fn conflict(&self) -> &[usize] {
        &self.explanation.conflict
    }

    /// For a rule on pairs of items that is in the conflict, those of its pairs that it takes.
    pub fn conflicting_links(&self, rule: usize) -> &[(usize, usize)] {
        self.explanation.links.iter().find(|it| it.0 == rule).map_or(&[], |it| &it.1)
    }

    /// Whether it is proved that no fewer rules conflict. A limit may end that proof.
    pub fn is_conflict_smallest(&self) -> bool {
        self.explanation.is_smallest
    }

    /// If a bound on a total is in the conflict, the nearest that can be had.
    pub fn nearest(&self) -> Option<&Nearest> {
        self.explanation.nearest.as_ref()
    }

    /// 0, except as for [`Solution::tolerance`](crate::Solution::tolerance) in a plain knapsack.
    pub fn tolerance(&self) -> Decimal {
        self.tolerance
    }

    /// 0, except as for [`Solution::weight_tolerance`](crate::Solution::weight_tolerance) in a plain
    /// knapsack that was read from a file.
    pub fn weight_tolerance(&self) -> Decimal {
        self.weight_tolerance
    }

    /// What went wrong without changing the answer.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How the selections were found, and at what cost.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}
