//! One location's share of a graph, and the methods that run on it.
//!
//! An edge's data is changed only at its home, which then sends the new data to the arcs that copy
//! it. Those calls come from one location and so arrive in order, and they are calls on the graph,
//! so its fence covers them.

use std::rc::Rc;

use armi::{Attachment, Wire};

use super::call_site::CallSite;
use super::edges::Edges;
use super::placement::{self, EdgeKey, IdMap};
use super::{Edge, GraphHandle, Topology};

pub(super) struct Piece<V: 'static, E: 'static> {
    graph: GraphHandle<V, E>,
    pub vertices: IdMap<u64, V>,
    pub edges: Edges<E>,
    pub merge: fn(&mut E, E),
    /// Whether a vertex or an edge has come or gone here, which only a new topology can follow.
    pub is_reshaped: bool,
    _first_hubs: Option<Attachment>,
}

pub(super) const NOT_COMPACT: &str =
    "the neighbours of a vertex are known only after PGraph::compact";

impl<V: Wire + Default, E: Wire + Clone> Piece<V, E> {
    pub fn new(graph: GraphHandle<V, E>) -> Self {
        Self {
            graph,
            vertices: placement::table(graph.pieces().id()),
            edges: Edges::new(),
            merge: |old, new| *old = new,
            is_reshaped: false,
            _first_hubs: None,
        }
    }

    pub fn of_topology(graph: GraphHandle<V, E>, topology: Topology, arc_data: Vec<E>) -> Self {
        let mut piece = Self::new(graph);
        piece
            .vertices
            .extend(topology.ids()[..topology.owned()].iter().map(|&id| (id, V::default())));
        piece._first_hubs = Some(graph.pieces().attach(Rc::new(topology.hub_ids.clone())));
        piece.edges = Edges::of_arcs(topology, arc_data);
        piece
    }

    /// Ends the run over the call that is running.
    pub fn refuse(&self, site: CallSite, complaint: String) {
        site.blame(self.graph.pieces(), complaint);
    }

    /// A vertex's data, made if it is new.
    #[inline]
    pub fn vertex_mut(&mut self, id: u64) -> &mut V {
        self.vertices.entry(id).or_insert_with(|| {
            self.is_reshaped = true;
            V::default()
        })
    }

    #[inline]
    pub fn insert_edge(&mut self, (key, data): (EdgeKey, E)) {
        if let Some(old) = self.edges.get_mut(key) {
            (self.merge)(old, data);
            self.refresh_arcs(key);
        } else {
            self.edges.records().insert(key, data);
            self.is_reshaped = true;
        }
    }

    pub fn remove_edge(&mut self, key: EdgeKey) {
        if self.edges.get(key).is_some() {
            self.edges.records().remove(&key);
            self.is_reshaped = true;
        }
    }

    pub fn with_edge<R>(&mut self, key: EdgeKey, f: impl FnOnce(&mut E) -> R) -> Option<R> {
        let result = f(self.edges.get_mut(key)?);
        self.refresh_arcs(key);
        Some(result)
    }

    fn refresh_arcs(&self, key: EdgeKey) {
        let Some(topology) = self.edges.topology().filter(|_| size_of::<E>() > 0) else { return };
        let Some(data) = self.edges.get(key) else { return };
        let (pieces, arcs) = (self.graph.pieces(), placement::arcs_of(self.graph.direction(), key));
        // Without a record, the first arc is the edge. A copy that came later could undo a change.
        for (source, target) in arcs.skip(usize::from(!self.edges.has_records())) {
            let holder =
                placement::arc_holder(source, topology.is_hub_id(source), target, pieces.size());
            pieces.async_rmi(holder, Self::set_arc, Edge { source, target, data: data.clone() });
        }
    }

    /// An edge that is newer than the topology has no arc yet.
    fn set_arc(&mut self, arc: Edge<E>) {
        if let Some(data) = self.edges.arc_mut((arc.source, arc.target)) {
            *data = arc.data;
        }
    }

    /// Runs on the owner of `id`.
    pub fn update_neighbors<A, F>(&mut self, id: u64, site: CallSite, f: F, args: A)
    where
        A: Wire + Clone,
        F: Fn(&mut V, Edge<E>, A) + Copy + Send + 'static,
    {
        let Some(topology) = self.edges.topology() else {
            return self.refuse(site, NOT_COMPACT.into());
        };
        if topology.is_hub_id(id) {
            let along_row =
                move |piece: &mut Self, (id, args): (u64, A)| piece.send_along_row(id, f, args);
            self.graph.pieces().broadcast_rmi(along_row, (id, args));
        } else {
            self.send_along_row(id, f, args);
        }
    }

    fn send_along_row<A, F>(&self, source: u64, f: F, args: A)
    where
        A: Wire + Clone,
        F: Fn(&mut V, Edge<E>, A) + Copy + Send + 'static,
    {
        let Some(topology) = self.edges.topology() else { return };
        let Some(slot) = topology.slot(source) else { return };
        let arrive = move |piece: &mut Self, (edge, args): (Edge<E>, A)| {
            f(piece.vertex_mut(edge.target), edge, args)
        };
        let rows = topology.outgoing();
        for (&target, data) in
            rows.row(slot).iter().zip(&self.edges.arc_data()[rows.positions(slot)])
        {
            let edge = Edge { source, target: topology.id(target), data: data.clone() };
            self.graph.pieces().async_rmi(
                topology.home(target).rank(),
                arrive,
                (edge, args.clone()),
            );
        }
    }
}
