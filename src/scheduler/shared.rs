//! The state that a pool's threads share.

use super::birth::Birth;
use super::gate::Gate;
use super::guests::Guests;
use super::ledger::Ledger;
use super::loop_gate::{LOOP_GATES, LoopGate};
use super::panics::{self, FirstPanic, Payload};
use super::queues::{Desk, Node};
use super::recorder::{Recorder, Recording};
use super::shutdown::Lifecycle;
use super::sleep::{Backlog, Sleep};
use crate::policy::{Plan, Rota, Stealing, Victims};
use crate::stats::{Counters, NodeStats};
use crate::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use crossbeam_utils::CachePadded;
use std::ops::Range;
use std::sync::{Arc, Weak};

pub(crate) type PanicHandler = Box<dyn Fn(Payload) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Settings {
    pub stealing: Stealing,
    pub seed: u64,
    pub queue_limit: Option<usize>,
    pub panic_handler: Option<PanicHandler>,
    pub recording: Recording,
    /// In bytes.
    pub worker_stack: usize,
}

/// Nodes are named by their position in `plan.nodes` throughout.
pub(crate) struct Scheduler {
    pub plan: Plan,
    pub settings: Settings,
    pub(super) me: Weak<Scheduler>,
    pub(super) nodes: Box<[Node]>,
    pub(super) desks: Box<[Desk]>,
    pub(super) sleep: Sleep,
    pub(super) ledger: Ledger,
    pub(super) rota: Rota,
    pub(super) lifecycle: Lifecycle,
    pub(super) cancelled: CachePadded<AtomicU64>,
    pub(super) guests: CachePadded<Guests>,
    /// Workers that count both as asleep and as dozing: they wait inside a rayon job.
    pub(super) dozing_in_bed: CachePadded<std::sync::atomic::AtomicUsize>,
    /// Whether work can move between nodes at all.
    pub has_thieves: bool,
    /// The adaptive policy of each node, and of each loop. Both are empty under any other policy.
    pub(super) gates: Box<[Gate]>,
    pub(super) loop_gates: Box<[LoopGate]>,
    pub(super) recorder: Option<Box<Recorder>>,
    /// Whether users can send rayon jobs to the nodes without the scheduler's knowing.
    rayon_lent: AtomicBool,
    unhandled: CachePadded<FirstPanic>,
    pub birth: Birth,
}

impl Scheduler {
    pub fn new(plan: Plan, settings: Settings) -> Arc<Scheduler> {
        let sizes: Vec<usize> = plan.nodes.iter().map(|node| node.workers.len()).collect();
        let workers = sizes.iter().sum();
        let has_thieves = sizes.len() > 1 && settings.stealing != Stealing::Off;
        let adapts = has_thieves && settings.stealing == Stealing::Adaptive;
        let mut end = 0;
        let nodes = sizes.iter().map(|size| {
            end += size;
            Node::new(end - size..end, has_thieves, settings.queue_limit)
        });
        let thieves = plan.distances.iter().enumerate().map(|(node, distances)| {
            let mut victims = Victims::new(
                settings.stealing,
                node,
                distances,
                settings.seed ^ node as u64,
            );
            victims.shuffle();
            victims.order().to_vec()
        });
        let (nodes, sleep) = (nodes.collect(), Sleep::new(thieves));
        Arc::new_cyclic(|me| Scheduler {
            me: me.clone(),
            nodes,
            desks: (0..workers).map(|_| Desk::new(sizes.len())).collect(),
            sleep,
            ledger: Ledger::new(workers),
            rota: Rota::new(&sizes),
            lifecycle: Lifecycle::default(),
            cancelled: Default::default(),
            guests: Default::default(),
            dozing_in_bed: Default::default(),
            has_thieves,
            gates: sizes
                .iter()
                .filter(|_| adapts)
                .map(|&size| Gate::new(size))
                .collect(),
            loop_gates: (0..LOOP_GATES)
                .filter(|_| adapts)
                .map(|_| LoopGate::default())
                .collect(),
            recorder: Recorder::new(settings.recording, workers),
            rayon_lent: AtomicBool::new(false),
            unhandled: Default::default(),
            birth: Birth::now(),
            plan,
            settings,
        })
    }

    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn worker_count(&self) -> usize {
        self.desks.len()
    }

