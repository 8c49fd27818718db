//! Runs the methods for hard sums beside the search, and takes the best of both.

use std::cell::RefCell;

use super::picked::{Picked, Proved};
use super::rows::SearchRows;
use super::run::Run;
use super::{method, verify};
use crate::base::{Flow, Halt, Method, Round, bundle_sizes};
use crate::platform::memory::Lease;
use crate::search::{Context, Part, Rival};
use crate::sums::{self, Kind, Rounds, Stated};
use crate::{Algorithm, Decimal, Error, Number, Problem, Result, Status};

/// With more bundles than this, sorting them in 128 bits could overrun a time limit.
const MOST_BUNDLES: u64 = 1 << 17;
/// The kinds, their bundles and a part's copy of both.
const BYTES_PER_BUNDLE: u64 = 512;
/// In states: about what stating an item in 128 bits and finding its shape costs.
const WORK_PER_ITEM: u64 = 64;
/// The more promising of the search and these methods gets this many times the other's work.
const FAVOUR: u64 = 8;
/// These rounds take milliseconds. Only after them is a proof within the grid's tolerance enough.
const EXACTING_ROUNDS: u32 = 3;
const FEW_KINDS: usize = 4;
pub(super) const MANY_BUNDLES: u64 = 24;
/// About a second.
const FILLING_WORK: u64 = 1 << 27;

/// On so few items with so many bundles, lists would take longer to give up than these methods to finish.
pub(super) fn go_first(items: usize, bundles: u64) -> bool {
    items <= FEW_KINDS && bundles >= MANY_BUNDLES
}

pub(super) struct HardSums<'a, N: Number> {
    run: &'a Run<'a>,
    problem: &'a Problem<N>,
    gap: f64,
    stage: RefCell<Stage<'a>>,
}

enum Stage<'a> {
    Waiting,
    Unsuited,
    Playing(Box<Playing<'a>>),
}

struct Playing<'a> {
    stated: Stated,
    rounds: Rounds,
    /// A stated value of 1 is `10^value_place`.
    value_place: i32,
    /// The grid's tolerance, in that place.
    tolerance: i128,
    spent: u64,
    _lease: Lease<'a>,
}

impl<'a, N: Number> HardSums<'a, N> {
    pub fn new(run: &'a Run<'a>, problem: &'a Problem<N>, gap: f64) -> Self {
        let is_search = run.setup.options.algorithm == Algorithm::Auto && run.task().is_none();
        let stage = if is_search && run.setup.knobs.uses(Part::HardSums) {
            Stage::Waiting
        } else {
            Stage::Unsuited
        };
        Self { run, problem, gap, stage: stage.into() }
    }

    /// Runs `step` on the rounds, which begin now if they have not, unless they do not suit.
    fn with_rounds<T>(&self, step: impl FnOnce(&mut Playing<'a>) -> T) -> Option<T> {
        let mut stage = self.stage.borrow_mut();
        if matches!(*stage, Stage::Waiting) {
            let playing = Playing::begin(self.run, self.problem);
            *stage = playing.map_or(Stage::Unsuited, |it| Stage::Playing(Box::new(it)));
        }
        match &mut *stage {
            Stage::Playing(playing) => Some(step(playing)),
            _ => None,
        }
    }

    /// Plays rounds for as long as `go_on` says. Returns the stop that ended them, if one did.
    fn play_alone(&self, go_on: impl Fn(&Rounds) -> bool) -> Result<Option<Status>> {
        let rows = SearchRows(self.run);
        let context = method::search_context(self.run, &rows);
        let played = context.watch.poll().and_then(|()| {
            let play = |playing: &mut Playing<'a>| {
                while playing.next_work(self.gap).is_some() && go_on(&playing.rounds) {
                    playing.rounds.play(&context)?;
                }
                Ok(())
            };
            self.with_rounds(play).unwrap_or(Ok(()))
        });
        match played {
            Ok(()) => Ok(None),
            Err(Halt::Stopped(status)) => Ok(Some(status)),
            Err(Halt::Failed(error)) => Err(error),
        }
    }

    /// The answer, where a few items in many copies need no search.
    pub fn opening(&self) -> Result<Option<Proved>> {
        if !go_first(self.problem.len(), self.problem.bundle_count()) {
            return Ok(None);
        }
        self.play_alone(|rounds| rounds.played() == 0)?;
        let Stage::Playing(playing) = &*self.stage.borrow() else { return Ok(None) };
        if !playing.rounds.is_closed() {
            return Ok(None);
        }
        self.run.watch.note_method(playing.rounds.method);
        playing.proved(self.problem).map(Some)
    }

