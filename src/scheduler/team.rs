//! A job on its caller's stack that workers are invited to join: a call, or a loop.

use super::board::{Invitation, Need};
use super::context;
use super::frame::{Countdown, Frame};
use super::kin::Kin;
use super::ledger::Lineage;
use super::nudge::Nudges;
use super::panics::{self, FirstPanic};
use super::prefetch::{Lines, prepare_write};
use super::shared::Scheduler;
use super::sleep::Backlog;
use super::waiting;
use super::worker::Worker;
use crate::sync::atomic::{AtomicBool, AtomicU64, Ordering, fence};
use std::ptr;
use std::time::{Duration, Instant};

type TeamJob<'a> = dyn Fn(&Worker, &Team<'_>) + Sync + 'a;

#[repr(C, align(64))]
pub(crate) struct Team<'a> {
    /// First, so that an invitation's frame leads back to the team.
    frame: Frame,
    /// Whether `withdraw` was called. Relaxed: the fences there and in `post` order it.
    is_dismissed: AtomicBool,
    job: &'a TeamJob<'a>,
    scheduler: &'a Scheduler,
    lineage: Lineage,
    /// The `Kin` of the tasks that its envoys are for. Relaxed: the board's lock orders it.
    kin: AtomicU64,
    panic: FirstPanic,
    briefing: Lines,
}

#[inline]
fn extent<T: ?Sized>(value: &T) -> (usize, usize) {
    let start = ptr::from_ref(value).addr();
    (start, start + size_of_val(value))
}

impl Scheduler {
    /// Runs `lead`, which invites workers to run `job`, and waits for all who were invited and not
    /// withdrawn. A panic of either resurfaces here. `state` is what the job reads first, on the
    /// caller's stack.
    #[inline(always)]
    #[track_caller]
    pub fn team<S, R>(&self, state: &S, job: &TeamJob<'_>, lead: impl FnOnce(&Team<'_>) -> R) -> R {
        self.assert_not_forked();
        context::with(
            #[inline(always)]
            |context| {
                let mut team = Team {
                    frame: Frame::new(0, context.frame()),
                    is_dismissed: AtomicBool::new(false),
                    job,
                    scheduler: self,
                    lineage: self.caller_lineage(),
                    kin: AtomicU64::new(0),
                    panic: FirstPanic::default(),
                    briefing: Lines::default(),
                };
                let parts = [extent(&team), extent(job), extent(state)];
                let (start, end) = parts
                    .into_iter()
                    .fold(parts[0], |all, part| (all.0.min(part.0), all.1.max(part.1)));
                team.briefing = Lines::spanning(start, end);
                let result = panics::catch(|| lead(&team));
                if result.is_err() {
                    team.withdraw();
                }
                let mut nudges = Nudges::default();
                waiting::wait_for_frame(&team.frame, None, |waited| {
                    nudges.send_if_due(team.scheduler, &team.frame, waited);
                });
                team.panic.conclude(result)
            },
        )
    }

    /// Waits for `frame`. If workers that are themselves waiting hold it up on some node, as
    /// `is_stuck_on` tells, it asks them to run `envoy`.
    pub(super) fn wait_with_envoys(
        &self,
        frame: &Frame,
        deadline: Option<Instant>,
        kin: Kin,
        envoy: &(dyn Fn(&Worker) + Sync),
        mut is_stuck_on: impl FnMut(usize, Duration) -> bool,
    ) -> bool {
        self.team(frame, &|worker, _| envoy(worker), |team| {
            team.kin.store(kin.0, Ordering::Relaxed);
            let mut nudges = Nudges::default();
            let is_done = waiting::wait_for_frame(frame, deadline, |waited| {
                for (position, node) in self.nodes.iter().enumerate() {
                    if is_stuck_on(position, waited)
                        && (node.has_dozers() || Nudges::due(self, waited) != Nudges::None)
                        && !team.awaits(position)
                    {
                        team.post(position, 1, Need::Envoy);
                        nudges = Nudges::default();
                    }
                }
                nudges.send_if_due(team.scheduler, &team.frame, waited);
            });
            team.withdraw();
            is_done
        })
    }
}

