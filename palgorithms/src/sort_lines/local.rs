//! Sorts one location's lines.
//!
//! Sorting pointers to the lines would miss the cache at every look at one. So the lines themselves
//! are dealt into buckets, again if need be, until a bucket fits in the cache.

use pcontainers::io::LineBuffer;

use super::in_cache::InCache;
use super::sample::sorted_sample;
use super::splitters::Splitters;
use super::write_buffer::WriteBuffer;
use crate::workers::Workers;

/// What a bucket is meant to hold. The largest come out a few times that.
const BUCKET_BYTES: usize = InCache::MOST_BYTES / 4;
const MOST_SPLITTERS: usize = 511;
const SAMPLES_A_BUCKET: usize = 8;

pub(super) fn sort(lines: LineBuffer, workers: &Workers) -> LineBuffer {
    let sort_one = |bucket: Bucket| {
        let mut sorted = WriteBuffer::new();
        bucket.sort_into(&mut sorted, &mut InCache::default());
        sorted.take()
    };
    if workers.count() == 1 || lines.byte_len() <= InCache::MOST_BYTES {
        return sort_one(Bucket { lines, all_equal: false });
    }
    let mut sorted = LineBuffer::new();
    workers.map(deal(lines), sort_one).into_iter().for_each(|part| sorted.append(part));
    sorted
}

struct Bucket {
    lines: LineBuffer,
    all_equal: bool,
}

impl Bucket {
    fn sort_into(self, sorted: &mut WriteBuffer, in_cache: &mut InCache) {
        let Bucket { lines, all_equal } = self;
        if all_equal {
            lines.into_blocks().into_iter().for_each(|text| sorted.push_text(&text));
        } else if lines.byte_len() <= InCache::MOST_BYTES {
            in_cache.sort_into(sorted, lines);
        } else {
            // The splitters are among the lines and get buckets of their own, so all others shrink.
            deal(lines).into_iter().for_each(|bucket| bucket.sort_into(sorted, in_cache));
        }
    }
}

fn deal(lines: LineBuffer) -> Vec<Bucket> {
    let bytes = lines.byte_len();
    let parts = (bytes / BUCKET_BYTES).clamp(2, MOST_SPLITTERS + 1);
    let samples = sorted_sample(&lines, bytes / (parts * SAMPLES_A_BUCKET), bytes, bytes as u64);
    let splitters =
        Splitters::new((1..parts).map(|part| samples[samples.len() * part / parts].line));

    let mut buckets = vec![WriteBuffer::new(); splitters.buckets()];
    let mut placed = Vec::new();
    for block in lines.into_blocks() {
        splitters.place(&block, &mut placed);
        for (span, bucket) in placed.drain(..) {
            buckets[bucket].push(&block, span);
        }
    }
    let bucket = |(number, buffer): (usize, &mut WriteBuffer)| Bucket {
        lines: buffer.take(),
        all_equal: Splitters::holds_equal_lines(number),
    };
    buckets.iter_mut().enumerate().map(bucket).collect()
}
