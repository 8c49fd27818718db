//! Builds an instance from a table: reads the columns that are needed, then states the rules.

use std::sync::Arc;

use super::column::Texts;
use super::fault::{Fault, Parsed, Placed, fault, listed, quoted};
use super::gathered::Assembly;
use super::instance::Instance;
use super::limits::{Finder, StatedLimit};
use super::rules::{self, Resolved, distinct};
use super::stated::Rules;
use super::table::{Origin, Table};
use super::{roles, unused};
use crate::model::Relation;
use crate::{Model, ModelBuilder, Rule, Sense};

pub(super) fn instance(table: Table, given: &Rules) -> Result<Instance, crate::Error> {
    let instance = assemble(&table, given).map_err(|fault| table.error(fault))?;
    if !table.settings.defers_doubts {
        instance.refuse_doubt(instance.doubts.first(), "")?;
    }
    Ok(Instance { table: table.settings.keeps_tables.then(|| Arc::new(table)), ..instance })
}

fn assemble(table: &Table, rules: &Rules) -> Parsed<Instance> {
    let (own, mut given) = (rules::of_file(table)?, rules::resolve(table, rules)?);
    let objective = rules::objective(table, rules)?;
    let is_plain = objective.is_none()
        && !rules.lacks_objective
        && own.is_empty()
        && given.is_empty()
        && table.origin != Origin::Frame;
    let both = [&own[..], &given[..]].concat();
    let roles = roles::choose(table, objective, &both, [is_plain, rules.lacks_objective])?;
    let references = rules::references(table, &both, roles.name);
    let objective = objective.or(roles.value.map(|value| (Sense::Maximize, Some(value))));
    let aim = objective.and_then(|(_, column)| column);
    let capacity = |column, amount| Resolved::Total {
        column: Some(column),
        relation: Relation::AtMost,
        amount,
    };
    let flagged = rules.capacity.as_deref();
    if let (Some(amount), Ok(weight)) = (flagged, &roles.weight) {
        given.insert(0, capacity(*weight, amount));
    }

    // Limits under the items may name more columns, which are then read in another pass.
    let is_weighed = is_plain || table.settings.weight_column.is_some();
    let bounded = own.iter().chain(&given).filter_map(|rule| rule.totalled()?);
    let weighed = roles.weight.iter().copied().filter(|_| is_weighed);
    let mut numbers = distinct(aim.into_iter().chain(weighed).chain(bounded));
    let labels = own.iter().chain(&given).filter_map(Resolved::labels);
    let texts = distinct(roles.name.into_iter().chain(labels).chain(references));
    let finder = Finder { table, objective: aim, weight: &roles.weight, given: &given };
    let mut limits = finder.limits(table.header.labelled.iter()).unwrap_or_default();
    let mut assembly = loop {
        numbers = distinct(numbers.into_iter().chain(limits.iter().filter_map(|it| it.column)));
        let assembly = Assembly::read(table, &numbers, aim, &texts, &roles)?;
        limits = match (finder.limits(assembly.body.labelled.iter().map(|it| &it.0)), &roles.weight)
        {
            (Err(_), Err((line, refusal))) if is_plain => return fault!(*line, "{refusal}"),
            (limits, _) => limits?,
        };
        if limits.iter().filter_map(|limit| limit.column).all(|it| numbers.contains(&it)) {
            break assembly;
        }
    };

    // Where no heading says which column is the weight, the file's only upper limit does.
    let upper = limits.iter().filter(|limit| limit.relation == Relation::AtMost);
    let limited = distinct(upper.filter_map(|limit| limit.column));
    let weight = match (roles.weight.clone(), &limited[..]) {
        (Ok(weight), _) => Some(weight),
        (Err(_), &[only]) => {
            given.splice(..0, flagged.map(|amount| capacity(only, amount)));
            Some(only)
        }
        (Err((line, refusal)), _) if flagged.is_some() || (is_plain && limits.is_empty()) => {
            return fault!(line, "{refusal}");
        }
        (Err(_), _) => None,
    };
    let weight = weight.filter(|weight| numbers.contains(weight));
    let is_replaced = |column, relation| given.iter().any(|rule| rule.bounds(column, relation));
    let (mut stated, mut lack) = (Vec::new(), None);
    let in_force = Vec::from_iter(limits.iter().filter(|it| !is_replaced(it.column, it.relation)));
    for limit in &in_force {
        match assembly.file_bound(limit, &in_force) {
            Ok(rule) => stated.extend(rule),
            // A caller may yet give a capacity in its place.
            Err(trouble) if limit.is_capacity => lack = lack.or(Some(trouble)),
            Err((line, message)) => return fault!(line, "{message}"),
        }
    }
    let mut builder = Model::builder().items(assembly.body.items);
    let all = Vec::from_iter(
        own.iter().filter_map(|rule| rule.without(&is_replaced)).chain(given.iter().copied()),
    );
    stated.extend(assembly.rules(&all, rules, references, &mut builder)?);
    let is_bounded = |index| {
        limits.iter().any(|it| it.column == Some(index))
            || all.iter().any(|it| it.totalled() == Some(Some(index)))
    };
    let swept = all.iter().find_map(|it| {
        if let Resolved::Swept(column) = it {
            Some(assembly.name(*column).to_owned())
        } else {
            None
        }
    });
    let is_idle = weight.is_some_and(|weight| !is_bounded(weight));
    if is_idle && ((stated.is_empty() && swept.is_none()) || table.settings.weight_column.is_some())
    {
        lack = lack.or(Some((0, assembly.no_capacity())));
    }

    // If only other columns are limited, the weight column counts as unused.
    let mut used = Vec::from_iter(numbers.iter().chain(&texts).copied().chain(roles.quantity));
    used.retain(|&index| Some(index) == aim || Some(index) != weight || !is_idle || lack.is_some());
    let weight = if is_idle && lack.is_none() && limited.len() == 1 {
        limited.first().copied()
    } else {
        weight
    };
    roles.check(table, &assembly.body, weight, is_bounded)?;
    used.extend(roles.capacity.filter(|_| !assembly.body.capacity_varies));
    used.extend(numbers.iter().filter_map(|&index| table.unit_column(index)));
    let builder = match objective {
        Some((Sense::Maximize, column)) => builder.maximize(assembly.name(column)),
        Some((Sense::Minimize, column)) => builder.minimize(assembly.name(column)),
        None => builder,
    };
    let builder = stated.into_iter().fold(builder, ModelBuilder::rule);
    // The summary names the weight column only for a plain knapsack or where there is a capacity.
    let is_told = is_plain || flagged.is_some() || limits.iter().any(|limit| limit.is_capacity);
    let told = roles.describe(table, weight.filter(|_| is_told));
    let mut instance = assembly.finish(builder, told, weight, &used, &limits)?;
    (instance.lack, instance.swept, instance.model.may_round) = (lack, swept, is_plain);
    Ok(instance)
}

