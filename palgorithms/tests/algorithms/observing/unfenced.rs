//! The warning about reading a container's local part before a fence.

use armi::{Group, Result, Runtime};
use pcontainers::graph::Direction;
use pcontainers::{PArray, PGraph, PMap, PMatrix, PSet, PVector};

use super::{assert_mentions, line, printed_by};

fn forgets_to_fence(world: &Group) -> Result<()> {
    let (map, sums, set) = (PMap::new(world), PMap::new(world), PSet::new(world));
    let mut vector = PVector::from_fn(world, 10, |_| 0_u64)?;
    let array = PArray::from_fn(world, [10], |_| 0.0)?;
    let matrix: PMatrix = PMatrix::from_fn(world, (4, 4), |_, _| 1.0)?;
    let graph = PGraph::<(), ()>::new(world, Direction::Directed);
    for round in 0..3_u64 {
        map.insert(round, round); // line: map write
        drop(map.local()); // line: map read
        world.fence()?;
        map.insert(round, 0); // line: filter write
        map.local_mut().retain(|_, value| *value > 0); // line: filter read
        map.global_len()?;
        sums.accumulate(round, 1_u64, |a, b| a + b); // line: cache write
        drop(sums.local()); // line: cache read
        set.insert_unordered(round); // line: set write
        world.barrier()?;
        drop(set.local()); // line: set read
        array.set([0], 1.0); // line: array write
        drop(array.local_mut()); // line: array read
        matrix.set(0, 0, 2.0); // line: matrix write
        drop(matrix.local()); // line: matrix read
        graph.insert_edge(0, 1, ()); // line: graph write
        drop(graph.local()); // line: graph read
        world.barrier()?;
        vector.set(0, 1); // line: vector write
        let own = vector.take_local(); // line: vector read
        vector.put_local(own)?;
        world.fence()?;
    }
    Ok(())
}

#[test]
fn each_line_that_reads_too_early_gets_one_warning() {
    let test = "unfenced::each_line_that_reads_too_early_gets_one_warning";
    printed_by(test, Runtime::simulated(1, 0), forgets_to_fence, |printed| {
        let kinds = ["map", "filter", "cache", "set", "array", "matrix", "graph", "vector"];
        assert_eq!(printed.lines().count(), kinds.len(), "{printed}");
        for kind in kinds {
            let read = format!("read at {}", line(&format!("{kind} read")));
            let warning = printed.lines().find(|warning| warning.contains(&read));
            assert_mentions(warning.expect(printed), &[&line(&format!("{kind} write"))]);
        }
    });
}

fn fences_in_time(world: &Group) -> Result<()> {
    let (map, other) = (PMap::new(world), PMap::<u64, u64>::new(world));
    let mut vector = PVector::from_fn(world, 100, |index| index as u64)?;
    map.insert(1_u64, 1_u64);
    map.reserve(100);
    drop(other.local());
    // The fence of any container completes the calls on the others too.
    other.global_len()?;
    drop(map.local());
    map.get(&1)?;
    drop(map.local());
    vector.local().iter().for_each(|&key| map.accumulate(key, 1, |a, b| a + b));
    vector.set(0, 7);
    palgorithms::sort(&mut vector)?;
    drop((vector.local(), map.local()));
    vector.set(1, 7);
    vector.rebalance()?;
    drop(vector.local());
    let graph = PGraph::<(), ()>::from_edges(world, Direction::Directed, [(0, 1, ())])?;
    graph.compact()?;
    graph.insert_edge(1, 2, ());
    graph.neighbors(0)?;
    world.barrier()
}

#[test]
fn correct_programs_get_none() {
    let test = "unfenced::correct_programs_get_none";
    printed_by(test, Runtime::simulated(3, 0), fences_in_time, |printed| assert_eq!(printed, ""));
}
