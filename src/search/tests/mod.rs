#[cfg(feature = "generate")]
mod ablation;
#[cfg(feature = "generate")]
mod hard_sums;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rand::RngExt;

use super::envelope::{End, Envelope};
use super::expanding::Priced;
use super::goal::Goal;
use super::prepared::Prepared;
use super::relaxation::{Cursor, Relaxation};
use super::*;
use crate::base::{Item, Round, total_value, total_weight};
use crate::engines::cpu::{Cpu, all_levels};
use crate::platform::memory::Memory;
use crate::platform::{Watch, Workers};
use crate::presolve::{Open, Prices};
use crate::problem::greedy::Fractional;
use crate::solve::{Run, SearchRows};
use crate::testing::{Case, Random, brute_force, for_seeds, no_limits, pick, solver, subsets};
use crate::{Algorithm, Backend, Control, Decimal, Problem, Solver, Status};

/// Knobs under which a dozen items cross every boundary of the search.
pub(crate) fn tiny_knobs(random: &mut Random) -> Knobs {
    // The cores finish most small instances, so the rest is reached only without them.
    let cores = [Part::OpeningCore, Part::BriefCore, Part::Core];
    let off =
        [&cores[..random.random_range(0..=cores.len())], &[pick(random, &Part::ALL)]].concat();
    Knobs {
        quick_work: pick(random, &[0, 0, 1, 40]),
        off: 0,
        stretch_states: pick(random, &[1, 3, 64]),
        least_shared_words: pick(random, &[1, 1 << 17]),
        first_pieces: pick(random, &[1, 2, 16]),
        least_prunings: pick(random, &[2, 40]),
        envelope_bytes: pick(random, &[0, 1 << 20]),
        trail_bytes: pick(random, &[0, 200, 1 << 20]),
        least_dense_work: pick(random, &[0, u64::MAX, u64::MAX]),
        dense_eagerness: pick(random, &[1, 1000]),
        eager_sums: random.random_ratio(1, 4),
    }
    .without(off)
}

fn tiny_solver(random: &mut Random, builder: crate::SolverBuilder) -> Solver {
    let mut solver = builder.backend(Backend::Cpu).build().unwrap();
    solver.setup.cpu = Cpu::new(pick(random, &[1, 1, 1, 3]));
    solver.setup.cpu.level = pick(random, &all_levels());
    solver.setup.knobs = tiny_knobs(random);
    solver
}

