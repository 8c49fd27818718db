//! Each bound against enumeration, and the searches against each other where that is too slow.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rand::RngExt;

use super::bound::Bound;
use super::relaxation::{NO_ITEM, Relaxation};
use super::simplex::{Simplex, SimplexEnd};
use super::tighten::tighten_by_row;
use crate::Status;
use crate::lower::Form;
use crate::methods::{Cost, Method};
use crate::program::{Bins, Literal, Pick, Program, Range, Row, UNGROUPED};
use crate::proof::Proof;
use crate::run::{Knobs, Run};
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

/// An integer variable's copies in a selection: its item's, or its group's negated.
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
            assert!(value <= bound.value_after(&scales, 0) && bound.spare(&scales, value) >= 0);
            tight += usize::from(value == bound.value_after(&scales, 0));
            bound.visit_reduced_costs(&relaxation, &simplex.keys, |at, preference| {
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

/// A larger program of one of the shapes that a method is made for.
fn shaped_program(random: &mut Random) -> Program {
    let (shape, items) = (random.random_range(0..10), random.random_range(14..26));
    let most_copies = pick(random, &[1, 1, 3]);
    let mut program = random_program(random, items, most_copies, &[30, 1000]);
    let numbers = |random: &mut Random, count: usize, most: i128| {
        Vec::from_iter((0..count).map(|_| random.random_range(1..=most)))
    };
    let knapsack = |random: &mut Random, count: usize| {
        let coefficients = numbers(random, count, 100);
        let most = Some(coefficients.iter().sum::<i128>() / pick(random, &[2, 4]));
        let (objective, ranges) =
            (numbers(random, count, 100), vec![Range { least: 0, most: 1 }; count]);
        Program {
            objective,
            rows: vec![Row { coefficients, least: None, most }],
            ranges,
            ..Program::default()
        }
    };
    let pairs = |random: &mut Random, count: usize, links: usize| {
        let pairs =
            (0..links).map(|_| [(); 2].map(|()| Literal::taken(random.random_range(0..count))));
        Vec::from_iter(pairs.filter(|it| it[0] != it[1]))
    };
    match shape {
        0 => program.rows.iter_mut().take(2).for_each(|row| {
            (row.least, row.most) = (row.most.or(row.least), row.most.or(row.least))
        }),
        1 => {
            program.objective.iter_mut().for_each(|it| *it = *it % 9 * 1_000_000_000_000 + *it % 7)
        }
        2 => {
            let coefficients = Vec::from_iter(
                program.objective.iter().map(|it| (it.abs() % 20 + 1) * 100 - it % 3),
            );
            let total = Some(coefficients.iter().step_by(2).sum());
            program.rows.truncate(1);
            program.rows.push(Row { coefficients, least: total, most: total });
        }
        3 => {
            program = knapsack(random, 30);
            program.links = pairs(random, 30, 120).into_iter().map(|[a, b]| [a, !b]).collect();
        }
        4 => {
            program = knapsack(random, 110);
            program.links = pairs(random, 110, 105);
        }
        5 => {
            program = knapsack(random, 12);
            let sizes = numbers(random, 4, 130);
            program.rows[0].most = Some(sizes.iter().sum());
            program.bins = Some(Bins { weights: program.rows[0].coefficients.clone(), sizes });
        }
        6 => {
            let Program { objective, rows, .. } = knapsack(random, 7);
            let in_bin = |(bin, size)| {
                let coefficients = (0..21)
                    .map(|item| i128::from(item % 3 == bin) * rows[0].coefficients[item / 3]);
                Row { coefficients: coefficients.collect(), least: None, most: Some(size) }
            };
            program = Program {
                objective: (0..21).map(|item| objective[item / 3]).collect(),
                rows: (0..).zip(numbers(random, 3, 150)).map(in_bin).collect(),
                ranges: vec![Range { least: 0, most: 1 }; 21],
                group_of: (0..21).map(|item| item / 3).collect(),
                groups: (0..7)
                    .map(|group| Range { least: u64::from(group == 0), most: 1 })
                    .collect(),
                ..Program::default()
            };
        }
        7 | 8 => {
            let (blocks, count) = (random.random_range(3..6), program.len());
            program.rows.truncate(random.random_range(0..3));
            program.links = pairs(random, count, 2);
            for block in 0..blocks {
                // The last few items are in no block.
                let is_own = |item: usize| i128::from(item % blocks == block && item + 2 < count);
                let each = numbers(random, count, 50).into_iter().enumerate();
                let coefficients = Vec::from_iter(each.map(|(item, it)| it * is_own(item)));
                let (_, total) = Program::span(&coefficients, &program.ranges);
                let least = random.random_bool(0.3).then_some(total / 4);
                program.rows.push(Row { coefficients, least, most: Some(total * 2 / 3) });
            }
        }
        _ => {}
    }
    program
}

/// The tree solves such programs first, so each other method is run alone, and held to the tree's answer.
#[test]
fn each_method_alone_claims_only_what_the_tree_confirms() {
    let mut closed = BTreeMap::new();
    for_seeds(240, |random| {
        let (program, wanted) = (shaped_program(random), pick(random, &[1, 1, 3]));
        let values = |proof: &Proof<'_, Pick>| Vec::from_iter(proof.selections().map(|it| it.0));
        let alone = |run: &Run<'_>, proof: &mut Proof<'_, Pick>, mut method: Method<'_, Pick>| {
            while let Cost::Turn { work, .. } | Cost::Finish(work) = method.cost
                && !proof.is_closed()
                && run.watch.work() < 1 << 22
            {
                let Ok(Some(cost)) = (method.run)(proof, work) else { break };
                method.cost = cost;
            }
        };
        let mut truth = program.proof(wanted, 0.0);
        with_run(Knobs::default(), 1, |run| {
            let linked = super::with_link_rows(&program, &run.watch).unwrap();
            if let Ok(root) = super::root(&linked, &mut truth, run) {
                let mut tree = super::method(&root, &truth, run).unwrap();
                (tree.run)(&mut truth, 1 << 24).unwrap();
            }
        });
        if !truth.is_closed() {
            return;
        }
        for kind in 0..12 {
            with_run(Knobs::default(), 1, |run| {
                let solve = |part: &Program, proof: &mut Proof<'_, Pick>| {
                    route::program(
                        part,
                        Form::of(part, (proof.wanted(), 0), run.options())?,
                        proof,
                        run,
                    )
                };
                let (mut proof, counted, cell) = (
                    program.proof(wanted, 0.0),
                    super::with_unit_counts(&program),
                    OnceCell::new(),
                );
                let Ok(root) = super::first_selection(&program, &mut proof, run)
                    .and_then(|()| super::root(&program, &mut proof, run))
                else {
                    return;
                };
                let method = match kind {
                    0 => super::closure::method(&program, &solve, run),
                    1 => super::cliques::method(&program, run),
                    2 => super::relaxed::method(&program, &root, &solve, run),
                    3 => super::meeting::method(&program, &root, run),
                    4 => super::lexicographic::method(&program, solve, run),
                    5 => super::assignment::method(&program, wanted, &solve, run),
                    6 => super::by_unit_counts(counted.as_ref(), &cell, run),
                    7 => super::patterns::method(&program, wanted, &solve, run),
                    8 => super::refill::method(&program, &solve, run),
                    9 => super::remainders::method(&program, &solve, run),
                    10 => super::columns::method(&program, &root, &solve, run),
                    _ => super::neighbourhoods(&root, run).filter(|_| program.len() % 4 == 0),
                };
                let Some(method) = method else { return };
                let name = method.label.0;
                alone(run, &mut proof, method);
                let missed =
                    truth.selections().find(|it| proof.selections().all(|own| own.1 != it.1));
                assert!(missed.is_none_or(|it| it.0 <= proof.bound()), "{name}: {program:?}");
                assert!(
                    !proof.is_closed() || values(&proof) == values(&truth),
                    "{name}: {program:?}"
                );
                for (value, pick) in proof.selections() {
                    let copies = pick.copies(program.len());
                    assert!(
                        program.allows(&copies)
                            && value == Program::sum(&program.objective, &copies),
                        "{name}"
                    );
                    program
                        .bins
                        .iter()
                        .flat_map(|it| (0..).zip(&it.sizes).map(move |bin| (it, bin)))
                        .for_each(|(bins, (bin, &size))| {
                            let inside = pick.items().zip(&pick.bins).filter(|it| *it.1 == bin);
                            assert!(
                                inside.map(|it| bins.weights[it.0.0]).sum::<i128>() <= size,
                                "{name}"
                            );
                        });
                }
                *closed.entry(name).or_insert(0) += usize::from(values(&proof) == values(&truth));
            });
        }
    });
    assert!(closed.len() == 12 && closed.values().all(|&count| count > 4), "{closed:?}");
}

#[test]
fn threads_change_neither_the_selections_nor_the_work_nor_a_stop() {
    for_seeds(12, |random| {
        let mut program = random_program(random, 60, 1, &[1000]);
        program.rows.extend(random_program(random, 60, 1, &[1000]).rows);
        let (wanted, limit) = (pick(random, &[1, 5]), 1 << random.random_range(15..22));
        let [one, three] = [1, 3].map(|threads| {
            with_run(Knobs::default(), threads, |run| {
                let mut proof = program.proof(wanted, 0.0);
                run.watch
                    .allowing(limit, || route::program(&program, Form::Integer, &mut proof, run))
                    .unwrap();
                (
                    Vec::from_iter(proof.selections().map(|it| it.1.clone())),
                    proof.bound(),
                    proof.status(),
                    run.watch.work(),
                )
            })
        });
        assert_eq!(one, three);
    });
}
