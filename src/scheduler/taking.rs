//! The order in which a worker takes its node's work, and the tasks that it holds.

use super::board::Invitation;
use super::inflow::Parcel;
use super::label::Label;
use super::pace::Pace;
use super::prefetch::prepare_array;
use super::queues::{Desk, persist, take_one};
use super::sleep::Backlog;
use super::task::Task;
use super::worker::Worker;
use crate::policy::HOME_BATCH;
use std::cell::{Cell, RefCell};

/// Calls and urgent tasks that may go in a row before an ordinary task has a turn.
const EXPRESS_RUN: u32 = 16;

/// Once in so many bursts, a busy worker sees to tasks that a flood would leave waiting for ever.
const BURSTS_PER_ROUND: usize = 8;

/// A handle's state is about this many frames long, and was last written by its submitter.
const TICKET_FRAMES: usize = 3;

pub(super) enum Job {
    Task(Task),
    Seat(Invitation),
}

/// The queues of ordinary tasks. A worker stays with one for a burst, and then moves on.
#[derive(Clone, Copy)]
enum Source {
    Plain,
    Shelf,
    Strict,
    Awaited,
}

const SOURCES: [Source; 4] = [
    Source::Plain,
    Source::Shelf,
    Source::Strict,
    Source::Awaited,
];

/// A worker's place in the order of taking.
#[derive(Default)]
pub(super) struct Hand {
    pub pace: Pace,
    /// Empty, but for a moment while tasks move to the desk. Its buffer goes round.
    parcel: RefCell<Parcel>,
    is_holder: Cell<bool>,
    source: Cell<usize>,
    express_run: Cell<u32>,
    bursts: Cell<usize>,
    /// Strict tasks that were queued at its last look, less those that it has taken since.
    strict_seen: Cell<usize>,
}

impl Worker {
    /// The common case of `next_job`, in which the task is not copied about.
    #[inline(always)]
    pub(super) fn next_at_desk(&self) -> Option<Task> {
        match SOURCES[self.hand.source.get() % SOURCES.len()] {
            _ if self.has_express() => None,
            Source::Plain => self.desk().batch.take_oldest(),
            Source::Shelf if !self.home().in_order => self.desk().shelf.take_newest(),
            _ => None,
        }
    }

    /// Gives the next kind of queue the first turn in the next burst.
    pub(super) fn next_source(&self) {
        let (hand, home) = (&self.hand, self.home());
        hand.source.set(hand.source.get() + 1);
        let bursts = hand.bursts.replace(hand.bursts.get().wrapping_add(1));
        if !bursts.is_multiple_of(BURSTS_PER_ROUND) {
            return;
        }
        let round = self.index + bursts / BURSTS_PER_ROUND;
        if home.inflow.flush_one(round) {
            self.announce_stealable(self.node);
        }
        // The sibling may be in a long task, with a batch behind it.
        let sibling = home.workers.start + round % home.workers.len();
        if sibling != self.index && self.desk().batch.len() < HOME_BATCH {
            let mut parcel = hand.parcel.borrow_mut();
            self.scheduler.desks[sibling]
                .batch
                .take_oldest_into(|len| len.div_ceil(2), &mut parcel);
            self.hold_batch(&mut parcel);
        }
    }

    /// The next job of this worker's own node.
    #[inline]
    pub(super) fn next_job(&self) -> Option<Job> {
        let may_overtake = self.hand.express_run.get() < EXPRESS_RUN;
        if may_overtake && let Some(job) = self.next_express() {
            return Some(job);
        }
        self.hand.express_run.set(0);
        if let Some(task) = self.take(SOURCES[self.hand.source.get() % SOURCES.len()]) {
            return Some(Job::Task(task));
        }
        let task = self.next_elsewhere().map(Job::Task);
        task.or_else(|| {
            if may_overtake {
                None
            } else {
                self.next_express()
            }
        })
    }

    #[inline(always)]
    fn has_express(&self) -> bool {
        let home = self.home();
        home.board.seats() > 0
            || !home.urgent.strict.is_empty()
            || !home.urgent.stealable.is_empty()
    }

    #[inline]
    fn next_express(&self) -> Option<Job> {
        if self.has_express() {
            self.take_express()
        } else {
            None
        }
    }

    #[inline(never)]
    fn take_express(&self) -> Option<Job> {
        let (home, run) = (self.home(), self.hand.express_run.get());
        if home.board.seats() > 0 {
            home.board.read_briefing();
        }
        let seat = || home.board.take(1, |_| true).map(Job::Seat);
        let urgent = |queue| take_one(queue).map(Job::Task);
        let strict = || urgent(&home.urgent.strict);
        let stealable = || urgent(&home.urgent.stealable);
        // Each goes first in turn.
        let job = match run % 3 {
            0 => seat().or_else(strict).or_else(stealable),
            1 => stealable().or_else(seat).or_else(strict),
            _ => strict().or_else(seat).or_else(stealable),
        };
        self.hand.express_run.set(run + 1);
        job
    }

    #[inline(never)]
    fn next_elsewhere(&self) -> Option<Task> {
        for _ in 1..SOURCES.len() {
            self.hand.source.set(self.hand.source.get() + 1);
            if let Some(task) = self.take(SOURCES[self.hand.source.get() % SOURCES.len()]) {
                return Some(task);
            }
        }
        self.hand.source.set(0);
        if self.hand.is_holder.replace(false) {
            self.home().holders.toggle(self.index);
        }
        self.take_from_desks(self.node, HOME_BATCH)
    }

