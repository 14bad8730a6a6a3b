//! The log's files: a stored one of each version, and mutations of it.

use std::fs;
use std::ops::Range;
use std::path::Path;

use armi::task::{Pool, Shared, Tasks};
use armi::{Error, Result, Runtime};
use testkit::fuzz::{Fuzzer, assert_in_proportion, in_linear_time};
use xxhash_rust::xxh3::xxh3_64;

const VERSION_1: &[u8] = include_bytes!("../data/version-1.tasklog");

type Answers = (Result<u64>, Result<String>, Result<Vec<u16>>);

fn never<A, R>(_: &Tasks, _: A) -> Result<R> {
    Err(Error::other("it ran"))
}

/// What a log of these bytes says about the three tasks of the sample. Nothing is added to it.
fn answers(dir: &Path, log: &[u8]) -> Result<Answers> {
    fs::write(dir.join("0-0.tasklog"), log)?;
    let ask = |tasks: &Tasks| {
        let inner = tasks.share(&7_u16)?;
        let data: (Shared<Shared<u16>>, _) = (tasks.share(&inner)?, inner);
        Ok((
            tasks.named("square").start(never, 3_u64).wait(),
            tasks.named("greet").start(never, ("world".to_owned(), true)).wait(),
            tasks.named("read").start(never, data).wait(),
        ))
    };
    let mut outcomes = Runtime::threads(1).run(|world| {
        let mut outcome = None;
        let memory = allocation_counter::measure(|| {
            outcome = Some(in_linear_time(log.len(), || Pool::new().log(dir).run(world, ask)));
        });
        assert_in_proportion(log.len(), memory.bytes_max);
        Ok(outcome.unwrap())
    });
    outcomes.as_mut().expect("a bad log does not end the run").remove(0)
}

fn logged() -> Answers {
    (Ok(9), Ok("hello, world".to_owned()), Ok(vec![7, 7]))
}

#[test]
fn version_1_still_opens() -> Result<()> {
    assert_eq!(answers(tempfile::tempdir()?.path(), VERSION_1)?, logged());
    Ok(())
}

/// Makes the checksums right, as far as the lengths lead.
fn seal(log: &mut [u8]) -> Option<()> {
    let mut rest = log.get_mut(12..)?;
    loop {
        let [key, result]: [usize; 2] = armi::codec::take(&mut &*rest).ok()?;
        let (record, after) =
            rest.split_at_mut_checked(key.checked_add(result)?.checked_add(24)?)?;
        let (body, checksum) = record.split_last_chunk_mut()?;
        *checksum = xxh3_64(body).to_le_bytes();
        rest = after;
    }
}

fn fuzz(fuzzer: Fuzzer, seeds: Range<u64>) {
    let dir = tempfile::tempdir().unwrap();
    fuzzer.run(seeds, |bytes, _| {
        if let Ok((square, greeting, read)) = answers(dir.path(), bytes) {
            let right = logged();
            let found = (square.or(Ok(9)), greeting.or(right.1.clone()), read.or(right.2.clone()));
            assert_eq!(found, right, "damage must not change an answer");
        }
        let mut sealed = bytes.to_vec();
        seal(&mut sealed);
        answers(dir.path(), &sealed).is_ok()
    });
}

#[test]
fn any_file_gives_right_answers_or_none_within_bounds() {
    fuzz(Fuzzer::new([VERSION_1], &["ARMITASK"]), 0..200);
}

#[test]
#[ignore = "slow"]
fn also_many_files_and_long_ones() {
    fuzz(Fuzzer::new([VERSION_1], &["ARMITASK"]).stretching(100), 200..10_000);
}
