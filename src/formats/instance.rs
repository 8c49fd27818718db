//! A model read from a file, with a record of how the file was read.

use std::sync::Arc;

use super::body::{Doubt, Places};
use super::capacity::{Capacity, Measured};
use super::column::{ColumnScale, Texts};
use super::fault::{Fault, listed};
use super::measure::{Converted, Measure};
use super::rules::Directory;
use super::settings::{DecimalMark, Settings};
use super::table::Table;
use crate::model::{Demand, Relation};
use crate::{Decimal, Error, Model, Outcome, Problem, Result, Rule, Sense, Status};

/// One problem as a file and some [`Rules`](super::Rules) state it: a [`Model`] whose columns are
/// named by their headings, with its items' names and its units. Every limit in the file is one of
/// its rules. A plain knapsack is a model with one limit, or with none yet.
///
/// ```
/// use haversack::formats::{Reader, Rules};
/// let text = "Budget,$1.2m\nsite,value,Cost ($k),crew\nnorth,9,500,3\nsouth,8,600,4\neast,5,400,1\n";
/// let rules = Rules::new().at_most("crew", "5");
/// let instance = &Reader::new().read_models_from("sites.csv", text.as_bytes(), &rules)?[0];
/// let outcome = haversack::Solver::new().solve_model(instance.model())?;
/// assert_eq!(outcome.best().map(|best| best.selected()), Some(&[0, 2][..]));
/// assert_eq!(instance.model().rules()[0].to_string(), "Cost ($k) at most 1200 $k");
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Instance {
    pub(super) file: Arc<str>,
    pub(super) name: Option<String>,
    pub(super) settings: Arc<Settings>,
    pub(super) model: Model,
    pub(super) names: Texts,
    /// One for each of the model's columns of numbers.
    pub(super) scales: Vec<Arc<ColumnScale>>,
    /// The column that a capacity limits.
    pub(super) weight: Option<String>,
    pub(super) swept: Option<String>,
    /// The line and message of the error to raise if a needed capacity is never supplied.
    pub(super) lack: Option<(u64, String)>,
    pub(super) doubts: Vec<Doubt>,
    pub(super) places: Places,
    /// The rows under the header, items or not.
    pub(super) rows: usize,
    pub(super) reading: String,
    pub(super) warnings: Vec<String>,
    pub(super) ignored: Vec<String>,
    /// The source table, kept only for a caller that will write it out again.
    pub(super) table: Option<Arc<Table>>,
    /// The table's columns that the model was made from.
    pub(super) used: Vec<usize>,
    pub(super) decimal_mark: Option<DecimalMark>,
}

impl Instance {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The instance's own name, in a file that holds several.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// An item's name, if the file gives one.
    pub fn item_name(&self, index: usize) -> Option<&str> {
        self.names.get(index)
    }

    /// The index of the one item with this name or, where there are no names, this index from 0.
    ///
    /// # Errors
    /// No item has that name, or several have.
    pub fn item_called(&self, name: &str) -> Result<usize> {
        let directory = Directory::new(self.item_name(0).map(|_| &self.names), self.model.len());
        directory.item(name).map_err(|fault| fault.in_file(&self.file))
    }

    /// An item as a message names it.
    pub(crate) fn item_label(&self, index: usize) -> String {
        self.item_name(index)
            .filter(|it| !it.is_empty())
            .map_or_else(|| format!("item {index}"), Into::into)
    }

    /// A rule in words. A rule on many pairs of items is followed by the `pairs` that matter.
    pub(crate) fn rule_text(&self, rule: usize, pairs: &[(usize, usize)]) -> String {
        let rule = &self.model.rules()[rule];
        let names_its_pair = |all: &[(usize, usize)]| {
            all.len() == 1 && rule.to_string().ends_with(&self.item_label(all[0].1))
        };
        match rule.demand() {
            Demand::Links(kind, all) if !pairs.is_empty() && !names_its_pair(all) => {
                let pair = |it: &(usize, usize)| {
                    format!("{} {kind} {}", self.item_label(it.0), self.item_label(it.1))
                };
                format!("{rule} ({})", listed(pairs.iter().map(pair)))
            }
            _ => rule.to_string(),
        }
    }

