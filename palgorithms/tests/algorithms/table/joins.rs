//! Every kind of join, on inputs that call for every strategy.

use armi::{Group, Result};
use palgorithms::prelude::*;
use testkit::Dice;

use super::{all, sales, sorted, vector_of};

/// A key and the row's index.
type Row = (String, usize);

fn rows(len: usize, mut key: impl FnMut(usize) -> usize) -> Vec<Row> {
    (0..len).map(|index| (format!("key {}", key(index)), index)).collect()
}

fn check_all_kinds(world: &Group, lefts: &[Row], rights: &[Row]) -> Result<()> {
    let matches = |row: &Row, others: &[Row]| {
        Vec::from_iter(others.iter().filter(|other| other.0 == row.0).map(|other| other.1))
    };
    let (mut inner, mut matched, mut unmatched) = (Vec::new(), Vec::new(), Vec::new());
    for row in lefts {
        let found = matches(row, rights);
        if found.is_empty() { &mut unmatched } else { &mut matched }.push(row.clone());
        inner.extend(found.into_iter().map(|right| (row.1, right)));
    }
    let pairs = inner.iter().map(|&(left, right)| (left, Some(right)));
    let with_lefts = sorted(pairs.chain(unmatched.iter().map(|row| (row.1, None))));
    let lone_rights = rights.iter().filter(|row| matches(row, lefts).is_empty());
    let pairs = with_lefts.iter().map(|&(left, right)| (Some(left), right));
    let with_both = sorted(pairs.chain(lone_rights.map(|row| (None, Some(row.1)))));

    let (left, right) = (vector_of(world, lefts)?, vector_of(world, rights)?);
    let in_order = left.join_by_key(&right, |row| row.0.clone(), |row| row.0.clone())?;
    assert!(all(&in_order)?.iter().map(|(left, right)| (left.1, right.1)).eq(inner.clone()));

    let (left, right) = (left.rows()?, right.rows()?);
    fn key<'a>(row: &&'a Row) -> &'a str {
        &row.0
    }
    assert_eq!(sorted(all(&left.join(&right, key, key, |l, r| (l.1, r.1))?)?), inner);
    let found = left.left_join(&right, key, key, |l, r| (l.1, r.map(|r| r.1)))?;
    assert_eq!(sorted(all(&found)?), with_lefts);
    let found = left.outer_join(&right, key, key, |l, r| (l.map(|l| l.1), r.map(|r| r.1)))?;
    assert_eq!(sorted(all(&found)?), with_both);
    assert_eq!(all(&left.semi_join(&right, key, key)?.collect()?)?, matched);
    assert_eq!(all(&left.anti_join(&right, key, key)?.collect()?)?, unmatched);
    Ok(())
}

fn sides_of_like_size(world: &Group) -> Result<()> {
    let mut dice = Dice::new(1);
    check_all_kinds(world, &rows(150, |_| dice.below(90)), &rows(140, |_| 30 + dice.below(90)))
}

fn a_small_or_empty_side(world: &Group) -> Result<()> {
    let (large, small) = (rows(120, |index| index % 40), rows(7, |index| index / 2 * 20));
    check_all_kinds(world, &large, &small)?;
    check_all_kinds(world, &small, &large)?;
    check_all_kinds(world, &small, &[])?;
    check_all_kinds(world, &[], &small)
}

fn hot_keys_with_and_without_matches(world: &Group) -> Result<()> {
    // Keys 0 and 1 are hot on the left, and 2 and 3 on the right. Key 4 is hot only in its pairs.
    let side = |hot: [usize; 2], rare: usize, others: usize| {
        rows(160, move |index| match index {
            0..40 => hot[0],
            40..80 => hot[1],
            80..100 => 4,
            100..103 => rare,
            _ => others + index,
        })
    };
    check_all_kinds(world, &side([0, 1], 2, 0), &side([2, 3], 0, 30))
}

fn rows_may_be_borrowed_columns_of_one_table(world: &Group) -> Result<()> {
    let data = sales(40);
    let table = vector_of(world, &data)?;
    let rows = table.rows()?;
    let sundays = rows.filter(|sale| sale.day == 0).map(|sale| (sale.shop.as_str(), sale.price));
    let found = rows.join(
        sundays,
        |sale| (&sale.shop, sale.price.is_some()),
        |(shop, price)| (*shop, price.is_some()),
        |sale, (shop, price)| format!("{} {shop} {price:?}", sale.id),
    )?;
    let expected = data.iter().flat_map(|sale| {
        let like = data.iter().filter(move |other| {
            other.day == 0
                && other.shop == sale.shop
                && other.price.is_some() == sale.price.is_some()
        });
        like.map(move |other| format!("{} {} {:?}", sale.id, other.shop, other.price))
    });
    assert_eq!(sorted(all(&found)?), sorted(expected));
    Ok(())
}

fn join_by_key_calls_each_closure_once_and_takes_a_wider_group(world: &Group) -> Result<()> {
    let half = crate::layouts::subgroup(world)?;
    let (left, right) = (vector_of(&half, &[3, 1, 9, 1])?, vector_of(world, &[0, 1, 2, 3])?);
    let mut calls = 0;
    let counted = |&number: &i32| {
        calls += 1;
        number
    };
    assert_eq!(
        all(&left.join_by_key(&right, counted, |&number| number)?)?,
        [(3, 3), (1, 1), (1, 1)]
    );
    assert_eq!(calls, left.local().len());
    Ok(())
}

testkit::everywhere!(
    sides_of_like_size,
    a_small_or_empty_side,
    hot_keys_with_and_without_matches,
    rows_may_be_borrowed_columns_of_one_table,
    join_by_key_calls_each_closure_once_and_takes_a_wider_group,
);

#[test]
fn a_join_in_many_buckets_finds_every_pair() -> Result<()> {
    const ROWS: usize = 17_000;
    let program = |world: &Group| {
        let side = |step| {
            let indices = (0..ROWS).map(|row| 3 * row + world.rank());
            palgorithms::table::Rows::new(world, indices.map(move |row| (row / 2 * step, row)))
        };
        let pairs = side(1).join(side(2), |l| l.0, |r| r.0, |l, r| l.1 / 2 == r.1 / 2 * 2)?;
        Ok((pairs.len(), pairs.all(|&is_right| is_right)?))
    };
    assert_eq!(armi::Runtime::threads(3).run(program)?, [(3 * ROWS, true); 3]);
    Ok(())
}
