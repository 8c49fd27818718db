//! The one place that chooses a solve's methods. It reads from the most general problem down to the plainest.

use std::cell::{OnceCell, RefCell};
use std::mem::take;
use std::rc::Rc;

use super::hard_sums::{self, EXACT_PROOF_WORK, HardSums};
use super::schedule::Schedule;
use super::{differ, rounded};
use crate::base::{Flow, Halt, Item, Label, Round, unless_full};
use crate::dense::Task;
use crate::lower::{Compiled, Form, Limit, Rewarded, compile, exact_total};
use crate::methods::rows::groups::GroupRows;
use crate::methods::sums::{self, Counts, Knapsack, Stated, Sums};
use crate::methods::{FIRST_TRY, Ids, Method, choices, core, envelope, greedy, rows, tree, verify};
use crate::presolve::{self, Merged, Open, Prices};
use crate::problem::Picked;
use crate::program::{Pick, Program, Row};
use crate::proof::{Proof, Scale};
use crate::run::Run;
use crate::{Algorithm, Backend, Decimal, Model, Number, Problem, Result, Status};

/// Bytes for each open item: its copies in the presolve, the orders and the relaxations.
const BYTES_PER_OPEN_ITEM: u64 = 384;
/// The work allowed for proving in 128 bits an answer that was found with numbers rounded to 64. It
/// takes milliseconds.
const UNROUNDING_WORK: u64 = 1 << 22;

/// Subproblems nest no deeper. That is enough for each of a few rows and the objective, and bounds the stack.
const MOST_DEPTH: u32 = 4;
/// Lists of groups' choices get this much work before rows are even considered.
const QUICK_LIST_WORK: u64 = 1 << 22;

/// Solves a model. Returns its proofs (one, unless the selections must differ), then `step` and
/// `place`: a unit of their values is worth `step * 10^place`.
pub(crate) fn model(
    model: &Model,
    gap: f64,
    run: &Run<'_>,
) -> Result<(Vec<Proof<'static, Pick>>, i128, i32)> {
    let (mut lease, listing) = (run.memory.empty_lease(), (model.top(), model.differ()));
    let Some(Compiled { program: whole, step, place }) = compile(model, &mut lease)? else {
        return Ok((vec![Proof::new((0, -1), model.top(), gap)], 1, 0));
    };
    let form = Form::of(&whole, listing, run.options())?;
    let (limits, groups) = (whole.rows.len(), whole.groups.len());
    run.watch.log(|| format!("the form is {form:?}; limits: {limits}, groups: {groups}"));
    let solve = |part: &Program, proof: &mut Proof<'_, Pick>| program(part, form, proof, run);
    if model.top() > 1 && model.differ() > 0 {
        return Ok((differ::list(&whole, listing, (gap, run), solve)?, step, place));
    }
    let mut proof = whole.proof(model.top(), gap);
    solve(&whole, &mut proof).map(|()| (vec![proof], step, place))
}

/// Solves a model in whole numbers, by the form that it was lowered to.
pub(crate) fn program(
    program: &Program,
    form: Form,
    proof: &mut Proof<'_, Pick>,
    run: &Run<'_>,
) -> Result<()> {
    // A search tree keeps runners-up as it goes. The other methods find one selection at a time.
    if proof.wanted() > 1 && form != Form::Integer {
        return tree::rank(program, proof, run, &|part, proof| {
            self::program(part, form, proof, run)
        });
    }
    match form {
        Form::OneLimit => return one_limit(Limit::of(program), proof, run),
        Form::Rows => return rows::groups::unpruned(program, proof, run),
        _ => {}
    }
    if form != Form::Integer {
        exact_total::by_slices(program, proof, run);
        // The best selection within one end of a range is often within the other too.
        for side in exact_total::sides(program) {
            side.as_relaxation(run, proof, |proof| one_limit(side, proof, run))?;
        }
    }
    if proof.check().is_err() {
        return Ok(());
    }
    let rewarded = |proof: &mut Proof<'_, Pick>| {
        Rewarded::new(program, run)?.solve(proof, |limit, proof| one_limit(limit, proof, run))
    };
    let is_plain_sum = || exact_total::reward(program) == 1 && program.groups.is_empty();
    if form == Form::ExactTotal
        && (run.options().knapsack_setting().is_some() || is_plain_sum() || !tree::suits(program))
    {
        return rewarded(proof);
    }
    let _lease = tree::lease(program, run)?;
    let outcome = if form == Form::ExactTotal {
        exact(program, rewarded, proof, run)
    } else {
        integer(program, proof, run)
    };
    proof.conclude(outcome)
}

