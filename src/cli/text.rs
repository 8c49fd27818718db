//! Names and amounts as text that is safe to show.

use std::borrow::Cow;
use std::time::Duration;

/// Whether this is a control character, or one that can reorder or break the displayed text.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

pub fn printable(text: &str) -> Cow<'_, str> {
    let shown = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() };
    if text.contains(is_unsafe) { text.chars().map(shown).collect() } else { text.into() }
}

/// A name for a CSV cell. The apostrophe keeps a spreadsheet from running it as a formula.
pub fn spreadsheet_text(name: &str) -> Cow<'_, str> {
    match name.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{}", printable(name)).into(),
        false => printable(name),
    }
}

/// A number's unit, with the space before it.
pub fn unit(name: Option<&str>) -> String {
    name.map(|name| format!(" {name}")).unwrap_or_default()
}

pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.001 => format!("{:.0} µs", seconds * 1e6),
        seconds @ ..1.0 => format!("{:.1} ms", seconds * 1e3),
        seconds @ ..120.0 => format!("{seconds:.2} s"),
        seconds @ ..7200.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.1} h", seconds / 3600.0),
    }
}

/// A large count in three digits, such as `4.2e9`.
pub fn count(number: f64) -> String {
    if number < 1e5 { format!("{number:.0}") } else { format!("{number:.2e}") }
}

/// As in "1 item" and "2 items".
pub fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
