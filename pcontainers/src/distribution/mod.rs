//! Which location holds which index.

mod arithmetic;
mod recipe;
mod table;
mod walk;

use std::ops::Range;
use std::sync::Arc;

use armi::{Error, Result};
use serde::{Deserialize, Serialize};

use arithmetic::{Balanced, Dealt};
use table::Table;

/// Keeps a walk over the ranks of a distribution that came from a file short.
const MAX_LOCATIONS: usize = 1 << 24;

/// Which location holds each of the indices `0..len`.
///
/// A location keeps its elements in the order of their indices. This is a plain value, cheap to
/// clone: none of its methods communicates.
///
/// ```
/// use pcontainers::Distribution;
///
/// let dealt = Distribution::block_cyclic(10, 2, 3)?;
/// assert_eq!(dealt.indices(1).collect::<Vec<_>>(), [3, 4, 5, 9]);
/// assert_eq!(dealt.place(9).map(|place| (place.owner, place.offset)), Some((1, 3)));
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "recipe::Recipe", try_from = "recipe::Recipe")]
pub struct Distribution {
    len: usize,
    locations: usize,
    layout: Layout,
}

#[derive(Clone, PartialEq, Eq)]
enum Layout {
    Balanced(Balanced),
    Dealt(Dealt),
    Table(Arc<Table>),
}

/// Where an element lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The rank that holds it.
    pub owner: usize,
    /// Its position among that rank's elements.
    pub offset: usize,
}

impl Distribution {
    /// One block for each location, in rank order. The first `len % locations` are longer by one.
    ///
    /// # Panics
    /// If `locations` is not from 1 to 2^24.
    #[track_caller]
    pub fn block(len: usize, locations: usize) -> Self {
        assert_locations(locations);
        Distribution { len, locations, layout: Layout::Balanced(Balanced::new(len, locations)) }
    }

    /// Index `i` lives on rank `i % locations`.
    ///
    /// # Panics
    /// If `locations` is not from 1 to 2^24.
    #[track_caller]
    pub fn cyclic(len: usize, locations: usize) -> Self {
        assert_locations(locations);
        Distribution { len, locations, layout: Layout::Dealt(Dealt::new(1, locations)) }
    }

    /// Blocks of `block` indices, dealt in turn: index `i` lives on rank `i / block % locations`.
    #[track_caller]
    pub fn block_cyclic(len: usize, locations: usize, block: usize) -> Result<Self> {
        check_locations(locations)?;
        if block == 0 {
            return Err(Error::misuse("a block of a distribution needs at least one element"));
        }
        Ok(Distribution { len, locations, layout: Layout::Dealt(Dealt::new(block, locations)) })
    }

    /// One block for each location, in rank order: rank `r` holds `counts[r]` elements.
    #[track_caller]
    pub fn from_counts(counts: &[usize]) -> Result<Self> {
        Self::from_runs(counts.len(), counts.iter().copied().enumerate())
    }

    /// Collective: one block for each member, of the `count` that it gives.
    #[track_caller]
    pub(crate) fn joined(group: &armi::Group, count: usize) -> Result<Self> {
        Self::from_counts(&group.all_gather(count)?)
    }

    /// Index `i` lives on rank `owner(i)`. It is called once for each index, and the result takes
    /// memory for each change of owner, on every location.
    #[track_caller]
    pub fn from_fn(
        len: usize,
        locations: usize,
        mut owner: impl FnMut(usize) -> usize,
    ) -> Result<Self> {
        Self::from_runs(locations, (0..len).map(|index| (owner(index), 1)))
    }

    /// Runs of consecutive indices from 0 on, each given as `(owner, length)`.
    #[track_caller]
    pub fn from_runs(
        locations: usize,
        runs: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self> {
        check_locations(locations)?;
        let Some(table) = Table::new(runs) else {
            return Err(Error::misuse("the lengths of a distribution's runs overflow"));
        };
        if let Some(run) = table.runs().iter().find(|run| run.owner >= locations) {
            return Err(Error::misuse(format!(
                "index {} is given to rank {}, but there are {locations} locations",
                run.start, run.owner
            )));
        }
        let len = table.len();
        let balanced = Self::block(len, locations);
        let runs = table.runs().iter().map(|run| (run.owner, run.start..run.start + run.len));
        if runs.eq(balanced.runs(0..len).map(|(place, indices)| (place.owner, indices))) {
            return Ok(balanced);
        }
        Ok(Distribution { len, locations, layout: Layout::Table(Arc::new(table)) })
    }

    /// How many indices there are in all.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no indices.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many locations share them.
    pub fn locations(&self) -> usize {
        self.locations
    }

    /// Where `index` lives, or `None` if it is out of bounds.
    #[inline(always)]
    pub fn place(&self, index: usize) -> Option<Place> {
        (index < self.len).then(|| match &self.layout {
            Layout::Balanced(balanced) => balanced.place(index),
            Layout::Dealt(dealt) => dealt.place(index),
            Layout::Table(table) => table.place(index),
        })
    }

    /// How many elements `rank` holds.
    pub fn local_len(&self, rank: usize) -> usize {
        self.count_below(rank, self.len)
    }

    /// How many of the indices below `index` are on `rank`.
    pub fn count_below(&self, rank: usize, index: usize) -> usize {
        if rank >= self.locations {
            return 0;
        }
        let index = index.min(self.len);
        match &self.layout {
            Layout::Balanced(balanced) => {
                let start = balanced.start(rank);
                index.clamp(start, balanced.start(rank + 1)) - start
            }
            Layout::Dealt(dealt) => dealt.count_below(rank, index),
            Layout::Table(table) => table.count_below(rank, index),
        }
    }

    /// Whether each location holds one block and the blocks are in rank order, so that joining the
    /// local parts gives the whole.
    pub fn is_contiguous(&self) -> bool {
        match &self.layout {
            Layout::Balanced(_) => true,
            Layout::Dealt(dealt) => {
                self.locations == 1 || self.len.div_ceil(dealt.block()) <= self.locations
            }
            Layout::Table(table) => table.runs().is_sorted_by_key(|run| run.owner),
        }
    }

    /// The offsets on `rank` of its elements among `indices`. They are always consecutive.
    pub(crate) fn offsets(&self, rank: usize, indices: &Range<usize>) -> Range<usize> {
        self.count_below(rank, indices.start)..self.count_below(rank, indices.end)
    }

    /// The length of the blocks, if they are dealt in turn.
    pub(crate) fn cyclic_block(&self) -> Option<usize> {
        if let Layout::Dealt(dealt) = &self.layout { Some(dealt.block()) } else { None }
    }

    /// The same distribution for another number of locations where it is a formula, and otherwise
    /// balanced blocks.
    pub(crate) fn adapted_to(&self, locations: usize) -> Self {
        match &self.layout {
            _ if locations == self.locations => self.clone(),
            Layout::Dealt(dealt) => {
                let layout = Layout::Dealt(Dealt::new(dealt.block(), locations));
                Distribution { len: self.len, locations, layout }
            }
            _ => Self::block(self.len, locations),
        }
    }
}

#[track_caller]
fn check_locations(locations: usize) -> Result<()> {
    if !(1..=MAX_LOCATIONS).contains(&locations) {
        return Err(Error::misuse(format!(
            "a distribution is for 1 to {MAX_LOCATIONS} locations, not {locations}"
        )));
    }
    Ok(())
}

#[track_caller]
fn assert_locations(locations: usize) {
    if let Err(error) = check_locations(locations) {
        panic!("{error}");
    }
}
