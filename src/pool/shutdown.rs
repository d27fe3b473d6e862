//! Ending a pool: by request, and by drop.

use super::NumaPool;
use crate::scheduler::{self, Intake};
use std::mem;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// What [`NumaPool::shutdown`] does with tasks that have not started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shutdown {
    /// Runs them, and what they spawn.
    Drain,
    /// Drops them. Their handles report cancellation.
    Cancel,
}

/// A shutdown's time ran out. The queued tasks were cancelled, but some may still be running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the shutdown's time ran out: queued tasks were cancelled, and running ones left to finish"
)]
#[non_exhaustive]
pub struct DeadlineMissed;

impl NumaPool {
    /// Stops taking tasks, and waits for those that the pool has, for at most `timeout`.
    ///
    /// Tasks that come later are dropped unstarted: their handles report cancellation, and
    /// [`Stats::cancelled`](crate::Stats::cancelled) counts them. Calls, loops and scopes, whose
    /// callers are waiting, keep working until the pool is dropped.
    ///
    /// # Errors
    /// If the time ran out. What was still queued is then cancelled. A running task cannot be
    /// stopped: its handle resolves when it ends, and dropping the pool does not wait for it.
    ///
    /// # Panics
    /// On one of the pool's own threads, where it would wait for itself.
    ///
    /// ```
    /// use numa_pool::{NumaPool, Shutdown};
    ///
    /// let pool = NumaPool::new()?;
    /// let early = pool.submit(|| 1);
    /// pool.shutdown(Shutdown::Drain, None)?;
    /// assert_eq!(early.join()?, 1);
    /// assert!(pool.submit(|| 2).join().unwrap_err().is_cancelled());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn shutdown(&self, how: Shutdown, timeout: Option<Duration>) -> Result<(), DeadlineMissed> {
        self.scheduler.assert_may_wait();
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        #[cfg(feature = "waits")]
        self.waits.close();
        match how {
            Shutdown::Drain => self.scheduler.restrict(Intake::Draining),
            Shutdown::Cancel => self.cancel_all(),
        }
        if self.scheduler.wait_for_tasks(deadline) {
            return Ok(());
        }
        self.cancel_all();
        // Relaxed: only `drop` reads it, with the pool to itself.
        self.missed_deadline.store(true, Ordering::Relaxed);
        Err(DeadlineMissed)
    }

    fn cancel_all(&self) {
        self.scheduler.restrict(Intake::Cancelling);
        self.scheduler.cancel_queued();
        self.lane.cancel_queued();
    }
}

impl Drop for NumaPool {
    fn drop(&mut self) {
        let (threads, rayon_pools) = (
            mem::take(&mut self.threads),
            mem::take(&mut self.rayon_pools),
        );
        if self.scheduler.birth.is_in_forked_child() {
            // The threads are gone, and may have left any lock taken.
            #[cfg(feature = "waits")]
            mem::forget(self.waits.clone());
            return mem::forget((
                threads,
                rayon_pools,
                self.scheduler.clone(),
                self.lane.clone(),
            ));
        }
        #[cfg(feature = "waits")]
        self.waits.close();
        let is_abandoned = *self.missed_deadline.get_mut() && self.scheduler.has_open_tasks();
        let may_wait =
            !is_abandoned && !self.scheduler.is_own_thread() && !self.lane.is_retiring_here();
        // Unlike a join, the waits here let a worker of another pool serve calls meanwhile.
        let may_join = may_wait
            && (!self.scheduler.has_open_tasks() || self.scheduler.wait_for_tasks_unless_awaited());
        self.scheduler.close(rayon_pools);
        let guests = self.lane.close();
        if may_join {
            for thread in threads.into_iter().chain(guests) {
                if scheduler::with_worker(|worker| worker.is_some()) {
                    scheduler::wait_aloof(|_| thread.is_finished());
                }
                // These threads catch every panic.
                let _ = thread.join();
            }
        }
    }
}