/// A subproblem is a program in its own right, with a form of its own.
fn subproblem(part: &Program, proof: &mut Proof<'_, Pick>, run: &Run<'_>) -> Result<()> {
    let form = Form::of(part, (proof.wanted(), 0), run.options())?;
    run.depth.update(|depth| depth + 1);
    let outcome = program(part, form, proof, run);
    run.depth.update(|depth| depth - 1);
    outcome
}

/// The methods for one exact total, with an objective or groups.
fn exact(
    program: &Program,
    rewarded: impl Fn(&mut Proof<'_, Pick>) -> Result<()>,
    proof: &mut Proof<'_, Pick>,
    run: &Run<'_>,
) -> Flow<()> {
    let root = tree::root(program, proof, run)?;
    let methods = [
        Some(Method::restarting(exact_total::LABEL, (FIRST_TRY, 1.0), &run.watch, rewarded)),
        tree::meeting::method(program, &root, run),
        rows::groups::method(program, 1, run),
    ];
    Schedule::new(run, methods).finish(proof)
}

/// The methods for any program.
fn integer(program: &Program, proof: &mut Proof<'_, Pick>, run: &Run<'_>) -> Flow<()> {
    tree::first_selection(program, proof, run)?;
    // Among dense conflicts, rows for the links would cost more than the search on bitsets.
    let has_links = !program.links.is_empty() && !tree::cliques::suits(program);
    let is_linked = has_links || !program.overlaps.is_empty();
    let linked = is_linked.then(|| tree::with_link_rows(program, &run.watch)).transpose()?;
    let root = tree::root(linked.as_ref().unwrap_or(program), proof, run)?;
    let counted = tree::with_unit_counts(linked.as_ref().unwrap_or(program));
    let counted_root = OnceCell::new();
    let solve = |part: &Program, proof: &mut Proof<'_, Pick>| subproblem(part, proof, run);
    let nested = |method| Option::filter(method, |_| run.depth.get() < MOST_DEPTH);
    let methods = [
        nested(tree::closure::method(program, &solve, run)),
        tree::cliques::method(program, run),
        tree::method(&root, proof, run),
        nested(tree::columns::method(program, &root, &solve, run)),
        nested(tree::relaxed::method(program, &root, &solve, run)),
        tree::meeting::method(program, &root, run),
        nested(tree::lexicographic::method(program, solve, run)),
        nested(tree::remainders::method(program, &solve, run)),
        nested(tree::assignment::method(program, proof.wanted(), &solve, run)),
        tree::neighbourhoods(&root, run),
        tree::by_unit_counts(counted.as_ref(), &counted_root, run),
        nested(tree::patterns::method(program, proof.wanted(), &solve, run)),
        nested(tree::refill::method(program, &solve, run)),
        rows::groups::method(program, proof.wanted(), run),
    ];
    Schedule::new(run, methods).finish(proof)
}

/// The methods for one upper limit, with at most one copy from each group.
fn one_limit(limit: Limit<'_>, proof: &mut Proof<'_, Pick>, run: &Run<'_>) -> Result<()> {
    let is_knapsack = limit
        .as_problem(proof, run, |problem, place, proof| knapsack(problem, place, proof, run))?;
    if is_knapsack && (proof.check().is_err() || run.options().knapsack_setting().is_some()) {
        return Ok(());
    }
    // What is left has groups, or numbers that take more than 64 bits.
    let (cell, whole) = (OnceCell::new(), proof.part::<()>(Scale::SAME));
    let state = || cell.get_or_init(|| hard_sums(limit.as_sums(run)?, &whole, run)).as_ref();
    let solve = |proof: &mut Proof<'_, Pick>| {
        limit.as_choices(proof, run, |groups, room, proof| {
            let sums =
                hard_sums::method(&state, limit.program.len(), true).filter(|_| !is_knapsack);
            Schedule::new(run, [choices::method(groups, room, run), sums]).finish(proof)
        })
    };
    if is_knapsack {
        // The knapsack's answer stands, whether or not this improves on its proof.
        return match run.watch.allowing(UNROUNDING_WORK, || unless_full(solve(proof))) {
            Err(Halt::Failed(error)) => Err(error),
            _ => proof.conclude(run.watch.poll()),
        };
    }
    let outcome = if limit.program.groups.is_empty()
        || limit.program.rows.iter().any(Row::is_two_sided)
    {
        solve(proof)
    } else {
        let first = QUICK_LIST_WORK + 256 * limit.program.len() as u64;
        let lists = |proof: &mut Proof<'_, Pick>| {
            let outcome = solve(proof);
            proof.conclude(outcome)
        };
        let lists = Method::restarting(choices::LABEL, (first, 1.0), &run.watch, lists);
        Schedule::new(run, [Some(lists), rows::groups::method(limit.program, 1, run)]).finish(proof)
    };
    hard_sums::hand_over(cell, proof, |picks| limit.pick(&picks));
    proof.conclude(outcome)
}

