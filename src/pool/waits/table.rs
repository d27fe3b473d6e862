//! The state of all of a pool's waits.

use super::Fired;
use super::source::Source;
use super::watcher::Watcher;
use crate::scheduler::Route;
use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{io, mem};

/// Names a wait, also to the poller.
pub(super) type Key = usize;
pub(super) type Callback = Box<dyn FnMut(Fired) -> ControlFlow<()> + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Armed,
    Queued,
    Running,
    /// Running, and its event has been set since the callback started.
    RunningAndDue,
    /// Running for the last time.
    Ending,
}

pub(super) struct Entry {
    pub phase: Phase,
    pub route: Route,
    pub repeats: bool,
    pub was_set_while_queued: bool,
    pub timeout: Option<Duration>,
    /// Its place in `Table::timers`, while it is armed.
    pub deadline: Option<Instant>,
    pub source: Source,
    /// With the worker while it runs.
    pub callback: Option<Callback>,
}

#[derive(Default)]
pub(super) struct Table {
    pub entries: HashMap<Key, Entry>,
    timers: BTreeSet<(Instant, Key)>,
    last_key: Key,
    /// There is one from the first timeout or descriptor until the table is closed.
    pub watcher: Option<Watcher>,
    #[cfg(unix)]
    pub descriptors: super::source::Descriptors,
    pub is_closed: bool,
    /// Threads in `cancel` that are waiting for a callback to return.
    pub cancellers: Vec<Waker>,
}

impl Table {
    pub fn contains(&self, key: Key) -> bool {
        self.entries.contains_key(&key)
    }

    /// If it has not, `waker` is woken when it may have.
    pub fn has_ended(&mut self, key: Key, waker: &Waker) -> bool {
        if self.contains(key) && !self.cancellers.iter().any(|it| it.will_wake(waker)) {
            self.cancellers.push(waker.clone());
        }
        !self.contains(key)
    }

    pub fn new_key(&mut self) -> Key {
        loop {
            // The poller keeps the largest for itself. Only a 32-bit count ever comes round.
            self.last_key = (self.last_key + 1) % Key::MAX;
            if !self.contains(self.last_key) {
                return self.last_key;
            }
        }
    }

    /// Starts the timeout of an armed wait. One too long for the clock never ends.
    pub fn start_timer(&mut self, key: Key) {
        let Some(entry) = self.entries.get_mut(&key) else {
            return;
        };
        entry.deadline = entry
            .timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        if let Some((deadline, watcher)) = entry.deadline.zip(self.watcher.as_mut()) {
            self.timers.insert((deadline, key));
            watcher.wake_by(deadline);
        }
    }

    fn stop_timer(&mut self, key: Key) {
        if let Some(deadline) = self
            .entries
            .get_mut(&key)
            .and_then(|entry| entry.deadline.take())
        {
            self.timers.remove(&(deadline, key));
        }
    }

    pub fn next_timer(&self) -> Option<(Instant, Key)> {
        self.timers.first().copied()
    }

    /// Moves an armed wait on to queued, and returns where its task is to go.
    pub fn fire(&mut self, key: Key, fired: Fired) -> Option<Route> {
        self.stop_timer(key);
        let entry = self
            .entries
            .get_mut(&key)
            .filter(|entry| entry.phase == Phase::Armed)?;
        entry.phase = Phase::Queued;
        match (&entry.source, &self.watcher, fired) {
            // Readiness reported from now on could be out of date when the wait is armed again.
            #[cfg(unix)]
            (Source::Descriptor(descriptor), Some(watcher), Fired::TimedOut) => {
                let _ = descriptor.disarm(&watcher.poller, key);
            }
            _ => {}
        }
        Some(entry.route)
    }

    /// Arms a wait whose callback has returned.
    pub fn arm_again(&mut self, key: Key) -> io::Result<()> {
        let Some(entry) = self.entries.get_mut(&key) else {
            return Ok(());
        };
        #[cfg(unix)]
        if let (Source::Descriptor(descriptor), Some(watcher)) = (&entry.source, &self.watcher) {
            descriptor.arm(&watcher.poller, key)?;
        }
        entry.phase = Phase::Armed;
        self.start_timer(key);
        Ok(())
    }

    /// Ends a wait, and returns what must be dropped outside the lock. A running one stays in the
    /// table until its worker removes it.
    #[must_use]
    pub fn end(&mut self, key: Key) -> Option<(Source, Option<Callback>)> {
        self.stop_timer(key);
        let entry = self.entries.get_mut(&key)?;
        if !matches!(entry.phase, Phase::Armed | Phase::Queued) {
            // The descriptor stays open: the callback may be using it by its number.
            entry.phase = Phase::Ending;
            self.unwatch(key);
            return None;
        }
        let remains = self.take_remains(key);
        self.entries.remove(&key);
        remains
    }

    pub fn take_remains(&mut self, key: Key) -> Option<(Source, Option<Callback>)> {
        self.unwatch(key);
        let entry = self.entries.get_mut(&key)?;
        entry.phase = Phase::Ending;
        Some((mem::take(&mut entry.source), entry.callback.take()))
    }

    pub fn unwatch(&mut self, _key: Key) {
        #[cfg(unix)]
        if let (
            Some(Entry {
                source: Source::Descriptor(descriptor),
                ..
            }),
            Some(watcher),
        ) = (self.entries.get_mut(&_key), &self.watcher)
        {
            self.descriptors.remove(&watcher.poller, descriptor);
        }
    }
}
