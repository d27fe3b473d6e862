//! Repeating an invitation as a rayon job.
//!
//! A worker that waits inside rayon, for another pool perhaps, sees nothing else.

use super::board::{Invitation, Need};
use super::context;
use super::frame::Frame;
use super::narrow::{STRANDED, UNSEEN_STALL};
use super::shared::Scheduler;
use super::waiting::LAST_RESORT;
use super::worker::Worker;
use std::time::Duration;

/// How far one waiter has gone.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Nudges {
    #[default]
    None,
    Asked,
    /// Even a worker on which the envoy might deadlock is to take it.
    Insisted,
}

impl Nudges {
    /// How far a waiter may go that has `waited` so long.
    pub fn due(scheduler: &Scheduler, waited: Duration) -> Nudges {
        let is_of_another_pool =
            || rayon::current_thread_index().is_some() && !scheduler.is_own_thread();
        let is_likely =
            || context::is_inside() && (scheduler.is_rayon_lent() || is_of_another_pool());
        match waited {
            _ if waited >= UNSEEN_STALL => Nudges::Insisted,
            _ if waited >= LAST_RESORT || (waited >= STRANDED && is_likely()) => Nudges::Asked,
            _ => Nudges::None,
        }
    }

    /// Repeats the open invitations of the team at `frame`, if it has `waited` long enough.
    #[cold]
    pub fn send_if_due(&mut self, scheduler: &Scheduler, frame: &Frame, waited: Duration) {
        let due = Nudges::due(scheduler, waited);
        if due <= *self {
            return;
        }
        *self = due;
        let address = Frame::address(Some(frame));
        let answer = move |worker: Option<&Worker>| {
            worker.into_iter().for_each(|it| it.answer(address, due))
        };
        for node in &scheduler.nodes {
            if node
                .board
                .need_of(frame)
                .is_some_and(|need| need != Need::Optional)
                && let Some(pool) = node.rayon.get().and_then(|pool| pool.upgrade())
            {
                pool.spawn(move || context::with_worker(answer));
            }
        }
    }
}

impl Worker {
    fn answer(&self, address: usize, nudge: Nudges) {
        // The team may be long gone, and another have its address.
        let is_wanted = |invitation: &Invitation| {
            invitation.frame.addr() == address
                && !self.is_in(invitation)
                && match invitation.need {
                    Need::Optional => false,
                    Need::Envoy => nudge == Nudges::Insisted || !self.is_in_reach_of(invitation),
                    Need::Inside | Need::Outside => true,
                }
        };
        if let Some(seat) = self.home().board.take(1, is_wanted) {
            self.serve(seat);
        }
    }
}
