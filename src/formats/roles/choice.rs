//! Chooses which column is the value, the weight, the name and the quantity.

use super::refusal;
use crate::Sense;
use crate::formats::body::Body;
use crate::formats::fault::{Parsed, Placed, fault};
use crate::formats::headings::{Fit, QUANTITY, VALUE, WEIGHT, best_fits};
use crate::formats::rules::{Resolved, Totalled};
use crate::formats::settings::Setting;
use crate::formats::table::{Origin, Table};
use crate::model::Relation;

/// Headings of a name column, best first, since a table may have both a name and an id.
const NAMES: [&str; 5] = ["name", "item", "label", "title", "id"];
const MAIN_ROLES: [(&str, &str, &[&str]); 2] =
    [("value", "value_column", VALUE), ("weight", "weight_column", WEIGHT)];
/// A column with one of these words may hold each row's total for all its copies.
const LINE_TOTAL: &[&str] = &["amount", "total", "subtotal", "sum", "extended"];

pub(crate) struct Roles {
    /// The value column. `None` if an objective is stated.
    pub value: Option<usize>,
    /// The weight column, or the error to raise if one is needed.
    pub weight: Placed<usize>,
    pub name: Option<usize>,
    pub quantity: Option<usize>,
    /// A column that may hold the capacity, once or in every row.
    pub capacity: Option<usize>,
    /// The value and weight columns, where the heading matches only loosely, as `Team size` does.
    guesses: [Option<usize>; 2],
    is_quantity_guessed: bool,
}

/// The columns whose headings best match `names`. Loose matches and ties favour numeric columns.
fn by_heading(
    table: &Table,
    names: &[&str],
    is_free: impl Fn(usize) -> bool,
) -> Option<(Fit, Vec<usize>)> {
    let is_numeric = |&index: &usize| table.samples()[index].is_numeric;
    let (fit, mut found) = best_fits(&table.header.headings, names, is_free)?;
    if fit == Fit::Among || (found.len() > 1 && found.iter().any(is_numeric)) {
        found.retain(is_numeric);
    }
    (!found.is_empty()).then_some((fit, found))
}

/// `Some(None)` if the setting says that there is no such column.
fn given(table: &Table, setting: &Option<String>, what: &str) -> Parsed<Option<Option<usize>>> {
    let column = |wanted: &str| {
        (!wanted.eq_ignore_ascii_case("none")).then(|| table.column_named(wanted, what)).transpose()
    };
    setting.as_deref().map(column).transpose()
}

