//! Models, from Python's columns and rules.

use haversack::Error;
use haversack::formats::{DataFrame, Instance, Reader, Rules};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyList, PyString};

use crate::numbers::{self, Kind};
use crate::outcome::{EvaluationFields, Reporter};
use crate::running::exception;

#[pyclass(frozen, module = "haversack._native")]
pub struct Model {
    pub instance: Instance,
    /// Whether any number was a `Decimal`, as the totals then are.
    has_decimals: bool,
}

/// Adds a cell to a column that has more than numbers. Whatever is no number is its text, and `None` and NaN are empty.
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
        "over" => rules.over(subject),
        "no_objective" => rules.no_objective(),
        "needs" => rules.needs(subject, amount),
        "needs_column" => rules.needs_column(subject),
        "excludes" => rules.excludes(subject, amount),
        "excludes_column" => rules.excludes_column(subject),
        "together" => rules.together(subject),
        "slots" => rules.slots(subject, amount),
        "bins" => rules.bins(subject, amount),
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
            match numbers::read_list(&cells, "") {
                Ok((numbers, kind)) => {
                    frame.add_column(heading, numbers);
                    widest = widest.max(kind);
                }
                Err(interrupt) if !interrupt.is_instance_of::<PyException>(py) => {
                    return Err(interrupt);
                }
                Err(_) => {
                    frame.add_column(heading, Vec::new());
                    for cell in &cells {
                        widest = widest.max(push(&mut frame, &cell)?);
                    }
                }
            }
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
        let is_swept = rules.iter().any(|rule| rule.0 == "over");
        let (rules, bytes) =
            (rules.into_iter().try_fold(Rules::new(), with_rule)?, bytes.as_bytes());
        // A curve keeps no selections, so nothing could tell later whether it took a doubtful row.
        let reader = reader(settings, is_stored)?;
        let reader = if is_swept { reader } else { reader.defer_doubts() };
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

    /// The index of the item with this name.
    fn item_called(&self, name: &str) -> PyResult<usize> {
        self.instance.item_called(name).map_err(exception)
    }

    fn evaluate(&self, py: Python<'_>, picks: Vec<(usize, u64)>) -> PyResult<EvaluationFields> {
        let evaluation = py.detach(|| self.instance.model().evaluate(picks)).map_err(exception)?;
        self.reporter(py).evaluation(&evaluation)
    }
}

impl Model {
    pub fn reporter<'a, 'py>(&'a self, py: Python<'py>) -> Reporter<'a, 'py> {
        Reporter { py, instance: &self.instance, has_decimals: self.has_decimals }
    }
}
