//! Waits that pass through a plain rayon pool.

use crate::common::*;
use numa_pool::Stealing;
use numa_pool::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::Arc;

const SMALL: Shape = Shape::new(2, 2, Stealing::Adaptive);

fn plain() -> Arc<ThreadPool> {
    Arc::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap())
}

#[test]
fn many_jobs_of_a_plain_pool_call_in_and_are_called_back() {
    SMALL.check(|pool, _| {
        let plain = plain();
        let there_and_back = |item| pool.install(|| plain.install(|| item));
        let sum = plain.install(|| (0..200).into_par_iter().map(there_and_back).sum::<u32>());
        assert_eq!(sum, 19_900);
    });
}

#[test]
fn tasks_join_their_children_from_inside_a_plain_pool() {
    for shape in [ONE_WORKER, SMALL] {
        shape.check(|pool, shape| {
            let plain = plain();
            for _ in 0..5 {
                let all_running = Count::default();
                let parent = |_| {
                    let (inner, plain, running) =
                        (pool.clone(), plain.clone(), all_running.clone());
                    pool.submit(move || {
                        running.meet(shape.threads());
                        let child = inner.submit(|| 1);
                        plain.install(|| child.join().unwrap())
                    })
                };
                let parents: Vec<_> = (0..shape.threads()).map(parent).collect();
                assert!(parents.into_iter().all(|it| it.join().unwrap() == 1));
            }
        });
    }
}

#[test]
fn a_worker_runs_the_scope_that_it_waits_for_through_a_plain_pool() {
    ONE_WORKER.check(|pool, _| {
        let (plain, ran) = (plain(), Count::default());
        for _ in 0..200 {
            pool.install(|| plain.install(|| pool.scope(|s| s.spawn(|_| ran.raise()))));
        }
        assert_eq!(ran.get(), 200);
    });
}
