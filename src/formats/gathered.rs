//! The columns that a model needs, once they are read, and amounts in those columns' units.

use super::body::{self, Body, Wanted};
use super::capacity::{Capacity, Measured};
use super::column::Texts;
use super::fault::{Fault, Parsed};
use super::measure::Measure;
use super::roles::Roles;
use super::rules::Totalled;
use super::table::{Origin, Table};
use crate::model::Relation;
use crate::{Decimal, Rule};

/// The columns that were read from a table, while its model is being built.
pub(super) struct Assembly<'t> {
    pub table: &'t Table,
    /// For each of `body.numbers`: its column in the table, and its name in the model.
    pub numbers: Vec<(usize, String)>,
    /// For each of `body.texts`: its column in the table.
    pub texts: Vec<usize>,
    pub body: Body,
}

impl<'t> Assembly<'t> {
    pub fn read(
        table: &'t Table,
        numbers: &[usize],
        aim: Option<usize>,
        texts: &[usize],
        roles: &Roles,
    ) -> Parsed<Self> {
        let title = |&index: &usize| match table.origin {
            Origin::Layout => table.heading(index).unwrap_or_default().into(),
            _ => format!("column {}", table.title(index).trim_start_matches("column ")),
        };
        let titles = Vec::from_iter(numbers.iter().map(title));
        let wanted = Wanted {
            numbers: numbers.iter().copied().zip(titles.iter().map(String::as_str)).collect(),
            // Only the objective, which comes first, must be filled. Other blanks are read as 0.
            required: if table.origin == Origin::Layout {
                numbers.len()
            } else {
                aim.iter().count()
            },
            texts: texts.into(),
            name: roles.name,
            quantity: roles.quantity,
            capacity: roles.capacity,
        };
        let numbers = numbers.iter().map(|&index| (index, table.model_name(index))).collect();
        Ok(Self { table, numbers, texts: texts.into(), body: body::read(table, &wanted)? })
    }

    pub fn measured(&self, column: Totalled) -> Measured<'_> {
        let count = Measured::count(self.body.items, &self.body.quantities);
        let mut all = self.numbers.iter().zip(&self.body.numbers);
        match all.find(|it| Some(it.0.0) == column) {
            Some(((_, name), (numbers, scale))) => {
                Measured { name, numbers: Some(numbers), scale, ..count }
            }
            None => count,
        }
    }

    pub fn name(&self, column: Totalled) -> &str {
        self.measured(column).name
    }

    pub fn texts(&self, index: usize) -> &Texts {
        let place = self.texts.iter().position(|&other| other == index);
        &self.body.texts[place.expect("every rule's column was read")]
    }

    pub fn names(&self) -> Option<&Texts> {
        self.body.texts.first().filter(|_| self.body.has_names)
    }

    /// `measure` in the column's own unit. What had to be assumed goes into `notes`.
    pub fn amount(
        &self,
        measure: &Measure,
        column: Totalled,
        relation: Relation,
        notes: &mut Vec<String>,
    ) -> Result<Decimal, String> {
        let (measured, settings) = (self.measured(column), &self.table.settings);
        let converted = measure.as_bound(&measured, relation, settings.is_accepted)?;
        if let (Capacity::Percent(_), Some(&doubt)) = (converted.capacity, self.body.doubts.first())
        {
            let name = self.names().and_then(|names| names.get(doubt.item));
            let line = self.body.places.of(doubt.item).1;
            if let Fault::At(_, message) =
                doubt.fault(settings, line, name, ", and a share of the total depends on it")
            {
                return Err(format!("on line {line}, {message}"));
            }
        }
        let amount = measured.amount(converted.capacity)?;
        notes.extend(converted.warning);
        Ok(amount)
    }

    pub fn bound(&self, column: Totalled, relation: Relation, amount: Decimal) -> Rule {
        self.with_unit(column, Rule::total(self.name(column), relation, amount))
    }

    /// A rule that ends in an amount of `column`, named with that column's unit.
    pub fn with_unit(&self, column: Totalled, rule: Rule) -> Rule {
        let Measured { name, scale, .. } = self.measured(column);
        match scale.name().filter(|unit| *unit != name) {
            Some(unit) => rule.clone().named(format!("{rule} {unit}")),
            None => rule,
        }
    }
}
