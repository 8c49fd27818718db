//! The solver's threads.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, TryLockError};

use super::locking::lock;
use super::memory::system;

struct Threads {
    threads: rayon::ThreadPool,
    /// The id of the process that started the pool. A forked child inherits the pool but not its threads.
    process: u32,
}

impl Threads {
    fn start(threads: usize) -> Option<Self> {
        let builder =
            rayon::ThreadPoolBuilder::new().thread_name(|index| format!("haversack-{index}"));
        // Rayon takes 0 to mean one for each core.
        let threads = (threads > 0).then(|| builder.num_threads(threads).build().ok())??;
        Some(Self { threads, process: std::process::id() })
    }
}

/// Runs jobs on the calling thread and on a pool that starts when it is first needed.
pub(crate) struct Workers {
    /// Lowered when the pool starts, if there is no room for that many.
    count: AtomicUsize,
    pool: Mutex<Option<Threads>>,
}

impl Workers {
    pub fn new(count: usize) -> Self {
        Self { count: count.into(), pool: Mutex::new(None) }
    }

    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    /// Whether another solve, or a batch, has the pool just now.
    pub fn is_taken(&self) -> bool {
        matches!(self.pool.try_lock(), Err(TryLockError::WouldBlock))
    }

    /// Runs `job` on every index below `jobs`, and stops starting new ones after an error.
    ///
    /// Jobs start in order, so one may wait for an earlier one. While another solve has the pool,
    /// or if threads cannot be had, the caller does all of the work.
    pub fn try_each<E: Send>(
        &self,
        jobs: usize,
        job: impl Fn(usize) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let helpers = self.count().min(jobs).saturating_sub(1);
        let mut pool = match (helpers > 0).then(|| self.pool.try_lock()) {
            Some(Ok(pool)) => pool,
            Some(Err(TryLockError::Poisoned(pool))) => pool.into_inner(),
            _ => return (0..jobs).try_for_each(job),
        };
        forget_if_inherited(&mut pool);
        if pool.is_none() {
            let helpers = (self.count() - 1).min(system::most_new_threads());
            self.count.store(helpers + 1, Ordering::Relaxed);
            *pool = Threads::start(helpers);
        }
        let Some(pool) = pool.as_ref() else { return (0..jobs).try_for_each(job) };

        let (next, failure) = (AtomicUsize::new(0), Mutex::new(None));
        let work = || {
            while let Some(index) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&i| i < jobs)
            {
                if let Err(error) = job(index) {
                    next.store(jobs, Ordering::Relaxed);
                    lock(&failure).get_or_insert(error);
                }
            }
        };
        pool.threads.in_place_scope(|scope| {
            (0..helpers.min(self.count() - 1)).for_each(|_| scope.spawn(|_| work()));
            work();
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }

    /// Runs `job` on each of `parts`, and returns the results in order.
    pub fn try_map<P: Send, T: Send, E: Send>(
        &self,
        parts: impl IntoIterator<Item = P>,
        job: impl Fn(P) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let slots: Vec<_> = parts.into_iter().map(|part| Mutex::new((Some(part), None))).collect();
        self.try_each(slots.len(), |index| {
            let (part, result) = &mut *lock(&slots[index]);
            *result = part.take().map(&job).transpose()?;
            Ok(())
        })?;
        Ok(slots.iter().filter_map(|slot| lock(slot).1.take()).collect())
    }

    /// As [`Self::try_map`], for a job that cannot fail.
    pub fn map<P: Send, T: Send>(
        &self,
        parts: impl IntoIterator<Item = P>,
        job: impl Fn(P) -> T + Sync,
    ) -> Vec<T> {
        let Ok(results) = self.try_map(parts, |part| Ok::<T, Infallible>(job(part)));
        results
    }
}

/// Dropping an inherited pool would signal threads that do not exist, through locks they may hold.
fn forget_if_inherited(pool: &mut Option<Threads>) {
    std::mem::forget(pool.take_if(|pool| pool.process != std::process::id()));
}

impl Drop for Workers {
    fn drop(&mut self) {
        forget_if_inherited(&mut lock(&self.pool));
    }
}
