//! The same data under every kind of distribution, and on subgroups.

use std::fmt::Debug;

use armi::{Group, Result, Wire};
use pcontainers::{Distribution, PVector};

/// Patternless bits that depend only on `index`.
pub fn bits(index: usize) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes())
}

pub fn distributions(len: usize, locations: usize) -> Result<Vec<Distribution>> {
    let mut lopsided = vec![0; locations];
    lopsided[locations / 2] += len - len / 5;
    lopsided[locations - 1] += len / 5;
    Ok(vec![
        Distribution::block(len, locations),
        Distribution::cyclic(len, locations),
        Distribution::block_cyclic(len, locations, 7)?,
        Distribution::from_counts(&lopsided)?,
        Distribution::from_fn(len, locations, |index| bits(index / 3) as usize % locations)?,
    ])
}

/// The world split in two, each half in reverse order. One half lacks rank 0.
pub fn subgroup(world: &Group) -> Result<Group> {
    world.split(world.rank() % 2, world.size() - world.rank())
}

/// Calls `check` with `data` under each distribution, and then on a subgroup.
pub fn on_each_layout<T: Wire + Clone>(
    world: &Group,
    data: &[T],
    mut check: impl FnMut(PVector<T>) -> Result<()>,
) -> Result<()> {
    for distribution in distributions(data.len(), world.size())? {
        check(PVector::from_distribution(world, distribution, |index| data[index].clone())?)?;
    }
    check(PVector::from_fn(&subgroup(world)?, data.len(), |index| data[index].clone())?)
}

/// Looks only at `local`, with no fence: an algorithm must leave its result complete.
#[track_caller]
pub fn assert_holds<T: Wire + PartialEq + Debug>(v: &PVector<T>, expected: &[T]) {
    assert_eq!(v.len(), expected.len(), "{v:?}");
    assert_eq!(v.local().len(), v.local_indices().count(), "{v:?}");
    for (index, item) in v.local().indexed() {
        assert_eq!(*item, expected[index], "at index {index} of {v:?}");
    }
}
