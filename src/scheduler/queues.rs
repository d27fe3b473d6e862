//! Where a node's work waits, and what its workers show to others.

use super::bits::Bits;
use super::board::Board;
use super::inflow::Inflow;
use super::label::Label;
use super::ledger::Lineage;
use super::room::Room;
use super::shelf::Shelf;
use super::task::Task;
use crate::stats::Counters;
use crate::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering};
use crate::sync::thread::Thread;
use crossbeam_deque::{Injector, Steal};
use crossbeam_utils::CachePadded;
use std::ops::Range;
use std::sync::{OnceLock, Weak};

/// A node has an inlet for each of its workers, and so many for all other threads.
const SHARED_INLETS: usize = if cfg!(loom) { 1 } else { 32 };

/// One kind of queue, for work that other nodes may take and for work that they may not.
#[derive(Default)]
pub(super) struct ByStrictness<T> {
    pub stealable: T,
    pub strict: T,
}

impl<T> ByStrictness<T> {
    #[inline]
    pub fn of(&self, label: Label) -> &T {
        match label.has(Label::STRICT) {
            true => &self.strict,
            false => &self.stealable,
        }
    }

    #[inline]
    pub fn both(&self) -> [&T; 2] {
        [&self.strict, &self.stealable]
    }
}

pub(super) struct Node {
    pub board: CachePadded<Board>,
    pub inflow: Inflow,
    pub strict: Injector<Task>,
    pub urgent: ByStrictness<Injector<Task>>,
    /// Scoped tasks whose waiter may have to find them again.
    pub awaited: ByStrictness<CachePadded<Shelf>>,
    /// The workers that may have tasks at their desks.
    pub holders: Bits,
    /// Workers parked in a narrow wait.
    pub dozing: CachePadded<AtomicUsize>,
    pub room: Option<Room>,
    /// The pool-wide indexes of the node's workers.
    pub workers: Range<usize>,
    /// With one worker and no thieves, the order of the node's tasks can be kept.
    pub in_order: bool,
    pub rayon: OnceLock<Weak<rayon::ThreadPool>>,
}

impl Node {
    pub fn new(workers: Range<usize>, has_thieves: bool, queue_limit: Option<usize>) -> Node {
        let in_order = workers.len() == 1 && !has_thieves;
        Node {
            board: Default::default(),
            inflow: Inflow::new(workers.len() + SHARED_INLETS),
            strict: Default::default(),
            urgent: Default::default(),
            awaited: Default::default(),
            holders: Bits::new(workers.clone()),
            dozing: Default::default(),
            room: queue_limit.map(Room::new),
            in_order,
            workers,
            rayon: OnceLock::new(),
        }
    }

    /// The queue for a strict or urgent task.
    #[inline]
    pub fn injector(&self, label: Label) -> &Injector<Task> {
        match label.has(Label::URGENT) {
            true => self.urgent.of(label),
            false => &self.strict,
        }
    }

    /// The inlet of one of the node's workers, or else of the thread with the number `id`.
    #[inline]
    pub fn inlet(&self, worker: Option<usize>, id: usize) -> usize {
        match worker {
            _ if self.in_order => 0,
            Some(worker) => worker - self.workers.start,
            None => self.workers.len() + id % SHARED_INLETS,
        }
    }

    #[inline]
    pub fn has_dozers(&self) -> bool {
        // Relaxed: ordered by the fences in `Sleep::announce` and `Worker::doze`.
        self.dozing.load(Ordering::Relaxed) != 0
    }
}

/// The part of a worker that other threads use.
pub(super) struct Desk {
    /// Tasks that the worker has claimed. Everybody takes the oldest.
    pub batch: CachePadded<Shelf>,
    /// Scoped tasks and tickets that the worker made. It takes the newest, and thieves the oldest.
    pub shelf: CachePadded<Shelf>,
    pub counters: CachePadded<Counters>,
    lineage: CachePadded<AtomicU8>,
    pub dozing: AtomicBool,
    /// The address of the frame that it dozes for, or zero. Relaxed: it is polled.
    pub awaited: std::sync::atomic::AtomicUsize,
    pub thread: OnceLock<Thread>,
}

impl Desk {
    pub fn new(nodes: usize) -> Desk {
        Desk {
            batch: Default::default(),
            shelf: Default::default(),
            counters: CachePadded::new(Counters::new(nodes)),
            lineage: CachePadded::new(AtomicU8::new(Lineage::UNKNOWN.to_byte())),
            dozing: AtomicBool::new(false),
            awaited: Default::default(),
            thread: OnceLock::new(),
        }
    }

    pub fn queued(&self) -> usize {
        self.batch.len() + self.shelf.len()
    }

    #[inline]
    pub fn lineage(&self) -> Lineage {
        // Relaxed: a sibling that needs the value got its job through rayon's deque, after the store.
        Lineage::from_byte(self.lineage.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn set_lineage(&self, lineage: Lineage) {
        // Relaxed: see `lineage`.
        self.lineage.store(lineage.to_byte(), Ordering::Relaxed);
    }
}

/// Repeats a steal that lost a race.
#[inline]
pub(super) fn persist<T>(mut steal: impl FnMut() -> Steal<T>) -> Option<T> {
    loop {
        match steal() {
            Steal::Success(value) => return Some(value),
            Steal::Empty => return None,
            Steal::Retry => std::hint::spin_loop(),
        }
    }
}

#[inline]
pub(super) fn take_one(injector: &Injector<Task>) -> Option<Task> {
    // Unlike a steal, this look needs no fence.
    if injector.is_empty() {
        return None;
    }
    persist(|| injector.steal())
}
