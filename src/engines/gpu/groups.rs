//! Group rows on the GPU: one dispatch for each group, on ping-pong buffers that each hold a whole row.

use std::ops::Range;

use super::device::{Device, STORAGE};
use super::kernels::{GROUP, GROUP_CELLS, GROUP_TAPS, Kernel};
use super::ledger::{Ledger, best_split};
use super::params::{GroupJob, Job, SplitJob};
use super::recording::{MOST_SPLIT_CELLS, candidates_for};
use super::stream::Stream;
use super::update::Launch;
use crate::base::Flow;
use crate::dense::{GroupEngine, GroupFrame, GroupStage, Split};
use crate::platform::Host;

/// The first half's finished row, and the two that the second half alternates between.
pub(crate) const GROUP_ROWS: u64 = 3;

pub(super) struct GpuGroups<'a> {
    device: &'a Device,
    stream: Stream<'a>,
    rows: Vec<wgpu::Buffer>,
}

impl<'a> GpuGroups<'a> {
    pub fn new(device: &'a Device, row_bytes: u64, host: Host<'a>) -> Flow<Self> {
        device.guard(|| {
            let size = row_bytes.next_multiple_of(256);
            let mut stream = Stream::new(device, host, vec![size; GROUP_ROWS as usize])?;
            let rows = (0..GROUP_ROWS).map(|_| stream.buffers.hold(size, STORAGE));
            let rows = rows.collect::<crate::Result<_>>()?;
            Ok(Self { device, stream, rows })
        })
    }

    /// Computes a row in the first two buffers, and leaves it in the first.
    fn pass(
        &mut self,
        frame: &GroupFrame<'_>,
        stages: &[GroupStage],
        ledger: &mut Ledger,
    ) -> Flow<()> {
        let size = frame.width().bytes();
        let (mut table, mut ends) = (Vec::new(), vec![0]);
        for stage in stages {
            let count = stage.taps.len().next_multiple_of(GROUP_TAPS as usize);
            let padded = stage.taps.iter().cycle().take(count);
            let cells = padded.flat_map(|tap| [tap.shift, tap.column, tap.value]);
            cells.for_each(|cell| table.extend(&cell.to_le_bytes()[..size as usize]));
            ends.push((table.len() as u64 / size / 3) as u32);
        }
        let taps = self.stream.buffers.borrow(table.len() as u64, STORAGE)?;
        self.stream.write(&taps, 0, &table)?;
        self.stream.write(&self.rows[0], 0, &frame.base.to_le_bytes())?;
        let mut old = 0..1;
        for (at, stage) in stages.iter().enumerate() {
            let job = GroupJob {
                old_begin: old.start as i32,
                old_end: old.end as i32,
                begin: stage.band.start as i32,
                end: stage.band.end as i32,
                line: frame.line() as u32,
                first_tap: ends[at],
                end_tap: ends[at + 1],
                is_checked: (at > 0).into(),
            };
            let cells = stage.band.end - old.start;
            let groups = cells.div_ceil((GROUP * GROUP_CELLS).into()) as u32;
            let mut launch = Launch::new(
                Kernel::Group(frame.width()),
                Job::Group(job),
                groups,
                2 * cells * size,
            );
            launch.bytes += cells * size * stage.taps.len() as u64;
            let [own, table, next] =
                [&self.rows[0], &taps, &self.rows[1]].map(|it| Some(it.clone()));
            let bindings = [own, table, None, next, Some(ledger.expect(&[launch])), None];
            self.stream.dispatch(&mut [launch], bindings)?;
            self.stream.host.watch.note_traffic(|traffic| traffic.cells += stage.candidates());
            self.stream.host.watch.add_cells(stage.candidates())?;
            self.rows.swap(0, 1);
            old = stage.band.clone();
        }
        // The next use of the table's buffer is queued after these dispatches.
        self.stream.flush()?;
        self.stream.buffers.give_back(taps);
        Ok(())
    }

    /// Pairs `band` of the last buffer with its mirror in the first, or with zeros, and audits the ledger.
    fn reduce(
        &mut self,
        frame: &GroupFrame<'_>,
        band: Range<u64>,
        is_paired: bool,
        mut ledger: Ledger,
    ) -> Flow<Split> {
        for begin in band.clone().step_by(MOST_SPLIT_CELLS as usize) {
            let end = band.end.min(begin + MOST_SPLIT_CELLS);
            let mirror = if is_paired { frame.cells() as i32 - 1 } else { -1 };
            let (groups, bytes) =
                (candidates_for(end - begin), 2 * (end - begin) * frame.width().bytes());
            let job =
                SplitJob { begin: begin as i32, end: end as i32, mirror, ..SplitJob::default() };
            let launch = Launch::new(Kernel::Split(frame.width()), Job::Split(job), groups, bytes);
            let [left, right] = [2, 0].map(|at| Some(self.rows[at].clone()));
            let bindings = [left, right, None, None, Some(ledger.expect(&[launch])), None];
            self.stream.dispatch(&mut [launch], bindings)?;
        }
        Ok(best_split(&ledger.audit(&mut self.stream)?))
    }
}

impl GroupEngine for GpuGroups<'_> {
    fn split(&mut self, frame: &GroupFrame<'_>) -> Flow<Split> {
        let Some([left, right]) = frame.split_stages() else { return Ok(Split::default()) };
        self.device.guard(|| {
            let mut ledger = Ledger::open(&mut self.stream, candidates_for(frame.cells()))?;
            self.pass(frame, &left, &mut ledger)?;
            self.rows.swap(0, 2);
            self.pass(frame, &right, &mut ledger)?;
            self.reduce(frame, left[left.len() - 1].band.clone(), true, ledger)
        })
    }

    fn whole_row(
        &mut self,
        frame: &GroupFrame<'_>,
        visit: &mut dyn FnMut(u64) -> Flow<()>,
    ) -> Flow<()> {
        let (stages, size) = (frame.stages(frame.groups), frame.width().bytes());
        self.device.guard(|| {
            let mut ledger = Ledger::open(&mut self.stream, candidates_for(frame.cells()))?;
            self.pass(frame, &stages, &mut ledger)?;
            self.rows.swap(0, 2);
            let band = stages[stages.len() - 1].band.clone();
            // The row is downloaded before the kernel that takes its checksum, which so covers the copy.
            self.stream.read(&self.rows[2], 0..band.end * size, |bytes| {
                let cell = |bytes: &[u8]| {
                    bytes.iter().rev().fold(0, |cell, &byte| cell << 8 | u64::from(byte))
                };
                bytes.chunks_exact(size as usize).try_for_each(|bytes| visit(cell(bytes)))
            })?;
            self.reduce(frame, band, false, ledger).map(drop)
        })
    }
}
