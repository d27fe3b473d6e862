//! Waiting for all tasks, refusing and cancelling them, and ending the workers.

use super::inflow::Parcel;
use super::label::Label;
use super::ledger::Clerk;
use super::panics;
use super::queues::{Desk, take_one};
use super::shared::Scheduler;
use super::task::Task;
use super::{context, waiting};
use crate::sync::atomic::{AtomicBool, AtomicU8, Ordering, fence};
use crate::sync::unpoisoned;
use std::iter;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Which tasks a pool still takes. It only ever gets stricter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intake {
    /// Those that its own tasks spawn.
    Draining = 1,
    /// None; and those already queued are dropped.
    Cancelling = 2,
}

/// All accesses are Relaxed. A task that misses a change of intake is simply run; `closing` and
/// `closed` are ordered by the fences in `close_if_drained`, `Sleep::lie_down` and `silence`.
#[derive(Default)]
pub(super) struct Lifecycle {
    intake: AtomicU8,
    /// The pool has been dropped: the workers end when no task is left.
    closing: AtomicBool,
    closed: AtomicBool,
    /// Kept until then: a task may give a job only to a pool that has not been dropped.
    rayon_pools: Mutex<Vec<Arc<rayon::ThreadPool>>>,
}

impl Lifecycle {
    #[inline]
    pub fn is_cancelling(&self) -> bool {
        self.intake.load(Ordering::Relaxed) == Intake::Cancelling as u8
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }
}

impl Scheduler {
    #[inline]
    pub fn accepts_tasks(&self) -> bool {
        self.lifecycle.intake.load(Ordering::Relaxed) == 0
            || (!self.lifecycle.is_cancelling() && self.is_own_thread())
    }

    pub fn restrict(&self, intake: Intake) {
        self.lifecycle
            .intake
            .fetch_max(intake as u8, Ordering::Relaxed);
        let rooms = self.nodes.iter().filter_map(|node| node.room.as_ref());
        rooms.for_each(|room| room.wake_all());
    }

    /// Drops an open task without running it.
    #[cold]
    pub fn cancel(&self, mut task: Task) {
        self.cancel_in_place(&mut task);
    }

    #[cold]
    pub(super) fn cancel_in_place(&self, task: &mut Task) {
        let label = task.label;
        self.vacate(label);
        if !task.is_spent() {
            self.cancelled.fetch_add(1, Ordering::Relaxed);
        }
        if let Err(payload) = panics::catch(|| task.abandon()) {
            self.report_panic(payload);
        }
        self.close_now(label);
    }

    /// Closes a task outside the worker loop, which reports for many at once.
    pub(super) fn close_now(&self, label: Label) {
        let clerk = Clerk::Other(context::with(|context| context.id()));
        self.ledger.close(clerk, label.lineage());
        self.report();
    }

    /// Tells whoever waits for the ledger that this thread has closed tasks.
    pub(super) fn report(&self) {
        self.ledger.report();
        // The report's fence pairs with the one in `close`.
        if self.lifecycle.closing.load(Ordering::Relaxed) && self.ledger.is_empty() {
            self.lifecycle.closed.store(true, Ordering::Relaxed);
            self.sleep.silence();
            unpoisoned(self.lifecycle.rayon_pools.lock()).clear();
        }
    }

    /// Lets the workers end as soon as every task has run.
    pub fn close(&self, rayon_pools: Vec<Arc<rayon::ThreadPool>>) {
        *unpoisoned(self.lifecycle.rayon_pools.lock()) = rayon_pools;
        self.lifecycle.closing.store(true, Ordering::Relaxed);
        // Pairs with the fence in `Ledger::report`: the last task's thread sees this, or we see it.
        fence(Ordering::SeqCst);
        self.report();
    }

    pub fn has_open_tasks(&self) -> bool {
        !self.ledger.is_empty()
    }

    /// Cancels what is queued now, so that handles resolve even while every worker is stuck.
    pub fn cancel_queued(&self) {
        let mut scoped = Vec::new();
        let mut sort = |task: Task| match task.label.has(Label::SCOPED) {
            true => scoped.push(task),
            false => self.cancel(task),
        };
        for node in &self.nodes {
            for injector in node.urgent.both().into_iter().chain([&node.strict]) {
                let queued = iter::from_fn(|| take_one(injector)).take(injector.len());
                queued.for_each(&mut sort);
            }
            let (mut parcel, mut left) = (Parcel::new(), node.inflow.len());
            while left > 0 {
                node.inflow.take(None, usize::MAX, &mut parcel);
                left = if parcel.is_empty() {
                    0
                } else {
                    left.saturating_sub(parcel.len())
                };
                parcel.drain(..).for_each(&mut sort);
            }
        }
        for desk in &self.desks {
            desk.batch
                .take_all(|_| true)
                .into_iter()
                .for_each(&mut sort);
            let tickets = desk.shelf.take_all(|task| task.label.has(Label::TICKET));
            tickets.into_iter().for_each(&mut sort);
        }
        // A scope has promised its caller to run them.
        scoped
            .into_iter()
            .for_each(|task| self.enqueue(task, false));
    }

    #[track_caller]
    pub fn assert_may_wait(&self) {
        self.assert_not_forked();
        assert!(
            !self.is_own_thread(),
            "a NumaPool was asked to wait for all its tasks on one of its own threads, which \
             would wait for itself: use scope() or a Handle there"
        );
    }

    /// Waits for the open tasks and their descendants. Returns false if `deadline` came first.
    #[track_caller]
    pub fn wait_for_tasks(&self, deadline: Option<Instant>) -> bool {
        self.assert_may_wait();
        let wait = self.ledger.begin_wait();
        waiting::wait_until(deadline, |waker| wait.is_over(waker))
    }

    /// As `wait_for_tasks`, but returns false on finding that one of them waits for the caller.
    pub fn wait_for_tasks_unless_awaited(&self) -> bool {
        let (wait, mut is_over) = (self.ledger.begin_wait(), false);
        // Relaxed: it is polled.
        let waits_for_caller =
            |desk: &Desk| context::works_for(desk.awaited.load(Ordering::Relaxed));
        waiting::wait_until(None, |waker| {
            is_over = wait.is_over(waker);
            is_over
                || self.desks.iter().any(waits_for_caller)
                || self.guests.is_any_waiting_for_caller()
        });
        is_over
    }
}
