//! The higher neighbours of each vertex.

use armi::{Group, Result};
use pcontainers::graph::{Direction, Slot, Topology};

use crate::combine::joined;
use crate::graph::mirrors::to_mirrors;

/// The lists of the owned vertices and of all hubs.
pub(super) struct Higher {
    starts: Vec<usize>,
    slots: Vec<Slot>,
    arcs: Vec<u8>,
    is_hub: Vec<bool>,
}

/// The higher neighbours of a vertex, in ascending order.
#[derive(Clone, Copy)]
pub(super) struct List<'a> {
    pub slots: &'a [Slot],
    /// How many arcs join the vertex to each: 2 if they lead both ways, and otherwise 1.
    pub arcs: &'a [u8],
}

impl Higher {
    /// Collective.
    #[track_caller]
    pub fn new(group: &Group, topology: &Topology) -> Result<Self> {
        let is_directed = topology.direction() == Direction::Directed;
        let both_sides = topology.out_degrees().iter().zip(topology.in_degrees());
        let degrees = Vec::from_iter(both_sides.map(|(out, into)| out + into));
        let degrees = to_mirrors(group, topology, &degrees)?;
        let mut hub_at = vec![None; degrees.len()];
        (0_u32..).zip(topology.hubs()).for_each(|(hub, &slot)| hub_at[slot as usize] = Some(hub));

        // Hubs are above all others, also where they owe their rank to repeated edges.
        let key = |slot: usize| (hub_at[slot].is_some(), degrees[slot], topology.ids()[slot]);
        let mut ascending = Vec::from_iter(0..degrees.len() as Slot);
        ascending.sort_by_cached_key(|&slot| key(slot as usize));
        let mut places = vec![0; ascending.len()];
        (0_u32..).zip(&ascending).for_each(|(place, &slot)| places[slot as usize] = place);

        let found_here = |slot: Slot| {
            let incoming = if is_directed { topology.incoming().row(slot) } else { &[] };
            let neighbors = topology.outgoing().row(slot).iter().chain(incoming);
            let own = places[slot as usize];
            neighbors.map(|&neighbor| places[neighbor as usize]).filter(move |&place| place > own)
        };
        // A hub's row has a part on every location.
        let id_at = |place: u32| topology.id(ascending[place as usize]);
        let parts = topology.hubs().iter().map(|&hub| Vec::from_iter(found_here(hub).map(id_at)));
        let hub_lists = group.all_reduce(Vec::from_iter(parts), |a, b| {
            a.into_iter().zip(b).map(|(a, b)| joined(a, b)).collect()
        })?;

        let (mut starts, mut slots, mut arcs, mut list) =
            (vec![0], Vec::new(), Vec::new(), Vec::new());
        for (slot, hub) in (0..).zip(&hub_at) {
            list.clear();
            match *hub {
                Some(hub) => {
                    let slots = hub_lists[hub as usize].iter().filter_map(|&id| topology.slot(id));
                    list.extend(slots.map(|slot| places[slot as usize]));
                }
                None => found_here(slot).for_each(|place| list.push(place)),
            }
            list.sort_unstable();
            for repeats in list.chunk_by(u32::eq) {
                slots.push(ascending[repeats[0] as usize]);
                arcs.push(if is_directed { repeats.len() as u8 } else { 2 });
            }
            starts.push(slots.len());
        }
        Ok(Self { starts, slots, arcs, is_hub: hub_at.iter().map(Option::is_some).collect() })
    }

    #[inline]
    pub fn of(&self, slot: Slot) -> List<'_> {
        let range = self.starts[slot as usize]..self.starts[slot as usize + 1];
        List { slots: &self.slots[range.clone()], arcs: &self.arcs[range] }
    }

    #[inline]
    pub fn is_hub(&self, slot: Slot) -> bool {
        self.is_hub[slot as usize]
    }
}
