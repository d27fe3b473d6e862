//! Waiting for a handle's task, and seeing that somebody runs it.

use super::label::Label;
use super::ledger::Clerk;
use super::narrow::STRANDED;
use super::shared::Scheduler;
use super::task::Task;
use super::ticket::Submitted;
use super::worker::Worker;
use super::{context, waiting};
use std::time::Instant;

impl<F: FnOnce() -> T + Send, T: Send> Submitted<F, T> {
    /// Returns false if `deadline` came first.
    pub fn join(&self, deadline: Option<Instant>) -> bool {
        let (frame, home) = (&self.promise.frame, self.label.home());
        if !context::is_inside() {
            return waiting::wait_for_frame(frame, deadline, |_| {});
        }
        // Running the closure here could overrun a deadline.
        let may_run = deadline.is_none();
        let is_runner =
            |worker: &&Worker| may_run && self.for_workers && self.is_of(&worker.scheduler);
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
