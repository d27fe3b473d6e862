//! Runs a test's body in a new process, where it may change masks, filters and the environment.

use std::os::unix::process::CommandExt;
use std::process::Command;

const MARK: &str = "NUMA_POOL_TEST_CHILD";
const LIMIT_SECONDS: u32 = 60;

pub fn isolated(body: impl FnOnce()) {
    launched(|_| {}, body);
}

/// `launcher` prepares the process, as a shell or `taskset` would.
pub fn launched(launcher: impl FnOnce(&mut Command), body: impl FnOnce()) {
    if std::env::var_os(MARK).is_some() {
        // SAFETY: alarm takes no pointer. Its signal ends a process that hangs.
        unsafe { libc::alarm(LIMIT_SECONDS) };
        return body();
    }
    let thread = std::thread::current();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([
        "--exact",
        "--include-ignored",
        "--nocapture",
        thread.name().unwrap(),
    ]);
    command
        .env(MARK, "1")
        .env_remove("RAYON_NUM_THREADS")
        .env_remove("NUMA_POOL_PINNING");
    launcher(&mut command);
    let output = command.output().unwrap();
    let [text, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let passed = output.status.success() && text.contains(" 1 passed");
    assert!(passed, "{}\n{text}\n{errors}", output.status);
}

/// Starts the process on these CPUs.
pub fn taskset(command: &mut Command, cpus: Vec<usize>) {
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(move || super::kernel::set_mask(0, &cpus)) };
}
