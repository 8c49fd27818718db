use rand::RngExt;

use super::knapsack::{Kind, Knapsack};
use super::lines::Ceiling;
use super::losses::ReducedCosts;
use super::odd::Odd;
use super::slope::Price;
use super::{Stated, Sums, differencing, lattice, levels, meet, slices, swaps, unit};
use crate::base::Item;
use crate::methods::Ids;
use crate::proof::{Proof, Scale};
use crate::run::{Knobs, Run};
use crate::strategy::route;
use crate::testing::{Random, for_seeds, no_limits, pick, with_run};
use crate::{Problem, Solver};

/// Kinds of the shapes that these methods are for, with at most about `most` selections.
fn drawn(random: &mut Random, most: u64) -> Knapsack {
    let range: i128 = pick(random, &[5, 100, 1 << 20, 1 << 62, 1 << 90]);
    let (unit, shape) = (pick(random, &[1, 1, 5, 4096]), random.random_range(0..5));
    let (noise, most_copies) = (pick(random, &[0, 0, 2]), pick(random, &[1, 1, 3, 40]));
    let (mut kinds, mut selections) = (Vec::new(), 1);
    while selections * (most_copies + 1) <= most
        && (kinds.is_empty() || random.random_ratio(11, 12))
    {
        let odd = i128::from(random.random_ratio(1, 8));
        let weight =
            (unit * random.random_range(1..=range) + random.random_range(-noise..=noise) + odd)
                .max(1);
        let value = match shape {
            0 | 1 => weight,
            2 => weight + range / 10 + 1,
            3 => (weight - range / 10).max(1) + odd,
            _ => random.random_range(1..=range),
        };
        kinds.push(Kind { weight, value, copies: random.random_range(1..=most_copies) });
        selections *= kinds[kinds.len() - 1].copies + 1;
    }
    let mut knapsack = Knapsack { kinds, capacity: 0 };
    knapsack.capacity = random.random_range(0..=knapsack.weight(&knapsack.everything()));
    knapsack
}

/// The weight and the value of every selection that fits.
fn selections(knapsack: &Knapsack) -> Vec<(i128, i128)> {
    knapsack.kinds.iter().fold(vec![(0, 0)], |all, kind| {
        let more = |&(weight, value): &(i128, i128)| {
            (0..=i128::from(kind.copies))
                .map(move |n| (weight + n * kind.weight, value + n * kind.value))
        };
        all.iter().flat_map(more).filter(|it| it.0 <= knapsack.capacity).collect()
    })
}

fn optimum(knapsack: &Knapsack) -> i128 {
    selections(knapsack).iter().map(|it| it.1).max().unwrap()
}

fn checked_value(knapsack: &Knapsack, counts: &[u64]) -> i128 {
    assert!(counts.iter().zip(knapsack.everything()).all(|(&count, most)| count <= most));
    assert!(knapsack.weight(counts) <= knapsack.capacity, "{knapsack:?}");
    knapsack.value(counts)
}

fn leveled(knapsack: &Knapsack, unit: i128, work: u64, run: &Run<'_>) -> levels::Leveled {
    let small = |items: Vec<Item>, room, proof: &mut Proof<'_, Ids>| {
        route::items(items, room, proof, &|| None, run)
    };
    levels::bound(knapsack, unit, &vec![0; knapsack.kinds.len()], work, (&small, &run.watch))
        .unwrap()
}

/// The best selection and the bound that all the methods together end with.
fn proved(knapsack: Knapsack, scale: Scale, run: &Run<'_>) -> (Vec<u64>, i128) {
    let mut proof = Proof::<()>::new((0, i128::MAX), 1, 0.0).part(scale);
    let mut schedule = route::sum_methods(Sums::new(knapsack, None, &mut proof, run), run);
    schedule.run_for(&mut proof, u64::MAX).unwrap();
    (proof.best().unwrap().1.clone(), proof.span().1)
}

fn target_near(random: &mut Random, optimum: i128) -> i128 {
    optimum - pick(random, &[-1, 0, 1, optimum / 100, optimum]).min(optimum)
}

#[test]
fn a_slope_prices_whole_multiples_exactly() {
    for_seeds(2000, |random| {
        let [value, weight] =
            [(); 2].map(|()| random.random_range(1..1i128 << 80) >> random.random_range(0..80) | 1);
        let times = random.random_range(0..1 << 30);
        assert_eq!(Price::new(value, weight).times(weight * times), value * times);
    });
}

