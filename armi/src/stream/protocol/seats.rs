//! A stream numbers its back ends depth first, so those of any subtree have a range of *seats*, and
//! what is known of thousands of them usually fits in one range.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub type Seat = u32;

/// A set of seats, as ascending ranges that do not touch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seats(Vec<Range<Seat>>);

impl Seats {
    pub fn ranges(&self) -> impl Iterator<Item = Range<Seat>> {
        self.0.iter().cloned()
    }

    pub fn first(&self) -> Option<Seat> {
        self.0.first().map(|range| range.start)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that are not in the set, among the first `count`.
    pub fn complement(&self, count: Seat) -> Self {
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([count]);
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }
}

impl FromIterator<Range<Seat>> for Seats {
    fn from_iter<I: IntoIterator<Item = Range<Seat>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(ranges)
    }
}

impl From<Range<Seat>> for Seats {
    fn from(range: Range<Seat>) -> Self {
        std::iter::once(range).collect()
    }
}

/// A count that only grows, for each seat of a range. Equal neighbours share an entry.
pub struct Counts {
    /// By the first seat that has the count.
    steps: BTreeMap<Seat, u64>,
    end: Seat,
}

impl Counts {
    pub fn zero(seats: Range<Seat>) -> Self {
        Self { steps: seats.clone().take(1).map(|first| (first, 0)).collect(), end: seats.end }
    }

    pub fn get(&self, seat: Seat) -> u64 {
        *self.steps.range(..=seat).next_back().expect("a seat in range").1
    }

    pub fn all_reach(&self, count: u64) -> bool {
        self.steps.values().all(|own| *own >= count)
    }

    /// Cuts a range, which is not empty, into parts of one count each.
    pub fn within(&self, seats: Range<Seat>) -> Vec<(Range<Seat>, u64)> {
        let mut parts = vec![(seats.clone(), self.get(seats.start))];
        for (&start, &count) in self.steps.range(seats.start + 1..seats.end) {
            let last = parts.len() - 1;
            parts[last].0.end = start;
            parts.push((start..seats.end, count));
        }
        parts
    }

    /// Makes the count of each of these seats at least `count`.
    pub fn raise(&mut self, seats: Range<Seat>, count: u64) {
        let after = (seats.end < self.end).then(|| (seats.end, self.get(seats.end)));
        let raised = self.within(seats).into_iter().map(|(part, own)| (part.start, own.max(count)));
        for (start, count) in raised.chain(after) {
            if self.steps.range(..start).next_back().is_some_and(|(_, before)| *before == count) {
                self.steps.remove(&start);
            } else {
                self.steps.insert(start, count);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn counts_match_an_array_in_the_fewest_steps(
            raises in prop::collection::vec((3u32..20, 1u32..8, 0u64..5), 0..20)
        ) {
            let (mut counts, mut model) = (Counts::zero(3..20), vec![0; 17]);
            for (start, length, count) in raises {
                let seats = start..(start + length).min(20);
                counts.raise(seats.clone(), count);
                seats.for_each(|seat| model[seat as usize - 3] = count.max(model[seat as usize - 3]));
                prop_assert_eq!(&(3..20).map(|seat| counts.get(seat)).collect::<Vec<_>>(), &model);
                prop_assert_eq!(counts.steps.len(), model.chunk_by(|a, b| a == b).count());
            }
        }
    }
}