    /// The better selection and the lower bound of the search's and ours. What the search could not
    /// prove in its memory or on its grid gets more rounds first.
    pub fn conclude(&self, mut searched: Proved) -> Result<Proved> {
        let (watch, grid) = (&self.run.watch, self.problem.grid());
        let method = watch.method();
        let stop = match searched.status {
            Status::Optimal => None,
            Status::MemoryLimit => self.play_alone(|_| true)?,
            Status::Rounded => self.play_alone(|rounds| rounds.played() < EXACTING_ROUNDS)?,
            _ => None,
        };
        watch.note_method(method);
        let Stage::Playing(playing) = &*self.stage.borrow() else { return Ok(searched) };
        let ours = playing.proved(self.problem)?;
        let is_ours = ours.selection.value > searched.selection.value;
        if is_ours || ours.bound < searched.bound {
            watch.note_method(playing.rounds.method);
        }
        if is_ours {
            searched.selection = ours.selection;
        }
        let (value, bound) = (searched.selection.value, searched.bound.min(ours.bound));
        if value > bound {
            return Err(Error::CheckFailed(
                "the selection is worth more than its upper bound".into(),
            ));
        }
        let short = bound.minus(value);
        let tolerance = searched.tolerance.min(short);
        if searched.status == Status::Optimal {
            return Ok(Proved { bound, tolerance, ..searched });
        }
        let status = if short <= searched.tolerance {
            Status::Optimal
        } else if is_within_gap(short.to_f64(), value.to_f64(), self.gap) {
            Status::GapReached
        } else {
            stop.unwrap_or(searched.status)
        };
        Ok(Proved {
            bound,
            status,
            tolerance,
            grid_optimum: grid.exact_units(value).filter(|_| status == Status::Optimal),
            selection: searched.selection,
        })
    }
}

/// Indices, ascending, and their copies.
pub(super) type Picks = (Vec<usize>, Vec<u64>);

/// For numbers that are too long for the search: the best selection, if that is worth `floor`.
/// `None` if these methods do not suit, or end with no proof.
pub(super) fn prove_alone(
    run: &Run<'_>,
    items: Vec<(usize, Kind)>,
    capacity: i128,
    floor: i128,
) -> Result<Option<Option<Picks>>> {
    let bundles = items.iter().map(|(_, item)| bundle_sizes(item.copies).count() as u64).sum();
    let Some(_lease) = lease(run, bundles) else { return Ok(None) };
    let Some((stated, knapsack)) = Stated::new(items, capacity) else { return Ok(None) };
    let (mut rounds, rows) = (Rounds::new(knapsack), SearchRows(run));
    rounds.hear_of(stated.in_units(floor - 1));
    while rounds.next_work().is_some() {
        match rounds.play(&method::search_context(run, &rows)) {
            Ok(()) => {}
            Err(Halt::Stopped(_)) => break,
            Err(Halt::Failed(error)) => return Err(error),
        }
    }
    run.watch.note_method(rounds.method);
    let reaches = stated.whole(rounds.value) >= floor;
    Ok(rounds.is_closed().then(|| reaches.then(|| stated.resolve(&rounds.counts))))
}

/// For few items: the best selection that weighs exactly `capacity`. If there is none, there may be a
/// lighter one in its place, as common divisors round the capacity down. `None` if there is no proof.
pub(super) fn best_filling(
    run: &Run<'_>,
    items: Vec<(usize, Kind)>,
    capacity: i128,
) -> Option<Option<Picks>> {
    let (stated, knapsack) = Stated::new(items, capacity)?;
    run.watch.note_method(Method::Slices);
    let best = sums::best_filling(&knapsack, FILLING_WORK, &run.watch)?;
    Some(best.map(|counts| stated.resolve(&counts)))
}

/// `None` if the bundles are too many.
fn lease<'a>(run: &'a Run<'_>, bundles: u64) -> Option<Lease<'a>> {
    (bundles <= MOST_BUNDLES).then(|| run.memory.lease(bundles * BYTES_PER_BUNDLE).ok())?
}

/// Shaved, so that rounding in floats cannot widen the gap.
fn is_within_gap(short: f64, value: f64, gap: f64) -> bool {
    gap > 0.0 && short <= value * gap * (1.0 - 1e-12)
}

