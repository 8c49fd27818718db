//! Dense rows under rules: each step takes exactly one alternative of a group, and up to two totals are exact.
//!
//! A row has a cell for each pair of totals, in lines along the first. It starts with `base` in cell 0 and
//! 0 in all the others. No values add up to `base`, so a cell is reached just if it holds that much, and
//! the recurrence `next[x] = max(row[x - shift] + value)` needs no mark for the cells that are not.

use std::ops::Range;

use super::{Split, Width};
use crate::Error;
use crate::base::Flow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Alternative {
    pub weights: [u64; 2],
    pub value: u64,
}

/// An alternative as a row sees it. It applies to a cell that is at least `shift` into the row and
/// `column` into its line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowTap {
    pub shift: u64,
    pub column: u64,
    pub value: u64,
}

/// One group's update of a row.
pub(crate) struct GroupStage {
    /// In order of their columns.
    pub taps: Vec<RowTap>,
    /// The greatest shift.
    pub reach: u64,
    /// The cells that the groups so far can reach, and from which the others can reach the last.
    pub band: Range<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct GroupFrame<'a> {
    pub groups: &'a [Vec<Alternative>],
    pub totals: [u64; 2],
    /// More than any selection is worth. Three times as much fits a cell.
    pub base: u64,
}

/// Computes the rows of group frames.
pub(crate) trait GroupEngine {
    /// The cell of the first half's row whose sum with its mirror in the second half's is the greatest.
    fn split(&mut self, frame: &GroupFrame<'_>) -> Flow<Split>;

    /// Calls `visit` with each cell, in order, of the row of all the groups. Later ones are not reached.
    fn whole_row(
        &mut self,
        frame: &GroupFrame<'_>,
        visit: &mut dyn FnMut(u64) -> Flow<()>,
    ) -> Flow<()>;
}

impl GroupFrame<'_> {
    pub fn line(&self) -> u64 {
        self.totals[0] + 1
    }

    pub fn cells(&self) -> u64 {
        self.line() * (self.totals[1] + 1)
    }

    pub fn width(&self) -> Width {
        if self.base <= u64::from(u32::MAX / 3) { Width::Narrow } else { Width::Wide }
    }

    pub fn row_bytes(&self) -> u64 {
        self.cells().saturating_mul(self.width().bytes())
    }

    pub fn halves(&self) -> [&[Vec<Alternative>]; 2] {
        self.groups.split_at(self.groups.len() / 2).into()
    }

    /// The stages of some of the groups, with bands for a row in which every cell is wanted. Light
    /// groups go first, to keep the bands narrow.
    pub fn stages(&self, groups: &[Vec<Alternative>]) -> Vec<GroupStage> {
        let stage = |group: &Vec<Alternative>| {
            let fits = |it: &&Alternative| (0..2).all(|at| it.weights[at] <= self.totals[at]);
            let tap = |&Alternative { weights: [column, line], value }| RowTap {
                shift: line * self.line() + column,
                column,
                value,
            };
            let mut taps = Vec::from_iter(group.iter().filter(fits).map(tap));
            taps.sort_by_key(|tap| tap.column);
            let reach = taps.iter().map(|tap| tap.shift).max().unwrap_or(0);
            GroupStage { reach, taps, band: 0..1 }
        };
        let (mut stages, mut end) = (Vec::from_iter(groups.iter().map(stage)), 1);
        stages.sort_by_key(|stage| stage.reach);
        for stage in &mut stages {
            end = self.cells().min(end + stage.reach);
            stage.band.end = end;
        }
        stages
    }

    /// Each half's stages, whose last bands mirror each other. `None` if the totals are out of reach.
    pub fn split_stages(&self) -> Option<[Vec<GroupStage>; 2]> {
        let mut halves = self.halves().map(|groups| self.stages(groups));
        let reach = halves.iter().flatten().map(|stage| u128::from(stage.reach)).sum::<u128>();
        let last = u128::from(self.cells() - 1);
        for stages in &mut halves {
            let mut left = reach;
            for stage in stages {
                left -= u128::from(stage.reach);
                stage.band.start = last.saturating_sub(left) as u64;
            }
        }
        (reach >= last && halves.iter().flatten().all(|stage| !stage.taps.is_empty()))
            .then_some(halves)
    }

    /// About the candidates that a whole solve compares: Hirschberg's levels cost twice the first.
    pub fn candidates(&self) -> u64 {
        let stages = self.split_stages().into_iter().flatten().flatten();
        stages.fold(0u64, |sum, stage| sum.saturating_add(stage.candidates().saturating_mul(2)))
    }
}

impl GroupStage {
    pub fn candidates(&self) -> u64 {
        (self.band.end - self.band.start).saturating_mul(self.taps.len() as u64)
    }
}

/// Hirschberg's divide and conquer. Returns each group's alternative in a best selection, if there is one.
/// `split` is told whether the frame is the root. There must be two groups or more.
pub(crate) fn choose_alternatives(
    root: &GroupFrame<'_>,
    mut split: impl FnMut(&GroupFrame<'_>, bool) -> Flow<Split>,
) -> Flow<Option<Vec<usize>>> {
    let (mut chosen, mut stack) = (Vec::new(), vec![(*root, None)]);
    let wrong =
        || Error::CheckFailed("the rows of two halves do not add up to their parent's".into());
    while let Some((frame, expected)) = stack.pop() {
        if let [group] = frame.groups {
            let wanted = expected.map(|value| Alternative { weights: frame.totals, value });
            chosen.push(group.iter().position(|&it| Some(it) == wanted).ok_or_else(wrong)?);
            continue;
        }
        let Split { left_capacity: cell, left_value, right_value } =
            split(&frame, expected.is_none())?;
        let values = left_value.checked_sub(frame.base).zip(right_value.checked_sub(frame.base));
        let Some((left_value, right_value)) = values else {
            return if expected.is_none() { Ok(None) } else { Err(wrong().into()) };
        };
        let sum = left_value.checked_add(right_value);
        if cell >= frame.cells() || (expected.is_some() && sum != expected) {
            return Err(wrong().into());
        }
        let (left, right) = frame.groups.split_at(frame.halves()[0].len());
        let half = |groups, cell| GroupFrame {
            groups,
            totals: [cell % frame.line(), cell / frame.line()],
            ..frame
        };
        stack.push((half(right, frame.cells() - 1 - cell), Some(right_value)));
        stack.push((half(left, cell), Some(left_value)));
    }
    Ok(Some(chosen))
}
