//! A program, and the test of whether a selection keeps its rules.

use super::linear::{Range, Row, UNGROUPED};
use super::links::{Link, Literal};
use super::pick::Pick;
use crate::assign::{Packing, Seating, pack};
use crate::platform::Watch;
use crate::proof::Proof;

/// A packing may take this much work, and an eighth of all the solve's so far. So a hard one holds
/// nothing up, and is decided when it comes up again later.
const LEAST_PACKING_WORK: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Bins {
    pub weights: Vec<i128>,
    pub sizes: Vec<i128>,
}

/// Maximise the objective. No range is empty, and no sum's magnitude can pass
/// [`MOST_TOTAL`](Self::MOST_TOTAL).
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub objective: Vec<i128>,
    /// Whether the model's objective has fractions. Only then may a knapsack round its values.
    pub has_fractions: bool,
    pub rows: Vec<Row>,
    pub ranges: Vec<Range>,
    /// Each item's place in `groups`. It is empty if they are.
    pub group_of: Vec<u32>,
    pub groups: Vec<Range>,
    pub links: Vec<Link>,
    // Taking more items never repairs a breach of `bins`, `seatings` or `overlaps`, so a search may
    // test what it has taken so far.
    pub bins: Option<Bins>,
    /// Slots for which the rows do not hold all of Hall's conditions.
    pub seatings: Vec<Seating>,
    /// Some items, and the most copies that may be taken of them together.
    pub overlaps: Vec<(Vec<u32>, u64)>,
    /// The last so many items only serve a search, and are no part of a selection.
    pub auxiliary: usize,
    /// If it is not empty, a tree branches first on the items whose entry is the greatest above 0.
    pub priorities: Vec<u8>,
}

impl Program {
    /// The limit on any sum. It leaves the searches some bits to add and subtract in.
    pub const MOST_TOTAL: i128 = 1 << 122;

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    pub fn group(&self, item: usize) -> Option<usize> {
        self.group_of.get(item).filter(|&&group| group != UNGROUPED).map(|&group| group as usize)
    }

