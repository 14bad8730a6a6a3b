//! Finds the keys that have so many rows that one location must not get them all.

use std::collections::BTreeMap;

use armi::{Group, Result};

use super::entry::tag_of;
use crate::combine::joined;
use crate::random::draw;

/// A key is hot if its rows are more than a location's fair share divided by this.
const HOT_DIVISOR: usize = 8;
/// So few rows sink nobody.
const LEAST_HOT_ROWS: usize = 32;
/// A key that is just hot is then drawn 16 times, on average.
const DRAWS_PER_LOCATION: usize = 16 * HOT_DIVISOR;
const LEAST_DRAWS: usize = 1024;

/// Estimates of how many rows the keys have. They are the same on every member and in every run.
///
/// A key is known here by its tag alone. If another key has the same tag, it is treated as hot too,
/// which changes no result.
pub(crate) struct Sample {
    total: usize,
    rows_by_tag: BTreeMap<u32, usize>,
}

impl Sample {
    /// Collective. `hash` gives the hash of the key of one of this member's `rows`.
    #[track_caller]
    pub fn draw(group: &Group, rows: usize, hash: &mut dyn FnMut(usize) -> u64) -> Result<Self> {
        let total = group.all_reduce(rows, |a, b| a + b)?;
        let step = (total / (DRAWS_PER_LOCATION * group.size()).max(LEAST_DRAWS)).max(1);
        // Fixed places in each step could miss a key that comes at regular intervals.
        let place = |start| start + (draw(group.rank() as u64, start) % step as u64) as usize;
        let drawn = (0..rows).step_by(step).map(place).filter(|&row| row < rows);
        let tags = Vec::from_iter(drawn.map(|row| tag_of(hash(row))));
        let mut rows_by_tag = BTreeMap::new();
        for tag in group.all_reduce(tags, joined)? {
            *rows_by_tag.entry(tag).or_default() += step;
        }
        Ok(Sample { total, rows_by_tag })
    }

    /// The exact number of rows on all members.
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn rows_of(&self, tag: u32) -> usize {
        self.rows_by_tag.get(&tag).copied().unwrap_or(0)
    }

    /// The keys that are hot in an operation on `total` rows, in ascending order.
    pub fn hot_tags(&self, group: &Group, total: usize) -> Vec<u32> {
        let least = (total / (HOT_DIVISOR * group.size())).max(LEAST_HOT_ROWS);
        let hot = self.rows_by_tag.iter().filter(|&(_, &rows)| group.size() > 1 && rows >= least);
        hot.map(|(&tag, _)| tag).collect()
    }
}
