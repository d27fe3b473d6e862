//! Other ways to group a machine's CPUs, and ways to leave some out.

use super::{Cpu, MAX_NODES, Node, NodeId, Topology, ids, invalid};
use crate::Error;
use std::collections::BTreeSet;

impl Topology {
    /// Cuts the usable CPUs into `parts` virtual nodes, numbered from 0, that pin as real ones
    /// do. A part keeps to one real node, and to whole cores, where the count allows. With fewer
    /// parts than real nodes, neighbouring ids are merged.
    ///
    /// # Errors
    /// If `parts` is zero, or more than there are usable CPUs.
    ///
    /// ```
    /// let halves = numa_pool::Topology::synthetic(1, 4).split(2)?;
    /// assert_eq!(halves.nodes()[1].cpus(), [2, 3]);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    pub fn split(&self, parts: usize) -> Result<Topology, Error> {
        self.check()?;
        let cpus = self.cpus().len();
        let most = cpus.min(MAX_NODES);
        if !(1..=most).contains(&parts) {
            return Err(invalid(format!(
                "cannot make {parts} nodes from the available CPUs ({cpus}): ask for at least 1 \
                 and at most {most}"
            )));
        }
        let nodes: Vec<&Node> = self.nodes_with_cpus().collect();
        if parts < nodes.len() {
            return self.regroup(even_runs(&nodes, parts).map(merge).collect());
        }

