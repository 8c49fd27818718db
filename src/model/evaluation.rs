//! Holds any selection against a model's rules, in the model's own numbers.

use super::rule::{Demand, Relation};
use super::statement::{COUNT, Model};
use crate::base::Round;
use crate::problem::{check_selection, merged_picks};
use crate::{Decimal, Result};

/// How a selection stands with one rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The column's total; the copies taken from `group`; or how many of the named items are taken.
    pub total: Decimal,
    /// How far that is from breaking the rule. It is negative if it does.
    pub slack: Decimal,
    /// For a rule on groups, the one with the least slack.
    pub group: Option<String>,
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
    /// An index is out of range, or takes more copies than its quantity.
    pub fn evaluate(
        &self,
        indices_and_counts: impl IntoIterator<Item = (usize, u64)>,
    ) -> Result<Evaluation> {
        let (indices, counts) = merged_picks(indices_and_counts);
        self.evaluate_ascending(&indices, &counts)
    }

    pub(crate) fn evaluate_ascending(
        &self,
        indices: &[usize],
        counts: &[u64],
    ) -> Result<Evaluation> {
        check_selection(indices, counts, self.len(), |index| self.quantity(index))?;
        let totals = self
            .columns
            .numbers
            .iter()
            .map(|(name, column)| (name.clone(), column.total(indices, counts, Round::Up)));
        let count = Decimal::scaled(counts.iter().map(|&copies| u128::from(copies)).sum(), 0);
        let mut evaluation = Evaluation {
            value: None,
            totals: totals.chain([(COUNT.into(), count)]).collect(),
            tallies: Vec::new(),
        };
        evaluation.value = self.objective().and_then(|(_, column)| evaluation.total(column));
        let tally = |demand| self.tally(demand, &evaluation, indices, counts);
        let tallies = self.rules.iter().map(|rule| tally(rule.demand())).collect();
        Ok(Evaluation { tallies, ..evaluation })
    }

    fn tally(
        &self,
        demand: &Demand,
        so_far: &Evaluation,
        indices: &[usize],
        counts: &[u64],
    ) -> Tally {
        let of_copies = |total: i128, slack: i128, group| Tally {
            total: Decimal::signed(total, 0),
            slack: Decimal::signed(slack, 0),
            group,
        };
        let taken = |items: &[usize]| {
            items
                .iter()
                .filter(|item| indices.binary_search(item).is_ok_and(|at| counts[at] > 0))
                .count() as i128
        };
        match demand {
            Demand::Total { column, relation, amount } => {
                let total = so_far.total(column).unwrap_or_default();
                let (under, over) = (amount.minus(total), total.minus(*amount));
                let slack = match relation {
                    Relation::AtMost => under,
                    Relation::AtLeast => over,
                    Relation::Exactly => under.min(over),
                };
                Tally { total, slack, group: None }
            }
            Demand::Per { column, group, least, most } => {
                let labels = self.labels(column);
                let mut copies = vec![0; labels.groups.len()];
                for (&index, &count) in indices.iter().zip(counts) {
                    copies
                        .get_mut(labels.of_items[index] as usize)
                        .into_iter()
                        .for_each(|sum| *sum += i128::from(count));
                }
                // No selection can fall below a least of 0, so that leaves no slack to speak of.
                let slack = |at: usize| {
                    let over = if *least == 0 && *most < u64::MAX {
                        i128::MAX
                    } else {
                        copies[at] - i128::from(*least)
                    };
                    over.min(i128::from(*most) - copies[at])
                };
                let is_ruled =
                    |at: &usize| group.as_ref().is_none_or(|group| *group == labels.groups[*at]);
                match (0..copies.len()).filter(is_ruled).min_by_key(|&at| slack(at)) {
                    Some(at) => of_copies(copies[at], slack(at), Some(labels.groups[at].clone())),
                    None => of_copies(0, 0, None),
                }
            }
            Demand::Require(items) => {
                of_copies(taken(items), taken(items) - items.len() as i128, None)
            }
            Demand::Forbid(items) => of_copies(taken(items), -taken(items), None),
        }
    }
}
