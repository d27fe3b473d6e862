//! One value for each node.

use super::{NumaVec, Placement};
use crate::os;
use crate::pool::{NumaPool, current_node};
use crate::topology::NodeId;
use crossbeam_utils::CachePadded;
use std::alloc::{Layout, handle_alloc_error};
use std::fmt;

/// One value for each node that has workers, built there and kept in its memory.
///
/// Use it for a copy of a read-mostly table on each node, or for accumulators that no cache line
/// carries between nodes. A node's workers share its value, so change it through atomics or a lock.
///
/// ```
/// use numa_pool::{PerNode, prelude::*};
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
///
/// let pool = NumaPool::new()?;
/// let odd = PerNode::new(&pool, |_| AtomicU64::new(0));
/// (0..1000u32).into_par_iter().across(&pool).for_each(|i| {
///     odd.local().fetch_add(u64::from(i % 2), Relaxed);
/// });
/// assert_eq!(odd.into_values().map(AtomicU64::into_inner).sum::<u64>(), 500);
/// # Ok::<(), numa_pool::Error>(())
/// ```
pub struct PerNode<T> {
    /// Each holds one value, until `into_values` takes it.
    homes: Vec<(NodeId, Home<T>)>,
    /// Every node of the machine, ascending, with the index of the value that serves it.
    by_node: Vec<(NodeId, usize)>,
    /// The same for each CPU, for threads that are not workers.
    by_cpu: Vec<(usize, usize)>,
}

type Home<T> = NumaVec<CachePadded<Option<T>>>;

const PRESENT: &str = "only into_values takes a value";

impl<T: Send> PerNode<T> {
    /// Runs `make` on every node at once. What it allocates is first touched there, and rayon calls
    /// inside it use that node.
    #[track_caller]
    pub fn new(pool: &NumaPool, make: impl Fn(NodeId) -> T + Sync) -> PerNode<T> {
        let homes = pool.on_each_node(|node| {
            let value = CachePadded::new(Some(make(node)));
            let home = NumaVec::single(pool, Placement::on(node), value);
            (
                node,
                home.unwrap_or_else(|_| handle_alloc_error(Layout::new::<T>())),
            )
        });
        let mut by_cpu = Vec::new();
        for node in pool.topology().nodes() {
            let position = pool.position(node.id());
            by_cpu.extend(node.cpus().iter().map(|&cpu| (cpu, position)));
        }
        by_cpu.sort_unstable();
        PerNode {
            homes,
            by_node: pool.scheduler.plan.routes.clone(),
            by_cpu,
        }
    }
}

impl<T> PerNode<T> {
    /// The value of the calling worker's node. Any other thread gets that of the node it is running
    /// on, or else the first.
    #[inline]
    pub fn local(&self) -> &T {
        let of_worker = current_node().and_then(|node| look_up(&self.by_node, node));
        let index = of_worker.or_else(|| look_up(&self.by_cpu, os::current_cpu()?));
        self.at(index.unwrap_or(0))
    }

    /// The value of the node that runs work sent to `node`. `None` if the machine has no such node.
    pub fn get(&self, node: impl Into<NodeId>) -> Option<&T> {
        look_up(&self.by_node, node.into()).map(|index| self.at(index))
    }

    /// As [`get`](Self::get), to change the value.
    pub fn get_mut(&mut self, node: impl Into<NodeId>) -> Option<&mut T> {
        let index = look_up(&self.by_node, node.into())?;
        self.homes[index].1[0].as_mut()
    }

    /// Each node with its value, in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (NodeId, &T)> {
        (0..self.homes.len()).map(|index| (self.homes[index].0, self.at(index)))
    }

    /// As [`iter`](Self::iter), to change the values.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (NodeId, &mut T)> {
        (self.homes.iter_mut()).map(|(node, home)| (*node, home[0].as_mut().expect(PRESENT)))
    }

    /// The values, in order of their nodes' ids.
    pub fn into_values(self) -> impl ExactSizeIterator<Item = T> {
        (self.homes.into_iter()).map(|(_, mut home)| home[0].take().expect(PRESENT))
    }

    #[inline]
    fn at(&self, index: usize) -> &T {
        self.homes[index].1[0].as_ref().expect(PRESENT)
    }
}

#[inline]
fn look_up<K: Ord + Copy>(table: &[(K, usize)], key: K) -> Option<usize> {
    let found = table.binary_search_by_key(&key, |entry| entry.0).ok()?;
    Some(table[found].1)
}

impl<T: fmt::Debug> fmt::Debug for PerNode<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
