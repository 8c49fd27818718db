//! What a solve would take, without doing it.

use std::time::Duration;

use crate::base::{Label, Round};
use crate::lower::{Compiled, compile};
use crate::methods::rows::LAST_RESORT;
use crate::run::{Needs, Run, groups, rows};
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
fn unbounded(plan: Plan, method: &'static str) -> Plan {
    let (memory_bytes, host_bytes) = (plan.memory_limit, plan.memory_limit);
    Plan { method, memory_bytes, host_bytes, cells: None, time: None, is_ceiling: true, ..plan }
}

fn with_rows(plan: Plan, needs: Needs) -> Plan {
    let (backend, device) =
        needs.device.map_or((plan.backend, plan.device), |it| (Backend::Gpu, it));
    // The search gives up once it has cost as much as the dense rows.
    let seconds = needs.seconds * if plan.is_ceiling { 2.0 } else { 1.0 };
    Plan {
        backend,
        device,
        memory_bytes: plan.memory_bytes.saturating_add(needs.bytes),
        host_bytes: plan.host_bytes.saturating_add(needs.host_bytes),
        device_bytes: needs.device_bytes,
        parked_bytes: needs.parked_bytes,
        cells: Some(needs.cells),
        time: Duration::try_from_secs_f64(seconds).ok(),
        obstacle: plan.obstacle.or(needs.obstacle),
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
    let mut as_plain = |problem: &Problem<_>| self::plan(run, problem).map(|it| plain = Some(it));
    let (Label(leader, _), rows) = route::forecast_program(&program, run, &mut as_plain)?;
    plan.open_items = program.ranges.iter().filter(|range| range.width() > 0).count();
    let Some((rows, is_ceiling)) = rows.filter(|_| plain.is_none()) else {
        return Ok(plain.unwrap_or(unbounded(plan, leader)));
    };
    let Some(frame) = rows.frame() else { return Ok(plan) };
    let method = if is_ceiling { LAST_RESORT.0 } else { leader };
    Ok(with_rows(Plan { method, is_ceiling, ..plan }, groups::needs(run, &frame)?))
}

pub(super) fn plan<N: Number>(run: &Run<'_>, problem: &Problem<N>) -> Result<Plan> {
    let obstacle = run.placement.check_settings(&run.watch).err();
    run.memory.remeasure();
    let (lease, capacity) = (run.lease_items(problem)?, problem.grid().capacity);
    let (method, rest) = route::forecast(problem.items(Round::Down).items, capacity, run);
    let plan = without_rows(run, method.0, lease.bytes(), obstacle);
    let Some((mut open, task, is_ceiling)) = rest else { return Ok(plan) };
    let root = rows::whole_frame(run, &mut open.items, open.capacity)?;
    drop(open);
    let plan = Plan { is_ceiling, open_items: root.items().len(), ..plan };
    let job = rows::job(run, &root, task, run.options().backend);
    if is_ceiling && !run.memory.fits(job.on_host.least_bytes) {
        return Ok(unbounded(plan, "pruned search"));
    }
    Ok(if root.is_trivial() { plan } else { with_rows(plan, rows::needs(run, &job)?) })
}
