//! Sends messages along the rows of a frontier.

use std::mem::take;

use armi::{Result, Wire};
use pcontainers::graph::Slot;

use super::{Frontier, GraphView, Rows, Vertex};
use crate::combine::joined;
use crate::graph::mirrors::to_owners;

/// What the arcs on this location bring to each slot. `cross` is given an arc's position. Collective.
#[track_caller]
pub(super) fn push<'a, M: Wire + Clone + Default>(
    view: &'a GraphView,
    frontier: &Frontier,
    is_backward: bool,
    message: impl Fn(Vertex) -> M,
    cross: impl Fn(&M, usize) -> M,
    combine: &impl Fn(M, M) -> M,
) -> Result<Sums<'a, M>> {
    let (topology, Rows { rows, degrees }) = (&*view.topology, view.rows(is_backward));
    let senders = frontier.local().filter(|vertex| degrees[vertex.0 as usize] > 0);
    let others = senders.clone().filter(|vertex| topology.owned_hub(vertex.0).is_none());
    let mut hubs = Vec::new();
    if frontier.has_hubs() {
        let own = senders.filter_map(|hub| Some((topology.owned_hub(hub.0)?, message(hub))));
        hubs = view.group.all_reduce(own.collect(), joined)?;
    }
    let hubs = hubs.into_iter().map(|(hub, message)| (topology.hubs()[hub], message));

    let mut sums = Sums::new(view);
    for (slot, message) in hubs.chain(others.map(|vertex| (vertex.0, message(vertex)))) {
        for (&target, position) in rows.row(slot).iter().zip(rows.positions(slot)) {
            sums.add(target, cross(&message, position), combine);
        }
    }
    Ok(sums)
}

/// The combination of the messages for each slot that has any.
pub(super) struct Sums<'a, M> {
    view: &'a GraphView,
    /// By slot, its place in `sums`, counted from 1.
    places: Vec<u32>,
    sums: Vec<(Slot, M)>,
}

impl<'a, M: Wire + Default> Sums<'a, M> {
    pub fn new(view: &'a GraphView) -> Self {
        Self { view, places: view.take_scratch(), sums: Vec::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, slot: Slot, message: M, combine: &impl Fn(M, M) -> M) {
        match self.places[slot as usize] {
            0 => {
                self.sums.push((slot, message));
                self.places[slot as usize] = self.sums.len() as u32;
            }
            place => {
                let (_, sum) = &mut self.sums[place as usize - 1];
                *sum = combine(take(sum), message);
            }
        }
    }

    /// Sends the mirrors' sums to their owners, and returns the totals of the owned slots that are
    /// wanted. Collective.
    #[track_caller]
    pub fn deliver(
        mut self,
        is_wanted: impl Fn(Slot) -> bool,
        combine: &impl Fn(M, M) -> M,
    ) -> Result<Vec<(Slot, M)>> {
        let GraphView { group, topology, scratch, .. } = self.view;
        let foreign = self.sums.iter_mut().filter(|(slot, _)| !topology.owns(*slot));
        let foreign = foreign.map(|(slot, sum)| (*slot, take(sum)));
        for (slot, sum) in to_owners(group, topology, foreign)? {
            self.add(slot, sum, combine);
        }
        self.sums.retain(|&(slot, _)| {
            self.places[slot as usize] = 0;
            topology.owns(slot) && is_wanted(slot)
        });
        scratch.set(self.places);
        Ok(self.sums)
    }
}
