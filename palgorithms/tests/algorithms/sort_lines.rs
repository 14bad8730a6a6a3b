use armi::{Group, Result, Runtime};
use palgorithms::sort_lines;
use pcontainers::io::{LineBuffer, Lines};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Sorts lines that start out dealt round robin, and gives this location's.
fn sort_dealt(world: &Group, all: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    let own = all.iter().skip(world.rank()).step_by(world.size()).collect();
    let mut lines = Lines::from_local(world, own);
    sort_lines(&mut lines)?;
    Ok(lines.local().map(<[u8]>::to_vec).collect())
}

fn sorted(mut lines: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    lines.sort();
    lines
}

fn there_may_be_fewer_lines_than_locations(world: &Group) -> Result<()> {
    let all = [&b"b\xff"[..], b"", b"b\0", b"b", b"b\t"].map(<[u8]>::to_vec);
    for count in [0, 1, all.len()] {
        let parts = world.all_gather(sort_dealt(world, &all[..count])?)?;
        assert_eq!(parts.concat(), sorted(all[..count].to_vec()));
    }
    Ok(())
}

fn equal_lines_on_one_location_are_shared_out(world: &Group) -> Result<()> {
    let count = if world.rank() == 0 { 240 } else { 0 };
    let mut lines = Lines::from_local(world, std::iter::repeat_n("same", count).collect());
    sort_lines(&mut lines)?;
    assert_eq!(lines.local().collect::<Vec<_>>(), vec![b"same"; 240 / world.size()]);
    Ok(())
}

testkit::everywhere!(
    there_may_be_fewer_lines_than_locations,
    equal_lines_on_one_location_are_shared_out
);

/// Enough to be dealt into buckets: prefixes of many lengths, repeats, and lines beyond any block.
fn many_lines() -> Vec<Vec<u8>> {
    let line = |index: u64| {
        let bits = index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
        match index % 4 {
            0 => vec![b'm'; 300],
            1 => format!("{}{bits}", "m".repeat(bits as usize % 400)).into_bytes(),
            _ => format!("{}{}", "log ".repeat(100), bits % 5000).into_bytes(),
        }
    };
    let giants = [LineBuffer::BLOCK_BYTES, 2_200_000, 2_200_001].map(|len| vec![b'n'; len]);
    (0..20_000).map(line).chain(giants).collect()
}

#[test]
fn lines_beyond_the_cache_are_sorted() -> Result<()> {
    let all = many_lines();
    let expected = sorted(all.clone());
    for locations in [1, 3] {
        let parts = Runtime::threads(locations).run(|world| sort_dealt(world, &all))?;
        assert!(parts.concat() == expected, "on {locations} locations");
    }
    Ok(())
}

#[test]
fn shares_are_even_in_bytes() -> Result<()> {
    let all = &many_lines()[..20_000];
    let parts = Runtime::simulated(8, 0).run(|world| sort_dealt(world, all))?;
    let bytes = |lines: &[Vec<u8>]| lines.iter().map(Vec::len).sum::<usize>() as f64;
    for part in &parts {
        assert!((8.0 * bytes(part) / bytes(all) - 1.0).abs() < 0.05, "{} bytes", bytes(part));
    }
    Ok(())
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_lines_come_out_as_std_sorts_them(
        tails in prop::collection::vec((0..20usize, "[\0\tab\u{ff}]{0,7}"), 0..60),
        locations in 1..9usize,
    ) {
        let all: Vec<_> = tails.iter().map(|(len, tail)| ("a".repeat(*len) + tail).into_bytes()).collect();
        let parts = Runtime::simulated(locations, 0).run(|world| sort_dealt(world, &all))?;
        prop_assert_eq!(parts.concat(), sorted(all));
    }
}
