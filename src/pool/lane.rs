//! The blocking lane: threads for tasks that sleep or do I/O, started as they are needed.

use super::launch::spawn_thread;
use super::pins::Pins;
use super::{Handle, NumaPool};
use crate::scheduler::{Label, Route, Scheduler, Task};
use crate::topology::NodeId;
use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;
use std::{io, mem, ptr};

#[derive(Clone, Copy, Debug)]
pub(super) struct LaneLimits {
    pub threads: usize,
    pub keep_alive: Duration,
}

impl Default for LaneLimits {
    fn default() -> LaneLimits {
        LaneLimits {
            threads: 512,
            keep_alive: Duration::from_secs(10),
        }
    }
}

thread_local! {
    /// The address of the lane that this thread has left, and is ending.
    static RETIRED_FROM: Cell<usize> = const { Cell::new(0) };
}

#[derive(Default)]
struct State {
    queue: VecDeque<Task>,
    threads: HashMap<ThreadId, JoinHandle<()>>,
    /// Threads that are not running a task, and so will look at the queue.
    free: usize,
    /// The last thread to retire. The next to do so joins it.
    retired: Option<JoinHandle<()>>,
    is_closed: bool,
}

pub(super) struct Lane {
    scheduler: Arc<Scheduler>,
    pins: Arc<Pins>,
    limits: LaneLimits,
    stack_size: Option<usize>,
    state: Mutex<State>,
    changed: Condvar,
}

impl NumaPool {
    /// Runs `f`, which may sleep or do I/O, on a thread that is not a worker.
    ///
    /// Such threads start when none is free, up to a
    /// [limit](crate::NumaPoolBuilder::max_blocking_threads), and end when they have been idle for
    /// a while. [`wait`](Self::wait) and drop cover these tasks like any other. rayon calls in `f`
    /// go to rayon's global pool, unless they are inside [`install_on`](Self::install_on).
    ///
    /// # Panics
    /// Like [`std::thread::spawn`], if there is no such thread yet and the system will not start one.
    ///
    /// ```
    /// let pool = numa_pool::NumaPool::new()?;
    /// let exists = pool.spawn_blocking(|| std::env::temp_dir().exists());
    /// assert!(exists.join()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn spawn_blocking<T: Send + 'static>(
        &self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Handle<T> {
        self.lane.submit(Route::default(), f)
    }

    /// As [`spawn_blocking`](Self::spawn_blocking), on the CPUs of `node`, so that the buffers that
    /// `f` fills are in that node's memory.
    #[track_caller]
    pub fn spawn_blocking_on<T: Send + 'static>(
        &self,
        node: impl Into<NodeId>,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Handle<T> {
        self.lane.submit(Route::to(self.position(node)), f)
    }
}

impl Lane {
    pub fn new(
        scheduler: Arc<Scheduler>,
        pins: Arc<Pins>,
        limits: LaneLimits,
        stack_size: Option<usize>,
    ) -> Arc<Lane> {
        let lane = Arc::new(Lane {
            scheduler,
            pins,
            limits,
            stack_size,
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let weak = Arc::downgrade(&lane);
        lane.scheduler.set_relief(Box::new(move |frame, parked| {
            weak.upgrade().inspect(|lane| lane.relieve(frame, parked));
        }));
        lane
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[track_caller]
    fn submit<T: Send + 'static>(
        self: &Arc<Self>,
        route: Route,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Handle<T> {
        let scheduler = &*self.scheduler;
        let label = scheduler.open_unrecorded(scheduler.label(route), 1);
        let (task, ticket) = scheduler.ticket(label, false, f);
        let mut state = self.state();
        // Checked under the lock, so that `cancel_queued` cannot miss the task.
        let is_accepted = scheduler.accepts_tasks();
        let staffed = if is_accepted {
            self.staff(&mut state)
        } else {
            Ok(())
        };
        if is_accepted && staffed.is_ok() {
            state.queue.push_back(task);
            drop(state);
            self.changed.notify_one();
        } else {
            drop(state);
            scheduler.cancel(task);
        }
        if let Err(error) = staffed {
            panic!("cannot start a thread for a blocking task: {error}");
        }
        Handle::new(ticket)
    }

    /// Starts a thread for one more task, if that is needed and allowed.
    fn staff(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        if state.free > state.queue.len() || state.threads.len() >= self.limits.threads {
            return Ok(());
        }
        match self.add_thread(state) {
            Err(error) if state.threads.is_empty() => Err(error),
            // The threads that there are will get to the task.
            _ => Ok(()),
        }
    }

    fn add_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        let lane = self.clone();
        let thread = spawn_thread("numa-blocking".into(), self.stack_size, move || {
            lane.serve()
        })?;
        state.threads.insert(thread.thread().id(), thread);
        state.free += 1;
        Ok(())
    }

    /// Goes past the limit for the task whose frame is at `frame`, if every thread is `parked` in
    /// the pool. They may all be waiting for the worker that joins it, which keeps asking.
    fn relieve(self: &Arc<Self>, frame: usize, parked: usize) {
        if parked < self.limits.threads {
            return;
        }
        let state = &mut *self.state();
        if state.free == 0
            && let Some(at) = state.queue.iter().position(|it| it.frame().addr() == frame)
            && self.add_thread(state).is_ok()
            && let Some(task) = state.queue.remove(at)
        {
            state.queue.push_front(task);
        }
    }

    fn serve(&self) {
        let mut place = None;
        self.pins.pin_guest(place);
        let mut state = self.state();
        loop {
            let is_idle = |state: &mut State| state.queue.is_empty() && !state.is_closed;
            let waited = self
                .changed
                .wait_timeout_while(state, self.limits.keep_alive, is_idle);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.free -= 1;
            let Some(mut task) = state.queue.pop_front() else {
                break;
            };
            drop(state);
            let label = task.label;
            let wanted = label.has(Label::PREFERRED).then(|| label.home());
            if mem::replace(&mut place, wanted) != wanted {
                self.pins.pin_guest(wanted);
            }
            self.scheduler.run_as_guest(label, || task.run());
            state = self.state();
            if state.threads.len() > self.limits.threads {
                break;
            }
            state.free += 1;
        }
        RETIRED_FROM.set(ptr::from_ref(self).addr());
        let me = state.threads.remove(&thread::current().id());
        let previous = mem::replace(&mut state.retired, me);
        drop(state);
        if let Some(previous) = previous {
            let _ = previous.join();
        }
    }

    /// Whether the caller is a thread of this lane that is dropping its thread-locals.
    pub fn is_retiring_here(&self) -> bool {
        RETIRED_FROM.get() == ptr::from_ref(self).addr()
    }

    pub fn cancel_queued(&self) {
        let queued = mem::take(&mut self.state().queue);
        queued
            .into_iter()
            .for_each(|task| self.scheduler.cancel(task));
    }

    /// Lets the threads end once the queue is empty, and returns them for joining.
    pub fn close(&self) -> Vec<JoinHandle<()>> {
        let mut state = self.state();
        state.is_closed = true;
        self.changed.notify_all();
        let threads = mem::take(&mut state.threads).into_values();
        threads.chain(state.retired.take()).collect()
    }
}
