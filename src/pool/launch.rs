//! Starting a pool's threads.

use super::NumaPool;
use super::lane::{Lane, LaneLimits};
use super::pins::Pins;
use crate::Error;
use crate::policy::Plan;
use crate::scheduler::{Scheduler, Settings, Worker, panics, with_worker};
use crate::topology::Topology;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::{env, io};

/// Enough for the crate's own code, which is all that a bell runs.
pub(super) const LEAST_STACK: usize = 256 << 10;

/// A wait takes more stack here than in rayon, whose workers have a quarter of this.
const WORKER_STACK: usize = 8 << 20;

type Hook = Arc<dyn Fn(usize) + Send + Sync>;
type Greeting = Result<(), Error>;

#[derive(Default)]
pub(super) struct ThreadSettings {
    pub stack_size: Option<usize>,
    pub name: Option<Box<dyn FnMut(usize) -> String>>,
    pub on_start: Option<Hook>,
    pub on_exit: Option<Hook>,
    pub require_pinning: bool,
}

/// On an error the unfinished pool is dropped like any other, which ends the threads it has.
pub(super) fn launch(
    topology: Topology,
    plan: Plan,
    mut settings: Settings,
    mut threads: ThreadSettings,
    limits: LaneLimits,
) -> Result<NumaPool, Error> {
    settings.worker_stack = threads.stack_size.unwrap_or_else(default_worker_stack);
    let pins = Arc::new(Pins::new(&plan));
    let scheduler = Scheduler::new(plan, settings);
    let lane = Lane::new(scheduler.clone(), pins.clone(), limits, threads.stack_size);
    let mut pool = NumaPool::without_threads(topology, scheduler, pins, lane);
    let (greet, greetings) = mpsc::channel();
    for node in 0..pool.scheduler.node_count() {
        let bell = start_bell(&mut pool, node, &greet)?;
        let workers = start_workers(&mut pool, node, bell, &mut threads, greet.clone())?;
        let workers = Arc::new(workers);
        pool.scheduler.attach_rayon(node, &workers);
        pool.rayon_pools.push(workers);
    }
    greetings
        .iter()
        .take(pool.threads.len())
        .collect::<Greeting>()?;
    Ok(pool)
}

fn start_bell(
    pool: &mut NumaPool,
    node: usize,
    greet: &mpsc::Sender<Greeting>,
) -> Result<ThreadPool, Error> {
    let name = format!("numa-{}-bell", pool.scheduler.plan.nodes[node].id);
    let spawn = |thread: ThreadBuilder| {
        let (pins, greet) = (pool.pins.clone(), greet.clone());
        let run = move || {
            pins.pin_bell(node);
            let _ = greet.send(Ok(()));
            thread.run();
        };
        pool.threads
            .push(spawn_thread(name.clone(), Some(LEAST_STACK), run)?);
        Ok(())
    };
    let bell = ThreadPoolBuilder::new()
        .num_threads(1)
        .spawn_handler(spawn)
        .build();
    bell.map_err(|error| Error::Spawn(io::Error::other(error)))
}

fn start_workers(
    pool: &mut NumaPool,
    node: usize,
    bell: ThreadPool,
    settings: &mut ThreadSettings,
    greet: mpsc::Sender<Greeting>,
) -> Result<ThreadPool, Error> {
    let (scheduler, pins) = (pool.scheduler.clone(), pool.pins.clone());
    let (workers, id) = (scheduler.workers_of(node), scheduler.plan.nodes[node].id);
    let first = workers.start;
    let (on_start, on_exit) = (settings.on_start.clone(), settings.on_exit.clone());
    let require_pinning = settings.require_pinning;
    let stack_size = scheduler.settings.worker_stack;
    // The loop runs here and not in a rayon job, which a waiting worker could steal.
    let start = move |local| {
        let worker = first + local;
        let pinned = pins
            .pin_worker(worker)
            .or_else(|source| match require_pinning {
                true => Err(Error::Pin { worker, source }),
                false => Ok(()),
            });
        let hooked = run_start_hook(on_start.as_ref(), worker);
        // The builder stops listening at the first failure.
        let _ = greet.send(pinned.and(hooked));
        with_worker(|worker| worker.expect("the thread began as a worker").work(&bell));
    };
    let spawn = |thread: ThreadBuilder| {
        let index = first + thread.index();
        let name = match &mut settings.name {
            Some(name) => name(index),
            None => format!("numa-{id}-{}", thread.index()),
        };
        let scheduler = pool.scheduler.clone();
        let run = move || Worker::play(scheduler, node, index, || thread.run());
        pool.threads
            .push(spawn_thread(name, Some(stack_size), run)?);
        Ok(())
    };
    ThreadPoolBuilder::new()
        .num_threads(workers.len())
        .start_handler(start)
        .exit_handler(move |local| on_exit.iter().for_each(|hook| hook(first + local)))
        .panic_handler(move |payload| scheduler.report_panic(payload))
        .spawn_handler(spawn)
        .build()
        .map_err(|error| Error::Spawn(io::Error::other(error)))
}

/// The variable raises it, as it does for every thread of the standard library.
fn default_worker_stack() -> usize {
    let asked = env::var("RUST_MIN_STACK")
        .ok()
        .and_then(|bytes| bytes.parse().ok());
    asked.unwrap_or(0).max(WORKER_STACK)
}

fn run_start_hook(hook: Option<&Hook>, worker: usize) -> Greeting {
    panics::catch(|| hook.iter().for_each(|hook| hook(worker))).map_err(|payload| {
        let message = panics::message(&*payload).to_owned();
        panics::discard(payload);
        Error::StartHook(message)
    })
}

pub(super) fn spawn_thread(
    name: String,
    stack_size: Option<usize>,
    run: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    // The standard library would panic at a NUL, where the kernel ends the name anyway.
    let name = name.split('\0').next().unwrap_or_default();
    let mut builder = thread::Builder::new().name(name.to_owned());
    if let Some(bytes) = stack_size {
        builder = builder.stack_size(bytes);
    }
    builder.spawn(run)
}