    /// Each group's items.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.groups.len()];
        (0..self.len()).for_each(|item| _ = self.group(item).map(|it| members[it].push(item)));
        members
    }

    pub fn group_as_row(&self, group: usize) -> Row {
        Row::counting((0..self.len()).map(|it| self.group(it) == Some(group)), self.groups[group])
    }

    /// The fewest copies of each item.
    pub fn least(&self) -> Vec<u64> {
        self.ranges.iter().map(|range| range.least).collect()
    }

    /// Roughly the furthest from 0 that a sum can be.
    pub fn magnitude(&self, coefficients: &[i128]) -> f64 {
        let terms = coefficients.iter().zip(&self.ranges);
        terms.map(|(each, range)| each.abs() as f64 * range.most.max(1) as f64).sum()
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

    /// Whether it has a rule that [`Self::packing`] tests.
    pub fn has_placements(&self) -> bool {
        self.bins.is_some() || !self.seatings.is_empty() || !self.overlaps.is_empty()
    }

    /// Whether rows, ranges and groups are all its rules.
    pub fn is_linear(&self) -> bool {
        self.links.is_empty() && !self.has_placements()
    }

    /// A proof that knows nothing yet.
    pub fn proof(&self, wanted: usize, gap: f64) -> Proof<'static, Pick> {
        Proof::new(Self::span(&self.objective, &self.ranges), wanted, gap)
    }

    /// Offers `copies` to the proof, if they keep the rules. Returns their value if that is undecided.
    pub fn offer(
        &self,
        copies: &[u64],
        proof: &mut Proof<'_, Pick>,
        watch: &Watch<'_>,
    ) -> Option<i128> {
        let value = Self::sum(&self.objective, copies);
        if value < proof.improvement() || !self.allows(copies) {
            return None;
        }
        let own = &copies[..self.len() - self.auxiliary];
        match self.packing(own, watch) {
            Packing::Found(bins) => proof.offer(value, Pick::new(own).packed(bins)),
            Packing::Impossible => {}
            Packing::Undecided => return Some(value),
        }
        None
    }

    /// Offers each selection of a program that has the same items, and other rules or values.
    pub fn adopt(&self, other: &Proof<'_, Pick>, proof: &mut Proof<'_, Pick>, watch: &Watch<'_>) {
        other.selections().for_each(|it| _ = self.offer(&it.1.copies(self.len()), proof, watch));
    }

    /// Whether `copies` keep the rows, ranges, groups and links.
    pub fn allows(&self, copies: &[u64]) -> bool {
        let holds = |literal: Literal| literal.holds(copies[literal.item()]);
        self.rows.iter().all(|row| row.holds(Self::sum(&row.coefficients, copies)))
            && self.ranges.iter().zip(copies).all(|(range, &copies)| range.holds(copies))
            && self.groups.iter().zip(self.in_groups(copies)).all(|(range, it)| range.holds(it))
            && self.links.iter().all(|&[from, to]| !holds(from) || holds(to))
    }

    /// The copies that are taken from each group.
    pub fn in_groups(&self, copies: &[u64]) -> Vec<u64> {
        let mut taken = vec![0u64; self.groups.len()];
        for (item, &copies) in copies.iter().enumerate() {
            self.group(item).inspect(|&group| taken[group] = taken[group].saturating_add(copies));
        }
        taken
    }

    /// The bins of `copies`, if they keep the overlaps and have places in the slots and the bins.
    pub fn packing(&self, copies: &[u64], watch: &Watch<'_>) -> Packing {
        if !self.has_placements() {
            return Packing::Found(Box::default());
        }
        let taken = || copies.iter().copied().enumerate().filter(|it| it.1 > 0);
        let count: u64 = copies.iter().sum();
        let shares_little = |(items, most): &(Vec<u32>, u64)| {
            count <= *most || items.iter().map(|&item| copies[item as usize]).sum::<u64>() <= *most
        };
        let is_seated = |it: &Seating| it.seat(taken()).iter().flatten().count() as u64 == count;
        if !self.overlaps.iter().all(shares_little) || !self.seatings.iter().all(is_seated) {
            return Packing::Impossible;
        }
        let Some(Bins { weights, sizes }) = &self.bins else {
            return Packing::Found(Box::default());
        };
        let each =
            |(item, copies): (usize, u64)| std::iter::repeat_n(weights[item], copies as usize);
        let each = Vec::from_iter(taken().flat_map(each));
        let work = LEAST_PACKING_WORK + watch.work() / 8;
        watch.add_states((each.len() * sizes.len()) as u64 / 4).ok();
        let mut go_on = |steps| watch.add_states(2 * steps).is_ok();
        watch.allowing(work, || pack(sizes, &each, &mut go_on))
    }

    /// The program of the items that `ranges` leave free, with their places in this one. Links must have
    /// been propagated, and there may be no placements. `None` if the fixed items overfill a group.
    pub fn narrowed_to(&self, ranges: &[Range]) -> Option<(Self, Vec<usize>)> {
        let free = Vec::from_iter((0..self.len()).filter(|&item| ranges[item].width() > 0));
        let fixed =
            Vec::from_iter(ranges.iter().map(|it| if it.width() > 0 { 0 } else { it.least }));
        let row = |row: &Row| {
            let taken = Self::sum(&row.coefficients, &fixed);
            row.with(free.iter().map(|&item| row.coefficients[item]), taken)
        };
        let rest = |(&Range { least, most }, taken): (&Range, u64)| {
            Some(Range { least: least.saturating_sub(taken), most: most.checked_sub(taken)? })
        };
        let place = |it: Literal| free.binary_search(&it.item()).ok();
        let literal = |it: Literal| Some(Literal::new(place(it)?, it.is_taken()));
        let link = |&[from, to]: &Link| Some([literal(from)?, literal(to)?]);
        let narrowed = Self {
            objective: free.iter().map(|&item| self.objective[item]).collect(),
            rows: self.rows.iter().map(row).collect(),
            ranges: free.iter().map(|&item| ranges[item]).collect(),
            group_of: free.iter().filter_map(|&item| self.group_of.get(item).copied()).collect(),
            groups: self
                .groups
                .iter()
                .zip(self.in_groups(&fixed))
                .map(rest)
                .collect::<Option<_>>()?,
            links: self.links.iter().filter_map(link).collect(),
            ..Self::default()
        };
        Some((narrowed, free))
    }
}
