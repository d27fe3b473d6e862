//! The narrow wait: the little that a waiting worker may run on top of its own stack.
//!
//! It runs what its wait is for, and the calls that others may be waiting on. It never runs an
//! unrelated task or a sibling half of a rayon `join`, which could need a lock that it holds.

use super::board::{Invitation, Need};
use super::frame::Frame;
use super::shared::Scheduler;
use super::shelf::{Search, Shelf};
use super::task::Task;
use super::waiting::LAST_RESORT;
use super::worker::Worker;
use crate::sync::atomic::{Ordering, fence};
use rayon::Yield;
use std::time::Duration;

/// After this long a waiter fetches its own tasks from other nodes, whatever the policy thinks.
pub(super) const STRANDED: Duration = Duration::from_millis(1);
/// How long a node whose workers all wait may hold up jobs sent straight to its rayon pool.
const RAYON_PATIENCE: Duration = Duration::from_millis(100);
/// How long a wait lasts before it counts as stalled, although some thread seems to be running.
pub(super) const UNSEEN_STALL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(super) struct Narrow<'a> {
    pub worker: &'a Worker,
    /// How many waits are on the thread's stack, this one included.
    pub depth: u32,
}

impl Narrow<'_> {
    /// Runs one thing that a worker may while it waits for `frame`. Returns whether there was one.
    #[inline]
    pub fn help(
        self,
        frame: Option<&Frame>,
        search: Search,
        attempts: u32,
        waited: Duration,
    ) -> bool {
        let worker = self.worker;
        if let Some(seat) = self.take_seat(frame, waited) {
            worker.serve(seat);
        } else if let Some(task) =
            frame.and_then(|frame| self.take_task(frame, search, attempts, waited))
        {
            worker.run_nested(task);
        } else {
            return search == Search::Thorough && self.run_rayon_job(waited);
        }
        true
    }

    #[inline]
    fn take_seat(self, frame: Option<&Frame>, waited: Duration) -> Option<Invitation> {
        let worker = self.worker;
        worker.home().board.take(1, |invitation| {
            // SAFETY: the invitation's seats are unfinished work of its frame.
            let is_own =
                || frame.is_some_and(|frame| unsafe { Frame::is_within(invitation.frame, frame) });
            let is_last_resort = || waited >= LAST_RESORT * self.depth && self.is_node_stuck();
            // That has nothing on its stack which a call could want.
            let has_idle_sibling = || worker.scheduler.sleep.has_idle_worker(worker.node);
            !worker.is_in(invitation)
                && match invitation.need {
                    Need::Inside => !has_idle_sibling() || is_own(),
                    Need::Optional => is_own(),
                    Need::Outside => is_last_resort(),
                    Need::Envoy => {
                        !worker.is_in_reach_of(invitation)
                            || is_own()
                            || self.must_risk_envoy(waited)
                    }
                }
        })
    }

    /// An envoy that is in reach may deadlock, so it is only for a wait that would not end anyway.
    fn must_risk_envoy(self, waited: Duration) -> bool {
        let worker = self.worker;
        !waited.is_zero()
            && (worker.stall.has_lasted(&worker.scheduler)
                || (waited >= UNSEEN_STALL && self.is_node_stuck()))
    }

    /// Whether all the other workers of the node are parked in waits.
    fn is_node_stuck(self) -> bool {
        let home = self.worker.home();
        // Relaxed: this is polled.
        home.dozing.load(Ordering::Relaxed) + 1 >= home.workers.len()
    }

    #[inline]
    fn take_task(
        self,
        frame: &Frame,
        search: Search,
        attempts: u32,
        waited: Duration,
    ) -> Option<Task> {
        let (worker, scheduler) = (self.worker, &*self.worker.scheduler);
        worker.take_part_of(frame, search).or_else(|| {
            if !scheduler.has_thieves || attempts == 0 {
                return None;
            }
            worker.find_victim(|victim| {
                let is_due = waited >= STRANDED || attempts >= worker.terms(victim)?.patience;
                if !is_due || scheduler.sleep.has_idle_worker(victim) {
                    return None;
                }
                let mut shelves = scheduler.stealable_shelves(victim, worker.index);
                shelves.find_map(|shelf| shelf.take_part_of(frame, search))
            })
        })
    }

    fn run_rayon_job(self, waited: Duration) -> bool {
        let is_needed = self.worker.scheduler.is_rayon_lent()
            && waited >= RAYON_PATIENCE * self.depth
            && self.is_node_stuck();
        let ran = if is_needed {
            rayon::yield_now()
        } else if rayon_core::current_thread_has_pending_tasks() == Some(false) {
            // With the local deque empty, this can only find a broadcast.
            rayon::yield_local()
        } else {
            None
        };
        ran == Some(Yield::Executed)
    }

    /// Parks for up to `nap`. Returns nothing if there was a call to serve instead.
    pub fn doze(self, frame: Option<&Frame>, nap: Duration) -> Option<()> {
        let worker = self.worker;
        // Relaxed, all four: the fence orders the first two, and a stale mark costs only an unpark.
        worker.desk().dozing.store(true, Ordering::Relaxed);
        worker.home().dozing.fetch_add(1, Ordering::Relaxed);
        // Pairs with the fence in `Sleep::announce`: we see the call, or its sender sees us.
        fence(Ordering::SeqCst);
        let seat = self.take_seat(frame, Duration::ZERO);
        if seat.is_none() {
            let awaited = &worker.desk().awaited;
            let in_bed = (worker.is_in_bed.get()).then_some(&worker.scheduler.dozing_in_bed);
            // Relaxed, all four: both are polled.
            awaited.store(Frame::address(frame), Ordering::Relaxed);
            in_bed.map(|count| count.fetch_add(1, Ordering::Relaxed));
            crate::sync::thread::park_timeout(nap);
            in_bed.map(|count| count.fetch_sub(1, Ordering::Relaxed));
            awaited.store(0, Ordering::Relaxed);
        }
        worker.home().dozing.fetch_sub(1, Ordering::Relaxed);
        worker.desk().dozing.store(false, Ordering::Relaxed);
        match seat {
            Some(seat) => {
                worker.serve(seat);
                None
            }
            None => Some(()),
        }
    }
}

