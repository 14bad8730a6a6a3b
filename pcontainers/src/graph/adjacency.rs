//! Compressed rows of neighbours.

use std::ops::Range;

use armi::{Group, Result};

use super::Slot;
use crate::census::sums;

/// A row of neighbours for each slot of a [`Topology`](super::Topology), in ascending order. Its
/// methods are local.
///
/// The row of an owned vertex is whole, and that of a mirror is empty, except that a hub has a part
/// of its row on every location.
#[derive(Debug)]
pub struct Adjacency {
    starts: Vec<u32>,
    neighbors: Vec<Slot>,
}

impl Adjacency {
    pub(super) fn new(starts: Vec<u32>, neighbors: Vec<Slot>) -> Self {
        Self { starts, neighbors }
    }

    /// The length of the whole row of each of the `owned` slots. Collective.
    #[track_caller]
    pub(super) fn whole_lengths(
        &self,
        group: &Group,
        owned: usize,
        hubs: &[Slot],
    ) -> Result<Vec<usize>> {
        let mut lengths = Vec::from_iter(self.rows().take(owned).map(<[Slot]>::len));
        if !hubs.is_empty() {
            let parts = Vec::from_iter(hubs.iter().map(|&hub| self.row(hub).len()));
            for (&hub, sum) in hubs.iter().zip(sums(group, parts)?) {
                if let Some(length) = lengths.get_mut(hub as usize) {
                    *length = sum;
                }
            }
        }
        Ok(lengths)
    }

    /// For each slot, the neighbours that are in either of its rows. `None` if those are 2^32 or more.
    pub(super) fn union(&self, other: &Self) -> Option<Self> {
        let mut starts = Vec::from([0]);
        let mut neighbors = Vec::with_capacity(self.len() + other.len());
        for (mut a, mut b) in self.rows().zip(other.rows()) {
            while let (Some(&x), Some(&y)) = (a.first(), b.first()) {
                neighbors.push(x.min(y));
                (a, b) = (&a[usize::from(x <= y)..], &b[usize::from(y <= x)..]);
            }
            neighbors.extend(a.iter().chain(b));
            starts.push(neighbors.len().try_into().ok()?);
        }
        Some(Self { starts, neighbors })
    }

    /// Whether `neighbor` is in the part of the row of `slot` that is here.
    #[inline]
    pub fn contains(&self, slot: Slot, neighbor: Slot) -> bool {
        self.row(slot).binary_search(&neighbor).is_ok()
    }

    /// The number of arcs on this location.
    pub fn len(&self) -> usize {
        self.neighbors.len()
    }

    /// Whether this location has no arc.
    pub fn is_empty(&self) -> bool {
        self.neighbors.is_empty()
    }

    /// The neighbours of `slot`.
    #[inline]
    pub fn row(&self, slot: Slot) -> &[Slot] {
        &self.neighbors[self.positions(slot)]
    }

    /// The rows of all slots in turn.
    #[inline]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Slot]> {
        self.starts.windows(2).map(|row| &self.neighbors[row[0] as usize..row[1] as usize])
    }

    /// Where the row of `slot` lies among all arcs, for data kept beside them.
    #[inline]
    pub fn positions(&self, slot: Slot) -> Range<usize> {
        self.starts[slot as usize] as usize..self.starts[slot as usize + 1] as usize
    }
}
