//! Standard error and Ctrl-C: messages and the progress bar.

use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::text::{duration, printable};
use crate::{CancelToken, Control, Progress};

/// The delay before a progress bar appears, so that a quick solve shows none.
const QUIET_FOR: Duration = Duration::from_millis(500);

pub static INTERRUPT: LazyLock<CancelToken> = LazyLock::new(CancelToken::new);
/// While true, Ctrl-C only sets [`INTERRUPT`]: the work either polls that or must finish.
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

pub fn note(line: &str) {
    // A failure to write to standard error cannot be reported.
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// Runs a solve with Ctrl-C handling, warnings, a progress bar on a terminal, and a log if asked.
pub fn watched<T>(verbose: bool, work: impl FnOnce(&Control<'_>) -> T) -> T {
    let bar = ProgressBar::with_draw_target(Some(1000), ProgressDrawTarget::hidden());
    let mut control = Control::new().cancel_token(&INTERRUPT);
    // Print warnings at once, since one may tell the user how to avoid a long wait.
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
