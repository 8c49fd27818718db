//! Runs a command under caps on its time and its resident memory.
//!
//! Memory is watched, not limited with `ulimit -v`, because solvers reserve far more address space
//! than they use.

use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::cli::terminal::INTERRUPT;
use crate::platform::process::{kill_group, spawn_group};

/// How much of the output is searched for its last line, which may list a whole selection.
const TAIL_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy)]
pub struct Caps {
    pub time: Duration,
    pub memory: u64,
}

pub enum Cap {
    Time,
    Memory,
}

pub struct Finished {
    /// The exit code, or else the cap that it passed.
    pub ending: Result<Option<i32>, Cap>,
    pub seconds: f64,
    /// The largest resident size sampled. It may be 0 for a very short run.
    pub peak_bytes: u64,
    pub last_output: String,
    pub last_error: String,
}

/// The longest interval between scans for descendants. A scan takes milliseconds, so it must be
/// rare. The interval starts at an eighth of this and doubles.
const LISTING_PERIOD: Duration = Duration::from_millis(200);

/// A process and its descendants.
struct Family {
    system: System,
    members: Vec<Pid>,
    listed: Instant,
    period: Duration,
}

impl Family {
    fn of(child: &Child) -> Self {
        let (system, members) = (System::new(), vec![Pid::from_u32(child.id())]);
        Self { system, members, listed: Instant::now(), period: LISTING_PERIOD / 8 }
    }

    fn resident_bytes(&mut self) -> u64 {
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        let is_due = self.listed.elapsed() >= self.period;
        let some = ProcessesToUpdate::Some(&self.members);
        let wanted = if is_due { ProcessesToUpdate::All } else { some };
        self.system.refresh_processes_specifics(wanted, true, memory);
        if is_due {
            (self.listed, self.period) = (Instant::now(), LISTING_PERIOD.min(2 * self.period));
            let (processes, root) = (self.system.processes(), self.members[0]);
            let descends = |&pid: &Pid| {
                let ancestors =
                    std::iter::successors(Some(pid), |pid| processes.get(pid)?.parent());
                ancestors.skip(1).take(processes.len()).any(|ancestor| ancestor == root)
            };
            self.members =
                [root].into_iter().chain(processes.keys().copied().filter(descends)).collect();
        }
        self.members.iter().filter_map(|&pid| self.system.process(pid)).map(Process::memory).sum()
    }
}

fn last_line(mut file: std::fs::File) -> io::Result<String> {
    file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim().lines().last().unwrap_or("").to_owned())
}

/// `grace` is allowed on top of the time cap, for start-up.
pub fn run(
    command: &[OsString],
    input: Stdio,
    caps: Caps,
    grace: Duration,
) -> io::Result<Finished> {
    let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut builder = Command::new(&command[0]);
    builder.args(&command[1..]).stdin(input);
    builder.stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let started = Instant::now();
    let (mut child, mut peak_bytes) = (spawn_group(&mut builder)?, 0);
    let mut family = Family::of(&child);
    let ending = loop {
        if let Some(status) = child.try_wait()? {
            break Ok(status.code());
        }
        let elapsed = started.elapsed();
        // Wait 2 ms for `exec`, before which the child shows this process's memory.
        if elapsed > Duration::from_millis(2) {
            peak_bytes = family.resident_bytes().max(peak_bytes);
        }
        let is_late = elapsed > caps.time.saturating_add(grace) || INTERRUPT.is_cancelled();
        if peak_bytes > caps.memory || is_late {
            kill_group(&mut child)?;
            break Err(if peak_bytes > caps.memory { Cap::Memory } else { Cap::Time });
        }
        // Poll often enough to time a short run to a few percent, but not so as to slow a long one.
        std::thread::sleep(
            (elapsed / 30).clamp(Duration::from_micros(200), Duration::from_millis(20)),
        );
    };
    let seconds = started.elapsed().as_secs_f64();
    let (last_output, last_error) = (last_line(output)?, last_line(errors)?);
    Ok(Finished { ending, seconds, peak_bytes, last_output, last_error })
}
