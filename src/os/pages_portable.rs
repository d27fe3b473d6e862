//! Pages on other systems: they come from the global allocator, and lie where first touched.

use super::Policy;
use std::alloc::{self, Layout};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::ptr::NonNull;

fn unsupported() -> io::Result<()> {
    Err(io::Error::new(
        ErrorKind::Unsupported,
        "pages can be placed and located on Linux only",
    ))
}

/// Only a unit of account here.
pub(crate) fn page_size() -> usize {
    4096
}

pub(crate) fn huge_page_size() -> usize {
    2 << 20
}

pub(crate) fn mapping_limit() -> usize {
    usize::MAX
}

pub(crate) fn map(layout: Layout) -> io::Result<NonNull<u8>> {
    assert!(layout.size() > 0);
    let layout = layout
        .align_to(page_size())
        .map_err(|_| ErrorKind::OutOfMemory)?;
    // SAFETY: the size is not zero.
    NonNull::new(unsafe { alloc::alloc(layout) }).ok_or(ErrorKind::OutOfMemory.into())
}

/// # Safety
/// `start` came from `map(layout)`, and is not used again.
pub(crate) unsafe fn unmap(start: NonNull<u8>, layout: Layout) {
    let layout = layout.align_to(page_size()).expect("it was mapped so");
    // SAFETY: `map` allocated it with this layout.
    unsafe { alloc::dealloc(start.as_ptr(), layout) }
}

/// # Safety
/// Nothing has been stored at the address.
pub(crate) unsafe fn empty(_: NonNull<u8>, _: Layout) {}

pub(crate) fn bind(_: Range<usize>, _: Policy<'_>) -> io::Result<()> {
    unsupported()
}

pub(crate) fn migrate(_: Range<usize>, _: Policy<'_>) -> io::Result<()> {
    unsupported()
}

pub(crate) fn unbind(_: Range<usize>) -> io::Result<()> {
    unsupported()
}

pub(crate) fn has_policy(_: usize) -> bool {
    false
}

pub(crate) fn forbid_huge_page(_: usize) {}

pub(crate) fn locate(_: &[usize], _: &mut [i32]) -> io::Result<()> {
    unsupported()
}
