//! One step of an algorithm, and the choice between pushing and pulling.

use std::{fmt, vec};

use armi::{Result, Wire};
use pcontainers::graph::{Direction, Slot};

use super::pull::Pull;
use super::push::{self, Sums};
use super::{Frontier, GraphView, PerEdge, Vertex};

/// Pushing along an edge costs about as much as pulling along this many.
const PULLS_PER_PUSH: usize = 5;
/// The same where a vertex can stop pulling at the first neighbour that sends.
const SEARCHES_PER_PUSH: usize = 15;
/// Pulling touches every vertex, and this many of them cost as much as pushing along one edge.
const VERTICES_PER_PUSH: usize = 4;

/// The edges that leave a frontier, ready to carry messages. [`GraphView::edges_from`] makes it.
#[must_use]
pub struct EdgeMap<'view, 'frontier, T = fn(Vertex) -> bool> {
    view: &'view GraphView,
    frontier: &'frontier Frontier,
    is_backward: bool,
    is_target: Option<T>,
}

impl GraphView {
    /// The edges that leave the vertices of `frontier`. Local.
    pub fn edges_from<'frontier>(&self, frontier: &'frontier Frontier) -> EdgeMap<'_, 'frontier> {
        EdgeMap { view: self, frontier, is_backward: false, is_target: None }
    }
}

impl<'view, 'frontier> EdgeMap<'view, 'frontier> {
    /// Keeps only the edges that lead to a vertex for which `is_target` is true. This can save most of the
    /// work. Local.
    pub fn to<T: Fn(Vertex) -> bool>(self, is_target: T) -> EdgeMap<'view, 'frontier, T> {
        let Self { view, frontier, is_backward, .. } = self;
        EdgeMap { view, frontier, is_backward, is_target: Some(is_target) }
    }
}

