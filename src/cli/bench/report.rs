//! A benchmark's results, as tables and as JSON.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::contestant::{Contestant, Counts, Measurement, Setup, Verdict};
use super::process::Caps;
use super::suite::{Case, Files, Growth};
use crate::cli::failure::Outcome;
use crate::cli::output::table;
use crate::cli::terminal::{count, duration};
use crate::memory::Bytes;
use crate::{AdapterKind, Algorithm, Backend, Calibration, Decimal};

/// What an update of a 32-bit cell in place moves through the CPU's memory: a read and a write.
const CPU_BYTES_PER_CELL: f64 = 8.0;

#[derive(Serialize)]
pub struct Row {
    pub case: String,
    pub group: String,
    #[serde(skip)]
    pub growth: Option<Growth>,
    pub items: usize,
    pub capacity: f64,
    pub solver: String,
    #[serde(skip)]
    pub is_ours: bool,
    pub verdict: Verdict,
    value: Option<String>,
    /// How far the value is below the optimum, as a share of it.
    pub gap: Option<f64>,
    pub seconds: Option<f64>,
    pub peak_bytes: u64,
    #[serde(flatten)]
    counts: Counts,
    #[serde(skip_serializing_if = "String::is_empty")]
    complaint: String,
}

fn time(seconds: f64) -> String {
    duration(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

impl Row {
    pub fn new(
        case: &Case,
        files: &Files,
        contestant: &Contestant,
        measurement: Measurement,
        optimum: Option<Decimal>,
    ) -> Self {
        let Measurement { value, seconds, peak_bytes, mut verdict, counts, complaint } =
            measurement;
        let is_exact =
            contestant.setup.as_ref().is_some_and(|setup| setup.algorithm != Algorithm::Greedy);
        let compared = value.zip(optimum).filter(|_| seconds.is_some());
        let gap = compared.map(|(value, optimum)| {
            optimum.minus(value).to_f64() / optimum.to_f64().max(f64::MIN_POSITIVE)
        });
        if let Some(((value, optimum), gap)) = compared.zip(gap) {
            // A peer adds decimals in floats.
            let is_close = !is_exact && optimum.to_u64().is_none() && gap.abs() < 1e-9;
            verdict = match value.cmp(&optimum) {
                order if order.is_eq() || is_close => Verdict::Optimal,
                order if order.is_lt() && !is_exact => Verdict::BelowOptimum,
                _ => Verdict::Wrong,
            };
        }
        Self {
            case: case.name.clone(),
            group: case.group.clone(),
            growth: case.growth,
            items: files.items,
            capacity: files.capacity,
            solver: contestant.name.clone(),
            is_ours: contestant.setup.is_some(),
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
            Verdict::Optimal => "optimal".into(),
            Verdict::Unchecked => "unchecked".into(),
            Verdict::BelowOptimum => format!("{:.1e} below the optimum", self.gap.unwrap_or(0.0)),
            Verdict::Wrong => format!("WRONG: {}", self.value.as_deref().unwrap_or("")),
            Verdict::OverTime => "over the time cap".into(),
            Verdict::OverMemory => "over the memory cap".into(),
            Verdict::Failed => format!("failed: {}", self.complaint),
        };
        format!(
            "{:<28} {:<28} {:>10} {:>9}  {verdict}",
            self.case,
            self.solver,
            self.seconds.map_or("-".into(), time),
            Bytes(self.peak_bytes)
        )
    }

    /// Its time, if it reached the optimum as far as is known.
    pub fn solved_in(&self) -> Option<f64> {
        self.seconds.filter(|_| matches!(self.verdict, Verdict::Optimal | Verdict::Unchecked))
    }
}

/// One back end's dense rate against its memory, on its longest run.
#[derive(Serialize)]
struct Roofline<'a> {
    solver: &'a str,
    device: &'a str,
    software: bool,
    kernels: &'a str,
    case: &'a str,
    cells_per_second: f64,
    copy_bytes_per_second: f64,
    bytes_per_cell: f64,
    share_of_roofline: f64,
    peak_bytes: u64,
    dispatches: u64,
    round_trips: u64,
    startup_seconds: f64,
    /// The least capacity from which it beats the CPU: once open, and counting its start-up.
    overtakes_cpu_at: Option<f64>,
    overtakes_cpu_cold_at: Option<f64>,
}

/// One solver against the first, on the cases of a group that both ran.
#[derive(Serialize)]
struct Comparison<'a> {
    group: &'a str,
    solver: &'a str,
    cases: usize,
    solved: usize,
    /// Here and in the ratio, a case that was not solved counts as the time cap.
    total_seconds: f64,
    geometric_mean_ratio: f64,
    /// The cases in which it was faster than the first solver, and its greatest lead.
    wins: usize,
    greatest_lead_seconds: f64,
}

