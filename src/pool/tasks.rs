//! The short forms for starting tasks, and waiting for them all.

use super::{Handle, NumaPool, TaskBuilder};
use crate::scheduler::Route;
use crate::topology::NodeId;
use std::panic;

impl NumaPool {
    /// Queues `f` for any node. A closure of up to five words needs no allocation, and those of
    /// up to 72 share one.
    ///
    /// A panic in `f` goes to the [panic handler](crate::NumaPoolBuilder::panic_handler), or else
    /// resurfaces from the next [`wait`](Self::wait).
    #[inline]
    #[track_caller]
    pub fn spawn(&self, f: impl FnOnce() + Send + 'static) {
        self.task().spawn(f);
    }

    /// Queues `f` for `node`. Another node may steal it while `node` is busy.
    ///
    /// # Panics
    /// If the machine has no such node.
    ///
    /// ```
    /// use numa_pool::NumaPool;
    /// use std::sync::mpsc;
    ///
    /// let pool = NumaPool::new()?;
    /// let (send, receive) = mpsc::channel();
    /// for node in pool.nodes() {
    ///     let send = send.clone();
    ///     pool.spawn_on(node, move || send.send(node).unwrap());
    /// }
    /// pool.wait();
    /// assert_eq!(receive.try_iter().count(), pool.nodes().len());
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn spawn_on(&self, node: impl Into<NodeId>, f: impl FnOnce() + Send + 'static) {
        self.task().on(node).spawn(f);
    }

    /// As [`spawn`](Self::spawn), with a handle for the result.
    #[inline]
    #[track_caller]
    pub fn submit<T: Send + 'static>(&self, f: impl FnOnce() -> T + Send + 'static) -> Handle<T> {
        self.task().submit(f)
    }

    /// As [`spawn_on`](Self::spawn_on), with a handle for the result.
    ///
    /// # Panics
    /// If the machine has no such node.
    #[inline]
    #[track_caller]
    pub fn submit_on<T: Send + 'static>(
        &self,
        node: impl Into<NodeId>,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Handle<T> {
        self.task().on(node).submit(f)
    }

    /// Describes a task in full: its node, strictness and urgency, and what to do at a full queue.
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(self, Route::default())
    }

    /// Blocks until every task spawned before the call has run, with all that those spawned.
    /// Blocking tasks count. A scope's tasks are left to their scope, and jobs from `rayon::spawn`,
    /// which the pool cannot see, to its drop.
    ///
    /// Any number of threads may wait, while others keep spawning. Some of those later tasks may be
    /// waited for too.
    ///
    /// # Panics
    /// With the first panic of a task since the last `wait`, if there is no panic handler. Also on
    /// one of the pool's own threads, where it would wait for itself.
    #[track_caller]
    pub fn wait(&self) {
        self.scheduler.wait_for_tasks(None);
        if let Some(payload) = self.scheduler.take_panic() {
            panic::resume_unwind(payload);
        }
    }
}
