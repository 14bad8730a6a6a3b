//! Which pairs are probed, and what follows for the others.

use serde::{Deserialize, Serialize};

/// The measured latency and bandwidth between two locations. Its methods are local, and do not wait.
///
/// To describe a link to the simulator, use [`sim::Link`](crate::sim::Link).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// The seconds from making a small call until it runs.
    pub latency: f64,
    /// The bytes per second at which a large call travels.
    pub bandwidth: f64,
}

impl Link {
    /// How long a message of so many bytes takes.
    pub fn seconds(self, bytes: f64) -> f64 {
        self.latency + bytes / self.bandwidth
    }

    pub(super) fn is_sound(self) -> bool {
        (0.0..f64::INFINITY).contains(&self.latency) && self.bandwidth > 0.0
    }

    pub(super) fn worse(self, other: Link) -> Link {
        Link {
            latency: self.latency.max(other.latency),
            bandwidth: self.bandwidth.min(other.bandwidth),
        }
    }
}

/// The pairs to probe among `size` points in a row: all, or those a power of two apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pattern {
    size: usize,
    is_full: bool,
}

impl Pattern {
    /// On a crowded node the pairs of a round take turns, so each costs time of its own.
    pub fn within_node(locations: usize, is_crowded: bool) -> Self {
        Pattern { size: locations, is_full: locations <= if is_crowded { 8 } else { 128 } }
    }

    /// Otherwise a job with one location on each node would probe P x P.
    pub fn between_nodes(nodes: usize) -> Self {
        Pattern { size: nodes, is_full: nodes <= 16 }
    }

    pub fn distances(self) -> impl Iterator<Item = usize> {
        (1..self.size).filter(move |distance| self.is_full || distance.is_power_of_two())
    }

    /// The partners of `point`, in an order that all points follow: by distance, and at each distance
    /// in two rounds of disjoint pairs.
    pub fn partners(self, point: usize) -> impl Iterator<Item = usize> {
        let at_distance = move |distance| {
            let above = Some(point + distance).filter(|&above| above < self.size);
            let below = point.checked_sub(distance);
            if (point / distance).is_multiple_of(2) { [above, below] } else { [below, above] }
        };
        self.distances().flat_map(at_distance).flatten()
    }
}

/// The links among points in a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Mesh {
    Assumed(Link),
    /// Each point has the links to its partners above it, nearest first.
    Measured(Pattern, Vec<Vec<Link>>),
}

impl Mesh {
    /// Whether it has a sound link for each pair to be probed among `size` points.
    pub fn joins(&self, size: usize) -> bool {
        match self {
            Mesh::Assumed(link) => link.is_sound(),
            Mesh::Measured(pattern, above) => {
                let is_whole = |(point, links): (usize, &Vec<Link>)| {
                    let partners = pattern.distances().take_while(|it| point + it < size);
                    links.len() == partners.count() && links.iter().all(|link| link.is_sound())
                };
                (pattern.size, above.len()) == (size, size)
                    && above.iter().enumerate().all(is_whole)
            }
        }
    }

    /// Between two different points. One that was not probed is the worst on a way of probed ones.
    /// The way stays between the two, so it is right for clusters of consecutive points.
    pub fn link(&self, a: usize, b: usize) -> Link {
        let (mut from, to) = (a.min(b), a.max(b));
        match self {
            Mesh::Assumed(link) => *link,
            Mesh::Measured(pattern, above) if pattern.is_full => above[from][to - from - 1],
            Mesh::Measured(_, above) => {
                let mut hop = || {
                    let power = (to - from).checked_ilog2()?;
                    let link = above[from][power as usize];
                    from += 1 << power;
                    Some(link)
                };
                std::iter::from_fn(&mut hop).reduce(Link::worse).expect("the points differ")
            }
        }
    }

    /// The links that tell the worst among these sorted points.
    pub fn among<'a>(&'a self, points: &'a [usize]) -> impl Iterator<Item = Link> + 'a {
        let is_full = matches!(self, Mesh::Measured(pattern, _) if pattern.is_full);
        let reach = if is_full { points.len() } else { 1 };
        points.iter().enumerate().flat_map(move |(index, &from)| {
            points[index + 1..].iter().take(reach).map(move |&to| self.link(from, to))
        })
    }
}
