//! What came of a request to place pages.

use crate::os;
use std::{fmt, io};

/// Whether the kernel was told where some memory belongs, and if not, why.
///
/// The memory works either way. Unbound pages lie on the node that first wrote to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// The kernel took the placement.
    Bound,
    /// The data is so small that it was left on the heap: placing it could gain nothing.
    TooSmall,
    /// So much else is placed that this was not: more could use up the mappings that
    /// Linux allows a process, `vm.max_map_count`.
    TooManyMappings,
    /// The process has a memory policy, from `numactl` or the like, and that decides.
    Inherited,
    /// The system is not Linux, the topology is not this machine's, or pinning is forbidden.
    Unavailable,
    /// The kernel refused, as it does under most containers' seccomp filters.
    Refused {
        /// Its error number.
        errno: i32,
    },
}

impl Binding {
    /// Whether the kernel took the placement.
    pub fn is_bound(self) -> bool {
        self == Binding::Bound
    }

    /// Why a pool's nodes have no memory to bind to.
    pub(super) fn without_memory_node() -> Binding {
        match os::memory_policy() {
            Some(_) => Binding::Inherited,
            None => Binding::Unavailable,
        }
    }

    pub(super) fn of(answer: io::Result<()>) -> Binding {
        match answer.map_err(|error| error.raw_os_error()) {
            Ok(()) => Binding::Bound,
            Err(Some(errno)) => Binding::Refused { errno },
            Err(None) => Binding::Unavailable,
        }
    }

    /// The first that is not `Bound`.
    pub(super) fn and(self, other: Binding) -> Binding {
        if self.is_bound() { other } else { self }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Binding::Bound => f.write_str("bound to its nodes"),
            Binding::TooSmall => f.write_str("on the heap: too small to gain from placement"),
            Binding::TooManyMappings => f.write_str(
                "not placed, as mappings are short: use fewer arrays, or raise vm.max_map_count",
            ),
            Binding::Inherited => f.write_str("placed by the process's memory policy"),
            Binding::Unavailable => f.write_str("placed by first touch: nothing can be bound here"),
            Binding::Refused { errno } => write!(
                f,
                "placed by first touch: the kernel refused mbind: {}",
                io::Error::from_raw_os_error(errno)
            ),
        }
    }
}
