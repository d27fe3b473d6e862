//! Threads of the pool that are not workers, and run its blocking tasks.

use super::context::{self, Guest};
use super::frame::Frame;
use super::label::Label;
use super::panics;
use super::shared::Scheduler;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Given the address of a queued task's frame, and the number of parked guests.
type Relief = Box<dyn Fn(usize, usize) + Send + Sync>;

/// Both counts are Relaxed: they are polled.
#[derive(Default)]
pub(super) struct Guests {
    running: AtomicUsize,
    /// Those that sleep in one of this crate's waits.
    parked: AtomicUsize,
    relief: OnceLock<Relief>,
}

impl Guests {
    pub fn is_any_running(&self) -> bool {
        self.running.load(Relaxed) > self.parked.load(Relaxed)
    }

    /// Asks for a guest for the queued task of `frame`: all of them may be waiting for the caller.
    pub fn ask_relief(&self, frame: &Frame) {
        if let Some(relief) = self.relief.get() {
            relief(ptr::from_ref(frame).addr(), self.parked.load(Relaxed));
        }
    }
}

/// Runs `park`, and counts the caller as parked meanwhile if it is a guest.
pub(super) fn while_parked(park: impl FnOnce()) {
    context::with_host(|host| {
        let parked = host.map(|host| &host.guests.parked);
        parked.map(|parked| parked.fetch_add(1, Relaxed));
        park();
        parked.map(|parked| parked.fetch_sub(1, Relaxed));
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
