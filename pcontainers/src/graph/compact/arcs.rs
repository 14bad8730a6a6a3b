//! The second step: each arc goes to the location that will hold it.

use std::mem::take;

use armi::{Group, Object, Result, Wire};

use super::check_size;
use super::rows::{Arc, Neighbors, Rows};
use super::vertices::Owned;
use crate::graph::Home;

/// So many arcs may wait in the unfinished batches for all locations together.
const BUFFERED_ARCS: usize = 1 << 17;

/// So many edges have their ends looked up together.
const BLOCK: usize = 512;

/// Which arcs of an edge are sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Forward,
    Backward,
    Both,
}

pub(super) struct Sender<'a> {
    pub group: &'a Group,
    pub owned: &'a Owned,
    /// Those of the ends, to which the edges refer by position.
    pub homes: &'a [Home],
    pub edges: &'a [[u32; 2]],
}

type Inbox<E> = (Rows<E>, Neighbors);

impl Sender<'_> {
    /// Collective. Returns the rows that have come here. `data` has an item for each edge, or none.
    #[track_caller]
    pub fn send<E: Wire + Clone>(
        &self,
        way: Way,
        data: Vec<E>,
        neighbors: &mut Neighbors,
    ) -> Result<Rows<E>> {
        let Self { group, owned, .. } = *self;
        let inbox = group.register((Rows::new(), take(neighbors)));
        if owned.hub_count() > 0 {
            self.send_rows::<true, E>(way, &data, &inbox);
            inbox.fence()?;
        }

        let (own_hubs, side) = (owned.hubs_of(group.rank()), usize::from(way == Way::Backward));
        let mut lengths = Vec::from_iter(owned.lengths.iter().map(|lengths| lengths[side]));
        lengths[..own_hubs.len()].fill(0);
        lengths.resize(owned.ids.len() + owned.hub_count() - own_hubs.len(), 0);
        // The rows of the others' hubs follow those of the owned vertices.
        let row_of_hub = |hub: usize| match hub {
            _ if hub < own_hubs.start => owned.ids.len() + hub,
            _ if hub < own_hubs.end => hub - own_hubs.start,
            _ => owned.ids.len() + hub - own_hubs.len(),
        };
        inbox.local().0.waiting_hubs().for_each(|hub| lengths[row_of_hub(hub)] += 1);
        check_size(group, lengths.iter().sum())?;
        inbox.local_mut().0.lay_out(lengths, row_of_hub);

        self.send_rows::<false, E>(way, &data, &inbox);
        drop(data);
        let rows;
        (rows, *neighbors) = inbox.into_inner()?;
        Ok(rows)
    }

    /// Sends the arcs in the rows of hubs, or those in all other rows.
    fn send_rows<const OF_HUBS: bool, E: Wire + Clone>(
        &self,
        way: Way,
        data: &[E],
        inbox: &Object<Inbox<E>>,
    ) {
        let receive = |(rows, neighbors): &mut Inbox<E>, data: Vec<E>, arcs: &[Arc]| {
            let first = rows.add_data(armi::caller(), data);
            match OF_HUBS {
                true => rows.keep_for_hubs(first, arcs, neighbors),
                false => rows.place(first, arcs, neighbors),
            }
        };
        let flush = |to: usize, (arcs, data): &mut (Vec<Arc>, Vec<E>)| {
            if !arcs.is_empty() {
                inbox.slice_rmi(to, receive, take(data), arcs);
                arcs.clear();
            }
        };
        let batch_len = (BUFFERED_ARCS / self.group.size()).clamp(32, 4096);
        let has_hubs = self.owned.hub_count() > 0;
        let mut batches = vec![(Vec::new(), Vec::new()); self.group.size()];
        let (mut arcs, mut pairs, table) = (Vec::new(), Vec::new(), self.homes);
        for (first, block) in (0..).step_by(BLOCK).zip(self.edges.chunks(BLOCK)) {
            // Each loop does one thing, so that the processor can run many of its rounds at once.
            let homes = block.iter().map(|&[a, b]| (table[a as usize], table[b as usize]));
            arcs.clear();
            pairs.clear();
            match way {
                Way::Forward => arcs.extend(homes),
                Way::Backward => arcs.extend(homes.map(|(source, target)| (target, source))),
                Way::Both => pairs.extend(homes.map(|(a, b)| [(a, b), (b, a)])),
            }
            let arcs = if way == Way::Both { pairs.as_flattened() } else { &arcs };
            let per_edge = arcs.len() / block.len();
            for (at, &(row, neighbor)) in arcs.iter().enumerate() {
                let (mut holder, mut index) = (row.rank(), row.slot);
                if has_hubs {
                    let hubs = self.owned.hubs_of(row.rank());
                    if ((row.slot as usize) < hubs.len()) != OF_HUBS {
                        continue;
                    }
                    if OF_HUBS {
                        (holder, index) = (neighbor.rank(), hubs.start as u32 + row.slot);
                    }
                }
                // A loop has one arc.
                if at & (per_edge - 1) == 1 && row == neighbor {
                    continue;
                }
                let batch = &mut batches[holder];
                batch.0.push([index, neighbor.rank, neighbor.slot]);
                if let Some(data) = data.get(first + (at >> (per_edge - 1))) {
                    batch.1.push(data.clone());
                }
                if batch.0.len() == batch_len {
                    flush(holder, batch);
                }
            }
        }
        batches.iter_mut().enumerate().for_each(|(to, batch)| flush(to, batch));
    }
}
