//! Where a call on an element goes, and how it names the element there.
//!
//! This is all that `update` adds to a bare call, so the usual case is kept to one multiplication.
//! When locations hold blocks in rank order, a call carries the index itself, and the owner subtracts
//! the start of its block. When the blocks are also about equal, the owner follows by proportion.

use crate::distribution::Distribution;

#[derive(Clone, Copy)]
pub(super) struct Route {
    pub owner: usize,
    /// The element's offset on its owner, plus that location's [`Routing::first_slot`].
    pub slot: usize,
}

#[derive(Clone)]
pub(super) struct Routing {
    proportion: Proportion,
    slots_are_indices: bool,
    pub distribution: Distribution,
}

impl Routing {
    pub fn new(distribution: Distribution) -> Self {
        Routing {
            proportion: Proportion::of(&distribution).unwrap_or_default(),
            slots_are_indices: distribution.is_contiguous(),
            distribution,
        }
    }

    /// `None` if `index` is out of bounds.
    #[inline(always)]
    pub fn route(&self, index: usize) -> Option<Route> {
        if let Some(owner) = self.proportion.owner(index) {
            return Some(Route { owner, slot: index });
        }
        keep_out_of_the_way();
        let place = self.distribution.place(index)?;
        let slot = if self.slots_are_indices { index } else { place.offset };
        Some(Route { owner: place.owner, slot })
    }

    pub fn first_slot(&self, rank: usize) -> usize {
        self.distribution.index_at(rank, 0).filter(|_| self.slots_are_indices).unwrap_or(0)
    }
}

/// Tells the compiler to lay out the other branch as a straight line.
#[cold]
#[inline]
fn keep_out_of_the_way() {}

/// Finds the owner as `index * locations / len`, where that is sure to be right.
///
/// `scale` is `locations / len` in units of 2^-64, rounded up. For an index below 2^32 the error is
/// less than `1 / len`, so the high half of `index * scale` is that quotient exactly. The low half says
/// how far into the proportional block the index lies: the quotient is the owner unless the index is
/// nearer to an edge than some real block's edge has drifted.
#[derive(Clone, Copy, Default)]
struct Proportion {
    /// The length, or 0 if there is no shortcut.
    limit: u32,
    scale: u64,
    sure_from: u64,
    sure_width: u64,
}

impl Proportion {
    fn of(distribution: &Distribution) -> Option<Self> {
        let limit = u32::try_from(distribution.len()).ok().filter(|&len| len > 0)?;
        let scale = ((distribution.locations() as u128) << 64).div_ceil(limit.into());
        let scale = u64::try_from(scale).ok()?;
        let (late, early) = distribution.drift()?;
        let sure_from = scale.checked_mul(late as u64)?;
        let unsure = sure_from.checked_add(scale.checked_mul(early as u64)?)?;
        // A shortcut that often fails costs more in mispredicted branches than it saves.
        (unsure < u64::MAX / 16).then_some(Proportion {
            limit,
            scale,
            sure_from,
            sure_width: !unsure,
        })
    }

    #[inline(always)]
    fn owner(&self, index: usize) -> Option<usize> {
        let product = index as u128 * u128::from(self.scale);
        let sure = index < self.limit as usize
            && (product as u64).wrapping_sub(self.sure_from) <= self.sure_width;
        sure.then_some((product >> 64) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the indices around every edge, real or proportional. Returns how many took the shortcut.
    fn check(distribution: Distribution) -> usize {
        let (len, locations) = (distribution.len(), distribution.locations());
        let routing = Routing::new(distribution.clone());
        let starts = (0..locations).filter_map(|rank| distribution.index_at(rank, 0));
        let edges = starts.chain((0..=locations).map(|rank| rank * len / locations));
        let indices = edges.flat_map(|edge| edge.saturating_sub(40)..edge + 40);
        let check_one = |&index: &usize| {
            let found = routing.route(index);
            let found =
                found.map(|route| (route.owner, route.slot - routing.first_slot(route.owner)));
            let expected = distribution.place(index).map(|place| (place.owner, place.offset));
            assert_eq!(found, expected, "index {index} of {distribution:?}");
            routing.proportion.owner(index).is_some()
        };
        indices.filter(check_one).count()
    }

    #[test]
    fn routes_agree_with_places() -> armi::Result<()> {
        let most = u32::MAX as usize;
        for locations in [1, 2, 3, 5, 8, 31] {
            for len in (0..12).chain(500..508) {
                check(Distribution::block(len, locations));
                check(Distribution::cyclic(len, locations));
            }
            check(Distribution::block(most + 7, locations));
            for len in [100_003, most - 1, most] {
                assert!(check(Distribution::block(len, locations)) > 0);
                let counts =
                    Vec::from_iter((0..locations).map(|r| (len - 310) / locations + r * r % 11));
                assert!(check(Distribution::from_counts(&counts)?) > 0);
            }
        }
        for counts in [[0, 900, 900], [900, 0, 900], [900, 900, 0], [5, 9000, 5], [890, 920, 890]] {
            check(Distribution::from_counts(&counts)?);
        }
        Ok(())
    }
}
