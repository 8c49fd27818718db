//! The groups that a column's cells put the items in.

use std::collections::HashMap;

use super::words::{copies, folded};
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
    pub fn new(table: &Table, column: usize, cells: &'t Texts, given: &Rules) -> Parsed<Self> {
        let (settings, title) = (&table.settings, table.title(column));
        let is_named =
            |wanted: &String| table.column_named(wanted, "").is_ok_and(|it| it == column);
        let (name, is_tagged) = (table.model_name(column), given.tags.iter().any(is_named));
        let mut this = Self { name, cells, is_tagged, groups: Vec::new(), places: HashMap::new() };
        for part in cells.iter().flat_map(|cell| parts(cell, is_tagged)) {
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
            this.groups.iter().find(lists_others).filter(|_| given.tags.is_empty())
        {
            let [each, whole] =
                [table.setting("tags", column), Setting::text("tags", "none")].map(retry);
            format!(
                "has {}, which lists another cell's group; use `{each}` to count the item in each, or `{whole}` to take such cells whole",
                quoted(cell)
            )
        } else if is_merged && cells.get(0) != Some("") && settings.blanks.is_none() {
            let apart = settings.retry("blanks", Blanks::Zero);
            format!(
                "names each group on one row only, and the rows under it may belong to it; fill them in, or use `{apart}` to leave them in no group"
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

    /// The rules that take `how_many` items from `group`, or from each. Adds labels to `builder`.
    pub fn rules(
        &self,
        group: Option<&str>,
        how_many: &str,
        builder: &mut ModelBuilder,
    ) -> Parsed<Vec<Rule>> {
        let how_many = copies(how_many)?;
        let unknown = |group: &str| {
            let known = listed(self.groups.iter().map(|group| quoted(group)));
            fault!(
                0,
                "{} has no group {}; give one such as {known}",
                quoted(&self.name),
                quoted(group)
            )
        };
        let wanted =
            group.map(|group| self.place(group).map_or_else(|| unknown(group), Ok)).transpose()?;
        let mut add_labels = |name: &str, only: Option<usize>| {
            let places = |cell| parts(cell, self.is_tagged).filter_map(|part| self.place(part));
            let label = |cell| places(cell).find(|&it| only.is_none_or(|only| it == only));
            builder.add_labels_once(
                name,
                self.cells.iter().map(|cell| label(cell).map_or("", |it| self.groups[it])),
            );
        };
        let of_one = |column: &str, place: usize| {
            Rule::in_group(column, self.groups[place], how_many.clone())
        };
        if !self.is_tagged {
            add_labels(&self.name, None);
            return Ok(vec![
                wanted.map_or(Rule::per(&self.name, how_many.clone()), |it| of_one(&self.name, it)),
            ]);
        }
        // An item has one label in a column, so each tag gets a column of its own.
        let tags = (0..self.groups.len()).filter(|&place| wanted.is_none_or(|it| it == place));
        let rule = |place: usize| {
            let column = format!("{} {}", self.name, self.groups[place]);
            add_labels(&column, Some(place));
            of_one(&column, place).named(of_one(&self.name, place).to_string())
        };
        Ok(tags.map(rule).collect())
    }
}

fn parts(cell: &str, is_tagged: bool) -> impl Iterator<Item = &str> {
    let parts = cell.split(move |c| is_tagged && SEPARATORS.contains(&c));
    parts.map(str::trim).filter(|part| !part.is_empty())
}
