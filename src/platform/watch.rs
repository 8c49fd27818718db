//! The running side of [`Control`]: counts work, enforces limits and reports.

use std::cmp::Ordering;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};
use std::time::Duration;

use web_time::Instant;

use super::control::{CancelToken, Control, Progress};
use super::locking::lock;
use super::traffic::DeviceTraffic;
use crate::Status;
use crate::base::{Flow, Halt};

pub(crate) const REPORT_EVERY: Duration = Duration::from_millis(50);
/// One unit of work is a state of a pruned row, which costs about as much as this many cells.
pub(crate) const CELLS_PER_WORK: u64 = 32;

/// The longest step between polls, plus building the answer, as a multiple of a first selection's time.
const LONGEST_STEP: u32 = 3;
/// How far a solve may plan to run past its time limit: half of what the docs allow.
const OVERRUN: Duration = Duration::from_millis(100);
const STEPS_PER_POLL: usize = 1 << 14;
const SORTED_AT_ONCE: usize = 1 << 17;

#[derive(Default)]
struct Notes {
    last_report: Duration,
    /// The cell counts at which the present dense phase began and should end.
    expected: Option<(u64, u64)>,
    gap: Option<f64>,
    warnings: Vec<String>,
    traffic: DeviceTraffic,
}

pub(crate) struct Watch<'a> {
    control: &'a Control<'a>,
    /// The thread that reports progress, if any does.
    owner: Option<ThreadId>,
    started: Instant,
    time_limit: Option<Duration>,
    /// Nanoseconds by which a solve stops before its time is up.
    lead: AtomicU64,
    work_limit: AtomicU64,
    cells: AtomicU64,
    states: AtomicU64,
    notes: Mutex<Notes>,
}

impl<'a> Watch<'a> {
    pub fn new(
        control: &'a Control<'a>,
        time_limit: Option<Duration>,
        work_limit: Option<u64>,
    ) -> Self {
        Self {
            control,
            owner: Some(thread::current().id()),
            started: Instant::now(),
            time_limit,
            lead: AtomicU64::new(0),
            work_limit: work_limit.unwrap_or(u64::MAX).into(),
            cells: AtomicU64::new(0),
            states: AtomicU64::new(0),
            notes: Mutex::default(),
        }
    }

    /// A watch with the same deadline and cancel token, for work that is not the solve's own.
    pub fn aside(&self) -> Self {
        Self { started: self.started, ..Self::new(self.control, self.time_limit, None) }
    }

    /// As [`Self::aside`], for work on any thread, counted on from `work` and reported later.
    pub fn apart(&self, work: u64) -> Self {
        Self { owner: None, states: work.into(), ..self.aside() }
    }

    /// Runs `part` under a temporary work limit, `work` above what has been done so far.
    pub fn allowing<T>(&self, work: u64, part: impl FnOnce() -> T) -> T {
        let limit = self.work_limit.fetch_min(self.work().saturating_add(work), Relaxed);
        let outcome = part();
        self.work_limit.store(limit, Relaxed);
        outcome
    }

    /// Counts dense cell updates, then polls.
    pub fn add_cells(&self, cells: u64) -> Flow<()> {
        self.cells.fetch_add(cells, Relaxed);
        self.poll()
    }

    /// Counts states of a pruned row, then polls.
    pub fn add_states(&self, states: u64) -> Flow<()> {
        self.states.fetch_add(states, Relaxed);
        self.poll()
    }

    /// Says whether to go on. Any thread may ask; only the solve's own runs the callback.
    pub fn poll(&self) -> Flow<()> {
        if self.control.progress.is_some() && Some(thread::current().id()) == self.owner {
            self.report();
        }
        if self.control.cancel.as_ref().is_some_and(CancelToken::is_cancelled) {
            Err(Halt::Stopped(Status::Cancelled))
        } else if self.work() > self.work_limit.load(Relaxed) {
            Err(Halt::Stopped(Status::WorkLimit))
        } else if self
            .time_left()
            .is_some_and(|left| left.as_nanos() <= self.lead.load(Relaxed).into())
        {
            Err(Halt::Stopped(Status::TimeLimit))
        } else {
            Ok(())
        }
    }

