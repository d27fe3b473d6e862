//! Labelling a task, and putting it in the right queue.

use super::context::{self, Guest};
use super::label::Label;
use super::ledger::{Clerk, Lineage};
use super::seats;
use super::shared::Scheduler;
use super::sleep::Backlog;
use super::task::Task;
use super::worker::Worker;
use crate::topology::NodeId;
use std::ptr;

/// Where and how the caller wants a task to run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Route {
    pub node: Option<usize>,
    /// Any of `Label`'s STRICT and URGENT.
    pub flags: u8,
}

impl Route {
    #[inline]
    pub fn to(node: usize) -> Route {
        Route {
            node: Some(node),
            flags: 0,
        }
    }
}

impl Scheduler {
    /// Calls `f` with this thread's worker if it is one of this pool's.
    #[inline(always)]
    pub fn with_own_worker<R>(&self, f: impl FnOnce(Option<&Worker>) -> R) -> R {
        context::with_worker(
            #[inline(always)]
            |worker| f(worker.filter(|worker| ptr::eq(&*worker.scheduler, self))),
        )
    }

    #[inline]
    pub(super) fn own_guest(&self) -> Option<Guest> {
        let is_host = context::with_host(|host| host.is_some_and(|host| ptr::eq(host, self)));
        context::with(|context| context.guest.get()).filter(|_| is_host)
    }

    /// Whether the caller is part of one of this pool's tasks or calls.
    pub fn is_own_thread(&self) -> bool {
        self.with_own_worker(|worker| worker.is_some()) || self.own_guest().is_some()
    }

    /// The lineage of the code that calls.
    #[inline(always)]
    pub(super) fn caller_lineage(&self) -> Lineage {
        let of_guest = || {
            self.own_guest()
                .map_or(Lineage::OUTSIDE, |guest| guest.lineage)
        };
        self.with_own_worker(|worker| worker.map(Worker::lineage))
            .unwrap_or_else(of_guest)
    }

    /// Whose tallies in the ledger the caller writes.
    #[inline(always)]
    pub(super) fn clerk(&self) -> Clerk {
        let worker = self.with_own_worker(|worker| worker.map(|it| Clerk::Worker(it.index)));
        worker
            .or_else(|| seats::own_seat().map(Clerk::Seated))
            .unwrap_or_else(|| Clerk::Other(context::with(|context| context.id())))
    }

    #[inline]
    pub fn try_position(&self, node: NodeId) -> Option<usize> {
        let routes = &self.plan.routes;
        // Most machines number their nodes without gaps.
        let at = match routes.get(node.get()) {
            Some(&(id, _)) if id == node => node.get(),
            _ => routes.binary_search_by_key(&node, |&(id, _)| id).ok()?,
        };
        Some(routes[at].1)
    }

    /// The position of the node that serves `node`.
    #[inline]
    #[track_caller]
    pub fn position(&self, node: NodeId) -> usize {
        match self.try_position(node) {
            Some(position) => position,
            None => self.no_such_node(node),
        }
    }

    #[cold]
    #[track_caller]
    fn no_such_node(&self, node: NodeId) -> ! {
        let ids: Vec<usize> = self.plan.routes.iter().map(|(id, _)| id.get()).collect();
        panic!("this machine has no node {node}; the valid ids are {ids:?}")
    }

    #[inline]
    fn next_in_rota(&self) -> usize {
        if self.nodes.len() == 1 {
            return 0;
        }
        context::with(|context| {
            // A thread's first turn comes with its number.
            context.id();
            let mut cursor = context.rota.get();
            let node = self.rota.next(&mut cursor);
            context.rota.set(cursor);
            node
        })
    }

    /// A label for `route`, still without its lineage.
    #[inline]
    #[track_caller]
    pub fn label(&self, route: Route) -> Label {
        self.assert_not_forked();
        let (home, mut flags) = match route.node {
            Some(node) => (node, route.flags | Label::PREFERRED),
            None => {
                // Without thieves to spread them, a worker's children would all stay on its node.
                let own = self.with_own_worker(|worker| worker.map(|worker| worker.node));
                let own = own.filter(|_| self.has_thieves || route.flags & Label::STRICT != 0);
                (own.unwrap_or_else(|| self.next_in_rota()), route.flags)
            }
        };
        if !self.has_thieves {
            flags &= !Label::STRICT;
        }
        Label::new(home, flags)
    }

