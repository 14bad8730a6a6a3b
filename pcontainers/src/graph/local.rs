//! One location's share of a graph.

use armi::{Guard, GuardMut};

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
        self.piece.edges.iter()
    }

    /// The data of each arc of [`Topology::outgoing`](super::Topology::outgoing), by its position
    /// there. Empty before the first `compact`.
    pub fn arc_data(&self) -> &[E] {
        self.piece.edges.arc_data()
    }
}

/// An exclusive guard on this location's share of a [`PGraph`](super::PGraph). Its methods are
/// local.
///
/// The data of edges has copies elsewhere, so it changes only through calls such as
/// [`update_edge`](super::GraphHandle::update_edge).
pub struct LocalGraphMut<'a, V: 'static, E: 'static> {
    piece: GuardMut<'a, Piece<V, E>>,
}

impl<'a, V, E> LocalGraphMut<'a, V, E> {
    pub(super) fn new(piece: GuardMut<'a, Piece<V, E>>) -> Self {
        Self { piece }
    }

    /// The id and the data of each vertex here, in no particular order.
    pub fn vertices_mut(&mut self) -> impl ExactSizeIterator<Item = (u64, &mut V)> {
        self.piece.vertices.iter_mut().map(|(&id, data)| (id, data))
    }
}