impl<'view, T: Fn(Vertex) -> bool> EdgeMap<'view, '_, T> {
    /// Takes the edges that enter the frontier instead, and follows them against their direction.
    /// Local.
    pub fn backward(self) -> Self {
        Self { is_backward: true, ..self }
    }

    /// The frontier of the vertices to which the edges lead. Collective; waits.
    #[track_caller]
    pub fn reach(self) -> Result<Frontier> {
        let _operation = armi::operation("EdgeMap::reach");
        let view = self.view;
        view.frontier(self.fold(|_| (), |(), ()| ())?.map(|(vertex, ())| vertex))
    }

    /// Sends a `message` from each vertex of the frontier along each of its edges. Returns the vertices of this
    /// location at which messages have arrived, each with the combination of its messages. Collective; waits.
    ///
    /// `combine` must be associative and commutative. `M::default()` only fills unused places, and is
    /// never combined.
    #[track_caller]
    pub fn fold<M: Wire + Clone + Default, C: Fn(M, M) -> M>(
        self,
        message: impl Fn(Vertex) -> M,
        combine: C,
    ) -> Result<Arrivals<'view, M, C>> {
        let _operation = armi::operation("EdgeMap::fold");
        let Some(targets) = self.targets_if_pulling::<M>(false)? else {
            return self.push(message, |message, _| message.clone(), combine);
        };
        let pull = Pull::new(self.view, self.frontier, self.is_backward, message, targets)?;
        let ready = self.pull_for_hubs(|hub| pull.fold(hub, &combine), &combine)?;
        Ok(Arrivals { ready: ready.into_iter(), pull: Some(pull), combine })
    }

    /// As [`fold`](Self::fold), but an edge can change the message that crosses it. `cross` gets the message
    /// and the edge's entry in `values`, and returns what arrives. Collective; waits.
    ///
    /// A directed graph keeps its values with the edges' sources. So there a
    /// [`backward`](Self::backward) step looks at all edges of the targets, however small the frontier.
    #[track_caller]
    pub fn fold_with<W, M: Wire + Clone + Default, C: Fn(M, M) -> M>(
        self,
        values: &PerEdge<W>,
        message: impl Fn(Vertex) -> M,
        cross: impl Fn(&M, &W) -> M,
        combine: C,
    ) -> Result<Arrivals<'view, M, C>> {
        let _operation = armi::operation("EdgeMap::fold_with");
        let cross = |message: &M, position| cross(message, values.at(position));
        let Some(targets) = self.targets_if_pulling::<M>(true)? else {
            return self.push(message, cross, combine);
        };
        let mut pull = Pull::new(self.view, self.frontier, self.is_backward, message, targets)?;
        let mut ready = self.pull_for_hubs(|hub| pull.fold_with(hub, cross, &combine), &combine)?;
        while let Some(slot) = pull.next_target() {
            ready.extend(pull.fold_with(slot, cross, &combine).map(|sum| (slot, sum)));
        }
        Ok(Arrivals { ready: ready.into_iter(), pull: None, combine })
    }

    #[inline]
    fn is_target(&self, slot: Slot) -> bool {
        self.is_target.as_ref().is_none_or(|is_target| is_target(Vertex(slot)))
    }

    /// `None` if it is better to push. Otherwise the targets that have an edge and are no hubs, unless
    /// all such vertices are targets. Collective.
    #[track_caller]
    fn targets_if_pulling<M>(&self, has_values: bool) -> Result<Option<Option<Vec<Slot>>>> {
        let Self { view, frontier, is_backward, .. } = *self;
        let (topology, pushed) = (&*view.topology, frontier.arcs(is_backward));
        // Values lie beside the outgoing rows alone.
        let is_forced = has_values && topology.direction() == Direction::Directed;
        if if is_forced { !is_backward } else { pushed <= view.vertex_count() / VERTICES_PER_PUSH }
        {
            return Ok(None);
        }
        let (mut pulled, mut targets) = (view.arcs, None);
        if self.is_target.is_some() {
            let (degrees, mut slots) = (view.rows(!is_backward).degrees, Vec::new());
            let mut own = 0;
            for slot in (0..topology.linked() as Slot).filter(|&slot| self.is_target(slot)) {
                own += degrees[slot as usize];
                if topology.owned_hub(slot).is_none() {
                    slots.push(slot);
                }
            }
            (pulled, targets) = (view.group.all_reduce(own, |a, b| a + b)?, Some(slots));
        }
        let per_push = if size_of::<M>() == 0 { SEARCHES_PER_PUSH } else { PULLS_PER_PUSH };
        Ok((is_forced || pulled / per_push < pushed).then_some(targets))
    }

    #[track_caller]
    fn push<M: Wire + Clone + Default, C: Fn(M, M) -> M>(
        self,
        message: impl Fn(Vertex) -> M,
        cross: impl Fn(&M, usize) -> M,
        combine: C,
    ) -> Result<Arrivals<'view, M, C>> {
        let sums =
            push::push(self.view, self.frontier, self.is_backward, message, cross, &combine)?;
        let ready = sums.deliver(|slot| self.is_target(slot), &combine)?;
        Ok(Arrivals { ready: ready.into_iter(), pull: None, combine })
    }

    /// What arrives at the owned hubs, given what arrives over the `part` of a hub's row that is here.
    #[track_caller]
    fn pull_for_hubs<M: Wire + Default>(
        &self,
        part: impl Fn(Slot) -> Option<M>,
        combine: &impl Fn(M, M) -> M,
    ) -> Result<Vec<(Slot, M)>> {
        let hubs = self.view.topology.hubs();
        if hubs.is_empty() {
            return Ok(Vec::new());
        }
        let mut sums = Sums::new(self.view);
        for (hub, sum) in hubs.iter().filter_map(|&hub| Some((hub, part(hub)?))) {
            sums.add(hub, sum, combine);
        }
        sums.deliver(|slot| self.is_target(slot), combine)
    }
}

impl<T> fmt::Debug for EdgeMap<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EdgeMap").field("from", &self.frontier.len()).finish_non_exhaustive()
    }
}

/// The owned vertices at which messages have arrived, each once, with the combination of its messages.
/// Iterating is local.
#[must_use]
pub struct Arrivals<'view, M, C> {
    ready: vec::IntoIter<(Slot, M)>,
    /// The rows that are folded as they are asked for.
    pull: Option<Pull<'view, M>>,
    combine: C,
}

impl<M: Clone, C: Fn(M, M) -> M> Iterator for Arrivals<'_, M, C> {
    type Item = (Vertex, M);

    #[inline(always)]
    fn next(&mut self) -> Option<(Vertex, M)> {
        if let Some((slot, sum)) = self.ready.next() {
            return Some((Vertex(slot), sum));
        }
        let pull = self.pull.as_mut()?;
        loop {
            let slot = pull.next_target()?;
            if let Some(sum) = pull.fold(slot, &self.combine) {
                return Some((Vertex(slot), sum));
            }
        }
    }
}

impl<M, C> fmt::Debug for Arrivals<'_, M, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arrivals").finish_non_exhaustive()
    }
}
