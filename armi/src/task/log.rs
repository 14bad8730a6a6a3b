//! The folder of logged results. `docs/tasks.md` gives the format.
//!
//! A file has one writer, and nobody appends to it in a later run, so a torn record is never
//! written over or followed by another.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{Error, ErrorKind, Result};

const EXTENSION: &str = "tasklog";
const MAGIC: &[u8; 8] = b"ARMITASK";
const VERSION: u32 = 1;
const HEADER: u64 = 12;
/// The two lengths before a record's key and result, and the checksum after them.
const LENGTHS: usize = 16;
const CHECKSUM: usize = 8;
/// A record is handed to the system at once. Forcing it to the disk is shared with its neighbours.
const SYNC_INTERVAL: Duration = Duration::from_millis(100);

struct Source {
    path: PathBuf,
    /// The end of the last good record that is in the index, or 0 before the header has been read.
    read_to: u64,
}

struct Writer {
    file: File,
    source: usize,
    is_synced: bool,
}

pub(super) struct Log {
    folder: PathBuf,
    rank: usize,
    is_open: bool,
    sources: Vec<Source>,
    /// By the hash of a key, the source and offset of its record.
    index: BTreeMap<u128, (usize, u64)>,
    writer: Option<Writer>,
    next_sync: Duration,
}

fn about(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::new(ErrorKind::Io, format_args!("the task log {}: {cause}", path.display()))
}

impl Log {
    /// Touches nothing yet.
    pub fn new(folder: PathBuf, rank: usize) -> Self {
        let (sources, index, writer, next_sync) = Default::default();
        Self { folder, rank, is_open: false, sources, index, writer, next_sync }
    }

    /// Makes the folder if need be, and indexes the records that are new since the last time.
    pub fn refresh(&mut self) -> Result<()> {
        let list = |folder: &Path| -> io::Result<Vec<PathBuf>> {
            fs::create_dir_all(folder)?;
            fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
        };
        let mut paths = list(&self.folder).map_err(about(&self.folder))?;
        paths.retain(|path| is_log(path) && self.sources.iter().all(|known| known.path != *path));
        paths.sort();
        self.sources.extend(paths.into_iter().map(|path| Source { path, read_to: 0 }));
        for source in 0..self.sources.len() {
            self.read_on(source).map_err(about(&self.sources[source].path))?;
        }
        self.is_open = true;
        Ok(())
    }

    fn read_on(&mut self, number: usize) -> io::Result<()> {
        let source = &mut self.sources[number];
        let (mut reader, len) = open_at(&source.path, source.read_to)?;
        if source.read_to == 0 {
            if !read_header(&mut reader)? {
                return Ok(());
            }
            source.read_to = HEADER;
        }
        let mut offset = source.read_to;
        while let Some(record) = Record::read(&mut reader, len.saturating_sub(offset))? {
            let end = offset + record.bytes.len() as u64;
            if let Some((key, _)) = record.contents() {
                self.index.entry(xxh3_128(key)).or_insert((number, offset));
                source.read_to = end;
            }
            offset = end;
        }
        Ok(())
    }

    /// The result logged under `key`. With `may_have_grown`, also what others have logged lately.
    pub fn find(&mut self, key: &[u8], may_have_grown: bool) -> Result<Option<Vec<u8>>> {
        let hash = xxh3_128(key);
        if !self.is_open || may_have_grown && !self.index.contains_key(&hash) {
            self.refresh()?;
        }
        let Some(&(source, offset)) = self.index.get(&hash) else { return Ok(None) };
        let path = &self.sources[source].path;
        let record = open_at(path, offset)
            .and_then(|(mut reader, len)| Record::read(&mut reader, len.saturating_sub(offset)))
            .map_err(about(path))?;
        let contents = record.as_ref().and_then(Record::contents);
        Ok(contents.filter(|(logged, _)| *logged == key).map(|(_, result)| result.to_vec()))
    }

