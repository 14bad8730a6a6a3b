//! The standard algorithms on vectors, against serial code.

use std::collections::{BTreeMap, BTreeSet};

use armi::{Group, Result, Runtime};
use palgorithms::prelude::*;
use pcontainers::{PMap, PVector};

use crate::layouts::{assert_holds, bits, distributions, on_each_layout};

/// A value with many repeats, and the index that tells equal ones apart.
type Tagged = (u64, usize);

fn tagged(len: usize) -> Vec<Tagged> {
    (0..len).map(|index| (bits(index) % 20, index)).collect()
}

/// Composes the maps `x -> a x + b`: associative, and not commutative.
fn compose(f: (u64, u64), g: (u64, u64)) -> (u64, u64) {
    (f.0.wrapping_mul(g.0), f.1.wrapping_mul(g.0).wrapping_add(g.1))
}

fn affine(&(value, index): &Tagged) -> (u64, u64) {
    (2 * value + 3, index as u64)
}

fn by_value(a: &Tagged, b: &Tagged) -> std::cmp::Ordering {
    a.0.cmp(&b.0)
}

fn on_each(world: &Group, check: fn(PVector<Tagged>, &[Tagged]) -> Result<()>) -> Result<()> {
    let data = tagged(60);
    on_each_layout(world, &data, |v| check(v, &data))?;
    (0..2).try_for_each(|len| check(PVector::from_fn(world, len, |at| data[at])?, &data[..len]))
}

fn check_visits(mut v: PVector<Tagged>, data: &[Tagged]) -> Result<()> {
    let rare = |x: &Tagged| x.0 == 13 && x.1 >= data.len() / 2;
    let count = data.iter().filter(|x| rare(x)).count();
    assert_eq!((v.count(rare)?, v.par_count(rare)?), (count, count));
    assert_eq!((v.any(rare)?, v.all(|x| !rare(x))?), (count > 0, count == 0));
    let first = data.iter().copied().find(rare);
    assert_eq!((v.find(rare)?, v.par_find(rare)?), (first, first));
    assert_eq!(v.position(rare)?, data.iter().position(rare));
    let counts: Vec<_> = (0..21).map(|bin| data.iter().filter(|x| x.0 == bin).count()).collect();
    assert_eq!(v.histogram(21, |x| x.0 as usize)?, counts);
    assert_eq!(v.par_histogram(21, |x| x.0 as usize)?, counts);

    let seen = std::sync::Mutex::new(Vec::new());
    v.par_for_each(|x| seen.lock().unwrap().push(x.1))?;
    let mut seen = seen.into_inner().unwrap();
    seen.sort_unstable();
    assert!(seen.into_iter().eq(v.local_indices()));

    v.for_each_mut(|x| x.0 += 1)?;
    v.par_for_each_mut(|x| x.0 *= 2)?;
    assert_holds(&v, &data.iter().map(|x| (2 * x.0 + 2, x.1)).collect::<Vec<_>>());
    Ok(())
}

fn check_transforms(v: PVector<Tagged>, data: &[Tagged]) -> Result<()> {
    for mapped in [v.map(affine)?, v.par_map(affine)?] {
        assert_eq!(mapped.distribution(), v.distribution());
        assert_holds(&mapped, &data.iter().map(affine).collect::<Vec<_>>());
    }
    let small = |x: &Tagged| x.0 < 6;
    for filtered in [v.filter(small)?, v.par_filter(small)?] {
        assert_holds(&filtered, &data.iter().copied().filter(small).collect::<Vec<_>>());
    }
    let several = |x: &Tagged| x.1..x.1 + x.0 as usize % 3;
    for flat in [v.flat_map(several)?, v.par_flat_map(several)?] {
        assert_holds(&flat, &data.iter().flat_map(several).collect::<Vec<_>>());
    }
    Ok(())
}

fn check_reductions(v: PVector<Tagged>, data: &[Tagged]) -> Result<()> {
    let total = data.iter().map(affine).reduce(compose);
    assert_eq!(v.map_reduce(affine, compose)?, total);
    assert_eq!(v.par_map_reduce(affine, compose)?, total);
    let maps = v.map(affine)?;
    assert_eq!((maps.reduce(compose)?, maps.par_reduce(compose)?), (total, total));
    let (values, sum) = (v.map(|x| x.0)?, data.iter().map(|x| x.0).sum());
    assert_eq!((values.sum()?, values.par_sum()?), (sum, sum));
    Ok(())
}

