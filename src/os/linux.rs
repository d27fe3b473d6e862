//! Linux. Masks are sized here, since `cpu_set_t` ends at CPU 1023.

use super::MAX_CPUS;
use libc::{c_int, c_long, c_ulong};
use std::sync::OnceLock;
use std::{fs, io, ptr};

/// Threads can be pinned to sets of CPUs, by any thread, and sysfs describes the machine.
pub(crate) const NATIVE: bool = true;

const WORD: usize = c_ulong::BITS as usize;

/// Names a thread of this process. The kernel reuses the id once the thread has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadRef(libc::pid_t);

impl ThreadRef {
    pub fn current() -> ThreadRef {
        // SAFETY: gettid takes no arguments. glibc has had a wrapper only since 2.30.
        ThreadRef(unsafe { libc::syscall(libc::SYS_gettid) } as libc::pid_t)
    }
}

pub(super) fn checked(status: impl Into<c_long>) -> io::Result<()> {
    match status.into() {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// The kernel's form of a set of CPUs or of nodes.
pub(super) fn to_mask(ids: &[usize]) -> Vec<c_ulong> {
    let highest = ids.iter().copied().max().unwrap_or(0);
    let mut mask = vec![0; (highest / WORD + 1).max(libc::CPU_SETSIZE as usize / WORD)];
    for id in ids {
        mask[id / WORD] |= 1 << (id % WORD);
    }
    mask
}

fn from_mask(mask: &[c_ulong]) -> Vec<usize> {
    let words = mask.iter().enumerate().filter(|(_, word)| **word != 0);
    let bits = words.flat_map(|(index, _)| index * WORD..(index + 1) * WORD);
    bits.filter(|cpu| mask[cpu / WORD] >> (cpu % WORD) & 1 == 1)
        .collect()
}

/// Confines `thread` to those of `cpus` that are online and in its cpuset; fails if none is.
pub(crate) fn pin(thread: ThreadRef, cpus: &[usize]) -> io::Result<()> {
    let mask = to_mask(cpus);
    // SAFETY: the kernel reads no more than the given size, which is the mask's.
    checked(unsafe { libc::sched_setaffinity(thread.0, size_of_val(&*mask), mask.as_ptr().cast()) })
}

/// The online CPUs that `thread` may run on, ascending.
pub(crate) fn affinity(thread: ThreadRef) -> io::Result<Vec<usize>> {
    let mut bits = 1024;
    loop {
        let mut mask: Vec<c_ulong> = vec![0; bits / WORD];
        // SAFETY: the kernel writes no more than the given size, which is the mask's.
        let status =
            unsafe { libc::sched_getaffinity(thread.0, bits / 8, mask.as_mut_ptr().cast()) };
        match checked(status) {
            // The kernel's own mask is wider.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) && bits < MAX_CPUS => {
                bits *= 2;
            }
            outcome => return outcome.map(|()| from_mask(&mask)),
        }
    }
}

/// The CPUs of the process, ascending: the main thread's, which is where a launcher puts them.
///
/// If that thread has lost CPUs since the first call, it may only have pinned itself. They are
/// gone once no thread has them, as after a cpuset change or `taskset --all-tasks`.
pub(crate) fn process_cpus() -> io::Result<Vec<usize>> {
    static FIRST: OnceLock<Vec<usize>> = OnceLock::new();
    let mut cpus = affinity(ThreadRef(std::process::id() as libc::pid_t))?;
    let mut lost = FIRST.get_or_init(|| cpus.clone()).clone();
    lost.retain(|cpu| cpus.binary_search(cpu).is_err());
    if lost.is_empty() {
        return Ok(cpus);
    }
    for mask in threads().filter_map(|thread| affinity(thread).ok()) {
        cpus.extend(lost.extract_if(.., |cpu| mask.binary_search(cpu).is_ok()));
        if lost.is_empty() {
            break;
        }
    }
    cpus.sort_unstable();
    Ok(cpus)
}

fn threads() -> impl Iterator<Item = ThreadRef> {
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten();
    entries.filter_map(|entry| Some(ThreadRef(entry.ok()?.file_name().to_str()?.parse().ok()?)))
}

/// The CPU that the calling thread was on a moment ago.
#[inline]
pub(crate) fn current_cpu() -> Option<usize> {
    // SAFETY: sched_getcpu takes no arguments.
    usize::try_from(unsafe { libc::sched_getcpu() }).ok()
}

fn memory_policy_mode() -> io::Result<c_int> {
    let mut mode: c_int = 0;
    let (null, zero) = (ptr::null_mut::<c_ulong>(), 0 as c_ulong);
    // SAFETY: `mode` is writable, and without a node mask nothing else is written.
    checked(unsafe {
        libc::syscall(
            libc::SYS_get_mempolicy,
            &raw mut mode,
            null,
            zero,
            null,
            zero,
        )
    })?;
    // The high bits are flags, such as MPOL_F_STATIC_NODES.
    Ok(mode & 0xff)
}

/// The name of the calling thread's memory policy, unless that is to allocate locally.
pub(crate) fn memory_policy() -> Option<&'static str> {
    match memory_policy_mode().ok()? {
        0 | 4 => None,
        1 => Some("preferred"),
        2 => Some("bind"),
        3 => Some("interleave"),
        5 => Some("preferred-many"),
        6 => Some("weighted-interleave"),
        _ => Some("unknown"),
    }
}

/// Tries each system call that the crate needs, with arguments that change nothing.
pub(crate) fn refused_calls() -> Vec<(&'static str, io::Error)> {
    let probe = |number: c_long| {
        let zero = 0 as c_ulong;
        // SAFETY: all lengths are zero, so that none of these calls touches memory.
        checked(unsafe { libc::syscall(number, zero, zero, zero, zero, zero, zero) })
    };
    let calls = [
        ("sched_setaffinity", libc::SYS_sched_setaffinity),
        ("mbind", libc::SYS_mbind),
        ("move_pages", libc::SYS_move_pages),
    ];
    calls
        .into_iter()
        .filter_map(|(name, number)| Some((name, probe(number).err()?)))
        // An empty CPU mask is invalid, which the kernel says only if the call reaches it.
        .filter(|(_, error)| error.raw_os_error() != Some(libc::EINVAL))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_reach_past_cpu_1023() {
        let cpus = [0, 63, 64, 1023, 1024, 8191];
        assert_eq!(from_mask(&to_mask(&cpus)), cpus);
    }

    #[test]
    fn a_pin_narrows_the_thread_and_not_the_process() {
        let all = process_cpus().unwrap();
        let last = all[all.len() - 1];
        let pinned = std::thread::spawn(move || {
            let me = ThreadRef::current();
            pin(me, &[last, 5000]).unwrap();
            assert!(pin(me, &[MAX_CPUS - 1]).is_err());
            (
                affinity(me).unwrap(),
                current_cpu(),
                process_cpus().unwrap(),
            )
        });
        assert_eq!(pinned.join().unwrap(), (vec![last], Some(last), all));
    }
}
