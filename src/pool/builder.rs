//! A pool's settings.

use super::NumaPool;
use super::lane::LaneLimits;
use super::launch::{self, ThreadSettings};
use crate::Error;
use crate::policy::{Pinning, Plan, PlanRequest, Stealing};
use crate::scheduler::Settings;
use crate::topology::Topology;
use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Sets up a [`NumaPool`].
///
/// ```
/// use numa_pool::{NumaPool, Stealing, Topology};
///
/// let pool = NumaPool::builder()
///     .topology(Topology::synthetic(2, 4))
///     .threads_per_node(2)
///     .stealing(Stealing::Nearest)
///     .thread_name(|index| format!("solver-{index}"))
///     .build()?;
/// assert_eq!(pool.num_threads(), 4);
/// # Ok::<(), numa_pool::Error>(())
/// ```
#[derive(Default)]
#[must_use]
#[doc(alias = "ThreadPoolBuilder")]
pub struct NumaPoolBuilder {
    topology: Option<Topology>,
    request: PlanRequest,
    settings: Settings,
    threads: ThreadSettings,
    lane: LaneLimits,
}

impl NumaPoolBuilder {
    /// The machine to run on. The default is [`Topology::detect`].
    pub fn topology(mut self, topology: Topology) -> Self {
        self.topology = Some(topology);
        self
    }

    /// Gives every node this many workers, in place of [`num_threads`](Self::num_threads).
    pub fn threads_per_node(mut self, threads: usize) -> Self {
        (self.request.threads_per_node, self.request.num_threads) = (Some(threads), None);
        self
    }

    /// Spreads this many workers over the nodes, in place of
    /// [`threads_per_node`](Self::threads_per_node).
    ///
    /// The default is `RAYON_NUM_THREADS`, or else one for each allowed CPU within any CPU quota.
    /// As in rayon, zero asks for that. Unlike rayon, more workers than CPUs need
    /// [`oversubscribe`](Self::oversubscribe).
    pub fn num_threads(mut self, threads: usize) -> Self {
        self.request.threads_per_node = None;
        self.request.num_threads = Some(threads).filter(|&threads| threads > 0);
        self
    }

    /// Starts one worker for each physical core, not for each hardware thread.
    pub fn one_per_core(mut self, enabled: bool) -> Self {
        self.request.one_per_core = enabled;
        self
    }

    /// Allows more workers than CPUs, which is otherwise [`Error::TooManyThreads`].
    pub fn oversubscribe(mut self, allowed: bool) -> Self {
        self.request.oversubscribe = allowed;
        self
    }

    /// How tightly workers are tied to CPUs. The default is [`Pinning::Node`].
    pub fn pinning(mut self, pinning: Pinning) -> Self {
        self.request.pinning = pinning;
        self
    }

    /// Makes it an error if the system refuses to pin a worker. By default the pool runs unpinned,
    /// and its stats say so.
    pub fn require_pinning(mut self, required: bool) -> Self {
        self.threads.require_pinning = required;
        self
    }

    /// When idle workers take other nodes' work. The default is [`Stealing::Adaptive`].
    pub fn stealing(mut self, stealing: Stealing) -> Self {
        self.settings.stealing = stealing;
        self
    }

    /// Seeds the order in which thieves try equally near nodes.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Limits the tasks that wait on each node. By default there is no limit.
    ///
    /// At the limit, `spawn` and `submit` block, and [`TaskBuilder`](crate::TaskBuilder) has forms
    /// that refuse or await. A worker goes past the limit rather than block. Scoped tasks, blocking
    /// tasks, calls and loops do not count.
    pub fn queue_limit(mut self, tasks: usize) -> Self {
        self.settings.queue_limit = Some(tasks);
        self
    }

    /// The most threads that run [blocking tasks](NumaPool::spawn_blocking). The default is 512.
    ///
    /// While every one of them is waiting for the pool, a blocking task that a worker joins gets a
    /// thread beyond the limit: they may be waiting for that very worker.
    pub fn max_blocking_threads(mut self, threads: usize) -> Self {
        self.lane.threads = threads;
        self
    }

