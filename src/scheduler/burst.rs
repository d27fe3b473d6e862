//! How many jobs a busy worker runs between two looks for rayon's.
//!
//! A look costs more than a small task, but a broadcast must not wait for dozens of long ones.

use crate::policy::HOME_BATCH;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// After a burst that took this long, the next is one job.
const SLOW: Duration = Duration::from_millis(1);
/// Enough that a single task after a sleep is no burst.
const FIRST_LEN: usize = 2;

pub(super) struct Burst {
    len: Cell<usize>,
    longest: usize,
    last_ended: Cell<Instant>,
}

impl Burst {
    pub fn new(workers_on_node: usize) -> Burst {
        // A look for rayon jobs tries every sibling, so larger nodes look less often.
        let longest = HOME_BATCH + 2 * workers_on_node;
        Burst {
            len: Cell::new(FIRST_LEN),
            longest,
            last_ended: Cell::new(Instant::now()),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        // A model must not depend on the clock.
        if cfg!(loom) {
            self.longest
        } else {
            self.len.get()
        }
    }

    /// Called when the worker has run `len` jobs in a row.
    #[inline]
    pub fn end(&self) {
        let now = Instant::now();
        self.len
            .set(match now - self.last_ended.replace(now) < SLOW {
                true => (4 * self.len.get()).min(self.longest),
                false => 1,
            });
    }

    /// After a sleep, nothing is known of the tasks to come.
    pub fn reset(&self) {
        self.len.set(FIRST_LEN);
    }
}