impl<N: Number> Rival for HardSums<'_, N> {
    fn take_turn(&self, reached: u64, most_work: u64, context: &Context<'_>) -> Flow<()> {
        let Context { watch, knobs, .. } = *context;
        if watch.work() < WORK_PER_ITEM * self.problem.len() as u64 && !knobs.eager_sums {
            return Ok(());
        }
        let turn = |playing: &mut Playing<'_>| {
            let grid = self.problem.grid();
            if grid.is_exact() {
                let reached = grid.value(reached).signed_units(playing.value_place, Round::Down);
                playing.rounds.hear_of(playing.stated.in_units(reached));
            }
            while let Some(work) = playing.next_work(self.gap).filter(|&work| work <= most_work) {
                let (ours, theirs) = (playing.spent + work, watch.work() - playing.spent);
                let is_due = match playing.rounds.is_promising() {
                    true => ours <= theirs.saturating_mul(FAVOUR),
                    false => ours * FAVOUR <= theirs,
                };
                if !is_due && !knobs.eager_sums {
                    break;
                }
                let before = watch.work();
                playing.rounds.play(context)?;
                playing.spent += watch.work() - before;
            }
            if playing.is_enough(self.gap) {
                Err(Halt::Stopped(Status::GapReached))
            } else {
                Ok(())
            }
        };
        self.with_rounds(turn).unwrap_or(Ok(()))
    }
}

impl<'a> Playing<'a> {
    /// `None` if the items are too many, or their numbers too long.
    fn begin<N: Number>(run: &'a Run<'_>, problem: &Problem<N>) -> Option<Self> {
        let _lease = lease(run, problem.bundle_count())?;
        let capacity: Decimal = problem.capacity().into();
        let usable = || {
            let item = |index| (index, problem.value(index).into(), problem.weight(index).into());
            (0..problem.len()).map(item).filter(
                |&(index, value, weight): &(_, Decimal, Decimal)| {
                    value > Decimal::ZERO && weight <= capacity && problem.quantity(index) > 0
                },
            )
        };
        let value_place = usable().map(|(_, value, _)| value.last_place()).min()?;
        let weights = usable().map(|(.., weight)| weight).filter(|weight| !weight.is_zero());
        let weight_place = weights.map(Decimal::last_place).min()?;
        let whole = |number: Decimal, place| {
            number.is_multiple_of_place(place).then(|| number.signed_units(place, Round::Down))
        };
        let items = usable().map(|(index, value, weight)| {
            let (value, weight) = (whole(value, value_place)?, whole(weight, weight_place)?);
            Some((index, Kind { weight, value, copies: problem.quantity(index) }))
        });
        let capacity = capacity.signed_units(weight_place, Round::Down);
        let (stated, knapsack) = Stated::new(items.collect::<Option<_>>()?, capacity)?;
        let tolerance = problem.grid().tolerance().signed_units(value_place, Round::Down);
        Some(Self {
            stated,
            rounds: Rounds::new(knapsack),
            value_place,
            tolerance,
            spent: 0,
            _lease,
        })
    }

    /// Whether the proof is as good as was asked for.
    fn is_enough(&self, gap: f64) -> bool {
        let [value, bound] =
            [self.rounds.reached(), self.rounds.bound].map(|it| self.stated.whole(it));
        let is_exacting = self.rounds.played() < EXACTING_ROUNDS;
        bound - value <= if is_exacting { 0 } else { self.tolerance }
            || is_within_gap((bound - value) as f64, value as f64, 0.999 * gap)
    }

    fn next_work(&self, gap: f64) -> Option<u64> {
        self.rounds.next_work().filter(|_| !self.is_enough(gap))
    }

    /// The rounds' selection, checked, as if they had proved it.
    fn proved<N: Number>(&self, problem: &Problem<N>) -> Result<Proved> {
        let decimal = |units| Decimal::signed(self.stated.whole(units), self.value_place);
        let selection = Picked::new(problem, self.stated.resolve(&self.rounds.counts));
        verify::check_claim(problem, &selection, decimal(self.rounds.value), Decimal::ZERO)?;
        Ok(Proved {
            bound: decimal(self.rounds.bound),
            tolerance: Decimal::ZERO,
            status: Status::Optimal,
            grid_optimum: problem.grid().exact_units(selection.value),
            selection,
        })
    }
}
