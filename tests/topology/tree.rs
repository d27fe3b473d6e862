//! A made-up sysfs in a temporary directory.

use numa_pool::Topology;
use std::fs;
use std::path::Path;
use tempfile::TempDir;

pub const CPU: &str = "sys/devices/system/cpu";
pub const NODE: &str = "sys/devices/system/node";

pub struct Tree(TempDir);

impl Tree {
    pub fn empty() -> Tree {
        Tree(TempDir::new().unwrap())
    }

    /// A machine with these CPUs online, and no node yet.
    pub fn with_cpus(online: &str) -> Tree {
        let tree = Tree::empty();
        tree.file(format!("{CPU}/online"), online);
        tree
    }

    /// Nodes 0 and 1, with CPUs 0-3 and 4-7.
    pub fn two_nodes() -> Tree {
        let tree = Tree::with_cpus("0-7");
        tree.node(0, "0-3", 1024, "10 21")
            .node(1, "4-7", 1024, "21 10");
        tree
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, name: impl AsRef<Path>, text: impl AsRef<str>) -> &Tree {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{}\n", text.as_ref())).unwrap();
        self
    }

    pub fn node(&self, id: usize, cpus: &str, kib: u64, distances: &str) -> &Tree {
        let meminfo = format!("\nNode {id} MemTotal:   {kib} kB\nNode {id} MemFree:   0 kB");
        self.file(format!("{NODE}/node{id}/cpulist"), cpus)
            .file(format!("{NODE}/node{id}/meminfo"), meminfo)
            .file(format!("{NODE}/node{id}/distance"), distances)
    }

    /// Gives each of `cpus` the file `name`.
    pub fn each(&self, cpus: impl IntoIterator<Item = usize>, name: &str, text: &str) -> &Tree {
        for cpu in cpus {
            self.file(format!("{CPU}/cpu{cpu}/{name}"), text);
        }
        self
    }

    pub fn core(&self, cpus: &[usize]) -> &Tree {
        self.each(cpus.to_vec(), "topology/thread_siblings_list", &list(cpus))
    }

    pub fn cache(&self, index: usize, level: usize, cpus: &[usize]) -> &Tree {
        let dir = format!("cache/index{index}");
        self.each(cpus.to_vec(), &format!("{dir}/level"), &level.to_string())
            .each(
                cpus.to_vec(),
                &format!("{dir}/shared_cpu_list"),
                &list(cpus),
            )
    }

    pub fn read(&self) -> Topology {
        Topology::from_sysfs(&self.0).unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::to_value(self.read()).unwrap()
    }
}

fn list(ids: &[usize]) -> String {
    Vec::from_iter(ids.iter().map(usize::to_string)).join(",")
}

pub fn ids(topology: &Topology) -> Vec<usize> {
    topology
        .nodes()
        .iter()
        .map(|node| node.id().get())
        .collect()
}

pub fn cpus(topology: &Topology) -> Vec<&[usize]> {
    topology.nodes().iter().map(|node| node.cpus()).collect()
}

pub fn memories(topology: &Topology) -> Vec<Option<usize>> {
    topology
        .nodes()
        .iter()
        .map(|node| node.memory_node())
        .collect()
}

pub fn limit_kinds(topology: &Topology) -> Vec<&'static str> {
    topology.limits().iter().map(|limit| limit.kind).collect()
}
