//! Models, from Python's columns and rules.

use haversack::formats::{DataFrame, Instance, Reader, Rules};
use haversack::{Decimal, Error, Evaluation, Outcome, Selection};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyList, PyString, PyTuple};

use crate::numbers::{self, Kind};
use crate::running::exception;

#[pyclass(frozen, module = "haversack._native")]
pub struct Model {
    pub instance: Instance,
    /// Whether any number was a `Decimal`, as the totals then are.
    has_decimals: bool,
}

/// Adds a cell. Whatever is no number is its text, and `None` and NaN are empty.
fn push(frame: &mut DataFrame, cell: &Bound<'_, PyAny>) -> PyResult<Kind> {
    if cell.is_none() || cell.cast::<PyFloat>().is_ok_and(|float| float.value().is_nan()) {
        frame.push("", false);
    } else if let Some((number, kind)) = (!cell.is_instance_of::<PyString>())
        .then(|| numbers::read(cell, String::new).ok())
        .flatten()
    {
        frame.push(&number.to_string(), true);
        return Ok(kind);
    } else {
        frame.push(&cell.str()?.to_cow()?, false);
    }
    Ok(Kind::Int)
}

fn with_rule(
    rules: Rules,
    (keyword, subject, amount): (String, String, String),
) -> PyResult<Rules> {
    Ok(match &*keyword {
        "maximize" => rules.maximize(subject),
        "minimize" => rules.minimize(subject),
        "at_most" => rules.at_most(subject, amount),
        "at_least" => rules.at_least(subject, amount),
        "exactly" => rules.exactly(subject, amount),
        "per" => rules.per(subject, amount),
        "capacity" => rules.capacity(subject),
        "tags" => rules.tags(subject),
        "require" => rules.require(subject),
        "forbid" => rules.forbid(subject),
        "require_column" => rules.require_column(subject),
        _ => return Err(PyValueError::new_err(format!("{keyword} is no rule"))),
    })
}

fn with_setting(reader: Reader, (keyword, word): (String, String)) -> haversack::Result<Reader> {
    Ok(match &*keyword {
        "format" => reader.format(word.parse()?),
        "encoding" => reader.encoding(word),
        "value_column" => reader.value_column(word),
        "weight_column" => reader.weight_column(word),
        "name_column" => reader.name_column(word),
        "quantity_column" => reader.quantity_column(word),
        "decimal" => reader.decimal_mark(word.parse()?),
        "totals" => reader.totals(word.parse()?),
        "hidden" => reader.hidden(word.parse()?),
        "blanks" => reader.blanks(word.parse()?),
        "sections" => reader.sections(word.parse()?),
        "ignore" => reader.ignore(word),
        _ => return Err(Error::InvalidArgument(format!("{keyword} is no setting"))),
    })
}

type Settings = Vec<(String, String)>;
type Stated = Vec<(String, String, String)>;

fn reader(settings: Settings, is_stored: bool) -> PyResult<Reader> {
    settings
        .into_iter()
        .try_fold(Reader::new().for_python(is_stored), with_setting)
        .map_err(exception)
}

