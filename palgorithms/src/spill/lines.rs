//! Lines of bytes, which a run holds as plain text.

use std::cmp::Ordering;
use std::fmt;
use std::path::Path;

use armi::{Group, Result};
use memchr::{memchr, memchr_iter, memrchr};
use pcontainers::io::{LineBuffer, Lines};

use super::batches::Batches;
use super::budget::Budget;
use super::items::{Items, WriteBlock};
use super::sorter::Sorter;

/// The sort numbers the lines that it has in the cache, at this many bytes each.
const INDEX_BYTES: usize = 12;
/// From this memory for each core on, that index is small beside it.
const AMPLE_BYTES: usize = 128 << 20;
/// From this memory on, the blocks that the sort has only begun to fill are small beside it.
const LARGE_BYTES: usize = 1 << 30;

/// Sorts any amount of lines by their bytes, as `LC_ALL=C sort` does.
/// [`Spill::lines`](super::Spill::lines) makes one.
///
/// ```
/// # armi::Runtime::threads(2).run(|world| {
/// let mut sorter = palgorithms::spill::Spill::new().lines(world)?;
/// sorter.push_text([&b"pear\nfig\n"[..], b"plum\napple"][world.rank()])?;
/// for batch in sorter.finish()? {
///     let parts = world.all_gather(batch?.blocks().concat())?;
///     assert_eq!(parts.concat(), b"apple\nfig\npear\nplum\n");
/// }
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub struct LineSorter(Sorter<Text>);

impl LineSorter {
    #[track_caller]
    pub(super) fn new(group: &Group, budget: Budget, folder: Option<&Path>) -> Result<Self> {
        let counts_lines = budget.run() < AMPLE_BYTES * group.cores();
        let own = if budget.run() < LARGE_BYTES { 8 } else { 5 };
        // A worker thread has a heap of its own, and cannot use what the location's thread has freed.
        let quarters = own + if group.cores() > 1 { 4 } else { 0 };
        Sorter::new(group, Text { counts_lines, quarters }, budget, folder).map(LineSorter)
    }

    /// Adds a line. A `\n` inside it starts another line. Local; waits while it writes a run.
    ///
    /// # Errors
    /// If a run cannot be written. [`finish`](Self::finish) then fails on every member.
    pub fn push(&mut self, line: &[u8]) -> Result<()> {
        let weight = self.0.items().weight(line);
        self.0.room_for(weight)?.push(line);
        Ok(())
    }

    /// Adds the lines of `text`, whose last newline may be missing. It fails as [`push`](Self::push) does.
    /// Local; waits while it writes a run.
    pub fn push_text(&mut self, text: &[u8]) -> Result<()> {
        pieces(text, self.0.budget().block())
            .try_for_each(|piece| self.push(piece.strip_suffix(b"\n").unwrap_or(piece)))
    }

    /// Returns an error on every member if a [`push`](Self::push) has failed on any. Collective; waits.
    ///
    /// When a closure of a file reader fails, the reader reports that as a fault in its input. So if the
    /// closure pushes, call this after the reader to get the original error.
    #[track_caller]
    pub fn check(&self) -> Result<()> {
        let _operation = armi::operation("LineSorter::check");
        self.0.check()
    }

    /// Sorts all members' lines. Collective; waits.
    #[track_caller]
    pub fn finish(self) -> Result<Batches<'static, LineBuffer>> {
        let _operation = armi::operation("LineSorter::finish");
        self.0.finish()
    }
}

impl fmt::Debug for LineSorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LineSorter").finish_non_exhaustive()
    }
}

struct Text {
    counts_lines: bool,
    /// The weight of four bytes of text.
    quarters: usize,
}

impl Text {
    /// The weight of `lines`, with one more newline after them.
    fn weight(&self, lines: &[u8]) -> usize {
        let count = if self.counts_lines { 1 + memchr_iter(b'\n', lines).count() } else { 0 };
        (self.quarters * (lines.len() + 1)).div_ceil(4) + INDEX_BYTES * count
    }
}

impl Items for Text {
    type Item = [u8];
    type Batch = LineBuffer;
    /// Whole lines with their newlines.
    type Block = Vec<u8>;

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        a.cmp(b)
    }

    fn sort(&self, group: &Group, batch: LineBuffer) -> Result<LineBuffer> {
        let mut lines = Lines::from_local(group, batch);
        crate::sort_lines(&mut lines)?;
        Ok(std::mem::take(lines.local_mut()))
    }

    fn pack(
        &self,
        batch: &mut LineBuffer,
        block_weight: usize,
        write: &mut WriteBlock<'_>,
    ) -> Result<()> {
        let blocks = std::mem::take(batch).into_blocks();
        let mut pieces = blocks.iter().flat_map(|text| pieces(text, block_weight));
        pieces.try_for_each(|piece| write(piece, self.weight(&piece[..piece.len() - 1])))
    }

    fn unpack(bytes: Vec<u8>) -> Result<Vec<u8>> {
        Ok(bytes)
    }

    fn last(block: &Vec<u8>) -> Option<&[u8]> {
        let (_newline, text) = block.split_last()?;
        Some(&text[line_start(text)..])
    }

    fn move_ready(block: &mut Vec<u8>, batch: &mut LineBuffer, ready: impl Fn(&[u8]) -> bool) {
        // The lines before `low` are ready, and those from `high` on are not.
        let (mut low, mut high) = (0, block.len());
        while low < high {
            let middle = low.midpoint(high);
            let (start, end) = (line_start(&block[..middle]), line_end(block, middle));
            if ready(&block[start..end - 1]) { low = end } else { high = start }
        }
        batch.push_text(&block[..low]);
        block.drain(..low);
    }
}

/// Cuts `text` between its lines, into pieces of about this weight.
fn pieces(mut text: &[u8], weight: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = match text.get(..weight / 2).map(line_start) {
            None => text.len(),
            Some(0) => line_end(text, 0),
            Some(whole_lines) => whole_lines,
        };
        text.split_off(..len).filter(|piece| !piece.is_empty())
    })
}

/// The position after the last newline of `text`, or else 0.
fn line_start(text: &[u8]) -> usize {
    memrchr(b'\n', text).map_or(0, |newline| newline + 1)
}

/// The position after the line that `position` is in.
fn line_end(text: &[u8], position: usize) -> usize {
    memchr(b'\n', &text[position..]).map_or(text.len(), |newline| position + newline + 1)
}
