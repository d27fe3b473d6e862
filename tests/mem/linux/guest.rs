//! Where pages really land, on a kernel with several nodes.

use super::child::isolated;
use super::{MIB, node_of, page_size, refuse_memory_calls, running_on, set_policy};
use crate::rebalance::lopsided_sweep;
use numa_pool::allocator_api2::{boxed::Box, vec};
use numa_pool::{Binding, NodeAllocator, NodeId, Partition, PerNode, Placement, Stealing};
use numa_pool::{Topology, current_node, prelude::*};
use std::collections::BTreeSet;

/// Large items keep the emulated, unoptimised loops short.
type Line = [u64; 128];
const LINES_PER_MIB: usize = MIB / size_of::<Line>();

fn pool(stealing: Stealing) -> NumaPool {
    let pool = NumaPool::builder().stealing(stealing).build().unwrap();
    assert!(pool.nodes().len() > 1, "this test needs several real nodes");
    pool
}

fn lines(mib: usize) -> impl IndexedParallelIterator<Item = Line> {
    rayon::iter::repeat_n([1; 128], mib * LINES_PER_MIB)
}

/// The node itself, unless it has no memory.
fn memory_of(pool: &NumaPool, node: usize) -> i32 {
    pool.topology().node(node).unwrap().memory_node().unwrap() as i32
}

fn pages<T: Sync>(data: &[T]) -> rayon::slice::Chunks<'_, T> {
    data.par_chunks(page_size() / size_of::<T>())
}

/// The part of the pages that `sweep` meets in the memory nearest to the CPU that reads them.
fn local_part<'a>(pool: &NumaPool, sweep: impl ParallelIterator<Item = &'a [Line]>) -> f64 {
    let is_local = |page: &[Line]| {
        assert_eq!(page[0][0], 1);
        node_of(&page[0]) == memory_of(pool, running_on() as usize)
    };
    let found: Vec<bool> = sweep.map(is_local).collect();
    found.iter().filter(|&&is_local| is_local).count() as f64 / found.len() as f64
}

fn holders<T>(data: &[T]) -> BTreeSet<i32> {
    data.iter()
        .step_by(page_size() / size_of::<T>())
        .map(node_of)
        .collect()
}

fn only(pool: &NumaPool, node: NodeId) -> BTreeSet<i32> {
    BTreeSet::from([memory_of(pool, node.get())])
}

fn set_in_guest(setting: &str, value: usize) {
    let is_guest = std::env::var_os("NUMA_POOL_GUEST").is_some();
    assert!(is_guest, "only for a throwaway guest");
    std::fs::write(setting, value.to_string()).unwrap();
}

/// Automatic balancing hides unbound pages from `move_pages` on some kernels, and moves them.
fn set_automatic_balancing(is_on: bool) {
    set_in_guest("/proc/sys/kernel/numa_balancing", is_on.into());
}

#[test]
#[ignore = "needs several nodes"]
fn a_sweep_of_a_numa_vec_reads_local_pages() {
    // It is built while stealing is on, which must not matter.
    let data = lines(128)
        .across(&pool(Stealing::Random))
        .collect_numa_vec()
        .unwrap();
    let pool = pool(Stealing::Off);
    let local = local_part(&pool, pages(&data).across(&pool));
    let plain = rayon::ThreadPoolBuilder::new().build().unwrap();
    let by_rayon = plain.install(|| local_part(&pool, pages(&data)));
    println!("NumaVec: {local:.4} of the pages local; under plain rayon {by_rayon:.4}");
    assert_eq!(data.binding(), Binding::Bound);
    assert!(local >= 0.999);
}

#[test]
#[ignore = "needs several nodes"]
fn a_sweep_of_a_distributed_vec_reads_local_pages() {
    set_automatic_balancing(false);
    let pool = pool(Stealing::Off);
    let data = pool.install_on(1, || vec![[1; 128]; 128 * LINES_PER_MIB]);
    let before = local_part(&pool, pages(&data).across(&pool));
    set_automatic_balancing(true);
    assert_eq!(pool.distribute(&data), Binding::Bound);
    let after = local_part(&pool, pages(&data).across(&pool));
    println!("Vec: {before:.4} of the pages local; after distribute {after:.4}");
    assert!(before < 0.7 && after >= 0.999);
}

#[test]
#[ignore = "needs several nodes"]
fn distributing_a_large_unwritten_vec_decides_where_it_will_lie() {
    let pool = pool(Stealing::Off);
    let mut data = Vec::<Line>::with_capacity(33 * LINES_PER_MIB);
    assert_eq!(pool.distribute(data.spare_capacity_mut()), Binding::Bound);
    data.resize(data.capacity(), [1; 128]);
    assert!(local_part(&pool, pages(&data).across(&pool)) >= 0.999);
}

