//! The part of an exchange that knows only bytes.
//!
//! Each batch is one call. Calls between two members keep their order, and an outbox is emptied before
//! anything else goes to its member, so items keep their order too. The engine's credit bounds the
//! batches that are on their way, and `MOST_HELD_BYTES` bounds those that are not yet full.

use std::any::Any;

use xxhash_rust::xxh3::xxh3_64;

use crate::api::{Group, Object, caller, fail, operation};
use crate::error::{Error, ErrorKind, Result};

/// An outbox is full at this size, which makes a call cost nothing and still fits in the cache.
const OUTBOX_BYTES: usize = 64 << 10;
/// When the outboxes together have taken more memory than this, all are sent and freed.
const MOST_HELD_BYTES: usize = 2 << 20;
/// Slices of numbers from this size on are sent from where they lie, without an outbox.
const LEAST_DIRECT_BYTES: usize = 4 << 10;
/// They are cut into batches of this size, which is a multiple of every number's.
const DIRECT_BYTES: usize = 128 << 10;

/// Unpacks batches into an inbox.
pub(super) trait Receiver: Any {
    fn receive(&mut self, sender: usize, tag: usize, count: usize, bytes: &[u8]);
}

struct Piece {
    /// `None` when the exchange is over.
    receiver: Option<Box<dyn Receiver>>,
    type_name: &'static str,
    type_hash: u32,
}

/// A batch's `type_hash`, tag and count. The engine sees one type of piece for all exchanges, so it
/// cannot notice members that differ in theirs.
type Header = (u32, usize, usize);

impl Piece {
    fn receive(&mut self, sender: usize, (type_hash, tag, count): Header, bytes: &[u8]) {
        if type_hash != self.type_hash {
            let own = self.type_name;
            let message = format!("rank {sender} sent items of another exchange to an `{own}`");
            fail(Error::new(ErrorKind::Mismatch, message));
        }
        if let Some(receiver) = &mut self.receiver {
            receiver.receive(sender, tag, count, bytes);
        }
    }
}

/// Items that are packed for one member, and not yet sent.
#[derive(Clone, Default)]
pub(super) struct Outbox {
    tag: usize,
    count: usize,
    bytes: Vec<u8>,
    /// How much of the capacity of `bytes` is counted in `Channel::held_bytes`.
    held_bytes: usize,
}

impl Outbox {
    /// Where to pack items, which must then be [counted](Self::count).
    #[inline]
    pub fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline]
    pub fn count(&mut self, items: usize) {
        self.count += items;
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= OUTBOX_BYTES
    }
}

pub(super) struct Channel {
    object: Object<Piece>,
    type_hash: u32,
    size: usize,
    /// By rank. There are none until one is needed.
    outboxes: Vec<Outbox>,
    held_bytes: usize,
}

impl Channel {
    #[track_caller]
    pub fn new(group: &Group, type_name: &'static str, receiver: Box<dyn Receiver>) -> Self {
        let type_hash = xxh3_64(type_name.as_bytes()) as u32;
        let object = group.register(Piece { receiver: Some(receiver), type_name, type_hash });
        Channel { object, type_hash, size: group.size(), outboxes: Vec::new(), held_bytes: 0 }
    }

    #[track_caller]
    #[inline]
    pub fn check_member(&self, to: usize) -> Result<()> {
        if to < self.size { Ok(()) } else { Err(no_member(to, self.size)) }
    }

    /// Sends the `bytes` of numbers that take `width` each.
    #[track_caller]
    #[inline]
    pub fn send_numbers(
        &mut self,
        to: usize,
        tag: usize,
        width: usize,
        bytes: &[u8],
    ) -> Result<()> {
        self.check_member(to)?;
        if bytes.len() >= LEAST_DIRECT_BYTES {
            return self.send_directly(to, tag, width, bytes);
        }
        let outbox = self.outbox(to, tag);
        outbox.bytes.extend_from_slice(bytes);
        outbox.count += bytes.len() / width;
        self.send_if_full(to);
        Ok(())
    }

