//! Running a closure on a node and waiting for it.

use super::NumaPool;
use crate::scheduler::{self, Team, Worker};
use crate::sync::{Mutex, lock, unpoisoned};
use crate::topology::NodeId;

/// The node of the worker that calls this, or of a blocking task that was given one. `None` on
/// any other thread.
#[inline]
pub fn current_node() -> Option<NodeId> {
    scheduler::current_node()
}

/// The calling worker's index in its whole pool, below [`NumaPool::num_threads`]. `None` on any
/// other thread. rayon's `current_thread_index` counts within one node.
#[doc(alias = "current_thread_index")]
#[inline]
pub fn current_worker_index() -> Option<usize> {
    scheduler::with_worker(|worker| worker.map(|worker| worker.index))
}

impl NumaPool {
    /// Runs `f` on a worker of `node`, and returns its result or resumes its panic. Every rayon
    /// call inside uses that node's workers and no others.
    ///
    /// A worker that waits here for another node runs neither queued tasks nor its siblings in a
    /// rayon loop, so it may hold a lock that they need.
    ///
    /// # Panics
    /// If the machine has no such node.
    ///
    /// ```
    /// use numa_pool::{Topology, current_node, prelude::*};
    ///
    /// let pool = NumaPool::builder().topology(Topology::synthetic(2, 2)).build()?;
    /// let is_on_node_1 = |_| current_node() == Some(1.into());
    /// assert!(pool.install_on(1, || (0..1000).into_par_iter().all(is_on_node_1)));
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn install_on<R: Send>(&self, node: impl Into<NodeId>, f: impl FnOnce() -> R + Send) -> R {
        self.scheduler.call(self.position(node), f)
    }

    /// As [`install_on`](Self::install_on), on the caller's node, or else on the first that has
    /// a worker free. rayon calls inside still use only that node.
    #[inline]
    #[track_caller]
    pub fn install<R: Send>(&self, f: impl FnOnce() -> R + Send) -> R {
        self.scheduler.call_anywhere(|_| f())
    }

    /// Runs `f` on every node at once, and returns the results in the order of
    /// [`nodes`](Self::nodes). If any panics, the others still finish first.
    ///
    /// ```
    /// use numa_pool::{NumaPool, Topology};
    ///
    /// let pool = NumaPool::builder().topology(Topology::synthetic(3, 1)).build()?;
    /// assert_eq!(pool.on_each_node(|node| node.get() * 10), [0, 10, 20]);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    #[doc(alias = "broadcast")]
    #[track_caller]
    pub fn on_each_node<R: Send>(&self, f: impl Fn(NodeId) -> R + Sync) -> Vec<R> {
        let scheduler = &*self.scheduler;
        let results: Vec<_> = self.nodes().map(|_| Mutex::new(None)).collect();
        let job =
            |worker: &Worker, _: &Team<'_>| *lock(&results[worker.node]) = Some(f(worker.node_id));
        scheduler.team(&f, &job, |team| {
            scheduler.with_own_worker(|caller| {
                let is_other = |&node: &usize| caller.is_none_or(|caller| caller.node != node);
                (0..results.len())
                    .filter(is_other)
                    .for_each(|node| team.invite(node, 1));
                caller.into_iter().for_each(|caller| team.take_part(caller));
            });
        });
        let results = results
            .into_iter()
            .map(|result| unpoisoned(result.into_inner()));
        results
            .map(|result| result.expect("every node has run"))
            .collect()
    }

    /// The rayon pool of `node`, for libraries that take one.
    ///
    /// From this pool's own workers prefer [`install_on`](Self::install_on). rayon's `install`
    /// runs other jobs while it waits, as it does between any two rayon pools.
    ///
    /// # Panics
    /// If the machine has no such node.
    #[track_caller]
    pub fn rayon_pool(&self, node: impl Into<NodeId>) -> &rayon::ThreadPool {
        self.scheduler.assert_not_forked();
        self.scheduler.note_rayon_lent();
        &self.rayon_pools[self.position(node)]
    }
}
