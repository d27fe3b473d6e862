//! Spawning: every form runs each task once, where and when it was asked to.

use crate::common::*;
use numa_pool::prelude::*;
use std::sync::mpsc;
use std::thread;

#[test]
fn every_form_runs_each_task_once_from_many_threads() {
    on_every_shape(|pool, shape| {
        let fates = Fates::default();
        let spawn_all = || {
            for node in (0..shape.nodes).cycle().take(100) {
                pool.spawn(fates.task());
                pool.spawn_on(node, fates.task());
                pool.task().strict().spawn(fates.task());
                pool.task()
                    .on(node)
                    .urgent()
                    .try_spawn(fates.task())
                    .unwrap();
            }
            pool.task().spawn_batch((0..130).map(|_| fates.task()));
            pool.task().on(0).spawn_batch((0..70).map(|_| fates.task()));
            pool.task().spawn_batch((0..0).map(|_| fates.task()));
        };
        thread::scope(|threads| {
            (0..3).for_each(|_| drop(threads.spawn(spawn_all)));
            pool.on_each_node(|_| spawn_all());
        });
        pool.wait();
        let tasks = 600 * (3 + shape.nodes);
        assert_eq!((fates.spent(), pool.stats().tasks()), (tasks, tasks as u64));
    });
}

#[test]
fn closures_of_any_size_and_alignment_arrive_intact() {
    #[repr(align(256))]
    struct Aligned(u8);
    ONE_WORKER.check(|pool, _| {
        let (send, sums) = mpsc::channel();
        let (large, aligned, other) = ([3u8; 5000], Aligned(9), send.clone());
        pool.spawn(move || {
            send.send(large.iter().map(|&it| usize::from(it)).sum())
                .unwrap()
        });
        pool.spawn(move || {
            let aligned = std::hint::black_box(&aligned);
            other
                .send(usize::from(aligned.0) + std::ptr::from_ref(aligned).addr() % 256)
                .unwrap();
        });
        assert_eq!(Vec::from_iter(sums), [15_000, 9]);
        let (mut copy, aligned) = ([0; 5000], Aligned(1));
        let target = &mut copy;
        pool.scope(|s| s.spawn(move |_| *target = large.map(|it| it + { &aligned }.0)));
        assert_eq!(copy, [4; 5000]);
    });
}

/// Checks its own contents and alignment, and spends its token.
fn padded<const WORDS: usize>(fates: &Fates, fill: u128) -> impl FnOnce() + Send + use<WORDS> {
    let (words, token) = ([fill; WORDS], fates.token());
    move || {
        assert_eq!(std::hint::black_box(words), [fill; WORDS]);
        token.spend();
    }
}

#[test]
fn closures_of_any_size_share_memory_and_are_run_or_dropped_once() {
    for is_cancelled in [false, true] {
        watched(is_cancelled, move || {
            let (pool, fates) = (ONE_WORKER.pool(), Fates::default());
            let blocked = Blocked::pool(&pool);
            let spawn = |fill| {
                pool.spawn(padded::<2>(&fates, fill));
                pool.spawn(padded::<7>(&fates, fill));
                pool.spawn(padded::<35>(&fates, fill));
                pool.spawn(padded::<36>(&fates, fill));
            };
            // The tasks outlive the thread that queued them.
            std::thread::scope(|s| s.spawn(|| (0..50).for_each(spawn)).join().unwrap());
            if is_cancelled {
                let _ = pool.shutdown(numa_pool::Shutdown::Cancel, Some(std::time::Duration::ZERO));
            }
            drop(blocked);
            pool.scope(|s| {
                for task in (0..50).map(|fill| padded::<3>(&fates, fill)) {
                    s.spawn(|_| task());
                }
            });
            pool.wait();
            let dropped = 200 * usize::from(is_cancelled);
            assert_eq!((fates.spent(), fates.dropped()), (250 - dropped, dropped));
        });
    }
}

