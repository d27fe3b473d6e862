//! The flags that describe a load of tasks and the pool that runs it.

use crate::number::within;
use numa_pool::{Pinning, Stealing};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Load {
    /// How many nodes to use [default: this machine's own]
    #[arg(long, value_name = "N", value_parser = within(1..=1024usize))]
    pub nodes: Option<usize>,
    /// Workers on each node [default: one for each CPU]
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX))]
    pub threads_per_node: Option<usize>,
    /// Fixes the tasks and the nodes that they prefer
    #[arg(long, value_name = "S", default_value = "0", value_parser = within(0..=u64::MAX))]
    pub seed: u64,
    /// How many tasks to run
    #[arg(long, value_name = "N", default_value = "1_000_000")]
    #[arg(value_parser = within(0..=1_000_000_000usize))]
    pub tasks: usize,
    /// Zipf exponent of the preferred nodes: 0 is even, 0.8 on two nodes is 63.5% to 36.5%
    #[arg(long, value_name = "Z", default_value = "0", value_parser = within(0.0..=1000.0f64))]
    pub skew: f64,
    /// When an idle worker takes another node's tasks: adaptive, nearest, random or off
    #[arg(long, value_name = "P", default_value_t)]
    pub stealing: Stealing,
    /// What each worker is tied to: node, cpu or off
    #[arg(long, value_name = "P", default_value_t)]
    pub pinning: Pinning,
}
