//! Tasks that borrow.

use super::NumaPool;
use crate::scheduler::{Group, Label, Route};
use crate::topology::NodeId;
use std::fmt;

/// Spawns tasks that may borrow anything that outlives the call to [`NumaPool::scope`].
///
/// They cannot borrow from the scope's body, which may end before they run:
///
/// ```compile_fail,E0373
/// let pool = numa_pool::NumaPool::new().unwrap();
/// pool.scope(|s| {
///     let local = 1;
///     s.spawn(|_| assert_eq!(local, 1));
/// });
/// ```
///
/// The scope itself cannot escape:
///
/// ```compile_fail,E0521
/// let pool = numa_pool::NumaPool::new().unwrap();
/// let mut escaped = None;
/// pool.scope(|s| escaped = Some(s));
/// ```
///
/// And what a task captures must be `Send`:
///
/// ```compile_fail,E0277
/// let pool = numa_pool::NumaPool::new().unwrap();
/// let shared = std::rc::Rc::new(1);
/// pool.scope(|s| s.spawn(move |_| drop(shared)));
/// ```
#[repr(transparent)]
#[derive(ref_cast::RefCastCustom)]
pub struct Scope<'scope>(Group<'scope>);

impl NumaPool {
    /// Runs `body` on the calling thread, and returns when every task spawned in the scope has run.
    ///
    /// That makes it rayon's `in_place_scope`: rayon calls in `body` itself go wherever the caller's
    /// do. To keep them in this pool, call this inside [`install`](Self::install).
    ///
    /// # Panics
    /// With the panic of `body` or else of a task, once all tasks have ended.
    ///
    /// ```
    /// let pool = numa_pool::NumaPool::new()?;
    /// let mut shards = vec![vec![3, 1, 2]; pool.nodes().len()];
    /// pool.scope(|s| {
    ///     for (node, shard) in pool.nodes().zip(&mut shards) {
    ///         s.spawn_on(node, |_| shard.sort());
    ///     }
    /// });
    /// assert_eq!(shards[0], [1, 2, 3]);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    #[doc(alias = "in_place_scope")]
    #[inline]
    #[track_caller]
    pub fn scope<'scope, R>(&self, body: impl FnOnce(&Scope<'scope>) -> R) -> R {
        Group::run(&self.scheduler, |group| body(Scope::of(group)))
    }
}

impl<'scope> Scope<'scope> {
    #[ref_cast::ref_cast_custom]
    #[inline]
    fn of<'a>(group: &'a Group<'scope>) -> &'a Scope<'scope>;

    /// Queues `f` for any node.
    #[inline]
    pub fn spawn(&self, f: impl FnOnce(&Scope<'scope>) + Send + 'scope) {
        self.spawn_by(Route::default(), f);
    }

    /// Queues `f` for `node`. Another node may steal it while `node` is busy.
    #[inline]
    #[track_caller]
    pub fn spawn_on(
        &self,
        node: impl Into<NodeId>,
        f: impl FnOnce(&Scope<'scope>) + Send + 'scope,
    ) {
        self.spawn_by(Route::to(self.0.scheduler().position(node.into())), f);
    }

    /// Queues `f` for `node` and no other.
    #[inline]
    #[track_caller]
    pub fn spawn_strict_on(
        &self,
        node: impl Into<NodeId>,
        f: impl FnOnce(&Scope<'scope>) + Send + 'scope,
    ) {
        let mut route = Route::to(self.0.scheduler().position(node.into()));
        route.flags = Label::STRICT;
        self.spawn_by(route, f);
    }

    #[inline]
    fn spawn_by(&self, route: Route, f: impl FnOnce(&Scope<'scope>) + Send + 'scope) {
        self.0.spawn(route, move |group| f(Scope::of(group)));
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
