//! The Lagrangian bound, in integers.
//!
//! Every equation of a relaxation sums to 0, so taking any multiples of them off the objective changes
//! no selection's value. What is left gives each variable a *reduced cost*, and no selection is worth
//! more than each at its better bound. That holds for any multipliers, so rounding them is sound.
//! With the objective left out, a bound below 0 shows that there is no selection at all.

use super::relaxation::{Relaxation, Scales};
use super::simplex::{Simplex, SimplexEnd};

/// The multipliers' magnitudes and the objective's weight add up to less than `2^MULTIPLIER_BITS`.
/// A scaled total has 60 bits, and a bound adds at most five such products, so it fits an `i128`.
const MULTIPLIER_BITS: i32 = 62;
/// The reduced cost of a move that the group's equation forbids. Two of them can still be added.
pub(super) const FORBIDDEN: i128 = i128::MAX / 4;

#[derive(Clone, Default)]
pub(super) struct Bound {
    /// The objective counts `2^places` times in `total` and in the reduced costs.
    places: u32,
    total: i128,
    reduced: Vec<i128>,
    multipliers: Vec<i64>,
}

/// The bound at which the relaxation puts a variable, and the least cost of each step away from it.
#[derive(Clone, Copy)]
pub(super) struct Preference {
    pub is_at_most: bool,
    pub loss: i128,
}

impl Bound {
    /// Works out the bound for the multipliers of `simplex`. False if they prove that no selection
    /// is left, and `None` if they prove nothing.
    pub fn prove(
        &mut self,
        relaxation: &Relaxation,
        scales: &Scales,
        simplex: &Simplex,
        ending: SimplexEnd,
    ) -> Option<bool> {
        let weight = if ending == SimplexEnd::Bounded { scales.cost } else { 0.0 };
        let exact = || simplex.multipliers.iter().zip(&scales.rows).map(|(it, scale)| it * scale);
        let size = weight + exact().map(f64::abs).sum::<f64>();
        let factor = match ending {
            SimplexEnd::Infeasible => 2f64.powi(MULTIPLIER_BITS - 1) / size,
            SimplexEnd::Bounded => {
                let bits = (size / weight).to_bits() as i64 >> (f64::MANTISSA_DIGITS - 1);
                let places = i64::from(MULTIPLIER_BITS - 2) - (bits - i64::from(f64::MAX_EXP - 1));
                self.places = u32::try_from(places).ok().filter(|_| size.is_finite())?;
                (1u64 << self.places) as f64 / weight
            }
        };
        if !factor.is_finite() {
            return None;
        }
        self.multipliers.clear();
        self.multipliers.extend(exact().map(|multiplier| (multiplier * factor) as i64));
        let weight = if ending == SimplexEnd::Bounded { 1 << self.places } else { 0 };
        self.add_up(relaxation, &simplex.keys, weight);
        match ending {
            SimplexEnd::Bounded => Some(true),
            SimplexEnd::Infeasible => (self.total < 0).then_some(false),
        }
    }

    fn add_up(&mut self, relaxation: &Relaxation, keys: &[u32], weight: i64) {
        let Self { multipliers, reduced, .. } = self;
        let times = |a: i64, b: i64| i128::from(a) * i128::from(b);
        let raw = |at: usize| {
            let priced = relaxation.column(at).iter().zip(&*multipliers);
            priced.fold(times(relaxation.values[at], weight), |rest, (&each, &price)| {
                rest - times(each, price)
            })
        };
        reduced.resize(relaxation.len(), 0);
        let mut total = times(relaxation.constant, weight);
        for (group, &key) in keys.iter().enumerate() {
            // The group's own multiplier is the one that leaves its key no reduced cost.
            let of_key = raw(key as usize);
            for at in relaxation.members(group) {
                let (least, most) = (relaxation.least[at], relaxation.most[at]);
                reduced[at] = raw(at) - of_key;
                total += reduced[at] * i128::from(if reduced[at] > 0 { most } else { least });
            }
        }
        self.total = total;
    }

    /// An upper bound, in the program's units, on the selections whose reduced costs total `loss`
    /// or more.
    pub fn value_after(&self, scales: &Scales, loss: i128) -> i128 {
        scales.objective.undo((self.total - loss) >> self.places)
    }

    /// The gap from `target` up to the bound, in the units of reduced costs. It may be negative.
    pub fn spare(&self, scales: &Scales, target: i128) -> i128 {
        // No scaled value is this far from 0, so clamping changes no verdict.
        const BEYOND: i128 = 1 << 61;
        self.total - (scales.objective.up(target).clamp(-BEYOND, BEYOND) << self.places)
    }

    /// Calls `visit` with each free integer variable and its reduced cost.
    ///
    /// A group's variables add up to 0. With the others at their better bounds, the key makes up
    /// the rest. If that leaves it no room to fall, every step up is paid for by a step down of
    /// another, which costs at least the cheapest such step. The same holds the other way round.
    #[inline]
    pub fn visit_reduced_costs(
        &self,
        relaxation: &Relaxation,
        keys: &[u32],
        mut visit: impl FnMut(usize, Preference),
    ) {
        for (group, &key) in keys.iter().enumerate() {
            let (key, members) = (key as usize, relaxation.members(group));
            let members = members.start.max(relaxation.integers().start)..members.end;
            // What a step up, and a step down, costs the rest of the group.
            let mut extra = [0; 2];
            if group > 0 {
                let (mut key_copies, mut cheapest) = (0, [FORBIDDEN; 2]);
                for at in members.clone().filter(|&at| at != key) {
                    let is_at_most = self.reduced[at] > 0;
                    key_copies -=
                        if is_at_most { relaxation.most[at] } else { relaxation.least[at] };
                    let loss =
                        if relaxation.is_free(at) { self.reduced[at].abs() } else { FORBIDDEN };
                    let side = &mut cheapest[usize::from(!is_at_most)];
                    *side = loss.min(*side);
                }
                let is_stuck =
                    [key_copies <= relaxation.least[key], key_copies >= relaxation.most[key]];
                extra = [0, 1].map(|side| if is_stuck[side] { cheapest[side] } else { 0 });
                if relaxation.is_free(key) {
                    let is_at_most = is_stuck[1];
                    visit(key, Preference { is_at_most, loss: extra[usize::from(is_at_most)] });
                }
            }
            for at in members.filter(|&at| at != key && relaxation.is_free(at)) {
                let is_at_most = self.reduced[at] > 0;
                let loss = self.reduced[at].abs() + extra[usize::from(is_at_most)];
                visit(at, Preference { is_at_most, loss });
            }
        }
    }
}