#[test]
fn the_ceiling_and_its_window_cover_every_selection_that_reaches_the_target() {
    let mut narrow = 0;
    for_seeds(3000, |random| {
        let knapsack = drawn(random, 1 << 10);
        let target = target_near(random, optimum(&knapsack));
        let ceiling = Ceiling::new(&knapsack, target);
        for (weight, value) in selections(&knapsack).into_iter().filter(|it| it.1 >= target) {
            assert!(value <= ceiling.bound(), "{knapsack:?}");
            assert!(ceiling.window(target) >= Some(knapsack.capacity - weight), "{knapsack:?}");
        }
        narrow += usize::from(ceiling.window(target) < Some(knapsack.capacity / 10));
    });
    assert!(narrow > 500, "{narrow}");
}

#[test]
fn meeting_finds_the_optimum_if_it_reaches_the_target() {
    with_run(Knobs::default(), 2, |run| {
        for_seeds(1500, |random| {
            let most = pick(random, &[1 << 8, 1 << 8, 1 << 15]);
            let knapsack = drawn(random, most);
            let best = optimum(&knapsack);
            let target = target_near(random, best);
            let finding = meet::meet(&knapsack, target, 1 << 40, run.host()).unwrap();
            let value = finding.counts.map(|counts| checked_value(&knapsack, &counts));
            assert!(finding.is_exhaustive);
            assert_eq!(value, (best >= target).then_some(best), "{knapsack:?}");
        })
    });
}

#[test]
fn slices_claim_only_the_optimum_and_prove_it_unless_the_numbers_are_vast() {
    for_seeds(1000, |random| {
        let mut knapsack = drawn(random, 1 << 12);
        knapsack.kinds.truncate(lattice::MOST_KINDS);
        let best = optimum(&knapsack);
        let target = target_near(random, best);
        let finding = slices::search(&knapsack, (0, target), 1 << 24, &no_limits());
        let value = finding.counts.map(|counts| checked_value(&knapsack, &counts));
        assert!(finding.is_exhaustive || knapsack.kinds.iter().any(|kind| kind.weight > 1 << 40));
        if finding.is_exhaustive {
            assert_eq!(value, (best >= target).then_some(best), "{knapsack:?}");
        }
    });
}

#[test]
fn slices_find_the_best_selection_of_an_exact_weight() {
    let mut filled = 0;
    let cases = for_seeds(800, |random| {
        let mut knapsack = drawn(random, 1 << 12);
        knapsack.kinds.truncate(lattice::MOST_KINDS);
        knapsack.capacity = pick(random, &selections(&knapsack)).0 + pick(random, &[0, 0, 1]);
        let exact = selections(&knapsack).into_iter().filter(|it| it.0 == knapsack.capacity);
        let finding = slices::search(&knapsack, (knapsack.capacity, 0), 1 << 24, &no_limits());
        let Some(best) = finding.is_exhaustive.then_some(finding.counts) else {
            return assert!(knapsack.kinds.iter().any(|kind| kind.weight > 1 << 40));
        };
        let found = best.map(|it| (knapsack.weight(&it), checked_value(&knapsack, &it)));
        assert_eq!(found, exact.max(), "{knapsack:?}");
        filled += usize::from(found.is_some());
    });
    assert!(filled > cases * 2 / 5, "{filled}");
}

#[test]
fn slices_agree_with_lists_on_vast_quantities_in_little_work() {
    let (mut lists, mut compared) = (Solver::builder().work_limit(1 << 19).build().unwrap(), 0);
    lists.setup.knobs = Knobs::default().without(&["hard sums"]);
    for_seeds(300, |random| {
        let (range, noise) = (pick(random, &[30, 1 << 16, 1 << 24]), pick(random, &[1, 3, 1000]));
        let kinds = Vec::from_iter((0..random.random_range(2..=4)).map(|_| {
            let weight = random.random_range(1..=range);
            let copies = pick(random, &[1000, 1_000_000_000, 1_000_000_000]);
            Kind { weight, value: weight + random.random_range(0..=noise), copies }
        }));
        let mut knapsack = Knapsack { kinds, capacity: 0 };
        let all = knapsack.weight(&knapsack.everything());
        knapsack.capacity = random.random_range(0..=all) >> pick(random, &[0, 0, 16]);
        let finding = slices::search(&knapsack, (0, 0), 1 << 18, &no_limits());
        assert!(finding.is_exhaustive, "{knapsack:?}");
        let sliced = checked_value(&knapsack, &finding.counts.unwrap()) as u64;
        let (values, weights): (Vec<_>, Vec<_>) =
            knapsack.kinds.iter().map(|it| (it.value as u64, it.weight as u64)).unzip();
        let problem = Problem::new(values, weights, knapsack.capacity as u64).unwrap();
        let listed = lists.solve(&problem.with_quantities(knapsack.everything()).unwrap()).unwrap();
        assert!((listed.value()..=listed.upper_bound()).contains(&sliced), "{knapsack:?}");
        compared += usize::from(listed.is_optimal());
    });
    assert!(compared > 150, "{compared}");
}

