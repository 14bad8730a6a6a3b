//! Aggregates and whole groups.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use armi::{Group, Result, Runtime};
use palgorithms::prelude::*;
use palgorithms::table::Rows;

use super::{Caseless, Sale, all, sales, sorted, vector_of};
use crate::layouts::{bits, on_each_layout};

fn by_shop(sales: &[Sale]) -> BTreeMap<&str, Vec<&Sale>> {
    let mut shops = BTreeMap::<_, Vec<_>>::new();
    sales.iter().for_each(|sale| shops.entry(&*sale.shop).or_default().push(sale));
    shops
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    let are_nan = found.is_nan() && expected.is_nan();
    assert!(are_nan || (found - expected).abs() < 1e-9, "{found} is not {expected}");
}

fn quantile_of(sorted: &[f64], fraction: f64) -> f64 {
    let place = fraction * (sorted.len() as f64 - 1.0);
    let at = |place: f64| sorted.get(place as usize).copied().unwrap_or(f64::NAN);
    at(place.floor()) * (1.0 - place.fract()) + at(place.ceil()) * place.fract()
}

fn all_aggregates_agree_with_serial_code(world: &Group) -> Result<()> {
    let data = sales(300);
    let found = vector_of(world, &data)?
        .rows()?
        .group_by(|sale| sale.shop.as_str())
        .count()
        .sum(|sale| sale.items)
        .sum(|sale| sale.day == 0)
        .sum(|sale| sale.price)
        .min(|sale| sale.price)
        .max(|sale| (sale.day, sale.shop.as_str()))
        .mean(|sale| sale.price)
        .variance(|sale| sale.price)
        .count_distinct(|sale| sale.price.map(f64::to_bits))
        .median(|sale| sale.price)
        .quantiles([0.0, 0.31, 1.0], |sale| sale.price)
        .reduce(|sale| vec![sale.id], |a, b| [a, b].concat())
        .collect()?;
    let (found, shops) = (all(&found)?, by_shop(&data));
    assert!(sorted(found.iter().map(|group| &*group.0)).iter().eq(shops.keys()));
    for (shop, values) in found {
        let (count, items, sundays, sum, min, max, mean, variance, distinct, median, some, ids) =
            values;
        let sales = &shops[&*shop];
        let mut prices = Vec::from_iter(sales.iter().filter_map(|sale| sale.price));
        prices.sort_by(f64::total_cmp);
        assert_eq!(count, sales.len() as u64);
        assert_eq!(items, sales.iter().map(|sale| i64::from(sale.items)).sum::<i64>());
        assert_eq!(sundays, sales.iter().filter(|sale| sale.day == 0).count() as u64);
        assert_eq!((sum, min), (prices.iter().sum(), prices.first().copied()));
        assert_eq!(max, (sales.iter().map(|sale| sale.day).max().unwrap(), shop));
        assert_close(mean, sum / prices.len() as f64);
        let squares: f64 = prices.iter().map(|price| (price - mean).powi(2)).sum();
        assert_close(variance, squares / prices.len().saturating_sub(1) as f64);
        assert_eq!(distinct, prices.chunk_by(f64::eq).count() as u64);
        for (found, fraction) in [median].into_iter().chain(some).zip([0.5, 0.0, 0.31, 1.0]) {
            assert_close(found, quantile_of(&prices, fraction));
        }
        assert_eq!(ids, Vec::from_iter(sales.iter().map(|sale| sale.id)));
    }
    Ok(())
}

fn nan_is_skipped_and_far_values_keep_their_variance(world: &Group) -> Result<()> {
    let values = vector_of(world, &[f64::NAN, 1e9 + 1.0, 1e9 + 3.0, f64::NAN, 1e9 + 2.0])?;
    let rows = values.rows()?;
    let summary = rows.group_by(|_| ()).min(|x| **x).max(|x| **x).variance(|x| **x).median(|x| **x);
    assert_eq!(all(&summary.collect()?)?, [((), (1e9 + 1.0, 1e9 + 3.0, 1.0, 1e9 + 2.0))]);
    Ok(())
}

fn whole_groups_come_in_the_given_order(world: &Group) -> Result<()> {
    let data = sales(80);
    on_each_layout(world, &data, |v| {
        let (rows, mut shops) = (v.rows()?, by_shop(&data));
        let ids = |shop, sales: Vec<Sale>| (shop, Vec::from_iter(sales.iter().map(|sale| sale.id)));
        let expected = |shops: &BTreeMap<&str, Vec<&Sale>>| {
            let own = |sales: &[&Sale]| sales.iter().copied().cloned().collect();
            Vec::from_iter(shops.iter().map(|(&shop, sales)| ids(shop.to_owned(), own(sales))))
        };
        let as_they_are = rows.group_by(|sale| sale.shop.as_str()).map_groups(ids)?;
        assert_eq!(sorted(all(&as_they_are)?), expected(&shops));

        shops.values_mut().for_each(|sales| sales.sort_by_key(|sale| Reverse(sale.day)));
        let latest_first = rows.group_by(|sale| &sale.shop).order_by(|sale| Reverse(sale.day));
        assert_eq!(sorted(all(&latest_first.map_groups(ids)?)?), expected(&shops));
        Ok(())
    })
}