#[test]
#[ignore = "needs several nodes"]
fn small_vectors_are_placed_though_the_heap_would_reuse_pages() {
    let pool = pool(Stealing::Off);
    let len = pool.num_threads() * 4 * page_size() / size_of::<Line>();
    for _ in 0..3 {
        drop(std::hint::black_box(vec![[2u64; 128]; len]));
        let data = NumaVec::from_fn(&pool, len, |_| [1; 128]).unwrap();
        assert_eq!(local_part(&pool, pages(&data).across(&pool)), 1.0);
    }
}

#[test]
#[ignore = "needs several nodes"]
fn data_on_one_node_is_there_and_draws_work_to_it() {
    let pool = pool(Stealing::Off);
    let split = Topology::detect()
        .unwrap()
        .split(pool.num_threads())
        .unwrap();
    let split = NumaPool::builder().topology(split).build().unwrap();
    for node in pool.nodes() {
        let data = NumaVec::placed(&pool, Placement::on(node).strict(), lines(3)).unwrap();
        let memory = memory_of(&pool, node.get());
        assert_eq!(holders(&data), only(&pool, node));
        assert_eq!(pool.install_near(&data, running_on), memory);
        assert_eq!(pool.install_near(&data[9..10], running_on), memory);
        assert_eq!(split.install_near(&data, running_on), memory);
        let (send, receive) = std::sync::mpsc::channel();
        pool.spawn_near(&data, move || send.send(running_on()).unwrap());
        assert_eq!(receive.recv(), Ok(memory));
    }
}

#[test]
#[ignore = "needs several nodes"]
fn routing_goes_by_most_of_the_pages_and_not_the_first() {
    let pool = pool(Stealing::Off);
    let data = NumaVec::placed(&pool, Placement::on(1), lines(4)).unwrap();
    pool.distribute_as(&data[..LINES_PER_MIB], Placement::on(0));
    assert_eq!(holders(&data[..LINES_PER_MIB]), only(&pool, 0.into()));
    assert_eq!(pool.install_near(&data, current_node), Some(1.into()));
}

#[test]
#[ignore = "needs several nodes"]
fn interleaved_pages_lie_on_every_node_with_memory() {
    let pool = pool(Stealing::Off);
    let data = NumaVec::placed(&pool, Placement::interleaved(), lines(1)).unwrap();
    let all: BTreeSet<_> = pool.nodes().flat_map(|node| only(&pool, node)).collect();
    assert!(data.chunks(data.len() / 8).all(|part| holders(part) == all));
}

#[test]
#[ignore = "needs several nodes"]
fn pages_of_one_node_can_be_interleaved_afterwards() {
    let pool = pool(Stealing::Off);
    let all: BTreeSet<_> = pool.nodes().flat_map(|node| only(&pool, node)).collect();
    for mib in [1, 32] {
        let mut data = NumaVec::placed(&pool, Placement::on(0), lines(mib)).unwrap();
        let mappings = mappings();
        assert_eq!(data.place(&pool, Placement::interleaved()), Binding::Bound);
        assert!(data.chunks(data.len() / 2).all(|half| holders(half) == all));
        assert!(self::mappings() <= mappings + 2);
    }
}

#[test]
#[ignore = "needs several nodes"]
fn a_pool_on_the_first_node_alone_still_places_small_vectors() {
    let first = Topology::detect().unwrap().only_nodes([0]).unwrap();
    let first = first.split(1).unwrap();
    let pool = NumaPool::builder().topology(first).build().unwrap();
    let data = NumaVec::placed(&pool, Placement::on(0), lines(1)).unwrap();
    assert_ne!(data.binding(), Binding::TooSmall);
}

#[test]
#[ignore = "needs several nodes"]
fn a_process_that_locks_its_memory_has_its_pages_placed() {
    isolated(|| {
        let pool = pool(Stealing::Off);
        // SAFETY: mlockall takes no pointer.
        assert_eq!(unsafe { libc::mlockall(libc::MCL_FUTURE) }, 0);
        let data = lines(16).across(&pool).collect_numa_vec().unwrap();
        assert_eq!(data.binding(), Binding::Bound);
        assert_eq!(local_part(&pool, pages(&data).across(&pool)), 1.0);
        for node in pool.nodes() {
            let whole = NumaVec::placed(&pool, Placement::on(node), lines(3)).unwrap();
            assert_eq!(holders(&whole), only(&pool, node));
        }
    });
}

fn mappings() -> usize {
    let list = std::fs::read_to_string("/proc/self/maps").unwrap();
    list.lines().count()
}

