//! The edges whose home is one location, and the arcs that it holds.

use std::rc::Rc;
use std::sync::OnceLock;

use super::placement::{self, EdgeKey, IdMap};
use super::{Direction, Edge, Topology};

pub(super) struct Edges<E> {
    /// `None` while the arcs stand for the edges: in a graph that was built in bulk, an edge's home is
    /// where the arc from its source is, and no record is needed until an edge comes or goes.
    records: Option<IdMap<EdgeKey, E>>,
    /// How many edges the arcs stand for. With a `OnceCell`, a `GraphHandle` would not be `UnwindSafe`.
    implied_len: OnceLock<usize>,
    topology: Option<Rc<Topology>>,
    /// The data of each outgoing arc of the topology.
    arc_data: Vec<E>,
}

impl<E> Edges<E> {
    pub fn new() -> Self {
        let records = Some(placement::table("edges"));
        Self { records, implied_len: OnceLock::new(), topology: None, arc_data: Vec::new() }
    }

    pub fn of_arcs(topology: Topology, arc_data: Vec<E>) -> Self {
        Self { records: None, topology: Some(Rc::new(topology)), arc_data, ..Self::new() }
    }

    pub fn has_records(&self) -> bool {
        self.records.is_some()
    }

    pub fn topology(&self) -> Option<&Rc<Topology>> {
        self.topology.as_ref()
    }

    pub fn arc_data(&self) -> &[E] {
        &self.arc_data
    }

    pub fn len(&self) -> usize {
        match (&self.records, &self.topology) {
            (Some(records), _) => records.len(),
            (_, Some(topology)) if topology.direction() == Direction::Directed => {
                self.arc_data.len()
            }
            _ => *self.implied_len.get_or_init(|| self.implied().count()),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Edge<&E>> {
        let records = self.records.iter().flatten();
        let records = records.map(|(&(source, target), data)| Edge { source, target, data });
        Counted { left: self.len(), items: records.chain(self.implied()) }
    }

    /// The edges for which the arcs stand. There are none once there are records.
    fn implied(&self) -> impl Iterator<Item = Edge<&E>> {
        let topology = self.topology.as_deref().filter(|_| self.records.is_none());
        topology.into_iter().flat_map(move |topology| {
            let (rows, is_directed) =
                (topology.outgoing(), topology.direction() == Direction::Directed);
            let arcs = (0..).zip(topology.ids()).flat_map(move |(slot, &source)| {
                let row = rows.row(slot).iter().zip(&self.arc_data[rows.positions(slot)]);
                row.map(move |(&target, data)| Edge { source, target: topology.id(target), data })
            });
            arcs.filter(move |arc| is_directed || arc.source <= arc.target)
        })
    }

    #[inline]
    pub fn get(&self, key: EdgeKey) -> Option<&E> {
        match &self.records {
            Some(records) => records.get(&key),
            None => Some(&self.arc_data[self.find_arc(key)?]),
        }
    }

    #[inline]
    pub fn get_mut(&mut self, key: EdgeKey) -> Option<&mut E> {
        if self.records.is_none() {
            return self.arc_mut(key);
        }
        self.records.as_mut()?.get_mut(&key)
    }

    /// The data of the arc from one id to another, if that is here.
    pub fn arc_mut(&mut self, ends: (u64, u64)) -> Option<&mut E> {
        self.find_arc(ends).map(|position| &mut self.arc_data[position])
    }

    fn find_arc(&self, (source, target): (u64, u64)) -> Option<usize> {
        self.topology.as_ref()?.find_arc(source, target)
    }
}

impl<E: Clone> Edges<E> {
    /// The records, which are made from the arcs if there are none yet.
    #[inline]
    pub fn records(&mut self) -> &mut IdMap<EdgeKey, E> {
        if self.records.is_none() {
            self.make_records();
        }
        self.records.as_mut().expect("they have just been made")
    }

    #[cold]
    fn make_records(&mut self) {
        let mut records = placement::table("edges");
        records.extend(self.iter().map(|edge| ((edge.source, edge.target), edge.data.clone())));
        self.records = Some(records);
    }

    /// Replaces the arcs, or drops them. The edges stay.
    pub fn set_arcs(&mut self, topology: Option<Rc<Topology>>, arc_data: Vec<E>) {
        self.records();
        (self.topology, self.arc_data) = (topology, arc_data);
    }
}

/// An iterator whose length is known from elsewhere.
struct Counted<I> {
    items: I,
    left: usize,
}

impl<I: Iterator> Iterator for Counted<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.items.next().inspect(|_| self.left -= 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(self, init: B, f: F) -> B {
        self.items.fold(init, f)
    }
}

impl<I: Iterator> ExactSizeIterator for Counted<I> {}
