//! What the machine is, and what the process may use of it.

mod grouping;
#[cfg(feature = "hwloc")]
mod hwloc;
mod ids;
mod limits;
mod machine;
mod node;
#[cfg(test)]
mod pretend;
mod report;
mod sysfs;

pub use limits::Limit;
pub(crate) use machine::Cpu;
pub use node::{Node, NodeId};

use crate::{Error, os};
use machine::{Machine, RealNode};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A topology has at most this many nodes. Linux can be built for 1,024 at most.
pub(crate) const MAX_NODES: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
enum Origin {
    ThisMachine,
    /// Another machine, with the root of its files if it has one.
    Recorded(Option<PathBuf>),
    Synthetic,
    /// A synthetic machine of impossible size, with the error that using it gives.
    Impossible(String),
}

/// A machine's nodes, the distances between them, and the CPUs that a pool may use on each.
///
/// ```
/// use numa_pool::Topology;
///
/// let topology = Topology::detect()?;
/// for node in topology.nodes() {
///     println!("node {} has CPUs {:?}", node.id(), node.cpus());
/// }
/// assert!(topology.cpus().len() >= 1);
/// # Ok::<(), numa_pool::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Topology {
    machine: Arc<Machine>,
    nodes: Vec<Node>,
    origin: Origin,
    /// The nodes are no longer the machine's own.
    regrouped: bool,
}

impl Topology {
    fn new(machine: Machine, origin: Origin) -> Topology {
        Topology {
            nodes: machine.usable_nodes(),
            machine: Arc::new(machine),
            origin,
            regrouped: false,
        }
    }

    /// This machine, within the CPUs, memory and CPU quota that the process is allowed. The
    /// calling thread's own mask plays no part.
    ///
    /// Linux is read from sysfs. Other systems are one node, unless the `hwloc` feature is on.
    ///
    /// # Errors
    /// [`Error::Discovery`] if the system will not name the CPUs, or describes them wrongly.
    pub fn detect() -> Result<Topology, Error> {
        #[cfg(feature = "hwloc")]
        if !os::NATIVE {
            return Topology::from_hwloc();
        }
        let machine = if os::NATIVE {
            sysfs::this_machine().map_err(undiscovered)?
        } else {
            let cpus = os::process_cpus().map_err(Error::Discovery)?;
            Machine::single_node(cpus.into_iter().map(Cpu::plain).collect(), None)
        };
        Ok(Topology::new(machine, Origin::ThisMachine))
    }

    /// The machine recorded under `root`, a directory that holds copies of `sys` and `proc`.
    ///
    /// That is another machine, so a pool built on it pins no thread and binds no memory. The
    /// root `/` is the exception: it gives the same as [`detect`](Self::detect).
    ///
    /// # Errors
    /// [`Error::TopologyFile`], which names the file that is missing or damaged.
    pub fn from_sysfs(root: impl AsRef<Path>) -> Result<Topology, Error> {
        let root = root.as_ref();
        if os::NATIVE && root == Path::new("/") {
            return Topology::detect();
        }
        Ok(Topology::new(
            sysfs::recorded(root)?,
            Origin::Recorded(Some(root.into())),
        ))
    }

    /// A made-up machine, for tests. A pool built on it pins nothing, and is not limited by this
    /// machine's CPUs, its quota or `RAYON_NUM_THREADS`.
    ///
    /// It takes 1 to 4,096 nodes and 1 to 65,536 CPUs in all. Any other size gives a topology
    /// without nodes, and an error when a pool is built on it.
    ///
    /// ```
    /// let topology = numa_pool::Topology::synthetic(2, 4);
    /// assert_eq!(topology.nodes()[1].cpus(), [4, 5, 6, 7]);
    /// assert_eq!(topology.distance(0, 1), Some(20));
    /// ```
    pub fn synthetic(nodes: usize, cpus_per_node: usize) -> Topology {
        let cpus = nodes.saturating_mul(cpus_per_node);
        if nodes > MAX_NODES || !(1..=os::MAX_CPUS).contains(&cpus) {
            let problem = format!(
                "cannot make up {nodes} nodes of {cpus_per_node} CPUs: a machine has 1 to \
                 {MAX_NODES} nodes and 1 to {} CPUs",
                os::MAX_CPUS
            );
            return Topology::new(Machine::default(), Origin::Impossible(problem));
        }
        let node = |id| RealNode {
            id,
            cpus: (id * cpus_per_node..(id + 1) * cpus_per_node).collect(),
            ..RealNode::default()
        };
        let machine = Machine {
            nodes: (0..nodes).map(node).collect(),
            cpus: (0..cpus).map(Cpu::plain).collect(),
            ..Machine::default()
        };
        Topology::new(machine, Origin::Synthetic)
    }

    /// Replaces the distances: `table[a][b]` leads from the `a`th node to the `b`th. The table
    /// need not be symmetric. Call this before [`split`](Self::split) or [`by_l3`](Self::by_l3).
    ///
    /// # Errors
    /// If the table is not a row and a column for each node, or the nodes were regrouped.
    ///
    /// ```
    /// let line = [[10, 16, 32], [16, 10, 16], [32, 16, 10]];
    /// let topology = numa_pool::Topology::synthetic(3, 1).with_distances(&line)?;
    /// assert_eq!(topology.distance(0, 2), Some(32));
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    pub fn with_distances(&self, table: &[impl AsRef<[u32]>]) -> Result<Topology, Error> {
        self.check()?;
        let count = self.nodes.len();
        if self.regrouped {
            return Err(invalid("set the distances before regrouping the nodes"));
        }
        if table.len() != count || table.iter().any(|row| row.as_ref().len() != count) {
            return Err(invalid(format!(
                "the distance table must have {count} rows of {count} entries, one for each node"
            )));
        }
        let mut changed = self.clone();
        let machine = Arc::make_mut(&mut changed.machine);
        machine.distances = Some(table.iter().map(|row| row.as_ref().to_vec()).collect());
        for (node, fresh) in changed.nodes.iter_mut().zip(machine.usable_nodes()) {
            node.memory_node = fresh.memory_node;
        }
        Ok(changed)
    }

