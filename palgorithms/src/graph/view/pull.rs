//! Folds the messages of the neighbours in each target's row.

use std::iter::Chain;
use std::ops::Range;
use std::vec;

use armi::{Result, Wire};
use pcontainers::graph::{Adjacency, Slot};

use super::{Frontier, GraphView, Vertex};
use crate::graph::bits::Bits;
use crate::graph::mirrors::{bits_to_mirrors, to_mirrors};

pub(super) struct Pull<'a, M> {
    rows: &'a Adjacency,
    /// By slot.
    messages: Vec<M>,
    /// `None` if every neighbour sends.
    senders: Option<Bits>,
    /// One of the two is empty. Hubs are in neither.
    targets: Chain<Range<Slot>, vec::IntoIter<Slot>>,
}

impl<'a, M: Wire + Clone + Default> Pull<'a, M> {
    /// Brings the frontier's messages to their mirrors. Collective.
    #[track_caller]
    pub fn new(
        view: &'a GraphView,
        frontier: &Frontier,
        is_backward: bool,
        message: impl Fn(Vertex) -> M,
        targets: Option<Vec<Slot>>,
    ) -> Result<Self> {
        let (group, topology) = (&view.group, &*view.topology);
        let degrees = &view.rows(is_backward).degrees[..topology.linked()];
        let all_send = frontier.arcs(is_backward) == view.arcs;
        let mut messages = Vec::with_capacity(degrees.len());
        if all_send {
            let sent = |(slot, &degree)| {
                if degree > 0 { message(Vertex(slot as Slot)) } else { M::default() }
            };
            messages.extend(degrees.iter().enumerate().map(sent));
        } else {
            messages.resize(degrees.len(), M::default());
            for vertex in frontier.local() {
                if degrees.get(vertex.0 as usize).is_some_and(|&degree| degree > 0) {
                    messages[vertex.0 as usize] = message(vertex);
                }
            }
        }
        match size_of::<M>() {
            0 => messages.resize(topology.ids().len(), M::default()),
            _ => messages = to_mirrors(group, topology, &messages)?,
        }

        let mut senders = None;
        if !all_send {
            let bits = senders.insert(Bits::new(topology.ids().len()));
            frontier.local().for_each(|vertex| _ = bits.insert(vertex.0));
            bits_to_mirrors(group, topology, bits)?;
        }
        let hubs = (0..).take_while(|&slot| topology.owned_hub(slot).is_some()).count();
        let all = if targets.is_none() { hubs as Slot..topology.linked() as Slot } else { 0..0 };
        let targets = all.chain(targets.unwrap_or_default());
        Ok(Self { rows: view.rows(!is_backward).rows, messages, senders, targets })
    }
}

impl<M: Clone> Pull<'_, M> {
    #[inline(always)]
    pub fn next_target(&mut self) -> Option<Slot> {
        self.targets.next()
    }

    /// The combination of the messages in the row of `slot`, if there are any.
    #[inline(always)]
    pub fn fold(&self, slot: Slot, combine: &impl Fn(M, M) -> M) -> Option<M> {
        let (row, messages) = (self.rows.row(slot), &self.messages[..]);
        let message = |&sender: &Slot| messages[sender as usize].clone();
        if let Some(senders) = &self.senders {
            let mut sent = row.iter().filter(|&&sender| senders.contains(sender)).map(message);
            // Messages of no size are all alike, so the first is enough.
            return if size_of::<M>() == 0 { sent.next() } else { sent.reduce(combine) };
        }
        if size_of::<M>() == 0 {
            return row.first().map(message);
        }
        // There are four sums, since with one each addition would wait for the last.
        let (quads, rest) = row.as_chunks::<4>();
        let quad = |[a, b, c, d]: &[Slot; 4]| (message(a), message(b), message(c), message(d));
        let Some((first, quads)) = quads.split_first() else {
            return rest.iter().map(message).reduce(combine);
        };
        let (a, b, c, d) = quads.iter().map(quad).fold(quad(first), |x, y| {
            (combine(x.0, y.0), combine(x.1, y.1), combine(x.2, y.2), combine(x.3, y.3))
        });
        Some(rest.iter().map(message).fold(combine(combine(a, b), combine(c, d)), combine))
    }

    /// As [`fold`](Self::fold), and `cross` is given each message with its arc's position.
    #[inline]
    pub fn fold_with(
        &self,
        slot: Slot,
        cross: impl Fn(&M, usize) -> M,
        combine: &impl Fn(M, M) -> M,
    ) -> Option<M> {
        let arcs = self.rows.row(slot).iter().zip(self.rows.positions(slot));
        let sent =
            arcs.filter(|&(&from, _)| self.senders.as_ref().is_none_or(|it| it.contains(from)));
        sent.map(|(&from, position)| cross(&self.messages[from as usize], position)).reduce(combine)
    }
}
