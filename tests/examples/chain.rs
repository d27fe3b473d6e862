#[allow(dead_code)]
#[path = "../../examples/wait_chain.rs"]
mod example;

use crate::{LIMIT, pools};
use std::sync::mpsc::Receiver;

fn assert_fires_in_order(fired: &Receiver<usize>, links: usize) {
    for link in 0..links {
        assert_eq!(fired.recv_timeout(LIMIT), Ok(link));
    }
}

#[test]
fn short_chains_fire_in_order_on_any_pool() {
    for (pool, links) in pools().zip([1, 100, 101]) {
        assert_fires_in_order(&example::on_events(&pool, links).unwrap(), links);
        #[cfg(unix)]
        assert_fires_in_order(&example::on_sockets(&pool, links).unwrap(), links);
        pool.wait();
    }
}

#[test]
#[cfg(all(target_os = "linux", not(numa_pool_portable)))]
fn ten_thousand_links_need_no_thread_on_events_and_one_on_descriptors() {
    use crate::system::kernel::threads;

    crate::system::child::isolated(|| {
        let topology = numa_pool::Topology::synthetic(2, 1);
        let pool = numa_pool::NumaPool::builder()
            .topology(topology)
            .build()
            .unwrap();
        let before = threads().len();
        assert_fires_in_order(&example::on_events(&pool, 10_000).unwrap(), 10_000);
        assert_eq!(threads().len(), before);

        // Only a hard limit below that makes this chain shorter.
        let links = example::allow_descriptors(10_100) - 100;
        let fired = example::on_sockets(&pool, links).unwrap();
        assert_eq!(threads().len(), before + 1);
        assert_fires_in_order(&fired, links);
        assert_eq!(threads().len(), before + 1);
    });
}