    /// An outcome's [conflict](Outcome::conflict) in words, with the pairs of items that it rests on.
    pub fn conflict(&self, outcome: &Outcome) -> Vec<String> {
        let in_words = |&rule: &usize| self.rule_text(rule, outcome.conflicting_links(rule));
        outcome.conflict().iter().map(in_words).collect()
    }

    /// An item's row, counted from 0 among the [rows](Self::rows) under the header.
    pub fn item_row(&self, index: usize) -> Option<usize> {
        (index < self.model.len()).then(|| self.places.of(index).0)
    }

    /// The number of rows under the header that hold anything: the items, and any totals or limits.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Whether the file gives quantities.
    pub fn has_quantities(&self) -> bool {
        self.model.quantities().is_some()
    }

    /// The model's column that a capacity would limit, if it has one.
    pub fn weight_column(&self) -> Option<&str> {
        self.weight.as_deref()
    }

    /// The model's name for the column that [`Rules::over`](super::Rules::over) gave.
    pub fn swept_column(&self) -> Option<&str> {
        self.swept.as_deref()
    }

    /// A bound on one of the model's columns, such as `4GiB` or `40%`, in that column's unit.
    ///
    /// # Errors
    /// It is no amount, its unit cannot be converted, or it can be read in two ways.
    pub fn bound_on(&self, column: &str, bound: &str) -> Result<Decimal> {
        let column = self.measured(column).unwrap_or(self.count());
        let converted = Measure::signed(bound)?.as_bound(&column, Relation::AtMost, false);
        converted.and_then(|it| column.amount(it.capacity)).map_err(|it| self.error(0, it))
    }

    /// The upper limit on the weight column, in its unit, if there is one.
    pub fn capacity(&self) -> Option<Decimal> {
        let bounds = self.model.rules().iter().filter_map(Rule::bound);
        let upper =
            bounds.filter(|it| Some(it.0) == self.weight_column() && it.1 != Relation::AtLeast);
        upper.map(|it| it.2).min()
    }

    /// The unit that one of the model's columns and its bounds are in, if the file gives one.
    pub fn unit(&self, column: &str) -> Option<&str> {
        self.measured(column)?.scale.name()
    }

    /// The unit that the objective is in, if the file gives one.
    pub fn value_unit(&self) -> Option<&str> {
        self.unit(self.model.objective()?.1)
    }

    /// The unit that the weights and the capacity are in, if the file gives one.
    pub fn weight_unit(&self) -> Option<&str> {
        self.unit(self.weight_column()?)
    }

    /// The weight of every copy of every item. One that is unlimited has `u64::MAX` copies.
    pub fn total_weight(&self) -> Decimal {
        self.weights().map_or(Decimal::ZERO, |weights| weights.total())
    }

    /// Describes the file's format, columns and encoding, and each row that is not an item.
    pub fn reading(&self) -> String {
        self.reading.clone()
    }

    /// A warning for each unused part of the file that looks like a rule.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The headings, labels and keys of all that the file holds and the model does not.
    pub fn ignored(&self) -> &[String] {
        &self.ignored
    }

