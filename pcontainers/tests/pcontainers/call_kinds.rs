//! The containers' writes in no promised order, and their keys by reference.

use armi::{BufferSize, Group, Result, Runtime};
use pcontainers::graph::Direction;
use pcontainers::{PGraph, PMap, PSet, PVector};

testkit::everywhere!(unordered_writes_are_complete_after_a_fence, keys_of_any_kind_can_be_borrowed);

fn add(sum: &mut usize, amount: usize) {
    *sum += amount;
}

fn unordered_writes_are_complete_after_a_fence(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let vector = PVector::from_fn(world, 20 + size, |_| 0)?;
    let (map, set) = (PMap::<usize, usize>::new(world), PSet::new(world));
    let graph = PGraph::<usize, ()>::new(world, Direction::Directed);
    vector.handle().set_unordered(20 + rank, 7);
    map.insert_unordered(20 + rank, 7);
    for at in 0..20 {
        vector.update_unordered(at, add, at);
        map.upsert_unordered(at, add, at);
        set.insert_unordered(at);
        graph.upsert_vertex_unordered(at as u64, add, at);
    }
    world.fence()?;
    let expected = Vec::from_iter((0..20).map(|at| at * size).chain(vec![7; size]));
    assert_eq!(vector.get_range(..)?, expected);
    assert_eq!((set.global_len()?, graph.vertex(19)?), (20, Some(19 * size)));
    world.barrier()?;
    (0..40 + size).for_each(|key| map.handle().update_unordered(key, add, 1));
    map.fence()?;
    let found = map.gather(&Vec::from_iter(0..40 + size))?;
    assert!(found.into_iter().flatten().eq(expected.into_iter().map(|sum| sum + size)));
    Ok(())
}

fn keys_of_any_kind_can_be_borrowed(world: &Group) -> Result<()> {
    let size = world.size();
    let boxed = PMap::<Box<str>, usize>::with_partitioner(world, move |key| key.len() % size)?;
    let (bytes, pairs) = (PMap::<Vec<u8>, usize>::new(world), PSet::<(u8, String)>::new(world));
    for word in ["", "one", "three", "one"] {
        boxed.upsert_ref(word, add, 1);
        bytes.upsert_ref(word.as_bytes(), add, 1);
        pairs.insert_ref(&(1, word.to_owned()));
    }
    world.fence()?;
    assert_eq!((boxed.get("one")?, bytes.get(&b""[..])?), (Some(2 * size), Some(size)));
    assert!(boxed.local().keys().all(|key| key.len() % size == world.rank()));
    assert_eq!(pairs.global_len()?, 3);
    Ok(())
}

/// One location is both ends. Only its messages allocate, and each has hundreds of calls.
#[test]
fn a_text_key_that_is_there_allocates_at_neither_end() -> Result<()> {
    const ROUNDS: usize = 1000;
    let runtime = Runtime::threads(1).buffer(BufferSize::Bytes(1 << 20));
    let allocations = runtime.run(|world| {
        let key = "a long key ".repeat(40);
        let (hashed, set) = (PMap::<String, usize>::new(world), PSet::<String>::new(world));
        let placed = PMap::<String, usize>::with_partitioner(world, |_| 0)?;
        let (mut values, mut found) = (Vec::with_capacity(2 * ROUNDS), Vec::with_capacity(ROUNDS));
        let counted = allocation_counter::measure(|| {
            for _ in 0..ROUNDS {
                for map in [&hashed, &placed] {
                    map.insert_ref(key.as_str(), 1);
                    map.upsert_ref(key.as_str(), add, 2);
                    map.handle().update_ref(key.as_str(), add, 4);
                    map.remove("another");
                    values.push(map.fetch(&key));
                }
                set.insert_ref(key.as_str());
                found.push(set.fetch(key.as_str()));
            }
            assert!(values.drain(..).all(|value| value.value() == Ok(Some(7))));
            assert!(found.drain(..).all(|found| found.value() == Ok(true)));
        });
        Ok(counted.count_total as usize)
    })?;
    assert!(allocations[0] < ROUNDS / 4, "{allocations:?}");
    Ok(())
}
