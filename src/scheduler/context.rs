//! What the current thread is, and which frame it is working for.

use super::frame::Frame;
use super::kin::Kin;
use super::ledger::Lineage;
use super::pace::Stride;
use super::shared::Scheduler;
use super::visitor::Visitor;
use super::worker::Worker;
use crate::sync::per_thread;
use crate::topology::NodeId;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Units of a frame's work that a thread reserves at once.
const CREDIT_LINE: usize = 256;

/// A thread of a pool that is not a worker, while it runs one of the pool's tasks.
#[derive(Clone, Copy)]
pub(crate) struct Guest {
    pub(super) lineage: Lineage,
    pub(super) node: Option<NodeId>,
}

pub(super) struct Context {
    worker: Cell<*const Worker>,
    pub guest: Cell<Option<Guest>>,
    /// The pool of `guest`.
    host: Cell<*const Scheduler>,
    frame: Cell<*const Frame>,
    /// Units of `frame`'s work that this thread holds beyond what it is running. Spawning spends
    /// them and finishing earns them, so that most tasks never touch the frame's count.
    credit: Cell<usize>,
    id: Cell<usize>,
    submissions: Cell<u32>,
    pub rota: Cell<usize>,
    pub stride: Stride,
    pub wait_depth: Cell<u32>,
    pub visitor: Visitor,
}

per_thread! {
    static CONTEXT: Context = const {
        Context {
            worker: Cell::new(ptr::null()),
            guest: Cell::new(None),
            host: Cell::new(ptr::null()),
            frame: Cell::new(ptr::null()),
            credit: Cell::new(0),
            id: Cell::new(0),
            submissions: Cell::new(0),
            rota: Cell::new(0),
            stride: Stride::new(),
            wait_depth: Cell::new(0),
            visitor: Visitor::new(),
        }
    };
}

#[inline(always)]
pub(super) fn with<R>(f: impl FnOnce(&Context) -> R) -> R {
    let context = CONTEXT.with(ptr::from_ref);
    // SAFETY: a thread-local without a destructor lasts as long as its thread.
    f(unsafe { &*context })
}

/// Calls `f` with the worker, of any pool, that this thread is.
#[inline(always)]
pub(crate) fn with_worker<R>(f: impl FnOnce(Option<&Worker>) -> R) -> R {
    // SAFETY: the pointer is set only for the duration of `as_worker`, which borrows the worker.
    with(
        #[inline(always)]
        |context| f(unsafe { context.worker.get().as_ref() }),
    )
}

/// Puts a cell's old value back, also on a panic.
struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<T: Copy> Drop for Restore<'_, T> {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

#[inline]
pub(super) fn replacing<T: Copy, R>(cell: &Cell<T>, value: T, f: impl FnOnce() -> R) -> R {
    let _restore = Restore(cell, cell.replace(value));
    f()
}

pub(super) fn as_worker(worker: &Worker, f: impl FnOnce()) {
    with(|context| replacing(&context.worker, worker, f));
}

pub(super) fn as_guest(host: &Scheduler, guest: Guest, f: impl FnOnce()) {
    with(|context| {
        replacing(&context.host, host, || {
            replacing(&context.guest, Some(guest), f)
        })
    });
}

/// Calls `f` with the pool whose guest this thread is.
#[inline]
pub(super) fn with_host<R>(f: impl FnOnce(Option<&Scheduler>) -> R) -> R {
    // SAFETY: the pointer is set only for the duration of `as_guest`, which borrows the pool.
    with(|context| f(unsafe { context.host.get().as_ref() }))
}

#[inline]
pub(crate) fn current_node() -> Option<NodeId> {
    with_worker(|worker| match worker {
        Some(worker) => Some(worker.node_id),
        None => with(|context| context.guest.get()?.node),
    })
}

/// Whether a worker might be waiting for this thread in a way that lets it serve calls.
#[inline]
pub(super) fn is_inside() -> bool {
    rayon::current_thread_index().is_some() || with(|context| context.guest.get().is_some())
}

/// Whether this thread is a worker of a rayon pool that is not this crate's.
#[inline]
pub(super) fn is_foreign() -> bool {
    rayon::current_thread_index().is_some() && with_worker(|worker| worker.is_none())
}

/// About where the top of this thread's stack is.
#[inline(never)]
pub(super) fn stack_position() -> usize {
    let marker = 0u8;
    ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// Whether the running code is work that the frame at `address` waits for.
pub(super) fn works_for(address: usize) -> bool {
    // SAFETY: a thread's frame has unfinished work for as long as the thread works for it.
    with(|context| unsafe { Frame::is_within(context.frame(), ptr::without_provenance(address)) })
}

impl Context {
    /// A small number that differs from thread to thread.
    #[inline]
    pub fn id(&self) -> usize {
        static THREADS: AtomicUsize = AtomicUsize::new(1);
        if self.id.get() == 0 {
            // Relaxed: any distinct value will do.
            self.id.set(THREADS.fetch_add(1, Ordering::Relaxed));
            self.rota.set(self.id.get() - 1);
        }
        self.id.get()
    }

    /// The frame that cannot be done before the running code is, or null.
    #[inline]
    pub fn frame(&self) -> *const Frame {
        self.frame.get()
    }

    /// The kin of the next task that the running code submits.
    #[inline]
    pub fn next_kin(&self) -> Kin {
        let number = self
            .submissions
            .replace(self.submissions.get().wrapping_add(1));
        Kin::new(self.frame().addr() ^ self.id(), number)
    }

    /// Takes one unit of `frame`'s work for a new task. The caller is working for the frame.
    #[inline]
    pub fn reserve(&self, frame: &Frame) {
        if !ptr::eq(frame, self.frame.get()) {
            frame.add(1);
        } else if self.credit.get() == 0 {
            frame.add(CREDIT_LINE);
            self.credit.set(CREDIT_LINE - 1);
        } else {
            self.credit.set(self.credit.get() - 1);
        }
    }

    /// Turns to working for `frame`, and pays the previous frame what it is owed.
    ///
    /// # Safety
    /// `frame` is null, or stays alive until the next switch.
    #[inline]
    pub unsafe fn switch(&self, frame: *const Frame) {
        if !ptr::eq(frame, self.frame.get()) {
            self.settle();
            self.frame.set(frame);
        }
    }

    /// Stops working for any frame.
    #[inline]
    pub fn settle(&self) {
        let (frame, credit) = (self.frame.replace(ptr::null()), self.credit.replace(0));
        if credit != 0 {
            // SAFETY: the credit is work of the frame that this thread holds.
            unsafe { Frame::release(frame, credit) };
        }
    }

    /// Counts one unit of the current frame's work as finished.
    ///
    /// # Safety
    /// The caller holds that unit.
    #[inline]
    pub unsafe fn earn(&self) {
        self.credit.set(self.credit.get() + 1);
    }

    /// Runs `f`, which must not unwind, as work of `frame` on top of what this thread was doing.
    ///
    /// # Safety
    /// `frame` is null or alive, and the caller gives up `held` units of its work.
    #[inline]
    pub unsafe fn nest<R>(&self, frame: *const Frame, held: usize, f: impl FnOnce() -> R) -> R {
        let outer = (self.frame.replace(frame), self.credit.replace(0));
        let result = f();
        self.credit.set(self.credit.get() + held);
        self.settle();
        self.frame.set(outer.0);
        self.credit.set(outer.1);
        result
    }
}
