//! `NumaVec`, `PerNode`, the node allocator and page queries. The tests in `guest` need several
//! real nodes: `.ci/suites/guest-placement` runs them.

mod allocator;
mod numa_vec;
mod per_node;
mod rebalance;

#[cfg(all(target_os = "linux", not(numa_pool_portable)))]
mod linux;

use numa_pool::{NumaPool, Stealing, Topology};

fn pool(nodes: usize, workers: usize, stealing: Stealing) -> NumaPool {
    let builder = NumaPool::builder().topology(Topology::synthetic(nodes, workers));
    builder.stealing(stealing).build().unwrap()
}

#[test]
#[cfg(any(not(target_os = "linux"), numa_pool_portable))]
fn other_systems_compute_without_placement_and_say_so() {
    use numa_pool::{Binding, NumaVec, page_nodes};

    let pool = NumaPool::new().unwrap();
    let data = NumaVec::from_fn(&pool, 1 << 20, |i| i).unwrap();
    assert_eq!(data.binding(), Binding::Unavailable);
    assert_eq!(pool.distribute(&data), Binding::Unavailable);
    assert_eq!(
        page_nodes(&data).unwrap_err().kind(),
        std::io::ErrorKind::Unsupported
    );
    assert_eq!(pool.install_near(&data, || data[77]), 77);
}
