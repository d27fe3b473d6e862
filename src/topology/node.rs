//! A node and its id.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Names a node. On a real machine this is the kernel's id, so there can be gaps, and node 0 can
/// be missing. Every function that takes one also takes a `usize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NodeId(usize);

impl NodeId {
    /// The id as a number.
    #[inline]
    pub const fn get(self) -> usize {
        self.0
    }
}

// The only conversion from an integer, which lets a bare literal infer `usize`.
impl From<usize> for NodeId {
    #[inline]
    fn from(id: usize) -> NodeId {
        NodeId(id)
    }
}

impl From<NodeId> for usize {
    #[inline]
    fn from(id: NodeId) -> usize {
        id.0
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One node of a [`Topology`](super::Topology), as a pool would use it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Node {
    pub(super) id: NodeId,
    pub(super) cpus: Vec<usize>,
    pub(super) memory_node: Option<usize>,
    #[serde(skip)]
    pub(super) memory_bytes: Option<u64>,
    /// The position, in the machine, of the real node that this one is or was cut from.
    #[serde(skip)]
    pub(super) home: usize,
}

impl Node {
    /// The node's id.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// The CPUs that workers may use here, ascending. No CPU is in two nodes. The list is empty
    /// if the node has only memory, or if the process may use none of its CPUs.
    pub fn cpus(&self) -> &[usize] {
        &self.cpus
    }

    /// The size of the node's own memory, where known. A virtual node has none of its own.
    pub fn memory_bytes(&self) -> Option<u64> {
        self.memory_bytes
    }

    /// The kernel's id of the nearest node with memory that the process may use: as a rule, the
    /// node itself. `None` if there is none, or if this node was merged from several.
    pub fn memory_node(&self) -> Option<usize> {
        self.memory_node
    }
}
