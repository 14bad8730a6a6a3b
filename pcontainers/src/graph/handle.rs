//! The operations on a graph that do not wait.

use std::fmt;

use armi::{Handle, Reply, Wire};
use serde::{Deserialize, Serialize};

use super::call_site::CallSite;
use super::piece::Piece;
use super::placement::{self, EdgeKey, IdSet};
use super::{Direction, Edge};

/// A handle through which methods can use a [`PGraph`](super::PGraph). Store it in a piece, or pass it as an
/// argument.
///
/// Everything here is one-sided and does not wait. Each `f` is a method: it captures nothing, and
/// runs where the vertex or the edge lives.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct GraphHandle<V: 'static = (), E: 'static = ()> {
    pieces: Handle<Piece<V, E>>,
    direction: Direction,
    /// Whether the graph was built in bulk. Then its first hubs are attached to the object.
    is_bulk: bool,
}

impl<V, E> Clone for GraphHandle<V, E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V, E> Copy for GraphHandle<V, E> {}

impl<V, E> fmt::Debug for GraphHandle<V, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GraphHandle").field(&self.pieces.id()).field(&self.direction).finish()
    }
}

impl<V: Wire + Default, E: Wire + Clone> GraphHandle<V, E> {
    pub(super) fn new(pieces: Handle<Piece<V, E>>, direction: Direction, is_bulk: bool) -> Self {
        Self { pieces, direction, is_bulk }
    }

    pub(super) fn pieces(&self) -> Handle<Piece<V, E>> {
        self.pieces
    }

    /// Whether edges have a direction. Local.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// Returns the rank that holds a vertex, or that would hold it if it were inserted. Local.
    pub fn owner(&self, id: u64) -> usize {
        placement::vertex_owner(id, self.pieces.size())
    }

    fn locate(&self, source: u64, target: u64) -> (usize, EdgeKey) {
        let key = placement::edge_key(self.direction, source, target);
        let hubs = self.is_bulk.then(|| self.pieces.attached::<IdSet>()).flatten();
        (placement::edge_owner(key, hubs.as_deref(), self.pieces.size()), key)
    }

    /// Adds a vertex, or replaces its data. One-sided; does not wait.
    #[track_caller]
    pub fn insert_vertex(&self, id: u64, data: V) {
        self.upsert_vertex(id, |old, new| *old = new, data);
    }

    /// Adds a vertex with default data, unless it exists. One-sided; does not wait.
    #[track_caller]
    pub fn ensure_vertex(&self, id: u64) {
        self.upsert_vertex(id, |_, ()| (), ());
    }

