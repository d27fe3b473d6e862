//! A seeded soak: random pools, and from every kind of thread a random mix of every public call.
//!
//! It goes on until it has reached each of `SOAK_SECONDS`, `SOAK_TASKS` and `SOAK_POOLS`. The pools
//! have the seeds `SOAK_SEED`, `SOAK_SEED + 1` and so on. A seed fixes the calls, not their timing.

mod calls;
#[path = "../common/mod.rs"]
mod common;
mod data;
mod lifetime;
mod waits;

use common::{setting, watched};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// Memory that may stay allocated for good, in the caches of long-lived threads.
const TOLERATED_GROWTH: usize = 1 << 20;

#[global_allocator]
static HEAP: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, usize::MAX);

#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    pools: u64,
    ran: u64,
    cancelled: u64,
    panicked: u64,
}

/// The kernel's lines on this process's memory and threads, where there are such.
fn footprint() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let lines = status
        .lines()
        .filter(|it| it.starts_with("VmRSS") || it.starts_with("Threads"));
    Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ")
}

#[test]
fn soak() {
    let time = Duration::from_secs(setting("SOAK_SECONDS").unwrap_or(0));
    let tasks = setting("SOAK_TASKS").unwrap_or(0);
    let pools = setting("SOAK_POOLS").unwrap_or(20).max(1);
    let first_seed = setting("SOAK_SEED").unwrap_or(0);
    let (began, mut reported) = (Instant::now(), Instant::now());
    let (mut totals, mut settled_heap) = (Totals::default(), 0);
    let report = |totals: Totals| {
        let (seconds, heap) = (began.elapsed().as_secs(), HEAP.allocated() >> 10);
        println!("{seconds} s: {totals:?}, heap {heap} KiB, {}", footprint());
    };
    while began.elapsed() < time || totals.ran < tasks || totals.pools < pools {
        let (seed, (send, outcome)) = (first_seed + totals.pools, mpsc::channel());
        let case = format!("SOAK_SEED={seed} SOAK_POOLS=1");
        watched(case, move || send.send(lifetime::live(seed)).unwrap());
        let (fates, panicked) = outcome.recv().unwrap();
        totals.pools += 1;
        totals.ran += fates.spent() as u64;
        totals.cancelled += fates.dropped() as u64;
        totals.panicked += panicked as u64;
        if totals.pools <= 10 {
            settled_heap = HEAP.allocated();
        }
        if reported.elapsed() > Duration::from_secs(10) {
            report(totals);
            reported = Instant::now();
        }
    }
    report(totals);
    // A pool that was dropped on its own thread may still be ending.
    watched(
        "the heap returning to its size after ten pools",
        move || {
            common::until(|| HEAP.allocated() <= settled_heap + TOLERATED_GROWTH);
        },
    );
}
