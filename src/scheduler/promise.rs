//! A handle's closure and result: run once or dropped once, whoever gets there first.

use super::frame::Frame;
use super::panics::{self, Payload};
use crate::sync::ShortLock;
use std::{mem, ptr};

/// How a handle's task ended.
pub(crate) enum Outcome<T> {
    Returned(T),
    Panicked(Payload),
    Cancelled,
}

enum Stage<F, T> {
    Queued(F),
    /// With a number that tells the running thread from all others.
    Running(usize),
    Ended(Outcome<T>),
    Collected,
}

pub(crate) struct Promise<F, T> {
    /// One unit, which belongs to whoever takes the closure.
    pub frame: Frame,
    stage: ShortLock<Stage<F, T>>,
}

impl<F: FnOnce() -> T, T> Promise<F, T> {
    #[inline]
    pub fn new(f: F) -> Promise<F, T> {
        Promise {
            frame: Frame::new(1, ptr::null()),
            stage: ShortLock::new(Stage::Queued(f)),
        }
    }

    /// Takes the closure, unless another has. The caller must then `end` the promise.
    #[inline]
    fn claim(&self, thread: usize) -> Option<F> {
        let mut stage = self.stage.lock();
        match mem::replace(&mut *stage, Stage::Running(thread)) {
            Stage::Queued(f) => Some(f),
            other => {
                *stage = other;
                None
            }
        }
    }

    #[inline]
    fn end(&self, outcome: Outcome<T>) {
        *self.stage.lock() = Stage::Ended(outcome);
        // SAFETY: `end` follows a successful claim, once. `self` is borrowed, so it lives on.
        unsafe { Frame::release(&self.frame, 1) };
    }

    /// Has `around` call the closure, unless it was taken already.
    #[inline]
    pub fn run(&self, thread: usize, around: impl FnOnce(F) -> Result<T, Payload>) {
        if let Some(f) = self.claim(thread) {
            self.end(around(f).map_or_else(Outcome::Panicked, Outcome::Returned));
        }
    }

    /// Drops the closure, unless it was taken already. Returns whether it did.
    pub fn cancel(&self) -> bool {
        let Some(f) = self.claim(0) else {
            return false;
        };
        let dropped = panics::catch(|| drop(f));
        self.end(dropped.map_or_else(Outcome::Panicked, |()| Outcome::Cancelled));
        true
    }

    /// Calls `f` if the closure has not been taken, and keeps it from being taken meanwhile.
    pub fn while_queued<R>(&self, f: impl FnOnce() -> R) -> Option<R> {
        let stage = self.stage.lock();
        matches!(*stage, Stage::Queued(_)).then(f)
    }

    pub fn is_running_on(&self, thread: usize) -> bool {
        matches!(*self.stage.lock(), Stage::Running(runner) if runner == thread)
    }
}

impl<F, T> Promise<F, T> {
    /// The outcome, the first time this is called after the frame is done.
    #[inline]
    pub fn collect(&self) -> Option<Outcome<T>> {
        let mut stage = self.stage.lock();
        match mem::replace(&mut *stage, Stage::Collected) {
            Stage::Ended(outcome) => Some(outcome),
            other => {
                *stage = other;
                None
            }
        }
    }
}
