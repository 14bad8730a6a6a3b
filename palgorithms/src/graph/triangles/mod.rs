//! Finding triangles, to count them or to credit them to their corners.
//!
//! Vertices are ordered by degree, then id, and each keeps only its *higher* neighbours, of which
//! none has more than about the square root of twice the number of edges. A triangle `u < v < w` is
//! then found once, as a `w` in the lists of both `u` and `v`.
//!
//! The list of `u` goes once to each location that owns one of its `v`s, and the two are compared
//! there. That would send every neighbour's list to a hub's owner, so the lists of hubs, which hold
//! only other hubs, are instead known everywhere and compared where `u` is.

mod clustering;
mod higher;

use std::rc::Rc;

use armi::{Group, Result, Wire};
use pcontainers::graph::{PGraph, Slot, Topology};

pub use clustering::local_clustering;
use higher::{Higher, List};

/// The number of sets of three vertices that are all joined by edges, in either direction.
/// Collective; waits.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::count_triangles;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, ()), (2, 3, ()), (3, 1, ()), (3, 4, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Undirected, edges)?;
/// assert_eq!(count_triangles(&graph)?, 1);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn count_triangles<V: Wire + Default, E: Wire + Clone>(graph: &PGraph<V, E>) -> Result<u64> {
    let _operation = armi::operation("count_triangles");
    let [own, visited] = find::<Count>(graph.group(), &graph.compact()?)?;
    graph.group().all_reduce(own.triangles + visited.triangles, |a, b| a + b)
}

/// Does something with each triangle that is found on this location.
trait Tally: 'static {
    fn new(slots: usize) -> Self;

    /// Takes the triangles of `u` and two vertices of its `list`, of which the lower is at one of the
    /// positions `lower` there.
    fn compare(
        &mut self,
        higher: &Higher,
        u: Slot,
        list: List<'_>,
        lower: impl Iterator<Item = usize>,
    );
}

struct Count {
    /// By slot, 1 for those in the list being compared.
    marks: Vec<u8>,
    triangles: u64,
}

impl Tally for Count {
    fn new(slots: usize) -> Self {
        Self { marks: vec![0; slots], triangles: 0 }
    }

    fn compare(
        &mut self,
        higher: &Higher,
        _: Slot,
        list: List<'_>,
        lower: impl Iterator<Item = usize>,
    ) {
        list.slots.iter().for_each(|&w| self.marks[w as usize] = 1);
        for of_v in lower.map(|at| higher.of(list.slots[at]).slots) {
            self.triangles += of_v.iter().map(|&w| u64::from(self.marks[w as usize])).sum::<u64>();
        }
        list.slots.iter().for_each(|&w| self.marks[w as usize] = 0);
    }
}

/// Returns the tally of this location's own lists, and that of the lists which have come here.
/// Collective.
#[track_caller]
fn find<T: Tally>(group: &Group, topology: &Rc<Topology>) -> Result<[T; 2]> {
    let (higher, slots) = (Rc::new(Higher::new(group, topology)?), topology.ids().len());
    let visited = group.register(Visited {
        topology: topology.clone(),
        higher: higher.clone(),
        tally: T::new(slots),
        list: Default::default(),
    });
    let (mut own, mut told, mut ids) = (T::new(slots), vec![None; group.size()], Vec::new());
    let is_compared_here = |v: Slot| topology.owns(v) || higher.is_hub(v);
    for u in 0..topology.linked() as Slot {
        let list = higher.of(u);
        // The last has no `w` after it.
        let lower = 0..list.slots.len().saturating_sub(1);
        own.compare(&higher, u, list, lower.clone().filter(|&at| is_compared_here(list.slots[at])));

        ids.clear();
        ids.extend(list.slots.iter().map(|&v| topology.id(v)));
        for at in lower.filter(|&at| !is_compared_here(list.slots[at])) {
            let owner = topology.home(list.slots[at]).rank();
            if told[owner].replace(u) != Some(u) {
                let rest = (topology.id(u), &ids[at..], &list.arcs[at..]);
                visited.borrow_rmi(owner, |it, (u, ids, arcs)| it.compare(u, ids, arcs), rest);
            }
        }
    }
    Ok([own, visited.into_inner()?.tally])
}

struct Visited<T> {
    topology: Rc<Topology>,
    higher: Rc<Higher>,
    tally: T,
    list: (Vec<Slot>, Vec<u8>),
}

impl<T: Tally> Visited<T> {
    fn compare(&mut self, u: u64, ids: &[u64], arcs: &[u8]) {
        let Self { topology, higher, tally, list } = self;
        list.0.clear();
        list.1.clear();
        // A vertex without a slot here is in no list here.
        list.extend(
            ids.iter().zip(arcs).filter_map(|(&id, &arcs)| Some((topology.slot(id)?, arcs))),
        );
        let (slots, arcs) = (&list.0[..], &list.1[..]);
        let lower =
            (0..slots.len()).filter(|&at| topology.owns(slots[at]) && !higher.is_hub(slots[at]));
        let u = topology.slot(u).expect("it is in the row of a vertex that is owned here");
        tally.compare(higher, u, List { slots, arcs }, lower);
    }
}
