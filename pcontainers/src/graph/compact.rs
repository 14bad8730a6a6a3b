//! Building a topology from the records.
//!
//! 1. Each location counts the ends of its edges, and the owners add the counts up to degrees.
//! 2. The owners number their vertices by degree, and tell everyone which of them are hubs.
//! 3. Each arc goes to its holder, which gives provisional slots to the vertices that it does not
//!    own.
//! 4. The owners of those vertices fix the order of the mirrors, and the arcs are sorted into rows.
//!
//! Every order in the result comes from degrees and ids, none from the order in which calls
//! arrived.

use std::cmp::Reverse;

use armi::{Error, Group, Result, Wire};

use super::mirrors::Mirrors;
use super::placement::{self, EdgeKey, IdMap, IdSet};
use super::{Adjacency, Direction, Slot, Topology};

/// A vertex is a hub if it has more than one part in this many of a location's fair share of arcs.
/// So there are fewer hubs than this for each location, and no whole row is more than about 3% of a
/// location's load.
const HUB_SHARE: usize = 32;
/// Below this, telling every location about a vertex costs more than following its edges.
const LEAST_HUB_DEGREE: usize = 64;

/// The lengths of a vertex's outgoing row and, in a directed graph, of its incoming row.
type Degrees = [usize; 2];

/// Returns the topology, and the data of its outgoing arcs. Collective.
#[track_caller]
pub(super) fn build<'a, E: Wire + Clone>(
    group: &Group,
    direction: Direction,
    vertices: impl Iterator<Item = &'a u64>,
    edges: &IdMap<EdgeKey, E>,
) -> Result<(Topology, Vec<E>)> {
    let owned = owned_by_degree(group, direction, vertices, edges)?;
    let local_totals = owned
        .iter()
        .fold([owned.len(), 0, 0], |[n, out, into], (_, d)| [n, out + d[0], into + d[1]]);
    let [vertex_count, arc_count, incoming_count] =
        group.all_reduce(local_totals, |a, b| std::array::from_fn(|i| a[i] + b[i]))?;

    let hub_degree = ((arc_count + incoming_count) / (group.size() * HUB_SHARE))
        .max(LEAST_HUB_DEGREE)
        .max(group.size());
    let is_hub = |(_, [out, into]): &&(u64, Degrees)| group.size() > 1 && out + into > hub_degree;
    let hubs_by_rank =
        group.all_gather(owned.iter().take_while(is_hub).map(|&(id, _)| id).collect::<Vec<_>>())?;
    let first_owned_hub: usize = hubs_by_rank[..group.rank()].iter().map(Vec::len).sum();
    let owned_hubs = first_owned_hub..first_owned_hub + hubs_by_rank[group.rank()].len();
    let hubs = hubs_by_rank.concat();
    let hub_ids: IdSet = hubs.iter().copied().collect();

    // Vertices without an edge stay out of the table for now, so that more of it is in the cache.
    let linked = owned.partition_point(|&(_, degrees)| degrees != [0; 2]);
    let known = owned[..linked].iter().map(|&(id, _)| id).chain(hubs.iter().copied());
    let Arrivals { ids: provisional, mut slots, outgoing, incoming, data } =
        send_arcs(group, direction, Arrivals::new(known), edges, &hub_ids)?;
    // Mirrors that nobody asked for at most double their number.
    let most = group.all_reduce(
        (owned.len() + 2 * provisional.len()).max(outgoing.len()).max(incoming.len()),
        usize::max,
    )?;
    if most >= Slot::MAX as usize {
        return Err(Error::misuse(
            "a location of a PGraph can hold 2^32 arcs and 2^31 vertices: use more locations",
        ));
    }

    let mut ids: Vec<u64> = owned.iter().map(|&(id, _)| id).collect();
    let mirrors = Mirrors::negotiate(group, &mut ids, &slots, &provisional[linked..])?;
    slots.extend(ids.iter().copied().zip(0..).skip(linked));
    let final_slots: Vec<Slot> = provisional.iter().map(|id| slots[id]).collect();
    let into_rows = |mut arcs: Vec<[Slot; 2]>| {
        arcs.as_flattened_mut().iter_mut().for_each(|slot| *slot = final_slots[*slot as usize]);
        Adjacency::sort(ids.len(), arcs)
    };
    let (outgoing, arrivals) = into_rows(outgoing);
    let arc_data = arrivals.map(|arrival| data[arrival].clone()).collect();
    let degrees = |side: usize| owned.iter().map(|(_, degrees)| degrees[side]).collect();
    let incoming = (direction == Direction::Directed).then(|| (into_rows(incoming).0, degrees(1)));

    let topology = Topology {
        rank: group.rank(),
        vertex_count,
        arc_count,
        linked,
        hubs: hubs.iter().map(|id| slots[id]).collect(),
        hub_ids,
        owned_hubs,
        ids,
        slots,
        out_degrees: degrees(0),
        outgoing,
        incoming,
        mirrors,
    };
    Ok((topology, arc_data))
}

