//! An array whose parts lie on the nodes that work on them.

use super::block::Block;
use super::fill::fill;
use super::placement::Shape;
use super::{Binding, Placement};
use crate::Error;
use crate::iter::{Across, Partition};
use crate::pool::NumaPool;
use rayon::prelude::*;
use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::{io, ptr, slice};

/// One contiguous slice of fixed length, each part of it in the memory of the node that
/// [`across`](crate::AcrossExt::across) gives it to.
///
/// Its pages are fresh, and bound to their nodes before they are written; huge pages back a large
/// one. It is built in parallel, derefs to `[T]`, and may outlive its pool. To copy it, use
/// [`from_slice`](Self::from_slice); to take the items out, `Vec::from`.
///
/// ```
/// use numa_pool::prelude::*;
///
/// let pool = NumaPool::new()?;
/// let mut grid = NumaVec::from_fn(&pool, 1 << 20, |i| i as f64)?;
/// grid.par_iter_mut().across(&pool).for_each(|x| *x *= 2.0);
/// assert_eq!(grid[21], 42.0);
/// # Ok::<(), numa_pool::Error>(())
/// ```
///
/// It crosses threads only if its items can:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<numa_pool::NumaVec<std::cell::Cell<u8>>>();
/// ```
pub struct NumaVec<T> {
    /// Holds `len` initialised items.
    block: Block,
    len: usize,
    binding: Binding,
    is_strict: bool,
    items: PhantomData<T>,
}

impl<T: Send> NumaVec<T> {
    /// The items `f(0)` to `f(len - 1)`. If `f` panics, the items made so far are dropped.
    ///
    /// # Errors
    /// [`Error::Allocation`] if the size overflows, or the system has no memory for it.
    #[track_caller]
    pub fn from_fn(
        pool: &NumaPool,
        len: usize,
        f: impl Fn(usize) -> T + Sync + Send,
    ) -> Result<Self, Error> {
        NumaVec::placed(pool, Placement::default(), (0..len).into_par_iter().map(f))
    }

    /// A clone of each of `items`.
    ///
    /// # Errors
    /// [`Error::Allocation`] if the system has no memory for it.
    #[track_caller]
    pub fn from_slice(pool: &NumaPool, items: &[T]) -> Result<Self, Error>
    where
        T: Clone + Sync,
    {
        NumaVec::placed(pool, Placement::default(), items.par_iter().cloned())
    }

    /// The items of an indexed parallel iterator, placed as you choose.
    ///
    /// # Errors
    /// [`Error::Allocation`] if the size overflows, or the system has no memory for it.
    ///
    /// # Panics
    /// If the placement names a node that the machine lacks, or a partition that does not fit.
    #[track_caller]
    pub fn placed(
        pool: &NumaPool,
        placement: Placement<'_>,
        items: impl IntoParallelIterator<Item = T, Iter: IndexedParallelIterator>,
    ) -> Result<Self, Error> {
        let base = items.into_par_iter();
        NumaVec::build(pool, placement, base.len(), |slots| match placement.shape {
            Shape::On(node) => pool.install_on(node, || fill(slots, base)),
            _ => {
                // The copy keeps the cost of page faults out of what `rebalance` goes by.
                let partition = placement.partition().cloned();
                let partition = partition.as_ref();
                fill(
                    slots,
                    Across {
                        base,
                        pool,
                        partition,
                    },
                )
            }
        })
    }

    /// One item, written by the calling thread.
    pub(super) fn single(
        pool: &NumaPool,
        placement: Placement<'_>,
        item: T,
    ) -> Result<Self, Error> {
        NumaVec::build(pool, placement, 1, |slots| {
            slots[0].write(item);
        })
    }

    /// `init` must write every slot, or panic.
    #[track_caller]
    fn build(
        pool: &NumaPool,
        placement: Placement<'_>,
        len: usize,
        init: impl FnOnce(&mut [MaybeUninit<T>]),
    ) -> Result<Self, Error> {
        placement.assert_fits(pool, len);
        let (block, binding) = Layout::array::<T>(len)
            .map_err(|_| io::Error::new(io::ErrorKind::OutOfMemory, "the size overflows"))
            .and_then(|layout| placement.allocate(pool, layout, len))
            .map_err(|source| Error::Allocation {
                items: len,
                item_size: size_of::<T>(),
                source,
            })?;
        // SAFETY: the block has the layout of `len` items, and nothing else refers to it.
        init(unsafe { slice::from_raw_parts_mut(block.start().as_ptr().cast(), len) });
        Ok(NumaVec {
            block,
            len,
            binding,
            is_strict: placement.is_strict,
            items: PhantomData,
        })
    }
}

