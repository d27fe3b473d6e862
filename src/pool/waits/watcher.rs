//! The one thread that sleeps on all of a pool's descriptors and timeouts.

use super::{Fired, Registry};
use crate::pool::launch::spawn_thread;
use polling::{Events, Poller};
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Not every system takes a time of many years, and an error here would end all of the waits.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Watcher {
    pub poller: Arc<Poller>,
    thread: JoinHandle<()>,
    /// The time by which the thread will look at the timers again, if there is one.
    wakes_at: Option<Instant>,
}

impl Watcher {
    /// The thread begins by taking the lock that the caller holds.
    pub fn start(registry: &Arc<Registry>) -> io::Result<Watcher> {
        let poller = Arc::new(Poller::new()?);
        let (registry, its_poller) = (registry.clone(), poller.clone());
        let thread = spawn_thread("numa-waits".into(), None, move || {
            registry.pins.pin_guest(None);
            if let Err(error) = watch(&registry, &its_poller) {
                registry.fail(&error);
                registry.close();
            }
        })?;
        Ok(Watcher {
            poller,
            thread,
            wakes_at: None,
        })
    }

    pub fn wake_by(&mut self, deadline: Instant) {
        if self.wakes_at.is_none_or(|planned| deadline < planned) {
            self.wakes_at = Some(deadline);
            // This fails only if so many wake-ups are pending that one more cannot be noted.
            let _ = self.poller.notify();
        }
    }

    /// Joins the thread, which ends when it finds no watcher in the table.
    pub fn stop(self) {
        let _ = self.poller.notify();
        if self.thread.thread().id() != thread::current().id() {
            let _ = self.thread.join();
        }
    }
}

fn watch(registry: &Arc<Registry>, poller: &Poller) -> io::Result<()> {
    let (mut events, mut tasks) = (Events::new(), Vec::new());
    loop {
        let mut table = registry.table();
        for event in events.iter() {
            tasks.extend(registry.fire(&mut table, event.key, Fired::Ready));
        }
        let now = Instant::now();
        while let Some((_, key)) = table.next_timer().filter(|&(deadline, _)| deadline <= now) {
            tasks.extend(registry.fire(&mut table, key, Fired::TimedOut));
        }
        let next = table.next_timer().map(|(deadline, _)| deadline);
        let Some(watcher) = &mut table.watcher else {
            // The table is closed, so nothing was armed.
            return Ok(());
        };
        watcher.wakes_at = next;
        drop(table);
        tasks
            .drain(..)
            .for_each(|task| registry.scheduler.submit(task));

        events.clear();
        match next {
            Some(deadline) => {
                poller.wait_deadline(&mut events, deadline.min(now + LONGEST_SLEEP))?
            }
            None => poller.wait(&mut events, None)?,
        };
    }
}
