use rand::RngExt;

use super::build::{End, Envelope};
use super::relaxation::{Cursor, FractionalRest};
use crate::base::{total_value, total_weight};
use crate::presolve::{Merged, Open};
use crate::problem::greedy::Fractional;
use crate::run::Knobs;
use crate::testing::{Case, brute_force, for_seeds, no_limits, pick, subsets, with_run};

#[test]
fn the_relaxation_bounds_the_undecided_items_at_every_room() {
    for_seeds(3000, |random| {
        let case = Case::small(random);
        let mut items =
            Merged::new(&mut Open::new(case.items(), case.capacity), &no_limits()).unwrap().items;
        let mut relaxation = FractionalRest::new(&items, items.len());
        while !items.is_empty() {
            relaxation.remove(items.remove(random.random_range(0..items.len())).id);
            let mut rooms = [(); 3].map(|()| random.random_range(0..=case.capacity));
            rooms.sort_unstable();
            relaxation.cover(rooms[0], rooms[2]);
            for room in rooms {
                let bound = Cursor::new(&relaxation.segments, room).at(room).bound(room);
                assert_eq!(bound, Fractional::of_sorted(&items, room).dantzig_bound());
                assert!(bound >= brute_force(&items, room));
            }
        }
    });
}

#[test]
fn the_envelope_covers_every_selection_that_reaches_the_target() {
    let mut tighter = 0;
    for_seeds(4000, |random| {
        let case = Case::small(random);
        let mut open = Open::new(case.items(), case.capacity);
        let merged = Merged::new(&mut open, &no_limits()).unwrap();
        let (order, capacity) = (&merged.heaviest_first, merged.capacity);
        let optimum = brute_force(order, capacity);
        let target = optimum - pick(random, &[0, optimum / 50, optimum]);
        let reaching =
            Vec::from_iter(subsets(order, capacity).into_iter().filter(|it| it.2 >= target));
        let stretch_states = pick(random, &[1, 64]);
        with_run(Knobs { stretch_states, ..Knobs::default() }, 2, |run| {
            let mut opposite = None;
            for end in [End::Back, End::Front, End::Back] {
                let pieces = pick(random, &[1, 3, 30]);
                opposite =
                    Envelope::build(&merged, end, opposite.as_ref(), pieces, target, run).unwrap();
                let Some(envelope) = &opposite else { return };
                for (members, ..) in &reaching {
                    for place in 0..=order.len() {
                        let is_covered = |at: &usize| {
                            members >> at & 1 == 1 && (*at < place) == (end == End::Front)
                        };
                        let part =
                            Vec::from_iter((0..order.len()).filter(is_covered).map(|at| order[at]));
                        let bound =
                            envelope.profile(place).unwrap().bound(total_weight(&part) as u64);
                        assert!(bound >= Some(total_value(&part)), "{case:?}");
                    }
                }
                assert!(envelope.bound >= optimum, "{case:?}");
                tighter += usize::from(envelope.bound < merged.plain.bound());
            }
        });
    });
    assert!(tighter > 300);
}
