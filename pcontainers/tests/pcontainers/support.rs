//! Seeded inputs and checks that the containers' tests share.

use armi::{Error, Group, Result, Wire};
use pcontainers::Distribution;
use testkit::Dice;

/// A number that takes so much memory that a few fill a parcel of a bulk transfer.
pub type Wide = (usize, Option<[[u64; 32]; 32]>);

/// One distribution of each kind.
pub fn distributions(len: usize, locations: usize) -> Result<Vec<Distribution>> {
    let mut random = Dice::new(len as u64);
    let mut counts = vec![0; locations];
    counts[locations / 2] += len / 4;
    counts[locations - 1] += len - len / 4;
    Ok(vec![
        Distribution::block(len, locations),
        Distribution::cyclic(len, locations),
        Distribution::block_cyclic(len, locations, 3)?,
        Distribution::from_counts(&counts)?,
        Distribution::from_fn(len, locations, |_| random.below(locations))?,
    ])
}

/// All members' `items`, sorted.
pub fn sorted_union<T: Wire + Ord>(
    group: &Group,
    items: impl IntoIterator<Item = T>,
) -> Result<Vec<T>> {
    let mut all: Vec<T> = group.all_gather(Vec::from_iter(items))?.into_iter().flatten().collect();
    all.sort();
    Ok(all)
}

/// Runs `case` on rank 0 alone and, at the same time, on the others in reverse order.
pub fn on_subgroups(world: &Group, case: fn(&Group) -> Result<()>) -> Result<()> {
    case(&world.split(world.rank().min(1), world.size() - world.rank())?)
}

#[track_caller]
pub fn assert_mentions(error: &Error, phrases: &[&str]) {
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "{phrase:?} is not in: {error}");
    }
}
