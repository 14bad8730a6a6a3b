//! The messages of calls that have arrived, in order.

use std::collections::VecDeque;

use crate::engine::messages::CallsHeader;
use crate::transport::Message;

/// A message of calls, of which those from `offset` on have yet to run.
pub(crate) struct Batch {
    pub header: CallsHeader,
    pub offset: usize,
    pub message: Message,
}

#[derive(Default)]
pub(crate) struct Inbox {
    batches: VecDeque<Batch>,
    bytes: usize,
    /// The first batch was made after the collective that this location is still inside.
    is_paused: bool,
}

impl Inbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn runnable(&self) -> usize {
        if self.is_paused { 0 } else { self.batches.len() }
    }

    #[inline]
    pub fn push(&mut self, batch: Batch) {
        self.bytes += batch.message.len();
        self.batches.push_back(batch);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Batch> {
        self.batches.pop_front().inspect(|batch| self.bytes -= batch.message.len())
    }

    pub fn pause_at(&mut self, batch: Batch) {
        self.bytes += batch.message.len();
        self.batches.push_front(batch);
        self.is_paused = true;
    }

    #[inline]
    pub fn resume(&mut self) {
        self.is_paused = false;
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}
