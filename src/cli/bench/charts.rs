//! A benchmark's charts: time, memory and gap against size, and a performance profile.

use std::collections::HashMap;

use super::contestant::{Contestant, Standing};
use super::report::{BenchReport, BenchRow};
use super::suite::Growth;
use crate::cli::chart::{Chart, Series};

/// A series' label. It names the GPU too, since a chart may be shared without its report.
fn legend(contestant: &Contestant) -> String {
    match contestant.adapter() {
        Some(adapter) => format!("{}: {}", contestant.name, adapter.name),
        None => contestant.name.clone(),
    }
}

/// Each chart with its file's name.
pub fn all(report: &BenchReport<'_>, class: &str) -> Vec<(String, Chart)> {
    type Plotted = fn(&BenchRow) -> Option<f64>;
    let measures: [(&str, &str, Plotted); 3] = [
        ("time", "seconds", |row| row.seconds),
        ("memory", "peak bytes", |row| row.seconds.map(|_| row.peak_bytes as f64)),
        ("gap", "% below the optimum", |row| row.gap.map(|gap| 100.0 * gap)),
    ];
    let mut charts: Vec<(String, Chart)> = Vec::new();
    let mut series: Vec<(&str, Growth)> =
        report.rows.iter().filter_map(|row| Some((&*row.group, row.growth?))).collect();
    series.dedup();
    for (index, &(group, growth)) in series.iter().enumerate() {
        let (axis, x_label) = match growth {
            Growth::Capacity => ("capacity", "capacity W"),
            Growth::Items => ("items", "items n"),
        };
        let is_first = series[..index].iter().all(|earlier| earlier.1 != growth);
        let suffix = if is_first { String::new() } else { format!("-{}", group.replace('=', "")) };
        let x =
            |row: &BenchRow| if growth == Growth::Items { row.items as f64 } else { row.capacity };
        for (name, y_label, measure) in measures {
            let series = report.contestants.iter().map(|contestant| {
                let rows = || report.rows_of(contestant).filter(|row| row.group == group);
                let timed_out =
                    rows().filter(|row| name == "time" && row.verdict == Standing::OverTime);
                let points = rows().filter_map(|row| Some((x(row), measure(row)?))).collect();
                let timed_out = timed_out.map(|row| (x(row), report.caps.time.as_secs_f64()));
                Series { name: legend(contestant), points, timed_out: timed_out.collect() }
            });
            let (series, title) =
                (Vec::from_iter(series), format!("{name} against {axis} ({class}, {group})"));
            if series
                .iter()
                .flat_map(|it| it.points.iter().chain(&it.timed_out))
                .any(|it| it.1 != 0.0)
            {
                let chart =
                    Chart { title, x_label, y_label, log_x: true, log_y: name != "gap", series };
                charts.push((format!("{name}-{axis}{suffix}.svg"), chart));
            }
        }
    }
    if report.contestants.len() > 1 && report.rows.iter().any(|row| row.growth.is_none()) {
        charts.push(("profile.svg".into(), profile(report)));
    }
    charts
}

/// Dolan and Moré's performance profile.
fn profile(report: &BenchReport<'_>) -> Chart {
    let mut fastest: HashMap<&str, f64> = HashMap::new();
    for row in &report.rows {
        let best = fastest.entry(&row.case).or_insert(f64::MAX);
        *best = best.min(row.solved_in().unwrap_or(f64::MAX).max(1e-7));
    }
    let ratio = |row: &BenchRow| Some(row.solved_in()?.max(1e-7) / fastest[&*row.case]);
    let widest = report.rows.iter().filter_map(ratio).fold(10.0, f64::max);
    let share = |solved: usize| 100.0 * solved as f64 / fastest.len() as f64;
    let rated =
        report.contestants.iter().filter(|contestant| report.rows_of(contestant).next().is_some());
    let series = rated.map(|contestant| {
        let mut ratios: Vec<f64> = report.rows_of(contestant).filter_map(ratio).collect();
        ratios.sort_by(f64::total_cmp);
        let steps =
            ratios.iter().zip(0..).flat_map(|(&x, at)| [(x, share(at)), (x, share(at + 1))]);
        let points = steps.chain([(widest, share(ratios.len()))]).collect();
        Series { name: legend(contestant), points, timed_out: Vec::new() }
    });
    Chart {
        title: format!("performance profile ({} instances)", fastest.len()),
        x_label: "within this factor of the fastest solver",
        y_label: "% of instances solved",
        log_x: true,
        log_y: false,
        series: series.collect(),
    }
}
