//! Fresh pages, and the memory node that holds each. Ranges are addresses, in whole pages.

#[cfg(all(target_os = "linux", not(numa_pool_portable)))]
#[path = "pages_linux.rs"]
mod platform;
#[cfg(any(not(target_os = "linux"), numa_pool_portable))]
#[path = "pages_portable.rs"]
mod platform;

pub(crate) use platform::{
    bind, empty, forbid_huge_page, has_policy, huge_page_size, locate, map, mapping_limit, migrate,
    page_size, unbind, unmap,
};

/// Which of the kernel's nodes a range takes its pages from.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(any(not(target_os = "linux"), numa_pool_portable), allow(dead_code))]
pub(crate) enum Policy<'a> {
    /// This one while it has room.
    Prefer(usize),
    /// This one and no other.
    Require(usize),
    /// Each of these in turn.
    Interleave(&'a [usize]),
}
