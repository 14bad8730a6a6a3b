//! Breadth-first search that changes direction, after Beamer, Asanović and Patterson.
//!
//! A small frontier *pushes* along its outgoing edges. When it is large, each vertex not yet
//! reached instead *pulls*: it looks along its incoming edges, and stops at the first neighbour
//! that has been reached. That neighbour must be in the frontier, or the vertex would have been
//! reached sooner, so one set of bits serves both directions.
//!
//! Every level ends with a fence and then an `all_reduce`. The inbox is emptied between the two,
//! when all calls of this level have run and no call of the next can. The `all_reduce` also names
//! the hubs that were reached, so that every location follows its own part of their rows.

use std::mem::take;

use armi::{Group, Object, Result, Wire};
use pcontainers::graph::{PGraph, Slot, Topology, VertexValues};
use serde::{Deserialize, Serialize};

use super::bits::Bits;
use super::mirrors::bits_to_mirrors;
use super::source;
use crate::memory::prefetch;

/// The level that [`bfs`] gives a vertex which no path reaches.
pub const UNREACHED: u32 = u32::MAX;

/// Pulling starts when the frontier has more than one in this many of the edges still to be looked
/// at.
const PULL_FROM: usize = 15;
/// It ends when the frontier shrinks to less than one in this many of the vertices.
const PUSH_FROM: usize = 18;

/// For each vertex, the least number of edges on a path to it from `source`, or [`UNREACHED`].
/// Collective; waits.
///
/// # Errors
/// If `source` is not in the graph.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::{UNREACHED, bfs};
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, ()), (2, 3, ()), (4, 1, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges)?;
/// let levels = bfs(&graph, 1)?;
/// assert_eq!((levels.get(3)?, levels.get(4)?), (Some(2), Some(UNREACHED)));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn bfs<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
    source: u64,
) -> Result<VertexValues<u32>> {
    let _operation = armi::operation("bfs");
    let (group, topology) = (graph.group(), graph.compact()?);
    let start = source::find(group, &topology, source)?;
    let levels = Search::new(group, &topology).run(start)?;
    VertexValues::from_local(group, topology, levels)
}

/// The owned slots that other locations have reached.
type Inbox = Vec<Slot>;

/// The frontier on all locations.
#[derive(Default, Serialize, Deserialize)]
struct Census {
    vertices: usize,
    outgoing: usize,
    incoming: usize,
    hubs: Vec<usize>,
}

impl Census {
    fn plus(mut self, other: Self) -> Self {
        self.vertices += other.vertices;
        self.outgoing += other.outgoing;
        self.incoming += other.incoming;
        self.hubs.extend(other.hubs);
        self
    }
}

struct Search<'a> {
    group: &'a Group,
    topology: &'a Topology,
    inbox: Object<Inbox>,
    /// Exact for owned slots. A mirror's bit may be set late, but never early.
    reached: Bits,
    frontier: Vec<Slot>,
    next: Next<'a>,
}

/// The owned vertices of the level being found. Their degrees are summed as they come, which costs
/// nothing while the search waits for memory anyway.
struct Next<'a> {
    level: u32,
    levels: Vec<u32>,
    slots: Vec<Slot>,
    out_degrees: &'a [usize],
    in_degrees: &'a [usize],
    outgoing: usize,
    incoming: usize,
}

impl Next<'_> {
    #[inline]
    fn push(&mut self, slot: Slot) {
        self.levels[slot as usize] = self.level;
        self.outgoing += self.out_degrees[slot as usize];
        self.incoming += self.in_degrees[slot as usize];
        self.slots.push(slot);
    }
}

impl<'a> Search<'a> {
    #[track_caller]
    fn new(group: &'a Group, topology: &'a Topology) -> Self {
        Self {
            group,
            topology,
            inbox: group.register(Inbox::default()),
            reached: Bits::new(topology.ids().len()),
            frontier: Vec::with_capacity(topology.linked()),
            next: Next {
                level: 0,
                levels: vec![UNREACHED; topology.owned()],
                slots: Vec::with_capacity(topology.linked()),
                out_degrees: topology.out_degrees(),
                in_degrees: topology.in_degrees(),
                outgoing: 0,
                incoming: 0,
            },
        }
    }