    /// Every node, by ascending id, including those without a usable CPU.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node with this id, if there is one.
    pub fn node(&self, id: impl Into<NodeId>) -> Option<&Node> {
        let position = self.nodes.binary_search_by_key(&id.into(), Node::id);
        Some(&self.nodes[position.ok()?])
    }

    /// The usable CPUs of all nodes, ascending.
    pub fn cpus(&self) -> Vec<usize> {
        let mut cpus: Vec<usize> = self.nodes.iter().flat_map(Node::cpus).copied().collect();
        cpus.sort_unstable();
        cpus
    }

    /// The usable CPUs again, with the threads of each physical core together.
    pub fn cores(&self) -> Vec<Vec<usize>> {
        let cpus = self.nodes.iter().flat_map(|node| self.cpus_of(node));
        let mut cpus: Vec<Cpu> = cpus.collect();
        cpus.sort_by_key(|cpu| (cpu.core, cpu.id));
        let cores = cpus.chunk_by(|a, b| a.core == b.core);
        cores
            .map(|core| core.iter().map(|cpu| cpu.id).collect())
            .collect()
    }

    /// The relative cost of reaching `to` from `from`, where 10 is local, or `None` for an
    /// unknown id. It is 20 where the machine gives no figure, and 11 between two parts of one
    /// real node.
    pub fn distance(&self, from: impl Into<NodeId>, to: impl Into<NodeId>) -> Option<u32> {
        Some(self.between(self.node(from)?, self.node(to)?))
    }

    /// The nodes with usable CPUs that are nearest to the memory of the kernel's node
    /// `memory_node`: where work on a page found there should run. Empty for an unknown id.
    pub fn nodes_near_memory(&self, memory_node: usize) -> Vec<NodeId> {
        let real = &self.machine.nodes;
        let Ok(target) = real.binary_search_by_key(&memory_node, |node| node.id) else {
            return Vec::new();
        };
        let has = |cpus: &[usize], node: &Node| {
            (node.cpus.iter()).any(|cpu| cpus.binary_search(cpu).is_ok())
        };
        let remoteness = |node: &Node| match has(&real[target].cpus, node) {
            true => (0, false),
            false => (
                self.machine.distance(node.home, target),
                !has(&real[target].local_cpus, node),
            ),
        };
        let least = self.nodes_with_cpus().map(remoteness).min();
        let nearest = self
            .nodes_with_cpus()
            .filter(|node| Some(remoteness(node)) == least);
        nearest.map(Node::id).collect()
    }

    pub(crate) fn nodes_with_cpus(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| !node.cpus.is_empty())
    }

    pub(crate) fn between(&self, from: &Node, to: &Node) -> u32 {
        let real = self.machine.distance(from.home, to.home);
        let local = self.machine.distance(from.home, from.home);
        if !self.regrouped || from.id == to.id {
            real
        } else if from.home == to.home {
            local.saturating_add(1)
        } else {
            // Sub-NUMA clusters are 11 apart, and must still be farther than siblings.
            real.max(local.saturating_add(2))
        }
    }

    /// What is known of each usable CPU of `node`.
    pub(crate) fn cpus_of(&self, node: &Node) -> Vec<Cpu> {
        let known = node.cpus.iter().filter_map(|&id| self.machine.cpu(id));
        known.copied().collect()
    }

    /// The online CPUs that the process may use, including any that this topology leaves out.
    pub(crate) fn allowed_cpus(&self) -> Vec<usize> {
        let online = self.machine.cpus.iter().map(|cpu| cpu.id);
        online
            .filter(|&id| machine::permits(&self.machine.allowed.cpus, id))
            .collect()
    }

    /// Fails if no pool could run here.
    pub(crate) fn check(&self) -> Result<(), Error> {
        match (&self.origin, self.nodes_with_cpus().next()) {
            (Origin::Impossible(problem), _) => Err(invalid(problem)),
            (_, None) => Err(invalid(
                "the topology leaves no CPU that the process may use",
            )),
            _ => Ok(()),
        }
    }

    /// Whether the CPU and node ids mean something to the running kernel.
    pub(crate) fn is_this_machine(&self) -> bool {
        self.origin == Origin::ThisMachine
    }

    /// Whether the whole machine has several nodes with memory, whatever this topology keeps.
    pub(crate) fn has_several_memories(&self) -> bool {
        let nodes = self.machine.nodes.iter();
        nodes.filter(|node| node.memory_bytes != Some(0)).count() > 1
    }

    pub(crate) fn is_synthetic(&self) -> bool {
        self.origin == Origin::Synthetic
    }

    /// Binding pages would override a policy that the process inherited.
    pub(crate) fn may_bind_memory(&self) -> bool {
        let machine = &self.machine;
        self.is_this_machine() && !machine.doubtful && machine.allowed.memory_policy.is_none()
    }

    /// The number of workers that the CPU quota can keep busy.
    pub(crate) fn quota(&self) -> Option<usize> {
        (self.machine.allowed.quota).map(|cpus| (cpus.ceil() as usize).max(1))
    }
}

/// A damaged file of the running system is not the caller's bad input.
fn undiscovered(error: Error) -> Error {
    match error {
        Error::TopologyFile { .. } => Error::Discovery(std::io::Error::other(error)),
        other => other,
    }
}

fn invalid(problem: impl Into<String>) -> Error {
    Error::InvalidSetting(problem.into())
}
