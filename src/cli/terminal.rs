//! Standard error and Ctrl-C: messages, the progress bar, and text that is safe to show.

use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{CancelToken, Control, Progress};

/// Shorter work gets no progress bar.
const QUIET_FOR: Duration = Duration::from_millis(500);

pub static INTERRUPT: LazyLock<CancelToken> = LazyLock::new(CancelToken::new);
/// Whether what is running will notice [`INTERRUPT`] soon, or must not be cut short.
static WINDS_DOWN: AtomicBool = AtomicBool::new(false);

pub fn catch_interrupts() {
    // Without a handler, Ctrl-C still ends the process; it only loses the best solution so far.
    let _ = ctrlc::set_handler(|| {
        INTERRUPT.cancel();
        if !WINDS_DOWN.load(Ordering::SeqCst) {
            note("interrupted");
            std::process::exit(1);
        }
    });
}

/// Runs `work`, during which Ctrl-C sets [`INTERRUPT`] and does not end the process.
pub fn winding_down<T>(work: impl FnOnce() -> T) -> T {
    let before = WINDS_DOWN.swap(true, Ordering::SeqCst);
    let result = work();
    WINDS_DOWN.store(before, Ordering::SeqCst);
    result
}

/// Whether a terminal would obey this character, or let it reorder what is shown.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

pub fn note(line: &str) {
    // If standard error is gone, there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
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

/// Runs a solve with Ctrl-C, warnings, a progress bar where standard error is a terminal, and a log if asked.
pub fn watched<T>(verbose: bool, work: impl FnOnce(&Control<'_>) -> T) -> T {
    let bar = ProgressBar::with_draw_target(Some(1000), ProgressDrawTarget::hidden());
    let mut control = Control::new().cancel_token(&INTERRUPT);
    // At once, since one may say that a long wait is avoidable.
    control.warning =
        Some(Box::new(|warning| bar.suspend(|| note(&format!("warning: {warning}")))));
    if std::io::stderr().is_terminal() {
        control = control.on_progress(|progress| draw(&bar, progress));
    }
    if verbose {
        control = control.on_log(|line| bar.suspend(|| note(line)));
    }
    let result = winding_down(|| work(&control));
    bar.finish_and_clear();
    result
}

fn draw(bar: &ProgressBar, progress: &Progress) {
    if progress.elapsed < QUIET_FOR {
        return;
    }
    if bar.is_hidden() {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    let (template, message) = match (progress.fraction, progress.gap) {
        (Some(fraction @ 0.001..), _) => {
            bar.set_position((fraction * 1000.0) as u64);
            let left = progress.elapsed.as_secs_f64() * (1.0 - fraction) / fraction;
            (
                "{bar:32} {percent}% {msg}",
                format!("about {} left", duration(Duration::from_secs_f64(left.ceil()))),
            )
        }
        (None, Some(gap)) => (
            "{spinner} {msg}",
            format!(
                "searching for {}, within {gap:.1e} of the optimum",
                duration(progress.elapsed)
            ),
        ),
        _ => ("{spinner} {msg}", format!("working for {}", duration(progress.elapsed))),
    };
    bar.set_style(
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
    );
    bar.set_message(message);
    bar.tick();
}
