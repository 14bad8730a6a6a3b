//! Every way to ask a distribution agrees with a plain list of owners.

use armi::{Result, codec};
use pcontainers::{Distribution, Place};
use testkit::Dice;

use crate::support::assert_mentions;

fn assert_matches(distribution: &Distribution, owners: &[usize]) -> Result<()> {
    let len = owners.len();
    assert_eq!((distribution.len(), distribution.place(len)), (len, None));
    assert_eq!(distribution.is_contiguous(), owners.is_sorted(), "{distribution:?}");
    for rank in 0..distribution.locations() {
        let own: Vec<usize> = (0..len).filter(|&index| owners[index] == rank).collect();
        assert_eq!(distribution.indices(rank).collect::<Vec<_>>(), own, "{distribution:?}");
        assert_eq!(distribution.local_len(rank), own.len());
        assert_eq!(distribution.index_at(rank, own.len()), None);
        for (offset, &index) in own.iter().enumerate() {
            assert_eq!(distribution.place(index), Some(Place { owner: rank, offset }));
            assert_eq!(distribution.index_at(rank, offset), Some(index));
        }
        for index in 0..=len {
            assert_eq!(distribution.count_below(rank, index), own.partition_point(|&i| i < index));
        }
    }
    let middle = len / 3..len - len / 4;
    let runs =
        distribution.runs(middle.clone()).flat_map(|(place, run)| run.map(move |_| place.owner));
    assert_eq!(runs.collect::<Vec<_>>(), owners[middle]);
    assert_eq!(&codec::from_bytes::<Distribution>(&codec::to_bytes(distribution)?)?, distribution);
    Ok(())
}

#[test]
fn each_kind_matches_its_definition() -> Result<()> {
    let mut random = Dice::new(1);
    for locations in [1, 2, 3, 5, 8] {
        for len in (0..20).chain([63, 64, 65, 203]) {
            let share = |rank| len / locations + usize::from(rank < len % locations);
            let blocks: Vec<_> = (0..locations).flat_map(|rank| vec![rank; share(rank)]).collect();
            assert_matches(&Distribution::block(len, locations), &blocks)?;
            let given = Distribution::from_fn(len, locations, |index| blocks[index])?;
            assert_eq!(given, Distribution::block(len, locations));

            let dealt = |block| (0..len).map(|index| index / block % locations).collect::<Vec<_>>();
            assert_matches(&Distribution::cyclic(len, locations), &dealt(1))?;
            for block in [2, 7, usize::MAX] {
                assert_matches(&Distribution::block_cyclic(len, locations, block)?, &dealt(block))?;
            }

            let mut owners: Vec<_> = (0..len).map(|_| random.below(locations)).collect();
            assert_matches(
                &Distribution::from_fn(len, locations, |index| owners[index])?,
                &owners,
            )?;
            owners.sort();
            let count = |rank| owners.iter().filter(|&&owner| owner == rank).count();
            let counts: Vec<_> = (0..locations).map(count).collect();
            assert_matches(&Distribution::from_counts(&counts)?, &owners)?;
        }
    }
    Ok(())
}

#[test]
fn huge_lengths_are_exact() -> Result<()> {
    for (len, locations) in [(usize::MAX, 3), (1 << 40, 4096), ((1 << 53) + 12_345, 1000)] {
        for distribution in [
            Distribution::block(len, locations),
            Distribution::cyclic(len, locations),
            Distribution::block_cyclic(len, locations, 1_000_003)?,
            Distribution::from_counts(&[len / 7, 0, len - len / 7])?,
        ] {
            let ranks = 0..distribution.locations();
            assert_eq!(ranks.clone().map(|rank| distribution.local_len(rank)).sum::<usize>(), len);
            for owner in ranks.filter(|&rank| distribution.local_len(rank) > 0) {
                for offset in [0, 1, distribution.local_len(owner) - 1] {
                    let index = distribution.index_at(owner, offset).unwrap();
                    assert_eq!(distribution.place(index), Some(Place { owner, offset }));
                }
            }
        }
    }
    Ok(())
}

#[test]
fn impossible_ones_are_errors() {
    let stranger = Distribution::from_fn(10, 3, |index| index / 2).unwrap_err();
    assert_mentions(&stranger, &["index 6", "rank 3", "3 locations", file!()]);
    assert_mentions(&Distribution::block_cyclic(9, 2, 0).unwrap_err(), &["at least one", file!()]);
    assert_mentions(&Distribution::from_counts(&[]).unwrap_err(), &["not 0", file!()]);
    assert_mentions(&Distribution::from_counts(&[usize::MAX, 1]).unwrap_err(), &["overflow"]);
}
