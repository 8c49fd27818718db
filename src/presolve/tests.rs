//! Each bound and each reduction against brute force.

use rand::RngExt;

use super::dominance::fix_by_dominance;
use super::open::Unreachable;
use super::*;
use crate::base::{Item, total_value, total_weight};
use crate::problem::greedy::{self, Fractional};
use crate::testing::{Case, Random, brute_force, for_seeds, no_limits, pick, subsets};

/// Items, a capacity, their optimum, and a target that is near it and mostly within reach.
fn for_cases(mut test: impl FnMut(&mut Random, Open, u64, u64)) {
    for_seeds(6000, |random| {
        let case = Case::small(random);
        let optimum = brute_force(&case.items(), case.capacity);
        let below = pick(random, &[0, 0, 1, optimum / 100, optimum / 8]);
        let target = if random.random_range(0..8) == 0 {
            optimum.saturating_add(1)
        } else {
            optimum.saturating_sub(below)
        };
        test(random, Open::new(case.items(), case.capacity), optimum, target);
    });
}

/// A reduction must keep the optimum if that reaches the target, and never invent a better one.
fn assert_keeps_optimum(open: &Open, outcome: Result<(), Unreachable>, optimum: u64, target: u64) {
    let left = outcome
        .ok()
        .map(|()| open.scale.outer(brute_force(&open.items, open.capacity).into()) as u64);
    assert!(
        if optimum >= target { left == Some(optimum) } else { left <= Some(optimum) },
        "{left:?} of {optimum}: {open:?}"
    );
}

#[test]
fn greedy_fits_and_its_bound_holds() {
    for_cases(|_, mut open, optimum, _| {
        let fractional = Fractional::partition(&mut open.items, open.capacity);
        let (value, ids) = greedy::complete(&open.items, &fractional);
        let taken: Vec<Item> =
            open.items.iter().filter(|item| ids.contains(&item.id)).copied().collect();
        assert!(total_weight(&taken) <= open.capacity.into() && total_value(&taken) == value);
        assert!(optimum / 2 <= value && optimum <= fractional.dantzig_bound());
    });
}

#[test]
fn greedy_takes_what_a_pass_over_the_sorted_items_takes() {
    for_seeds(500, |random| {
        // The heavy item is the break item, and leaves room for up to hundreds of light ones.
        let capacity = random.random_range(20..2000);
        let mut items = vec![Item::new(100_000, 2000, 0), Item::new(90_000, 2000 + capacity, 1)];
        let light = |id| Item::new(random.random_range(1..20), random.random_range(1..20), id);
        items.extend((2..300).map(light));
        let mut sorted = items.clone();
        sorted.sort_by(|a, b| a.by_density(b).then(a.id.cmp(&b.id)));
        let mut slack = 2000 + capacity;
        sorted.retain(|item| slack.checked_sub(item.weight).map(|left| slack = left).is_some());

        let fractional = Fractional::partition(&mut items, 2000 + capacity);
        let (_, ids) = greedy::complete(&items, &fractional);
        assert_eq!(ids, Vec::from_iter(sorted.iter().map(|item| item.id)));
    });
}

#[test]
fn reduced_costs_keep_the_optimum() {
    let mut settled = 0;
    for_cases(|_, mut open, optimum, target| {
        let (prices, count) = (Prices::plain(&mut open.items, open.capacity), open.items.len());
        let outcome = open.fix_by_reduced_costs(&prices, target);
        settled += count - open.items.len();
        assert_keeps_optimum(&open, outcome, optimum, target);
    });
    assert!(settled > 5000);
}

