//! `PBag` against `Vec`.

use armi::{Group, Result};
use pcontainers::{BagHandle, PBag, PVector};
use testkit::Dice;

use crate::support::{Wide, on_subgroups, sorted_union};

testkit::everywhere!(
    random_operations,
    random_operations_on_subgroups,
    items_stay_where_added,
    gifts_span_many_parcels
);

fn random_operations(group: &Group) -> Result<()> {
    let (bag, mut model) = (PBag::new(group), Vec::<usize>::new());
    let mut random = Dice::new(group.size() as u64);
    for most in [1, 2, 40, 3, 90] {
        for rank in 0..group.size() {
            let items: Vec<usize> = (0..random.below(most)).map(|_| random.below(50)).collect();
            model.extend(&items);
            if rank == group.rank() {
                bag.extend(items);
            }
        }
        let before = bag.local().clone();
        bag.rebalance()?;
        let (after, fair) = (bag.local().clone(), model.len() / group.size());
        assert!(after.len() == fair || after.len() == fair + 1);
        assert!(after.starts_with(&before) || before.starts_with(&after), "it only gives or takes");
        model.sort();
        assert_eq!(sorted_union(group, after)?, model);
        bag.retain(|item| item % 5 != most % 5)?;
        model.retain(|item| item % 5 != most % 5);
        assert_eq!(bag.global_len()?, model.len());
    }
    bag.clear()?;
    assert_eq!(bag.into_local()?, [0; 0]);
    Ok(())
}

fn random_operations_on_subgroups(world: &Group) -> Result<()> {
    on_subgroups(world, random_operations)
}

fn items_stay_where_added(world: &Group) -> Result<()> {
    let bag = PBag::from_local(world, vec![100]);
    for item in bag.local().iter() {
        bag.insert(item + 1);
        bag.extend([item + 2]);
    }
    bag.fence()?;
    let ranks = PVector::from_fn(world, world.size(), |rank| rank)?;
    let next = (world.rank() + 1) % world.size();
    ranks.update(next, |rank, bag: BagHandle<usize>| bag.insert(*rank), bag.handle());
    world.fence()?;
    assert_eq!(*bag.local(), [100, 101, 102, world.rank()]);
    Ok(())
}

fn gifts_span_many_parcels(world: &Group) -> Result<()> {
    let bag = PBag::<Wide>::new(world);
    bag.extend((0..120).filter(|_| world.rank() == 0).map(|n| (n, None)));
    bag.rebalance()?;
    let own: Vec<usize> = bag.into_local()?.into_iter().map(|(n, _)| n).collect();
    assert_eq!(own.len(), 120 / world.size());
    assert_eq!(sorted_union(world, own)?, Vec::from_iter(0..120));
    Ok(())
}
