//! Moving a vector's elements to another distribution.
//!
//! No index travels. Under any distribution a location keeps its elements in the order of their
//! indices, and calls between two locations keep their order. So the receiver, which knows both
//! distributions, knows which index each element that arrives has.
//!
//! Copies of the elements travel in an exchange, whose fence ends the move. A member takes the new
//! distribution and its new elements right after that fence, with no poll between: calls from
//! members that left the fence sooner find both in place.

use std::ops::Range;

use armi::{Error, Result, Wire};

use super::PVector;
use super::routing::Routing;
use crate::distribution::Distribution;
use crate::parcel::{exchange_by_tag, filled};

impl<T: Wire> PVector<T> {
    /// Moves the elements to where `distribution` puts them. Their indices do not change, and handles stay valid.
    ///
    /// Collective; fences this vector. Writes that other objects' methods forward to it need a
    /// fence of the group first. If it fails, the vector is as it was.
    #[track_caller]
    pub fn redistribute(&mut self, distribution: Distribution) -> Result<()> {
        let _operation = armi::operation("PVector::redistribute");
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
        let _operation = armi::operation("PVector::rebalance");
        self.redistribute(Distribution::block(self.len(), self.group().size()))
    }

    /// Replaces all elements with the members' `items`, joined in rank order, and keeps the
    /// distribution. A member may bring any number, but the total must be the vector's length.
    /// Only the elements that belong elsewhere move.
    ///
    /// Collective; fences this vector. If it fails, the vector keeps its elements. If it fails on a vector that
    /// [`take_local`](Self::take_local) has emptied, `items` become this location's elements without moving,
    /// provided that their number fits.
    #[track_caller]
    pub fn assign_local(&mut self, mut items: Vec<T>) -> Result<()> {
        let _operation = armi::operation("PVector::assign_local");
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
        let from = Distribution::joined(self.group(), items.len())?;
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
        let mut exchange = exchange_by_tag(self.group(), self.group().size());
        if from == to {
            return exchange.finish_all_or_none().map(drop);
        }
        let send = &mut |owner, run: Range<usize>| exchange.send(owner, rank, &items[run]);
        let staying = send_leaving(rank, from, to, send)?;
        let mut arrived = exchange.finish_all_or_none()?;

        match staying {
            Staying::Run(run) => {
                items.truncate(run.end);
                items.drain(..run.start);
                items.reserve_exact(to.local_len(rank) - items.len());
                arrived[..rank].iter_mut().for_each(|part| items.extend(std::mem::take(part)));
                items.rotate_left(run.len());
                arrived.into_iter().for_each(|part| items.extend(part));
                items.shrink_to_fit();
            }
            Staying::Bits(bits) => {
                let mut stays = (0..).map(|at: usize| bits[at / 64] >> (at % 64) & 1 == 1);
                items.retain(|_| stays.next() == Some(true));
                items.shrink_to_fit();
                arrived[rank] = std::mem::take(items);
                *items = from.interleave(to.ranges(rank), filled(arrived));
            }
        }
        Ok(())
    }
}

/// Which of a location's elements stay there.
enum Staying {
    /// Between blocks, they are all in one run.
    Run(Range<usize>),
    /// A bit for each element.
    Bits(Vec<u64>),
}

/// Calls `send` with the new owner and the offsets of each run of elements that leaves `rank`.
fn send_leaving(
    rank: usize,
    from: &Distribution,
    to: &Distribution,
    send: &mut dyn FnMut(usize, Range<usize>) -> Result<()>,
) -> Result<Staying> {
    let mut staying = if from.is_contiguous() && to.is_contiguous() {
        Staying::Run(0..0)
    } else {
        Staying::Bits(vec![0; from.local_len(rank).div_ceil(64)])
    };
    let mut start = 0;
    for (place, run) in from.ranges(rank).flat_map(|range| to.runs(range)) {
        let offsets = start..start + run.len();
        start = offsets.end;
        match &mut staying {
            _ if place.owner != rank => send(place.owner, offsets)?,
            Staying::Run(run) => *run = offsets,
            Staying::Bits(bits) => offsets.for_each(|at| bits[at / 64] |= 1 << (at % 64)),
        }
    }
    Ok(staying)
}
