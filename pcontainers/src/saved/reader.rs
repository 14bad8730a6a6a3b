//! Reads a saved file on any number of locations. No length is believed before it is checked
//! against the file's own, and no byte is unpacked before its checksum has passed.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use armi::{Error, Group, Result, Wire, codec};
use xxhash_rust::xxh3::xxh3_64;

use super::format::{BLOCK_ITEMS, Contents, Header, IndexEntry, Section, damaged};
use super::shape::shape_of;
use crate::distribution::Distribution;
use crate::io::{about, everywhere, length};

/// A saved file, open on every member.
pub struct Reader {
    group: Group,
    path: PathBuf,
    source: Source,
    contents: Contents,
}

impl Reader {
    /// Opens a file that must hold a `kind`, such as `"PVector"`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn open(group: &Group, path: impl AsRef<Path>, kind: &str) -> Result<Self> {
        let path = path.as_ref();
        group.agree("the file's path", path.to_string_lossy().into_owned())?;
        let opened = Source::open(path).map_err(|cause| about(path, cause));
        let (source, header, contents) = everywhere(group, opened)?;
        let same = |a: Option<u64>, b| a.filter(|_| a == b);
        let problem = if group.all_reduce(Some(header.checksum), same)?.is_none() {
            "the locations see different files under this path".to_owned()
        } else if contents.kind != kind {
            format!("the file holds a {}, not a {kind}", contents.kind.escape_debug())
        } else {
            return Ok(Reader { group: group.clone(), path: path.into(), source, contents });
        };
        Err(Error::other(about(path, problem)))
    }

    /// The number of items in the section `name`. Local.
    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(self.section(name)?.items as usize)
    }

    /// The value of a section that has one, on every member.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn value<V: Wire>(&self, name: &str) -> Result<V> {
        let mut values = Vec::new();
        self.for_each_in(name, std::iter::once(0..self.count(name)?.min(2)), |v| values.push(v))?;
        match <[V; 1]>::try_from(values) {
            Ok([value]) => Ok(value),
            Err(_) => Err(self.error(format!("the section {name:?} is not one value"))),
        }
    }

    /// This member's share of the section `name`, cut into balanced blocks.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn share<T: Wire>(&self, name: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.for_each(name, |item| items.push(item))?;
        items.shrink_to_fit();
        Ok(items)
    }

    /// Calls `f` on each item of this member's [`share`](Self::share), and keeps none.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn for_each<T: Wire>(&self, name: &str, f: impl FnMut(T)) -> Result<()> {
        let shares = Distribution::block(self.count(name)?, self.group.size());
        self.for_each_in(name, shares.ranges(self.group.rank()), f)
    }

    /// Calls `f` on the items at `ranges`, which each member chooses for itself. Damage is noticed
    /// in the blocks that some member reads.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn for_each_in<T: Wire>(
        &self,
        name: &str,
        ranges: impl IntoIterator<Item = Range<usize>>,
        mut f: impl FnMut(T),
    ) -> Result<()> {
        let section = self.section(name)?;
        let shape = shape_of::<T>();
        if section.shape != shape {
            return Err(self.error(format!(
                "its {name} have the type `{}`, but `{shape}` was asked for",
                section.shape.escape_debug()
            )));
        }
        let read = ranges.into_iter().try_for_each(|range| {
            self.source.read_items(section, range.start as u64..range.end as u64, &mut f)
        });
        everywhere(&self.group, read.map_err(|cause| about(&self.path, cause)))
    }

    /// An error about this file, for what a caller finds wrong in it. Local.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error::other(about(&self.path, cause))
    }

    fn section(&self, name: &str) -> Result<&Section> {
        let found = self.contents.sections.iter().find(|section| section.name == name);
        found.ok_or_else(|| self.error(format!("the file has no section {name:?}")))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("path", &self.path).finish_non_exhaustive()
    }
}

/// One location's view of the file.
struct Source {
    file: File,
    len: u64,
}

impl Source {
    fn open(path: &Path) -> Result<(Self, Header, Contents), String> {
        let open = || -> std::io::Result<Source> {
            // Refuses a pipe before opening it would block. A save may replace the file meanwhile.
            length(path)?;
            let file = File::open(path)?;
            Ok(Source { len: file.metadata()?.len(), file })
        };
        let source = open().map_err(|error| error.to_string())?;
        let header = Header::parse(&source.read(0, Header::BYTES.min(source.len))?, source.len)?;
        let contents = Contents::parse(&header, &source.read(header.offset, header.len)?)?;
        Ok((source, header, contents))
    }

    fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>, String> {
        if offset.saturating_add(len) > self.len {
            return Err(damaged("its index points past its end"));
        }
        let (mut file, mut bytes) = (&self.file, vec![0; len as usize]);
        let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(|error| error.to_string())
    }

    fn entry(&self, section: &Section, block: u64) -> Result<IndexEntry, String> {
        let offset = section.index + block * IndexEntry::BYTES;
        Ok(IndexEntry::parse(&self.read(offset, IndexEntry::BYTES)?))
    }

    /// The last block that starts at or before `item`, if the index is sound.
    fn block_of(&self, section: &Section, item: u64) -> Result<u64, String> {
        let (mut low, mut high) = (0, section.blocks);
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            if self.entry(section, middle)?.first <= item { low = middle } else { high = middle }
        }
        Ok(low)
    }

    fn read_items<T: Wire>(
        &self,
        section: &Section,
        mut wanted: Range<u64>,
        f: &mut impl FnMut(T),
    ) -> Result<(), String> {
        let Section { name, items, .. } = section;
        if wanted.is_empty() {
            return Ok(());
        } else if wanted.end > *items {
            return Err(format!("{wanted:?} is out of bounds for its {items} {name}"));
        }
        for block in self.block_of(section, wanted.start)?..section.blocks {
            let entry = self.entry(section, block)?;
            let bytes = self.read(entry.offset, entry.len)?;
            if entry.checksum != entry.checksum_for(xxh3_64(&bytes)) {
                return Err(damaged(format!("block {block} of its {name} fails its checksum")));
            }
            let held = entry.first..entry.first.saturating_add(entry.items);
            if entry.items > BLOCK_ITEMS || !held.contains(&wanted.start) {
                break;
            }
            let unreadable =
                |cause| format!("block {block} of its {name} does not unpack: {cause}");
            let mut rest = &bytes[..];
            for number in held.clone() {
                let item = codec::take(&mut rest).map_err(unreadable)?;
                if wanted.contains(&number) {
                    f(item);
                }
            }
            codec::from_bytes::<()>(rest)
                .map_err(|_| unreadable(Error::other("bytes are left")))?;
            wanted.start = held.end;
            if wanted.is_empty() {
                return Ok(());
            }
        }
        Err(damaged(format!("the index of its {name} lacks item {}", wanted.start)))
    }
}
