//! A node's invitations to join in a call or a loop, which can be withdrawn.

use super::frame::Frame;
use super::prefetch::Lines;
use crate::sync::ShortLock;
use crate::sync::atomic::{AtomicUsize, Ordering};
use smallvec::SmallVec;

/// How much an invitation needs a worker that is itself waiting for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// The sender is a worker that can do without help.
    Optional,
    /// The sender is an ordinary thread, which workers seldom wait for.
    Outside,
    /// A worker may be waiting for the sender.
    Inside,
    /// As `Inside`, for queued tasks that the sender waits for.
    Envoy,
}

#[derive(Clone, Copy)]
pub(super) struct Invitation {
    /// The frame at the start of a `Team`. Each seat is one unit of its work.
    pub frame: *const Frame,
    pub seats: u32,
    pub need: Need,
}

// SAFETY: a `Frame` is `Sync`, as is the team around it, and the seats keep both alive.
unsafe impl Send for Invitation {}

/// With the first invitations inline, posting or taking one moves a single cache line.
#[derive(Default)]
pub(super) struct Board {
    seats: AtomicUsize,
    /// The `Lines` that the last team will have a new member read. Relaxed: only a hint.
    briefing: AtomicUsize,
    invitations: ShortLock<SmallVec<[Invitation; 2]>>,
}

impl Board {
    #[inline]
    pub fn seats(&self) -> usize {
        // Relaxed: a hint, ordered where it matters by the fences in `sleep` and `Team::withdraw`.
        self.seats.load(Ordering::Relaxed)
    }

    /// Tells whoever takes the next invitation what to fetch.
    #[inline]
    pub fn brief(&self, lines: Lines) {
        self.briefing.store(lines.0, Ordering::Relaxed);
    }

    /// Starts to fetch what a new member will read, ahead of a `take`.
    #[inline]
    pub fn read_briefing(&self) {
        Lines(self.briefing.load(Ordering::Relaxed)).fetch();
    }

    #[inline]
    pub fn post(&self, invitation: Invitation) {
        let mut invitations = self.invitations.lock();
        invitations.push(invitation);
        self.set_seats(self.seats() + invitation.seats as usize);
    }

    /// Takes up to `most` seats of the oldest invitation that is `wanted`.
    #[inline]
    pub fn take(&self, most: u32, wanted: impl FnMut(&Invitation) -> bool) -> Option<Invitation> {
        if self.seats() == 0 {
            return None;
        }
        let mut invitations = self.invitations.lock();
        let at = invitations.iter().position(wanted)?;
        let mut taken = invitations[at];
        taken.seats = taken.seats.min(most);
        invitations[at].seats -= taken.seats;
        if invitations[at].seats == 0 {
            invitations.remove(at);
        }
        self.set_seats(self.seats() - taken.seats as usize);
        Some(taken)
    }

    /// The need of `frame`'s invitation, if seats of it are left.
    pub fn need_of(&self, frame: &Frame) -> Option<Need> {
        let invitations = (self.seats() > 0).then(|| self.invitations.lock())?;
        let own = invitations.iter().find(|it| std::ptr::eq(it.frame, frame));
        own.map(|invitation| invitation.need)
    }

    #[inline]
    fn set_seats(&self, seats: usize) {
        // Relaxed: written under the lock; see `seats` for its readers.
        self.seats.store(seats, Ordering::Relaxed);
    }
}
