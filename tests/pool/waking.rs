//! No kind of work starves another, and none is slept through.

use crate::common::*;
use numa_pool::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Keeps a task in the queue of `node` until `stop`.
pub fn flood(pool: Arc<NumaPool>, node: usize, urgent: bool, stop: Arc<AtomicBool>) {
    if !stop.load(SeqCst) {
        let (inner, task) = (pool.clone(), pool.task().on(node));
        let task = if urgent { task.urgent() } else { task };
        task.spawn(move || {
            // There are more workers than CPUs, and the test's own thread needs one too.
            std::thread::yield_now();
            flood(inner, node, urgent, stop);
        });
    }
}

fn stream_rayon_jobs(stop: Arc<AtomicBool>) {
    if !stop.load(SeqCst) {
        std::thread::yield_now();
        rayon::spawn(move || stream_rayon_jobs(stop));
    }
}

/// Every way to start work on `node`, each waited for.
fn use_every_entrance(pool: &NumaPool, node: usize, shape: Shape) {
    let sum = pool.install_on(node, || (0..100).into_par_iter().sum::<u32>());
    assert_eq!(sum, 4950);
    assert_eq!(
        pool.install_on(node, || rayon::broadcast(|_| ())).len(),
        shape.workers
    );
    assert_eq!(pool.rayon_pool(node).install(here), node);
    assert_eq!(pool.submit_on(node, || 1).join().unwrap(), 1);
    assert_eq!(
        pool.task().on(node).strict().submit(here).join().unwrap(),
        node
    );
    assert_eq!((0..100).into_par_iter().across(pool).sum::<u32>(), 4950);
    let ran = Count::default();
    pool.scope(|s| s.spawn_on(node, |_| ran.raise()));
    pool.install_on(0, || {
        pool.scope(|s| s.spawn_strict_on(node, |_| ran.raise()))
    });
    assert_eq!(ran.get(), 2);
}

#[test]
fn everything_progresses_under_a_flood_of_tasks() {
    on_every_shape(|pool, shape| {
        for urgent in [false, true] {
            let stop = Arc::new(AtomicBool::new(false));
            for chain in 0..4 * shape.threads() {
                flood(pool.clone(), chain % shape.nodes, urgent, stop.clone());
            }
            use_every_entrance(pool, shape.last(), shape);
            stop.store(true, SeqCst);
            pool.wait();
        }
    });
}

#[test]
fn tasks_and_calls_progress_under_a_stream_of_rayon_jobs() {
    on_every_shape(|pool, shape| {
        let stop = Arc::new(AtomicBool::new(false));
        pool.on_each_node(|_| rayon::broadcast(|_| stream_rayon_jobs(stop.clone())));
        let ran = Count::default();
        for node in pool.nodes() {
            assert_eq!(pool.submit_on(node, || 1).join().unwrap(), 1);
            pool.install_on(node, ran.raiser());
            pool.spawn_on(node, ran.raiser());
        }
        pool.wait();
        stop.store(true, SeqCst);
        assert_eq!(ran.get(), 2 * shape.nodes);
    });
}

#[test]
fn a_rayon_loop_reaches_every_sleeping_worker_of_its_node() {
    on_every_shape(|pool, shape| {
        for node in 0..shape.nodes {
            let_workers_sleep();
            let arrived = Count::default();
            let items = (0..shape.workers).into_par_iter().with_max_len(1);
            pool.install_on(node, || items.for_each(|_| arrived.meet(shape.workers)));
        }
    });
}

#[test]
fn as_many_tasks_as_workers_wake_them_all() {
    on_every_shape(|pool, shape| {
        let parties = if shape.steals() {
            shape.threads()
        } else {
            shape.workers
        };
        for round in 0..12 {
            let_workers_sleep();
            let arrived = Count::default();
            let tasks = (0..parties).map(move |_| {
                let arrived = arrived.clone();
                move || arrived.meet(parties)
            });
            let inner = pool.clone();
            match round % 4 {
                0 => tasks.for_each(|task| pool.spawn_on(0, task)),
                1 => pool.task().on(0).spawn_batch(tasks),
                2 => pool.spawn_on(0, move || tasks.for_each(|task| inner.spawn_on(0, task))),
                _ => pool.install_on(0, || {
                    pool.scope(|s| tasks.for_each(|task| s.spawn_on(0, move |_| task())));
                }),
            }
            pool.wait();
        }
    });
}

