//! Groups that the fences of their parents ignore.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use armi::{Group, Handle, Result};
use testkit::Setup;

use crate::support::*;

fn pass(is_stopped: &mut bool, ring: Handle<bool>) {
    if !*is_stopped {
        ring.async_rmi((ring.rank() + 1) % ring.size(), pass, ring);
    }
}

fn steady_traffic_does_not_starve_the_parents_fences(world: &Group) -> Result<()> {
    let service = world.detached()?;
    let rings = [service.register(false), service.split(0, 0)?.register(false)];
    rings.iter().for_each(|ring| ring.async_rmi(next(world), pass, ring.handle()));
    let total = world.register(0);
    for round in 1..=3 {
        total.async_rmi(next(world), add, 1);
        let _guard = (round == 2).then(|| rings[0].local_mut());
        if round == 3 {
            total.fence()?
        } else {
            world.fence()?
        }
        assert_eq!(*total.local(), round);
    }
    rings.iter().for_each(|ring| *ring.local_mut() = true);
    service.fence()
}

fn its_own_fence_covers_it(world: &Group) -> Result<()> {
    let service = world.detached()?;
    let total = service.register(0);
    total.async_rmi(next(world), add, 1);
    service.fence()?;
    assert_eq!(*total.local(), 1);
    Ok(())
}

fn the_end_of_the_run_covers_it(setup: &Setup) {
    fn hop(hops: &mut Arc<AtomicU64>, (this, left): (Handle<Arc<AtomicU64>>, u64)) {
        hops.fetch_add(1, Relaxed);
        if left > 1 {
            this.async_rmi((this.rank() + 1) % this.size(), hop, (this, left - 1));
        }
    }
    let run = setup.run(|world| {
        let hops = Arc::<AtomicU64>::default();
        let ring = world.detached()?.register(hops.clone());
        ring.async_rmi(next(world), hop, (ring.handle(), 30));
        Ok(hops)
    });
    run.unwrap().iter().for_each(|hops| assert_eq!(hops.load(Relaxed), 30));
}

fn once_all_have_dropped_it_the_second_fence_frees_it(world: &Group) -> Result<()> {
    let runs = Counter::default();
    let object = world.detached()?.detached()?.register(runs.clone());
    object.async_rmi(next(world), count, ());
    let kept = (world.rank() == 0).then_some(object);
    (0..3).try_for_each(|_| world.fence())?;
    assert_eq!(Rc::strong_count(&runs), 2);
    if let Some(object) = kept {
        (0..world.size()).for_each(|to| object.async_rmi(to, count, ()));
    }
    (0..2).try_for_each(|_| world.fence())?;
    assert_eq!((runs.get(), Rc::strong_count(&runs)), (2, 1));
    Ok(())
}

testkit::everywhere!(
    steady_traffic_does_not_starve_the_parents_fences,
    its_own_fence_covers_it,
    the_end_of_the_run_covers_it,
    once_all_have_dropped_it_the_second_fence_frees_it,
);
