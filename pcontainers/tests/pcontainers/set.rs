//! `PSet` against `BTreeSet`.

use std::collections::BTreeSet;

use armi::{Group, Result};
use pcontainers::PSet;
use testkit::Dice;

use crate::support::{on_subgroups, sorted_union};

testkit::everywhere!(random_operations, random_operations_on_subgroups, one_member_wins_each_key);

/// In a round each key has one writer, which must see its own writes without a fence.
fn random_operations(group: &Group) -> Result<()> {
    let (set, mut model) = (PSet::new(group), BTreeSet::new());
    assert_eq!((set.global_len()?, set.top_k(2)?), (0, vec![]));
    let mut random = Dice::new(group.size() as u64);
    for round in 0..3 {
        for _ in 0..120 {
            let (key, operation) = (random.below(20), random.below(8));
            let held = match operation {
                0..=3 => !model.insert(key),
                4 | 5 => model.remove(&key),
                _ => model.contains(&key),
            };
            match operation {
                _ if (key + round) % group.size() != group.rank() => {}
                0 => set.insert(key),
                1 => set.accumulate(key),
                2 => set.handle().insert(key),
                3 => assert_eq!(set.fetch_insert(key).value()?, !held),
                4 => set.remove(&key),
                5 => assert_eq!(set.fetch_remove(&key).value()?, held),
                6 => assert_eq!(set.contains(&key)?, held),
                _ => assert_eq!(set.fetch(&key).value()?, held),
            }
        }
        assert_eq!(set.global_len()?, model.len());
        let keys = Vec::from_iter(0..25);
        assert_eq!(set.gather(&keys)?, Vec::from_iter(keys.iter().map(|key| model.contains(key))));
        assert_eq!(set.top_k(4)?, Vec::from_iter(model.iter().rev().take(4).copied()));
        let own: Vec<usize> = set.local().iter().copied().collect();
        assert_eq!(sorted_union(group, own)?, Vec::from_iter(model.clone()));
        set.retain(|key| key % 4 != round)?;
        model.retain(|key| key % 4 != round);
    }
    assert_eq!(sorted_union(group, set.into_local()?)?, Vec::from_iter(model));
    Ok(())
}

fn random_operations_on_subgroups(world: &Group) -> Result<()> {
    on_subgroups(world, random_operations)
}

fn one_member_wins_each_key(world: &Group) -> Result<()> {
    let set = PSet::with_partitioner(world, |_: &usize| 0)?;
    let claims = armi::Reply::wait_all((0..40).map(|key| set.fetch_insert(key)))?;
    assert_eq!(sorted_union(world, (0..40).filter(|&key| claims[key]))?, Vec::from_iter(0..40));
    assert_eq!(set.local().len(), if world.rank() == 0 { 40 } else { 0 });
    Ok(())
}
