//! Writes a saved file from all locations.
//!
//! A section is written in rounds, so that no location holds more than a round's bytes. In each, the
//! members pack some blocks, and append them to the file in rank order. Blocks therefore
//! lie in any order; the index, written last, lists them in the order of their items.
//!
//! All of it goes into a draft, which replaces the target only when every member has synced it.

use std::fmt;
use std::path::{Path, PathBuf};

use armi::{Error, ErrorKind, Group, Result, Wire, codec};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::append_item;
use super::format::{BLOCK_BYTES, BLOCK_ITEMS, Header, IndexEntry, Section, TableOfContents};
use super::shape::shape_of;
use crate::io::{SharedDraft, about, everywhere, on_every_member, unfit};

const ROUND_BYTES: usize = 8 << 20;

/// A saved file that is being written. Until [`commit`](Self::commit), any earlier file at its path is
/// untouched. The [module](super) has an example.
pub struct Writer {
    group: Group,
    path: PathBuf,
    draft: SharedDraft,
    contents: TableOfContents,
}

/// A block that has been packed. `first` counts this location's items only, until the last round.
struct Block {
    entry: IndexEntry,
    hash: u64,
}

impl Writer {
    /// Starts a file that holds a `kind`, such as `"PVector"`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn create(group: &Group, path: impl AsRef<Path>, kind: &str) -> Result<Self> {
        let _operation = armi::operation("Writer::create");
        let path = path.as_ref();
        let Some(mut draft) = SharedDraft::create(group, path)? else {
            let message = about(path, "a save needs a file, not a pipe or a device");
            return Err(on_every_member(ErrorKind::Io, message));
        };
        let room_for_header = if group.rank() == 0 { Header::BYTES as usize } else { 0 };
        draft.append(group, &[&vec![0; room_for_header]])?;
        let contents = TableOfContents { kind: kind.to_owned(), sections: Vec::new() };
        Ok(Writer { group: group.clone(), path: path.into(), draft, contents })
    }

    /// Adds a section of one value. Rank 0's is the one that is written.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn value<V: Wire>(&mut self, name: &str, value: &V) -> Result<()> {
        let _operation = armi::operation("Writer::value");
        self.items::<V>(name, (self.group.rank() == 0).then_some(value))
    }

    /// Adds a section of the members' `items`, joined in rank order, to be read back as `T`.
    ///
    /// The items may be of any type that serialises as `T` does, such as `&T`, or `(&K, &V)` for
    /// `(K, V)`.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn items<T: Wire>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item: Serialize>,
    ) -> Result<()> {
        let _operation = armi::operation("Writer::items");
        let shape = shape_of::<T>();
        self.group.agree("a saved section", format!("{name}: {shape}"))?;
        if self.contents.sections.iter().any(|section| section.name == name) {
            return Err(Error::misuse(format!("the file has a section {name:?} already")));
        }
        let mut items = items.into_iter().peekable();
        let (mut blocks, mut bytes) = (Vec::new(), Vec::new());
        loop {
            let earlier = blocks.len();
            bytes.clear();
            let packed = pack_round::<T>(&mut items, &mut bytes, &mut blocks);
            everywhere(&self.group, packed.map_err(|cause| unfit(&self.path, cause)))?;
            let offset = self.draft.append(&self.group, &[&bytes])?;
            blocks[earlier..].iter_mut().for_each(|block| block.entry.offset += offset);
            if self.group.all_reduce(items.peek().is_none(), |a, b| a && b)? {
                return self.write_index(name, shape, blocks);
            }
        }
    }

    /// Completes the file, and atomically replaces any earlier file at its path. When this returns, the file is on
    /// the disk.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn commit(mut self) -> Result<()> {
        let _operation = armi::operation("Writer::commit");
        let contents = codec::to_bytes(&self.contents)?;
        let (offset, len) = (self.draft.len(), contents.len() as u64);
        let header = Header { offset, len, checksum: xxh3_64(&contents) }.to_bytes();
        let own = if self.group.rank() == 0 { contents } else { Vec::new() };
        self.draft.append(&self.group, &[&own])?;
        self.draft.overwrite_header(&self.group, &header)?;
        self.draft.commit(&self.group, true)
    }

    #[track_caller]
    fn write_index(&mut self, name: &str, shape: String, own: Vec<Block>) -> Result<()> {
        let own_items = own.iter().map(|block| block.entry.items).sum();
        let items_before = self.group.exclusive_scan(own_items, |a, b| a + b)?.unwrap_or(0);
        let own_blocks = own.len() as u64;
        let (mut bytes, mut digest) = (Vec::new(), 0_u64);
        for Block { mut entry, hash } in own {
            entry.first += items_before;
            entry.checksum = entry.checksum_for(hash);
            digest = digest.wrapping_add(entry.checksum);
            bytes.extend(entry.to_bytes());
        }
        let add = |a: [u64; 3], b: [u64; 3]| [0, 1, 2].map(|at| a[at].wrapping_add(b[at]));
        let [items, blocks, digest] =
            self.group.all_reduce([own_items, own_blocks, digest], add)?;
        let index = self.draft.len();
        self.draft.append(&self.group, &[&bytes])?;
        let name = name.to_owned();
        self.contents.sections.push(Section { name, shape, items, blocks, index, digest });
        Ok(())
    }
}

/// Packs blocks onto `bytes` until it is a round long or the items end.
fn pack_round<T: Wire>(
    items: &mut impl Iterator<Item: Serialize>,
    bytes: &mut Vec<u8>,
    blocks: &mut Vec<Block>,
) -> Result<()> {
    while bytes.len() < ROUND_BYTES {
        let (start, mut count) = (bytes.len(), 0);
        for item in items.by_ref() {
            append_item::<T>(bytes, &item, count == 0)?;
            count += 1;
            if count == BLOCK_ITEMS || bytes.len() - start >= BLOCK_BYTES {
                break;
            }
        }
        if count == 0 {
            break;
        }
        let first = blocks.last().map_or(0, |last| last.entry.first + last.entry.items);
        let (offset, len) = (start as u64, (bytes.len() - start) as u64);
        let entry = IndexEntry { first, items: count, offset, len, checksum: 0 };
        blocks.push(Block { entry, hash: xxh3_64(&bytes[start..]) });
    }
    Ok(())
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("path", &self.path).finish_non_exhaustive()
    }
}