pub(crate) fn with_context(knobs: Knobs, test: impl FnOnce(&Context<'_>)) {
    let (solver, control, memory) =
        (solver(Algorithm::Auto, Backend::Cpu), Control::new(), Memory::default());
    let (run, watch) =
        (Run::new(&solver.setup, &control).unwrap(), Watch::new(&control, None, None));
    test(&Context {
        watch: &watch,
        memory: &memory,
        workers: &solver.setup.cpu.workers,
        rows: &SearchRows(&run),
        knobs: &knobs,
    });
}

#[test]
fn every_route_matches_brute_force_up_to_the_64_bit_limits() {
    for_seeds(20_000, |random| {
        let case = Case::small(random);
        case.assert_solved_by(&tiny_solver(random, Solver::builder()), case.brute_force());
    });
}

#[test]
fn every_route_matches_the_reference_and_every_route_is_taken() {
    const ROUTES: [&str; 7] = [
        "recovering",
        "envelope of",
        "a count of",
        "hard sums",
        "over weights",
        "over values",
        "bitsets",
    ];
    let taken = Mutex::new(BTreeMap::new());
    let log = |line: &str| {
        ROUTES
            .iter()
            .filter(|route| line.contains(**route))
            .for_each(|route| *taken.lock().unwrap().entry(*route).or_insert(0) += 1);
    };
    for_seeds(4000, |random| {
        let range = pick(random, &[20, 400, 3000]);
        let case = Case::random(random, 40, range);
        let (solver, optimum) = (tiny_solver(random, Solver::builder()), case.reference());
        case.assert_solved_by(&solver, optimum);
        case.assert_solved_by(&Solver::new(), optimum);
        solver.solve_with(&case.problem(), &Control::new().on_log(log)).unwrap();
    });
    let taken = taken.into_inner().unwrap();
    assert!(taken.len() == ROUTES.len() && taken.values().all(|&count| count >= 10), "{taken:?}");
}

#[test]
fn a_stopped_search_has_a_true_bound() {
    let mut stopped = 0;
    for_seeds(8000, |random| {
        let case = Case::small(random);
        let (gap, work) = (pick(random, &[0.0, 0.0, 0.001, 0.1]), random.random_range(0..300));
        let solution = tiny_solver(random, Solver::builder().gap(gap).work_limit(work))
            .solve(&case.problem())
            .unwrap();
        let (optimum, value, bound) =
            (case.brute_force(), solution.value(), solution.upper_bound());
        assert!(
            value <= optimum && optimum <= bound && solution.is_optimal() == (value == bound),
            "{case:?}"
        );
        if solution.status() == Status::GapReached {
            assert!((bound - value) as f64 <= gap * value as f64);
        }
        stopped += usize::from(solution.status() == Status::WorkLimit);
    });
    assert!(stopped > 300);
}

#[test]
fn more_work_never_gives_a_worse_selection() {
    let (mut repaired, mut rose) = (0, 0);
    for_seeds(600, |random| {
        let (case, knobs) = (Case::random(random, 30, 2000), tiny_knobs(random));
        // Digits far below the grid make exact fills a hair too heavy, or just light enough.
        let mut dusted = |numbers: &[u64], is_dusted: bool| -> Vec<Decimal> {
            let dust = |random: &mut Random| pick(random, &[0, u8::from(is_dusted)]);
            let text = |number: &u64| format!("{}.{:030}", number % 1_000_000, dust(random));
            numbers.iter().map(text).map(|text| text.parse().unwrap()).collect()
        };
        let values = dusted(&case.values, case.capacity % 2 == 0);
        let weights = dusted(&case.weights, case.capacity % 3 != 0);
        let problem = Problem::from_decimals(values, weights, case.capacity.into()).unwrap();
        let mut best = Decimal::ZERO;
        for work in std::iter::successors(Some(0), |work| Some(work + work / 3 + 5)).take(26) {
            let mut solver = Solver::builder().work_limit(work).threads(1).build().unwrap();
            solver.setup.knobs = knobs;
            let is_repaired = AtomicBool::new(false);
            let log = |line: &str| {
                is_repaired.fetch_or(line.contains("round down"), Relaxed);
            };
            let solution = solver.solve_with(&problem, &Control::new().on_log(log)).unwrap();
            assert!(solution.value() >= best, "{solution:?} after {best}, at {work}");
            rose += usize::from(work > 0 && solution.value() > best);
            repaired += usize::from(is_repaired.load(Relaxed));
            best = solution.value();
        }
    });
    assert!(repaired > 200 && rose > 300, "{repaired} {rose}");
}

#[test]
fn threads_change_neither_selection_nor_status_when_memory_is_short() {
    let mut short = 0;
    for_seeds(200, |random| {
        let case = Case::random(random, 40, 1 << 24);
        let limit = random.random_range(20_000..100_000);
        let knobs = Knobs { stretch_states: 16, ..Knobs::default() };
        let outcomes = [1, 2, 9].map(|threads| {
            let builder = Solver::builder().threads(threads).memory_limit(limit);
            let mut solver = builder.work_limit(300_000).build().unwrap();
            solver.setup.knobs = knobs;
            let solution = solver.solve(&case.problem()).unwrap();
            (solution.status(), solution.selected().to_vec(), solution.stats().peak_bytes)
        });
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:?}");
        short += usize::from(outcomes[0].0 == Status::MemoryLimit);
    });
    assert!(short >= 10, "{short}");
}

