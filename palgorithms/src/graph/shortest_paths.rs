//! Shortest paths by delta-stepping, after Meyer and Sanders.
//!
//! Vertices whose distance has improved wait in buckets of width `delta`. In each round all
//! locations empty the lowest bucket that any of them has, following every edge of its vertices;
//! then a fence delivers the improvements for vertices owned elsewhere. A distance only ever falls,
//! every fall is passed on, and the search ends when all buckets are empty after a fence, so the
//! result is the least sum over all paths, whatever the order of events.
//!
//! A mirror remembers the best distance sent for it, which stops most calls at the sender. A hub's
//! owner passes each of its distances to all locations, which follow their own parts of its row in
//! the next round.

use std::collections::{BTreeMap, VecDeque};
use std::mem::take;

use armi::{Error, Group, Object, Result, Wire};
use pcontainers::graph::{PGraph, Slot, Topology, VertexValues};

use super::source;

/// A bucket is as wide as this many typical weights, divided by the mean degree.
const WEIGHTS_PER_BUCKET: f64 = 4.0;

/// For each vertex, the least total `weight` of a path to it from `source`, or infinity if there is
/// none. Collective; waits.
///
/// # Errors
/// If `source` is not in the graph, or any weight is negative or NaN. The error names the first
/// such edge.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::shortest_paths;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let edges = [(1, 2, 1.5), (2, 3, 2.0), (1, 3, 9.0)];
/// let graph = PGraph::<(), f64>::from_edges(world, Direction::Directed, edges)?;
/// assert_eq!(shortest_paths(&graph, 1, |&length| length)?.get(3)?, Some(3.5));
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn shortest_paths<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
    source: u64,
    weight: impl Fn(&E) -> f64,
) -> Result<VertexValues<f64>> {
    let _operation = armi::operation("shortest_paths");
    search(graph, source, weight, None)
}

/// As [`shortest_paths`], with a bucket width of your own. Collective; waits.
///
/// The search, called delta-stepping, takes the vertices in buckets of distances that are `delta` wide. Narrow
/// buckets need more rounds, and wide ones follow edges more often. The result is the same.
#[track_caller]
pub fn shortest_paths_with_delta<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
    source: u64,
    weight: impl Fn(&E) -> f64,
    delta: f64,
) -> Result<VertexValues<f64>> {
    let _operation = armi::operation("shortest_paths_with_delta");
    if delta.is_nan() || delta <= 0.0 {
        return Err(Error::misuse(format!(
            "the delta of shortest_paths is {delta}: it must be above 0"
        )));
    }
    graph.group().agree("the delta of shortest_paths", delta)?;
    search(graph, source, weight, Some(delta))
}

#[track_caller]
fn search<V: Wire + Default, E: Wire + Clone>(
    graph: &PGraph<V, E>,
    source: u64,
    weight: impl Fn(&E) -> f64,
    delta: Option<f64>,
) -> Result<VertexValues<f64>> {
    let (group, topology) = (graph.group(), graph.compact()?);
    let weights: Vec<f64> = graph.local().arc_data().iter().map(weight).collect();
    let start = source::find(group, &topology, source)?;
    check_weights(group, &topology, &weights)?;
    let delta = match delta {
        Some(delta) => delta,
        None => pick_delta(group, &topology, &weights)?,
    };
    let search = Search {
        topology: &topology,
        weights: &weights,
        inbox: group.register(Inbox::default()),
        distances: vec![f64::INFINITY; topology.ids().len()],
        buckets: Buckets { delta, current: 0, open: VecDeque::new(), later: BTreeMap::new() },
    };
    let distances = search.run(start)?;
    VertexValues::from_local(group, topology, distances)
}

#[track_caller]
fn check_weights(group: &Group, topology: &Topology, weights: &[f64]) -> Result<()> {
    let rows = topology.outgoing();
    let bad_arcs = (0..topology.ids().len() as Slot).flat_map(|source| {
        let arcs = rows.row(source).iter().zip(&weights[rows.positions(source)]);
        let bad = arcs.filter(|&(_, weight)| weight.is_nan() || *weight < 0.0);
        bad.map(move |(&target, weight)| {
            (topology.id(source), topology.id(target), weight.to_bits())
        })
    });
    match group.all_reduce(bad_arcs.min(), |a, b| a.into_iter().chain(b).min())? {
        None => Ok(()),
        Some((source, target, weight)) => Err(Error::misuse(format!(
            "the edge from {source} to {target} has the weight {}, but shortest paths need weights that are not negative",
            f64::from_bits(weight)
        ))),
    }
}

