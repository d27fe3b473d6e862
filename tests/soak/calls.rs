//! The calls that the soak mixes. Each checks its own result, and many run further calls inside.

use crate::common::*;
use fastrand::Rng;
use numa_pool::prelude::*;
use numa_pool::{Handle, Partition, QueueFull, TaskBuilder};
use std::sync::Arc;
use std::time::Duration;

/// The payload of every panic that is meant to happen.
pub const PLANNED: &str = "planned";

pub struct Run {
    pub pool: NumaPool,
    /// One token for each task.
    pub fates: Fates,
    /// One for each registered wait, which need not fire before its pool ends.
    pub callbacks: Fates,
    /// Panics that the handler must hear of.
    pub thrown: Count,
    /// Tasks that were cancelled or refused, other than by a shutdown.
    pub withdrawn: Count,
    pub may_shut_down: bool,
    /// Only then may a blocking task wait inside rayon, where the pool cannot see it.
    has_wide_lane: bool,
}

impl Run {
    pub fn new(pool: NumaPool, may_shut_down: bool, has_wide_lane: bool) -> Run {
        let (fates, callbacks, thrown, withdrawn) = Default::default();
        Run {
            pool,
            fates,
            callbacks,
            thrown,
            withdrawn,
            may_shut_down,
            has_wide_lane,
        }
    }

    /// One call by a thread that the pool knows nothing of.
    pub fn act_from_outside(self: &Arc<Self>, mut rng: Rng) {
        match rng.u8(..16) {
            0 => {
                let own = Fates::default();
                (0..10).for_each(|_| self.route(&mut rng).spawn(own.task()));
                self.pool.wait();
                assert_eq!(own.alive(), 0, "wait() returned early");
            }
            1 => self.settle(
                block_on(block_on(self.route(&mut rng).submit_async(self.leaf()))),
                false,
            ),
            2 => block_on(self.route(&mut rng).spawn_async(self.child(&mut rng, 3))),
            3 => std::thread::sleep(Duration::from_micros(rng.u64(..500))),
            4 => {
                let (route, tasks) = (self.route(&mut rng), rng.usize(..8000));
                (0..tasks).for_each(|_| route.spawn(self.leaf()));
            }
            5 => self
                .route(&mut rng)
                .spawn_batch((0..rng.usize(..8000)).map(|_| self.leaf())),
            _ => self.act(rng, 4),
        }
    }

    /// One call from anywhere, with others nested in it up to `depth`.
    fn act(self: &Arc<Self>, mut rng: Rng, depth: u32) {
        let Some(depth) = depth.checked_sub(1) else {
            return;
        };
        let rng = &mut rng;
        match rng.u8(..20) {
            0..=3 => self.spawn(rng, depth),
            4..=7 => self.submit(rng, depth),
            8..=10 => self.scope(rng, depth),
            11..=13 => self.call(rng, depth),
            14..=16 => self.across(rng, depth),
            17 => self.place_data(rng),
            18 => self.register_wait(rng),
            _ => {
                assert!(
                    self.pool
                        .stats()
                        .nodes
                        .iter()
                        .all(|it| it.local + it.steals <= it.tasks)
                );
                self.pool.timeline();
                numa_pool::unpinned(|| self.pool.repin()).unwrap();
            }
        }
    }

    pub fn node(&self, rng: &mut Rng) -> usize {
        rng.usize(..self.pool.nodes().len())
    }