#[pymethods]
impl Model {
    #[new]
    fn new(
        py: Python<'_>,
        columns: Vec<(String, Bound<'_, PyList>)>,
        rules: Stated,
        settings: Settings,
        is_stored: bool,
    ) -> PyResult<Self> {
        let (mut frame, mut widest) = (DataFrame::default(), Kind::Int);
        for (heading, cells) in columns {
            frame.add_column(&heading);
            cells.iter().try_for_each(|cell| {
                push(&mut frame, &cell).map(|kind| widest = widest.max(kind))
            })?;
            py.check_signals()?;
        }
        let (rules, reader) =
            (rules.into_iter().try_fold(Rules::new(), with_rule)?, reader(settings, is_stored)?);
        let instance =
            py.detach(|| reader.model_of_frame(frame, &rules)).map_err(|error| match error {
                Error::Input { line: Some(line), message, .. } => {
                    PyValueError::new_err(format!("the row at index {}: {message}", line - 1))
                }
                Error::Input { message, .. } => PyValueError::new_err(message),
                error => exception(error),
            })?;
        Ok(Self { instance, has_decimals: widest == Kind::Decimal })
    }

    /// Each instance of a file, with its name.
    #[staticmethod]
    fn read(
        py: Python<'_>,
        name: String,
        bytes: Bound<'_, PyBytes>,
        rules: Stated,
        settings: Settings,
        is_stored: bool,
    ) -> PyResult<Vec<(Option<String>, Self)>> {
        let (rules, bytes) =
            (rules.into_iter().try_fold(Rules::new(), with_rule)?, bytes.as_bytes());
        let reader = reader(settings, is_stored)?.defer_doubts();
        let instances =
            py.detach(|| reader.read_models_from(&name, bytes, &rules)).map_err(exception)?;
        let named = |instance: Instance| {
            (instance.name().map(Into::into), Self { instance, has_decimals: false })
        };
        Ok(instances.into_iter().map(named).collect())
    }

    /// Each item's name, how the table was read, and what was ignored.
    fn account(&self) -> (Vec<&str>, String, Vec<String>) {
        let (instance, items) = (&self.instance, 0..self.instance.model().len());
        let names = items.filter_map(|item| instance.item_name(item)).collect();
        (names, instance.reading(), instance.ignored().into())
    }

    /// The number of items, the rules in words, and the warnings.
    fn describe(&self) -> (usize, Vec<String>, Vec<String>) {
        let model = self.instance.model();
        (
            model.len(),
            model.rules().iter().map(ToString::to_string).collect(),
            self.instance.warnings().into(),
        )
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        picks: Vec<(usize, u64)>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        self.evaluation(py, &self.instance.model().evaluate(picks).map_err(exception)?)
    }
}

impl Model {
    fn number(&self, py: Python<'_>, number: Option<Decimal>) -> PyResult<Option<Py<PyAny>>> {
        let kind = |number: Decimal| match number.max(-number).to_u64() {
            _ if self.has_decimals => Kind::Decimal,
            Some(_) => Kind::Int,
            None if number.to_string().contains(['.', 'e']) => Kind::Float,
            None => Kind::Int,
        };
        number.map(|number| kind(number).to_python(py, number)).transpose()
    }

    /// The value, the totals, and the fields of each of Python's `Tally`s.
    fn evaluation<'py>(
        &self,
        py: Python<'py>,
        evaluation: &Evaluation,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let number = |number| self.number(py, Some(number));
        let totals = evaluation.totals.iter().map(|(column, total)| Ok((column, number(*total)?)));
        let tallies =
            self.instance.model().rules().iter().zip(&evaluation.tallies).map(|(rule, tally)| {
                Ok((
                    rule.to_string(),
                    number(tally.total)?,
                    number(tally.slack)?,
                    tally.group.clone(),
                ))
            });
        let (totals, tallies) =
            (totals.collect::<PyResult<Vec<_>>>()?, tallies.collect::<PyResult<Vec<_>>>()?);
        (self.number(py, evaluation.value)?, totals, tallies).into_pyobject(py)
    }

    /// The selections, the rest of the fields of Python's `Outcome` in order, and the warnings.
    pub fn report<'py>(&self, py: Python<'py>, outcome: &Outcome) -> PyResult<Bound<'py, PyTuple>> {
        self.instance.confirm(outcome).map_err(exception)?;
        let selection = |selection: &Selection| {
            let names = selection.selected().iter().map(|&index| self.instance.item_name(index));
            let names =
                names.collect::<Option<Vec<_>>>().filter(|_| self.instance.item_name(0).is_some());
            let bound = self.number(py, selection.bound())?;
            let rest = (
                selection.selected(),
                selection.counts(),
                names,
                bound,
                selection.status().to_string(),
                Vec::from_iter(
                    selection.selected().iter().filter_map(|&it| self.instance.item_row(it)),
                ),
                self.instance.rows(),
            );
            (self.evaluation(py, selection.evaluation())?, rest).into_pyobject(py)
        };
        let selections =
            outcome.selections().iter().map(selection).collect::<PyResult<Vec<_>>>()?;
        let nearest = outcome.nearest().map(|it| {
            PyResult::Ok((
                &it.column,
                self.number(py, it.below)?,
                self.number(py, it.above)?,
                it.is_proved,
            ))
        });
        let (rules, stats) = (self.instance.model().rules(), outcome.stats());
        let answer = (
            outcome.status().to_string(),
            self.number(py, outcome.bound())?,
            outcome.is_exhausted(),
            Vec::from_iter(outcome.conflict().iter().map(|&rule| rules[rule].to_string())),
            outcome.is_conflict_smallest(),
            outcome.stopped_by().map(|limit| limit.to_string()),
            self.number(py, Some(outcome.tolerance()))?,
        );
        let how = (
            stats.verified,
            stats.method,
            stats.backend.to_string(),
            &stats.device,
            stats.elapsed.as_secs_f64(),
        );
        (selections, nearest.transpose()?, answer, how, outcome.warnings()).into_pyobject(py)
    }
}
