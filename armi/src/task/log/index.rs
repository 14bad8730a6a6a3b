//! Where the records of a log's folder are. Each part of a file is read once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::format::{CHECKSUM, HEADER, Record, read_header};
use crate::{Error, Result};

pub(super) const EXTENSION: &str = "tasklog";

pub(super) fn about(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        Error::new(crate::ErrorKind::Io, format_args!("the task log {}: {cause}", path.display()))
            .with_source(cause)
    }
}

struct Source {
    path: PathBuf,
    /// The end of the last good record that is in the index, or 0 if there is none.
    read_to: u64,
    /// That record's checksum, by which a file that has been replaced is noticed.
    last_checksum: [u8; CHECKSUM],
}

#[derive(Default)]
pub(super) struct Index {
    sources: Vec<Source>,
    paths: BTreeSet<PathBuf>,
    /// By the hash of a key, the source and offset of its record.
    records: BTreeMap<u128, (usize, u64)>,
}

impl Index {
    pub fn has_file(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }

    pub fn has_key(&self, key: &[u8]) -> bool {
        self.records.contains_key(&xxh3_128(key))
    }

    pub fn path(&self, source: usize) -> &Path {
        &self.sources[source].path
    }

    /// Returns the new source's number.
    pub fn add_file(&mut self, path: PathBuf) -> usize {
        self.paths.insert(path.clone());
        self.sources.push(Source { path, read_to: 0, last_checksum: Default::default() });
        self.sources.len() - 1
    }

    /// Notes the record that has just been written to the end of a source.
    pub fn add_record(&mut self, source: usize, key: &[u8], record: &Record) {
        let offset = self.sources[source].read_to.max(HEADER);
        self.records.insert(xxh3_128(key), (source, offset));
        self.sources[source].note(offset, record);
    }

    /// Whether all that has been read is still there, so that the files have at most grown.
    pub fn is_current(&self) -> bool {
        let is_intact = |source: &Source| -> io::Result<bool> {
            let (mut file, mut checksum) = (File::open(&source.path)?, [0; CHECKSUM]);
            file.read_exact_at(&mut checksum, source.read_to - CHECKSUM as u64)?;
            Ok(checksum == source.last_checksum && read_header(&mut file)?)
        };
        self.sources.iter().all(|it| it.read_to == 0 || is_intact(it).unwrap_or(false))
    }

    /// Makes the folder if need be, and adds the records that are new since the last time.
    pub fn refresh(&mut self, folder: &Path) -> Result<()> {
        let list = || -> io::Result<Vec<PathBuf>> {
            fs::create_dir_all(folder)?;
            fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
        };
        let mut paths = list().map_err(about(folder))?;
        paths.retain(|path| is_log(path) && !self.has_file(path));
        paths.sort();
        for path in paths {
            self.add_file(path);
        }
        for source in 0..self.sources.len() {
            unless_removed(self.read_on(source)).map_err(about(self.path(source)))?;
        }
        Ok(())
    }

    fn read_on(&mut self, number: usize) -> io::Result<()> {
        let source = &mut self.sources[number];
        let (mut reader, len) = open_at(&source.path, source.read_to)?;
        if source.read_to == 0 && !read_header(&mut reader)? {
            return Ok(());
        }
        let mut offset = source.read_to.max(HEADER);
        while let Some(record) = Record::read(&mut reader, len.saturating_sub(offset))? {
            if let Some((key, _)) = record.contents() {
                self.records.entry(xxh3_128(key)).or_insert((number, offset));
                source.note(offset, &record);
            }
            offset += record.bytes().len() as u64;
        }
        Ok(())
    }

    /// Reads the result that is logged under `key`.
    pub fn result(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(&(source, offset)) = self.records.get(&xxh3_128(key)) else { return Ok(None) };
        let record = open_at(self.path(source), offset)
            .and_then(|(mut reader, len)| Record::read(&mut reader, len.saturating_sub(offset)));
        let record = unless_removed(record).map_err(about(self.path(source)))?;
        let contents = record.as_ref().and_then(Record::contents);
        Ok(contents.filter(|(logged, _)| *logged == key).map(|(_, result)| result.to_vec()))
    }
}

impl Source {
    fn note(&mut self, offset: u64, record: &Record) {
        self.read_to = offset + record.bytes().len() as u64;
        self.last_checksum = *record.bytes().last_chunk().expect("a record has a checksum");
    }
}

/// A writer removes a new file whose first record did not fit on the disk.
fn unless_removed<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    match outcome.as_ref().map_err(io::Error::kind) {
        Err(ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle) => Ok(T::default()),
        _ => outcome,
    }
}

/// Hidden files are left out: copying a folder on macOS adds one beside each of ours.
fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
        && path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
}

/// A reader at `offset`, and the file's length.
fn open_at(path: &Path, offset: u64) -> io::Result<(BufReader<File>, u64)> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let len = file.metadata()?.len();
    Ok((BufReader::new(file), len))
}