    /// How long an idle blocking thread stays. The default is 10 seconds.
    pub fn blocking_keep_alive(mut self, time: Duration) -> Self {
        self.lane.keep_alive = time;
        self
    }

    /// The stack size in bytes of workers and blocking threads, of which none gets less than
    /// 256 KiB. By default a worker has 8 MiB or `RUST_MIN_STACK` if that is more, and a blocking
    /// thread what [`std::thread`] gives it.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.threads.stack_size = Some(bytes.max(launch::LEAST_STACK));
        self
    }

    /// Names each worker from its [pool-wide index](crate::current_worker_index). The default is
    /// `numa-NODE-N`.
    pub fn thread_name(mut self, name: impl FnMut(usize) -> String + 'static) -> Self {
        self.threads.name = Some(Box::new(name));
        self
    }

    /// Runs on each worker, with its pool-wide index, once it is pinned and before `build` returns.
    pub fn start_handler(mut self, handler: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.threads.on_start = Some(Arc::new(handler));
        self
    }

    /// Runs on each worker, with its pool-wide index, as the last thing that it does.
    pub fn exit_handler(mut self, handler: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.threads.on_exit = Some(Arc::new(handler));
        self
    }

    /// Receives the panics that have no caller, scope or handle to go to. Without a handler, the
    /// first of them resurfaces from the next [`NumaPool::wait`].
    pub fn panic_handler(
        mut self,
        handler: impl Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    ) -> Self {
        self.settings.panic_handler = Some(Box::new(handler));
        self
    }

    /// Records queue waits, run times and queue lengths, which [`NumaPool::stats`] then has for
    /// each node. It is off by default, because it reads the clock three times for each task.
    ///
    /// ```
    /// let pool = numa_pool::NumaPool::builder().num_threads(1).histograms(true).build()?;
    /// pool.submit(|| std::thread::sleep(std::time::Duration::from_millis(1))).join().unwrap();
    /// let stats = pool.stats();
    /// assert!(stats.nodes[0].histograms.as_ref().unwrap().run_time_ns.max() >= 1_000_000);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    pub fn histograms(mut self, enabled: bool) -> Self {
        self.settings.recording.histograms = enabled;
        self
    }

    /// Records a [timeline](NumaPool::timeline) of at most this many spans for each worker.
    /// Neighbouring spans are merged as needed, so that it always covers the pool's whole life.
    pub fn timeline(mut self, spans_per_worker: usize) -> Self {
        self.settings.recording.spans_per_worker = Some(spans_per_worker);
        self
    }

    /// Starts the pool, and returns when every worker is ready.
    ///
    /// # Errors
    /// If a setting is out of range, the machine cannot be read, a thread cannot be started,
    /// required pinning is refused, or the start handler panics. No thread is left behind.
    pub fn build(self) -> Result<NumaPool, Error> {
        let zero = |setting| Error::InvalidSetting(format!("{setting} must be at least 1"));
        if self.settings.queue_limit == Some(0) {
            return Err(zero("queue_limit"));
        } else if self.lane.threads == 0 {
            return Err(zero("max_blocking_threads"));
        } else if self.settings.recording.spans_per_worker == Some(0) {
            return Err(zero("the timeline's spans_per_worker"));
        }
        let topology = self.topology.map_or_else(Topology::detect, Ok)?;
        let plan = Plan::new(&topology, &self.request.with_environment())?;
        launch::launch(topology, plan, self.settings, self.threads, self.lane)
    }
}

impl fmt::Debug for NumaPoolBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NumaPoolBuilder")
            .field("topology", &self.topology)
            .field("num_threads", &self.request.num_threads)
            .field("threads_per_node", &self.request.threads_per_node)
            .field("pinning", &self.request.pinning)
            .field("stealing", &self.settings.stealing)
            .field("queue_limit", &self.settings.queue_limit)
            .field("max_blocking_threads", &self.lane.threads)
            .finish_non_exhaustive()
    }
}
