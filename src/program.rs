//! An integer program: what a model's rules come to in whole numbers.

use crate::proof::Proof;

/// The group of an item that is in none.
pub(crate) const UNGROUPED: u32 = u32::MAX;

/// How many copies may be taken, of an item or from a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub least: u64,
    pub most: u64,
}

impl Range {
    pub fn only(copies: u64) -> Self {
        Self { least: copies, most: copies }
    }

    pub fn width(self) -> u64 {
        self.most - self.least
    }
}

/// Limits on a sum over the items.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub coefficients: Vec<i128>,
    pub least: Option<i128>,
    pub most: Option<i128>,
}

/// Maximise the objective. No range is empty, and no sum's magnitude can pass
/// [`MOST_TOTAL`](Self::MOST_TOTAL).
#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub objective: Vec<i128>,
    /// Whether the model's objective has fractions. Only then may a knapsack round its values.
    pub has_fractions: bool,
    pub rows: Vec<Row>,
    pub ranges: Vec<Range>,
    /// Each item's place in `groups`. It is empty if they are.
    pub group_of: Vec<u32>,
    pub groups: Vec<Range>,
}

impl Program {
    /// It leaves the searches some bits to add and subtract in.
    pub const MOST_TOTAL: i128 = 1 << 122;

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    pub fn group(&self, item: usize) -> Option<usize> {
        self.group_of.get(item).filter(|&&group| group != UNGROUPED).map(|&group| group as usize)
    }

    pub fn sum(coefficients: &[i128], copies: &[u64]) -> i128 {
        coefficients.iter().zip(copies).map(|(each, &copies)| each * i128::from(copies)).sum()
    }

    /// The least and the most that a sum can be within `ranges`.
    pub fn span(coefficients: &[i128], ranges: &[Range]) -> (i128, i128) {
        coefficients.iter().zip(ranges).fold((0, 0), |(least, most), (each, range)| {
            let (a, b) = (each * i128::from(range.least), each * i128::from(range.most));
            (least + a.min(b), most + a.max(b))
        })
    }

    /// The number of 0/1 items that the quantities split into.
    pub fn bundle_count(&self) -> u64 {
        self.ranges.iter().map(|range| u64::from(u64::BITS - range.width().leading_zeros())).sum()
    }

    /// A proof that knows nothing yet.
    pub fn proof(&self, wanted: usize, gap: f64) -> Proof<'static, Pick> {
        Proof::new(Self::span(&self.objective, &self.ranges), wanted, gap)
    }

    /// Offers `copies` to the proof, if they keep the rules.
    pub fn offer(&self, copies: &[u64], proof: &mut Proof<'_, Pick>) {
        let value = Self::sum(&self.objective, copies);
        if value >= proof.improvement() && self.allows(copies) {
            proof.offer(value, Pick::new(copies));
        }
    }

    pub fn allows(&self, copies: &[u64]) -> bool {
        let is_kept = |row: &Row| {
            let sum = Self::sum(&row.coefficients, copies);
            row.least.is_none_or(|least| sum >= least) && row.most.is_none_or(|most| sum <= most)
        };
        let is_within =
            |(range, &copies): (&Range, &u64)| (range.least..=range.most).contains(&copies);
        let mut taken = vec![0u64; self.groups.len()];
        for (item, &copies) in copies.iter().enumerate() {
            self.group(item).inspect(|&group| taken[group] = taken[group].saturating_add(copies));
        }
        self.rows.iter().all(is_kept)
            && self.ranges.iter().zip(copies).all(is_within)
            && self.groups.iter().zip(&taken).all(is_within)
    }
}

/// A selection of a program: the items that are taken, ascending, and their copies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pick(Box<[(u32, u64)]>);

impl Pick {
    pub fn new(copies: &[u64]) -> Self {
        Self((0..).zip(copies.iter().copied()).filter(|&(_, copies)| copies > 0).collect())
    }

    pub fn copies(&self, items: usize) -> Vec<u64> {
        let mut all = vec![0; items];
        self.items().for_each(|(item, copies)| all[item] = copies);
        all
    }

    pub fn items(&self) -> impl Iterator<Item = (usize, u64)> {
        self.0.iter().map(|&(item, copies)| (item as usize, copies))
    }

    /// What it takes here, in the answer that is made of it, and in print.
    pub fn bytes(&self) -> u64 {
        3 * (size_of_val(&self.0[..]) + 512) as u64
    }
}
