//! Vertices, and values for each vertex or edge.

use std::ops::{Index, IndexMut};

use pcontainers::graph::Slot;

/// A vertex that this location owns. It means nothing on another location, where you need its
/// [`id`](super::GraphView::id).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vertex(pub(super) Slot);

/// A value for each vertex that this location owns, indexed by [`Vertex`].
/// [`GraphView::values`](super::GraphView::values) makes it.
#[derive(Clone, Debug, PartialEq)]
pub struct PerVertex<T>(Vec<T>);

impl<T> PerVertex<T> {
    pub(super) fn new(values: Vec<T>) -> Self {
        Self(values)
    }

    pub(super) fn into_vec(self) -> Vec<T> {
        self.0
    }

    /// The vertices with their values. Local.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Vertex, &T)> {
        self.0.iter().enumerate().map(|(slot, value)| (Vertex(slot as Slot), value))
    }

    /// The vertices with their values, to change them. Local.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (Vertex, &mut T)> {
        self.0.iter_mut().enumerate().map(|(slot, value)| (Vertex(slot as Slot), value))
    }
}

impl<T> Index<Vertex> for PerVertex<T> {
    type Output = T;

    #[inline]
    fn index(&self, vertex: Vertex) -> &T {
        &self.0[vertex.0 as usize]
    }
}

impl<T> IndexMut<Vertex> for PerVertex<T> {
    #[inline]
    fn index_mut(&mut self, vertex: Vertex) -> &mut T {
        &mut self.0[vertex.0 as usize]
    }
}

/// A value for each edge, such as its weight.
/// [`GraphView::edge_values`](super::GraphView::edge_values) makes it.
#[derive(Clone, Debug)]
pub struct PerEdge<T>(Vec<T>);

impl<T> PerEdge<T> {
    pub(super) fn new(values: Vec<T>) -> Self {
        Self(values)
    }

    /// The value of the outgoing arc at `position`.
    #[inline]
    pub(super) fn at(&self, position: usize) -> &T {
        &self.0[position]
    }
}
