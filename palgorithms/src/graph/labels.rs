//! Communities by label propagation, as LDBC Graphalytics defines it.
//!
//! In each round the labels are copied to the mirrors, and each vertex counts those in its rows. The
//! parts of a hub's rows are counted where they are. Each label's counts are then added up on the
//! location that a hash names, so no location handles all neighbours of a hub.

use std::cmp::Reverse;
use std::mem::take;

use armi::{Group, Result, Wire};
use hashbrown::HashMap;
use pcontainers::graph::{Direction, PGraph, Slot, Topology, VertexValues};
use pcontainers::{FixedState, hash_owner};

use super::mirrors::to_mirrors;

/// For each vertex, its label after `rounds` of propagation. Collective; waits.
///
/// A vertex starts with its id as its label. In each round, all vertices at once take the commonest
/// label among their neighbours, and the least of those on a tie. In a directed graph, edges of both
/// directions count, so a mutual neighbour counts twice. A loop makes a vertex its own neighbour. A
/// vertex without neighbours keeps its label.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::label_propagation;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, ()), (2, 3, ()), (3, 1, ()), (3, 4, ())];
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Undirected, edges)?;
/// assert_eq!(label_propagation(&graph, 5)?.get(4)?, Some(1));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn label_propagation<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
    rounds: usize,
) -> Result<VertexValues<u64>> {
    let _operation = armi::operation("label_propagation");
    let (group, topology) = (graph.group(), graph.compact()?);
    group.agree("the rounds of label propagation", rounds)?;
    let mut labels = topology.ids()[..topology.owned()].to_vec();
    for _ in 0..rounds {
        let mut votes = Votes::new(&topology, &to_mirrors(group, &topology, &labels)?);
        let (of_hubs, mut has_changed) = (commonest_of_hubs(group, &mut votes)?, false);
        for (slot, label) in (0..).zip(&mut labels[..topology.linked()]) {
            let new =
                topology.owned_hub(slot).map_or_else(|| votes.commonest(slot), |hub| of_hubs[hub]);
            has_changed |= std::mem::replace(label, new) != new;
        }
        if !group.all_reduce(has_changed, |a, b| a || b)? {
            break;
        }
    }
    VertexValues::from_local(group, topology, labels)
}

/// Counts the labels in a row. They are numbered in ascending order, so that they can index a table.
struct Votes<'a> {
    topology: &'a Topology,
    labels: Vec<u64>,
    /// By slot, the number of its label.
    numbers: Vec<u32>,
    /// By number. All are 0 between rows.
    counts: Vec<u32>,
    /// The numbers in the current row.
    row: Vec<u32>,
}

impl<'a> Votes<'a> {
    fn new(topology: &'a Topology, by_slot: &[u64]) -> Self {
        let mut sorted = Vec::from_iter(by_slot.iter().copied().zip(0_u32..));
        sorted.sort_unstable_by_key(|&(label, _)| label);
        let (mut labels, mut numbers) = (Vec::new(), vec![0; by_slot.len()]);
        for alike in sorted.chunk_by(|a, b| a.0 == b.0) {
            alike.iter().for_each(|&(_, slot)| numbers[slot as usize] = labels.len() as u32);
            labels.push(alike[0].0);
        }
        Self { topology, counts: vec![0; labels.len()], labels, numbers, row: Vec::new() }
    }

    /// Each label in the rows of `slot`, by its number, with how often it is there. Its repeats follow
    /// with a count of 0.
    fn count(&mut self, slot: Slot) -> impl Iterator<Item = (u32, u32)> {
        let Self { topology, numbers, counts, row, .. } = self;
        let number = |&neighbor: &Slot| numbers[neighbor as usize];
        row.clear();
        row.extend(topology.outgoing().row(slot).iter().map(number));
        if topology.direction() == Direction::Directed {
            row.extend(topology.incoming().row(slot).iter().map(number));
        }
        row.iter().for_each(|&number| counts[number as usize] += 1);
        row.iter().map(|&number| (number, take(&mut counts[number as usize])))
    }

    fn commonest(&mut self, slot: Slot) -> u64 {
        let scores =
            self.count(slot).map(|(number, count)| u64::from(count) << 32 | u64::from(!number));
        let best = scores.max().expect("the vertex has an edge");
        self.labels[!(best as u32) as usize]
    }
}

/// The commonest label among the neighbours of each hub. Collective.
#[track_caller]
fn commonest_of_hubs(group: &Group, votes: &mut Votes<'_>) -> Result<Vec<u64>> {
    type Totals = HashMap<(usize, u64), usize, FixedState>;
    let hubs = votes.topology.hubs();
    if hubs.is_empty() {
        return Ok(Vec::new());
    }
    let totals = group.register(Totals::with_hasher(FixedState::named("votes")));
    let add = |totals: &mut Totals, (key, count): (_, u32)| {
        *totals.entry(key).or_default() += count as usize
    };
    for (hub, &slot) in hubs.iter().enumerate() {
        for (number, count) in Vec::from_iter(votes.count(slot).filter(|&(_, count)| count > 0)) {
            let key = (hub, votes.labels[number as usize]);
            totals.async_rmi(hash_owner(&key, group.size()), add, (key, count));
        }
    }
    let mut best = vec![(0, Reverse(0)); hubs.len()];
    for ((hub, label), count) in totals.into_inner()? {
        best[hub] = best[hub].max((count, Reverse(label)));
    }
    let best =
        group.all_reduce(best, |a, b| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect())?;
    Ok(best.into_iter().map(|(_, Reverse(label))| label).collect())
}
