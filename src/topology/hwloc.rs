//! Discovery through hwloc 2, live or from an XML export.

use super::machine::{self, Allowance, Cpu, FULL_CAPACITY, LOCAL, Machine, RealNode};
use super::{MAX_NODES, Origin, Topology, sysfs, undiscovered};
use crate::{Error, os};
use hwlocality::bitmap::BitmapIndex;
use hwlocality::object::TopologyObject;
use hwlocality::object::distance::DistancesKind;
use hwlocality::object::types::ObjectType;
use hwlocality::topology::builder::{BuildFlags, TopologyBuilder};
use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

impl Topology {
    /// This machine as hwloc sees it, within the same limits as [`detect`](Self::detect).
    /// Needs the `hwloc` feature.
    ///
    /// If one of hwloc's variables, such as `HWLOC_XMLFILE`, points it at another machine, a pool
    /// built on the result pins nothing.
    ///
    /// # Errors
    /// [`Error::Discovery`] if hwloc cannot read the machine.
    pub fn from_hwloc() -> Result<Topology, Error> {
        // The x86 component would move the calling thread onto every CPU in turn.
        let load = || {
            load(
                TopologyBuilder::new()
                    .without_component("x86")
                    .map_err(failure)?,
            )
        };
        let (mut machine, is_this_machine) = load().map_err(Error::Discovery)?;
        if !is_this_machine {
            return Ok(Topology::new(machine, Origin::Recorded(None)));
        }
        if os::NATIVE {
            machine.allowed = sysfs::own_allowance().map_err(undiscovered)?;
            let isolated = sysfs::isolated(&sysfs::Dir::live()).map_err(undiscovered)?;
            for cpu in &mut machine.cpus {
                cpu.isolated = isolated.contains(&cpu.id);
            }
        } else {
            machine.allowed.cpus = Some(os::process_cpus().map_err(Error::Discovery)?);
        }
        Ok(Topology::new(machine, Origin::ThisMachine))
    }

    /// The machine that `lstopo --of xml` wrote to `path`. A pool built on it pins no thread and
    /// binds no memory. Needs the `hwloc` feature.
    ///
    /// # Errors
    /// [`Error::TopologyFile`] if the file is unreadable, or not an export that hwloc takes.
    pub fn from_xml(path: impl AsRef<Path>) -> Result<Topology, Error> {
        let path = path.as_ref();
        let read = || {
            // hwloc does not say why it cannot read a file.
            if !fs::metadata(path)?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            fs::File::open(path)?;
            let unreadable = || {
                io::Error::other(
                    "hwloc cannot read it; it must be an `lstopo --of xml` export, in format 2 \
                     unless the installed hwloc reads format 3",
                )
            };
            let builder = TopologyBuilder::new().from_xml_file(path);
            let builder = whole(builder.map_err(|_| unreadable())?)?;
            convert(&builder.build().map_err(|_| unreadable())?)
        };
        match read() {
            Ok(machine) => Ok(Topology::new(machine, Origin::Recorded(None))),
            Err(source) => Err(Error::TopologyFile {
                path: path.into(),
                source,
            }),
        }
    }
}

fn failure(error: impl ToString) -> io::Error {
    io::Error::other(error.to_string())
}

fn whole(builder: TopologyBuilder) -> io::Result<TopologyBuilder> {
    builder
        .with_flags(BuildFlags::INCLUDE_DISALLOWED)
        .map_err(failure)
}

fn load(builder: TopologyBuilder) -> io::Result<(Machine, bool)> {
    let hwloc = whole(builder)?.build().map_err(failure)?;
    Ok((convert(&hwloc)?, hwloc.is_this_system()))
}

/// A set can be infinite.
fn ids(set: impl Iterator<Item = BitmapIndex>) -> Vec<usize> {
    set.map(usize::from)
        .take_while(|&id| id < os::MAX_CPUS)
        .collect()
}

