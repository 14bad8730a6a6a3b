//! Lookups in a sorted vector, against a search through all its elements.

use std::ops::{Bound, RangeBounds};

use armi::{Group, Result};
use palgorithms::{equal_range, index_range, index_range_by_key, partition_point};
use pcontainers::PVector;

use crate::layouts::on_each_layout;

fn lookups_agree_under_every_distribution(world: &Group) -> Result<()> {
    let data: Vec<usize> = (0..40).map(|index| 2 + index / 7 * 2).collect();
    let below = |value: usize| data.iter().filter(|&&item| item < value).count();
    on_each_layout(world, &data, |v| {
        for value in [0, 6, 7, 12, 99] {
            assert_eq!(partition_point(&v, |&item| item < value)?, below(value));
            assert_eq!(equal_range(&v, &value)?, below(value)..below(value + 1));
        }
        assert_eq!(index_range_by_key(&v, 2..4, |item| item / 3)?, below(6)..below(12));
        Ok(())
    })
}

fn every_kind_of_range_finds_what_it_contains(world: &Group) -> Result<()> {
    let data: Vec<usize> = (0..20).map(|index| index / 2).collect();
    let v = PVector::from_fn(world, data.len(), |index| data[index])?;
    let bounds = |at| [Bound::Included(at), Bound::Excluded(at), Bound::Unbounded];
    for (start, end) in [(3, 7), (7, 3)] {
        for range in bounds(start).into_iter().flat_map(|start| bounds(end).map(|end| (start, end)))
        {
            let inside = Vec::from_iter(data.iter().copied().filter(|item| range.contains(item)));
            assert_eq!(data[index_range(&v, range)?], inside, "{range:?}");
        }
    }
    Ok(())
}

fn lookups_see_earlier_writes_and_take_borrowed_values(world: &Group) -> Result<()> {
    let words = PVector::from_fn(world, 3, |index| ["a", "b", "c"][index].to_owned())?;
    if world.rank() == 0 {
        words.set(2, "b".to_owned());
    }
    assert_eq!(equal_range(&words, "b")?, 1..3);
    let empty = PVector::from_fn(world, 0, |index| index)?;
    assert_eq!((partition_point(&empty, |_| true)?, index_range(&empty, ..)?), (0, 0..0));
    Ok(())
}

testkit::everywhere!(
    lookups_agree_under_every_distribution,
    every_kind_of_range_finds_what_it_contains,
    lookups_see_earlier_writes_and_take_borrowed_values,
);
