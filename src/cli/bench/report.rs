//! A benchmark's results, as tables and as JSON.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::contestant::{Contestant, Counters, Measurement, Standing};
use super::process::Caps;
use super::suite::{Case, Files, Growth};
use crate::base::Bytes;
use crate::cli::failure::Fallible;
use crate::cli::table::table;
use crate::cli::text::{count, duration};
use crate::{Algorithm, Calibration, Decimal};

#[derive(Serialize)]
pub struct BenchRow {
    pub case: String,
    pub group: String,
    #[serde(skip)]
    pub growth: Option<Growth>,
    pub items: usize,
    pub capacity: f64,
    pub solver: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<String>,
    #[serde(skip)]
    pub is_ours: bool,
    pub verdict: Standing,
    value: Option<String>,
    /// How far the value is below the optimum, as a share of it.
    pub gap: Option<f64>,
    pub seconds: Option<f64>,
    pub peak_bytes: u64,
    #[serde(flatten)]
    pub counts: Counters,
    #[serde(skip_serializing_if = "String::is_empty")]
    complaint: String,
}

pub fn time(seconds: f64) -> String {
    duration(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

impl BenchRow {
    pub fn new(
        case: &Case,
        files: &Files,
        contestant: &Contestant,
        measurement: Measurement,
        optimum: Option<Decimal>,
    ) -> Self {
        let Measurement { value, seconds, peak_bytes, mut verdict, counts, complaint } =
            measurement;
        let is_exact = contestant.algorithm().is_some_and(|it| it != Algorithm::Greedy);
        let compared = value.zip(optimum).filter(|_| seconds.is_some());
        let gap = compared.map(|(value, optimum)| {
            optimum.minus(value).to_f64() / optimum.to_f64().max(f64::MIN_POSITIVE)
        });
        if let Some(((value, optimum), gap)) = compared.zip(gap) {
            // A peer may add fractional values in floats, so allow for rounding error.
            let is_close = !is_exact && optimum.to_u64().is_none() && gap.abs() < 1e-9;
            verdict = match value.cmp(&optimum) {
                order if order.is_eq() || is_close => Standing::Optimal,
                order if order.is_lt() && !is_exact => Standing::BelowOptimum,
                _ => Standing::Wrong,
            };
        }
        let is_right =
            matches!(verdict, Standing::Optimal | Standing::Unchecked | Standing::BelowOptimum);
        if is_right && contestant.adapter().is_some() && counts.device_cells == 0 {
            verdict = Standing::NotOnDevice;
        }
        Self {
            case: case.name.clone(),
            group: case.group.clone(),
            growth: case.growth,
            items: files.items,
            capacity: files.capacity,
            solver: contestant.name.clone(),
            device: contestant.adapter().map(|adapter| adapter.name.clone()),
            is_ours: contestant.settings.is_some(),
            verdict,
            value: value.map(|value| value.to_string()),
            gap,
            seconds,
            peak_bytes,
            counts,
            complaint,
        }
    }

    pub fn line(&self) -> String {
        let verdict = match self.verdict {
            Standing::Optimal => "optimal".into(),
            Standing::Unchecked => "unchecked".into(),
            Standing::BelowOptimum => format!("{:.1e} below the optimum", self.gap.unwrap_or(0.0)),
            Standing::Wrong => format!("WRONG: {}", self.value.as_deref().unwrap_or("")),
            Standing::NotOnDevice => "not rated: no row ran on the device".into(),
            Standing::OverTime => "over the time cap".into(),
            Standing::OverMemory => "over the memory cap".into(),
            Standing::Failed => format!("failed: {}", self.complaint),
        };
        let Counters { cells, device_cells, startup_seconds, parked_bytes, .. } = self.counts;
        let mut work =
            if cells > 0 { format!("; {} updates", count(cells as f64)) } else { String::new() };
        if device_cells > 0 {
            let share = 100.0 * device_cells as f64 / cells.max(device_cells) as f64;
            let startup = time(startup_seconds);
            work += &format!(", {share:.0}% on the device, which took {startup} to start");
        }
        if parked_bytes > 0 {
            work += &format!(" and is full: {} parked", Bytes(parked_bytes));
        }
        let (seconds, peak) = (self.seconds.map_or("-".into(), time), Bytes(self.peak_bytes));
        format!("{:<28} {:<28} {seconds:>10} {peak:>9}  {verdict}{work}", self.case, self.solver)
    }

    /// Whether the run counts in comparisons. A GPU run that never used the GPU does not.
    pub fn is_rated(&self) -> bool {
        self.verdict != Standing::NotOnDevice
    }

    /// Its time, if it reached the optimum as far as is known.
    pub fn solved_in(&self) -> Option<f64> {
        self.seconds.filter(|_| matches!(self.verdict, Standing::Optimal | Standing::Unchecked))
    }
}

/// One solver against the baseline, on the cases of a group that both ran.
#[derive(Serialize)]
struct Comparison<'a> {
    group: &'a str,
    solver: &'a str,
    cases: usize,
    solved: usize,
    /// Here and in the ratio, a case that was not solved counts as the time cap.
    total_seconds: f64,
    /// Cell updates in the solved cases. Back ends differ in these for the same problem.
    cells: u64,
    cells_per_second: f64,
    geometric_mean_ratio: f64,
    /// The cases in which it was faster than the baseline, and its greatest lead.
    wins: usize,
    greatest_lead_seconds: f64,
}

pub struct BenchReport<'a> {
    pub contestants: &'a [Contestant],
    pub caps: Caps,
    pub calibrations: Vec<Option<Calibration>>,
    pub rows: Vec<BenchRow>,
    /// The cases that the total time cut off.
    pub unrun: usize,
}