#[track_caller]
fn pick_delta(group: &Group, topology: &Topology, weights: &[f64]) -> Result<f64> {
    // The mean of the bits of floats is near their geometric mean, which a few huge weights hardly
    // move.
    let usable = weights.iter().filter(|weight| weight.is_normal());
    let local = usable.fold((0_u128, 0_u128), |(bits, count), weight| {
        (bits + u128::from(weight.to_bits()), count + 1)
    });
    let (bits, count) = group.all_reduce(local, |a, b| (a.0 + b.0, a.1 + b.1))?;
    let typical = bits.checked_div(count).map_or(1.0, |mean| f64::from_bits(mean as u64));
    let mean_degree = topology.arc_count() as f64 / topology.vertex_count() as f64;
    Ok(WEIGHTS_PER_BUCKET * typical / mean_degree.max(1.0))
}

/// A slot, and the distance that it had when it was queued.
type Entry = (Slot, f64);

struct Buckets {
    delta: f64,
    current: u64,
    open: VecDeque<Entry>,
    later: BTreeMap<u64, Vec<Entry>>,
}

impl Buckets {
    fn push(&mut self, entry: Entry) {
        match (entry.1 / self.delta) as u64 {
            bucket if bucket <= self.current => self.open.push_back(entry),
            bucket => self.later.entry(bucket).or_default().push(entry),
        }
    }

    /// The lowest bucket with an entry that `is_live`.
    fn lowest(&mut self, is_live: impl Fn(&Entry) -> bool) -> Option<u64> {
        if !self.open.is_empty() {
            return Some(self.current);
        }
        loop {
            let bucket = self.later.first_entry()?;
            if bucket.get().iter().rev().any(&is_live) {
                return Some(*bucket.key());
            }
            bucket.remove();
        }
    }

    fn open(&mut self, bucket: u64) {
        self.current = bucket;
        self.open.extend(self.later.remove(&bucket).into_iter().flatten());
    }
}

#[derive(Default)]
struct Inbox {
    offers: Vec<Entry>,
    /// A position among the hubs, and its distance.
    hubs: Vec<(usize, f64)>,
}

struct Search<'a> {
    topology: &'a Topology,
    weights: &'a [f64],
    inbox: Object<Inbox>,
    distances: Vec<f64>,
    buckets: Buckets,
}

impl Search<'_> {
    #[track_caller]
    fn run(mut self, source: Option<Slot>) -> Result<Vec<f64>> {
        source.into_iter().for_each(|slot| self.offer(slot, 0.0));
        loop {
            let lowest =
                self.buckets.lowest(|&(slot, distance)| distance == self.distances[slot as usize]);
            let Some(bucket) =
                self.inbox.group().all_reduce(lowest, |a, b| a.into_iter().chain(b).min())?
            else {
                break;
            };
            self.buckets.open(bucket);
            while let Some((slot, distance)) = self.buckets.open.pop_front() {
                if distance == self.distances[slot as usize] {
                    self.follow_edges(slot, distance);
                }
            }
            self.inbox.fence()?;
            self.empty_inbox();
        }
        self.inbox.into_inner()?;
        self.distances.truncate(self.topology.owned());
        Ok(self.distances)
    }

    fn follow_edges(&mut self, slot: Slot, distance: f64) {
        if let Some(hub) = self.topology.owned_hub(slot) {
            self.inbox.broadcast_rmi(|inbox, hub| inbox.hubs.push(hub), (hub, distance));
        }
        let rows = self.topology.outgoing();
        for (&target, weight) in rows.row(slot).iter().zip(&self.weights[rows.positions(slot)]) {
            self.offer(target, distance + weight);
        }
    }

    #[inline]
    fn offer(&mut self, slot: Slot, distance: f64) {
        if distance < self.distances[slot as usize] {
            self.distances[slot as usize] = distance;
            if self.topology.owns(slot) {
                self.buckets.push((slot, distance));
            } else {
                let home = self.topology.home(slot);
                self.inbox.async_rmi(
                    home.rank(),
                    |inbox, offer| inbox.offers.push(offer),
                    (home.slot(), distance),
                );
            }
        }
    }

    fn empty_inbox(&mut self) {
        let Inbox { offers, hubs } = take(&mut *self.inbox.local_mut());
        offers.into_iter().for_each(|(slot, distance)| self.offer(slot, distance));
        for (hub, distance) in hubs {
            // If the mirror knows better, its owner has been told, and will pass that on.
            let slot = self.topology.hubs()[hub];
            if !self.topology.owns(slot) && distance <= self.distances[slot as usize] {
                self.distances[slot as usize] = distance;
                self.buckets.push((slot, distance));
            }
        }
    }
}
