//! Fences and collectives. Each takes O(log P) steps, and none ends before every member has begun.

use std::fmt::Debug;

use super::Group;
use crate::codec::{self, Wire};
use crate::engine::{Collective, Cover, Operation, Stage};
use crate::error::{Error, ErrorKind, Result};

/// A value on its way: from whom, to whom, and what.
type Parcel<V> = (u32, u32, V);

fn join<V>(mut left: Vec<V>, right: Vec<V>) -> Vec<V> {
    left.extend(right);
    left
}

/// Values are not `Clone`, but they can be packed.
fn copy<V: Wire>(value: &V) -> Result<V> {
    codec::unpack(&codec::to_bytes(value)?)
}

/// Carries each parcel to its member, and returns the values for this one in their senders' order.
fn deliver<V: Wire>(
    collective: &mut Collective<'_>,
    mut parcels: Vec<Parcel<V>>,
) -> Result<Vec<V>> {
    let butterfly = collective.butterfly();
    for step in butterfly.steps() {
        if step.sends {
            let leaving: Vec<_> = parcels
                .extract_if(.., |(_, to, _)| butterfly.leads_to(step, *to as usize))
                .collect();
            collective.send(step.partner, &leaving)?;
        }
        if step.receives {
            parcels.extend(collective.receive::<Vec<Parcel<V>>>(step.partner)?);
        }
    }
    parcels.sort_unstable_by_key(|(from, ..)| *from);
    Ok(parcels.into_iter().map(|(.., value)| value).collect())
}

/// The fold of the values of all lower ranks.
fn prefix<V: Wire>(
    collective: &mut Collective<'_>,
    own: &V,
    op: &impl Fn(V, V) -> V,
) -> Result<Option<V>> {
    let rank = collective.group.rank;
    let (mut total, mut below) = (copy(own)?, None);
    for step in collective.butterfly().steps() {
        match step.stage {
            Stage::Unfold if step.sends => collective.send(step.partner, &(&below, own))?,
            Stage::Unfold => {
                let (further_below, partner): (Option<V>, V) = collective.receive(step.partner)?;
                below = further_below.into_iter().chain([partner]).reduce(op);
            }
            _ => {
                if step.sends {
                    collective.send(step.partner, &total)?;
                }
                if step.receives && step.partner < rank {
                    let twice = |bytes: &[u8]| Ok((codec::unpack(bytes)?, codec::unpack(bytes)?));
                    let (theirs, again) = collective.receive_with(step.partner, twice)?;
                    below = [theirs].into_iter().chain(below).reduce(op);
                    total = op(again, total);
                } else if step.receives {
                    total = op(total, collective.receive(step.partner)?);
                }
            }
        }
    }
    Ok(below)
}

impl Group {
    #[inline]
    pub(super) fn collective<R>(
        &self,
        operation: Operation,
        body: impl FnOnce(&mut Collective<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut collective = self.location().begin(self.state(), operation)?;
        // The others cannot finish without us, so an error half-way ends the run.
        let result = body(&mut collective)
            .inspect_err(|error| self.location().fail_unless_survived(error))?;
        collective.finish().map(|()| result)
    }

    /// Waits until every call that any member made before it has run, with all that they caused.
    /// Collective.
    ///
    /// It covers the objects of this group and of those split from it. A guard that is alive on one
    /// of them is an error.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        self.location().fence(self.state(), Cover::Group, Operation::new("fence"), None)
    }

