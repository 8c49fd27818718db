//! A model's named columns.

use std::collections::HashMap;
use std::sync::Arc;

use crate::problem::NumberColumn;

/// The group that each item is in.
#[derive(Debug, Default)]
pub(crate) struct Labels {
    /// In the order in which they first appear.
    pub groups: Vec<String>,
    /// A place in `groups`, or `u32::MAX` for an item in none.
    pub of_items: Vec<u32>,
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(labels: I) -> Self {
        let (mut this, mut places) = (Self::default(), HashMap::from([(String::new(), u32::MAX)]));
        for label in labels {
            let label = label.as_ref();
            let place = places.get(label).copied().unwrap_or_else(|| {
                places.insert(label.into(), this.groups.len() as u32);
                this.groups.push(label.into());
                this.groups.len() as u32 - 1
            });
            this.of_items.push(place);
        }
        this
    }
}

impl Labels {
    /// An item's label.
    pub fn of(&self, item: usize) -> &str {
        self.groups.get(self.of_items[item] as usize).map_or("", |label| label)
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