    /// Enters `tasks` in the ledger. Each must then be queued, or given to `cancel` or
    /// `run_as_guest`.
    #[inline(always)]
    pub fn open(&self, label: Label, tasks: usize) -> Label {
        self.open_unrecorded(self.note_queued(label, tasks), tasks)
    }

    /// `open`, for tasks that are not the workers' to run.
    #[inline(always)]
    pub fn open_unrecorded(&self, label: Label, tasks: usize) -> Label {
        let lineage = self.ledger.for_task(self.caller_lineage());
        self.ledger.open(self.clerk(), lineage, tasks as u64);
        label.with_lineage(lineage)
    }

    /// Queues an open task, unless the pool is shut down.
    #[inline(always)]
    pub fn submit(&self, task: Task) {
        if self.accepts_tasks() {
            self.enqueue(task, false);
        } else {
            self.cancel(task);
        }
    }

    /// Opens and queues `tasks` for `label`'s node, at the price of one.
    pub fn submit_all(
        &self,
        label: Label,
        tasks: impl ExactSizeIterator<Item = impl FnOnce() + Send + 'static>,
    ) {
        let count = tasks.len();
        let label = self.open(label, count);
        let tasks = tasks.map(|f| Task::new(label, f));
        if !self.accepts_tasks() {
            return tasks.for_each(|task| self.cancel(task));
        }
        let node = &self.nodes[label.home()];
        if label.has(Label::STRICT | Label::URGENT) {
            tasks.for_each(|task| node.injector(label).push(task));
        } else {
            node.inflow
                .push_all(self.inlet(label.home()), tasks.collect());
        }
        self.announce(label, count);
    }

    #[inline(never)]
    fn announce(&self, label: Label, workers: usize) {
        self.sleep
            .announce(label.home(), Backlog::of(label, workers));
    }

    /// The caller's inlet to `node`.
    #[inline(always)]
    fn inlet(&self, node: usize) -> usize {
        let worker =
            self.with_own_worker(|worker| worker.filter(|it| it.node == node).map(|it| it.index));
        self.nodes[node].inlet(worker, context::with(|context| context.id()))
    }

    /// Queues a task. If it is `awaited`, it goes where its frame's waiter can find it again.
    #[inline(always)]
    pub(super) fn enqueue(&self, task: Task, awaited: bool) {
        let label = task.label;
        let node = &self.nodes[label.home()];
        let is_for_shelf =
            awaited || label.has(Label::TICKET) || (label.has(Label::SCOPED) && !node.in_order);
        let is_local =
            self.with_own_worker(|worker| worker.is_some_and(|it| it.node == label.home()));
        // No closure below captures the task: a copy before the queue's lock stalls the CPU.
        if label.has(Label::STRICT | Label::URGENT) || (awaited && !is_local) {
            self.enqueue_apart(task, awaited);
        } else if is_local && is_for_shelf {
            let worker = self.with_own_worker(|worker| worker.map_or(0, |it| it.index));
            let beneath = self.desks[worker].shelf.push(task);
            context::with_worker(|worker| {
                worker.into_iter().for_each(|it| it.note_shelved(beneath))
            });
        } else if node.inflow.push(self.inlet(label.home()), task) {
            self.announce(label, 1);
            if context::with_worker(|worker| worker.is_none()) {
                context::with(|context| context.stride.step(|| node.inflow.rough_len()));
            }
        }
    }

    #[inline(never)]
    fn enqueue_apart(&self, task: Task, awaited: bool) {
        let label = task.label;
        let node = &self.nodes[label.home()];
        if awaited {
            node.awaited.of(label).push(task);
        } else {
            node.injector(label).push(task);
        }
        self.announce(label, 1);
    }
}
