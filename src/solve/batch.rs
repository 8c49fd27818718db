//! Solves many problems at once, each on a thread of its own.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};

use crate::platform::{Instant, REPORT_EVERY, Workers};
use crate::{Control, Number, Progress, Result, Solution};

/// Runs `solve` on each of `problems`, while the calling thread runs the callbacks of `control`.
pub(crate) fn solve_all<P: Send, N: Number>(
    problems: Vec<P>,
    workers: &Workers,
    control: &Control<'_>,
    solve: impl Fn(P, &Control<'_>) -> Result<Solution<N>> + Sync,
) -> Vec<Result<Solution<N>>> {
    // A full batch holds the solver's pool, so each solve keeps to one thread. A smaller one leaves
    // the pool to whichever solve can use it.
    let (count, started) = (problems.len(), Instant::now());
    let few = Workers::new(count);
    let workers = if count >= workers.count() { workers } else { &few };
    let (done, cells) = (AtomicU64::new(0), AtomicU64::new(0));
    let solve_one = |problem, relay: &Control<'_>| {
        let outcome = solve(problem, relay);
        cells.fetch_add(outcome.as_ref().map_or(0, |solution| solution.stats().cells), Relaxed);
        done.fetch_add(1, Relaxed);
        outcome
    };
    let mut waiting = Some(problems);
    let mut run = |relay: Control<'_>| {
        workers.map(waiting.take().unwrap_or_default(), |problem| solve_one(problem, &relay))
    };
    if control.progress.is_none() && control.log.is_none() {
        return run(control.limits());
    }

    let watched = std::thread::scope(|scope| {
        // The channel closes when the batch ends.
        let (sender, lines) = mpsc::channel::<String>();
        let batch = std::thread::Builder::new().spawn_scoped(scope, || {
            let relay = control.limits();
            let sender = sender;
            run(match control.log {
                Some(_) => relay.on_log(|line| drop(sender.send(line.into()))),
                None => relay,
            })
        });
        let batch = batch.ok()?;
        let mut last_report = Instant::now();
        loop {
            match lines.recv_timeout(REPORT_EVERY) {
                Ok(line) => control.log.iter().for_each(|log| log(&line)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if let Some(report) =
                control.progress.as_ref().filter(|_| last_report.elapsed() >= REPORT_EVERY)
            {
                last_report = Instant::now();
                let fraction = Some(done.load(Relaxed) as f64 / count.max(1) as f64);
                report(&Progress {
                    elapsed: started.elapsed(),
                    cells: cells.load(Relaxed),
                    fraction,
                    gap: None,
                });
            }
        }
        Some(batch.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    // With no thread to be had, the answers matter more than the callbacks.
    watched.unwrap_or_else(|| run(control.limits()))
}
