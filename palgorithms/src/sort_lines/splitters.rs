//! Places a line among a few sorted ones, mostly by comparing integers.

use super::common_prefix;

/// The bytes of a line that a key holds. Its last byte says how many there are, or that more follow.
const KEY_BYTES: usize = 15;

/// Distinct lines in order. The `n` of them make `2n + 1` buckets: bucket `2i + 1` is for lines equal
/// to splitter `i`, and bucket `2i` for those between it and the one before.
pub(super) struct Splitters {
    lines: Vec<Vec<u8>>,
    /// What they all start with, which the keys leave out.
    prefix: Vec<u8>,
    keys: Vec<u128>,
}

impl Splitters {
    /// `sorted` may repeat lines.
    pub fn new<'a>(sorted: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut distinct: Vec<&[u8]> = sorted.into_iter().collect();
        distinct.dedup();
        let prefix = match distinct[..] {
            [first, .., last] => first[..common_prefix(first, last)].to_vec(),
            _ => Vec::new(),
        };
        let keys = distinct.iter().map(|line| key(&line[prefix.len()..])).collect();
        Splitters { lines: distinct.into_iter().map(<[u8]>::to_vec).collect(), prefix, keys }
    }

    pub fn buckets(&self) -> usize {
        2 * self.lines.len() + 1
    }

    pub fn holds_equal_lines(bucket: usize) -> bool {
        bucket % 2 == 1
    }

    #[inline]
    pub fn bucket(&self, line: &[u8]) -> usize {
        if !self.prefix.is_empty() && !line.starts_with(&self.prefix) {
            return if line < &self.prefix[..] { 0 } else { self.buckets() - 1 };
        }
        let key = key(&line[self.prefix.len()..]);
        let below = self.keys.partition_point(|&other| other < key);
        if self.keys.get(below) != Some(&key) {
            return 2 * below;
        }
        self.break_tie(line, below)
    }

    fn break_tie(&self, line: &[u8], first: usize) -> usize {
        let tied = self.keys[first..].partition_point(|&key| key == self.keys[first]);
        match self.lines[first..first + tied].binary_search_by(|splitter| splitter[..].cmp(line)) {
            Ok(index) => 2 * (first + index) + 1,
            Err(index) => 2 * (first + index),
        }
    }
}

#[inline]
fn key(text: &[u8]) -> u128 {
    if let Some(bytes) = text.first_chunk() {
        return u128::from_be_bytes(*bytes) | 0xff;
    }
    let mut bytes = [0; KEY_BYTES + 1];
    bytes[..text.len()].copy_from_slice(text);
    u128::from_be_bytes(bytes) | text.len() as u128
}
