//! What users hold of a registered wait, and what its callback is told.

use super::Registry;
use super::table::Key;
use std::fmt;
use std::sync::{Arc, Weak};

/// Why a wait's callback is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fired {
    /// The event was set, or the descriptor is ready: that includes closed and failed.
    Ready,
    /// The time passed first.
    TimedOut,
}

/// A registered wait. Dropping this leaves the wait in place, and clones name the same wait.
#[derive(Clone)]
pub struct Wait {
    pub(super) registry: Weak<Registry>,
    pub(super) key: Key,
}

impl Wait {
    /// Ends the wait and drops its callback. No callback starts after this returns, not even one that
    /// was already queued. Returns false if there was none left to prevent.
    ///
    /// If the callback is running, this blocks until it returns, so hold no lock that it needs. On
    /// the pool's own threads, and so in any callback, it never blocks: a callback that a worker has
    /// taken up then runs on, as the last.
    pub fn cancel(&self) -> bool {
        self.registry()
            .is_some_and(|registry| registry.cancel(self.key))
    }

    /// Whether the wait has ended: its callback is not running, and never will.
    pub fn is_finished(&self) -> bool {
        self.registry()
            .is_none_or(|registry| !registry.table().contains(self.key))
    }

    /// Nothing once the pool is gone, or in a forked child: the wait there is the parent's.
    pub(super) fn registry(&self) -> Option<Arc<Registry>> {
        let registry = self.registry.upgrade()?;
        (!registry.scheduler.birth.is_in_forked_child()).then_some(registry)
    }
}

impl fmt::Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait")
            .field("is_finished", &self.is_finished())
            .finish()
    }
}
