//! Registered waits. Every wait in here has a time limit.

mod cancel;
#[cfg(unix)]
mod descriptors;
mod ending;
mod events;
#[cfg(all(target_os = "linux", not(numa_pool_portable)))]
mod process;
mod timers;

#[cfg(all(target_os = "linux", not(numa_pool_portable)))]
#[path = "../common/system/mod.rs"]
mod system;

use numa_pool::{NumaPool, Topology};
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(30);
const HOUR: Duration = Duration::from_secs(3600);
const AGAIN: ControlFlow<()> = ControlFlow::Continue(());

fn pool(nodes: usize, workers: usize) -> NumaPool {
    NumaPool::builder()
        .topology(Topology::synthetic(nodes, workers))
        .build()
        .unwrap()
}

fn within_limit(test: impl FnOnce() + Send + 'static) {
    let (alive, ended) = mpsc::channel::<()>();
    let thread = std::thread::spawn(move || {
        let _alive = alive;
        test();
    });
    assert_dropped(&ended);
    thread.join().unwrap();
}

#[track_caller]
fn next<T>(receiver: &Receiver<T>) -> T {
    receiver.recv_timeout(LIMIT).unwrap()
}

/// The sender goes without another word.
#[track_caller]
fn assert_dropped<T>(receiver: &Receiver<T>) {
    assert_eq!(
        receiver.recv_timeout(LIMIT).err(),
        Some(RecvTimeoutError::Disconnected)
    );
}

/// Occupies a worker of node 0 until the result is dropped.
fn occupy(pool: &NumaPool) -> Sender<()> {
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel());
    pool.task().on(0).strict().spawn(move || {
        started.send(()).unwrap();
        assert_dropped(&released);
    });
    next(&has_started);
    release
}
