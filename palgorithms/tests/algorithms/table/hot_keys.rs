//! What each location makes, holds and sends when one key has most of the rows.

use std::cell::Cell;

use armi::{Group, Result, Runtime, Wire};
use palgorithms::prelude::*;
use palgorithms::table::Rows;
use palgorithms::table::aggregate::Aggregate;
use pcontainers::PVector;

const LOCATIONS: usize = 5;
const ROWS: usize = 5000;

fn run(program: impl Fn(&Group) -> Result<()> + Sync) -> Result<()> {
    Runtime::threads(LOCATIONS).run(program).map(drop)
}

fn keys(world: &Group, key: impl FnMut(usize) -> usize) -> Result<PVector<usize>> {
    PVector::from_fn(world, ROWS, key)
}

#[track_caller]
fn assert_even<T: Wire>(result: &PVector<T>, len: usize) {
    assert_eq!(result.len(), len);
    let own = result.local().len();
    assert!(own <= len / LOCATIONS * 3 / 2, "one location has made {own} of {len}");
}

/// The result of `work`, and the most bytes that a member has sent for it.
fn with_traffic<R>(world: &Group, work: impl FnOnce() -> Result<R>) -> Result<(R, usize)> {
    let before = world.stats().bytes_sent;
    let result = work()?;
    Ok((result, world.all_reduce((world.stats().bytes_sent - before) as usize, usize::max)?))
}

fn join_both_ways(a: &PVector<usize>, b: &PVector<usize>, len: usize) -> Result<()> {
    let (a, b) = (a.rows()?, b.rows()?);
    assert_even(&a.join(&b, |&x| x, |&x| x, |_, _| 0_u8)?, len);
    assert_even(&b.join(&a, |&x| x, |&x| x, |_, _| 0_u8)?, len);
    Ok(())
}

#[test]
fn a_hot_key_on_either_side_is_joined_everywhere() -> Result<()> {
    run(|world| {
        let mostly_zero = keys(world, |row| if row % 10 == 0 { row } else { 0 })?;
        join_both_ways(&mostly_zero, &keys(world, |row| row)?, ROWS)
    })
}

#[test]
fn pairs_are_spread_although_the_hot_rows_are_on_one_location() -> Result<()> {
    run(|world| {
        let first_are_zero =
            |count, others| keys(world, |row| if row < count { 0 } else { others + row });
        join_both_ways(&first_are_zero(900, 0)?, &first_are_zero(20, ROWS)?, 900 * 20)?;
        // No sample of the rows shows this one.
        join_both_ways(&first_are_zero(100, 0)?, &first_are_zero(90, ROWS)?, 100 * 90)?;
        let small = PVector::from_fn(world, 30, |_| 0)?;
        join_both_ways(&first_are_zero(100, 0)?, &small, 100 * 30)
    })
}

#[test]
fn a_side_stays_where_it_is_for_a_small_side_or_its_own_hot_key() -> Result<()> {
    run(|world| {
        let wide = |key: fn(usize) -> usize| {
            PVector::from_fn(world, ROWS, |row| (key(row), vec![0_u8; 200]))
        };
        let (varied, hot) = (wide(|row| row % 500)?, wide(|_| 7)?);
        let (small, large) = (PVector::from_fn(world, 10, |row| row)?, keys(world, |row| row)?);
        for (wide, other, len) in [(&varied, &small, 100), (&hot, &large, ROWS)] {
            let (wide, other) = (wide.rows()?, other.rows()?);
            let joins = || {
                let first = wide.join(&other, |row| row.0, |&&x| x, |_, _| ())?;
                Ok([first.len(), other.join(&wide, |&&x| x, |row| row.0, |_, _| ())?.len()])
            };
            let (lens, bytes) = with_traffic(world, joins)?;
            assert_eq!(lens, [len; 2]);
            assert!(bytes < 100 * ROWS / LOCATIONS, "{bytes} bytes");
        }
        Ok(())
    })
}

#[test]
fn a_hot_key_is_not_sent_for_each_row_of_a_semi_join() -> Result<()> {
    run(|world| {
        let long = "a long key ".repeat(20);
        let rows = || Rows::new(world, vec![long.as_str(); ROWS]);
        let (kept, bytes) = with_traffic(world, || rows().semi_join(rows(), |&x| x, |&x| x))?;
        assert_eq!(kept.collect_with(drop)?.len(), ROWS * LOCATIONS);
        assert!(bytes < 10 * ROWS, "{bytes} bytes");
        Ok(())
    })
}

/// Counts the states that this location merges.
struct Merges<'a>(&'a Cell<usize>);

impl<R> Aggregate<R> for Merges<'_> {
    type State = ();
    type Output = ();

    fn empty(&self) {}

    fn add(&self, (): &mut (), _: &R) {}

    fn merge(&self, (): &mut (), (): ()) {
        self.0.set(self.0.get() + 1);
    }

    fn finish(&self, (): ()) {}
}

#[test]
fn the_owner_of_a_hot_key_gets_one_small_state_from_each_location() -> Result<()> {
    run(|world| {
        let (own, merges) = (world.rank() * ROWS..(world.rank() + 1) * ROWS, Cell::new(0));
        let groups = Rows::new(world, own).group_by(|_| 0).aggregate(Merges(&merges));
        let (found, bytes) = with_traffic(world, || groups.median(|&row| row).collect_map())?;
        assert_eq!(found.get(&0)?, Some(((), (LOCATIONS * ROWS - 1) as f64 / 2.0)));
        assert_eq!(world.all_reduce(merges.get(), |a, b| a + b)?, LOCATIONS - 1);
        assert!(bytes < size_of::<f64>() * ROWS * 3 / 4, "{bytes} bytes");
        Ok(())
    })
}

#[test]
fn the_distinct_values_of_a_hot_key_are_counted_everywhere() -> Result<()> {
    run(|world| {
        // The owner of the key would send none of its values, if they all came to it.
        let own = (0..ROWS).map(|row| row + world.rank() * ROWS / 2);
        let before = world.stats().bytes_sent as usize;
        let found =
            Rows::new(world, own).group_by(|_| 0).count_distinct(|&row| row).collect_map()?;
        let bytes = world.stats().bytes_sent as usize - before;
        assert_eq!(found.get(&0)?, Some(((LOCATIONS + 1) * ROWS / 2) as u64));
        let bytes = world.all_gather(bytes)?;
        assert!(bytes.iter().all(|own| 3 * own > 2 * bytes.iter().max().unwrap()), "{bytes:?}");
        Ok(())
    })
}
