//! Finds the items that a rule on pairs names.

use std::collections::HashMap;

use super::words::{folded, is_placeholder, items_called};
use crate::formats::column::Texts;
use crate::formats::fault::{Parsed, fault, quoted};

/// What parts the names in a cell. A name may hold a later separator if an earlier one is used.
/// The first two part the quoted names of a list in JSON or Python.
const SEPARATORS: [&str; 5] = ["\",", "',", ";", "\n", ","];

/// The items by name or, where there are no names, by index from 0.
pub(crate) struct Directory<'t> {
    names: Option<&'t Texts>,
    count: usize,
    /// The items under each name as it is written, and once [folded].
    items: [HashMap<String, Vec<usize>>; 2],
}

impl<'t> Directory<'t> {
    pub fn new(names: Option<&'t Texts>, count: usize) -> Self {
        let mut items = [HashMap::<_, Vec<_>>::new(), HashMap::new()];
        for (item, name) in names.iter().flat_map(|it| it.iter()).enumerate() {
            items[0].entry(name.into()).or_default().push(item);
            items[1].entry(folded(name)).or_default().push(item);
        }
        Self { names, count, items }
    }

    fn find(&self, name: &str) -> Option<&[usize]> {
        let found = self.items[0].get(name).or_else(|| self.items[1].get(&folded(name)));
        found.filter(|_| !name.is_empty()).map(Vec::as_slice)
    }

    /// The one item with this name.
    pub fn item(&self, name: &str) -> Parsed<usize> {
        let search = || items_called(self.names, self.count, name);
        match self.find(name.trim()).map_or_else(search, |found| Ok(found.into()))?[..] {
            [only] => Ok(only),
            ref several => fault!(
                0,
                "{} items are called {}; give each a name of its own",
                several.len(),
                quoted(name)
            ),
        }
    }

    /// The items that a cell lists.
    pub fn listed(&self, cell: &str) -> Parsed<Vec<usize>> {
        let bare = cell.trim_matches(|c: char| c.is_whitespace() || "[]\"'".contains(c));
        let whole = [cell.trim(), bare].into_iter().find(|name| self.find(name).is_some());
        match (whole, SEPARATORS.iter().find(|it| bare.contains(**it))) {
            (Some(name), _) => Ok(vec![self.item(name)?]),
            _ if is_placeholder(bare) => Ok(Vec::new()),
            (None, Some(separator)) => {
                let parts = bare.split(separator).map(|part| self.listed(part));
                Ok(parts.collect::<Parsed<Vec<_>>>()?.concat())
            }
            (None, None) => Ok(vec![self.item(bare)?]),
        }
    }

    /// Each item with each other that its cell lists, or the first item at fault.
    pub fn pairs(&self, cells: &Texts) -> Result<Vec<(usize, usize)>, (usize, String)> {
        let mut pairs = Vec::new();
        for (item, cell) in cells.iter().enumerate() {
            let others = self.listed(cell).map_err(|fault| (item, fault.message()))?;
            // A cell may list a whole set that the item itself is in.
            pairs.extend(others.into_iter().filter(|&it| it != item).map(|it| (item, it)));
        }
        Ok(pairs)
    }
}