fn objects(
    hwloc: &hwlocality::Topology,
    kind: ObjectType,
) -> io::Result<BTreeMap<usize, &TopologyObject>> {
    let numbered = hwloc
        .objects_with_type(kind)
        .map(|object| match object.os_index() {
            Some(id) if id < os::MAX_CPUS => Ok((id, object)),
            _ => Err(failure(format!(
                "every {kind} needs an id below {}",
                os::MAX_CPUS
            ))),
        });
    numbered.collect()
}

fn convert(hwloc: &hwlocality::Topology) -> io::Result<Machine> {
    let capacities = capacities(hwloc);
    let cpu = |(id, pu): (usize, &TopologyObject)| {
        let first_in = |kind| {
            let cpus = pu.first_ancestor_with_type(kind)?.cpuset()?;
            cpus.first_set().map(usize::from)
        };
        Cpu {
            id,
            core: first_in(ObjectType::Core).unwrap_or(id),
            l3: first_in(ObjectType::L3Cache),
            capacity: *capacities.get(&id).unwrap_or(&FULL_CAPACITY),
            isolated: false,
        }
    };
    let node = |(id, node): (usize, &TopologyObject)| RealNode {
        id,
        cpus: node
            .cpuset()
            .map_or(Vec::new(), |cpus| ids(cpus.iter_set())),
        memory_bytes: Some(node.total_memory()),
        local_cpus: Vec::new(),
    };
    let nodes: Vec<_> = objects(hwloc, ObjectType::NUMANode)?
        .into_iter()
        .map(node)
        .collect();
    if !(1..=MAX_NODES).contains(&nodes.len()) {
        return Err(failure(format!("a machine has 1 to {MAX_NODES} nodes")));
    }
    Ok(Machine {
        cpus: objects(hwloc, ObjectType::PU)?
            .into_iter()
            .map(cpu)
            .collect(),
        distances: distances(hwloc, &nodes),
        nodes,
        allowed: Allowance {
            cpus: Some(ids(hwloc.allowed_cpuset().iter_set())),
            mems: Some(ids(hwloc.allowed_nodeset().iter_set())),
            ..Allowance::default()
        },
        doubtful: false,
    })
}

/// The first latency matrix that covers every node. Its rows may be in any order.
fn distances(hwloc: &hwlocality::Topology, nodes: &[RealNode]) -> Option<Vec<Vec<u32>>> {
    if nodes.len() == 1 {
        return Some(vec![vec![LOCAL]]);
    }
    let latency = Some(DistancesKind::MEANS_LATENCY);
    let matrices = hwloc
        .distances_with_type(latency, ObjectType::NUMANode)
        .ok()?;
    matrices.iter().find_map(|matrix| {
        let listed: Vec<_> = matrix.objects().map(|node| node?.os_index()).collect();
        let place = |node: &RealNode| listed.iter().position(|&id| id == Some(node.id));
        let places: Vec<usize> = nodes.iter().map(place).collect::<Option<_>>()?;
        let row = |&from: &usize| {
            let values = &matrix.distances()[from * listed.len()..];
            places
                .iter()
                .map(|&to| u32::try_from(values[to]).ok())
                .collect()
        };
        places.iter().map(row).collect()
    })
}

/// By CPU id. Empty unless the kinds of core differ in a figure that all of them have.
fn capacities(hwloc: &hwlocality::Topology) -> BTreeMap<usize, u32> {
    let kinds: Vec<_> = hwloc.cpu_kinds().into_iter().flatten().collect();
    let rated = |key: &std::ffi::CStr| {
        let speeds = kinds.iter().map(|kind| {
            let info = kind.infos.iter().find(|info| info.name() == key)?;
            info.value().to_str().ok()?.parse().ok()
        });
        machine::capacities(&speeds.collect::<Option<Vec<u32>>>()?)
    };
    let shares = rated(c"LinuxCapacity").or_else(|| rated(c"FrequencyMaxMHz"));
    let each = kinds.iter().zip(shares.unwrap_or_default());
    each.flat_map(|(kind, share)| {
        ids(kind.cpuset.iter_set())
            .into_iter()
            .map(move |id| (id, share))
    })
    .collect()
}
