use std::cmp::{Ordering, Reverse};

use armi::{Group, Result, Runtime, Wire};
use palgorithms::spill::{RowSorter, Spill};
use testkit::Dice;

use super::{LEAST_MEMORY, within};

/// A key, and the row's place in the input.
type Row = (String, usize);

fn rows(count: usize, keys: usize) -> Vec<Row> {
    let mut dice = Dice::new(2);
    (0..count).map(|place| (dice.below(keys).to_string(), place)).collect()
}

/// The whole result, if each member pushes a stretch of `all`, and the number of runs.
fn sort<T: Wire + Clone>(
    world: &Group,
    mut sorter: RowSorter<'_, T>,
    all: &[T],
) -> Result<(Vec<T>, usize)> {
    let cut = |rank| all.len() * rank / world.size();
    all[cut(world.rank())..cut(world.rank() + 1)]
        .iter()
        .try_for_each(|row| sorter.push(row.clone()))?;
    let batches = sorter.finish()?;
    let (runs, mut sorted) = (batches.spilled_runs(), Vec::new());
    for batch in batches {
        sorted.extend(world.all_gather(batch?)?.concat());
    }
    Ok((sorted, runs))
}

fn equal_keys_keep_their_order(world: &Group) -> Result<()> {
    let mut all = rows(200, 4);
    let sorter = within(LEAST_MEMORY).rows_by_key(world, |row: &Row| row.0.clone())?;
    let (sorted, runs) = sort(world, sorter, &all)?;
    all.sort();
    assert_eq!(sorted, all);
    assert!(runs >= 10, "{runs} runs");
    Ok(())
}

fn by_default_rows_that_fit_stay_in_memory(world: &Group) -> Result<()> {
    let sorted = sort(world, Spill::new().rows(world)?, &[3, -1, 2])?;
    assert_eq!(sorted, (vec![-1, 2, 3], 0));
    Ok(())
}

testkit::everywhere!(equal_keys_keep_their_order, by_default_rows_that_fit_stay_in_memory);

#[test]
fn the_sort_is_stable_through_any_number_of_passes() -> Result<()> {
    for (locations, memory, keys) in [(1, 4, 1), (1, 8, 30), (2, 16, 3), (3, 4, 2000), (5, 32, 1)] {
        let all = rows(2000, keys);
        let mut expected = all.clone();
        expected.sort_by_key(|row| Reverse(row.0.clone()));
        Runtime::simulated(locations, 0).run(|world| {
            let sorter = within(memory << 10).rows_by(world, |a: &Row, b| b.0.cmp(&a.0))?;
            let (sorted, runs) = sort(world, sorter, &all)?;
            assert!(sorted == expected && runs > locations, "{runs} runs on {locations}");
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_key_may_borrow_from_its_row() -> Result<()> {
    let all = rows(1000, 40);
    let mut expected = all.clone();
    expected.sort_by_key(|row| (row.0.clone(), Reverse(row.1)));
    Runtime::threads(3).run(|world| {
        let sorter = within(8 << 10)
            .rows_by_fields(world, |row: &Row, key| key.push((&row.0, Reverse(row.1))))?;
        let (sorted, runs) = sort(world, sorter, &all)?;
        assert!(sorted == expected && runs > 3, "{runs} runs");
        Ok(())
    })?;
    Ok(())
}

#[test]
fn numbers_and_rows_without_a_size_are_sorted() -> Result<()> {
    let mut dice = Dice::new(3);
    let numbers: Vec<_> = (0..5000).map(|_| dice.size(40) as i64 - 1000).collect();
    let mut expected = numbers.clone();
    expected.sort();
    Runtime::threads(3).run(|world| {
        assert!(sort(world, within(8 << 10).rows(world)?, &numbers)?.0 == expected);
        assert_eq!(sort(world, within(0).rows(world)?, &[(); 9000])?.0.len(), 9000);
        Ok(())
    })?;
    Ok(())
}

#[test]
fn what_a_row_owns_counts_against_the_memory() -> Result<()> {
    let all = vec!["x".repeat(1000); 100];
    Runtime::threads(1).run(|world| {
        let sorter = || within(50_000).rows::<String>(world);
        let runs = |sorter| sort(world, sorter, &all).map(|(_, runs)| runs);
        assert_eq!(runs(sorter()?)?, 15);
        assert_eq!(runs(sorter()?.heap_bytes(String::len))?, 5);
        assert_eq!(runs(sorter()?.heap_bytes(|_| 0))?, 0);
        Ok(())
    })?;
    Ok(())
}

#[test]
fn the_default_memory_is_the_locations_share() -> Result<()> {
    let runs = Runtime::threads(2).run(|world| {
        let sorter = Spill::new().rows::<u64>(world)?.heap_bytes(|&bytes| bytes as usize);
        Ok(sort(world, sorter, &[world.memory() / 4; 8])?.1)
    })?;
    assert_eq!(runs, [8, 8]);
    Ok(())
}

#[test]
fn an_order_in_which_nothing_equals_itself_loses_no_row() -> Result<()> {
    let all: Vec<u64> = (0..2000).map(|index| index * 7 % 2000).collect();
    Runtime::threads(1).run(|world| {
        let never_equal = |a: &u64, b: &u64| a.cmp(b).then(Ordering::Greater);
        let (sorted, _) = sort(world, within(LEAST_MEMORY).rows_by(world, never_equal)?, &all)?;
        assert!(sorted.into_iter().eq(0..2000));
        Ok(())
    })?;
    Ok(())
}
