//! Sorts in a few kilobytes, so that little data makes many runs and several passes.

mod failures;
mod lines;
mod rows;

use palgorithms::spill::Spill;

/// A merge takes two runs at once in this memory.
const LEAST_MEMORY: u64 = 4 << 10;

fn within(memory: u64) -> Spill {
    Spill::new().memory(memory)
}
