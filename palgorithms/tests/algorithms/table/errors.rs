//! Closures that fail, and bad arguments.

use std::fmt::Debug;

use armi::{Error, ErrorKind, Group, Result};
use palgorithms::prelude::*;
use pcontainers::PVector;
use testkit::Setup;

use super::{all, sorted};
use crate::standard_misuse::assert_blames_this_line;

/// Fails for the numbers from `limit` on.
fn below(limit: usize) -> impl Fn(&usize) -> Result<usize> + Copy {
    move |&x| if x < limit { Ok(x) } else { Err(Error::other(format!("{x} is too large"))) }
}

#[track_caller]
fn assert_fails_at_7<T: Debug>(result: Result<T>) {
    assert_eq!(result.unwrap_err().to_string(), "7 is too large");
}

fn fallible_forms_give_the_result_or_the_first_error(world: &Group) -> Result<()> {
    let mut v = PVector::from_fn(world, 10, |index| index)?;
    let (bad, good, add) = (below(7), below(10), |a, b| a + b);
    assert_fails_at_7(v.try_map(bad));
    assert_fails_at_7(v.try_filter(|x| Ok(bad(x)? > 2)));
    assert_fails_at_7(v.try_flat_map(|x| Ok([bad(x)?])));
    assert_fails_at_7(v.try_map_reduce(bad, add));
    assert_fails_at_7(v.try_reduce_by_key(|x| Ok((bad(x)?, 1)), add));
    assert_fails_at_7(v.try_zip_with(&v.map(|_| 0)?, |x, _| bad(x)));
    assert_fails_at_7(v.try_for_each_mut(|x| bad(x).map(drop)));

    assert_eq!(all(&v.try_map(good)?)?, Vec::from_iter(0..10));
    assert_eq!(all(&v.try_filter(|x| Ok(good(x)? > 7))?)?, [8, 9]);
    assert_eq!(v.try_flat_map(|x| Ok(0..good(x)?))?.len(), 45);
    assert_eq!(v.try_map_reduce(good, add)?, Some(45));
    assert_eq!(v.try_reduce_by_key(|x| Ok((x % 2, good(x)?)), add)?.get(&1)?, Some(25));
    assert_eq!(v.try_zip_with(&v.map(|_| 2)?, |x, y| Ok(good(x)? * y))?.sum()?, 90);
    v.try_for_each_mut(|x| good(x).map(|old| *x = old + 1))?;
    assert_eq!(v.sum()?, 55);
    Ok(())
}

fn a_failed_step_is_reported_by_the_collective_after_it(world: &Group) -> Result<()> {
    let v = PVector::from_fn(world, 10, |index| index)?;
    let rows = v.rows()?;
    let bad = || rows.try_map(below(7));
    assert_fails_at_7(bad().try_map(|x| below(9)(&x)).collect());
    assert_fails_at_7(bad().group_by(|x| x % 2).count().collect());
    assert_fails_at_7(bad().group_by(|x| x % 2).median(|&x| x).collect());
    assert_fails_at_7(bad().group_by(|x| x % 2).map_groups(|_, rows| rows));
    assert_fails_at_7(bad().repartition(|_| 0));
    assert_fails_at_7(rows.join(bad(), |&&x| x, |&x| x, |_, x| x));
    assert_fails_at_7(bad().anti_join(&rows, |&x| x, |&&x| x));
    let odd = rows.try_filter(|x| Ok(below(10)(x)? % 2 == 1));
    assert_eq!(sorted(all(&odd.group_by(|&x| x / 5).sum(|&&x| x).collect()?)?), [(0, 4), (1, 21)]);
    Ok(())
}

fn every_member_hears_of_a_bad_argument(world: &Group) -> Result<()> {
    let v = PVector::from_fn(world, 10, |index| index)?;
    assert_blames_this_line(v.windows(0, <[usize]>::len), "at least one element");
    let rows = v.rows()?;
    assert_blames_this_line(rows.repartition(|&&x| x / 9 * 99), "given rank 99, in a group of");
    for bad in [-0.1, 50.0, f64::NAN] {
        let quantiles = rows.group_by(|_| ()).quantile(bad, |&&x| x);
        assert_blames_this_line(quantiles.collect(), &format!("from 0 to 1, not {bad}"));
    }
    if world.size() > 1 {
        let alone = palgorithms::table::Rows::new(&world.split(world.rank(), 0)?, [1]);
        assert_blames_this_line(rows.semi_join(alone, |_| 1, |_| 1), "and 1 locations");
    }
    Ok(())
}

fn a_sum_that_overflows_is_an_error(setup: &Setup) {
    let error = setup.failure(|world| {
        let v = PVector::from_fn(world, 3, |_| i64::MAX / 2)?;
        v.rows()?.group_by(|_| ()).sum(|&&x| x).collect().map(drop)
    });
    assert_eq!(error.kind(), ErrorKind::Other);
    assert!(error.to_string().contains("sum overflows `i64`"), "{error}");
}

testkit::everywhere!(
    fallible_forms_give_the_result_or_the_first_error,
    a_failed_step_is_reported_by_the_collective_after_it,
    every_member_hears_of_a_bad_argument,
    a_sum_that_overflows_is_an_error,
);
