//! Decides which column each limit in a file applies to, and whether it is upper or lower.

use super::fault::{Parsed, Placed, fault};
use super::headings::{Heading, MONEY, WEIGHT};
use super::labels::Labelled;
use super::numbers::read_alone;
use super::rules::{Resolved, Totalled};
use super::settings::Setting;
use super::table::{Origin, Table};
use super::units::{Dimension, Unit};
use super::vocabulary::Word;
use crate::model::{COUNT, Relation};

const COUNTED: &[&str] = &["item", "count", "number", "pick", "selection"];
const LOAD: &[&str] = &["load", "payload", "mass"];

pub(crate) struct StatedLimit {
    /// Its index among the labelled numbers.
    pub labelled: usize,
    pub column: Totalled,
    pub relation: Relation,
    /// Whether neither its label nor its place names a column, as with `Capacity: 50`.
    pub is_capacity: bool,
}

pub(crate) struct Finder<'a> {
    pub table: &'a Table,
    pub objective: Option<usize>,
    /// The weights' column, or why there is none.
    pub weight: &'a Placed<usize>,
    /// The rules that the caller gave, which replace the file's limits on the same side.
    pub given: &'a [Resolved<'a>],
}

impl Finder<'_> {
    /// The limits that `all` state, whether or not the caller replaces them.
    pub fn limits<'l>(&self, all: impl Iterator<Item = &'l Labelled>) -> Parsed<Vec<StatedLimit>> {
        let mut limits = Vec::new();
        for (place, labelled) in all.enumerate() {
            match self.limit(place, labelled) {
                Ok(limit) => limits.extend(limit),
                // A caller who gives that very number as a bound has said what it is for.
                Err(_) if self.is_given(labelled) => {}
                Err(column) => return fault!(labelled.line, "{}", self.refusal(labelled, column)),
            }
        }
        Ok(limits)
    }

    fn is_given(&self, labelled: &Labelled) -> bool {
        let number = |text| read_alone(text).map(|(number, _)| number);
        self.given.iter().any(|rule| match rule {
            Resolved::Total { amount, .. } => {
                number(amount).is_some() && number(amount) == number(&labelled.text)
            }
            _ => false,
        })
    }

    /// `Err(None)` if the column is unclear; `Err(Some(column))` if only upper or lower is unclear.
    fn limit(
        &self,
        place: usize,
        labelled: &Labelled,
    ) -> Result<Option<StatedLimit>, Option<usize>> {
        let (table, label) = (self.table, &labelled.label);
        if table.settings.ignores(&label.text) {
            return Ok(None);
        }
        let limit = |column, relation, is_capacity| {
            Ok(Some(StatedLimit { labelled: place, column, relation, is_capacity }))
        };
        if let (Origin::Layout, Ok(weight)) = (table.origin, self.weight) {
            return limit(Some(*weight), Relation::AtMost, true);
        }
        let mut amounts = table.amounts();
        // A capacity read from a column of its own does not limit that column.
        amounts.retain(|&it| {
            labelled.is_placed
                || labelled.column != Some(it)
                || table.heading(it) != Some(&label.text)
        });
        let under = labelled.column.filter(|column| amounts.contains(column));
        let placed = under.filter(|_| labelled.is_placed);
        let named = self.named(label, &amounts);
        let Some(relation) = label.side() else {
            // With no limit keyword it is a remark, unless it points at a column with no bound yet.
            let is_bounded =
                |&index: &usize| self.given.iter().any(|rule| rule.totalled() == Some(Some(index)));
            let column = named.or(placed).filter(|&index| Some(index) != self.objective);
            let is_total = matches!(label.word(), Some(Word::Total | Word::Mean));
            let open = column.filter(|index| !is_total && !is_bounded(index));
            return open.map_or(Ok(None), |index| Err(Some(index)));
        };
        let is_under_objective = placed.is_some() && placed == self.objective;
        let is_zero = read_alone(&labelled.text).is_some_and(|(number, _)| number.is_zero());
        // Under an ID column, the number is the row's ID and not a limit.
        let is_serial = labelled.column.is_some_and(|index| table.is_serial(index));
        let is_counted = |word: &str| {
            let names = table.header.headings.iter().enumerate();
            let mut texts = names.filter(|(index, _)| !amounts.contains(index));
            Heading::new(word).has_word(COUNTED)
                || texts.any(|(_, it)| it.fit(&[word.trim_end_matches('s')]).is_some())
        };
        let is_generic = |word: &str| {
            [WEIGHT, LOAD, MONEY].iter().any(|words| Heading::new(word).has_word(words))
        };
        match (named, placed) {
            _ if (is_under_objective && is_zero) || (is_serial && labelled.is_placed) => Ok(None),
            (Some(index), None) | (_, Some(index)) => limit(Some(index), relation, false),
            _ if labelled.is_placed && labelled.line > table.header.line => Err(None),
            _ if label.subject().all(is_generic) => {
                let column = self.meant_by(labelled, &amounts).ok_or(None)?;
                // Below the header, a number that follows its label also stands under a column.
                let rival = under.filter(|&index| index != column && Some(index) != self.objective);
                match rival {
                    Some(_) if labelled.line > table.header.line => Err(None),
                    _ => limit(Some(column), relation, relation == Relation::AtMost),
                }
            }
            _ if label.subject().all(is_counted) => limit(None, relation, false),
            _ => Err(None),
        }
    }

    /// The column whose heading is most like the label, unless several tie.
    fn named(&self, label: &Heading, amounts: &[usize]) -> Option<usize> {
        let merit = |&index: &usize| label.likeness(&self.table.header.headings[index]);
        let best = amounts.iter().map(merit).max().filter(|&best| best > 0)?;
        let mut found = amounts.iter().filter(|index| merit(index) == best);
        found.next().copied().filter(|_| found.next().is_none())
    }

    /// The column for a limit that names none: the weights', unless its unit says otherwise.
    fn meant_by(&self, labelled: &Labelled, amounts: &[usize]) -> Option<usize> {
        let (headings, weight) = (&self.table.header.headings, self.weight.as_ref().ok().copied());
        if self.table.settings.weight_column.is_some() {
            return weight;
        }
        let others = Vec::from_iter(amounts.iter().filter(|&&it| Some(it) != self.objective));
        let in_cell = read_alone(&labelled.text)
            .filter(|(_, affixes)| *affixes != Default::default())
            .and_then(|(_, affixes)| Unit::known(affixes.currency, affixes.word, None));
        let unit = labelled.label.unit.clone().or(in_cell).map(|unit| unit.dimension);
        let unit = unit.filter(|unit| unit.has_units() || matches!(unit, Dimension::Money(_)));
        let suits = |index: usize| match &unit {
            Some(unit) if unit.has_units() => headings[index].dimension().as_ref() == Some(unit),
            _ => headings[index].is_money() == (unit.is_some() || labelled.label.is_money()),
        };
        let suited = Vec::from_iter(others.iter().copied().filter(|index| suits(**index)));
        match (weight, &suited[..], &others[..]) {
            (Some(weight), ..) if suits(weight) => Some(weight),
            (_, [only], _) if weight.is_none() || unit.is_some() => Some(**only),
            // A budget beside both a weight and a price could be for either.
            (Some(_), [_, ..], _)
                if labelled.label.is_money()
                    && suited.iter().any(|it| self.table.could_bind(labelled, **it)) =>
            {
                None
            }
            (None, _, [only]) => Some(**only),
            _ => weight,
        }
    }

    fn refusal(&self, labelled: &Labelled, column: Option<usize>) -> String {
        let (table, found) = (self.table, labelled.describe());
        let advisor = table.settings.advisor();
        let bound =
            |method, column: &str| advisor.retry(&[Setting::bound(method, column, &labelled.text)]);
        let ignore = advisor.retry(&[Setting::text("ignore", &labelled.label.text)]);
        if let Some(index) = column {
            let (title, column) = (table.title(index), table.setting("", index).word);
            let [most, least] = ["at_most", "at_least"].map(|method| bound(method, &column));
            return format!(
                "{found} may be a limit on {title}, but does not say from which side; use `{most}` or `{least}`, or `{ignore}` if it is none"
            );
        }
        let side = labelled.label.side();
        let method = if side == Some(Relation::AtLeast) { "at_least" } else { "at_most" };
        let columns = table.amounts().into_iter().filter(|&index| Some(index) != self.objective);
        let columns = columns.take(4).map(|index| table.setting("", index).word);
        let bounds = columns.chain([COUNT.into()]).map(|it| format!("`{}`", bound(method, &it)));
        format!(
            "it is not clear which column {found} limits; use {}, or `{ignore}` if it limits none",
            Vec::from_iter(bounds).join(" or ")
        )
    }
}
