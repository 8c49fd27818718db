//! Solves a few kinds of nearly equal density, in any number of copies, by Lenstra's lattice enumeration.
//!
//! The selections that fit and reach an aspiration level form a polytope that is long along every kind
//! but thin in some other direction. So change to a reduced basis, and branch on the coefficient of
//! its longest vector (*step*) first. Few of those *slices* meet the polytope, and so on within each.
//!
//! Each axis of a selection has a range, and so has any linear combination of the axes. One that
//! the remaining steps do not change bounds the coefficient of this step. Every such combination
//! gives a valid bound, so dropping one that overflows costs only time.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::knapsack::{Bundle, Counts, Finding, Knapsack};
use super::lattice::{AXES, Lattice, LatticePoint, MOST_KINDS, VALUE, WEIGHT, moved};
use super::lines::PriceAndBonus;
use super::shape::Sums;
use super::slope::Price;
use crate::base::gcd;
use crate::methods::Method;
use crate::platform::Watch;

/// After each aspiration level that is not reached, the next lies this many times as far below.
const GROWTH: i128 = 4;
/// The work, in states, of making one [`Sum`] and of testing one.
const WORK_PER_SUM: u64 = 48;
const WORK_PER_TEST: u64 = 4;

pub(crate) const NAME: &str = "slices of a lattice";

/// With few kinds this method is by far the likeliest to finish, so it gets most of the work.
pub(crate) fn method<'a>(sums: &Rc<Sums<'a>>) -> Option<Method<'a, Counts>> {
    let method = sums.rounds(NAME, 8, |sums, proof, work| {
        sums.take(proof, search(&sums.knapsack, (0, proof.target()), work, &sums.run.watch));
        Ok(())
    });
    method.filter(|_| sums.knapsack.kinds.len() <= MOST_KINDS)
}

/// The best selection of at least this weight and value, or the best that this much work finds.
pub(crate) fn search(
    knapsack: &Knapsack,
    (least_weight, target): (i128, i128),
    work: u64,
    watch: &Watch<'_>,
) -> Finding {
    let (apex, mut basis) = (Apex::new(knapsack, least_weight), Lattice::new(&knapsack.kinds));
    let (mut counts, mut target, mut bound, mut gap) = (None, target, apex.most[VALUE], 0);
    let ended = watch.allowing(work, || {
        while target <= bound {
            let level = target.max(bound - gap);
            match apex.find(level, &mut basis, watch)? {
                Some(point) => {
                    let found = point[..knapsack.kinds.len()].iter().map(|&count| count as u64);
                    (counts, target) = (Some(found.collect()), point[VALUE] + 1);
                    gap = (bound - target) / 2;
                }
                None => (bound, gap) = (level - 1, GROWTH * (gap + 1)),
            }
        }
        Some(())
    });
    Finding { counts, is_exhaustive: ended.is_some() }
}

/// The LP solution, from which the polytope widens as the aspiration level falls.
struct Apex {
    /// The copies that it takes whole.
    start: LatticePoint,
    /// Each axis's upper limit: the quantities, the capacity and Dantzig's bound.
    most: LatticePoint,
    least_weight: i128,
    /// For each kind, the reduced cost of all its copies.
    losses: Vec<f64>,
    weight_per_value: Option<Price>,
}

impl Apex {
    fn new(knapsack: &Knapsack, least_weight: i128) -> Self {
        let ((counts, cut), line) = (knapsack.fractional(), PriceAndBonus::at_break(knapsack));
        let (mut start, mut most, mut losses) = ([0; AXES], [0; AXES], Vec::new());
        for (kind, copies) in knapsack.everything().into_iter().enumerate() {
            (start[kind], most[kind]) = (counts[kind].into(), copies.into());
            losses.push(line.gain(&knapsack.item(Bundle { kind, copies })).abs() as f64);
        }
        (start[WEIGHT], start[VALUE]) = (knapsack.weight(&counts), knapsack.value(&counts));
        most[WEIGHT] = knapsack.capacity;
        most[VALUE] = start[VALUE] + line.slope.times(most[WEIGHT] - start[WEIGHT]);
        let cut = cut.map(|index| knapsack.kinds[index]);
        Self {
            start,
            most,
            least_weight,
            losses,
            weight_per_value: cut.map(|it| Price::new(it.weight, it.value)),
        }
    }

    /// A selection that reaches `level`, if there is one. The outer `None` means overflow or no work left.
    fn find(
        &self,
        level: i128,
        basis: &mut Lattice,
        watch: &Watch<'_>,
    ) -> Option<Option<LatticePoint>> {
        let (start, most, spare) = (self.start, self.most, self.most[VALUE] + 1 - level);
        // Each unit of unused capacity lowers Dantzig's bound by at least the break item's density.
        let unused = self.weight_per_value.map_or(most[WEIGHT], |slope| slope.times(spare));
        let mut least = [0; AXES];
        (least[WEIGHT], least[VALUE]) = ((most[WEIGHT] - unused).max(self.least_weight), level);

        let share = |axis| self.losses.get(axis).map_or(1.0, |loss| (spare as f64 / loss).min(1.0));
        let width = |axis: usize| 1.0 + (most[axis] - least[axis]) as f64 * share(axis);
        basis.reduce(std::array::from_fn(width), watch)?;
        // Start from a lattice point near the polytope, so that the sums stay small.
        let mut apex = start;
        (apex[WEIGHT], apex[VALUE]) = (most[WEIGHT], most[VALUE]);
        let near = moved(basis.shortened(moved(start, -1, &apex)?)?, 1, &apex)?;
        Region { least, most }.descend(near, &levels(&basis.steps, watch)?, watch)
    }
}

