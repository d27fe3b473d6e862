//! What a worker does between running out of work and finding more.

use super::pause::Pause;
use super::shared::Scheduler;
use super::taking::Job;
use super::theft::Theft;
use super::worker::Worker;
use rayon::Yield;
use std::time::Duration;

/// How long a worker looks for work before it sleeps.
const SPIN: Duration = Duration::from_micros(20);
/// How long a thief sleeps when there is work that its policy declines.
const NAP: Duration = Duration::from_millis(1);
/// How long the last of several workers sleeps outside rayon. A sibling may be running a job from
/// `rayon::spawn` unseen, and need it.
const DOOR_SHIFT: Duration = Duration::from_millis(if cfg!(loom) { 1 << 30 } else { 10 });
/// A lookout that is its node's only idle worker looks for rayon jobs once in so many attempts.
const ATTEMPTS_PER_RAYON_LOOK: u32 = 8;

/// The thread that listens to a node's bell.
pub(crate) trait BellThread {
    /// Blocks the caller while the thread runs `listen`. As soon as it has released the caller,
    /// the thread runs what that returned.
    fn run<F: FnOnce() + Send + 'static>(&self, listen: impl FnOnce() -> F + Send);
}

impl BellThread for rayon::ThreadPool {
    fn run<F: FnOnce() + Send + 'static>(&self, listen: impl FnOnce() -> F + Send) {
        self.install(|| rayon::spawn(listen()));
    }
}

/// The pool has ended.
pub(super) struct Closed;

/// Whether others rely on this worker to see their work.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    None,
    /// It was rung for, or was the lookout, and has not handed over yet.
    Owed,
    Lookout,
}

impl Worker {
    /// Finds a job, or runs a rayon job and returns none. Sleeps if there is neither.
    pub(super) fn idle(&self, bell: &impl BellThread) -> Result<Option<Job>, Closed> {
        let (scheduler, sleep) = (&*self.scheduler, &self.scheduler.sleep);
        let mut duty = Duty::None;
        let mut attempts = 0u32;
        let mut pause = Pause::new();
        loop {
            // A rayon job can be long, and cannot be seen without running it: a lookout must not.
            if duty == Duty::None && rayon::yield_now() == Some(Yield::Executed) {
                self.drop_timing();
                while self.scheduler.backlog(self.node).workers == 0
                    && rayon::yield_now() == Some(Yield::Executed)
                {}
                return Ok(self.next_job());
            }
            if duty != Duty::Lookout && sleep.try_look_out(self.node) {
                duty = Duty::Lookout;
                sleep.note_lookout_cpu(self.node, crate::os::current_cpu());
            }
            let job = self.next_job().inspect(|_| self.thief.go_home());
            let job = job.or_else(|| self.try_theft(attempts).map(Job::Task));
            if job.is_some() {
                self.hand_over(duty);
                return Ok(job);
            } else if scheduler.lifecycle.is_closed() {
                return Err(Closed);
            }
            self.stop_timing();
            attempts = attempts.saturating_add(1);
            if duty == Duty::Owed
                || (duty == Duty::Lookout && self.must_look_for_rayon_jobs(attempts))
            {
                self.hand_over(duty);
                duty = Duty::None;
            }
            if pause.once() >= SPIN {
                if duty == Duty::Lookout {
                    sleep.stop_looking(self.node);
                }
                if self.sleep(bell) {
                    attempts = 0;
                }
                duty = Duty::Owed;
                pause = Pause::new();
            }
        }
    }

    fn must_look_for_rayon_jobs(&self, attempts: u32) -> bool {
        // rayon wakes a sleeper for them by itself.
        attempts.is_multiple_of(ATTEMPTS_PER_RAYON_LOOK)
            && (self.home().workers.len() > 1 || self.scheduler.is_rayon_lent())
            && !self.scheduler.sleep.bell(self.node).status().has_sleepers()
    }

    fn hand_over(&self, duty: Duty) {
        if duty == Duty::Lookout {
            self.scheduler.sleep.stop_looking(self.node);
        }
        if duty != Duty::None {
            self.scheduler.hand_over(self.node);
        }
    }

    /// Returns false if a last look found a reason to stay up.
    fn sleep(&self, bell: &impl BellThread) -> bool {
        let (scheduler, node) = (&self.scheduler, self.node);
        scheduler.sleep.lie_down(node);
        let theft = self.survey();
        if theft == Theft::Possible
            || scheduler.backlog(node).workers > 0
            || scheduler.lifecycle.is_closed()
        {
            scheduler.sleep.stay_up(node);
            return false;
        }
        if theft == Theft::Declined {
            scheduler.sleep.bell(node).set_alarm(NAP);
        }
        let workers = self.home().workers.len();
        let shift = (workers > 1).then_some(DOOR_SHIFT);
        if scheduler.is_rayon_lent() || !scheduler.sleep.keep_door(node, workers, shift) {
            self.sleep_in_rayon(bell);
        }
        self.counters().wakeups.add(1);
        self.hand.pace.reset();
        self.burst.reset();
        true
    }

    /// Sleeps where rayon can still wake the worker for its own jobs.
    fn sleep_in_rayon(&self, bell: &impl BellThread) {
        let (scheduler, node) = (&self.scheduler, self.node);
        self.is_in_bed.set(true);
        bell.run(|| {
            scheduler.sleep.bell(node).listen();
            let scheduler = scheduler.clone();
            move || scheduler.see_up(node)
        });
        self.is_in_bed.set(false);
        scheduler.sleep.get_up(node);
    }
}

impl Scheduler {
    /// A released worker does not come while it runs a rayon job, so another must.
    fn see_up(&self, node: usize) {
        if !self.sleep.bell(node).see_up() {
            self.hand_over(node);
        }
    }
}