#[test]
fn an_edge_of_a_level_keeps_every_selection_that_reaches_the_target() {
    let mut pruned = 0;
    with_run(Knobs::default(), 2, |run| {
        for_seeds(2000, |random| {
            let (mut knapsack, unit) = (drawn(random, 1 << 10), pick(random, &[5, 4096, 1 << 60]));
            // A capacity that some selection nearly fills cuts through that one's level.
            knapsack.capacity = pick(random, &selections(&knapsack)).0 + random.random_range(0..2);
            let top = leveled(&knapsack, unit, 1 << 30, run).top;
            let best = optimum(&knapsack);
            let target = target_near(random, best);
            let losses = ReducedCosts::at_edge(&knapsack, (unit, top), target);
            let aim = (target, Some(&losses));
            let finding = meet::meet_within(&knapsack, aim, 1 << 40, run.host()).unwrap();
            let value = finding.counts.map(|counts| checked_value(&knapsack, &counts));
            assert_eq!(value, (best >= target).then_some(best), "{unit} {knapsack:?}");
            pruned += usize::from(losses.gains.iter().any(|gain| gain.abs() > losses.spare));
        })
    });
    assert!(pruned > 500, "{pruned}");
}

#[test]
fn many_walkers_meet_a_planted_sum_and_prove_a_near_miss() {
    with_run(Knobs::default(), 2, |run| {
        for_seeds(4, |random| {
            // Weights are even, so the planted sum is also the best below the next odd number.
            let weights = (0..42).map(|_| 2 * random.random_range(1..1 << 70));
            let kinds =
                Vec::from_iter(weights.map(|weight| Kind { weight, value: weight, copies: 1 }));
            let planted: i128 = kinds.iter().filter(|_| random.random()).map(|it| it.weight).sum();
            let knapsack = Knapsack { kinds, capacity: planted + 1 };
            let finding = meet::meet(&knapsack, 0, 1 << 40, run.host()).unwrap();
            assert!(finding.is_exhaustive);
            assert_eq!(checked_value(&knapsack, &finding.counts.unwrap()), planted);
        })
    });
}

#[test]
fn no_selection_is_heavier_than_a_unit_allows() {
    let mut lowered = 0;
    for_seeds(3000, |random| {
        let knapsack = drawn(random, 1 << 10);
        let most = unit::multiples(&knapsack, pick(random, &[2, 5, 4096])).most_weight;
        assert!(selections(&knapsack).iter().all(|it| it.0 <= most), "{knapsack:?}");
        lowered += usize::from(most < knapsack.capacity);
    });
    assert!(lowered > 500, "{lowered}");
}

#[test]
fn levels_of_any_unit_bound_the_optimum() {
    let mut tight = 0;
    with_run(Knobs::default(), 2, |run| {
        for_seeds(2000, |random| {
            let (knapsack, unit) = (drawn(random, 1 << 10), pick(random, &[3, 5, 4096, 1 << 60]));
            let work = pick(random, &[10, 1 << 30]);
            let leveled = leveled(&knapsack, unit, work, run);
            let best = optimum(&knapsack);
            assert!(leveled.bound.is_none_or(|bound| bound >= best), "{unit} {knapsack:?}");
            assert!(leveled.found.iter().all(|counts| checked_value(&knapsack, counts) <= best));
            tight += usize::from(leveled.bound == Some(best));
        })
    });
    assert!(tight > 300, "{tight}");
}

