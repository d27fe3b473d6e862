//! The kernel's view, without going through the crate.

use std::io;

fn no_cpus() -> libc::cpu_set_t {
    // SAFETY: the set is an array of integers.
    unsafe { std::mem::zeroed() }
}

/// The CPUs of the calling thread.
pub fn mask() -> Vec<usize> {
    mask_of(0)
}

pub fn mask_of(thread: libc::pid_t) -> Vec<usize> {
    let mut set = no_cpus();
    // SAFETY: the size is the set's.
    let status = unsafe { libc::sched_getaffinity(thread, size_of_val(&set), &mut set) };
    assert_eq!(status, 0);
    // SAFETY: every index lies within the set.
    let is_set = |cpu: &usize| unsafe { libc::CPU_ISSET(*cpu, &set) };
    (0..libc::CPU_SETSIZE as usize).filter(is_set).collect()
}

/// Thread 0 is the caller.
pub fn set_mask(thread: libc::pid_t, cpus: &[usize]) -> io::Result<()> {
    let mut set = no_cpus();
    for &cpu in cpus {
        // SAFETY: an index past the set panics.
        unsafe { libc::CPU_SET(cpu, &mut set) };
    }
    // SAFETY: the size is the set's.
    match unsafe { libc::sched_setaffinity(thread, size_of_val(&set), &set) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(numa_pool_portable))]
pub fn threads() -> Vec<libc::pid_t> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    tasks
        .map(|task| task.unwrap().file_name().to_str().unwrap().parse().unwrap())
        .collect()
}

/// Answers `calls` with the seccomp `action`, in this thread and all that it starts.
pub fn filter(calls: &[libc::c_long], action: u32) {
    let step = |code: u32, k, jf| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for &call in calls {
        steps.push(step(libc::BPF_JMP | libc::BPF_JEQ, call as u32, 1));
        steps.push(step(libc::BPF_RET, action, 0));
    }
    steps.push(step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let [zero, one, mode] = [0, 1, libc::c_ulong::from(libc::SECCOMP_MODE_FILTER)];
    // SAFETY: this option takes only integers.
    let status = unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, one, zero, zero, zero) };
    assert_eq!(status, 0);
    // SAFETY: the kernel copies the program, which lives until the call returns.
    let status = unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) };
    assert_eq!(status, 0);
}
