//! Compressed rows of neighbours.

use std::ops::Range;

use super::Slot;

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
    /// Sorts `[row, neighbour]` pairs into rows, and returns for each position which of the pairs
    /// went there.
    pub(super) fn sort(slots: usize, arcs: Vec<[Slot; 2]>) -> (Self, impl Iterator<Item = usize>) {
        let mut starts = vec![0_u32; slots + 1];
        arcs.iter().for_each(|&[row, _]| starts[row as usize + 1] += 1);
        (0..slots).for_each(|row| starts[row + 1] += starts[row]);

        let (mut ends, mut sorted) = (starts.clone(), vec![0_u64; arcs.len()]);
        for (arrival, [row, neighbor]) in arcs.into_iter().enumerate() {
            let end = &mut ends[row as usize];
            sorted[*end as usize] = u64::from(neighbor) << 32 | arrival as u64;
            *end += 1;
        }
        starts.windows(2).for_each(|row| sorted[row[0] as usize..row[1] as usize].sort_unstable());

        let neighbors = sorted.iter().map(|&arc| (arc >> 32) as Slot).collect();
        (Self { starts, neighbors }, sorted.into_iter().map(|arc| arc as u32 as usize))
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
