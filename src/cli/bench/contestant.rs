//! The solvers in a benchmark, ours and others', and how one is measured on one instance.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::args::BenchArgs;
use super::process::{self, Cap, Caps, Finished};
use super::suite::Files;
use crate::cli::failure::{Failure, Fallible};
use crate::cli::terminal;
use crate::platform::DeviceTimes;
use crate::{Adapter, AdapterKind, Algorithm, Backend, Decimal, Solver, SolverBuilder};

/// Start-up time allowed beyond the cap: for a peer's imports, and for us to open a GPU.
const PEER_GRACE: Duration = Duration::from_secs(3);
const OWN_GRACE: Duration = Duration::from_secs(30);

/// One of our own configurations.
#[derive(Clone, Default)]
pub struct BenchSettings {
    pub algorithm: Algorithm,
    pub backend: Backend,
    pub adapter: Option<Adapter>,
    pub threads: Option<usize>,
    memory_limit: Option<u64>,
}

impl BenchSettings {
    pub fn solver(&self) -> crate::Result<Solver> {
        let mut builder = Solver::builder().backend(self.backend);
        builder = self.threads.into_iter().fold(builder, SolverBuilder::threads);
        self.adapter
            .iter()
            .map(|it| it.index.to_string())
            .fold(builder, SolverBuilder::adapter)
            .build()
    }
}

pub struct Contestant {
    pub name: String,
    pub settings: Option<BenchSettings>,
    /// Whether it is the reference solver, whose optimum the others are checked against.
    pub is_arbiter: bool,
    command: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Optimal,
    /// It finished, but there is no proved optimum to compare it with.
    #[default]
    Unchecked,
    BelowOptimum,
    /// Its value is above the optimum, or it is one of our exact solvers and is below it.
    Wrong,
    /// A GPU run that computed nothing on the GPU. It is left out of the comparisons.
    NotOnDevice,
    OverTime,
    OverMemory,
    Failed,
}

/// The counts that our own runs report.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Counters {
    pub startup_seconds: f64,
    pub cells: u64,
    pub device_cells: u64,
    pub device_bytes: u64,
    pub least_device_bytes: u64,
    pub parked_bytes: u64,
    pub dispatches: u64,
    pub round_trips: u64,
    pub buffers: u64,
    pub time_split: Option<TimeSplit>,
}

/// A solve's seconds: in kernels, and with the device idle for each cause.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct TimeSplit {
    pub kernels: f64,
    pub allocation: f64,
    pub transfers: f64,
    pub waiting: f64,
}

impl TimeSplit {
    pub fn new(times: DeviceTimes, total: Duration) -> Self {
        let waiting = total.saturating_sub(times.kernels + times.allocation + times.transfers);
        let [kernels, allocation, transfers, waiting] =
            [times.kernels, times.allocation, times.transfers, waiting].map(|it| it.as_secs_f64());
        Self { kernels, allocation, transfers, waiting }
    }
}

#[derive(Default, Deserialize)]
struct Printed<'a> {
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    seconds: Option<f64>,
    peak_bytes: Option<u64>,
    status: Option<String>,
}

#[derive(Default)]
pub struct Measurement {
    pub value: Option<Decimal>,
    /// `None` unless it finished within the caps; `verdict` then says why.
    pub seconds: Option<f64>,
    pub peak_bytes: u64,
    pub verdict: Standing,
    pub counts: Counters,
    pub complaint: String,
}

pub fn list(args: &BenchArgs, relaunch: &[OsString]) -> Fallible<Vec<Contestant>> {
    let algorithms = match (&args.algorithm[..], args.files.is_empty()) {
        ([], true) => args.suite.algorithms(),
        ([], false) => vec![Algorithm::Auto],
        (chosen, _) => chosen.to_vec(),
    };
    let mut backends = args.backend.clone();
    if backends.is_empty() {
        backends.push(Backend::Cpu);
        let has_adapter = || crate::adapters().iter().any(|it| it.restriction.is_none());
        let takes_gpu = args.adapter.is_some() || (args.is_scaling() && has_adapter());
        backends.extend(takes_gpu.then_some(Backend::Gpu));
    }
    if args.adapter.is_some() && !backends.contains(&Backend::Gpu) {
        adapters(args.adapter.as_deref())?;
        terminal::note("warning: --adapter is for the gpu back end, which --backend leaves out");
    }
    let mut contestants = Vec::new();
    for (&algorithm, &backend) in
        algorithms.iter().flat_map(|a| backends.iter().map(move |b| (a, b)))
    {
        let mut add = |adapter, threads| {
            let memory_limit = args.memory_limit;
            let settings = BenchSettings { algorithm, backend, adapter, threads, memory_limit };
            contestants.push(Contestant::ours(settings, relaunch));
        };
        match backend {
            Backend::Gpu => {
                adapters(args.adapter.as_deref())?.into_iter().for_each(|it| add(Some(it), None))
            }
            Backend::Cpu if !args.threads.is_empty() => {
                args.threads.iter().for_each(|&it| add(None, Some(it)))
            }
            _ => add(None, None),
        }
    }
    // A GPU's lead over the CPU's dynamic programme misleads unless `auto` is shown beside it.
    let has = |test: fn(&Contestant) -> bool| contestants.iter().any(test);
    if has(|it| it.adapter().is_some()) && !has(|it| it.is_arbiter) {
        contestants.push(Contestant::arbiter(relaunch));
    }
    for peer in &args.peer {
        let (name, command) = peer.split_once('=').unwrap_or_default();
        let command = Vec::from_iter(shlex::split(command).into_iter().flatten().map(Into::into));
        if name.is_empty() || command.is_empty() {
            return Err(Failure::Usage(format!("--peer takes NAME=COMMAND, not {peer:?}")));
        }
        contestants.push(Contestant {
            name: name.into(),
            settings: None,
            is_arbiter: false,
            command,
        });
    }
    Ok(contestants)
}

