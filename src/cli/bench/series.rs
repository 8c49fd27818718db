//! Runs the contestants through the cases, and decides how far each goes along a growing series.

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

use super::contestant::{Contestant, Measurement, Standing};
use super::process::Caps;
use super::report::{BenchReport, BenchRow};
use super::suite::Case;
use crate::cli::failure::Fallible;
use crate::cli::terminal::{self, INTERRUPT};

/// A solver leaves a series after this many unfinished runs in a row. One alone may be bad luck.
const MOST_MISSES: u32 = 2;

pub struct Runner<'a> {
    pub relaunch: &'a [OsString],
    pub scratch: &'a Path,
    pub repeat: u32,
    /// When all the runs must be over.
    pub deadline: Option<Instant>,
}

/// A contestant's record in one series, which decides whether it gets the next larger case.
#[derive(Clone, Copy, Default)]
struct SeriesState {
    misses: u32,
    /// Its last run passed the memory cap or did not fit on the GPU.
    is_full: bool,
}

impl SeriesState {
    fn goes_on(self) -> bool {
        self.misses < MOST_MISSES && !self.is_full
    }

    fn after(self, measurement: &Measurement) -> Self {
        Self {
            misses: if measurement.seconds.is_some() { 0 } else { self.misses + 1 },
            is_full: measurement.verdict == Standing::OverMemory
                || measurement.counts.parked_bytes > 0,
        }
    }
}

impl Runner<'_> {
    pub fn run(&self, cases: &[Case], report: &mut BenchReport<'_>) -> Fallible {
        let groups: Vec<&[Case]> = cases.chunk_by(|a, b| a.group == b.group).collect();
        for (done, group) in groups.iter().enumerate() {
            // Each group gets an equal share of the time that the earlier ones left.
            let (now, to_come) = (Instant::now(), (groups.len() - done) as u32);
            let deadline =
                self.deadline.map(|end| now + end.saturating_duration_since(now) / to_come);
            let mut standings = vec![SeriesState::default(); report.contestants.len()];
            for case in *group {
                if !INTERRUPT.is_cancelled() && standings.iter().any(|standing| standing.goes_on())
                {
                    self.run_case(case, deadline, &mut standings, report)?;
                }
            }
        }
        Ok(())
    }

    fn run_case(
        &self,
        case: &Case,
        deadline: Option<Instant>,
        standings: &mut [SeriesState],
        report: &mut BenchReport<'_>,
    ) -> Fallible {
        let (contestants, caps) = (report.contestants, report.caps);
        let time_left =
            || deadline.map_or(caps.time, |end| end.saturating_duration_since(Instant::now()));
        if deadline.is_some() && time_left().is_zero() {
            report.unrun += 1;
            return Ok(());
        }
        let files = case.prepare(self.scratch)?;
        let mut measured: Vec<(&Contestant, Measurement)> = Vec::new();
        for (contestant, standing) in
            contestants.iter().zip(standings).filter(|(_, standing)| standing.goes_on())
        {
            let time = caps.time.min(time_left());
            let measurement = contestant.measure(&files, Caps { time, ..caps }, self.repeat)?;
            if INTERRUPT.is_cancelled() {
                return Ok(());
            }
            // A run cut short by the total time is not counted as a time-out.
            if time < caps.time && measurement.verdict == Standing::OverTime {
                report.unrun += 1;
                break;
            }
            if case.growth.is_some() {
                *standing = standing.after(&measurement);
            }
            measured.push((contestant, measurement));
        }
        let finished = |run: &Measurement| run.seconds.and(run.value);
        let optimum = match measured.iter().find(|(contestant, _)| contestant.is_arbiter) {
            Some((_, run)) => finished(run),
            None if measured.is_empty() => None,
            None => finished(&Contestant::arbiter(self.relaunch).measure(&files, caps, 1)?),
        };
        for (contestant, measurement) in measured {
            let row = BenchRow::new(case, &files, contestant, measurement, optimum);
            terminal::note(&row.line());
            report.rows.push(row);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_outlives_one_time_out_but_not_two_or_a_full_card() {
        let solved = Measurement { seconds: Some(9.9), ..Measurement::default() };
        let late = Measurement { verdict: Standing::OverTime, ..Measurement::default() };
        let mut parked = Measurement { seconds: Some(1.0), ..Measurement::default() };
        parked.counts.parked_bytes = 1;
        let goes_on = |runs: &[&Measurement]| {
            runs.iter().fold(SeriesState::default(), |standing, run| standing.after(run)).goes_on()
        };
        assert!(goes_on(&[&late, &solved, &late]));
        assert!(!goes_on(&[&solved, &late, &late]) && !goes_on(&[&solved, &parked]));
    }
}
