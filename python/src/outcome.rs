//! A model's answers, as dicts whose keys are the fields of Python's classes.

use haversack::formats::Instance;
use haversack::{Curve, Decimal, Evaluation, Outcome, Place, Selection, Why};
use pyo3::prelude::*;

use crate::numbers::Kind;
use crate::running::exception;

type Number = Option<Py<PyAny>>;

#[derive(IntoPyObject)]
struct TallyFields {
    rule: String,
    total: Number,
    slack: Number,
    group: Option<String>,
}

#[derive(IntoPyObject)]
struct PlaceFields {
    name: String,
    selected: Vec<usize>,
    counts: Vec<u64>,
    names: Option<Vec<String>>,
    load: Number,
    size: Number,
}

#[derive(IntoPyObject)]
pub struct EvaluationFields {
    value: Number,
    totals: Vec<(String, Number)>,
    rules: Vec<TallyFields>,
    places: Vec<PlaceFields>,
}

#[derive(IntoPyObject)]
struct SelectionFields {
    evaluation: EvaluationFields,
    selected: Vec<usize>,
    counts: Vec<u64>,
    names: Option<Vec<String>>,
    bound: Number,
    status: String,
    rows: Vec<usize>,
    _length: usize,
}

#[derive(IntoPyObject)]
struct NearestFields {
    column: String,
    below: Number,
    above: Number,
    proved: bool,
}

#[derive(IntoPyObject)]
pub struct WhyFields {
    index: usize,
    name: Option<String>,
    taken: bool,
    status: String,
    value: Number,
    loss: Number,
    changes: Vec<(usize, i128)>,
    conflict: Vec<String>,
}

#[derive(IntoPyObject)]
pub struct OutcomeFields {
    selections: Vec<SelectionFields>,
    nearest: Option<NearestFields>,
    status: String,
    bound: Number,
    no_more: bool,
    conflict: Vec<String>,
    conflict_is_smallest: bool,
    stopped_by: Option<String>,
    tolerance: Number,
    verified: bool,
    method: &'static str,
    backend: String,
    device: String,
    seconds: f64,
    cells: u64,
    peak_bytes: u64,
    why: Vec<WhyFields>,
    warnings: Vec<String>,
}

#[derive(IntoPyObject)]
pub struct CurveFields {
    bounds: Vec<Number>,
    values: Vec<Number>,
    tolerance: Number,
    backend: String,
    device: String,
    warnings: Vec<String>,
}

pub struct Reporter<'a, 'py> {
    pub py: Python<'py>,
    pub instance: &'a Instance,
    /// Whether any number was a `Decimal`, as the totals then are.
    pub has_decimals: bool,
}

fn each<T, U>(
    all: impl IntoIterator<Item = T>,
    convert: impl Fn(T) -> PyResult<U>,
) -> PyResult<Vec<U>> {
    all.into_iter().map(convert).collect()
}

impl Reporter<'_, '_> {
    fn number(&self, number: impl Into<Option<Decimal>>) -> PyResult<Number> {
        let kind = |number: Decimal| match number.max(-number).to_u64() {
            _ if self.has_decimals => Kind::Decimal,
            Some(_) => Kind::Int,
            None if number.to_string().contains(['.', 'e']) => Kind::Float,
            None => Kind::Int,
        };
        number.into().map(|number| kind(number).to_python(self.py, number)).transpose()
    }

    fn names(&self, items: &[usize]) -> Option<Vec<String>> {
        self.instance.item_name(0)?;
        items.iter().map(|&item| self.instance.item_name(item).map(Into::into)).collect()
    }

    fn place(&self, place: &Place) -> PyResult<PlaceFields> {
        let (selected, counts): (Vec<_>, _) = place.items.iter().copied().unzip();
        let (load, size) = place.load.unzip();
        let (names, load, size) = (self.names(&selected), self.number(load)?, self.number(size)?);
        Ok(PlaceFields { name: place.name.clone(), selected, counts, names, load, size })
    }

    pub fn evaluation(&self, evaluation: &Evaluation) -> PyResult<EvaluationFields> {
        let tallies = self.instance.model().rules().iter().zip(&evaluation.tallies);
        Ok(EvaluationFields {
            value: self.number(evaluation.value)?,
            totals: each(&evaluation.totals, |it| Ok((it.0.clone(), self.number(it.1)?)))?,
            rules: each(tallies, |(rule, tally)| {
                let (total, slack) = (self.number(tally.total)?, self.number(tally.slack)?);
                Ok(TallyFields { rule: rule.to_string(), total, slack, group: tally.group.clone() })
            })?,
            places: each(evaluation.tallies.iter().flat_map(|it| &it.places), |it| self.place(it))?,
        })
    }

    fn selection(&self, selection: &Selection) -> PyResult<SelectionFields> {
        Ok(SelectionFields {
            evaluation: self.evaluation(selection.evaluation())?,
            selected: selection.selected().into(),
            counts: selection.counts().into(),
            names: self.names(selection.selected()),
            bound: self.number(selection.bound())?,
            status: selection.status().to_string(),
            rows: selection
                .selected()
                .iter()
                .filter_map(|&it| self.instance.item_row(it))
                .collect(),
            _length: self.instance.rows(),
        })
    }

    pub fn curve(&self, curve: Curve) -> PyResult<CurveFields> {
        Ok(CurveFields {
            bounds: each(curve.bounds, |it| self.number(it))?,
            values: each(curve.values, |it| self.number(it))?,
            tolerance: self.number(curve.tolerance)?,
            backend: curve.stats.backend.to_string(),
            device: curve.stats.device,
            warnings: curve.warnings,
        })
    }

    pub fn why(&self, index: usize, why: Why) -> PyResult<WhyFields> {
        self.instance.confirm(&why.outcome).map_err(exception)?;
        Ok(WhyFields {
            index,
            name: self.instance.item_name(index).map(Into::into),
            taken: why.is_taken,
            status: why.outcome.status().to_string(),
            value: self.number(why.outcome.best().and_then(Selection::value))?,
            loss: self.number(why.loss)?,
            conflict: self.instance.conflict(&why.outcome),
            changes: why.changes,
        })
    }

    pub fn outcome(&self, outcome: &Outcome, why: Vec<WhyFields>) -> PyResult<OutcomeFields> {
        self.instance.confirm(outcome).map_err(exception)?;
        let stats = outcome.stats();
        let nearest = each(outcome.nearest(), |it| {
            let (below, above) = (self.number(it.below)?, self.number(it.above)?);
            Ok(NearestFields { column: it.column.clone(), below, above, proved: it.is_proved })
        });
        Ok(OutcomeFields {
            selections: each(outcome.selections(), |it| self.selection(it))?,
            nearest: nearest?.pop(),
            status: outcome.status().to_string(),
            bound: self.number(outcome.bound())?,
            no_more: outcome.is_exhausted(),
            conflict: self.instance.conflict(outcome),
            conflict_is_smallest: outcome.is_conflict_smallest(),
            stopped_by: outcome.stopped_by().map(|limit| limit.to_string()),
            tolerance: self.number(outcome.tolerance())?,
            verified: stats.verified,
            method: stats.method,
            backend: stats.backend.to_string(),
            device: stats.device.to_string(),
            seconds: stats.elapsed.as_secs_f64(),
            cells: stats.cells,
            peak_bytes: stats.peak_bytes,
            why,
            warnings: outcome.warnings().into(),
        })
    }
}
