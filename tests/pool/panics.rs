//! Where panics go, and that they cost the pool nothing.

use crate::common::*;
use numa_pool::prelude::*;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};

/// Every worker is alive, and no stale panic is waiting.
fn assert_whole(pool: &NumaPool, shape: Shape) {
    drop(Blocked::pool(pool));
    pool.wait();
    let workers = pool.on_each_node(|_| rayon::broadcast(|_| ()).len());
    assert_eq!(workers, vec![shape.workers; shape.nodes]);
}

/// A payload whose drop panics, with such a payload again so many times.
struct Bomb(u32);

impl Drop for Bomb {
    fn drop(&mut self) {
        match self.0 {
            0 => fail("bomb"),
            left => throw(left - 1),
        }
    }
}

fn throw(fuse: u32) {
    panic::resume_unwind(Box::new(Bomb(fuse)));
}

fn assert_throws(f: impl FnOnce()) {
    let payload = panic::catch_unwind(AssertUnwindSafe(f)).unwrap_err();
    // Leaking the box as well would show up as the library's leak.
    std::mem::forget(*payload.downcast::<Bomb>().unwrap());
}

#[test]
fn a_panic_resurfaces_from_the_next_wait_only() {
    on_every_shape(|pool, shape| {
        let ran = Count::default();
        for _ in 0..20 {
            pool.spawn(|| fail("task"));
            pool.spawn(ran.raiser());
        }
        assert_eq!(panic_of(|| pool.wait()), "task");
        assert_eq!(ran.get(), 20);
        assert_whole(pool, shape);
    });
}

#[test]
fn the_handler_gets_every_panic_that_has_no_other_taker() {
    for_every_shape(|shape| {
        let (send, heard) = mpsc::channel();
        let handler = move |payload: Box<dyn std::any::Any + Send>| {
            send.send(*payload.downcast::<&str>().unwrap()).unwrap();
        };
        let pool = shape.builder().panic_handler(handler).build().unwrap();
        let blocked = Blocked::pool(&pool);
        pool.spawn(|| fail("spawned"));
        drop(pool.submit(|| fail("detached")));
        drop(blocked);
        let late = [
            pool.submit(|| fail("late")),
            pool.spawn_blocking(|| fail("late blocking")),
        ];
        until(|| late.iter().all(|handle| handle.is_finished()));
        drop(late);
        pool.install(|| rayon::spawn(|| fail("rayon job")));
        assert!(
            pool.submit(|| fail("joined"))
                .join()
                .unwrap_err()
                .is_panic()
        );
        assert_eq!(panic_of(|| pool.install(|| fail("call"))), "call");
        assert_eq!(
            panic_of(|| pool.scope(|s| s.spawn(|_| fail("scoped")))),
            "scoped"
        );
        assert_whole(&pool, shape);
        drop(pool);
        let mut heard: Vec<_> = heard.iter().collect();
        heard.sort();
        assert_eq!(
            heard,
            ["detached", "late", "late blocking", "rayon job", "spawned"]
        );
    });
}

#[test]
fn a_panic_of_the_handler_resurfaces_from_wait() {
    for_every_shape(|shape| {
        let pool = shape
            .builder()
            .panic_handler(|_| fail("handler"))
            .build()
            .unwrap();
        pool.spawn(|| fail("task"));
        assert_eq!(panic_of(|| pool.wait()), "handler");
        assert_whole(&pool, shape);
    });
}

#[test]
fn payloads_whose_drop_panics_leave_the_pool_whole() {
    on_every_shape(|pool, shape| {
        (0..8).for_each(|task| pool.spawn(move || throw(task % 2)));
        assert_throws(|| pool.wait());
        assert_throws(|| pool.scope(|s| (0..8).for_each(|_| s.spawn(|_| throw(1)))));
        assert_throws(|| {
            pool.scope(|s| {
                s.spawn(|_| throw(1));
                throw(0);
            })
        });
        assert_throws(|| drop(pool.on_each_node(|_| throw(1))));
        assert_throws(|| (0..100).into_par_iter().across(pool).for_each(|_| throw(1)));
        assert_whole(pool, shape);
    });
}

#[test]
fn a_result_whose_drop_panics_is_reported_like_a_task() {
    on_every_shape(|pool, shape| {
        let blocked = Blocked::pool(pool);
        drop(pool.submit(|| Bomb(0)));
        drop(blocked);
        assert_eq!(panic_of(|| pool.wait()), "bomb");
        assert_whole(pool, shape);
    });
}

#[test]
fn a_closure_whose_drop_panics_can_be_cancelled() {
    ONE_WORKER.check(|pool, shape| {
        let (blocked, bomb) = (Blocked::pool(pool), Bomb(0));
        let handle = pool.submit(move || drop(bomb));
        assert!(handle.cancel());
        assert!(handle.join().unwrap_err().is_panic());
        drop(blocked);
        assert_whole(pool, shape);
    });
}

#[test]
fn a_pool_can_be_dropped_with_an_unseen_payload_whose_drop_panics() {
    for_every_shape(|shape| {
        let (exits, pool) = (Count::default(), shape.builder().build().unwrap());
        pool.spawn(|| throw(1));
        drop(pool);

        let exited = exits.raiser();
        let pool = Arc::new(
            shape
                .builder()
                .exit_handler(move |_| exited())
                .build()
                .unwrap(),
        );
        pool.spawn(|| throw(1));
        let (last, released) = (pool.clone(), Blocked::pool(&pool));
        pool.spawn(move || drop(last));
        drop((pool, released));
        exits.wait_for(shape.threads());
    });
}

#[test]
fn a_failed_handle_can_be_dropped_under_a_lock_that_the_handler_takes() {
    watched("a shared lock", || {
        let heard = Arc::new(std::sync::Mutex::new(0));
        let count = heard.clone();
        let handler = move |_| *count.lock().unwrap() += 1;
        let pool = ONE_WORKER.builder().panic_handler(handler).build().unwrap();
        let failed = pool.submit(|| fail("task"));
        pool.wait();
        let held = heard.lock().unwrap();
        drop(failed);
        drop(held);
        pool.wait();
        assert_eq!(*heard.lock().unwrap(), 1);
    });
}
