//! Sends packed bytes to buckets, of which each member has the same number.

use std::ops::Range;
use std::rc::Rc;

use armi::{Batch, Exchange, Group, Result, fail};

use super::arena::arenas;
use super::entry::{Entry, entries_of, put_entry, tag_of};
use crate::memory::{make_room, prefetch};

/// A bucket with this many rows fits in the cache, together with its hash table.
const ROWS_PER_BUCKET: usize = 8 << 10;
/// Writing to more places at once costs more than small buckets save.
const MOST_STREAMS: usize = 512;
/// What the unfinished batches of all streams may take together.
const BUFFER_BYTES: usize = 4 << 20;
/// So many buckets share one allocation.
const BUCKETS_PER_ARENA: usize = 16;

/// A *stream* is what this member sends to one bucket of one member. It keeps its order.
pub(crate) struct Shuffle {
    exchange: Exchange<u8, Inbox>,
    streams: Vec<Vec<u8>>,
    buckets: usize,
    batch_bytes: usize,
}

/// The sender of a batch, and its place in an arena.
type Received = (usize, Range<usize>);

struct Inbox {
    arenas: Vec<Vec<u8>>,
    by_bucket: Vec<Vec<Received>>,
}

/// The batches that have come to one bucket. Drop the buckets in their order, to free memory early.
#[derive(Default)]
pub(crate) struct Bucket {
    arena: Rc<Vec<u8>>,
    batches: Vec<Received>,
}

impl Shuffle {
    /// Collective. For up to one entry for each of `items`.
    #[track_caller]
    pub fn for_items(group: &Group, items: &impl Iterator) -> Result<Self> {
        Self::for_rows(group, items.size_hint().1.unwrap_or(usize::MAX))
    }

    #[track_caller]
    fn for_rows(group: &Group, rows: usize) -> Result<Self> {
        let total = group.all_reduce(rows, usize::saturating_add)?;
        Ok(Self::new(group, Self::buckets_for(group, total)))
    }

    /// How many buckets each member needs if all together send `total` entries.
    pub fn buckets_for(group: &Group, total: usize) -> usize {
        ((total / ROWS_PER_BUCKET).min(MOST_STREAMS) / group.size()).max(1)
    }

    /// Collective. With one bucket for each member, a stream's number is its receiver's rank.
    #[track_caller]
    pub fn new(group: &Group, buckets: usize) -> Self {
        let receive = |inbox: &mut Inbox, batch: Batch<'_, u8>| {
            let arena = &mut inbox.arenas[batch.tag() / BUCKETS_PER_ARENA];
            let place = arena.len()..arena.len() + batch.count();
            inbox.by_bucket[batch.tag()].push((batch.sender(), place));
            make_room(arena, batch.count());
            arena.extend_from_slice(&batch.items());
        };
        let arenas = arenas(buckets.div_ceil(BUCKETS_PER_ARENA));
        let inbox = Inbox { arenas, by_bucket: vec![Vec::new(); buckets] };
        let streams = group.size() * buckets;
        Shuffle {
            exchange: Exchange::new(group, inbox, receive),
            streams: vec![Vec::new(); streams],
            buckets,
            batch_bytes: (BUFFER_BYTES / streams).clamp(1 << 10, 64 << 10),
        }
    }

    /// Sends an entry to the bucket of its key, and returns the stream. The bucket is on the member
    /// that `hash_owner` names.
    #[inline(always)]
    pub fn send(
        &mut self,
        hash: u64,
        key: impl FnOnce(&mut Vec<u8>),
        value: impl FnOnce(&mut Vec<u8>),
    ) -> usize {
        let stream = ((u128::from(hash) * self.streams.len() as u128) >> 64) as usize;
        self.write(stream, |bytes| put_entry(bytes, tag_of(hash), key, value));
        stream
    }

    /// What `write` appends arrives in one batch.
    #[inline(always)]
    pub fn write(&mut self, stream: usize, write: impl FnOnce(&mut Vec<u8>)) {
        let bytes = &mut self.streams[stream];
        write(bytes);
        if bytes.len() >= self.batch_bytes {
            self.flush(stream);
        } else if let Some(ahead) = bytes.spare_capacity_mut().get(64) {
            // The processor does not look ahead in hundreds of streams by itself.
            prefetch(ahead);
        }
    }

    #[inline(never)]
    fn flush(&mut self, stream: usize) {
        let bytes = &mut self.streams[stream];
        let sent = self.exchange.send_batch(stream / self.buckets, stream % self.buckets, bytes);
        sent.unwrap_or_else(|error| fail(error));
        bytes.clear();
    }

    /// Collective. This member's buckets.
    #[track_caller]
    pub fn finish(mut self) -> Result<Vec<Bucket>> {
        for stream in 0..self.streams.len() {
            self.flush(stream);
        }
        let Inbox { arenas, by_bucket } = self.exchange.finish()?;
        let arenas = Vec::from_iter(arenas.into_iter().map(Rc::new));
        let bucket = |(number, mut batches): (usize, Vec<Received>)| {
            // The order of arrival differs from run to run. This one does not.
            batches.sort_by_key(|&(sender, _)| sender);
            Bucket { arena: arenas[number / BUCKETS_PER_ARENA].clone(), batches }
        };
        Ok(by_bucket.into_iter().enumerate().map(bucket).collect())
    }
}

impl Bucket {
    /// With their senders: by sender, and then in the order in which they were sent.
    pub fn batches(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.batches.iter().map(|(sender, place)| (*sender, &self.arena[place.clone()]))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        entries_of(self.batches().map(|(_, batch)| batch))
    }
}
