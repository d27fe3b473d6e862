//! Pages on Linux: `mmap`, `mbind` and `move_pages`.

use super::Policy;
use crate::os::platform::{checked, to_mask};
use libc::{c_int, c_ulong, c_void};
use std::alloc::Layout;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::{fs, io};

// From linux/mempolicy.h and mman-common.h. The libc crate lacks them on some targets.
const MPOL_F_ADDR: c_ulong = 2;
const MPOL_MF_MOVE: c_ulong = 2;
const MADV_COLD: c_int = 20;
const MADV_DONTNEED_LOCKED: c_int = 24;

/// Below two huge pages, a range that is moved to be interleaved is cut this often for each node.
const STRIPES_PER_NODE: usize = 8;

pub(crate) fn page_size() -> usize {
    static SIZE: OnceLock<usize> = OnceLock::new();
    // SAFETY: sysconf touches no memory of ours.
    *SIZE.get_or_init(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize)
}

fn kernel_setting(path: &str) -> Option<usize> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

pub(crate) fn huge_page_size() -> usize {
    static SIZE: OnceLock<usize> = OnceLock::new();
    let told = || kernel_setting("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
    *SIZE.get_or_init(|| told().filter(|&size| size > page_size()).unwrap_or(2 << 20))
}

/// The most mappings that the process may have. Each stretch with a policy of its own is one.
pub(crate) fn mapping_limit() -> usize {
    static LIMIT: OnceLock<usize> = OnceLock::new();
    *LIMIT.get_or_init(|| kernel_setting("/proc/sys/vm/max_map_count").unwrap_or(65_530))
}

/// Maps pages that nobody has touched. Each whole huge page among them is asked for as one, and the
/// rest stay small, so at most a small page is wasted.
pub(crate) fn map(layout: Layout) -> io::Result<NonNull<u8>> {
    let size = layout.size().next_multiple_of(page_size());
    let is_huge = size >= huge_page_size();
    let page = if is_huge {
        huge_page_size()
    } else {
        page_size()
    };
    let align = layout.align().max(page);
    let slack = align - page_size();
    let padded = size.checked_add(slack).ok_or(io::ErrorKind::OutOfMemory)?;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the kernel picks the address, so no mapping is replaced.
    let base = unsafe { libc::mmap(ptr::null_mut(), padded, access, kind, -1, 0) };
    if base == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    let head = base.addr().next_multiple_of(align) - base.addr();
    let start = base.wrapping_byte_add(head);
    for (excess, len) in [(base, head), (start.wrapping_byte_add(size), slack - head)] {
        if len > 0 {
            // SAFETY: these pages were mapped above, and lie outside what is returned.
            unsafe { libc::munmap(excess, len) };
        }
    }
    if is_huge {
        // SAFETY: the advice changes no contents. A kernel without huge pages refuses it.
        unsafe { libc::madvise(start, size, libc::MADV_HUGEPAGE) };
    }
    NonNull::new(start.cast()).ok_or(io::ErrorKind::OutOfMemory.into())
}

/// Takes back the pages that `mlockall` has made the kernel fill in (Linux 5.18). They are locked
/// again as they are written. A locked huge page cannot be split, and so would lie on one node.
///
/// # Safety
/// `start` came from `map(layout)`, and nothing has been stored there.
pub(crate) unsafe fn empty(start: NonNull<u8>, layout: Layout) {
    // SAFETY: no contents are lost.
    unsafe { libc::madvise(start.as_ptr().cast(), layout.size(), MADV_DONTNEED_LOCKED) };
}

/// # Safety
/// `start` came from `map(layout)`, and is not used again.
pub(crate) unsafe fn unmap(start: NonNull<u8>, layout: Layout) {
    // SAFETY: the caller gives the mapping up. The kernel rounds the size as `map` did.
    unsafe { libc::munmap(start.as_ptr().cast(), layout.size()) };
}

fn mbind(pages: Range<usize>, policy: Option<Policy<'_>>, flags: c_ulong) -> io::Result<()> {
    let (mode, nodes) = match &policy {
        None => (libc::MPOL_DEFAULT, &[][..]),
        Some(Policy::Prefer(node)) => (libc::MPOL_PREFERRED, std::slice::from_ref(node)),
        Some(Policy::Require(node)) => (libc::MPOL_BIND, std::slice::from_ref(node)),
        Some(Policy::Interleave(nodes)) => (libc::MPOL_INTERLEAVE, *nodes),
    };
    let mask = to_mask(nodes);
    let (start, len, mode) = (pages.start, pages.len(), mode as c_ulong);
    // The kernel takes one off the count.
    let bits = size_of_val(&*mask) * 8 + 1;
    // SAFETY: only the mask is read, and a page keeps its contents wherever it is put.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mbind,
            start,
            len,
            mode,
            mask.as_ptr(),
            bits,
            flags,
        )
    })
}

