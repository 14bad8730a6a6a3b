//! Answers each left row's key with the right rows that match it.
//!
//! A member's left rows are cut into *segments*. The answers for a segment lie together, so that they
//! fit in the cache while its pairs are made, and can be freed then.
//!
//! The answers to one stream's keys in one segment come in one batch, in the order of the keys. An
//! answer is the number of rows and, unless that is 0, how far back in the batch they begin. They
//! follow if that is 0 too. So a segment gets the rows of a key once, however often it asks.

use std::cell::Cell;
use std::ops::Range;

use armi::{Batch, Exchange, Result};

use super::plan::Plan;
use super::{Join, Kind};
use crate::memory::{make_room, prefetch};
use crate::standard::by_key::arena::arenas;
use crate::standard::by_key::entry::{
    copy_of, entries, put_field, put_number, take_field, take_number,
};
use crate::standard::by_key::{Bucket, Grouped};

const LEAST_SEGMENT_ROWS: usize = 64 << 10;
const MOST_SEGMENTS: usize = 128;

#[derive(Default)]
pub(super) struct Fetched {
    /// They are taken out to be read, so that each can be freed.
    pub segments: Cell<Vec<Segment>>,
    /// In an outer join, the right rows in this member's buckets that nobody has asked for, as fields.
    pub unmatched: Vec<u8>,
    /// The tags of this member's keys with too many pairs, and their numbers of left and right rows.
    pub hot_keys: Vec<(u32, usize, usize)>,
}

/// The answers for a segment.
#[derive(Default)]
pub(super) struct Segment {
    answers: Vec<u8>,
    by_stream: Vec<Range<usize>>,
}

/// What a bucket remembers about one of its keys.
#[derive(Clone, Copy, Default)]
struct Demand {
    left_rows: usize,
    /// Where its rows last began, counting all bytes that the bucket has sent.
    sent_at: usize,
}

impl Join<'_> {
    /// How many of this member's left rows make a segment. A key's entry has its segment as its value.
    pub(super) fn segment_len(&self) -> usize {
        match self.kind {
            // `join_by_key` promises to fetch the matches of a key once.
            Kind::InOrder => self.left.len.max(1),
            _ => self.left.len.div_ceil(MOST_SEGMENTS).max(LEAST_SEGMENT_ROWS),
        }
    }

    /// Collective.
    #[track_caller]
    pub(super) fn fetch(
        &self,
        plan: &Plan,
        keys: Vec<Bucket>,
        rows: Vec<Bucket>,
    ) -> Result<Fetched> {
        let (buckets, streams) = (plan.buckets(), plan.buckets() * self.group.size());
        let receive = |(segments, buckets): &mut (Vec<Segment>, usize), batch: Batch<'_, u8>| {
            let Segment { answers, by_stream } = &mut segments[batch.tag() / *buckets];
            let stream = batch.sender() * *buckets + batch.tag() % *buckets;
            by_stream[stream] = answers.len()..answers.len() + batch.count();
            make_room(answers, batch.count());
            answers.extend_from_slice(&batch.items());
        };
        let segments = arenas(self.left.len.div_ceil(self.segment_len())).into_iter();
        let segments = segments.map(|answers| Segment { answers, by_stream: vec![0..0; streams] });
        let mut exchange = Exchange::new(self.group, (segments.collect(), buckets), receive);
        let (mut fetched, mut answers, mut expected) = (Fetched::default(), Vec::new(), 0);

        for (bucket, (keys, rows)) in keys.into_iter().zip(rows).enumerate() {
            let rows = Grouped::new(rows.entries(), expected, self.same);
            expected = rows.len() + rows.len() / 8;
            let (mut demands, mut sent) = (vec![Demand::default(); rows.len()], 0);
            // The member and the segment that `answers` are for.
            let mut asker = (0, 0);
            for (sender, keys) in keys.batches() {
                for mut key in entries(keys) {
                    let next = (sender, take_number(&mut key.value));
                    if next != asker {
                        exchange.send_batch(asker.0, asker.1 * buckets + bucket, &answers)?;
                        (asker, sent) = (next, sent + answers.len());
                        answers.clear();
                    }
                    match rows.find(key.tag, key.key) {
                        Some(key) => {
                            let matches = rows.values(key).take(self.kind.most_matches());
                            answer(&mut answers, sent, &mut demands[key], matches);
                        }
                        None => put_number(&mut answers, 0),
                    }
                }
            }
            exchange.send_batch(asker.0, asker.1 * buckets + bucket, &answers)?;
            answers.clear();
            fetched.note_demands(self.kind, plan, &rows, &demands);
        }
        fetched.segments.set(exchange.finish()?.0);
        Ok(fetched)
    }
}

impl Fetched {
    fn note_demands(&mut self, kind: Kind, plan: &Plan, rows: &Grouped<'_>, demands: &[Demand]) {
        for (key, &Demand { left_rows, .. }) in demands.iter().enumerate() {
            let matches = rows.values(key);
            if left_rows.saturating_mul(matches.len()) > plan.most_pairs() {
                self.hot_keys.push((rows.tag(key), left_rows, matches.len()));
            } else if left_rows == 0 && kind.keeps_right() {
                matches.for_each(|row| put_field(&mut self.unmatched, copy_of(row)));
            }
        }
    }
}

impl Segment {
    /// A reader for each stream.
    pub fn readers(&self) -> Vec<Reader<'_>> {
        let batches = self.by_stream.iter().map(|place| &self.answers[place.clone()]);
        batches.map(|answers| Reader { answers, rest: answers }).collect()
    }
}

/// Appends to a batch of `answers`, before which the bucket has `sent` bytes in other batches.
#[inline(always)]
fn answer<'a>(
    answers: &mut Vec<u8>,
    sent: usize,
    demand: &mut Demand,
    matches: impl ExactSizeIterator<Item = &'a [u8]>,
) {
    demand.left_rows += 1;
    put_number(answers, matches.len());
    if demand.sent_at > sent {
        return put_number(answers, sent + answers.len() - demand.sent_at);
    }
    put_number(answers, 0);
    demand.sent_at = sent + answers.len() - 1;
    matches.for_each(|row| put_field(answers, copy_of(row)));
}

pub(super) struct Reader<'a> {
    answers: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Calls `each` on the rows of the next answer, and says whether there were any.
    #[inline(always)]
    pub fn next(&mut self, mut each: impl FnMut(&'a [u8])) -> bool {
        // The processor does not read ahead in hundreds of streams by itself.
        self.rest.get(128).into_iter().for_each(prefetch);
        let count = take_number(&mut self.rest);
        if count == 0 {
            return false;
        }
        let here = self.answers.len() - self.rest.len();
        let mut earlier;
        let rows = match take_number(&mut self.rest) {
            0 => &mut self.rest,
            back => {
                earlier = &self.answers[here - back + 1..];
                &mut earlier
            }
        };
        for _ in 0..count {
            each(take_field(rows));
        }
        true
    }
}