fn check_scans(v: PVector<Tagged>, data: &[Tagged]) -> Result<()> {
    let totals_from = |first| {
        let mut totals = vec![first];
        data.iter().for_each(|x| totals.push(compose(totals[totals.len() - 1], affine(x))));
        totals
    };
    let maps = v.map(affine)?;
    for scanned in [maps.scan(compose)?, maps.par_scan(compose)?] {
        assert_eq!(scanned.distribution(), v.distribution());
        assert_holds(&scanned, &totals_from((1, 0))[1..]);
    }
    assert_holds(&maps.exclusive_scan((5, 7), compose)?, &totals_from((5, 7))[..data.len()]);
    Ok(())
}

fn check_selections(v: PVector<Tagged>, data: &[Tagged]) -> Result<()> {
    let all = || data.iter().copied();
    assert_eq!((v.min()?, v.max()?), (all().min(), all().max()));
    let (least, greatest) = (all().min_by(by_value), all().max_by(by_value));
    assert_eq!((v.min_by_key(|x| x.0)?, v.max_by_key(|x| x.0)?), (least, greatest));
    assert_eq!((v.par_min_by(by_value)?, v.par_max_by(by_value)?), (least, greatest));

    let mut sorted = data.to_vec();
    sorted.sort_by(|a, b| by_value(b, a));
    for k in [0, 5, usize::MAX] {
        assert_eq!(v.top_k_by(k, by_value)?, sorted[..k.min(data.len())]);
    }
    sorted.sort();
    assert!(v.top_k(3)?.iter().eq(sorted.iter().rev().take(3)));
    if let Some(last) = data.len().checked_sub(1) {
        assert_eq!(v.nth_element_by(last / 3, by_value)?, sorted[last / 3]);
        assert_eq!(v.nth_element(last)?, sorted[last]);
    }
    Ok(())
}

fn check_repeats(v: PVector<Tagged>, data: &[Tagged]) -> Result<()> {
    let mut seen = BTreeSet::new();
    let firsts: Vec<u64> = data.iter().map(|x| x.0).filter(|&value| seen.insert(value)).collect();
    assert_holds(&v.map(|x| x.0)?.unique()?, &firsts);
    let mut runs: Vec<bool> = data.iter().map(|x| x.0 < 4).collect();
    runs.dedup();
    assert_holds(&v.map(|x| x.0 < 4)?.dedup()?, &runs);
    Ok(())
}

fn check_keys(v: PVector<Tagged>, data: &[Tagged]) -> Result<()> {
    let entry = |x: &Tagged| (x.0 % 7, affine(x));
    let mut expected = BTreeMap::new();
    for (key, map) in data.iter().map(entry) {
        expected.entry(key).and_modify(|total| *total = compose(*total, map)).or_insert(map);
    }
    for totals in [v.reduce_by_key(entry, compose)?, v.par_reduce_by_key(entry, compose)?] {
        assert!(totals.local().iter().all(|(key, total)| expected[key] == *total));
        assert_eq!(totals.global_len()?, expected.len());
    }
    let others: Vec<usize> = (0..12).collect();
    let other = PVector::from_fn(v.group(), others.len(), |index| others[index])?;
    let key = |other: &usize| *other as u64 % 9;
    let pairs = data.iter().flat_map(|&x| others.iter().map(move |&other| (x, other)));
    let pairs: Vec<_> = pairs.filter(|(x, other)| x.0 == key(other)).collect();
    assert_holds(&v.join_by_key(&other, |x| x.0, key)?, &pairs);
    Ok(())
}

fn visits(world: &Group) -> Result<()> {
    on_each(world, check_visits)
}

fn transforms(world: &Group) -> Result<()> {
    on_each(world, check_transforms)
}

fn reductions(world: &Group) -> Result<()> {
    on_each(world, check_reductions)
}

fn scans(world: &Group) -> Result<()> {
    on_each(world, check_scans)
}

fn selections(world: &Group) -> Result<()> {
    on_each(world, check_selections)
}

fn repeats(world: &Group) -> Result<()> {
    on_each(world, check_repeats)
}

fn keys(world: &Group) -> Result<()> {
    on_each(world, check_keys)
}

