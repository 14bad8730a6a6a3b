//! Moving a vector's elements to another distribution.
//!
//! No index travels. Under any distribution a location keeps its elements in the order of their
//! indices, and calls between two locations keep their order. So the receiver, which knows both
//! distributions, knows which index each element that arrives has.
//!
//! Copies of the elements travel in a shipment, whose fence ends the move. A member takes the new
//! distribution and its new elements right after that fence, with no poll between: calls from
//! members that left the fence sooner find both in place.

use armi::{Error, Result, Wire};

use super::PVector;
use super::routing::Routing;
use crate::distribution::Distribution;
use crate::shipment::Shipment;

impl<T: Wire> PVector<T> {
    /// Moves the elements to where `distribution` puts them. Their indices stay, and so do handles.
    ///
    /// Collective; fences this vector. Writes that other objects' methods forward to it need a
    /// fence of the group first. If it fails, the vector is as it was.
    #[track_caller]
    pub fn redistribute(&mut self, distribution: Distribution) -> Result<()> {
        distribution.agree(self.group())?;
        self.check_len(distribution.len())?;
        self.fence()?;
        let mut items = self.take_local();
        let moved = self.move_items(&mut items, self.distribution(), &distribution);
        if moved.is_ok() {
            self.routing = Routing::new(distribution);
            self.listed.replace(self.routing.clone());
            self.object.local_mut().first_slot = self.routing.first_slot(self.group().rank());
        }
        moved.and(self.put_local(items))
    }

    /// Redistributes to balanced blocks.
    ///
    /// Collective; fences this vector.
    #[track_caller]
    pub fn rebalance(&mut self) -> Result<()> {
        self.redistribute(Distribution::block(self.len(), self.group().size()))
    }

    /// Replaces all elements with the members' `items`, joined in rank order, and keeps the
    /// distribution. A member may bring any number, but the total must be the vector's length.
    /// Only the elements that belong elsewhere move.
    ///
    /// Collective; fences this vector. If it fails, the vector keeps its elements. One that
    /// [`take_local`](Self::take_local) has emptied then gets `items` back as they are, if their
    /// number fits.
    #[track_caller]
    pub fn assign_local(&mut self, mut items: Vec<T>) -> Result<()> {
        let moved = self.move_joined(&mut items);
        if moved.is_err() && !self.object.try_local_mut().is_some_and(|it| it.items.is_empty()) {
            return moved;
        }
        moved.and(self.put_local(items))
    }

    /// Moves the members' `items`, joined in rank order, to where this vector has those indices.
    #[track_caller]
    fn move_joined(&self, items: &mut Vec<T>) -> Result<()> {
        self.fence()?;
        let from = Distribution::from_counts(&self.group().all_gather(items.len())?)?;
        self.check_len(from.len())?;
        self.move_items(items, &from, self.distribution())
    }

    #[track_caller]
    fn check_len(&self, len: usize) -> Result<()> {
        if len != self.len() {
            let own = self.len();
            return Err(Error::misuse(format!(
                "{len} elements do not fit a vector of length {own}"
            )));
        }
        Ok(())
    }

    /// Replaces this location's `items` under `from` with those under `to`, unless it fails.
    #[track_caller]
    fn move_items(&self, items: &mut Vec<T>, from: &Distribution, to: &Distribution) -> Result<()> {
        let rank = self.group().rank();
        if from == to {
            return Shipment::<T>::new(self.group()).complete().map(drop);
        }
        let (mut shipment, mut start) = (Shipment::new(self.group()), 0);
        // Which of `items` stay, a bit each. Between blocks they are all in one run.
        let in_blocks = from.is_contiguous() && to.is_contiguous();
        let mut stay = vec![0_u64; if in_blocks { 0 } else { items.len().div_ceil(64) }];
        let mut middle = 0..0;
        for (place, run) in from.ranges(rank).flat_map(|range| to.runs(range)) {
            let (owner, len) = (place.owner, run.len());
            if owner != rank {
                shipment.send(owner, items, start..start + len)?;
            } else if in_blocks {
                middle = start..start + len;
            } else {
                (start..start + len).for_each(|at| stay[at / 64] |= 1 << (at % 64));
            }
            start += len;
        }
        let mut arrived = shipment.complete()?;

        if in_blocks {
            items.truncate(middle.end);
            items.drain(..middle.start);
            items.reserve_exact(to.local_len(rank) - items.len());
            arrived.split_off(&rank).into_values().for_each(|mut part| items.append(&mut part));
            let front: Vec<T> = arrived.into_values().flatten().collect();
            items.splice(..0, front);
            items.shrink_to_fit();
        } else {
            let mut stays = (0..).map(|at: usize| stay[at / 64] >> (at % 64) & 1 == 1);
            items.retain(|_| stays.next() == Some(true));
            items.shrink_to_fit();
            arrived.insert(rank, std::mem::take(items));
            *items = from.interleave(to.ranges(rank), arrived.into_iter().collect());
        }
        Ok(())
    }
}
