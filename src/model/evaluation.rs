//! Holds any selection against a model's rules, in the model's own numbers.

use super::places::{self, Place};
use super::rule::{Demand, LinkKind, Relation};
use super::statement::{COUNT, Model};
use crate::base::Round;
use crate::problem::{NumberColumn, check_selection, merged_picks};
use crate::{Decimal, Result};

/// How a selection stands with one rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The column's total, in `group` if there is one; or how many copies, named items, links or
    /// whole groups are taken.
    pub total: Decimal,
    /// How far that is from breaking the rule. It is negative if it does.
    pub slack: Decimal,
    /// For a rule on groups, the one with the least slack.
    pub group: Option<String>,
    /// For a rule on pairs of items, the first pair that breaks it.
    pub link: Option<(usize, usize)>,
    /// For slots or bins, what goes into each. Bins that cannot hold the selection are not listed.
    pub places: Vec<Place>,
}

/// A selection's totals, and how it stands with each rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The objective's total, if there is an objective.
    pub value: Option<Decimal>,
    /// The name and the total of each column of numbers, and then of `count`.
    pub totals: Vec<(String, Decimal)>,
    /// One for each of [`Model::rules`].
    pub tallies: Vec<Tally>,
}

impl Evaluation {
    /// Whether the selection keeps every rule.
    pub fn is_feasible(&self) -> bool {
        self.broken().next().is_none()
    }

    /// A column's total.
    pub fn total(&self, column: &str) -> Option<Decimal> {
        self.totals.iter().find(|(name, _)| name == column).map(|&(_, total)| total)
    }

    /// The indices of the rules that it breaks.
    pub(crate) fn broken(&self) -> impl Iterator<Item = usize> {
        (0..self.tallies.len()).filter(|&rule| self.tallies[rule].slack.is_negative())
    }
}

impl Model {
    /// Evaluates a selection from any source. An index that is given twice takes two copies.
    ///
    /// ```
    /// use haversack::{Model, Rule};
    /// let model = Model::builder().numbers("cost", [5, 7]).rule(Rule::at_most("cost", 10)).build()?;
    /// let both = model.evaluate([(0, 1), (1, 1)])?;
    /// assert!(!both.is_feasible() && both.tallies[0].slack == "-2".parse()?);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// An index is out of range, or takes more copies than its quantity; or some seconds did not decide
    /// whether the selection fits in the bins.
    pub fn evaluate(
        &self,
        indices_and_counts: impl IntoIterator<Item = (usize, u64)>,
    ) -> Result<Evaluation> {
        let (indices, counts) = merged_picks(indices_and_counts);
        self.evaluate_ascending(&indices, &counts, &[])
    }

    /// `bins` holds the bin of each copy, if that is known.
    pub(crate) fn evaluate_ascending(
        &self,
        indices: &[usize],
        counts: &[u64],
        bins: &[u16],
    ) -> Result<Evaluation> {
        check_selection(indices, counts, self.len(), |index| self.quantity(index))?;
        let total = |it: &NumberColumn| it.total(indices, counts, Round::Up);
        let totals = self.number_columns().map(|(name, column)| (name.into(), total(column)));
        let count = Decimal::scaled(counts.iter().map(|&copies| u128::from(copies)).sum(), 0);
        let totals = totals.chain([(COUNT.into(), count)]).collect();
        let mut evaluation = Evaluation { value: None, totals, tallies: Vec::new() };
        evaluation.value = self.objective().and_then(|(_, column)| evaluation.total(column));
        let tally = |demand| self.tally(demand, &evaluation, (indices, counts), bins);
        let tallies = self.rules.iter().map(|rule| tally(rule.demand())).collect::<Result<_>>()?;
        Ok(Evaluation { tallies, ..evaluation })
    }