    #[track_caller]
    fn send_directly(&mut self, to: usize, tag: usize, width: usize, bytes: &[u8]) -> Result<()> {
        for batch in bytes.chunks(DIRECT_BYTES) {
            self.send_batch(to, tag, batch.len() / width, batch)?;
        }
        Ok(())
    }

    #[track_caller]
    pub fn send_batch(&mut self, to: usize, tag: usize, count: usize, bytes: &[u8]) -> Result<()> {
        self.check_member(to)?;
        self.flush(to);
        self.deliver(to, tag, count, bytes);
        Ok(())
    }

    /// The outbox for items with `tag`. Call [`send_if_full`](Self::send_if_full) after adding some.
    #[track_caller]
    #[inline]
    pub fn outbox(&mut self, to: usize, tag: usize) -> &mut Outbox {
        if self.outboxes.get(to).is_none_or(|outbox| outbox.tag != tag) {
            self.open_outbox(to, tag);
        }
        &mut self.outboxes[to]
    }

    #[track_caller]
    fn open_outbox(&mut self, to: usize, tag: usize) {
        self.flush(to);
        self.outboxes.resize(self.size, Outbox::default());
        self.outboxes[to].tag = tag;
    }

    /// Sends the outbox for `to` if it is full, and all of them if they have grown too much.
    #[track_caller]
    #[inline]
    pub fn send_if_full(&mut self, to: usize) {
        let outbox = &self.outboxes[to];
        if outbox.is_full() || outbox.bytes.capacity() != outbox.held_bytes {
            self.make_room(to);
        }
    }

    #[track_caller]
    fn make_room(&mut self, to: usize) {
        let outbox = &mut self.outboxes[to];
        self.held_bytes += outbox.bytes.capacity() - outbox.held_bytes;
        outbox.held_bytes = outbox.bytes.capacity();
        if self.held_bytes > MOST_HELD_BYTES {
            self.flush_all();
        } else if outbox.is_full() {
            self.flush(to);
        }
    }

    #[track_caller]
    fn flush(&mut self, to: usize) {
        if let Some(outbox) = self.outboxes.get(to).filter(|outbox| outbox.count > 0) {
            self.deliver(to, outbox.tag, outbox.count, &outbox.bytes);
            self.outboxes[to].count = 0;
            self.outboxes[to].bytes.clear();
        }
    }

    /// Sends and frees all outboxes. Each member starts with another receiver.
    #[track_caller]
    fn flush_all(&mut self) {
        let (next, end) = (self.object.group().rank() + 1, self.outboxes.len());
        for to in (next..end).chain(0..next.min(end)) {
            self.flush(to);
            self.outboxes[to] = Outbox::default();
        }
        self.held_bytes = 0;
    }

    #[track_caller]
    fn deliver(&self, to: usize, tag: usize, count: usize, bytes: &[u8]) {
        if count == 0 {
            return;
        }
        let header = (self.type_hash, tag, count);
        if to == self.object.group().rank() {
            self.object.local_mut_unfenced().receive(to, header, bytes);
        } else {
            let receive =
                |piece: &mut Piece, header, bytes: &[u8]| piece.receive(caller(), header, bytes);
            self.object.slice_rmi(to, receive, header, bytes);
        }
    }

    #[track_caller]
    pub fn finish(mut self) -> Result<Box<dyn Receiver>> {
        let _operation = operation("Exchange::finish");
        self.flush_all();
        Ok(self.object.into_inner()?.receiver.expect("an exchange finishes once"))
    }

    #[track_caller]
    pub fn finish_all_or_none(mut self) -> Result<Box<dyn Receiver>> {
        let _operation = operation("Exchange::finish_all_or_none");
        self.flush_all();
        self.object.fence_all_or_none()?;
        Ok(self.object.local_mut().receiver.take().expect("an exchange finishes once"))
    }
}

#[cold]
#[track_caller]
fn no_member(to: usize, size: usize) -> Error {
    Error::misuse(format!("items were sent to rank {to}, in a group of {size}"))
}
