//! How any thread waits: it spins briefly, then parks, and serves what it must meanwhile.

use super::frame::Frame;
use super::narrow::Narrow;
use super::pause::Pause;
use super::shelf::Search;
use super::{context, guests};
use crate::sync::per_thread;
use crate::sync::thread::{self, Thread};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

/// How long a waiter spins before it parks.
const SPIN: Duration = Duration::from_micros(50);
/// After this long, a waiter takes the steps that risk running unrelated code on top of its own.
pub(super) const LAST_RESORT: Duration = Duration::from_secs(1);

struct Unparker(Thread);

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn own_waker() -> Waker {
    let new = || Waker::from(Arc::new(Unparker(thread::current())));
    per_thread!(static WAKER: std::cell::OnceCell<Waker> = const { std::cell::OnceCell::new() });
    // A pool may be dropped by the destructor of another thread-local.
    let cached = WAKER.try_with(|waker| waker.get_or_init(new).clone());
    cached.unwrap_or_else(|_| new())
}

/// What a wait is for.
trait Goal {
    fn frame(&self) -> Option<&Frame>;
    /// A cheap check, for spinning.
    fn is_reached(&mut self) -> bool;
    /// The check before parking. If it fails, `waker` is woken when it may succeed.
    fn subscribe(&mut self, waker: &Waker, waited: Duration) -> bool;
    /// Whether a worker of a plain rayon pool may run that pool's jobs meanwhile.
    fn admits_foreign_jobs(&self) -> bool {
        true
    }
}

struct FrameGoal<'a, E>(&'a Frame, E);

impl<E: FnMut(Duration)> Goal for FrameGoal<'_, E> {
    fn frame(&self) -> Option<&Frame> {
        Some(self.0)
    }

    #[inline]
    fn is_reached(&mut self) -> bool {
        self.0.is_done()
    }

    fn subscribe(&mut self, waker: &Waker, waited: Duration) -> bool {
        (self.1)(waited);
        self.0.subscribe(waker)
    }
}

/// A part of a team's work, waited for by a member that may help with the rest.
struct PartGoal<'a> {
    part: &'a Frame,
    whole: &'a Frame,
}

impl Goal for PartGoal<'_> {
    fn frame(&self) -> Option<&Frame> {
        Some(self.whole)
    }

    fn is_reached(&mut self) -> bool {
        self.part.is_done()
    }

    fn subscribe(&mut self, waker: &Waker, _: Duration) -> bool {
        self.part.subscribe(waker)
    }
}

struct Condition<F> {
    is_met: F,
    waker: Waker,
    admits_foreign_jobs: bool,
}

impl<F> Condition<F> {
    fn new(is_met: F) -> Condition<F> {
        Condition {
            is_met,
            waker: own_waker(),
            admits_foreign_jobs: true,
        }
    }
}

impl<F: FnMut(&Waker) -> bool> Goal for Condition<F> {
    fn frame(&self) -> Option<&Frame> {
        None
    }

    fn is_reached(&mut self) -> bool {
        (self.is_met)(&self.waker)
    }

    fn subscribe(&mut self, waker: &Waker, _: Duration) -> bool {
        (self.is_met)(waker)
    }

    fn admits_foreign_jobs(&self) -> bool {
        self.admits_foreign_jobs
    }
}

/// Waits until `part` is done, helping with any work of `whole`.
#[inline]
pub(super) fn wait_for_part(part: &Frame, whole: &Frame) {
    if !part.is_done() {
        wait(&mut PartGoal { part, whole }, None);
    }
}

/// Waits until `frame` is done, or returns false at `deadline`. Before each time it parks, it
/// calls `escalate` with the time since anything last happened.
#[inline]
pub(super) fn wait_for_frame(
    frame: &Frame,
    deadline: Option<Instant>,
    escalate: impl FnMut(Duration),
) -> bool {
    frame.is_done() || wait(&mut FrameGoal(frame, escalate), deadline)
}

/// Waits until `is_met`, which registers the waker if it is not. It is also polled now and then.
pub(super) fn wait_until(deadline: Option<Instant>, is_met: impl FnMut(&Waker) -> bool) -> bool {
    wait(&mut Condition::new(is_met), deadline)
}

/// As `wait_until`, in a call that users take for a plain block, and may hold any lock across.
pub(crate) fn wait_aloof(is_met: impl FnMut(&Waker) -> bool) {
    let mut condition = Condition::new(is_met);
    condition.admits_foreign_jobs = false;
    wait(&mut condition, None);
}

fn wait(goal: &mut dyn Goal, deadline: Option<Instant>) -> bool {
    context::with(|context| {
        let depth = context.wait_depth.get() + 1;
        context::replacing(&context.wait_depth, depth, || {
            context::with_worker(|worker| {
                let narrow = worker.map(|worker| Narrow { worker, depth });
                loop {
                    if spin(goal, narrow, deadline) {
                        return true;
                    } else if let Some(reached) = park(goal, narrow, depth, deadline) {
                        return reached;
                    }
                }
            })
        })
    })
}

fn is_past(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

fn spin(goal: &mut dyn Goal, narrow: Option<Narrow>, deadline: Option<Instant>) -> bool {
    let mut pause = Pause::new();
    while !goal.is_reached() {
        let help = |narrow: Narrow| {
            narrow.help(goal.frame(), Search::Quick, pause.count(), Duration::ZERO)
        };
        if is_past(deadline) {
            return false;
        } else if narrow.is_some_and(help) {
            pause = Pause::new();
        } else if pause.once() >= SPIN {
            return false;
        }
    }
    true
}

/// Returns whether the goal was reached in time, or nothing if there was work to do.
fn park(
    goal: &mut dyn Goal,
    narrow: Option<Narrow>,
    depth: u32,
    deadline: Option<Instant>,
) -> Option<bool> {
    let (waker, began) = (own_waker(), Instant::now());
    let is_foreign = context::is_foreign() && goal.admits_foreign_jobs();
    if is_foreign && depth == 1 {
        context::with(|context| context.visitor.arrive());
    }
    loop {
        // A model must take the same steps however slowly it runs.
        let waited = if cfg!(loom) {
            Duration::ZERO
        } else {
            began.elapsed()
        };
        if goal.subscribe(&waker, waited) {
            return Some(true);
        } else if is_past(deadline) {
            return Some(false);
        }
        let help = |narrow: Narrow| narrow.help(goal.frame(), Search::Thorough, u32::MAX, waited);
        if narrow.is_some_and(help) {
            return None;
        }
        if is_foreign && context::with(|context| context.visitor.run_job(depth, waited)) {
            continue;
        }
        // Nothing wakes a parked thread for rayon's jobs or for a descendant's tasks, so it polls.
        let mut nap = match context::is_inside() {
            true => (waited / 4).clamp(Duration::from_micros(50), Duration::from_millis(5)),
            false => (waited / 4).clamp(Duration::from_millis(5), Duration::from_millis(250)),
        };
        if let Some(deadline) = deadline {
            nap = nap.min(deadline.saturating_duration_since(Instant::now()));
        }
        match narrow {
            Some(narrow) => narrow.doze(goal.frame(), nap)?,
            None => guests::while_parked(goal.frame(), || thread::park_timeout(nap)),
        }
    }
}
