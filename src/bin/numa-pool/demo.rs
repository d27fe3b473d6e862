//! `numa-pool demo`: routed tasks that read their node's data, and where they ran.

use crate::failure::Failure;
use crate::load::Load;
use crate::output::{self, Format};
use crate::trace::{self, TraceFile};
use crate::zipf;
use crossbeam_utils::CachePadded;
use numa_pool::prelude::*;
use numa_pool::{Node, NodeId, NodeStats, Stats, Topology, current_worker_index};
use serde::Serialize;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Each node has a table of this many words: 32 MiB.
const TABLE_WORDS: usize = 4 << 20;
/// A task hashes this many of them, from a place that the seed fixes.
const TASK_WORDS: usize = 256;
/// The most tasks queued at once. More would need fresh pages, whose faults slow the busiest node.
const WAVE: usize = 1 << 15;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    load: Load,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// Also show queue waits, run times, queue lengths, and which node stole from which
    #[arg(long)]
    histograms: bool,
    /// Write a timeline of the workers, for Perfetto (ui.perfetto.dev)
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    stats: Stats,
    local_pct: f64,
    virtual_nodes: bool,
    stealing: numa_pool::Stealing,
    seed: u64,
    skew: f64,
    seconds: f64,
    checksum: String,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<(), Failure> {
    let pool = start(&args)?;
    let (load, format) = (args.load, args.format);
    let trace = args.trace.map(TraceFile::create).transpose()?;
    if load.nodes.is_none() && pool.nodes().len() == 1 {
        let hint = "hint: with one node every task is local; --nodes=2 makes two virtual ones";
        let _ = writeln!(io::stderr(), "{hint}");
    }
    let (time, checksum) = run_tasks(&pool, &load);
    let stats = pool.stats();
    let stolen = stats.cross_node_steals() as f64 / stats.tasks().max(1) as f64;
    let report = Report {
        stats,
        local_pct: 100.0 * (1.0 - stolen),
        virtual_nodes: load.nodes.is_some(),
        stealing: load.stealing,
        seed: load.seed,
        skew: load.skew,
        seconds: time.as_secs_f64(),
        checksum: format!("{checksum:016x}"),
    };
    // A failure of either output must not cost the other.
    let traced = trace
        .zip(pool.timeline())
        .map(|(file, timeline)| file.write(&timeline));
    let printed = report.write(format, out);
    traced.transpose()?;
    Ok(printed?)
}

fn start(args: &Args) -> Result<NumaPool, numa_pool::Error> {
    let load = &args.load;
    let mut topology = Topology::detect()?;
    if let Some(nodes) = load.nodes {
        topology = topology.split(nodes)?;
    }
    let workers_on = |node: &Node| load.threads_per_node.unwrap_or(node.cpus().len());
    let most_workers = topology
        .nodes()
        .iter()
        .map(workers_on)
        .fold(0, usize::saturating_add);
    let mut builder = NumaPool::builder().topology(topology).seed(load.seed);
    if let Some(threads) = load.threads_per_node {
        builder = builder.threads_per_node(threads);
    }
    if args.trace.is_some() {
        builder = builder.timeline(trace::spans_per_worker(most_workers));
    }
    let builder = builder.stealing(load.stealing).histograms(args.histograms);
    builder.pinning(load.pinning).build()
}

