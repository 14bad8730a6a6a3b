//! The shapes that a network can have.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Error, Group, Result};

/// The shape of a [`Network`](super::Network), which gives each member its parent. The root is the front end. It is
/// a plain value, whose methods are local and do not wait.
///
/// ```
/// # use armi::stream::{Network, Tree};
/// # armi::Runtime::threads(3).run(|world| {
/// // A chain, with rank 2 as the front end.
/// let network = Network::new(world, Tree::from_parents([Some(1), Some(2), None]))?;
/// assert_eq!((network.front_end(), network.parent(0)), (2, Some(1)));
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(Shape);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Shape {
    FanOut(usize),
    ByNode(usize),
    Parents(Vec<Option<usize>>),
}

impl Tree {
    /// A balanced tree under rank 0: the parent of rank `r` is `(r - 1) / fan_out`.
    pub fn fan_out(fan_out: usize) -> Self {
        Self(Shape::FanOut(fan_out))
    }

    /// A tree in which all other ranks are children of rank 0.
    pub fn flat() -> Self {
        Self::fan_out(usize::MAX)
    }

    /// A tree under rank 0 that follows the machine, so that only one edge leads into each other node. The lowest
    /// ranks of the nodes form a balanced tree of this fan-out. Each of them is also the root of such a tree over
    /// its own node.
    pub fn by_node(fan_out: usize) -> Self {
        Self(Shape::ByNode(fan_out))
    }

    /// A tree of your own: the parent of each rank in turn, and `None` for the front end.
    pub fn from_parents(parents: impl IntoIterator<Item = Option<usize>>) -> Self {
        Self(Shape::Parents(parents.into_iter().collect()))
    }

    /// The parent of each member. Collective.
    #[track_caller]
    pub(super) fn parents(self, group: &Group) -> Result<Vec<Option<usize>>> {
        let size = group.size();
        match self.0 {
            Shape::FanOut(0) | Shape::ByNode(0) => {
                Err(Error::misuse("a tree's fan-out must be at least 1"))
            }
            Shape::FanOut(fan_out) => Ok((0..size).map(|rank| above(rank, fan_out)).collect()),
            Shape::ByNode(fan_out) => Ok(follow_nodes(&group.all_gather(group.node())?, fan_out)),
            Shape::Parents(parents) if parents.len() == size => Ok(parents),
            Shape::Parents(parents) => Err(Error::misuse(format_args!(
                "the tree has {} ranks, but the group has {size}",
                parents.len()
            ))),
        }
    }
}

fn above(index: usize, fan_out: usize) -> Option<usize> {
    index.checked_sub(1).map(|index| index / fan_out)
}

fn follow_nodes(node_of: &[usize], fan_out: usize) -> Vec<Option<usize>> {
    let mut leaders = Vec::new();
    let mut ranks_of = BTreeMap::<usize, Vec<usize>>::new();
    let mut parents = Vec::with_capacity(node_of.len());
    for (rank, node) in node_of.iter().enumerate() {
        let neighbours = ranks_of.entry(*node).or_default();
        if neighbours.is_empty() {
            parents.push(above(leaders.len(), fan_out).map(|index| leaders[index]));
            leaders.push(rank);
        } else {
            parents.push(above(neighbours.len(), fan_out).map(|index| neighbours[index]));
        }
        neighbours.push(rank);
    }
    parents
}
