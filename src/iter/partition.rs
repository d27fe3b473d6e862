//! A division of an array among a pool's workers, to be used by many loops.

use crate::policy::Shares;
use crate::pool::NumaPool;
use crate::topology::NodeId;
use crossbeam_utils::CachePadded;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// `rebalance` leaves a partition alone unless a worker's share costs this much more than is due.
const TOLERATED_EXCESS: f64 = 0.05;

/// Which items of an array belong to which node: one contiguous range each, cut between rows.
///
/// Without one, `across` and `NumaVec` divide their items as [`Partition::even`] does. Make one to
/// keep rows whole or to weigh them, and give it to every array and loop of that shape.
///
/// ```
/// use numa_pool::{Partition, Topology, prelude::*};
///
/// let pool = NumaPool::builder().topology(Topology::synthetic(2, 1)).build()?;
/// let non_zeros = [90, 10, 10, 10, 10, 10, 10, 10, 10, 10];
/// let rows = Partition::weighted(&pool, non_zeros);
/// assert_eq!((rows.range(0), rows.range(1)), (Some(0..1), Some(1..10)));
///
/// let total: u64 = non_zeros.par_iter().across(&pool).with_partition(&rows).sum();
/// assert_eq!(total, 180);
/// # Ok::<(), numa_pool::Error>(())
/// ```
pub struct Partition {
    /// The first row of each worker, and last the number of rows.
    starts: Vec<usize>,
    row_len: usize,
    len: usize,
    /// Each node, with its workers.
    nodes: Vec<(NodeId, Range<usize>)>,
    shares: Shares,
    /// For each worker's share, what its owner and what others have run of it.
    effort: Vec<CachePadded<[Effort; 2]>>,
}

/// Relaxed throughout: `rebalance` has the partition to itself, so every loop has ended.
#[derive(Default)]
struct Effort {
    items: AtomicU64,
    nanos: AtomicU64,
}

impl Partition {
    /// Divides `len` items among the nodes in proportion to their workers.
    pub fn even(pool: &NumaPool, len: usize) -> Partition {
        let starts = (0..=pool.num_threads()).map(|worker| pool.shares.start(worker, len));
        let workers = (0..pool.nodes().len()).map(|node| pool.scheduler.workers_of(node));
        Partition {
            starts: starts.collect(),
            row_len: 1,
            len,
            nodes: pool.nodes().zip(workers).collect(),
            shares: pool.shares.clone(),
            effort: (0..pool.num_threads())
                .map(|_| Default::default())
                .collect(),
        }
    }

    /// Divides one item for each of `weights`, so that each node has its proportion of the weight.
    pub fn weighted(pool: &NumaPool, weights: impl IntoIterator<Item = u64>) -> Partition {
        let weights = Vec::from_iter(weights);
        let total: u128 = weights.iter().copied().map(u128::from).sum();
        let mut partition = Partition::even(pool, weights.len());
        // The items up to `after` weigh `before`, of which the last weighs `last`.
        let (mut after, mut before, mut last) = (0, 0u128, 0u128);
        for worker in (1..pool.num_threads()).filter(|_| total > 0) {
            let due = (total as f64 * pool.shares.fraction_before(worker)).round() as u128;
            while before < due && after < weights.len() {
                last = weights[after].into();
                (after, before) = (after + 1, before + last);
            }
            let is_previous_nearer = (before - last).abs_diff(due) < before.abs_diff(due);
            partition.starts[worker] = after - usize::from(is_previous_nearer);
        }
        partition
    }

    /// Moves each boundary to the nearest multiple of `row_len` items. The partition then fits both
    /// a loop over the items and one over the rows, such as `par_chunks(row_len)`.
    ///
    /// # Panics
    /// If `row_len` is zero.
    #[must_use]
    #[track_caller]
    pub fn aligned(&self, row_len: usize) -> Partition {
        assert!(row_len > 0, "a Partition's rows need at least one item");
        let rows = self.len.div_ceil(row_len);
        let nearest_row = |worker| match self.start(worker, self.len) {
            item if item == self.len => rows,
            item => item / row_len + usize::from(item % row_len > row_len / 2),
        };
        Partition {
            starts: (0..self.starts.len()).map(nearest_row).collect(),
            row_len,
            ..self.clone()
        }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The items of `node`, if it has workers.
    pub fn range(&self, node: impl Into<NodeId>) -> Option<Range<usize>> {
        let node = node.into();
        self.ranges()
            .find(|(id, _)| *id == node)
            .map(|(_, range)| range)
    }

    /// Each node with its items, in order.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = (NodeId, Range<usize>)> + '_ {
        let start = |worker| self.start(worker, self.len);
        self.nodes
            .iter()
            .map(move |(id, workers)| (*id, start(workers.start)..start(workers.end)))
    }

