//! What a solve would take, without doing it.

use std::time::Duration;

use crate::base::{Halt, Item, Label, Round};
use crate::dense::{Frame, Width};
use crate::lower::{Compiled, compile};
use crate::methods::rows::LAST_RESORT;
use crate::methods::rows::groups::LABEL as GROUP_ROWS_LABEL;
use crate::problem::greedy::Fractional;
use crate::run::{DenseJob, Run, groups, host_rate, rows};
use crate::strategy::route;
use crate::{Backend, Error, Model, Number, Problem, Result};

/// What a solve would use, and about how long it would take.
///
/// For [`Algorithm::Auto`](crate::Algorithm::Auto) the figures are a ceiling: the cost of the dense rows that the search
/// falls back on. Pruning usually ends it far sooner, but by how much is not known in advance.
///
/// ```
/// use haversack::{Algorithm, Problem, Solver};
/// let problem = Problem::new([3, 4, 5], [2_000_000, 3_000_001, 4_000_000], 5_000_001)?;
/// let plan = Solver::builder().algorithm(Algorithm::Hirschberg).build()?.plan(&problem)?;
/// assert!(plan.memory_bytes > 1_000_000 && plan.time.is_some());
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The method, for people to read. Its wording may change.
    pub method: &'static str,
    /// Where rows would be computed; never [`Backend::Auto`].
    pub backend: Backend,
    /// The adapter's name, or a description of the CPU path.
    pub device: String,
    /// The items that rows would have to decide.
    pub open_items: usize,
    /// What counts against the memory limit here: `host_bytes`, and `device_bytes` too on an
    /// adapter that shares the host's memory.
    pub memory_bytes: u64,
    /// Host memory, apart from the device's.
    pub host_bytes: u64,
    /// The host memory that the solve may use.
    pub memory_limit: u64,
    /// GPU memory.
    pub device_bytes: u64,
    /// The part of `host_bytes` that is rows for which the device has no room.
    pub parked_bytes: u64,
    /// Cell updates, or `None` where no dense rows fit to put a ceiling on the search.
    pub cells: Option<u64>,
    /// The time for those, at a rate measured just now.
    pub time: Option<Duration>,
    /// Whether the figures are a ceiling rather than an estimate.
    pub is_ceiling: bool,
    /// Why a solve would be refused on this machine. Only [`Solver::forecast`](crate::Solver::forecast)
    /// returns such a plan.
    pub obstacle: Option<Error>,
}

/// The plan of a solve that takes `bytes` and computes no row.
fn without_rows(run: &Run<'_>, method: &'static str, bytes: u64, obstacle: Option<Error>) -> Plan {
    let (backend, device) = run.backend_used();
    Plan {
        method,
        backend,
        device,
        open_items: 0,
        memory_bytes: bytes,
        host_bytes: bytes,
        parked_bytes: 0,
        memory_limit: run.memory.room(u64::MAX) + run.memory.used(),
        device_bytes: 0,
        cells: Some(0),
        time: Some(run.watch.elapsed()),
        is_ceiling: false,
        obstacle,
    }
}

/// The plan of a search that no dense rows put a ceiling on.
fn unbounded(plan: Plan) -> Plan {
    let (memory_bytes, host_bytes) = (plan.memory_limit, plan.memory_limit);
    Plan {
        method: "pruned search",
        memory_bytes,
        host_bytes,
        cells: None,
        time: None,
        is_ceiling: true,
        ..plan
    }
}