impl Team<'_> {
    /// Has `seats` workers of `node` run the job.
    #[inline]
    pub fn invite(&self, node: usize, seats: usize) {
        let need = if context::is_inside() {
            Need::Inside
        } else {
            Need::Outside
        };
        self.post(node, seats, need);
    }

    /// As `invite`, for a leader that will do the work itself if nobody comes.
    #[inline]
    pub fn invite_helpers(&self, node: usize, seats: usize) {
        self.post(node, seats, Need::Optional);
    }

    #[inline]
    fn post(&self, node: usize, seats: usize, need: Need) {
        if seats == 0 {
            return;
        }
        self.frame.add(seats);
        let queues = &self.scheduler.nodes[node];
        queues.board.brief(self.briefing);
        queues.board.post(Invitation {
            frame: ptr::from_ref(self).cast(),
            seats: seats as u32,
            need,
        });
        self.scheduler.sleep.announce(node, Backlog::at_home(seats));
        // A member may have withdrawn before this invitation was there to be found.
        if self.is_dismissed() {
            self.withdraw();
        } else if need != Need::Outside && queues.has_dozers() {
            self.scheduler.wake_dozers(node);
        }
    }

    /// Takes back the seats that nobody has taken, so that a busy node does not hold the team up.
    pub fn withdraw(&self) {
        self.is_dismissed.store(true, Ordering::Relaxed);
        // Pairs with the fence in `Sleep::announce`: we see an invitation, or its sender sees the
        // dismissal.
        fence(Ordering::SeqCst);
        for node in &self.scheduler.nodes {
            while let Some(seats) = node
                .board
                .take(u32::MAX, |it| ptr::eq(it.frame, &self.frame))
            {
                // SAFETY: the seats are ours now. The team lives on: we are its leader, or seated.
                unsafe { Frame::release(&self.frame, seats.seats as usize) };
            }
        }
    }

    /// Whether no more members are wanted.
    #[inline]
    pub fn is_dismissed(&self) -> bool {
        self.is_dismissed.load(Ordering::Relaxed)
    }

    /// A hint from a member that is about to leave.
    #[inline]
    pub fn prepare_to_leave(&self) {
        prepare_write(&self.frame);
    }

    /// Whether an invitation to `node` is still open.
    pub(super) fn awaits(&self, node: usize) -> bool {
        self.scheduler.nodes[node]
            .board
            .need_of(&self.frame)
            .is_some()
    }

    /// Whether every member has left. Only the leader may ask.
    #[inline]
    pub(super) fn is_done(&self) -> bool {
        self.frame.is_done()
    }

    /// Runs the job on the leader, which is a worker.
    #[inline]
    pub fn take_part(&self, worker: &Worker) {
        // SAFETY: the leader holds no seat, and outlives this call.
        context::with(|context| unsafe { context.nest(&self.frame, 0, || self.run_job(worker)) });
    }

    /// Waits, as a member, for work that other members are doing.
    #[inline]
    pub fn wait_for(&self, countdown: &Countdown) {
        waiting::wait_for_part(&countdown.0, &self.frame);
    }

    #[inline]
    fn run_job(&self, worker: &Worker) {
        worker.teams.borrow_mut().push(&self.frame);
        if let Err(payload) = panics::catch(|| (self.job)(worker, self)) {
            self.panic.keep(payload);
        }
        worker.teams.borrow_mut().pop();
    }
}

impl Worker {
    /// Takes a seat in a team, and runs its job.
    #[inline]
    pub(super) fn serve(&self, seat: Invitation) {
        let job = || {
            // SAFETY: the frame starts a team, which the seat keeps alive until `nest` gives it up.
            let team = unsafe { &*seat.frame.cast::<Team<'_>>() };
            self.in_lineage(team.lineage, || team.run_job(self));
        };
        // SAFETY: the seat is one unit of the frame's work.
        context::with(|context| unsafe { context.nest(seat.frame, 1, job) });
    }

    /// Whether the tasks of an envoy might wait for a task that is on this thread's stack.
    pub(super) fn is_in_reach_of(&self, envoy: &Invitation) -> bool {
        // SAFETY: the frame starts a team, which the invitation's seats keep alive.
        let team = unsafe { &*envoy.frame.cast::<Team<'_>>() };
        let kin = Kin(team.kin.load(Ordering::Relaxed));
        self.joinable
            .borrow()
            .iter()
            .any(|&beneath| kin.may_wait_for(beneath))
    }

    pub(super) fn is_in(&self, invitation: &Invitation) -> bool {
        self.teams.borrow().contains(&invitation.frame)
    }
}
