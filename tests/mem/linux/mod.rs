//! Placement on the running kernel, checked against what the kernel says.

mod guest;
mod host;
#[path = "../../common/system/mod.rs"]
mod system;

use libc::{c_int, c_ulong, c_void};
use std::ptr;
use system::{child, kernel};

const MIB: usize = 1 << 20;

fn page_size() -> usize {
    // SAFETY: sysconf takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The node of the page of `item`, by `move_pages`; negative if the kernel names none.
fn node_of<T>(item: &T) -> c_int {
    let (page, mut node) = (ptr::from_ref(item).cast::<c_void>(), -1);
    let (no_target, zero) = (ptr::null::<c_int>(), 0usize);
    // SAFETY: both arrays have one entry, and nothing is moved.
    unsafe {
        libc::syscall(
            libc::SYS_move_pages,
            zero,
            1usize,
            &page,
            no_target,
            &mut node,
            zero,
        )
    };
    node
}

/// The node of the calling thread, by `getcpu`.
fn running_on() -> c_int {
    let (mut cpu, mut node): (c_int, c_int) = (0, -1);
    // SAFETY: both are writable, and the third argument is unused.
    unsafe { libc::syscall(libc::SYS_getcpu, &mut cpu, &mut node, 0usize) };
    node
}

/// The mode of the policy on the page of `item`; `None` if the kernel will not say.
fn policy_of<T>(item: &T) -> Option<c_int> {
    const MPOL_F_ADDR: c_ulong = 2;
    let (mut mode, zero): (c_int, usize) = (-1, 0);
    // SAFETY: only `mode` is written.
    unsafe {
        libc::syscall(
            libc::SYS_get_mempolicy,
            &mut mode,
            zero,
            zero,
            item,
            MPOL_F_ADDR,
        )
    };
    (mode >= 0).then_some(mode)
}

/// Gives this thread, and those that it starts, a policy as `numactl` would.
fn set_policy(mode: c_int, node: usize) -> bool {
    let mut mask = [0 as c_ulong; 32];
    mask[node / c_ulong::BITS as usize] = 1 << (node % c_ulong::BITS as usize);
    // SAFETY: the mask has at least the 1,024 bits that are read.
    unsafe {
        libc::syscall(
            libc::SYS_set_mempolicy,
            mode as c_ulong,
            mask.as_ptr(),
            1025usize,
        ) == 0
    }
}

fn refuse_memory_calls(error: c_int) {
    let calls = [
        libc::SYS_mbind,
        libc::SYS_move_pages,
        libc::SYS_get_mempolicy,
    ];
    kernel::filter(&calls, libc::SECCOMP_RET_ERRNO | error as u32);
}
