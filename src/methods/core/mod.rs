//! The expanding core: lists of changes to the LP solution, in order of reduced cost.

mod branch;
mod expanding;
mod halves;
mod least;

use expanding::Priced;

use super::{Ids, Method, Pace};
use crate::MethodKind;
use crate::base::{Flow, Item, Label, scatter, unless_full};
use crate::presolve::{Merged, Prices};
use crate::proof::Proof;
use crate::run::Run;

const LABEL: Label = Label("expanding core", MethodKind::Lists);
/// Where all items are equally dense, reduced costs fix none, so the opening gets this many times
/// the work. That is enough to find most exact fills.
const EQUAL_DENSITY_OPENINGS: u64 = 32;
/// The second try and the first scheduled turn get these multiples of `Knobs::quick_work`. The second
/// closes most easy problems before any sorting is paid for.
const SECOND_TRY: u64 = 64;
const FIRST_TURN: u64 = 32;
/// The second try's extra work for each item, which is what sorting would cost.
const SORTING_WORK: u64 = 16;
/// Each turn starts afresh with this many times the work, so all earlier ones cost a third of it.
const GROWTH: f64 = 4.0;
/// The core's share of the work among clustered weights, where it finishes at once or seldom at all.
const CLUSTERED_SHARE: f64 = 1.0 / 64.0;

/// A short try on items that `plain` has partitioned, which ends most easy problems.
pub(crate) fn opening(
    items: &[Item],
    capacity: u64,
    plain: &Prices,
    proof: &mut Proof<'_, Ids>,
    run: &Run<'_>,
) -> Flow<()> {
    let mut ends = items.iter().take(2).zip(items.iter().rev());
    let is_level = ends.all(|(first, last)| first.by_density(last).is_eq());
    let work = run.knobs().quick_work + items.len() as u64 / 2;
    let work = if is_level { work * EQUAL_DENSITY_OPENINGS } else { work };
    proof.running = LABEL;
    let priced = Priced { items, capacity, plain, branch: None };
    expanding::search(priced, proof, work, run).map(|bound| proof.tighten(bound.into()))
}

/// A longer try, with a cardinality branch, once reduced costs have fixed most items.
pub(crate) fn second_try(
    items: &mut [Item],
    capacity: u64,
    proof: &mut Proof<'_, Ids>,
    run: &Run<'_>,
) -> Flow<()> {
    if !has_many_equals(items) {
        let work = SECOND_TRY * run.knobs().quick_work + SORTING_WORK * items.len() as u64;
        proof.running = LABEL;
        unless_full(branch::search(items, capacity, proof, work, run))?;
    }
    Ok(())
}

/// Whether a sample holds many equal items. A core tries each in turn, so they should be merged first.
fn has_many_equals(items: &[Item]) -> bool {
    const SAMPLE: usize = 32;
    let mut sample = [0; SAMPLE];
    let picked = items.iter().step_by(items.len() / SAMPLE + 1);
    let count =
        sample.iter_mut().zip(picked).map(|(key, it)| *key = scatter(it.weight) ^ it.value).count();
    sample[..count].sort_unstable();
    4 * sample[..count].chunk_by(u64::eq).count() < 3 * count
}

pub(crate) fn method<'a>(merged: &'a Merged, run: &'a Run<'_>) -> Option<Method<'a, Ids>> {
    let share = if merged.is_clustered() { CLUSTERED_SHARE } else { 1.0 };
    let pace = Pace { first: FIRST_TURN * run.knobs().quick_work + 1, growth: GROWTH, share };
    Some(Method::growing(LABEL, pace, move |proof, work| {
        branch::search(&mut merged.items.clone(), merged.capacity, proof, work, run).map(|()| true)
    }))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::base::{Round, total_value, total_weight};
    use crate::run::Knobs;
    use crate::testing::{Case, brute_force, for_seeds, pick, with_run};

    #[test]
    fn the_core_alone_finds_the_optimum_with_and_without_a_branch() {
        with_run(Knobs::default(), 1, |run| {
            for_seeds(3000, |random| {
                // Enough items for pairing, several batches and linked traces.
                let is_small = random.random_ratio(9, 10);
                let case =
                    if is_small { Case::small(random) } else { Case::random(random, 200, 60) };
                let (mut items, capacity) = (case.items(), case.capacity);
                let optimum = match is_small {
                    true => brute_force(&items, capacity),
                    false => {
                        case.reference() - case.problem().items(Round::Down).weightless_value()
                    }
                };
                let target = optimum - pick(random, &[0, optimum / 50, optimum]);
                let [mut whole, mut branched] =
                    [(); 2].map(|()| Proof::new((target.into(), u64::MAX.into()), 1, 0.0));
                let plain = Prices::plain(&mut items, capacity);
                let priced = Priced { items: &items, capacity, plain: &plain, branch: None };
                let bound = expanding::search(priced, &mut whole, u64::MAX, run).unwrap();
                whole.tighten(bound.into());
                branch::search(&mut items, capacity, &mut branched, u64::MAX, run).unwrap();
                for proof in [whole, branched] {
                    let ids = proof.best().unwrap().1;
                    let taken =
                        Vec::from_iter(items.iter().filter(|it| ids.contains(&it.id)).copied());
                    assert!(proof.is_closed() && total_weight(&taken) <= capacity.into());
                    assert_eq!(
                        (total_value(&taken), taken.len()),
                        (optimum, ids.len()),
                        "{case:?}"
                    );
                }
            })
        });
    }
}