impl<'a> BenchReport<'a> {
    pub fn new(contestants: &'a [Contestant], caps: Caps) -> Fallible<Self> {
        let calibrate = |contestant: &Contestant| {
            let dense =
                contestant.settings.as_ref().filter(|it| it.algorithm == Algorithm::Hirschberg);
            dense.map(|settings| settings.solver()?.calibrate()).transpose()
        };
        let calibrations = contestants.iter().map(calibrate).collect::<crate::Result<_>>()?;
        Ok(Self { contestants, caps, calibrations, rows: Vec::new(), unrun: 0 })
    }

    /// A contestant's rated runs.
    pub fn rows_of<'r>(
        &'r self,
        contestant: &'r Contestant,
    ) -> impl DoubleEndedIterator<Item = &'r BenchRow> {
        self.rows.iter().filter(|row| row.solver == contestant.name && row.is_rated())
    }

    pub fn same_case<'r>(
        &'r self,
        contestant: &'r Contestant,
        row: &BenchRow,
    ) -> Option<&'r BenchRow> {
        self.rows_of(contestant)
            .find(|other| (&other.case, &other.group) == (&row.case, &row.group))
    }

    /// The solver that the others are compared with: the first whose runs are all rated, if any is.
    fn baseline(&self) -> &Contestant {
        let is_unrated = |contestant: &&Contestant| {
            self.rows.iter().any(|row| row.solver == contestant.name && !row.is_rated())
        };
        self.contestants.iter().min_by_key(is_unrated).unwrap_or(&self.contestants[0])
    }

    fn comparisons(&self) -> Vec<Comparison<'_>> {
        let mut groups: Vec<&str> = self.rows.iter().map(|row| &*row.group).collect();
        groups.dedup();
        groups.extend((groups.len() > 1).then_some("all"));
        let capped =
            |row: &BenchRow| row.solved_in().unwrap_or(self.caps.time.as_secs_f64()).max(1e-7);
        let (baseline, mut comparisons) = (self.baseline(), Vec::new());
        let each =
            groups.iter().flat_map(|&group| self.contestants.iter().map(move |it| (group, it)));
        for (group, contestant) in each {
            let rows = self.rows_of(contestant).filter(|row| group == "all" || row.group == group);
            let with_baseline = |row| Some((row, capped(self.same_case(baseline, row)?)));
            let pairs: Vec<(&BenchRow, f64)> = rows.filter_map(with_baseline).collect();
            if pairs.is_empty() {
                continue;
            }
            let solved =
                pairs.iter().filter_map(|(row, _)| Some((row.counts.cells, row.solved_in()?)));
            let (cells, seconds) =
                solved.fold((0, 0.0), |sum, run| (run.0.saturating_add(sum.0), sum.1 + run.1));
            let leads = pairs.iter().map(|(row, first)| first - capped(row));
            let logs = pairs.iter().map(|(row, first)| (capped(row) / first).ln());
            comparisons.push(Comparison {
                group,
                solver: &contestant.name,
                cases: pairs.len(),
                solved: pairs.iter().filter(|(row, _)| row.solved_in().is_some()).count(),
                total_seconds: pairs.iter().map(|(row, _)| capped(row)).sum(),
                cells,
                cells_per_second: cells as f64 / seconds.max(1e-7),
                geometric_mean_ratio: (logs.sum::<f64>() / pairs.len() as f64).exp(),
                wins: leads.clone().filter(|&lead| lead > 0.0).count(),
                greatest_lead_seconds: leads.fold(0.0, f64::max),
            });
        }
        comparisons
    }

    pub fn json(&self) -> Value {
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "time_limit": self.caps.time.as_secs_f64(),
            "memory_limit": self.caps.memory,
            "baseline": self.baseline().name,
            "comparisons": self.comparisons(),
            "runs": self.rows,
            "cases_out_of_time": self.unrun,
        })
    }

    pub fn tables(&self) -> String {
        let header =
            "group,solver,solved,updates,updates/s,total time,time ratio,wins,greatest lead";
        let mut rows = vec![header.split(',').map(String::from).collect()];
        rows.extend(self.comparisons().iter().map(|found| {
            let or_dash = |text: String, count: u64| if count > 0 { text } else { "-".into() };
            let capped = if found.solved < found.cases { "capped " } else { "" };
            vec![
                found.group.into(),
                found.solver.into(),
                format!("{} of {}", found.solved, found.cases),
                or_dash(count(found.cells as f64), found.cells),
                or_dash(count(found.cells_per_second), found.cells),
                time(found.total_seconds),
                format!("{capped}{:.2}", found.geometric_mean_ratio),
                found.wins.to_string(),
                or_dash(time(found.greatest_lead_seconds), found.wins as u64),
            ]
        }));
        let mut text = format!(
            "{}\nRatios (geometric means), wins and leads are against {}. An unsolved case counts as the cap of {}.",
            table(&rows, 2),
            self.baseline().name,
            duration(self.caps.time)
        );
        let unrated = self.rows.iter().filter(|row| !row.is_rated()).count();
        if unrated > 0 {
            text += &format!(
                "\nGPU runs that computed no row on the device are not rated: {unrated} here."
            );
        }
        if self.unrun > 0 {
            text += &format!(
                "\nThe total time ran out, and {} cases were left unfinished; see --total-time.",
                self.unrun
            );
        }
        text
    }
}
