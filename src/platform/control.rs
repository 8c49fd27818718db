//! Watching and stopping one solve.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use web_time::Instant;

/// Stops solves from any thread. Clones share one flag.
///
/// ```
/// use haversack::{CancelToken, Control, Problem, Solver, Status};
/// let token = CancelToken::new();
/// token.cancel();
/// let problem = Problem::new([60, 100, 120], [10, 20, 30], 50)?;
/// let best_so_far = Solver::new().solve_with(&problem, &Control::new().cancel_token(&token))?;
/// assert_eq!(best_so_far.status(), Status::Cancelled);
/// assert!(best_so_far.weight() <= 50);
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every solve that holds this token return its best solution so far.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How far a solve has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Time since the solve began.
    pub elapsed: Duration,
    /// Cell updates done.
    pub cells: u64,
    /// The estimated share of the work that is done, from 0 to 1. A pruned search has none.
    pub fraction: Option<f64>,
    /// How far the best known value may lie below the optimum, as a share of the upper bound.
    pub gap: Option<f64>,
}

type OnProgress<'a> = Box<dyn Fn(&Progress) + Send + Sync + 'a>;
type OnLog<'a> = Box<dyn Fn(&str) + Send + Sync + 'a>;

/// Callbacks, a cancel token and a deadline for one solve. Callbacks run on the thread that called it.
///
/// ```
/// use haversack::{Control, Problem, Solver};
/// let control = Control::new()
///     .on_progress(|progress| eprintln!("{} cells", progress.cells))
///     .on_log(|line| eprintln!("{line}"));
/// let problem = Problem::new([60, 100, 120], [10, 20, 30], 50)?;
/// assert_eq!(Solver::new().solve_with(&problem, &control)?.value(), 220);
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Default)]
pub struct Control<'a> {
    pub(crate) progress: Option<OnProgress<'a>>,
    pub(crate) log: Option<OnLog<'a>>,
    /// Set by the command, which prints each warning as it arises.
    pub(crate) warning: Option<OnLog<'a>>,
    pub(crate) cancel: Option<CancelToken>,
    pub(crate) deadline: Option<Instant>,
}

impl<'a> Control<'a> {
    /// No callbacks, and no way to cancel.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `callback` about twenty times a second. A short solve may never call it.
    #[must_use]
    pub fn on_progress(mut self, callback: impl Fn(&Progress) + Send + Sync + 'a) -> Self {
        self.progress = Some(Box::new(callback));
        self
    }

    /// Calls `callback` with a line for each choice that the solver makes, and its reason.
    #[must_use]
    pub fn on_log(mut self, callback: impl Fn(&str) + Send + Sync + 'a) -> Self {
        self.log = Some(Box::new(callback));
        self
    }

    /// Ends the solve early once `token` is cancelled.
    #[must_use]
    pub fn cancel_token(mut self, token: &CancelToken) -> Self {
        self.cancel = Some(token.clone());
        self
    }

    /// Ends the solve at `deadline`, as the solver's own [time limit](crate::SolverBuilder::time_limit)
    /// does. Whichever comes first applies. In a browser the type is `web_time::Instant`.
    ///
    /// ```
    /// use std::time::Instant;
    /// use haversack::{Control, Problem, Solver, Status};
    /// let (solver, problem) = (Solver::new(), Problem::new([60, 100, 120], [10, 20, 30], 50)?);
    /// let hurried = solver.solve_with(&problem, &Control::new().deadline(Instant::now()))?;
    /// assert_eq!(hurried.status(), Status::TimeLimit);
    /// assert!(solver.solve(&problem)?.is_optimal());
    /// # Ok::<(), haversack::Error>(())
    /// ```
    #[must_use]
    pub fn deadline(mut self, deadline: Instant) -> Self {
        self.deadline = Some(deadline);
        self
    }

    /// A copy with the same cancel token and deadline, and no callbacks.
    pub(crate) fn limits<'b>(&self) -> Control<'b> {
        Control { cancel: self.cancel.clone(), deadline: self.deadline, ..Control::default() }
    }
}

impl fmt::Debug for Control<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control")
            .field("cancel", &self.cancel)
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}
