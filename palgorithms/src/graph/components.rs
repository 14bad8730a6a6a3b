//! Connected components.
//!
//! Each location first joins the ends of its own arcs, which leaves *fragments*, each named by its
//! least id. A vertex and its mirrors then show which fragments touch, and a distributed union-find
//! joins those. The number of steps does not grow with the diameter of the graph, and a hub counts
//! once on each location however many edges it has.

use armi::{Group, Result, Wire};
use pcontainers::graph::{PGraph, Slot, Topology, VertexValues};
use pcontainers::{PMap, PUnionFind};

use super::mirrors::to_owners;

/// For each vertex, the least id among the vertices of its connected component. The direction of edges is
/// ignored. Collective; waits.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::connected_components;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(2, 1, ()), (2, 3, ()), (8, 9, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges)?;
/// let components = connected_components(&graph)?;
/// assert_eq!((components.get(3)?, components.get(9)?), (Some(1), Some(8)));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn connected_components<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
) -> Result<VertexValues<u64>> {
    let _operation = armi::operation("connected_components");
    let (group, topology) = (graph.group(), graph.compact()?);
    let fragments = Fragments::new(&topology);
    let sets = PUnionFind::new(group);
    for (a, b) in touching(group, &topology, &fragments)? {
        sets.union(a, b);
    }
    sets.fence()?;

    let mut labels: Vec<u64> =
        (0..topology.owned()).map(|slot| fragments.name(slot as Slot)).collect();
    let mut names = labels[..topology.linked()].to_vec();
    names.sort_unstable();
    names.dedup();
    let least = least_names(&sets, &names)?;
    for label in &mut labels[..topology.linked()] {
        *label = least[names.partition_point(|name| name < label)];
    }
    VertexValues::from_local(group, topology, labels)
}

struct Fragments<'a> {
    ids: &'a [u64],
    /// For each slot, the slot of the least id in its fragment.
    roots: Vec<Slot>,
    is_joined: Vec<bool>,
}

impl<'a> Fragments<'a> {
    fn new(topology: &'a Topology) -> Self {
        let ids = topology.ids();
        let mut this = Self {
            ids,
            roots: (0..ids.len() as Slot).collect(),
            is_joined: vec![false; ids.len()],
        };
        for (source, row) in (0..).zip(topology.outgoing().rows()) {
            row.iter().for_each(|&target| this.join(source, target));
        }
        for slot in 0..ids.len() {
            this.roots[slot] = this.find(slot as Slot) as Slot;
        }
        this
    }

    fn join(&mut self, a: Slot, b: Slot) {
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            let (low, high) = if self.ids[a] < self.ids[b] { (a, b) } else { (b, a) };
            self.roots[high] = low as Slot;
            (self.is_joined[a], self.is_joined[b]) = (true, true);
        }
    }

    fn find(&mut self, slot: Slot) -> usize {
        let mut slot = slot as usize;
        while self.roots[slot] as usize != slot {
            self.roots[slot] = self.roots[self.roots[slot] as usize];
            slot = self.roots[slot] as usize;
        }
        slot
    }

    fn name(&self, slot: Slot) -> u64 {
        self.ids[self.roots[slot as usize] as usize]
    }
}

/// The pairs of different fragments that share a vertex owned here. Collective.
#[track_caller]
fn touching(
    group: &Group,
    topology: &Topology,
    fragments: &Fragments<'_>,
) -> Result<Vec<(u64, u64)>> {
    let mirrors = topology.owned() as Slot..topology.ids().len() as Slot;
    let joined = mirrors.filter(|&mirror| fragments.is_joined[mirror as usize]);
    let reports =
        to_owners(group, topology, joined.map(|mirror| (mirror, fragments.name(mirror))))?;
    let pairs = reports.map(|(slot, theirs)| (fragments.name(slot), theirs));
    let mut pairs: Vec<_> = pairs.filter(|(ours, theirs)| ours != theirs).collect();
    pairs.sort_unstable();
    pairs.dedup();
    Ok(pairs)
}

/// For each of `names`, the least in its set that any member passes. Collective.
#[track_caller]
fn least_names(sets: &PUnionFind, names: &[u64]) -> Result<Vec<u64>> {
    let found = sets.gather(names)?;
    let representatives: Vec<u64> =
        found.into_iter().zip(names).map(|(found, &name)| found.unwrap_or(name)).collect();
    let least = PMap::new(sets.group());
    for (&representative, &name) in representatives.iter().zip(names) {
        least.accumulate(representative, name, u64::min);
    }
    least.fence()?;

    // A large component's representative is asked about once, not once for each fragment.
    let mut distinct = representatives.clone();
    distinct.sort_unstable();
    distinct.dedup();
    let answers: Vec<u64> = least.gather(&distinct)?.into_iter().flatten().collect();
    Ok(representatives
        .iter()
        .map(|representative| answers[distinct.partition_point(|d| d < representative)])
        .collect())
}
