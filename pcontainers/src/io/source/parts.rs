//! The files that paths stand for.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use armi::Result;
use glob::MatchOptions;
use serde::{Deserialize, Serialize};

use crate::io::compression::Compression;
use crate::io::disk::revalidate;
use crate::io::input::Input;
use crate::io::outcome::{io_failure, unfit};

const STANDARD_INPUT: &str = "-";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    /// Any location can read any stretch of it.
    Plain,
    /// Any location can read it, from the start.
    Archive,
    /// Only rank 0 can read it, and only once. Its length is unknown.
    Pipe,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Part {
    path: OsString,
    /// As it is stored.
    pub len: u64,
    pub kind: Kind,
}

/// What becomes of files such as `_SUCCESS` in a folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Markers {
    Read,
    LeftOut,
}

impl Part {
    fn at(path: &Path) -> io::Result<Self> {
        let part = |len, kind| Ok(Part { path: path.into(), len, kind });
        // These may lead to a regular file, but to another one in each process.
        let is_own =
            ["/dev/stdin", "/dev/fd", "/proc/self"].iter().any(|own| path.starts_with(own));
        if is_standard_input(path) || !fs::metadata(path)?.is_file() || is_own {
            return part(0, Kind::Pipe);
        }
        // An NFS client may remember an older length until the file is opened.
        let file = File::open(path)?;
        let (len, start) = (file.metadata()?.len(), first_bytes(&file)?);
        match Compression::of(path).filter(|compression| compression.is_start(&start)) {
            // Files such as those of /proc claim to be empty, and are not.
            _ if len == 0 && !start.is_empty() => part(0, Kind::Pipe),
            Some(compression) => compression.check_available().and(part(len, Kind::Archive)),
            None => part(len, Kind::Plain),
        }
    }

    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    pub fn input(&self) -> Input {
        Input::new(self.path().to_owned(), self.len)
    }
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new(STANDARD_INPUT) && !path.exists()
}

fn first_bytes(bytes: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    bytes.take(Compression::MAGIC_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

/// The whole text of one file, archive or pipe.
pub(in crate::io) fn open_text(path: &Path) -> io::Result<Box<dyn Read>> {
    if is_standard_input(path) {
        return Ok(Box::new(io::stdin()));
    }
    revalidate(path);
    let file = File::open(path)?;
    let Some(compression) = Compression::of(path) else { return Ok(Box::new(file)) };
    let start = first_bytes(&file)?;
    let is_archive = compression.is_start(&start);
    let bytes = io::Cursor::new(start).chain(file);
    if is_archive { compression.decoder(bytes) } else { Ok(Box::new(bytes)) }
}

/// The parts of `paths` in order.
pub(super) fn list(paths: &[PathBuf], markers: Markers) -> Result<Vec<Part>> {
    let mut listing = Listing { markers, parts: Vec::new() };
    for path in paths {
        revalidate(path);
        match path.to_str().filter(|text| text.contains(['*', '?', '['])) {
            Some(pattern) if fs::symlink_metadata(path).is_err() => listing.add_matches(pattern)?,
            _ => listing.add(path)?,
        }
    }
    Ok(listing.parts)
}

struct Listing {
    markers: Markers,
    parts: Vec<Part>,
}

impl Listing {
    fn add(&mut self, path: &Path) -> Result<()> {
        let explain = |error| io_failure(path, error);
        if !path.is_dir() {
            self.parts.push(Part::at(path).map_err(explain)?);
            return Ok(());
        }
        let names = fs::read_dir(path).and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
        });
        let mut names = names.map_err(explain)?;
        names.retain(|name| !name.as_encoded_bytes().starts_with(b".") && !self.leaves_out(name));
        names.sort();
        names.into_iter().try_for_each(|name| self.add_found(&path.join(name)))
    }

    /// Adds a path that the user did not name.
    fn add_found(&mut self, path: &Path) -> Result<()> {
        // It may have no writer, and opening it would then wait for ever.
        if fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            return Err(unfit(path, "a pipe or a device is read only if it is named by itself"));
        }
        self.add(path)
    }

    fn add_matches(&mut self, pattern: &str) -> Result<()> {
        let path = Path::new(pattern);
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let missing = |why: &str| {
            let cause = format!("No such file, and as a pattern it {why}");
            io_failure(path, io::Error::new(io::ErrorKind::NotFound, cause))
        };
        let matches = glob::glob_with(pattern, options);
        let matches = matches.map_err(|error| missing(&format!("is bad: {}", error.msg)))?;
        let matches = matches.collect::<Result<Vec<_>, _>>();
        let mut matches = matches.map_err(|error| {
            let cause = error.error();
            io_failure(error.path(), io::Error::new(cause.kind(), cause.to_string()))
        })?;
        // A name that the pattern spells with its underscore is wanted.
        let marks = |path: &Path| path.iter().filter(|name| self.leaves_out(name)).count();
        matches.retain(|found| marks(found) <= marks(path));
        matches.sort();
        // `**` matches a folder and also what is in it.
        matches.dedup_by(|later, earlier| later.starts_with(earlier));
        if matches.is_empty() {
            return Err(missing("matches nothing"));
        }
        matches.iter().try_for_each(|found| self.add_found(found))
    }

    /// Hadoop and Spark mark their own files so. A name such as `_day=1` is a partition.
    fn leaves_out(&self, name: &OsStr) -> bool {
        let name = name.as_encoded_bytes();
        self.markers == Markers::LeftOut && name.starts_with(b"_") && !name.contains(&b'=')
    }
}
