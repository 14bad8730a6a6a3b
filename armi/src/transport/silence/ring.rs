//! The processes that one process watches, whether or not it has anything to send them.

/// So many of the next processes are all partners. In a small job, everyone watches everyone.
const NEAR: usize = 8;

/// All processes in a circle, as one of them sees it.
#[derive(Clone, Copy)]
pub(crate) struct Ring {
    pub own: usize,
    pub size: usize,
}

impl Ring {
    /// Those at the distances 1 to 8, and 16, 32, 64 and so on, in a ring without the lost.
    /// `lost` is ascending.
    pub fn partners(self, lost: &[usize]) -> impl Iterator<Item = usize> {
        let (before, after) = lost.split_at(lost.partition_point(|&lost| lost < self.own));
        let far = std::iter::successors(Some(2 * NEAR), |distance| distance.checked_mul(2));
        let skip_lost = move |distance| {
            let gaps = after.iter().chain(before).map(|&lost| self.distance_to(lost));
            gaps.fold(distance, |distance, gap| {
                distance + usize::from((1..=distance).contains(&gap))
            })
        };
        (1..=NEAR)
            .chain(far)
            .map(skip_lost)
            .take_while(move |&distance| distance < self.size)
            .map(move |distance| (self.own + distance) % self.size)
    }

    /// The one more process whose turn it is at this tick.
    #[cfg(any(feature = "mpi", test))]
    pub fn in_turn(self, tick: u64) -> Option<usize> {
        let distance = 1 + tick.checked_rem(self.size as u64 - 1)? as usize;
        Some((self.own + distance) % self.size)
    }

    /// How many ticks after `tick` it is the turn of another process.
    pub fn ticks_until_turn(self, other: usize, tick: u64) -> u64 {
        let round = self.size as u64 - 1;
        (self.distance_to(other) as u64 - 1 + round - tick % round) % round
    }

    fn distance_to(self, other: usize) -> usize {
        (other + self.size - self.own) % self.size
    }
}
