//! Dropping a pool.

use crate::common::*;
use numa_pool::NumaPool;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

/// A pool, and the count of its workers that have ended.
fn counted(shape: Shape) -> (NumaPool, Count) {
    let exits = Count::default();
    let exited = exits.raiser();
    (
        shape
            .builder()
            .exit_handler(move |_| exited())
            .build()
            .unwrap(),
        exits,
    )
}

fn respawn(pool: Arc<NumaPool>, fates: Fates, left: usize) {
    if left > 0 {
        let (inner, token) = (pool.clone(), fates.token());
        pool.spawn(move || {
            token.spend();
            respawn(inner, fates, left - 1);
        });
    }
}

#[test]
fn drop_runs_everything_queued_and_ends_every_worker() {
    for_every_shape(|shape| {
        let ((pool, exits), fates) = (counted(shape), Fates::default());
        let blocked = Blocked::pool(&pool);
        for _ in 0..100 {
            pool.spawn(fates.task());
            pool.task()
                .on(shape.last())
                .strict()
                .urgent()
                .spawn(fates.task());
            drop(pool.submit(fates.task()));
            let job = fates.task();
            pool.spawn(move || rayon::spawn(job));
        }
        let task = fates.task();
        drop(pool.spawn_blocking(move || {
            let_workers_sleep();
            task();
        }));
        drop((blocked, pool));
        assert_eq!((fates.spent(), exits.get()), (401, shape.threads()));
    });
}

#[test]
fn tasks_that_spawn_on_keep_running_until_the_last_drops_the_pool() {
    for_every_shape(|shape| {
        let ((pool, exits), fates) = (counted(shape), Fates::default());
        let (blocked, pool) = (Blocked::pool(&pool), Arc::new(pool));
        (0..4).for_each(|_| respawn(pool.clone(), fates.clone(), 100));
        drop((pool, blocked));
        exits.wait_for(shape.threads());
        assert_eq!(fates.spent(), 400);
    });
}

#[test]
fn a_pool_dropped_on_its_own_thread_still_runs_its_queue() {
    for_every_shape(|shape| {
        for place in 0..4 {
            let ((pool, exits), fates) = (counted(shape), Fates::default());
            let (pool, is_last) = (Arc::new(pool), Count::default());
            let (last, wait, queue) = (pool.clone(), is_last.clone(), fates.clone());
            let finish = move || {
                wait.wait_for(1);
                (0..50).for_each(|_| last.spawn(queue.task()));
                drop(Arc::into_inner(last).expect("the last reference"));
            };
            match place {
                0 => pool.spawn(finish),
                1 => drop(pool.submit(finish)),
                2 => drop(pool.spawn_blocking(finish)),
                _ => pool.rayon_pool(0).spawn(finish),
            }
            drop(pool);
            is_last.raise();
            exits.wait_for(shape.threads());
            assert_eq!(fates.spent(), 50);
        }
    });
}

#[test]
fn a_pool_can_live_and_die_on_another_pools_worker() {
    on_every_shape(|outer, shape| {
        let ran = Count::default();
        outer.install_on(0, || {
            let (inner, exits) = counted(shape);
            let (outer, raise) = (outer.clone(), ran.raiser());
            inner.spawn(move || outer.install_on(0, raise));
            drop(inner);
            assert_eq!((ran.get(), exits.get()), (1, shape.threads()));
        });
    });
}

#[test]
fn a_hundred_pools_start_and_end_at_any_stage_of_falling_asleep() {
    watched("100 lifetimes", || {
        let (mut rng, shapes) = (fastrand::Rng::with_seed(1), Vec::from_iter(Shape::all()));
        for &shape in shapes.iter().cycle().take(100) {
            let ((pool, exits), fates) = (counted(shape), Fates::default());
            (0..rng.usize(..3)).for_each(|_| pool.spawn(fates.task()));
            spin(rng.u64(..200));
            drop(pool);
            assert_eq!(
                (fates.spent(), exits.get()),
                (fates.made(), shape.threads())
            );
        }
    });
}

#[test]
fn a_task_can_drop_its_pool_on_another_pools_worker_and_go_on() {
    for is_blocking in [false, true] {
        watched(is_blocking, move || {
            let ((pool, exits), other) = (counted(ONE_WORKER), ONE_WORKER.pool());
            let (pool, is_last_owner, ran) = (Arc::new(pool), Count::default(), Count::default());
            let (owner, is_last, job) = (pool.clone(), is_last_owner.clone(), ran.raiser());
            let task = move || {
                is_last.wait_for(1);
                other.install(move || drop(owner));
                rayon::spawn(job);
            };
            match is_blocking {
                true => drop(pool.spawn_blocking(task)),
                false => pool.spawn(task),
            }
            drop(pool);
            is_last_owner.raise();
            exits.wait_for(1);
            ran.wait_for(1);
        });
    }
}

#[test]
fn a_worker_that_drops_a_pool_serves_the_calls_of_its_rayon_jobs() {
    ONE_WORKER.check(|outer, _| {
        let (called, back) = (Count::default(), outer.clone());
        let call = called.raiser();
        outer.install(|| {
            let inner = ONE_WORKER.pool();
            inner.install(|| rayon::spawn(move || back.install(call)));
        });
        assert_eq!(called.get(), 1);
    });
}

#[test]
fn a_thread_local_of_a_blocking_thread_can_be_the_last_owner() {
    thread_local!(static OWNER: Cell<Option<Arc<NumaPool>>> = const { Cell::new(None) });
    watched("a thread-local", || {
        let (exits, is_last_owner) = (Count::default(), Count::default());
        let exited = exits.raiser();
        let builder = ONE_WORKER.builder().exit_handler(move |_| exited());
        let pool = Arc::new(builder.blocking_keep_alive(Duration::ZERO).build().unwrap());
        let (owner, is_last) = (pool.clone(), is_last_owner.clone());
        drop(pool.spawn_blocking(move || {
            OWNER.set(Some(owner));
            is_last.wait_for(1);
        }));
        drop(pool);
        is_last_owner.raise();
        exits.wait_for(1);
        // Time for a thread that joins itself to abort the process.
        let_workers_sleep();
    });
}
