//! Who looks for work, who sleeps, and whom new work must wake. README.md has the argument.

use super::bell::Bell;
use super::label::Label;
use crate::sync::atomic::{AtomicBool, AtomicUsize, Ordering, fence};
use crossbeam_utils::CachePadded;
use std::time::Duration;

/// Work that waits on a node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Backlog {
    /// How many of the node's workers it is worth waking.
    pub workers: usize,
    /// Whether another node may take some of it.
    pub stealable: bool,
}

impl Backlog {
    /// A task that any node may take.
    pub const STEALABLE: Backlog = Backlog {
        workers: 1,
        stealable: true,
    };

    /// Work for so many of the node's own workers, and no others.
    #[inline]
    pub fn at_home(workers: usize) -> Backlog {
        let stealable = false;
        Backlog { workers, stealable }
    }

    #[inline]
    pub fn of(label: Label, workers: usize) -> Backlog {
        let stealable = !label.has(Label::STRICT);
        Backlog { workers, stealable }
    }
}

struct Watch {
    /// Held by at most one idle worker, which runs nothing until it has let go.
    lookout: CachePadded<AtomicBool>,
    /// Where the last lookout ran. Only a hint.
    lookout_cpu: CachePadded<std::sync::atomic::AtomicUsize>,
    bell: CachePadded<Bell>,
    /// The nodes that may steal from this one, nearest first.
    thieves: Vec<usize>,
}

/// The idle workers of a pool. Every access to a flag or count here is Relaxed, and ordered
/// against the queues by the fences in `announce`, `hand_over` and `lie_down`.
pub(super) struct Sleep {
    sleepers: CachePadded<AtomicUsize>,
    nodes: Vec<Watch>,
}

impl Sleep {
    pub fn new(thieves: impl Iterator<Item = Vec<usize>>) -> Sleep {
        let watch = |thieves| Watch {
            lookout: Default::default(),
            lookout_cpu: Default::default(),
            bell: Default::default(),
            thieves,
        };
        Sleep {
            sleepers: Default::default(),
            nodes: thieves.map(watch).collect(),
        }
    }

    pub fn sleepers(&self) -> usize {
        self.sleepers.load(Ordering::Relaxed)
    }

    pub fn bell(&self, node: usize) -> &Bell {
        &self.nodes[node].bell
    }

    #[inline]
    pub fn has_lookout(&self, node: usize) -> bool {
        self.nodes[node].lookout.load(Ordering::Relaxed)
    }

    /// Whether `node` has a worker that will take new work, at once or when rung.
    #[inline]
    pub fn has_idle_worker(&self, node: usize) -> bool {
        let status = self.bell(node).status();
        status.has_sleepers() || status.is_ringing() || self.has_lookout(node)
    }

    /// Makes sure that somebody will see work just queued on `node`.
    #[inline]
    pub fn announce(&self, node: usize, backlog: Backlog) {
        // Pairs with the fences in `hand_over` and `lie_down`: they see the work, or we see them.
        fence(Ordering::SeqCst);
        if self.sleepers.load(Ordering::Relaxed) != 0 {
            self.summon(node, backlog);
        }
    }

    fn summon(&self, node: usize, backlog: Backlog) {
        if !self.rouse(node, backlog.workers) && backlog.stealable {
            let will_look =
                |&thief: &usize| self.bell(thief).status().has_alarm() || self.rouse(thief, 1);
            self.nodes[node].thieves.iter().any(will_look);
        }
    }

    /// Gets up to `workers` of `node` looking for work. Returns whether any will.
    fn rouse(&self, node: usize, workers: usize) -> bool {
        let lookout = self.has_lookout(node);
        let wanted = workers.saturating_sub(usize::from(lookout));
        let status = self.bell(node).status();
        if status.has_sleepers() && wanted > usize::from(status.is_ringing()) {
            self.bell(node).ring(wanted) || lookout
        } else {
            lookout || status.is_ringing()
        }
    }

    /// Becomes the lookout of `node`, unless it has one.
    #[inline]
    pub fn try_look_out(&self, node: usize) -> bool {
        !self.has_lookout(node) && !self.nodes[node].lookout.swap(true, Ordering::Relaxed)
    }

    #[inline]
    pub fn note_lookout_cpu(&self, node: usize, cpu: Option<usize>) {
        if let Some(cpu) = cpu.filter(|_| !self.is_lookout_on(node, cpu)) {
            self.nodes[node].lookout_cpu.store(cpu, Ordering::Relaxed);
        }
    }

    #[inline]
    pub fn is_lookout_on(&self, node: usize, cpu: Option<usize>) -> bool {
        cpu == Some(self.nodes[node].lookout_cpu.load(Ordering::Relaxed))
    }

    /// Stops being the lookout. The caller goes on to `hand_over` or `lie_down`.
    #[inline]
    pub fn stop_looking(&self, node: usize) {
        let lookout = &self.nodes[node].lookout;
        // loom does not order a store after a losing `swap` that read the value before it.
        if cfg!(loom) {
            lookout.swap(false, Ordering::Relaxed);
        } else {
            lookout.store(false, Ordering::Relaxed);
        }
    }

    /// Finds somebody else for the work that others counted on a worker of `node` to see.
    #[inline]
    pub fn hand_over(&self, node: usize, backlog_of: impl Fn(usize) -> Backlog) {
        // Pairs with the fences in `announce` and `lie_down`.
        fence(Ordering::SeqCst);
        if self.sleepers.load(Ordering::Relaxed) == 0 {
            return;
        }
        let home = backlog_of(node);
        if home.workers > 0 {
            self.summon(node, home);
        }
        // Theft is mutual: this node's thieves are also its victims.
        for &victim in &self.nodes[node].thieves {
            if !self.has_idle_worker(victim) && backlog_of(victim).stealable {
                self.summon(victim, Backlog::STEALABLE);
            }
        }
    }

    /// Counts the caller as asleep. It must look for work once more, and then either `stay_up`,
    /// or wait for the bell and `get_up`.
    pub fn lie_down(&self, node: usize) {
        self.sleepers.fetch_add(1, Ordering::Relaxed);
        self.bell(node).lie_down();
        // Pairs with the fences in `announce` and `hand_over`.
        fence(Ordering::SeqCst);
    }

    /// Others may have counted on the caller: it owes a `hand_over` before it runs anything.
    pub fn stay_up(&self, node: usize) {
        self.bell(node).stay_up();
        self.sleepers.fetch_sub(1, Ordering::Relaxed);
    }

    /// Others may have counted on the caller: it owes a `hand_over` before it runs anything.
    pub fn get_up(&self, node: usize) {
        self.bell(node).get_up();
        self.sleepers.fetch_sub(1, Ordering::Relaxed);
    }

    /// See `Bell::keep_door`. If it is up, the caller owes a `hand_over` before it runs anything.
    pub fn keep_door(&self, node: usize, workers: usize, shift: Option<Duration>) -> bool {
        let is_up = self.bell(node).keep_door(workers, shift);
        if is_up {
            self.sleepers.fetch_sub(1, Ordering::Relaxed);
        }
        is_up
    }

    /// Wakes everybody, after the caller has set what their last look will see.
    pub fn silence(&self) {
        // Pairs with the fence in `lie_down`.
        fence(Ordering::SeqCst);
        self.nodes.iter().for_each(|watch| watch.bell.silence());
    }
}