fn zips_across_distributions(world: &Group) -> Result<()> {
    let data: Vec<usize> = (0..30).map(|index| bits(index) as usize % 100).collect();
    let pairs: Vec<_> = data.iter().copied().zip(0..).collect();
    let products: Vec<usize> = pairs.iter().map(|(a, b)| a * b).collect();
    on_each_layout(world, &data, |v| {
        for distribution in distributions(data.len(), v.group().size())?.into_iter().take(2) {
            let indices = PVector::from_distribution(v.group(), distribution, |index| index)?;
            assert_holds(&v.zip(&indices)?, &pairs);
            assert_holds(&v.par_zip_with(&indices, |a, b| a * b)?, &products);
            let dot = products.iter().sum();
            assert_eq!((v.dot(&indices)?, v.par_dot(&indices)?), (dot, dot));
        }
        assert_eq!(v.dot(&v)?, data.iter().map(|x| x * x).sum::<usize>());
        Ok(())
    })
}

fn a_shuffle_depends_only_on_its_seed(world: &Group) -> Result<()> {
    let data: Vec<usize> = (0..50).collect();
    let alone = world.split(world.rank(), 0)?;
    let shuffled_alone = |seed| {
        let mut v = PVector::from_local(&alone, data.clone())?;
        v.shuffle(seed)?;
        v.into_local()
    };
    let expected = shuffled_alone(1)?;
    assert_ne!(expected, shuffled_alone(2)?);
    assert!(expected.iter().collect::<BTreeSet<_>>().into_iter().eq(&data));
    on_each_layout(world, &data, |mut v| {
        v.shuffle(1)?;
        assert_holds(&v, &expected);
        Ok(())
    })
}

fn closures_use_other_containers_and_their_own(world: &Group) -> Result<()> {
    let v = PVector::from_fn(world, 40, |_| 0)?;
    (world.rank()..40).step_by(world.size()).for_each(|index| v.set(index, 39 - index));
    let parities = PMap::<usize, usize>::new(world);
    v.for_each(|&x| parities.upsert(x % 2, |sum, x| *sum += x, x))?;
    parities.fence()?;
    assert_eq!(parities.gather(&[0, 1])?, [Some(380), Some(400)]);
    assert_holds(&v.map(|&x| v.get(x))?, &(0..40).map(Ok).collect::<Vec<_>>());
    v.for_each(|&x| v.update(x, |item, x| *item += x, x))?;
    assert_holds(&v, &[39; 40]);
    Ok(())
}

testkit::everywhere!(
    visits,
    transforms,
    reductions,
    scans,
    selections,
    repeats,
    keys,
    zips_across_distributions,
    a_shuffle_depends_only_on_its_seed,
    closures_use_other_containers_and_their_own,
);

/// One location has all the machine's cores. The data spans several chunks, and needs sampling.
#[test]
fn many_chunks_on_one_location_and_on_three() -> Result<()> {
    let data = tagged(26_000);
    let checks = [
        check_visits,
        check_transforms,
        check_reductions,
        check_scans,
        check_selections,
        check_keys,
    ];
    for locations in [1, 3] {
        Runtime::threads(locations).run(|world| {
            let fresh = || PVector::from_fn(world, data.len(), |index| data[index]);
            checks.iter().try_for_each(|check| check(fresh()?, &data))
        })?;
    }
    Ok(())
}

#[test]
fn floating_point_results_repeat_under_any_schedule() -> Result<()> {
    let results = |seed| {
        Runtime::simulated(5, seed).run(|world| {
            let v = PVector::from_fn(world, 500, |index| 1e9 / (bits(index) % 9973 + 1) as f64)?;
            let by_key = v.reduce_by_key(|&x| (x as u64 % 2, x), |a, b| a + b)?;
            Ok((v.sum()?, v.dot(&v)?, v.scan(|a, b| a + b)?.get(499)?, by_key.gather(&[0, 1])?))
        })
    };
    let first = results(0)?;
    assert!(first.iter().all(|result| *result == first[0]));
    for seed in 1..8 {
        assert_eq!(results(seed)?, first);
    }
    Ok(())
}

#[test]
fn a_shuffle_makes_every_order_equally_often() -> Result<()> {
    let counts = Runtime::threads(1).run(|world| {
        let mut counts = BTreeMap::new();
        for seed in 0..1200 {
            let mut v = PVector::from_fn(world, 3, |index| index)?;
            v.shuffle(seed)?;
            *counts.entry(v.into_local()?).or_insert(0) += 1;
        }
        Ok(counts)
    })?;
    assert_eq!(counts[0].len(), 6);
    assert!(counts[0].values().all(|count| (150..250).contains(count)), "{counts:?}");
    Ok(())
}
