//! Who keeps the second copy of each member's parts.

use armi::{Group, Result};
use serde::{Deserialize, Serialize};

/// Collective: this member's partner. Only for an unusual layout does rank 0 collect all the nodes.
#[track_caller]
pub(super) fn own_partner(group: &Group) -> Result<Option<usize>> {
    let size = group.size();
    if group.all_reduce(NodeOrder::one(group.node()), NodeOrder::join)?.pairs_half_way() {
        return Ok(Some((group.rank() + size / 2) % size));
    }
    let nodes = group.gather(0, group.node())?;
    group.scatter(0, nodes.map(|nodes| partners(&nodes)))
}

/// How consecutive members lie on nodes.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct NodeOrder {
    len: usize,
    is_ascending: bool,
    /// The first node, and how many members in a row are on it. The same for the last.
    first: (usize, usize),
    last: (usize, usize),
    /// The most members in a row on one node.
    longest: usize,
}

impl NodeOrder {
    fn one(node: usize) -> Self {
        Self { len: 1, is_ascending: true, first: (node, 1), last: (node, 1), longest: 1 }
    }

    fn join(self, next: Self) -> Self {
        let seam = if self.last.0 == next.first.0 { self.last.1 + next.first.1 } else { 0 };
        let extend =
            |(node, count), len| (node, if count == len { seam.max(count) } else { count });
        Self {
            len: self.len + next.len,
            is_ascending: self.is_ascending && next.is_ascending && self.last.0 <= next.first.0,
            first: extend(self.first, self.len),
            last: extend(next.last, next.len),
            longest: self.longest.max(next.longest).max(seam),
        }
    }

    /// Whether [`partners`] gives each rank the one that is half-way round the group.
    fn pairs_half_way(self) -> bool {
        let Self { len, is_ascending, longest, .. } = self;
        is_ascending && len > 1 && (longest <= len / 2 || longest == len)
    }
}

/// Each rank's partner, given each rank's node: on another node where there is one, and spread as
/// evenly as that allows. A group of one has none.
pub(super) fn partners(nodes: &[usize]) -> Vec<Option<usize>> {
    let size = nodes.len();
    let mut by_node: Vec<usize> = (0..size).collect();
    by_node.sort_by_key(|&rank| nodes[rank]);
    let sharing = by_node.chunk_by(|&a, &b| nodes[a] == nodes[b]);
    let crowd = sharing.max_by_key(|ranks| ranks.len()).unwrap_or_default();
    let mut partners = vec![None; size];
    if crowd.len() <= size / 2 || (crowd.len() == size && size > 1) {
        // Half-way round is past the own node, and within one node past the own process.
        for (at, &rank) in by_node.iter().enumerate() {
            partners[rank] = Some(by_node[(at + size / 2) % size]);
        }
    } else {
        let others = by_node.iter().filter(|&&rank| nodes[rank] != nodes[crowd[0]]);
        for (&rank, &other) in crowd.iter().zip(others.cycle()) {
            partners[rank] = Some(other);
            partners[other].get_or_insert(rank);
        }
    }
    partners
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order_of(nodes: &[usize]) -> NodeOrder {
        match nodes.split_at(nodes.len() / 2) {
            ([], only) => NodeOrder::one(only[0]),
            (lower, higher) => order_of(lower).join(order_of(higher)),
        }
    }

    #[test]
    fn the_formula_for_nodes_in_order_gives_the_same_partners() {
        assert!(order_of(&[0, 0, 0, 1, 1, 1, 2]).pairs_half_way());
        assert!(order_of(&[4, 4, 4]).pairs_half_way());
        for size in 1..8 {
            for code in 0..3_usize.pow(size) {
                let nodes: Vec<_> = (0..size).map(|rank| code / 3_usize.pow(rank) % 3).collect();
                let size = nodes.len();
                let half_way = (0..size).map(|rank| Some((rank + size / 2) % size));
                assert!(!order_of(&nodes).pairs_half_way() || half_way.eq(partners(&nodes)));
            }
        }
    }

    #[test]
    fn a_partner_is_another_member_and_on_another_node_if_there_is_one() {
        assert_eq!(partners(&[7]), [None]);
        for size in 2..7 {
            for code in 0..3_usize.pow(size) {
                let nodes: Vec<_> = (0..size).map(|rank| code / 3_usize.pow(rank) % 3).collect();
                let is_one_node = nodes.iter().all(|&node| node == nodes[0]);
                for (rank, partner) in partners(&nodes).into_iter().enumerate() {
                    let partner = partner.expect("a partner");
                    assert!(partner != rank && (is_one_node || nodes[partner] != nodes[rank]));
                }
            }
        }
    }
}