/// Assigns the roles. `is_plain` means no objective and no rules, so a value column is required.
pub(crate) fn choose(
    table: &Table,
    objective: Option<(Sense, Totalled)>,
    rules: &[Resolved<'_>],
    [is_plain, lacks_objective]: [bool; 2],
) -> Parsed<Roles> {
    let (settings, headings, line) = (&table.settings, &table.header.headings, table.header.line);
    if (objective.is_some() || lacks_objective) && settings.value_column.is_some() {
        return fault!(0, "it has both a value column and another objective, or none; give one");
    }
    let name = given(table, &settings.name_column, "name column")?;
    let quantity = given(table, &settings.quantity_column, "quantity column")?;
    let [value, weight] = [0, 1].map(|role| {
        let what = format!("{} column", MAIN_ROLES[role].0);
        settings.main_columns()[role].map(|wanted| table.column_named(wanted, &what)).transpose()
    });
    let named = [value?.or(objective.and_then(|(_, column)| column)), weight?];
    let is_free = |index: usize| {
        ![name, quantity].contains(&Some(Some(index)))
            && !table.is_ignored(index)
            && rules.iter().all(|rule| rule.labels() != Some(index))
    };
    let mut found = [0, 1].map(|role| match named[role] {
        Some(index) => Some((Fit::Exact, vec![index])),
        None => {
            by_heading(table, MAIN_ROLES[role].2, |it| is_free(it) && !named.contains(&Some(it)))
        }
    });
    // The objective may be the weight too, as when cost is minimised under a budget.
    if found[1].is_none() && objective.is_some() {
        found[1] = by_heading(table, WEIGHT, is_free);
    }
    let guesses = found.each_ref().map(|found| match found {
        Some((Fit::Among, found)) => found.first().copied(),
        _ => None,
    });
    let candidates = found.map(|found| found.map_or(Vec::new(), |(_, indices)| indices));
    let amounts = || {
        let mut amounts = table.amounts();
        let is_capacity =
            |at: usize| headings[at].is_capacity() && table.samples()[at].distinct == 1;
        amounts.retain(|&index| is_free(index) && !is_capacity(index));
        amounts
            .extend(named.iter().flatten().filter(|it| !amounts.contains(it)).collect::<Vec<_>>());
        amounts
    };
    // A lone numeric column is both value and weight, unless another has numbers in unknown units.
    let lone = || {
        let is_other = table.samples().iter().any(|it| it.is_measured && !it.is_numeric);
        let [lone] = amounts()[..] else { return None };
        (!is_other && candidates.iter().flatten().all(|&index| index == lone)).then_some(lone)
    };
    let are_apart = candidates[0] != candidates[1] || !named.contains(&None) || objective.is_some();
    let role = |role: usize| match candidates[role][..] {
        [only] if are_apart => Ok(only),
        _ => lone().ok_or_else(|| (line, refusal::message(table, &candidates, &amounts()))),
    };
    let is_exact = |index| {
        rules.iter().any(|rule| matches!(rule, Resolved::Total { column, relation: Relation::Exactly, .. } if *column == Some(index)))
    };
    let value = match role(0) {
        _ if objective.is_some() || lacks_objective => None,
        Ok(value) => Some(value).filter(|&value| !is_exact(value)),
        Err((line, refusal)) if is_plain || candidates[0].len() > 1 => {
            return fault!(line, "{refusal}");
        }
        Err(_) => None,
    };
    let weight = role(1);

    let is_totalled = |index: usize| {
        [named[0], value, weight.as_ref().ok().copied()].contains(&Some(index))
            || rules.iter().any(|rule| rule.totalled() == Some(Some(index)))
    };
    if quantity.flatten().is_some_and(|index| [named[0], value, named[1]].contains(&Some(index))) {
        return fault!(line, "the quantity's column is also the value's or the weight's");
    }
    let is_spare = |index| is_free(index) && !is_totalled(index);
    let (fit, counted) = quantity.map_or_else(
        || by_heading(table, QUANTITY, is_spare).unwrap_or((Fit::Exact, Vec::new())),
        |column| (Fit::Exact, Vec::from_iter(column)),
    );
    let may_hold_totals =
        (0..headings.len()).any(|it| is_totalled(it) && headings[it].has_word(LINE_TOTAL));
    let is_quantity_guessed =
        quantity.is_none() && (fit == Fit::Among || counted.len() > 1 || may_hold_totals);
    let is_spare = |index| is_spare(index) && !counted.contains(&index);
    let capacity =
        (0..headings.len()).find(|&index| is_spare(index) && headings[index].is_capacity());
    let capacity = capacity.filter(|_| table.origin != Origin::Frame);
    let first_number = (0..headings.len()).find(|&it| is_totalled(it)).unwrap_or(headings.len());
    let name = name.unwrap_or_else(|| {
        // A column of groups may name the items too, if it is called a name.
        let is_label = |index| {
            rules.iter().any(|rule| {
                rule.labels() == Some(index) && !matches!(rule, Resolved::LinkColumn(..))
            })
        };
        guess_name(table, first_number, |index| is_spare(index) && Some(index) != capacity)
            .or_else(|| called_a_name(table, is_label))
    });
    Ok(Roles {
        value,
        weight,
        name,
        quantity: counted.first().copied(),
        capacity,
        guesses,
        is_quantity_guessed,
    })
}

fn called_a_name(table: &Table, is_free: impl Fn(usize) -> bool) -> Option<usize> {
    let called = |name: &str| {
        let found = best_fits(&table.header.headings, &[name], &is_free);
        found.filter(|(fit, _)| name == NAMES[0] || *fit == Fit::Exact)
    };
    NAMES.into_iter().find_map(called).map(|(_, found)| found[0])
}

/// Picks a column headed as a name, or else the most distinct text column, or else an identifier.
/// Text before the numbers is preferred, since what follows is more often a note.
fn guess_name(
    table: &Table,
    first_number: usize,
    is_free: impl Fn(usize) -> bool,
) -> Option<usize> {
    if table.origin == Origin::Layout {
        return None;
    }
    let (headings, samples) = (&table.header.headings, || table.samples());
    let tells_apart = |index: usize| {
        let most = samples().iter().map(|sample| sample.filled).max().unwrap_or(0);
        is_free(index) && 2 * samples()[index].distinct > most
    };
    let is_text = |&index: &usize| {
        tells_apart(index) && !samples()[index].is_numeric && !samples()[index].is_date
    };
    let merit = |&index: &usize| (samples()[index].distinct, !headings[index].is_serial());
    let texts = (0..if table.header.line == 0 { headings.len() } else { first_number }).rev();
    let text = || texts.filter(is_text).max_by_key(merit).filter(|_| table.origin != Origin::Json);
    let reference =
        || (0..headings.len()).find(|&it| headings[it].is_reference() && tells_apart(it));
    let is_unique =
        |&at: &usize| samples()[at].is_usual && samples()[at].distinct == samples()[at].filled;
    let later =
        || (0..headings.len()).find(|at| is_text(at) && is_unique(at) && !table.is_aside(*at));
    called_a_name(table, &is_free).or_else(text).or_else(reference).or_else(later)
}

impl Roles {
    /// Refuses a guessed role that an unused column could also fill, or a doubtful quantity column.
    pub fn check(
        &self,
        table: &Table,
        body: &Body,
        weight: Option<usize>,
        is_bounded: impl Fn(usize) -> bool,
    ) -> Parsed<()> {
        let retry = |setting| format!("`{}`", table.settings.advisor().retry(&[setting]));
        let line = table.header.line;
        if table.settings.is_accepted {
            return Ok(());
        }
        for (role, column) in [self.value, weight].into_iter().enumerate() {
            let Some(guess) = self.guesses[role].filter(|&guess| Some(guess) == column) else {
                continue;
            };
            let is_rival = |&it: &usize| {
                ![self.value, weight, self.quantity, self.capacity, self.name].contains(&Some(it))
                    && !is_bounded(it)
                    && !table.is_aside(it)
            };
            let rivals = Vec::from_iter(
                (0..table.samples().len())
                    .filter(|&it| table.samples()[it].is_measured)
                    .filter(is_rival)
                    .take(5),
            );
            // A rule that names the column has left no doubt that it is meant.
            if !rivals.is_empty()
                && (role == 0
                    || !is_bounded(guess)
                    || body.labelled.len() + table.settings.capacity.iter().count() > 0)
            {
                let (what, method, _) = MAIN_ROLES[role];
                let choices = [guess]
                    .into_iter()
                    .chain(rivals.clone())
                    .map(|it| retry(table.setting(method, it)));
                let (title, others) = (table.title(guess), table.titles(rivals));
                let advice = Vec::from_iter(choices).join(" or ");
                return fault!(
                    line,
                    "{title} only contains our word for the {what}, which could also be {others}; use {advice}"
                );
            }
        }
        match self
            .quantity
            .filter(|_| self.is_quantity_guessed && body.quantities.iter().any(|&it| it != 1))
        {
            Some(index) => {
                let [copies, once] = [
                    table.setting("quantity_column", index),
                    Setting::text("quantity_column", "none"),
                ]
                .map(retry);
                fault!(
                    line,
                    "{} may or may not be the most copies of each item; use {copies} if it is, or {once} to take each row once at most",
                    table.title(index)
                )
            }
            None => Ok(()),
        }
    }

    pub fn describe(&self, table: &Table, weight: Option<usize>) -> Vec<String> {
        let is_known =
            table.origin == Origin::Layout && table.settings.main_columns() == [None, None];
        let main = match self.value == weight {
            true => vec![("value and weight", weight)],
            false => vec![("value", self.value), ("weight", weight)],
        };
        let all = main.into_iter().chain([("name", self.name), ("quantity", self.quantity)]);
        let describe = |(role, index): (&str, Option<usize>)| {
            Some(format!("{role} from {}", table.title(index?)))
        };
        all.filter(|_| !is_known).filter_map(describe).collect()
    }
}
