use crate::machines;
use crate::program::{self, Outcome};
use serde_json::Value;
use std::path::Path;

fn run(sysfs: Option<&Path>, flags: &str) -> Outcome {
    let mut command = program::command("simulate");
    command.args(flags.split_whitespace());
    if let Some(root) = sysfs {
        command.arg("--sysfs").arg(root);
    }
    program::finish(&mut command)
}

fn text(sysfs: Option<&Path>, flags: &str) -> String {
    let outcome = run(sysfs, flags);
    assert_eq!(outcome.status, 0, "{flags}: {outcome:?}");
    outcome.stdout
}

pub fn json(sysfs: Option<&Path>, flags: &str) -> Value {
    run(sysfs, &format!("{flags} --format=json")).json()
}

#[test]
fn the_seed_fixes_every_byte_and_every_format_says_modelled() {
    for format in ["text", "json", "csv"] {
        for more in ["", "--compare --pattern=bursty", "--loops --pattern=phases"] {
            let flags =
                format!("--tasks=5_000 --skew=0.8 --memory-bound=0.5 --format={format} {more}");
            let output = |seed| text(None, &format!("{flags} --seed={seed}"));
            let first = output(1);
            assert_eq!(first, output(1));
            assert_ne!(first, output(2));
            assert!(first.to_lowercase().contains("modelled"), "{first}");
        }
    }
}

#[test]
fn the_output_has_the_demos_lines_and_keys() {
    let flags = "--nodes=2 --threads-per-node=1 --skew=0.8 --tasks=20000 --pinning=cpu";
    let report = json(None, flags);
    let local = report["node1"]["local_pct"].as_f64().unwrap();
    // Node 1 runs half of all tasks, and 36.5% are its own.
    assert!((local - 73.0).abs() < 2.0, "{report}");
    assert_eq!(report["node0"]["steals"], 0);
    assert_eq!(report["cross_node_steals"], report["node1"]["steals"]);
    assert_eq!(report["tasks"], 20_000);

    let lines = text(None, flags);
    assert!(
        lines.contains(&format!("\nNode 1: {local:.1}% local tasks\n")),
        "{lines}"
    );
    assert!(lines.contains("\nCross-node steals: 13."), "{lines}");
    assert_eq!(
        text(None, &format!("{flags} --format=csv")).lines().count(),
        3
    );
}

#[test]
fn a_recorded_machine_brings_its_nodes_and_distances() {
    let root = machines::sysfs(2);
    let report = json(Some(&root), "--tasks=5000 --skew=1 --threads-per-node=3");
    assert_eq!(report["mean_steal_distance"], 21.0);
    assert_eq!(report["node1"]["workers"], 3);
    assert_eq!(run(Some(&root), "--threads-per-node=9").status, 1);
}

#[test]
fn the_smallest_loads_run() {
    for pattern in ["steady", "bursty", "phases"] {
        for (flags, tasks) in [
            ("--tasks=0", 0),
            ("--tasks=3 --task-ns=0", 3),
            ("--tasks=1 --loops", 32),
        ] {
            let flags = format!("--nodes=1 --threads-per-node=1 --pattern={pattern} {flags}");
            let report = json(None, &flags);
            assert_eq!(
                (&report["tasks"], &report["local_pct"]),
                (&tasks.into(), &100.0.into())
            );
        }
    }
}

#[test]
fn bad_flags_exit_with_1_and_say_why() {
    for (flags, cause) in [
        ("--memory-bound=1.1", "from 0 to 1"),
        ("--memory-bound=NaN", "from 0 to 1"),
        ("--memory-bound -0.5", "from 0 to 1"),
        ("--nodes=0", "from 1 to"),
        ("--nodes=64 --threads-per-node=999", "too many threads"),
        ("--tasks=1_000_000_000", "at most 50000000 tasks"),
        ("--sysfs=no-such-machine", "no-such-machine"),
        ("--sysfs=. --nodes=2", "cannot be used with"),
        ("--compare --stealing=off", "cannot be used with"),
    ] {
        let output = run(None, flags);
        let message = &output.stderr;
        assert_eq!(output.status, 1, "{flags}");
        assert!(message.contains(cause), "{flags}: {message}");
    }
}
