//! Sends every line to the location that is to sort it.
//!
//! Lines are ordered by their bytes, then by rank, then by position. No two are equal in that order,
//! so equal lines are divided like any others. The locations' samples are cut into equal shares, and
//! the first sample of each share is where a location's lines begin.

use std::cmp::Ordering;

use armi::{Exchange, Group, Plain, Result};
use pcontainers::io::LineBuffer;
use serde::{Deserialize, Serialize};

use super::sample::sorted_sample;
use super::splitters::Splitters;
use super::write_buffer::WriteBuffer;
use crate::sort::cuts_by;

/// For each location. Shares then differ by a percent or two.
const SAMPLES: usize = 4096;

#[derive(Serialize, Deserialize)]
struct Boundary {
    line: Plain<u8>,
    rank: usize,
    position: usize,
}

impl Boundary {
    fn compare(a: &Self, b: &Self) -> Ordering {
        (&a.line.0, a.rank, a.position).cmp(&(&b.line.0, b.rank, b.position))
    }
}

/// Collective. Replaces `lines`, so that none is greater than one that a higher rank gets.
#[track_caller]
pub(super) fn distribute(group: &Group, lines: &mut LineBuffer) -> Result<()> {
    let routes = Routes::new(group.rank(), &boundaries(group, lines)?);
    let mut exchange =
        Exchange::new(group, LineBuffer::new(), |inbox, text| inbox.push_text(&text.items()));
    // Only a resilient run goes on after an error here, so only there is a copy worth its memory.
    let leaving = if group.is_resilient() { lines.clone() } else { std::mem::take(lines) };
    let mut own = send_lines(group, &mut exchange, &routes, leaving)?;
    own.append(exchange.finish_all_or_none()?);
    *lines = own;
    Ok(())
}

/// Sends the lines that belong elsewhere, and returns the others.
#[track_caller]
fn send_lines(
    group: &Group,
    exchange: &mut Exchange<u8, LineBuffer>,
    routes: &Routes,
    lines: LineBuffer,
) -> Result<LineBuffer> {
    // A batch is a whole block, so that no line is cut.
    let mut send = |to: usize, block: Vec<u8>| exchange.send_batch(to, 0, &block);
    let mut outboxes = vec![WriteBuffer::new(); group.size()];
    let (mut placed, mut before) = (Vec::new(), 0);
    for block in lines.into_blocks() {
        routes.splitters.place(&block, &mut placed);
        for (span, bucket) in placed.drain(..) {
            outboxes[routes.destination(bucket, before + span.start)].push(&block, span);
        }
        before += block.len();
        // What arrives takes the memory of the block that is freed here.
        drop(block);
        for (to, outbox) in outboxes.iter_mut().enumerate().filter(|&(to, _)| to != group.rank()) {
            outbox.drain_full_blocks().try_for_each(|block| send(to, block))?;
        }
        group.poll()?;
    }
    let own = outboxes[group.rank()].take();
    for (to, outbox) in outboxes.iter_mut().enumerate() {
        outbox.take().into_blocks().into_iter().try_for_each(|block| send(to, block))?;
    }
    Ok(own)
}

/// Collective. Where the lines of ranks 1, 2 and so on begin. There are none if nobody has lines.
#[track_caller]
fn boundaries(group: &Group, lines: &LineBuffer) -> Result<Vec<Boundary>> {
    let (rank, size) = (group.rank(), group.size());
    let bytes = group.all_reduce(lines.byte_len(), |a, b| a + b)?;
    // Everyone gets a few samples of each location, which must stay small beside its own share.
    let longest = (bytes / (16 * size * size)).max(1 << 10);
    let samples = sorted_sample(lines, (bytes / (SAMPLES * size)).max(1), longest, rank as u64);
    let total = group.all_reduce(samples.len(), |a, b| a + b)?;
    let starts: Vec<usize> = (1..size).map(|share| total * share / size).collect();
    let copy = |index: usize| Plain(samples[index].line.to_vec());
    let compare_to = |index: usize, line: &Plain<u8>| samples[index].line.cmp(&line.0);
    let cuts = cuts_by(group, samples.len(), &starts, copy, compare_to, |a, b| a.0.cmp(&b.0))?;

    // The first sample after a cut is the least of those that follow it on each location.
    let candidates = cuts.into_iter().map(|cut| {
        samples.get(cut).map(|first| Boundary { line: copy(cut), rank, position: first.position })
    });
    let least = |a: Vec<Option<Boundary>>, b: Vec<_>| {
        a.into_iter()
            .zip(b)
            .map(|(a, b)| a.into_iter().chain(b).min_by(Boundary::compare))
            .collect()
    };
    let firsts = group.reduce(0, candidates.collect(), least)?;
    Ok(group.broadcast(0, firsts)?.into_iter().flatten().collect())
}

struct Routes {
    rank: usize,
    splitters: Splitters,
    /// For each bucket, how many boundaries lie in those before it.
    boundaries_before: Vec<usize>,
    /// The rank and position of each boundary.
    ties: Vec<(usize, usize)>,
}

impl Routes {
    fn new(rank: usize, boundaries: &[Boundary]) -> Self {
        let splitters = Splitters::new(boundaries.iter().map(|boundary| &boundary.line.0[..]));
        let buckets: Vec<_> = boundaries.iter().map(|b| splitters.bucket(&b.line.0)).collect();
        let before = |bucket| buckets.partition_point(|&other| other < bucket);
        let boundaries_before = (0..=splitters.buckets()).map(before).collect();
        let ties = boundaries.iter().map(|boundary| (boundary.rank, boundary.position)).collect();
        Routes { rank, splitters, boundaries_before, ties }
    }

    #[inline]
    fn destination(&self, bucket: usize, position: usize) -> usize {
        let (first, end) = (self.boundaries_before[bucket], self.boundaries_before[bucket + 1]);
        first + self.ties[first..end].partition_point(|&tie| tie <= (self.rank, position))
    }
}
