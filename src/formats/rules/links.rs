//! Finds the items that a rule names.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::words::{folded, is_placeholder};
use crate::formats::column::Texts;
use crate::formats::fault::{Parsed, fault, listed, quoted};

/// What parts the names in a cell. A name may hold a later separator if an earlier one is used.
/// The first two part the quoted names of a list in JSON or Python.
const SEPARATORS: [&str; 5] = ["\",", "',", ";", "\n", ","];

/// The items by name or, where there are no names, by index from 0.
pub(crate) struct Directory<'t> {
    names: Option<&'t Texts>,
    count: usize,
    /// The hash of each item's [folded] name, and that item, ascending.
    hashes: Vec<(u64, usize)>,
}

fn hash(name: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(folded(name))
}

impl<'t> Directory<'t> {
    pub fn new(names: Option<&'t Texts>, count: usize) -> Self {
        let mut hashes = Vec::from_iter(names.iter().flat_map(|it| it.iter()).map(hash).zip(0..));
        hashes.sort_unstable();
        Self { names, count, hashes }
    }

    /// The items with just this name or, if there are none, with one that is equal once folded.
    fn find(&self, name: &str) -> Vec<usize> {
        let (key, name_of) = (hash(name), |item| self.names.and_then(|it| it.get(item)));
        let from = &self.hashes[self.hashes.partition_point(|it| it.0 < key)..];
        let mut found = Vec::from_iter(from.iter().take_while(|it| it.0 == key).map(|it| it.1));
        let has_exact = found.iter().any(|&it| name_of(it) == Some(name));
        let is_alike = |other: &str| other == name || (!has_exact && folded(other) == folded(name));
        found.retain(|&it| !name.is_empty() && name_of(it).is_some_and(is_alike));
        found
    }

    /// The items with this name or, if there are no names, this index.
    pub fn items(&self, name: &str) -> Parsed<Vec<usize>> {
        let (found, count, shown) = (self.find(name.trim()), self.count, quoted(name));
        match (self.names, name.trim().parse()) {
            (None, Ok(index)) if index < count => Ok(vec![index]),
            (None, _) => fault!(
                0,
                "{shown} is not an index of {count} items from 0, and no column was taken for their names; say which is the name column"
            ),
            (Some(names), _) if found.is_empty() => {
                let lower = name.trim().to_lowercase();
                let like = Vec::from_iter(
                    names.iter().filter(|it| it.to_lowercase().contains(&lower)).take(5),
                );
                let like = if like.is_empty() { names.iter().take(5).collect() } else { like };
                let like = listed(like.into_iter().map(quoted));
                fault!(0, "no item is called {shown}; give a whole name, such as {like}")
            }
            _ => Ok(found),
        }
    }

    /// The one item with this name.
    pub fn item(&self, name: &str) -> Parsed<usize> {
        self.only(name, "give each a name of its own")
    }

    pub fn only(&self, name: &str, advice: &str) -> Parsed<usize> {
        match self.items(name)?[..] {
            [only] => Ok(only),
            ref all => fault!(0, "{} items are called {}; {advice}", all.len(), quoted(name)),
        }
    }

    /// The items that a cell lists.
    pub fn listed(&self, cell: &str) -> Parsed<Vec<usize>> {
        let bare = cell.trim_matches(|c: char| c.is_whitespace() || "[]\"'".contains(c));
        let whole = [cell.trim(), bare].into_iter().find(|name| !self.find(name).is_empty());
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
