//! Builds a topology from edges that may lie on any location. `README.md` explains the steps.

mod arcs;
mod rows;
mod vertices;

use armi::{Error, Group, Result, Wire};

use super::mirrors::Mirrors;
use super::numbering::Numbering;
use super::{Adjacency, Direction, Slot, Topology};
use arcs::{Sender, Way};
use rows::Neighbors;
use vertices::Owned;

/// The vertices and edges that one location brings.
pub(super) struct Input<E> {
    pub ids: Vec<u64>,
    /// The positions of each edge's ends in `ids`.
    pub edges: Vec<[u32; 2]>,
    pub data: Vec<E>,
}

/// Returns the topology, and the data of its outgoing arcs. Collective.
#[track_caller]
pub(super) fn build<E: Wire + Clone>(
    group: &Group,
    direction: Direction,
    Input { ids, edges, data }: Input<E>,
    merge: fn(&mut E, E),
) -> Result<(Topology, Vec<E>)> {
    group.agree("the direction of a PGraph", direction)?;
    check_size(group, ids.len().max(edges.len()))?;
    let (owned, homes) = Owned::number(group, direction, ids, &edges)?;

    let sender = Sender { group, owned: &owned, homes: &homes, edges: &edges };
    let mut neighbors = Neighbors::new(group.size(), owned.most_linked, owned.arcs());
    owned.hub_homes().for_each(|hub| _ = neighbors.number(hub));
    let is_directed = direction == Direction::Directed;
    let way = if is_directed { Way::Forward } else { Way::Both };
    let outgoing = sender.send(way, data, &mut neighbors)?;
    let incoming = match is_directed {
        true => Some(sender.send::<()>(Way::Backward, Vec::new(), &mut neighbors)?),
        false => None,
    };
    drop((homes, edges));

    // Mirrors that nobody has asked for at most double their number.
    check_size(group, owned.ids.len() + 2 * neighbors.count())?;
    let mut ids = owned.ids.clone();
    let mirrors = Mirrors::negotiate(group, &mut ids, neighbors.by_rank())?;
    let slots = neighbors.into_slots(|home| mirrors.slot(home));
    let hubs: Vec<Slot> = owned.hub_homes().map(|hub| mirrors.slot(hub)).collect();
    let foreign_hubs = hubs.iter().copied().filter(|&hub| hub as usize >= owned.ids.len());
    let row_slots = Vec::from_iter((0..owned.ids.len() as Slot).chain(foreign_hubs));

    let (outgoing, data) = outgoing.finish(&row_slots, ids.len(), &slots, merge);
    let incoming = incoming.map(|rows| rows.finish(&row_slots, ids.len(), &slots, |(), ()| ()).0);
    let loops = (0..owned.linked as Slot).filter(|&slot| outgoing.contains(slot, slot)).count();
    let counts = [owned.ids.len(), outgoing.len(), loops];
    let [vertex_count, arc_count, loop_count] =
        group.all_reduce(counts, |a, b| std::array::from_fn(|at| a[at] + b[at]))?;

    let degrees = |rows: &Adjacency| rows.whole_lengths(group, owned.ids.len(), &hubs);
    let topology = Topology {
        rank: group.rank(),
        vertex_count,
        arc_count,
        loop_count,
        linked: owned.linked,
        out_degrees: degrees(&outgoing)?,
        incoming: incoming.map(|rows| degrees(&rows).map(|degrees| (rows, degrees))).transpose()?,
        outgoing,
        hub_ids: hubs.iter().map(|&hub| ids[hub as usize]).collect(),
        hubs,
        owned_hubs: owned.hubs_of(group.rank()),
        slots: Numbering::of("slots", ids),
        mirrors,
    };
    Ok((topology, data))
}

/// Collective. Every member must be able to number its `count` of arcs or vertices in 32 bits.
#[track_caller]
fn check_size(group: &Group, count: usize) -> Result<()> {
    if group.all_reduce(count, usize::max)? < Slot::MAX as usize {
        return Ok(());
    }
    Err(Error::misuse(
        "a location of a PGraph can hold 2^32 arcs and 2^31 vertices: use more locations",
    ))
}