#[test]
fn threads_do_not_change_the_selection() {
    for_seeds(300, |random| {
        let (case, knobs) = (Case::random(random, 60, 100_000), tiny_knobs(random));
        let selections = [1, 3].map(|threads| {
            let mut solver = Solver::builder()
                .backend(Backend::Cpu)
                .threads(threads)
                .work_limit(30_000)
                .build()
                .unwrap();
            solver.setup.knobs = Knobs { stretch_states: 32, ..knobs };
            solver.solve(&case.problem()).unwrap().selected().to_vec()
        });
        assert_eq!(selections[0], selections[1]);
    });
}

#[test]
fn the_relaxation_bounds_the_undecided_items_at_every_room() {
    for_seeds(3000, |random| {
        let case = Case::small(random);
        let mut items = Prepared::new(&mut Open::new(case.items(), case.capacity), &no_limits())
            .unwrap()
            .merged
            .items;
        let mut relaxation = Relaxation::new(&items, items.len());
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
        let prepared = Prepared::new(&mut open, &no_limits()).unwrap();
        let (order, capacity) =
            (prepared.heaviest_first(&no_limits()).unwrap(), prepared.merged.capacity);
        let optimum = brute_force(&order, capacity);
        let target = optimum - pick(random, &[0, optimum / 50, optimum]);
        let reaching =
            Vec::from_iter(subsets(&order, capacity).into_iter().filter(|it| it.2 >= target));
        let stretch_states = pick(random, &[1, 64]);
        with_context(Knobs { stretch_states, ..Knobs::default() }, |context| {
            let mut opposite = None;
            for end in [End::Back, End::Front, End::Back] {
                let pieces = pick(random, &[1, 3, 30]);
                opposite = Envelope::build(
                    &prepared,
                    (&order, end),
                    opposite.as_ref(),
                    pieces,
                    target,
                    context,
                )
                .unwrap();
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
                tighter += usize::from(envelope.bound < prepared.plain.bound());
            }
        });
    });
    assert!(tighter > 300);
}

#[test]
fn the_core_alone_finds_the_optimum_with_and_without_a_branch() {
    with_context(Knobs::default(), |context| {
        for_seeds(3000, |random| {
            // Enough items for scouts, several batches and linked traces.
            let is_small = random.random_ratio(9, 10);
            let case = if is_small { Case::small(random) } else { Case::random(random, 200, 60) };
            let mut open = Open::new(case.items(), case.capacity);
            let optimum = if is_small {
                brute_force(&open.items, open.capacity)
            } else {
                case.reference() - case.problem().items(Round::Down).weightless_value()
            };
            let target = (optimum - pick(random, &[0, optimum / 50, optimum])).min(u64::MAX - 1);
            let [mut plain_goal, mut goal] =
                [(); 2].map(|()| Goal::new(target, u64::MAX - 1, open.scale, 0.0));
            let plain = Prices::plain(&mut open.items, open.capacity);
            let priced =
                Priced { items: &open.items, capacity: open.capacity, plain: &plain, branch: None };
            let bound = expanding::search(priced, &mut plain_goal, u64::MAX, context).unwrap();
            plain_goal.tighten_bound(bound);
            branch::search(&mut open.items, open.capacity, &mut goal, u64::MAX, context).unwrap();
            for goal in [plain_goal, goal] {
                let ids = &goal.complete.as_ref().unwrap().ids;
                let taken =
                    Vec::from_iter(open.items.iter().filter(|it| ids.contains(&it.id)).copied());
                assert!(goal.is_met() && total_weight(&taken) <= open.capacity.into());
                assert_eq!((total_value(&taken), taken.len()), (optimum, ids.len()), "{case:?}");
            }
        })
    });
}

#[test]
fn bitsets_find_the_heaviest_subset() {
    for_seeds(1500, |random| {
        let range = pick(random, &[5, 200, 70_000, 300_000]);
        let case = Case::random(random, 12, range);
        let items: Vec<Item> =
            case.items().into_iter().map(|item| Item { value: item.weight, ..item }).collect();
        let workers = Workers::new(pick(random, &[1, 2, 5]));
        with_context(tiny_knobs(random), |context| {
            let context = &Context { workers: &workers, ..*context };
            assert_eq!(
                total_value(&bitset::solve(&items, case.capacity, context).unwrap()),
                brute_force(&items, case.capacity)
            );
        });
    });
}