impl<T> NumaVec<T> {
    /// Whether the kernel took the latest placement.
    pub fn binding(&self) -> Binding {
        self.binding
    }

    /// Moves the pages that `placement` wants elsewhere. The items and their addresses stay.
    ///
    /// # Panics
    /// As [`placed`](Self::placed).
    #[track_caller]
    pub fn place(&mut self, pool: &NumaPool, placement: Placement<'_>) -> Binding {
        placement.assert_fits(pool, self.len);
        self.is_strict = placement.is_strict;
        if self.block.allow_pieces(placement.pieces(pool)) {
            self.binding = placement.migrate(pool, self.block.addresses(), self.len);
        } else if self.block.is_mapped() {
            self.binding = Binding::TooManyMappings;
        }
        self.binding
    }

    /// Calls [`Partition::rebalance`], and moves the pages with the boundaries, so that a node
    /// comes to own what it kept stealing. Returns whether they moved: then [`place`](Self::place)
    /// the other arrays of that partition too.
    ///
    /// ```
    /// use numa_pool::{Partition, prelude::*};
    ///
    /// let pool = NumaPool::new()?;
    /// let mut cells = NumaVec::from_fn(&pool, 10_000, |i| i as f64)?;
    /// let mut partition = Partition::even(&pool, cells.len());
    /// for step in 1..=30 {
    ///     let sweep = cells.par_iter_mut().across(&pool).with_partition(&partition);
    ///     sweep.for_each(|cell| *cell = cell.sqrt());
    ///     if step % 10 == 0 {
    ///         cells.rebalance(&pool, &mut partition);
    ///     }
    /// }
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the partition does not fit this vector or this pool.
    #[track_caller]
    pub fn rebalance(&mut self, pool: &NumaPool, partition: &mut Partition) -> bool {
        partition.assert_fits(pool, self.len);
        let has_moved = partition.rebalance();
        if has_moved {
            let is_strict = self.is_strict;
            self.place(
                pool,
                Placement {
                    is_strict,
                    ..Placement::by(partition)
                },
            );
        }
        has_moved
    }
}

impl<I: IndexedParallelIterator> Across<'_, I> {
    /// Collects the items into a [`NumaVec`] that is placed by this loop's shares.
    ///
    /// # Errors
    /// [`Error::Allocation`] if the size overflows, or the system has no memory for it.
    ///
    /// ```
    /// use numa_pool::prelude::*;
    ///
    /// let pool = NumaPool::new()?;
    /// let halves = (0..1000).into_par_iter().map(|i| i / 2).across(&pool).collect_numa_vec()?;
    /// assert_eq!(halves[999], 499);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    #[track_caller]
    pub fn collect_numa_vec(self) -> Result<NumaVec<I::Item>, Error> {
        let placement = self.partition.map(Placement::by).unwrap_or_default();
        NumaVec::placed(self.pool, placement, self.base)
    }
}

/// Moves the items to the heap.
impl<T> From<NumaVec<T>> for Vec<T> {
    fn from(mut source: NumaVec<T>) -> Vec<T> {
        let mut items = Vec::with_capacity(source.len);
        let (start, len) = (source.as_ptr(), mem::take(&mut source.len));
        // SAFETY: each item is read once, and with a length of zero `source` drops none.
        items.extend((0..len).map(|index| unsafe { start.wrapping_add(index).read() }));
        items
    }
}

impl<T> Deref for NumaVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the block holds `len` items, borrowed with `self`.
        unsafe { slice::from_raw_parts(self.block.start().as_ptr().cast(), self.len) }
    }
}

impl<T> DerefMut for NumaVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the block holds `len` items, borrowed uniquely with `self`.
        unsafe { slice::from_raw_parts_mut(self.block.start().as_ptr().cast(), self.len) }
    }
}

impl<T> Drop for NumaVec<T> {
    fn drop(&mut self) {
        // SAFETY: the items are not used again. The block frees itself, also after a panic here.
        unsafe { ptr::drop_in_place::<[T]>(&mut **self) }
    }
}