/// The time that the tasks took, submission included, and the sum of their hashes.
fn run_tasks(pool: &NumaPool, load: &Load) -> (Duration, u64) {
    let nodes: Vec<NodeId> = pool.nodes().collect();
    let tables = pool.on_each_node(|node| {
        let mut random = fastrand::Rng::with_seed(load.seed ^ !(node.get() as u64));
        Vec::from_iter((0..TABLE_WORDS).map(|_| random.u64(..)))
    });
    // Relaxed: each has one writer, and the end of the scope publishes it.
    let sums = Vec::from_iter((0..pool.num_threads()).map(|_| CachePadded::new(AtomicU64::new(0))));
    let task = |words: &[u64]| {
        let sum = &sums[current_worker_index().expect("tasks run on workers")];
        let total = sum.load(Ordering::Relaxed).wrapping_add(hash(words));
        sum.store(total, Ordering::Relaxed);
    };

    let mut routes = zipf::routes(nodes.len(), load.skew, load.seed);
    let mut places = fastrand::Rng::with_seed(!load.seed);
    let mut time = Duration::ZERO;
    for done in (0..load.tasks).step_by(WAVE) {
        let mut starts = vec![Vec::new(); nodes.len()];
        for position in routes.by_ref().take(WAVE.min(load.tasks - done)) {
            starts[position].push(places.u32(..(TABLE_WORDS - TASK_WORDS) as u32));
        }
        let began = Instant::now();
        // Each node's workers submit its tasks. One submitter would take a CPU from one node.
        pool.scope(|scope| {
            pool.on_each_node(|node| {
                let position = nodes.partition_point(|&other| other < node);
                let (task, table) = (&task, &tables[position]);
                starts[position].par_iter().for_each(|&start| {
                    let words = &table[start as usize..][..TASK_WORDS];
                    scope.spawn_on(node, move |_| task(words));
                });
            })
        });
        time += began.elapsed();
    }
    let sums = sums.iter().map(|sum| sum.load(Ordering::Relaxed));
    (time, sums.fold(0, u64::wrapping_add))
}

/// Takes about a microsecond for a task's words: long enough that submitting, which no thief can
/// help with, is a small part of a node's work.
fn hash(words: &[u64]) -> u64 {
    let stir = |x: u64| (x ^ (x >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    words
        .iter()
        .fold(0, |hash, word| stir(stir(stir(hash ^ word))))
}

impl Report {
    fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => self.write_text(out),
            Format::Json => output::json(out, self),
            Format::Csv => {
                let rows = Vec::from_iter(self.stats.nodes.iter().map(|node| self.csv_row(node)));
                let header = rows[0].iter().map(|(name, _)| json!(name)).collect();
                let cells = |row: Vec<_>| Vec::from_iter(row.into_iter().map(|(_, cell)| cell));
                output::csv(out, [header].into_iter().chain(rows.into_iter().map(cells)))
            }
        }
    }

    /// Each column's name, with its cell.
    fn csv_row(&self, node: &NodeStats) -> Vec<(String, Value)> {
        let always = [
            ("node", json!(node.id)),
            ("virtual_node", json!(self.virtual_nodes)),
            ("workers", json!(node.workers)),
            ("tasks", json!(node.tasks)),
            ("local_pct", json!(node.local_pct)),
            ("steals", json!(node.steals)),
            ("seconds", json!(self.seconds)),
            ("checksum", json!(self.checksum)),
        ];
        let mut row = Vec::from(always.map(|(name, cell)| (name.to_owned(), cell)));
        if let Value::Object(histograms) = json!(node.histograms) {
            for (name, figures) in histograms {
                let figures = figures.as_object().into_iter().flatten();
                let numbers = figures.filter(|(_, value)| value.is_number());
                row.extend(numbers.map(|(figure, it)| (format!("{name}_{figure}"), it.clone())));
            }
            for NodeStats { id, .. } in &self.stats.nodes {
                let tasks = node.steals_from.get(id).unwrap_or(&0);
                row.push((format!("steals_from_{id}"), json!(tasks)));
            }
        }
        row
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (tasks, nodes) = (self.stats.tasks(), self.stats.nodes.len());
        let plural = if nodes == 1 { "" } else { "s" };
        let kind = match self.virtual_nodes {
            true => format!("virtual node{plural}, cut from this machine's CPUs"),
            false => format!("node{plural}"),
        };
        writeln!(out, "{tasks} tasks on {nodes} {kind}\n{}", self.stats)?;
        writeln!(out, "Time: {:.1} ms", self.seconds * 1e3)?;
        writeln!(out, "Checksum: {}", self.checksum)
    }
}
