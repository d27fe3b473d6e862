//! Runs the code of `examples/` on small inputs, and checks its answers.

mod chain;
mod data;
mod service;

#[cfg(all(target_os = "linux", not(numa_pool_portable)))]
#[path = "../common/system/mod.rs"]
mod system;

use numa_pool::{NumaPool, Topology};
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(30);

fn pools() -> impl Iterator<Item = NumaPool> {
    [(1, 1), (2, 2), (3, 1)]
        .into_iter()
        .map(|(nodes, workers)| {
            let topology = Topology::synthetic(nodes, workers);
            NumaPool::builder().topology(topology).build().unwrap()
        })
}
