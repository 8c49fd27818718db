//! A model's named columns.

use std::collections::HashMap;
use std::sync::Arc;

use crate::problem::NumberColumn;

/// The groups that each item is in.
#[derive(Debug)]
pub(crate) struct Labels {
    /// In the order in which they first appear.
    pub groups: Vec<String>,
    /// Each item's places in `groups`, one item after another, and where each item's start.
    members: Vec<u32>,
    starts: Vec<usize>,
}

impl Labels {
    pub fn new(cells: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>) -> Self {
        let (mut this, mut places) =
            (Self { groups: Vec::new(), members: Vec::new(), starts: vec![0] }, HashMap::new());
        for (item, cell) in cells.into_iter().enumerate() {
            for label in cell.into_iter().filter(|it| !it.as_ref().is_empty()) {
                let place = places.get(label.as_ref()).copied().unwrap_or_else(|| {
                    places.insert(label.as_ref().to_owned(), this.groups.len() as u32);
                    this.groups.push(label.as_ref().into());
                    this.groups.len() as u32 - 1
                });
                let is_new = !this.members[this.starts[item]..].contains(&place);
                this.members.extend(is_new.then_some(place));
            }
            this.starts.push(this.members.len());
        }
        this
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, item: usize) -> &[u32] {
        &self.members[self.starts[item]..self.starts[item + 1]]
    }

    /// An item's labels, as one cell would list them.
    pub fn text(&self, item: usize) -> String {
        Vec::from_iter(self.of(item).iter().map(|&it| &*self.groups[it as usize])).join(", ")
    }

    /// Each group's items, ascending.
    pub fn items(&self) -> Vec<Vec<usize>> {
        let mut items = vec![Vec::new(); self.groups.len()];
        (0..self.len())
            .for_each(|item| self.of(item).iter().for_each(|&it| items[it as usize].push(item)));
        items
    }

    pub fn find(&self, label: &str) -> Option<usize> {
        self.groups.iter().position(|group| group == label)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Columns {
    pub numbers: Vec<(String, Arc<NumberColumn>)>,
    pub labels: Vec<(String, Arc<Labels>)>,
    /// `u64::MAX` is unlimited.
    pub quantities: Option<Arc<[u64]>>,
}

pub(super) fn find<'a, T>(columns: &'a [(String, Arc<T>)], name: &str) -> Option<&'a T> {
    columns.iter().find(|(other, _)| other == name).map(|(_, column)| &**column)
}
