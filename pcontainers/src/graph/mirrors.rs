//! Agreeing on which vertices each location mirrors.

use std::ops::Range;

use armi::{Group, Plain, Result};

use super::Slot;

/// Where a vertex is owned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Home {
    pub(super) rank: u32,
    pub(super) slot: Slot,
}

impl Home {
    /// The owner's rank.
    #[inline]
    pub fn rank(self) -> usize {
        self.rank as usize
    }

    /// The vertex's slot on its owner.
    #[inline]
    pub fn slot(self) -> Slot {
        self.slot
    }
}

/// The slots of this location's vertices that one other location mirrors, in the order in which that location
/// keeps its mirrors. Its methods are local.
///
/// Vertices of high degree have the first slots, and are mirrored almost everywhere. So the other location
/// mirrors an unbroken run of slots from 0 on, as long as it needs at least half of that run. The values of the
/// run can then be sent with a plain copy.
#[derive(Debug, Default)]
pub struct Mirrored {
    leading: usize,
    others: Vec<Slot>,
}

impl Mirrored {
    fn covering(mut needed: Vec<Slot>) -> Self {
        needed.sort_unstable();
        let is_dense_up_to = |(position, &slot): (usize, &Slot)| 2 * (position + 1) > slot as usize;
        let Some(last) = needed.iter().enumerate().rposition(is_dense_up_to) else {
            return Self { leading: 0, others: needed };
        };
        Self { leading: needed[last] as usize + 1, others: needed[last + 1..].to_vec() }
    }

    /// Returns the length of the unbroken run: all the slots `0..leading()` are mirrored, and they come first.
    pub fn leading(&self) -> usize {
        self.leading
    }

    /// Returns the mirrored slots that follow the [leading](Self::leading) run, in ascending order.
    pub fn others(&self) -> &[Slot] {
        &self.others
    }

    /// All the slots.
    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        (0..self.leading as Slot).chain(self.others.iter().copied())
    }
}

/// All by rank.
pub(super) struct Mirrors {
    rank: usize,
    /// The first slot here that mirrors one of its vertices; and then the number of slots.
    starts: Vec<usize>,
    /// Its slots that are mirrored here.
    here: Vec<Mirrored>,
    /// The slots here that it mirrors.
    pub there: Vec<Mirrored>,
}

impl Mirrors {
    /// Finds mirrors for the slots that are `wanted` of each other rank, and perhaps a few more, and
    /// appends their ids to the owned ones in `ids`. Collective.
    #[track_caller]
    pub fn negotiate(
        group: &Group,
        ids: &mut Vec<u64>,
        mut wanted: Vec<Vec<Slot>>,
    ) -> Result<Self> {
        wanted[group.rank()].clear();
        let asked = group.all_to_all(wanted.into_iter().map(Plain).collect())?;
        let there = Vec::from_iter(asked.into_iter().map(|Plain(asked)| Mirrored::covering(asked)));
        let grant = |mirrored: &Mirrored| {
            let ids: Vec<u64> = mirrored.iter().map(|slot| ids[slot as usize]).collect();
            (mirrored.leading, Plain(mirrored.others.clone()), Plain(ids))
        };
        let granted = group.all_to_all(there.iter().map(grant).collect())?;

        let (mut starts, mut here) = (vec![ids.len()], Vec::new());
        for (leading, Plain(others), Plain(mirror_ids)) in granted {
            ids.extend(mirror_ids);
            starts.push(ids.len());
            here.push(Mirrored { leading, others });
        }
        Ok(Self { rank: group.rank(), starts, here, there })
    }

    /// The slot here of a vertex that is owned or mirrored here.
    pub fn slot(&self, home: Home) -> Slot {
        if home.rank() == self.rank {
            return home.slot;
        }
        let Mirrored { leading, others } = &self.here[home.rank()];
        let position = match home.slot as usize {
            slot if slot < *leading => slot,
            _ => leading + others.partition_point(|&other| other < home.slot),
        };
        (self.starts[home.rank()] + position) as Slot
    }

    pub fn of_rank(&self, rank: usize) -> Range<usize> {
        self.starts[rank]..self.starts[rank + 1]
    }

    /// A search among the ranks stays in the cache, which a table of all mirrors would not.
    #[inline]
    pub fn home(&self, mirror: Slot) -> Home {
        let rank = self.starts.partition_point(|&start| start <= mirror as usize) - 1;
        let (position, Mirrored { leading, others }) =
            (mirror as usize - self.starts[rank], &self.here[rank]);
        let slot = position.checked_sub(*leading).map_or(position as Slot, |other| others[other]);
        Home { rank: rank as u32, slot }
    }
}
