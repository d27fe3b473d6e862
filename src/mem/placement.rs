//! Which node each page of an array belongs on.

use super::Binding;
use super::block::Block;
use crate::iter::Partition;
use crate::os::pages::{self, Policy, page_size};
use crate::pool::NumaPool;
use crate::topology::NodeId;
use smallvec::SmallVec;
use std::alloc::Layout;
use std::io;
use std::ops::Range;

/// Where an array's pages go. The default matches a plain [`across`](crate::AcrossExt::across).
///
/// ```
/// use numa_pool::{Placement, prelude::*};
///
/// let pool = NumaPool::new()?;
/// let squares = (0..100_000).into_par_iter().map(|i: usize| i * i);
/// let table = NumaVec::placed(&pool, Placement::interleaved(), squares)?;
/// assert_eq!(table[12], 144);
/// # Ok::<(), numa_pool::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Placement<'a> {
    pub(super) shape: Shape<'a>,
    pub(super) is_strict: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Shape<'a> {
    #[default]
    Even,
    By(&'a Partition),
    On(NodeId),
    Interleaved,
}

/// Whole pages, by address, and the position in the pool of the node that they belong to.
type Parts = SmallVec<[(Range<usize>, usize); 8]>;

impl<'a> Placement<'a> {
    fn new(shape: Shape<'a>) -> Self {
        Placement {
            shape,
            is_strict: false,
        }
    }

    /// Each node holds its range of `partition`. The array may be of its items, or of its rows.
    pub fn by(partition: &'a Partition) -> Self {
        Placement::new(Shape::By(partition))
    }

    /// All of it lies on the node that runs work sent to `node`, or in the nearest memory to that.
    pub fn on(node: impl Into<NodeId>) -> Self {
        Placement::new(Shape::On(node.into()))
    }

    /// Pages go round the pool's nodes: for data that every node reads all over.
    pub fn interleaved() -> Self {
        Placement::new(Shape::Interleaved)
    }

    /// Forbids a full node to spill to another. The kernel then swaps, or kills the process.
    /// Interleaved pages may always spill.
    pub fn strict(mut self) -> Self {
        self.is_strict = true;
        self
    }

