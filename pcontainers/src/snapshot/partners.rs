//! Who keeps the second copy of each member's parts.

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
