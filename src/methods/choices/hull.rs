//! The linear relaxation of one choice from each group: the steps along the groups' convex hulls.

use std::cmp::Ordering;

use crate::base::{first_where, wide_product};

/// One way to fill a group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub weight: i128,
    pub value: i128,
    /// The name by which the caller knows it.
    pub id: u32,
}

/// A ratio of value to weight. Neither is negative, and the weight is not 0 unless the slope is
/// infinite.
#[derive(Clone, Copy)]
pub(super) struct Slope {
    pub value: i128,
    pub weight: i128,
}

/// Compares `a * b` with `c * d`, exactly.
#[inline]
pub(super) fn compare_products([a, b]: [i128; 2], [c, d]: [i128; 2]) -> Ordering {
    let short = |number: i128| i128::from(number as i64);
    if [a, b, c, d].into_iter().all(|number| number == short(number)) {
        return (short(a) * short(b)).cmp(&(short(c) * short(d)));
    }
    let (left, right) = (a.signum() * b.signum(), c.signum() * d.signum());
    let magnitude = |a: i128, b: i128| wide_product(a.unsigned_abs(), b.unsigned_abs());
    let order = magnitude(a, b).cmp(&magnitude(c, d));
    left.cmp(&right).then(if left < 0 { order.reverse() } else { order })
}

impl Slope {
    pub const FLAT: Self = Self { value: 0, weight: 1 };
    pub const UPRIGHT: Self = Self { value: 1, weight: 0 };

    fn between(from: &Choice, to: &Choice) -> Self {
        Self { value: to.value - from.value, weight: to.weight - from.weight }
    }

    pub fn compare(self, other: Self) -> Ordering {
        compare_products([self.value, other.weight], [other.value, self.weight])
    }

    /// Whether `room`, which may be negative, is worth `needed` at this slope.
    #[inline]
    pub fn pays(self, room: i128, needed: i128) -> bool {
        compare_products([room, self.value], [needed, self.weight]).is_ge()
    }

    /// The most that `room` pays for, where it is less than the slope's own weight.
    pub fn worth(self, room: i128) -> i128 {
        first_where(1, self.value + 1, |needed| !self.pays(room, needed)) - 1
    }
}

/// A move from one corner of a group's hull to the next.
#[derive(Clone, Copy)]
pub(super) struct HullStep {
    pub slope: Slope,
    pub group: u32,
    /// The places of the two corners in the group.
    pub from: u32,
    pub to: u32,
}

/// Keeps the choices that are worth more than all that weigh no more, lightest first, and adds their
/// hull's steps. Where there is one limit, the others are never needed.
pub(super) fn add_steps(group: u32, choices: &mut Vec<Choice>, steps: &mut Vec<HullStep>) {
    choices.sort_unstable_by_key(|choice| (choice.weight, -choice.value, choice.id));
    choices.dedup_by(|heavier, lighter| heavier.value <= lighter.value);
    let first = steps.len();
    for to in 1..choices.len() as u32 {
        let step = |from: u32| HullStep {
            slope: Slope::between(&choices[from as usize], &choices[to as usize]),
            group,
            from,
            to,
        };
        let mut next = step(to - 1);
        // Corners on a straight edge stay, since shorter steps fill the capacity better.
        while let Some(last) =
            steps[first..].last().filter(|last| last.slope.compare(next.slope).is_lt())
        {
            next = step(last.from);
            steps.pop();
        }
        steps.push(next);
    }
}
