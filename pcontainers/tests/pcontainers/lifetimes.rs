//! When a dropped container gives its memory back, and what live ones cost a fence.

use std::cell::Cell;

use armi::{Group, Result, Runtime};
use pcontainers::graph::Direction;
use pcontainers::{PBag, PGraph, PMap, PVector};
use serde::{Deserialize, Serialize};
use testkit::fuzz::in_linear_time;

thread_local!(static DROPPED: Cell<usize> = const { Cell::new(0) });

/// Counts its drops on the location that it is dropped on.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Element(u64);

impl Drop for Element {
    fn drop(&mut self) {
        DROPPED.set(DROPPED.get() + 1);
    }
}

/// Whether dropping the container frees something here at the next collective, and not before.
fn goes_at_a_collective<C>(world: &Group, container: C) -> Result<bool> {
    world.fence()?;
    let before = DROPPED.get();
    drop(container);
    assert_eq!(DROPPED.get(), before);
    world.barrier()?;
    let freed = DROPPED.get() > before;
    world.all_reduce(freed, |a, b| a | b)
}

fn a_container_whose_handle_was_never_taken_goes_at_any_collective(world: &Group) -> Result<()> {
    let vector = PVector::from_fn(world, 10, |_| Element(0))?;
    vector.set(world.rank(), Element(1));
    assert!(goes_at_a_collective(world, vector)?);

    let map = PMap::new(world);
    map.insert(world.rank(), Element(1));
    assert!(goes_at_a_collective(world, map)?);

    assert!(goes_at_a_collective(world, PBag::from_local(world, vec![Element(1)]))?);

    let graph = PGraph::<(), Element>::new(world, Direction::Directed);
    graph.insert_edge(world.rank() as u64, 100, Element(1));
    assert!(goes_at_a_collective(world, graph)?);
    Ok(())
}

fn a_handle_works_after_the_drop_until_a_fence(world: &Group) -> Result<()> {
    let vector = PVector::from_fn(world, 10, |index| Element(index as u64))?;
    let handle = (world.rank() == 0).then(|| vector.handle());
    assert!(!goes_at_a_collective(world, vector)?);
    if let Some(handle) = handle {
        assert_eq!(handle.read(9, |element, ()| element.0, ()).value()?, 9);
    }

    let graph = PGraph::<(), Element>::new(world, Direction::Directed);
    graph.insert_edge(1, 2, Element(3));
    let copied = *graph;
    assert!(!goes_at_a_collective(world, graph)?);
    assert_eq!(copied.read_edge(1, 2, |element, ()| element.0, ()).value()?, Some(3));
    Ok(())
}

fn what_a_dropped_map_has_cached_is_delivered_before_it_goes(world: &Group) -> Result<()> {
    thread_local!(static COMBINED: Cell<usize> = const { Cell::new(0) });
    let before = COMBINED.get();
    let map = PMap::new(world);
    let counted_sum = |a, b| {
        COMBINED.set(COMBINED.get() + 1);
        a + b
    };
    map.accumulate(0, 1, counted_sum);
    drop(map);
    world.barrier()?;
    world.fence()?;
    assert_eq!(world.all_reduce(COMBINED.get() - before, |a, b| a + b)?, world.size() - 1);
    Ok(())
}

#[test]
fn a_fence_does_not_visit_maps_that_have_cached_nothing() {
    const MAPS: usize = 15_000;
    let run = Runtime::threads(1).run(|world| {
        in_linear_time(5 * MAPS, || {
            let mut maps = Vec::new();
            for key in 0..MAPS {
                let map = PMap::new(world);
                map.accumulate(key, 1, |a, b| a + b);
                map.fence()?;
                maps.push(map);
            }
            Ok(maps.iter().map(|map| map.local().len()).sum::<usize>())
        })
    });
    assert_eq!(run.unwrap(), [MAPS]);
}

testkit::everywhere!(
    a_container_whose_handle_was_never_taken_goes_at_any_collective,
    a_handle_works_after_the_drop_until_a_fence,
    what_a_dropped_map_has_cached_is_delivered_before_it_goes,
);