    pub(super) fn partition(self) -> Option<&'a Partition> {
        match self.shape {
            Shape::By(partition) => Some(partition),
            _ => None,
        }
    }

    /// Panics unless this can place `len` items in `pool`, also where nothing would be bound.
    #[track_caller]
    pub(super) fn assert_fits(self, pool: &NumaPool, len: usize) {
        pool.scheduler.assert_not_forked();
        match self.shape {
            Shape::By(partition) => partition.assert_fits(pool, len),
            Shape::On(node) => _ = pool.position(node),
            Shape::Even | Shape::Interleaved => {}
        }
    }

    /// Memory for `len` items that fill `layout`, bound and not yet written.
    pub(super) fn allocate(
        self,
        pool: &NumaPool,
        layout: Layout,
        len: usize,
    ) -> io::Result<(Block, Binding)> {
        // The heap is far quicker than a mapping, but its pages may lie anywhere.
        let least_mapped = match self.shape {
            _ if !pool.scheduler.plan.has_choice_of_memory => pages::huge_page_size(),
            Shape::On(_) => 1,
            _ if self.is_strict => 1,
            _ => page_size() + 1,
        };
        if layout.size() < least_mapped {
            return Ok((Block::on_heap(layout)?, Binding::TooSmall));
        }
        let block = Block::fresh(layout, self.pieces(pool))?;
        if !block.is_mapped() {
            return Ok((block, Binding::TooManyMappings));
        }
        let binding = self.apply(pool, block.addresses(), len, pages::bind);
        if matches!(binding, Binding::Refused { .. }) && pool.scheduler.plan.has_choice_of_memory {
            // First touch would give a huge page that two nodes share to just one of them.
            let parts = self.parts(pool, block.addresses(), len);
            let memory = |node: usize| pool.scheduler.plan.nodes[node].memory_node;
            for stretch in parts.chunk_by(|a, b| memory(a.1) == memory(b.1)).skip(1) {
                pages::forbid_huge_page(stretch[0].0.start);
            }
        }
        Ok((block, binding))
    }

    /// Moves the pages of the `len` items at `bytes`, and leaves them bound.
    pub(super) fn migrate(self, pool: &NumaPool, bytes: Range<usize>, len: usize) -> Binding {
        self.apply(pool, bytes, len, pages::migrate)
    }

    /// The most mappings that an array placed like this can become.
    pub(super) fn pieces(self, pool: &NumaPool) -> usize {
        match self.shape {
            Shape::On(_) | Shape::Interleaved => 1,
            // Where binding is refused, a page at each boundary is one too.
            Shape::Even | Shape::By(_) => {
                let nodes = &pool.scheduler.plan.nodes;
                2 * nodes
                    .chunk_by(|a, b| a.memory_node == b.memory_node)
                    .count()
                    - 1
            }
        }
    }

    /// Gives `call` each stretch of pages with its policy. One refusal does not stop the rest.
    fn apply(
        self,
        pool: &NumaPool,
        bytes: Range<usize>,
        len: usize,
        call: impl Fn(Range<usize>, Policy<'_>) -> io::Result<()>,
    ) -> Binding {
        let nodes = pool.scheduler.plan.nodes.iter();
        let memory: Option<SmallVec<[usize; 8]>> = nodes.map(|node| node.memory_node).collect();
        let Some(memory) = memory else {
            return Binding::without_memory_node();
        };
        if let Shape::Interleaved = self.shape {
            return Binding::of(call(whole_pages(&bytes), Policy::Interleave(&memory)));
        }
        // Neighbours with the same memory are bound as one, which keeps a huge page between them.
        let parts = self.parts(pool, bytes, len);
        let stretches = parts.chunk_by(|a, b| memory[a.1] == memory[b.1]);
        stretches.fold(Binding::Bound, |outcome, parts| {
            let (first, last) = (&parts[0], &parts[parts.len() - 1]);
            let policy = match self.is_strict {
                true => Policy::Require(memory[first.1]),
                false => Policy::Prefer(memory[first.1]),
            };
            outcome.and(Binding::of(call(first.0.start..last.0.end, policy)))
        })
    }

    /// Divides the pages of `len` items. A page that two nodes share goes to the one with more of it.
    fn parts(self, pool: &NumaPool, bytes: Range<usize>, len: usize) -> Parts {
        let all = whole_pages(&bytes);
        if let Shape::On(node) = self.shape {
            return Parts::from_iter([(all, pool.position(node))]);
        }
        let boundary = |worker| {
            let item = match self.partition() {
                Some(partition) => partition.start(worker, len),
                None => pool.shares.start(worker, len),
            };
            let address = bytes.start + item * (bytes.len() / len.max(1));
            match item {
                0 => all.start,
                _ if item == len => all.end,
                _ => page_of(address + page_size() / 2),
            }
        };
        let part = |node| {
            let workers = pool.scheduler.workers_of(node);
            (boundary(workers.start)..boundary(workers.end), node)
        };
        let parts = (0..pool.nodes().len()).map(part);
        parts.filter(|(pages, _)| !pages.is_empty()).collect()
    }
}

fn page_of(address: usize) -> usize {
    address & !(page_size() - 1)
}

/// The pages that hold any of `bytes`.
pub(super) fn whole_pages(bytes: &Range<usize>) -> Range<usize> {
    match bytes.is_empty() {
        true => 0..0,
        false => page_of(bytes.start)..bytes.end.next_multiple_of(page_size()),
    }
}

pub(super) fn addresses<T>(slice: &[T]) -> Range<usize> {
    let Range { start, end } = slice.as_ptr_range();
    start.addr()..end.addr()
}
