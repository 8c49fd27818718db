//! The best value at every capacity, as a list of the undominated selections.

use super::hull::Choice;
use crate::base::Flow;
use crate::platform::Host;

/// Each weight up to `capacity` at which the best value rises, and that value. `None` once the lists
/// have taken `most_work`, or would. No group may be empty.
pub(crate) fn steps(
    groups: &[Vec<Choice>],
    capacity: i128,
    most_work: u64,
    host: Host<'_>,
) -> Flow<Option<Vec<(i128, i128)>>> {
    let lightest = |group: &Vec<Choice>| group.iter().map(|it| it.weight).min().unwrap_or(0);
    let mut room = capacity - groups.iter().map(lightest).sum::<i128>();
    let (mut steps, mut kept, mut merged) = (vec![(0, 0)], Vec::new(), Vec::new());
    let (mut lease, mut spent) = (host.memory.empty_lease(), 0);
    for (to_come, group) in (0..groups.len() as u64).rev().zip(groups) {
        room += lightest(group);
        kept.clear();
        let mut work = 0;
        for choice in group {
            let fitting = &steps[..steps.partition_point(|it| it.0 + choice.weight <= room)];
            merged.clear();
            lease.reserve(&mut merged, kept.len() + fitting.len())?;
            let (mut old, mut new, mut highest) = (0, 0, i128::MIN);
            while old < kept.len() || new < fitting.len() {
                let moved = fitting
                    .get(new)
                    .map_or((i128::MAX, 0), |it| (it.0 + choice.weight, it.1 + choice.value));
                let first =
                    kept.get(old).filter(|it: &&(i128, i128)| (it.0, -it.1) <= (moved.0, -moved.1));
                let step = first.copied().unwrap_or(moved);
                *(if first.is_some() { &mut old } else { &mut new }) += 1;
                if step.1 > highest {
                    highest = step.1;
                    merged.push(step);
                }
            }
            work += (old + new) as u64;
            host.watch.add_states((old + new) as u64)?;
            std::mem::swap(&mut kept, &mut merged);
        }
        std::mem::swap(&mut steps, &mut kept);
        spent += work;
        if to_come > 0 && spent.max(work.saturating_mul(to_come) / 2) > most_work {
            return Ok(None);
        }
    }
    Ok(Some(steps))
}