    fn measured(&self, column: &str) -> Option<Measured<'_>> {
        let mut columns = self.model.number_columns().zip(&self.scales);
        let ((name, numbers), scale) = columns.find(|((name, _), _)| *name == column)?;
        Some(Measured { name, numbers: Some(numbers), scale, ..self.count() })
    }

    fn count(&self) -> Measured<'_> {
        Measured::count(self.model.len(), self.model.quantities().map_or(&[], |it| it))
    }

    pub(crate) fn is_unlimited(&self) -> bool {
        self.model.quantities().is_some_and(|quantities| quantities.contains(&u64::MAX))
    }

    fn weights(&self) -> Result<Measured<'_>> {
        self.weight_column()
            .and_then(|column| self.measured(column))
            .ok_or_else(|| self.not_plain())
    }

    fn error(&self, line: u64, message: impl Into<String>) -> Error {
        Fault::At(line, message.into()).in_file(&self.file)
    }

    fn not_plain(&self) -> Error {
        let reader = self.settings.advisor().rules_reader();
        let cause = "it states several limits or other rules, so it is no plain knapsack";
        self.error(0, format!("{cause}; use {reader}"))
    }

    /// Converts a capacity to the weights' unit. One with no unit is taken to be in it already.
    ///
    /// # Errors
    /// The units cannot be converted, or the capacity can be read in two ways.
    pub fn convert(&self, measure: &Measure) -> Result<Converted> {
        measure.convert(&self.weights()?, false).map_err(|message| self.error(0, message))
    }

    /// A capacity as an amount of weight.
    pub(crate) fn amount(&self, capacity: Capacity) -> Result<Decimal> {
        if matches!(capacity, Capacity::Percent(_)) {
            self.refuse_doubt(self.doubts.first(), ", and a share of the total depends on it")?;
        }
        self.weights()?.amount(capacity).map_err(|message| self.error(0, message))
    }

    /// The plain knapsack, under `capacity` or else the file's own.
    ///
    /// # Errors
    /// There is no capacity, there are other rules, a weight is negative, or whole values add up to
    /// more than `u64::MAX`.
    pub fn problem(&self, capacity: Option<Capacity>) -> Result<Problem<Decimal>> {
        let (model, weights) = (&self.model, self.weights()?);
        let is_capacity = |rule: &Rule| {
            rule.bound().is_some_and(|it| (it.0, it.1) == (weights.name, Relation::AtMost))
        };
        let value = model.objective().filter(|_| model.rules().iter().all(is_capacity));
        let Some((Sense::Maximize, value)) = value else { return Err(self.not_plain()) };
        let capacity = match capacity {
            Some(capacity) => self.amount(capacity)?,
            None => self.require_limit().map(|()| self.capacity().unwrap_or_default())?,
        };
        let blame = |error| match error {
            Error::InvalidItem { index, reason } if reason.contains("negative") => {
                let reader = self.settings.advisor().rules_reader();
                self.error(
                    self.places.of(index).1,
                    format!("{reason} in a plain knapsack, so use {reader}"),
                )
            }
            error @ Error::InvalidItem { .. } => self.blame(error),
            error => self.error(0, error.to_string()),
        };
        model.problem(value, weights.name, capacity).ok_or_else(|| self.not_plain())?.map_err(blame)
    }

    /// Adds the file and line to a solver error that the input caused.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match error {
            Error::InvalidItem { index, reason } => self.error(self.places.of(index).1, reason),
            Error::ValueOverflow => self.error(0, error.to_string()),
            error => error,
        }
    }

    /// Fails if the model lacks a capacity that it needs.
    pub(crate) fn require_limit(&self) -> Result<()> {
        self.lack.as_ref().map_or(Ok(()), |(line, message)| Err(self.error(*line, message)))
    }

    pub(super) fn refuse_doubt(&self, doubt: Option<&Doubt>, consequence: &str) -> Result<()> {
        let Some(&doubt) = doubt else { return Ok(()) };
        let (line, name) = (self.places.of(doubt.item).1, self.item_name(doubt.item));
        Err(doubt.fault(&self.settings, line, name, consequence).in_file(&self.file))
    }

    /// Refuses a selection that takes a row which may not be an item. `selected` must be sorted.
    pub(crate) fn confirm_selection(&self, selected: &[usize]) -> Result<()> {
        let taken = self.doubts.iter().find(|doubt| selected.binary_search(&doubt.item).is_ok());
        self.refuse_doubt(taken, ", and the answer would take it")
    }

    /// Confirms that an outcome of its model stands whether or not each doubtful row is an item.
    /// Only after [`Reader::defer_doubts`](super::Reader::defer_doubts) can there be such rows.
    ///
    /// # Errors
    /// [`Error::Input`] names the row, and the settings that settle it.
    pub fn confirm(&self, outcome: &Outcome) -> Result<()> {
        // A doubtful row causes infeasibility only by adding a group that needs an item.
        let is_of_groups = |&rule: &usize| {
            matches!(
                self.model.rules()[rule].demand(),
                Demand::Per { group: None, least: 1.., .. }
                    | Demand::TotalPer { .. }
                    | Demand::Together(_)
            )
        };
        if outcome.status() == Status::Infeasible && outcome.conflict().iter().any(is_of_groups) {
            self.refuse_doubt(self.doubts.first(), ", and the rules may conflict because of it")?;
        }
        outcome.selections().iter().try_for_each(|it| self.confirm_selection(it.selected()))
    }
}
