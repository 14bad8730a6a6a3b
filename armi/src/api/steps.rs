//! What each kind of collective does in the steps of the butterfly.
//!
//! The steps are compiled once, and these shells once for each type of value. Operations come as
//! `dyn Fn`, so that a program does not compile a collective again for each of its uses.

use super::Group;
use crate::codec::{self, Wire};
use crate::engine::{Butterfly, Collective, Operation, Stage, Step, Turn};
use crate::error::Result;

/// A value on its way: from whom, to whom, and what.
pub(super) type Parcel<V> = (u32, u32, V);

pub(super) fn join<V>(mut left: Vec<V>, right: Vec<V>) -> Vec<V> {
    left.extend(right);
    left
}

/// Combines two parts, either of which may be missing.
fn combine<V>(lower: Option<V>, higher: Option<V>, op: &dyn Fn(V, V) -> V) -> Option<V> {
    match (lower, higher) {
        (Some(lower), Some(higher)) => Some(op(lower, higher)),
        (lower, higher) => lower.or(higher),
    }
}

impl Group {
    fn collective(
        &self,
        operation: Operation,
        body: &mut dyn FnMut(&mut Collective<'_>) -> Result<()>,
    ) -> Result<()> {
        let location = self.location();
        let mut collective = Collective::begin(location, self.state(), operation)?;
        // The others cannot finish without us, so an error half-way is a failure.
        body(&mut collective).inspect_err(|error| location.fail_unless_survived(error))?;
        location.end_with_sweep(collective)
    }

    pub(super) fn exchange(
        &self,
        operation: Operation,
        turn: &mut dyn FnMut(Step, Turn<'_>) -> Result<()>,
    ) -> Result<()> {
        self.collective(operation, &mut |collective| collective.exchange(turn))
    }

    fn butterfly(&self) -> Butterfly {
        Butterfly::new(self.rank(), self.size())
    }

    /// Combines all members' values in rank order.
    pub(super) fn fold<V: Wire>(
        &self,
        operation: Operation,
        value: V,
        op: &dyn Fn(V, V) -> V,
    ) -> Result<V> {
        let mut held = Some(value);
        self.exchange(operation, &mut |step, turn| self.fold_step(&mut held, op, step, turn))?;
        Ok(held.expect("every step leaves a value"))
    }

    pub(super) fn fold_step<V: Wire>(
        &self,
        held: &mut Option<V>,
        op: &dyn Fn(V, V) -> V,
        step: Step,
        turn: Turn<'_>,
    ) -> Result<()> {
        match turn {
            Turn::Send(bytes) => {
                codec::append(bytes, held.as_ref().expect("every step leaves a value"))
            }
            Turn::Receive(bytes) => {
                let ours = held.take().filter(|_| step.stage != Stage::Unfold);
                *held = self.in_order(step, ours, Some(codec::unpack(bytes)?), op);
                Ok(())
            }
        }
    }

    fn in_order<V>(
        &self,
        step: Step,
        ours: Option<V>,
        theirs: Option<V>,
        op: &dyn Fn(V, V) -> V,
    ) -> Option<V> {
        if step.partner < self.rank() {
            combine(theirs, ours, op)
        } else {
            combine(ours, theirs, op)
        }
    }

    /// As [`fold`](Self::fold), but values travel only towards the root.
    pub(super) fn fold_to<V: Wire>(
        &self,
        operation: Operation,
        root: usize,
        value: V,
        op: &dyn Fn(V, V) -> V,
    ) -> Result<Option<V>> {
        let (butterfly, mut held) = (self.butterfly(), Some(value));
        self.exchange(operation.rooted(root), &mut |step, turn| match turn {
            Turn::Send(bytes) => {
                codec::append(bytes, &held.take_if(|_| butterfly.leads_to(step, root)))
            }
            Turn::Receive(bytes) => {
                held = self.in_order(step, held.take(), codec::unpack(bytes)?, op);
                Ok(())
            }
        })?;
        Ok(held)
    }

    /// Carries each parcel to its member, and returns the values for this one in their senders' order.
    pub(super) fn deliver<V: Wire>(
        &self,
        operation: Operation,
        mut parcels: Vec<Parcel<V>>,
    ) -> Result<Vec<V>> {
        let butterfly = self.butterfly();
        self.exchange(operation, &mut |step, turn| match turn {
            Turn::Send(bytes) => {
                let leaves = |(_, to, _): &mut Parcel<V>| butterfly.leads_to(step, *to as usize);
                codec::append(bytes, &Vec::from_iter(parcels.extract_if(.., leaves)))
            }
            Turn::Receive(bytes) => codec::unpack(bytes).map(|more: Vec<_>| parcels.extend(more)),
        })?;
        // Each sender has one for this member. Placing them spares each type a sort of its own.
        let mut by_sender = Vec::from_iter((0..self.size()).map(|_| None));
        parcels.into_iter().for_each(|(from, _, value)| by_sender[from as usize] = Some(value));
        Ok(by_sender.into_iter().flatten().collect())
    }

    /// Sends each member its value in a message of its own, and returns what each has sent here.
    pub(super) fn swap_directly<V: Wire>(
        &self,
        operation: Operation,
        values: Vec<V>,
    ) -> Result<Vec<V>> {
        let mut values = Vec::from_iter(values.into_iter().map(Some));
        self.visit_all(operation, &mut |member, turn| match turn {
            Turn::Send(bytes) => codec::append(bytes, &values[member].take()),
            Turn::Receive(bytes) => codec::unpack(bytes).map(|value| values[member] = value),
        })?;
        Ok(values.into_iter().flatten().collect())
    }

    fn visit_all(
        &self,
        operation: Operation,
        turn: &mut dyn FnMut(usize, Turn<'_>) -> Result<()>,
    ) -> Result<()> {
        let (rank, size) = (self.rank(), self.size());
        self.collective(operation, &mut |all| {
            // Members that disagree find out only along the butterfly.
            all.exchange(&mut |_, _| Ok(()))?;
            for to in (1..size).map(|distance| (rank + distance) % size) {
                all.send(to, &mut |bytes| turn(to, Turn::Send(bytes)))?;
            }
            for from in (1..size).map(|distance| (rank + size - distance) % size) {
                all.receive(from, &mut |bytes| turn(from, Turn::Receive(bytes)))?;
            }
            Ok(())
        })
    }

    /// The fold of the values of all lower ranks.
    pub(super) fn prefix<V: Wire>(
        &self,
        operation: Operation,
        own: &V,
        op: &dyn Fn(V, V) -> V,
    ) -> Result<Option<V>> {
        let (mut total, mut below) = (None::<V>, None);
        // Values are not `Clone`, but they can be packed.
        let copy = || codec::unpack(&codec::to_bytes(own)?);
        self.exchange(operation, &mut |step, turn| {
            match (turn, step.stage) {
                (Turn::Send(bytes), Stage::Unfold) => codec::append(bytes, &(&below, own))?,
                (Turn::Send(bytes), _) => codec::append(bytes, total.as_ref().unwrap_or(own))?,
                (Turn::Receive(bytes), Stage::Unfold) => {
                    let (further_below, partner) = codec::unpack(bytes)?;
                    below = combine(further_below, Some(partner), op);
                }
                (Turn::Receive(bytes), _) => {
                    if step.partner < self.rank() {
                        below = combine(Some(codec::unpack(bytes)?), below.take(), op);
                    }
                    let ours = total.take().map_or_else(copy, Ok)?;
                    total = self.in_order(step, Some(ours), Some(codec::unpack(bytes)?), op);
                }
            }
            Ok(())
        })?;
        Ok(below)
    }
}
