//! Telling a pool in which nothing can move from one that has a slow task.

use super::shared::Scheduler;
use super::waiting::LAST_RESORT;
use crate::sync::atomic::Ordering;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// Dozers get up to poll, so a stall does not show at every look. It is over when it has not shown
/// for this long.
const LAPSE: Duration = Duration::from_millis(100);

/// When one waiting worker first and last saw the present stall.
#[derive(Default)]
pub(super) struct Stall(Cell<Option<(Instant, Instant)>>);

impl Stall {
    /// Takes one more look. A single one proves nothing: a dozer may just have been woken.
    pub fn has_lasted(&self, scheduler: &Scheduler) -> bool {
        if !scheduler.is_still_but_for_one() {
            return false;
        }
        let now = Instant::now();
        let ongoing = self.0.get().filter(|&(_, last)| now - last < LAPSE);
        let first = ongoing.map_or(now, |(first, _)| first);
        self.0.set(Some((first, now)));
        now - first >= LAST_RESORT
    }
}

impl Scheduler {
    /// Whether no blocking task runs, and all workers but the caller doze or sleep.
    fn is_still_but_for_one(&self) -> bool {
        // Relaxed, both: this is polled.
        let counted_twice = self.dozing_in_bed.load(Ordering::Relaxed);
        let dozing = self
            .nodes
            .iter()
            .map(|it| it.dozing.load(Ordering::Relaxed));
        !self.guests.is_any_running()
            && dozing.sum::<usize>() + self.sleep.sleepers() + 1
                >= self.worker_count() + counted_twice
    }
}
