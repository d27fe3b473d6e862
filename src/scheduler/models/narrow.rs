//! A waiting worker serves the calls that others wait for, and frames wake their waiters.

use super::Machine;
use crate::scheduler::context::{self, Guest};
use crate::scheduler::ledger::Lineage;
use crate::scheduler::{Countdown, Scheduler, Team, Worker, waiting};
use crate::sync::thread::{Plain, explore, spawn};
use std::sync::Arc;

fn wait_for(countdown: &Countdown) {
    assert!(waiting::wait_for_frame(&countdown.0, None, |_| {}));
}

/// Runs `f` as a thread that workers may be waiting for.
fn as_insider(scheduler: &Scheduler, f: impl FnOnce()) {
    let guest = Guest {
        lineage: Lineage::OUTSIDE,
        node: None,
    };
    context::as_guest(scheduler, guest, f);
}

#[test]
fn the_last_finisher_wakes_the_waiter_who_sees_all_their_writes() {
    explore(4, || {
        let shared = Arc::new((Countdown::new(2), [Plain::default(), Plain::default()]));
        for finisher in 0..2 {
            let shared = shared.clone();
            spawn(move || {
                shared.1[finisher].raise();
                shared.0.finish(1);
            });
        }
        wait_for(&shared.0);
        assert!(shared.1.iter().all(|written| written.get() == 1));
    });
}

#[test]
fn a_call_wakes_a_dozing_worker() {
    explore(4, || {
        let (mut machine, countdown) = (Machine::new(1, 1), Arc::new(Countdown::new(1)));
        let awaited = countdown.clone();
        machine.play(0, move |_| wait_for(&awaited));
        let written = Plain::default();
        as_insider(&machine.scheduler, || {
            machine.scheduler.call(0, || written.raise())
        });
        assert_eq!(written.get(), 1);
        countdown.finish(1);
        machine.join();
    });
}

#[test]
fn a_withdrawn_invitation_is_either_served_in_full_or_never() {
    explore(3, || {
        let mut machine = Machine::new(1, 1);
        machine.start(0);
        let (scheduler, visits) = (&machine.scheduler, Plain::default());
        scheduler.team(&visits, &|_, _| visits.raise(), |team| {
            team.invite(0, 1);
            team.withdraw();
        });
        // loom reports this write if the worker can still be at its own.
        visits.raise();
        assert_eq!(scheduler.nodes[0].board.seats(), 0);
        machine.finish();
    });
}

#[test]
fn a_member_withdraws_an_invitation_that_is_being_posted_to_a_busy_node() {
    explore(3, || {
        let mut machine = Machine::new(2, 1);
        machine.start(0);
        let job = |_: &Worker, team: &Team<'_>| team.withdraw();
        machine.scheduler.team(&(), &job, |team| {
            (0..2).for_each(|node| team.invite(node, 1))
        });
        machine.finish();
    });
}