    /// A [`fence`](Self::fence) that also does the caller's queued work. Collective; waits.
    ///
    /// `work` is called whenever this location is idle, and returns whether it did something. It
    /// is ordinary code, which may take guards and wait for replies. The fence ends when no calls
    /// remain and no member has work.
    ///
    /// The fence does not wait for timers or wakers, so the other members may have stopped working
    /// by the time that one of those supplies work. Such work may wait for the replies of their
    /// methods, but not for something that only their `work` would do.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let (queue, mut done) = (world.register(vec![5_u32]), 0);
    /// world.fence_with(|| {
    ///     let Some(job) = queue.local_mut().pop() else { return Ok(false) };
    ///     if job > 0 {
    ///         queue.async_rmi((world.rank() + 1) % 3, Vec::push, job - 1);
    ///     }
    ///     done += 1;
    ///     Ok(true)
    /// })?;
    /// assert_eq!(done, 6);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn fence_with(&self, mut work: impl FnMut() -> Result<bool>) -> Result<()> {
        let mut work = || work().inspect_err(|error| self.location().fail_unless_survived(error));
        self.location().fence(self.state(), Cover::Group, Operation::new("fence"), Some(&mut work))
    }

    /// Waits until every member has come here. Collective. Calls may still be in flight after it.
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        self.collective(Operation::new("barrier"), |all| all.all_reduce((), |(), ()| ()))
    }

    /// Makes a group of the members that give the same `color`, ranked by `key` and then by their
    /// rank here. Collective; waits.
    #[track_caller]
    pub fn split(&self, color: usize, key: usize) -> Result<Group> {
        let own = vec![(color, key, self.location().offer_group_id())];
        let all = self.collective(Operation::new("split"), |all| all.all_reduce(own, join))?;
        let mut members: Vec<usize> =
            (0..self.size()).filter(|&rank| all[rank].0 == color).collect();
        members.sort_by_key(|&rank| all[rank].1);
        Ok(self.child(self.location().create_group(
            self.state(),
            all[members[0]].2,
            members.into_iter(),
            self.state().is_tolerant,
        )))
    }

    /// Makes a group of the members on each node. Collective; waits.
    #[track_caller]
    pub fn split_by_node(&self) -> Result<Group> {
        self.split(self.node(), 0)
    }

    /// Gives everyone the root's `value`, which is `Some` there. Collective; waits.
    #[track_caller]
    pub fn broadcast<V: Wire>(&self, root: usize, value: Option<V>) -> Result<V> {
        let own = value.filter(|_| self.rank() == root);
        let operation = Operation::new("broadcast").of::<V>().rooted(root);
        match self.collective(operation, |all| all.all_reduce(own, Option::or))? {
            Some(value) => Ok(value),
            None => Err(Error::misuse(format_args!(
                "broadcast was given `None` at its root, rank {root}"
            ))),
        }
    }

    /// Folds the members' values with the associative `op`, in rank order. Only the root gets the
    /// result. Collective; waits.
    #[track_caller]
    pub fn reduce<V: Wire>(
        &self,
        root: usize,
        value: V,
        op: impl Fn(V, V) -> V,
    ) -> Result<Option<V>> {
        self.reduce_as(Operation::new("reduce").of::<V>(), root, value, op)
    }

    fn reduce_as<V: Wire>(
        &self,
        operation: Operation,
        root: usize,
        value: V,
        op: impl Fn(V, V) -> V,
    ) -> Result<Option<V>> {
        self.collective(operation.rooted(root), |all| {
            let (butterfly, mut held) = (all.butterfly(), Some(value));
            for step in butterfly.steps() {
                if step.sends {
                    all.send(step.partner, &held.take_if(|_| butterfly.leads_to(step, root)))?;
                }
                if step.receives {
                    let theirs: Option<V> = all.receive(step.partner)?;
                    let in_order =
                        if step.partner < self.rank() { [theirs, held] } else { [held, theirs] };
                    held = in_order.into_iter().flatten().reduce(&op);
                }
            }
            Ok(held)
        })
    }

    /// Like [`reduce`](Self::reduce), and everyone gets the result. Collective; waits.
    #[track_caller]
    pub fn all_reduce<V: Wire>(&self, value: V, op: impl Fn(V, V) -> V) -> Result<V> {
        self.collective(Operation::new("all_reduce").of::<V>(), |all| all.all_reduce(value, op))
    }

    /// Gives the root every member's value, by rank. Collective; waits.
    #[track_caller]
    pub fn gather<V: Wire>(&self, root: usize, value: V) -> Result<Option<Vec<V>>> {
        self.reduce_as(Operation::new("gather").of::<V>(), root, vec![value], join)
    }

    /// Gives everyone every member's value, by rank. Collective; waits.
    #[track_caller]
    pub fn all_gather<V: Wire>(&self, value: V) -> Result<Vec<V>> {
        self.collective(Operation::new("all_gather").of::<V>(), |all| {
            all.all_reduce(vec![value], join)
        })
    }

    /// Gives each member its one of the root's `values`, which is `Some` there. Collective; waits.
    #[track_caller]
    pub fn scatter<V: Wire>(&self, root: usize, values: Option<Vec<V>>) -> Result<V> {
        let values = values.filter(|values| self.rank() == root && values.len() == self.size());
        let parcels = self.address_to_all(values.unwrap_or_default());
        match self
            .collective(Operation::new("scatter").of::<V>().rooted(root), |all| {
                deliver(all, parcels)
            })?
            .pop()
        {
            Some(value) => Ok(value),
            None => Err(Error::misuse(format_args!(
                "scatter needs `Some` of {} values at its root, rank {root}",
                self.size()
            ))),
        }
    }

    /// Sends `values[r]` to member `r`, and returns what each member sent here. Collective; waits.
    #[track_caller]
    pub fn all_to_all<V: Wire>(&self, values: Vec<V>) -> Result<Vec<V>> {
        let (rank, size) = (self.rank(), self.size());
        if values.len() != size {
            return Err(Error::misuse(format_args!(
                "all_to_all was given {} values, in a group of {size}",
                values.len()
            )));
        }
        self.collective(Operation::new("all_to_all").of::<V>(), |all| {
            if self.state().is_routed() {
                return deliver(all, self.address_to_all(values));
            }
            // Members that disagree find out only along the butterfly.
            all.all_reduce((), |(), ()| ())?;
            let mut values: Vec<Option<V>> = values.into_iter().map(Some).collect();
            for to in (1..size).map(|distance| (rank + distance) % size) {
                all.send(to, &values[to].take())?;
            }
            for from in (1..size).map(|distance| (rank + size - distance) % size) {
                values[from] = all.receive(from)?;
            }
            Ok(values.into_iter().flatten().collect())
        })
    }

    fn address_to_all<V>(&self, values: Vec<V>) -> Vec<Parcel<V>> {
        values.into_iter().zip(0..).map(|(value, to)| (self.rank() as u32, to, value)).collect()
    }

    /// Folds the values of ranks up to and including this one with the associative `op`.
    /// Collective; waits.
    #[track_caller]
    pub fn scan<V: Wire>(&self, value: V, op: impl Fn(V, V) -> V) -> Result<V> {
        let below =
            self.collective(Operation::new("scan").of::<V>(), |all| prefix(all, &value, &op))?;
        Ok(below.into_iter().fold(value, |own, below| op(below, own)))
    }

    /// Folds the values of the ranks below this one; `None` on rank 0. Collective; waits.
    #[track_caller]
    pub fn exclusive_scan<V: Wire>(&self, value: V, op: impl Fn(V, V) -> V) -> Result<Option<V>> {
        self.collective(Operation::new("exclusive_scan").of::<V>(), |all| prefix(all, &value, &op))
    }

    /// Checks that all members give the same `value`, such as a container's length. If not, each gets
    /// an error that names `what`, two of the values, and both lines. Collective; waits.
    #[track_caller]
    pub fn agree<V: Wire + Debug>(&self, what: &str, value: V) -> Result<()> {
        let site = std::panic::Location::caller();
        let own = (
            codec::to_bytes(&value)?,
            format!("rank {} has {value:?} at {site}", self.location().rank),
        );
        // The lowest rank's view, and the first that differs from it.
        let views = self.collective(Operation::new("agree").of::<V>(), |all| {
            all.all_reduce(vec![own], |left, right| {
                let mut views = join(left, right);
                views.dedup_by(|a, b| a.0 == b.0);
                views.truncate(2);
                views
            })
        })?;
        match &views[..] {
            [(_, first), (_, second)] => Err(Error::new(
                ErrorKind::Mismatch,
                format_args!("members disagree on {what}: {first}, but {second}"),
            )),
            _ => Ok(()),
        }
    }
}
