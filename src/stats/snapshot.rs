//! The whole pool's snapshot, as a value and as JSON.

use super::NodeStats;
use crate::topology::NodeId;
use serde::ser::{Serialize, SerializeMap, Serializer};
use std::collections::BTreeMap;

/// What a pool has done since it was built, from [`NumaPool::stats`](crate::NumaPool::stats).
///
/// It displays as a few lines of text, and serialises as a map with the keys `node0`, `node1` and
/// so on, `tasks`, `cross_node_steals`, `steals_by_distance` and `cancelled`. With
/// [`histograms`](crate::NumaPoolBuilder::histograms), both forms also have the `steal_matrix`: a
/// row for each thief and a column for each victim, in the order of `nodes`.
///
/// ```
/// use numa_pool::{NumaPool, Stealing, Topology};
///
/// let machine = Topology::synthetic(2, 1);
/// let pool = NumaPool::builder().topology(machine).stealing(Stealing::Off).build()?;
/// let before = pool.stats();
/// pool.spawn_on(1, || ());
/// pool.wait();
/// let stats = pool.stats().since(&before);
/// assert_eq!(stats.node(1).unwrap().tasks, 1);
/// assert!(stats.to_string().contains("Node 1: 100.0% local tasks"));
/// # Ok::<(), numa_pool::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Each node that has workers, in order of id.
    pub nodes: Vec<NodeStats>,
    /// Tasks dropped unstarted because the pool was shut down.
    pub cancelled: u64,
}

impl Stats {
    /// The figures of one node, if it has workers.
    pub fn node(&self, id: impl Into<NodeId>) -> Option<&NodeStats> {
        let id = id.into();
        self.nodes.iter().find(|node| node.id == id)
    }

    /// Tasks started on all nodes.
    pub fn tasks(&self) -> u64 {
        self.nodes.iter().map(|node| node.tasks).sum()
    }

    /// Tasks that ran on another node than they were queued for.
    pub fn cross_node_steals(&self) -> u64 {
        self.nodes.iter().map(|node| node.steals).sum()
    }

    /// [`cross_node_steals`](Self::cross_node_steals), by the distance between the two nodes.
    pub fn steals_by_distance(&self) -> BTreeMap<u32, u64> {
        let mut steals = BTreeMap::new();
        for (&distance, tasks) in self.nodes.iter().flat_map(|node| &node.steals_by_distance) {
            *steals.entry(distance).or_default() += tasks;
        }
        steals
    }

    /// The rows of `steals_from` with their zeros, if the user has asked for detail.
    pub(super) fn steal_matrix(&self) -> Option<Vec<Vec<u64>>> {
        let row = |thief: &NodeStats| {
            let taken = |victim: &NodeStats| *thief.steals_from.get(&victim.id).unwrap_or(&0);
            self.nodes.iter().map(taken).collect()
        };
        let is_detailed = self.nodes.iter().any(|node| node.histograms.is_some());
        is_detailed.then(|| self.nodes.iter().map(row).collect())
    }

    /// What happened between an `earlier` snapshot of the same pool and this one. Queue depths and
    /// pin states are this one's.
    #[must_use]
    pub fn since(&self, earlier: &Stats) -> Stats {
        let since = |node: &NodeStats| {
            earlier
                .node(node.id)
                .map_or_else(|| node.clone(), |then| node.since(then))
        };
        Stats {
            nodes: self.nodes.iter().map(since).collect(),
            cancelled: self.cancelled.saturating_sub(earlier.cancelled),
        }
    }
}

#[derive(serde::Serialize)]
#[serde(transparent)]
struct ByDistance(#[serde(serialize_with = "super::node::with_text_keys")] BTreeMap<u32, u64>);

impl Serialize for Stats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let matrix = self.steal_matrix();
        let entries = self.nodes.len() + 4 + usize::from(matrix.is_some());
        let mut map = serializer.serialize_map(Some(entries))?;
        for node in &self.nodes {
            map.serialize_entry(&format!("node{}", node.id), node)?;
        }
        map.serialize_entry("tasks", &self.tasks())?;
        map.serialize_entry("cross_node_steals", &self.cross_node_steals())?;
        map.serialize_entry("steals_by_distance", &ByDistance(self.steals_by_distance()))?;
        map.serialize_entry("cancelled", &self.cancelled)?;
        if let Some(matrix) = matrix {
            map.serialize_entry("steal_matrix", &matrix)?;
        }
        map.end()
    }
}