    fn tally(
        &self,
        demand: &Demand,
        so_far: &Evaluation,
        (indices, counts): (&[usize], &[u64]),
        bins: &[u16],
    ) -> Result<Tally> {
        let counted = |total: i128, slack: i128| Tally {
            total: Decimal::signed(total, 0),
            slack: Decimal::signed(slack, 0),
            ..Tally::default()
        };
        let bounded = |total: Decimal, relation: Relation, amount: Decimal| {
            let (under, over) = (amount.minus(total), total.minus(amount));
            let slack = match relation {
                Relation::AtMost => under,
                Relation::AtLeast => over,
                Relation::Exactly => under.min(over),
            };
            Tally { total, slack, ..Tally::default() }
        };
        let is_taken = |item: usize| indices.binary_search(&item).is_ok_and(|at| counts[at] > 0);
        let taken = |items: &[usize]| items.iter().filter(|&&item| is_taken(item)).count() as i128;
        let picks = indices.iter().copied().zip(counts.iter().copied()).filter(|it| it.1 > 0);
        // The tally of the group with the least slack, given its items that are taken and their copies.
        type OfGroup<'f> = &'f dyn Fn(&str, &[(usize, u64)]) -> Option<Tally>;
        let tightest = |column: &str, tally: OfGroup<'_>| {
            let labels = self.labels(column);
            let mut members = vec![Vec::new(); labels.groups.len()];
            for pick in picks.clone() {
                labels.of(pick.0).iter().for_each(|&it| members[it as usize].push(pick));
            }
            let groups = labels.groups.iter().zip(&members);
            let tallies = groups.filter_map(|(group, it)| Some((tally(group, it)?, group)));
            let tightest = tallies.min_by_key(|it| it.0.slack);
            tightest.map(|it| Tally { group: Some(it.1.clone()), ..it.0 }).unwrap_or_default()
        };
        Ok(match demand {
            Demand::Total { column, relation, amount } => {
                bounded(so_far.total(column).unwrap_or_default(), *relation, *amount)
            }
            Demand::TotalPer { column, groups, relation, amount } => tightest(groups, &|_, it| {
                Some(bounded(self.total(column, it.iter().copied()), *relation, *amount))
            }),
            Demand::Per { column, group, least, most } => tightest(column, &|own, picks| {
                let copies = picks.iter().map(|it| i128::from(it.1)).sum::<i128>();
                // No selection can fall below a least of 0, so that leaves no slack to speak of.
                let has_least = *least > 0 || *most == u64::MAX;
                let over = if has_least { copies - i128::from(*least) } else { i128::MAX };
                let slack = over.min(i128::from(*most) - copies);
                group.as_ref().is_none_or(|group| group == own).then(|| counted(copies, slack))
            }),
            Demand::Require(items) => counted(taken(items), taken(items) - items.len() as i128),
            Demand::Forbid(items) => counted(taken(items), -taken(items)),
            Demand::Links(kind, pairs) => {
                let in_force = pairs.iter().copied().filter(|it| is_taken(it.0));
                let mut broken =
                    in_force.clone().filter(|it| is_taken(it.1) == (*kind == LinkKind::Excludes));
                let tally = counted(in_force.count() as i128, -(broken.clone().count() as i128));
                Tally { link: broken.next(), ..tally }
            }
            Demand::Together(column) => {
                let (labels, groups) = (self.labels(column), self.labels(column).items());
                let is_parted =
                    |at: &usize| (1..groups[*at].len() as i128).contains(&taken(&groups[*at]));
                let mut parted = (0..groups.len()).filter(is_parted);
                let whole =
                    groups.iter().filter(|items| taken(items) == items.len() as i128).count();
                let tally = counted(whole as i128, -(parted.clone().count() as i128));
                Tally { group: parted.next().map(|at| labels.groups[at].clone()), ..tally }
            }
            Demand::Slots { column, slots } => {
                let seated = places::seating(self.labels(column), slots).seat(picks.clone());
                let filled = seated.iter().flatten().count() as i128;
                let place = |(name, item): (&String, Option<usize>)| Place {
                    name: name.clone(),
                    items: Vec::from_iter(item.map(|it| (it, 1))),
                    load: None,
                };
                let places = slots.iter().zip(seated).map(place).collect();
                let copies = counts.iter().map(|&it| i128::from(it)).sum::<i128>();
                Tally { places, ..counted(filled, filled - copies.max(slots.len() as i128)) }
            }
            Demand::Bins { column, sizes } => {
                let room = Decimal::total(sizes.iter().map(|&size| (size, 1)), Round::Up);
                let tally =
                    bounded(so_far.total(column).unwrap_or_default(), Relation::AtMost, room);
                let known = (!bins.is_empty()).then_some(bins);
                if let Some(places) = places::bins((self, column), sizes, picks.clone(), known)? {
                    return Ok(Tally { places, ..tally });
                }
                // At the least, the lightest item that weighs anything has to go.
                let weights = picks.map(|it| self.number(column, it.0));
                let lightest = weights.filter(|it| !it.is_zero()).min().unwrap_or(1.into());
                Tally { slack: tally.slack.min(-lightest), ..tally }
            }
        })
    }
}
