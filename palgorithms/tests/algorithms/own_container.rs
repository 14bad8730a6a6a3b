//! The standard algorithms on a container that this test defines.

use std::collections::{BTreeSet, btree_set};

use armi::{Group, Object, Result, Runtime, Wire};
use palgorithms::Container;
use palgorithms::prelude::*;
use pcontainers::{PBag, PVector};

use crate::layouts::subgroup;

/// Keys below `limit` in ascending order, of which each rank has one range.
struct SortedSet {
    keys: Object<BTreeSet<u64>>,
    limit: u64,
}

impl SortedSet {
    fn new(group: &Group, limit: u64) -> Self {
        SortedSet { keys: group.register(BTreeSet::new()), limit }
    }

    fn insert(&self, key: u64) {
        let owner = key * self.keys.group().size() as u64 / self.limit;
        self.keys.async_rmi(owner as usize, |keys, key| _ = keys.insert(key), key);
    }
}

impl Container for SortedSet {
    type Item = u64;
    type Piece = BTreeSet<u64>;
    type Iter<'a> = btree_set::Iter<'a, u64>;

    fn object(&self) -> &Object<BTreeSet<u64>> {
        &self.keys
    }

    fn elements(piece: &BTreeSet<u64>) -> btree_set::Iter<'_, u64> {
        piece.iter()
    }
}

fn in_rank_order<T: Wire>(bag: PBag<T>) -> Result<Vec<T>> {
    let parts = bag.group().clone().all_gather(bag.into_local()?)?;
    Ok(parts.into_iter().flatten().collect())
}

/// The set gets the first `len` squares, so the low ranks have most of them.
fn matches_serial_code(group: &Group, len: u64) -> Result<()> {
    let serial: Vec<u64> = (0..len).map(|n| n * n).collect();
    let all = || serial.iter().copied();
    let set = SortedSet::new(group, len * len);
    // There is no fence here: the first algorithm must see these calls.
    all().skip(group.rank()).step_by(group.size()).for_each(|key| set.insert(key));

    let is_odd = |key: &u64| key % 2 == 1;
    assert_eq!(set.count(is_odd)?, all().filter(is_odd).count());
    assert_eq!(set.par_count(is_odd)?, all().filter(is_odd).count());
    assert_eq!(set.sum()?, all().sum::<u64>());
    assert_eq!((set.min()?, set.max()?), (all().min(), all().max()));
    assert_eq!(set.max_by_key(|key| key % 10)?, all().max_by_key(|key| key % 10));
    assert_eq!(set.par_find(|key| key % 100 == 76)?, all().find(|key| key % 100 == 76));
    assert_eq!(set.top_k(3)?, all().rev().take(3).collect::<Vec<_>>());
    if let Some(&median) = serial.get(serial.len() / 2) {
        assert_eq!(set.nth_element(serial.len() / 2)?, median);
    }
    let joined = |a: Vec<u64>, b: Vec<u64>| [a, b].concat();
    assert_eq!(set.map_reduce(|&key| vec![key], joined)?.unwrap_or_default(), serial);
    assert!(in_rank_order(set.filter(is_odd)?)?.into_iter().eq(all().filter(is_odd)));
    assert!(in_rank_order(set.par_map(|key| key + 1)?)?.into_iter().eq(all().map(|key| key + 1)));
    let by_parity = set.reduce_by_key(|&key| (key % 2, key), |a, b| a + b)?;
    assert_eq!(by_parity.get(&1)?, all().filter(is_odd).reduce(|a, b| a + b));
    let small = PVector::from_fn(group, 10, |index| index as u64)?;
    let pairs = set.join_by_key(&small, |&key| key, |&key| key)?;
    assert!(in_rank_order(pairs)?.into_iter().eq(all().filter(|&n| n < 10).map(|n| (n, n))));
    Ok(())
}

fn on_the_world_and_a_subgroup(world: &Group) -> Result<()> {
    matches_serial_code(world, 60)?;
    matches_serial_code(&subgroup(world)?, 30)
}

#[test]
fn on_one_two_three_and_five_locations() -> Result<()> {
    for locations in [1, 2, 3, 5] {
        Runtime::threads(locations).run(|world| {
            [0, 2, 200].into_iter().try_for_each(|len| matches_serial_code(world, len))
        })?;
    }
    Ok(())
}

testkit::everywhere!(on_the_world_and_a_subgroup);
