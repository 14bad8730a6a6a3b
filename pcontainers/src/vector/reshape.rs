//! Moving a vector's elements to another distribution.
//!
//! No index travels. Under any distribution a location keeps its elements in the order of their
//! indices, and calls between two locations keep their order. So the receiver, which knows both
//! distributions, knows which index each element that arrives has.
//!
//! The elements travel through an object of their own, whose fence ends the move. A member takes
//! the new distribution before that fence, and its new elements right after it with no poll between:
//! calls from members that left the fence sooner find both in place.

use std::collections::BTreeMap;

use armi::{Error, Object, Result, Wire};

use super::PVector;
use super::routing::Routing;
use crate::distribution::Distribution;
use crate::parcel::{Parcel, parcel_len, parcels};

/// What has arrived, by sender.
type Inbox<T> = BTreeMap<usize, Vec<T>>;

impl<T: Wire> PVector<T> {
    /// Moves the elements to where `distribution` puts them. Their indices stay, and so do handles.
    ///
    /// Collective; fences this vector. Writes that other objects' methods forward to it need a
    /// fence of the group first.
    #[track_caller]
    pub fn redistribute(&mut self, distribution: Distribution) -> Result<()> {
        distribution.agree(self.group())?;
        self.check_len(distribution.len())?;
        self.fence()?;
        let items = self.take_local();
        let from = std::mem::replace(&mut self.routing, Routing::new(distribution)).distribution;
        self.listed.replace(self.routing.clone());
        self.object.local_mut().first_slot = self.routing.first_slot(self.group().rank());
        self.move_in(items, &from)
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
    /// Collective; fences this vector.
    #[track_caller]
    pub fn assign_local(&mut self, items: Vec<T>) -> Result<()> {
        self.fence()?;
        let from = Distribution::from_counts(&self.group().all_gather(items.len())?)?;
        self.check_len(from.len())?;
        self.move_in(items, &from)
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

    /// Fills the vector from `items`, which are this location's under the distribution `from`.
    #[track_caller]
    fn move_in(&mut self, items: Vec<T>, from: &Distribution) -> Result<()> {
        let (rank, to) = (self.group().rank(), self.distribution());
        let inbox = self.group().register(Inbox::new());
        let in_blocks = from.is_contiguous() && to.is_contiguous();
        let mut kept = match () {
            () if from == to => items,
            () if in_blocks => send_ends(&inbox, items, from, to),
            () => send_runs(&inbox, items, from, to),
        };
        inbox.fence()?;
        let mut arrived = std::mem::take(&mut *inbox.local_mut());
        if in_blocks || from == to {
            kept.reserve_exact(to.local_len(rank) - kept.len());
            arrived.split_off(&rank).into_values().for_each(|mut part| kept.append(&mut part));
            let front: Vec<T> = arrived.into_values().flatten().collect();
            kept.splice(..0, front);
            kept.shrink_to_fit();
        } else {
            arrived.insert(rank, kept);
            kept = from.interleave(to.ranges(rank), arrived.into_iter().collect());
        }
        self.put_local(kept)
    }
}

#[track_caller]
fn deliver<T: Wire>(inbox: &Object<Inbox<T>>, to: usize, parcel: Parcel<T>) {
    inbox.async_rmi(
        to,
        |inbox, Parcel(mut parcel)| inbox.entry(armi::caller()).or_default().append(&mut parcel),
        parcel,
    );
}

/// Between blocks only the two ends of `items` leave. Returns the middle, in the same allocation.
#[track_caller]
fn send_ends<T: Wire>(
    inbox: &Object<Inbox<T>>,
    mut items: Vec<T>,
    from: &Distribution,
    to: &Distribution,
) -> Vec<T> {
    let rank = inbox.rank();
    let start = from.index_at(rank, 0).unwrap_or(0);
    let runs = to.runs(start..start + items.len()).map(|(place, run)| (place.owner, run.len()));
    let (front, back): (Vec<_>, Vec<_>) =
        runs.filter(|&(owner, _)| owner != rank).partition(|&(owner, _)| owner < rank);
    for (runs, at_front) in [(back, false), (front, true)] {
        let count: usize = runs.iter().map(|&(_, len)| len).sum();
        let first = if at_front { 0 } else { items.len() - count };
        let mut leaving = items.drain(first..first + count);
        for (owner, len) in runs {
            for parcel in parcels(leaving.by_ref().take(len)) {
                deliver(inbox, owner, parcel);
            }
        }
    }
    items
}

/// Sends every element that belongs elsewhere, and returns the others.
#[track_caller]
fn send_runs<T: Wire>(
    inbox: &Object<Inbox<T>>,
    items: Vec<T>,
    from: &Distribution,
    to: &Distribution,
) -> Vec<T> {
    let rank = inbox.rank();
    let mut items = items.into_iter();
    let mut outgoing: Vec<Vec<T>> = (0..inbox.size()).map(|_| Vec::new()).collect();
    for (place, run) in from.ranges(rank).flat_map(|range| to.runs(range)) {
        let parcel = &mut outgoing[place.owner];
        for item in items.by_ref().take(run.len()) {
            parcel.push(item);
            if parcel.len() == parcel_len::<T>() && place.owner != rank {
                deliver(inbox, place.owner, Parcel(std::mem::take(parcel)));
            }
        }
    }
    let kept = std::mem::take(&mut outgoing[rank]);
    for (owner, parcel) in outgoing.into_iter().enumerate() {
        if !parcel.is_empty() {
            deliver(inbox, owner, Parcel(parcel));
        }
    }
    kept
}
