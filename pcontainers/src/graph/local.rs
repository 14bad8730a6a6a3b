//! Reading one location's share of a graph.

use armi::Guard;

use super::Edge;
use super::piece::Piece;

/// A guard on this location's share of a [`PGraph`](super::PGraph). Its methods are local.
pub struct LocalGraph<'a, V: 'static, E: 'static> {
    piece: Guard<'a, Piece<V, E>>,
}

impl<'a, V, E> LocalGraph<'a, V, E> {
    pub(super) fn new(piece: Guard<'a, Piece<V, E>>) -> Self {
        Self { piece }
    }

    /// The id and the data of each vertex here, in no particular order.
    pub fn vertices(&self) -> impl ExactSizeIterator<Item = (u64, &V)> {
        self.piece.vertices.iter().map(|(&id, data)| (id, data))
    }

    /// The edges here, in no particular order. Each edge of the graph is on one location, not
    /// necessarily with either of its ends; an undirected one has its lesser end as its source.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge<&E>> {
        self.piece.edges.iter().map(|(&(source, target), data)| Edge { source, target, data })
    }

    /// The data of each arc of [`Topology::outgoing`](super::Topology::outgoing), by its position
    /// there. Empty before the first `compact`.
    pub fn arc_data(&self) -> &[E] {
        &self.piece.arc_data
    }
}
