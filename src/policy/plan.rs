//! How many workers each node gets, and where they run.

use super::{Pinning, PlanRequest};
use crate::topology::{Cpu, Node, NodeId, Topology};
use crate::{Error, os};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

const MAX_WORKERS: usize = 16_384;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    /// The nodes that have workers, by ascending id.
    pub nodes: Vec<NodePlan>,
    /// By position in `nodes`.
    pub distances: Vec<Vec<u32>>,
    /// Every id of the topology, ascending, with the position of the node that serves it: the
    /// node itself, or the nearest that has workers.
    pub routes: Vec<(NodeId, usize)>,
    /// Whether it can matter where a page is, and the pool may ask.
    pub has_choice_of_memory: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NodePlan {
    pub id: NodeId,
    /// The kernel's id of the nearest allowed memory. `None` where nothing may be bound.
    pub memory_node: Option<usize>,
    pub workers: Vec<WorkerPlan>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WorkerPlan {
    /// The mask to pin to, ascending. Empty means no pinning.
    pub cpus: Vec<usize>,
    /// 1024 is one of the machine's fastest cores.
    pub capacity: u32,
}

impl Plan {
    pub fn new(topology: &Topology, request: &PlanRequest) -> Result<Plan, Error> {
        topology.check()?;
        let nodes: Vec<&Node> = topology.nodes_with_cpus().collect();
        let seats: Vec<Vec<Vec<Cpu>>> = (nodes.iter())
            .map(|node| seat_tiers(topology.cpus_of(node), request.one_per_core))
            .collect();
        let room: Vec<usize> = seats
            .iter()
            .map(|tiers| tiers.iter().map(Vec::len).sum())
            .collect();
        let total = total_workers(topology, request, &room)?;

        // Nothing can crowd on a machine that is not this one, and tests want the same plan twice.
        let real = topology.is_this_machine();
        let skipped = if real {
            request.rotation % (1 << 16) * total
        } else {
            0
        };
        let counts = match (request.num_threads, request.threads_per_node) {
            (None, Some(each)) => vec![each; nodes.len()],
            _ => apportion(total, &room, skipped),
        };
        let pinning = match request.pinning {
            _ if !real || request.hands_off => Pinning::Off,
            // Where a mask is a single CPU, only that keeps a worker on its node.
            Pinning::Node if !os::NATIVE && room[0] < topology.allowed_cpus().len() => Pinning::Cpu,
            pinning => pinning,
        };
        let binds = topology.may_bind_memory() && !request.hands_off;

        let staffed: Vec<usize> = (0..nodes.len()).filter(|&at| counts[at] > 0).collect();
        // Had earlier pools dealt their workers round the nodes, this many went to node `at`.
        let skipped_on = |at: usize| (skipped + nodes.len() - 1 - at) / nodes.len();
        let plan_node = |&at: &usize| NodePlan {
            id: nodes[at].id(),
            memory_node: nodes[at].memory_node().filter(|_| binds),
            workers: workers(&seats[at], counts[at], skipped_on(at), pinning),
        };
        let distances_from = |from: &Node| -> Vec<u32> {
            staffed
                .iter()
                .map(|&to| topology.between(from, nodes[to]))
                .collect()
        };
        let route = |node: &Node| {
            let own = staffed.binary_search_by_key(&node.id(), |&at| nodes[at].id());
            let nearest = |_| {
                let near = distances_from(node).into_iter().enumerate();
                near.min_by_key(|&(_, distance)| distance)
                    .map_or(0, |(at, _)| at)
            };
            (node.id(), own.unwrap_or_else(nearest))
        };
        Ok(Plan {
            nodes: staffed.iter().map(plan_node).collect(),
            distances: staffed
                .iter()
                .map(|&at| distances_from(nodes[at]))
                .collect(),
            routes: topology.nodes().iter().map(route).collect(),
            has_choice_of_memory: real && !request.hands_off && topology.has_several_memories(),
        })
    }
}

/// A node's CPUs in tiers of equals, best first: every core, fast ones first, gets a worker
/// before any gets a second.
fn seat_tiers(cpus: Vec<Cpu>, one_per_core: bool) -> Vec<Vec<Cpu>> {
    let mut threads_seen: BTreeMap<usize, usize> = BTreeMap::new();
    let mut tiers: BTreeMap<_, Vec<Cpu>> = BTreeMap::new();
    for cpu in cpus {
        let thread = threads_seen.entry(cpu.core).or_default();
        if *thread == 0 || !one_per_core {
            tiers
                .entry((*thread, Reverse(cpu.capacity)))
                .or_default()
                .push(cpu);
        }
        *thread += 1;
    }
    tiers.into_values().collect()
}

/// `room` is the number of workers that fit on each node.
fn total_workers(
    topology: &Topology,
    request: &PlanRequest,
    room: &[usize],
) -> Result<usize, Error> {
    let fits = |requested: usize, available: usize| {
        if requested > available && !request.oversubscribe {
            return Err(Error::TooManyThreads {
                requested,
                available,
            });
        }
        Ok(requested)
    };
    let invalid = |problem: String| Err(Error::InvalidSetting(problem));
    let all: usize = room.iter().sum();
    let total = match (request.num_threads, request.threads_per_node) {
        (Some(0), _) | (_, Some(0)) => {
            return invalid("a pool cannot have zero threads: ask for at least one".into());
        }
        (Some(total), _) => fits(total, all)?,
        (None, Some(each)) => {
            fits(each, room.iter().copied().min().unwrap_or(0))?.saturating_mul(room.len())
        }
        // The operator's count stands even above the number of CPUs, as it does in rayon.
        (None, None) => (request.default_threads.filter(|_| !topology.is_synthetic()))
            .unwrap_or(all.min(topology.quota().unwrap_or(all))),
    };
    if !(1..=MAX_WORKERS).contains(&total) {
        let by_variable = request.default_threads == Some(total);
        let source = if by_variable {
            " by RAYON_NUM_THREADS"
        } else {
            ""
        };
        return invalid(format!(
            "too many threads: {total} requested{source}, and a pool has at most {MAX_WORKERS}"
        ));
    }
    Ok(total)
}

/// Deals `total` workers out, always to the node that is least full. Ties go round, starting
/// after the `skipped` workers of earlier pools.
fn apportion(total: usize, room: &[usize], skipped: usize) -> Vec<usize> {
    let nodes = room.len();
    let turn = |at: usize, count: usize| {
        let fullness = ((count as u64) << 32) / room[at] as u64;
        Reverse((fullness, (at + nodes - skipped % nodes) % nodes, at))
    };
    let mut queue: BinaryHeap<_> = (0..nodes).map(|at| turn(at, 0)).collect();
    let mut counts = vec![0; nodes];
    for _ in 0..total {
        let Some(Reverse((_, _, at))) = queue.pop() else {
            break;
        };
        counts[at] += 1;
        queue.push(turn(at, counts[at]));
    }
    counts
}

/// Seats `count` workers on one node. In a tier that they do not fill, `skipped` seats are left
/// to earlier pools.
fn workers(tiers: &[Vec<Cpu>], count: usize, skipped: usize, pinning: Pinning) -> Vec<WorkerPlan> {
    let mut taken: Vec<&Cpu> = Vec::new();
    for tier in tiers.iter().cycle() {
        let wanted = tier.len().min(count - taken.len());
        if wanted == 0 {
            break;
        }
        taken.extend(tier.iter().cycle().skip(skipped % tier.len()).take(wanted));
    }
    taken.sort_by_key(|cpu| cpu.id);

    // The kernel would leave workers piled on one isolated CPU, so each gets its own.
    let balanced = tiers.iter().flatten().filter(|cpu| !cpu.isolated);
    let mut whole: Vec<usize> = balanced.map(|cpu| cpu.id).collect();
    whole.sort_unstable();
    // Workers that move between CPUs are all as fast as the average.
    let average = taken.iter().map(|cpu| cpu.capacity).sum::<u32>() / count as u32;
    let worker = |cpu: &Cpu| {
        let (cpus, capacity) = match pinning {
            Pinning::Node if !cpu.isolated => (whole.clone(), average),
            Pinning::Node | Pinning::Cpu => (vec![cpu.id], cpu.capacity),
            Pinning::Off => (Vec::new(), average),
        };
        WorkerPlan { cpus, capacity }
    };
    taken.into_iter().map(worker).collect()
}

#[cfg(test)]
#[path = "plan_tests.rs"]
mod tests;
