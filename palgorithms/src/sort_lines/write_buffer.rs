//! Collects lines one at a time, faster than a `LineBuffer` does.
//!
//! Storing single lines all over memory stalls on every one. So they gather in an array that stays in
//! the cache, and leave it together.

use std::ops::Range;

use pcontainers::io::LineBuffer;

const STAGING_BYTES: usize = 1024;
/// A line shorter than this is copied with the bytes after it, which takes no branch.
const SHORT_BYTES: usize = 80;

#[derive(Clone)]
pub(super) struct WriteBuffer {
    lines: LineBuffer,
    used: usize,
    staging: [u8; STAGING_BYTES + SHORT_BYTES],
}

impl WriteBuffer {
    pub fn new() -> Self {
        WriteBuffer { lines: LineBuffer::new(), used: 0, staging: [0; STAGING_BYTES + SHORT_BYTES] }
    }

    /// Adds the line `block[span]`, which a newline follows.
    #[inline(always)]
    pub fn push(&mut self, block: &[u8], span: Range<usize>) {
        let len = span.end + 1 - span.start;
        match block[span.start..].first_chunk::<SHORT_BYTES>() {
            Some(bytes) if len <= SHORT_BYTES && self.used <= STAGING_BYTES => {
                self.staging[self.used..][..SHORT_BYTES].copy_from_slice(bytes);
                self.used += len;
            }
            _ => self.push_text(&block[span.start..=span.end]),
        }
    }

    /// Adds whole lines with their newlines.
    pub fn push_text(&mut self, text: &[u8]) {
        if self.used > STAGING_BYTES || self.used + text.len() > self.staging.len() {
            self.flush();
        }
        match self.staging.get_mut(self.used..self.used + text.len()) {
            Some(room) => {
                room.copy_from_slice(text);
                self.used += text.len();
            }
            None => self.lines.push_text(text),
        }
    }

    pub fn drain_full_blocks(&mut self) -> impl Iterator<Item = Vec<u8>> {
        self.lines.drain_full_blocks()
    }

    /// Takes all lines away.
    pub fn take(&mut self) -> LineBuffer {
        self.flush();
        std::mem::take(&mut self.lines)
    }

    fn flush(&mut self) {
        self.lines.push_text(&self.staging[..std::mem::take(&mut self.used)]);
    }
}
