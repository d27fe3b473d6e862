//! What `numa-pool simulate` prints. Every format says that its figures are modelled.

use crate::load::Load;
use crate::output::{self, Format};
use crate::simulate_work::Work;
use numa_pool::NodeId;
use numa_pool::Stealing;
use numa_pool::sim::{NodeReport, Report};
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::io::{self, Write};

/// One policy's run.
pub struct Outcome {
    totals: Totals,
    nodes: Vec<NodeReport>,
}

#[derive(Serialize)]
struct Totals {
    stealing: String,
    tasks: u64,
    cross_node_steals: u64,
    local_pct: f64,
    mean_steal_distance: f64,
    seconds: f64,
    modelled: bool,
}

#[derive(Serialize)]
struct NodeRow {
    node: NodeId,
    workers: usize,
    tasks: u64,
    local_pct: f64,
    steals: u64,
    seconds: f64,
    modelled: bool,
}

/// A JSON document: the flags that shaped the work, and `results`.
#[derive(Serialize)]
struct Document<'a, T> {
    #[serde(flatten)]
    results: T,
    seed: u64,
    skew: f64,
    #[serde(flatten)]
    work: &'a Work,
}

impl Outcome {
    /// Without a policy, `report` is that of the global queue.
    pub fn new(stealing: Option<Stealing>, report: Report) -> Outcome {
        let tasks: u64 = report.nodes.iter().map(|node| node.tasks).sum();
        let steals: u64 = report.nodes.iter().map(|node| node.steals).sum();
        let totals = Totals {
            stealing: stealing.map_or("global-queue".into(), |it| it.to_string()),
            tasks,
            cross_node_steals: steals,
            local_pct: 100.0 - 100.0 * steals as f64 / tasks.max(1) as f64,
            mean_steal_distance: report.mean_steal_distance,
            seconds: report.seconds,
            modelled: true,
        };
        Outcome {
            totals,
            nodes: report.nodes,
        }
    }

    fn heading(&self, work: &Work) -> String {
        let kind = if work.loops { "loop chunks" } else { "tasks" };
        let (count, nodes) = (self.totals.tasks, self.nodes.len());
        let plural = if nodes == 1 { "" } else { "s" };
        format!("Modelled, not measured: {count} {kind} on {nodes} node{plural}")
    }
}

fn write_json(
    out: &mut dyn Write,
    load: &Load,
    work: &Work,
    results: impl Serialize,
) -> io::Result<()> {
    let (seed, skew) = (load.seed, load.skew);
    output::json(
        out,
        &Document {
            results,
            seed,
            skew,
            work,
        },
    )
}

pub fn single(
    out: &mut dyn Write,
    format: Format,
    load: &Load,
    work: &Work,
    outcome: &Outcome,
) -> io::Result<()> {
    let totals = &outcome.totals;
    let rows = outcome.nodes.iter().map(|node| NodeRow {
        node: node.id,
        workers: node.workers,
        tasks: node.tasks,
        local_pct: node.local_pct(),
        steals: node.steals,
        seconds: totals.seconds,
        modelled: true,
    });
    match format {
        Format::Csv => output::csv(out, rows),
        Format::Json => {
            #[derive(Serialize)]
            struct Results<'a> {
                #[serde(flatten)]
                nodes: Map<String, Value>,
                #[serde(flatten)]
                totals: &'a Totals,
            }
            let entry = |NodeRow {
                             node,
                             workers,
                             tasks,
                             local_pct,
                             steals,
                             ..
                         }| {
                let counts = json!({"workers": workers, "tasks": tasks, "local_pct": local_pct, "steals": steals});
                (format!("node{node}"), counts)
            };
            let nodes = rows.map(entry).collect();
            write_json(out, load, work, Results { nodes, totals })
        }
        Format::Text => {
            writeln!(out, "{}", outcome.heading(work))?;
            for row in rows {
                writeln!(out, "Node {}: {:.1}% local tasks", row.node, row.local_pct)?;
                writeln!(
                    out,
                    "  {} run, {} stolen; workers: {}",
                    row.tasks, row.steals, row.workers
                )?;
            }
            writeln!(out, "Cross-node steals: {:.1}%", 100.0 - totals.local_pct)?;
            writeln!(out, "Modelled time: {:.1} ms", totals.seconds * 1e3)
        }
    }
}

pub fn comparison(
    out: &mut dyn Write,
    format: Format,
    load: &Load,
    work: &Work,
    outcomes: &[Outcome],
) -> io::Result<()> {
    let rows: Vec<&Totals> = outcomes.iter().map(|outcome| &outcome.totals).collect();
    match format {
        Format::Csv => output::csv(out, rows),
        Format::Json => write_json(out, load, work, json!({"policies": rows, "modelled": true})),
        Format::Text => {
            writeln!(out, "{}", outcomes[0].heading(work))?;
            writeln!(
                out,
                "Policy         Time (ms)   Local   Mean distance of a steal"
            )?;
            for row in rows {
                let distance = match row.cross_node_steals {
                    0 => "-".into(),
                    _ => format!("{:.1}", row.mean_steal_distance),
                };
                let (name, millis, local) = (&row.stealing, row.seconds * 1e3, row.local_pct);
                writeln!(out, "{name:<12} {millis:>11.1} {local:>6.1}% {distance:>6}")?;
            }
            Ok(())
        }
    }
}