/// The adapter that `wanted` selects or, without it, every adapter that this process may use.
fn adapters(wanted: Option<&str>) -> Fallible<Vec<Adapter>> {
    let builder = Solver::builder().backend(Backend::Gpu);
    let solver = wanted.into_iter().fold(builder, SolverBuilder::adapter).build()?;
    if wanted.is_some() {
        return Ok(vec![solver.adapter()?]);
    }
    let mut given = crate::adapters();
    given.retain(|adapter| adapter.restriction.is_none());
    if given.is_empty() {
        solver.adapter()?;
    }
    Ok(given)
}

impl Contestant {
    /// The reference solver: `auto` on the CPU.
    pub fn arbiter(relaunch: &[OsString]) -> Self {
        Self::ours(BenchSettings { backend: Backend::Cpu, ..Default::default() }, relaunch)
    }

    fn ours(settings: BenchSettings, relaunch: &[OsString]) -> Self {
        let BenchSettings { algorithm, backend, .. } = settings;
        let mut name = format!("{algorithm} {backend}");
        let mut arguments =
            vec![format!("--algorithm={algorithm}"), format!("--backend={backend}")];
        if let Some(Adapter { index, kind, .. }) = &settings.adapter {
            let caveat = if *kind == AdapterKind::Software { " (software)" } else { "" };
            name += &format!(" {index}{caveat}");
            arguments.extend(["--warm".into(), format!("--adapter={index}")]);
        }
        if let Some(threads) = settings.threads {
            name += &format!(" ×{threads}");
            arguments.push(format!("--threads={threads}"));
        }
        arguments.extend(settings.memory_limit.map(|bytes| format!("--memory-limit={bytes}")));
        let mut command = [relaunch, &["bench-run".into()]].concat();
        command.extend(arguments.into_iter().map(Into::into));
        let is_arbiter = (algorithm, backend) == (Algorithm::Auto, Backend::Cpu);
        Self { name, is_arbiter, settings: Some(settings), command }
    }

    /// `None` for a peer.
    pub fn algorithm(&self) -> Option<Algorithm> {
        self.settings.as_ref().map(|it| it.algorithm)
    }

    pub fn adapter(&self) -> Option<&Adapter> {
        self.settings.as_ref()?.adapter.as_ref()
    }

    fn command_for(&self, files: &Files, caps: Caps) -> Vec<OsString> {
        if self.settings.is_some() {
            let limit = format!("--time-limit={}", caps.time.as_secs_f64());
            return [&self.command[..], &[limit.into(), files.common.clone().into()]].concat();
        }
        let [original, common] = [&files.original, &files.common].map(|it| it.to_string_lossy());
        let fill = |it: &OsString| {
            it.to_string_lossy().replace("{}", &original).replace("{common}", &common)
        };
        let mut filled = Vec::from_iter(self.command.iter().map(fill).map(OsString::from));
        filled.extend((filled == self.command).then(|| files.original.clone().into()));
        filled
    }

    /// The run with the median time.
    pub fn measure(&self, files: &Files, caps: Caps, repeat: u32) -> Fallible<Measurement> {
        let mut runs = Vec::new();
        while runs.len() < repeat as usize {
            let started = std::time::Instant::now();
            runs.push(self.measure_once(files, caps)?);
            if started.elapsed() > Duration::from_secs(1) || runs[runs.len() - 1].seconds.is_none()
            {
                break;
            }
        }
        runs.sort_by(|a, b| {
            a.seconds.unwrap_or(f64::MAX).total_cmp(&b.seconds.unwrap_or(f64::MAX))
        });
        Ok(runs.swap_remove(runs.len() / 2))
    }

    fn measure_once(&self, files: &Files, caps: Caps) -> Fallible<Measurement> {
        let grace = if self.settings.is_some() { OWN_GRACE } else { PEER_GRACE.min(caps.time) };
        let command = self.command_for(files, caps);
        let input = std::fs::File::open(&files.original);
        let finished = input.and_then(|input| process::run(&command, input.into(), caps, grace));
        let Finished { ending, seconds, peak_bytes, last_output, last_error } = finished
            .map_err(|error| Failure::Usage(format!("cannot run {}: {error}", self.name)))?;
        let printed = serde_json::from_str::<Printed<'_>>(&last_output).unwrap_or_default();
        let value = printed.value.map(|it| it.get().trim_matches('"'));
        let value = value.or(last_output.split_whitespace().last()).and_then(|it| it.parse().ok());
        let seconds = printed.seconds.filter(|&it| it >= 0.0).unwrap_or(seconds);
        let verdict = match (ending, printed.status.as_deref()) {
            (Err(Cap::Memory), _) | (Ok(Some(0)), Some("memory_limit")) => Standing::OverMemory,
            (Ok(Some(3)), _) if self.settings.is_some() => Standing::OverMemory,
            (Err(Cap::Time), _) | (Ok(Some(0)), Some("time_limit")) => Standing::OverTime,
            (Ok(Some(0)), _) if seconds > caps.time.as_secs_f64() => Standing::OverTime,
            (Ok(Some(0)), _) if value.is_some() => Standing::Unchecked,
            _ => Standing::Failed,
        };
        Ok(Measurement {
            value,
            seconds: (verdict == Standing::Unchecked).then_some(seconds),
            peak_bytes: printed.peak_bytes.unwrap_or(peak_bytes),
            verdict,
            counts: serde_json::from_str(&last_output).unwrap_or_default(),
            complaint: last_error
                .chars()
                .take(200)
                .filter(|_| verdict == Standing::Failed)
                .collect(),
        })
    }
}
