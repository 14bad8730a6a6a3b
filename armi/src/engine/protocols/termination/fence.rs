//! Decides from the sums of the waves when a fence is over. Every member decides alike.

use crate::engine::messages::Tally;

pub(crate) struct Fence {
    /// The members' sum of messages received, in the wave before.
    received: u64,
    /// The wave before found quiet, but members were free to work in it.
    is_confirming: bool,
}

impl Fence {
    /// `received` is the members' sum at any earlier time, such as the last wave of the last fence.
    #[inline]
    pub fn new(received: u64) -> Self {
        Self { received, is_confirming: false }
    }

    /// Whether the program's work may run while this member waits for the next wave.
    #[inline]
    pub fn allows_work(&self) -> bool {
        !self.is_confirming
    }

    /// Takes the sum of a wave, and says whether that was the last.
    #[inline]
    pub fn ends_with(&mut self, total: &Tally) -> bool {
        let is_quiet = total.sent == std::mem::replace(&mut self.received, total.received);
        let was_confirming = std::mem::replace(&mut self.is_confirming, is_quiet);
        is_quiet && (was_confirming || !total.has_work)
    }
}
