//! A modelled pool, and the work that it can be given.

use super::engine::{Engine, Job, Node};
use super::{NodeReport, Report};
use crate::policy::{NodePlan, Plan, PlanRequest};
use crate::{Error, NodeId, Stealing, Topology};

/// The longest task or chunk, which is an hour.
const MAX_NANOS: f64 = 3600e9;

/// Who decides where modelled work runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    /// This crate's pool.
    Pool(Stealing),
    /// One queue for all workers, which knows nothing of nodes and is free of contention.
    GlobalQueue,
}

/// A pool in virtual time. Each call runs its work to the end, and what the policy has learnt
/// carries over to the next. The same calls and seed give the same [`Report`].
///
/// Work is given in the nanoseconds that it takes on its own node with memory otherwise idle.
/// `memory_bound`, from 0 to 1, is the share of that time which goes to waiting for memory.
#[derive(Debug)]
pub struct Model {
    plan: Plan,
    engine: Engine,
}

impl Model {
    /// The chunks in one worker's share of a loop.
    pub const CHUNKS: usize = 32;

    /// A pool with the workers that a real one would get on `topology`.
    ///
    /// # Errors
    /// If no such pool could be built.
    pub fn new(
        topology: &Topology,
        threads_per_node: Option<usize>,
        scheduler: Scheduler,
        seed: u64,
    ) -> Result<Model, Error> {
        let request = PlanRequest {
            threads_per_node,
            ..PlanRequest::default()
        };
        let plan = Plan::new(topology, &request)?;
        let engine = Engine::new(&plan, scheduler, seed);
        Ok(Model { plan, engine })
    }

    /// Queues `tasks`, each a preferred node and a length, all at once, and runs them.
    ///
    /// # Errors
    /// If a node is unknown or a number is out of range. Nothing runs then.
    pub fn run_tasks<N: Into<NodeId>>(
        &mut self,
        memory_bound: f64,
        tasks: impl IntoIterator<Item = (N, f64)>,
    ) -> Result<(), Error> {
        let job = |(node, nanos): (N, f64)| job(self.position(node.into())?, nanos);
        let jobs = tasks.into_iter().map(job).collect::<Result<_, _>>()?;
        self.engine.run_tasks(share(memory_bound)?, jobs);
        Ok(())
    }

    /// Runs one more time a loop that is spread over all nodes.
    ///
    /// `nanos(node, at)` is the length of the chunk that lies the fraction `at` into the node's
    /// part. Each worker's share of that part is [`CHUNKS`](Self::CHUNKS) chunks.
    ///
    /// # Errors
    /// If a number is out of range. Nothing runs then.
    pub fn run_loop(
        &mut self,
        memory_bound: f64,
        mut nanos: impl FnMut(NodeId, f64) -> f64,
    ) -> Result<(), Error> {
        let mut chunks = Vec::new();
        for (home, node) in self.plan.nodes.iter().enumerate() {
            let count = Model::CHUNKS * node.workers.len();
            for chunk in 0..count {
                let at = (chunk as f64 + 0.5) / count as f64;
                chunks.push(job(home, nanos(node.id, at))?);
            }
        }
        self.engine.run_loop(share(memory_bound)?, chunks);
        Ok(())
    }

    /// The totals so far.
    pub fn report(&self) -> Report {
        let node = |(plan, node): (&NodePlan, &Node)| NodeReport {
            id: plan.id,
            workers: plan.workers.len(),
            tasks: node.ran,
            steals: node.ran_stolen,
        };
        let nodes: Vec<_> = self
            .plan
            .nodes
            .iter()
            .zip(&self.engine.nodes)
            .map(node)
            .collect();
        let steals: u64 = nodes.iter().map(|node| node.steals).sum();
        Report {
            seconds: self.engine.now / 1e9,
            mean_steal_distance: self.engine.travelled as f64 / steals.max(1) as f64,
            nodes,
        }
    }

    fn position(&self, node: NodeId) -> Result<usize, Error> {
        let routes = &self.plan.routes;
        match routes.binary_search_by_key(&node, |route| route.0) {
            Ok(found) => Ok(routes[found].1),
            Err(_) => {
                let ids: Vec<usize> = routes.iter().map(|route| route.0.get()).collect();
                let problem = format!("there is no node {}: use one of {ids:?}", node.get());
                Err(Error::InvalidSetting(problem))
            }
        }
    }
}

fn job(home: usize, nanos: f64) -> Result<Job, Error> {
    if !(0.0..=MAX_NANOS).contains(&nanos) {
        let problem = format!("a task or chunk cannot take {nanos} ns: use 0 to {MAX_NANOS}");
        return Err(Error::InvalidSetting(problem));
    }
    Ok(Job {
        home: home as u32,
        nanos: nanos as f32,
    })
}

fn share(memory_bound: f64) -> Result<f64, Error> {
    if !(0.0..=1.0).contains(&memory_bound) {
        let problem = format!("work cannot be {memory_bound} memory-bound: use 0 to 1");
        return Err(Error::InvalidSetting(problem));
    }
    Ok(memory_bound)
}