/// Decides where `pages`, which are fresh from `map`, will go.
pub(crate) fn bind(pages: Range<usize>, policy: Policy<'_>) -> io::Result<()> {
    // After `mlockall`, the kernel may have filled them in already.
    let mut node = [-1];
    match locate(&[pages.start], &mut node).is_ok() && node[0] >= 0 {
        true => migrate(pages, policy),
        false => mbind(pages, Some(policy), 0),
    }
}

/// Gives `pages` a policy, and moves those that are elsewhere. Unlike `move_pages`, this also finds
/// those that automatic balancing has hidden for the moment.
pub(crate) fn migrate(pages: Range<usize>, policy: Policy<'_>) -> io::Result<()> {
    let Policy::Interleave(nodes) = policy else {
        split_huge_page(pages.start);
        split_huge_page(pages.end);
        return mbind(pages, Some(policy), MPOL_MF_MOVE);
    };
    // The kernel moves no page that is on any of a policy's nodes, so each stripe is sent to one.
    let stripe = match pages.len() >= 2 * huge_page_size() {
        true => huge_page_size(),
        false => (pages.len() / (STRIPES_PER_NODE * nodes.len()) + 1).next_multiple_of(page_size()),
    };
    for index in pages.start / stripe..pages.end.div_ceil(stripe) {
        let part = pages.start.max(index * stripe)..pages.end.min((index + 1) * stripe);
        migrate(part.clone(), Policy::Prefer(nodes[index % nodes.len()]))?;
        // With one policy, the stripes become one mapping again.
        mbind(part, Some(policy), 0)?;
    }
    Ok(())
}

/// Takes the policy off `pages`, which stay where they are.
pub(crate) fn unbind(pages: Range<usize>) -> io::Result<()> {
    mbind(pages, None, 0)
}

/// Whether the page at `address` is known to have a policy of its own.
pub(crate) fn has_policy(address: usize) -> bool {
    let mut mode: c_int = libc::MPOL_DEFAULT;
    let (into, no_mask) = (&raw mut mode, ptr::null_mut::<c_ulong>());
    // SAFETY: only `mode` is written, and not even that on failure.
    unsafe {
        libc::syscall(
            libc::SYS_get_mempolicy,
            into,
            no_mask,
            0usize,
            address,
            MPOL_F_ADDR,
        )
    };
    mode != libc::MPOL_DEFAULT
}

/// Keeps a huge page from forming across `boundary`.
pub(crate) fn forbid_huge_page(boundary: usize) {
    advise_at(boundary, libc::MADV_NOHUGEPAGE);
}

/// Breaks up a huge page that lies across `boundary`, since it could only move whole.
fn split_huge_page(boundary: usize) {
    // No call does just this, but calling a part of a huge page cold splits it (Linux 5.4).
    advise_at(boundary, MADV_COLD);
}

/// Advises on the page after `boundary`, if a huge page could hold both it and the one before.
fn advise_at(boundary: usize, advice: c_int) {
    if !boundary.is_multiple_of(huge_page_size()) {
        let page = ptr::without_provenance_mut::<c_void>(boundary);
        // SAFETY: neither caller's advice changes any contents.
        unsafe { libc::madvise(page, page_size(), advice) };
    }
}

/// Writes the node of each of `pages` to `nodes`: negative where the kernel names none.
pub(crate) fn locate(pages: &[usize], nodes: &mut [i32]) -> io::Result<()> {
    assert_eq!(pages.len(), nodes.len());
    let (count, pages, nodes) = (pages.len(), pages.as_ptr(), nodes.as_mut_ptr());
    let (no_targets, zero) = (ptr::null::<c_int>(), 0 as c_ulong);
    // SAFETY: both arrays have `count` entries, and without targets nothing is moved.
    checked(unsafe {
        libc::syscall(
            libc::SYS_move_pages,
            zero,
            count,
            pages,
            no_targets,
            nodes,
            zero,
        )
    })
}
