use crate::{AGAIN, HOUR, assert_dropped, next, occupy, pool, within_limit};
use numa_pool::{Event, Fired};
use std::ops::ControlFlow;
use std::sync::mpsc;
use std::time::{Duration, Instant};

#[test]
fn no_timer_fires_early_or_is_held_up_by_a_later_one() {
    within_limit(|| {
        let (pool, (send, fired)) = (pool(2, 1), mpsc::channel());
        let distant = [HOUR, Duration::MAX].map(|delay| pool.after(delay).once(|_| {}).unwrap());
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5 {
            for _ in 0..50 {
                let (send, delay) = (send.clone(), Duration::from_micros(random.u64(..5000)));
                let due = Instant::now() + delay;
                let report = move |why| send.send((why, Instant::now() >= due)).unwrap();
                pool.after(delay).once(report).unwrap();
            }
            (0..50).for_each(|_| assert_eq!(next(&fired), (Fired::TimedOut, true)));
        }
        assert!(distant.iter().all(|wait| wait.cancel()));
    });
}

#[test]
fn a_repeating_timer_runs_until_it_breaks() {
    within_limit(|| {
        let (pool, (send, ticks), mut tick) = (pool(2, 1), mpsc::channel(), 0);
        let count = move |_| {
            tick += 1;
            send.send(tick).unwrap();
            if tick < 20 {
                AGAIN
            } else {
                ControlFlow::Break(())
            }
        };
        pool.after(Duration::from_micros(100))
            .repeat(count)
            .unwrap();
        (1..=20).for_each(|tick| assert_eq!(next(&ticks), tick));
        assert_dropped(&ticks);
    });
}

#[test]
fn an_event_that_beats_its_timeout_fires_alone() {
    within_limit(|| {
        let (pool, event, (send, fired)) = (pool(1, 1), Event::new(), mpsc::channel());
        pool.when_set(&event)
            .timeout(HOUR)
            .once(move |why| send.send(why).unwrap())
            .unwrap();
        event.set();
        assert_eq!(next(&fired), Fired::Ready);
        assert_dropped(&fired);
    });
}

#[test]
fn a_set_is_not_lost_behind_a_queued_timeout() {
    within_limit(|| {
        let (pool, event, (send, fired)) = (pool(1, 1), Event::new(), mpsc::channel());
        let release = occupy(&pool);
        let wait = pool.when_set(&event).timeout(Duration::ZERO);
        wait.once(move |why| send.send(why).unwrap()).unwrap();
        while pool.stats().nodes[0].queued == 0 {
            std::thread::yield_now();
        }
        event.set();
        drop(release);
        assert_eq!(next(&fired), Fired::Ready);
    });
}

#[test]
fn the_shorter_of_a_delay_and_a_timeout_holds() {
    let (pool, (send, fired)) = (pool(1, 1), mpsc::channel());
    for (delay, timeout) in [(Duration::ZERO, HOUR), (HOUR, Duration::ZERO)] {
        let (wait, send) = (pool.after(delay).timeout(timeout), send.clone());
        wait.once(move |why| send.send(why).unwrap()).unwrap();
        assert_eq!(next(&fired), Fired::TimedOut);
    }
}
