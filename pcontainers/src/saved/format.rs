//! The bytes of a saved file: a header; for each section, its blocks and their index; the contents.
//!
//! `docs/saved-format.md` describes them. Any change here needs a new version.

use armi::codec;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const MAGIC: [u8; 8] = *b"ARMISAVE";
const VERSION: u64 = 1;

/// A block ends with the item that brings it to this many bytes, or to this many items.
pub(super) const BLOCK_BYTES: usize = 256 << 10;
pub(super) const BLOCK_ITEMS: u64 = 1 << 16;

fn pack<const N: usize>(words: [u64; N]) -> Vec<u8> {
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// The first `N` words of `bytes`, which must have them.
fn unpack<const N: usize>(bytes: &[u8]) -> [u64; N] {
    let (words, _) = bytes.as_chunks();
    std::array::from_fn(|at| u64::from_le_bytes(words[at]))
}

pub(super) fn damaged(what: impl std::fmt::Display) -> String {
    format!("the file is damaged: {what}")
}

/// Where the contents are. They end the file.
pub(super) struct Header {
    pub offset: u64,
    pub len: u64,
    pub checksum: u64,
}

impl Header {
    pub const BYTES: u64 = 48;

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes =
            pack([u64::from_le_bytes(MAGIC), VERSION, self.offset, self.len, self.checksum]);
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    /// From the first bytes of a file of `file_len`, which may be fewer than a header's.
    pub fn parse(bytes: &[u8], file_len: u64) -> Result<Self, String> {
        if !bytes.iter().zip(&MAGIC).all(|(found, expected)| found == expected) {
            return Err("this is not a saved container: it does not start with ARMISAVE".into());
        }
        if file_len < Self::BYTES {
            return Err(format!("the file is cut short: it has {file_len} bytes"));
        }
        let [_, version, offset, len, checksum, own_checksum] = unpack(bytes);
        if version != VERSION {
            return Err(format!(
                "the file claims format version {version}, and this build reads version {VERSION}"
            ));
        }
        if own_checksum != xxh3_64(&bytes[..40]) {
            return Err(damaged("its header fails its checksum"));
        }
        match offset.saturating_add(len) {
            end if end > file_len => {
                Err(format!("the file is cut short: it has {file_len} of its {end} bytes"))
            }
            end if end < file_len => {
                Err(damaged(format!("{} bytes follow its end", file_len - end)))
            }
            _ => Ok(Header { offset, len, checksum }),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct TableOfContents {
    pub kind: String,
    pub sections: Vec<Section>,
}

impl TableOfContents {
    pub fn parse(header: &Header, bytes: &[u8]) -> Result<Self, String> {
        if xxh3_64(bytes) != header.checksum {
            return Err(damaged("its table of contents fails its checksum"));
        }
        let contents: TableOfContents = codec::from_bytes(bytes).map_err(damaged)?;
        match contents.sections.iter().find(|section| !section.fits_below(header.offset)) {
            Some(section) => Err(damaged(format!("{:?} claims more than it has", section.name))),
            None => Ok(contents),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Section {
    pub name: String,
    pub shape: String,
    pub items: u64,
    pub blocks: u64,
    /// Where the index starts: an [`IndexEntry`] for each block, in the order of their items.
    pub index: u64,
    /// The wrapping sum of the blocks' checksums, so that the header's checksum tells saves apart.
    pub digest: u64,
}

impl Section {
    /// An item takes a byte or more, so no count is out of proportion to the file.
    fn fits_below(&self, end: u64) -> bool {
        self.index.saturating_add(self.blocks.saturating_mul(IndexEntry::BYTES)) <= end
            && self.items <= self.index.min(self.blocks.saturating_mul(BLOCK_ITEMS))
    }
}

pub(super) struct IndexEntry {
    /// The number, within the section, of the block's first item.
    pub first: u64,
    pub items: u64,
    pub offset: u64,
    pub len: u64,
    pub checksum: u64,
}

impl IndexEntry {
    pub const BYTES: u64 = 40;

    /// Covers the entry's other fields and the block, whose own hash is `block_hash`.
    pub fn checksum_for(&self, block_hash: u64) -> u64 {
        xxh3_64_with_seed(&pack([self.first, self.items, self.offset, self.len]), block_hash)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        pack([self.first, self.items, self.offset, self.len, self.checksum])
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let [first, items, offset, len, checksum] = unpack(bytes);
        IndexEntry { first, items, offset, len, checksum }
    }
}
