//! The result of a sorter.

use std::fmt;

use armi::Result;

/// The sorted data, in batches that fit into memory.
///
/// Each batch is spread over the group in rank order, and comes after the batch before it. The iterator
/// gives this location's part `B` of each, which may be empty. So to write the result, append each
/// batch to an [`Output`](pcontainers::io::Output).
///
/// `next` is collective, and waits. All members get the same number of batches, and the same error.
#[must_use = "the runs are merged only as the batches are taken"]
pub struct Batches<'a, B> {
    spilled_runs: usize,
    parts: Box<dyn Iterator<Item = Result<B>> + 'a>,
}

impl<'a, B> Batches<'a, B> {
    pub(super) fn new(spilled_runs: usize, parts: impl Iterator<Item = Result<B>> + 'a) -> Self {
        Batches { spilled_runs, parts: Box::new(parts) }
    }

    /// The number of runs into which all members together have cut their input. If the data has stayed in
    /// memory, this is 0 and there is just one batch. Local.
    pub fn spilled_runs(&self) -> usize {
        self.spilled_runs
    }
}

impl<B> Iterator for Batches<'_, B> {
    type Item = Result<B>;

    #[track_caller]
    fn next(&mut self) -> Option<Result<B>> {
        let _operation = armi::operation("Batches::next");
        self.parts.next()
    }
}

impl<B> fmt::Debug for Batches<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches").field("spilled_runs", &self.spilled_runs).finish_non_exhaustive()
    }
}
