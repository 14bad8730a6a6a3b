//! Runs, groups, objects and statistics.

use armi::{BufferSize, Group, Result};
use testkit::Setup;

use crate::support::*;

fn run_returns_the_local_results_by_rank(setup: &Setup) {
    let results = setup.run(|world| Ok((world.rank(), world.size()))).unwrap();
    let first = results[0].0;
    assert_eq!(
        results,
        Vec::from_iter((first..first + results.len()).map(|rank| (rank, setup.locations())))
    );
    assert_eq!(setup.locations() % results.len(), 0);
}

fn split_orders_by_key_and_then_by_rank(world: &Group) -> Result<()> {
    let color = |rank: usize| if rank % 3 == 1 { usize::MAX } else { 0 };
    let key = |rank: usize| usize::MAX - rank / 4;
    let part = world.split(color(world.rank()), key(world.rank()))?;
    let mut expected =
        Vec::from_iter((0..world.size()).filter(|&rank| color(rank) == color(world.rank())));
    expected.sort_by_key(|&rank| key(rank));
    assert_eq!(part.all_gather(world.rank())?, expected);
    assert_eq!((part.size(), expected[part.rank()]), (expected.len(), world.rank()));
    Ok(())
}

fn objects_and_handles_count_in_their_groups_ranks(world: &Group) -> Result<()> {
    let reversed = world.split(0, world.size() - world.rank())?;
    let object = reversed.register(world.rank());
    let handle = object.handle();
    assert_eq!((handle.rank(), handle.size()), (last(world) - world.rank(), world.size()));
    assert_eq!(object.group().rank(), handle.rank());
    assert_eq!(
        object.sync_rmi(0, |rank, ()| (*rank, armi::caller()), ())?,
        (last(world), handle.rank())
    );
    Ok(())
}

fn an_object_outlives_the_value_of_its_group(world: &Group) -> Result<()> {
    let total = world.split(world.rank() % 2, 0)?.register(0);
    world.fence()?;
    total.async_rmi(total.rank(), add, 3);
    assert_eq!(total.into_inner()?, 3);
    Ok(())
}

fn split_by_node_joins_the_locations_of_a_node(world: &Group) -> Result<()> {
    let nodes = world.all_gather(world.node())?;
    let neighbours = Vec::from_iter((0..world.size()).filter(|&rank| nodes[rank] == world.node()));
    assert_eq!(world.split_by_node()?.all_gather(world.rank())?, neighbours);
    let cores = world.split_by_node()?.all_reduce(world.cores(), |a, b| a + b)?;
    if let (false, Ok(listed)) = (world.is_simulated(), std::fs::read_to_string("/proc/cpuinfo")) {
        let there = listed.lines().filter(|line| line.starts_with("processor")).count();
        assert!(cores <= there.max(neighbours.len()), "{cores} cores are dealt out, of {there}");
    }
    Ok(())
}

fn into_inner_returns_the_piece_with_all_calls_applied(world: &Group) -> Result<()> {
    let total = world.register(0);
    (0..world.size()).for_each(|to| total.async_rmi(to, add, 2));
    assert_eq!(total.into_inner()?, 2 * world.size() as u64);
    Ok(())
}

fn before_fence_drains_a_cache_into_the_fence(world: &Group) -> Result<()> {
    let (total, cache) = (world.register(0), world.register(0));
    let (handle, to) = (total.handle(), next(world));
    cache.before_fence(move |cached| {
        if *cached > 0 {
            handle.async_rmi(to, add, std::mem::take(cached));
        }
    });
    for round in 1..=2 {
        *cache.local_mut() += 1;
        // This fills the cache again while the fence is under way.
        cache.async_rmi(next(world), add, 10);
        world.fence()?;
        assert_eq!((*cache.local(), *total.local()), (0, 11 * round));
    }
    Ok(())
}

fn fence_with_does_work_that_calls_queue(world: &Group) -> Result<()> {
    let queue = world.register(vec![12u32]);
    let mut done = 0;
    world.fence_with(|| {
        let Some(left) = queue.local_mut().pop() else { return Ok(false) };
        done += 1;
        if left > 1 {
            queue.async_rmi(next(world), Vec::push, left - 1);
        }
        Ok(true)
    })?;
    assert_eq!((done, queue.local().len()), (12, 0));
    Ok(())
}

fn an_error_in_the_work_of_a_fence_ends_the_run(setup: &Setup) {
    let error = setup.failure(|world| world.fence_with(|| Err(armi::Error::other("bad work"))));
    assert_mentions(&error, &["bad work"]);
}

fn stats_count_calls_and_show_coarsening(setup: &Setup) {
    const CALLS: u64 = 2000;
    let measure = |world: &Group| {
        let total = world.register(0);
        (0..CALLS).for_each(|_| total.async_rmi(next(world), add, 1));
        world.fence()?;
        Ok(world.stats())
    };
    let runtime =
        setup.runtime().buffer(BufferSize::Bytes(4096)).memory(1 << 20).route_from(usize::MAX);
    for stats in runtime.run(measure).unwrap() {
        assert_eq!((stats.calls_sent, stats.calls_run), (CALLS, CALLS));
        if setup.locations() > 1 {
            assert!((3..CALLS / 10).contains(&stats.messages_sent), "{stats:?}");
            assert!(
                (8 * CALLS..12 * CALLS).contains(&stats.bytes_sent),
                "calls share a header: {stats:?}"
            );
            assert!(stats.peak_buffered_bytes > 0);
        }
    }
}

testkit::everywhere!(
    run_returns_the_local_results_by_rank,
    split_orders_by_key_and_then_by_rank,
    objects_and_handles_count_in_their_groups_ranks,
    an_object_outlives_the_value_of_its_group,
    split_by_node_joins_the_locations_of_a_node,
    into_inner_returns_the_piece_with_all_calls_applied,
    before_fence_drains_a_cache_into_the_fence,
    fence_with_does_work_that_calls_queue,
    an_error_in_the_work_of_a_fence_ends_the_run,
    stats_count_calls_and_show_coarsening,
);

#[test]
fn a_run_on_this_thread_borrows_what_cannot_be_shared() {
    let sizes = std::rc::Rc::new(std::cell::RefCell::new(Vec::new()));
    let nested = armi::Runtime::threads(3).run_here(|world| {
        sizes.borrow_mut().push(world.size());
        Ok(armi::Runtime::threads(1).run_here(|_| Ok(())))
    });
    assert_eq!(*sizes.borrow(), [1]);
    assert_mentions(&nested.unwrap().unwrap_err(), &["already a location"]);
    let simulated = armi::Runtime::simulated(2, 0).run_here(|_| Ok(()));
    assert_mentions(&simulated.unwrap_err(), &["simulation"]);
}

#[test]
fn a_thread_that_unwinds_cannot_become_a_location() {
    struct RunsWhenDropped<'a>(&'a mut Result<()>);
    impl Drop for RunsWhenDropped<'_> {
        fn drop(&mut self) {
            *self.0 = armi::Runtime::threads(1).run_here(|_| Ok(()));
        }
    }
    let mut outcome = Ok(());
    let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let _runs = RunsWhenDropped(&mut outcome);
        std::panic::resume_unwind(Box::new(()))
    }));
    assert!(unwound.is_err());
    assert_mentions(&outcome.unwrap_err(), &["unwinding"]);
}