    #[inline]
    pub fn workers_of(&self, node: usize) -> Range<usize> {
        self.nodes[node].workers.clone()
    }

    pub fn attach_rayon(&self, node: usize, pool: &Arc<rayon::ThreadPool>) {
        self.nodes[node].rayon.get_or_init(|| Arc::downgrade(pool));
    }

    pub fn note_rayon_lent(&self) {
        if !self.is_rayon_lent() {
            // Relaxed: waiters poll it, and the fences in `announce` and `lie_down` order it for
            // the doorkeepers, who must now sleep where rayon can wake them.
            self.rayon_lent.store(true, Ordering::Relaxed);
            (0..self.nodes.len()).for_each(|node| self.sleep.announce(node, Backlog::at_home(1)));
        }
    }

    pub(super) fn is_rayon_lent(&self) -> bool {
        // Relaxed: see `note_rayon_lent`.
        self.rayon_lent.load(Ordering::Relaxed)
    }

    #[inline]
    #[track_caller]
    pub fn assert_not_forked(&self) {
        self.birth.assert_not_forked();
    }

    /// Gives a detached task's panic to the handler, or keeps it for the next `wait()`.
    #[cold]
    pub fn report_panic(&self, payload: Payload) {
        let unhandled = match &self.settings.panic_handler {
            Some(handler) => panics::catch(|| handler(payload)).err(),
            None => Some(payload),
        };
        if let Some(payload) = unhandled {
            self.unhandled.keep(payload);
        }
    }

    pub fn take_panic(&self) -> Option<Payload> {
        self.unhandled.take()
    }

    /// The tasks queued on `node` that other nodes may take, counted up to about `enough`.
    pub(super) fn stealable_tasks(&self, node: usize, enough: usize) -> usize {
        let node = &self.nodes[node];
        let mut tasks =
            node.inflow.rough_len() + node.urgent.stealable.len() + node.awaited.stealable.len();
        for worker in node.holders.iter(0) {
            if tasks >= enough {
                break;
            }
            tasks += self.desks[worker].queued();
        }
        tasks
    }

    fn strict_tasks(&self, node: usize) -> usize {
        let node = &self.nodes[node];
        node.strict.len() + node.urgent.strict.len() + node.awaited.strict.len()
    }

    pub(super) fn backlog(&self, node: usize) -> Backlog {
        // If each woken worker wakes two more, a large node is up in a few steps.
        const FAN_OUT: usize = 2;
        let stealable = self.stealable_tasks(node, FAN_OUT);
        let tasks = (stealable + self.strict_tasks(node)).min(FAN_OUT);
        Backlog {
            workers: tasks + self.nodes[node].board.seats(),
            stealable: stealable > 0,
        }
    }

    pub(super) fn hand_over(&self, node: usize) {
        self.sleep.hand_over(node, |node| self.backlog(node));
    }

    pub(super) fn counters_of(&self, node: usize) -> impl Iterator<Item = &Counters> {
        self.desks[self.workers_of(node)]
            .iter()
            .map(|desk| &*desk.counters)
    }

    pub(super) fn queued_tasks(&self, node: usize) -> usize {
        let queues = &self.nodes[node];
        let at_desks = queues
            .holders
            .iter(0)
            .map(|worker| self.desks[worker].queued());
        at_desks.sum::<usize>()
            + queues.inflow.len()
            + queues.urgent.stealable.len()
            + queues.awaited.stealable.len()
            + self.strict_tasks(node)
    }

    pub fn node_stats(&self, node: usize) -> NodeStats {
        let (queued, histograms) = (self.queued_tasks(node), self.histograms(node));
        NodeStats::gather(&self.plan, node, self.counters_of(node), queued, histograms)
    }

    pub fn cancelled_tasks(&self) -> u64 {
        // Relaxed: only a statistic.
        self.cancelled.load(Ordering::Relaxed)
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        // This may be a bell's thread, where a payload that panics as it drops would abort.
        panics::discard(self.take_panic());
    }
}
