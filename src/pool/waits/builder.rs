//! Describing a wait, and registering it.

use super::source::{Source, Trigger};
use super::table::{Callback, Entry, Phase};
use super::{Event, Fired, Wait};
use crate::pool::{NumaPool, TaskBuilder};
use crate::scheduler::{Label, Route};
use crate::topology::NodeId;
use std::ops::ControlFlow;
use std::time::Duration;
use std::{fmt, io};
#[cfg(unix)]
use {super::source::Descriptor, std::os::fd::AsFd};

/// A wait that is not yet registered: what for, for how long, and where its callback is to run.
///
/// A callback is an ordinary task, and no worker is occupied until it is due. One thread, started by
/// the first timeout or descriptor, watches all of a pool's waits.
///
/// [`NumaPool::wait`] covers the callbacks of waits that have fired, and ignores the others.
/// Shutting the pool down or dropping it cancels those others, and any that are registered later.
///
/// ```
/// use numa_pool::{Event, Fired, NumaPool};
/// use std::{sync::mpsc, time::Duration};
///
/// let (pool, reply) = (NumaPool::new()?, Event::new());
/// let (send, receive) = mpsc::channel();
/// let wait = pool.when_set(&reply).timeout(Duration::from_millis(5));
/// wait.once(move |fired| send.send(fired).unwrap())?;
/// assert_eq!(receive.recv()?, Fired::TimedOut);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "this only describes a wait: call once or repeat"]
pub struct WaitBuilder<'pool> {
    pool: &'pool NumaPool,
    trigger: Trigger,
    timeout: Option<Duration>,
    route: Route,
}

impl NumaPool {
    /// Describes a wait for `event` to be set.
    pub fn when_set(&self, event: &Event) -> WaitBuilder<'_> {
        self.when(Trigger::Event(event.clone()))
    }

    /// Describes a wait for `delay` to pass. Its callback is told [`Fired::TimedOut`].
    pub fn after(&self, delay: Duration) -> WaitBuilder<'_> {
        self.when(Trigger::Time).timeout(delay)
    }

    /// Describes a wait until `source` can be read without blocking. Unix only.
    ///
    /// The wait keeps `source` until it ends, so share it with the callback through an `Arc`. Make it
    /// non-blocking if anything else reads it, or if it is a socket: readiness can be spurious.
    #[cfg(unix)]
    pub fn when_readable(&self, source: impl AsFd + Send + 'static) -> WaitBuilder<'_> {
        self.when(Trigger::Descriptor(Descriptor::new(source, false)))
    }

    /// As [`when_readable`](Self::when_readable), until `source` can be written.
    #[cfg(unix)]
    pub fn when_writable(&self, source: impl AsFd + Send + 'static) -> WaitBuilder<'_> {
        self.when(Trigger::Descriptor(Descriptor::new(source, true)))
    }

    fn when(&self, trigger: Trigger) -> WaitBuilder<'_> {
        WaitBuilder {
            pool: self,
            trigger,
            timeout: None,
            route: Route::default(),
        }
    }
}

impl WaitBuilder<'_> {
    /// Prefers `node` for the callback.
    #[track_caller]
    pub fn on(mut self, node: impl Into<NodeId>) -> Self {
        self.route.node = Some(self.pool.position(node));
        self
    }

    /// Lets no other node steal the callback.
    pub fn strict(mut self) -> Self {
        self.route.flags |= Label::STRICT;
        self
    }

    /// Puts the callback ahead of ordinary tasks.
    pub fn urgent(mut self) -> Self {
        self.route.flags |= Label::URGENT;
        self
    }

    /// Fires with [`Fired::TimedOut`] if nothing else has after `timeout`. Of several times, the
    /// shortest holds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(self.timeout.map_or(timeout, |other| other.min(timeout)));
        self
    }

    /// Registers the wait, to run `f` when it fires.
    ///
    /// # Errors
    /// If the process is out of descriptors or threads, or the descriptor is of a kind that cannot be
    /// waited for. `f` is then dropped, and other waits are unharmed.
    #[track_caller]
    pub fn once(self, f: impl FnOnce(Fired) + Send + 'static) -> io::Result<Wait> {
        let mut f = Some(f);
        let callback = move |fired| {
            f.take().into_iter().for_each(|f| f(fired));
            ControlFlow::Break(())
        };
        self.register(Box::new(callback), false)
    }

    /// Registers the wait, and arms it again whenever `f` returns `Continue`; the timeout then starts
    /// over. So `f` never overlaps itself. A panic in it ends the wait.
    ///
    /// # Errors
    /// As [`once`](Self::once).
    #[track_caller]
    pub fn repeat(
        self,
        f: impl FnMut(Fired) -> ControlFlow<()> + Send + 'static,
    ) -> io::Result<Wait> {
        self.register(Box::new(f), true)
    }

    #[track_caller]
    fn register(self, callback: Callback, repeats: bool) -> io::Result<Wait> {
        let entry = Entry {
            phase: Phase::Armed,
            route: self.route,
            repeats,
            was_set_while_queued: false,
            timeout: self.timeout,
            deadline: None,
            source: Source::Nothing,
            callback: Some(callback),
        };
        self.pool.waits.register(self.trigger, entry)
    }
}

impl fmt::Debug for WaitBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitBuilder")
            .field("timeout", &self.timeout)
            .field("task", &TaskBuilder::new(self.pool, self.route))
            .finish_non_exhaustive()
    }
}
