//! Small graphs, and the textbook algorithms on them.

use std::collections::{BTreeMap, BTreeSet};

use armi::Group;
use palgorithms::graph::Rmat;
use pcontainers::graph::{Direction, GraphBuilder, PGraph};

pub type Values<T> = BTreeMap<u64, T>;

pub struct Serial {
    direction: Direction,
    edges: Vec<(u64, u64, f64)>,
    rows: Values<Values<f64>>,
}

impl Serial {
    /// Weights are made up from the ends; some are 0.
    pub fn new(
        direction: Direction,
        alone: &[u64],
        edges: impl IntoIterator<Item = (u64, u64)>,
    ) -> Self {
        let weigh = |(number, (u, v)): (usize, (u64, u64))| {
            (u, v, (((u ^ v) % 97 + number as u64) % 13) as f64 / 7.0)
        };
        let edges: Vec<_> = edges.into_iter().enumerate().map(weigh).collect();
        let mut rows: Values<Values<f64>> = alone.iter().map(|&id| (id, Values::new())).collect();
        for &(u, v, weight) in &edges {
            rows.entry(v).or_default();
            for (from, to) in [(u, v), (v, u)]
                .into_iter()
                .take(if direction == Direction::Directed { 1 } else { 2 })
            {
                let least = rows.entry(from).or_default().entry(to).or_insert(weight);
                *least = least.min(weight);
            }
        }
        Self { direction, edges, rows }
    }

    /// The first `edges` of an R-MAT graph, with ids all over `u64`.
    pub fn random(direction: Direction, scale: u32, edges: usize, seed: u64) -> Self {
        let (rmat, spread) =
            (Rmat::new(scale, seed).unwrap(), |id: u64| id.wrapping_mul(0xd6e8_feb8_6659_fd93));
        let edges = (0..edges).map(|index| rmat.edge(index)).map(|(u, v)| (spread(u), spread(v)));
        Self::new(direction, &[0, 1, u64::MAX], edges)
    }

    pub fn distribute(&self, group: &Group) -> PGraph<(), f64> {
        let graph = PGraph::new(group, self.direction)
            .merging_edges(|least: &mut f64, other| *least = least.min(other));
        self.rows
            .keys()
            .skip(group.rank())
            .step_by(group.size())
            .for_each(|&id| graph.ensure_vertex(id));
        graph.extend_edges(self.edges.iter().copied().skip(group.rank()).step_by(group.size()));
        graph
    }