impl Worker {
    /// Takes a task that `frame` waits for from this worker's node.
    #[inline]
    pub(super) fn take_part_of(&self, frame: &Frame, search: Search) -> Option<Task> {
        let mut shelves = self.scheduler.shelves(self.node, self.index);
        shelves.find_map(|shelf| shelf.take_part_of(frame, search))
    }
}

impl Scheduler {
    fn stealable_shelves(&self, node: usize, thief: usize) -> impl Iterator<Item = &Shelf> {
        let node = &self.nodes[node];
        let desks = node
            .holders
            .iter(thief)
            .map(|worker| &*self.desks[worker].shelf);
        [&*node.awaited.stealable].into_iter().chain(desks)
    }

    pub(super) fn shelves(&self, node: usize, thief: usize) -> impl Iterator<Item = &Shelf> {
        let strict = &*self.nodes[node].awaited.strict;
        [strict]
            .into_iter()
            .chain(self.stealable_shelves(node, thief))
    }

    pub(super) fn is_all_dozing(&self, node: usize) -> bool {
        let node = &self.nodes[node];
        // Relaxed: this is polled.
        node.dozing.load(Ordering::Relaxed) == node.workers.len()
    }

    /// Wakes the parked waiters of `node` for a call. The caller has just announced it.
    pub(super) fn wake_dozers(&self, node: usize) {
        for desk in &self.desks[self.workers_of(node)] {
            // Relaxed: ordered by the fences in `Sleep::announce` and `Narrow::doze`.
            if desk.dozing.load(Ordering::Relaxed)
                && let Some(thread) = desk.thread.get()
            {
                thread.unpark();
            }
        }
    }
}