    /// Runs `f` on a vertex's data, after adding the vertex with default data if it is new. One-sided; does not wait.
    #[track_caller]
    pub fn upsert_vertex<A: Wire>(
        &self,
        id: u64,
        f: impl Fn(&mut V, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        let upsert =
            move |piece: &mut Piece<V, E>, (id, args): (u64, A)| f(piece.vertex_mut(id), args);
        self.pieces.async_rmi(self.owner(id), upsert, (id, args));
    }

    /// Like [`upsert_vertex`](Self::upsert_vertex), in [no promised order](armi::Unordered). One-sided; does not wait.
    #[track_caller]
    pub fn upsert_vertex_unordered<A: Wire>(
        &self,
        id: u64,
        f: impl Fn(&mut V, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        let upsert =
            move |piece: &mut Piece<V, E>, (id, args): (u64, A)| f(piece.vertex_mut(id), args);
        self.pieces.unordered().async_rmi(self.owner(id), upsert, (id, args));
    }

    /// Runs `f` on a vertex's data. If there is no such vertex, the run ends with an error that
    /// names it and the caller's line. One-sided; does not wait.
    #[track_caller]
    pub fn update_vertex<A: Wire>(
        &self,
        id: u64,
        f: impl Fn(&mut V, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        let update =
            move |piece: &mut Piece<V, E>, (id, site, args): (u64, CallSite, A)| match piece
                .vertices
                .get_mut(&id)
            {
                Some(data) => f(data, args),
                None => piece.refuse(site, format!("the graph has no vertex {id} to update")),
            };
        self.pieces.async_rmi(self.owner(id), update, (id, CallSite::here(), args));
    }

    /// Runs `f` on a vertex's data and replies with its result, or with `None` if there is no such
    /// vertex. One-sided; does not wait.
    #[track_caller]
    pub fn visit_vertex<A: Wire, R: Wire>(
        &self,
        id: u64,
        f: impl Fn(&mut V, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<Option<R>> {
        armi::assert_captures_nothing!(f);
        let visit = move |piece: &mut Piece<V, E>, (id, args): (u64, A)| {
            Some(f(piece.vertices.get_mut(&id)?, args))
        };
        self.pieces.future_rmi(self.owner(id), visit, (id, args))
    }

    /// Like [`visit_vertex`](Self::visit_vertex), for an `f` that only reads. It runs even while the owner holds
    /// the guard from `local()`. One-sided; does not wait.
    #[track_caller]
    pub fn read_vertex<A: Wire, R: Wire>(
        &self,
        id: u64,
        f: impl Fn(&V, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<Option<R>> {
        armi::assert_captures_nothing!(f);
        let read = move |piece: &Piece<V, E>, (id, args): (u64, A)| {
            Some(f(piece.vertices.get(&id)?, args))
        };
        self.pieces.read_rmi(self.owner(id), read, (id, args))
    }

    /// Adds an edge, and its ends with default data where they are new. One-sided; does not wait.
    #[track_caller]
    pub fn insert_edge(&self, source: u64, target: u64, data: E) {
        self.send_edge(source, target, data);
        self.ensure_vertex(source);
        self.ensure_vertex(target);
    }

    /// The caller sees to it that the ends exist.
    #[track_caller]
    pub(super) fn send_edge(&self, source: u64, target: u64, data: E) {
        let (owner, key) = self.locate(source, target);
        self.pieces.async_rmi(owner, Piece::insert_edge, (key, data));
    }

    /// Removes an edge if it exists. Its ends stay. One-sided; does not wait.
    #[track_caller]
    pub fn remove_edge(&self, source: u64, target: u64) {
        let (owner, key) = self.locate(source, target);
        self.pieces.async_rmi(owner, Piece::remove_edge, key);
    }

    /// Runs `f` on an edge's data, once even if the edge is undirected. If there is no such edge,
    /// the run ends with an error that names it and the caller's line. One-sided; does not wait.
    #[track_caller]
    pub fn update_edge<A: Wire>(
        &self,
        source: u64,
        target: u64,
        f: impl Fn(&mut E, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        let (owner, key) = self.locate(source, target);
        let update = move |piece: &mut Piece<V, E>, (key, site, args): (EdgeKey, CallSite, A)| {
            if piece.with_edge(key, |data| f(data, args)).is_none() {
                piece.refuse(site, format!("the graph has no edge {key:?} to update"));
            }
        };
        self.pieces.async_rmi(owner, update, (key, CallSite::here(), args));
    }

    /// Runs `f` on an edge's data and replies with its result, or with `None` if there is no such
    /// edge. One-sided; does not wait.
    #[track_caller]
    pub fn visit_edge<A: Wire, R: Wire>(
        &self,
        source: u64,
        target: u64,
        f: impl Fn(&mut E, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<Option<R>> {
        armi::assert_captures_nothing!(f);
        let (owner, key) = self.locate(source, target);
        let visit = move |piece: &mut Piece<V, E>, (key, args): (EdgeKey, A)| {
            piece.with_edge(key, |data| f(data, args))
        };
        self.pieces.future_rmi(owner, visit, (key, args))
    }

    /// Like [`visit_edge`](Self::visit_edge), for an `f` that only reads. It runs even while the owner holds the
    /// guard from `local()`. One-sided; does not wait.
    #[track_caller]
    pub fn read_edge<A: Wire, R: Wire>(
        &self,
        source: u64,
        target: u64,
        f: impl Fn(&E, A) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<Option<R>> {
        armi::assert_captures_nothing!(f);
        let (owner, key) = self.locate(source, target);
        let read = move |piece: &Piece<V, E>, (key, args): (EdgeKey, A)| {
            Some(f(piece.edges.get(key)?, args))
        };
        self.pieces.read_rmi(owner, read, (key, args))
    }

    /// Runs `f` on the data of each vertex to which an edge led from `id` at the last `compact`,
    /// with that edge. If the graph has never been compacted, the run ends with an error. One-sided; does not wait.
    ///
    /// `f` may call this in turn through a handle in `args`, and one fence waits for the whole
    /// traversal.
    #[track_caller]
    pub fn update_neighbors<A: Wire + Clone>(
        &self,
        id: u64,
        f: impl Fn(&mut V, Edge<E>, A) + Copy + Send + 'static,
        args: A,
    ) {
        armi::assert_captures_nothing!(f);
        let spread = move |piece: &mut Piece<V, E>, (id, site, args): (u64, CallSite, A)| {
            piece.update_neighbors(id, site, f, args)
        };
        self.pieces.async_rmi(self.owner(id), spread, (id, CallSite::here(), args));
    }
}