    fn route(&self, rng: &mut Rng) -> TaskBuilder<'_> {
        let task = self.pool.task();
        let task = if rng.bool() {
            task.on(self.node(rng))
        } else {
            task
        };
        [
            task,
            task,
            task,
            task.strict(),
            task.urgent(),
            task.strict().urgent(),
        ][rng.usize(..6)]
    }

    fn leaf(&self) -> impl FnOnce() + Send + use<> {
        self.fates.task()
    }

    /// A task that makes a call of its own.
    fn child(self: &Arc<Self>, rng: &mut Rng, depth: u32) -> impl FnOnce() + Send + use<> {
        let (run, rng, token) = (self.clone(), rng.fork(), self.fates.token());
        move || {
            run.act(rng, depth);
            token.spend();
        }
    }

    fn spawn(self: &Arc<Self>, rng: &mut Rng, depth: u32) {
        let (pool, route, child) = (&self.pool, self.route(rng), self.child(rng, depth));
        match rng.u8(..7) {
            0 => pool.spawn(child),
            1 => pool.spawn_on(self.node(rng), child),
            2 => pool.spawn_near(&[0u8; 64], child),
            3 => route
                .try_spawn(child)
                .unwrap_or_else(|QueueFull(_)| self.withdrawn.raise()),
            4 => {
                let thrown = self.thrown.clone();
                route.spawn(move || {
                    child();
                    thrown.raise();
                    fail(PLANNED);
                });
            }
            5 => drop(pool.spawn_blocking_on(self.node(rng), child)),
            _ => {
                route.spawn(child);
                route.spawn_batch((0..rng.usize(..300)).map(|_| self.leaf()));
            }
        }
    }

    fn settle(&self, result: Result<(), numa_pool::JoinError>, must_panic: bool) {
        match result.map_err(|error| error.into_panic()) {
            Ok(()) => assert!(!must_panic),
            Err(Some(payload)) => assert!(must_panic && payload.downcast_ref() == Some(&PLANNED)),
            Err(None) => assert!(self.may_shut_down),
        }
    }

    fn submit(self: &Arc<Self>, rng: &mut Rng, depth: u32) {
        let submit = |_| -> Option<(Handle<()>, bool)> {
            let (route, child, must_panic) =
                (self.route(rng), self.child(rng, depth), rng.u8(..8) == 0);
            let task = move || {
                child();
                if must_panic {
                    fail(PLANNED);
                }
            };
            let handle = match rng.u8(..4) {
                0 => route
                    .try_submit(task)
                    .inspect_err(|_| self.withdrawn.raise())
                    .ok()?,
                _ => route.submit(task),
            };
            Some((handle, must_panic))
        };
        let mut handles: Vec<_> = (0..3).filter_map(submit).collect();
        handles.extend((rng.u8(..8) == 0).then(|| (self.pool.spawn_blocking(self.leaf()), false)));
        rng.shuffle(&mut handles);
        for (handle, must_panic) in handles {
            match rng.u8(..6) {
                0 if handle.cancel() => {
                    self.withdrawn.raise();
                    assert!(handle.join().unwrap_err().is_cancelled());
                }
                1 if !must_panic => drop(handle),
                2 => {
                    let timed = handle.join_timeout(Duration::from_micros(rng.u64(..100)));
                    self.settle(timed.unwrap_or_else(Handle::join), must_panic);
                }
                _ => self.settle(handle.join(), must_panic),
            }
        }
    }

    /// Gives `call` a function to run, and if that one panics, expects the panic back.
    fn with_planned_panic(rng: &mut Rng, call: impl FnOnce(&mut Rng, fn())) {
        match rng.u8(..6) {
            0 => assert_eq!(panic_of(|| call(rng, || fail(PLANNED))), PLANNED),
            _ => call(rng, || ()),
        }
    }

    fn scope(self: &Arc<Self>, rng: &mut Rng, depth: u32) {
        let (ran, leaves) = (Count::default(), rng.usize(..200));
        Run::with_planned_panic(rng, |rng, may_panic| {
            self.pool.scope(|s| {
                let (node, ran) = (self.node(rng), &ran);
                let [first, second] = [(); 2].map(|()| self.child(rng, depth));
                s.spawn_on(node, move |s| {
                    (0..leaves)
                        .map(|_| self.leaf())
                        .for_each(|leaf| s.spawn(|_| leaf()));
                    s.spawn(|_| ran.raise());
                    first();
                    may_panic();
                });
                s.spawn_strict_on(node, move |_| {
                    assert_eq!(here(), node);
                    second();
                    ran.raise();
                });
            })
        });
        assert_eq!(ran.get(), 2);
    }

    fn call(self: &Arc<Self>, rng: &mut Rng, depth: u32) {
        Run::with_planned_panic(rng, |rng, may_panic| {
            let (pool, node) = (&self.pool, self.node(rng));
            let [first, second] = [(); 2].map(|()| self.child(rng, depth));
            match rng.u8(..16) {
                0..=3 => pool.install_on(node, || rayon::join(first, second).0),
                4..=6 => {
                    pool.install(|| rayon::scope(|s| s.spawn(|_| rayon::join(first, second).0)))
                }
                7..=8 => pool.install_near(&[0u8; 64], || [first, second].map(|it| it())[0]),
                9 if self.has_wide_lane => pool
                    .rayon_pool(node)
                    .install(|| rayon::join(first, second).0),
                10..=12 => {
                    assert!(
                        pool.on_each_node(|node| node.get() == here())
                            .iter()
                            .all(|&it| it)
                    );
                    [first, second].into_iter().for_each(|it| it());
                }
                _ => pool.install_on(node, || {
                    first();
                    assert!(rayon::broadcast(|_| here()).iter().all(|&it| it == node));
                    second();
                }),
            }
            pool.install_on(node, may_panic);
        });
    }

    fn across(self: &Arc<Self>, rng: &mut Rng, depth: u32) {
        Run::with_planned_panic(rng, |rng, may_panic| {
            let (pool, len) = (&self.pool, rng.usize(1..500));
            let (special, seed) = (rng.usize(..len), rng.u64(..));
            let partition = match rng.bool() {
                true => Partition::even(pool, len).aligned(rng.usize(1..9)),
                false => Partition::weighted(pool, (0..len).map(|_| rng.u64(..9))),
            };
            let items = || (0..len).into_par_iter().across(pool);
            assert_eq!(items().find_first(|&item| item >= special), Some(special));
            assert_eq!(items().sum_ordered(), len * (len - 1) / 2);
            let visit = |&item: &usize| {
                if item == special {
                    self.act(Rng::with_seed(seed), depth);
                    may_panic();
                }
            };
            let visited: Vec<_> = items().with_partition(&partition).inspect(visit).collect();
            assert!(visited.into_iter().eq(0..len));
        });
    }
}
