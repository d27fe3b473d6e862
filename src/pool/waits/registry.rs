//! Registering, firing and ending a pool's waits.

use super::firing::Firing;
use super::source::{Source, Trigger};
use super::table::{Entry, Key, Phase, Table};
use super::watcher::Watcher;
use super::{Fired, Wait};
use crate::pool::pins::Pins;
use crate::scheduler::{Scheduler, Task, panics, wait_aloof};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

pub(in crate::pool) struct Registry {
    pub(super) scheduler: Arc<Scheduler>,
    pub(super) pins: Arc<Pins>,
    table: Mutex<Table>,
}

impl Registry {
    pub fn new(scheduler: &Arc<Scheduler>, pins: &Arc<Pins>) -> Arc<Registry> {
        Arc::new(Registry {
            scheduler: scheduler.clone(),
            pins: pins.clone(),
            table: Mutex::default(),
        })
    }

    pub(super) fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// On an early return the arguments are dropped after the lock, as they must be.
    #[track_caller]
    #[cfg_attr(not(unix), expect(unused_mut))]
    pub(super) fn register(
        self: &Arc<Self>,
        mut trigger: Trigger,
        mut entry: Entry,
    ) -> io::Result<Wait> {
        self.scheduler.assert_not_forked();
        let mut table = self.table();
        let key = table.new_key();
        let wait = Wait {
            registry: Arc::downgrade(self),
            key,
        };
        if table.is_closed {
            return Ok(wait);
        }
        let needs_watcher = entry.timeout.is_some() || !matches!(trigger, Trigger::Event(_));
        if needs_watcher && table.watcher.is_none() {
            table.watcher = Some(Watcher::start(self)?);
        }
        #[cfg(unix)]
        if let (
            Trigger::Descriptor(descriptor),
            Table {
                watcher: Some(watcher),
                descriptors,
                ..
            },
        ) = (&mut trigger, &mut *table)
        {
            descriptors.add(&watcher.poller, descriptor, key)?;
        }
        let mut is_ready = false;
        entry.source = match trigger {
            Trigger::Time => Source::Nothing,
            Trigger::Event(event) => {
                let (subscription, is_set) = event.subscribe(wait.clone());
                is_ready = is_set;
                Source::Event(subscription)
            }
            #[cfg(unix)]
            Trigger::Descriptor(descriptor) => Source::Descriptor(descriptor),
        };
        table.entries.insert(key, entry);
        match is_ready {
            true => self.fire_and_unlock(table, key),
            false => table.start_timer(key),
        }
        Ok(wait)
    }

    /// The task of an armed wait, for the caller to submit once it has unlocked the table. It is in
    /// the ledger already, so whoever closes the table next will wait for it.
    ///
    /// It takes no place in a limited queue: nobody here may block, and a wait has one task at most.
    pub(super) fn fire(
        self: &Arc<Self>,
        table: &mut Table,
        key: Key,
        fired: Fired,
    ) -> Option<Task> {
        let route = table.fire(key, fired)?;
        let label = self.scheduler.open(self.scheduler.label(route), 1);
        let firing = Firing::new(self.clone(), key, fired);
        Some(Task::new(label, move || firing.run()))
    }

    pub(super) fn fire_and_unlock(self: &Arc<Self>, mut table: MutexGuard<'_, Table>, key: Key) {
        let task = self.fire(&mut table, key, Fired::Ready);
        drop(table);
        if let Some(task) = task {
            self.scheduler.submit(task);
        }
    }

    /// The wait's event was set.
    pub(super) fn signal(self: &Arc<Self>, key: Key) {
        let mut table = self.table();
        if table.is_closed {
            // Or a callback that sets its own event would keep a shutdown waiting for ever.
            return;
        }
        match table.entries.get_mut(&key) {
            Some(entry) if entry.phase == Phase::Running => entry.phase = Phase::RunningAndDue,
            Some(entry) if entry.phase == Phase::Queued => entry.was_set_while_queued = true,
            _ => self.fire_and_unlock(table, key),
        }
    }

    pub(super) fn cancel(&self, key: Key) -> bool {
        let mut table = self.table();
        let had_more = (table.entries.get(&key)).is_some_and(|entry| entry.phase != Phase::Ending);
        let remains = table.end(key);
        let is_running = table.contains(key);
        drop(table);
        // A callback may be waiting for any of the pool's own threads.
        if is_running && !self.scheduler.is_own_thread() {
            // Unlike a condition variable, this lets a worker of another pool serve its calls.
            wait_aloof(|waker| self.table().has_ended(key, waker));
        }
        self.discard(remains);
        had_more
    }

    /// Forgets a wait whose last callback has returned.
    pub(super) fn remove(&self, key: Key) {
        let mut table = self.table();
        table.entries.remove(&key);
        table.cancellers.drain(..).for_each(Waker::wake);
    }

    /// Ends every armed wait and the thread. Those that have fired run for the last time.
    pub fn close(&self) {
        let mut table = self.table();
        table.is_closed = true;
        let (keys, mut remains) = (Vec::from_iter(table.entries.keys().copied()), Vec::new());
        for key in keys {
            match table.entries[&key].phase {
                Phase::Armed => remains.push(table.end(key)),
                _ => table.unwatch(key),
            }
        }
        let watcher = table.watcher.take();
        drop(table);
        if let Some(watcher) = watcher {
            watcher.stop();
        }
        remains
            .into_iter()
            .for_each(|remains| self.discard(remains));
    }

    /// Drops what users gave, and treats a panic in that as a task's.
    pub(super) fn discard<T>(&self, remains: T) {
        if let Err(payload) = panics::catch(|| drop(remains)) {
            self.scheduler.report_panic(payload);
        }
    }

    /// The poller has failed, with no caller to tell.
    pub(super) fn fail(&self, error: &io::Error) {
        let message = format!("a registered wait was dropped, as polling failed: {error}");
        self.scheduler.report_panic(Box::new(message));
    }
}