#[test]
fn one_worker_starts_tasks_in_the_order_given() {
    ONE_WORKER.check(|pool, _| {
        let (send, order) = mpsc::channel();
        let note = |number: usize| {
            let send = send.clone();
            move || send.send(number).unwrap()
        };
        let spawn_all = || {
            for first in (0..500).step_by(5) {
                pool.spawn(note(first));
                pool.spawn_on(0, note(first + 1));
                pool.task().strict().spawn(note(first + 2));
                pool.task().spawn_batch([note(first + 3)]);
                drop(pool.submit(note(first + 4)));
            }
        };
        let scope_all = || {
            pool.scope(|s| (0..500).map(note).for_each(|task| s.spawn(move |_| task())));
        };
        let check = |case: &str, spawn: &dyn Fn()| {
            spawn();
            pool.wait();
            assert_eq!(
                Vec::from_iter(order.try_iter()),
                Vec::from_iter(0..500),
                "{case}"
            );
        };
        check("from outside", &spawn_all);
        check("from threads in turn", &|| {
            let _blocked = Blocked::pool(pool);
            for first in (0..500).step_by(20) {
                let spawn = || (first..first + 20).for_each(|it| pool.spawn(note(it)));
                thread::scope(|threads| drop(threads.spawn(spawn)));
            }
        });
        check("in a scope", &scope_all);
        check("in a scope on the worker", &|| pool.install(scope_all));
        check("handles on the worker", &|| {
            pool.install(|| (0..500).for_each(|it| drop(pool.submit(note(it)))));
        });
        check("from the worker", &|| {
            pool.install(|| (0..500).for_each(|it| pool.spawn(note(it))));
        });
    });
}

#[test]
fn strict_tasks_wait_for_their_node() {
    on_every_shape(|pool, shape| {
        let (node, blocked) = (shape.last(), Blocked::node(pool, shape.last()));
        let strict = pool.task().on(node).strict();
        let submit = |_| [strict.submit(here), strict.urgent().submit(here)];
        let handles: Vec<_> = (0..20).flat_map(submit).collect();
        pool.scope(|s| {
            s.spawn_strict_on(node, |_| assert_eq!(here(), node));
            let_workers_sleep();
            assert!(!handles.iter().any(|handle| handle.is_finished()));
            drop(blocked);
        });
        handles
            .into_iter()
            .for_each(|handle| assert_eq!(handle.join().unwrap(), node));
    });
}

#[test]
fn urgent_tasks_overtake_a_backlog_without_starving_it() {
    ONE_WORKER.check(|pool, _| {
        let ((send, order), blocked) = (mpsc::channel(), Blocked::pool(pool));
        for (task, is_urgent) in [(pool.task(), false), (pool.task().urgent(), true)] {
            for send in vec![send.clone(); 200] {
                task.spawn(move || send.send(is_urgent).unwrap());
            }
        }
        drop((send, blocked));
        let order = Vec::from_iter(order);
        let ordinary = order[..200].iter().filter(|&&is_urgent| !is_urgent).count();
        assert!(order[0] && (11..=12).contains(&ordinary), "{order:?}");
    });
}

#[test]
fn tasks_without_a_preference_reach_every_node() {
    on_shapes(
        |shape| !shape.steals(),
        |pool, shape| {
            let spawn_all = || (0..10 * shape.threads()).for_each(|_| pool.spawn(|| ()));
            spawn_all();
            pool.install_on(0, spawn_all);
            pool.wait();
            for node in pool.stats().nodes {
                assert_eq!((node.tasks, node.preferred), (20 * shape.workers as u64, 0));
            }
        },
    );
}

#[test]
fn rayon_calls_in_a_task_stay_on_its_node() {
    on_every_shape(|pool, shape| {
        let task = move || {
            let node = here();
            assert_eq!(rayon::current_num_threads(), shape.workers);
            assert!((0..500).into_par_iter().all(|_| here() == node));
        };
        (0..20).for_each(|_| pool.spawn(task));
        pool.wait();
    });
}
