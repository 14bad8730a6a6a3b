//! Hands out whole files, for a format whose records cannot be found from the middle of a file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use armi::{Group, Result};

use super::Source;
use super::parts::{Kind, Markers, Part, open_text};
use crate::io::outcome::Fault;

const BUFFER_BYTES: usize = 64 << 10;

/// Calls `f` once for each file of a [`Source`], on one location, with the file's path and its unpacked bytes.
/// Collective; waits, but is no fence.
///
/// Use it for a format whose records span several lines, such as FASTQ or FASTA, or to run the parser of another
/// crate. The files are shared out by their size, and each location reads its own in the order of the input. A file
/// is never cut, so no more locations read than there are files. Rank 0 reads the pipes.
///
/// A location stops at its first error. Every member then gets the error of the first bad file, as `path: cause`.
/// A read that fails is such an error even if `f` ignores it. An archive has its checksum at its end, so only an `f`
/// that reads to the end is sure to learn of damage.
///
/// ```
/// use std::io::BufRead;
///
/// # let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("a.fastq"), "@one\nACGT\n+\n@III\n@two\nGGC\n+\nIII\n")?;
/// std::fs::write(folder.path().join("b.fastq"), "@three\nTT\n+\nII\n")?;
/// armi::Runtime::threads(2).run(|world| {
///     let mut bases = 0;
///     pcontainers::io::for_each_file(world, folder.path(), |_, text| {
///         for sequence in text.lines().skip(1).step_by(4) {
///             bases += sequence?.len();
///         }
///         Ok(())
///     })?;
///     assert_eq!(world.all_reduce(bases, |a, b| a + b)?, 9);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn for_each_file(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(&Path, &mut dyn BufRead) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("for_each_file");
    read_own_files(group, &source.into(), &mut f)
}

type Parser<'a> = &'a mut dyn FnMut(&Path, &mut dyn BufRead) -> Result<()>;

#[track_caller]
fn read_own_files(group: &Group, source: &Source, parser: Parser<'_>) -> Result<()> {
    let parts = source.ask_root(group, || source.parts(Markers::LeftOut))?;
    let readers = readers(&parts, group.size());
    let mut own = (0..parts.len()).filter(|&part| readers[part] == group.rank());
    let fault = own.find_map(|part| Some((part, read_file(&parts[part], parser).err()?)));
    match group.all_reduce(fault, |a, b| a.into_iter().chain(b).min_by_key(|found| found.0))? {
        Some((part, fault)) => {
            Err(fault.into_error(parts[part].path().display()).on_every_member())
        }
        None => Ok(()),
    }
}

/// The rank that reads each part. The largest goes first, each to the rank that has the fewest bytes so far.
fn readers(parts: &[Part], ranks: usize) -> Vec<usize> {
    let files = parts.iter().enumerate().filter(|(_, part)| part.kind != Kind::Pipe);
    let mut files = BinaryHeap::from_iter(files.map(|(index, part)| (part.len, index)));
    let mut loads = BinaryHeap::from_iter((0..ranks).map(|rank| Reverse((0, rank))));
    let mut readers = vec![0; parts.len()];
    while let Some(((len, index), mut least)) = files.pop().zip(loads.peek_mut()) {
        let Reverse((load, rank)) = &mut *least;
        (*load, readers[index]) = (*load + len, *rank);
    }
    readers
}

fn read_file(part: &Part, parser: Parser<'_>) -> Result<(), Fault> {
    let path = part.path();
    let bytes = Watched { bytes: open_text(path)?, failure: None };
    let mut text = BufReader::with_capacity(BUFFER_BYTES, bytes);
    let outcome = parser(path, &mut text);
    // Damage comes before a bad record, which it may have caused.
    if outcome.is_err() && part.kind == Kind::Archive {
        _ = io::copy(&mut text, &mut io::sink());
    }
    text.into_inner().failure.map_or(Ok(()), Err)?;
    Ok(outcome?)
}

/// Keeps the first failure of a read, because iterators such as `skip` and `step_by` drop errors.
struct Watched {
    bytes: Box<dyn Read>,
    failure: Option<io::Error>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The text ends at a failure, so that a parser which skips errors cannot loop for ever.
        if self.failure.is_some() {
            return Ok(0);
        }
        self.bytes.read(buffer).map_err(|error| {
            let copy = io::Error::new(error.kind(), error.to_string());
            self.failure = Some(error).filter(|error| error.kind() != io::ErrorKind::Interrupted);
            copy
        })
    }
}