#[test]
fn branches_on_odd_items_bound_their_selections_and_prove_the_optimum() {
    const UNIT: i128 = 4096;
    let mut branched = 0;
    with_run(Knobs::default(), 2, |run| {
        for_seeds(40, |random| {
            let bonus = pick(random, &[0, 0, 50]);
            let kinds = (0..random.random_range(18..=19)).map(|index| {
                let noise = if index < 17 { 9 } else { UNIT / 2 };
                let weight = UNIT * random.random_range(1..9) + random.random_range(-noise..=noise);
                let copies = if index % 17 == 0 { random.random_range(1..=2) } else { 1 };
                Kind { weight, value: weight + bonus, copies }
            });
            let mut whole = Knapsack { kinds: kinds.collect(), capacity: 0 };
            whole.capacity = random.random_range(0..=whole.weight(&whole.everything()));
            let (Some(odd), best) = (Odd::new(&whole, UNIT), optimum(&whole)) else { return };
            let optima = odd.branches(&whole).into_iter().map(|branch| {
                let value = branch.offset + optimum(&odd.rest(&whole, branch));
                assert!(value <= branch.bound, "{whole:?}");
                value
            });
            assert_eq!(optima.max(), Some(best), "{whole:?}");

            let (counts, bound) = proved(whole.clone(), Scale::SAME, run);
            assert_eq!((checked_value(&whole, &counts), bound), (best, best));
            branched += 1;
        })
    });
    assert!(branched > 30, "{branched}");
}

#[test]
fn differencing_fits_and_fills_where_the_items_are_many() {
    with_run(Knobs::default(), 2, |run| {
        for_seeds(1000, |random| {
            let knapsack = drawn(random, 1 << 20);
            let counts =
                differencing::fill(&knapsack, random.random_range(1..8), 1 << 20, run.host());
            counts.unwrap().inspect(|counts| _ = checked_value(&knapsack, counts));
        });
        for_seeds(5, |random| {
            let weights = (0..1000).map(|_| random.random_range(1..1 << 50));
            let kinds = weights.map(|weight| Kind { weight, value: weight, copies: 1 }).collect();
            let knapsack = Knapsack { kinds, capacity: random.random_range(1 << 57..3 << 57) };
            let counts = differencing::fill(&knapsack, 36, 1 << 20, run.host()).unwrap();
            assert_eq!(checked_value(&knapsack, &counts.unwrap()), knapsack.capacity);
        })
    });
}

#[test]
fn swaps_fit_and_fill_where_few_items_are_taken_or_left() {
    with_run(Knobs::default(), 2, |run| {
        for_seeds(1000, |random| {
            let knapsack = drawn(random, 1 << 20);
            let count = random.random_bool(0.5).then(|| random.random_range(0..20));
            let counts = swaps::fill(&knapsack, count, random.random_range(1..200), run.host());
            counts.unwrap().inspect(|counts| _ = checked_value(&knapsack, counts));
        });
        for_seeds(6, |random| {
            let weights = (0..1000).map(|_| random.random_range(1 << 46..1 << 47));
            let kinds = weights.map(|weight| Kind { weight, value: weight, copies: 1 }).collect();
            let mut knapsack = Knapsack { kinds, capacity: random.random_range(1 << 51..1 << 53) };
            if random.random() {
                knapsack.capacity = knapsack.weight(&knapsack.everything()) - knapsack.capacity;
            }
            let fill = |count| {
                let counts = swaps::fill(&knapsack, count, 1 << 20, run.host()).unwrap().unwrap();
                assert_eq!(checked_value(&knapsack, &counts), knapsack.capacity);
                counts.iter().sum::<u64>() as usize
            };
            let count = fill(None) + 1;
            assert_eq!(fill(Some(count)), count);
        })
    });
}

#[test]
fn rounds_prove_the_optimum_of_the_items_as_stated() {
    with_run(Knobs::default(), 2, |run| {
        for_seeds(2000, |random| {
            let mut given = drawn(random, 1 << 10);
            given.kinds.push(Kind { copies: 1, ..given.kinds[0] });
            given.kinds.push(Kind { weight: 0, value: 7, copies: random.random_range(0..2) });
            let items = given.kinds.iter().copied().enumerate().collect();
            let (stated, knapsack) = Stated::new(items, given.capacity, run).unwrap();
            let (counts, bound) = proved(knapsack, stated.scale, run);
            let ((indices, copies), mut counts) =
                (stated.resolve(&counts), vec![0; given.kinds.len()]);
            indices.into_iter().zip(copies).for_each(|(index, copies)| counts[index] = copies);
            let best = optimum(&given);
            assert_eq!((checked_value(&given, &counts), bound), (best, best));
        })
    });
}
