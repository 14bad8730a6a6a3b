//! A value for each vertex: what graph algorithms return.

use std::fmt;
use std::rc::Rc;

use armi::{Error, Group, Guard, Object, Result, Wire};

use super::{Topology, placement};
use crate::{PMap, PVector};

struct Piece<T> {
    topology: Rc<Topology>,
    values: Vec<T>,
}

/// A value for each vertex that a graph had when it was compacted, kept on the vertex's owner. It
/// never changes.
///
/// ```
/// use pcontainers::graph::{Direction, PGraph, VertexValues};
///
/// armi::Runtime::threads(3).run(|world| {
///     let edges = (world.rank() == 0).then_some([(1, 2, ()), (1, 3, ())]).into_iter().flatten();
///     let graph = PGraph::<(), ()>::from_edges(world, Direction::Undirected, edges)?;
///     let topology = graph.compact()?;
///     let own = topology.out_degrees().to_vec();
///     let degrees = VertexValues::from_local(world, topology, own)?;
///     assert_eq!((degrees.get(1)?, degrees.get(9)?), (Some(2), None));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct VertexValues<T: 'static> {
    object: Object<Piece<T>>,
}

impl<T: Wire + Clone> VertexValues<T> {
    /// Takes this location's values, one for each owned slot of `topology`. Collective; does not
    /// wait.
    ///
    /// # Errors
    /// It fails if the number of values is not the number of owned slots.
    #[track_caller]
    pub fn from_local(group: &Group, topology: Rc<Topology>, values: Vec<T>) -> Result<Self> {
        let _operation = armi::operation("VertexValues::from_local");
        if values.len() != topology.owned() {
            let (given, owned) = (values.len(), topology.owned());
            return Err(Error::misuse(format!(
                "{given} values are given for the {owned} vertices of this location"
            )));
        }
        Ok(Self { object: group.register(Piece { topology, values }).freed_early() })
    }

    /// The group whose members share the values. Local.
    pub fn group(&self) -> &Group {
        self.object.group()
    }

    /// The number of vertices on all locations. Local.
    pub fn len(&self) -> usize {
        self.object.local().topology.vertex_count()
    }

    /// Whether the graph had no vertex. Local.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of a vertex, if the graph had it. One-sided; waits.
    #[track_caller]
    pub fn get(&self, id: u64) -> Result<Option<T>> {
        let read = |piece: &Piece<T>, id: u64| {
            Some(piece.values[piece.topology.owned_slot(id)? as usize].clone())
        };
        self.object
            .read_rmi(placement::vertex_owner(id, self.object.size()), read, id)
            .value_as("VertexValues::get")
    }

    /// The values of this location's vertices. Local.
    #[track_caller]
    pub fn local(&self) -> LocalValues<'_, T> {
        LocalValues { piece: self.object.local() }
    }

    /// The `(id, value)` pairs as a vector, in no particular order. Collective; waits.
    #[track_caller]
    pub fn to_vector(&self) -> Result<PVector<(u64, T)>> {
        let _operation = armi::operation("VertexValues::to_vector");
        let pairs = self.local().iter().map(|(id, value)| (id, value.clone())).collect();
        PVector::from_local(self.object.group(), pairs)
    }

    /// The values as a map from ids. Collective; waits.
    #[track_caller]
    pub fn to_map(&self) -> Result<PMap<u64, T>> {
        let _operation = armi::operation("VertexValues::to_map");
        let map = PMap::new(self.object.group());
        for (id, value) in self.local().iter() {
            map.insert(id, value.clone());
        }
        map.fence()?;
        Ok(map)
    }
}

impl<T> fmt::Debug for VertexValues<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VertexValues").field(&self.object.id()).finish()
    }
}

/// A guard on this location's part of a [`VertexValues`]. Its methods are local.
pub struct LocalValues<'a, T: 'static> {
    piece: Guard<'a, Piece<T>>,
}

impl<T> LocalValues<'_, T> {
    /// The id and the value of each vertex here.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &T)> {
        self.piece.topology.ids().iter().copied().zip(&self.piece.values)
    }

    /// The values by slot.
    pub fn values(&self) -> &[T] {
        &self.piece.values
    }
}
