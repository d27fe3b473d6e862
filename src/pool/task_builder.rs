//! A task's options, and every way to queue it.

use super::{Handle, NumaPool};
use crate::scheduler::{Label, Route, Task};
use crate::topology::NodeId;
use smallvec::SmallVec;
use std::task::Poll;
use std::{error, fmt, future};

/// How many tasks `spawn_batch` queues in one step.
const BATCH: usize = 64;

/// Where and how tasks are to run, from [`NumaPool::task`]. It can be used many times.
///
/// `spawn` forms return nothing, and `submit` forms a [`Handle`]. With a
/// [queue limit](crate::NumaPoolBuilder::queue_limit), the plain forms block at a full queue, the
/// `try_` forms give the closure back, and the `_async` forms await a place. After a
/// [shutdown](NumaPool::shutdown), every form drops the closure unstarted, unless a task that is
/// being drained calls it.
///
/// ```
/// use numa_pool::{NumaPool, Topology, current_node};
///
/// let pool = NumaPool::builder().topology(Topology::synthetic(2, 1)).build()?;
/// let handle = pool.task().on(1).strict().urgent().submit(current_node);
/// assert_eq!(handle.join()?, Some(1.into()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "this only describes a task: call spawn or submit"]
pub struct TaskBuilder<'pool> {
    pool: &'pool NumaPool,
    route: Route,
}

/// The node's queue is at its limit. This holds the closure that was not queued.
pub struct QueueFull<F>(pub F);

impl<'pool> TaskBuilder<'pool> {
    #[inline]
    pub(super) fn new(pool: &'pool NumaPool, route: Route) -> Self {
        TaskBuilder { pool, route }
    }

    /// Prefers `node`.
    #[inline]
    #[track_caller]
    pub fn on(mut self, node: impl Into<NodeId>) -> Self {
        self.route.node = Some(self.pool.position(node));
        self
    }

    /// Lets no other node steal the task.
    #[inline]
    pub fn strict(mut self) -> Self {
        self.route.flags |= Label::STRICT;
        self
    }

    /// Goes ahead of ordinary tasks. Each worker still runs one of those after 16 urgent ones.
    #[inline]
    pub fn urgent(mut self) -> Self {
        self.route.flags |= Label::URGENT;
        self
    }

    /// Queues `f`.
    #[inline]
    #[track_caller]
    pub fn spawn(self, f: impl FnOnce() + Send + 'static) {
        self.queue(self.pool.scheduler.admit(self.label()), f);
    }

    /// Queues `f`, and returns a handle for its result.
    #[inline]
    #[track_caller]
    pub fn submit<T: Send + 'static>(self, f: impl FnOnce() -> T + Send + 'static) -> Handle<T> {
        self.queue_with_handle(self.pool.scheduler.admit(self.label()), f)
    }

    /// Queues many tasks, faster than one by one. It draws up to 64 from `tasks` before it queues
    /// them, so do not give it an iterator that blocks.
    #[track_caller]
    pub fn spawn_batch<F: FnOnce() + Send + 'static>(self, tasks: impl IntoIterator<Item = F>) {
        let scheduler = &*self.pool.scheduler;
        let mut tasks = tasks.into_iter().fuse();
        let is_spread =
            self.route.node.is_none() && scheduler.node_count() > 1 && !scheduler.has_thieves;
        // These need a decision for each task.
        if is_spread || scheduler.settings.queue_limit.is_some() {
            return tasks.for_each(|f| self.spawn(f));
        }
        let mut batch = SmallVec::<[F; 1]>::new();
        loop {
            batch.extend(tasks.by_ref().take(BATCH));
            if batch.is_empty() {
                return;
            }
            scheduler.submit_all(self.label(), batch.drain(..));
        }
    }

    /// Queues `f` if there is room.
    ///
    /// # Errors
    /// Gives `f` back if the queue is at its limit; without a node, if every queue is.
    #[inline]
    #[track_caller]
    pub fn try_spawn<F: FnOnce() + Send + 'static>(self, f: F) -> Result<(), QueueFull<F>> {
        self.try_with(f, Self::queue)
    }

    /// Queues `f` if there is room, and returns a handle for its result.
    ///
    /// # Errors
    /// As [`try_spawn`](Self::try_spawn).
    #[inline]
    #[track_caller]
    pub fn try_submit<T, F>(self, f: F) -> Result<Handle<T>, QueueFull<F>>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.try_with(f, Self::queue_with_handle)
    }

    /// Awaits room, and queues `f`. Dropping the future before that drops `f`.
    pub async fn spawn_async(self, f: impl FnOnce() + Send + 'static) {
        self.queue(self.room().await, f);
    }

    /// Awaits room, queues `f`, and returns a handle for its result.
    pub async fn submit_async<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Handle<T> {
        self.queue_with_handle(self.room().await, f)
    }

    #[inline]
    #[track_caller]
    fn label(self) -> Label {
        self.pool.scheduler.label(self.route)
    }

    #[inline]
    #[track_caller]
    fn try_with<F, R>(
        self,
        f: F,
        queue: impl FnOnce(Self, Label, F) -> R,
    ) -> Result<R, QueueFull<F>> {
        match self.pool.scheduler.try_admit(self.label()) {
            Some(label) => Ok(queue(self, label, f)),
            None => Err(QueueFull(f)),
        }
    }

    async fn room(self) -> Label {
        let (label, mut listener) = (self.label(), None);
        future::poll_fn(|context| {
            let admitted = self
                .pool
                .scheduler
                .poll_admit(label, &mut listener, context);
            admitted.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    #[inline]
    fn queue<F: FnOnce() + Send + 'static>(self, label: Label, f: F) {
        let scheduler = &*self.pool.scheduler;
        scheduler.submit(Task::new(scheduler.open(label, 1), f));
    }

    #[inline]
    fn queue_with_handle<T, F>(self, label: Label, f: F) -> Handle<T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let scheduler = &*self.pool.scheduler;
        let (task, ticket) = scheduler.ticket(scheduler.open(label, 1), true, f);
        scheduler.submit(task);
        Handle::new(ticket)
    }
}

impl fmt::Debug for TaskBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Route { node, flags } = self.route;
        f.debug_struct("TaskBuilder")
            .field("node", &node.and_then(|at| self.pool.nodes().nth(at)))
            .field("strict", &(flags & Label::STRICT != 0))
            .field("urgent", &(flags & Label::URGENT != 0))
            .finish()
    }
}

impl<F> fmt::Debug for QueueFull<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("QueueFull(..)")
    }
}

impl<F> fmt::Display for QueueFull<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the node's queue is full: try again later, or raise queue_limit")
    }
}

impl<F> error::Error for QueueFull<F> {}