    pub fn append(&mut self, key: &[u8], result: &[u8], now: Duration) -> Result<()> {
        // After a failed write the file is not put back, so the next record begins a new one.
        let mut writer = match self.writer.take() {
            Some(writer) => writer,
            None => self.create().map_err(about(&self.folder))?,
        };
        let (source, record) = (&mut self.sources[writer.source], Record::new(key, result));
        writer.file.write_all(&record.bytes).map_err(about(&source.path))?;
        self.index.entry(xxh3_128(key)).or_insert((writer.source, source.read_to));
        source.read_to += record.bytes.len() as u64;
        self.writer = Some(Writer { is_synced: false, ..writer });
        self.sync_if_due(now)
    }

    /// When the records that are not yet on the disk are due there.
    pub fn sync_due(&self) -> Option<Duration> {
        self.writer.as_ref().filter(|writer| !writer.is_synced).map(|_| self.next_sync)
    }

    pub fn sync_if_due(&mut self, now: Duration) -> Result<()> {
        if self.sync_due().is_some_and(|due| due <= now) {
            self.next_sync = now + SYNC_INTERVAL;
            self.sync()?;
        }
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        if let Some(writer) = self.writer.as_mut().filter(|writer| !writer.is_synced) {
            writer.file.sync_data().map_err(about(&self.sources[writer.source].path))?;
            writer.is_synced = true;
        }
        Ok(())
    }

    fn create(&mut self) -> io::Result<Writer> {
        let mut attempt = 0;
        let (mut file, path) = loop {
            let path = self.folder.join(format!("{}-{attempt}.{EXTENSION}", self.rank));
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
                file => break (file?, path),
            }
        };
        file.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        file.sync_all()?;
        File::open(&self.folder)?.sync_all()?;
        self.sources.push(Source { path, read_to: HEADER });
        Ok(Writer { file, source: self.sources.len() - 1, is_synced: true })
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

/// False if the header is torn.
fn read_header(reader: &mut impl Read) -> io::Result<bool> {
    let mut header = Vec::new();
    reader.take(HEADER).read_to_end(&mut header)?;
    let (magic, version) = header.split_at(header.len().min(MAGIC.len()));
    if !MAGIC.starts_with(magic) {
        return Err(io::Error::other("this file is no task log"));
    }
    match version.try_into().map(u32::from_le_bytes) {
        Ok(VERSION) => Ok(true),
        Ok(other) => Err(io::Error::other(format!(
            "its format has version {other}, and this program reads version {VERSION}"
        ))),
        Err(_) => Ok(false),
    }
}

struct Record {
    bytes: Vec<u8>,
    key_len: usize,
}

impl Record {
    fn new(key: &[u8], result: &[u8]) -> Self {
        let [key_len, result_len] = [key, result].map(|part| (part.len() as u64).to_le_bytes());
        let mut bytes = [&key_len, &result_len, key, result].concat();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        Self { bytes, key_len: key.len() }
    }

    /// `None` unless a whole record fits in the `left` bytes of the file.
    fn read(reader: &mut impl Read, left: u64) -> io::Result<Option<Self>> {
        let Some(room) = left.checked_sub((LENGTHS + CHECKSUM) as u64) else { return Ok(None) };
        let mut lengths = [[0; 8]; 2];
        reader.read_exact(lengths.as_flattened_mut())?;
        let [key_len, result_len] = lengths.map(u64::from_le_bytes);
        if key_len.saturating_add(result_len) > room {
            return Ok(None);
        }
        let mut bytes = lengths.concat();
        bytes.resize(LENGTHS + (key_len + result_len) as usize + CHECKSUM, 0);
        reader.read_exact(&mut bytes[LENGTHS..])?;
        Ok(Some(Self { bytes, key_len: key_len as usize }))
    }

    /// The key and the result, if the checksum is right.
    fn contents(&self) -> Option<(&[u8], &[u8])> {
        let (body, checksum) = self.bytes.split_last_chunk::<CHECKSUM>()?;
        (xxh3_64(body).to_le_bytes() == *checksum).then(|| body[LENGTHS..].split_at(self.key_len))
    }
}
