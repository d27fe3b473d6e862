//! loom models of the scheduler. They run its own worker loop, waits and queues; only rayon's part
//! is played by `Bells`. No timer ever fires in them, so each wake-up must come from the protocol.

mod closing;
mod handles;
mod narrow;
mod sleep;

use super::idle::BellThread;
use super::{Label, Route, Scheduler, Settings, Task, Worker, with_worker};
use crate::policy::{Plan, PlanRequest, Stealing};
use crate::sync::thread::spawn;
use crate::sync::{Condvar, Mutex, lock, unpoisoned};
use crate::topology::Topology;
use loom::thread::JoinHandle;
use std::sync::Arc;

/// A flag to block on, which owes nothing to the code under test.
#[derive(Clone, Default)]
struct Signal(Arc<(Mutex<bool>, Condvar)>);

impl Signal {
    fn set(&self) {
        *lock(&self.0.0) = true;
        self.0.1.notify_all();
    }

    fn setter(&self) -> impl FnOnce() + Send + use<> {
        let signal = self.clone();
        move || signal.set()
    }

    fn wait(&self) {
        let mut is_set = lock(&self.0.0);
        while !*is_set {
            is_set = unpoisoned(self.0.1.wait(is_set));
        }
    }
}

/// One worker's view of its node's bell thread, which listens for one sleeper at a time.
struct Bells {
    turn: Arc<Mutex<()>>,
    /// If given, the sleeper is in a rayon job that lasts until this is set.
    busy_until: Option<Signal>,
}

impl BellThread for Bells {
    fn run<F: FnOnce() + Send + 'static>(&self, listen: impl FnOnce() -> F + Send) {
        let turn = lock(&self.turn);
        let see_up = listen();
        // For a worker that turns up in time, `see_up` does nothing.
        if let Some(job_ends) = &self.busy_until {
            see_up();
            drop(turn);
            job_ends.wait();
        }
    }
}

/// A scheduler, whose workers a model starts one by one. One that it never starts is busy for good.
struct Machine {
    scheduler: Arc<Scheduler>,
    workers_per_node: usize,
    bell_turns: Vec<Arc<Mutex<()>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Machine {
    fn new(nodes: usize, workers_per_node: usize) -> Machine {
        let request = PlanRequest {
            threads_per_node: Some(workers_per_node),
            ..Default::default()
        };
        let plan = Plan::new(&Topology::synthetic(nodes, workers_per_node), &request).unwrap();
        let settings = Settings {
            stealing: Stealing::Nearest,
            ..Default::default()
        };
        let scheduler = Scheduler::new(plan, settings);
        Machine {
            scheduler,
            workers_per_node,
            bell_turns: (0..nodes).map(|_| Arc::default()).collect(),
            threads: Vec::new(),
        }
    }

    /// Runs `f` on a new thread that is the worker `index`.
    fn play(&mut self, index: usize, f: impl FnOnce(&Worker) + Send + 'static) {
        let (scheduler, node) = (self.scheduler.clone(), index / self.workers_per_node);
        let thread = || with_worker(|worker| f(worker.unwrap()));
        self.threads
            .push(spawn(move || Worker::play(scheduler, node, index, thread)));
    }

    fn start(&mut self, index: usize) {
        self.start_busy(index, None);
    }

    fn start_busy(&mut self, index: usize, busy_until: Option<Signal>) {
        let turn = self.bell_turns[index / self.workers_per_node].clone();
        self.play(index, move |worker| {
            worker.work(&Bells { turn, busy_until })
        });
    }

    fn spawn_on(&self, node: usize, f: impl FnOnce() + Send + 'static) {
        spawn_on(&self.scheduler, node, f);
    }

    /// loom does not see into the urgent queue, which keeps a model of three threads small.
    fn spawn_urgent_on(&self, node: usize, f: impl FnOnce() + Send + 'static) {
        let label = open_on(&self.scheduler, node).with(Label::URGENT);
        self.scheduler.submit(Task::new(label, f));
    }

    fn join(self) {
        self.threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    }

    fn close_and_join(self) {
        self.scheduler.close(Vec::new());
        self.join();
    }

    /// Ends a model that is not about closing, without exploring that too.
    fn finish(self) {
        loom::skip_branch();
        self.close_and_join();
    }
}

fn open_on(scheduler: &Scheduler, node: usize) -> Label {
    scheduler.open(scheduler.label(Route::to(node)), 1)
}

fn spawn_on(scheduler: &Scheduler, node: usize, f: impl FnOnce() + Send + 'static) {
    scheduler.submit(Task::new(open_on(scheduler, node), f));
}
