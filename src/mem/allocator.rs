//! An allocator whose memory lies on one node.

use super::Binding;
use super::block::Block;
use super::placement::whole_pages;
use crate::os::pages::{self, Policy};
use crate::pool::NumaPool;
use crate::sync::unpoisoned;
use crate::topology::NodeId;
use allocator_api2::alloc::{AllocError, Allocator};
use crossbeam_utils::CachePadded;
use std::alloc::Layout;
use std::collections::HashMap;
use std::fmt;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// Sizes are rounded up to a power of two from this one, which has room for a link.
const SMALLEST: usize = 16;
/// Anything larger gets pages of its own.
const LARGEST: usize = 128 << 10;
const CLASSES: usize = (LARGEST / SMALLEST).ilog2() as usize + 1;
/// A class's slabs double from this size up to a huge page of most systems.
const FIRST_SLAB: usize = 16 << 10;
const LARGEST_SLAB: usize = 2 << 20;

/// Puts a collection in one node's memory, whichever thread fills it.
///
/// It serves every collection that takes an [`allocator_api2`] allocator, such as that crate's `Vec`
/// and `Box` and hashbrown's maps. Clones share one heap. Freed blocks of up to 128 KiB are kept for
/// reuse until the last clone is dropped; larger ones go back to the system at once.
///
/// ```
/// use numa_pool::{NodeAllocator, NumaPool, allocator_api2::vec::Vec};
///
/// let pool = NumaPool::new()?;
/// let node = pool.nodes().last().unwrap();
/// let mut log = Vec::new_in(NodeAllocator::new(&pool, node));
/// log.extend(1..=100);
/// assert_eq!(pool.install_on(node, || log.iter().sum::<u32>()), 5050);
/// # Ok::<(), numa_pool::Error>(())
/// ```
#[derive(Clone)]
pub struct NodeAllocator(Arc<Heap>);

struct Heap {
    node: NodeId,
    memory_node: Option<usize>,
    /// The first reason why memory could not be bound.
    unbound: OnceLock<Binding>,
    classes: [CachePadded<Mutex<Class>>; CLASSES],
    /// What is too large for a class, by address.
    large: Mutex<HashMap<usize, Block>>,
}

/// The cells of one size. Each is aligned to that size.
#[derive(Default)]
struct Class {
    slabs: Vec<Block>,
    /// The bytes at the end of the last slab that were never given out.
    fresh: usize,
    /// A freed cell, which holds the link to the next.
    freed: Link,
}

type Link = Option<NonNull<u8>>;

// SAFETY: the links point into the class's own slabs.
unsafe impl Send for Class {}

impl NodeAllocator {
    /// A new heap in the memory nearest to the node that runs work sent to `node`. If that memory is
    /// full it spills to other nodes.
    ///
    /// # Panics
    /// If the machine has no such node.
    #[track_caller]
    pub fn new(pool: &NumaPool, node: impl Into<NodeId>) -> NodeAllocator {
        let plan = &pool.scheduler.plan.nodes[pool.position(node)];
        NodeAllocator(Arc::new(Heap {
            node: plan.id,
            memory_node: plan.memory_node,
            unbound: match plan.memory_node {
                Some(_) => OnceLock::new(),
                None => Binding::without_memory_node().into(),
            },
            classes: Default::default(),
            large: Mutex::default(),
        }))
    }

    /// Whether all that it has allocated so far is bound to the node.
    pub fn binding(&self) -> Binding {
        *self.0.unbound.get().unwrap_or(&Binding::Bound)
    }
}

impl Heap {
    fn map(&self, layout: Layout) -> Result<Block, AllocError> {
        let block = Block::fresh(layout, 1).map_err(|_| AllocError)?;
        if let Some(node) = self.memory_node {
            let pages = whole_pages(&block.addresses());
            let binding = match block.is_mapped() {
                true => Binding::of(pages::bind(pages, Policy::Prefer(node))),
                false => Binding::TooManyMappings,
            };
            if !binding.is_bound() {
                self.unbound.get_or_init(|| binding);
            }
        }
        Ok(block)
    }

    fn class(&self, cell: usize) -> MutexGuard<'_, Class> {
        let class = &self.classes[(cell / SMALLEST).ilog2() as usize];
        class.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, cell: usize) -> Result<NonNull<u8>, AllocError> {
        let mut class = self.class(cell);
        if let Some(start) = class.freed {
            // SAFETY: `deallocate` wrote a link there, and nobody has had the cell since.
            class.freed = unsafe { start.cast::<Link>().read() };
            return Ok(start);
        }
        if class.fresh == 0 {
            let last = class.slabs.last().map_or(0, |slab| slab.addresses().len());
            let size = (2 * last).clamp(FIRST_SLAB.max(cell), LARGEST_SLAB);
            let layout = Layout::from_size_align(size, cell).map_err(|_| AllocError)?;
            class.slabs.push(self.map(layout)?);
            class.fresh = size;
        }
        let slab = &class.slabs[class.slabs.len() - 1];
        // SAFETY: `fresh` is at least one cell, and at most the slab.
        let start = unsafe { slab.start().add(slab.addresses().len() - class.fresh) };
        class.fresh -= cell;
        Ok(start)
    }
}

/// The size of the cell for `layout`, unless it needs pages of its own.
fn cell_for(layout: Layout) -> Option<usize> {
    let size = layout.size().max(layout.align()).max(SMALLEST);
    (size <= LARGEST).then(|| size.next_power_of_two())
}

// SAFETY: clones share the heap, which keeps its slabs until the last is dropped. A cell is on the
// list of freed ones or with one owner. Exactly the size asked for is reported, so a block is freed
// with the layout that chose its class.
unsafe impl Allocator for NodeAllocator {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let start = match cell_for(layout) {
            _ if layout.size() == 0 => Block::on_heap(layout).map_err(|_| AllocError)?.start(),
            Some(cell) => self.0.take(cell)?,
            None => {
                let block = self.0.map(layout)?;
                let start = block.start();
                unpoisoned(self.0.large.lock()).insert(start.addr().get(), block);
                start
            }
        };
        Ok(NonNull::slice_from_raw_parts(start, layout.size()))
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        match cell_for(layout) {
            _ if layout.size() == 0 => {}
            Some(cell) => {
                let mut class = self.0.class(cell);
                // SAFETY: the caller gives up the cell, which is large and aligned enough.
                unsafe { start.cast::<Link>().write(class.freed.replace(start)) }
            }
            None => {
                // Bound to a name, it is unmapped after the lock is released.
                let _block = unpoisoned(self.0.large.lock()).remove(&start.addr().get());
            }
        }
    }
}

impl fmt::Debug for NodeAllocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NodeAllocator")
            .field("node", &self.0.node)
            .field("binding", &self.binding())
            .finish()
    }
}