pub struct Report<'a> {
    pub contestants: &'a [Contestant],
    pub caps: Caps,
    calibrations: Vec<Option<Calibration>>,
    pub rows: Vec<Row>,
}

impl<'a> Report<'a> {
    pub fn new(contestants: &'a [Contestant], caps: Caps) -> Outcome<Self> {
        let calibrate = |contestant: &Contestant| {
            let dense =
                contestant.setup.as_ref().filter(|setup| setup.algorithm == Algorithm::Hirschberg);
            dense.map(|setup| setup.solver()?.calibrate()).transpose()
        };
        let calibrations = contestants.iter().map(calibrate).collect::<crate::Result<_>>()?;
        Ok(Self { contestants, caps, calibrations, rows: Vec::new() })
    }

    pub fn rows_of<'r>(
        &'r self,
        contestant: &'r Contestant,
    ) -> impl DoubleEndedIterator<Item = &'r Row> {
        self.rows.iter().filter(|row| row.solver == contestant.name)
    }

    fn same_case<'r>(&'r self, contestant: &'r Contestant, row: &Row) -> Option<&'r Row> {
        self.rows_of(contestant)
            .find(|other| (&other.case, &other.group) == (&row.case, &row.group))
    }

    fn overtakes_at(&self, gpu: &Contestant, is_cold: bool) -> Option<f64> {
        let is_dense_cpu = |setup: &Setup| {
            (setup.algorithm, setup.backend) == (Algorithm::Hirschberg, Backend::Cpu)
        };
        let cpu = self
            .contestants
            .iter()
            .find(|contestant| contestant.setup.as_ref().is_some_and(is_dense_cpu))?;
        let is_ahead = |row: &&Row| {
            let ours = row.seconds.unwrap_or(f64::MAX)
                + if is_cold { row.counts.startup_seconds } else { 0.0 };
            ours < self
                .same_case(cpu, row)
                .and_then(|cpu| cpu.seconds)
                .unwrap_or(self.caps.time.as_secs_f64())
        };
        let series = self
            .rows_of(gpu)
            .filter(|row| row.growth == Some(Growth::Capacity) && row.seconds.is_some());
        series.rev().take_while(is_ahead).last().map(|row| row.capacity)
    }

    fn rooflines(&self) -> Vec<Roofline<'_>> {
        let roofline = |index: usize| {
            let (contestant, calibration) = (&self.contestants[index], &self.calibrations[index]);
            let (calibration, adapter) =
                (calibration.as_ref()?, contestant.setup.as_ref()?.adapter.as_ref());
            let row = self
                .rows_of(contestant)
                .filter(|row| row.seconds.is_some())
                .max_by_key(|row| row.counts.cells)?;
            let (counts, seconds) = (row.counts, row.seconds?);
            let (cells, bytes) = match adapter {
                Some(_) => (counts.device_cells as f64, counts.device_bytes as f64),
                None => (counts.cells as f64, counts.cells as f64 * CPU_BYTES_PER_CELL),
            };
            Some(Roofline {
                solver: &contestant.name,
                device: &calibration.device,
                software: adapter.is_some_and(|adapter| adapter.kind == AdapterKind::Software),
                kernels: &calibration.kernels,
                case: &row.case,
                cells_per_second: counts.cells as f64 / seconds,
                copy_bytes_per_second: calibration.copy_bytes_per_second,
                bytes_per_cell: bytes / cells.max(1.0),
                share_of_roofline: bytes / seconds / calibration.copy_bytes_per_second,
                peak_bytes: row.peak_bytes,
                dispatches: counts.dispatches,
                round_trips: counts.round_trips,
                startup_seconds: counts.startup_seconds,
                overtakes_cpu_at: adapter.and_then(|_| self.overtakes_at(contestant, false)),
                overtakes_cpu_cold_at: adapter.and_then(|_| self.overtakes_at(contestant, true)),
            })
        };
        (0..self.contestants.len()).filter_map(roofline).collect()
    }

    fn comparisons(&self) -> Vec<Comparison<'_>> {
        let mut groups: Vec<&str> = self.rows.iter().map(|row| &*row.group).collect();
        groups.dedup();
        groups.extend((groups.len() > 1).then_some("all"));
        let capped = |row: &Row| row.solved_in().unwrap_or(self.caps.time.as_secs_f64()).max(1e-7);
        let mut comparisons = Vec::new();
        for (group, contestant) in groups
            .into_iter()
            .flat_map(|group| self.contestants.iter().map(move |contestant| (group, contestant)))
        {
            let rows = self.rows_of(contestant).filter(|row| group == "all" || row.group == group);
            let pairs: Vec<(&Row, f64)> = rows
                .filter_map(|row| Some((row, capped(self.same_case(&self.contestants[0], row)?))))
                .collect();
            let leads = pairs.iter().map(|(row, first)| first - capped(row));
            comparisons.push(Comparison {
                group,
                solver: &contestant.name,
                cases: pairs.len(),
                solved: pairs.iter().filter(|(row, _)| row.solved_in().is_some()).count(),
                total_seconds: pairs.iter().map(|(row, _)| capped(row)).sum(),
                geometric_mean_ratio: (pairs
                    .iter()
                    .map(|(row, first)| (capped(row) / first).ln())
                    .sum::<f64>()
                    / pairs.len().max(1) as f64)
                    .exp(),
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
            "backends": self.rooflines(),
            "comparisons": self.comparisons(),
            "runs": self.rows,
        })
    }

    pub fn tables(&self) -> String {
        let header = |headings: &[&str]| {
            headings.iter().map(|heading| (*heading).to_owned()).collect::<Vec<_>>()
        };
        let mut rows = vec![header(&[
            "group",
            "solver",
            "solved",
            "total time",
            "time ratio",
            "wins",
            "greatest lead",
        ])];
        rows.extend(self.comparisons().iter().map(|found| {
            let (solved, ratio) = (
                format!("{} of {}", found.solved, found.cases),
                format!("{:.2}", found.geometric_mean_ratio),
            );
            let lead = if found.wins > 0 { time(found.greatest_lead_seconds) } else { "-".into() };
            vec![
                found.group.into(),
                found.solver.into(),
                solved,
                time(found.total_seconds),
                ratio,
                found.wins.to_string(),
                lead,
            ]
        }));
        let mut text = format!(
            "{}\nRatios (geometric means), wins and leads are against {}. An unsolved case counts as the cap of {}.",
            table(&rows, 2),
            self.contestants[0].name,
            duration(self.caps.time)
        );

        let rooflines = self.rooflines();
        if rooflines.is_empty() {
            return text;
        }
        let labels = [
            "",
            "device",
            "longest run",
            "cell updates/s",
            "copy bandwidth",
            "bytes for each update",
            "share of that roofline",
            "peak memory",
            "dispatches, round trips",
            "overtakes the CPU at W",
            "the same, with start-up",
        ];
        let column = |found: &Roofline<'_>| {
            let on_gpu = |text: String| if found.dispatches > 0 { text } else { "-".into() };
            let from =
                |capacity: Option<f64>| on_gpu(capacity.map_or("not in this run".into(), count));
            [
                found.solver.into(),
                found.device.into(),
                found.case.into(),
                count(found.cells_per_second),
                format!("{:.1} GB/s", found.copy_bytes_per_second / 1e9),
                format!("{:.2}", found.bytes_per_cell),
                format!("{:.0}%", 100.0 * found.share_of_roofline),
                Bytes(found.peak_bytes).to_string(),
                on_gpu(format!("{}, {}", found.dispatches, found.round_trips)),
                from(found.overtakes_cpu_at),
                from(found.overtakes_cpu_cold_at),
            ]
        };
        let columns: Vec<[String; 11]> = rooflines.iter().map(column).collect();
        let row = |(index, label): (usize, &&str)| {
            [(*label).to_owned()]
                .into_iter()
                .chain(columns.iter().map(|column| column[index].clone()))
                .collect()
        };
        text += &format!(
            "\n\n{}",
            table(&labels.iter().enumerate().map(row).collect::<Vec<_>>(), usize::MAX)
        );
        text += "\nA share above 100% means that caches served part of the traffic.";
        if rooflines.iter().any(|found| found.software) {
            text += "\nA software adapter runs on the CPU: it shows that the shaders are right, and nothing of a GPU's speed.";
        }
        text
    }
}
