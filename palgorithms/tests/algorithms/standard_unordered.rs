//! The standard algorithms on bags, sets and maps.

use std::fmt::Debug;
use std::ops::Deref;

use armi::{Group, Result, Wire};
use palgorithms::Elements;
use palgorithms::prelude::*;
use pcontainers::{PBag, PMap, PSet, PVector};

use crate::layouts::subgroup;

fn sorted_contents<T: Wire + Ord>(bag: PBag<T>) -> Result<Vec<T>> {
    let parts = bag.group().clone().all_gather(bag.into_local()?)?;
    let mut all: Vec<T> = parts.into_iter().flatten().collect();
    all.sort();
    Ok(all)
}

/// `numbers` holds 0 to 29.
fn check_numbers<C>(numbers: &C) -> Result<()>
where
    C: Elements<Item = usize, Collected<usize> = PBag<usize>>,
    for<'a> C::Ref<'a>: Deref<Target = usize>,
    for<'a> C::Iter<'a>: Send,
{
    assert_eq!(numbers.sum()?, 435);
    assert_eq!(numbers.par_reduce(usize::max)?, Some(29));
    assert_eq!((numbers.min()?, numbers.max()?), (Some(0), Some(29)));
    assert_eq!(numbers.top_k(2)?, [29, 28]);
    assert_eq!(numbers.nth_element(11)?, 11);
    assert_eq!(numbers.par_find(|x| *x * *x == 49)?, Some(7));
    assert_eq!(numbers.histogram(2, |x| *x / 20)?, [20, 10]);
    assert_eq!(sorted_contents(numbers.filter(|x| *x % 10 == 3)?)?, [3, 13, 23]);
    assert!(sorted_contents(numbers.par_map(|x| *x + 1)?)?.into_iter().eq(1..31));
    assert_eq!(numbers.reduce_by_key(|x| (*x / 10, *x), |a, b| a + b)?.get(&1)?, Some(145));
    Ok(())
}

fn bags_and_sets(world: &Group) -> Result<()> {
    for group in [world.clone(), subgroup(world)?] {
        let (bag, set) = (PBag::new(&group), PSet::new(&group));
        bag.extend((group.rank()..30).step_by(group.size()));
        (0..30).for_each(|number| set.insert(number));
        check_numbers(&bag)?;
        check_numbers(&set)?;
    }
    Ok(())
}

fn maps(world: &Group) -> Result<()> {
    let lengths = PMap::new(world);
    for word in ["a", "tree", "of", "calls"] {
        lengths.insert(word.to_owned(), word.len());
    }
    assert_eq!(lengths.map_reduce(|(_, &length)| length, |a, b| a + b)?, Some(12));
    assert_eq!(lengths.par_count(|(word, _)| word.contains('a'))?, 2);
    assert_eq!(lengths.max_by_key(|(_, &length)| length)?, Some(("calls".to_owned(), 5)));
    assert_eq!(lengths.nth_element_by(2, |a, b| a.0.cmp(b.0))?.0, "of");
    assert_eq!(
        sorted_contents(lengths.map(|(word, _)| word.clone())?)?,
        ["a", "calls", "of", "tree"]
    );

    let wanted = PVector::from_fn(world, 4, |index| 5 - index)?;
    let found = wanted.join_by_key(&lengths, |&length| length, |(_, &length)| length)?;
    assert_eq!(found.map(|(_, (word, _))| word.clone())?.get_range(..)?, ["calls", "tree", "of"]);
    Ok(())
}

/// Answers that depend on the order of the entries, which are inserted in the order of `keys`.
fn answers_in_order(group: &Group, keys: Vec<u64>) -> Result<impl Eq + Debug + use<>> {
    let (map, set) = (PMap::new(group), PSet::new(group));
    for key in keys.into_iter().skip(group.rank()).step_by(group.size()) {
        map.insert(key, key % 3);
        set.insert(key);
    }
    let by_value = |a: (&u64, &u64), b: (&u64, &u64)| a.1.cmp(b.1);
    assert_eq!(map.top_k_by(5, by_value)?, Select::top_k_by(&map, 5, by_value)?);
    let joined = |a: Vec<u64>, b: Vec<u64>| [a, b].concat();
    Ok((
        map.par_map_reduce(|(&key, _)| vec![key], joined)?,
        set.filter(|key| key % 2 == 0)?.map_reduce(|&key| vec![key], joined)?,
        (map.find(|(_, &value)| value == 1)?, map.max_by(by_value)?, map.top_k_by(5, by_value)?),
        set.nth_element_by(20, |a, b| (a % 2).cmp(&(b % 2)))?,
    ))
}

fn sets_and_maps_have_one_order_on_any_locations(world: &Group) -> Result<()> {
    let alone = world.split(world.rank(), 0)?;
    let (forwards, backwards) = ((0..60).collect(), (0..60).rev().collect());
    assert_eq!(answers_in_order(world, forwards)?, answers_in_order(&alone, backwards)?);
    Ok(())
}

testkit::everywhere!(bags_and_sets, maps, sets_and_maps_have_one_order_on_any_locations);
