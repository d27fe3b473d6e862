//! What can go wrong in setting up a pool or its data.

use std::io;
use std::path::PathBuf;

/// Why a topology could not be read, a pool could not start, or an array could not be made.
///
/// The message includes the cause, so that there is no [`source`](std::error::Error::source).
// `r#source` is how thiserror is told that.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// More workers were asked for than there are CPUs to run them. With a count for each node,
    /// both numbers are those of the smallest node.
    #[error(
        "too many threads for available CPUs: {requested} requested, {available} available; \
         ask for fewer, or allow oversubscription"
    )]
    TooManyThreads {
        /// The number of workers asked for.
        requested: usize,
        /// The number of CPUs, or of cores with one worker a core.
        available: usize,
    },

    /// A setting makes no sense, or is past a limit. The text says which.
    #[error("{0}")]
    InvalidSetting(String),

    /// A file that describes the machine is unreadable or damaged.
    #[error("cannot use {}: {source}", path.display())]
    TopologyFile {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong with it.
        r#source: io::Error,
    },

    /// The system would not say what this machine has.
    #[error("cannot discover this machine's CPUs: {0}")]
    Discovery(io::Error),

    /// The system would not start a thread.
    #[error("cannot start a thread: {0}; ask for fewer or smaller threads, or raise the limit")]
    Spawn(io::Error),

    /// Pinning was required, and the system refused it.
    #[error("cannot pin worker {worker}: {source}; allow it, or do not require pinning")]
    Pin {
        /// The worker's index in the pool.
        worker: usize,
        /// The system's answer.
        r#source: io::Error,
    },

    /// An array is larger than the system will allocate, or than memory can address.
    #[error("cannot allocate {items} items of {item_size} bytes: {source}; ask for fewer")]
    Allocation {
        /// The length asked for.
        items: usize,
        /// The size of one item, in bytes.
        item_size: usize,
        /// The system's answer.
        r#source: io::Error,
    },

    /// The [start handler](crate::NumaPoolBuilder::start_handler) panicked, with this message.
    #[error("the start handler panicked: {0}")]
    StartHook(String),
}

impl Error {
    /// Whether the fault lies in a setting or a file given to the library, not in the system.
    pub fn is_invalid_input(&self) -> bool {
        matches!(
            self,
            Error::TooManyThreads { .. } | Error::InvalidSetting(_) | Error::TopologyFile { .. }
        )
    }
}
