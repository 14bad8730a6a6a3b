//! Which boxes one location sends and receives in an exchange of halos. `README.md` has the method.

use std::array::from_fn;
use std::collections::BTreeMap;

use super::Boundary;
use super::builder::Axis;
use super::layout::Layout;
use super::region::Region;

pub(super) struct Plan<const N: usize> {
    /// Each other rank that needs own cells, with those.
    pub sends: Vec<(usize, Vec<Region<N>>)>,
    /// Each other rank that has sources, with their ghosts.
    pub receives: Vec<(usize, Vec<Region<N>>)>,
    /// Own cells, and the ghosts here that copy them.
    pub copies: Vec<[Region<N>; 2]>,
    /// The own cells whose ghosts within reach are all fixed or copied here.
    pub interior: Region<N>,
    /// The other own cells.
    pub rim: Vec<Region<N>>,
}

/// Consecutive indices along one axis of a tile and its ghosts, whose sources are consecutive too.
#[derive(Clone, Copy)]
struct Segment {
    /// The place along the axis of the tiles that need the cells, and of those that own them.
    to: usize,
    from: usize,
    start: isize,
    source: isize,
    len: usize,
}

impl<const N: usize> Plan<N> {
    pub fn new<T>(layout: &Layout<N>, axes: &[Axis<T>; N], rank: usize) -> Self {
        let (own, grid) = (layout.place(rank), layout.grid());
        let needed: [_; N] = from_fn(|axis| segments(layout, axis, &axes[axis], own[axis]));
        let supplied = from_fn(|axis| {
            let all = (0..grid[axis]).flat_map(|place| segments(layout, axis, &axes[axis], place));
            Vec::from_iter(all.filter(|segment| segment.from == own[axis]))
        });
        let regions = |choice: &[Segment; N]| {
            let shape = choice.map(|segment| segment.len);
            [choice.map(|it| it.source), choice.map(|it| it.start)]
                .map(|start| Region { start, shape })
        };

        let (mut sends, mut receives) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        let mut copies = Vec::new();
        for choice in choices(&supplied) {
            let ([cells, ghosts], to) = (regions(&choice), layout.rank(choice.map(|it| it.to)));
            if to != rank {
                sends.entry(to).or_default().push(cells);
            } else if cells != ghosts {
                copies.push([cells, ghosts]);
            }
        }
        for choice in choices(&needed) {
            let from = layout.rank(choice.map(|segment| segment.from));
            if from != rank {
                receives.entry(from).or_default().push(regions(&choice)[1]);
            }
        }

        let mut interior = layout.tile(rank);
        for axis in 0..N {
            let (start, end, halo) =
                (interior.start[axis], interior.end(axis), axes[axis].halo as isize);
            let foreign = || needed[axis].iter().filter(|segment| segment.from != own[axis]);
            let first =
                if foreign().any(|it| it.start < start) { end.min(start + halo) } else { start };
            let last =
                if foreign().any(|it| it.start >= end) { first.max(end - halo) } else { end };
            interior = interior.with(axis, first..last);
        }
        Self {
            sends: sends.into_iter().collect(),
            receives: receives.into_iter().collect(),
            copies,
            interior,
            rim: layout.tile(rank).without(&interior),
        }
    }
}

/// All ways to take one segment from each axis.
fn choices<const N: usize>(segments: &[Vec<Segment>; N]) -> impl Iterator<Item = [Segment; N]> {
    let counts = Region::<N>::whole(from_fn(|axis| segments[axis].len()));
    counts.indices().map(|at| from_fn(|axis| segments[axis][at[axis] as usize]))
}

/// Those of the tiles at the place `to` along `axis`. An empty tile has no ghosts.
fn segments<T, const N: usize>(
    layout: &Layout<N>,
    axis: usize,
    settings: &Axis<T>,
    to: usize,
) -> Vec<Segment> {
    let (own, len) = (layout.range(axis, to), layout.shape()[axis] as isize);
    let halo = if own.is_empty() { 0 } else { settings.halo as isize };
    let (mut segments, end) = (Vec::new(), own.end as isize + halo);
    let mut start = own.start as isize - halo;
    while start < end {
        let (source, most) = match &settings.boundaries[usize::from(start >= len)] {
            _ if settings.is_periodic || (0..len).contains(&start) => {
                (start.rem_euclid(len), end - start)
            }
            Boundary::Copied => (start.clamp(0, len - 1), 1),
            Boundary::Fixed(_) => {
                start += 1;
                continue;
            }
        };
        let from = layout.place_of(axis, source as usize);
        let count = most.min(layout.range(axis, from).end as isize - source);
        segments.push(Segment { to, from, start, source, len: count as usize });
        start += count;
    }
    segments
}