#[track_caller]
fn owned_by_degree<'a, E>(
    group: &Group,
    direction: Direction,
    vertices: impl Iterator<Item = &'a u64>,
    edges: &IdMap<EdgeKey, E>,
) -> Result<Vec<(u64, Degrees)>> {
    let mut counted = placement::table::<u64, Degrees>("counted");
    for &(source, target) in edges.keys() {
        counted.entry(source).or_default()[0] += 1;
        match direction {
            Direction::Directed => counted.entry(target).or_default()[1] += 1,
            Direction::Undirected => {
                counted.entry(target).or_default()[0] += usize::from(source != target)
            }
        }
    }

    let mut totals = placement::table("totals");
    totals.extend(vertices.map(|&id| (id, [0; 2])));
    let totals = group.register(totals);
    let add = |totals: &mut IdMap<u64, Degrees>, (id, [out, into]): (u64, Degrees)| {
        let total = totals.entry(id).or_default();
        *total = [total[0] + out, total[1] + into];
    };
    for (id, degrees) in counted {
        totals.async_rmi(placement::vertex_owner(id, group.size()), add, (id, degrees));
    }
    let mut owned: Vec<_> = totals.into_inner()?.into_iter().collect();
    owned.sort_unstable_by_key(|&(id, [out, into])| (Reverse(out + into), id));
    Ok(owned)
}

/// The arcs that a location will hold, between provisional slots.
struct Arrivals<E> {
    ids: Vec<u64>,
    slots: IdMap<u64, Slot>,
    outgoing: Vec<[Slot; 2]>,
    incoming: Vec<[Slot; 2]>,
    data: Vec<E>,
}

impl<E> Arrivals<E> {
    fn new(known: impl Iterator<Item = u64>) -> Self {
        let slots = placement::table("slots");
        let mut arrivals = Self {
            ids: Vec::new(),
            slots,
            outgoing: Vec::new(),
            incoming: Vec::new(),
            data: Vec::new(),
        };
        for id in known {
            arrivals.slot(id);
        }
        arrivals
    }

    #[inline]
    fn slot(&mut self, id: u64) -> Slot {
        self.slots.get(&id).copied().unwrap_or_else(|| self.new_slot(id))
    }

    #[cold]
    fn new_slot(&mut self, id: u64) -> Slot {
        let slot = self.ids.len() as Slot;
        self.ids.push(id);
        self.slots.insert(id, slot);
        slot
    }

    #[inline]
    fn add_outgoing(&mut self, (row, neighbor, data): (u64, u64, E)) {
        let arc = [self.slot(row), self.slot(neighbor)];
        self.outgoing.push(arc);
        self.data.push(data);
    }

    #[inline]
    fn add_incoming(&mut self, (row, neighbor): (u64, u64)) {
        let arc = [self.slot(row), self.slot(neighbor)];
        self.incoming.push(arc);
    }
}

#[track_caller]
fn send_arcs<E: Wire + Clone>(
    group: &Group,
    direction: Direction,
    arrivals: Arrivals<E>,
    edges: &IdMap<EdgeKey, E>,
    hubs: &IdSet,
) -> Result<Arrivals<E>> {
    let (arrivals, locations) = (group.register(arrivals), group.size());
    let holder =
        |row, neighbor| placement::arc_holder(row, hubs.contains(&row), neighbor, locations);
    for (&key, data) in edges {
        for (source, target) in placement::arcs_of(direction, key) {
            arrivals.async_rmi(
                holder(source, target),
                Arrivals::add_outgoing,
                (source, target, data.clone()),
            );
        }
    }
    if direction == Direction::Directed {
        for &(source, target) in edges.keys() {
            arrivals.async_rmi(holder(target, source), Arrivals::add_incoming, (target, source));
        }
    }
    arrivals.into_inner()
}
