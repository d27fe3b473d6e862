//! A promise's entry in the queues, and the handle's side of it.

use super::birth::Birth;
use super::context;
use super::frame::Frame;
use super::kin::Kin;
use super::label::Label;
use super::panics;
use super::promise::{Outcome, Promise};
use super::shared::Scheduler;
use super::task::Task;
use super::unseen;
use std::ptr;
use std::sync::{Arc, OnceLock, Weak};
use std::task::Waker;
use std::time::Instant;

/// The handle's side of a submitted task.
pub(crate) trait Ticket<T>: Send + Sync {
    fn frame(&self) -> &Frame;
    fn cancel(&self) -> bool;
    fn collect(&self) -> Option<Outcome<T>>;
    /// See `Frame::subscribe`.
    fn subscribe(&self, waker: &Waker) -> bool;
    /// Waits until the frame is done, or returns false at `deadline`.
    fn wait(&self, deadline: Option<Instant>) -> bool;
}

pub(super) struct Submitted<F, T> {
    pub promise: Promise<F, T>,
    pub label: Label,
    pub kin: Kin,
    /// Whether it is for the pool's workers, and not for its guests.
    pub for_workers: bool,
    birth: Birth,
    scheduler: SchedulerPtr,
    /// Who hears of a panic that nobody collects. It is set only when there may be one.
    witness: OnceLock<Weak<Scheduler>>,
}

impl<F, T> Drop for Submitted<F, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(witness) = self.witness.get()
            && let Some(Outcome::Panicked(payload)) = self.promise.collect()
        {
            unseen::report(witness, payload);
        }
    }
}

/// Cloning an `Arc` of the scheduler for each task would be a counter that all threads write.
struct SchedulerPtr(*const Scheduler);

// SAFETY: it stands for a `&Scheduler`, which is `Send`.
unsafe impl Send for SchedulerPtr {}
// SAFETY: it stands for a `&Scheduler`, which is `Sync`.
unsafe impl Sync for SchedulerPtr {}

/// The queue's side. Dropped without being run, it cancels the promise.
struct Stub<F: FnOnce() -> T, T>(Option<Arc<Submitted<F, T>>>);

impl<F: FnOnce() -> T, T> Drop for Stub<F, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(submitted) = &self.0 {
            submitted.withdraw();
        }
    }
}

impl Scheduler {
    /// Wraps `f` in a task and its ticket. The task is for the workers, or else for a guest.
    #[inline]
    pub fn ticket<F, T>(
        &self,
        mut label: Label,
        for_workers: bool,
        f: F,
    ) -> (Task, Arc<dyn Ticket<T>>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        label = label.with(Label::TICKET);
        let submitted = Arc::new(Submitted {
            promise: Promise::new(f),
            label,
            kin: context::with(|context| context.next_kin()),
            for_workers,
            birth: self.birth,
            scheduler: SchedulerPtr(self),
            witness: OnceLock::new(),
        });
        let mut stub = Stub(Some(submitted.clone()));
        let body = move |_| {
            if let Some(submitted) = Option::take(&mut { &mut stub }.0) {
                submitted.run();
            }
        };
        // The closure is recorded by whoever runs it, so the ticket's stamp is free for its kin.
        let label = label
            .with_stamp(submitted.kin.digest())
            .without(Label::RECORDED);
        // SAFETY: the closure borrows nothing, and its stub owns the frame.
        let task = unsafe { Task::framed(label, &submitted.promise.frame, body) };
        (task, submitted)
    }
}

impl<F: FnOnce() -> T, T> Submitted<F, T> {
    pub fn is_of(&self, scheduler: &Scheduler) -> bool {
        ptr::eq(scheduler, self.scheduler.0)
    }

    /// The pool, if the closure has not been taken.
    pub fn pool_while_queued(&self) -> Option<Weak<Scheduler>> {
        // SAFETY: a pool lives until its open tasks are closed, and this one has not even started.
        let pool = || unsafe { &*self.scheduler.0 }.me.clone();
        self.promise.while_queued(pool)
    }

    /// Drops the closure, which may panic, unless it was taken already. Returns whether it did.
    pub fn withdraw(&self) -> bool {
        self.pool_while_queued().is_some_and(|pool| {
            self.witness.get_or_init(|| pool);
            self.promise.cancel()
        })
    }

    /// Called by the worker or guest on which the closure has panicked.
    #[cold]
    fn note_panic(&self) {
        let pool = context::with_worker(|worker| worker.map(|it| it.scheduler.me.clone()))
            .or_else(|| context::with_host(|host| host.map(|it| it.me.clone())));
        self.witness.get_or_init(|| pool.unwrap_or_default());
    }

    #[inline]
    pub fn run(&self) {
        context::with(|context| {
            self.promise.run(context.id(), |f| {
                let call = || {
                    context::with_worker(|worker| {
                        let Some(worker) = worker else {
                            return panics::catch(f);
                        };
                        worker.count(self.label);
                        worker.joinable.borrow_mut().push(self.kin);
                        let result = panics::catch(|| worker.recorded(self.label, f));
                        worker.joinable.borrow_mut().pop();
                        result
                    })
                };
                // SAFETY: `self` holds the frame, and the promise releases its unit.
                let result = unsafe { context.nest(&self.promise.frame, 0, call) };
                result.inspect_err(|_| self.note_panic())
            });
        });
    }
}

impl<F: FnOnce() -> T + Send, T: Send> Ticket<T> for Submitted<F, T> {
    #[inline]
    fn frame(&self) -> &Frame {
        &self.promise.frame
    }

    fn cancel(&self) -> bool {
        self.withdraw()
    }

    fn collect(&self) -> Option<Outcome<T>> {
        self.promise.collect()
    }

    fn subscribe(&self, waker: &Waker) -> bool {
        self.birth.assert_not_forked();
        self.frame().subscribe(waker)
    }

    fn wait(&self, deadline: Option<Instant>) -> bool {
        self.birth.assert_not_forked();
        self.join(deadline)
    }
}