    /// The same graph, built in bulk.
    pub fn build(&self, group: &Group) -> armi::Result<PGraph<(), f64>> {
        let mut builder =
            GraphBuilder::new().merging_edges(|least: &mut f64, other| *least = least.min(other));
        self.ids()
            .skip(group.rank())
            .step_by(group.size())
            .for_each(|id| builder.ensure_vertex(id));
        builder.extend(self.edges.iter().copied().skip(group.rank()).step_by(group.size()));
        builder.build(group, self.direction)
    }

    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.rows.keys().copied()
    }

    /// Each way in which an edge leads, with its weight.
    pub fn arcs(&self) -> impl Iterator<Item = (u64, u64, f64)> {
        self.rows.iter().flat_map(|(&u, row)| row.iter().map(move |(&v, &weight)| (u, v, weight)))
    }

    /// Dijkstra's algorithm.
    pub fn distances(&self, source: u64, length: impl Fn(f64) -> f64) -> Values<f64> {
        let mut distances: Values<f64> = self.rows.keys().map(|&id| (id, f64::INFINITY)).collect();
        let mut queue = BTreeSet::from([(0_f64.to_bits(), source)]);
        while let Some((bits, id)) = queue.pop_first() {
            let distance = f64::from_bits(bits);
            if distance < distances[&id] {
                distances.insert(id, distance);
                queue.extend(
                    self.rows[&id]
                        .iter()
                        .map(|(&to, &weight)| ((distance + length(weight)).to_bits(), to)),
                );
            }
        }
        distances
    }

    fn without_direction(&self) -> Values<BTreeSet<u64>> {
        let mut neighbors: Values<_> = self.rows.keys().map(|&id| (id, BTreeSet::new())).collect();
        for &(u, v, _) in &self.edges {
            neighbors.entry(u).or_default().insert(v);
            neighbors.entry(v).or_default().insert(u);
        }
        neighbors
    }

    pub fn components(&self) -> Values<u64> {
        let (neighbors, mut labels) = (self.without_direction(), Values::new());
        for &least in neighbors.keys() {
            let mut stack = vec![least];
            while let Some(id) = stack.pop() {
                labels.entry(id).or_insert_with(|| {
                    stack.extend(&neighbors[&id]);
                    least
                });
            }
        }
        labels
    }

    pub fn pagerank(&self, iterations: usize, damping: f64) -> Values<f64> {
        let vertices = self.rows.len() as f64;
        let mut ranks: Values<f64> = self.rows.keys().map(|&id| (id, 1.0 / vertices)).collect();
        for _ in 0..iterations {
            let dangling: f64 =
                self.rows.iter().filter(|(_, row)| row.is_empty()).map(|(id, _)| ranks[id]).sum();
            let base = (1.0 - damping) / vertices + damping * dangling / vertices;
            let mut next: Values<f64> = self.rows.keys().map(|&id| (id, base)).collect();
            for (id, row) in &self.rows {
                row.keys().for_each(|to| {
                    *next.get_mut(to).unwrap() += damping * ranks[id] / row.len() as f64
                });
            }
            ranks = next;
        }
        ranks
    }

    pub fn triangles(&self) -> u64 {
        let neighbors = self.without_direction();
        let pairs = neighbors
            .iter()
            .flat_map(|(&u, row)| row.iter().filter(move |&&v| u < v).map(move |&v| (u, v)));
        pairs
            .map(|(u, v)| {
                neighbors[&u].intersection(&neighbors[&v]).filter(|&&w| v < w).count() as u64
            })
            .sum()
    }

    fn other_neighbors(&self) -> Values<BTreeSet<u64>> {
        let mut neighbors = self.without_direction();
        neighbors.iter_mut().for_each(|(id, row)| _ = row.remove(id));
        neighbors
    }

    pub fn cores(&self) -> Values<usize> {
        let (mut left, mut cores, mut k) = (self.other_neighbors(), Values::new(), 0);
        let mut queue = BTreeSet::from_iter(left.iter().map(|(&id, row)| (row.len(), id)));
        while let Some((degree, id)) = queue.pop_first() {
            k = k.max(degree);
            cores.insert(id, k);
            for other in left.remove(&id).unwrap() {
                let row = left.get_mut(&other).unwrap();
                queue.remove(&(row.len(), other));
                row.remove(&id);
                queue.insert((row.len(), other));
            }
        }
        cores
    }

    pub fn clustering(&self) -> Values<f64> {
        let coefficient = |(id, row): (u64, BTreeSet<u64>)| {
            let among =
                |u: &u64| self.rows[u].keys().filter(|&v| v != u && row.contains(v)).count();
            let possible = row.len() * row.len().saturating_sub(1);
            (id, row.iter().map(among).sum::<usize>() as f64 / possible.max(1) as f64)
        };
        self.other_neighbors().into_iter().map(coefficient).collect()
    }

    pub fn communities(&self, rounds: usize) -> Values<u64> {
        let mut labels: Values<u64> = self.ids().map(|id| (id, id)).collect();
        for _ in 0..rounds {
            let mut votes = Values::<Values<usize>>::new();
            for (u, v, _) in self.arcs() {
                *votes.entry(u).or_default().entry(labels[&v]).or_default() += 1;
                *votes.entry(v).or_default().entry(labels[&u]).or_default() += 1;
            }
            for (id, votes) in votes {
                labels
                    .insert(id, votes.into_iter().rev().max_by_key(|&(_, count)| count).unwrap().0);
            }
        }
        labels
    }

    /// Brandes' algorithm.
    pub fn betweenness(&self, sources: impl IntoIterator<Item = u64>) -> Values<f64> {
        let mut scores: Values<f64> = self.ids().map(|id| (id, 0.0)).collect();
        let weight = if self.direction == Direction::Directed { 1.0 } else { 0.5 };
        for source in sources {
            let levels = self.distances(source, |_| 1.0);
            let mut order = Vec::from_iter(self.ids().filter(|id| levels[id].is_finite()));
            order.sort_by_key(|id| levels[id] as u64);
            let next = |u: u64| {
                Vec::from_iter(self.rows[&u].keys().filter(|v| levels[v] == levels[&u] + 1.0))
            };
            let (mut paths, mut shares) = (Values::from([(source, 1.0)]), Values::<f64>::new());
            for &u in &order {
                next(u).into_iter().for_each(|&v| *paths.entry(v).or_default() += paths[&u]);
            }
            for &u in order[1..].iter().rev() {
                let share =
                    next(u).into_iter().map(|v| paths[&u] / paths[v] * (1.0 + shares[v])).sum();
                shares.insert(u, share);
                *scores.get_mut(&u).unwrap() += weight * share;
            }
        }
        scores
    }
}
