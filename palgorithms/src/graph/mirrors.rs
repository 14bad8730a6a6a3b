//! Moves values between vertices and their mirrors.

use std::iter::Flatten;
use std::vec;

use armi::{Batch, Exchange, Group, Result, Wire};
use pcontainers::graph::{Slot, Topology};

use super::bits::Bits;

/// So many values of scattered slots are gathered and sent at a time.
const PIECE_LEN: usize = 4096;

type Joined<T> = Flatten<vec::IntoIter<Vec<T>>>;

/// The other ranks. Each location starts with another, so that they do not all send to one at a time.
pub(super) fn others(group: &Group) -> impl Iterator<Item = usize> + use<> {
    let (rank, size) = (group.rank(), group.size());
    (1..size).map(move |step| (rank + step) % size)
}

/// A value for each slot, given those of the owned slots, or of all that have an edge. Collective.
#[track_caller]
pub(super) fn to_mirrors<T: Wire + Clone + Default>(
    group: &Group,
    topology: &Topology,
    owned: &[T],
) -> Result<Vec<T>> {
    let mut values = Vec::with_capacity(topology.ids().len());
    values.extend_from_slice(owned);
    values.resize(topology.ids().len(), T::default());
    let next = Vec::from_iter((0..group.size()).map(|rank| topology.mirrors_of(rank).start));
    let receive = |(values, next): &mut (Vec<T>, Vec<usize>), batch: Batch<'_, T>| {
        values[next[batch.sender()]..][..batch.count()].clone_from_slice(&batch.items());
        next[batch.sender()] += batch.count();
    };
    let (mut exchange, mut gathered) = (Exchange::new(group, (values, next), receive), Vec::new());
    for to in others(group) {
        let mirrored = topology.mirrored_on(to);
        exchange.send(to, 0, &owned[..mirrored.leading()])?;
        for slots in mirrored.others().chunks(PIECE_LEN) {
            gathered.clear();
            gathered.extend(slots.iter().map(|&slot| owned[slot as usize].clone()));
            exchange.send(to, 0, &gathered)?;
        }
    }
    Ok(exchange.finish()?.0)
}

/// Inserts the mirrors of the vertices that their owners have in `bits`. Collective.
#[track_caller]
pub(super) fn bits_to_mirrors(group: &Group, topology: &Topology, bits: &mut Bits) -> Result<()> {
    let inbox = group.register(Vec::new());
    let receive =
        |inbox: &mut Vec<_>, (), words: &[u64]| inbox.push((armi::caller(), words.to_vec()));
    for to in others(group) {
        let words = bits.select(topology.mirrored_on(to));
        if !words.is_empty() {
            inbox.slice_rmi(to, receive, (), &words);
        }
    }
    for (from, words) in inbox.into_inner()? {
        bits.merge_at(topology.mirrors_of(from).start, &words);
    }
    Ok(())
}

/// Sends values for mirrors to their owners. Returns those that have come here, with their owned
/// slots, in the order of their senders' ranks. Collective.
#[track_caller]
pub(super) fn to_owners<T: Wire>(
    group: &Group,
    topology: &Topology,
    values: impl Iterator<Item = (Slot, T)>,
) -> Result<Joined<(Slot, T)>> {
    let receive = |by_sender: &mut Vec<Vec<(Slot, T)>>, batch: Batch<'_, (Slot, T)>| {
        by_sender.resize_with(by_sender.len().max(batch.sender() + 1), Vec::new);
        batch.append_to(&mut by_sender[batch.sender()]);
    };
    let mut exchange = Exchange::new(group, Vec::new(), receive);
    for (mirror, value) in values {
        let home = topology.home(mirror);
        exchange.send(home.rank(), 0, &[(home.slot(), value)])?;
    }
    Ok(exchange.finish()?.into_iter().flatten())
}