pub(super) fn plan_model(run: &Run<'_>, model: &Model) -> Result<Plan> {
    let obstacle = run.placement.check_settings(&run.watch).err();
    run.memory.remeasure();
    let mut lease = run.memory.empty_lease();
    let compiled = compile(model, &mut lease)?;
    let mut plan = without_rows(run, Label::PRESOLVE.0, lease.bytes(), obstacle);
    let Some(Compiled { program, .. }) = compiled else { return Ok(plan) };
    let mut plain = None;
    let rows = route::forecast_program(&program, run, &mut |problem| {
        self::plan(run, problem).map(|it| plain = Some(it))
    })?;
    plan.open_items = program.ranges.iter().filter(|range| range.width() > 0).count();
    let (rows, is_ceiling) = match (plain, rows) {
        (Some(plain), _) => return Ok(plain),
        (None, None) => return Ok(unbounded(plan)),
        (None, Some(rows)) => rows,
    };
    let Some(frame) = rows.frame() else { return Ok(plan) };
    let (effort, backend) = (groups::effort(&frame), run.options().backend);
    (plan.method, plan.is_ceiling) =
        (if is_ceiling { LAST_RESORT.0 } else { GROUP_ROWS_LABEL.0 }, is_ceiling);
    plan.cells = Some(frame.candidates());
    let shortage = match run.placement.forecast_groups(run.host(), &frame, effort)? {
        Some(needs) => {
            (plan.backend, plan.device, plan.device_bytes, plan.time) =
                (Backend::Gpu, needs.name, needs.bytes, needs.time);
            plan.memory_bytes =
                plan.memory_bytes.saturating_add(if needs.shares_memory { needs.bytes } else { 0 });
            needs.obstacle.or(run.memory.require(plan.memory_bytes, "raise the memory limit").err())
        }
        None => {
            plan.host_bytes = plan.host_bytes.saturating_add(groups::host_bytes(&frame, backend));
            plan.memory_bytes = plan.host_bytes;
            plan.time = host_rate(run.setup, run.host())
                .ok()
                .and_then(|rate| Duration::try_from_secs_f64(effort.host_cells as f64 / rate).ok());
            groups::require_room(run, &frame, backend).err()
        }
    };
    let time = plan.time.and_then(|time| time.checked_mul(if is_ceiling { 2 } else { 1 }));
    Ok(Plan { time, obstacle: plan.obstacle.or(shortage), ..plan })
}

pub(super) fn plan<N: Number>(run: &Run<'_>, problem: &Problem<N>) -> Result<Plan> {
    let obstacle = run.placement.check_settings(&run.watch).err();
    run.memory.remeasure();
    let lease = run.lease_items(problem)?;
    let (method, rest) =
        route::forecast(problem.items(Round::Down).items, problem.grid().capacity, run);
    let mut plan = without_rows(run, method.0, lease.bytes(), obstacle);
    let Some((mut open, task, is_ceiling)) = rest else { return Ok(plan) };
    plan.is_ceiling = is_ceiling;
    let bound = Fractional::partition(&mut open.items, open.capacity).dantzig_bound();
    run.watch.sort(&mut open.items, Item::by_weight)?;
    let root = Frame::new(&open.items, open.capacity, bound);
    plan.open_items = root.items().len();
    drop(open);
    let job = rows::job(run, &root, task, run.setup.options.backend);
    if plan.is_ceiling && !run.memory.fits(job.on_host.least_bytes) {
        return Ok(unbounded(plan));
    }
    if root.is_trivial() {
        return Ok(plan);
    }
    let mut advice = job.advice();
    let (dense, host_bytes, time) = match run.placement.forecast(run.host(), &job)? {
        Some((device, needs, time)) => {
            (plan.backend, plan.device) = (Backend::Gpu, device);
            (plan.device_bytes, plan.parked_bytes) = (needs.device_bytes, needs.parked_bytes);
            advice = needs.advice(&job);
            (needs.plan, needs.host_bytes, time)
        }
        None => (job.on_host, job.on_host.bytes, host_time(run, &job)?),
    };
    let shortage = run.memory.require(dense.least_bytes, advice).err();
    Ok(Plan {
        memory_bytes: plan.memory_bytes.saturating_add(dense.bytes),
        host_bytes: plan.host_bytes.saturating_add(host_bytes),
        cells: Some(dense.cells),
        // The search gives up once it has cost as much as the dense rows.
        time: time.and_then(|time| time.checked_mul(if plan.is_ceiling { 2 } else { 1 })),
        obstacle: plan.obstacle.or(shortage),
        ..plan
    })
}

/// `None` where there is no memory even to measure the rate.
fn host_time(run: &Run<'_>, job: &DenseJob<'_>) -> Result<Option<Duration>> {
    let rate = match host_rate(run.setup, run.host()) {
        Err(Halt::Failed(Error::OutOfMemory { .. })) => return Ok(None),
        rate => rate?,
    };
    let is_wide =
        job.root.width() == Width::Wide && run.setup.options.backend != Backend::Reference;
    let seconds = job.on_host.cells as f64 / rate * if is_wide { 2.0 } else { 1.0 };
    Ok(Duration::try_from_secs_f64(seconds).ok())
}
