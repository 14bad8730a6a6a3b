//! Sorts lines that fit in the cache, by sorting integers.
//!
//! Each line is one `u64`: a few of its bytes, how many of those it really has, and its number. Lines
//! whose integers tie, and that go on, are sorted again by their next bytes. Whatever such a run of
//! lines has in common is passed over first, so a shared prefix costs one look.

use std::ops::Range;

use pcontainers::io::LineBuffer;

use super::common_prefix;
use super::write_buffer::WriteBuffer;
use crate::sort::sort_words;
use crate::workers::Workers;

const KEY_BYTES: usize = 5;
const NUMBER_BITS: u32 = 21;
const NUMBER: u64 = (1 << NUMBER_BITS) - 1;
/// The count, in the three bits between key and number, of a line that goes on after its key.
const GOES_ON: u64 = KEY_BYTES as u64 + 1;

/// The work space, which is kept from one bucket to the next.
#[derive(Default)]
pub(super) struct InCache {
    text: Text,
    items: Vec<u64>,
    /// Runs of items that are still to be sorted, and how many bytes they are known to share.
    runs: Vec<(Range<usize>, usize)>,
}

#[derive(Default)]
struct Text {
    /// The lines, and padding so that a word can be read at the end of the last.
    bytes: Vec<u8>,
    /// Where each line starts, and the last ends.
    starts: Vec<u32>,
}

impl Text {
    #[inline]
    fn span(&self, item: u64, depth: usize) -> Range<usize> {
        let number = (item & NUMBER) as usize;
        self.starts[number] as usize + depth..self.starts[number + 1] as usize - 1
    }

    /// The item's line from `depth` on.
    #[inline]
    fn line(&self, item: u64, depth: usize) -> &[u8] {
        &self.bytes[self.span(item, depth)]
    }

    /// The item, with the key that its line has at `depth`.
    #[inline]
    fn keyed(&self, item: u64, depth: usize) -> u64 {
        let Range { start, end } = self.span(item, depth);
        let word =
            u64::from_be_bytes(*self.bytes[start..].first_chunk().expect("there is padding"));
        let key = word & !(u64::MAX >> (8 * (end - start).min(KEY_BYTES)));
        key | ((end - start) as u64).min(GOES_ON) << NUMBER_BITS | item & NUMBER
    }

    /// How many bytes from `depth` on the items' lines have in common.
    fn shared(&self, items: &[u64], depth: usize) -> usize {
        let mut shared = self.line(items[0], depth);
        // From the far end, where lines that are nearly in order differ most.
        for &item in items[1..].iter().rev() {
            shared = &shared[..common_prefix(shared, self.line(item, depth))];
            if shared.is_empty() {
                break;
            }
        }
        shared.len()
    }
}

impl InCache {
    /// Even this many empty lines can be numbered.
    pub const MOST_BYTES: usize = 1 << NUMBER_BITS;

    pub fn sort_into(&mut self, sorted: &mut WriteBuffer, lines: LineBuffer) {
        let Text { bytes, starts } = &mut self.text;
        bytes.clear();
        lines.into_blocks().into_iter().for_each(|block| bytes.extend_from_slice(&block));
        starts.clear();
        starts.push(0);
        starts.extend(LineBuffer::spans(bytes).map(|span| span.end as u32 + 1));
        bytes.extend([0; 8]);

        self.items.clear();
        self.items.extend(0..starts.len() as u64 - 1);
        if self.items.len() > 1 {
            self.runs.push((0..self.items.len(), 0));
        }
        while let Some((run, depth)) = self.runs.pop() {
            self.sort_run(run, depth);
        }
        for &item in &self.items {
            sorted.push(&self.text.bytes, self.text.span(item, 0));
        }
    }

    fn sort_run(&mut self, run: Range<usize>, depth: usize) {
        let (text, items) = (&self.text, &mut self.items[run.clone()]);
        let depth = depth + text.shared(items, depth);
        for item in items.iter_mut() {
            *item = text.keyed(*item, depth);
        }
        sort_words(items, &Workers::ALONE);
        let mut start = run.start;
        for tied in items.chunk_by(|a, b| a >> NUMBER_BITS == b >> NUMBER_BITS) {
            if tied.len() > 1 && tied[0] >> NUMBER_BITS & 7 == GOES_ON {
                self.runs.push((start..start + tied.len(), depth + KEY_BYTES));
            }
            start += tied.len();
        }
    }
}
