//! The error message for headings that do not identify the value and the weight.

use crate::Decimal;
use crate::formats::headings::{VALUE, WEIGHT};
use crate::formats::numbers::read_alone;
use crate::formats::rows::first_rows;
use crate::formats::settings::Setting;
use crate::formats::table::Table;

/// The most column choices that a message lists. With more, it gives one with placeholders.
const MOST_SUGGESTIONS: usize = 6;
/// The most rows summed to test a candidate weight column. It only affects the advice.
const MOST_ADDED_ROWS: usize = 10_000;

/// Names the headings, and each choice that would work with what it would mean. `candidates` are
/// the columns whose headings say value, and weight.
pub(super) fn message(table: &Table, candidates: &[Vec<usize>; 2], numeric: &[usize]) -> String {
    let found = format!("found {}", table.titles(0..table.header.headings.len()));
    let either = |role: &str, indices: &[usize]| {
        let titles = indices.iter().take(MOST_SUGGESTIONS).map(|&index| table.title(index));
        format!("the {role} could be {}", Vec::from_iter(titles).join(" or "))
    };
    let trouble = match candidates.each_ref().map(Vec::len) {
        _ if numeric.is_empty() => return format!("{found}, but no column of numbers"),
        [0, 0] => format!("{found}, but no value or weight column"),
        [0, _] => format!("{found}, but no value column ({})", VALUE.join(", ")),
        [_, 0] => format!("{found}, but no weight column ({})", WEIGHT.join(", ")),
        [1, 1] => format!("{found}, but no separate value and weight columns"),
        [1, _] => either("weight", &candidates[1]),
        _ => either("value", &candidates[0]),
    };
    format!("{trouble}. {}", suggestions(table, candidates, numeric))
}

fn suggestions(table: &Table, candidates: &[Vec<usize>; 2], numeric: &[usize]) -> String {
    let advisor = table.settings.advisor();
    let is_open = |role: usize| candidates[role].is_empty() || candidates[0] == candidates[1];
    let [values, mut weights] =
        [0, 1].map(|role| if is_open(role) { numeric.to_vec() } else { candidates[role].clone() });
    if weights.len() <= MOST_SUGGESTIONS && weights.iter().any(|&index| could_weigh(table, index)) {
        weights.retain(|&index| could_weigh(table, index));
    }
    let pairs = values.iter().flat_map(|&value| weights.iter().map(move |&weight| (value, weight)));
    let pairs = pairs.filter(|(value, weight)| value != weight);
    // With no value, the aim may be to fill the capacity.
    let fills =
        weights.iter().filter(|_| is_open(0) || numeric.len() == 1).map(|&index| (index, index));
    let suggest = |(value, weight)| {
        let retry = advisor
            .retry(&[table.setting("value_column", value), table.setting("weight_column", weight)]);
        format!(
            "For the most {} within a limit on {}: `{retry}`",
            table.title(value),
            table.title(weight)
        )
    };
    let mut all = Vec::from_iter(pairs.take(MOST_SUGGESTIONS + 1).map(suggest));
    all.extend(fills.take(MOST_SUGGESTIONS.saturating_sub(all.len())).map(suggest));
    if (1..=MOST_SUGGESTIONS).contains(&all.len()) {
        return all.join(". ");
    }
    let retry = advisor
        .retry(&[Setting::text("value_column", "VALUE"), Setting::text("weight_column", "WEIGHT")]);
    format!("Put two of {} in `{retry}`", table.titles(numeric.iter().copied()))
}

/// Whether the capacity, if one is known, would leave a choice to make under this weight.
fn could_weigh(table: &Table, index: usize) -> bool {
    let number = |text: &str| read_alone(text).map(|(number, _)| number);
    let labelled = table.header.labelled.iter().find(|found| found.label.is_capacity());
    let bare = |text: &str| read_alone(text).filter(|it| it.1 == Default::default()).map(|it| it.0);
    let capacity = table
        .settings
        .capacity
        .as_ref()
        .or(labelled.map(|found| &found.text))
        .and_then(|it| bare(it));
    let Some(capacity) = capacity.map(Decimal::to_f64) else { return true };
    let rows = first_rows(&*table.rows, table.header.skipped, MOST_ADDED_ROWS).unwrap_or_default();
    let weights =
        || rows.iter().filter_map(|kept| number(kept.row().cell(index).text)).map(Decimal::to_f64);
    weights().any(|weight| weight <= capacity) && weights().sum::<f64>() > capacity
}
