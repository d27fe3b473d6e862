//! Memory that users already have: finding its pages, running beside them, and moving them.

use super::placement::{addresses, whole_pages};
use super::{Binding, Placement};
use crate::os;
use crate::os::pages::{self, page_size};
use crate::pool::{NumaPool, current_node};
use crate::topology::NodeId;
use std::io;

/// Routing looks at this many of a slice's pages, whatever its size.
const SAMPLES: usize = 16;
/// One system call asks about this many pages.
const BATCH: usize = 1024;
/// From this size on, malloc gives a buffer a mapping of its own, whose policy ends with it.
const OWN_MAPPING: usize = 32 << 20;

/// Asks the kernel which of its nodes holds each page of `slice`, first page first.
///
/// The ids are those of [`Node::memory_node`](crate::Node::memory_node). `None` is a page that was
/// never written or is swapped out. Some kernels, 6.1 among them, also answer so for an unbound
/// page that automatic balancing is watching.
///
/// # Errors
/// Outside Linux, where the kernel refuses `move_pages`, and with `NUMA_POOL_PINNING=off`.
///
/// ```
/// let data = vec![1u8; 1 << 20];
/// if let Ok(pages) = numa_pool::page_nodes(&data) {
///     let on_node_0 = pages.iter().filter(|&&node| node == Some(0)).count();
///     println!("{on_node_0} of {} pages", pages.len());
/// }
/// ```
pub fn page_nodes<T>(slice: &[T]) -> io::Result<Vec<Option<usize>>> {
    // The variable may be there because the call would be fatal.
    if os::pinning_forbidden() {
        let problem = format!("{} forbids asking where pages are", os::PINNING_VARIABLE);
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, problem));
    }
    let mut pages = whole_pages(&addresses(slice)).step_by(page_size());
    let mut found = Vec::with_capacity(pages.len());
    let (mut batch, mut nodes) = (Vec::new(), Vec::new());
    while pages.len() > 0 {
        batch.clear();
        batch.extend(pages.by_ref().take(BATCH));
        nodes.resize(batch.len(), -1);
        pages::locate(&batch, &mut nodes)?;
        found.extend(nodes.iter().map(|&node| usize::try_from(node).ok()));
    }
    Ok(found)
}

/// The kernel's node that holds most of a sample of the pages of `slice`.
fn main_memory_node<T>(slice: &[T]) -> Option<usize> {
    let all = whole_pages(&addresses(slice));
    let total = all.len() / page_size();
    let count = total.min(SAMPLES);
    let (mut sample, mut nodes) = ([0; SAMPLES], [-1; SAMPLES]);
    for (index, page) in sample[..count].iter_mut().enumerate() {
        *page = all.start + (2 * index + 1) * total / (2 * count) * page_size();
    }
    pages::locate(&sample[..count], &mut nodes[..count]).ok()?;
    nodes.sort_unstable();
    let known = nodes.chunk_by(|a, b| a == b).filter(|same| same[0] >= 0);
    Some(known.max_by_key(|same| same.len())?[0] as usize)
}

impl NumaPool {
    /// The node nearest to most of `slice`, judged by 16 of its pages. `None` if the kernel does not
    /// say, if the machine has one memory node, or with `NUMA_POOL_PINNING=off`.
    pub fn node_near<T>(&self, slice: &[T]) -> Option<NodeId> {
        if !self.scheduler.plan.has_choice_of_memory {
            return None;
        }
        let memory = main_memory_node(slice)?;
        let nodes = self.scheduler.plan.nodes.iter();
        let mut users = nodes.filter(|node| node.memory_node == Some(memory));
        if let (Some(only), None) = (users.next(), users.next()) {
            return Some(only.id);
        }
        // Among equals, the caller's node saves a hand-over, and a choice by address finds the
        // slice in the same cache each time.
        let near = self.topology().nodes_near_memory(memory);
        let own = current_node().filter(|node| near.contains(node));
        let scattered = fastrand::Rng::with_seed(slice.as_ptr().addr() as u64).choice(&near);
        self.route(own.or(scattered.copied())?)
    }

    /// [`install_on`](Self::install_on) the node [near](Self::node_near) `slice`, or else
    /// [`install`](Self::install).
    ///
    /// ```
    /// use numa_pool::prelude::*;
    ///
    /// let pool = NumaPool::new()?;
    /// let column = vec![2u64; 100_000];
    /// assert_eq!(pool.install_near(&column, || column.par_iter().sum::<u64>()), 200_000);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    #[track_caller]
    pub fn install_near<T, R: Send>(&self, slice: &[T], f: impl FnOnce() -> R + Send) -> R {
        match self.node_near(slice) {
            Some(node) => self.install_on(node, f),
            None => self.install(f),
        }
    }

    /// [`spawn_on`](Self::spawn_on) the node [near](Self::node_near) `slice`, or else
    /// [`spawn`](Self::spawn). If `f` is to own the data, ask `node_near` first.
    #[track_caller]
    pub fn spawn_near<T>(&self, slice: &[T], f: impl FnOnce() + Send + 'static) {
        match self.node_near(slice) {
            Some(node) => self.spawn_on(node, f),
            None => self.spawn(f),
        }
    }

    /// Moves the pages of `slice` to the nodes that a plain [`across`](crate::AcrossExt::across)
    /// over it gives them to. Other threads may go on using it meanwhile.
    ///
    /// A slice of 32 MiB or more also stays bound, so its unwritten pages will go to those nodes too.
    /// Pages that are shared with another process stay where they are.
    ///
    /// ```
    /// use numa_pool::prelude::*;
    ///
    /// let pool = NumaPool::new()?;
    /// let loaded = vec![1u32; 1 << 20];
    /// pool.distribute(&loaded);
    /// assert_eq!(loaded.par_iter().across(&pool).sum::<u32>(), 1 << 20);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    #[track_caller]
    pub fn distribute<T>(&self, slice: &[T]) -> Binding {
        self.distribute_as(slice, Placement::default())
    }

    /// As [`distribute`](Self::distribute), to a placement of your choice.
    ///
    /// # Panics
    /// If the placement names a node that the machine lacks, or a partition that does not fit.
    #[track_caller]
    pub fn distribute_as<T>(&self, slice: &[T], placement: Placement<'_>) -> Binding {
        placement.assert_fits(self, slice.len());
        let bytes = addresses(slice);
        if bytes.is_empty() {
            return Binding::TooSmall;
        }
        let all = whole_pages(&bytes);
        let stays_bound = bytes.len() >= OWN_MAPPING || pages::has_policy(bytes.start);
        let binding = placement.migrate(self, bytes, slice.len());
        if !stays_bound && matches!(binding, Binding::Bound | Binding::Refused { .. }) {
            // A policy would outlive the slice, and misplace what the heap puts there next.
            let _ = pages::unbind(all);
        }
        binding
    }
}
