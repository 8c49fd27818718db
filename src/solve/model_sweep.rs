//! A model's best objective at each bound on one column's total.

use super::rules;
use crate::base::{Label, Round};
use crate::model::Relation;
use crate::run::Run;
use crate::strategy::steps::steps;
use crate::{Decimal, Error, Model, Outcome, Result, Rule, Sense, Stats, Status};

/// The work for finding each end of the totals that the rules allow. Their bounds do, if it runs out.
const ENDS_WORK: u64 = 1 << 22;
/// A point's bound and value, and their copies on the way out.
const BYTES_PER_POINT: u64 = 160;

/// The bounds at which a [`Curve`] is wanted. Where there is an `up_to`, none lies above it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum SweepBounds<'a> {
    /// These.
    Given(&'a [Decimal]),
    /// Equal steps over the totals that the other rules allow, and the model's own bound.
    Evenly {
        /// The number of steps.
        steps: u32,
        /// The greatest bound.
        up_to: Option<Decimal>,
    },
    /// Every bound at which the best objective changes.
    All {
        /// The greatest bound.
        up_to: Option<Decimal>,
    },
}

/// A model's exact best objective at each of several bounds on a column's total.
///
/// ```
/// use haversack::{SweepBounds, Model, Rule, Solver};
/// let layers = Model::builder().labels("layer", ["a", "a", "b", "b"]).rule(Rule::per("layer", 1..=1));
/// let model = layers.numbers("bytes", [4, 8, 4, 8]).numbers("loss", [9, 1, 5, 2]).minimize("loss").build()?;
/// let curve = Solver::new().sweep_model(&model, "bytes", SweepBounds::All { up_to: None })?;
/// assert_eq!(curve.bounds, [8.into(), 12.into(), 16.into()]);
/// assert_eq!(curve.values, [14, 6, 3].map(|loss| Some(loss.into())));
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Curve {
    /// The bounds, ascending.
    pub bounds: Vec<Decimal>,
    /// The best objective at each, or `None` where no selection keeps the rules.
    pub values: Vec<Option<Decimal>>,
    /// The model's own bound on the column, which the others replaced.
    pub own_bound: Option<Decimal>,
    /// The greatest [tolerance](Outcome::tolerance) of any value.
    pub tolerance: Decimal,
    /// What went wrong without changing the values.
    pub warnings: Vec<String>,
    /// Where the values were computed, and at what cost.
    pub stats: Stats,
}

struct Sweeper<'s> {
    run: &'s Run<'s>,
    model: &'s Model,
    column: &'s str,
    /// The side that is swept: the one that the model bounds, or else the upper.
    relation: Relation,
    others: Vec<Rule>,
    own_bound: Option<Decimal>,
    /// The place of the column's finest digit.
    place: i32,
    tolerance: Decimal,
    method: Label,
}

pub(super) fn sweep(
    run: &Run<'_>,
    model: &Model,
    column: &str,
    bounds: SweepBounds<'_>,
) -> Result<Curve> {
    let refusal = |message: String| Err(Error::InvalidArgument(message));
    run.options().require_exact_sweep()?;
    if model.objective().is_none() {
        return refusal("a sweep gives the best objective, and there is none; name a column to maximize or to minimize".into());
    } else if model.numbers(column).is_none() && column != crate::model::COUNT {
        return refusal(format!("there is no column of numbers called {column:?} to sweep over"));
    }
    let mut sweeper = Sweeper::new(run, model, column);
    let points = match bounds {
        SweepBounds::Given(bounds) => sweeper.at(bounds.into())?,
        SweepBounds::Evenly { steps, up_to } => sweeper.at(sweeper.evenly(steps, up_to)?)?,
        SweepBounds::All { up_to } => sweeper.all(up_to)?,
    };
    let (bounds, values) = points.into_iter().unzip();
    let Sweeper { own_bound, tolerance, method, .. } = sweeper;
    let stats = run.stats(method, run.is_verified.get() == Some(true));
    let warnings = run.warnings(Status::Optimal);
    Ok(Curve { bounds, values, own_bound, tolerance, warnings, stats })
}

type CurvePoint = (Decimal, Option<Decimal>);

impl<'s> Sweeper<'s> {
    fn new(run: &'s Run<'s>, model: &'s Model, column: &'s str) -> Self {
        let bound =
            |rule: &Rule, side| Some(rule.bound().filter(|it| (it.0, it.1) == (column, side))?.2);
        let own = |side| model.rules().iter().find_map(|it| bound(it, side));
        let sides = [Relation::AtMost, Relation::Exactly, Relation::AtLeast];
        let relation =
            sides.into_iter().find(|&side| own(side).is_some()).unwrap_or(Relation::AtMost);
        let others =
            model.rules().iter().filter(|it| bound(it, relation).is_none()).cloned().collect();
        let numbers = (0..model.len()).map(|item| model.number(column, item));
        let place = Decimal::finest_place(numbers).unwrap_or(0).min(0);
        let (own_bound, tolerance, method) = (own(relation), Decimal::ZERO, Label::PRESOLVE);
        Self { run, model, column, relation, others, own_bound, place, tolerance, method }
    }

