//! Which way a call travels within a group. The route of each pair is fixed, which keeps order.

use std::num::NonZeroU32;

/// One member's view of the routes.
#[derive(Clone, Copy)]
pub(crate) struct Routes {
    size: u32,
    grid: Option<Grid>,
}

/// The ranks of a routed group lie row by row in a grid. A call goes along the caller's row to the
/// callee's column, and then along that column.
#[derive(Clone, Copy)]
struct Grid {
    columns: NonZeroU32,
    own_row: u32,
    own_column: u32,
}

impl Routes {
    /// To no member at all.
    pub const NONE: Self = Self { size: 0, grid: None };

    pub fn new(rank: usize, size: usize, route_from: usize) -> Self {
        let (is_routed, rank, size) = (size >= route_from, rank as u32, size as u32);
        let columns = NonZeroU32::MIN.saturating_add((size - 1).isqrt());
        let grid = Grid { columns, own_row: rank / columns, own_column: rank % columns };
        Self { size, grid: is_routed.then_some(grid) }
    }

    #[inline]
    pub fn is_direct(self) -> bool {
        self.grid.is_none()
    }

    pub fn lanes(self) -> usize {
        let in_grid = |Grid { columns, .. }| columns.get() + self.size.div_ceil(columns.get());
        self.grid.map_or(self.size, in_grid) as usize
    }

    /// The lane for calls to `to`, and its row, if there is such a member. Without a grid, all members
    /// stand in one column.
    #[inline(always)]
    pub fn lane_and_row(self, to: usize) -> Option<(usize, usize)> {
        if to >= self.size as usize {
            return None;
        }
        let Some(Grid { columns, own_column, .. }) = self.grid else { return Some((to, to)) };
        let (row, column) = (to as u32 / columns, to as u32 % columns);
        let lane = if column == own_column { columns.get() + row } else { column };
        Some((lane as usize, row as usize))
    }

    /// The lane for calls to the member `to`.
    #[inline]
    pub fn lane(self, to: usize) -> usize {
        self.lane_and_row(to).expect("it is a member").0
    }

    /// How many members stand in this one's column.
    pub fn rows(self) -> usize {
        let in_grid =
            |Grid { columns, own_column, .. }| (self.size - own_column).div_ceil(columns.get());
        self.grid.map_or(self.size, in_grid) as usize
    }

    /// The member in this row of this one's column.
    #[inline]
    pub fn in_row(self, row: usize) -> usize {
        self.grid.map_or(row, |grid| row * grid.columns.get() as usize + grid.own_column as usize)
    }

    /// The member at the other end of a lane.
    #[inline]
    pub fn peer(self, lane: usize) -> usize {
        let Some(Grid { columns, own_row, .. }) = self.grid else { return lane };
        let columns = columns.get() as usize;
        if lane >= columns {
            return self.in_row(lane - columns);
        }
        let in_row = own_row as usize * columns + lane;
        // The last row may be short; the one above stands in.
        if in_row < self.size as usize { in_row } else { in_row - columns }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_meets_in_two_hops_over_few_lanes() {
        for size in (1..40).chain([255, 256, 257]) {
            let hop = |from, to| {
                let routes = Routes::new(from, size, 1);
                assert!(routes.lane(to) < routes.lanes() && routes.lanes() <= 2 * size.isqrt() + 2);
                routes.peer(routes.lane(to))
            };
            for (from, to) in (0..size).flat_map(|from| (0..size).map(move |to| (from, to))) {
                let relay = hop(from, to);
                assert!(relay < size && hop(relay, to) == to, "{from} to {to} of {size}");
                let (_, row) = Routes::new(from, size, 1).lane_and_row(to).unwrap();
                let at_relay = Routes::new(relay, size, 1);
                assert!(row < at_relay.rows() && at_relay.in_row(row) == to);
                assert!(at_relay.in_row(at_relay.rows() - 1) < size);
            }
        }
    }
}
