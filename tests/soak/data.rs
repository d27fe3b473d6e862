//! The soak's calls that make and move data.

use crate::calls::Run;
use fastrand::Rng;
use numa_pool::allocator_api2::vec::Vec as VecIn;
use numa_pool::prelude::*;
use numa_pool::{NodeAllocator, Partition, PerNode, Placement, page_nodes};

impl Run {
    pub fn place_data(&self, rng: &mut Rng) {
        let (pool, len, node) = (&self.pool, rng.usize(..5000), self.node(rng));
        let mut numbers = match rng.u8(..4) {
            0 => NumaVec::from_fn(pool, len, |at| at),
            1 => NumaVec::placed(pool, Placement::on(node), 0..len),
            2 => NumaVec::from_slice(pool, &Vec::from_iter(0..len)),
            _ => (0..len).into_par_iter().across(pool).collect_numa_vec(),
        }
        .unwrap();
        numbers.place(pool, Placement::interleaved());
        pool.distribute(&numbers);
        assert!(page_nodes(&numbers).map_or(true, |pages| pages.is_empty() == (len == 0)));

        let (mut partition, mut copy) = (Partition::even(pool, len), Vec::new());
        let items = numbers.par_iter().copied().across(pool);
        items.with_partition(&partition).collect_into_vec(&mut copy);
        numbers.rebalance(pool, &mut partition);
        assert!(copy.into_iter().eq(0..len) && Vec::from(numbers).into_iter().eq(0..len));

        let ids = PerNode::new(pool, |node| node.get());
        assert_eq!(pool.install_on(node, || *ids.local()), node);
        let mut list = VecIn::with_capacity_in(rng.usize(..40_000), NodeAllocator::new(pool, node));
        list.push(len);
        assert_eq!(list[..], [len]);
    }
}