/// Sends single tasks at the moments when workers are going to sleep.
fn send_jittered(pool: &NumaPool, shape: Shape) {
    let mut rng = fastrand::Rng::with_seed(shape.threads() as u64);
    for round in 0..400 {
        spin(rng.u64(..80));
        let node = rng.usize(..shape.nodes);
        // Waiting outside the library, so that none of its timers can hide a lost wake-up.
        let ran = Count::default();
        match round % 3 {
            0 => pool.spawn_on(node, ran.raiser()),
            1 => pool.task().on(node).strict().spawn(ran.raiser()),
            _ => block_on(pool.submit_on(node, ran.raiser())).unwrap(),
        }
        ran.wait_for(1);
    }
}

#[test]
fn jittered_tasks_lose_no_wake_up() {
    on_every_shape(|pool, shape| send_jittered(pool, shape));
}

#[test]
fn jittered_tasks_lose_no_wake_up_to_a_worker_that_is_busy_with_a_rayon_job() {
    on_shapes(
        |shape| shape.workers > 1,
        |pool, shape| {
            let_workers_sleep();
            let (stuck, released) = (Count::default(), Count::default());
            for job in 0..shape.nodes * (shape.workers - 1) {
                let (stuck, released) = (stuck.clone(), released.clone());
                pool.rayon_pool(job % shape.nodes).spawn(move || {
                    stuck.raise();
                    released.wait_for(1);
                });
            }
            stuck.wait_for(shape.nodes * (shape.workers - 1));
            send_jittered(pool, shape);
            released.raise();
        },
    );
}

#[test]
fn a_task_behind_a_blocked_node_is_stolen_by_a_sleeping_one() {
    on_shapes(Shape::steals, |pool, shape| {
        for node in 0..shape.nodes {
            let _blocked = Blocked::node(pool, node);
            let_workers_sleep();
            assert_ne!(block_on(pool.submit_on(node, here)).unwrap(), node);
            let_workers_sleep();
            assert_ne!(
                block_on(pool.task().on(node).urgent().submit(here)).unwrap(),
                node
            );
        }
    });
}

#[test]
fn a_task_is_stolen_from_a_node_whose_sleepers_are_stuck_in_rayon_jobs() {
    on_shapes(Shape::steals, |pool, shape| {
        let_workers_sleep();
        let (stuck, released) = (Count::default(), Count::default());
        let (raise, wait) = (stuck.raiser(), released.clone());
        pool.rayon_pool(0).spawn_broadcast(move |_| {
            raise();
            wait.wait_for(1);
        });
        stuck.wait_for(shape.workers);
        assert_ne!(block_on(pool.submit_on(0, here)).unwrap(), 0);
        released.raise();
    });
}

#[test]
fn a_child_runs_while_its_parent_blocks() {
    on_shapes(
        |shape| shape.steals() || shape.workers > 1,
        |pool, _| {
            let_workers_sleep();
            let (ran, inner) = (Count::default(), pool.clone());
            let parent = pool.submit_on(0, move || {
                let_workers_sleep();
                inner.spawn_on(here(), ran.raiser());
                ran.wait_for(1);
                drop(inner.submit_on(here(), ran.raiser()));
                ran.wait_for(2);
            });
            parent.join().unwrap();
        },
    );
}

#[test]
fn a_rayon_job_waits_for_few_tasks_if_they_are_long() {
    ONE_WORKER.check(|pool, _| {
        let (ran, (send, seen)) = (Count::default(), std::sync::mpsc::channel());
        pool.task().spawn_batch((0..30).map(|task| {
            let (ran, send) = (ran.clone(), send.clone());
            move || {
                std::thread::sleep(std::time::Duration::from_millis(2));
                ran.raise();
                if task == 10 {
                    rayon::spawn(move || send.send(ran.get()).unwrap());
                }
            }
        }));
        assert_eq!(seen.recv(), Ok(11));
    });
}
