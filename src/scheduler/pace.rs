//! Keeping a fast producer and its workers the right distance apart.
//!
//! Tasks claimed one or two at a time pull the queue's tail back and forth between two caches,
//! which makes each several times dearer. So a worker that keeps finding just a few lets some
//! gather first. Tasks queued far ahead fall out of the cache, and need fresh pages. So a producer
//! that is far ahead offers its CPU to the workers. Either is tried ever more rarely while it does
//! not pay.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

/// Fewer tasks than this are a trickle.
const HANDFUL: usize = 16;
/// How long tasks may gather.
const GATHERING: Duration = Duration::from_micros(4);
/// The least and the most small claims between two gatherings that bring nothing.
const FIRST_RESPITE: u32 = 16;
const LONGEST_RESPITE: u32 = 4096;

pub(super) struct Pace {
    /// Claims from a trickle to go before the next gathering.
    countdown: Cell<u32>,
    respite: Cell<u32>,
    has_gathered: Cell<bool>,
}

impl Default for Pace {
    fn default() -> Pace {
        Pace {
            countdown: Cell::new(FIRST_RESPITE),
            respite: Cell::new(FIRST_RESPITE),
            has_gathered: Cell::new(false),
        }
    }
}

impl Pace {
    /// Called before taking tasks straight from their producer. Lets them gather, if that is due.
    #[inline]
    pub fn before_trickle(&self) {
        match self.countdown.get() {
            0 => self.gather(),
            claims => self.countdown.set(claims - 1),
        }
    }

    #[inline]
    pub fn note_claim(&self, tasks: usize, has_backlog: bool) {
        if !self.has_gathered.take() {
            return;
        }
        if tasks >= HANDFUL || has_backlog {
            self.respite.set(FIRST_RESPITE);
        } else {
            self.countdown.set(self.respite.get());
            self.respite
                .set((self.respite.get() * 2).min(LONGEST_RESPITE));
        }
    }

    /// After a sleep, the first tasks are not held up.
    pub fn reset(&self) {
        self.countdown.set(FIRST_RESPITE);
        self.respite.set(FIRST_RESPITE);
    }

    #[cold]
    fn gather(&self) {
        let_gather();
        self.has_gathered.set(true);
    }
}

/// Offers the CPU to others for a moment.
pub(super) fn let_gather() {
    let began = Instant::now();
    while began.elapsed() < GATHERING {
        thread::yield_now();
    }
}

/// The fewest and the most steps between two looks at the backlog.
const FIRST_STRIDE: u32 = 32;
const LONGEST_STRIDE: u32 = 1 << 15;
/// A backlog of this many tasks fills a good part of a core's own cache.
const FAR_AHEAD: usize = 4096;

/// The pace of a thread that is not a worker.
pub(super) struct Stride {
    countdown: Cell<u32>,
    length: Cell<u32>,
}

impl Stride {
    pub const fn new() -> Stride {
        Stride {
            countdown: Cell::new(FIRST_STRIDE),
            length: Cell::new(FIRST_STRIDE),
        }
    }

    /// Called twice for each parcel sent to a queue of `len`.
    #[inline(always)]
    pub fn step(&self, len: impl Fn() -> usize) {
        match self.countdown.get() {
            0 => self.look_back(&len),
            spawns => self.countdown.set(spawns - 1),
        }
    }

    #[cold]
    fn look_back(&self, len: &dyn Fn() -> usize) {
        let backlog = len();
        let mut length = FIRST_STRIDE;
        if backlog >= FAR_AHEAD {
            let began = Instant::now();
            thread::yield_now();
            // A yield costs nothing on a CPU that nobody else wants, and else a time slice.
            if len() > backlog / 2 && began.elapsed() > 10 * GATHERING {
                length = (self.length.get() * 4).min(LONGEST_STRIDE);
            }
        }
        self.length.set(length);
        self.countdown.set(length);
    }
}