fn keys_are_equal_as_their_type_says(world: &Group) -> Result<()> {
    let words =
        vector_of(world, &["ab", "cd", "AB", "Cd", "aB", "xyz"].map(|word| Caseless(word.into())))?;
    let lower = |word: Caseless, count| (word.0.to_lowercase(), count);
    let expected = [("ab", 3), ("cd", 2), ("xyz", 1)].map(|(word, count)| (word.to_owned(), count));
    let counts = words.rows()?.group_by(|&word| word).count().collect_with(lower)?;
    assert_eq!(sorted(all(&counts)?), expected);
    let distinct = words.rows()?.group_by(|_| ()).count_distinct(|&word| word).collect()?;
    assert_eq!(all(&distinct)?, [((), 3)]);
    let reduced = words.reduce_by_key(|word| (word.clone(), 1), |a, b| a + b)?.into_vector()?;
    assert_eq!(
        sorted(all(&reduced)?.into_iter().map(|(word, count)| lower(word, count))),
        expected
    );
    assert_eq!(words.join_by_key(&words, Caseless::clone, Caseless::clone)?.len(), 9 + 4 + 1);
    Ok(())
}

fn maps_and_plain_iterators_are_tables(world: &Group) -> Result<()> {
    let text = ["to be or", "not to be"].get(world.rank()).copied().unwrap_or_default();
    let text = if world.size() == 1 { "to be or not to be" } else { text };
    let words = Rows::new(world, [text]).flat_map(str::split_whitespace);
    let counts = words.group_by(|&word| word).count().collect_map()?;
    assert_eq!(counts.get("be")?, Some(2));
    let by_count = counts.rows()?.group_by(|entry| *entry.1).min(|entry| entry.0).collect()?;
    assert_eq!(sorted(all(&by_count)?), [(1, "not".to_owned()), (2, "be".to_owned())]);
    let nothing =
        counts.rows()?.filter(|_| false).group_by(|entry| entry.0).median(|_| 1).collect()?;
    assert!(nothing.is_empty());
    Ok(())
}

testkit::everywhere!(
    all_aggregates_agree_with_serial_code,
    nan_is_skipped_and_far_values_keep_their_variance,
    whole_groups_come_in_the_given_order,
    keys_are_equal_as_their_type_says,
    maps_and_plain_iterators_are_tables,
);

#[test]
fn runs_repeat_to_the_last_bit() -> Result<()> {
    let program = |world: &Group| {
        let rows = (0..6000).map(|row| bits(row * 5 + world.rank())).map(|x| (x % 2999, x as f64));
        let sums =
            Rows::new(world, rows).group_by(|row| row.0).sum(|row| row.1).variance(|row| row.1);
        all(&sums.collect_with(|key, (sum, variance)| (key, sum.to_bits(), variance.to_bits()))?)
    };
    let first = Runtime::threads(5).run(program)?;
    for _ in 0..3 {
        assert!(Runtime::threads(5).run(program)? == first);
    }
    Ok(())
}

#[test]
#[ignore = "slow"]
fn more_keys_than_the_table_holds_are_combined_in_order() -> Result<()> {
    const ROWS: usize = 1_200_000;
    let key = |row: usize| if row.is_multiple_of(1000) { 0 } else { row % 500_009 };
    let program = |world: &Group| {
        let rows = Rows::new(world, (0..ROWS / 2).map(|row| row + world.rank() * ROWS / 2));
        let in_order = |a: (usize, usize), b: (usize, usize)| {
            assert!(a.1 < b.0);
            (a.0, b.1)
        };
        let groups =
            rows.group_by(|&row| key(row)).sum(|&row| row).reduce(|&row| (row, row), in_order);
        let sums = groups.collect_with(|key, (sum, _)| key as u64 * sum)?;
        Ok((sums.len(), sums.sum()?))
    };
    let keys = BTreeSet::from_iter((0..ROWS).map(key)).len();
    let total = (0..ROWS).map(|row| (key(row) * row) as u64).sum();
    assert_eq!(Runtime::threads(2).run(program)?, [(keys, total); 2]);
    Ok(())
}