    #[track_caller]
    fn run(mut self, source: Option<Slot>) -> Result<Vec<u32>> {
        let vertices = self.topology.vertex_count();
        let (mut unexplored, mut last_size, mut is_pulling) = (self.topology.arc_count(), 0, false);
        source.into_iter().for_each(|slot| self.reach(slot));
        loop {
            let frontier = self.advance()?;
            if frontier.vertices == 0 {
                break;
            }
            unexplored -= frontier.incoming;
            let favours_pulling = if is_pulling {
                frontier.vertices >= last_size || frontier.vertices > vertices / PUSH_FROM
            } else {
                frontier.outgoing > unexplored / PULL_FROM
            };
            // Pulling reads a bit for every vertex, however few edges are left.
            is_pulling = favours_pulling && frontier.outgoing > vertices / 64;
            last_size = frontier.vertices;

            if is_pulling {
                self.pull()?
            } else {
                self.push()
            }
            self.inbox.fence()?;
            let arrived = take(&mut *self.inbox.local_mut());
            arrived.into_iter().for_each(|slot| self.reach(slot));
        }
        self.inbox.into_inner()?;
        Ok(self.next.levels)
    }

    #[inline]
    fn reach(&mut self, owned: Slot) {
        if self.reached.insert(owned) {
            self.next.push(owned);
        }
    }

    /// Makes the vertices just reached the frontier. Collective.
    #[track_caller]
    fn advance(&mut self) -> Result<Census> {
        let topology = self.topology;
        std::mem::swap(&mut self.frontier, &mut self.next.slots);
        self.next.slots.clear();
        self.next.level += 1;

        let (outgoing, incoming) = (take(&mut self.next.outgoing), take(&mut self.next.incoming));
        let mut local =
            Census { vertices: self.frontier.len(), outgoing, incoming, hubs: Vec::new() };
        if !topology.hubs().is_empty() {
            local.hubs.extend(self.frontier.iter().filter_map(|&slot| topology.owned_hub(slot)));
        }
        let census = self.group.all_reduce(local, Census::plus)?;
        for mirror in
            census.hubs.iter().map(|&hub| topology.hubs()[hub]).filter(|&hub| !topology.owns(hub))
        {
            self.reached.insert(mirror);
            self.frontier.push(mirror);
        }
        Ok(census)
    }

    fn push(&mut self) {
        let Self { topology, inbox, reached, frontier, next, .. } = self;
        for (at, &slot) in frontier.iter().enumerate() {
            let later =
                frontier.get(at + 8).and_then(|&later| topology.outgoing().row(later).first());
            later.into_iter().for_each(prefetch);
            for &target in topology.outgoing().row(slot) {
                if !reached.contains(target) {
                    reached.insert(target);
                    if topology.owns(target) {
                        next.push(target)
                    } else {
                        tell_owner(inbox, topology, target)
                    }
                }
            }
        }
    }

    #[track_caller]
    fn pull(&mut self) -> Result<()> {
        bits_to_mirrors(self.group, self.topology, &mut self.reached)?;
        let Self { topology, inbox, reached, next, .. } = self;
        let rows = topology.incoming();
        let has_parent = |reached: &Bits, slot: Slot| {
            rows.row(slot).iter().any(|&source| reached.contains(source))
        };
        for &hub in topology.hubs() {
            if !topology.owns(hub) && !reached.contains(hub) && has_parent(reached, hub) {
                tell_owner(inbox, topology, hub);
            }
        }
        // Most vertices look at their first neighbour alone, and would wait for it to be loaded.
        let prepare = |slot| rows.row(slot).first().into_iter().for_each(prefetch);
        reached.grow(topology.linked(), prepare, |reached, slot| {
            let joins = has_parent(reached, slot);
            if joins {
                next.push(slot);
            }
            joins
        });
        Ok(())
    }
}

#[inline]
fn tell_owner(inbox: &Object<Inbox>, topology: &Topology, mirror: Slot) {
    let home = topology.home(mirror);
    inbox.async_rmi(home.rank(), Vec::push, home.slot());
}
