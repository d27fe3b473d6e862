//! The result of a task, for threads and for async code.

use crate::scheduler::panics::{self, Payload};
use crate::scheduler::{Outcome, Ticket, prepare_write};
use std::any::Any;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use std::{error, fmt, io};

/// A submitted task. Join it, or await it on any runtime.
///
/// Dropping or forgetting the handle leaves the task to run. If the handle is dropped unjoined, a
/// panic of the task, before or after, is treated like that of a [spawned](crate::NumaPool::spawn) one.
///
/// ```
/// let pool = numa_pool::NumaPool::new()?;
/// assert_eq!(pool.submit(|| 6 * 7).join()?, 42);
///
/// let failed = pool.submit(|| panic!("out of cheese")).join().unwrap_err();
/// assert_eq!(failed.to_string(), "the task panicked: out of cheese");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Handle<T>(Arc<dyn Ticket<T>>);

// The task's state is behind a lock, and valid at every step.
impl<T> UnwindSafe for Handle<T> {}
impl<T> RefUnwindSafe for Handle<T> {}

impl<T> Handle<T> {
    #[inline]
    pub(super) fn new(ticket: Arc<dyn Ticket<T>>) -> Handle<T> {
        Handle(ticket)
    }

    /// Blocks until the task has ended. A worker runs the task itself if it may and nobody has
    /// started it, so tasks can join their children.
    ///
    /// # Errors
    /// If the task panicked or was cancelled.
    ///
    /// # Panics
    /// If the task is beneath the caller on this very thread, and so could never end. Also if
    /// the handle has already given its result as a future.
    #[inline]
    pub fn join(self) -> Result<T, JoinError> {
        prepare_write(self.0.frame());
        if !self.is_finished() {
            self.0.wait(None);
        }
        self.result()
    }

    /// As [`join`](Self::join), for at most `timeout`.
    ///
    /// A worker does not run the task itself here, as that could take longer. So if all the workers
    /// that may run it are in this call, it does not start before one of them has timed out.
    ///
    /// # Errors
    /// Gives the handle back if the task has not ended in time.
    pub fn join_timeout(self, timeout: Duration) -> Result<Result<T, JoinError>, Handle<T>> {
        match self.is_finished() || self.0.wait(Instant::now().checked_add(timeout)) {
            true => Ok(self.result()),
            false => Err(self),
        }
    }

    /// Drops the task's closure, unless it has started. Returns whether it did; the task then
    /// never runs, and joining it gives an error. Its place in a
    /// [limited queue](crate::NumaPoolBuilder::queue_limit) is free once its turn has come.
    #[doc(alias = "abort")]
    pub fn cancel(&self) -> bool {
        self.0.cancel()
    }

    /// Whether [`join`](Self::join) would return at once.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.0.frame().is_done()
    }

    #[inline]
    fn result(&self) -> Result<T, JoinError> {
        match self
            .0
            .collect()
            .expect("a Handle was used after it gave its result")
        {
            Outcome::Returned(value) => Ok(value),
            Outcome::Panicked(payload) => Err(JoinError(Some(Mutex::new(payload)))),
            Outcome::Cancelled => Err(JoinError(None)),
        }
    }
}

impl<T> Future for Handle<T> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match self.is_finished() || self.0.subscribe(context.waker()) {
            true => Poll::Ready(self.result()),
            false => Poll::Pending,
        }
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("finished", &self.is_finished())
            .finish()
    }
}

/// Why a task has no result: it panicked, or was cancelled.
// The mutex makes the error `Sync`, which `?` into most error types needs.
pub struct JoinError(Option<Mutex<Payload>>);

impl JoinError {
    /// Whether the task was dropped unstarted, by [`Handle::cancel`] or by a shutdown.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.0.is_some()
    }

    /// The panic's payload, for [`std::panic::resume_unwind`]. `None` if the task was cancelled.
    pub fn into_panic(self) -> Option<Box<dyn Any + Send>> {
        Some(self.0?.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(payload) = &self.0 else {
            return f.write_str("the task was cancelled before it started");
        };
        let payload = payload.lock().unwrap_or_else(PoisonError::into_inner);
        write!(f, "the task panicked: {}", panics::message(&**payload))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> io::Error {
        io::Error::other(error)
    }
}
