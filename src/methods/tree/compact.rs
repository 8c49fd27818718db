//! Drops the variables that are fixed, so that deep nodes cost only what is left open.

use super::relaxation::{Relaxation, Scales};
use super::simplex::Simplex;

/// The same relaxation and basis, without the fixed variables that the basis can spare.
///
/// Their copies move into the bounds of the slacks. A group that is all fixed is dropped unchecked,
/// which can only let more through to the proof's own check.
pub(super) fn compact(
    relaxation: &Relaxation,
    simplex: &Simplex,
    scales: &Scales,
) -> (Relaxation, Simplex) {
    const DROPPED: u32 = u32::MAX;
    let mut places = vec![DROPPED; relaxation.len()];
    simplex.basis.basics.iter().for_each(|&at| places[at as usize] = 0);
    let mut small = Relaxation {
        rows: relaxation.rows,
        constant: relaxation.constant,
        ..Relaxation::default()
    };
    let mut small_simplex = Simplex::default();
    for (group, &key) in simplex.keys.iter().enumerate() {
        let members = relaxation.members(group);
        let is_open = |at: usize, places: &[u32]| relaxation.is_free(at) || places[at] != DROPPED;
        let is_live = group == 0 || members.clone().any(|at| is_open(at, &places));
        let slack = small.len();
        small.starts.extend(is_live.then_some(slack as u32));
        for at in members.clone() {
            let is_needed = at == members.start || at == key as usize || at <= relaxation.rows;
            let (copies, column) = (relaxation.least[at], relaxation.column(at));
            if is_live && (is_needed || is_open(at, &places)) {
                places[at] = small.len() as u32;
                small.push(
                    at as u32,
                    (copies, relaxation.most[at]),
                    relaxation.values[at],
                    column.iter().copied(),
                );
                small.float_values.push(relaxation.float_values[at]);
            } else if copies != 0 {
                small.constant += relaxation.values[at] * copies;
                let shifts = small.row_slacks().zip(column).map(|(at, each)| (at, -each * copies));
                for (at, shift) in shifts.chain(is_live.then_some((slack, copies))) {
                    small.least[at] += shift;
                    small.most[at] += shift;
                }
            }
        }
        small_simplex.keys.extend(is_live.then_some(places[key as usize]));
    }
    small.starts.push(small.len() as u32);
    small.float_rows.reserve(small.rows * small.len());
    for row in (0..small.rows).map(|row| relaxation.float_row(row)) {
        small.float_rows.extend(small.origin.iter().map(|&at| row[at as usize]));
    }
    small.add_float_bounds(scales);
    small_simplex.basis = simplex.basis.clone();
    small_simplex.basis.basics.iter_mut().for_each(|at| *at = places[*at as usize]);
    (small, small_simplex)
}