/// Solves a plain knapsack, whose proof counts values in units of `10^place`. The answer is
/// checked.
pub(crate) fn knapsack<N: Number>(
    problem: &Problem<N>,
    place: i32,
    proof: &mut Proof<'_, Picked>,
    run: &Run<'_>,
) -> Result<()> {
    let (_lease, grid) = (run.lease_items(problem)?, problem.grid());
    proof.tolerate(grid.scale(place).outer(grid.value_error.into()));
    let (cell, whole) = (OnceCell::new(), proof.part::<()>(Scale::SAME));
    let stated = || Stated::of(problem, place, run).filter(|_| Route::of(run) == Route::Search);
    let state = || cell.get_or_init(|| hard_sums(stated()?, &whole, run)).as_ref();
    let sums_alone = |proof: &mut Proof<'_, Picked>, work| {
        let Some(mut sums) = state().map(RefCell::borrow_mut) else { return Ok(()) };
        let outcome = sums.run_for(work);
        proof.follow(&sums.proof);
        proof.conclude(outcome)
    };

    // On few kinds in vast quantities, lists would take longer to give up than slices to finish.
    if sums::are_few_kinds(problem.len(), problem.bundle_count()) {
        sums_alone(proof, sums::FIRST_WORK)?;
    }
    let on_grid = |items, proof: &mut Proof<'_, Ids>| {
        let beside = || hard_sums::method(&state, problem.len(), grid.is_exact());
        self::items(items, grid.capacity, proof, &beside, run)
    };
    if proof.is_closed() && cell.get().is_some_and(Option::is_some) {
        run.watch.log(|| "a few kinds of item need no search".into());
    } else if grid.is_exact() {
        let mut all = problem.items(Round::Down);
        let (items, scale) = (take(&mut all.items), all.scale(grid, place));
        let widen = |ids: Ids| Picked::new(problem, all.resolve(&ids));
        proof.within(scale, widen, |part| on_grid(items, part))?;
    } else {
        rounded::solve(problem, place, proof, run, on_grid)?;
    }
    // The methods for hard sums need little memory, and they do not round.
    match proof.status() {
        Status::MemoryLimit => sums_alone(proof, u64::MAX)?,
        Status::Rounded => sums_alone(proof, EXACT_PROOF_WORK)?,
        _ => {}
    }
    hard_sums::hand_over(cell, proof, |picks| Picked::new(problem, picks));
    verify::check(problem, place, proof, run)
}

