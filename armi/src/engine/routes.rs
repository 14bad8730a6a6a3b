//! Which way a call travels within a group. The route of each pair is fixed, which keeps order.

/// One member's view of the routes.
#[derive(Clone, Copy)]
pub(super) struct Routes {
    rank: usize,
    size: usize,
    /// If the group is routed, its ranks lie row by row in a grid this wide. A call goes along the
    /// caller's row to the callee's column, and then along that column.
    columns: Option<usize>,
}

impl Routes {
    pub fn new(rank: usize, size: usize, route_from: usize) -> Self {
        Self { rank, size, columns: (size >= route_from).then(|| (size - 1).isqrt() + 1) }
    }

    pub fn is_direct(self) -> bool {
        self.columns.is_none()
    }

    pub fn lanes(self) -> usize {
        self.columns.map_or(self.size, |columns| columns + self.size.div_ceil(columns))
    }

    /// The lane for calls to the member `to`.
    #[inline]
    pub fn lane(self, to: usize) -> usize {
        match self.columns {
            None => to,
            Some(columns) if to % columns == self.rank % columns => columns + to / columns,
            Some(columns) => to % columns,
        }
    }

    /// The member at the other end of a lane.
    #[inline]
    pub fn peer(self, lane: usize) -> usize {
        match self.columns {
            None => lane,
            Some(columns) if lane >= columns => (lane - columns) * columns + self.rank % columns,
            Some(columns) => {
                let in_row = self.rank - self.rank % columns + lane;
                // The last row may be short; the one above stands in.
                if in_row < self.size { in_row } else { in_row - columns }
            }
        }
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
