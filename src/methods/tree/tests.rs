//! Each bound against enumeration, and the searches against each other where that is too slow.

use rand::RngExt;

use super::bound::Bound;
use super::relaxation::{NO_ITEM, Relaxation};
use super::simplex::{Simplex, SimplexEnd};
use super::tighten::tighten_by_row;
use crate::Status;
use crate::lower::Form;
use crate::program::{Pick, Program, Range, Row, UNGROUPED};
use crate::proof::Proof;
use crate::run::Knobs;
use crate::strategy::route;
use crate::testing::{Random, for_seeds, no_limits, pick, with_run};

/// Its limits lie near the totals of one selection, which keeps the groups.
fn random_program(random: &mut Random, items: usize, most_copies: u64, scales: &[i128]) -> Program {
    let ranges = Vec::from_iter(
        (0..items).map(|_| Range { least: 0, most: random.random_range(1..=most_copies) }),
    );
    let near = Vec::from_iter(ranges.iter().map(|range| random.random_range(0..=range.most)));
    let column = |random: &mut Random| {
        let scale = pick(random, scales);
        let least = pick(random, &[0, 0, -scale]);
        Vec::from_iter((0..items).map(|_| random.random_range(least..=scale)))
    };
    let rows = Vec::from_iter((0..random.random_range(0..4)).map(|_| {
        let coefficients = column(random);
        let total = Program::sum(&coefficients, &near);
        let (least, most) = pick(
            random,
            &[
                (None, Some(total)),
                (Some(total), None),
                (Some(total - coefficients[0].abs()), Some(total)),
            ],
        );
        Row { coefficients, least, most }
    }));
    let count = pick(random, &[0, 2, items as u32 / 3]);
    let group_of = Vec::from_iter((0..items).map(|_| {
        Some(random.random_range(0..=count)).filter(|&group| group < count).unwrap_or(UNGROUPED)
    }));
    let groups = Vec::from_iter((0..count).map(|group| {
        let taken: u64 =
            near.iter().zip(&group_of).filter(|pair| *pair.1 == group).map(|pair| pair.0).sum();
        Range {
            least: taken.saturating_sub(pick(random, &[0, 0, 1])),
            most: taken + pick(random, &[0, 0, 1]),
        }
    }));
    Program { objective: column(random), rows, ranges, group_of, groups, ..Program::default() }
}

fn allowed_selections(program: &Program) -> Vec<Vec<u64>> {
    let all = std::iter::successors(Some(vec![0; program.len()]), |last| {
        let at = (0..last.len()).find(|&at| last[at] < program.ranges[at].most)?;
        Some([&vec![0; at][..], &[last[at] + 1], &last[at + 1..]].concat())
    });
    all.filter(|copies| program.allows(copies)).collect()
}

/// A counter's copies in a selection: its item's, or its group's negated.
fn copies_of(relaxation: &Relaxation, copies: &[u64], at: usize) -> i64 {
    match relaxation.origin[at] {
        NO_ITEM => -relaxation
            .members(relaxation.group_of[at] as usize)
            .skip(1)
            .map(|at| copies_of(relaxation, copies, at))
            .sum::<i64>(),
        item => copies[item as usize] as i64,
    }
}

#[test]
fn any_multipliers_give_a_true_bound_and_true_losses() {
    let mut tight = 0;
    for_seeds(1500, |random| {
        let program = random_program(random, 6, 2, &[2, 100, 1 << 50, 1 << 110]);
        let (relaxation, scales) = Relaxation::new(&program).unwrap();
        let (mut simplex, mut bound) = (Simplex::new(&relaxation), Bound::default());
        simplex.solve(&relaxation, f64::MIN, &no_limits()).unwrap();
        if random.random_bool(0.5) {
            let noise = pick(random, &[1e-3, 1.0, 1e12, f64::INFINITY]);
            simplex
                .multipliers
                .iter_mut()
                .for_each(|multiplier| *multiplier += noise * random.random_range(-1.0..1.0));
            (1..relaxation.groups()).for_each(|group| {
                simplex.keys[group] = random.random_range(relaxation.members(group)) as u32
            });
        }
        assert_ne!(
            bound.prove(&relaxation, &scales, &simplex, SimplexEnd::Infeasible),
            Some(false)
        );
        if bound.prove(&relaxation, &scales, &simplex, SimplexEnd::Bounded).is_none() {
            return;
        }
        for copies in allowed_selections(&program) {
            let value = Program::sum(&program.objective, &copies);
            assert!(value <= bound.value(&scales) && bound.spare(&scales, value) >= 0);
            tight += usize::from(value == bound.value(&scales));
            bound.visit_losses(&relaxation, &simplex.keys, |at, preference| {
                let start =
                    if preference.is_at_most { relaxation.most[at] } else { relaxation.least[at] };
                let steps = (copies_of(&relaxation, &copies, at) - start).abs();
                assert!(preference.loss * i128::from(steps) <= bound.spare(&scales, value));
            });
        }
    });
    assert!(tight > 200, "{tight}");
}

#[test]
fn tightening_keeps_every_selection() {
    let mut tightened = 0;
    for_seeds(1500, |random| {
        let program = random_program(random, 6, 2, &[2, 100, 1 << 110]);
        let (relaxation, mut changes) = (Relaxation::new(&program).unwrap().0, Vec::new());
        for side in (0..relaxation.rows).flat_map(|row| [(row, 1), (row, -1)]) {
            assert!(tighten_by_row(&relaxation, side, &mut Vec::new(), &mut changes));
        }
        tightened += changes.len();
        for copies in allowed_selections(&program) {
            assert!(changes.iter().all(|&(at, least, most)| (least..=most).contains(&copies_of(
                &relaxation,
                &copies,
                at
            ))));
        }
    });
    assert!(tightened > 200, "{tightened}");
}

/// These are large enough to be compacted, and to take rounds and small searches.
#[test]
fn the_tree_lists_what_partitioning_lists_and_a_stop_keeps_its_bound() {
    let mut stopped = 0;
    for_seeds(120, |random| {
        let (items, most_copies) = (random.random_range(20..70), pick(random, &[1, 1, 4]));
        let program = random_program(random, items, most_copies, &[30, 1000, 1 << 70]);
        let values = |proof: &Proof<'_, Pick>| Vec::from_iter(proof.selections().map(|it| it.0));
        let [mut pooled, mut parted, mut early] = [6, 6, 1].map(|top| program.proof(top, 0.0));
        with_run(Knobs::default(), 1, |run| {
            let solve = |part: &Program, proof: &mut Proof<'_, Pick>| {
                route::program(part, Form::Integer, proof, run)
            };
            solve(&program, &mut pooled).unwrap();
            super::rank(&program, &mut parted, run, &solve).unwrap();
            run.watch
                .allowing(1 << random.random_range(8..18), || solve(&program, &mut early))
                .unwrap();
        });
        assert_eq!(values(&pooled), values(&parted));
        assert!(early.bound() >= values(&pooled)[0]);
        stopped += usize::from(early.stop == Some(Status::WorkLimit));
    });
    assert!(stopped > 10, "{stopped}");
}
