//! A benchmark's charts.

use std::collections::HashMap;

use super::report::{Report, Row};
use super::suite::Growth;
use crate::cli::chart::{Chart, Series};

/// Each chart with its file's name.
pub fn all(report: &Report<'_>) -> Vec<(String, Chart)> {
    type Measure = fn(&Row) -> Option<f64>;
    let measures: [(&str, &str, Measure); 3] = [
        ("time", "seconds", |row| row.seconds),
        ("memory", "peak bytes", |row| row.seconds.map(|_| row.peak_bytes as f64)),
        ("gap", "% below the optimum", |row| row.gap.map(|gap| 100.0 * gap)),
    ];
    let mut charts = Vec::new();
    for (growth, axis, x_label) in
        [(Growth::Capacity, "capacity", "capacity W"), (Growth::Items, "items", "items n")]
    {
        let Some(first) = report.rows.iter().find(|row| row.growth == Some(growth)) else {
            continue;
        };
        for (name, y_label, measure) in measures {
            let point = |row: &Row| {
                Some((
                    if growth == Growth::Items { row.items as f64 } else { row.capacity },
                    measure(row)?,
                ))
            };
            let series = report.contestants.iter().map(|contestant| Series {
                name: contestant.name.clone(),
                points: report
                    .rows_of(contestant)
                    .filter(|row| row.growth == Some(growth))
                    .filter_map(point)
                    .collect(),
            });
            let title = format!("{name} against {axis} (activations, {})", first.group);
            let chart = Chart {
                title,
                x_label,
                y_label,
                log_x: true,
                log_y: name != "gap",
                series: series.collect(),
            };
            if chart.series.iter().flat_map(|series| &series.points).any(|point| point.1 != 0.0) {
                charts.push((format!("{name}-{axis}.svg"), chart));
            }
        }
    }
    if report.contestants.len() > 1 && report.rows.iter().any(|row| row.growth.is_none()) {
        charts.push(("profile.svg".into(), profile(report)));
    }
    charts
}

/// Dolan and Moré's performance profile.
fn profile(report: &Report<'_>) -> Chart {
    let mut fastest: HashMap<&str, f64> = HashMap::new();
    for row in &report.rows {
        let best = fastest.entry(&row.case).or_insert(f64::MAX);
        *best = best.min(row.solved_in().unwrap_or(f64::MAX).max(1e-7));
    }
    let ratio = |row: &Row| Some(row.solved_in()?.max(1e-7) / fastest[&*row.case]);
    let widest = report.rows.iter().filter_map(ratio).fold(10.0, f64::max);
    let share = |solved: usize| 100.0 * solved as f64 / fastest.len() as f64;
    let series = report.contestants.iter().map(|contestant| {
        let mut ratios: Vec<f64> = report.rows_of(contestant).filter_map(ratio).collect();
        ratios.sort_by(f64::total_cmp);
        let steps = ratios
            .iter()
            .enumerate()
            .flat_map(|(solved, &ratio)| [(ratio, share(solved)), (ratio, share(solved + 1))]);
        Series {
            name: contestant.name.clone(),
            points: steps.chain([(widest, share(ratios.len()))]).collect(),
        }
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
