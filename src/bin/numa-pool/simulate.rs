//! `numa-pool simulate`: the demo's load in virtual time, on a machine of any size.

use crate::failure::Failure;
use crate::load::Load;
use crate::output::Format;
use crate::simulate_report::{self, Outcome};
use crate::simulate_work::Work;
use numa_pool::Stealing;
use numa_pool::Topology;
use numa_pool::sim::{Model, Scheduler};
use std::io::Write;
use std::path::PathBuf;

const DEFAULT_NODES: usize = 4;
const DEFAULT_THREADS: usize = 8;
/// The model keeps every task in memory, and each event costs time for each worker on its node.
const MAX_TASKS: usize = 50_000_000;
const MAX_WORKERS: usize = 2048;

#[derive(clap::Args)]
#[command(
    mut_arg("nodes", |arg| arg.help("Nodes of the made-up machine, 20 apart [default: 4]")),
    mut_arg("threads_per_node", |arg| {
        arg.help("Workers on each node [default: 8, or with --sysfs one for each CPU]")
    }),
    mut_arg("pinning", |arg| arg.help("Has no effect: modelled workers never move"))
)]
pub struct Args {
    #[command(flatten)]
    load: Load,
    /// Model the recorded machine in the directory that holds its `sys` and `proc`
    #[arg(long, value_name = "ROOT", conflicts_with = "nodes")]
    sysfs: Option<PathBuf>,
    #[command(flatten)]
    work: Work,
    /// Run every policy, and a single global queue, on the same work
    #[arg(long, conflicts_with = "stealing")]
    compare: bool,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<(), Failure> {
    let Args { load, work, .. } = &args;
    if load.tasks > MAX_TASKS {
        let problem = format!("the model takes at most {MAX_TASKS} tasks: ask for fewer");
        return Err(Failure::usage(problem));
    }
    let topology = machine(&args)?;
    let replay = |stealing: Option<Stealing>| {
        let scheduler = stealing.map_or(Scheduler::GlobalQueue, Scheduler::Pool);
        let mut model = Model::new(&topology, load.threads_per_node, scheduler, load.seed)?;
        work.run(load, &mut model)?;
        Ok::<_, numa_pool::Error>(Outcome::new(stealing, model.report()))
    };
    if args.compare {
        let policies = [
            Stealing::Adaptive,
            Stealing::Nearest,
            Stealing::Random,
            Stealing::Off,
        ]
        .map(Some)
        .into_iter();
        let outcomes: Result<Vec<_>, _> = policies.chain([None]).map(replay).collect();
        simulate_report::comparison(out, args.format, load, work, &outcomes?)?;
    } else {
        simulate_report::single(out, args.format, load, work, &replay(Some(load.stealing))?)?;
    }
    Ok(())
}

fn machine(Args { load, sysfs, .. }: &Args) -> Result<Topology, Failure> {
    if let Some(root) = sysfs {
        return Topology::from_sysfs(root).map_err(Failure::usage);
    }
    let nodes = load.nodes.unwrap_or(DEFAULT_NODES);
    let threads = load.threads_per_node.unwrap_or(DEFAULT_THREADS);
    if nodes.saturating_mul(threads) > MAX_WORKERS {
        return Err(Failure::usage(format!(
            "too many threads: {nodes} nodes of {threads}, and a made-up machine has at most \
             {MAX_WORKERS} in all"
        )));
    }
    Ok(Topology::synthetic(nodes, threads))
}
