//! Turns rules whose columns have been read into a model's rules.

use super::fault::{Fault, Parsed, fault, quoted};
use super::gathered::Assembly;
use super::measure::Measure;
use super::rules::{self, Directory, Groups, Resolved, Totalled};
use super::settings::Blanks;
use super::stated::Rules;
use crate::model::{LinkKind, Relation};
use crate::{Decimal, ModelBuilder, Rule};

impl Assembly<'_> {
    /// The model's rules for `all`. Adds the columns of groups that they need to `builder`.
    pub fn rules(
        &mut self,
        all: &[Resolved<'_>],
        given: &Rules,
        references: Option<usize>,
        builder: &mut ModelBuilder,
    ) -> Parsed<Vec<Rule>> {
        let (mut stated, mut notes, count) = (Vec::new(), Vec::new(), self.body.items);
        let directory = std::cell::LazyCell::new(|| Directory::new(self.names(), count));
        for resolved in all {
            let mut groups = |column| {
                let groups = Groups::new(self.table, column, self.texts(column), given, all)?;
                notes.extend(groups.note());
                groups.add_to(builder);
                Parsed::Ok(groups)
            };
            let rule = match *resolved {
                Resolved::Total { column, relation, amount } => {
                    let is_capacity =
                        given.capacity.as_deref().is_some_and(|it| std::ptr::eq(it, amount));
                    let bounds = self.bounds(column, relation, amount, is_capacity, &mut notes)?;
                    stated.extend(bounds.into_iter().map(|it| self.with_unit(column, it)));
                    continue;
                }
                Resolved::TotalPer { column, groups: each, relation, amount } => {
                    groups(each)?;
                    let bounds = self.bounds(column, relation, amount, false, &mut notes)?;
                    let in_each =
                        |it: Rule| self.with_unit(column, it.in_each(self.table.model_name(each)));
                    stated.extend(bounds.into_iter().map(in_each));
                    continue;
                }
                Resolved::Swept(_) => continue,
                Resolved::Per { column, group, copies } => groups(column)?.per(group, copies)?,
                Resolved::Together(column) => {
                    groups(column).map(|_| Rule::together(self.table.model_name(column)))?
                }
                Resolved::Slots(column, slots) => groups(column)?.slots(slots)?,
                Resolved::Bins(column, sizes) => self.bins(column, sizes, &mut notes)?,
                Resolved::Require(item) => {
                    let advice = "mark the one that is required in a column of its own";
                    Rule::require([directory.only(item, advice)?]).named(format!("require {item}"))
                }
                Resolved::Forbid(item) => {
                    Rule::forbid(directory.items(item)?).named(format!("forbid {item}"))
                }
                Resolved::RequireColumn(column) => {
                    let items = rules::marked(self.texts(column), &self.table.title(column))?;
                    Rule::require(items)
                        .named(format!("require what {} marks", self.table.model_name(column)))
                }
                Resolved::Link(kind, name, names) => {
                    let (item, mut others) = (directory.item(name)?, directory.listed(names)?);
                    let words = format!("{name} {kind} {names}");
                    if others.is_empty() {
                        others.push(directory.item(names)?);
                    } else if others.contains(&item) {
                        return fault!(0, "in \"{words}\", an item {kind} itself; name another");
                    }
                    Rule::links(kind, others.into_iter().map(|other| (item, other))).named(words)
                }
                Resolved::LinkColumn(kind, column) => {
                    self.links(kind, column, &directory, references, &mut notes)?
                }
            };
            stated.push(rule);
        }
        self.body.notes.extend(notes);
        Ok(stated)
    }

    fn typed_amount(
        &self,
        (column, relation): (Totalled, Relation),
        measure: crate::Result<Measure>,
        notes: &mut Vec<String>,
    ) -> Parsed<Decimal> {
        let measure =
            measure.map_err(|error| format!("for {}, {error}", quoted(self.name(column))));
        let amount = measure.and_then(|measure| self.amount(&measure, column, relation, notes));
        amount.map_err(|message| Fault::At(0, message))
    }

    /// One bound for an amount, and one for each end of a range that `relation` covers.
    fn bounds(
        &self,
        column: Totalled,
        relation: Relation,
        amount: &str,
        is_capacity: bool,
        notes: &mut Vec<String>,
    ) -> Parsed<Vec<Rule>> {
        let mut sides = match rules::ends(amount) {
            Some(ends) => {
                Vec::from_iter([Relation::AtLeast, Relation::AtMost].into_iter().zip(ends))
            }
            None => vec![(relation, amount.into())],
        };
        sides.retain(|(side, text)| {
            [*side, Relation::Exactly].contains(&relation)
                && (!text.is_empty() || amount.len() <= 2)
        });
        let mut amounts = Vec::new();
        for (side, text) in &sides {
            let measure = if is_capacity { text.parse() } else { Measure::signed(text) };
            amounts.push(self.typed_amount((column, *side), measure, notes)?);
        }
        if !amounts.is_sorted() {
            return fault!(
                0,
                "the range {} holds nothing; give its lower end first",
                quoted(amount)
            );
        }
        let rule = |((side, _), amount)| Rule::total(self.name(column), side, amount);
        Ok(sides.into_iter().zip(amounts).map(rule).collect())
    }

    fn bins(&self, column: Totalled, list: &str, notes: &mut Vec<String>) -> Parsed<Rule> {
        let (entries, mut sizes) = (rules::repeated(list, |_| false)?, Vec::new());
        for same in entries.chunk_by(<&str>::eq) {
            let size = self.typed_amount((column, Relation::AtMost), same[0].parse(), notes)?;
            sizes.extend(same.iter().map(|_| size));
        }
        // A comma may have been meant as part of a number, as in 1,500 or 4,7GB.
        let is_bare = |text: &str| text.ends_with(|c: char| c.is_ascii_digit());
        let lightest = self.measured(column).spread()[0];
        let has_decimal_comma = self.measured(column).scale.has_decimal_comma;
        let is_one_number = |(pair, size): (&[&str], &Decimal)| {
            let digits = pair[1].bytes().take_while(u8::is_ascii_digit).count();
            let is_useless = size.to_f64() < lightest && pair[0].len() < 3 && digits == 3;
            is_bare(pair[0])
                && list.contains(&pair.join(","))
                && !list.contains(';')
                && (has_decimal_comma
                    || is_useless
                    || !is_bare(pair[1])
                    || (digits > 1 && pair[1].starts_with('0')))
        };
        if let Some((pair, _)) = entries.windows(2).zip(&sizes).find(|&it| is_one_number(it)) {
            let pair = quoted(&pair.join(","));
            return fault!(
                0,
                "{pair} may be one bin or two; part the bins with ; or give each its unit, and write numbers as 1500 or 4.7"
            );
        }
        Ok(self.with_unit(column, Rule::bins(self.name(column), sizes)))
    }

    /// The links that a column lists: by name or else, if they all match, by the `references` column.
    fn links(
        &self,
        kind: LinkKind,
        column: usize,
        by_name: &Directory<'_>,
        references: Option<usize>,
        notes: &mut Vec<String>,
    ) -> Parsed<Rule> {
        let (table, cells) = (self.table, self.texts(column));
        let (title, setting) =
            (table.title(column), table.settings.spell_text("name_column", "COLUMN"));
        // A spreadsheet counts its rows from 1 or 2, so numbers cannot be taken for indices from 0.
        let by_name = match self.names() {
            None if table.is_by_hand() => Err((0, "no column gives the items' names".into())),
            _ => by_name.pairs(cells),
        };
        let by_reference = references
            .map(|at| (at, Directory::new(Some(self.texts(at)), self.body.items).pairs(cells)));
        let is_settled = table.settings.is_accepted || table.settings.name_column.is_some();
        let is_asked = self.names().is_some() && !is_settled;
        let pairs = match (by_name, by_reference) {
            (Ok(pairs), Some((at, Ok(others)))) if pairs != others && is_asked => {
                let doubt =
                    format!("{title} may list the items' names or their {}", table.title(at));
                return fault!(0, "{doubt}; say which with {setting}");
            }
            (Ok(pairs), _) => pairs,
            (Err(_), Some((at, Ok(pairs)))) => {
                notes.push(format!("{title} lists items by {}", table.title(at)));
                pairs
            }
            (Err(fault), other) => {
                // The reading that got further is the one that was meant.
                let further = other.and_then(|it| it.1.err()).filter(|it| it.0 > fault.0);
                let (item, message) = further.unwrap_or(fault);
                let advice = match table.settings.blanks {
                    Some(Blanks::Skip) => "its row may have been left out for a blank".into(),
                    _ => format!("if the cells list another column's entries, use {setting}"),
                };
                return fault!(self.body.places.of(item).1, "in {title}, {message}; {advice}");
            }
        };
        Ok(Rule::links(kind, pairs)
            .named(format!("each item {kind} those in {}", table.model_name(column))))
    }
}
