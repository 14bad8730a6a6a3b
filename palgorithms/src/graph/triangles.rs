//! Counting triangles.
//!
//! Vertices are ordered by degree, then id, and each keeps only its *higher* neighbours, of which
//! none has more than about the square root of twice the number of edges. A triangle `u < v < w` is
//! then found once, as a `w` in the lists of both `u` and `v`.
//!
//! The list of `u` goes once to each location that owns one of its `v`s, and the two are compared
//! there. That would send every neighbour's list to a hub's owner, so the lists of hubs, which hold
//! only other hubs, are instead known everywhere and compared where `u` is.

use std::rc::Rc;

use armi::{Group, Result, Wire};
use pcontainers::graph::{Direction, PGraph, Slot, Topology};

use super::mirrors::SlotValues;

/// The number of sets of three vertices that are all joined by edges, in either direction.
/// Collective; waits.
#[track_caller]
pub fn count_triangles<V: Wire + Default, E: Wire + Clone>(graph: &PGraph<V, E>) -> Result<u64> {
    let (group, topology) = (graph.group(), graph.compact()?);
    let higher = Rc::new(Higher::new(group, &topology)?);
    let visited = group.register(Counter::new(&topology, &higher));
    let mut own = Counter::new(&topology, &higher);

    let (mut told, mut ids) = (vec![None; group.size()], Vec::new());
    for u in 0..topology.linked() as Slot {
        let list = higher.of(u);
        own.count(list, |v| topology.owns(v) || higher.is_hub[v as usize]);

        ids.clear();
        ids.extend(list.iter().map(|&v| topology.id(v)));
        // The last has no `w` after it.
        for (position, &v) in list.iter().enumerate().take(list.len().saturating_sub(1)) {
            let owner = topology.home(v).rank();
            if !topology.owns(v) && !higher.is_hub[v as usize] && told[owner].replace(u) != Some(u)
            {
                visited.slice_rmi(owner, Counter::count_foreign, (), &ids[position..]);
            }
        }
    }
    let triangles = own.triangles + visited.into_inner()?.triangles;
    group.all_reduce(triangles, |a, b| a + b)
}

/// The higher neighbours, in ascending order, of the owned vertices and of all hubs.
struct Higher {
    starts: Vec<usize>,
    lists: Vec<Slot>,
    is_hub: Vec<bool>,
}

impl Higher {
    #[track_caller]
    fn new(group: &Group, topology: &Topology) -> Result<Self> {
        let is_directed = topology.direction() == Direction::Directed;
        let both_sides = topology.out_degrees().iter().zip(topology.in_degrees());
        let degrees = SlotValues::new(group, topology);
        degrees.publish(&both_sides.map(|(out, into)| (out + into) as u64).collect::<Vec<_>>())?;
        let degrees = degrees.into_values()?;

        let order = |slot: Slot| (degrees[slot as usize], topology.id(slot));
        let found_here = |slot: Slot| {
            let incoming = if is_directed { topology.incoming().row(slot) } else { &[] };
            let neighbors = topology.outgoing().row(slot).iter().chain(incoming).copied();
            neighbors.filter(move |&neighbor| order(neighbor) > order(slot))
        };

        // A hub's row has a part on every location.
        let ids_found_here =
            |&hub: &Slot| found_here(hub).map(|neighbor| topology.id(neighbor)).collect::<Vec<_>>();
        let parts: Vec<Vec<u64>> = topology.hubs().iter().map(ids_found_here).collect();
        let hub_lists = group.all_reduce(parts, |a, b| {
            a.into_iter().zip(b).map(|(a, b)| [a, b].concat()).collect()
        })?;
        let mut hub_at = vec![None; topology.ids().len()];
        topology
            .hubs()
            .iter()
            .zip(0_u32..)
            .for_each(|(&slot, hub)| hub_at[slot as usize] = Some(hub));

        let (mut starts, mut lists, mut list) = (vec![0], Vec::new(), Vec::new());
        for (slot, hub) in (0..).zip(&hub_at) {
            match *hub {
                Some(hub) => {
                    list.extend(hub_lists[hub as usize].iter().filter_map(|&id| topology.slot(id)))
                }
                None => list.extend(found_here(slot)),
            }
            list.sort_unstable_by_key(|&neighbor| order(neighbor));
            list.dedup();
            lists.append(&mut list);
            starts.push(lists.len());
        }
        Ok(Self { starts, lists, is_hub: hub_at.iter().map(Option::is_some).collect() })
    }

    #[inline]
    fn of(&self, slot: Slot) -> &[Slot] {
        &self.lists[self.starts[slot as usize]..self.starts[slot as usize + 1]]
    }
}

struct Counter {
    topology: Rc<Topology>,
    higher: Rc<Higher>,
    /// By slot, 1 for those in the list being compared.
    marks: Vec<u8>,
    triangles: u64,
}

impl Counter {
    fn new(topology: &Rc<Topology>, higher: &Rc<Higher>) -> Self {
        Self {
            topology: topology.clone(),
            higher: higher.clone(),
            marks: vec![0; topology.ids().len()],
            triangles: 0,
        }
    }

    /// Counts the edges within `list` that start at a vertex which `is_compared_here`.
    fn count(&mut self, list: &[Slot], is_compared_here: impl Fn(Slot) -> bool) {
        list.iter().for_each(|&w| self.marks[w as usize] = 1);
        for &v in list.iter().filter(|&&v| is_compared_here(v)) {
            self.triangles +=
                self.higher.of(v).iter().map(|&w| u64::from(self.marks[w as usize])).sum::<u64>();
        }
        list.iter().for_each(|&w| self.marks[w as usize] = 0);
    }

    /// A vertex without a slot here is in no list here.
    fn count_foreign(&mut self, (): (), ids: &[u64]) {
        let (topology, higher) = (self.topology.clone(), self.higher.clone());
        let list: Vec<Slot> = ids.iter().filter_map(|&id| topology.slot(id)).collect();
        self.count(&list, |v| topology.owns(v) && !higher.is_hub[v as usize]);
    }
}
