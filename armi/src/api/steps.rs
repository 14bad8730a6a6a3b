//! What each kind of collective does in the steps of the butterfly.
//!
//! The steps are compiled once, and these shells once for each type of value. Operations come as
//! `dyn Fn`, so that a program does not compile a collective again for each of its uses.

use super::Group;
use crate::codec::{self, Wire};
use crate::engine::{Butterfly, Collective, Operation, Stage, Step, Turn};
use crate::error::Result;

/// The values that a member holds during a scatter or an all-to-all, in numbered slots.
trait Slots {
    /// Packs the value in `slot`, and empties it.
    fn pack(&mut self, slot: usize, bytes: &mut Vec<u8>) -> Result<()>;

    /// Fills `slot`, which is empty or just past the last, from the front of `bytes`.
    fn unpack(&mut self, slot: usize, bytes: &mut &[u8]) -> Result<()>;
}

impl<V: Wire> Slots for Vec<Option<V>> {
    fn pack(&mut self, slot: usize, bytes: &mut Vec<u8>) -> Result<()> {
        codec::append(bytes, &self[slot].take().expect("a value leaves once"))
    }

    fn unpack(&mut self, slot: usize, bytes: &mut &[u8]) -> Result<()> {
        let value = Some(codec::unpack_next(bytes)?);
        match self.get_mut(slot) {
            Some(empty) => *empty = value,
            None => self.push(value),
        }
        Ok(())
    }
}

/// How the values of [`Group::deliver`] travel.
#[derive(Clone, Copy)]
pub(super) enum Route {
    Butterfly,
    /// Every member must have a value for every other.
    Direct,
}

struct Parcel {
    from: u32,
    to: u32,
    slot: usize,
}

fn nothing_left<V>(bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() { Ok(()) } else { Err(codec::left_over::<V>(bytes.len())) }
}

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

    /// Takes `values[rank]` to each member, and returns what arrived here, by sender.
    pub(super) fn deliver<V: Wire>(
        &self,
        operation: Operation,
        route: Route,
        values: Vec<V>,
    ) -> Result<Vec<V>> {
        let count = values.len();
        let mut slots = Vec::from_iter(values.into_iter().map(Some));
        let by_sender = match route {
            Route::Butterfly => self.forward(operation, count, &mut slots, nothing_left::<V>),
            Route::Direct => self.swap_directly(operation, &mut slots, nothing_left::<V>),
        }?;
        let mut values = Vec::with_capacity(by_sender.len());
        for slot in by_sender {
            values.push(slots[slot].take().expect("each value arrives in a slot of its own"));
        }
        Ok(values)
    }

    /// Takes each of the first `count` slots to the member of that rank, along the butterfly. Returns
    /// the slots of what arrived, by sender.
    fn forward(
        &self,
        operation: Operation,
        count: usize,
        slots: &mut dyn Slots,
        check_end: fn(&[u8]) -> Result<()>,
    ) -> Result<Vec<usize>> {
        let (butterfly, from) = (self.butterfly(), self.rank() as u32);
        let mut parcels =
            Vec::from_iter((0..count).map(|slot| Parcel { from, to: slot as u32, slot }));
        let mut empty = Vec::new();
        self.exchange(operation, &mut |step, turn| match turn {
            Turn::Send(bytes) => {
                let leaves = |parcel: &mut Parcel| butterfly.leads_to(step, parcel.to as usize);
                let leaving = Vec::from_iter(parcels.extract_if(.., leaves));
                codec::append(bytes, &leaving.len())?;
                for Parcel { from, to, slot } in leaving {
                    codec::append(bytes, &(from, to))?;
                    slots.pack(slot, bytes)?;
                    empty.push(slot);
                }
                Ok(())
            }
            Turn::Receive(mut bytes) => {
                for _ in 0..codec::take::<usize>(&mut bytes)? {
                    let (from, to) = codec::take(&mut bytes)?;
                    // With no slot empty, there are as many slots as parcels.
                    let slot = empty.pop().unwrap_or(parcels.len());
                    slots.unpack(slot, &mut bytes)?;
                    parcels.push(Parcel { from, to, slot });
                }
                check_end(bytes)
            }
        })?;
        let mut by_sender = vec![None; self.size()];
        parcels.iter().for_each(|parcel| by_sender[parcel.from as usize] = Some(parcel.slot));
        Ok(by_sender.into_iter().flatten().collect())
    }

    /// Like [`forward`](Self::forward), with a message from each member to each other.
    fn swap_directly(
        &self,
        operation: Operation,
        slots: &mut dyn Slots,
        check_end: fn(&[u8]) -> Result<()>,
    ) -> Result<Vec<usize>> {
        let (rank, size) = (self.rank(), self.size());
        self.collective(operation, &mut |all| {
            // Members that disagree find out only along the butterfly.
            all.exchange(&mut |_, _| Ok(()))?;
            for to in (1..size).map(|distance| (rank + distance) % size) {
                all.send(to, &mut |bytes| slots.pack(to, bytes))?;
            }
            for from in (1..size).map(|distance| (rank + size - distance) % size) {
                all.receive(from, &mut |mut bytes| {
                    slots.unpack(from, &mut bytes)?;
                    check_end(bytes)
                })?;
            }
            Ok(())
        })?;
        Ok((0..size).collect())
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
