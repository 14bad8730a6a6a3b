//! A number for each slot, for an algorithm that updates all mirrors in every iteration. Unlike
//! `to_mirrors`, this keeps its memory from one update to the next.

use armi::{Group, Guard, GuardMut, Object, Result};
use bytemuck::Pod;
use pcontainers::graph::Topology;

use super::mirrors::others;

/// Small enough for a piece to be copied in and out of the transport while it is in the cache.
const PIECE_BYTES: usize = 128 << 10;

struct Piece<T> {
    values: Vec<T>,
    /// By rank, the first slot that mirrors its vertices.
    first_mirrors: Vec<usize>,
}

impl<T: Pod> Piece<T> {
    fn receive(&mut self, (rank, offset): (usize, usize), values: &[T]) {
        self.values[self.first_mirrors[rank] + offset..][..values.len()].copy_from_slice(values);
    }
}

pub(super) struct SlotValues<'a, T: 'static> {
    topology: &'a Topology,
    object: Object<Piece<T>>,
}

impl<'a, T: Pod> SlotValues<'a, T> {
    /// All zero. Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group, topology: &'a Topology) -> Self {
        let first_mirrors = (0..group.size()).map(|rank| topology.mirrors_of(rank).start).collect();
        let values = bytemuck::zeroed_vec(topology.ids().len());
        Self { topology, object: group.register(Piece { values, first_mirrors }) }
    }

    pub fn local(&self) -> Guard<'_, [T]> {
        Guard::map(self.object.local(), |piece| piece.values.as_slice())
    }

    fn local_mut(&self) -> GuardMut<'_, [T]> {
        GuardMut::map(self.object.local_mut(), |piece| piece.values.as_mut_slice())
    }

    /// Gives the owned slots the values `owned`, here and in all their mirrors. Collective.
    ///
    /// A member's next call may overwrite the mirrors here as soon as this location sends, polls or
    /// waits again.
    #[track_caller]
    pub fn publish(&self, owned: &[T]) -> Result<()> {
        let rank = self.object.rank();
        let per_piece = PIECE_BYTES / size_of::<T>();
        let mut gathered = Vec::new();
        for to in others(self.object.group()) {
            let (mirrored, mut offset) = (self.topology.mirrored_on(to), 0);
            for values in owned[..mirrored.leading()].chunks(per_piece) {
                self.object.slice_rmi(to, Piece::receive, (rank, offset), values);
                offset += values.len();
            }
            for slots in mirrored.others().chunks(per_piece) {
                gathered.clear();
                gathered.extend(slots.iter().map(|&slot| owned[slot as usize]));
                self.object.slice_rmi(to, Piece::receive, (rank, offset), &gathered);
                offset += slots.len();
            }
        }
        self.local_mut()[..owned.len()].copy_from_slice(owned);
        self.object.fence()
    }

    /// Collective.
    #[track_caller]
    pub fn finish(self) -> Result<()> {
        self.object.into_inner().map(drop)
    }
}
