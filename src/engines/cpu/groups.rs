//! Group rows on the CPU. Each half's row is updated in place, from the top down, on a thread of its own.

use std::ops::{Add, Range};

use fearless_simd::{Level, dispatch};

use crate::base::Flow;
use crate::dense::{GroupEngine, GroupFrame, GroupStage, RowTap, Split, Width};
use crate::platform::Host;
use crate::platform::memory::Lease;

/// The cells that one stage updates before the next has its turn. They stay in the first cache.
const TILE: u64 = if cfg!(test) { 96 } else { 2048 };
/// Stages share a trip through memory while their shifts span at most this many bytes: any number within
/// a core's own cache, and a few within the shared one.
const NEAR_BYTES: u64 = 384 << 10;
const FAR_BYTES: u64 = 6 << 20;
const MOST_FAR_STAGES: usize = 8;
const MOST_STAGES: usize = 64;
/// A half with fewer candidates is done before a second thread would wake.
const LEAST_PARALLEL: u64 = if cfg!(test) { 1 << 10 } else { 1 << 21 };

trait GroupCell: Copy + Ord + Default + Add<Output = Self> + Into<u64> + TryFrom<u64> + Send {}

impl GroupCell for u32 {}
impl GroupCell for u64 {}

fn cell<C: GroupCell>(value: u64) -> C {
    C::try_from(value).unwrap_or_default()
}

pub(crate) struct CpuGroups<'a> {
    pub level: Level,
    pub host: Host<'a>,
}

/// Updates the top of `cells`, `N` at a time, and returns the rest. Every tap must apply to them all.
#[inline(always)]
fn update<C: GroupCell, const N: usize>(
    row: &mut [C],
    mut cells: Range<usize>,
    taps: &[(usize, C)],
) -> Range<usize> {
    while cells.len() >= N {
        cells.end -= N;
        let mut best = [C::default(); N];
        for &(shift, value) in taps {
            let from = &row[cells.end - shift..][..N];
            for at in 0..N {
                best[at] = best[at].max(from[at] + value);
            }
        }
        row[cells.end..][..N].copy_from_slice(&best);
    }
    cells
}

/// Applies `taps` to `cells`, in stretches of a line to which the same ones apply.
fn apply<C: GroupCell>(
    row: &mut [C],
    mut cells: Range<u64>,
    (all, line): (&[RowTap], u64),
    taps: &mut Vec<(usize, C)>,
    level: Level,
) {
    while !cells.is_empty() {
        let column = (cells.end - 1) % line;
        let (first, mut start) = (cells.end - 1 - column, 0);
        taps.clear();
        let within_line = all.iter().take_while(|it| it.column <= column);
        for tap in within_line.filter(|it| it.shift - it.column <= first) {
            taps.push((tap.shift as usize, cell(tap.value)));
            start = tap.column;
        }
        let stretch = cells.start.max(first + start) as usize..cells.end as usize;
        cells.end = stretch.start as u64;
        dispatch!(level, _simd => {
            let rest = if size_of::<C>() == 4 { update::<C, 64>(row, stretch, taps) } else { update::<C, 32>(row, stretch, taps) };
            let rest = update::<C, 8>(row, rest, taps);
            update::<C, 1>(row, rest, taps);
        });
    }
}

impl CpuGroups<'_> {
    /// The row after `stages`. Only the last band is right.
    fn pass<C: GroupCell>(
        &self,
        frame: &GroupFrame<'_>,
        mut stages: &[GroupStage],
    ) -> Flow<(Vec<C>, Lease<'_>)> {
        let (mut row, mut lease, mut taps) =
            (Vec::new(), self.host.memory.empty_lease(), Vec::new());
        let cells =
            usize::try_from(stages.last().map_or(1, |it| it.band.end)).unwrap_or(usize::MAX);
        lease.reserve(&mut row, cells)?;
        row.push(cell(frame.base));
        while !stages.is_empty() {
            // Each stage follows the one before by its own reach, so that it reads only finished cells.
            let mut lags = vec![0];
            for stage in stages[1..].iter().take(MOST_STAGES - 1) {
                let lag = lags[lags.len() - 1] + stage.reach;
                let most_bytes = if lags.len() < MOST_FAR_STAGES { FAR_BYTES } else { NEAR_BYTES };
                if lag * size_of::<C>() as u64 > most_bytes {
                    break;
                }
                lags.push(lag);
            }
            let block;
            (block, stages) = stages.split_at(lags.len());
            row.resize(block[block.len() - 1].band.end as usize, C::default());
            let ends = block.iter().zip(&lags).map(|(stage, &lag)| {
                [stage.band.start, stage.band.end].map(|it| it as i64 - lag as i64)
            });
            let (low, high) =
                ends.fold((i64::MAX, i64::MIN), |all, it| (all.0.min(it[0]), all.1.max(it[1])));
            let mut candidates = 0;
            for top in (low + 1..=high).rev().step_by(TILE as usize) {
                for (stage, &lag) in block.iter().zip(&lags) {
                    let [start, end] = [top - TILE as i64, top].map(|it| {
                        (it + lag as i64).clamp(stage.band.start as i64, stage.band.end as i64)
                            as u64
                    });
                    apply(&mut row, start..end, (&stage.taps, frame.line()), &mut taps, self.level);
                    candidates += (end - start) * stage.taps.len() as u64;
                }
                if candidates >= 1 << 22 {
                    self.host.watch.add_cells(std::mem::take(&mut candidates))?;
                }
            }
            self.host.watch.add_cells(candidates)?;
        }
        Ok((row, lease))
    }

    fn split_in<C: GroupCell>(&self, frame: &GroupFrame<'_>) -> Flow<Split> {
        let mut best = Split::default();
        let Some(halves) = frame.split_stages() else { return Ok(best) };
        let pass = |stages: &Vec<GroupStage>| self.pass::<C>(frame, stages);
        let candidates = halves[0].iter().map(GroupStage::candidates).fold(0, u64::saturating_add);
        let rows = match candidates < LEAST_PARALLEL {
            true => halves.iter().map(pass).collect::<Flow<_>>()?,
            false => self.host.workers.try_map(&halves, pass)?,
        };
        for at in halves[0][halves[0].len() - 1].band.clone() {
            let (left_value, right_value) = (
                rows[0].0[at as usize].into(),
                rows[1].0[(frame.cells() - 1 - at) as usize].into(),
            );
            if left_value + right_value > best.left_value + best.right_value {
                best = Split { left_capacity: at, left_value, right_value };
            }
        }
        Ok(best)
    }
}

impl GroupEngine for CpuGroups<'_> {
    fn split(&mut self, frame: &GroupFrame<'_>) -> Flow<Split> {
        match frame.width() {
            Width::Narrow => self.split_in::<u32>(frame),
            Width::Wide => self.split_in::<u64>(frame),
        }
    }

    fn whole_row(
        &mut self,
        frame: &GroupFrame<'_>,
        visit: &mut dyn FnMut(u64) -> Flow<()>,
    ) -> Flow<()> {
        let stages = frame.stages(frame.groups);
        match frame.width() {
            Width::Narrow => {
                self.pass::<u32>(frame, &stages)?.0.iter().try_for_each(|&it| visit(it.into()))
            }
            Width::Wide => self.pass::<u64>(frame, &stages)?.0.iter().try_for_each(|&it| visit(it)),
        }
    }
}
