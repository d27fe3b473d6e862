//! One node's part of a snapshot.

use super::{Counters, Histograms};
use crate::policy::Plan;
use crate::topology::NodeId;
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;

/// Whether a node's workers are where they were told to be, as the kernel has it now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PinState {
    /// Every worker is pinned as planned.
    Pinned,
    /// Pinning is turned off, or the topology is not this machine's.
    Off,
    /// The system refused to pin a worker, or has since moved one off its CPUs.
    Unpinned,
}

/// What the workers of one node have done.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NodeStats {
    /// The node.
    pub id: NodeId,
    /// How many workers it has.
    pub workers: usize,
    /// Whether they are pinned.
    pub pin_state: PinState,
    /// Tasks that they started. Calls such as `install_on` and blocking tasks are not counted.
    pub tasks: u64,
    /// Those of `tasks` that preferred some node.
    pub preferred: u64,
    /// Those of `tasks` that preferred this node.
    pub local: u64,
    /// `local` as a percentage of `preferred`, or 100 if that is zero.
    pub local_pct: f64,
    /// Those of `tasks` that were queued for another node.
    pub steals: u64,
    /// `steals`, by the node that they were taken from: this node's row of the steal matrix.
    #[serde(serialize_with = "with_text_keys")]
    pub steals_from: BTreeMap<NodeId, u64>,
    /// `steals`, by the distance to that node.
    #[serde(serialize_with = "with_text_keys")]
    pub steals_by_distance: BTreeMap<u32, u64>,
    /// Items of `across` loops that they ran from this node's share.
    pub items_local: u64,
    /// Items of `across` loops that they ran from other nodes' shares.
    pub items_stolen: u64,
    /// Tasks waiting on this node now.
    pub queued: usize,
    /// How often a worker was woken to look for work.
    pub wakeups: u64,
    /// How often a worker tried to claim tasks from a shared queue or from another worker.
    pub probes: u64,
    /// Waits, run times and queue lengths, if the pool
    /// [records them](crate::NumaPoolBuilder::histograms).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub histograms: Option<Histograms>,
}

/// TOML and the like take no other keys.
pub(super) fn with_text_keys<S: Serializer>(
    counts: &BTreeMap<impl ToString, u64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(counts.iter().map(|(key, count)| (key.to_string(), count)))
}

pub(super) fn percentage(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}

impl NodeStats {
    /// Sums the counters of the node at `position`. The pin state is left to the caller.
    pub(crate) fn gather<'a>(
        plan: &Plan,
        position: usize,
        workers: impl Iterator<Item = &'a Counters>,
        queued: usize,
        histograms: Option<Histograms>,
    ) -> NodeStats {
        let workers: Vec<&Counters> = workers.collect();
        let sum = |read: &dyn Fn(&Counters) -> u64| workers.iter().map(|it| read(it)).sum::<u64>();
        let [[unrouted, local], [stolen_unrouted, stolen_preferred]] = [0, 1]
            .map(|stolen| [0, 1].map(|preferred| sum(&|it| it.tasks[stolen][preferred].get())));
        let (mut steals_from, mut steals_by_distance) = (BTreeMap::new(), BTreeMap::new());
        for (victim, node) in plan.nodes.iter().enumerate() {
            let tasks = sum(&|it| it.stolen_from(victim).get());
            if tasks > 0 {
                steals_from.insert(node.id, tasks);
                *steals_by_distance
                    .entry(plan.distances[position][victim])
                    .or_default() += tasks;
            }
        }
        NodeStats {
            id: plan.nodes[position].id,
            workers: workers.len(),
            pin_state: PinState::Off,
            tasks: unrouted + local + stolen_unrouted + stolen_preferred,
            preferred: local + stolen_preferred,
            local,
            local_pct: percentage(local, local + stolen_preferred).unwrap_or(100.0),
            steals: stolen_unrouted + stolen_preferred,
            steals_from,
            steals_by_distance,
            items_local: sum(&|it| it.items_local.get()),
            items_stolen: sum(&|it| it.items_stolen.get()),
            queued,
            wakeups: sum(&|it| it.wakeups.get()),
            probes: sum(&|it| it.probes.get()),
            histograms,
        }
    }

    pub(super) fn since(&self, earlier: &NodeStats) -> NodeStats {
        let growth = |count: fn(&NodeStats) -> u64| count(self).saturating_sub(count(earlier));
        let (local, preferred) = (growth(|it| it.local), growth(|it| it.preferred));
        NodeStats {
            tasks: growth(|it| it.tasks),
            preferred,
            local,
            local_pct: percentage(local, preferred).unwrap_or(100.0),
            steals: growth(|it| it.steals),
            steals_from: growth_by_key(&self.steals_from, &earlier.steals_from),
            steals_by_distance: growth_by_key(
                &self.steals_by_distance,
                &earlier.steals_by_distance,
            ),
            items_local: growth(|it| it.items_local),
            items_stolen: growth(|it| it.items_stolen),
            wakeups: growth(|it| it.wakeups),
            probes: growth(|it| it.probes),
            histograms: self.histograms.as_ref().map(|now| {
                let then = earlier.histograms.as_ref();
                then.map_or_else(|| now.clone(), |then| now.since(then))
            }),
            ..*self
        }
    }
}

fn growth_by_key<K: Ord + Copy>(
    now: &BTreeMap<K, u64>,
    earlier: &BTreeMap<K, u64>,
) -> BTreeMap<K, u64> {
    let growth =
        |(key, count): (&K, &u64)| (*key, count.saturating_sub(*earlier.get(key).unwrap_or(&0)));
    now.iter()
        .map(growth)
        .filter(|&(_, count)| count > 0)
        .collect()
}
