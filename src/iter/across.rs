//! The `across` adaptor.

use super::Partition;
use super::drive::drive;
use super::piece::Piece;
use crate::pool::NumaPool;
use rayon::iter::plumbing::{Consumer, Producer, ProducerCallback, UnindexedConsumer};
use rayon::prelude::*;
use std::iter::Sum;

/// An ordered reduction folds blocks of at least one item and at most this many.
const LARGEST_BLOCK: usize = 4096;
/// It makes this many blocks before it lets them grow.
const ENOUGH_BLOCKS: usize = 1024;

/// Adds [`across`](Self::across) to rayon's indexed iterators.
pub trait AcrossExt: IndexedParallelIterator {
    /// Runs this loop on every node of `pool`.
    ///
    /// Each node gets one contiguous share, in proportion to its workers, and the same share
    /// whenever the length is the same. Workers that finish early help their own node, and then
    /// steal as the pool's policy allows. Results, order and panics are rayon's.
    ///
    /// ```
    /// use numa_pool::prelude::*;
    ///
    /// let pool = NumaPool::new()?;
    /// let mut values = vec![0.0; 10_000];
    /// values.par_iter_mut().enumerate().across(&pool).for_each(|(i, x)| *x = i as f64);
    /// assert_eq!(values.par_iter().across(&pool).filter(|&&x| x < 10.0).count(), 10);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    ///
    /// Adaptors that need an index go before `across`. After it they do not compile, because they
    /// would take the loop back to one node:
    ///
    /// ```compile_fail,E0599
    /// # use numa_pool::prelude::*;
    /// # let pool = NumaPool::new().unwrap();
    /// (0..9).into_par_iter().across(&pool).enumerate();
    /// ```
    /// ```compile_fail,E0599
    /// # use numa_pool::prelude::*;
    /// # let pool = NumaPool::new().unwrap();
    /// (0..9).into_par_iter().across(&pool).zip(0..9);
    /// ```
    /// ```compile_fail,E0599
    /// # use numa_pool::prelude::*;
    /// # let pool = NumaPool::new().unwrap();
    /// (0..9).into_par_iter().across(&pool).map(|i| i + 1).rev();
    /// ```
    /// ```compile_fail,E0599
    /// # use numa_pool::prelude::*;
    /// # let pool = NumaPool::new().unwrap();
    /// (0..9).into_par_iter().across(&pool).chunks(2);
    /// ```
    #[inline]
    fn across(self, pool: &NumaPool) -> Across<'_, Self> {
        Across {
            base: self,
            pool,
            partition: None,
        }
    }
}

impl<I: IndexedParallelIterator> AcrossExt for I {}

/// A parallel iterator that runs on every node of a pool, from [`AcrossExt::across`].
#[derive(Clone, Debug)]
#[must_use = "iterator adaptors are lazy and do nothing unless consumed"]
pub struct Across<'a, I> {
    pub(crate) base: I,
    pub(crate) pool: &'a NumaPool,
    pub(crate) partition: Option<&'a Partition>,
}

impl<'a, I: IndexedParallelIterator> Across<'a, I> {
    /// Takes the shares from `partition`. The loop may be over its items, or over its rows.
    ///
    /// # Panics
    /// If the loop's length is neither, or the partition was made for a pool of another shape.
    #[track_caller]
    pub fn with_partition(mut self, partition: &'a Partition) -> Self {
        partition.assert_fits(self.pool, self.base.len());
        self.partition = Some(partition);
        self
    }

    /// Replaces the contents of `target` with the items, in order, and reuses its allocation.
    pub fn collect_into_vec(self, target: &mut Vec<I::Item>) {
        target.clear();
        target.par_extend(self);
    }

    /// Reduces the items in a grouping that depends on their number alone. So even for floats the
    /// result has the same bits on every run and machine, whatever the nodes, workers and stealing.
    ///
    /// ```
    /// use numa_pool::{Topology, prelude::*};
    ///
    /// let harmonic = |pool: &NumaPool| {
    ///     let terms = (1..100_000).into_par_iter().map(|n| 1.0 / f64::from(n));
    ///     terms.across(pool).reduce_ordered(|| 0.0, |a, b| a + b)
    /// };
    /// let small = NumaPool::builder().topology(Topology::synthetic(1, 1)).build()?;
    /// let large = NumaPool::builder().topology(Topology::synthetic(3, 2)).build()?;
    /// assert_eq!(harmonic(&small).to_bits(), harmonic(&large).to_bits());
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    pub fn reduce_ordered(
        self,
        identity: impl Fn() -> I::Item + Sync + Send,
        op: impl Fn(I::Item, I::Item) -> I::Item + Sync + Send,
    ) -> I::Item {
        let len = self.base.len();
        // Never below the root of the length, or the last step would cost more than the first.
        let block = (len / ENOUGH_BLOCKS)
            .clamp(1, LARGEST_BLOCK)
            .max(len.isqrt());
        let partition = self
            .partition
            .map(|partition| partition.in_blocks(len, block));
        let blocks = Across {
            base: self.base.fold_chunks(block, &identity, &op),
            pool: self.pool,
            partition: partition.as_ref(),
        };
        blocks.collect::<Vec<_>>().into_iter().fold(identity(), &op)
    }

    /// The sum of the items, grouped as in [`reduce_ordered`](Self::reduce_ordered).
    ///
    /// ```
    /// use numa_pool::prelude::*;
    ///
    /// let pool = NumaPool::new()?;
    /// assert_eq!([0.5, 1.5].par_iter().copied().across(&pool).sum_ordered(), 2.0);
    /// # Ok::<(), numa_pool::Error>(())
    /// ```
    pub fn sum_ordered(self) -> I::Item
    where
        I::Item: Sum,
    {
        self.reduce_ordered(|| [].into_iter().sum(), |a, b| [a, b].into_iter().sum())
    }
}

impl<I: IndexedParallelIterator> ParallelIterator for Across<'_, I> {
    type Item = I::Item;

    #[inline]
    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        let Across {
            base,
            pool,
            partition,
        } = self;
        let len = base.len();
        base.with_producer(Driver {
            pool,
            partition,
            len,
            consumer,
        })
    }

    // This promises to split consumers by `split_at` alone, and lets `collect` write in place.
    fn opt_len(&self) -> Option<usize> {
        Some(self.base.len())
    }
}

struct Driver<'a, C> {
    pool: &'a NumaPool,
    partition: Option<&'a Partition>,
    len: usize,
    consumer: C,
}

impl<T, C: Consumer<T>> ProducerCallback<T> for Driver<'_, C> {
    type Output = C::Result;

    #[inline]
    fn callback<P: Producer<Item = T>>(self, producer: P) -> C::Result {
        drive(
            self.pool,
            self.partition,
            Piece::new(self.len, producer, self.consumer),
        )
    }
}
