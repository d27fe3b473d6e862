//! The panic of a task whose handle was dropped.

use super::panics::{self, Payload};
use super::shared::Scheduler;
use super::submit::Route;
use super::task::Task;
use std::sync::Weak;

/// Reports when it is dropped, and so also if a shutdown cancels its task.
struct Unseen(Weak<Scheduler>, Option<Payload>);

impl Drop for Unseen {
    fn drop(&mut self) {
        match (self.0.upgrade(), self.1.take()) {
            (Some(pool), Some(payload)) if !pool.birth.is_in_forked_child() => {
                pool.report_panic(payload)
            }
            (_, payload) => panics::discard(payload),
        }
    }
}

/// Has a worker report the panic: the caller may hold a lock that the handler takes.
#[cold]
pub(super) fn report(pool: &Weak<Scheduler>, payload: Payload) {
    let unseen = Unseen(pool.clone(), Some(payload));
    if let Some(pool) = pool
        .upgrade()
        .filter(|pool| !pool.birth.is_in_forked_child())
    {
        let label = pool.open(pool.label(Route::default()), 1);
        pool.enqueue(Task::new(label, move || drop(unseen)), false);
    }
}
