//! `PMap` against `BTreeMap`.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use armi::{BufferSize, Group, Result, Runtime};
use pcontainers::{MapHandle, PMap};
use testkit::{Dice, Setup};

use crate::support::{assert_mentions, on_subgroups, sorted_union};

testkit::everywhere!(
    random_operations,
    random_operations_on_subgroups,
    an_empty_map,
    a_hot_key_is_combined_at_the_sender,
    every_covering_fence_drains_the_cache,
    a_handle_may_arrive_before_its_map,
    a_partitioner_places_the_keys,
    a_bad_partitioner_ends_the_run,
    borrowed_keys,
    a_walk_ends_at_a_missing_key,
    a_method_does_not_overtake_a_drain,
);
testkit::everywhere!(slow: a_full_cache_spills);

type Model = BTreeMap<String, u64>;

fn add(a: u64, b: u64) -> u64 {
    a + b
}

/// In a round each key has one writer, which must see its own writes without a fence.
fn random_operations(group: &Group) -> Result<()> {
    let (map, mut model) = (PMap::new(group), Model::new());
    let mut random = Dice::new(group.size() as u64);
    for round in 0..4 {
        for _ in 0..150 {
            let key = random.below(24);
            let acts = (key + round) % group.size() == group.rank();
            random_operation(acts.then_some(&map), &mut model, key.to_string(), &mut random)?;
        }
        assert_eq!(map.global_len()?, model.len());
        let keys: Vec<String> = (0..30).map(|key| key.to_string()).collect();
        let values: Vec<_> = keys.iter().map(|key| model.get(key).copied()).collect();
        assert_eq!(map.gather(&keys)?, values);

        let mut ranked = Vec::from_iter(model.clone());
        ranked.sort_by_key(|&(_, value)| std::cmp::Reverse(value));
        let k = [0, 1, 3, usize::MAX][round];
        ranked.truncate(k);
        assert_eq!(map.top_k(k)?, ranked);

        map.local_mut().values_mut().for_each(|value| *value += 1);
        model.values_mut().for_each(|value| *value += 1);
        map.retain(|_, value| *value % 3 != 0)?;
        model.retain(|_, value| *value % 3 != 0);
    }
    map.fence()?;
    assert!(map.local().keys().all(|key| map.owner(key) == group.rank()));
    assert_eq!(sorted_union(group, map.into_local()?)?, Vec::from_iter(model));
    Ok(())
}

fn random_operation(
    map: Option<&PMap<String, u64>>,
    model: &mut Model,
    key: String,
    random: &mut Dice,
) -> Result<()> {
    let (operation, n, old) = (random.below(12), random.below(9) as u64, model.get(&key).copied());
    let new = match operation {
        0 | 1 => Some(n),
        2 | 8 => None,
        3 => Some(old.unwrap_or(0) * 2 + n),
        4 => old.map(|old| old + n),
        5 | 6 => Some(old.unwrap_or(0) + n),
        7 => old.max(Some(n)),
        _ => old,
    };
    match new {
        Some(new) => model.insert(key.clone(), new),
        None => model.remove(&key),
    };
    let Some(map) = map else { return Ok(()) };
    let take = |entry: Entry<'_, String, u64>, ()| match entry {
        Entry::Occupied(entry) => Some(entry.remove()),
        Entry::Vacant(_) => None,
    };
    match operation {
        0 if n % 2 == 0 => map.insert_ref(key.as_str(), n),
        3 if n % 2 == 0 => map.upsert_ref(key.as_str(), |value, n| *value = *value * 2 + n, n),
        4 if n % 2 == 0 => map.update_ref(key.as_str(), |value, n| *value += n, n),
        0 => map.insert(key, n),
        1 => map.handle().insert(key, n),
        2 => map.remove(key.as_str()),
        3 => map.upsert(key, |value, n| *value = *value * 2 + n, n),
        4 => map.update(key, |value, n| *value += n, n),
        5 => map.accumulate(key, n, add),
        6 => map.handle().accumulate_ref(key.as_str(), n, add),
        7 => map.accumulate(key, n, u64::max),
        8 => assert_eq!(map.visit(key, take, ()).value()?, old),
        9 => assert_eq!(map.get(key.as_str())?, old),
        10 => assert_eq!(map.contains_key(&key)?, old.is_some()),
        _ => assert_eq!(map.handle().fetch(&key).value()?, old),
    }
    Ok(())
}

fn random_operations_on_subgroups(world: &Group) -> Result<()> {
    on_subgroups(world, random_operations)
}

fn an_empty_map(world: &Group) -> Result<()> {
    let map = PMap::<u8, u8>::new(world);
    map.insert(1, 1);
    map.clear()?;
    assert_eq!((map.global_len()?, map.get(&1)?), (0, None));
    assert_eq!((map.top_k(3)?, map.gather(&[])?), (vec![], vec![]));
    Ok(())
}

fn a_hot_key_is_combined_at_the_sender(world: &Group) -> Result<()> {
    let map = PMap::new(world);
    let before = world.stats().calls_sent;
    for n in 0..1000 {
        map.accumulate(0, 1, add);
        if n % 100 == 0 {
            map.insert(1 + n, 0);
        }
    }
    map.fence()?;
    assert!(world.stats().calls_sent - before < 20);
    assert_eq!(map.get(&0)?, Some(1000 * world.size() as u64));
    Ok(())
}

