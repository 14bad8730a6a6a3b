//! Unordered items that stay where they were added.

use std::fmt;

use armi::{Group, Guard, GuardMut, Handle, Object, Result, Wire};
use serde::{Deserialize, Serialize};

use crate::census;
use crate::distribution::Distribution;
use crate::parcel::{exchange_by_tag, parcels};

/// A collection of items in no order. Each item stays on the location that added it, until you call
/// [`rebalance`](Self::rebalance).
///
/// ```
/// use pcontainers::PBag;
///
/// armi::Runtime::threads(3).run(|world| {
///     let jobs = PBag::new(world);
///     if world.rank() == 0 {
///         jobs.extend(0..12_u32);
///     }
///     jobs.rebalance()?;
///     assert_eq!(jobs.local().len(), 4);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct PBag<T: Wire> {
    object: Object<Vec<T>>,
}

impl<T: Wire> PBag<T> {
    /// An empty bag.
    ///
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group) -> Self {
        let _operation = armi::operation("PBag::new");
        Self::from_local(group, Vec::new())
    }

    /// A bag of the members' `items`. None moves.
    ///
    /// Collective; does not wait.
    #[track_caller]
    pub fn from_local(group: &Group, items: Vec<T>) -> Self {
        let _operation = armi::operation("PBag::from_local");
        PBag { object: group.register(items).freed_early() }
    }

    /// The group that shares the bag. Local.
    pub fn group(&self) -> &Group {
        self.object.group()
    }

    /// Returns a handle, through which methods can use the bag. Local.
    pub fn handle(&self) -> BagHandle<T> {
        BagHandle { piece: self.object.handle() }
    }

    /// Adds `item` on this location: at once, or by the next fence if a guard on the bag is alive.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    #[inline]
    pub fn insert(&self, item: T) {
        match self.object.try_local_mut() {
            Some(mut items) => items.push(item),
            None => BagHandle { piece: *self.object }.insert(item),
        }
    }

    /// Adds each of `items`, as [`insert`](Self::insert) does.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn extend(&self, items: impl IntoIterator<Item = T>) {
        // The iterator may send, and so run methods: no guard is alive while it runs.
        for mut parcel in parcels(items.into_iter()) {
            match self.object.try_local_mut() {
                Some(mut items) => items.append(&mut parcel),
                None => self.send(self.group().rank(), parcel),
            }
        }
    }

    #[track_caller]
    fn send(&self, to: usize, parcel: Vec<T>) {
        self.object.async_rmi(to, |items, mut parcel| items.append(&mut parcel), parcel);
    }

    /// This location's items. Local.
    #[track_caller]
    pub fn local(&self) -> Guard<'_, Vec<T>> {
        self.object.local()
    }

    /// This location's items, to change, add to or remove from. Local.
    #[track_caller]
    pub fn local_mut(&self) -> GuardMut<'_, Vec<T>> {
        self.object.local_mut()
    }

    /// Completes every member's earlier insertions.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PBag::fence");
        self.object.fence()
    }

    /// The number of items on all locations together.
    ///
    /// Collective; fences this bag.
    #[track_caller]
    pub fn global_len(&self) -> Result<usize> {
        let _operation = armi::operation("PBag::global_len");
        census::total(&self.object, Vec::len)
    }

    /// Removes the items for which `keep` is false. Each location calls `keep` on its own items.
    ///
    /// Collective; fences this bag.
    #[track_caller]
    pub fn retain(&self, keep: impl FnMut(&T) -> bool) -> Result<()> {
        let _operation = armi::operation("PBag::retain");
        self.fence()?;
        self.local_mut().retain(keep);
        Ok(())
    }

    /// Removes all items.
    ///
    /// Collective; fences this bag.
    #[track_caller]
    pub fn clear(&self) -> Result<()> {
        let _operation = armi::operation("PBag::clear");
        self.retain(|_| false)
    }

    /// Moves as few items as it takes for the locations' counts to differ by at most one. If it
    /// fails, every item stays where it was.
    ///
    /// Collective; fences this bag.
    #[track_caller]
    pub fn rebalance(&self) -> Result<()> {
        let _operation = armi::operation("PBag::rebalance");
        self.fence()?;
        let here = self.local().len();
        let rank = self.group().rank();
        let gifts = gifts(&self.group().all_gather(here)?, rank)?;
        let (mut exchange, mut kept) = (exchange_by_tag(self.group(), self.group().size()), here);
        let mut items = self.local_mut();
        for (to, count) in gifts {
            exchange.send(to, rank, &items[kept - count..kept])?;
            kept -= count;
        }
        let arrived = exchange.finish_all_or_none()?;
        items.drain(kept..here);
        arrived.into_iter().for_each(|mut part| items.append(&mut part));
        items.shrink_to_fit();
        Ok(())
    }

    /// Completes all insertions and returns this location's items.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn into_local(self) -> Result<Vec<T>> {
        let _operation = armi::operation("PBag::into_local");
        self.object.into_inner()
    }
}

/// To whom `rank` gives how many items. All surpluses are laid end to end, and all shortfalls
/// beside them.
fn gifts(counts: &[usize], rank: usize) -> Result<Vec<(usize, usize)>> {
    let fair = Distribution::block(counts.iter().sum(), counts.len());
    // The longer shares go to those that have most, which saves moves.
    let mut fullest: Vec<usize> = (0..counts.len()).collect();
    fullest.sort_by_key(|&rank| std::cmp::Reverse(counts[rank]));
    let mut shares = vec![0; counts.len()];
    for (position, &rank) in fullest.iter().enumerate() {
        shares[rank] = fair.local_len(position);
    }
    let surplus = |rank: usize| counts[rank].saturating_sub(shares[rank]);
    let shortfalls =
        (0..counts.len()).map(|rank| (rank, shares[rank].saturating_sub(counts[rank])));
    let shortfalls = Distribution::from_runs(counts.len(), shortfalls)?;
    let first: usize = (0..rank).map(surplus).sum();
    let runs = shortfalls.runs(first..first + surplus(rank));
    Ok(runs.map(|(place, run)| (place.owner, run.len())).collect())
}

impl<T: Wire> fmt::Debug for PBag<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PBag").field(&*self.object).finish()
    }
}

/// A handle through which methods can use a [`PBag`]. Store it in a piece, or pass it as an argument.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct BagHandle<T: Wire> {
    piece: Handle<Vec<T>>,
}

impl<T: Wire> BagHandle<T> {
    /// Adds `item` on the location that calls this. It is there after a fence of the group.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn insert(&self, item: T) {
        self.piece.async_rmi(self.piece.rank(), Vec::push, item);
    }
}

impl<T: Wire> Clone for BagHandle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Wire> Copy for BagHandle<T> {}
