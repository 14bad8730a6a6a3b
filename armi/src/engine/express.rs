//! The short way for a message that someone is waiting for: past the lanes, and past the inbox.
//!
//! Each shortcut is taken only when the queue that it skips is empty, so order is kept. The books
//! are kept after the message has left, while it travels.

use super::format::{Brief, CallsHeader, Source, single_header};
use super::receive::Batch;
use super::{GroupState, Location, Method, lanes};
use crate::transport::{Message, Outgoing, Short};

/// The words of a short message that its envelope and a single header leave.
const WORDS: usize = Short::WORDS - size_of::<Brief>() / 8 - 1;

/// A call or reply that fits a short message.
pub(crate) struct Lone {
    method: Method,
    header: u64,
    words: [u64; WORDS],
    length: usize,
}

impl Lone {
    #[inline(always)]
    pub fn new(method: Method, object: u64, packed: &[u8]) -> Option<Self> {
        let mut words = [0; WORDS];
        bytemuck::bytes_of_mut(&mut words).get_mut(..packed.len())?.copy_from_slice(packed);
        let header = u64::from_ne_bytes(single_header(method.code() as u32, object, packed.len())?);
        Some(Self { method, header, words, length: packed.len() })
    }
}

impl Location {
    /// Sends a call or reply at once, and says so, unless it needs a lane or an error.
    pub fn send_alone(&self, group: &GroupState, to: usize, lone: &Lone) -> bool {
        let is_ordinary = to < group.size
            && to != group.rank
            && group.routes.is_direct()
            && !group.retired.get()
            && !self.knows_of_loss()
            && (lone.method == Method::REPLIES || lanes::codes().has(lone.method.code()));
        if !is_ordinary || !lanes::is_empty(group.lanes.start + to) {
            return false;
        }
        let (peer, payer) = (group.world_rank(to), self.context.get().payer);
        let source = Source { caller: group.rank as u32, after: self.stamp_for(peer) };
        let header = CallsHeader { group: group.id, account: self.account_of(payer), source };
        let Some([a, b, c]) = header.brief(self.rank as u32) else { return false };
        let [d, e, f] = lone.words;
        let words: [u64; Short::WORDS] = [a, b, c, lone.header, d, e, f];
        let bytes = &bytemuck::bytes_of(&words)[..Short::BYTES - 8 * WORDS + lone.length];
        self.observe_send(peer);
        self.hand_over(peer, Outgoing { head: &mut Vec::new(), tail: bytes, awaited: false });
        self.note_departure(peer, bytes.len());
        self.counters.sent_alone();
        group.count_sent();
        self.debit(group, payer, bytes.len());
        true
    }

    /// Whether the running method's caller waits for nothing but its reply.
    #[inline]
    pub fn is_hurried(&self) -> bool {
        self.hurried.get()
    }

    /// Watches for a short message, if there is nothing else that a wait would see to.
    #[inline(always)]
    pub(super) fn watch_if_idle(&self, news: &mut Short) -> bool {
        let is_idle = self.letters.borrow().is_empty()
            && self.outbox.borrow().is_flushed()
            && !self.has_work()
            && !self.knows_of_loss()
            && self.next_timer().is_none();
        is_idle && self.transport.borrow_mut().watch(0, news)
    }

    /// Accepts a message that has come to an idle location, and runs its calls.
    #[inline(always)]
    pub(super) fn serve_short(&self, short: &Short) {
        let is_next = self.inbox.borrow().is_empty() && !self.knows_of_loss() && !self.is_over();
        let calls = CallsHeader::of_brief(short).filter(|(sender, header, _)| {
            is_next && (header.account.payer.max(*sender) as usize) < self.config.size
        });
        let Some((sender, mut header, mut body)) = calls else {
            return self.accept(Message::Short(*short));
        };
        self.note_arrival(sender as usize);
        self.hurried.set(true);
        self.like_a_method(|| {
            if !self.run_calls(&mut header, &mut body, short.len())? {
                let (offset, message) = (short.len() - body.len(), Message::Short(*short));
                self.inbox.borrow_mut().pause_at(Batch { header, offset, message });
            }
            Ok(())
        });
        self.hurried.set(false);
    }
}
