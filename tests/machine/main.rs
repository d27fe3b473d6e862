//! Pools on the running kernel, checked against what the kernel says. Each test has a process of
//! its own. Those in `guest` need several nodes: `.ci/suites/guest-machine` runs them.
#![cfg(target_os = "linux")]

mod environment;
mod fork;
#[cfg(not(numa_pool_portable))]
mod guest;
mod masks;
#[cfg(not(numa_pool_portable))]
mod neighbours;
mod pools;
mod refusals;
#[path = "../common/system/mod.rs"]
mod system;

use system::{child, kernel};
