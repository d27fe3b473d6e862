use crate::{AGAIN, assert_dropped, next, occupy, pool, within_limit};
use numa_pool::{Event, Wait};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, OnceLock, mpsc};
use std::time::Duration;

#[test]
fn an_armed_or_queued_callback_is_dropped_at_once_and_never_runs() {
    within_limit(|| {
        let (pool, event, token) = (pool(1, 1), Event::new(), Arc::new(()));
        let release = occupy(&pool);
        for is_queued in [false, true] {
            let held = token.clone();
            let wait = pool
                .when_set(&event)
                .once(move |_| panic!("{held:?} ran"))
                .unwrap();
            if is_queued {
                event.set();
            }
            assert!(wait.cancel() && wait.is_finished() && !wait.cancel());
            assert_eq!(Arc::strong_count(&token), 1);
        }
        drop(release);
        pool.wait();
    });
}

#[test]
fn nothing_runs_after_a_cancel_that_races_with_firing() {
    within_limit(|| {
        let (pool, mut random) = (pool(2, 2), fastrand::Rng::with_seed(9));
        for round in 0..3000 {
            let (event, is_cancelled) = (Event::new(), Arc::new(AtomicBool::new(false)));
            let runs = Arc::new(AtomicUsize::new(0));
            let shared = (is_cancelled.clone(), runs.clone(), event.clone());
            let run = move |_| {
                shared.1.fetch_add(1, SeqCst);
                shared.2.set();
                assert!(!shared.0.load(SeqCst));
            };
            let (repeats, is_timed) = (round % 2 == 0, round % 4 < 2);
            let wait = if is_timed {
                pool.after(Duration::ZERO)
            } else {
                pool.when_set(&event)
            };
            let wait = match repeats {
                true => wait.repeat(move |why| {
                    run(why);
                    AGAIN
                }),
                false => wait.once(run),
            };
            event.set();
            (0..random.usize(..3000)).for_each(|_| std::hint::spin_loop());
            let prevented = wait.unwrap().cancel();
            is_cancelled.store(true, SeqCst);
            assert_eq!(prevented, repeats || runs.load(SeqCst) == 0);
            assert_eq!(Arc::strong_count(&runs), 1);
        }
        pool.wait();
    });
}

#[test]
fn a_callback_can_cancel_itself_though_it_is_due_again() {
    within_limit(|| {
        let (pool, event, (send, results)) = (pool(2, 1), Event::new(), mpsc::channel());
        let own = Arc::new(OnceLock::<Wait>::new());
        let shared = (own.clone(), event.clone());
        let stop = move |_| {
            shared.1.set();
            send.send(shared.0.wait().cancel()).unwrap();
            shared.1.set();
            AGAIN
        };
        own.set(pool.when_set(&event).repeat(stop).unwrap())
            .unwrap();
        event.set();
        assert!(next(&results));
        assert_dropped(&results);
    });
}

#[test]
fn two_running_callbacks_can_cancel_each_other() {
    within_limit(|| {
        let (pool, event) = (pool(2, 1), Event::new());
        let shared = Arc::new((OnceLock::<[Wait; 2]>::new(), Barrier::new(2)));
        let waits = [0, 1].map(|node| {
            let shared = shared.clone();
            let cancel_other = move |_| {
                shared.1.wait();
                assert!(shared.0.wait()[1 - node].cancel());
                shared.1.wait();
                AGAIN
            };
            pool.when_set(&event)
                .on(node)
                .strict()
                .repeat(cancel_other)
                .unwrap()
        });
        shared.0.set(waits).unwrap();
        event.set();
        pool.wait();
        assert!(shared.0.wait().iter().all(Wait::is_finished));
    });
}

#[test]
fn dropping_a_callback_may_cancel_its_own_wait() {
    struct CancelOnDrop(Arc<OnceLock<Wait>>);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            assert!(!self.0.wait().cancel());
        }
    }
    within_limit(|| {
        for ending in ["cancel", "fire", "drop"] {
            let (pool, event, own) = (pool(1, 1), Event::new(), Arc::new(OnceLock::new()));
            let guard = CancelOnDrop(own.clone());
            own.set(pool.when_set(&event).once(move |_| drop(guard)).unwrap())
                .unwrap();
            match ending {
                "cancel" => assert!(own.wait().cancel()),
                "fire" => event.set(),
                _ => {}
            }
            pool.wait();
            drop(pool);
            assert_eq!(Arc::strong_count(&own), 1);
        }
    });
}

#[test]
fn a_worker_of_another_pool_serves_the_callback_that_it_cancels() {
    within_limit(|| {
        let (pool, other, event) = (pool(1, 1), Arc::new(pool(1, 1)), Event::new());
        let (is_running, called) = (Arc::new(Barrier::new(2)), Arc::new(AtomicBool::new(false)));
        let shared = (is_running.clone(), other.clone(), called.clone());
        let callback = move |_| {
            shared.0.wait();
            shared.1.install(|| shared.2.store(true, SeqCst));
        };
        let wait = pool.when_set(&event).once(callback).unwrap();
        event.set();
        other.install(|| {
            is_running.wait();
            wait.cancel();
            assert!(called.load(SeqCst));
        });
    });
}
