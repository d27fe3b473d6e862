//! How deep a worker's stack may get.

use crate::common::*;
use numa_pool::prelude::*;
use numa_pool::{Handle, Stealing};
use std::sync::{Arc, Mutex};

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

#[test]
fn a_short_chain_is_joined_without_its_siblings() {
    ONE_WORKER.check(|pool, _| {
        let total = Arc::new(Mutex::new(0));
        let sibling = pool.install(|| {
            let (mut held, total) = (total.lock().unwrap(), total.clone());
            let sibling = pool.submit(move || *total.lock().unwrap());
            let link = |before: Handle<usize>, _| pool.submit(move || before.join().unwrap() + 1);
            *held = (0..200).fold(pool.submit(|| 0), link).join().unwrap();
            sibling
        });
        assert_eq!(sibling.join().unwrap(), 200);
    });
}
