use std::fs;
use std::path::Path;

use armi::{Group, Result, Runtime};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use testkit::Dice;

use super::{LEAST_MEMORY, within};

fn text_of(lines: &[Vec<u8>]) -> Vec<u8> {
    lines.iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect()
}

fn sorted_text(mut lines: Vec<Vec<u8>>) -> Vec<u8> {
    lines.sort();
    text_of(&lines)
}

fn random_lines(count: usize) -> Vec<Vec<u8>> {
    let mut dice = Dice::new(1);
    let mut line = || (0..dice.below(60)).map(|_| dice.pick(b"\0\t\rab\xff")).collect();
    (0..count).map(|_| line()).collect()
}

/// The whole result of sorting each member's `own` lines, and the number of runs.
fn sort(world: &Group, memory: u64, own: &[Vec<u8>]) -> Result<(Vec<u8>, usize)> {
    let mut sorter = within(memory).lines(world)?;
    let (singly, together) = own.split_at(own.len() / 2);
    singly.iter().try_for_each(|line| sorter.push(line))?;
    sorter.push_text(&text_of(together))?;
    let batches = sorter.finish()?;
    let (runs, mut text) = (batches.spilled_runs(), Vec::new());
    for batch in batches {
        text.extend(world.all_gather(batch?.blocks().concat())?.concat());
    }
    Ok((text, runs))
}

/// Sorts `all`, of which each member has a stretch.
fn check(world: &Group, memory: u64, all: &[Vec<u8>]) -> Result<usize> {
    let cut = |rank| all.len() * rank / world.size();
    let (text, runs) = sort(world, memory, &all[cut(world.rank())..cut(world.rank() + 1)])?;
    assert!(text == sorted_text(all.to_vec()));
    Ok(runs)
}

fn lines_that_fit_make_no_runs(world: &Group) -> Result<()> {
    for count in [0, 1, 100] {
        assert_eq!(check(world, 1 << 20, &random_lines(count))?, 0);
    }
    Ok(())
}

fn one_member_may_have_nearly_all_lines(world: &Group) -> Result<()> {
    let all = random_lines(150);
    let (few, most) = all.split_at(world.size() - 1);
    let own = few.get(world.rank()).map_or(most, std::slice::from_ref);
    let (text, runs) = sort(world, LEAST_MEMORY, own)?;
    assert!(text == sorted_text(all) && runs > 2, "{runs} runs");
    Ok(())
}

fn a_file_is_sorted_onto_itself(world: &Group, dir: &Path) -> Result<()> {
    let (path, lines) = (dir.join("lines"), random_lines(500));
    if world.rank() == 0 {
        fs::write(&path, lines.join(&b'\n'))?;
    }
    world.barrier()?;
    within(LEAST_MEMORY).temp_dir(dir).sort_lines(world, &path, &path)?;
    assert!(fs::read(&path)? == sorted_text(lines.clone()));
    assert_eq!(fs::read_dir(dir)?.count(), 1);
    Ok(())
}

testkit::everywhere!(
    lines_that_fit_make_no_runs,
    one_member_may_have_nearly_all_lines,
    a_file_is_sorted_onto_itself
);

#[test]
fn lines_may_be_equal_in_order_or_longer_than_the_memory() -> Result<()> {
    let mut ascending = random_lines(3000);
    ascending.sort();
    let descending = ascending.iter().rev().cloned().collect();
    let mut with_giants = random_lines(1000);
    for (index, len) in [(0, 20_000), (1, 20_000), (400, 200_000), (999, 70_000)] {
        with_giants[index] = vec![b'a'; len];
    }
    for all in
        [vec![b"same".to_vec(); 5000], vec![vec![]; 9000], ascending, descending, with_giants]
    {
        for locations in [1, 3] {
            let runs =
                Runtime::simulated(locations, 0).run(|world| check(world, 16 << 10, &all))?;
            assert!(runs[0] > 4);
        }
    }
    Ok(())
}

#[test]
fn a_batch_takes_at_most_half_the_memory_and_is_shared_out() -> Result<()> {
    const MEMORY: usize = 64 << 10;
    let mut all = random_lines(20_000);
    all.sort();
    let parts = Runtime::simulated(4, 0).run(|world| {
        let mut sorter = within(MEMORY as u64).lines(world)?;
        sorter.push_text(&text_of(&all[5000 * world.rank()..][..5000]))?;
        sorter.finish()?.map(|batch| Ok(batch?.byte_len())).collect::<Result<Vec<_>>>()
    })?;
    let share = text_of(&all).len() as f64 / 4.0;
    for sizes in parts {
        assert!(sizes.iter().all(|&size| size <= MEMORY / 2), "{sizes:?}");
        assert!((sizes.iter().sum::<usize>() as f64 / share - 1.0).abs() < 0.2, "{sizes:?}");
    }
    Ok(())
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_lines_come_out_as_std_sorts_them(
        tails in prop::collection::vec((0..300usize, "[\0ab]{0,3}"), 0..300),
        locations in 1..6usize,
        memory in LEAST_MEMORY..4 * LEAST_MEMORY,
    ) {
        let line = |(len, tail): &(usize, String)| ("a".repeat(len / 50 * 50) + tail).into_bytes();
        let all: Vec<_> = tails.iter().map(line).collect();
        Runtime::simulated(locations, 0).run(|world| check(world, memory, &all))?;
    }
}
