//! Each benchmark starts some tasks and waits for them.

use crate::{POOL, last_node};
use divan::{Bencher, black_box};
use numa_pool::{Handle, NumaPool};

const COUNTS: [usize; 2] = [1, 10_000];

fn nothing() {
    black_box(());
}

fn each(bencher: Bencher, count: usize, start: impl Fn(&NumaPool)) {
    let pool = &*POOL;
    bencher.counter(count).bench_local(|| {
        (0..count).for_each(|_| start(pool));
        pool.wait();
    });
}

fn each_joined(bencher: Bencher, count: usize, submit: impl Fn(&NumaPool) -> Handle<()>) {
    let pool = &*POOL;
    bencher.counter(count).bench_local(|| {
        let handles = Vec::from_iter((0..count).map(|_| submit(pool)));
        handles
            .into_iter()
            .for_each(|handle| handle.join().unwrap());
    });
}

#[divan::bench(args = COUNTS)]
fn spawn(bencher: Bencher, count: usize) {
    each(bencher, count, |pool| pool.spawn(nothing));
}

#[divan::bench(args = COUNTS)]
fn spawn_on(bencher: Bencher, count: usize) {
    let node = last_node();
    each(bencher, count, |pool| pool.spawn_on(node, nothing));
}

#[divan::bench(args = COUNTS)]
fn spawn_six_words(bencher: Bencher, count: usize) {
    let captured = black_box([0u64; 6]);
    each(bencher, count, |pool| {
        pool.spawn(move || _ = black_box(captured))
    });
}

#[divan::bench(args = COUNTS)]
fn spawn_large_closure(bencher: Bencher, count: usize) {
    let captured = black_box([0u64; 16]);
    each(bencher, count, |pool| {
        pool.spawn(move || _ = black_box(captured))
    });
}

#[divan::bench(args = COUNTS)]
fn spawn_strict(bencher: Bencher, count: usize) {
    let node = last_node();
    each(bencher, count, |pool| {
        pool.task().on(node).strict().spawn(nothing)
    });
}

#[divan::bench(args = COUNTS)]
fn spawn_strict_urgent(bencher: Bencher, count: usize) {
    let node = last_node();
    each(bencher, count, |pool| {
        pool.task().on(node).strict().urgent().spawn(nothing)
    });
}

#[divan::bench(args = COUNTS)]
fn try_spawn(bencher: Bencher, count: usize) {
    each(bencher, count, |pool| {
        pool.task().try_spawn(nothing).unwrap()
    });
}

#[divan::bench(args = COUNTS)]
fn spawn_with_queue_limit(bencher: Bencher, count: usize) {
    let builder = NumaPool::builder().topology(POOL.topology().clone());
    let limited = builder.queue_limit(1024).build().unwrap();
    bencher.counter(count).bench_local(|| {
        (0..count).for_each(|_| limited.spawn(nothing));
        limited.wait();
    });
}

#[divan::bench(args = COUNTS)]
fn spawn_batch(bencher: Bencher, count: usize) {
    bencher.counter(count).bench(|| {
        POOL.task().spawn_batch((0..count).map(|_| nothing));
        POOL.wait();
    });
}

#[divan::bench(args = COUNTS)]
fn scope(bencher: Bencher, count: usize) {
    let run = || POOL.scope(|scope| (0..count).for_each(|_| scope.spawn(|_| nothing())));
    bencher.counter(count).bench(run);
}

#[divan::bench(args = COUNTS)]
fn scope_on_a_worker(bencher: Bencher, count: usize) {
    let run = || POOL.scope(|scope| (0..count).for_each(|_| scope.spawn(|_| nothing())));
    bencher.counter(count).bench(|| POOL.install(run));
}

#[divan::bench(args = COUNTS)]
fn submit_and_join(bencher: Bencher, count: usize) {
    each_joined(bencher, count, |pool| pool.submit(nothing));
}

#[divan::bench(args = COUNTS)]
fn submit_and_cancel(bencher: Bencher, count: usize) {
    each(bencher, count, |pool| _ = pool.submit(nothing).cancel());
}

#[divan::bench(args = [1, 100])]
fn spawn_blocking(bencher: Bencher, count: usize) {
    each_joined(bencher, count, |pool| pool.spawn_blocking(nothing));
}

#[divan::bench]
fn wait_for_nothing() {
    POOL.wait();
}
