//! Files that are handed to a parser whole.

use std::io::BufRead;
use std::path::Path;

use armi::{Error, Group, Result};
use pcontainers::io::{self, Source};

use super::{assert_refused, file, gzip, joined, pipe};

/// The name and the number of bases of each file that this location has read.
fn own_bases(world: &Group, source: impl Into<Source>) -> Result<Vec<(String, usize)>> {
    let mut files = Vec::new();
    io::for_each_file(world, source, |path, text| {
        let sequences = text.lines().skip(1).step_by(4).flatten();
        let name = path.file_name().unwrap().to_string_lossy().into_owned();
        files.push((name, sequences.map(|sequence| sequence.len()).sum()));
        Ok(())
    })?;
    Ok(files)
}

fn reads(count: usize) -> String {
    (0..count).map(|read| format!("@{read}\nACGTA\n+\n@IIII\n")).collect()
}

fn each_file_is_read_once_and_whole(world: &Group, dir: &Path) -> Result<()> {
    file(world, dir, "in/a.fastq.gz", gzip(reads(20_000)))?;
    file(world, dir, "in/b.fastq", reads(7).replace('\n', "\r\n"))?;
    file(world, dir, "in/c.fastq", "")?;
    file(world, dir, "in/_SUCCESS", "done\ndone\n")?;
    let source = Source::list([dir.join("in"), pipe(world, dir, "d", reads(3))?]);
    let own = own_bases(world, source)?;
    assert!(own.is_sorted());
    let mut all = joined(world, own)?;
    all.sort();
    let expected = [("a.fastq.gz", 100_000), ("b.fastq", 35), ("c.fastq", 0), ("d", 15)];
    assert_eq!(all, expected.map(|(name, bases)| (name.to_owned(), bases)));
    Ok(())
}

fn files_are_shared_by_size(world: &Group, dir: &Path) -> Result<()> {
    for small in 0..3 * (world.size() - 1) {
        file(world, dir, &format!("{small}"), reads(1))?;
    }
    file(world, dir, "large", reads(3))?;
    assert_eq!(own_bases(world, dir)?.iter().map(|file| file.1).sum::<usize>(), 15);
    Ok(())
}

fn the_first_bad_file_is_named(world: &Group, dir: &Path) -> Result<()> {
    file(world, dir, "a", "good")?;
    let first = file(world, dir, "b", "")?;
    file(world, dir, "c", "")?;
    let outcome = io::for_each_file(world, dir, |_, text| match text.fill_buf()? {
        [] => Err(Error::other("no header")),
        _ => Ok(()),
    });
    assert_refused(outcome, &first, None, "no header");

    let missing = dir.join("missing");
    assert_refused(own_bases(world, &missing), &missing, None, "No such file");
    Ok(())
}

fn damage_is_an_error_even_if_the_parser_drops_it(world: &Group, dir: &Path) -> Result<()> {
    let archive = gzip(reads(1000));
    let path = file(world, dir, "a.gz", &archive[..archive.len() / 2])?;
    assert_refused(own_bases(world, &path), &path, None, "the archive is cut short");
    let outcome = io::for_each_file(world, &path, |_, _| Err(Error::other("a bad record")));
    assert_refused(outcome, &path, None, "the archive is cut short");
    Ok(())
}

testkit::everywhere!(
    each_file_is_read_once_and_whole,
    files_are_shared_by_size,
    the_first_bad_file_is_named,
    damage_is_an_error_even_if_the_parser_drops_it
);
