//! One location's view of a saved file. No length is believed before it is checked against the
//! file's own, and no byte is unpacked before its checksum has passed.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use armi::{Error, Result, Wire};
use xxhash_rust::xxh3::xxh3_64;

use super::format::{self, BLOCK_ITEMS, Header, IndexEntry, Section, TableOfContents};
use super::take_item;
use crate::io::length;

fn damaged(why: impl Display) -> Error {
    Error::other(format::damaged(why))
}

pub(super) struct SavedFile {
    file: File,
    len: u64,
}

impl SavedFile {
    pub fn open(path: &Path) -> Result<(Self, Header, TableOfContents)> {
        let open = || -> std::io::Result<SavedFile> {
            // Refuses a pipe before opening it would block. A save may replace the file meanwhile.
            length(path)?;
            let file = File::open(path)?;
            Ok(SavedFile { len: file.metadata()?.len(), file })
        };
        let saved = open().map_err(Error::wrap)?;
        let header = Header::parse(&saved.read(0, Header::BYTES.min(saved.len))?, saved.len)
            .map_err(Error::other)?;
        let contents = TableOfContents::parse(&header, &saved.read(header.offset, header.len)?)
            .map_err(Error::other)?;
        Ok((saved, header, contents))
    }

    fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        if offset.saturating_add(len) > self.len {
            return Err(damaged("its index points past its end"));
        }
        let (mut file, mut bytes) = (&self.file, vec![0; len as usize]);
        let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(Error::wrap)
    }

    fn entry(&self, section: &Section, block: u64) -> Result<IndexEntry> {
        let offset = section.index + block * IndexEntry::BYTES;
        Ok(IndexEntry::parse(&self.read(offset, IndexEntry::BYTES)?))
    }

    /// The last block that starts at or before `item`, if the index is sound.
    fn block_of(&self, section: &Section, item: u64) -> Result<u64> {
        let (mut low, mut high) = (0, section.blocks);
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            if self.entry(section, middle)?.first <= item { low = middle } else { high = middle }
        }
        Ok(low)
    }
}

/// A place among the items of a section. While it moves forward, no block is read twice.
pub(super) struct Cursor<'a> {
    saved: &'a SavedFile,
    section: &'a Section,
    block: u64,
    bytes: Vec<u8>,
    /// The block's items that have not been unpacked, and where their bytes start.
    ahead: Range<u64>,
    unpacked: usize,
    /// Since it last moved back. Only blocks that overlap can make this more than the file has.
    bytes_read: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(saved: &'a SavedFile, section: &'a Section) -> Self {
        let bytes = Vec::new();
        Cursor { saved, section, block: 0, bytes, ahead: 0..0, unpacked: 0, bytes_read: 0 }
    }

    pub fn read<T: Wire>(&mut self, mut wanted: Range<u64>, f: &mut impl FnMut(T)) -> Result<()> {
        let Section { name, items, .. } = self.section;
        if !wanted.is_empty() && wanted.end > *items {
            return Err(Error::other(format!(
                "{wanted:?} is out of bounds for its {items} {name}"
            )));
        }
        while !wanted.is_empty() {
            if !self.ahead.contains(&wanted.start) {
                self.load_block_with(wanted.start)?;
            }
            let (block, end) = (self.block, self.ahead.end.min(wanted.end));
            let unreadable = |cause: String| {
                Error::other(format!("block {block} of its {name} does not unpack: {cause}"))
            };
            let mut rest = &self.bytes[self.unpacked..];
            for number in self.ahead.start..end {
                let item = take_item(&mut rest).map_err(|cause| unreadable(cause.to_string()))?;
                if number >= wanted.start {
                    f(item);
                }
            }
            if end == self.ahead.end && !rest.is_empty() {
                return Err(unreadable("bytes are left".to_owned()));
            }
            self.unpacked = self.bytes.len() - rest.len();
            (self.ahead.start, wanted.start) = (end, end);
        }
        Ok(())
    }

    fn load_block_with(&mut self, item: u64) -> Result<()> {
        let (saved, section @ Section { name, .. }) = (self.saved, self.section);
        let block = saved.block_of(section, item)?;
        let entry = saved.entry(section, block)?;
        let bytes = saved.read(entry.offset, entry.len)?;
        if entry.checksum != entry.checksum_for(xxh3_64(&bytes)) {
            return Err(damaged(format!("block {block} of its {name} fails its checksum")));
        }
        let held = entry.first..entry.first.saturating_add(entry.items);
        if entry.items > BLOCK_ITEMS || !held.contains(&item) {
            return Err(damaged(format!("the index of its {name} lacks item {item}")));
        }
        self.bytes_read = entry.len + if item < self.ahead.start { 0 } else { self.bytes_read };
        if self.bytes_read > saved.len {
            return Err(damaged(format!("the blocks of its {name} overlap")));
        }
        (self.block, self.bytes, self.ahead, self.unpacked) = (block, bytes, held, 0);
        Ok(())
    }
}
