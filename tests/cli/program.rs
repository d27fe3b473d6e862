//! Running the built program under a time limit.

use std::io::Read;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        assert_eq!(self.status, 0, "{self:?}");
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The program with these space-separated arguments.
pub fn command(arguments: &str) -> Command {
    // Slow tests can be given an optimised build.
    let program = std::env::var_os("NUMA_POOL_PROGRAM");
    let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_numa-pool").into()));
    command
        .args(arguments.split(' '))
        .env_remove("RAYON_NUM_THREADS");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn run(arguments: &str) -> Outcome {
    finish(&mut command(arguments))
}

pub fn finish(command: &mut Command) -> Outcome {
    let mut child = command.spawn().unwrap();
    let (stdout, stderr) = (read(child.stdout.take()), read(child.stderr.take()));
    let deadline = Instant::now() + TIME_LIMIT;
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    child.kill().unwrap();
    let status = child.wait().unwrap().code();
    Outcome {
        status: status.unwrap_or_else(|| panic!("{command:?} hung or crashed")),
        stdout: stdout.join().unwrap(),
        stderr: stderr.join().unwrap(),
    }
}

fn read(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<String> {
    thread::spawn(|| pipe.map_or_else(String::new, |it| std::io::read_to_string(it).unwrap()))
}

/// Two if this process may use that many CPUs.
pub fn nodes() -> usize {
    thread::available_parallelism().unwrap().get().min(2)
}

/// A path in a folder that is the calling test's own, and goes when that ends.
pub fn scratch(name: &str) -> std::path::PathBuf {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::TempDir::new().unwrap());
    FOLDER.with(|folder| folder.path().join(name))
}
