use crate::pool;
use numa_pool::{PerNode, Stealing, Topology, current_node, prelude::*};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

#[test]
fn each_value_is_built_and_found_on_its_node() {
    let pool = pool(4, 2, Stealing::Nearest);
    let mut homes = PerNode::new(&pool, |_| current_node());
    assert!(
        (0..9999)
            .into_par_iter()
            .across(&pool)
            .all(|_| *homes.local() == current_node())
    );
    assert!(homes.iter().all(|(node, home)| *home == Some(node)));
    assert!(homes.local().is_some());
    assert_eq!((homes.get(3), homes.get(4)), (Some(&Some(3.into())), None));
    *homes.iter_mut().nth(1).unwrap().1 = None;
    let values: Vec<_> = homes
        .into_values()
        .map(|home| home.map(|id| id.get()))
        .collect();
    assert_eq!(values, [Some(0), None, Some(2), Some(3)]);
}

#[test]
fn a_node_without_workers_shares_the_value_that_serves_it() {
    let topology = Topology::synthetic(3, 1).only_nodes([0, 2]).unwrap();
    let pool = NumaPool::builder().topology(topology).build().unwrap();
    let ids = PerNode::new(&pool, |node| node);
    assert_eq!(ids.iter().len(), 2);
    assert_eq!(ids.get(1).copied(), pool.route(1));
    assert_eq!(pool.install_on(2, || ids.local().get()), 2);
}

#[test]
fn a_panic_on_one_node_drops_the_values_of_the_others() {
    let (pool, token) = (pool(3, 1, Stealing::Off), Arc::new(()));
    let build = || {
        PerNode::new(&pool, |node| match node.get() {
            1 => std::panic::resume_unwind(Box::new(())),
            _ => token.clone(),
        })
    };
    assert!(catch_unwind(AssertUnwindSafe(build)).is_err());
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn one_nodes_value_can_be_changed() {
    let mut counts = PerNode::new(&pool(2, 1, Stealing::Off), |_| 0);
    *counts.get_mut(1).unwrap() += 1;
    assert_eq!(counts.get_mut(2), None);
    assert!(counts.into_values().eq([0, 1]));
}