    /// Moves the boundaries so that the loops given this partition since the last call would have
    /// been balanced without stealing. Returns whether any moved; if the shares were within 5% of
    /// what is due, none does.
    pub fn rebalance(&mut self) -> bool {
        let stretches = self.take_efforts();
        let total: f64 = stretches.iter().map(|(_, nanos)| nanos).sum();
        let due = |worker| total * self.shares.fraction_before(worker);
        let is_overloaded = |(worker, pair): (usize, &[(f64, f64)])| {
            pair[0].1 + pair[1].1 > (due(worker + 1) - due(worker)) * (1.0 + TOLERATED_EXCESS)
        };
        if !stretches.chunks(2).enumerate().any(is_overloaded) {
            return false;
        }
        let (mut starts, mut stretches) = (self.starts.clone(), stretches.iter().peekable());
        let (mut rows_before, mut nanos_before) = (0.0, 0.0);
        for (worker, start) in starts
            .iter_mut()
            .enumerate()
            .take(self.effort.len())
            .skip(1)
        {
            while let Some((rows, nanos)) =
                stretches.next_if(|(_, nanos)| nanos_before + nanos <= due(worker))
            {
                (rows_before, nanos_before) = (rows_before + rows, nanos_before + nanos);
            }
            let within = stretches.peek().map_or(0.0, |(rows, nanos)| {
                rows * (due(worker) - nanos_before) / nanos
            });
            *start = ((rows_before + within).round() as usize).min(self.rows());
        }
        std::mem::replace(&mut self.starts, starts) != self.starts
    }

    /// Rows and nanoseconds of two stretches for each share: its owner's front, and the thieves' back.
    fn take_efforts(&mut self) -> Vec<(f64, f64)> {
        let mut stretches = Vec::new();
        for (effort, rows) in self.effort.iter_mut().zip(self.starts.windows(2)) {
            let [kept, lost] = std::mem::take(&mut **effort)
                .map(|it| [it.items, it.nanos].map(|count| count.into_inner() as f64));
            let rows = (rows[1] - rows[0]) as f64;
            let kept_rows = if lost[0] > 0.0 {
                rows * kept[0] / (kept[0] + lost[0])
            } else {
                rows
            };
            stretches.extend([(kept_rows, kept[1]), (rows - kept_rows, lost[1])]);
        }
        stretches
    }

    pub(super) fn record(&self, owner: usize, by_owner: bool, items: usize, time: Duration) {
        let effort = &self.effort[owner][usize::from(!by_owner)];
        if items > 0 {
            effort.items.fetch_add(items as u64, Ordering::Relaxed);
            effort
                .nanos
                .fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
        }
    }

    fn rows(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// Where the share of `worker` starts in a loop of `len`: the number of items, or of rows.
    #[inline]
    pub(crate) fn start(&self, worker: usize, len: usize) -> usize {
        match len == self.len {
            true => self.starts[worker].saturating_mul(self.row_len).min(len),
            false => self.starts[worker],
        }
    }

    /// The partition of a loop of `len`, for a loop over its blocks.
    pub(super) fn in_blocks(&self, len: usize, block: usize) -> Partition {
        let starts = (0..self.starts.len()).map(|worker| self.start(worker, len).div_ceil(block));
        Partition {
            starts: starts.collect(),
            row_len: 1,
            len: len.div_ceil(block),
            ..self.clone()
        }
    }

    #[track_caller]
    pub(crate) fn assert_fits(&self, pool: &NumaPool, len: usize) {
        let is_same = |(position, (id, workers)): (usize, &(NodeId, Range<usize>))| {
            *id == pool.scheduler.plan.nodes[position].id
                && *workers == pool.scheduler.workers_of(position)
        };
        assert!(
            self.nodes.len() == pool.nodes().len() && self.nodes.iter().enumerate().all(is_same),
            "this Partition was made for a pool with other nodes or workers"
        );
        assert!(
            len == self.len || len == self.rows(),
            "a Partition of {} items in {} rows does not fit {len} items: loop over all \
             of them, and skip inside the closure",
            self.len,
            self.rows()
        );
    }
}

/// The copy has the same boundaries, and has seen no loop.
impl Clone for Partition {
    fn clone(&self) -> Partition {
        Partition {
            starts: self.starts.clone(),
            nodes: self.nodes.clone(),
            shares: self.shares.clone(),
            effort: self.effort.iter().map(|_| Default::default()).collect(),
            ..*self
        }
    }
}

impl fmt::Debug for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Partition")
            .field("ranges", &Vec::from_iter(self.ranges()))
            .field("row_len", &self.row_len)
            .finish_non_exhaustive()
    }
}
