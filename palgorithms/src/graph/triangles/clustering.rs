//! Local clustering coefficients, as LDBC Graphalytics defines them.

use std::mem::take;

use armi::{Result, Wire};
use pcontainers::graph::{PGraph, Slot, VertexValues};

use super::higher::{Higher, List};
use super::{Tally, find};
use crate::graph::GraphView;
use crate::graph::mirrors::to_owners;

/// For each vertex, the fraction of the possible edges among its neighbours that exist. Collective;
/// waits.
///
/// A vertex with `d` neighbours has `d * (d - 1)` possible edges among them. An undirected edge counts
/// as two of these. Its neighbours are the other vertices to which an edge joins it in either
/// direction. With fewer than two neighbours, the result is 0.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::local_clustering;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, ()), (2, 3, ()), (3, 1, ()), (3, 4, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Undirected, edges)?;
/// let clustering = local_clustering(&graph)?;
/// assert_eq!((clustering.get(1)?, clustering.get(4)?), (Some(1.0), Some(0.0)));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn local_clustering<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
) -> Result<VertexValues<f64>> {
    let _operation = armi::operation("local_clustering");
    let view = GraphView::undirected(graph)?;
    let neighbors = view.vertices().map(|it| view.out_degree(it) - usize::from(view.has_loop(it)));
    let neighbors = Vec::from_iter(neighbors);
    drop(view);

    let (group, topology) = (graph.group(), graph.compact()?);
    let [own, visited] = find::<Credit>(group, &topology)?;
    let mut arcs = Vec::from_iter(own.arcs.iter().zip(visited.arcs).map(|(a, b)| a + b));
    let of_mirrors = (topology.owned() as Slot..).zip(arcs.split_off(topology.owned()));
    for (slot, more) in to_owners(group, &topology, of_mirrors.filter(|&(_, arcs)| arcs > 0))? {
        arcs[slot as usize] += more;
    }
    let coefficient = |(arcs, neighbors): (u64, usize)| match neighbors {
        0 | 1 => 0.0,
        _ => arcs as f64 / (neighbors as f64 * (neighbors - 1) as f64),
    };
    let coefficients = arcs.into_iter().zip(neighbors).map(coefficient).collect();
    VertexValues::from_local(group, topology, coefficients)
}

/// Credits each corner of a triangle with the arcs between the other two.
struct Credit {
    /// By slot.
    arcs: Vec<u64>,
    /// By slot, and 0 outside the list being compared. For a `w` in it, the two lowest bits are the arcs
    /// between `u` and `w`, and the others are its credit from this list.
    marks: Vec<u32>,
}

impl Tally for Credit {
    fn new(slots: usize) -> Self {
        Self { arcs: vec![0; slots], marks: vec![0; slots] }
    }

    fn compare(
        &mut self,
        higher: &Higher,
        u: Slot,
        list: List<'_>,
        lower: impl Iterator<Item = usize>,
    ) {
        let Self { arcs, marks } = self;
        list.slots.iter().zip(list.arcs).for_each(|(&w, &u_w)| marks[w as usize] = u_w.into());
        for (v, u_v) in lower.map(|at| (list.slots[at], u32::from(list.arcs[at]))) {
            let (of_v, mut for_u, mut for_v) = (higher.of(v), 0, 0);
            for (&w, &v_w) in of_v.slots.iter().zip(of_v.arcs) {
                // No processor predicts which are in the list, so there is no branch on that.
                let mark = &mut marks[w as usize];
                let if_in_list = u32::from(*mark != 0).wrapping_neg();
                (for_u, for_v) = (for_u + (u32::from(v_w) & if_in_list), for_v + (*mark & 3));
                *mark += u_v << 2 & if_in_list;
            }
            arcs[u as usize] += u64::from(for_u);
            arcs[v as usize] += u64::from(for_v);
        }
        for &w in list.slots {
            arcs[w as usize] += u64::from(take(&mut marks[w as usize]) >> 2);
        }
    }
}