    #[inline(always)]
    fn take(&self, source: Source) -> Option<Task> {
        let home = self.home();
        match source {
            Source::Plain => {
                (self.desk().batch.take_oldest()).or_else(|| self.claim(self.node, HOME_BATCH))
            }
            Source::Shelf if home.in_order => self.desk().shelf.take_oldest(),
            Source::Shelf => self.desk().shelf.take_newest(),
            Source::Strict => self.take_strict(),
            Source::Awaited if home.in_order => home.awaited.stealable.take_oldest(),
            Source::Awaited => (home.awaited.strict.take_oldest())
                .or_else(|| self.hold(home.awaited.stealable.take_share(HOME_BATCH))),
        }
    }

    /// Looking at the queue's end slows its producer, so a worker does that once for many tasks.
    #[inline]
    fn take_strict(&self) -> Option<Task> {
        let (queue, seen) = (&self.home().strict, &self.hand.strict_seen);
        if seen.get() == 0 {
            if queue.is_empty() {
                return None;
            }
            seen.set(self.count_strict());
        }
        let task = persist(|| queue.steal());
        seen.set(if task.is_some() {
            seen.get().saturating_sub(1)
        } else {
            0
        });
        task
    }

    #[inline(never)]
    fn count_strict(&self) -> usize {
        let (queue, pace) = (&self.home().strict, &self.hand.pace);
        if queue.len() < HOME_BATCH {
            pace.before_trickle();
        }
        let tasks = queue.len();
        pace.note_claim(tasks, false);
        tasks
    }

    /// Takes one task of `node`'s ordinary queue, and up to `most` in all.
    #[inline]
    pub(super) fn claim(&self, node: usize, most: usize) -> Option<Task> {
        let inflow = &self.scheduler.nodes[node].inflow;
        if inflow.has_backlog() || inflow.has_trickle() {
            self.claim_parcel(node, most)
        } else {
            None
        }
    }

    #[inline(never)]
    fn claim_parcel(&self, node: usize, most: usize) -> Option<Task> {
        let (queues, pace) = (&self.scheduler.nodes[node], &self.hand.pace);
        let own = (node == self.node).then(|| queues.inlet(Some(self.index), 0));
        if !queues.inflow.has_backlog() {
            pace.before_trickle();
        }
        self.counters().probes.add(1);
        let mut parcel = self.hand.parcel.borrow_mut();
        if queues.inflow.take(own, most, &mut parcel) {
            self.announce_stealable(node);
        }
        pace.note_claim(parcel.len(), queues.inflow.has_backlog());
        if parcel
            .front()
            .is_some_and(|task| task.label.has(Label::TICKET))
        {
            parcel
                .iter()
                .for_each(|task| prepare_array::<true, _>(task.frame(), TICKET_FRAMES));
        }
        let first = parcel.pop_front();
        self.hold_batch(&mut parcel);
        first
    }

    /// Takes one task from another worker of `node`, and up to `most` in all.
    pub(super) fn take_from_desks(&self, node: usize, most: usize) -> Option<Task> {
        let mut holders = self.scheduler.nodes[node].holders.iter(self.index);
        holders.find_map(|worker| self.take_from_desk(&self.scheduler.desks[worker], most))
    }

    fn take_from_desk(&self, desk: &Desk, most: usize) -> Option<Task> {
        self.counters().probes.add(1);
        let mut parcel = self.hand.parcel.borrow_mut();
        desk.batch
            .take_oldest_into(|len| len.div_ceil(2).min(most), &mut parcel);
        if let Some(first) = parcel.pop_front() {
            self.hold_batch(&mut parcel);
            return Some(first);
        }
        // A shelf of nested scopes is always short, and its oldest task is worth having at once.
        let is_trickle = desk.shelf.len() < HOME_BATCH && desk.shelf.is_flat();
        if is_trickle {
            self.hand.pace.before_trickle();
        }
        let tasks = desk.shelf.take_share(most);
        self.hand.pace.note_claim(tasks.len(), false);
        self.hold(tasks)
    }

    /// Returns the first of `tasks`, and shelves the others.
    pub(super) fn hold(&self, tasks: Vec<Task>) -> Option<Task> {
        let mut tasks = tasks.into_iter();
        let first = tasks.next()?;
        if tasks.len() > 0 {
            self.desk().shelf.extend(tasks.rev());
            self.become_holder();
            self.announce_stealable(self.node);
        }
        Some(first)
    }

    fn hold_batch(&self, parcel: &mut Parcel) {
        if !parcel.is_empty() {
            self.desk().batch.append(parcel);
            self.become_holder();
            self.announce_stealable(self.node);
        }
    }

    /// Tasks on their way from one queue to another were in neither, so others may have gone to sleep.
    fn announce_stealable(&self, node: usize) {
        self.scheduler.sleep.announce(node, Backlog::STEALABLE);
    }

    #[inline]
    fn become_holder(&self) {
        if !self.hand.is_holder.replace(true) {
            self.home().holders.toggle(self.index);
        }
    }

    /// Called when this worker has put a task on its shelf, on top of so many others.
    #[inline(always)]
    pub(super) fn note_shelved(&self, beneath: usize) {
        // Whoever was told of those will find this one too.
        if beneath == 0 || !self.hand.is_holder.get() {
            self.become_holder();
            self.announce_stealable(self.node);
        }
    }
}
