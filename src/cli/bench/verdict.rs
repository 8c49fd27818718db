//! What a benchmark found about this machine's GPUs, in plain sentences.

use super::contestant::Contestant;
use super::report::{BenchReport, BenchRow, time};
use super::roofline::{dense_cpu, overtakes_at};
use crate::cli::text::count;
use crate::{AdapterKind, Algorithm};

/// For each case that both solved: the run of `ours`, its seconds, and those of `other`.
fn pairs<'r>(
    report: &'r BenchReport<'_>,
    ours: &'r Contestant,
    other: &'r Contestant,
) -> impl Iterator<Item = (&'r BenchRow, f64, f64)> {
    let pair = move |row: &'r BenchRow| {
        Some((row, row.solved_in()?, report.same_case(other, row)?.solved_in()?))
    };
    report.rows_of(ours).filter_map(pair)
}

fn about_card(report: &BenchReport<'_>, card: &Contestant, name: &str) -> Vec<String> {
    let mut sentences = Vec::new();
    let longest = dense_cpu(report)
        .and_then(|cpu| pairs(report, card, cpu).max_by_key(|(row, ..)| row.counts.cells));
    if let Some((row, ours, theirs)) = longest {
        let from = |is_cold| overtakes_at(report, card, is_cold).map(count);
        let lead = match (from(false), from(true)) {
            (Some(warm), Some(cold)) => {
                format!("beats the CPU from W={cold}, or from W={warm} once it is open")
            }
            (Some(warm), None) => format!(
                "beats the CPU from W={warm} once it is open, but never repaid its start-up here"
            ),
            _ => "did not get ahead of the CPU as the capacity grew".into(),
        };
        sentences.push(format!(
            "Where a whole row must be computed, as for --algorithm hirschberg or a sweep of a row that \
             is not flat, {name} {lead}. On {}, it took {} and the CPU {}.",
            row.case,
            time(ours),
            time(theirs)
        ));
    }
    let auto = report.contestants.iter().find(|contestant| contestant.is_arbiter);
    let against_auto = Vec::from_iter(auto.into_iter().flat_map(|auto| pairs(report, card, auto)));
    let wins = against_auto.iter().filter(|(_, ours, theirs)| ours < theirs).count();
    if !against_auto.is_empty() {
        let advice = if wins == 0 { ", so that job needs no card" } else { "" };
        sentences.push(format!(
            "For one best selection, it beat the default search on the CPU in {wins} of {} cases{advice}.",
            against_auto.len()
        ));
    }
    sentences
}

/// The text that ends the report. Empty unless Hirschberg's algorithm was run.
pub fn sentences(report: &BenchReport<'_>) -> String {
    let is_dense = |it: &&Contestant| it.algorithm() == Some(Algorithm::Hirschberg);
    let about = |contestant: &Contestant| match contestant.adapter() {
        Some(adapter) if adapter.kind == AdapterKind::Software => vec![format!(
            "{} is a software adapter, which runs on the CPU. Its runs can check the shaders, but say \
             nothing of a GPU's speed; for real work, use the CPU or a card.",
            adapter.name
        )],
        Some(adapter) => about_card(report, contestant, &adapter.name),
        None => Vec::new(),
    };
    let mut sentences = Vec::from_iter(report.contestants.iter().filter(is_dense).flat_map(about));
    if sentences.is_empty() && dense_cpu(report).is_some() {
        sentences.push(
            "No card was measured. One helps only where a whole row must be computed.".into(),
        );
    }
    sentences.iter().map(|sentence| format!("\n\n{sentence}")).collect()
}
