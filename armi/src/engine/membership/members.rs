//! The world ranks of a group's members, kept as a formula.
//!
//! A world, a row or a column of a grid is one *span* of evenly spaced ranks, and each lost rank
//! cuts one span in two. So only an irregular group takes memory in proportion to its size.

use serde::{Deserialize, Serialize};

/// From `rank` up to the next span, each member's world rank is `step` more than the last one's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Span {
    rank: u32,
    world_rank: u32,
    step: i32,
}

impl Span {
    #[inline]
    fn world_rank(self, rank: usize) -> usize {
        let offset = (rank as isize - self.rank as isize) * self.step as isize;
        (self.world_rank as usize).wrapping_add_signed(offset)
    }

    /// The rank that `world_rank` would have if the span went on for ever.
    #[inline]
    fn rank_of(self, world_rank: usize) -> Option<usize> {
        let (offset, step) = (world_rank as isize - self.world_rank as isize, self.step as isize);
        // A division is slow, and most groups need none.
        let steps = if step == 1 { offset } else { (offset % step == 0).then(|| offset / step)? };
        usize::try_from(steps).ok().map(|steps| self.rank as usize + steps)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Members {
    len: usize,
    spans: Vec<Span>,
    /// The ranks in the order of their world ranks. Empty for one span, or if that is their order.
    by_world_rank: Vec<u32>,
}

impl Members {
    /// The ranks `0..len`.
    pub fn first(len: usize) -> Self {
        Self { len, spans: vec![Span { rank: 0, world_rank: 0, step: 1 }], ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn world_rank(&self, rank: usize) -> usize {
        match &self.spans[..] {
            [only] => only.world_rank(rank),
            spans => {
                spans[spans.partition_point(|span| span.rank as usize <= rank) - 1].world_rank(rank)
            }
        }
    }

    #[inline]
    pub fn rank_of(&self, world_rank: usize) -> Option<usize> {
        match &self.spans[..] {
            [only] => only.rank_of(world_rank).filter(|&rank| rank < self.len),
            _ => self.search(world_rank),
        }
    }

    fn search(&self, world_rank: usize) -> Option<usize> {
        let rank = if self.by_world_rank.is_empty() {
            let after = self.spans.partition_point(|span| span.world_rank as usize <= world_rank);
            self.spans[after.checked_sub(1)?].rank_of(world_rank)?
        } else {
            let is_before = |&rank: &u32| self.world_rank(rank as usize) < world_rank;
            *self.by_world_rank.get(self.by_world_rank.partition_point(is_before))? as usize
        };
        (rank < self.len && self.world_rank(rank) == world_rank).then_some(rank)
    }
}

/// From distinct world ranks, in the group's order.
impl FromIterator<usize> for Members {
    fn from_iter<I: IntoIterator<Item = usize>>(world_ranks: I) -> Self {
        let (mut members, mut is_ascending, mut previous) = (Self::default(), true, None);
        for (rank, world_rank) in world_ranks.into_iter().enumerate() {
            match members.spans.last_mut() {
                Some(span) if span.rank as usize + 1 == rank => {
                    span.step = world_rank as i32 - span.world_rank as i32;
                }
                Some(span) if span.world_rank(rank) == world_rank => {}
                _ => {
                    let span = Span { rank: rank as u32, world_rank: world_rank as u32, step: 1 };
                    members.spans.push(span);
                }
            }
            is_ascending &= previous.replace(world_rank) < Some(world_rank);
            members.len += 1;
        }
        members.spans.shrink_to_fit();
        if members.spans.len() > 1 && !is_ascending {
            let mut ranks = Vec::from_iter(0..members.len as u32);
            ranks.sort_by_cached_key(|&rank| members.world_rank(rank as usize));
            members.by_world_rank = ranks;
        }
        members
    }
}

#[cfg(test)]
mod tests {
    use testkit::Dice;

    use super::*;

    #[test]
    fn any_list_of_ranks_is_kept_and_can_be_searched() {
        for seed in 0..2000 {
            let dice = &mut Dice::new(seed);
            let (step, rarity) = (1 + dice.below(4), 2 + dice.below(20));
            let mut list = Vec::from_iter((dice.below(5)..dice.below(40)).step_by(step));
            list.retain(|_| !dice.one_in(rarity));
            match dice.below(4) {
                0 => list.reverse(),
                1 => list.sort_by_cached_key(|_| dice.below(3)),
                _ => {}
            }
            let members = Members::from_iter(list.iter().copied());
            let kept = Vec::from_iter((0..members.len()).map(|rank| members.world_rank(rank)));
            assert_eq!(kept, list);
            for world_rank in 0..45 {
                let rank = list.iter().position(|&listed| listed == world_rank);
                assert_eq!(members.rank_of(world_rank), rank, "{world_rank} in {list:?}");
            }
        }
    }

    #[test]
    fn regular_groups_take_a_few_words_at_any_size() {
        let words = |members: Members| 3 * members.spans.len() + members.by_world_rank.len();
        assert_eq!(words((0..1 << 20).collect()), 3);
        assert_eq!(words((7..1 << 20).step_by(1024).collect()), 3);
        assert_eq!(words((0..1 << 20).rev().collect()), 3);
        assert_eq!(words((0..1 << 20).filter(|rank| ![5, 900].contains(rank)).collect()), 9);
    }
}
