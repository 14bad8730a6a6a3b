//! Which location holds which cells.

use std::array::from_fn;
use std::ops::Range;

use super::region::Region;

/// The locations form a grid, in C order. Along each axis, all are cut at the same indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Layout<const N: usize> {
    /// For each axis, where each tile starts, and then the array's length.
    cuts: [Vec<usize>; N],
}

impl<const N: usize> Layout<N> {
    pub fn new(cuts: [Vec<usize>; N]) -> Self {
        Self { cuts }
    }

    /// Tiles of equal size. Along an axis that is shorter than the grid, the last are empty.
    pub fn even(shape: [usize; N], grid: [usize; N]) -> Self {
        let cut =
            |len: usize, parts: usize, part: usize| part * (len / parts) + part.min(len % parts);
        Self::new(from_fn(|axis| {
            (0..=grid[axis]).map(|part| cut(shape[axis], grid[axis], part)).collect()
        }))
    }

    pub fn cuts(&self) -> &[Vec<usize>; N] {
        &self.cuts
    }

    pub fn shape(&self) -> [usize; N] {
        from_fn(|axis| self.cuts[axis][self.cuts[axis].len() - 1])
    }

    pub fn grid(&self) -> [usize; N] {
        from_fn(|axis| self.cuts[axis].len() - 1)
    }

    /// The place of `rank` in the grid.
    pub fn place(&self, rank: usize) -> [usize; N] {
        Region::whole(self.grid()).index(rank).map(|at| at as usize)
    }

    pub fn rank(&self, place: [usize; N]) -> usize {
        Region::whole(self.grid()).offset(place.map(|at| at as isize))
    }

    /// The indices along `axis` of the tiles at `place` on it.
    pub fn range(&self, axis: usize, place: usize) -> Range<usize> {
        self.cuts[axis][place]..self.cuts[axis][place + 1]
    }

    pub fn tile(&self, rank: usize) -> Region<N> {
        let place = self.place(rank);
        Region::of(&from_fn(|axis| self.range(axis, place[axis])))
    }

    /// The place along `axis` of the tiles that hold `index`.
    pub fn place_of(&self, axis: usize, index: usize) -> usize {
        self.cuts[axis].partition_point(|&cut| cut <= index) - 1
    }

    /// The ranks that hold cells of `region`, each with those cells.
    pub fn holders(&self, region: Region<N>) -> impl Iterator<Item = (usize, Region<N>)> {
        let places = from_fn(|axis| match region.ranges()[axis].clone() {
            range if range.is_empty() => 0..0,
            range => self.place_of(axis, range.start)..self.place_of(axis, range.end - 1) + 1,
        });
        let ranks =
            Region::of(&places).indices().map(|place| self.rank(place.map(|at| at as usize)));
        ranks
            .map(move |rank| (rank, self.tile(rank).overlap(&region)))
            .filter(|(_, part)| part.len() > 0)
    }
}

/// The grid of `locations` with the smallest tiles and faces, among those that have the lengths which
/// are `wanted`. A 0 there leaves the choice. `None` if there is no such grid.
pub(super) fn choose_grid<const N: usize>(
    shape: [usize; N],
    halo: [usize; N],
    wanted: [usize; N],
    locations: usize,
) -> Option<[usize; N]> {
    let mut grids = vec![(wanted, locations)];
    for axis in 0..N {
        let choices = |(grid, left): ([usize; N], usize)| {
            let fits = move |&parts: &usize| {
                left.is_multiple_of(parts)
                    && [0, parts].contains(&grid[axis])
                    && (axis + 1 < N || parts == left)
            };
            (1..=left).rev().filter(fits).map(move |parts| {
                (from_fn(|other| if other == axis { parts } else { grid[other] }), left / parts)
            })
        };
        grids = grids.into_iter().flat_map(choices).collect();
    }
    let cost = |grid: &[usize; N]| {
        let tile: [f64; N] = from_fn(|axis| shape[axis].div_ceil(grid[axis]).max(1) as f64);
        // A ghost costs several cells' work, and more where it lies across the rows.
        let faces = (0..N).map(|axis| {
            let per_cell = if axis + 1 == N { 6.0 } else { 4.0 };
            per_cell * ((grid[axis] - 1).min(2) * halo[axis]) as f64 / tile[axis]
        });
        tile.iter().product::<f64>() * (1.0 + faces.sum::<f64>())
    };
    grids.into_iter().map(|(grid, _)| grid).min_by(|a, b| cost(a).total_cmp(&cost(b)))
}

#[cfg(test)]
mod tests {
    use super::choose_grid;

    #[test]
    fn grids_suit_the_shape() {
        assert_eq!(choose_grid([100, 100], [1, 1], [0, 0], 2), Some([2, 1]));
        assert_eq!(choose_grid([400, 400], [1, 1], [0, 0], 64), Some([8, 8]));
        assert_eq!(choose_grid([2, 1000], [1, 1], [0, 0], 8), Some([1, 8]));
        assert_eq!(choose_grid([60, 60], [0, 0], [0, 0], 6), Some([6, 1]));
        assert_eq!(choose_grid([64; 3], [1; 3], [1, 0, 0], 64), Some([1, 8, 8]));
        assert_eq!(choose_grid([9, 9], [1, 1], [2, 0], 5), None);
    }
}
