//! The blocking lane.

use crate::common::*;
use numa_pool::{NumaPool, current_node, current_worker_index};
use std::collections::HashSet;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

fn capped(threads: usize) -> Arc<NumaPool> {
    Arc::new(
        ONE_WORKER
            .builder()
            .max_blocking_threads(threads)
            .build()
            .unwrap(),
    )
}

#[test]
fn blocking_tasks_all_run_at_once_and_never_on_a_worker() {
    on_shapes(
        |shape| shape.nodes == 2,
        |pool, _| {
            let (arrived, _blocked) = (Count::default(), Blocked::node(pool, 0));
            let submit = |_| {
                let arrived = arrived.clone();
                pool.spawn_blocking(move || {
                    arrived.meet(50);
                    (current_worker_index(), rayon::current_thread_index())
                })
            };
            pool.install_on(1, || {
                let handles: Vec<_> = (0..50).map(submit).collect();
                assert!(
                    handles
                        .into_iter()
                        .all(|it| it.join().unwrap() == (None, None))
                );
            });
        },
    );
}

#[test]
fn a_blocking_task_knows_the_node_it_was_given() {
    on_every_shape(|pool, _| {
        for node in pool.nodes() {
            assert_eq!(
                pool.spawn_blocking_on(node, current_node).join().unwrap(),
                Some(node)
            );
            assert_eq!(pool.spawn_blocking(current_node).join().unwrap(), None);
        }
    });
}

#[test]
fn the_cap_holds_and_the_surplus_can_be_cancelled() {
    watched("three threads", || {
        let (pool, arrived, fates) = (capped(3), Count::default(), Fates::default());
        let submit = |_| {
            let arrived = arrived.clone();
            pool.spawn_blocking(move || {
                arrived.meet(4);
                thread::current().id()
            })
        };
        let handles: Vec<_> = (0..20).map(submit).collect();
        arrived.wait_for(3);
        assert!(pool.spawn_blocking(fates.task()).cancel());
        let_workers_sleep();
        assert_eq!((arrived.get(), fates.dropped()), (3, 1));
        arrived.raise();
        let threads: HashSet<_> = handles.into_iter().map(|it| it.join().unwrap()).collect();
        assert_eq!(threads.len(), 3);
    });
}

#[test]
fn the_only_blocking_thread_can_join_a_blocking_child_and_survive_a_panic() {
    watched("one thread", || {
        let pool = capped(1);
        assert!(
            pool.spawn_blocking(|| fail("task"))
                .join()
                .unwrap_err()
                .is_panic()
        );
        let inner = pool.clone();
        let parent = pool.spawn_blocking(move || inner.spawn_blocking(|| 4).join().unwrap());
        assert_eq!(parent.join().unwrap(), 4);
        pool.wait();
    });
}

#[test]
fn a_full_lane_that_waits_for_workers_starts_the_tasks_that_they_join() {
    for threads in [1, 4] {
        watched(threads, move || {
            let (pool, all_queued) = (capped(threads), Count::default());
            let request = |number: usize| {
                let (inner, all_queued) = (pool.clone(), all_queued.clone());
                pool.spawn_blocking(move || {
                    all_queued.wait_for(1);
                    inner.install(|| inner.spawn_blocking(move || number).join().unwrap())
                })
            };
            let requests: Vec<_> = (0..20).map(request).collect();
            all_queued.raise();
            assert!(requests.into_iter().map(|it| it.join().unwrap()).eq(0..20));
        });
    }
}

#[test]
fn a_worker_that_joins_does_not_lift_the_limit_of_a_lane_at_work() {
    watched("a busy lane", || {
        let (pool, ended) = (capped(1), Count::default());
        let end = ended.raiser();
        drop(pool.spawn_blocking(move || {
            thread::sleep(Duration::from_millis(30));
            end();
        }));
        let second = pool.spawn_blocking(move || ended.get());
        assert_eq!(pool.install(|| second.join().unwrap()), 1);
    });
}

#[test]
fn no_task_is_lost_to_a_thread_that_is_retiring() {
    for keep_alive in [Duration::ZERO, Duration::from_micros(50), Duration::MAX] {
        watched(keep_alive, move || {
            let builder = ONE_WORKER.builder().max_blocking_threads(2);
            let pool = builder.blocking_keep_alive(keep_alive).build().unwrap();
            let mut rng = fastrand::Rng::with_seed(3);
            for number in 0..300 {
                spin(rng.u64(..150));
                assert_eq!(
                    block_on(pool.spawn_blocking(move || number)).unwrap(),
                    number
                );
            }
        });
    }
}

#[test]
fn blocking_tasks_call_a_waiting_worker_under_a_lock_that_they_share() {
    watched("a shared lock", || {
        let (pool, total) = (capped(512), Arc::new(std::sync::Mutex::new(0)));
        let add = |pool: Arc<NumaPool>, total: Arc<std::sync::Mutex<u32>>| {
            let mut total = total.lock().unwrap();
            let_workers_sleep();
            *total += pool.install(|| 1);
        };
        for _ in 0..10 {
            let [first, second] = [(); 2].map(|()| (pool.clone(), total.clone()));
            drop(pool.spawn_blocking(move || add(first.0, first.1)));
            let inner = pool.clone();
            let join = move || inner.spawn_blocking(move || add(second.0, second.1)).join();
            pool.submit(join).join().unwrap().unwrap();
        }
        pool.wait();
        assert_eq!(*total.lock().unwrap(), 20);
    });
}
