//! The distance tables of four real machines, as recorded in the hwloc project's test data.

use std::fs;
use std::path::PathBuf;

pub const WORKERS_PER_NODE: usize = 8;

/// Whether each two of a 24-node machine's twelve pairs of nodes are near or far.
const PAIRS: [&[u8; 12]; 12] = [
    b".nnnnfnfnfff",
    b"n.nnfnfnfnff",
    b"nn.nnfnfffnf",
    b"nnn.fnfnfffn",
    b"nfnf.nnnnfff",
    b"fnfnn.nnfnff",
    b"nfnfnn.nffnf",
    b"fnfnnnn.fffn",
    b"nfffnfff.nnn",
    b"fnfffnffn.nn",
    b"ffnfffnfnn.n",
    b"fffnfffnnnn.",
];

pub fn distances(nodes: usize) -> Vec<Vec<u32>> {
    match nodes {
        // 32intel64-2p8co2t+8ve
        2 => vec![vec![10, 21], vec![21, 10]],
        // 128arm-2pa2n8cluster4co
        4 => [
            [10, 16, 32, 33],
            [16, 10, 25, 32],
            [32, 25, 10, 16],
            [33, 32, 16, 10],
        ]
        .map(Vec::from)
        .into(),
        // 48amd64-4pa2n6c-sparse
        8 => [
            [10, 16, 16, 22, 16, 22, 16, 22],
            [16, 10, 22, 16, 16, 22, 22, 16],
            [16, 22, 10, 16, 16, 16, 16, 16],
            [22, 16, 16, 10, 16, 16, 22, 22],
            [16, 16, 16, 16, 10, 16, 16, 22],
            [22, 22, 16, 16, 16, 10, 22, 16],
            [16, 22, 16, 22, 16, 22, 10, 16],
            [22, 16, 16, 22, 22, 16, 16, 10],
        ]
        .map(Vec::from)
        .into(),
        // 192em64t-24n8c2t
        24 => {
            let between = |a: usize, b: usize| match PAIRS[a / 2][b / 2] {
                _ if a == b => 10,
                b'.' => 50,
                b'n' => 65,
                _ => 79,
            };
            (0..24)
                .map(|a| (0..24).map(|b| between(a, b)).collect())
                .collect()
        }
        _ => panic!("no machine has {nodes} nodes"),
    }
}

/// Writes the machine as a sysfs tree, and returns its root.
pub fn sysfs(nodes: usize) -> PathBuf {
    let root = crate::program::scratch(&format!("{nodes}-nodes"));
    let write = |name: &str, text: String| {
        let path = root.join("sys/devices/system").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text + "\n").unwrap();
    };
    write("cpu/online", format!("0-{}", nodes * WORKERS_PER_NODE - 1));
    for (node, row) in distances(nodes).iter().enumerate() {
        let first = node * WORKERS_PER_NODE;
        let row: Vec<String> = row.iter().map(u32::to_string).collect();
        write(
            &format!("node/node{node}/cpulist"),
            format!("{first}-{}", first + WORKERS_PER_NODE - 1),
        );
        write(&format!("node/node{node}/distance"), row.join(" "));
    }
    root
}