fn every_covering_fence_drains_the_cache(world: &Group) -> Result<()> {
    let group = world.split(world.rank() % 2, 0)?;
    let map = PMap::new(&group);
    let fences: [&dyn Fn() -> Result<()>; 3] =
        [&|| map.fence(), &|| group.fence(), &|| world.fence()];
    for (round, fence) in fences.into_iter().enumerate() {
        map.accumulate(round, 1, add);
        fence()?;
        let here = map.local().get(&round).copied();
        assert_eq!(here, (map.owner(&round) == group.rank()).then_some(group.size() as u64));
    }
    Ok(())
}

fn a_full_cache_spills(world: &Group) -> Result<()> {
    let map = PMap::new(world);
    let before = world.stats().calls_sent;
    (0..100_000_u64).for_each(|key| map.accumulate(key % 50_000, key, add));
    assert!(world.stats().calls_sent - before > 50_000);
    assert_eq!(map.global_len()?, 50_000);
    let size = world.size() as u64;
    assert!(map.local().iter().all(|(key, sum)| *sum == size * (2 * key + 50_000)));
    Ok(())
}

fn a_handle_may_arrive_before_its_map(world: &Group) -> Result<()> {
    let told = world.register(false);
    if world.rank() > 0 {
        world.wait_until(|| *told.local())?;
    }
    let map = PMap::new(world);
    let write = |told: &mut bool, map: MapHandle<u8, u64>| {
        *told = true;
        map.accumulate(0, 1, add);
        map.upsert(1, |value, ()| *value += 2, ());
    };
    if world.rank() == 0 {
        (0..world.size()).for_each(|rank| told.async_rmi(rank, write, map.handle()));
    }
    world.fence()?;
    let size = world.size() as u64;
    assert_eq!(map.gather(&[0, 1])?, [Some(size), Some(2 * size)]);
    Ok(())
}

fn a_partitioner_places_the_keys(world: &Group) -> Result<()> {
    let splitters: Vec<usize> = (1..world.size()).map(|rank| 10 * rank).collect();
    let by_range = move |key: &usize| splitters.partition_point(|first| first <= key);
    let map = PMap::with_partitioner(world, by_range)?;
    for key in 0..10 * world.size() {
        match key % 3 {
            0 => map.insert(key, 1),
            1 => map.handle().insert(key, 1),
            _ => map.accumulate(key, 1, u64::max),
        }
    }
    assert_eq!(map.get(&8)?, Some(1));
    let own = BTreeMap::from_iter(map.into_local()?);
    assert!(own.into_keys().eq(10 * world.rank()..10 * world.rank() + 10));
    Ok(())
}

fn a_bad_partitioner_ends_the_run(setup: &Setup) {
    let error = setup.failure(|world| {
        PMap::with_partitioner(world, |key: &usize| *key)?.insert(99, ());
        Ok(())
    });
    assert_mentions(&error, &["rank 99", file!()]);
}

fn borrowed_keys(world: &Group) -> Result<()> {
    let (boxed, arrays) = (PMap::<Box<str>, u64>::new(world), PMap::<[u8; 2], u64>::new(world));
    boxed.accumulate_ref("key", 7, u64::max);
    assert_eq!(boxed.get("key")?, Some(7));
    arrays.insert([1, 2], 3);
    assert_eq!(arrays.get(&[1, 2])?, Some(3));
    assert_mentions(&arrays.get(&[1, 2][..]).unwrap_err(), &["`[u8]`", "`[u8; 2]`", file!()]);
    Ok(())
}

fn a_walk_ends_at_a_missing_key(world: &Group) -> Result<()> {
    fn hop(entry: Entry<'_, u32, u32>, (map, hops): (MapHandle<u32, u32>, u32)) {
        match entry {
            Entry::Occupied(next) => map.update_entry(next.remove(), hop, (map, hops + 1)),
            Entry::Vacant(end) => *end.insert(0) = hops,
        }
    }
    let map = PMap::new(world);
    (0..20).for_each(|key| map.insert(key, key + 2));
    map.fence()?;
    if world.rank() == 0 {
        map.update_entry(1, hop, (map.handle(), 0));
    }
    assert_eq!((map.global_len()?, map.get(&21)?), (11, Some(10)));
    Ok(())
}

fn a_method_does_not_overtake_a_drain(setup: &Setup) {
    const KEYS: usize = 300;
    let overwrite = |(): &mut (), (map, rank): (MapHandle<(usize, usize), u64>, usize)| {
        (0..KEYS).for_each(|key| map.insert((rank, key), 7));
    };
    // Small buffers make the drain poll, which runs the method.
    let ran = setup.runtime().buffer(BufferSize::Bytes(64)).run(|world| {
        let (map, caller, rank) = (PMap::new(world), world.register(()), world.rank());
        (0..KEYS).for_each(|key| map.accumulate((rank, key), 1, add));
        caller.async_rmi(rank, overwrite, (map.handle(), rank));
        map.get(&(rank, 0))?;
        world.fence()?;
        assert!(map.local().values().all(|&value| value == 7));
        Ok(())
    });
    ran.unwrap();
}

#[test]
fn a_simulated_run_repeats() -> Result<()> {
    let keys_as_stored = || {
        Runtime::simulated(2, 7).run(|world| {
            let map = PMap::new(world);
            (0..100).for_each(|key| map.insert(key, ()));
            Ok(Vec::from_iter(map.into_local()?.into_keys()))
        })
    };
    assert_eq!(keys_as_stored()?, keys_as_stored()?);
    Ok(())
}
