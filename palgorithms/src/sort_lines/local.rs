//! Sorts one location's lines.
//!
//! Sorting pointers to the lines would miss the cache at every look at one. So the lines themselves
//! are dealt into buckets, again if need be, until a bucket fits in the cache.

use pcontainers::io::LineBuffer;

use super::in_cache::InCache;
use super::sample::sorted_sample;
use super::splitters::Splitters;
use crate::workers::Workers;

/// What a bucket is meant to hold. The largest come out a few times that.
const BUCKET_BYTES: usize = InCache::MOST_BYTES / 4;
const MOST_SPLITTERS: usize = 511;
const SAMPLES_A_BUCKET: usize = 8;

pub(super) fn sort(lines: LineBuffer, workers: &Workers) -> LineBuffer {
    let mut sorted = LineBuffer::new();
    if workers.count() == 1 || lines.byte_len() <= InCache::MOST_BYTES {
        sort_into(&mut sorted, lines, &mut InCache::default());
        return sorted;
    }
    let parts = workers.map(deal(lines), |bucket| {
        let mut part = LineBuffer::new();
        bucket.sort_into(&mut part, &mut InCache::default());
        part
    });
    parts.into_iter().for_each(|part| sorted.append(part));
    sorted
}

fn sort_into(sorted: &mut LineBuffer, lines: LineBuffer, in_cache: &mut InCache) {
    if lines.byte_len() <= InCache::MOST_BYTES {
        return in_cache.sort_into(sorted, lines);
    }
    // The splitters are among the lines and go to buckets of their own, so every other is smaller.
    for bucket in deal(lines) {
        bucket.sort_into(sorted, in_cache);
    }
}

struct Bucket {
    lines: LineBuffer,
    all_equal: bool,
}

impl Bucket {
    fn sort_into(self, sorted: &mut LineBuffer, in_cache: &mut InCache) {
        match self.all_equal {
            true => sorted.append(self.lines),
            false => sort_into(sorted, self.lines, in_cache),
        }
    }
}

fn deal(lines: LineBuffer) -> impl Iterator<Item = Bucket> {
    let bytes = lines.byte_len();
    let parts = (bytes / BUCKET_BYTES).clamp(2, MOST_SPLITTERS + 1);
    let samples = sorted_sample(&lines, bytes / (parts * SAMPLES_A_BUCKET), bytes, bytes as u64);
    let splitters =
        Splitters::new((1..parts).map(|part| samples[samples.len() * part / parts].line));

    let mut buckets = vec![LineBuffer::new(); splitters.buckets()];
    let mut placed = Vec::new();
    for block in lines.into_blocks() {
        // In a loop of their own the searches overlap, with no mispredicted copy between them.
        placed.clear();
        placed.extend(LineBuffer::split(&block).map(|line| (line.len(), splitters.bucket(line))));
        let mut start = 0;
        for &(len, bucket) in &placed {
            buckets[bucket].push(&block[start..start + len]);
            start += len + 1;
        }
    }
    let bucket =
        |(number, lines)| Bucket { lines, all_equal: Splitters::holds_equal_lines(number) };
    buckets.into_iter().enumerate().map(bucket)
}
