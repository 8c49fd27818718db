//! The groups that a column's cells put the items in.

use std::collections::HashMap;

use super::resolve::Resolved;
use super::words::{copies, folded, is_placeholder, repeated};
use crate::formats::column::Texts;
use crate::formats::fault::{Parsed, fault, listed, quoted};
use crate::formats::settings::{Blanks, Setting};
use crate::formats::stated::Rules;
use crate::formats::table::Table;
use crate::{ModelBuilder, Rule};

/// What stands between the groups that one cell lists.
const SEPARATORS: [char; 4] = [',', ';', '/', '|'];

pub(crate) struct Groups<'t> {
    /// The column's name in the model.
    name: String,
    cells: &'t Texts,
    is_tagged: bool,

    /// Each group as it is first spelled.
    groups: Vec<&'t str>,
    /// Each group's index in `groups`, by its [folded] name.
    places: HashMap<String, usize>,
}

impl<'t> Groups<'t> {
    pub fn new(
        table: &Table,
        column: usize,
        cells: &'t Texts,
        given: &Rules,
        all: &[Resolved<'_>],
    ) -> Parsed<Self> {
        let (settings, title) = (&table.settings, table.title(column));
        let tags =
            Vec::from_iter(given.tags.iter().chain(table.rules.iter().flat_map(|it| &it.tags)));
        let is_named =
            |wanted: &&String| table.column_named(wanted, "").is_ok_and(|it| it == column);
        let is_of_slots =
            all.iter().any(|it| matches!(it, Resolved::Slots(own, _) if *own == column));
        let are_whole = tags.iter().any(|it| it.eq_ignore_ascii_case("none"));
        let mut this = Self {
            name: table.model_name(column),
            cells,
            is_tagged: tags.iter().any(is_named) || (is_of_slots && !are_whole),
            groups: Vec::new(),
            places: HashMap::new(),
        };
        let is_tagged = this.is_tagged;
        let is_of_together =
            all.iter().any(|it| matches!(it, Resolved::Together(own) if *own == column));
        // Beside a plus, a dash is a sign. Otherwise it may stand for an empty cell.
        let may_be_empty = !are_whole && !cells.iter().any(|cell| cell == "+");
        let is_dash = |cell: &str| may_be_empty && ["-", "–", "—"].contains(&cell);
        for part in cells.iter().flat_map(|cell| parts(cell, is_tagged)) {
            if (is_of_together && is_placeholder(part))
                || (settings.blanks.is_some() && is_dash(part))
            {
                continue;
            }
            this.places.entry(folded(part)).or_insert_with(|| {
                this.groups.push(part);
                this.groups.len() - 1
            });
        }
        let lists_others = |group: &&&str| {
            group.contains(SEPARATORS) && parts(group, true).any(|it| this.place(it).is_some())
        };
        // A spreadsheet saves a merged cell on its first row alone.
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        let is_merged = filled == this.groups.len() && filled > 1 && filled < cells.iter().count();
        let retry = |setting| settings.advisor().retry(&[setting]);
        let trouble = if let Some(cell) =
            this.groups.iter().find(lists_others).filter(|_| tags.is_empty())
        {
            let [each, whole] =
                [table.setting("tags", column), Setting::text("tags", "none")].map(retry);
            format!(
                "has {}, which lists another cell's group; use `{each}` to count the item in each, or `{whole}` to take such cells whole",
                quoted(cell)
            )
        } else if is_merged && !is_of_slots && cells.get(0) != Some("") && settings.blanks.is_none()
        {
            let apart = settings.retry("blanks", Blanks::Zero);
            format!(
                "names each group on one row only, and the rows under it may belong to it; fill them in, or use `{apart}` to leave them in no group"
            )
        } else if let Some(dash) = this.groups.iter().find(|it| is_dash(it) && !is_of_slots) {
            let (apart, whole) =
                (settings.retry("blanks", Blanks::Zero), retry(Setting::text("tags", "none")));
            format!(
                "has {}, which may be a group or mean none; use `{apart}` to leave such items in no group, or `{whole}` if it is one",
                quoted(dash)
            )
        } else if let Some(cell) = this.groups.iter().find(|group| group.contains('\u{fffd}')) {
            format!(
                "has {}, which lost a letter and may equal another group; use {}",
                quoted(cell),
                settings.spell_text("encoding", "NAME")
            )
        } else {
            return Ok(this);
        };
        if settings.is_accepted { Ok(this) } else { fault!(0, "{title} {trouble}") }
    }

    fn place(&self, group: &str) -> Option<usize> {
        self.places.get(&folded(group)).copied()
    }

    pub fn note(&self) -> Option<String> {
        let empty = self.cells.iter().filter(|cell| cell.is_empty()).count();
        (empty > 0).then(|| format!("no {} for {empty} of the items", quoted(&self.name)))
    }

    /// Adds the column to `builder`.
    pub fn add_to(&self, builder: &mut ModelBuilder) {
        let groups = |cell| {
            parts(cell, self.is_tagged).filter_map(|part| Some(self.groups[self.place(part)?]))
        };
        builder.add_tags_once(&self.name, self.cells.iter().map(groups));
    }

    /// A group as the table first spells it.
    fn spelled(&self, group: &str) -> Parsed<&'t str> {
        if let Some(place) = self.place(group) {
            return Ok(self.groups[place]);
        }
        let known = listed(self.groups.iter().map(|group| quoted(group)));
        fault!(0, "{} has no group {}; give one such as {known}", quoted(&self.name), quoted(group))
    }

    /// The rule that takes `how_many` items from `group`, or from each.
    pub fn per(&self, group: Option<&str>, how_many: &str) -> Parsed<Rule> {
        Ok(match group {
            Some(group) => Rule::in_group(&self.name, self.spelled(group)?, copies(how_many)?),
            None => Rule::per(&self.name, copies(how_many)?),
        })
    }

    /// The rule for a list of slots, such as `QB,2xRB,RB/WR,any`.
    pub fn slots(&self, list: &str) -> Parsed<Rule> {
        let slot = |slot: &str| match self.spelled(slot) {
            Ok(group) => Ok(group.to_owned()),
            Err(_) if slot.eq_ignore_ascii_case("any") => Ok(slot.to_owned()),
            Err(_) => {
                let groups = slot.split(['/', '|']).map(|group| self.spelled(group));
                let advice = "a slot may also be any, or several groups as in A/B";
                match groups.collect::<Parsed<Vec<_>>>() {
                    Ok(groups) => Ok(groups.join("/")),
                    Err(fault) => fault!(0, "{}; {advice}", fault.message()),
                }
            }
        };
        let slots = repeated(list, |entry| self.place(entry).is_some())?;
        Ok(Rule::slots(&self.name, slots.into_iter().map(slot).collect::<Parsed<Vec<_>>>()?))
    }
}

fn parts(cell: &str, is_tagged: bool) -> impl Iterator<Item = &str> {
    // A list in JSON or Python comes as its text.
    let is_list = is_tagged && cell.starts_with('[') && cell.ends_with(']');
    let is_padding = move |c: char| c.is_whitespace() || (is_list && "[]\"'".contains(c));
    let parts = cell.split(move |c| is_tagged && SEPARATORS.contains(&c));
    parts.map(move |part| part.trim_matches(is_padding)).filter(|part| !part.is_empty())
}
