//! What a survey has found.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Team;
use super::kept::Stored;
use super::links::{Link, Mesh};

/// A description of the machine that a group runs on, usually from [`measure`](Self::measure). It prints as a
/// table.
///
/// It is a plain value, and the same on every member. You can keep it for many plans, [save](Self::save) it, or
/// send it in a call. Only the methods that say so are collective. The others are local, and do not wait.
///
/// ```
/// # use armi::{sim::Simulation, survey::Survey};
/// let machine = Simulation::new(4, 0).nodes(|rank| rank / 2);
/// let survey = &machine.run(Survey::measure).results?[0];
/// assert_eq!(survey.location(3).node, 1);
/// assert!(survey.link(0, 1).latency < survey.link(0, 2).latency);
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Survey {
    pub(super) locations: Vec<Resources>,
    /// In the order of their numbers.
    pub(super) nodes: Vec<Node>,
    /// Between the first ranks of the nodes.
    pub(super) between_nodes: Mesh,
    /// For each set of cores that locations share, how many of them those could have at once.
    pub(super) pools: Vec<f64>,
    /// For each kernel, the work that each rank does in a second on a core of its own.
    pub(super) rates: BTreeMap<String, Vec<f64>>,
}

/// What one location has to work with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// Its [node](crate::Group::node).
    pub node: usize,
    /// Its speed when it has a core to itself. Speed 1 means a billion steps of a reference loop per second. In the
    /// simulator it means the simulated [speed](crate::sim::Simulation::speed) 1.
    pub speed: f64,
    /// The part of its cores' time that other programs take, from 0 to 1.
    pub load: f64,
    /// Its share of the node's [free memory](crate::Group::free_memory), in bytes.
    pub free_memory: u64,
    /// Its share of what its process had allocated.
    pub(super) held_memory: u64,
    pub(super) pool: usize,
    /// The index of its node, and its own among that node's ranks.
    pub(super) seat: (usize, usize),
    pub(super) to_itself: Link,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Node {
    pub ranks: Vec<usize>,
    pub links: Mesh,
}

impl Survey {
    /// The number of locations.
    pub fn size(&self) -> usize {
        self.locations.len()
    }

    /// What the member `rank` has to work with.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn location(&self, rank: usize) -> &Resources {
        assert!(rank < self.size(), "there is no rank {rank} in a survey of {}", self.size());
        &self.locations[rank]
    }

    /// The link between two members, which is the same in both directions. A member's link to itself has no
    /// latency.
    ///
    /// # Panics
    /// If there is no such member.
    #[track_caller]
    pub fn link(&self, from: usize, to: usize) -> Link {
        let (a, b) = (self.location(from).seat, self.location(to).seat);
        if from == to {
            self.locations[from].to_itself
        } else if a.0 == b.0 {
            self.nodes[a.0].links.link(a.1, b.1)
        } else {
            self.between_nodes.link(a.0, b.0)
        }
    }

    /// These members as a team, in this order.
    ///
    /// # Panics
    /// Unless they are one or more different members.
    #[track_caller]
    pub fn team(&self, ranks: &[usize]) -> Team<'_> {
        match Team::new(self, ranks.to_vec()) {
            Ok(team) => team,
            Err(error) => panic!("{error}"),
        }
    }

    /// Whether a kernel of this name has been [calibrated](Self::calibrate).
    pub fn is_calibrated(&self, kernel: &str) -> bool {
        self.rates.contains_key(kernel)
    }

    /// Notes that `rank` has become slower by `factor`.
    pub(super) fn mark_down(&mut self, rank: usize, factor: f64) {
        self.locations[rank].speed /= factor;
        self.rates.values_mut().for_each(|rates| rates[rank] /= factor);
    }
}