#[test]
fn every_selection_lies_on_a_side_whose_bound_allows_for_its_losses() {
    let (mut tightened, mut marked_up, mut refused) = ([0, 0], 0, 0);
    for_cases(|_, mut open, _, _| {
        let plain = Prices::plain(&mut open.items, open.capacity);
        let markups = Counting::of_markups(&open.items, &plain);
        marked_up += usize::from(markups.is_some() && open.items.len() > 5);
        let tally = markups.unwrap_or_else(|| Counting::new(&open.items, &plain));
        let sides = tally.sides(&open.items, open.capacity, &plain, || true);
        let split = tally.split(&open.items, open.capacity, &sides[0]);
        for (members, _, value) in subsets(&open.items, open.capacity) {
            let covers = |prices: &Prices| {
                let lost = open.items.iter().enumerate().map(|(index, item)| {
                    let (is_worth, cost) = prices.preference(item, tally.counts[index]);
                    if is_worth == (members >> index & 1 == 1) { 0 } else { cost }
                });
                let lost = lost.fold(0, u128::saturating_add);
                prices.spare(value) >= Some(lost) && value <= prices.bound_after(lost)
            };
            assert!(sides.iter().any(covers), "{open:?}");
            if let Some([full, fewer]) = split.filter(|_| !covers(&sides[1])) {
                let is_admitted = tally.admits(&open.items, &full, value);
                assert!(covers(&fewer) || (covers(&full) && is_admitted), "{open:?}");
                refused += usize::from(!is_admitted && full.spare(value).is_some());
            }
        }
        (0..2).for_each(|side| tightened[side] += usize::from(sides[side].bound() < plain.bound()));
    });
    assert!(
        tightened.iter().all(|&count| count > 1000) && marked_up > 50 && refused > 50,
        "{tightened:?} {marked_up} {refused}"
    );
}

#[test]
fn partitions_agree_with_sorting() {
    for_seeds(300, |random| {
        let range = pick(random, &[3, 1000, 1 << 62]);
        let case = Case::random(random, 2000, range);
        let mut items = case.items();
        let found = Fractional::partition(&mut items, case.capacity);
        let (denser, others) = items.split_at(found.whole);
        assert_eq!(total_weight(denser) + u128::from(found.slack), case.capacity.into());
        if let Some(cut) = found.break_item {
            assert!(
                cut.weight > found.slack && denser.iter().all(|it| it.by_density(&cut).is_le())
            );
            assert!(others.iter().all(|it| it.by_density(&cut).is_ge()));
        }
        items.sort_by(Item::by_density);
        assert_eq!(
            found.dantzig_bound(),
            Fractional::of_sorted(&items, case.capacity).dantzig_bound()
        );
    });
}

#[test]
fn dominance_keeps_the_optimum() {
    let mut beyond_prices = 0;
    for_cases(|_, mut open, optimum, target| {
        let prices = Prices::plain(&mut open.items, open.capacity);
        let mut priced = open.clone();
        let is_priced = priced.fix_by_reduced_costs(&prices, target).is_ok();
        let outcome = fix_by_dominance(&mut open, target, &no_limits());
        beyond_prices += usize::from(is_priced && open.items.len() < priced.items.len());
        assert_keeps_optimum(&open, outcome, optimum, target);
    });
    assert!(beyond_prices > 500);
}

#[test]
fn common_divisors_keep_the_optimum() {
    let mut divided = 0;
    for_cases(|_, mut open, optimum, _| {
        let before = open.items.clone();
        open.divide_by_gcd();
        divided += usize::from(before.len() > 2 && before != open.items);
        assert_keeps_optimum(&open, Ok(()), optimum, 0);
    });
    assert!(divided > 300);
}

#[test]
fn merged_items_keep_the_optimum_and_their_members() {
    let mut bundles = 0;
    for_cases(|_, mut open, optimum, _| {
        let merged = Merged::new(&mut open, &no_limits()).unwrap();
        assert_eq!(brute_force(&merged.items, merged.capacity), optimum);
        let mut seen = std::collections::HashSet::new();
        for bundle in &merged.items {
            let members: Vec<Item> = open
                .items
                .iter()
                .filter(|item| merged.members(&[bundle.id]).contains(&item.id))
                .copied()
                .collect();
            assert_eq!(
                (total_weight(&members), total_value(&members)),
                (bundle.weight.into(), bundle.value)
            );
            assert!(members.iter().all(|item| seen.insert(item.id)));
            bundles += usize::from(bundle.copies > 1);
        }
    });
    assert!(bundles > 300);
}
