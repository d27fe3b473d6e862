//! A promise's entry in the queues, and joining it from any thread.

use super::birth::Birth;
use super::context;
use super::frame::Frame;
use super::kin::Kin;
use super::label::Label;
use super::ledger::Clerk;
use super::narrow::STRANDED;
use super::panics;
use super::promise::{Outcome, Promise};
use super::shared::Scheduler;
use super::task::Task;
use super::worker::Worker;
use super::{unseen, waiting};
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

struct Submitted<F, T> {
    promise: Promise<F, T>,
    label: Label,
    kin: Kin,
    /// Whether it is for the pool's workers, and not for its guests.
    for_workers: bool,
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
    /// The pool, if the closure has not been taken.
    fn pool_while_queued(&self) -> Option<Weak<Scheduler>> {
        // SAFETY: a pool lives until its open tasks are closed, and this one has not even started.
        let pool = || unsafe { &*self.scheduler.0 }.me.clone();
        self.promise.while_queued(pool)
    }

    /// Drops the closure, which may panic, unless it was taken already. Returns whether it did.
    fn withdraw(&self) -> bool {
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
    fn run(&self) {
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

    /// Runs the closure ahead of its ticket, under an entry of its own in the ledger.
    fn run_early(&self, worker: &Worker) {
        let (ledger, clerk) = (&worker.scheduler.ledger, Clerk::Worker(worker.index));
        if worker.scheduler.lifecycle.is_cancelling() {
            self.withdraw();
            return;
        }
        ledger.open(clerk, self.label.lineage(), 1);
        worker.in_lineage(self.label.lineage(), || {
            self.run();
            ledger.close(clerk, self.label.lineage());
        });
    }

    /// Waits for a blocking task that has not started.
    fn wait_for_guest(&self, scheduler: &Scheduler, deadline: Option<Instant>) -> bool {
        let frame = &self.promise.frame;
        waiting::wait_for_frame(frame, deadline, |waited| {
            if waited < STRANDED || self.promise.while_queued(|| ()).is_none() {
                return;
            }
            // With every guest joining a task that needs one more, the joiner has to run it.
            if deadline.is_none() && scheduler.own_guest().is_some() {
                (scheduler.ledger).open(scheduler.clerk(), self.label.lineage(), 1);
                scheduler.run_as_guest(self.label, || self.run());
            } else {
                scheduler.guests.ask_relief(frame);
            }
        })
    }

    /// Runs the closure on a worker of its own node, which is about to wait for it.
    fn run_at_home(&self, worker: &Worker) {
        let shelf = &worker.desk().shelf;
        if worker.is_deep_in_chain(self.kin) {
            let is_older = |task: &Task| {
                task.label.has(Label::TICKET) && self.kin.is_younger_than(task.label.stamp())
            };
            while let Some(ticket) = shelf.take_oldest_where(is_older) {
                worker.run_nested(ticket);
            }
        }
        if let Some(ticket) = shelf.take_ticket(&self.promise.frame) {
            return worker.run_nested(ticket);
        }
        self.run_early(worker);
        // A worker that never returns to its loop must not pile up tickets.
        worker.spent_tickets.set(worker.spent_tickets.get() + 1);
        if worker.spent_tickets.get() > shelf.len() / 2 {
            worker.spent_tickets.set(0);
            let spent = shelf.take_all(Task::is_spent);
            spent
                .into_iter()
                .for_each(|ticket| worker.run_nested(ticket));
        }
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
        let (frame, home) = (self.frame(), self.label.home());
        if !context::is_inside() {
            return waiting::wait_for_frame(frame, deadline, |_| {});
        }
        // Running the closure here could overrun a deadline.
        let may_run = deadline.is_none();
        let is_runner = |worker: &&Worker| {
            may_run && self.for_workers && ptr::eq(&*worker.scheduler, self.scheduler.0)
        };
        if may_run {
            context::with(|context| {
                assert!(
                    !self.promise.is_running_on(context.id()),
                    "a Handle was joined on top of its own task, which cannot end before the join does"
                );
                // SAFETY: the caller works for its frame until this wait has ended.
                unsafe { frame.set_parent(context.frame()) };
            });
            context::with_worker(|worker| {
                if let Some(worker) = worker.filter(is_runner).filter(|it| it.node == home) {
                    self.run_at_home(worker);
                }
            });
            if frame.is_done() {
                return true;
            }
        }
        let Some(scheduler) = self.pool_while_queued().and_then(|pool| pool.upgrade()) else {
            return waiting::wait_for_frame(frame, deadline, |_| {});
        };
        if !self.for_workers {
            return self.wait_for_guest(&scheduler, deadline);
        }
        let is_stealable = scheduler.has_thieves && !self.label.has(Label::STRICT);
        let envoy = |worker: &Worker| self.run_early(worker);
        // A parent that has gone into another rayon pool joins its child from a thread there.
        let kin = self.kin.joined_by(match context::is_foreign() {
            true => self.kin,
            false => context::with(|context| context.next_kin()),
        });
        scheduler.wait_with_envoys(frame, deadline, kin, &envoy, |node, waited| {
            let is_left = node == home
                && !scheduler.sleep.has_idle_worker(home)
                && self.promise.while_queued(|| ()).is_some();
            context::with_worker(|worker| match worker.filter(is_runner) {
                Some(worker) if is_left && is_stealable && !worker.is_deep_in_chain(self.kin) => {
                    if waited >= STRANDED || worker.terms(home).is_some() {
                        self.run_early(worker);
                    }
                    false
                }
                _ => is_left,
            })
        })
    }
}
