//! Files made to take quadratic time or much memory, which mutation would seldom hit upon.

use std::path::Path;

use armi::{Group, Result, Runtime, codec};
use pcontainers::io::{self, Csv};
use pcontainers::saved::Writer;
use pcontainers::{Distribution, PBag, PVector};
use testkit::fuzz::LONG;

use crate::read_within_bounds;
use crate::readers::npy;
use crate::saved::{Contents, seal};

/// What `count` finds in a file of `bytes`, summed over two locations.
fn count(
    bytes: impl AsRef<[u8]>,
    count: impl Fn(&Group, &Path) -> Result<usize> + Sync,
) -> Result<usize> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    Ok(read_within_bounds(file.path(), 2, count, |count| vec![count])?.into_iter().sum())
}

fn csv_fields(world: &Group, path: &Path) -> Result<usize> {
    Ok(Csv::new().read_local::<Vec<f64>>(world, path)?.iter().map(Vec::len).sum())
}

#[track_caller]
fn assert_refused(outcome: Result<usize>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_wide_row_of_decimal_commas() {
    assert_eq!(count("1,5;".repeat(20_000) + "2", csv_fields), Ok(20_001));
}

#[test]
#[ignore = "slow"]
fn a_csv_file_with_carriage_returns_alone() {
    assert_eq!(count("1\r".repeat(LONG), csv_fields), Ok(LONG));
}

#[test]
#[ignore = "slow"]
fn many_comments_after_a_long_one() {
    let text = format!("#{}\n{}1\n", "x".repeat(LONG), "#\n".repeat(LONG / 2));
    assert_eq!(count(text, csv_fields), Ok(1));
}

#[test]
fn many_comment_marks_after_long_padding() {
    let text = format!("{}1{}", " ".repeat(50_000), "#".repeat(50_000));
    let read = |world: &Group, path: &Path| Ok(io::read_numbers::<u8>(world, path)?.len());
    assert_refused(count(text, read), "not a number");
}

#[test]
fn an_array_of_very_many_axes() {
    let shape = format!("(300, 300, {})", "1,".repeat(90_000));
    let read = |world: &Group, path: &Path| Ok(io::read_npy::<u8>(world, path)?.values.len());
    assert_refused(count(npy("|u1", "True", &shape, &[0; 90_000]), read), "the limit is 64");
}

/// A saved bag of `items`, whose index has `blocks` entries that all point at `block`.
fn overlapping(block: &[u8], shape: &str, items: usize, blocks: usize) -> Vec<u8> {
    let index = 48 + block.len();
    let mut file =
        [b"ARMISAVE", &codec::to_bytes(&[1, index + 40 * blocks, 0, 0, 0]).unwrap()[..]].concat();
    file.extend(block);
    for number in 0..blocks {
        codec::append(&mut file, &[number * items, items, 48, block.len(), 0]).unwrap();
    }
    let section = ("items".into(), shape.into(), items * blocks, blocks, index, 0);
    codec::append::<Contents>(&mut file, &("PBag".into(), vec![section])).unwrap();
    seal(&mut file).unwrap();
    file
}

#[test]
fn saved_blocks_that_share_their_bytes() {
    let texts = |world: &Group, path: &Path| Ok(PBag::<String>::load(world, path)?.local().len());
    let text = codec::to_bytes(&"x".repeat(100_000)).unwrap();
    assert_eq!(count(overlapping(&text, "string", 1, 1), texts), Ok(1));
    assert_refused(count(overlapping(&text, "string", 1, 2000), texts), "overlap");
    assert_refused(count(overlapping(&[], "string", 1 << 16, 2000), texts), "claims more");
}

#[test]
fn a_saved_vector_that_claims_very_many_locations() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let scattered = Distribution::from_runs(1 << 24, [((1 << 24) - 1, 1), (0, 1)])?;
    for distribution in [Distribution::cyclic(30_000, 10_000), scattered] {
        Runtime::threads(1).run(|world| {
            let mut saved = Writer::create(world, &file, "PVector")?;
            saved.value("distribution", &distribution)?;
            saved.items::<u8>("elements", vec![0_u8; distribution.len()])?;
            saved.commit()
        })?;
        let load = |world: &Group, path: &Path| Ok(PVector::<u8>::load(world, path)?.local().len());
        assert_eq!(count(std::fs::read(&file)?, load), Ok(distribution.len()));
    }
    Ok(())
}