struct Region {
    least: LatticePoint,
    most: LatticePoint,
}

impl Region {
    fn descend(
        &self,
        point: LatticePoint,
        levels: &[SliceLevel],
        watch: &Watch<'_>,
    ) -> Option<Option<LatticePoint>> {
        let Some((level, below)) = levels.split_last() else {
            let is_inside =
                |axis: usize| (self.least[axis]..=self.most[axis]).contains(&point[axis]);
            return Some((0..AXES).all(is_inside).then_some(point));
        };
        watch.add_states(WORK_PER_TEST * level.sums.len() as u64).ok()?;
        // The middle slices are the widest.
        for count in from_the_middle(self.counts(&point, level)?) {
            if let Some(found) = self.descend(moved(point, count, &level.step)?, below, watch)? {
                return Some(Some(found));
            }
        }
        Some(None)
    }

    /// The range of coefficients of the level's step that can lead from `point` into the region.
    fn counts(&self, point: &LatticePoint, level: &SliceLevel) -> Option<RangeInclusive<i128>> {
        let (down, up) = (moved(self.least, -1, point)?, moved(self.most, -1, point)?);
        let reach = |sum: &Sum, [against, with]: [&LatticePoint; 2]| {
            sum.total(|axis| if sum.weights[axis] < 0 { against[axis] } else { with[axis] })
        };
        let first = |(sum, rate): &(Sum, i128)| {
            Some(reach(sum, [&up, &down])?.checked_add(rate - 1)?.div_euclid(*rate))
        };
        let last = |(sum, rate): &(Sum, i128)| Some(reach(sum, [&down, &up])?.div_euclid(*rate));
        let sums = level.sums.iter();
        Some(sums.clone().filter_map(first).max()?..=sums.filter_map(last).min()?)
    }
}

fn from_the_middle(range: RangeInclusive<i128>) -> impl Iterator<Item = i128> {
    let (first, last) = range.clone().into_inner();
    let middle = first + last.saturating_sub(first) / 2;
    let turns =
        (0i128..).map(move |turn| middle + if turn % 2 == 0 { -turn } else { turn + 1 } / 2);
    range.zip(turns).map(|(_, count)| count)
}

/// A linear combination of axes.
#[derive(Clone, Copy)]
struct Sum {
    weights: LatticePoint,
    /// A bit for each axis that has gone into it.
    axes: usize,
}

impl Sum {
    fn total(&self, place: impl Fn(usize) -> i128) -> Option<i128> {
        let mut terms = self.weights.iter().enumerate().filter(|(_, weight)| **weight != 0);
        terms.try_fold(0i128, |sum, (axis, weight)| {
            sum.checked_add(weight.checked_mul(place(axis))?)
        })
    }

    /// The combination of two sums that a step does not change, given the rate at which it changes each.
    fn cancelling((a, rate_a): &(Self, i128), (b, rate_b): &(Self, i128)) -> Option<Self> {
        let common = gcd([*rate_a, *rate_b]);
        let weights = moved([0; AXES], rate_b / common, &a.weights)?;
        let weights = moved(weights, -rate_a / common, &b.weights)?;
        let common = Some(gcd(weights)).filter(|&common| common > 0)?;
        Some(Self { weights: weights.map(|weight| weight / common), axes: a.axes | b.axes })
    }
}

/// A step, and the sums that it raises and no earlier step changes, each with its rate.
struct SliceLevel {
    step: LatticePoint,
    sums: Vec<(Sum, i128)>,
}

/// Fourier and Motzkin's elimination. A sum that cancels `k` steps needs at most `k + 1` axes, and
/// one with more says nothing new (Chernikov).
fn levels(steps: &[LatticePoint], watch: &Watch<'_>) -> Option<Vec<SliceLevel>> {
    let of_axis = |axis: usize| Sum {
        weights: std::array::from_fn(|other| (other == axis).into()),
        axes: 1 << axis,
    };
    let mut sums = Vec::from_iter((0..steps.len()).chain([WEIGHT, VALUE]).map(of_axis));
    let mut levels = Vec::new();
    for (cancelled, &step) in (1..).zip(steps) {
        let mut raised = Vec::new();
        for sum in std::mem::take(&mut sums) {
            match sum.total(|axis| step[axis]) {
                Some(0) => sums.push(sum),
                Some(rate) => raised.extend(
                    moved([0; AXES], rate.signum(), &sum.weights)
                        .and_then(|weights| Some((Sum { weights, ..sum }, rate.checked_abs()?))),
                ),
                None => {}
            }
        }
        let mut is_made = [false; 1 << AXES];
        for (at, a) in raised.iter().enumerate().filter(|_| cancelled < steps.len()) {
            for b in &raised[..at] {
                let axes = a.0.axes | b.0.axes;
                if axes.count_ones() as usize <= cancelled + 1 && !is_made[axes] {
                    watch.add_states(WORK_PER_SUM).ok()?;
                    sums.extend(Sum::cancelling(a, b).inspect(|_| is_made[axes] = true));
                }
            }
        }
        levels.push(SliceLevel { step, sums: raised });
    }
    Some(levels)
}
