//! A worker of a plain rayon pool that waits for this one.
//!
//! What it waits for may call back into its pool, so it has to run that pool's jobs. But rayon gives
//! it the jobs of its own deque first, and each of those may come here to wait in turn.

use super::context::stack_position;
use std::cell::Cell;
use std::time::Duration;

/// How long the outermost wait lasts before it runs a job. Deeper ones last much longer.
const PATIENCE: Duration = Duration::from_millis(2);
/// After a wait this long, the thread runs jobs as promptly as rayon would.
const LONGEST_PATIENCE: Duration = Duration::from_millis(500);
/// It does so only within half of a default stack.
const STACK_BUDGET: usize = 1 << 20;

pub(super) struct Visitor {
    /// Where on the stack the outermost wait is.
    base: Cell<usize>,
    is_prompt: Cell<bool>,
    /// Whether any job has run since the outermost wait began.
    has_run_job: Cell<bool>,
}

impl Visitor {
    pub const fn new() -> Visitor {
        Visitor {
            base: Cell::new(0),
            is_prompt: Cell::new(false),
            has_run_job: Cell::new(false),
        }
    }

    /// Called as an outermost wait first parks.
    pub fn arrive(&self) {
        self.base.set(stack_position());
        self.is_prompt
            .set(self.has_run_job.take() && self.is_prompt.get());
    }

    /// Runs one job of the thread's pool, if there is one and a wait at `depth` is due to.
    pub fn run_job(&self, depth: u32, waited: Duration) -> bool {
        let has_room = self.base.get().abs_diff(stack_position()) < STACK_BUDGET;
        if has_room && waited >= LONGEST_PATIENCE && depth > 1 {
            self.is_prompt.set(true);
        }
        let is_due =
            (has_room && self.is_prompt.get()) || waited >= PATIENCE * depth.saturating_pow(3);
        let has_run = is_due && rayon::yield_now() == Some(rayon::Yield::Executed);
        self.has_run_job.set(has_run || self.has_run_job.get());
        has_run
    }
}