    fn bounded(&self, bound: Decimal) -> Model {
        let rules = [&self.others[..], &[Rule::total(self.column, self.relation, bound)]].concat();
        self.model.restated(self.model.objective(), rules)
    }

    /// The best objective within `bound`, and the total that reaches it.
    fn best(&mut self, bound: Decimal) -> Result<Option<(Decimal, Decimal)>> {
        let outcome = rules::unexplained(self.run, &self.bounded(bound))?;
        if let Some(limit) = outcome.stopped_by() {
            return Err(Error::Interrupted(limit));
        }
        self.tolerance = self.tolerance.max(outcome.tolerance());
        self.method = outcome.stats().label();
        Ok(outcome.best().and_then(|best| best.value().zip(best.evaluation().total(self.column))))
    }

    /// The least and the greatest total that the other rules allow, or `None` if they allow none.
    fn ends(&self, up_to: Option<Decimal>) -> Result<Option<[Decimal; 2]>> {
        let end = |sense| {
            let model = self.model.restated(Some((sense, self.column)), self.others.clone());
            let solve = || rules::unexplained(self.run, &model);
            self.run.watch.allowing(ENDS_WORK, solve).map(|it: Outcome| it.bound())
        };
        let most = match (up_to, self.own_bound) {
            (Some(most), _) => Some(most),
            // Unlimited items have no greatest total.
            (None, Some(own)) => end(Sense::Maximize).unwrap_or(Some(own)),
            (None, None) => end(Sense::Maximize)?,
        };
        Ok(end(Sense::Minimize)?.zip(most).map(|(least, most)| [least.min(most), most]))
    }

    fn evenly(&self, steps: u32, up_to: Option<Decimal>) -> Result<Vec<Decimal>> {
        let advice = "raise the memory limit, or ask for fewer points";
        self.run.memory.require(u64::from(steps) * BYTES_PER_POINT, advice)?;
        let own = self.own_bound.filter(|own| up_to.is_none_or(|most| *own <= most));
        let Some([least, most]) = self.ends(up_to)? else {
            return Ok(vec![own.unwrap_or_default()]);
        };
        let place = self.place.max(most.minus(least).place_above() - 28);
        let units = most.minus(least).signed_units(place, Round::Down);
        let step =
            |at: u32| least + Decimal::signed(units * i128::from(at) / i128::from(steps), place);
        Ok((0..steps).map(step).chain([most]).chain(own).collect())
    }

    /// From the loosest bound to the tightest, so that a selection serves for as long as it fits.
    fn at(&mut self, mut bounds: Vec<Decimal>) -> Result<Vec<CurvePoint>> {
        bounds.sort_unstable();
        bounds.dedup();
        if self.relation == Relation::AtMost {
            bounds.reverse();
        }
        let (mut points, mut last) = (Vec::new(), None::<Option<(Decimal, Decimal)>>);
        for bound in bounds {
            let still_serves = |best: &Option<(Decimal, Decimal)>| match self.relation {
                Relation::AtMost => best.is_none_or(|it| it.1 <= bound),
                Relation::AtLeast => best.is_none_or(|it| it.1 >= bound),
                Relation::Exactly => false,
            };
            let best = last.filter(still_serves).map_or_else(|| self.best(bound), Ok)?;
            points.push((bound, last.insert(best).map(|it| it.0)));
        }
        points.sort_unstable();
        Ok(points)
    }

    /// Each solve is for a bound just inside the total of the one before, until lists or rows can take over.
    fn all(&mut self, up_to: Option<Decimal>) -> Result<Vec<CurvePoint>> {
        let Some([least, most]) = self.ends(up_to)? else { return Ok(Vec::new()) };
        let (mut bound, inward) = match self.relation {
            Relation::AtMost => (most, Decimal::signed(-1, self.place)),
            Relation::AtLeast => (least, Decimal::signed(1, self.place)),
            Relation::Exactly => {
                return Err(Error::InvalidArgument("an exact total has no steps; give a number of points, or bound the total on one side".into()));
            }
        };
        let (mut points, mut lease) = (Vec::<CurvePoint>::new(), self.run.memory.empty_lease());
        while let Some((value, total)) = self.best(bound)?.filter(|_| bound <= most) {
            lease.grow(BYTES_PER_POINT)?;
            let is_first = points.is_empty();
            points.push((total.min(most), Some(value)));
            bound = total.plus(inward, Round::Down);
            if is_first
                && self.relation == Relation::AtMost
                && let Some((steps, method)) =
                    steps(&self.bounded(bound), (self.column, self.place), self.run)?
            {
                lease.grow(steps.len() as u64 * BYTES_PER_POINT)?;
                points.extend(steps.into_iter().rev().map(|it| (it.0, Some(it.1))));
                self.method = method;
                break;
            }
        }
        // Of the bounds that give one value, the tightest is the step.
        points.reverse();
        points.dedup_by_key(|point| point.1);
        points.sort_unstable();
        Ok(points)
    }
}
