//! The pool itself: what it is made of, and what it can tell about itself.

use super::NumaPoolBuilder;
use super::lane::Lane;
use super::pins::Pins;
use crate::Error;
use crate::policy::Shares;
use crate::scheduler::Scheduler;
use crate::stats::{Stats, Timeline};
use crate::topology::{NodeId, Topology};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::JoinHandle;

/// One pinned rayon pool for each memory node, and a scheduler that routes work among them.
///
/// | To run | Use |
/// | --- | --- |
/// | rayon code on one node | [`install_on`](Self::install_on) |
/// | a loop on all nodes | [`across`](crate::AcrossExt::across) |
/// | tasks | [`spawn_on`](Self::spawn_on), [`scope`](Self::scope), [`submit_on`](Self::submit_on), [`task`](Self::task) |
/// | code that blocks | [`spawn_blocking`](Self::spawn_blocking) |
///
/// A node argument is a [`NodeId`] or its number. A node without workers stands for the nearest
/// that has some. An id that the machine lacks is a panic; [`route`](Self::route) checks first.
///
/// Dropping the pool runs every queued task and joins every thread. Dropped on one of its own
/// threads, it returns at once, and the threads end by themselves when the tasks have run. So it does
/// inside a call or task of another `NumaPool` that one of its own tasks is waiting for.
///
/// ```
/// use numa_pool::prelude::*;
///
/// let pool = NumaPool::new()?;
/// let data: Vec<u64> = (0..1000).collect();
/// for node in pool.nodes() {
///     assert_eq!(pool.install_on(node, || data.par_iter().sum::<u64>()), 499_500);
/// }
/// # Ok::<(), numa_pool::Error>(())
/// ```
#[doc(alias = "ThreadPool")]
pub struct NumaPool {
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) shares: Shares,
    pub(super) rayon_pools: Vec<Arc<rayon::ThreadPool>>,
    pub(super) threads: Vec<JoinHandle<()>>,
    pub(super) pins: Arc<Pins>,
    pub(super) lane: Arc<Lane>,
    #[cfg(feature = "waits")]
    pub(super) waits: Arc<super::waits::Registry>,
    /// A shutdown has given up on tasks that were still running.
    pub(super) missed_deadline: AtomicBool,
    topology: Topology,
}

// A panic in users' code never leaves the pool half changed.
impl UnwindSafe for NumaPool {}
impl RefUnwindSafe for NumaPool {}

impl NumaPool {
    /// A pool with a worker for each CPU that the process may use.
    ///
    /// # Errors
    /// See [`NumaPoolBuilder::build`].
    pub fn new() -> Result<NumaPool, Error> {
        NumaPool::builder().build()
    }

    /// Starts from the defaults, to change some.
    pub fn builder() -> NumaPoolBuilder {
        NumaPoolBuilder::default()
    }

    pub(super) fn without_threads(
        topology: Topology,
        scheduler: Arc<Scheduler>,
        pins: Arc<Pins>,
        lane: Arc<Lane>,
    ) -> NumaPool {
        NumaPool {
            shares: Shares::new(&scheduler.plan),
            #[cfg(feature = "waits")]
            waits: super::waits::Registry::new(&scheduler, &pins),
            scheduler,
            rayon_pools: Vec::new(),
            threads: Vec::new(),
            pins,
            lane,
            missed_deadline: AtomicBool::new(false),
            topology,
        }
    }

    /// The nodes that have workers, in order of id.
    pub fn nodes(
        &self,
    ) -> impl ExactSizeIterator<Item = NodeId> + DoubleEndedIterator + Clone + '_ {
        self.scheduler.plan.nodes.iter().map(|node| node.id)
    }

    /// The node that runs work sent to `node`: itself, or the nearest that has workers. `None` if
    /// the machine has no such node.
    pub fn route(&self, node: impl Into<NodeId>) -> Option<NodeId> {
        let position = self.scheduler.try_position(node.into())?;
        Some(self.scheduler.plan.nodes[position].id)
    }

    /// The number of workers on all nodes.
    #[doc(alias = "current_num_threads")]
    pub fn num_threads(&self) -> usize {
        self.scheduler.worker_count()
    }

    /// The machine that the pool was built for.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// What the pool has done so far. The counters are always on; this reads them, and asks the
    /// kernel where each worker may run.
    pub fn stats(&self) -> Stats {
        self.scheduler.assert_not_forked();
        let of_node = |position| {
            let mut stats = self.scheduler.node_stats(position);
            stats.pin_state = self.pins.state(self.scheduler.workers_of(position));
            stats
        };
        Stats {
            nodes: (0..self.scheduler.node_count()).map(of_node).collect(),
            cancelled: self.scheduler.cancelled_tasks(),
        }
    }

    /// When each worker has run what, up to now. `None` unless the pool was built with a
    /// [`timeline`](NumaPoolBuilder::timeline).
    pub fn timeline(&self) -> Option<Timeline> {
        self.scheduler.assert_not_forked();
        self.scheduler.timeline()
    }

    /// Pins the workers again, after a cpuset change or an unplugged CPU has moved them.
    ///
    /// # Errors
    /// [`Error::Pin`] for the first worker that the system would not pin. The others are pinned.
    pub fn repin(&self) -> Result<(), Error> {
        self.scheduler.assert_not_forked();
        self.pins.repin()
    }

    /// The scheduler's name for the node that serves `node`.
    #[inline]
    #[track_caller]
    pub(crate) fn position(&self, node: impl Into<NodeId>) -> usize {
        self.scheduler.position(node.into())
    }
}

impl fmt::Debug for NumaPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NumaPool")
            .field("nodes", &Vec::from_iter(self.nodes()))
            .field("threads", &self.num_threads())
            .field("stealing", &self.scheduler.settings.stealing)
            .finish_non_exhaustive()
    }
}