    /// Moves the stop earlier, given how long a first selection took. With millions of items, later passes
    /// over them take about as long and cannot be stopped, so none may start just before the limit.
    pub fn pace_by(&self, first_selection: Duration) {
        let lead = first_selection.saturating_mul(LONGEST_STEP).saturating_sub(OVERRUN);
        self.lead.fetch_max(lead.as_nanos() as u64, Relaxed);
    }

    /// Polls now and then, in a loop of many short steps.
    #[inline]
    pub fn poll_at(&self, step: usize) -> Flow<()> {
        if (step + 1).is_multiple_of(STEPS_PER_POLL) { self.poll() } else { Ok(()) }
    }

    /// Sorts in pieces, polling between them, since millions of items take seconds.
    pub fn sort<T>(&self, list: &mut [T], order: impl Fn(&T, &T) -> Ordering + Copy) -> Flow<()> {
        if list.len() <= SORTED_AT_ONCE {
            list.sort_unstable_by(order);
            return Ok(());
        }
        self.poll()?;
        let (lower, _, upper) = list.select_nth_unstable_by(list.len() / 2, order);
        self.sort(lower, order).and_then(|()| self.sort(upper, order))
    }

    fn report(&self) {
        let elapsed = self.elapsed();
        let mut notes = lock(&self.notes);
        if elapsed < notes.last_report + REPORT_EVERY {
            return;
        }
        notes.last_report = elapsed;
        let cells = self.cells();
        let share = |(from, to): (u64, u64)| ((cells - from) as f64 / (to - from) as f64).min(1.0);
        let progress =
            Progress { elapsed, cells, fraction: notes.expected.map(share), gap: notes.gap };
        drop(notes);
        if let Some(callback) = &self.control.progress {
            callback(&progress);
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn time_left(&self) -> Option<Duration> {
        let to_limit = self.time_limit.map(|limit| limit.saturating_sub(self.elapsed()));
        let to_deadline =
            self.control.deadline.map(|at| at.saturating_duration_since(Instant::now()));
        to_limit.into_iter().chain(to_deadline).min()
    }

    pub fn cells(&self) -> u64 {
        self.cells.load(Relaxed) + self.states.load(Relaxed)
    }

    /// A measure of effort that is the same on every run, whatever the threads and the clock.
    pub fn work(&self) -> u64 {
        self.states.load(Relaxed) + self.cells.load(Relaxed) / CELLS_PER_WORK
    }

    /// Announces about how many more cell updates will finish the job.
    pub fn expect_cells(&self, cells: u64) {
        let from = self.cells();
        lock(&self.notes).expected = Some((from, from.saturating_add(cells.max(1))));
    }

    /// Returns the relative gap that progress reports will show.
    pub fn note_gap(&self, value: i128, bound: i128) -> f64 {
        let whole = bound.abs().max(value.abs()).max(1);
        *lock(&self.notes).gap.insert(bound.saturating_sub(value).max(0) as f64 / whole as f64)
    }

    pub fn note_traffic(&self, update: impl FnOnce(&mut DeviceTraffic)) {
        update(&mut lock(&self.notes).traffic);
    }

    pub fn traffic(&self) -> DeviceTraffic {
        lock(&self.notes).traffic
    }

    pub fn log(&self, line: impl FnOnce() -> String) {
        if let Some(callback) = &self.control.log {
            callback(&line());
        }
    }

    pub fn warn(&self, warning: String) {
        let warnings = &mut lock(&self.notes).warnings;
        if !warnings.contains(&warning) {
            self.control.warning.iter().for_each(|callback| callback(&warning));
            warnings.push(warning);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        lock(&self.notes).warnings.clone()
    }
}
