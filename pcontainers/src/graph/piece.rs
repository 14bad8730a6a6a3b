//! One location's share of a graph, and the methods that run on it.
//!
//! Only an edge's record is ever updated. Its owner then sends the new data to the arcs that copy
//! it. Those calls come from one location and so arrive in order, and they are calls on the graph,
//! so its fence covers them.

use std::rc::Rc;

use armi::Wire;
use hashbrown::hash_map::Entry;

use super::call_site::CallSite;
use super::placement::{self, EdgeKey, IdMap};
use super::{Edge, GraphHandle, Topology};

pub(super) struct Piece<V: 'static, E: 'static> {
    graph: GraphHandle<V, E>,
    pub vertices: IdMap<u64, V>,
    pub edges: IdMap<EdgeKey, E>,
    pub merge: fn(&mut E, E),
    /// Whether the records here have changed in a way that only a new topology can follow.
    pub is_reshaped: bool,
    pub topology: Option<Rc<Topology>>,
    /// The data of each outgoing arc of the topology.
    pub arc_data: Vec<E>,
}

pub(super) const NOT_COMPACT: &str =
    "the neighbours of a vertex are known only after PGraph::compact";

impl<V: Wire + Default, E: Wire + Clone> Piece<V, E> {
    pub fn new(graph: GraphHandle<V, E>) -> Self {
        Self {
            graph,
            vertices: placement::table(graph.pieces().id()),
            edges: placement::table(graph.pieces().id()),
            merge: |old, new| *old = new,
            is_reshaped: false,
            topology: None,
            arc_data: Vec::new(),
        }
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
        match self.edges.entry(key) {
            Entry::Occupied(mut old) => {
                (self.merge)(old.get_mut(), data);
                self.refresh_arcs(key);
            }
            Entry::Vacant(place) => {
                place.insert(data);
                self.is_reshaped = true;
            }
        }
    }

    pub fn remove_edge(&mut self, key: EdgeKey) {
        self.is_reshaped |= self.edges.remove(&key).is_some();
    }

    pub fn with_edge<R>(&mut self, key: EdgeKey, f: impl FnOnce(&mut E) -> R) -> Option<R> {
        let result = f(self.edges.get_mut(&key)?);
        self.refresh_arcs(key);
        Some(result)
    }

    fn refresh_arcs(&self, key: EdgeKey) {
        let Some(topology) = self.topology.as_ref().filter(|_| size_of::<E>() > 0) else { return };
        let pieces = self.graph.pieces();
        for (source, target) in placement::arcs_of(self.graph.direction(), key) {
            let holder =
                placement::arc_holder(source, topology.is_hub_id(source), target, pieces.size());
            pieces.async_rmi(
                holder,
                Self::set_arc,
                Edge { source, target, data: self.edges[&key].clone() },
            );
        }
    }

    /// An edge that is newer than the topology has no arc yet.
    fn set_arc(&mut self, arc: Edge<E>) {
        if let Some(position) =
            self.topology.as_ref().and_then(|topology| topology.find_arc(arc.source, arc.target))
        {
            self.arc_data[position] = arc.data;
        }
    }

    /// Runs on the owner of `id`.
    pub fn update_neighbors<A, F>(&mut self, id: u64, site: CallSite, f: F, args: A)
    where
        A: Wire + Clone,
        F: Fn(&mut V, Edge<E>, A) + Copy + Send + 'static,
    {
        let Some(topology) = &self.topology else { return self.refuse(site, NOT_COMPACT.into()) };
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
        let Some(topology) = &self.topology else { return };
        let Some(slot) = topology.slot(source) else { return };
        let arrive = move |piece: &mut Self, (edge, args): (Edge<E>, A)| {
            f(piece.vertex_mut(edge.target), edge, args)
        };
        let rows = topology.outgoing();
        for (&target, data) in rows.row(slot).iter().zip(&self.arc_data[rows.positions(slot)]) {
            let edge = Edge { source, target: topology.id(target), data: data.clone() };
            self.graph.pieces().async_rmi(
                topology.home(target).rank(),
                arrive,
                (edge, args.clone()),
            );
        }
    }
}
