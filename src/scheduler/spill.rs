//! A closure that is too large for its task, in a sheet that it shares with its neighbours.
//!
//! One thread would allocate each box and another free it, which costs ten times the task.

use std::cell::{Cell, UnsafeCell};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};
use std::sync::Arc;

type Word = u128;
/// A task that stays queued keeps a whole sheet, so it is no more than a page.
const WORDS: usize = 255;

struct Sheet(UnsafeCell<MaybeUninit<[Word; WORDS]>>);

// SAFETY: each stretch of a sheet is given out once, to one `Spilled`.
unsafe impl Sync for Sheet {}

thread_local! {
    /// The sheet that this thread is filling, and the words that it has given out.
    static OPEN: Cell<Option<(Arc<Sheet>, usize)>> = const { Cell::new(None) };
}

pub(super) struct Spilled<F> {
    value: NonNull<F>,
    sheet: Arc<Sheet>,
}

// SAFETY: it owns the value, and nothing else of the sheet.
unsafe impl<F: Send> Send for Spilled<F> {}

impl<F> Spilled<F> {
    /// Whether enough of its kind go on a sheet to be worth it.
    pub const SUITS: bool =
        size_of::<F>() <= size_of::<Sheet>() / 7 && align_of::<F>() <= align_of::<Word>();

    #[inline]
    pub fn new(f: F) -> Spilled<F> {
        assert!(Self::SUITS);
        let (sheet, at) = reserve(size_of::<F>().div_ceil(size_of::<Word>()));
        let value = sheet.0.get().cast::<Word>().wrapping_add(at).cast::<F>();
        // SAFETY: the words are within the sheet, aligned for `F`, and nobody else's.
        unsafe { value.write(f) };
        let value = NonNull::new(value).expect("it is within an allocation");
        Spilled { value, sheet }
    }

    #[inline]
    pub fn take(self) -> F {
        let this = ManuallyDrop::new(self);
        // SAFETY: the value was written, and without the drop this is its only use.
        let value = unsafe { this.value.read() };
        // SAFETY: the same holds for the sheet.
        drop(unsafe { ptr::read(&this.sheet) });
        value
    }
}

impl<F> Drop for Spilled<F> {
    fn drop(&mut self) {
        // SAFETY: the value was written and not taken, and the sheet outlasts this call.
        unsafe { self.value.drop_in_place() }
    }
}

/// A sheet, and the first of so many `words` on it.
#[inline]
fn reserve(words: usize) -> (Arc<Sheet>, usize) {
    let open = OPEN.try_with(Cell::take).ok().flatten();
    let fresh = || (Arc::new(Sheet(UnsafeCell::new(MaybeUninit::uninit()))), 0);
    let (sheet, used) = open
        .filter(|(_, used)| used + words <= WORDS)
        .unwrap_or_else(fresh);
    // A thread that is ending keeps none open.
    let _ = OPEN.try_with(|open| open.set(Some((sheet.clone(), used + words))));
    (sheet, used)
}
