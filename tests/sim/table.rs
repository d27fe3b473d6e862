//! Every policy on every machine and load: the tables in docs/stealing.md.

use crate::command::json;
use crate::machines::{self, WORKERS_PER_NODE};
use std::fmt::Write;
use std::sync::Mutex;
use std::{env, fs};

const TASKS_PER_WORKER: usize = 5000;
const LOADS: [(&str, &str); 4] = [
    ("even", ""),
    ("skewed", "--skew=0.8"),
    ("bursty", "--skew=0.8 --pattern=bursty"),
    ("phases", "--skew=0.8 --pattern=phases"),
];

/// Checks one machine, and returns its rows of the table.
fn rows(nodes: usize, more: &str) -> String {
    let root = machines::sysfs(nodes);
    let tasks = TASKS_PER_WORKER * WORKERS_PER_NODE * nodes;
    let mut rows = String::new();
    for (load, flags) in LOADS {
        for bound in [0, 1] {
            let flags = format!("--compare --tasks={tasks} --memory-bound={bound} {flags} {more}");
            let report = json(Some(&root), &flags);
            let column =
                |key| [0, 1, 2, 3, 4].map(|row| report["policies"][row][key].as_f64().unwrap());
            let millis = column("seconds").map(|seconds| seconds * 1e3);
            let [adaptive, nearest, random, off, _] = millis;
            let ratio = adaptive / nearest.min(random).min(off);
            assert!(ratio <= 1.05, "{nodes} nodes, {flags}: {millis:?}");

            let [_, near, anywhere, ..] = column("mean_steal_distance");
            // An even load moves too little to tell.
            let may_differ = nodes > 2 && load != "even";
            assert!(
                !may_differ || near < anywhere,
                "{nodes} nodes, {flags}: {near}, {anywhere}"
            );

            let times = millis.map(|time| format!("{time:.1}")).join(" | ");
            let row = format!("{nodes} | {load} | {bound} | {times} | {ratio:.2}");
            writeln!(rows, "| {row} | {near:.1} / {anywhere:.1} |").unwrap();
        }
    }
    rows
}

/// Compares the first rows under `heading` in the docs, or with `UPDATE_DOCS` set rewrites them.
fn check(heading: &str, sizes: &[usize], more: &str) {
    static DOCS: Mutex<()> = Mutex::new(());
    let table: String = sizes.iter().map(|&nodes| rows(nodes, more)).collect();
    let _alone = DOCS.lock();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/stealing.md");
    let mut docs = fs::read_to_string(path).unwrap().replace('\r', "");
    let section = docs.find(&format!("### {heading}\n")).unwrap();
    let start = section + docs[section..].find("| 2 | even").unwrap();
    let old = docs[start..]
        .split_inclusive('\n')
        .take(table.lines().count());
    let old = start..start + old.map(str::len).sum::<usize>();
    if env::var_os("UPDATE_DOCS").is_some() {
        docs.replace_range(old, &table);
        fs::write(path, docs).unwrap();
    } else {
        assert!(
            docs[old] == table,
            "out of date, so run `UPDATE_DOCS=1 .ci/suites/simulate`:\n{table}"
        );
    }
}

#[test]
fn on_two_nodes_adaptive_is_near_the_best_fixed_policy() {
    check("Tasks", &[2], "");
}

#[test]
#[ignore = "slow: .ci/suites/simulate runs it optimised"]
fn for_tasks_adaptive_is_near_the_best_fixed_policy() {
    check("Tasks", &[2, 4, 8, 24], "");
}

#[test]
#[ignore = "slow: .ci/suites/simulate runs it optimised"]
fn for_loops_adaptive_is_near_the_best_fixed_policy() {
    check("Loops", &[2, 4, 8, 24], "--loops");
}
