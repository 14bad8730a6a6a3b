//! The bytes of a log's file. `docs/tasks.md` describes them.

use std::io::{self, Read};

use xxhash_rust::xxh3::xxh3_64;

const MAGIC: &[u8; 8] = b"ARMITASK";
const VERSION: u32 = 1;
pub(super) const HEADER: u64 = 12;
/// The two lengths before a record's key and result, and the checksum after them.
const LENGTHS: usize = 16;
pub(super) const CHECKSUM: usize = 8;

pub(super) fn header() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

/// False if the header is torn.
pub(super) fn read_header(reader: &mut impl Read) -> io::Result<bool> {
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

pub(super) struct Record {
    bytes: Vec<u8>,
    key_len: usize,
}

impl Record {
    pub fn new(key: &[u8], result: &[u8]) -> Self {
        let [key_len, result_len] = [key, result].map(|part| (part.len() as u64).to_le_bytes());
        let mut bytes = [&key_len, &result_len, key, result].concat();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        Self { bytes, key_len: key.len() }
    }

    /// `None` unless a whole record fits in the `left` bytes of the file.
    pub fn read(reader: &mut impl Read, left: u64) -> io::Result<Option<Self>> {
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

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The key and the result, if the checksum is right.
    pub fn contents(&self) -> Option<(&[u8], &[u8])> {
        let (body, checksum) = self.bytes.split_last_chunk::<CHECKSUM>()?;
        (xxh3_64(body).to_le_bytes() == *checksum).then(|| body[LENGTHS..].split_at(self.key_len))
    }
}
