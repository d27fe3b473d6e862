//! A worker: its state and its loop.

use super::burst::Burst;
use super::context;
use super::frame::Frame;
use super::idle::BellThread;
use super::kin::Kin;
use super::ledger::Lineage;
use super::queues::{Desk, Node};
use super::shared::Scheduler;
use super::stall::Stall;
use super::taking::{Hand, Job};
use super::theft::Thief;
use crate::stats::Counters;
use crate::topology::NodeId;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

/// The state that only the worker's own thread uses.
pub(crate) struct Worker {
    pub scheduler: Arc<Scheduler>,
    pub index: usize,
    pub node: usize,
    pub node_id: NodeId,
    pub(super) thief: Thief,
    /// The teams that this thread is in, none of which it may join a second time.
    pub(super) teams: RefCell<Vec<*const Frame>>,
    /// The kin of the handles' tasks on this thread's stack.
    pub(super) joinable: RefCell<Vec<Kin>>,
    /// Tickets on the shelf whose closures have run without them.
    pub(super) spent_tickets: Cell<usize>,
    pub(super) stall: Stall,
    /// It sleeps inside rayon, and whatever it runs came as a rayon job.
    pub(super) is_in_bed: Cell<bool>,
    pub(super) hand: Hand,
    pub(super) burst: Burst,
}

impl Worker {
    /// Makes this thread the worker `index`, of `node`, while it runs `thread`.
    pub fn play(scheduler: Arc<Scheduler>, node: usize, index: usize, thread: impl FnOnce()) {
        scheduler.desks[index]
            .thread
            .get_or_init(crate::sync::thread::current);
        let worker = Worker {
            index,
            node,
            node_id: scheduler.plan.nodes[node].id,
            thief: Thief::new(&scheduler, node, index),
            teams: RefCell::default(),
            joinable: RefCell::default(),
            spent_tickets: Cell::new(0),
            stall: Stall::default(),
            is_in_bed: Cell::new(false),
            hand: Hand::default(),
            burst: Burst::new(scheduler.workers_of(node).len()),
            scheduler,
        };
        context::as_worker(&worker, thread);
    }

    #[inline]
    pub(super) fn desk(&self) -> &Desk {
        &self.scheduler.desks[self.index]
    }

    #[inline]
    pub(super) fn home(&self) -> &Node {
        &self.scheduler.nodes[self.node]
    }

    #[inline]
    pub fn counters(&self) -> &Counters {
        &self.desk().counters
    }

    /// Whether siblings of `task` that each join the next have filled half of the stack, so that
    /// following their chain any further from this end could overflow it.
    #[inline]
    pub(super) fn is_deep_in_chain(&self, task: Kin) -> bool {
        // `play` keeps the worker at the base of the stack.
        let used = || context::stack_position().abs_diff(ptr::from_ref(self).addr());
        (self.joinable.borrow().last()).is_some_and(|link| link.is_sibling_of(task))
            && used() > self.scheduler.settings.worker_stack / 2
    }

    /// Runs the node's work until the pool closes. `bell` is the node's one-thread pool.
    pub fn work(&self, bell: &impl BellThread) {
        let mut first = None;
        loop {
            let (mut jobs, burst) = (0, self.burst.len());
            while jobs < burst {
                // An emptied task needs no drop, which would be an indirect call.
                let mut next = ManuallyDrop::new(if jobs > 0 { self.next_at_desk() } else { None });
                if let Some(task) = &mut *next {
                    self.run_in_loop(task);
                } else {
                    match &mut *ManuallyDrop::new(first.take().or_else(|| self.next_job())) {
                        Some(Job::Task(task)) => self.run_in_loop(task),
                        Some(Job::Seat(seat)) => self.serve_in_loop(*seat),
                        None => break,
                    }
                }
                jobs += 1;
            }
            context::with(|context| context.settle());
            self.desk().set_lineage(Lineage::UNKNOWN);
            if jobs == burst {
                self.burst.end();
                self.next_source();
                if rayon::yield_now() == Some(rayon::Yield::Executed) {
                    self.drop_timing();
                }
                continue;
            }
            self.scheduler.report();
            match self.idle(bell) {
                Ok(job) => first = job,
                Err(super::idle::Closed) => return,
            }
        }
    }
}
