//! Reduces a basis of the lattice of selections (Lenstra, Lenstra and Lovász). Its vectors are *steps*.
//!
//! Floats choose the operations, and integers carry them out. Each swaps two steps or adds a
//! multiple of one to another, so whatever the floats choose, the steps remain a basis.

use super::knapsack::Kind;
use crate::platform::Watch;

pub(crate) const MOST_KINDS: usize = 8;
pub(super) const WEIGHT: usize = MOST_KINDS;
pub(super) const VALUE: usize = MOST_KINDS + 1;
pub(super) const AXES: usize = MOST_KINDS + 2;

/// The δ of Lovász's condition: two steps swap if that shrinks the earlier squared normal below this share.
const SWAP_GAIN: f64 = 0.9;
/// The most passes of size reduction. Each gains about as many digits as a float holds.
const MOST_PASSES: usize = 4;
/// The work of one round of reduction, in states for each earlier step.
const WORK_PER_MOVE: u64 = 8;

/// A selection or a change to one: a count for each kind, its weight and its value.
pub(super) type LatticePoint = [i128; AXES];
/// A point with each axis divided by the width of the region that is searched.
type Scaled = [f64; AXES];

/// `point + times * step`. Here and below, `None` means overflow or that the work ran out.
pub(super) fn moved(
    mut point: LatticePoint,
    times: i128,
    step: &LatticePoint,
) -> Option<LatticePoint> {
    for (place, change) in point.iter_mut().zip(step).filter(|(_, change)| **change != 0) {
        *place = place.checked_add(times.checked_mul(*change)?)?;
    }
    Some(point)
}

pub(super) struct Lattice {
    /// Shortest first, so the last ones cross the region in the fewest slices.
    pub steps: Vec<LatticePoint>,
    /// The Gram-Schmidt vectors of the steps.
    normals: Vec<Scaled>,
    widths: Scaled,
}

impl Lattice {
    /// The standard basis: each step is one more copy of one kind.
    pub fn new(kinds: &[Kind]) -> Self {
        let step = |(index, kind): (usize, &Kind)| {
            let mut step = [0; AXES];
            (step[index], step[WEIGHT], step[VALUE]) = (1, kind.weight, kind.value);
            step
        };
        let steps = kinds.iter().enumerate().map(step).collect();
        Self { steps, normals: Vec::new(), widths: [1.0; AXES] }
    }

    fn scaled(&self, point: &LatticePoint) -> Scaled {
        std::array::from_fn(|axis| point[axis] as f64 / self.widths[axis])
    }

    /// Reduces the basis, in the norm that divides each axis by its width.
    pub fn reduce(&mut self, widths: Scaled, watch: &Watch<'_>) -> Option<()> {
        self.widths = widths;
        self.normals.clear();
        while let Some(&step) = self.steps.get(self.normals.len()) {
            let at = self.normals.len();
            watch.add_states(WORK_PER_MOVE * at as u64).ok()?;
            self.steps[at] = self.shortened(step)?;
            let (mut normal, mut before_last) = (self.scaled(&self.steps[at]), 0.0);
            for earlier in &self.normals {
                before_last = dot(&normal, &normal);
                normal = less(normal, along(&normal, earlier), earlier);
            }
            if self.normals.last().is_some_and(|last| before_last < SWAP_GAIN * dot(last, last)) {
                self.steps.swap(at - 1, at);
                self.normals.pop();
            } else {
                self.normals.push(normal);
            }
        }
        Some(())
    }

    /// Brings a point near 0 with the steps reduced so far, by Babai's nearest plane method.
    pub fn shortened(&self, mut point: LatticePoint) -> Option<LatticePoint> {
        for _ in 0..MOST_PASSES {
            let (before, mut rest) = (point, self.scaled(&point));
            for (step, normal) in self.steps.iter().zip(&self.normals).rev() {
                let times = along(&rest, normal).round();
                if times != 0.0 {
                    point = moved(point, -times as i128, step)?;
                    rest = less(rest, times, &self.scaled(step));
                }
            }
            if point == before {
                break;
            }
        }
        Some(point)
    }
}

fn dot(a: &Scaled, b: &Scaled) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn along(point: &Scaled, direction: &Scaled) -> f64 {
    dot(point, direction) / dot(direction, direction)
}

fn less(point: Scaled, times: f64, direction: &Scaled) -> Scaled {
    std::array::from_fn(|axis| point[axis] - times * direction[axis])
}
