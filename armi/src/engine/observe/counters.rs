//! The counts that every location keeps.

use std::cell::Cell;

use super::record::Stats;

#[derive(Default)]
pub(crate) struct Counters {
    calls_run: Cell<u64>,
    callbacks_run: Cell<u64>,
    wakes: Cell<u64>,
    activity_seen: Cell<u64>,
    messages_sent: Cell<u64>,
    bytes_sent: Cell<u64>,
    peak_buffered: Cell<usize>,
    largest_message: Cell<usize>,
    fruitless_polls: Cell<u32>,
}

#[inline(always)]
fn add(counter: &Cell<u64>, amount: u64) {
    counter.set(counter.get().wrapping_add(amount));
}

impl Counters {
    #[inline]
    pub fn calls_ran(&self, count: u32) {
        add(&self.calls_run, count.into());
    }

    #[inline]
    pub fn callback_ran(&self) {
        add(&self.callbacks_run, 1);
    }

    pub fn woken(&self) {
        add(&self.wakes, 1);
    }

    /// Calls and callbacks run.
    #[inline]
    pub fn ran(&self) -> u64 {
        self.calls_run.get() + self.callbacks_run.get()
    }

    pub fn has_new_activity(&self) -> bool {
        self.ran() + self.wakes.get() != self.activity_seen.get()
    }

    #[inline]
    pub fn forget_activity(&self) {
        self.activity_seen.set(self.ran() + self.wakes.get());
    }

    #[inline]
    pub fn message_sent(&self, bytes: usize) {
        add(&self.messages_sent, 1);
        add(&self.bytes_sent, bytes as u64);
    }

    #[inline]
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent.get()
    }

    /// Notes how many bytes are buffered, `added` of them just now. At a new peak, returns that
    /// less room for two of the largest message, since one call may have any size.
    #[inline]
    pub fn buffered(&self, bytes: usize, added: usize) -> Option<usize> {
        self.largest_message.set(self.largest_message.get().max(added));
        (bytes > self.peak_buffered.get()).then(|| {
            self.peak_buffered.set(bytes);
            bytes.saturating_sub(2 * self.largest_message.get())
        })
    }

    /// Notes a poll, and returns how many in a row have found nothing.
    pub fn fruitless_polls(&self, found_something: bool) -> u32 {
        let polls = if found_something { 0 } else { self.fruitless_polls.get().wrapping_add(1) };
        self.fruitless_polls.set(polls);
        polls
    }

    /// Without what only the outbox knows.
    pub fn stats(&self) -> Stats {
        Stats {
            calls_run: self.calls_run.get(),
            messages_sent: self.messages_sent.get(),
            bytes_sent: self.bytes_sent.get(),
            peak_buffered_bytes: self.peak_buffered.get() as u64,
            ..Stats::default()
        }
    }
}
