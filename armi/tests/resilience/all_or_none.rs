//! `Object::fence_all_or_none`, beside the plain fence.

use std::collections::BTreeSet;
use std::time::Duration;

use armi::sim::{Link, Moment, Simulation};
use armi::{Group, Object, Result, Runtime};

const LATENCY: Duration = Duration::from_micros(100);

/// Three members fence, while a fourth location dies at each of many moments. Rank 0 hears of it
/// first. Returns the numbers of members on which the fence has succeeded.
fn successes(fence: fn(&Object<usize>) -> Result<()>) -> Result<BTreeSet<usize>> {
    let exchange = |world: &Group| {
        let group = world.split(world.rank() / 3, 0)?;
        let count = group.register(0);
        (0..group.size()).for_each(|to| count.async_rmi(to, |count, ()| *count += 1, ()));
        fence(&count)?;
        assert_eq!(*count.local(), group.size());
        Result::<_>::Ok(group.size() == 3)
    };
    let program = |world: &Group| {
        let has_succeeded = exchange(world) == Ok(true);
        // This keeps the fourth location waiting until it is killed.
        _ = world.barrier();
        Ok(has_succeeded)
    };
    let machine = Simulation::new(4, 0).steady().nodes(|rank| rank % 3);
    let machine = machine.link_between_nodes(Link::new(LATENCY, 1e9));
    let machine = machine.link_between(0, 2, Link::new(3 * LATENCY, 1e9));
    let count = |step: u32| {
        let runtime = Runtime::simulation(machine.clone().kill(3, Moment::At(step * LATENCY)));
        Ok(runtime.resilient(true).run(program)?.into_iter().filter(|&it| it).count())
    };
    (0..45).map(count).collect()
}

#[test]
fn it_succeeds_on_all_members_or_on_none_where_a_plain_fence_does_not() -> Result<()> {
    assert!(successes(Object::fence)?.iter().any(|count| (1..3).contains(count)));
    assert_eq!(successes(Object::fence_all_or_none)?, BTreeSet::from([0, 3]));
    Ok(())
}
