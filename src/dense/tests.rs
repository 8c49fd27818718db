//! An engine that lies, and the checks that catch it.

use super::hirschberg::{self, Cutoffs, Offload};
use super::{Engine, Frame, Split, Task, backtrack, check_values, stages};
use crate::base::{Flow, Halt, Item, total_value};
use crate::engines::reference::Reference;
use crate::platform::Watch;
use crate::platform::memory::Memory;
use crate::problem::greedy;
use crate::testing::{Case, brute_force, for_seeds};
use crate::{Control, Error};

#[derive(Clone, Copy)]
enum Lie {
    /// Changes each split.
    Split(fn(&mut Split, &Frame)),
    /// Changes each selection.
    Selection(fn(&mut Vec<Item>, &Frame)),
}

/// The reference, until its answers are changed.
struct Liar<'a>(Reference<'a>, Lie);

impl Engine for Liar<'_> {
    fn split(&mut self, frames: &[Frame]) -> Flow<Vec<Split>> {
        let mut splits = self.0.split(frames)?;
        if let Lie::Split(change) = self.1 {
            splits.iter_mut().zip(frames).for_each(|(split, frame)| change(split, frame));
        }
        Ok(splits)
    }

    fn tabulate(&mut self, frame: &Frame) -> Flow<Vec<Item>> {
        let mut items = self.0.tabulate(frame)?;
        if let Lie::Selection(change) = self.1 {
            change(&mut items, frame);
        }
        Ok(items)
    }

    fn values(&mut self, frame: &Frame, cells: &[u64]) -> Flow<Vec<u64>> {
        self.0.values(frame, cells)
    }

    fn steps(&mut self, frame: &Frame, steps: &mut super::Steps<'_>) -> Flow<()> {
        self.0.steps(frame, steps)
    }
}

fn root_of(case: &Case) -> Frame {
    let mut items = case.items();
    let bound = greedy::Fractional::partition(&mut items, case.capacity).dantzig_bound();
    Frame::new(&items, case.capacity, bound)
}

/// The value that a solve with the liar as its device returns, or what the host says of it.
fn solve_with(lie: Lie, root: &Frame) -> Result<u64, String> {
    let (control, memory) = (Control::new(), &Memory::default());
    let watch = &Watch::new(&control, None, None);
    let task = if matches!(lie, Lie::Selection(_)) { Task::Table } else { Task::Hirschberg };
    let cutoffs = Cutoffs { items: 0, cells: 0, row_bytes: 0 };
    let device = Offload { engine: &mut Liar(Reference { memory, watch }, lie), cutoffs };
    match hirschberg::solve(root, task, &mut Reference { memory, watch }, Some(device)) {
        Ok(items) => Ok(total_value(&items)),
        Err(Halt::Failed(Error::CheckFailed(cause))) => Err(cause),
        Err(other) => panic!("{other:?}"),
    }
}

/// Greedy finds 1040, the optimum is 1100, and the bound 1140.
fn plain_root() -> Frame {
    let (values, weights) = (vec![60, 100, 120, 440, 440], vec![10, 20, 30, 21, 22]);
    root_of(&Case { values, weights, capacity: 93 })
}

#[test]
fn each_check_catches_its_lie() {
    assert_eq!(solve_with(Lie::Split(|_, _| ()), &plain_root()), Ok(1100));
    for (lie, cause) in [
        (
            Lie::Split(|split, frame| split.left_capacity = frame.capacity + 1),
            "more than the capacity",
        ),
        (Lie::Split(|split, _| split.left_capacity /= 2), "where its parent said"),
        (
            Lie::Split(|split, _| split.left_value = split.left_value.saturating_sub(1)),
            "where its parent said",
        ),
        (Lie::Split(|split, _| split.right_value += 1), "where its parent said"),
        (Lie::Split(|split, _| split.left_value = u64::MAX), "above the bound"),
        (Lie::Split(|split, _| split.left_value /= 2), "less than greedy"),
        (Lie::Selection(|items, frame| *items = frame.items().to_vec()), "over its capacity"),
        (Lie::Selection(|items, _| items.truncate(2)), "less than greedy"),
    ] {
        let caught = solve_with(lie, &plain_root()).unwrap_err();
        assert!(caught.contains(cause), "{caught}");
    }
}

#[test]
fn a_wrong_split_never_gives_a_wrong_answer() {
    let mut caught = 0;
    for_seeds(500, |random| {
        let case = Case::random(random, 12, 60);
        for lie in [
            Lie::Split(|split, _| split.left_capacity = split.left_capacity.saturating_sub(3)),
            Lie::Split(|split, _| split.left_value = split.left_value.saturating_sub(1)),
            Lie::Split(|split, _| std::mem::swap(&mut split.left_value, &mut split.right_value)),
        ] {
            match solve_with(lie, &root_of(&case)) {
                Ok(value) => assert_eq!(value, brute_force(&case.items(), case.capacity)),
                Err(_) => caught += 1,
            }
        }
    });
    assert!(caught > 500, "{caught}");
}

#[test]
fn a_tables_decisions_must_add_up_to_its_last_cell() {
    let root = plain_root();
    let order = root.table_order();
    let stages: Vec<_> = stages(&order, &[], root.capacity).collect();
    let outcome = backtrack(&order, &stages, root.capacity, 1100, |item, _| item == 0);
    assert!(matches!(outcome, Err(Error::CheckFailed(cause)) if cause.contains("not 1100")));
}

#[test]
fn a_sweeps_values_are_held_to_their_order_and_their_bounds() {
    for_seeds(300, |random| {
        let root = root_of(&Case::random(random, 10, 40));
        let cells: Vec<u64> = (0..root.row_cells()).step_by(3).collect();
        let values: Vec<u64> = cells.iter().map(|&cell| brute_force(root.items(), cell)).collect();
        check_values(&root, cells.into_iter().zip(values)).unwrap();
    });
    for (values, cause) in
        [([1100, 1099], "fell"), ([900, 1100], "bounds"), ([1040, 1141], "bounds")]
    {
        let error = check_values(&plain_root(), [92, 93].into_iter().zip(values)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
