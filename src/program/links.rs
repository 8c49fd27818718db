//! Links between items, as implications between *literals*: "this item is taken", or "it is not".

use super::linear::{Range, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Literal(pub u32);

impl Literal {
    pub fn new(item: usize, is_taken: bool) -> Self {
        Self(2 * item as u32 + u32::from(!is_taken))
    }

    pub fn taken(item: usize) -> Self {
        Self(2 * item as u32)
    }

    pub fn item(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_taken(self) -> bool {
        self.0.is_multiple_of(2)
    }

    pub fn holds(self, copies: u64) -> bool {
        (copies > 0) == self.is_taken()
    }

    /// Whether it holds for every selection within the ranges.
    pub fn is_fixed(self, ranges: &[Range]) -> bool {
        let Range { least, most } = ranges[self.item()];
        self.holds(least) && self.holds(most)
    }
}

impl std::ops::Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// The first literal implies the second.
pub(crate) type Link = [Literal; 2];

/// A row that every selection which keeps the link keeps. For 0/1 items it says no less.
pub(crate) fn link_row([from, to]: Link, ranges: &[Range]) -> Row {
    // One of `!from` and `to` holds. "Not taken" is worth 1 at no copies, and 0 at the most.
    let literals = [!from, to];
    let scale =
        |it: Literal| if it.is_taken() { 1 } else { i128::from(ranges[it.item()].most.max(1)) };
    let whole = scale(literals[0]) * scale(literals[1]);
    let (mut coefficients, mut least) = (vec![0; ranges.len()], whole);
    for literal in literals {
        coefficients[literal.item()] +=
            if literal.is_taken() { whole } else { -whole / scale(literal) };
        least -= if literal.is_taken() { 0 } else { whole };
    }
    Row { coefficients, least: Some(least), most: None }
}

/// The links and their contrapositives, in order of their first literals.
#[derive(Default)]
pub(crate) struct Implications {
    starts: Vec<u32>,
    implied: Vec<Literal>,
    /// The literals that imply any.
    sources: Vec<Literal>,
}

impl Implications {
    pub fn new(links: &[Link], items: usize) -> Self {
        let mut all =
            Vec::from_iter(links.iter().flat_map(|&[from, to]| [[from, to], [!to, !from]]));
        all.sort_unstable();
        all.dedup();
        let mut starts = vec![0; if links.is_empty() { 0 } else { 2 * items + 1 }];
        all.iter().for_each(|link| starts[link[0].0 as usize + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let sources = all.chunk_by(|a, b| a[0] == b[0]).map(|links| links[0][0]).collect();
        Self { starts, implied: all.iter().map(|link| link[1]).collect(), sources }
    }

    pub fn of(&self, literal: Literal) -> &[Literal] {
        let ends = self.starts.get(literal.0 as usize..literal.0 as usize + 2);
        ends.map_or(&[], |ends| &self.implied[ends[0] as usize..ends[1] as usize])
    }

    /// Narrows the ranges by all that the fixed items imply. False if that contradicts them.
    pub fn propagate(&self, ranges: &mut [Range]) -> bool {
        let fixed = self.sources.iter().copied().filter(|it| it.is_fixed(ranges));
        self.spread(fixed.collect(), ranges, &mut Vec::new())
    }

    /// The same for what the `fixed` literals imply. `undo` gets each item that changes, and its range before.
    pub fn spread(
        &self,
        mut fixed: Vec<Literal>,
        ranges: &mut [Range],
        undo: &mut Vec<(usize, Range)>,
    ) -> bool {
        while let Some(from) = fixed.pop() {
            for &to in self.of(from) {
                if (!to).is_fixed(ranges) {
                    return false;
                }
                if !to.is_fixed(ranges) {
                    let range = &mut ranges[to.item()];
                    undo.push((to.item(), *range));
                    if to.is_taken() {
                        range.least = 1
                    } else {
                        range.most = 0
                    }
                    fixed.push(to);
                }
            }
        }
        true
    }
}
