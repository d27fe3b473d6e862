//! What the user and the operator ask of a pool's workers.

use crate::os;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How tightly workers are tied to CPUs.
///
/// Setting `NUMA_POOL_PINNING=off` in the environment overrides any choice with `Off`.
///
/// It is displayed, parsed and serialised by its name in lower case. Parsing ignores case.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Pinning {
    /// Each worker may run on any CPU of its node, so the kernel can still move it out of another
    /// program's way.
    #[default]
    Node,
    /// Each worker has one CPU. This suits a machine that the pool has to itself. Threads that a
    /// task starts inherit that one CPU, unless it uses [`unpinned`](crate::unpinned).
    Cpu,
    /// Workers run wherever the process may.
    Off,
}

/// The input of [`Plan::new`](super::Plan::new), beside the topology.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlanRequest {
    pub threads_per_node: Option<usize>,
    /// The total, which outranks `threads_per_node`.
    pub num_threads: Option<usize>,
    pub one_per_core: bool,
    pub oversubscribe: bool,
    pub pinning: Pinning,
    /// The total if neither count is given: `RAYON_NUM_THREADS`.
    pub default_threads: Option<usize>,
    /// Which nodes and CPUs a pool takes that does not need them all. Pools of one size with
    /// consecutive values take different ones.
    pub rotation: usize,
    /// The operator turned pinning off, and with it the binding of memory.
    pub hands_off: bool,
}

impl PlanRequest {
    /// Adds what the environment says. This is the only step of planning that is not pure.
    pub fn with_environment(self) -> PlanRequest {
        let threads = std::env::var("RAYON_NUM_THREADS").ok();
        PlanRequest {
            default_threads: threads.as_deref().and_then(thread_count),
            rotation: next_rotation(),
            hands_off: os::pinning_forbidden(),
            ..self
        }
    }
}

/// As in rayon, zero and nonsense leave the default in force.
fn thread_count(text: &str) -> Option<usize> {
    let count = text.trim().replace('_', "").parse().ok();
    count.filter(|&count| count > 0)
}

fn next_rotation() -> usize {
    // Relaxed: nothing else is published through it.
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    // The start is random, as the process id is the same in every container.
    let start = RandomState::new().hash_one(()) as usize % (1 << 14) + 1;
    let _ = NEXT.compare_exchange(0, start, Relaxed, Relaxed);
    // Children forked from one server inherit the counter.
    NEXT.fetch_add(1, Relaxed)
        .wrapping_add(std::process::id() as usize % (1 << 14))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thread_counts_are_read_as_people_type_them() {
        let counts = [" 8\r\n", "1_000", "0", "", "many", "-1"].map(thread_count);
        assert_eq!(counts, [Some(8), Some(1000), None, None, None, None]);
    }
}
