//! Threads, descriptors and forks, each in a process of its own.

use crate::system::child::isolated;
use crate::system::kernel::threads;
use crate::{HOUR, assert_dropped, next, pool};
use numa_pool::Event;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

#[test]
fn one_thread_starts_when_needed_and_leaves_nothing_behind() {
    isolated(|| {
        let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let (before, pool) = ((threads().len(), descriptors()), pool(2, 1));
        let workers = threads().len();
        pool.when_set(&Event::new()).once(|_| {}).unwrap();
        assert_eq!((threads().len(), descriptors()), (workers, before.1));
        for _ in 0..100 {
            pool.after(HOUR).once(|_| {}).unwrap();
        }
        assert_eq!(threads().len(), workers + 1);
        drop(pool);
        assert_eq!(descriptors(), before.1);
        // A joined thread stays listed for a moment.
        while threads().len() > before.0 {
            std::thread::yield_now();
        }
    });
}

#[test]
fn running_out_of_descriptors_is_an_error_that_passes() {
    isolated(|| {
        let (pool, (ours, mut theirs)) = (pool(1, 1), UnixStream::pair().unwrap());
        let limit = libc::rlimit {
            rlim_cur: 64,
            rlim_max: 64,
        };
        // SAFETY: `limit` is readable.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        let hoard = || Vec::from_iter(std::iter::from_fn(|| theirs.try_clone().ok()));
        let (ours, (send, fired)) = (Arc::new(ours), mpsc::channel());
        let register = move || {
            let send = send.clone();
            let wait = pool
                .when_readable(ours.clone())
                .once(move |_| send.send(()).unwrap());
            wait.map(drop).map_err(|error| error.raw_os_error())
        };
        // First there is none for the poller, and then none for a second wait's copy.
        for _ in 0..2 {
            let all = hoard();
            assert_eq!(register(), Err(Some(libc::EMFILE)));
            drop(all);
            assert_eq!(register(), Ok(()));
        }
        theirs.write_all(b"x").unwrap();
        (0..2).for_each(|_| next(&fired));
        drop(register);
        assert_dropped(&fired);
    });
}

#[test]
fn a_forked_child_cannot_disturb_its_parents_waits() {
    isolated(|| {
        let (pool, (ours, mut theirs)) = (pool(2, 1), UnixStream::pair().unwrap());
        let (event, (send, fired)) = (Event::new(), mpsc::channel());
        let timer = send.clone();
        let wait = pool
            .when_readable(ours)
            .once(move |_| send.send("socket").unwrap())
            .unwrap();
        pool.when_set(&event).once(|_| {}).unwrap();
        // SAFETY: the C library keeps malloc usable in a child.
        let child = unsafe { libc::fork() };
        assert!(child >= 0);
        if child == 0 {
            // SAFETY: alarm takes no pointer.
            unsafe { libc::alarm(30) };
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                assert!(catch_unwind(|| pool.after(HOUR).once(|_| {})).is_err());
                assert!(!wait.cancel());
                event.set();
                drop((pool, wait, event));
            }));
            // SAFETY: this skips the test harness, which belongs to the parent.
            unsafe { libc::_exit(i32::from(outcome.is_err())) };
        }
        let mut status = -1;
        // SAFETY: `status` is writable.
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        assert_eq!(status, 0);
        pool.after(Duration::ZERO)
            .once(move |_| timer.send("timer").unwrap())
            .unwrap();
        assert_eq!(next(&fired), "timer");
        theirs.write_all(b"x").unwrap();
        assert_eq!(next(&fired), "socket");
    });
}
