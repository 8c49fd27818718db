//! Short steps that lead from any selection to any other (Lenstra, Lenstra and Lovász).
//!
//! Floats choose the moves, and whole numbers make them. A move swaps two steps or adds a multiple of
//! one to another, so whatever the floats choose, the steps still reach every selection.

use super::knapsack::Kind;
use crate::platform::Watch;

pub(crate) const MOST_KINDS: usize = 8;
pub(super) const WEIGHT: usize = MOST_KINDS;
pub(super) const VALUE: usize = MOST_KINDS + 1;
pub(super) const AXES: usize = MOST_KINDS + 2;

/// Two steps swap if that shortens the square of the earlier one's normal to this part.
const SWAP_GAIN: f64 = 0.9;
/// Each pass gains the digits of a float.
const MOST_PASSES: usize = 4;
/// In states, for each step.
const WORK_PER_MOVE: u64 = 8;

/// A selection or a change to one: a count for each kind, its weight and its value.
pub(super) type LatticePoint = [i128; AXES];
/// A point, in the widths of the region that is searched.
type Scaled = [f64; AXES];

/// `None`, here and below, means that the numbers or the work ran out.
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
    /// What is left of each step, at right angles to those before it.
    normals: Vec<Scaled>,
    widths: Scaled,
}

impl Lattice {
    /// One more copy of each kind.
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

    /// Makes the steps short for a region of these widths.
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

    /// Brings a point near 0, by the steps that have their normals.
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