impl Assembly<'_> {
    /// The rule for a limit in the file, or `None` if it repeats an earlier one of `all`.
    fn file_bound(&mut self, limit: &StatedLimit, all: &[&StatedLimit]) -> Placed<Option<Rule>> {
        let mut amount_of = |limit: &StatedLimit| {
            let (labelled, measure) = self.body.labelled[limit.labelled].clone();
            let mut notes = Vec::new();
            let amount = self.amount(&measure?, limit.column, limit.relation, &mut notes);
            self.body.notes.extend(notes);
            match amount.map_err(|message| (labelled.line, message))? {
                amount if amount.is_negative() && limit.is_capacity => Err((
                    labelled.line,
                    format!("the capacity {} is negative", quoted(&labelled.text)),
                )),
                amount => Ok((amount, labelled)),
            }
        };
        let (amount, labelled) = amount_of(limit)?;
        let is_alike = |other: &&&StatedLimit| {
            (other.column, other.relation) == (limit.column, limit.relation)
        };
        if let Some(first) =
            all.iter().find(is_alike).filter(|first| first.labelled != limit.labelled)
        {
            let (first_amount, first_labelled) = amount_of(first)?;
            if first_amount == amount {
                return Ok(None);
            }
            let (first, second) = (first_labelled.describe(), labelled.describe());
            let setting = self.table.settings.advisor().capacity_setting();
            let name = quoted(self.name(limit.column));
            return Err((
                labelled.line,
                format!(
                    "the limit on {name} could be {first} or {second}; keep one, or give it to {setting} or as a bound"
                ),
            ));
        }
        if self.table.is_by_hand() {
            self.body.notes.push(format!(
                "{} from line {}",
                quoted(&labelled.label.text),
                labelled.line
            ));
        }
        Ok(Some(self.bound(limit.column, limit.relation, amount)))
    }

    fn no_capacity(&self) -> String {
        let others = listed(self.body.labelled.iter().map(|(labelled, _)| labelled.describe()));
        let others = if others.is_empty() { others } else { format!(", only {others}") };
        let setting = self.table.settings.advisor().capacity_setting();
        format!("it states no capacity{others}; give one to {setting}, such as 100 or 40%")
    }

    fn finish(
        self,
        mut builder: ModelBuilder,
        roles: Vec<String>,
        weight: Option<usize>,
        used: &[usize],
        limits: &[StatedLimit],
    ) -> Parsed<Instance> {
        let Self { table, numbers, mut body, .. } = self;
        let names = if body.has_names { body.texts.swap_remove(0) } else { Texts::default() };
        let (mut ignored, warnings) = unused::account(table, used, &body, &names);
        let unused = body
            .labelled
            .iter()
            .enumerate()
            .filter(|(at, _)| limits.iter().all(|it| it.labelled != *at));
        ignored.extend(distinct(unused.map(|(_, (labelled, _))| labelled.label.text.clone())));
        ignored.extend(table.other_keys.iter().cloned());

        let is_there = |name: &&String| {
            table.column_named(name, "").is_ok()
                || ignored.iter().any(|it| it.to_lowercase() == name.trim().to_lowercase())
        };
        if let Some(name) = table.settings.ignore.iter().find(|name| !is_there(name)) {
            let unused = listed(ignored.iter().map(|it| quoted(it)));
            return fault!(
                0,
                "there is no {} to ignore; those that are not used are: {unused}",
                quoted(name)
            );
        }

        let mut notes = table.notes.clone();
        notes.splice(1..1, roles);
        notes.extend(
            body.numbers.iter().find_map(|it| it.1.step).map(|step| format!("K is {step}")),
        );
        let mut scales = Vec::new();
        for ((_, name), (column, scale)) in numbers.into_iter().zip(body.numbers) {
            builder = builder.shared_numbers(name, Arc::new(column));
            scales.push(scale.shared());
        }
        if !body.quantities.is_empty() {
            builder = builder.quantities(body.quantities);
        }
        Ok(Instance {
            file: table.file.clone(),
            name: table.name.clone(),
            settings: table.settings.clone(),
            model: builder.build().map_err(|error| Fault::At(0, error.to_string()))?,
            names,
            scales,
            weight: weight.map(|weight| table.model_name(weight)),
            lack: None,
            swept: None,
            doubts: body.doubts,
            places: body.places,
            rows: body.rows,
            reading: distinct(notes.into_iter().chain(body.notes)).join(", "),
            warnings,
            ignored,
            table: None,
            used: used.into(),
            decimal_mark: body.decimal_mark,
        })
    }
}
