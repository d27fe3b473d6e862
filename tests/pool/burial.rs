//! What must not land on top of a waiting task, and how deep the stack may get.

use crate::common::*;
use numa_pool::prelude::*;
use numa_pool::{Handle, Stealing};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

const TWO_NODES: Shape = Shape::new(2, 1, Stealing::Off);

/// A task on `node` that is waiting, for a while yet, for a blocking task.
fn loading(pool: &Arc<NumaPool>, node: usize) -> Handle<usize> {
    let (inner, has_begun) = (pool.clone(), Count::default());
    let begin = has_begun.raiser();
    let load = move || {
        begin();
        thread::sleep(Duration::from_millis(30));
        node
    };
    let handle = pool.submit_on(node, move || inner.spawn_blocking(load).join().unwrap());
    has_begun.wait_for(1);
    handle
}

#[test]
fn loops_scopes_and_calls_join_tasks_that_wait_for_blocking_ones() {
    TWO_NODES.check(|pool, _| {
        let (inner, loads) = (pool.clone(), [0, 1].map(|node| loading(pool, node)));
        let join_all = move || {
            let loads = loads.into_par_iter().across(&inner);
            loads.map(|load| load.join().unwrap()).sum::<usize>()
        };
        assert_eq!(pool.spawn_blocking(join_all).join().unwrap(), 1);

        pool.install_on(0, || {
            let load = loading(pool, 1);
            pool.scope(|s| s.spawn_on(1, |_| assert_eq!(load.join().unwrap(), 1)));
            let load = loading(pool, 1);
            assert_eq!(pool.install_on(1, || load.join().unwrap()), 1);
        });
    });
}

#[test]
fn a_worker_joins_the_far_end_of_a_long_chain_of_its_own() {
    for shape in [ONE_WORKER, Shape::new(2, 2, Stealing::Adaptive)] {
        shape.check(|pool, _| {
            let link = |before: Handle<usize>, _| pool.submit(move || before.join().unwrap() + 1);
            let last = pool.install(|| (0..30_000).fold(pool.submit(|| 0), link).join());
            assert_eq!(last.unwrap(), 30_000);
        });
    }
}

#[test]
fn scopes_nest_as_deep_as_in_rayon() {
    fn nest(pool: &NumaPool, left: usize, deepest: &Count) {
        match left {
            0 => deepest.raise(),
            _ => pool.scope(|s| s.spawn(|_| nest(pool, left - 1, deepest))),
        }
    }
    ONE_WORKER.check(|pool, _| {
        let deepest = Count::default();
        nest(pool, 1600, &deepest);
        assert_eq!(deepest.get(), 1);
    });
}