/// What the options ask for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Greedy,
    Rows(Task),
    Search,
}

impl Route {
    fn of(run: &Run<'_>) -> Self {
        match (run.options().algorithm, run.options().backend) {
            (Algorithm::Greedy, _) => Self::Greedy,
            (Algorithm::Table, _) => Self::Rows(Task::Table),
            (Algorithm::Hirschberg, _) | (_, Backend::Reference) => Self::Rows(Task::Hirschberg),
            (Algorithm::Auto, _) => Self::Search,
        }
    }
}

/// Makes one more method for the search's schedule.
type Beside<'b, 'm> = &'b dyn Fn() -> Option<Method<'m, Ids>>;

/// Solves a 0/1 knapsack in 64 bits.
pub(crate) fn items(
    mut items: Vec<Item>,
    capacity: u64,
    proof: &mut Proof<'_, Ids>,
    beside: Beside<'_, '_>,
    run: &Run<'_>,
) -> Result<()> {
    match Route::of(run) {
        Route::Greedy => {
            greedy::solve(&mut items, capacity, proof, run);
            proof.stop = Some(Status::Heuristic);
            Ok(())
        }
        Route::Rows(task) => rows::unpruned(items, capacity, task, proof, run),
        Route::Search => {
            let outcome = search(items, capacity, proof, beside, run);
            proof.conclude(outcome)
        }
    }
}

/// For `plan`: the method that the items would get, and what dense rows would have to decide.
/// The flag says whether those rows are only the search's last resort.
pub(crate) fn forecast(
    items: Vec<Item>,
    capacity: u64,
    run: &Run<'_>,
) -> (Label, Option<(Open, Task, bool)>) {
    let mut proof = Proof::new((0, u64::MAX.into()), 1, run.options().gap);
    match Route::of(run) {
        Route::Greedy => (greedy::LABEL, None),
        Route::Rows(task) => (rows::label(task), Some((Open::new(items, capacity), task, false))),
        Route::Search => match opening(items, capacity, &mut proof, run) {
            Ok(open) => (rows::LAST_RESORT, Some((open, Task::Hirschberg, true))),
            Err(_) => (proof.method, None),
        },
    }
}

