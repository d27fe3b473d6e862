//! The optional limit on a node's queue.

use super::label::Label;
use super::shared::Scheduler;
use super::vacancies::{Listener, Vacancies};
use super::waiting;
use crate::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::sync::atomic::{AtomicU64, fence};
use crossbeam_utils::CachePadded;
use std::task::Context;
use std::time::{Duration, Instant};

/// How long a thread of the pool waits for room on a node where a worker may be waiting for it.
const STALLED: Duration = Duration::from_millis(10);
/// How long a producer at a full queue looks for a place, before it asks to be told of one.
const EAGER: Duration = Duration::from_micros(20);

/// Producers and workers each count in a line of their own, and the difference is the places taken.
///
/// All is Relaxed: `vacate` and `Vacancies::listen` fence between a count and the listeners.
pub(super) struct Room {
    limit: u64,
    entered: CachePadded<Entered>,
    left: CachePadded<AtomicU64>,
    vacated: Vacancies,
    /// For tasks that any node may take. Only the first node's is used.
    any_vacated: Vacancies,
}

#[derive(Default)]
struct Entered {
    count: AtomicU64,
    /// A value that `left` has had.
    seen_left: AtomicU64,
}

impl Room {
    pub fn new(limit: usize) -> Room {
        Room {
            limit: limit as u64,
            entered: Default::default(),
            left: Default::default(),
            vacated: Vacancies::default(),
            any_vacated: Vacancies::default(),
        }
    }

    fn try_take(&self) -> bool {
        let Entered { count, seen_left } = &*self.entered;
        let take_given = |left: u64| {
            let take =
                |entered: u64| (entered.saturating_sub(left) < self.limit).then_some(entered + 1);
            count.fetch_update(Relaxed, Relaxed, take).is_ok()
        };
        take_given(seen_left.load(Relaxed)) || {
            let left = self.left.load(Relaxed);
            seen_left.store(left, Relaxed);
            take_given(left)
        }
    }

    pub fn wake_all(&self) {
        // Pairs with the fence in `Vacancies::listen`.
        fence(SeqCst);
        self.vacated.tell(usize::MAX);
        self.any_vacated.tell(usize::MAX);
    }
}

impl Scheduler {
    /// Takes a place in the queue of `label`'s node; without a preference, in any node's.
    #[inline]
    pub fn try_admit(&self, label: Label) -> Option<Label> {
        if self.settings.queue_limit.is_none() {
            return Some(label);
        }
        self.take_place(label)
    }

    fn take_place(&self, label: Label) -> Option<Label> {
        let choices = match label.has(Label::PREFERRED | Label::STRICT) {
            true => 1,
            false => self.nodes.len(),
        };
        let has_room = |&node: &usize| self.nodes[node].room.as_ref().is_some_and(Room::try_take);
        let mut nodes = (label.home()..self.nodes.len())
            .chain(0..label.home())
            .take(choices);
        let home = nodes.find(has_room)?;
        Some(label.with_home(home).with(Label::ADMITTED))
    }

    /// Takes a place, and blocks for one if need be.
    #[inline]
    pub fn admit(&self, label: Label) -> Label {
        self.try_admit(label)
            .unwrap_or_else(|| self.wait_for_room(label))
    }

    #[cold]
    fn wait_for_room(&self, label: Label) -> Label {
        let node = &self.nodes[label.home()];
        let mut granted = None;
        let (mut listener, began) = (None, Instant::now());
        if self.with_own_worker(|worker| worker.is_none()) {
            // A listener costs every worker a lock, so first see whether places are about to come.
            while began.elapsed() < EAGER {
                super::pace::let_gather();
                if let Some(label) = self.take_place(label) {
                    return label;
                }
            }
            waiting::wait_until(None, |waker| {
                granted = self.poll_admit(label, &mut listener, &mut Context::from_waker(waker));
                // The workers may all be waiting for this very thread, some of them inside rayon.
                let is_stuck = || {
                    self.is_all_dozing(label.home())
                        || (node.has_dozers() && began.elapsed() >= STALLED)
                };
                let is_needed = || super::context::is_inside() && is_stuck();
                granted.is_some() || is_needed()
            });
        }
        granted.unwrap_or_else(|| {
            // Going past the limit is the only move that cannot deadlock.
            let overfill = |room: &Room| room.entered.count.fetch_add(1, Relaxed);
            node.room.as_ref().map(overfill);
            label.with(Label::ADMITTED)
        })
    }

    /// Takes a place, or arranges to be woken for one. A pool that is shut down never makes
    /// anybody wait: it is going to refuse the task.
    pub fn poll_admit<'a>(
        &'a self,
        label: Label,
        listener: &mut Option<Listener<'a>>,
        context: &mut Context<'_>,
    ) -> Option<Label> {
        loop {
            if let Some(label) = self.try_admit(label) {
                return Some(label);
            } else if !self.accepts_tasks() {
                return Some(label);
            }
            match listener {
                None => *listener = Some(self.vacancies_for(label)?.listen()),
                Some(listening) => match listening.is_told(context) {
                    true => *listener = None,
                    false => return None,
                },
            }
        }
    }

    fn vacancies_for(&self, label: Label) -> Option<&Vacancies> {
        Some(match label.has(Label::PREFERRED | Label::STRICT) {
            true => &self.nodes[label.home()].room.as_ref()?.vacated,
            false => &self.nodes[0].room.as_ref()?.any_vacated,
        })
    }

    /// Gives back the place of a task that has left its queue.
    #[inline]
    pub(super) fn vacate(&self, label: Label) {
        if label.has(Label::ADMITTED)
            && let Some(room) = &self.nodes[label.home()].room
            && let Some(first) = &self.nodes[0].room
        {
            room.left.fetch_add(1, Relaxed);
            // Pairs with the fence in `Vacancies::listen`.
            fence(SeqCst);
            room.vacated.tell(1);
            first.any_vacated.tell(1);
        }
    }
}