        let mut shares = vec![1; nodes.len()];
        for _ in nodes.len()..parts {
            // The next cut goes to the node whose parts would then be largest.
            let size = |at: usize| nodes[at].cpus.len() as f64 / (shares[at] + 1) as f64;
            let best = (0..nodes.len())
                .rev()
                .max_by(|&a, &b| size(a).total_cmp(&size(b)));
            shares[best.unwrap_or(0)] += 1;
        }
        let mut groups = Vec::new();
        for (node, share) in nodes.into_iter().zip(shares) {
            let cpus = self.by_locality(node);
            let mut units: Vec<&[Cpu]> = cpus.chunk_by(|a, b| a.core == b.core).collect();
            if units.len() < share {
                units = cpus.chunks(1).collect();
            }
            groups.extend(even_runs(&units, share).map(|run| part_of(node, &run.concat())));
        }
        self.regroup(groups)
    }

    /// One node for each L3 cache, numbered from 0. Each keeps the memory of its real node, and
    /// is nearer to that node's other caches than to anything else. A cache that spans real
    /// nodes is cut along them; a node whose caches are unknown stays whole.
    ///
    /// # Errors
    /// If the topology has no usable CPU.
    pub fn by_l3(&self) -> Result<Topology, Error> {
        self.check()?;
        let mut groups = Vec::new();
        for node in self.nodes_with_cpus() {
            let cpus = self.by_locality(node);
            groups.extend(
                cpus.chunk_by(|a, b| a.l3 == b.l3)
                    .map(|run| part_of(node, run)),
            );
        }
        self.regroup(groups)
    }

    /// Leaves out a hybrid processor's efficiency cores: those nearer in capacity to its slowest
    /// core than to its fastest. If all usable cores are of one kind, nothing changes.
    ///
    /// # Errors
    /// If the topology has no usable CPU.
    pub fn performance_cores(&self) -> Result<Topology, Error> {
        let capacities = || self.machine.cpus.iter().map(|cpu| cpu.capacity);
        let extremes = capacities().min().unwrap_or(0) + capacities().max().unwrap_or(0);
        let fast = |id| {
            self.machine
                .cpu(id)
                .is_some_and(|cpu| 2 * cpu.capacity >= extremes)
        };
        let any_fast = self.cpus().into_iter().any(fast);
        self.keep(|_, cpu| fast(cpu) || !any_fast)
    }

    /// Uses the CPUs of these nodes alone. The other ids stay valid, and work sent to one of
    /// them runs on the nearest node that has workers.
    ///
    /// # Errors
    /// If an id is unknown, or no usable CPU is left.
    pub fn only_nodes(
        &self,
        nodes: impl IntoIterator<Item = impl Into<NodeId>>,
    ) -> Result<Topology, Error> {
        let known: Vec<usize> = self.nodes.iter().map(|node| node.id.get()).collect();
        let chosen = self.among("node", &known, nodes.into_iter().map(|id| id.into().get()))?;
        self.keep(|node, _| chosen.contains(&node.get()))
    }

    /// Uses these CPUs alone, as far as the process is allowed to.
    ///
    /// # Errors
    /// If an id is not that of an online CPU, or no usable CPU is left.
    pub fn only_cpus(&self, cpus: impl IntoIterator<Item = usize>) -> Result<Topology, Error> {
        let chosen = self.among("CPU", &self.online(), cpus)?;
        self.keep(|_, cpu| chosen.contains(&cpu))
    }

    /// Holds these CPUs back, say for an async runtime or for interrupts.
    ///
    /// # Errors
    /// As [`only_cpus`](Self::only_cpus).
    ///
    /// ```
    /// let topology = numa_pool::Topology::synthetic(2, 4);
    /// let first_of_each = topology.nodes().iter().map(|node| node.cpus()[0]);
    /// assert_eq!(topology.without_cpus(first_of_each)?.cpus(), [1, 2, 3, 5, 6, 7]);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    pub fn without_cpus(&self, cpus: impl IntoIterator<Item = usize>) -> Result<Topology, Error> {
        let held = self.among("CPU", &self.online(), cpus)?;
        self.keep(|_, cpu| !held.contains(&cpu))
    }

    fn online(&self) -> Vec<usize> {
        self.machine.cpus.iter().map(|cpu| cpu.id).collect()
    }

    /// Collects `chosen`, stopping at the first id that is not `known`.
    fn among(
        &self,
        kind: &str,
        known: &[usize],
        chosen: impl IntoIterator<Item = usize>,
    ) -> Result<BTreeSet<usize>, Error> {
        self.check()?;
        let check = |id| match known.binary_search(&id) {
            Ok(_) => Ok(id),
            Err(_) => Err(invalid(format!(
                "there is no {kind} {id}: choose among {}",
                ids::format_list(known)
            ))),
        };
        chosen.into_iter().map(check).collect()
    }

    fn keep(&self, wanted: impl Fn(NodeId, usize) -> bool) -> Result<Topology, Error> {
        let mut kept = self.clone();
        for node in &mut kept.nodes {
            node.cpus.retain(|&cpu| wanted(node.id, cpu));
        }
        kept.check().map(|()| kept)
    }

    /// The CPUs of `node`, with those of one cache, and of one core, side by side.
    fn by_locality(&self, node: &Node) -> Vec<Cpu> {
        let mut cpus = self.cpus_of(node);
        cpus.sort_by_key(|cpu| (cpu.l3, cpu.core));
        cpus
    }

    fn regroup(&self, mut nodes: Vec<Node>) -> Result<Topology, Error> {
        if nodes.len() > MAX_NODES {
            return Err(invalid(format!("a topology has at most {MAX_NODES} nodes")));
        }
        for (id, node) in nodes.iter_mut().enumerate() {
            node.id = id.into();
            node.memory_bytes = None;
            node.cpus.sort_unstable();
        }
        Ok(Topology {
            machine: self.machine.clone(),
            nodes,
            origin: self.origin.clone(),
            regrouped: true,
        })
    }
}

/// `items` in `count` runs whose lengths differ by one at most.
fn even_runs<T>(items: &[T], count: usize) -> impl Iterator<Item = &[T]> {
    let start = move |run: usize| (run * items.len()).div_ceil(count);
    (0..count).map(move |run| &items[start(run)..start(run + 1)])
}

fn part_of(node: &Node, cpus: &[Cpu]) -> Node {
    let cpus = cpus.iter().map(|cpu| cpu.id).collect();
    Node { cpus, ..*node }
}

fn merge(nodes: &[&Node]) -> Node {
    let first = nodes[0];
    let one_memory = nodes
        .iter()
        .all(|node| node.memory_node == first.memory_node);
    Node {
        cpus: nodes.iter().flat_map(|node| node.cpus()).copied().collect(),
        memory_node: first.memory_node.filter(|_| one_memory),
        ..*first
    }
}
