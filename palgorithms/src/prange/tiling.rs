//! The arithmetic that cuts a domain into blocks, one for each location, and the blocks into tiles.
//!
//! A tile's number counts tiles in row-major order. Every location knows the whole tiling, in space
//! that does not grow with the number of tiles.

use std::array;
use std::ops::Range;

use super::region::{Region, Subrange};

/// Where the blocks of one axis start, and then its length.
pub(super) type Cuts = Vec<usize>;

/// Cuts `0..len` as `PVector::from_fn` does.
pub(super) fn balanced_cuts(len: usize, blocks: usize) -> Cuts {
    (0..=blocks).map(|block| block * (len / blocks) + block.min(len % blocks)).collect()
}

/// How many blocks each axis gets, so that `locations` blocks are as near to cubes as cutting only
/// `axes` allows.
pub(super) fn location_grid<const N: usize>(
    shape: [usize; N],
    axes: &[usize],
    locations: usize,
) -> [usize; N] {
    let mut blocks = [1; N];
    for factor in prime_factors(locations).into_iter().rev() {
        if let Some(&longest) = axes.iter().rev().max_by_key(|&&axis| shape[axis] / blocks[axis]) {
            blocks[longest] *= factor;
        }
    }
    blocks
}

fn prime_factors(mut number: usize) -> Vec<usize> {
    let mut factors = Vec::new();
    let mut candidate = 2;
    while number > 1 {
        if number.is_multiple_of(candidate) {
            factors.push(candidate);
            number /= candidate;
        } else {
            candidate += 1;
        }
    }
    factors
}

struct Axis {
    cuts: Cuts,
    /// The first tile of each block, and then the number of tiles.
    first_tiles: Vec<usize>,
    grain: usize,
}

impl Axis {
    fn new(cuts: Cuts, grain: usize) -> Self {
        let mut first_tiles = vec![0];
        for (block, ends) in cuts.windows(2).enumerate() {
            first_tiles.push(first_tiles[block] + (ends[1] - ends[0]).div_ceil(grain));
        }
        Self { cuts, first_tiles, grain }
    }

    fn blocks(&self) -> usize {
        self.cuts.len() - 1
    }

    fn len(&self) -> usize {
        self.cuts[self.blocks()]
    }

    fn tiles(&self) -> usize {
        self.first_tiles[self.blocks()]
    }

    fn block_of(&self, tile: usize) -> usize {
        self.first_tiles.partition_point(|&first| first <= tile) - 1
    }

    fn tile_at(&self, index: usize) -> usize {
        let block = self.cuts.partition_point(|&start| start <= index) - 1;
        self.first_tiles[block] + (index - self.cuts[block]) / self.grain
    }

    fn indices_of(&self, tile: usize) -> Range<usize> {
        let block = self.block_of(tile);
        let start = self.cuts[block] + (tile - self.first_tiles[block]) * self.grain;
        start..start.saturating_add(self.grain).min(self.cuts[block + 1])
    }
}

pub(super) struct Tiling<const N: usize> {
    axes: [Axis; N],
}

impl<const N: usize> Tiling<N> {
    /// `None` if the tiles are too many to number.
    pub fn new(cuts: &[Cuts; N], grain: [usize; N]) -> Option<Self> {
        let axes: [Axis; N] = array::from_fn(|axis| Axis::new(cuts[axis].clone(), grain[axis]));
        axes.iter().try_fold(1_usize, |tiles, axis| tiles.checked_mul(axis.tiles()))?;
        Some(Self { axes })
    }

    pub fn shape(&self) -> [usize; N] {
        self.axes.each_ref().map(Axis::len)
    }

    pub fn grain(&self) -> [usize; N] {
        self.axes.each_ref().map(|axis| axis.grain)
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(Axis::tiles).product()
    }

    pub fn domain(&self) -> Region<N> {
        Region { start: [0; N], end: self.shape() }
    }

    pub fn subrange(&self, tile: usize) -> Subrange<N> {
        let place = self.place(tile);
        let region = Region::from(array::from_fn(|axis| self.axes[axis].indices_of(place[axis])));
        Subrange {
            region,
            is_followed: array::from_fn(|axis| region.end[axis] < self.axes[axis].len()),
        }
    }

    /// The tile that holds `index`, if the domain does.
    pub fn tile_at(&self, index: [usize; N]) -> Option<usize> {
        self.domain().contains(index).then(|| self.number(self.place_at(index)))
    }

    /// The tiles that overlap a region that is not empty, or `None` if it reaches outside the
    /// domain.
    pub fn tiles_over(&self, region: Region<N>) -> Option<impl Iterator<Item = usize>> {
        let last = region.end.map(|end| end - 1);
        self.domain().contains(last).then(|| {
            let places = Region {
                start: self.place_at(region.start),
                end: self.place_at(last).map(|at| at + 1),
            };
            places.indices().map(|place| self.number(place))
        })
    }

    /// The rank whose block holds the tile.
    pub fn block_of(&self, tile: usize) -> usize {
        self.axes
            .iter()
            .zip(self.place(tile))
            .fold(0, |rank, (axis, at)| rank * axis.blocks() + axis.block_of(at))
    }

    /// The tiles of a rank's block, in order.
    pub fn tiles_of(&self, rank: usize) -> impl Iterator<Item = usize> {
        let block = unflatten(rank, self.axes.each_ref().map(Axis::blocks));
        let first_tiles = |offset: usize| {
            array::from_fn(|axis| self.axes[axis].first_tiles[block[axis] + offset])
        };
        Region::<N> { start: first_tiles(0), end: first_tiles(1) }
            .indices()
            .map(|place| self.number(place))
    }

    fn place_at(&self, index: [usize; N]) -> [usize; N] {
        array::from_fn(|axis| self.axes[axis].tile_at(index[axis]))
    }

    fn place(&self, tile: usize) -> [usize; N] {
        unflatten(tile, self.axes.each_ref().map(Axis::tiles))
    }

    fn number(&self, place: [usize; N]) -> usize {
        self.axes.iter().zip(place).fold(0, |tile, (axis, at)| tile * axis.tiles() + at)
    }
}

fn unflatten<const N: usize>(mut number: usize, shape: [usize; N]) -> [usize; N] {
    let mut index = [0; N];
    for axis in (0..N).rev() {
        index[axis] = number % shape[axis];
        number /= shape[axis];
    }
    index
}
