//! The pool's behaviour on made-up machines, through its public API.

mod backpressure;
mod blocking;
mod builder;
mod calls;
#[path = "../common/mod.rs"]
mod common;
mod depth;
mod handles;
mod lifecycle;
mod memory;
mod nesting;
mod other_pools;
mod panics;
#[cfg(target_os = "linux")]
mod process;
mod scaling;
mod scopes;
mod shutdown;
mod stealing;
mod tasks;
mod trees;
mod waiting;
mod waking;
