use crate::pool;
use numa_pool::{Binding, Partition, Placement, Stealing, current_node, prelude::*};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[test]
fn every_placement_holds_the_sequential_items() {
    let mut random = fastrand::Rng::with_seed(3);
    for (nodes, workers) in [(1, 1), (2, 2), (4, 1)] {
        let pool = pool(nodes, workers, Stealing::Nearest);
        for len in [0, 1, 2, 511, 513, random.usize(..9000), 270_001] {
            let expected: Vec<u64> = (0..len as u64).map(|i| i * i).collect();
            let weighted = Partition::weighted(&pool, (0..len).map(|_| random.u64(..9)));
            let rows = Partition::even(&pool, len).aligned(7);
            for placement in [
                Placement::default().strict(),
                Placement::by(&weighted),
                Placement::by(&rows),
                Placement::on(nodes - 1),
                Placement::interleaved(),
            ] {
                let mut data = NumaVec::placed(&pool, placement, expected.clone()).unwrap();
                data.place(&pool, Placement::default());
                assert!(*data == *expected, "{len} items, {placement:?}");
            }
            let made = NumaVec::from_fn(&pool, len, |i| expected[i]).unwrap();
            assert!(*made == *expected);
            assert!(made == NumaVec::from_slice(&pool, &expected).unwrap());
            assert!(
                made == made
                    .par_iter()
                    .copied()
                    .across(&pool)
                    .collect_numa_vec()
                    .unwrap()
            );
        }
    }
}

#[test]
fn items_are_made_on_the_node_that_holds_them() {
    let pool = pool(3, 1, Stealing::Off);
    let partition = Partition::weighted(&pool, (0..900).map(|i| i * i));
    let homes = || (0..900).into_par_iter().map(|_| current_node());
    let data = homes()
        .across(&pool)
        .with_partition(&partition)
        .collect_numa_vec()
        .unwrap();
    for (node, range) in partition.ranges() {
        assert!(data[range].iter().all(|&home| home == Some(node)));
    }
    let data = NumaVec::placed(&pool, Placement::on(2), homes()).unwrap();
    assert!(data.iter().all(|&home| home == Some(2.into())));
}

#[test]
fn each_item_is_dropped_once_also_when_the_initialiser_panics() {
    let (pool, token) = (pool(2, 2, Stealing::Nearest), Arc::new(()));
    let data = NumaVec::from_fn(&pool, 5000, |_| token.clone()).unwrap();
    assert_eq!(Arc::strong_count(&token), 5001);
    drop(data);
    for placement in [Placement::default(), Placement::on(1)] {
        for fatal in [0, 1, 1250, 2499, 2500, 4999] {
            let items = (0..5000).into_par_iter().map(|i| match i == fatal {
                true => std::panic::resume_unwind(Box::new(i)),
                false => token.clone(),
            });
            let build = AssertUnwindSafe(|| NumaVec::placed(&pool, placement, items));
            assert_eq!(
                catch_unwind(build).unwrap_err().downcast_ref(),
                Some(&fatal)
            );
            assert_eq!(Arc::strong_count(&token), 1);
        }
    }
}

#[test]
fn an_iterator_that_stops_early_is_a_panic_and_leaks_nothing() {
    let (pool, token) = (pool(2, 2, Stealing::Nearest), Arc::new(()));
    let fused = (0..5000).into_par_iter().map(|i| match i {
        10 => std::panic::resume_unwind(Box::new(())),
        _ => token.clone(),
    });
    let build = || fused.panic_fuse().across(&pool).collect_numa_vec();
    assert!(catch_unwind(AssertUnwindSafe(build)).is_err());
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn zero_sized_items_are_made_and_dropped() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Nothing;
    impl Drop for Nothing {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }
    let pool = NumaPool::new().unwrap();
    let data = NumaVec::from_fn(&pool, 10_000, |_| Nothing).unwrap();
    assert_eq!(pool.distribute(&data), Binding::TooSmall);
    assert_eq!((data.len(), DROPS.load(Relaxed)), (10_000, 0));
    drop(data);
    assert_eq!(DROPS.load(Relaxed), 10_000);
}

#[test]
fn alignment_beyond_a_page_is_kept() {
    #[repr(align(16384))]
    struct Aligned(usize);
    let pool = pool(2, 1, Stealing::Off);
    for len in [0, 1, 3, 200] {
        let data = NumaVec::from_fn(&pool, len, Aligned).unwrap();
        assert_eq!(data.as_ptr().addr() % 16384, 0);
        assert!(data.iter().map(|item| item.0).eq(0..len));
    }
}

#[test]
fn a_size_that_cannot_be_had_is_an_error_before_any_item_is_made() {
    let pool = pool(2, 1, Stealing::Off);
    for len in [usize::MAX, usize::MAX / 8 + 2, isize::MAX as usize / 8] {
        let error = NumaVec::<u64>::from_fn(&pool, len, |_| unreachable!()).unwrap_err();
        assert!(
            error
                .to_string()
                .contains(&format!("{len} items of 8 bytes")),
            "{error}"
        );
    }
}

#[test]
#[should_panic(expected = "does not fit 11 items")]
fn a_partition_of_another_length_is_refused() {
    let pool = pool(2, 1, Stealing::Off);
    let _ = NumaVec::placed(&pool, Placement::by(&Partition::even(&pool, 10)), 0..11);
}

#[test]
#[should_panic(expected = "no node 5")]
fn an_unknown_node_is_refused() {
    pool(2, 1, Stealing::Off).distribute_as(&[1], Placement::on(5));
}

#[test]
fn a_made_up_machine_binds_nothing_and_still_routes() {
    let pool = pool(2, 1, Stealing::Off);
    let data = NumaVec::from_fn(&pool, 3 << 20, |_| 1u8).unwrap();
    assert!(matches!(
        data.binding(),
        Binding::Unavailable | Binding::Inherited | Binding::TooSmall
    ));
    assert_eq!(pool.node_near(&data), None);
    assert!(pool.install_near(&data, current_node).is_some());
    let (send, receive) = std::sync::mpsc::channel();
    pool.spawn_near(&data, move || send.send(current_node()).unwrap());
    drop(pool);
    assert!(receive.try_recv().unwrap().is_some());
    assert_eq!(data[data.len() - 1], 1);
}

#[test]
fn a_vec_takes_the_items_over_and_each_is_dropped_once() {
    let (pool, counted) = (pool(2, 1, Stealing::Off), Arc::new(()));
    let source = NumaVec::from_fn(&pool, 100, |at| (at, counted.clone())).unwrap();
    let items = Vec::from(source);
    assert!(items.iter().map(|item| item.0).eq(0..100));
    assert_eq!(Arc::strong_count(&counted), 101);
    drop(items);
    assert_eq!(Arc::strong_count(&counted), 1);
}

#[test]
fn it_compares_hashes_and_serialises_as_its_slice() {
    use std::hash::{BuildHasher, RandomState};

    let numbers = NumaVec::from_fn(&pool(2, 1, Stealing::Off), 3, |at| at).unwrap();
    assert!(numbers == [0, 1, 2] && numbers != vec![0, 1]);
    let hasher = RandomState::new();
    assert_eq!(hasher.hash_one(&numbers), hasher.hash_one(&numbers[..]));
    assert_eq!(serde_json::to_string(&numbers).unwrap(), "[0,1,2]");
}
