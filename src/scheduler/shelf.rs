//! A queue of tasks in which a waiting thread can find its own.

use super::frame::Frame;
use super::task::Task;
use crate::sync::ShortLock;
use crate::sync::atomic::{AtomicUsize, Ordering};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ptr;

/// How far from an end a quick search looks.
const REACH: usize = 32;
/// An emptied shelf gives back memory beyond this many tasks.
const KEPT_CAPACITY: usize = 1024;

pub(super) type Handful = SmallVec<[Task; 4]>;

/// How hard to look for a frame's tasks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    Quick,
    Thorough,
}

#[derive(Default)]
pub(super) struct Shelf {
    len: AtomicUsize,
    tasks: ShortLock<VecDeque<Task>>,
}

fn is_flat(tasks: &VecDeque<Task>) -> bool {
    tasks.front().map(Task::frame) == tasks.back().map(Task::frame)
}

impl Shelf {
    #[inline]
    pub fn len(&self) -> usize {
        // Relaxed: a hint, ordered where it matters by the fences in `sleep`.
        self.len.load(Ordering::Relaxed)
    }

    #[inline]
    fn edit<R>(&self, edit: impl FnOnce(&mut VecDeque<Task>) -> R) -> R {
        let mut tasks = self.tasks.lock();
        let result = edit(&mut tasks);
        if tasks.is_empty() && tasks.capacity() > KEPT_CAPACITY {
            tasks.shrink_to(KEPT_CAPACITY);
        }
        // Relaxed: see `len`.
        self.len.store(tasks.len(), Ordering::Relaxed);
        result
    }

    #[inline]
    fn take<R: Default>(&self, take: impl FnOnce(&mut VecDeque<Task>) -> R) -> R {
        match self.len() {
            0 => R::default(),
            _ => self.edit(take),
        }
    }

    /// Returns how many tasks were there before.
    #[inline(always)]
    pub fn push(&self, task: Task) -> usize {
        let mut tasks = self.tasks.lock();
        tasks.push_back(task);
        // Relaxed: see `len`.
        self.len.store(tasks.len(), Ordering::Relaxed);
        tasks.len() - 1
    }

    pub fn extend(&self, more: impl Iterator<Item = Task>) {
        self.edit(|tasks| tasks.extend(more));
    }

    #[inline(always)]
    pub fn take_newest(&self) -> Option<Task> {
        self.take_one(VecDeque::pop_back)
    }

    #[inline(always)]
    pub fn take_oldest(&self) -> Option<Task> {
        self.take_one(VecDeque::pop_front)
    }

    /// With the task taken last, it goes straight to the caller.
    #[inline(always)]
    fn take_one(&self, pop: fn(&mut VecDeque<Task>) -> Option<Task>) -> Option<Task> {
        if self.len() == 0 {
            return None;
        }
        let mut tasks = self.tasks.lock();
        if tasks.len() == 1 && tasks.capacity() > KEPT_CAPACITY {
            tasks.shrink_to(KEPT_CAPACITY);
        }
        // Relaxed: see `len`.
        self.len
            .store(tasks.len().saturating_sub(1), Ordering::Relaxed);
        pop(&mut tasks)
    }

    /// Moves the oldest tasks to `into`: as many as `count` makes of the number there are.
    #[inline]
    pub fn take_oldest_into(&self, count: impl FnOnce(usize) -> usize, into: &mut VecDeque<Task>) {
        self.take(|tasks| into.extend(tasks.drain(..count(tasks.len()).min(tasks.len()))));
    }

    /// Adds all of `more`, which keeps some buffer. On an empty shelf, no task is copied.
    #[inline]
    pub fn append(&self, more: &mut VecDeque<Task>) {
        self.edit(|tasks| match tasks.is_empty() {
            true => std::mem::swap(tasks, more),
            false => tasks.append(more),
        });
    }

    /// Whether the tasks seem to be of one scope. In a tree of nested scopes they are not.
    pub fn is_flat(&self) -> bool {
        self.take(|tasks| is_flat(tasks))
    }

    /// Takes up to `most` of the oldest tasks, for a thief.
    pub fn take_share(&self, most: usize) -> Vec<Task> {
        self.take(|tasks| {
            let half = tasks.len().div_ceil(2);
            // In a tree of nested scopes, the oldest task alone is half the work.
            let is_tree = tasks.len() <= REACH && !is_flat(tasks);
            let count = if is_tree { 1 } else { half.min(most) };
            tasks.drain(..count).collect()
        })
    }

    /// Takes the newest task of `frame`, or with `in_order` all its newest, oldest first.
    #[inline]
    pub fn take_own(&self, frame: &Frame, in_order: bool, into: &mut Handful) {
        let is_own = |task: &Task| ptr::eq(task.frame(), frame);
        self.take(|tasks| {
            if in_order {
                let run = tasks.iter().rev().take_while(|task| is_own(task)).count();
                into.extend(tasks.drain(tasks.len() - run..));
            } else if tasks.back().is_some_and(is_own) {
                into.extend(tasks.pop_back());
            }
        })
    }

    /// Takes the oldest task that `frame` waits for.
    pub fn take_part_of(&self, frame: &Frame, search: Search) -> Option<Task> {
        self.take(|tasks| {
            let is_part = |task: &Task| task.is_part_of(frame);
            let reach = match search {
                Search::Quick => REACH,
                Search::Thorough => usize::MAX,
            };
            let at = tasks.iter().take(reach).position(is_part)?;
            if at >= REACH {
                // Gathered at the front, the others are found by quick searches.
                tasks.make_contiguous().sort_by_key(|task| !is_part(task));
                return tasks.pop_front();
            }
            tasks.remove(at)
        })
    }

    pub fn has_part_of(&self, frame: &Frame) -> bool {
        self.take(|tasks| tasks.iter().any(|task| task.is_part_of(frame)))
    }

    /// Takes the ticket for `frame`, if it is near either end.
    pub fn take_ticket(&self, frame: &Frame) -> Option<Task> {
        self.take(|tasks| {
            let last = tasks.len().checked_sub(1)?;
            let at = (0..=last.min(REACH))
                .flat_map(|step| [last - step, step])
                .find(|&at| ptr::eq(tasks[at].frame(), frame))?;
            tasks.remove(at)
        })
    }

    pub fn take_oldest_where(&self, wanted: impl Fn(&Task) -> bool) -> Option<Task> {
        self.take(|tasks| tasks.remove(tasks.iter().position(wanted)?))
    }

    /// Takes every task that is `wanted`.
    pub fn take_all(&self, wanted: impl Fn(&Task) -> bool) -> VecDeque<Task> {
        self.take(|tasks| {
            let taken;
            (taken, *tasks) = tasks.drain(..).partition(wanted);
            taken
        })
    }
}
