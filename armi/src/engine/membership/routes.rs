//! Which way a call travels within a group. The route of each pair is fixed, which keeps order.

/// One member's view of the routes.
#[derive(Clone, Copy)]
pub(crate) struct Routes {
    size: usize,
    grid: Option<Grid>,
}

/// The ranks of a routed group lie row by row in a grid. A call goes along the caller's row to the
/// callee's column, and then along that column.
#[derive(Clone, Copy)]
struct Grid {
    columns: usize,
    own_row: usize,
    own_column: usize,
}

impl Routes {
    pub fn new(rank: usize, size: usize, route_from: usize) -> Self {
        let columns = (size - 1).isqrt() + 1;
        let grid = Grid { columns, own_row: rank / columns, own_column: rank % columns };
        Self { size, grid: (size >= route_from).then_some(grid) }
    }

    #[inline]
    pub fn is_direct(self) -> bool {
        self.grid.is_none()
    }

    pub fn lanes(self) -> usize {
        self.grid.map_or(self.size, |Grid { columns, .. }| columns + self.size.div_ceil(columns))
    }

    /// The lane for calls to the member `to`.
    #[inline]
    pub fn lane(self, to: usize) -> usize {
        let Some(Grid { columns, own_column, .. }) = self.grid else { return to };
        let (row, column) = (to / columns, to % columns);
        if column == own_column { columns + row } else { column }
    }

    /// The member at the other end of a lane.
    #[inline]
    pub fn peer(self, lane: usize) -> usize {
        let Some(Grid { columns, own_row, own_column }) = self.grid else { return lane };
        if lane >= columns {
            return (lane - columns) * columns + own_column;
        }
        let in_row = own_row * columns + lane;
        // The last row may be short; the one above stands in.
        if in_row < self.size { in_row } else { in_row - columns }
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
            }
        }
    }
}