#[test]
#[ignore = "needs several nodes"]
fn many_vectors_leave_the_process_mappings_to_go_on_with() {
    const LIMIT: usize = 600;
    set_in_guest("/proc/sys/vm/max_map_count", LIMIT);
    isolated(|| {
        let pool = pool(Stealing::Off);
        let len = pool.num_threads() * page_size() / size_of::<Line>();
        let small = || NumaVec::from_fn(&pool, len, |_| [1u64; 128]).unwrap();
        let many: Vec<_> = (0..LIMIT).map(|_| small()).collect();
        assert_eq!(many[0].binding(), Binding::Bound);
        assert_eq!(many[LIMIT - 1].binding(), Binding::TooManyMappings);
        assert!(many.iter().all(|data| data[len - 1][127] == 1));
        let large = NumaVec::placed(&pool, Placement::default(), lines(4)).unwrap();
        assert_eq!(large.binding(), Binding::Bound);

        let allocators = [0, 1].map(|node| NodeAllocator::new(&pool, node));
        let list = |at: usize| vec::Vec::<u8, _>::with_capacity_in(2 * MIB, &allocators[at % 2]);
        let lists: Vec<_> = (0..LIMIT).map(list).collect();
        assert_eq!(allocators[1].binding(), Binding::TooManyMappings);
        assert!(mappings() < LIMIT);
        std::thread::spawn(|| ()).join().unwrap();

        drop((many, lists));
        assert_eq!(small().binding(), Binding::Bound);
    });
    set_in_guest("/proc/sys/vm/max_map_count", 65_530);
}

#[test]
#[ignore = "needs several nodes"]
fn with_pinning_off_no_call_asks_where_pages_are() {
    let off = |command: &mut std::process::Command| _ = command.env("NUMA_POOL_PINNING", "off");
    super::child::launched(off, || {
        let calls = [libc::SYS_mbind, libc::SYS_move_pages];
        super::kernel::filter(&calls, libc::SECCOMP_RET_KILL_PROCESS);
        let pool = pool(Stealing::Off);
        let data = NumaVec::placed(&pool, Placement::default(), lines(4)).unwrap();
        assert_eq!(pool.install_near(&data, || data[0][0]), 1);
        assert_eq!(pool.distribute(&data), Binding::Unavailable);
        let refusal = numa_pool::page_nodes(&data).unwrap_err().to_string();
        assert!(refusal.contains("NUMA_POOL_PINNING"));
    });
}

#[test]
#[ignore = "needs several nodes"]
fn per_node_values_and_allocators_use_their_nodes_memory() {
    let pool = pool(Stealing::Off);
    let values = PerNode::new(&pool, |node| node);
    for (node, value) in values.iter() {
        let allocator = NodeAllocator::new(&pool, node);
        let mut list = vec::Vec::new_in(&allocator);
        list.resize(LINES_PER_MIB, [1u64; 128]);
        assert_eq!(holders(&list), only(&pool, node));
        let small = Box::new_in(1, &allocator);
        assert_eq!(
            [node_of(&*small), node_of(value)],
            [memory_of(&pool, node.get()); 2]
        );
        let outsider = || {
            super::kernel::set_mask(0, pool.topology().node(node).unwrap().cpus()).unwrap();
            *values.local()
        };
        assert_eq!(
            std::thread::scope(|s| s.spawn(outsider).join().unwrap()),
            node
        );
    }
}

#[test]
#[ignore = "needs several nodes"]
fn pages_follow_a_moved_partition() {
    const ROWS: usize = 256;
    let pool = pool(Stealing::Nearest);
    let mut data = NumaVec::from_fn(&pool, MIB, |_| 0u64).unwrap();
    let mut partition = Partition::even(&pool, data.len()).aligned(data.len() / ROWS);
    let before = partition.range(0).unwrap();
    data.place(&pool, Placement::by(&partition));
    for _ in 0..3 {
        for _ in 0..3 {
            lopsided_sweep(&pool, &mut data, &partition, ROWS);
        }
        data.rebalance(&pool, &mut partition);
        for (node, range) in partition.ranges().filter(|(_, range)| !range.is_empty()) {
            assert_eq!(holders(&data[range]), only(&pool, node));
        }
    }
    assert!(partition.range(0).unwrap().len() < before.len() * 3 / 4);
    assert!(data.chunks(MIB / ROWS).all(|row| row[0] == 9));
}

#[test]
#[ignore = "needs several nodes"]
fn an_inherited_binding_keeps_every_page() {
    set_automatic_balancing(false);
    isolated(|| {
        assert!(set_policy(libc::MPOL_BIND, 1));
        let pool = pool(Stealing::Off);
        let data = NumaVec::placed(&pool, Placement::default(), lines(8)).unwrap();
        assert_eq!(
            [data.binding(), pool.distribute(&data)],
            [Binding::Inherited; 2]
        );
        assert_eq!(holders(&data), BTreeSet::from([1]));
        assert_eq!(pool.install_near(&data, running_on), 1);
    });
}

#[test]
#[ignore = "needs several nodes"]
fn first_touch_places_the_pages_when_binding_is_refused() {
    set_automatic_balancing(false);
    isolated(|| {
        // The filter holds for that thread and its pool alone, so this one can still look.
        let build = || {
            refuse_memory_calls(libc::EPERM);
            lines(33)
                .across(&pool(Stealing::Off))
                .collect_numa_vec()
                .unwrap()
        };
        let data = std::thread::spawn(build).join().unwrap();
        assert_eq!(data.binding(), Binding::Refused { errno: libc::EPERM });
        let pool = pool(Stealing::Off);
        let local = local_part(&pool, pages(&data).across(&pool));
        assert!(local >= 0.99, "{local}");
    });
}
