//! Places lines among a few sorted ones, mostly by comparing integers.

use std::ops::Range;

use pcontainers::io::LineBuffer;

use super::common_prefix;

/// The bytes of a line that a key holds. Its last byte says how many there are, or that more follow.
const KEY_BYTES: usize = 15;
const MORE_FOLLOW: u128 = KEY_BYTES as u128 + 1;
/// Lines that go down the tree side by side, so that none waits for its own last comparison.
const BATCH: usize = 6;

/// Distinct lines in order. The `n` of them make `2n + 1` buckets: bucket `2i + 1` is for lines equal
/// to splitter `i`, and bucket `2i` for those between it and the one before.
pub(super) struct Splitters {
    lines: Vec<Vec<u8>>,
    /// What they all start with, which the keys leave out.
    prefix: Vec<u8>,
    /// Filled up to a power of two with at least one key that is above all others.
    keys: Vec<u128>,
    /// The keys as a search tree, in which node `i` has the children `2i` and `2i + 1`.
    tree: Vec<u128>,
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
        let mut keys: Vec<_> = distinct.iter().map(|line| key(&line[prefix.len()..])).collect();
        keys.resize((keys.len() + 1).next_power_of_two(), u128::MAX);
        let in_order = |node: usize| (2 * node + 1) * (keys.len() >> (node.ilog2() + 1)) - 1;
        let nodes = (1..keys.len()).map(|node| keys[in_order(node) - keys.len()]);
        let tree = std::iter::once(0).chain(nodes).collect();
        Splitters { lines: distinct.into_iter().map(<[u8]>::to_vec).collect(), prefix, keys, tree }
    }

    pub fn buckets(&self) -> usize {
        2 * self.lines.len() + 1
    }

    pub fn holds_equal_lines(bucket: usize) -> bool {
        bucket % 2 == 1
    }

    pub fn bucket(&self, line: &[u8]) -> usize {
        self.search(line, 0..self.lines.len())
    }

    /// Fills `placed` with where each line of `block` lies, and its bucket.
    pub fn place(&self, block: &[u8], placed: &mut Vec<(Range<usize>, usize)>) {
        placed.clear();
        placed.extend(LineBuffer::spans(block).map(|span| (span, 0)));
        let (batches, rest) = placed.as_chunks_mut::<BATCH>();
        for batch in batches {
            let mut keys = [0; BATCH];
            for (key, (span, _)) in keys.iter_mut().zip(&*batch) {
                *key = self.key_of(&block[span.clone()]);
            }
            let mut nodes = [1; BATCH];
            for _ in 0..self.tree.len().ilog2() {
                for (node, key) in nodes.iter_mut().zip(&keys) {
                    *node = 2 * *node + usize::from(self.tree[*node] < *key);
                }
            }
            for (((span, bucket), node), key) in batch.iter_mut().zip(nodes).zip(keys) {
                let below = node - self.tree.len();
                *bucket = match self.keys[below] == key {
                    true => self.break_tie(&block[span.clone()], below),
                    false => 2 * below,
                };
            }
        }
        for (span, bucket) in rest {
            *bucket = self.bucket(&block[span.clone()]);
        }
    }

    /// A line without the prefix gets a key that no splitter's is beyond.
    #[inline]
    fn key_of(&self, line: &[u8]) -> u128 {
        if self.prefix.is_empty() || line.starts_with(&self.prefix) {
            return key(&line[self.prefix.len()..]);
        }
        if line < &self.prefix[..] { 0 } else { u128::MAX - 1 }
    }

    fn break_tie(&self, line: &[u8], first: usize) -> usize {
        let key = self.keys[first];
        let tied = match self.keys[first + 1] == key {
            true => self.keys[first..].partition_point(|&other| other == key),
            false => 1,
        };
        self.search(line, first..first + tied)
    }

    fn search(&self, line: &[u8], among: Range<usize>) -> usize {
        match self.lines[among.clone()].binary_search_by(|splitter| splitter[..].cmp(line)) {
            Ok(index) => 2 * (among.start + index) + 1,
            Err(index) => 2 * (among.start + index),
        }
    }
}

#[inline]
fn key(text: &[u8]) -> u128 {
    if let Some(bytes) = text.first_chunk() {
        return u128::from_be_bytes(*bytes) & !0xff | MORE_FOLLOW;
    }
    let mut bytes = [0; KEY_BYTES + 1];
    bytes[..text.len()].copy_from_slice(text);
    u128::from_be_bytes(bytes) | text.len() as u128
}
