//! How a location divides its memory.
//!
//! All amounts are *weights*: the bytes that some items take while they are being sorted, which is more
//! than they take at rest.

/// The memory of one location.
#[derive(Clone, Copy)]
pub(super) struct Budget(usize);

impl Budget {
    pub fn new(bytes: u64) -> Self {
        Budget(usize::try_from(bytes).unwrap_or(usize::MAX).max(4 << 10))
    }

    /// The items of one run.
    pub fn run(self) -> usize {
        self.0 - self.write_buffer()
    }

    /// One block of a run.
    pub fn block(self) -> usize {
        (self.0 / 128).clamp(1 << 10, 128 << 10)
    }

    /// One block of each of the runs that are merged at once. The cap keeps the search for the next
    /// block to read short.
    pub fn open_blocks(self) -> usize {
        (self.0 / 2).min(1024 * self.block())
    }

    /// What a round of a merge reads beyond the [open blocks](Self::open_blocks). A small round stays in
    /// the cache, and a large one pays less for its collectives.
    pub fn round(self) -> usize {
        (self.0 / 4).min(16 << 20)
    }

    pub fn write_buffer(self) -> usize {
        (self.0 / 16).min(1 << 20)
    }
}
