//! What the summaries of `solve` and `check` say.

use super::text::{self, counted};
use crate::base::Bytes;
use crate::{Backend, Decimal, Stats, Status};

/// The most items that a summary names, to keep it to a few lines.
pub const MOST_LISTED: usize = 30;

pub fn reading(file: &str, instance: Option<&str>, items: usize, how: &str) -> String {
    let name = instance.map(|name| format!(", {name}")).unwrap_or_default();
    format!("{file}{name}: {} ({how})", counted(items, "item"))
}

/// " to within X" if values were rounded, and otherwise empty.
pub fn within(tolerance: Decimal) -> String {
    if tolerance.is_zero() { String::new() } else { format!(" to within {tolerance}") }
}

/// Why a solve stopped without proving optimality.
pub fn shortfall(status: Status) -> String {
    match status {
        Status::Heuristic => "greedy",
        Status::GapReached => "within the gap",
        Status::TimeLimit | Status::WorkLimit => "out of time",
        Status::MemoryLimit => "out of memory",
        Status::Cancelled => "interrupted",
        Status::Rounded => "weights were rounded",
        Status::Optimal | Status::Infeasible | Status::Unknown => return status.to_string(),
    }
    .into()
}

/// What a status means for the value. `bound` is such as "at most 9".
pub fn verdict(status: Status, tolerance: Decimal, is_verified: bool, bound: &str) -> String {
    match (status, within(tolerance)) {
        (Status::Optimal, within) if is_verified => format!("optimal{within}, verified{within}"),
        (Status::Optimal, within) => format!("optimal{within}"),
        _ => format!("not proved optimal: {}; the optimum is {bound}", shortfall(status)),
    }
}

/// `shortfall` as a share of the best value, and at most all of it.
pub fn share(shortfall: Decimal, best: Decimal) -> f64 {
    if shortfall.is_zero() {
        0.0
    } else {
        shortfall.to_f64() / best.to_f64().abs().max(shortfall.to_f64())
    }
}

/// A very long name loses its middle, since names tend to differ at their ends.
fn shortened(name: &str) -> String {
    const MOST: usize = 240;
    match name.chars().count().checked_sub(MOST) {
        Some(extra @ 1..) => {
            let (start, end) = (name.chars().take(MOST / 2), name.chars().skip(MOST / 2 + extra));
            start.chain(['…']).chain(end).collect()
        }
        _ => name.into(),
    }
}

pub fn copies_of(name: String, copies: u128) -> String {
    if copies > 1 { format!("{name} ×{copies}") } else { name }
}

pub fn selected<'a>(
    picks: impl Iterator<Item = (usize, u64)> + Clone,
    name_of: impl Fn(usize) -> Option<&'a str>,
) -> String {
    let label = |(index, count): (usize, u64)| {
        let name = name_of(index).filter(|name| !name.is_empty());
        copies_of(name.map_or_else(|| index.to_string(), shortened), count.into())
    };
    let copies = picks.clone().map(|(_, count)| u128::from(count)).sum::<u128>();
    let (taken, listed) =
        (picks.clone().count(), Vec::from_iter(picks.take(MOST_LISTED).map(label)).join(", "));
    let numbering = if name_of(0).is_some() { "" } else { ", counted from 0" };
    let numbering = if copies > taken as u128 {
        format!(" in {copies} copies{numbering}")
    } else {
        numbering.into()
    };
    match taken {
        0 => "0 items".into(),
        1..=MOST_LISTED => format!("{}{numbering}: {listed}", counted(taken, "item")),
        _ => format!(
            "{taken} items{numbering}: {listed} and {} more (--annotate, --output or --json gives all)",
            taken - MOST_LISTED
        ),
    }
}

pub fn cost_fields(stats: &Stats, peak_bytes: u64) -> [(&'static str, String); 3] {
    let is_idle = stats.backend == Backend::Gpu && stats.traffic.cells == 0;
    let unused = if is_idle { ", which had no rows to compute" } else { "" };
    let (time, cells) = (text::duration(stats.elapsed), text::count(stats.cells as f64));
    [
        ("Method", format!("{}: {}", stats.algorithm, stats.method)),
        ("Device", format!("{}: {}{unused}", stats.backend, stats.device)),
        ("Cost", format!("{time}, {cells} cell updates, {} of memory", Bytes(peak_bytes))),
    ]
}
