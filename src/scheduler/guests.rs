//! Threads of the pool that are not workers, and run its blocking tasks.

use super::context::{self, Guest};
use super::frame::Frame;
use super::label::Label;
use super::panics;
use super::shared::Scheduler;
use crate::sync::unpoisoned;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

/// Given the address of a queued task's frame, and the number of parked guests.
type Relief = Box<dyn Fn(usize, usize) + Send + Sync>;

#[derive(Default)]
pub(super) struct Guests {
    /// Relaxed: it is polled.
    running: AtomicUsize,
    /// Each thread that sleeps in one of this crate's waits, with the address of its frame.
    parked: Mutex<HashMap<usize, usize>>,
    relief: OnceLock<Relief>,
}

impl Guests {
    fn parked(&self) -> MutexGuard<'_, HashMap<usize, usize>> {
        unpoisoned(self.parked.lock())
    }

    pub fn is_any_running(&self) -> bool {
        self.running.load(Relaxed) > self.parked().len()
    }

    pub fn is_any_waiting_for_caller(&self) -> bool {
        self.parked().values().copied().any(context::works_for)
    }

    /// Asks for a guest for the queued task of `frame`: all of them may be waiting for the caller.
    pub fn ask_relief(&self, frame: &Frame) {
        let parked = self.parked().len();
        if let Some(relief) = self.relief.get() {
            relief(Frame::address(Some(frame)), parked);
        }
    }
}

/// Runs `park`, and lists the caller as parked meanwhile if it is a guest.
pub(super) fn while_parked(frame: Option<&Frame>, park: impl FnOnce()) {
    context::with_host(|host| {
        let Some(host) = host else { return park() };
        let thread = context::with(|context| context.id());
        host.guests.parked().insert(thread, Frame::address(frame));
        park();
        host.guests.parked().remove(&thread);
    });
}

impl Scheduler {
    pub fn set_relief(&self, relief: Relief) {
        self.guests.relief.get_or_init(|| relief);
    }

    /// Runs an open task on the calling thread, as a guest.
    pub fn run_as_guest(&self, label: Label, task: impl FnOnce()) {
        let guest = Guest {
            lineage: label.lineage(),
            node: label
                .has(Label::PREFERRED)
                .then(|| self.plan.nodes[label.home()].id),
        };
        self.guests.running.fetch_add(1, Relaxed);
        context::as_guest(self, guest, || {
            if let Err(payload) = panics::catch(task) {
                self.report_panic(payload);
            }
        });
        self.guests.running.fetch_sub(1, Relaxed);
        self.close_now(label);
    }
}