/// For `plan`: the method that would lead the search for a program, and the group rows that it might
/// get. If it comes down to a plain knapsack, `on_knapsack` is called with that.
pub(crate) fn forecast_program<'p>(
    program: &'p Program,
    run: &Run<'_>,
    on_knapsack: &mut dyn FnMut(&Problem<Decimal>) -> Result<()>,
) -> Result<(Label, Option<(GroupRows<'p>, bool)>)> {
    let mut plain = |limit: Limit<'_>, proof: &mut Proof<'_, Pick>| {
        limit.as_problem(proof, run, |problem, _, _| on_knapsack(problem)).map(drop)
    };
    let (form, proof) = (Form::of(program, (1, 0), run.options())?, &mut program.proof(1, 0.0));
    match form {
        Form::Rows => {
            return Ok((
                rows::groups::LABEL,
                Some((GroupRows::required(program, false, run)?, false)),
            ));
        }
        Form::OneLimit => plain(Limit::of(program), proof)?,
        Form::ExactTotal if run.options().knapsack_setting().is_some() => {
            Rewarded::new(program, run)?.solve(proof, plain)?
        }
        _ => {}
    }
    let leader = match form {
        Form::OneLimit => choices::LABEL,
        Form::ExactTotal => exact_total::LABEL,
        _ => tree::LABEL,
    };
    let rows = GroupRows::new(program, false).ok().filter(|it| it.work(run).is_some());
    Ok((leader, rows.zip(Some(true))))
}

/// The steps that take linear time. Returns the items that they leave open.
fn opening(
    items: Vec<Item>,
    capacity: u64,
    proof: &mut Proof<'_, Ids>,
    run: &Run<'_>,
) -> Flow<Open> {
    let mut open = Open::new(items, capacity);
    open.divide_by_gcd();
    let plain =
        Prices::of(&open.solve(proof, |items, room, it| greedy::solve(items, room, it, run)));
    proof.check().and_then(|()| run.watch.poll())?;
    if run.knobs().uses("opening core") {
        open.solve(proof, |items, room, proof| core::opening(items, room, &plain, proof, run))?;
    }
    presolve::reduce(proof, |target| open.fix_by_reduced_costs(&plain, target))?;
    open.items.shrink_to_fit();
    open.divide_by_gcd();
    run.watch.log(|| format!("reduced costs leave {} items open", open.items.len()));
    Ok(open)
}

/// Each step costs more than the one before, and runs only if the proof is still open.
fn search(
    items: Vec<Item>,
    capacity: u64,
    proof: &mut Proof<'_, Ids>,
    beside: Beside<'_, '_>,
    run: &Run<'_>,
) -> Flow<()> {
    let mut open = opening(items, capacity, proof, run)?;
    let _lease = run.memory.lease(open.items.len() as u64 * BYTES_PER_OPEN_ITEM)?;
    if run.knobs().uses("second core") {
        open.solve(proof, |items, room, proof| core::second_try(items, room, proof, run))?;
    }
    loop {
        presolve::repeat(&mut open, proof, run.knobs().uses("dominance"), &run.watch)?;
        let merged = Merged::new(&mut open, &run.watch)?;
        let recover =
            |items, room, proof: &mut Proof<'_, Ids>| search(items, room, proof, &|| None, run);
        let take_turns = |proof: &mut Proof<'_, Ids>| {
            proof.tighten(merged.plain.bound().into());
            let methods = [
                core::method(&merged, run),
                envelope::method(&merged, &recover, run),
                rows::method(&merged, proof, run),
                beside(),
            ];
            // Once a better selection fixes half of the items, the presolve is worth another round.
            let first_target = proof.short_target();
            let go_on = |target| target == first_target || !merged.is_half_fixed(target);
            Schedule::new(run, methods).run_while(proof, |proof| go_on(proof.short_target()))
        };
        open.within(proof, |ids| merged.members(&ids), take_turns)?;
    }
}

/// The methods for hard sums, on the problem's own numbers in 128 bits.
fn hard_sums<'a>(
    (stated, knapsack): (Stated<'a>, Knapsack),
    whole: &Proof<'_, ()>,
    run: &'a Run<'a>,
) -> Option<RefCell<HardSums<'a>>> {
    let mut proof = whole.part(stated.scale);
    let sums = Sums::new(knapsack, None, &mut proof, run);
    let share = run.knobs().sums_shares[usize::from(!sums.is_promising())];
    let schedule = sum_methods(sums, run);
    run.knobs().uses("hard sums").then(|| HardSums { stated, proof, schedule, share }.into())
}

pub(crate) fn sum_methods<'a>(sums: Rc<Sums<'a>>, run: &'a Run<'a>) -> Schedule<'a, Counts> {
    let small = move |items, room, proof: &mut Proof<'_, Ids>| {
        self::items(items, room, proof, &|| None, run)
    };
    let branch = move |sums| {
        let mut schedule = sum_methods(sums, run);
        move |proof: &mut Proof<'_, Counts>, work| schedule.run_for(proof, work)
    };
    let methods = [
        sums::slices::method(&sums),
        sums::levels::method(&sums, small),
        sums::branches::method(&sums, branch),
        sums::differencing::method(&sums),
        sums::swaps::method(&sums),
        sums::parts::core_method(&sums),
        sums::parts::random_method(&sums),
        sums::meet::method(&sums),
        hard_sums::by_ranks(&sums, move |part, proof| subproblem(part, proof, run), run)
            .filter(|_| run.depth.get() == 0),
    ];
    Schedule::new(run, methods)
}
