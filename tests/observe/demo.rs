use crate::program::{self, Outcome, scratch};
use serde_json::Value;
use std::fs;
use std::path::Path;

fn demo(flags: &str) -> String {
    format!(
        "demo --nodes={} --threads-per-node=1 --skew=2 {flags}",
        program::nodes()
    )
}

fn traced(flags: &str, file: &Path) -> Outcome {
    program::finish(program::command(&demo(flags)).arg("--trace").arg(file))
}

#[test]
fn histograms_are_in_the_text() {
    let text = program::run(&demo("--tasks=2000 --histograms")).stdout;
    for name in ["queue wait", "run time", "queue length"] {
        assert_eq!(text.matches(name).count(), program::nodes(), "{text}");
    }
    assert!(
        text.contains("by thief (row) and victim (column)"),
        "{text}"
    );
}

#[test]
fn histograms_and_the_matrix_are_in_the_csv() {
    let text = program::run(&demo("--tasks=2000 --histograms --format=csv")).stdout;
    let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
    assert_eq!(lines.len(), 1 + program::nodes(), "{text}");
    for row in &lines[1..] {
        let cell = |name: &str| {
            let column = lines[0].iter().position(|it| *it == name).expect(name);
            row[column].parse::<u64>().unwrap()
        };
        assert_eq!(cell("queue_wait_ns_count"), cell("tasks"));
        assert_eq!(cell("run_time_ns_count"), cell("tasks"));
        assert!(cell("queue_length_p50") <= cell("queue_length_max"));
        let taken = (0..program::nodes()).map(|node| cell(&format!("steals_from_{node}")));
        assert_eq!(taken.sum::<u64>(), cell("steals"));
    }
}

#[test]
fn the_trace_is_bounded_and_agrees_with_the_report() {
    let file = scratch("trace.json");
    let report = traced("--tasks=100_000 --histograms --format=json", &file).json();
    let bytes = fs::read(&file).unwrap();
    fs::remove_file(file).unwrap();
    assert!(bytes.len() < 8_000_000);
    let trace: Value = serde_json::from_slice(&bytes).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let named = |name: String| events.iter().find(|it| it["args"]["name"] == name).unwrap();
    for node in 0..program::nodes() {
        let (worker, stats) = (
            named(format!("numa-{node}-0")),
            &report[format!("node{node}")],
        );
        assert_eq!(worker["pid"], named(format!("node {node}"))["pid"]);
        let slices = events
            .iter()
            .filter(|it| it["ph"] == "X" && it["tid"] == worker["tid"]);
        let count = |slice: &Value, field: &str| slice["args"][field].as_u64().unwrap();
        let sum = |field| slices.clone().map(|it| count(it, field)).sum::<u64>();
        assert_eq!(stats["tasks"], sum("tasks"));
        assert_eq!(stats["steals"], sum("tasks_stolen"));
        assert_eq!(stats["histograms"]["run_time_ns"]["count"], sum("tasks"));
        for slice in slices {
            assert_eq!(slice["cat"] == "stolen", count(slice, "tasks_stolen") > 0);
        }
    }
}

#[test]
fn an_unwritable_file_is_refused_before_the_run() {
    for file in [scratch("missing").join("trace.json"), scratch("")] {
        // Running these would take longer than the time limit.
        let outcome = traced("--tasks=1_000_000_000", &file);
        assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
        assert!(
            outcome.stderr.contains(file.to_str().unwrap()),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_pool_that_cannot_start_leaves_an_earlier_trace_alone() {
    let file = scratch("earlier.json");
    fs::write(&file, "earlier").unwrap();
    let mut command = program::command("demo --threads-per-node=1_000_000 --trace");
    assert_ne!(program::finish(command.arg(&file)).status, 0);
    assert_eq!(fs::read_to_string(&file).unwrap(), "earlier");
    fs::remove_file(file).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_that_does_not_cost_the_report() {
    let outcome = traced("--tasks=10", Path::new("/dev/full"));
    assert_eq!(outcome.status, 1);
    assert!(
        outcome
            .stderr
            .contains("cannot write the trace to /dev/full")
    );
    assert!(outcome.stdout.contains("Checksum"));
}
