//! A queued closure, stored inline when it is small.

use super::frame::Frame;
use super::label::Label;
use super::spill::Spilled;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ptr;

type Storage = MaybeUninit<[usize; 5]>;

/// A type-erased `FnOnce`. With the injector's word of state, a queue slot is one cache line.
#[repr(C)]
pub(crate) struct Task {
    storage: Storage,
    /// Moves the closure out of `storage`, and calls it if told to.
    consume: unsafe fn(*mut Storage, bool),
    pub label: Label,
    not_sync: PhantomData<Box<dyn FnOnce() + Send>>,
}

const _: () = assert!(size_of::<Task>() <= 56);

/// A closure behind its frame's address, which can so be read without knowing its type.
#[repr(C)]
struct Framed<F>(*const Frame, F);

impl Task {
    #[inline]
    pub fn new<F: FnOnce() + Send + 'static>(label: Label, f: F) -> Task {
        debug_assert!(!label.has(Label::SCOPED | Label::TICKET));
        if fits::<F>() {
            Task::plain(label, f)
        } else if Spilled::<F>::SUITS {
            let f = Spilled::new(f);
            Task::plain(label, move || f.take()())
        } else {
            Task::plain(label, Box::new(f))
        }
    }

    #[inline]
    fn plain<F: FnOnce() + Send>(label: Label, f: F) -> Task {
        Task::store(label, f, consume::<F>)
    }

    /// A scoped task or a ticket. `f` is given `frame` back, so that it need not capture it.
    ///
    /// # Safety
    /// `frame`, and all that `f` borrows, outlive the task.
    #[inline]
    pub unsafe fn framed<F>(label: Label, frame: *const Frame, f: F) -> Task
    where
        F: FnOnce(*const Frame) + Send,
    {
        if fits::<Framed<F>>() {
            Task::with_frame(label, Framed(frame, f))
        } else if Spilled::<F>::SUITS {
            let f = Spilled::new(f);
            Task::with_frame(label, Framed(frame, move |frame| f.take()(frame)))
        } else {
            Task::with_frame(label, Framed(frame, Box::new(f)))
        }
    }

    #[inline]
    fn with_frame<F: FnOnce(*const Frame) + Send>(label: Label, f: Framed<F>) -> Task {
        Task::store(label, f, consume_framed::<F>)
    }

    #[inline]
    fn store<T>(label: Label, value: T, consume: unsafe fn(*mut Storage, bool)) -> Task {
        assert!(fits::<T>());
        let mut storage = Storage::uninit();
        // SAFETY: the storage is large and aligned enough, as just asserted.
        unsafe { storage.as_mut_ptr().cast::<T>().write(value) };
        Task {
            storage,
            consume,
            label,
            not_sync: PhantomData,
        }
    }

    /// The frame of a scoped task or a ticket, else null.
    #[inline]
    pub fn frame(&self) -> *const Frame {
        if !self.label.has(Label::SCOPED | Label::TICKET) {
            return ptr::null();
        }
        // SAFETY: only `framed` makes tasks with these flags, and `Framed` starts with the frame.
        unsafe { self.storage.as_ptr().cast::<*const Frame>().read() }
    }

    /// Whether this is a scoped task that `frame` waits for.
    #[inline]
    pub fn is_part_of(&self, frame: &Frame) -> bool {
        // SAFETY: a scoped task is unfinished work of its frame.
        self.label.has(Label::SCOPED) && unsafe { Frame::is_within(self.frame(), frame) }
    }

    /// Whether this is a ticket whose closure has finished without it.
    pub fn is_spent(&self) -> bool {
        // SAFETY: a ticket's frame outlives it.
        self.label.has(Label::TICKET) && unsafe { &*self.frame() }.is_done()
    }

    /// Calls the closure, and leaves the task empty. It works in place because moving a task whose
    /// fields were just read stalls the CPU.
    #[inline]
    pub fn run(&mut self) {
        self.empty(true);
    }

    /// Drops the closure, and leaves the task empty.
    #[inline]
    pub fn abandon(&mut self) {
        self.empty(false);
    }

    #[inline]
    fn empty(&mut self, call: bool) {
        let consume = mem::replace(&mut self.consume, |_, _| {});
        // An empty task no longer keeps a frame alive.
        self.label = Label::new(0, 0);
        // SAFETY: `consume` matches the storage, and having been replaced is called only once.
        unsafe { consume(&raw mut self.storage, call) }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.abandon();
    }
}

const fn fits<T>() -> bool {
    size_of::<T>() <= size_of::<Storage>() && align_of::<T>() <= align_of::<Storage>()
}

unsafe fn consume<F: FnOnce()>(storage: *mut Storage, call: bool) {
    // SAFETY: the caller gives up the `F` in the storage.
    let f = unsafe { storage.cast::<F>().read() };
    if call {
        f();
    }
}

unsafe fn consume_framed<F: FnOnce(*const Frame)>(storage: *mut Storage, call: bool) {
    // SAFETY: the caller gives up the `Framed<F>` in the storage.
    let Framed(frame, f) = unsafe { storage.cast::<Framed<F>>().read() };
    if call {
        f(frame);
    }
}
