//! Something that a thread waits for: a scope, a call, a loop or a handle's task.

use crate::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use crate::sync::{Mutex, lock, yield_now};
use std::ptr;
use std::task::Waker;

/// Set while `waker` wants to be woken. The frame is not done until its finisher clears it.
const SUBSCRIBED: usize = 1;
const UNIT: usize = 2;

/// A count of unfinished work, with the one party that waits for it.
///
/// Most frames live on their waiter's stack, and vanish as soon as they are done.
pub(crate) struct Frame {
    state: AtomicUsize,
    /// The frame that cannot be done before this one is, if that is known.
    parent: AtomicPtr<Frame>,
    waker: Mutex<Option<Waker>>,
}

impl Frame {
    /// `parent` is null, or stays alive for as long as this frame has unfinished work.
    #[inline]
    pub fn new(pending: usize, parent: *const Frame) -> Frame {
        Frame {
            state: AtomicUsize::new(pending * UNIT),
            parent: AtomicPtr::new(parent.cast_mut()),
            waker: Mutex::new(None),
        }
    }

    /// A name for the frame that may outlive it, or zero for none.
    pub fn address(frame: Option<&Frame>) -> usize {
        frame.map_or(0, |frame| ptr::from_ref(frame).addr())
    }

    /// Adds unfinished work. The caller holds some already, or is the waiter and has not begun
    /// to wait.
    #[inline]
    pub fn add(&self, amount: usize) {
        // Relaxed: the queue that hands the work over orders this before its `release`.
        self.state.fetch_add(amount * UNIT, Ordering::Relaxed);
    }

    /// Finishes work, and wakes the waiter if it was the last.
    ///
    /// # Safety
    /// The caller holds `amount` (not zero) of the frame's work. The frame may be gone afterwards.
    #[inline]
    pub unsafe fn release(this: *const Frame, amount: usize) {
        // SAFETY: the caller's unfinished work keeps the frame alive.
        let state = unsafe { &(*this).state };
        // Release pairs with the Acquire in `is_done`. Acquire passes the earlier finishers'
        // writes on to the store below, and pairs with the Release in `subscribe`.
        if state.fetch_sub(amount * UNIT, Ordering::AcqRel) == amount * UNIT + SUBSCRIBED {
            // SAFETY: the frame is not done while SUBSCRIBED is set, and only we clear it.
            let waker = lock(unsafe { &(*this).waker }).take();
            // Release pairs with the Acquire in `is_done`.
            state.store(0, Ordering::Release);
            if let Some(waker) = waker {
                waker.wake();
            }
        }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        // Acquire pairs with the Releases in `release`.
        self.state.load(Ordering::Acquire) == 0
    }

    /// Asks for `waker` to be woken when the frame is done. Returns whether it is already.
    pub fn subscribe(&self, waker: &Waker) -> bool {
        let _replaced = lock(&self.waker).replace(waker.clone());
        let mark = |state| (state >= UNIT).then_some(state | SUBSCRIBED);
        // Release pairs with the Acquire in `release`; on failure `is_done` orders the rest.
        let marked = self
            .state
            .fetch_update(Ordering::Release, Ordering::Relaxed, mark);
        // The finisher may have taken an earlier waker, but it has only two steps to go.
        while marked.is_err() && !self.is_done() {
            yield_now();
        }
        marked.is_err()
    }

    /// Records that `parent` now waits for this frame.
    ///
    /// # Safety
    /// `parent` is null, or stays alive until this frame is done.
    pub unsafe fn set_parent(&self, parent: *const Frame) {
        // Release pairs with the Acquire in `is_within`.
        self.parent.store(parent.cast_mut(), Ordering::Release);
    }

    /// Whether `ancestor` is `frame` or waits for it.
    ///
    /// # Safety
    /// `frame` is null, or has unfinished work throughout the call.
    pub unsafe fn is_within(mut frame: *const Frame, ancestor: *const Frame) -> bool {
        // Tasks that join each other make a cycle; that is their deadlock, not this walk's.
        for _ in 0..4096 {
            if frame.is_null() || ptr::eq(frame, ancestor) {
                return !frame.is_null();
            }
            // SAFETY: a frame with unfinished work is alive, and so its parent has some too.
            // Acquire pairs with the Release in `set_parent`.
            frame = unsafe { &(*frame).parent }.load(Ordering::Acquire);
        }
        false
    }
}

/// A frame that outlives all who work for it, and so needs no `unsafe`.
pub(crate) struct Countdown(pub(super) Frame);

impl Countdown {
    pub fn new(pending: usize) -> Countdown {
        Countdown(Frame::new(pending, ptr::null()))
    }

    pub fn finish(&self, amount: usize) {
        if amount > 0 {
            // SAFETY: the frame is borrowed, so it stays alive whatever the count.
            unsafe { Frame::release(&self.0, amount) };
        }
    }
}
