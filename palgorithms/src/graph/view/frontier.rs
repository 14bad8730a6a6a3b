//! A set of vertices whose size all locations know.

use std::mem::replace;

use armi::Result;
use pcontainers::graph::Slot;

use super::{GraphView, Vertex};

/// The vertices that send in one step of an algorithm. Each location holds those that it owns, and knows the
/// total on all locations. So all members leave a loop `while !frontier.is_empty()` together.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::GraphView;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, ()), (1, 3, ()), (3, 4, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges)?;
/// let view = GraphView::new(&graph)?;
/// let (mut frontier, mut sizes) = (view.frontier(view.vertex(1))?, Vec::new());
/// while !frontier.is_empty() {
///     sizes.push(frontier.len());
///     frontier = view.edges_from(&frontier).reach()?;
/// }
/// assert_eq!(sizes, [1, 2, 1]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Frontier {
    slots: Vec<Slot>,
    /// These are sums over all locations.
    len: usize,
    hubs: usize,
    /// The arcs that leave, and those that enter.
    arcs: [usize; 2],
}

impl GraphView {
    /// The frontier of all members' `vertices`. A vertex that is given twice counts once. Collective;
    /// waits.
    #[track_caller]
    pub fn frontier(&self, vertices: impl IntoIterator<Item = Vertex>) -> Result<Frontier> {
        let _operation = armi::operation("GraphView::frontier");
        let (mut slots, mut is_in) = (Vec::new(), self.take_scratch());
        let degrees = [false, true].map(|incoming| self.rows(incoming).degrees);
        let mut sums = [0; 4];
        vertices.into_iter().for_each(|Vertex(slot)| {
            if replace(&mut is_in[slot as usize], 1) == 0 {
                slots.push(slot);
                let [out, into] = degrees.map(|degrees| degrees[slot as usize]);
                let hubs = usize::from(self.topology.owned_hub(slot).is_some());
                sums = add(sums, [1, hubs, out, into]);
            }
        });
        slots.iter().for_each(|&slot| is_in[slot as usize] = 0);
        self.scratch.set(is_in);
        let [len, hubs, out, into] = self.group.all_reduce(sums, add)?;
        Ok(Frontier { slots, len, hubs, arcs: [out, into] })
    }

    /// The frontier of all vertices. Local.
    pub fn all(&self) -> Frontier {
        let slots = self.vertices().map(|vertex| vertex.0).collect();
        let (len, hubs) = (self.vertex_count(), self.topology.hubs().len());
        Frontier { slots, len, hubs, arcs: [self.arcs; 2] }
    }
}

fn add(a: [usize; 4], b: [usize; 4]) -> [usize; 4] {
    std::array::from_fn(|at| a[at] + b[at])
}

impl Frontier {
    /// The number of its vertices on all locations. Local.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no vertex on any location. Local.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Those of its vertices that this location owns. Local.
    pub fn local(&self) -> impl ExactSizeIterator<Item = Vertex> + Clone {
        self.slots.iter().map(|&slot| Vertex(slot))
    }

    pub(super) fn has_hubs(&self) -> bool {
        self.hubs > 0
    }

    /// The number of arcs on all locations that leave it, or that enter it.
    pub(super) fn arcs(&self, incoming: bool) -> usize {
        self.arcs[usize::from(incoming)]
    }
}
