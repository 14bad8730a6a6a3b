//! One location's lines in memory.

use std::fmt;
use std::ops::Range;

use super::spans::Spans;

/// The first block's capacity. Later ones grow, so that a short list stays small.
const FIRST_BLOCK_BYTES: usize = 1 << 10;

/// A list of lines of bytes, on one location. Nothing here communicates.
///
/// The lines lie end to end in blocks, each followed by `\n`. So they take the memory that they take
/// on disk, cost no allocation each, and can be moved and freed a block at a time.
///
/// ```
/// use pcontainers::io::LineBuffer;
///
/// let mut lines = LineBuffer::new();
/// lines.push_text(b"pear\nfig");
/// let mut longest = 0;
/// for block in lines.into_blocks() {
///     // Each block is freed before the next is read.
///     longest = LineBuffer::split(&block).map(<[u8]>::len).fold(longest, usize::max);
/// }
/// assert_eq!(longest, 4);
/// ```
#[derive(Clone, Default)]
pub struct LineBuffer {
    /// None is empty, and each ends with a newline.
    blocks: Vec<Vec<u8>>,
}

impl LineBuffer {
    /// The most bytes that a block holds, unless a longer line or text is added at once.
    pub const BLOCK_BYTES: usize = 64 << 10;

    /// Creates an empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a line. A `\n` inside it starts another.
    #[inline]
    pub fn push(&mut self, line: &[u8]) {
        let block = self.block_with_room(line.len() + 1);
        block.extend_from_slice(line);
        block.push(b'\n');
    }

    /// Adds the lines of `text`, whose last newline may be missing.
    pub fn push_text(&mut self, text: &[u8]) {
        if !text.is_empty() {
            self.push(text.strip_suffix(b"\n").unwrap_or(text));
        }
    }

    /// Adds the lines of `other`, without copying its blocks.
    pub fn append(&mut self, other: LineBuffer) {
        self.blocks.extend(other.blocks);
    }

    /// The lines in order, without their newlines.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.blocks.iter().flat_map(|block| Self::split(block))
    }

    /// The size of the lines with their newlines.
    pub fn byte_len(&self) -> usize {
        self.blocks.iter().map(Vec::len).sum()
    }

    /// The blocks. Each holds one or more whole lines with their newlines.
    pub fn blocks(&self) -> &[Vec<u8>] {
        &self.blocks
    }

    /// The [blocks](Self::blocks), so that each can be freed when it has been used.
    pub fn into_blocks(self) -> Vec<Vec<u8>> {
        self.blocks
    }

    /// Takes away all [blocks](Self::blocks) but the last, which may still have room.
    pub fn drain_full_blocks(&mut self) -> impl Iterator<Item = Vec<u8>> {
        self.blocks.drain(..self.blocks.len().saturating_sub(1))
    }

    /// Where the lines of one of the [blocks](Self::blocks) lie, without their newlines.
    #[inline]
    pub fn spans(block: &[u8]) -> impl Iterator<Item = Range<usize>> {
        Spans::new(block)
    }

    /// The lines of one of the [blocks](Self::blocks), without their newlines.
    #[inline]
    pub fn split(block: &[u8]) -> impl Iterator<Item = &[u8]> {
        Self::spans(block).map(|span| &block[span])
    }

    #[inline]
    fn block_with_room(&mut self, bytes: usize) -> &mut Vec<u8> {
        if self.blocks.last().is_none_or(|block| block.capacity() - block.len() < bytes) {
            self.add_block(bytes);
        }
        self.blocks.last_mut().expect("there is a block")
    }

    #[cold]
    fn add_block(&mut self, bytes: usize) {
        let grown = self.blocks.last().map_or(FIRST_BLOCK_BYTES, |last| 8 * last.capacity());
        self.blocks.push(Vec::with_capacity(grown.min(Self::BLOCK_BYTES).max(bytes)));
    }
}

impl<L: AsRef<[u8]>> FromIterator<L> for LineBuffer {
    fn from_iter<I: IntoIterator<Item = L>>(lines: I) -> Self {
        let mut buffer = Self::new();
        lines.into_iter().for_each(|line| buffer.push(line.as_ref()));
        buffer
    }
}

impl fmt::Debug for LineBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LineBuffer").field("bytes", &self.byte_len()).finish_non_exhaustive()
    }
}
