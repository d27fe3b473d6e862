//! The builder's settings.

use crate::common::*;
use numa_pool::{Error, NumaPool, NumaPoolBuilder, Topology, current_worker_index};
use std::sync::mpsc;
use std::thread;

fn two_by_four() -> NumaPoolBuilder {
    NumaPool::builder().topology(Topology::synthetic(2, 4))
}

#[test]
fn the_last_thread_count_given_is_the_one_used() {
    watched("counts", || {
        let workers = |builder: NumaPoolBuilder| {
            builder
                .build()
                .unwrap()
                .on_each_node(|_| rayon::current_num_threads())
        };
        assert_eq!(
            workers(two_by_four().num_threads(2).threads_per_node(3)),
            [3, 3]
        );
        assert_eq!(
            workers(two_by_four().threads_per_node(3).num_threads(4)),
            [2, 2]
        );
        assert_eq!(
            workers(two_by_four().threads_per_node(5).oversubscribe(true)),
            [5, 5]
        );
    });
}

#[test]
fn zero_threads_and_a_zero_stack_mean_what_they_do_in_rayon() {
    watched("zeros", || {
        let builder = two_by_four().threads_per_node(1).num_threads(0);
        let pool = builder.stack_size(0).build().unwrap();
        assert_eq!(pool.num_threads(), 8);
        assert_eq!(pool.spawn_blocking(|| 1).join().unwrap(), 1);
    });
}

#[test]
fn bad_settings_are_errors() {
    let error = two_by_four().threads_per_node(5).build().unwrap_err();
    assert!(matches!(
        error,
        Error::TooManyThreads {
            requested: 5,
            available: 4
        }
    ));
    for (builder, name) in [
        (two_by_four().queue_limit(0), "queue_limit"),
        (
            two_by_four().max_blocking_threads(0),
            "max_blocking_threads",
        ),
        (two_by_four().threads_per_node(0), ""),
    ] {
        let error = builder.build().unwrap_err();
        assert!(
            error.is_invalid_input() && error.to_string().contains(name),
            "{error}"
        );
    }
}

#[test]
fn workers_are_named() {
    watched("names", || {
        let names = |builder: NumaPoolBuilder| {
            let pool = builder.threads_per_node(2).build().unwrap();
            let name =
                |_: rayon::BroadcastContext<'_>| thread::current().name().unwrap().to_owned();
            pool.on_each_node(|_| rayon::broadcast(name)).concat()
        };
        assert_eq!(
            names(two_by_four()),
            ["numa-0-0", "numa-0-1", "numa-1-0", "numa-1-1"]
        );
        let own = two_by_four().thread_name(|index| format!("w{index}\0hidden"));
        assert_eq!(names(own), ["w0", "w1", "w2", "w3"]);
    });
}

#[test]
fn the_stack_size_applies_to_workers_and_blocking_threads() {
    #[inline(never)]
    fn use_four_megabytes() -> usize {
        let buffer = [1u8; 4 << 20];
        std::hint::black_box(&buffer).len()
    }
    watched("stacks", || {
        let pool = ONE_WORKER.builder().stack_size(16 << 20).build().unwrap();
        assert_eq!(pool.install(use_four_megabytes), 4 << 20);
        assert_eq!(
            pool.spawn_blocking(use_four_megabytes).join().unwrap(),
            4 << 20
        );
    });
}

#[test]
fn hooks_run_on_each_worker_before_build_and_drop_return() {
    for_every_shape(|shape| {
        let (send, heard) = mpsc::channel();
        let hook = move |index| send.send((index, current_worker_index())).unwrap();
        let pool = shape
            .builder()
            .start_handler(hook.clone())
            .exit_handler(hook)
            .build()
            .unwrap();
        let assert_heard_all = || {
            let mut heard = Vec::from_iter(heard.try_iter());
            heard.sort();
            assert_eq!(
                heard,
                Vec::from_iter((0..shape.threads()).map(|it| (it, Some(it))))
            );
        };
        assert_heard_all();
        drop(pool);
        assert_heard_all();
    });
}

#[test]
fn a_panicking_start_hook_is_an_error_and_ends_every_worker() {
    for_every_shape(|shape| {
        for failing in [0, shape.threads() - 1] {
            let exits = Count::default();
            let (exited, hook) = (exits.raiser(), move |index| {
                if index == failing {
                    fail("hook");
                }
            });
            let built = shape
                .builder()
                .start_handler(hook)
                .exit_handler(move |_| exited())
                .build();
            assert!(matches!(built, Err(Error::StartHook(message)) if message == "hook"));
            assert_eq!(exits.get(), shape.threads());
        }
    });
}

#[test]
fn a_panicking_exit_hook_goes_to_the_panic_handler() {
    for_every_shape(|shape| {
        let panics = Count::default();
        let heard = panics.raiser();
        drop(
            shape
                .builder()
                .exit_handler(|_| fail("hook"))
                .panic_handler(move |_| heard())
                .build(),
        );
        assert_eq!(panics.get(), shape.threads());
    });
}

#[test]
fn a_panicking_thread_name_leaves_no_worker_behind() {
    for_every_shape(|shape| {
        let exits = Count::default();
        let (exited, name) = (exits.raiser(), move |index| {
            if index == shape.threads() - 1 {
                fail("name");
            }
            String::new()
        });
        let builder = shape
            .builder()
            .thread_name(name)
            .exit_handler(move |_| exited());
        assert_eq!(panic_of(|| builder.build()), "name");
        assert_eq!(exits.get(), shape.threads() - 1);
    });
}

#[test]
fn settings_are_read_as_people_type_them_and_printed_as_they_are_read() {
    use numa_pool::{NodeId, Pinning, Stealing};

    assert_eq!(" Nearest\r\n".parse().ok(), Some(Stealing::Nearest));
    assert_eq!(Pinning::Cpu.to_string(), "cpu");
    let error = "core".parse::<Pinning>().unwrap_err().to_string();
    assert!(error.contains("`core`") && error.contains("`node`, `cpu`, `off`"));
    let read: (Pinning, NodeId) = serde_json::from_str(r#"["off", 8]"#).unwrap();
    assert_eq!(read, (Pinning::Off, 8.into()));
}

#[test]
fn an_error_gives_its_cause_once() {
    let error = Topology::from_sysfs("no such folder").unwrap_err();
    assert!(error.to_string().contains("no such folder"));
    assert!(std::error::Error::source(&error).is_none());
}
